use serde_json::{Value, json};

use crate::support::{Cloud, Daemon, PROJECT, World, doubts, each, member, resource};

const KIM: &str = "user:kim@example.com";
const TERRAFORM: &str = "Terraform/1.15.0 Terraform-Plugin-SDK/2 terraform-provider-google/7.33.0,gzip(gfe)";

fn entry(id: usize, principal: &str, agent: &str, action: &str) -> Value {
    json!({"insertId": id.to_string(), "logName": "projects/myproject/logs/activity", "protoPayload": {
        "serviceName": "cloudresourcemanager.googleapis.com", "methodName": "SetIamPolicy", "resourceName": "projects/myproject",
        "authenticationInfo": {"principalEmail": principal}, "requestMetadata": {"callerSuppliedUserAgent": agent},
        "serviceData": {"policyDelta": {"bindingDeltas": [{"action": action, "role": "roles/viewer", "member": KIM}]}}}})
}

#[test]
fn a_late_entry_names_the_actor_of_a_change_already_counted_and_a_failed_call_is_none() {
    let world = World::new();
    world.state("app", &[member("view", "roles/viewer", KIM)]);
    world.cloud.set(PROJECT, &[("roles/viewer", KIM)]);
    world.cloud.open_log();
    world.scan();
    let mut late = entry(1, "ci@myproject.iam.gserviceaccount.com", "google-cloud-sdk gcloud/588", "REMOVE");
    late["timestamp"] = json!(chrono::Utc::now());
    late["protoPayload"]["authenticationInfo"]["serviceAccountDelegationInfo"] =
        json!([{"firstPartyPrincipal": {"principalEmail": "lee@example.com"}}]);
    world.cloud.set(PROJECT, &[]);
    assert_eq!(world.scan()["findings"][0]["actors"], json!([]));
    let mut failed = entry(2, "other@example.com", "Mozilla/5.0", "ADD");
    failed["protoPayload"]["status"] = json!({"code": 7});
    [late.clone(), late, failed].into_iter().for_each(|entry| world.cloud.log(entry));
    let finding = &world.scan()["findings"][0];
    let actor =
        json!({"principal": "ci@myproject.iam.gserviceaccount.com", "via": "lee@example.com", "client": "gcloud"});
    assert_eq!(finding["actors"], json!([actor]));
    assert_eq!((&finding["grants"][0]["adds"], &finding["grants"][0]["removes"]), (&json!(0), &json!(1)));
}

#[test]
fn two_machines_that_undo_each_other_fight_though_no_state_knows() {
    for (remover, causes) in
        [("b@myproject.iam.gserviceaccount.com", &["outside_only"][..]), ("admin@example.com", &[])]
    {
        let mut world = World::new();
        world.gcp = "projects = ['myproject']".into();
        for turn in 0..2 {
            world.cloud.log(entry(2 * turn, "a@myproject.iam.gserviceaccount.com", TERRAFORM, "ADD"));
            world.cloud.log(entry(2 * turn + 1, remover, "python-requests", "REMOVE"));
        }
        assert_eq!(each(&world.scan()["findings"], "cause"), causes);
    }
}

#[test]
fn an_entry_without_a_delta_still_names_the_actor() {
    let (world, name) = (World::new(), "projects/myproject/locations/eu/services/api");
    let attributes = json!({"name": name, "role": "roles/run.invoker", "member": KIM});
    world.state("app", &[resource("google_cloud_run_v2_service_iam_member", "kim", attributes)]);
    world.cloud.set(&format!("//run.googleapis.com/{name}"), &[("roles/run.invoker", KIM)]);
    world.cloud.open_log();
    world.scan();
    let mut write = entry(1, "lee@example.com", "Mozilla/5.0", "");
    for (key, value) in
        [("serviceName", json!("run.googleapis.com")), ("resourceName", json!(name)), ("serviceData", json!({}))]
    {
        write["protoPayload"][key] = value;
    }
    world.cloud.log(write);
    world.cloud.set(&format!("//run.googleapis.com/{name}"), &[]);
    assert_eq!(each(&world.scan()["findings"][0]["actors"], "client"), ["console"]);
}

#[test]
fn many_projects_are_asked_for_at_once_and_a_refused_one_is_a_warning_of_its_own() {
    let mut world = World::new();
    let projects: Vec<_> = (0..150).map(|number| format!("p{number:03}")).collect();
    world.gcp = format!("projects = {projects:?}\nreads_per_minute = 60000\nlog_reads_per_minute = 600");
    world.cloud.open_log();
    world.cloud.intercept(|request| request.body.contains("projects/p007").then(|| Cloud::error(403, "denied")));
    let run = world.run(&["scan", "--format", "json"]);
    assert_eq!((run.code, &run.json()["not_checked"][0]["count"]), (0, &json!(1)));
    let calls = || world.cloud.server.requests().iter().filter(|request| request.path.starts_with("/logging")).count();
    let first = calls();
    world.scan();
    // Two batches of two pages each, and the refused one.
    assert_eq!(calls() - first, 5);
}

#[test]
fn grants_tells_who_held_what_and_which_resource_claimed_it() {
    let world = World::for_daemon();
    world.show("binding-vs-member", 1);
    world.scan();
    let then = chrono::Utc::now().to_rfc3339_opts(chrono::SecondsFormat::Micros, true);
    world.show("binding-vs-member", 3);
    let daemon = Daemon::start(&world);
    daemon.catch_up();
    let held = daemon.get(&format!("/grants?scope={PROJECT}&at={then}"));
    // With no log, either may have been held between the two reads.
    assert_eq!(each(&held["grants"], "uncertain"), ["true"; 2]);
    assert_eq!(held["grants"][1]["member"], "serviceAccount:myproject@appspot.gserviceaccount.com");
    assert_eq!(
        each(&held["grants"][1]["resources"], "address"),
        ["google_project_iam_member.serviceAccountTokenCreator"]
    );
    assert_eq!(daemon.get("/grants?member=myproject@appspot.gserviceaccount.com")["grants"], json!([]));
    let invoker = daemon.get("/grants?member=serviceAccount:dsp-records-invoker@myproject.iam.gserviceaccount.com");
    assert_eq!(each(&invoker["grants"], "role"), ["roles/iam.serviceAccountTokenCreator", "roles/run.invoker"]);
    assert_eq!(doubts(&daemon.get("/grants?scope=projects/myproject&at=2020-01-01T00:00:00Z"), "what"), [PROJECT]);
    for (path, status) in
        [("/grants?colour=red", 400), ("/grants?scope=projects/other", 404), ("/grants?member=kim&at=noon", 400)]
    {
        assert_eq!(daemon.call("GET", path, &[], "").status, status);
    }
}
