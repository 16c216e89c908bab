//! What all pages have in common.

use serde_json::json;

use crate::api::{TROUBLES, troubled};
use crate::support::{Browser, Daemon, Reply, Server, World, each, eventually, installed, member};

#[test]
fn the_demo_in_a_browser() {
    if !installed("chromedriver") {
        return;
    }
    let world = World::new();
    let (daemon, browser) = (Daemon::start_as(&world, "demo"), Browser::start());
    eventually("the replay ends", || daemon.log().contains("Ctrl-C").then_some(()));
    browser.post("url", json!({"url": daemon.url}));
    browser.shows(".items span.tag", &["high · oscillation", "medium · missing"]);
    browser.act("[name=member]", "value", json!({"text": "*@appspot*"}));
    browser.click("#filter");
    browser.shows(".items span.tag", &["high · oscillation"]);
    browser.click("a.summary");
    browser.shows("#timeline .lane text", &["held", "absent"].repeat(3));
    browser.post("permissions", json!({"descriptor": {"name": "clipboard-read"}, "state": "granted"}));
    browser.click("button.copy");
    let read = json!({"script": "navigator.clipboard.readText().then(arguments[0])", "args": []});
    eventually("the fix is copied", || {
        browser.post("execute/async", read.clone()).as_str()?.starts_with("removed {").then_some(())
    });
    browser.act("[name=reason]", "value", json!({"text": "ticket 7"}));
    browser.click("#mute");
    browser.shows("#status", &["open, muted"]);
}

#[test]
fn hostile_names_stay_text_on_every_page() {
    let world = World::for_daemon();
    world.state("app", &[member("x", "roles/<script>alert(1)</script>", "user:\"><script>alert(2)</script>")]);
    let daemon = Daemon::start(&world);
    let id = each(&daemon.shows(&["missing"])["findings"], "id").remove(0);
    for path in [
        "/ui/",
        &format!("/ui/findings/{id}"),
        "/ui/history?member=%22%3E%3Cscript%3Ealert",
        "/ui/?%3Cscript%3Ealert=1",
    ] {
        let page = daemon.call("GET", path, &[], "");
        assert!(
            page.body.contains("script&#62;alert") && !page.body.contains("<script>alert"),
            "{path}: {}",
            page.body
        );
        assert!(page.header("content-security-policy").starts_with("default-src 'none'"));
    }
}

#[test]
fn the_list_names_the_destinations_that_alerts_do_not_reach() {
    let (mut world, dead, alive) = (troubled(), Server::start(|_| Reply::new(500, "")), Server::receiver());
    for (name, server) in [("c", &dead), ("b", &alive), ("a", &dead)] {
        world.config += &format!("[[webhook]]\nname = '{name}'\nurl = '{}'\n", server.url);
    }
    let daemon = Daemon::start(&world);
    eventually("the banner names both", || {
        daemon.call("GET", "/ui/", &[], "").body.contains("not reaching webhook:a, webhook:c.").then_some(())
    });
}

#[test]
fn another_site_can_neither_act_nor_rebind() {
    let world = troubled();
    let daemon = Daemon::start(&world);
    let mute = format!("/ui/findings/{}/mute", each(&daemon.shows(&TROUBLES)["findings"], "id")[0]);
    for (method, path, header, status) in [
        ("POST", mute.as_str(), ("sec-fetch-site", "cross-site"), 403),
        ("POST", &mute, ("origin", "http://example.com"), 403),
        ("GET", "/drift", ("host", "rebound.example.com"), 403),
        ("GET", "/ui/sources", ("host", "localhost:1"), 200),
        ("GET", "/ui/history?scope=projects/myproject", ("sec-fetch-site", "cross-site"), 200),
        ("POST", &mute, ("origin", &daemon.url), 303),
    ] {
        let form = ("content-type", "application/x-www-form-urlencoded");
        assert_eq!(daemon.call(method, path, &[header, form], "reason=x&for=1d").status, status, "{path} {header:?}");
    }
    assert!(daemon.get("/openapi.json")["paths"]["/drift/{id}/mute"]["put"]["responses"]["4XX"].is_object());
}

#[test]
fn a_refused_copy_says_so_and_selects_the_text() {
    if !installed("chromedriver") {
        return;
    }
    let world = World::new().unscheduled().with_a_module_fight();
    let id = world.fight()["id"].as_str().unwrap().to_owned();
    let (daemon, browser) = (Daemon::start(&world), Browser::start());
    browser.post("url", json!({"url": format!("{}/ui/findings/{id}", daemon.url)}));
    browser.post("permissions", json!({"descriptor": {"name": "clipboard-write"}, "state": "denied"}));
    browser.value_of("document.querySelectorAll('details').forEach(details => details.open = true)");
    browser.click("button.copy");
    let label = || browser.value_of("document.querySelector('button.copy').textContent");
    eventually("the button tells", || label().as_str()?.starts_with("Copy failed").then_some(()));
    assert!(!browser.value_of("getSelection().toString()").as_str().unwrap().is_empty());
}

#[test]
fn every_answer_is_a_page_with_a_way_back_and_the_read_token_is_offered_no_button() {
    let mut world = troubled();
    world.env.extend([("FLAPWATCH_API_TOKEN", "full".into()), ("FLAPWATCH_READ_TOKEN", "read".into())]);
    let id = each(&world.scan()["findings"], "id").remove(0);
    let (daemon, finding) = (Daemon::start(&world), format!("/ui/findings/{id}"));
    let form = ("content-type", "application/x-www-form-urlencoded");
    let call = |method, path: &str, token| daemon.call(method, path, &[("authorization", token), form], "");
    for (method, path, token, status) in [
        ("GET", "/ui/", "", 401),
        ("GET", "/ui/nowhere", "Bearer read", 404),
        ("GET", "/ui/findings/000000000000", "Bearer read", 404),
        ("GET", "/ui/history?at=soon", "Bearer read", 400),
        ("GET", &format!("{finding}/mute"), "Bearer full", 405),
        ("POST", &format!("{finding}/mute"), "Bearer read", 403),
        ("POST", &format!("{finding}/mute"), "Bearer full", 400),
        ("POST", &format!("{finding}/resolve"), "Bearer full", 409),
    ] {
        let reply = call(method, path, token);
        assert_eq!(reply.status, status, "{path}");
        assert!(
            reply.header("content-type").starts_with("text/html") && reply.body.contains("Back to the findings"),
            "{reply:?}"
        );
    }
    assert!(call("GET", "/ui/", "").header("www-authenticate").starts_with("Basic"));
    let has_a_form = |token| call("GET", &finding, token).body.contains("<form");
    assert_eq!([has_a_form("Bearer full"), has_a_form("Bearer read")], [true, false]);
}

#[test]
fn a_stale_page_neither_replaces_nor_lifts_a_colleagues_mute() {
    let world = troubled();
    let daemon = Daemon::start(&world);
    let id = each(&daemon.shows(&TROUBLES)["findings"], "id").remove(0);
    let form = [("content-type", "application/x-www-form-urlencoded")];
    let send = |action, body| daemon.call("POST", &format!("/ui/findings/{id}/{action}"), &form, body);
    let double_click = [(); 2].map(|()| send("mute", "reason=ticket+7&for=7d&by=kim").status);
    assert_eq!(double_click, [303; 2]);
    daemon.page(&format!("/ui/findings/{id}")).says("Muted by kim").says("or until the finding ends");
    for refused in [send("mute", "reason=mine&for=1d"), send("unmute", "seen=2026-01-01T00:00:00Z")] {
        assert!(refused.status == 409 && refused.body.contains("ticket 7"), "{refused:?}");
    }
    assert_eq!(daemon.get(&format!("/drift/{id}"))["mute"]["reason"], "ticket 7");
}

#[test]
fn sources_are_searched_and_paged_and_one_that_has_not_answered_is_there() {
    let mut world = World::for_daemon();
    let hung = Server::start(|_| Reply { delay: std::time::Duration::from_hours(1), ..Reply::new(200, "") });
    world.states.get_or_insert_default().push_str(&format!("[[state]]\nname = 'slow'\nurl = '{}/x'\n", hung.url));
    (0..320).for_each(|number| world.state(&format!("team{number:03}"), &[]));
    let daemon = Daemon::start(&world);
    daemon.page_with("/ui/sources?search=slow", "no answer yet state slow").lacks("team001");
    let mut page = daemon.page_with("/ui/sources?search=Team", "1 to 100 of 320");
    for _ in 0..3 {
        page = daemon.page(&format!("/ui/sources{}", page.link("Next page")));
    }
    page.says("301 to 320 of 320").lacks("Next page");
}

#[test]
fn the_demo_has_no_failing_source() {
    for story in ["google", "aws"] {
        let world = World::new();
        let daemon = Daemon::start_as(&world, &format!("demo {story}"));
        eventually("the replay ends", || daemon.log().contains("Ctrl-C").then_some(()));
        daemon.page("/ui/sources").says("✓ ok").lacks("failing");
    }
}

#[test]
fn sources_reads_now_and_shows_the_read_that_waits() {
    let world = troubled().unscheduled();
    let daemon = Daemon::start(&world);
    daemon.shows(&TROUBLES);
    daemon.drains("reads_queued");
    world.cloud.delay_next_read(std::time::Duration::from_secs(10));
    assert_eq!(daemon.call("POST", "/ui/sources/scan", &[], "").header("location"), "/ui/sources?asked");
    daemon.page_with("/ui/sources", "projects/myproject is waiting for an answer");
}
