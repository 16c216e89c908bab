//! What a first scan sees, and how much it makes of each undeclared grant.

use serde_json::{Value, json};

use crate::support::estate::{KIM, OPS};
use crate::support::{Daemon, PROJECT, World, binding, each, member, resource};

const OWNER: &str = "roles/owner";

fn objects() -> Vec<Value> {
    let account = "projects/myproject/serviceAccounts/app@myproject.iam.gserviceaccount.com";
    vec![
        resource("google_project", "p", json!({"id": "projects/myproject", "project_id": "myproject", "name": "Shop"})),
        resource("google_folder", "f", json!({"id": "folders/7", "folder_id": "7", "name": "folders/7"})),
        resource("google_storage_bucket", "b", json!({"id": "assets", "name": "assets", "project": "myproject"})),
        resource(
            "google_secret_manager_secret",
            "s",
            json!({"id": "projects/myproject/secrets/db", "secret_id": "db"}),
        ),
        resource("google_service_account", "a", json!({"id": account, "account_id": "app", "project": "myproject"})),
        resource(
            "google_bigquery_dataset",
            "d",
            json!({"id": "projects/myproject/datasets/sales", "dataset_id": "sales", "access": []}),
        ),
    ]
}

fn severities(report: &Value) -> Vec<String> {
    each(&report["findings"], "severity")
}

#[test]
fn what_a_state_creates_is_watched_and_a_public_grant_stands_out() {
    let world = World::new();
    world.state("app", &objects());
    world.cloud.load(json!({"gcp": {"datasets": {"projects/myproject/datasets/sales": {"access": [{"role": "READER", "userByEmail": "kim@example.com"}]}}}}));
    world.cloud.set("//storage.googleapis.com/assets", &[("roles/storage.objectViewer", "allUsers")]);
    for scope in [
        "//cloudresourcemanager.googleapis.com/folders/7",
        "//secretmanager.googleapis.com/projects/myproject/secrets/db",
        "//iam.googleapis.com/projects/myproject/serviceAccounts/app@myproject.iam.gserviceaccount.com",
    ] {
        world.cloud.set(scope, &[("roles/viewer", KIM)]);
    }
    let default_account = "serviceAccount:481516234200-compute@developer.gserviceaccount.com";
    world.cloud.set(PROJECT, &[(OWNER, KIM), ("roles/editor", default_account)]);
    assert_eq!(severities(&world.scan()), ["medium", "low", "low", "low", "low", "low"]);
    let run = world.run(&["scan"]);
    assert!(run.code == 2 && run.out.contains("allUsers holds") && run.out.contains("; 1 undeclared owner"), "{run:?}");
    let report = world.scan();
    let project = report["findings"].as_array().unwrap().iter().find(|finding| finding["scope"] == PROJECT).unwrap();
    insta::assert_snapshot!(format!("{}\n{}", project["summary"], project["fix"]["summary"]));
}

#[test]
fn an_object_whose_policy_is_refused_is_a_gap_until_a_state_grants_something_on_it() {
    let mut world = World::new();
    world.state("app", &objects()[..1]);
    world.refuse_all_but_a_project();
    let report = world.scan();
    assert!(
        report["errors"] == json!([]) && report["not_checked"].to_string().contains("grants nothing on"),
        "{report}"
    );
    assert_eq!(world.run(&["doctor"]).code, 0);
    world.state("app", &[objects().remove(0), member("kim", "roles/viewer", KIM)]);
    assert_eq!(each(&world.scan()["errors"], "source"), [format!("scope:{PROJECT}")]);
}

#[test]
fn a_new_owner_is_high_also_where_a_binding_owns_the_role() {
    let world = World::new();
    world.state("base", &[binding("owners", OWNER, &[OPS])]);
    world.cloud.set(PROJECT, &[(OWNER, OPS), (OWNER, "user:old@example.com")]);
    assert_eq!(severities(&world.scan()), ["medium"]);
    world.cloud.set(PROJECT, &[(OWNER, OPS), (OWNER, KIM)]);
    let report = world.scan();
    assert_eq!(
        (each(&report["findings"], "kind"), severities(&report)),
        (vec!["unexpected".into()], vec!["high".into()])
    );
}

#[test]
fn an_owner_between_two_reads_is_a_finding_about_the_past() {
    let mut world = World::for_daemon();
    world.gcp = "projects = ['myproject']".into();
    let visit = |minutes_ago, grant| {
        ["ADD", "REMOVE"].map(|action| world.cloud.log_write(minutes_ago, "lee@example.com", action, grant))
    };
    visit(60, (OWNER, "user:before-the-first-read@example.com"));
    assert_eq!(world.kinds(), [""; 0]);
    visit(0, ("roles/viewer", KIM));
    visit(0, (OWNER, KIM));
    let report = world.scan();
    assert_eq!((each(&report["findings"], "cause"), severities(&report)), (vec!["brief".into()], vec!["high".into()]));
    let (daemon, id) = (Daemon::start(&world), &each(&report["findings"], "id")[0]);
    assert_eq!(world.run(&["adopt", id]).code, 1);
    daemon.catch_up();
    assert_eq!(daemon.call("POST", &format!("/drift/{id}/resolve"), &[], "").status, 204);
    daemon.catch_up();
    daemon.shows(&[]);
}

#[test]
fn doctor_warns_of_an_ignore_that_would_hide_a_stranger() {
    for (matcher, is_wide) in [
        ("kind = 'unmanaged', project = 'myproject'", true),
        ("member = 'user:*@example.com'", true),
        ("kind = 'unmanaged', severity = 'low'", false),
        ("member = 'group:breakglass@*'", false),
        ("kind = 'duplicate'", false),
    ] {
        let mut world = World::new();
        world.state("app", &[]);
        world.config = format!("[[ignore]]\nmatch = {{ {matcher} }}\n");
        let run = world.run(&["doctor"]);
        assert_eq!((run.code, run.out.contains("warning ignore 1")), (0, is_wide), "{matcher}");
    }
}
