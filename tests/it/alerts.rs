use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use serde_json::Value;

use crate::support::{Daemon, PROJECT, Reply, Server, World, binding, each, eventually, member};

pub const KEY: &str = "whsec_MDEyMzQ1Njc4OWFiY2RlZjAxMjM0NTY3ODlhYmNkZWY=";

pub fn world_with(slack: &Server, hook: &Server) -> World {
    let mut world = World::for_daemon();
    world.config += &format!("[[slack]]\nurl_env = 'SLACK'\n[[webhook]]\nurl = '{}'\nsecret_env = 'KEY'\n", hook.url);
    world.env.extend([("SLACK", format!("{}/services/slack-secret", slack.url)), ("KEY", KEY.into())]);
    world
}

#[track_caller]
pub fn heard(server: &Server, count: usize) -> Value {
    let bodies = || Some(server.accepted()).filter(|all| all.len() >= count);
    eventually(&format!("{count} messages"), bodies).iter().map(|request| request.json()).collect()
}

/// Waits until a fight is told and its lock-out confirmed, which can be a read later. If the grant came back before that,
/// the next lock-out would count as the first, and be one more message.
#[track_caller]
pub fn lock_out_is_confirmed(hook: &Server, daemon: &Daemon) {
    heard(hook, 1);
    (0..2).for_each(|_| daemon.falls_quiet());
}

#[test]
fn a_fight_is_told_when_found_worse_and_over_and_a_restart_repeats_nothing() {
    let (slack, hook) = (Server::receiver(), Server::receiver());
    let world = world_with(&slack, &hook);
    let step = |daemon: &Daemon, number| {
        world.show("fight-fixed", number);
        daemon.catch_up();
    };
    world.show("fight-fixed", 1);
    let daemon = Daemon::start(&world);
    daemon.catch_up();
    step(&daemon, 3);
    let id = daemon.shows(&["conflict"])["findings"][0]["id"].clone();
    lock_out_is_confirmed(&hook, &daemon);
    daemon.stop();

    let daemon = Daemon::start(&world);
    (4..=6).for_each(|number| step(&daemon, number));
    assert_eq!(daemon.shows(&["oscillation"])["findings"][0]["id"], id);
    let detail = daemon.get(&format!("/drift/{}", id.as_str().unwrap()));
    assert_eq!(each(&detail["changes"], "action"), ["removed", "added", "removed", "added"]);
    assert_eq!(each(&detail["applies"], "state"), ["app"; 4]);
    heard(&hook, 2);
    step(&daemon, 8);
    daemon.shows(&[]);
    heard(&slack, 3);
    daemon.falls_quiet();

    let events = heard(&hook, 3);
    assert_eq!(each(&events, "type"), ["finding.opened", "finding.worsened", "finding.resolved"]);
    assert!(events.as_array().unwrap().iter().all(|event| event["data"]["id"] == id));
    let texts = each(&heard(&slack, 3), "text");
    assert!(texts.len() == 3 && texts[0].contains("myproject@appspot") && texts[2].contains("is over"), "{texts:?}");
    for request in hook.requests() {
        standardwebhooks::Webhook::new(KEY).unwrap().verify(request.body.as_bytes(), &request.headers).unwrap();
    }
}

#[test]
fn a_letter_outlives_a_restart_and_a_dead_destination_holds_up_no_other() {
    let up = Arc::new(AtomicBool::new(false));
    let is_up = up.clone();
    let flaky = move |_: &_| Reply::new(if is_up.load(Ordering::Relaxed) { 200 } else { 500 }, "");
    let (slack, hook) = (Server::start(flaky), Server::receiver());
    let world = world_with(&slack, &hook);
    world.cloud.open_log();
    world.show("binding-vs-member", 3);
    let daemon = Daemon::start(&world);
    heard(&hook, 1);
    let failing = eventually("the failure shows", || {
        Some(daemon.get("/sources")["sources"][0].clone()).filter(|first| first["last_error"].is_string())
    });
    assert_eq!(failing["source"], "destination:slack:default");
    assert!(!(daemon.log() + &world.database_text()).contains("slack-secret"));
    daemon.stop();
    up.store(true, Ordering::Relaxed);
    let _daemon = Daemon::start(&world);
    heard(&slack, 1);
    assert_eq!(hook.requests().len(), 1);
}

#[test]
fn the_gap_between_an_applys_cloud_and_its_state_is_not_announced() {
    let (slack, hook) = (Server::receiver(), Server::receiver());
    let mut world = world_with(&slack, &hook);
    world.config = world.config.replace("'1s'", "'1h'");
    world.state("app", &[binding("viewers", "roles/viewer", &[])]);
    let daemon = Daemon::start(&world);
    daemon.catch_up();
    world.cloud.set(PROJECT, &[("roles/viewer", "user:kim@example.com")]);
    daemon.shows(&["unexpected"]);
    world.state("app", &[binding("viewers", "roles/viewer", &["user:kim@example.com"])]);
    daemon.shows(&[]);
    daemon.falls_quiet();
    assert_eq!((slack.requests().len(), hook.requests().len()), (0, 0));
}

#[test]
fn what_a_scan_found_is_announced_by_the_daemon_and_stays_text_in_slack() {
    let (slack, hook) = (Server::receiver(), Server::receiver());
    let world = world_with(&slack, &hook);
    world.state("app", &[member("x", "roles/<!channel>", "user:<https://example.com|kim>")]);
    assert_eq!(world.kinds(), ["missing"]);
    assert!(hook.requests().is_empty());
    let _daemon = Daemon::start(&world);
    let message = heard(&slack, 1)[0].to_string();
    assert!(
        message.contains("&lt;!channel&gt;") && !message.contains("<!") && !message.contains("example.com|kim>"),
        "{message}"
    );
}
