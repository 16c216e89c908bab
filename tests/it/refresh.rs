//! The code against its state: a refresh hides nothing, and an edit is no apply.

use serde_json::{Value, json};

use crate::support::{Daemon, PROJECT, World, binding, each, member};

const ROLE: &str = "roles/viewer";
const OPS: &str = "group:ops@example.com";
const KIM: &str = "user:kim@example.com";

fn owner(members: &str) -> String {
    let arguments = format!("  project = \"myproject\"\n  role = \"{ROLE}\"\n  members = {members}\n");
    format!("resource \"google_project_iam_binding\" \"viewers\" {{\n{arguments}}}\n")
}

fn listing(members: &[&str]) -> String {
    owner(&json!(members).to_string())
}

fn hold(world: &World, members: &[&str]) {
    world.cloud.set(PROJECT, &Vec::from_iter(members.iter().map(|member| (ROLE, *member))));
}

/// The cloud and the binding's state have these members.
fn settle(world: &World, members: &[&str]) {
    hold(world, members);
    world.state("base", &[binding("viewers", ROLE, members)]);
}

/// Kim was added by hand, and a refresh has copied her into the state.
fn refreshed(code: Option<&str>) -> World {
    let world = World::new().unscheduled();
    code.into_iter().for_each(|code| world.write("base/main.tf", code));
    settle(&world, &[OPS]);
    assert_eq!(world.kinds(), [""; 0]);
    hold(&world, &[OPS, KIM]);
    assert_eq!(world.kinds(), ["unexpected"]);
    settle(&world, &[OPS, KIM]);
    world
}

/// The status that Resolve answers with, for the one open finding.
fn resolve(world: &World) -> u16 {
    let [id] = &each(&world.scan()["findings"], "id")[..] else { panic!("{:#}", world.scan()) };
    let daemon = Daemon::start(world);
    let status = daemon.call("POST", &format!("/drift/{id}/resolve"), &[], "").status;
    daemon.stop();
    status
}

fn caveat(report: &Value) -> &str {
    report["findings"][0]["caveat"].as_str().unwrap_or_default()
}

#[test]
fn a_stranger_whom_a_refresh_took_in_stays_a_finding_until_the_code_lists_it() {
    let world = refreshed(Some(&listing(&[OPS])));
    assert_eq!((world.kinds(), caveat(&world.scan())), (vec!["unexpected".into()], ""));
    assert_eq!(resolve(&world), 409);
    world.write("base/main.tf", listing(&[OPS, KIM]));
    assert_eq!(world.kinds(), [""; 0]);
}

#[test]
fn where_the_code_is_not_known_the_finding_stays_until_it_is_resolved() {
    for code in [None, Some(owner("var.viewers") + "variable \"viewers\" {}\n")] {
        let world = refreshed(code.as_deref());
        assert!(caveat(&world.scan()).contains("The state has followed this change"), "{:#}", world.scan());
        assert_eq!((resolve(&world), world.kinds()), (204, vec![]));
    }
}

#[test]
fn a_fight_that_a_refresh_hides_is_found_by_a_first_scan_and_cannot_be_resolved() {
    let world = World::new().unscheduled();
    world.write("base/main.tf", listing(&[OPS]));
    settle(&world, &[OPS, KIM]);
    world.state("app", &[member("kim", ROLE, KIM)]);
    assert_eq!((world.kinds(), resolve(&world)), (vec!["conflict".into()], 409));
}

#[test]
fn an_edit_that_waits_for_its_apply_is_no_drift_and_no_apply() {
    let world = World::new();
    world.write("base/main.tf", listing(&[OPS, KIM]));
    settle(&world, &[OPS, KIM]);
    world.scan();
    let applies = world.count("SELECT count(*) FROM apply");
    world.write("base/main.tf", listing(&[OPS, "user:lee@example.com"]));
    assert_eq!((world.kinds(), world.count("SELECT count(*) FROM apply")), (vec![], applies));
}

#[test]
fn a_destroy_locks_nobody_out() {
    let world = World::new();
    world.write("base/main.tf", listing(&[OPS]));
    settle(&world, &[OPS]);
    world.scan();
    hold(&world, &[]);
    world.state("base", &[]);
    assert_eq!(world.kinds(), [""; 0]);
}

#[test]
fn a_default_counts_only_once_it_has_agreed_with_the_state_and_a_named_file_at_once() {
    let code = owner("var.viewers") + &format!("variable \"viewers\" {{\n  default = [\"{OPS}\"]\n}}\n");
    assert_eq!(caveat(&refreshed(Some(&code)).scan()), "");
    let mut world = World::new();
    world.write("base/main.tf", &code);
    settle(&world, &[OPS, KIM]);
    let report = world.scan();
    assert!(report["findings"] == json!([]) && report["not_checked"].to_string().contains("var.viewers"), "{report:#}");
    world.write("base/vars/base.tfvars", format!("viewers = [\"{OPS}\"]"));
    let entry = "[[state]]\nurl = '*/terraform.tfstate'\nsource = '{match}'\nvar_files = ['vars/{match}.tfvars']\n";
    world.states = Some(entry.into());
    assert_eq!(world.kinds(), ["unexpected"]);
}

#[test]
fn a_grant_that_every_apply_replaces_cannot_be_resolved_while_its_code_is_the_same() {
    let (world, case) = (World::new().unscheduled(), "azure-replaced-every-apply");
    let steps = std::fs::read_dir(World::recording(case)).unwrap().flatten().filter(|own| own.path().is_dir());
    for step in 1..=steps.count() {
        world.show(case, step);
        world.scan();
    }
    assert_eq!((each(&world.scan()["findings"], "cause"), resolve(&world)), (vec!["perpetual_replace".into()], 409));
    world.write("app/main.tf", world.read("app/main.tf").replace("uuid()", "null"));
    assert_eq!(resolve(&world), 204);
}
