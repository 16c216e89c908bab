//! Several daemons on one PostgreSQL.

use std::collections::BTreeSet;
use std::time::Instant;

use serde_json::{Value, json};

use crate::alerts::{heard, lock_out_is_confirmed, world_with};
use crate::faults::score;
use crate::support::{Daemon, Postgres, Process, Server, World, each, eventually, installed, resource};

fn move_to(server: &Postgres, world: &mut World) {
    world.env.extend([("FLAPWATCH_DATABASE", server.url.clone()), ("PGPASSWORD", Postgres::PASSWORD.into())]);
}

#[test]
fn three_replicas_outlive_kills_pauses_and_a_restart_of_the_database() {
    if !installed("pg_ctl") {
        return;
    }
    let (server, slack, hook) = (Postgres::start(), Server::receiver(), Server::receiver());
    let mut world = world_with(&slack, &hook);
    move_to(&server, &mut world);
    world.show("binding-vs-member", 1);
    let mut replicas = [(); 3].map(|()| Daemon::spawn(&world, "serve")).map(Daemon::listening);
    let step = |number, witness: &Daemon| {
        world.show("binding-vs-member", number);
        witness.catch_up();
    };
    replicas[1].catch_up();
    replicas[0] = Daemon::start(&world);
    step(3, &replicas[1]);
    lock_out_is_confirmed(&hook, &replicas[1]);

    replicas[1].signal("STOP");
    step(4, &replicas[2]);
    step(5, &replicas[2]);
    replicas[1].signal("CONT");

    server.down();
    for path in ["/readyz", "/drift"] {
        assert_eq!(replicas[0].call("GET", path, &[], "").status, 503);
    }
    server.up();
    eventually("they recover", || {
        replicas.iter().all(|replica| replica.call("GET", "/readyz", &[], "").status == 200).then_some(())
    });
    replicas[2] = Daemon::start(&world);
    step(6, &replicas[0]);
    replicas[0].signal("STOP");
    step(7, &replicas[1]);
    replicas[0].signal("CONT");
    replicas[2].catch_up();

    for replica in &replicas {
        assert_eq!(score(&replica.shows(&["oscillation"])), ("oscillation".into(), 2, 3));
        assert!(!replica.log().contains(Postgres::PASSWORD));
    }
    let events = || {
        hook.requests()
            .iter()
            .map(|own| (own.json()["type"].to_string(), own.header("webhook-id").to_owned()))
            .collect::<BTreeSet<_>>()
    };
    eventually("both alerts arrive", || (events().len() >= 2).then_some(()));
    assert_eq!(
        events().into_iter().map(|event| event.0).collect::<Vec<_>>(),
        ["\"finding.opened\"", "\"finding.worsened\""]
    );
}

#[test]
fn the_quota_holds_for_all_replicas_together_and_any_of_them_can_be_asked_to_scan() {
    if !installed("pg_ctl") {
        return;
    }
    let (server, mut world) = (Postgres::start(), World::new().unscheduled());
    move_to(&server, &mut world);
    world.gcp = format!(
        "projects = {:?}\nreads_per_minute = 120\naudit = false",
        (0..14).map(|n| format!("p{n}")).collect::<Vec<_>>()
    );
    let start = Instant::now();
    let replicas = [(); 3].map(|()| Daemon::start(&world));
    let has_read = |count| {
        (world.cloud.policy_reads().len() >= count && replicas[0].get("/sources")["reads_queued"] == 0).then_some(())
    };
    for (round, replica) in replicas.iter().enumerate() {
        eventually("a sweep ends", || has_read(14 * (round + 1)));
        assert_eq!(world.cloud.policy_reads().len(), 14 * (round + 1));
        assert_eq!(replica.call("POST", "/scan", &[], "").status, 202);
    }
    // A burst of 20, and then two a second. A slow machine only makes this more true.
    assert!(start.elapsed().as_secs() >= (42 - 20) / 2 - 1);
}

#[test]
fn a_copy_answers_the_same_and_repeats_no_alert() {
    if !installed("pg_ctl") {
        return;
    }
    let (server, slack, hook) = (Postgres::start(), Server::receiver(), Server::receiver());
    let mut world = world_with(&slack, &hook);
    for step in [1, 3, 4, 5, 6] {
        world.show("binding-vs-member", step);
        world.scan();
    }
    let answers = |daemon: &Daemon| {
        daemon.catch_up();
        let mut findings = daemon.get("/drift")["findings"].take();
        findings[0]["last_seen"] = Value::Null;
        (findings, daemon.get("/changes"))
    };
    let daemon = Daemon::start(&world);
    heard(&slack, 1);
    let mute = format!("/drift/{}/mute", each(&daemon.get("/drift")["findings"], "id")[0]);
    daemon.call("PUT", &mute, &[("content-type", "application/json")], r#"{"reason": "ticket 7", "for": "1d"}"#);
    let before = answers(&daemon);
    daemon.stop();

    let wrong = world.run(&["copy", "--to", &server.url.replace("test@", "test:hunter3@")]);
    assert!(wrong.code == 1 && !wrong.err.contains("hunter3"), "{wrong:?}");
    world.env.push(("PGPASSWORD", Postgres::PASSWORD.into()));
    let [first, second] = [(); 2].map(|()| world.run(&["copy", "--to", &server.url]));
    assert!(first.code == 0 && second.err.contains("not empty"), "{first:?} {second:?}");
    move_to(&server, &mut world);
    let daemon = Daemon::start(&world);
    assert_eq!(answers(&daemon), before);
    daemon.call("DELETE", &mute, &[], "");
    (0..2).for_each(|_| daemon.falls_quiet());
    assert_eq!((slack.requests().len(), hook.requests().len()), (1, 1));
}

#[test]
fn a_scan_with_other_rules_than_the_daemons_ends_and_leaves_none_of_its_verdicts() {
    if !installed("pg_ctl") {
        return;
    }
    let (server, mut world) = (Postgres::start(), World::new().unscheduled());
    move_to(&server, &mut world);
    let thing =
        |n| json!({"project": "p", "location": "eu", "thing": format!("l{n}"), "role": "r", "member": "allUsers"});
    let claims: Vec<_> =
        (0..750).map(|n| resource("google_new_thing_iam_member", &format!("m{n}"), thing(n))).collect();
    world.state("app", &claims);
    world.state("copy", &claims);
    world.scan();
    let daemon = Daemon::start(&world);
    assert_eq!(each(&daemon.get("/drift?limit=1")["findings"], "kind"), ["duplicate"]);
    let own = std::fs::read_to_string(world.path("flapwatch.toml")).unwrap();
    world.write("other.toml", own + "[[ignore]]\nmatch = { kind = 'duplicate' }");
    Process::start(&mut world.command(&["scan", "--config", "other.toml"])).succeeds();
    eventually("nothing is ignored", || (daemon.get("/drift?status=ignored")["findings"] == json!([])).then_some(()));
}
