//! Which locks are an apply's, and what a scan says while it waits for one.

use std::sync::{Arc, Mutex};

use base64::prelude::{BASE64_STANDARD, Engine};
use chrono::Utc;
use serde_json::{Value, json};

use crate::support::{PROJECT, Reply, Server, World, each, member};

const KIM: &str = "user:kim@example.com";

/// A state that declares a grant which is not live, so that a verdict is exit code 2.
fn state(world: &World) -> Reply {
    let text = world.state_text("app", &[member("view", "roles/viewer", KIM)]);
    Reply::new(200, text).with("etag", "\"1\"").with("last-modified", "Thu, 01 Jan 2026 00:00:00 GMT")
}

fn apply_lock(created: impl serde::Serialize) -> String {
    json!({"Operation": "OperationTypeApply", "Created": created}).to_string()
}

#[test]
fn a_workspace_waits_only_for_an_apply() {
    for (holder, reason, status, code) in [
        ("users", "frozen for the holidays", "", 2),
        ("users", "Locked by Terraform", "", 1),
        ("users", "Locked by OpenTofu", "", 1),
        ("runs", "", "planned", 2),
        ("runs", "", "applying", 1),
    ] {
        let mut world = World::new();
        let state = state(&world);
        let server = Server::start(move |request| {
            let data: Value = match request.path.rsplit('/').next().unwrap() {
                "app" => json!({"id": "ws", "attributes": {"name": "app", "locked": true, "locked-reason": reason},
                    "relationships": {"locked-by": {"data": {"id": "holder", "type": holder}}}}),
                "holder" => json!({"attributes": {"status": status}}),
                "current-state-version" => json!({"id": "sv", "attributes": {"hosted-state-download-url": "/state"}}),
                _ => return state.clone(),
            };
            Reply::new(200, json!({"data": data}))
        });
        let endpoint = server.url.replace("127.0.0.1", "localhost");
        world.states = Some(format!("[[state]]\nurl = 'hcp://acme/app'\nendpoint = '{endpoint}'"));
        world.env.extend([("TF_TOKEN_LOCALHOST", "token".into()), ("NO_PROXY", "127.0.0.1,localhost".into())]);
        let run = world.run(&["scan"]);
        assert_eq!((run.code, run.out.contains("no verdict yet")), (code, code == 1), "{run:?}");
    }
}

#[test]
fn a_broken_lease_is_no_lock() {
    for (lease, withheld) in [("locked", json!(["app"])), ("unlocked", Value::Null)] {
        let mut world = World::new();
        let description = BASE64_STANDARD.encode(apply_lock(Utc::now()));
        let blob = state(&world).with("x-ms-meta-terraformlockid", description).with("x-ms-lease-status", lease);
        let server = Server::start(move |_| blob.clone());
        world.states =
            Some(format!("[[state]]\nname = 'app'\nurl = 'az://a/c/app.tfstate'\nendpoint = '{}'", server.url));
        let report = world.scan();
        assert_eq!(report["withheld"], withheld);
        assert_eq!(each(&report["findings"], "kind"), ["missing"][..usize::from(withheld.is_null())]);
    }
}

#[test]
fn a_fresh_lock_does_not_take_a_stale_ones_age() {
    let world = World::new();
    world.state("app", &[member("view", "roles/viewer", KIM)]);
    world.cloud.set(PROJECT, &[("roles/viewer", KIM)]);
    world.write("app/.terraform.tfstate.lock.info", apply_lock("2020-01-01T00:00:00Z"));
    assert_eq!(world.run(&["scan"]).code, 0);
    world.write("app/.terraform.tfstate.lock.info", apply_lock(Utc::now()));
    world.cloud.set(PROJECT, &[]);
    let report = world.scan();
    assert_eq!((&report["findings"], &report["withheld"]), (&json!([]), &json!(["app"])));
}

#[test]
fn a_lock_that_cannot_be_read_is_said_and_not_taken_for_none() {
    let (mut world, status) = (World::new(), Arc::new(Mutex::new(400)));
    let (state, answered) = (state(&world), status.clone());
    let server = Server::start(move |request| match request.path.ends_with(".tflock") {
        true => Reply::new(*answered.lock().unwrap(), ""),
        false => state.clone(),
    });
    world.states = Some(format!("[[state]]\nurl = 'gs://b/app.tfstate'\nendpoint = '{}'", server.url));
    assert!(each(&world.scan()["errors"], "message")[0].contains("its lock cannot be read"));
    *status.lock().unwrap() = 403;
    let report = world.scan();
    assert_eq!(each(&report["findings"], "kind"), ["missing"]);
    assert!(each(&report["not_checked"], "what").contains(&"states' locks".into()));
}
