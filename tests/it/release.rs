//! What the released build wrote, and every later one must honour.
//!
//! The files in `tests/fixtures/format-1/` come from `pin_a_release`, run with the build of d43c2d1. They are never
//! written again: a later release gets a folder of its own.

use std::path::PathBuf;

use serde_json::{Value, json};
use sqlx::{Connection, Executor};

use crate::faults::score;
use crate::support::{Daemon, PROJECT, RUNTIME, Server, World, binding, each, member, resource};

const FIGHT: &str = "binding-vs-member";
const KIM: &str = "user:kim@example.com";
const LEE: &str = "user:lee@example.com";
const OTHER: &str = "//cloudresourcemanager.googleapis.com/projects/other";
const LAKE: &str = "projects/myproject/locations/eu/lakes/raw";
const FALSE_CONFLICT: &str = "d656e457a959";

fn pinned(name: &str) -> PathBuf {
    PathBuf::from(env!("CARGO_MANIFEST_DIR")).join("tests/fixtures/format-1").join(name)
}

fn pinned_json(name: &str) -> Value {
    serde_json::from_slice(&std::fs::read(pinned(name)).unwrap()).unwrap()
}

/// Nothing in the pinned database grows old, whenever the test runs.
fn timeless_world(hook: &Server) -> World {
    let mut world = World::for_daemon();
    world.states = None;
    world.config = format!(
        "retention = '100years'\n{}window = '100years'\nresolve_after = '100years'\n[[webhook]]\nurl = '{}'",
        world.config, hook.url
    );
    world.gcp = "projects = ['other']".into();
    world
}

fn in_other_project(mut resource: Value) -> Value {
    resource["instances"][0]["attributes"]["project"] = "other".into();
    resource
}

fn lake_grant(kind: &str, grant: Value) -> Value {
    let mut attributes = json!({"project": "myproject", "location": "eu", "lake": LAKE, "role": "roles/viewer"});
    attributes.as_object_mut().unwrap().extend(grant.as_object().unwrap().clone());
    resource(&format!("google_dataplex_lake_iam_{kind}"), "raw", attributes)
}

/// The provider leaves `project` null here, so the release took both projects' databases for one.
fn spanner_grant(kind: &str, project: &str, who: &str) -> Value {
    let role = "roles/spanner.databaseUser";
    let attributes = json!({"id": format!("{project}/main/orders/{role}"), "instance": "main", "database": "orders",
        "project": null, "role": role, "member": who, "members": [who]});
    resource(&format!("google_spanner_database_iam_{kind}"), project, attributes)
}

/// Shows the estate after a step, from 1 to 7. The last has a finding under each kind of key.
fn show_estate(world: &World, step: usize) {
    let cloud = |case: &str, step: usize| -> Value {
        let file = World::recording(case).join(format!("{step:02}/cloud.json"));
        serde_json::from_slice(&std::fs::read(file).unwrap()).unwrap()
    };
    let copy = |case: &str, step: usize, workspace: &str| {
        for file in ["terraform.tfstate", "main.tf"] {
            let from = World::recording(case).join(format!("{step:02}/app/{file}"));
            world.write(&format!("{workspace}/{file}"), std::fs::read(from).unwrap());
        }
    };
    copy(FIGHT, step, "app");
    copy("azure-recreated-by-hand", 2, "storage");
    let mut clouds = cloud(FIGHT, step);
    clouds["azure"] = cloud("azure-recreated-by-hand", 2)["azure"].take();
    world.cloud.load(clouds);

    let mut keyed = in_other_project(member("keyed", "", ""));
    keyed["instances"] = json!([
        {"index_key": KIM, "attributes": {"project": "other", "role": "roles/logging.viewer", "member": KIM}},
        {"index_key": LEE, "attributes": {"project": "other", "role": "roles/monitoring.viewer", "member": LEE}},
    ]);
    let mut base = vec![keyed, lake_grant("binding", json!({"members": [LEE]})), spanner_grant("binding", "dev", KIM)];
    let mut live = vec![("roles/logging.viewer", KIM), ("roles/browser", LEE)];
    if step < 7 {
        live.push(("roles/editor", LEE));
    } else {
        base.push(in_other_project(binding("editors", "roles/editor", &[KIM])));
        live.extend([("roles/editor", KIM), ("roles/owner", "user:stranger@example.com")]);
    }
    world.state("base", &base);
    world.state("data", &[lake_grant("member", json!({"member": KIM})), spanner_grant("member", "prod", LEE)]);
    world.cloud.set(OTHER, &live);
    for (project, who) in [("dev", KIM), ("prod", LEE)] {
        let database = format!("//spanner.googleapis.com/projects/{project}/instances/main/databases/orders");
        world.cloud.set(&database, &[("roles/spanner.databaseUser", who)]);
    }
    world.cloud.set(&format!("//dataplex.googleapis.com/{LAKE}"), &[("roles/viewer", LEE)]);
}

/// `FLAPWATCH_RELEASE=PROGRAM PIN_INTO=FOLDER cargo test --test it pin_a_release -- --ignored`
#[test]
#[ignore = "it writes fixtures, with the build of a release"]
fn pin_a_release() {
    let (hook, folder) = (Server::receiver(), PathBuf::from(std::env::var("PIN_INTO").unwrap()));
    let mut world = timeless_world(&hook);
    world.program = std::env::var("FLAPWATCH_RELEASE").unwrap().into();
    world.cloud.open_log();
    for step in [1, 3, 4, 5, 6, 7] {
        show_estate(&world, step);
        world.scan();
    }
    let daemon = Daemon::start(&world);
    for _ in 0..3 {
        daemon.falls_quiet();
    }
    for filter in ["address=*lake*", "kind=unstable_key"] {
        let id = each(&daemon.get(&format!("/drift?{filter}"))["findings"], "id").remove(0);
        let (json, body) = ([("content-type", "application/json")], r#"{"reason": "known", "for": "1d"}"#);
        assert_eq!(daemon.call("PUT", &format!("/drift/{id}/mute"), &json, body).status, 200);
    }
    // The API takes no mute of over a year, and the fixture must outlast that.
    RUNTIME.block_on(async {
        let url = format!("sqlite://{}", world.path("flapwatch.db").display());
        let mut db = sqlx::SqliteConnection::connect(&url).await.unwrap();
        db.execute("UPDATE mute SET until = 4102444800000000").await.unwrap();
    });
    std::fs::create_dir_all(&folder).unwrap();
    for (name, path) in [("drift.json", "/drift"), ("changes.json", "/changes"), ("openapi.json", "/openapi.json")] {
        std::fs::write(folder.join(name), format!("{}\n", daemon.get(path))).unwrap();
    }
    daemon.stop();
    assert_eq!(world.run(&["backup", folder.join("every-key.db").to_str().unwrap()]).code, 0);
}

/// What must last of each finding, by id.
pub fn lasting(report: &Value) -> Vec<Value> {
    let fields = ["id", "kind", "cause", "severity", "first_seen", "mute", "actors"];
    let findings = report["findings"].as_array().unwrap().iter();
    findings.map(|finding| fields.iter().map(|field| finding[field].clone()).collect()).collect()
}

#[test]
fn a_released_database_keeps_its_ids_times_and_mutes() {
    let hook = Server::receiver();
    let world = timeless_world(&hook);
    world.write("flapwatch.db", std::fs::read(pinned("every-key.db")).unwrap());
    show_estate(&world, 7);
    let daemon = Daemon::start(&world);
    daemon.falls_quiet();
    // The release took two Spanner databases for one. Their conflict was never real, and is the only finding that ends.
    let mut expected = lasting(&pinned_json("drift.json"));
    expected.retain(|finding| finding[0] != FALSE_CONFLICT);
    assert_eq!(lasting(&daemon.get("/drift")), expected);
    // These fields have been added since.
    let mut changes = daemon.get("/changes")["changes"].take();
    for change in changes.as_array_mut().unwrap() {
        change.as_object_mut().unwrap().retain(|field, _| !["member_name", "between"].contains(&field.as_str()));
    }
    assert_eq!(changes, pinned_json("changes.json")["changes"]);
    let told: Vec<_> = hook.requests().iter().map(|request| request.json()).collect();
    let told: Vec<_> = told.iter().map(|body| (&body["type"], &body["data"]["id"])).collect();
    assert_eq!(told, [(&json!("finding.resolved"), &json!(FALSE_CONFLICT))]);
    let renamed = daemon.get(&format!("/drift?scope={LAKE}"));
    assert_eq!(each(&renamed["findings"], "scope"), [format!("//dataplex.googleapis.com/{LAKE}")]);
}

/// A scan in CI starts from an empty database, and its ignores may name ids.
#[test]
fn a_new_database_gives_the_released_ids() {
    let hook = Server::receiver();
    let world = timeless_world(&hook);
    show_estate(&world, 7);
    let ids = each(&world.scan()["findings"], "id");
    for id in ["181b675f463b", "1532f34ecda7", "59b7cba725ae", "d4fb417a67ce"] {
        assert!(ids.contains(&id.into()), "{id} in {ids:?}");
    }
}

/// Where `old` has something that `new` lacks. Descriptions are for people, and may change.
fn first_loss(old: &Value, new: &Value, at: &str) -> Option<String> {
    match (old, new) {
        (Value::Object(old), _) => old
            .iter()
            .filter(|(key, value)| {
                !(value.is_string() && ["description", "summary", "version"].contains(&key.as_str()))
            })
            .find_map(|(key, value)| first_loss(value, &new[key], &format!("{at}/{key}"))),
        (Value::Array(old), Value::Array(new)) => old
            .iter()
            .find(|item| new.iter().all(|other| first_loss(item, other, at).is_some()))
            .map(|item| format!("{at}: {item}")),
        _ => (old != new).then(|| format!("{at}: {old} is now {new}")),
    }
}

#[test]
fn the_api_has_all_that_it_was_released_with() {
    let world = World::for_daemon();
    let daemon = Daemon::start(&world);
    for format in ["format-1", "format-11"] {
        let released = std::fs::read(World::fixture(format).join("openapi.json")).unwrap();
        assert_eq!(first_loss(&serde_json::from_slice(&released).unwrap(), &daemon.get("/openapi.json"), ""), None);
    }
}

/// The file holds the recorded fight, announced to one webhook.
#[test]
fn a_database_of_the_first_release_opens_whole() {
    let (mut world, hook) = (World::for_daemon(), Server::receiver());
    world.write("flapwatch.db", include_bytes!("../fixtures/format-1/one-fight.db"));
    world.config =
        format!("retention = '100years'\n{}window = '100years'\n[[webhook]]\nurl = '{}'", world.config, hook.url);
    world.show(FIGHT, 7);
    world.cloud.open_log();
    let daemon = Daemon::start(&world);
    daemon.falls_quiet();
    let report = daemon.get("/drift");
    assert_eq!(
        (score(&report), each(&report["findings"], "id")),
        (("oscillation".into(), 2, 3), vec!["181b675f463b".into()])
    );
    assert_eq!(each(&daemon.get("/drift/181b675f463b")["applies"], "state"), ["app"; 5]);
    assert_eq!(each(&daemon.get(&format!("/grants?scope={PROJECT}"))["grants"], "role").len(), 1);
    assert!(hook.requests().is_empty());
}
