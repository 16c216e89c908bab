//! `flapwatch adopt`.

use serde_json::{Value, json};

use crate::azure::{SUBSCRIPTION, assignment, hold};
use crate::support::estate::KIM;
use crate::support::{Daemon, PROJECT, World, each, member};

/// Names that look alike, a condition, a wildcard and text that would be a template.
pub fn strangers() -> Value {
    let nights = json!({"title": "on call", "expression": "resource.name == \"${x}\""});
    json!([
        {"role": "roles/viewer", "members": [KIM, "user:kim@example.org", "user:k.im@example.com", "user:k_im@example.com"]},
        {"role": "roles/viewer", "members": [KIM], "condition": nights},
        {"role": "roles/run.invoker", "members": ["principalSet://iam.googleapis.com/locations/global/workforcePools/staff/*"]},
    ])
}

fn with_strangers(mut world: World) -> World {
    world.gcp = "projects = ['myproject']".into();
    world.cloud.load(json!({"gcp": {"policies": {PROJECT: {"bindings": strangers()}}}}));
    world
}

fn imports(world: &World, more: &[&str]) -> usize {
    let run = world.run(&[&["adopt"], more].concat());
    assert_eq!(run.code, 0, "{run:?}");
    run.out.matches("import {").count()
}

#[test]
fn each_grant_gets_an_import_and_a_resource_of_its_own() {
    insta::assert_snapshot!(with_strangers(World::new()).run(&["adopt"]).out);
}

#[test]
fn ids_and_keys_narrow_it_grant_by_grant_here_or_from_a_daemon() {
    let world = with_strangers(World::for_daemon());
    world.state("app", &[]);
    let id = each(&world.scan()["findings"], "id").remove(0);
    assert_eq!(imports(&world, &[&id]), 6);
    assert_eq!(imports(&world, &["--member", "kim@*", "--role", "roles/viewer"]), 3);
    assert_eq!(imports(&world, &["--role", "viewer"]), 5);
    assert_eq!(imports(&world, &["--condition", "on call"]), 1);
    assert_eq!(imports(&world, &["--project", "other"]), 0);
    assert_eq!(world.run(&["adopt", "000000000000"]).code, 1);
    let daemon = Daemon::start(&world);
    assert_eq!(imports(&world, &["--server", &daemon.url]), 6);
}

#[test]
fn nothing_is_adopted_while_a_state_cannot_be_read() {
    let world = with_strangers(World::new());
    world.state("app", &[member("kim", "roles/viewer", KIM)]);
    world.write("app/terraform.tfstate", "{");
    let run = world.run(&["adopt"]);
    assert!(run.code == 1 && run.out.is_empty() && run.err.contains("state:app cannot be read"), "{run:?}");
}

#[test]
fn the_ignores_hide_those_grants_and_no_other() {
    let mut world = with_strangers(World::new());
    world.config = world.run(&["adopt", "--format", "ignore"]).out;
    assert_eq!(world.kinds(), [""; 0]);
    assert!(!world.run(&["doctor"]).out.contains("ignore"));
    let mut more = strangers();
    let other_time = json!({"title": "on call", "expression": "true"});
    more.as_array_mut().unwrap().extend([
        json!({"role": "roles/viewer", "members": ["user:lee@example.com"]}),
        json!({"role": "roles/viewer", "members": [KIM], "condition": other_time}),
        json!({"role": "roles/run.invoker", "members": ["principalSet://iam.googleapis.com/locations/global/workforcePools/staff/group/x"]}),
    ]);
    world.cloud.load(json!({"gcp": {"policies": {PROJECT: {"bindings": more}}}}));
    assert_eq!(world.kinds(), ["unmanaged"; 3]);
}

#[test]
fn an_assignment_is_written_as_azure_spells_it() {
    let mut world = World::new();
    world.azure = format!("subscriptions = ['{SUBSCRIPTION}']");
    let mut live = assignment(&format!("{SUBSCRIPTION}/resourceGroups/RG-Prod"), "by-hand", "kim");
    live["properties"]["description"] = "ticket\n7".into();
    hold(&world, &[live]);
    insta::assert_snapshot!(world.run(&["adopt"]).out);
}

#[test]
fn an_accounts_grants_are_written_and_a_secret_is_not() {
    let mut world = World::new().on_aws();
    world.aws += "accounts = ['111122223333']\n";
    let document =
        |statement: Value| json!({"Version": "2012-10-17", "Id": "one", "Statement": [statement]}).to_string();
    let secret = json!({"Effect": "Allow", "Action": "sts:AssumeRole", "Condition": {"StringEquals": {"sts:ExternalId": "hunter2"}}});
    let entity = |kind: &str, name: &str, trust: Option<String>| {
        json!({"kind": kind, "name": name, "path": "/", "arn": format!("arn:aws:iam::111122223333:{}/{name}", kind.to_lowercase()),
            "trust": trust, "attached": [], "inline": {}, "groups": []})
    };
    let mut kim = entity("User", "Kim", None);
    (kim["groups"], kim["attached"]) = (json!(["Admins"]), json!(["arn:aws:iam::aws:policy/ReadOnlyAccess"]));
    kim["inline"] = json!({"home": document(json!({"Effect": "Allow", "Action": "s3:*", "Resource": "arn:aws:s3:::${aws:username}"}))});
    let vendor = entity("Role", "vendor", Some(document(secret)));
    world.cloud.load(json!({"aws": {"entities": {"111122223333:user/kim": kim, "111122223333:role/vendor": vendor}}}));
    let run = world.run(&["adopt"]);
    assert!(run.err.contains("3 of 4 grants") && !run.out.contains("hunter2"), "{run:?}");
    insta::assert_snapshot!(run.out);
}
