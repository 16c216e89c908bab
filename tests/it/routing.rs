use std::process::Command;
use std::sync::atomic::{AtomicUsize, Ordering};

use serde_json::json;

use crate::alerts::{heard, world_with};
use crate::api::troubled;
use crate::support::{
    Daemon, PROJECT, Process, Reply, Server, World, binding, each, eventually, fetch, free_port, installed, member,
};

const KIM: &str = "user:kim@example.com";
const JSON: &[(&str, &str)] = &[("content-type", "application/json")];

fn missing(count: usize) -> Vec<serde_json::Value> {
    (0..count).map(|n| member(&format!("m{n}"), &format!("roles/r{n}"), KIM)).collect()
}

#[test]
fn each_team_hears_of_its_own_with_a_link() {
    let (mut world, ours, theirs) = (troubled(), Server::receiver(), Server::receiver());
    world.write("hook-url", format!("{}\r\n", ours.url));
    let routes = format!(
        "[[webhook]]\nname = 'a'\nurl_file = 'hook-url'\nmatch = {{ state = 'base' }}\n[[webhook]]\nname = 'b'\nurl = '{}'\nmatch = {{ project = 'other' }}",
        theirs.url
    );
    world.config = format!("public_url = 'https://iam.example.com'\n{}{routes}", world.config);
    let daemon = Daemon::start(&world);
    let finding = &heard(&ours, 1)[0]["data"];
    assert_eq!(finding["url"], format!("https://iam.example.com/ui/findings/{}", finding["id"].as_str().unwrap()));
    daemon.falls_quiet();
    assert_eq!((ours.requests().len(), theirs.requests().len()), (1, 0));
}

#[test]
fn three_hundred_old_findings_are_one_digest() {
    let (slack, hook) = (Server::receiver(), Server::receiver());
    let world = world_with(&slack, &hook);
    world.state("app", &missing(300));
    let _daemon = Daemon::start(&world);
    heard(&hook, 300);
    let posts = heard(&slack, 1);
    let worst = "kim@example.com lacks roles/r0 on projects/myproject, which google_project_iam_member.m0 grants";
    assert!(
        each(&posts, "text")
            == [format!("flapwatch: 300 updates. The worst: {worst}. 300 × IAM drift: missing (medium)")]
            && posts[0]["blocks"][50].is_null(),
        "{posts}"
    );
}

#[test]
fn a_mute_holds_back_the_news_until_it_is_lifted() {
    let (slack, hook) = (Server::receiver(), Server::receiver());
    let world = world_with(&slack, &hook);
    world.state("app", &missing(1));
    let daemon = Daemon::start(&world);
    let path = format!("/drift/{}/mute", heard(&hook, 1)[0]["data"]["id"].as_str().unwrap());
    assert_eq!(daemon.call("PUT", &path, JSON, r#"{"reason": "no end"}"#).status, 400);
    assert_eq!(daemon.call("PUT", &path, JSON, r#"{"reason": "ticket 7", "for": "1d"}"#).status, 200);
    world.state("app", &[missing(1).remove(0), member("lee", "roles/r0", "user:lee@example.com")]);
    (0..2).for_each(|_| daemon.falls_quiet());
    assert_eq!(
        (&daemon.get("/drift")["findings"][0]["mute"]["reason"], hook.requests().len()),
        (&json!("ticket 7"), 1)
    );
    assert_eq!(daemon.call("DELETE", &path, &[], "").status, 204);
    assert_eq!(heard(&hook, 2)[1]["type"], "finding.worsened");
}

#[test]
fn only_a_finding_about_the_past_can_be_resolved_and_a_change_reopens_it() {
    let world = World::for_daemon();
    world.state("app", &missing(1));
    let set = |held: bool| world.cloud.set(PROJECT, &[("roles/r0", KIM)][..usize::from(held)]);
    for held in [true, false, true, false, true] {
        set(held);
        world.scan();
    }
    let daemon = Daemon::start(&world);
    let resolve = |kind: &str| {
        let id = each(&daemon.shows(&[kind])["findings"], "id").remove(0);
        daemon.call("POST", &format!("/drift/{id}/resolve"), &[], "").status
    };
    assert_eq!(resolve("oscillation"), 204);
    daemon.catch_up();
    daemon.shows(&[]);
    set(false);
    daemon.shows(&["oscillation"]);
    assert_eq!((resolve("oscillation"), resolve("missing")), (204, 409));
}

#[test]
fn a_blind_daemon_says_so_and_says_when_it_sees_again() {
    let (slack, hook) = (Server::receiver(), Server::receiver());
    let mut world = world_with(&slack, &hook);
    world.config.insert_str(0, "failing_after = '1s'\n");
    world.write("app/terraform.tfstate", "");
    let _daemon = Daemon::start(&world);
    assert!(heard(&slack, 1)[0]["text"].as_str().unwrap().contains("state:app is not being seen"));
    world.state("app", &[]);
    assert_eq!(each(&heard(&hook, 2), "type"), ["source.failing", "source.recovered"]);
}

#[test]
fn a_failing_state_that_is_dropped_is_not_said_to_work_again() {
    let (slack, hook) = (Server::receiver(), Server::receiver());
    let mut world = world_with(&slack, &hook);
    world.config.insert_str(0, "failing_after = '1s'\n");
    world.state("base", &[]);
    world.write("app/terraform.tfstate", "");
    let _daemon = Daemon::start(&world);
    heard(&slack, 1);
    std::fs::remove_dir_all(world.path("app")).unwrap();
    assert!(each(&heard(&slack, 2), "text")[1].contains("no longer watched"));
}

#[test]
fn every_event_arrives_in_order_through_failures_and_kills_and_a_repeat_has_the_same_id() {
    let calls = AtomicUsize::new(0);
    let hook = Server::start(move |_| {
        Reply::new(if calls.fetch_add(1, Ordering::Relaxed).is_multiple_of(2) { 500 } else { 200 }, "")
    });
    let mut world = World::for_daemon();
    world.config += &format!("[[webhook]]\nurl = '{}'", hook.url);
    let events = |requests: Vec<crate::support::Request>| {
        let mut events: Vec<_> = requests
            .iter()
            .map(|own| {
                (
                    own.json()["data"]["id"].to_string(),
                    own.json()["type"].to_string(),
                    own.header("webhook-id").to_owned(),
                )
            })
            .collect();
        events.sort_by_key(|event| event.0.clone());
        events.dedup();
        events
    };
    world.state("app", &missing(4));
    let all = ["roles/r0", "roles/r1", "roles/r2", "roles/r3"].map(|role| (role, KIM));
    for (held, count) in [(&all[..0], 4), (&all[..], 8)] {
        world.cloud.set(PROJECT, held);
        // Later lives are longer, so that a slow machine gets through too.
        let mut kills = (0..).map(|n: u64| 200 + n * 677 % 2300 + n.saturating_sub(8) * 1000);
        eventually("all have arrived", || {
            let _daemon = Daemon::start(&world);
            std::thread::sleep(std::time::Duration::from_millis(kills.next().unwrap()));
            (events(hook.accepted()).len() >= count).then_some(())
        });
    }
    let types: Vec<_> = events(hook.requests()).into_iter().map(|event| event.1).collect();
    assert_eq!(types, ["\"finding.opened\"", "\"finding.resolved\""].repeat(4));
}

#[test]
fn a_real_alertmanager_shows_the_alert_firing_and_then_resolved() {
    if !installed("prometheus-alertmanager") {
        return;
    }
    let (mut world, address) = (World::for_daemon(), format!("127.0.0.1:{}", free_port()));
    world.write("am.yaml", "route: {receiver: none}\nreceivers: [{name: none}]");
    let flags = [
        "--config.file=am.yaml",
        "--storage.path=am",
        "--cluster.listen-address=",
        &format!("--web.listen-address={address}"),
    ];
    let _alertmanager = Process::start(Command::new("prometheus-alertmanager").current_dir(world.path("")).args(flags));
    let firing = |ids: &[String]| {
        let alerts = fetch("GET", &format!("http://{address}/api/v2/alerts"), &[], "")?.json();
        alerts
            .as_array()?
            .iter()
            .map(|alert| alert["labels"]["id"].as_str())
            .eq(ids.iter().map(|id| Some(id.as_str())))
            .then_some(())
    };
    world.config += &format!("[[alertmanager]]\nurl = 'http://{address}'");
    world.show("fight-fixed", 4);
    let daemon = Daemon::start(&world);
    let ids = each(&daemon.shows(&["conflict"])["findings"], "id");
    eventually("it fires", || firing(&ids));
    world.show("fight-fixed", 8);
    eventually("it resolves", || firing(&[]));
}

#[test]
fn promtool_accepts_the_metrics_and_the_rules() {
    let world = troubled();
    let daemon = Daemon::start(&world);
    daemon.shows(&crate::api::TROUBLES);
    let metrics = daemon.call("GET", "/metrics", &[], "").body;
    assert!(metrics.contains(r#"flapwatch_findings{kind="missing",severity="medium"} 5"#), "{metrics}");
    world.write("metrics", metrics);
    for args in [&["check", "metrics"][..], &["check", "rules", "deploy/prometheus-rules.yaml"]]
        .into_iter()
        .filter(|_| installed("promtool"))
    {
        let checked = Command::new("promtool")
            .args(args)
            .stdin(std::fs::File::open(world.path("metrics")).unwrap())
            .output()
            .unwrap();
        assert!(checked.status.success(), "{checked:?}");
    }
}

#[test]
fn a_fight_that_a_refresh_hid_cannot_be_resolved_while_both_blocks_stand() {
    let mut world = World::for_daemon();
    world.states = None;
    world
        .write("app/main.tf", "resource \"google_project_iam_member\" \"view\" {\n  for_each = toset([\"viewer\"])\n}");
    let mut view = member("view", "roles/viewer", KIM);
    view["instances"][0]["index_key"] = "viewer".into();
    world.state("app", &[view]);
    world.state("base", &[binding("viewers", "roles/viewer", &[])]);
    let daemon = Daemon::start(&world);
    let id = each(&daemon.shows(&["conflict"])["findings"], "id").remove(0);
    let resolve = || daemon.call("POST", &format!("/drift/{id}/resolve"), &[], "");
    world.state("app", &[]);
    daemon.catch_up();
    let refusal = resolve();
    assert!(
        refusal.status == 409 && refusal.body.contains("is still true") && refusal.body.contains("kim@"),
        "{refusal:?}"
    );
    world.write("base/terraform.tfstate", "{");
    eventually("the refusal names the state", || {
        let refusal = resolve();
        assert_eq!(refusal.status, 409);
        refusal.body.contains("while state:base cannot be read").then_some(())
    });
    world.state("base", &[binding("viewers", "roles/viewer", &[])]);
    daemon.catch_up();
    world.write("app/main.tf", "resource \"terraform_data\" \"other\" {}");
    daemon.shows(&[]);
}

#[test]
fn a_mute_ends_with_its_finding() {
    let (slack, hook) = (Server::receiver(), Server::receiver());
    let world = world_with(&slack, &hook);
    let conflict = |victim| [member("view", "roles/viewer", victim), binding("viewers", "roles/viewer", &[])];
    world.state("app", &conflict(KIM));
    let daemon = Daemon::start(&world);
    let id = heard(&hook, 1)[0]["data"]["id"].as_str().unwrap().to_owned();
    let mute = json!({"reason": "known", "for": "7d"}).to_string();
    assert!(
        daemon.call("PUT", &format!("/drift/{id}/mute"), &[("content-type", "application/json")], &mute).status < 300
    );
    world.state("app", &[]);
    daemon.shows(&[]);
    world.state("app", &conflict("user:lee@example.com"));
    let told = heard(&hook, 3);
    assert_eq!(each(&told, "type"), ["finding.opened", "finding.resolved", "finding.opened"]);
    assert_eq!(told[2]["data"]["id"], id);
}

#[test]
fn a_webhook_that_answers_410_gets_no_more() {
    let (slack, hook) = (Server::receiver(), Server::start(|_| Reply::new(410, "")));
    let world = world_with(&slack, &hook);
    world.state("app", &missing(2));
    let daemon = Daemon::start(&world);
    eventually("it shows", || daemon.get("/sources").to_string().contains("asks for no more").then_some(()));
    world.state("app", &missing(3));
    heard(&slack, 2);
    assert_eq!(hook.requests().len(), 1);
}
