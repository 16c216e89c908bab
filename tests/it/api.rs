use std::time::Duration;

use crate::support::{Daemon, PROJECT, World, binding, doubts, each, eventually, member};

/// One conflict and five missing grants.
pub fn troubled() -> World {
    let world = World::for_daemon();
    let mut members: Vec<_> =
        (0..5).map(|n| member(&format!("m{n}"), &format!("roles/r{n}"), "user:kim@example.com")).collect();
    members.push(member("view", "roles/viewer", "user:lee@example.com"));
    world.state("app", &members);
    world.state("base", &[binding("viewers", "roles/viewer", &[])]);
    world
}

pub const TROUBLES: [&str; 6] = ["conflict", "missing", "missing", "missing", "missing", "missing"];

#[test]
fn drift_is_filtered_and_paged() {
    let world = troubled();
    let daemon = Daemon::start(&world);
    let all = each(&daemon.shows(&TROUBLES)["findings"], "id");
    let first = daemon.get("/drift?limit=4");
    let second = daemon.get(&format!("/drift?limit=4&after={}", first["next"].as_str().unwrap()));
    assert_eq!([each(&first["findings"], "id"), each(&second["findings"], "id")].concat(), all);
    assert!(second["next"].is_null());
    for (query, count) in [
        ("fight=true", 1),
        ("min_severity=high", 1),
        ("severity=medium&role=roles/r%3F", 5),
        ("member=KIM@*&role=roles/viewer", 0),
        ("state=base&project=myproject", 1),
        ("status=resolved", 0),
    ] {
        assert_eq!(each(&daemon.get(&format!("/drift?{query}"))["findings"], "id").len(), count, "{query}");
    }
}

#[test]
fn a_wrong_request_is_a_problem_that_names_the_fault() {
    let world = troubled();
    let daemon = Daemon::start(&world);
    for (method, path, status, named) in [
        ("GET", "/drift?kind=conflct", 400, "conflct"),
        ("GET", "/drift?colour=red", 400, "colour"),
        ("GET", "/drift?limit=0", 400, "limit"),
        ("GET", "/drift?after=x", 400, "after"),
        ("GET", "/drift?status=shut", 400, "status"),
        ("GET", "/changes?fight=true", 400, "fight"),
        ("GET", "/drift/000000000000", 404, "000000000000"),
        ("GET", "/nowhere", 404, "route"),
        ("GET", "/scan", 405, "Allow"),
    ] {
        let reply = daemon.call(method, path, &[], "");
        assert_eq!((reply.status, reply.header("content-type")), (status, "application/problem+json"), "{path}");
        assert!(reply.json()["detail"].as_str().unwrap().contains(named), "{reply:?}");
    }
}

#[test]
fn post_scan_reads_at_once() {
    let world = troubled().unscheduled();
    let daemon = Daemon::start(&world);
    daemon.shows(&TROUBLES);
    world.cloud.set(PROJECT, &[("roles/r1", "user:kim@example.com")]);
    assert_eq!(daemon.call("POST", "/scan", &[], "").status, 202);
    daemon.shows(&TROUBLES[..5]);
    assert_eq!(each(&daemon.get(&format!("/changes?scope={PROJECT}"))["changes"], "role"), ["roles/r1"]);
    assert_eq!(each(&daemon.get("/drift?status=resolved")["findings"], "kind"), ["missing"]);
}

#[test]
fn post_scan_does_not_settle_for_a_read_that_was_under_way() {
    let mut world = World::new().unscheduled();
    world.gcp = "projects = ['myproject']".into();
    world.cloud.delay_next_read(Duration::from_secs(3));
    let daemon = Daemon::start(&world);
    eventually("a read begins", || world.cloud.policy_reads().pop());
    world.cloud.set(PROJECT, &[("roles/viewer", "user:kim@example.com")]);
    assert_eq!(daemon.call("POST", "/scan", &[], "").status, 202);
    daemon.shows(&["unmanaged"]);
}

#[test]
fn tokens_open_what_they_should() {
    let mut world = troubled();
    world.env.extend([("FLAPWATCH_API_TOKEN", "full".into()), ("FLAPWATCH_READ_TOKEN", "read".into())]);
    let daemon = Daemon::start(&world);
    for (method, path, authorization, status) in [
        ("GET", "/healthz", "", 200),
        ("GET", "/readyz", "", 200),
        ("GET", "/drift", "", 401),
        ("GET", "/drift", "Bearer ful", 401),
        ("GET", "/drift", "Bearer full", 200),
        ("GET", "/drift", "Basic eDpmdWxs", 200),
        ("GET", "/sources", "Bearer read", 200),
        ("POST", "/scan", "Bearer read", 202),
        ("POST", "/drift/000000000000/resolve", "Bearer read", 403),
    ] {
        assert_eq!(
            daemon.call(method, path, &[("authorization", authorization)], "").status,
            status,
            "{path} {authorization}"
        );
    }
    assert_eq!(world.run(&["health", "--listen", &daemon.url["http://".len()..]]).code, 0);
}

#[test]
fn with_no_token_it_listens_on_loopback_only() {
    let run = troubled().run(&["serve", "--listen", "0.0.0.0:0"]);
    assert!(run.code == 1 && run.err.contains("FLAPWATCH_API_TOKEN"), "{run:?}");
}

#[test]
fn the_demo_finds_its_fight() {
    let world = World::new();
    let daemon = Daemon::start_as(&world, "demo");
    eventually("it says what to open", || daemon.log().contains(&format!("Open {}", daemon.url)).then_some(()));
    assert_eq!(each(&daemon.get("/drift?cause=binding_vs_member")["findings"], "kind"), ["oscillation"]);
    assert_eq!(each(&daemon.get("/drift?role=Storage*")["findings"], "cause"), ["recreated_outside"]);
    assert!(world.cloud.server.requests().is_empty());
    daemon.stop();
}

#[test]
fn health_finds_the_daemon_through_the_default_config() {
    let mut world = troubled();
    let daemon = Daemon::start(&world);
    world.config = format!("listen = '{}'", &daemon.url["http://".len()..]);
    assert_eq!(world.run(&["health"]).code, 0);
}

#[test]
fn grants_says_when_a_scopes_last_policy_may_not_hold() {
    let world = World::for_daemon();
    let kim = "user:kim@example.com";
    world.state("app", &[member("view", "roles/viewer", kim)]);
    world.cloud.set(PROJECT, &[("roles/viewer", kim)]);
    let daemon = Daemon::start(&world);
    let answers = |held: usize, warning: &[&str]| {
        eventually("the answer fits", || {
            let answer = daemon.get("/grants?member=kim@example.com");
            let warnings = doubts(&answer, "why");
            let fits = warnings.len() == warning.len()
                && warnings.iter().zip(warning).all(|(why, start)| why.starts_with(start));
            (fits && answer["grants"].as_array().unwrap().len() == held).then_some(())
        })
    };
    answers(1, &[]);
    world.cloud.fail(403, "denied");
    answers(1, &["it cannot be read"]);
    world.cloud.fail(404, "not found");
    answers(0, &["it was deleted"]);
    world.cloud.mend();
    world.state("app", &[]);
    answers(1, &["it is no longer watched"]);
}
