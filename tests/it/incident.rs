//! A lock-out: what is told of it, who is blamed, and what `why` says.

use serde_json::{Value, json};

use crate::alerts::{heard, world_with};
use crate::support::estate::{KIM, OPS};
use crate::support::{Daemon, PROJECT, Server, World, binding, each, member, timeless};

const VIEWER: &str = "roles/viewer";
const LEE: &str = "user:lee@example.com";

fn apply_base(world: &World, removed: &[&str]) {
    removed
        .iter()
        .for_each(|who| world.cloud.log_write(0, "tf-base@myproject.iam.gserviceaccount.com", "REMOVE", (VIEWER, who)));
    world.state("base", &[binding("viewers", VIEWER, &[OPS])]);
    world.cloud.set(PROJECT, &[(VIEWER, OPS)]);
}

fn apply_app(world: &World) {
    world.cloud.log_write(0, "tf-app@myproject.iam.gserviceaccount.com", "ADD", (VIEWER, KIM));
    world.state("app", &[member("kim", VIEWER, KIM)]);
    world.cloud.set(PROJECT, &[(VIEWER, OPS), (VIEWER, KIM)]);
}

/// All the text of a Slack message, a block a paragraph.
fn words(message: &Value) -> String {
    let texts = |block: &Value| {
        let parts = ["elements", "fields"].iter().flat_map(|list| block[list].as_array().into_iter().flatten());
        Vec::from_iter([&block["text"]].into_iter().chain(parts).filter_map(|part| part["text"].as_str())).join("\n")
    };
    timeless(&Vec::from_iter(message["blocks"].as_array().unwrap().iter().map(texts)).join("\n\n"))
}

fn with_links(slack: &Server, hook: &Server) -> World {
    let mut world = world_with(slack, hook);
    world.config = format!("public_url = 'https://flapwatch.example.com'\n{}", world.config);
    world
}

#[test]
fn the_first_lock_out_is_told_and_later_ones_are_not() {
    let (slack, hook) = (Server::receiver(), Server::receiver());
    let mut world = with_links(&slack, &hook);
    world.config = world.config.replace("[detect]", "[detect]\nmin_cycles = 9");
    apply_base(&world, &[]);
    apply_app(&world);
    // A scan stores each step whole, and a daemon then tells of it.
    let tell = |world: &World, count| {
        world.scan();
        let daemon = Daemon::start(world);
        heard(&slack, count);
        daemon.falls_quiet();
        daemon.stop();
    };
    tell(&world, 1);
    apply_base(&world, &[KIM]);
    tell(&world, 2);
    apply_app(&world);
    tell(&world, 2);
    apply_base(&world, &[KIM]);
    tell(&world, 2);
    world.state("base", &[member("ops", VIEWER, OPS)]);
    apply_app(&world);
    tell(&world, 3);
    assert_eq!(each(&heard(&hook, 3), "type"), ["finding.opened", "finding.worsened", "finding.resolved"]);
    let messages = Vec::from_iter(heard(&slack, 3).as_array().unwrap().iter().map(words));
    assert!(messages.iter().all(|message| message.len() < 800));
    insta::assert_snapshot!(messages.join("\n\n----\n\n"));
}

#[test]
fn a_destination_can_ask_for_every_lock_out_and_slack_leads_with_who_has_joined() {
    let (slack, hook) = (Server::receiver(), Server::receiver());
    let mut world = world_with(&slack, &hook);
    world.config = world.config.replace("[detect]", "[detect]\nmin_cycles = 9") + "every_lock_out = true\n";
    let tell = |world: &World, count| {
        world.scan();
        let daemon = Daemon::start(world);
        heard(&hook, count);
        (0..2).for_each(|_| daemon.falls_quiet());
        daemon.stop();
    };
    apply_base(&world, &[]);
    for (told_when_back, told_when_lost) in [(1, 2), (2, 3)] {
        apply_app(&world);
        tell(&world, told_when_back);
        apply_base(&world, &[KIM]);
        tell(&world, told_when_lost);
    }
    assert_eq!((slack.accepted().len(), hook.accepted().len()), (2, 3));
    world.state("other", &[member("lee", VIEWER, LEE)]);
    world.cloud.set(PROJECT, &[(VIEWER, OPS), (VIEWER, LEE)]);
    tell(&world, 4);
    assert_eq!(
        heard(&slack, 3)[2]["text"],
        "lee@example.com has joined a fight on projects/myproject, and can lose roles/viewer"
    );
}

#[test]
fn an_alertmanager_alert_keeps_its_labels_when_its_severity_rises() {
    let (alertmanager, mut world) = (Server::receiver(), World::for_daemon());
    world.config += &format!("[[alertmanager]]\nurl = '{}'\n", alertmanager.url);
    let alert = |severity: &str| {
        crate::support::eventually(severity, || {
            let mut alerts =
                alertmanager.accepted().into_iter().flat_map(|own| own.json().as_array().cloned()).flatten();
            alerts.find(|alert| alert["annotations"]["severity"] == severity)
        })
    };
    world.state("base", &[binding("viewers", VIEWER, &[OPS])]);
    world.cloud.set(PROJECT, &[(VIEWER, OPS), (VIEWER, KIM)]);
    let _daemon = Daemon::start(&world);
    let first = alert("medium");
    world.cloud.set(PROJECT, &[(VIEWER, OPS), (VIEWER, KIM), (VIEWER, "allUsers")]);
    assert_eq!(alert("high")["labels"], first["labels"]);
}

#[test]
fn a_digest_keeps_who_and_where_and_an_end_says_how() {
    let (slack, hook) = (Server::receiver(), Server::receiver());
    let mut world = with_links(&slack, &hook);
    world.gcp = "projects = ['myproject']".into();
    world.cloud.open_log();
    world.scan();
    let users = Vec::from_iter((0..10).map(|number| format!("user:u{number}@example.com")));
    let owners = Vec::from_iter(users.iter().map(|user| ("roles/owner", user.as_str())));
    owners.iter().for_each(|grant| world.cloud.log_write(0, "lee@example.com", "ADD", *grant));
    world.cloud.set(PROJECT, &owners);
    world.scan();
    let daemon = Daemon::start(&world);
    let digest = words(&heard(&slack, 1)[0]);
    assert_eq!((digest.matches("by lee@example.com").count(), digest.matches("/ui/findings/").count()), (10, 10));
    assert!(each(&heard(&slack, 1), "text")[0].starts_with("flapwatch: 10 updates. The worst: u0@example.com"));
    daemon.falls_quiet();
    daemon.stop();
    world.cloud.log_write(0, "kim@example.com", "REMOVE", owners[0]);
    world.cloud.set(PROJECT, &owners[1..]);
    world.scan();
    let _daemon = Daemon::start(&world);
    insta::assert_snapshot!(format!("{digest}\n\n----\n\n{}", words(&heard(&slack, 2)[1])));
}

#[test]
fn an_apply_is_blamed_only_if_its_claims_explain_the_change() {
    let world = World::new();
    world.state("app", &[member("kim", VIEWER, KIM), member("lee", VIEWER, LEE)]);
    world.cloud.set(PROJECT, &[(VIEWER, KIM), (VIEWER, LEE)]);
    world.scan();
    // Kim's grant is removed by hand, and Lee's by the apply.
    world.state("app", &[member("kim", VIEWER, KIM)]);
    world.cloud.set(PROJECT, &[]);
    world.scan();
    let state_of =
        |who| world.run(&["changes", "--member", who, "--format", "json"]).json()["changes"][0]["state"].take();
    assert_eq!((state_of(KIM), state_of(LEE)), (Value::Null, json!("app")));
    let text = world.run(&["changes", "--member", KIM]).out;
    assert!(text.contains(" between 20") && !text.contains("apply"), "{text}");
}

#[test]
fn a_removal_by_hand_on_azure_is_not_put_on_the_apply_that_undid_it() {
    let world = World::new();
    world.cloud.open_log();
    world.show("azure-janitor", 1);
    world.scan();
    world.show("azure-janitor", 3);
    world.scan();
    let changes = world.run(&["changes", "--action", "removed", "--format", "json"]).json()["changes"].take();
    assert!(changes[0]["actor"].is_object() && changes[0]["state"].is_null(), "{changes}");
}

#[test]
fn why_tells_what_a_member_lost_by_whom_and_who_fights_over_it() {
    let world = World::for_daemon();
    world.cloud.open_log();
    world.state("base", &[binding("viewers", VIEWER, &[OPS])]);
    world.cloud.set(PROJECT, &[(VIEWER, OPS)]);
    world.scan();
    for _ in 0..2 {
        apply_app(&world);
        world.scan();
        apply_base(&world, &[KIM]);
        world
            .cloud
            .set(PROJECT, &[(VIEWER, OPS), ("roles/browser", KIM), ("roles/browser", "user:joakim@example.com")]);
        world.scan();
        world.cloud.set(PROJECT, &[(VIEWER, OPS)]);
    }
    let whole = world.run(&["why", "Kim@example.com"]).out;
    assert!(!whole.contains("joakim") && world.run(&["why", "kim@"]).out.contains("joakim"));
    assert!(world.run(&["why", "nobody"]).out.starts_with("No member matches"));
    insta::assert_snapshot!(timeless(&whole));
    let daemon = Daemon::start(&world);
    let asked = world.run(&["why", "kim@example.com", "--server", &daemon.url, "--format", "json"]).json();
    assert_eq!(asked["lost"].as_array().unwrap().last().unwrap()["state"], "base");
}
