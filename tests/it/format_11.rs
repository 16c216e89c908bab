//! Databases of format 11, which every later build must open whole.
//!
//! The files in `tests/fixtures/format-11/` come from `pin_format_11`, run with the build of 53951ac. They are never
//! written again.

use std::collections::BTreeSet;

use serde_json::{Value, json};
use sqlx::{Connection, Executor};

use crate::release::lasting;
use crate::support::{Daemon, RUNTIME, Reply, Server, World, each, eventually};

/// Recordings with AWS documents and their changes, a vault, and a group whose members have names.
const CASES: [&str; 4] =
    ["aws-inline-policy-twice", "aws-bucket-policy-twice", "vault-inline-policies", "entra-group-members"];
const MUTED: &str = "aws-bucket-policy-twice";

fn steps(case: &str) -> usize {
    std::fs::read_dir(World::recording(case)).unwrap().flatten().filter(|entry| entry.path().is_dir()).count()
}

/// Nothing in a pinned database grows old, whenever the test runs.
fn timeless_world(hook: &Server) -> World {
    let mut world = World::for_daemon().on_aws();
    world.states = None;
    world.config = format!(
        "retention = '100years'\n{}window = '100years'\nresolve_after = '100years'\n[[webhook]]\nname = 'ops'\nurl = '{}'",
        world.config, hook.url
    );
    world.cloud.open_log();
    world
}

fn message_ids(hook: &Server, r#type: &str) -> BTreeSet<String> {
    let requests = hook.requests().into_iter().filter(|request| request.json()["type"] == r#type);
    requests.map(|request| request.header("webhook-id").to_owned()).collect()
}

/// `FLAPWATCH_RELEASE=PROGRAM PIN_INTO=FOLDER cargo test --test it pin_format_11 -- --ignored`
#[test]
#[ignore = "it writes fixtures, with the build of a release"]
fn pin_format_11() {
    let folder = std::path::PathBuf::from(std::env::var("PIN_INTO").unwrap());
    std::fs::create_dir_all(&folder).unwrap();
    for case in CASES {
        let hook = Server::start(|_| Reply::new(503, "away"));
        let mut world = timeless_world(&hook);
        world.program = std::env::var("FLAPWATCH_RELEASE").unwrap().into();
        for step in 1..=steps(case) {
            world.show(case, step);
            world.run(&["scan"]);
        }
        if case == MUTED {
            let id = world.fight()["id"].as_str().unwrap().to_owned();
            // The API takes no mute of over a year, and the fixture must outlast that.
            RUNTIME.block_on(async {
                let url = format!("sqlite://{}", world.path("flapwatch.db").display());
                let mut db = sqlx::SqliteConnection::connect(&url).await.unwrap();
                let sql = "INSERT INTO mute (finding, reason, until) VALUES ($1, 'known', 4102444800000000)";
                db.execute(sqlx::query(sql).bind(id)).await.unwrap();
            });
        }
        let daemon = Daemon::start(&world);
        (0..3).for_each(|_| daemon.catch_up());
        if case != MUTED {
            eventually("a message is refused", || message_ids(&hook, "finding.opened").pop_first());
        }
        let unsent = message_ids(&hook, "finding.opened");
        let answers = json!({"drift": daemon.get("/drift"), "changes": daemon.get("/changes"), "unsent": unsent});
        std::fs::write(folder.join(format!("{case}.json")), format!("{answers}\n")).unwrap();
        std::fs::write(folder.join("openapi.json"), format!("{}\n", daemon.get("/openapi.json"))).unwrap();
        daemon.stop();
        assert_eq!(world.run(&["backup", folder.join(format!("{case}.db")).to_str().unwrap()]).code, 0);
    }
}

#[test]
fn a_database_of_format_11_keeps_its_findings_changes_names_mutes_and_unsent_messages() {
    for case in CASES {
        let pinned = |ending: &str| std::fs::read(World::fixture(&format!("format-11/{case}.{ending}"))).unwrap();
        let answers: Value = serde_json::from_slice(&pinned("json")).unwrap();
        let hook = Server::receiver();
        let world = timeless_world(&hook);
        world.write("flapwatch.db", pinned("db"));
        world.show(case, steps(case));
        let daemon = Daemon::start(&world);
        daemon.falls_quiet();
        let drift = daemon.get("/drift");
        assert_eq!(lasting(&drift), lasting(&answers["drift"]), "{case}");
        assert_eq!(each(&drift["findings"], "summary"), each(&answers["drift"]["findings"], "summary"), "{case}");
        assert_eq!(daemon.get("/changes")["changes"], answers["changes"]["changes"], "{case}");
        assert_eq!(json!(message_ids(&hook, "finding.opened")), answers["unsent"], "{case}");
        assert!(message_ids(&hook, "finding.resolved").is_empty(), "{case}");
    }
}
