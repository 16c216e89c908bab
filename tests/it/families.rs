//! Every Google family, from what the real provider wrote.

use std::collections::BTreeSet;

use serde_json::{Value, json};

use crate::support::{Cloud, Daemon, Server, World, each, resource};

const KIM: &str = "user:kim@example.com";
const JOB: &str = "projects/myproject/locations/eu/jobs/nightly";

fn fixture(name: &str) -> String {
    std::fs::read_to_string(World::fixture("families").join(name)).unwrap()
}

/// So that only the scopes which the resources name are read.
fn without_the_scopes_above() -> World {
    let mut world = World::new();
    world.config = "effective = false".into();
    world
}

fn asked(world: &World) -> BTreeSet<String> {
    let reads = world.cloud.policy_reads().into_iter().map(|read| {
        let in_query = read.query.iter().find(|(_, value)| *value == "3").map(|(name, _)| name.as_str());
        let in_body =
            (!read.body.is_empty() && read.json()["options"]["requestedPolicyVersion"] == 3).then_some("body");
        format!("{} {} {}", read.method, read.path, in_query.or(in_body).unwrap())
    });
    reads.collect()
}

#[test]
fn every_family_is_asked_its_own_way_at_version_3() {
    let (table, mut state) =
        (fixture("requests.tsv"), serde_json::from_str::<Value>(&fixture("terraform.tfstate")).unwrap());
    let rows: Vec<Vec<_>> = table.lines().skip(1).map(|row| row.split('\t').collect()).collect();
    for row in rows.iter().filter(|row| row[1] != "recorded") {
        let attributes = json!({"id": format!("{}/roles/viewer/{KIM}", row[1]), "role": "roles/viewer", "member": KIM});
        state["resources"].as_array_mut().unwrap().push(resource(&format!("{}_member", row[0]), "kim", attributes));
    }
    let world = without_the_scopes_above();
    world.write("app/terraform.tfstate", state.to_string());
    let report = world.scan();
    assert_eq!(asked(&world), rows.iter().map(|row| row[2..].join(" ")).collect());
    let missing = report["findings"].as_array().unwrap().iter().filter(|finding| finding["kind"] == "missing");
    let named: BTreeSet<_> = missing.flat_map(|finding| each(&finding["resources"], "address")).collect();
    assert_eq!(named, rows.iter().map(|row| format!("{}_member.kim", row[0])).collect());
    // The stand-in refuses the log, and does not tell which project a bucket is in.
    assert_eq!(
        each(&report["not_checked"], "what"),
        ["audit logs", "audit logs", "google_bigquery_dataset_iam", "states with no `source`"]
    );
}

#[test]
fn a_plan_names_the_same_scopes_as_the_state_after_it() {
    let (planned, applied) = (without_the_scopes_above(), without_the_scopes_above());
    applied.write("app/terraform.tfstate", fixture("terraform.tfstate"));
    applied.scan();
    planned.write("plan.json", fixture("plan.json"));
    let run = planned.run(&["check", "plan.json", "--as", "app", "--format", "json"]);
    // The stand-in refuses a dataset that it does not hold.
    assert_eq!(each(&run.json()["not_checked"], "what"), ["google_bigquery_dataset_iam", "other states"]);
    assert_eq!(asked(&planned), asked(&applied));
}

#[test]
fn a_family_that_the_table_lacks_still_shows_conflicts() {
    let world = World::new();
    let on = |thing: &str| json!({"project": "p", "location": "eu", "thing": thing, "role": "r", "member": KIM, "members": []});
    let owner = resource("google_new_thing_iam_binding", "a", on("projects/p/locations/eu/things/x"));
    world.state("app", &[owner, resource("google_new_thing_iam_member", "b", on("x"))]);
    let report = world.scan();
    assert_eq!(each(&report["findings"], "cause"), ["binding_vs_member"]);
    assert!(each(&report["not_checked"], "what").contains(&"google_new_thing_iam".into()));
}

fn with_a_job(world: &World) {
    let grant = json!({"name": JOB, "role": "roles/run.invoker", "member": KIM});
    world.state("app", &[resource("google_cloud_run_v2_job_iam_member", "run", grant)]);
}

#[test]
fn a_new_read_is_an_error_only_once_it_has_succeeded() {
    let mut world = World::new();
    with_a_job(&world);
    world.cloud.set(&format!("//run.googleapis.com/{JOB}"), &[("roles/run.invoker", KIM)]);
    world.refuse_all_but_a_project();
    let refused = world.run(&["scan"]);
    assert!(refused.code == 0 && refused.out.contains("run.jobs.getIamPolicy"), "{refused:?}");
    assert_eq!(world.run(&["doctor"]).code, 0);
    world.cloud.mend();
    assert!(!world.run(&["scan"]).out.contains("getIamPolicy"));
    world.refuse_all_but_a_project();
    assert_eq!(world.run(&["scan"]).code, 1);
}

#[test]
fn a_new_read_that_is_refused_sends_no_alert() {
    let (mut world, hook) = (World::for_daemon(), Server::receiver());
    world.config = format!("failing_after = '0s'\n{}[[webhook]]\nurl = '{}'", world.config, hook.url);
    with_a_job(&world);
    world.cloud.intercept(|_| Some(Cloud::error(403, "denied")));
    let daemon = Daemon::start(&world);
    crate::support::eventually("it is refused again and again", || {
        (world.cloud.policy_reads().len() > 3).then_some(())
    });
    // A state that fails later is told, so the refusal has had its turn.
    world.write("other/terraform.tfstate", "");
    let first = crate::support::eventually("an alert comes", || hook.requests().first().cloned());
    assert_eq!(first.json()["data"]["source"], "state:other");
    assert!(daemon.call("GET", "/metrics", &[], "").body.contains("source_failures{type=\"scope\"} 0"));
}
