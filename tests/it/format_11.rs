//! Databases of format 11, which every later build must open whole.
//!
//! The files in `tests/fixtures/format-11/` come from `pin_format_11`, run with the build of 53951ac. They are never
//! written again.

use std::collections::BTreeSet;

use serde_json::{Value, json};
use sqlx::{Connection, Executor};

use crate::aws::{OTHER, arn, hold, trusting};
use crate::documents::{graded, trusted_by};
use crate::release::lasting;
use crate::support::aws::ACCOUNT;
use crate::support::resource;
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

/// The API takes no mute of over a year, and a fixture must outlast that.
fn mute_for_good(world: &World, finding: &Value) {
    RUNTIME.block_on(async {
        let url = format!("sqlite://{}", world.path("flapwatch.db").display());
        let mut db = sqlx::SqliteConnection::connect(&url).await.unwrap();
        let sql = "INSERT INTO mute (finding, reason, until) VALUES ($1, 'known', 4102444800000000)";
        db.execute(sqlx::query(sql).bind(finding["id"].as_str().unwrap())).await.unwrap();
    });
}

/// Four trust policies as they are declared, or else each edited in its own way.
fn show_trusts(world: &World, are_edited: bool) {
    let (one, two) = (arn(ACCOUNT, "one"), arn(ACCOUNT, "two"));
    let versions = [
        ("wider", trusting(&[ACCOUNT]), trusting(&[ACCOUNT, OTHER])),
        ("narrower", trusting(&[ACCOUNT, &one]), trusting(&[&one])),
        ("stale", trusting(&[&two]), trusting(&["AROAB45D84D884CCC2A1F"])),
        ("unmuted", trusting(&[&one, &two]), trusting(&[&one, &two, OTHER])),
    ];
    let declared = |(name, trust, _): &(&str, String, String)| {
        resource("aws_iam_role", name, json!({"name": name, "arn": arn(ACCOUNT, name), "assume_role_policy": trust}))
    };
    world.state("app", &Vec::from_iter(versions.iter().map(declared)));
    hold(world, &versions.map(|(name, trust, edited)| trusted_by(name, if are_edited { &edited } else { &trust })));
}

/// Each of three edits is muted on the one of its two findings that does not go on.
#[test]
#[ignore = "it writes a fixture, with the build of a release"]
fn pin_format_11_edits() {
    let mut world = timeless_world(&Server::receiver());
    world.program = std::env::var("FLAPWATCH_RELEASE").unwrap().into();
    show_trusts(&world, false);
    world.scan();
    show_trusts(&world, true);
    for finding in world.scan()["findings"].as_array().unwrap() {
        let half = (finding["grants"][0]["member"].as_str().unwrap(), finding["kind"].as_str().unwrap());
        if matches!(half, ("role/wider" | "role/stale", "missing") | ("role/narrower", "unexpected")) {
            mute_for_good(&world, finding);
        }
    }
    assert_eq!(world.run(&["backup", &format!("{}/edits.db", std::env::var("PIN_INTO").unwrap())]).code, 0);
}

#[test]
fn the_two_findings_of_an_edit_become_one_that_has_the_mute_of_either() {
    let world = timeless_world(&Server::receiver());
    world.write("flapwatch.db", std::fs::read(World::fixture("format-11/edits.db")).unwrap());
    show_trusts(&world, true);
    let report = world.scan();
    let findings = report["findings"].as_array().unwrap().iter().zip(graded(&report));
    let told = findings.map(|(own, grade)| format!("{} {grade} {}", own["grants"][0]["member"], own["mute"]["reason"]));
    assert_eq!(
        Vec::from_iter(told.collect::<BTreeSet<_>>()),
        [
            r#""role/narrower" medium missing "known""#,
            r#""role/stale" medium deleted_principal "known""#,
            r#""role/unmuted" high unexpected null"#,
            r#""role/wider" high unexpected "known""#,
        ]
    );
    let changes = world.run(&["changes", "--member", OTHER, "--format", "json"]).json();
    assert_eq!(each(&changes["changes"], "action"), ["added"; 2]);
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
            mute_for_good(&world, &world.fight());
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
        // Admissions are worked out from the stored changes, and come on top of them.
        let mut changes = daemon.get("/changes")["changes"].take();
        changes.as_array_mut().unwrap().retain(|change| change["condition"]["part_of"].is_null());
        assert_eq!(changes, answers["changes"]["changes"], "{case}");
        assert_eq!(json!(message_ids(&hook, "finding.opened")), answers["unsent"], "{case}");
        assert!(message_ids(&hook, "finding.resolved").is_empty(), "{case}");
    }
}
