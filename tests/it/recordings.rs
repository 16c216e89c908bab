//! Replays every recording, and compares what is reported with what its `case.json` expects.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::Value;

use crate::support::versioned::{Versioned, minutes_ago};
use crate::support::{World, each};

struct Case {
    name: String,
    steps: Vec<Value>,
}

fn cases(mode: &str) -> Vec<Case> {
    let folders = std::fs::read_dir(World::recording("")).unwrap().flatten().filter(|entry| entry.path().is_dir());
    let cases = folders.filter_map(|folder| {
        let case: Value = serde_json::from_slice(&std::fs::read(folder.path().join("case.json")).unwrap()).unwrap();
        let name = folder.file_name().into_string().unwrap();
        let takes_part = case["modes"].as_array().unwrap().contains(&mode.into());
        takes_part.then(|| Case { name, steps: case["steps"].as_array().unwrap().clone() })
    });
    let cases: Vec<_> = cases.collect();
    assert!(cases.len() > 10);
    cases
}

fn lowered(texts: impl IntoIterator<Item = String>) -> BTreeSet<String> {
    texts.into_iter().map(|text| text.to_lowercase()).collect()
}

fn texts(list: &Value) -> Vec<String> {
    serde_json::from_value(list.clone()).unwrap()
}

fn meets(finding: &Value, wanted: &Value) -> bool {
    let resources = each(&finding["resources"], "state").into_iter().zip(each(&finding["resources"], "address"));
    let resources = lowered(resources.map(|(state, address)| format!("{state}:{address}")));
    let named = lowered(texts(&wanted["resources"]));
    let blames_a_bystander = finding["fight"] == true && named.len() > 1 && resources != named;
    wanted["kind"].as_array().unwrap().contains(&finding["kind"])
        && (wanted["cause"].is_null() || wanted["cause"] == finding["cause"])
        && lowered(texts(&wanted["members"])).is_subset(&lowered(each(&finding["grants"], "member")))
        && named.is_subset(&resources)
        && !blames_a_bystander
        && wanted["also"].as_object().into_iter().flatten().all(|(key, value)| finding[key] == *value)
}

fn compare(case: &Case, number: usize, report: &Value) {
    let (step, at) = (&case.steps[number - 1], format!("{} step {number}: {report:#}", case.name));
    assert_eq!(report["errors"], serde_json::json!([]), "{at}");
    let Some(expected) = step["expect"].as_array() else { return };
    let (unmanaged, others): (Vec<_>, Vec<_>) =
        report["findings"].as_array().unwrap().iter().partition(|f| f["kind"] == "unmanaged");
    assert_eq!(others.len(), expected.len(), "{at}");
    for wanted in expected {
        assert!(others.iter().any(|finding| meets(finding, wanted)), "wanted {wanted} at {at}");
    }
    if step["unmanaged"].is_array() {
        let members = unmanaged.iter().flat_map(|finding| each(&finding["grants"], "member"));
        assert_eq!(lowered(members), lowered(texts(&step["unmanaged"])), "{at}");
    }
}

fn scan_after_every_step(mode: &str) {
    for case in cases(mode) {
        let world = World::new().on_aws();
        if mode == "audit" {
            world.cloud.open_log();
        }
        for number in (1..=case.steps.len()).filter(|number| case.steps[number - 1]["plan"].is_null()) {
            world.show(&case.name, number);
            compare(&case, number, &world.scan());
        }
    }
}

#[test]
fn by_polling_alone() {
    scan_after_every_step("poll");
}

#[test]
fn with_the_audit_log() {
    scan_after_every_step("audit");
}

#[test]
fn from_the_audit_log_alone() {
    for case in cases("cold") {
        let world = World::new().on_aws();
        world.cloud.open_log();
        world.show(&case.name, case.steps.len());
        compare(&case, case.steps.len(), &world.scan());
    }
}

/// Each by its kind, its cause and its members.
fn fights(report: &Value) -> BTreeSet<String> {
    let fights = report["findings"].as_array().unwrap().iter().filter(|finding| finding["fight"] == true);
    fights.map(|own| format!("{} {} {:?}", own["kind"], own["cause"], each(&own["grants"], "member"))).collect()
}

/// The states that a step has, by their workspace.
fn states_at(case: &str, number: usize) -> BTreeMap<String, String> {
    let folders = std::fs::read_dir(World::recording(case).join(format!("{number:02}"))).unwrap().flatten();
    let state = |own: std::fs::DirEntry| {
        Some((
            own.file_name().into_string().unwrap(),
            std::fs::read_to_string(own.path().join("terraform.tfstate")).ok()?,
        ))
    };
    folders.filter_map(state).collect()
}

/// With no source. The steps up to that one are two hours apart.
fn first_scan_of_a_bucket(case: &str, steps: usize, has_a_log: bool) -> Value {
    let (mut world, bucket, mut written) = (World::new().on_aws(), Versioned::start(), BTreeMap::new());
    if has_a_log {
        world.cloud.open_log();
    }
    for number in 1..=steps {
        let at = minutes_ago(120 * (steps + 1 - number) as i64);
        let cloud = std::fs::read(World::recording(case).join(format!("{number:02}/cloud.json"))).unwrap();
        world.cloud.load_at(serde_json::from_slice(&cloud).unwrap(), at);
        for (name, state) in states_at(case, number) {
            if written.insert(name.clone(), state.clone()).as_ref() != Some(&state) {
                bucket.write(&name, &state, at + std::time::Duration::from_mins(1));
            }
        }
    }
    world.states = Some(written.keys().map(|name| bucket.table("s3", name)).collect());
    world.scan()
}

/// After these steps a grant is back, or has gone a second time, with no version and no log entry to tell of that.
const TOLD_ONLY_BY_POLLS: [(&str, usize); 4] = [
    ("entra-group-members", 4),
    ("vault-inline-policies", 5),
    ("dataset-access-blocks", 5),
    ("dataset-access-blocks", 6),
];

#[test]
fn a_first_scan_of_a_versioned_bucket_gives_the_fights_that_polling_gave() {
    let (mut differences, mut found) = (Vec::new(), 0);
    for case in cases("poll") {
        let mut polling = World::new().on_aws();
        polling.cloud.open_log();
        for number in (1..=case.steps.len()).filter(|number| case.steps[number - 1]["plan"].is_null()) {
            let table = |name: String| format!("[[state]]\nname = '{name}'\nurl = '{name}/terraform.tfstate'\n");
            polling.states = Some(states_at(&case.name, number).into_keys().map(table).collect());
            if case.name.starts_with("aws") {
                // CloudTrail gives whole seconds. As in the bucket, no two applies share one.
                std::thread::sleep(std::time::Duration::from_secs(1));
            }
            polling.show(&case.name, number);
            let (polled, first) = (fights(&polling.scan()), fights(&first_scan_of_a_bucket(&case.name, number, true)));
            found += first.len();
            if TOLD_ONLY_BY_POLLS.contains(&(&case.name, number)) {
                let as_conflicts = BTreeSet::from_iter(polled.iter().map(|own| own.replace("oscillation", "conflict")));
                assert!(first.is_subset(&as_conflicts) && first != polled, "{} step {number}: {first:?}", case.name);
            } else if polled != first {
                differences.push(format!("{} step {number}: {polled:?}, {first:?}", case.name));
            }
        }
    }
    assert!(differences.is_empty() && found > 50, "{}", differences.join("\n"));
}

#[test]
fn old_versions_show_that_a_fight_was_fixed_and_that_a_refresh_hides_one() {
    assert_eq!(first_scan_of_a_bucket("fight-fixed", 8, true)["findings"], serde_json::json!([]));
    for step in [7, 9] {
        let report = first_scan_of_a_bucket("refresh-hides-fight", step, false);
        assert_eq!(each(&report["findings"], "cause"), ["binding_vs_member"], "step {step}");
    }
}

#[test]
fn every_plan() {
    let mut checked = 0;
    for case in cases("poll") {
        for (index, workspace) in
            case.steps.iter().enumerate().filter_map(|(i, step)| Some((i, step["plan"].as_str()?)))
        {
            let world = World::new().on_aws();
            world.show(&case.name, index + 1);
            compare(&case, index + 1, &world.check(workspace, &["--format", "json"]).json());
            checked += 1;
        }
    }
    assert!(checked > 20);
}

/// Each conflict between resources that a step expects, by its cause. None if its code has edits that are not applied.
fn conflicts_in_code(case: &Case, number: usize) -> Option<BTreeSet<String>> {
    let (step, folder) =
        (&case.steps[number - 1], |step: usize| World::recording(&case.name).join(format!("{step:02}")));
    let workspaces = std::fs::read_dir(folder(number)).unwrap().flatten().filter(|own| own.path().is_dir());
    let is_applied = workspaces.map(|own| own.file_name().into_string().unwrap()).all(|workspace| {
        let code = |step| std::fs::read_to_string(folder(step).join(&workspace).join("main.tf")).ok();
        let is_its_apply = |note: &str| note.starts_with("apply ") && note.ends_with(&format!("in {workspace}"));
        let last = case.steps[..number].iter().rposition(|step| is_its_apply(step["note"].as_str().unwrap()));
        last.is_some_and(|index| code(index + 1) == code(number))
    });
    let expected = step["expect"].as_array().filter(|_| is_applied && step["plan"].is_null())?;
    let is_named =
        |wanted: &&Value| texts(&wanted["kind"]).iter().any(|kind| kind == "conflict" || kind == "oscillation");
    let causes = expected.iter().filter(is_named).map(|wanted| wanted["cause"].as_str().map(str::to_owned));
    causes.filter(|cause| cause.as_ref().is_none_or(|cause| cause.contains("_vs_"))).collect()
}

#[test]
fn code_shows_each_conflict_to_lint_and_to_a_first_scan() {
    let mut checked = 0;
    for case in cases("lint") {
        for number in 1..=case.steps.len() {
            let Some(expected) = conflicts_in_code(&case, number) else { continue };
            let world = World::new().on_aws();
            world.show(&case.name, number);
            for command in ["lint", "scan"] {
                let report = world.run(&[command, "--format", "json"]).json();
                let sure = report["findings"].as_array().unwrap().iter().filter(|own| own["severity"] != "low");
                let causes = sure.filter_map(|own| own["cause"].as_str()).filter(|cause| cause.contains("_vs_"));
                let causes: BTreeSet<_> = causes.map(str::to_owned).collect();
                assert_eq!(causes, expected, "{command} of {} step {number}: {report:#}", case.name);
            }
            checked += expected.len();
        }
    }
    assert!(checked > 20);
}
