//! The list of findings.

use serde_json::json;

use crate::api::{TROUBLES, troubled};
use crate::support::estate::KIM;
use crate::support::{Daemon, PROJECT, World, binding, each, member, resource};

#[test]
fn a_later_page_counts_the_matches_and_leads_back_when_its_own_have_ended() {
    let world = troubled();
    let daemon = Daemon::start(&world);
    daemon.shows(&TROUBLES);
    let next = daemon.page("/ui/?limit=1").says("6 findings, of which 1").link("Next page");
    let roles = Vec::from_iter((0..5).map(|number| format!("roles/r{number}")));
    world.cloud.set(PROJECT, &Vec::from_iter(roles.iter().map(|role| (role.as_str(), KIM))));
    daemon.shows(&["conflict"]);
    let later = daemon.page(&format!("/ui/{next}"));
    assert_eq!(later.lacks("No open findings").says("1 finding").link("Back to the first page"), "?limit=1");
}

#[test]
fn ended_ones_sort_by_when_they_ended() {
    let (world, order) = (World::new().unscheduled(), ["roles/b", "roles/d", "roles/a", "roles/c"]);
    world.state("app", &order.map(|role| member(&role[6..], role, KIM)));
    for count in 0..=order.len() {
        world.cloud.set(PROJECT, &Vec::from_iter(order[..count].iter().map(|role| (*role, KIM))));
        world.scan();
    }
    let page = Daemon::start(&world).page("/ui/?status=resolved");
    assert!(order.iter().rev().map(|role| page.text.find(role).unwrap()).is_sorted(), "{}", page.text);
}

#[test]
fn the_locked_out_come_first_a_count_leads_to_its_findings_and_ended_ones_are_offered() {
    let world = World::new().unscheduled();
    let (lee, sam) = ("user:lee@example.com", "user:sam@example.com");
    world.state("base", &[binding("viewers", "roles/viewer", &[])]);
    world.state(
        "app",
        &[member("kim", "roles/viewer", KIM), member("lee", "roles/a", lee), member("sam", "roles/b", sam)],
    );
    for held in [&[("roles/viewer", KIM)][..], &[("roles/viewer", KIM), ("roles/b", sam)]] {
        world.cloud.set(PROJECT, held);
        world.scan();
    }
    let daemon = Daemon::start(&world);
    let first = daemon.page("/ui/?limit=1");
    let next = first.says("medium · missing 1 locked out").link("Next page");
    daemon.page(&format!("/ui/{next}")).says("high · conflict");
    let of_lee = daemon.page("/ui/?member=lee@example.com");
    assert!(of_lee.says("0 high").html.contains("1 medium</a>") && !of_lee.html.contains("high</a>"));
    let ended = daemon.page("/ui/?member=sam").says("No open finding matches").link("See 1 ended finding");
    for query in [&ended, "?status=ended"] {
        daemon.page(&format!("/ui/{query}")).says("1 finding.").says("the grant is back");
    }
}

#[test]
fn filters_take_what_a_row_shows_and_no_link_drops_them() {
    let world = troubled();
    let daemon = Daemon::start(&world);
    let id = each(&daemon.shows(&TROUBLES)["findings"], "id").remove(0);
    let json = [("content-type", "application/json")];
    assert_eq!(daemon.call("PUT", &format!("/drift/{id}/mute"), &json, r#"{"reason": "x", "for": "1d"}"#).status, 200);
    for (query, words) in [
        ("project=projects/myproject", "6 findings"),
        ("project=other", "No finding matches"),
        ("muted=true", "1 finding."),
        ("muted=false&utm_source=slack", "5 findings"),
    ] {
        daemon.page(&format!("/ui/?{query}")).says(words);
    }
    assert_eq!(daemon.page("/ui/?member=kim").link("5 medium"), "?member=kim&severity=medium");
    assert_eq!(daemon.call("GET", "/?project=x", &[], "").header("location"), "/ui/?project=x");
}

#[test]
fn a_refused_project_stays_in_sight_and_a_cut_note_says_so() {
    let world = World::for_daemon();
    let odd = (0..60).map(|number| resource("google_project_iam_member", &format!("odd{number}"), json!({"role": 1})));
    world.state("app", &Vec::from_iter(odd.chain([member("kim", "roles/viewer", KIM)])));
    world.scan();
    world.cloud.fail(403, "no");
    world.scan();
    world.count("UPDATE source SET failing_since = 1 WHERE type = 'scope' RETURNING failing_since");
    let daemon = Daemon::start(&world);
    assert_eq!(daemon.get("/drift")["errors"], json!([]), "after a day it is no error");
    daemon
        .page("/ui/")
        .says("1 source cannot be read, so drift there is not seen: projects/myproject")
        .says("more, which are in the JSON");
}
