use std::process::Command;

use serde_json::{Value, json};

use crate::api::{TROUBLES, troubled};
use crate::support::{Daemon, Process, Reply, Server, World, each, eventually, fetch, free_port, installed, member};

/// Headless Chromium, through WebDriver.
struct Browser {
    session: String,
    _driver: Process,
}

impl Browser {
    fn start() -> Self {
        let port = free_port();
        let driver = Process::start(Command::new("chromedriver").arg(format!("--port={port}")));
        let args = [
            "--headless",
            "--no-sandbox",
            "--disable-dev-shm-usage",
            "--no-proxy-server",
            "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
        ];
        let wanted = json!({"capabilities": {"alwaysMatch": {"goog:chromeOptions": {"args": args}, "timeouts": {"implicit": 30_000}}}});
        let url = format!("http://127.0.0.1:{port}/session");
        let answer = eventually("the driver listens", || fetch("POST", &url, &[], &wanted.to_string())).json();
        Self {
            session: format!("{url}/{}", answer["value"]["sessionId"].as_str().unwrap_or_else(|| panic!("{answer}"))),
            _driver: driver,
        }
    }

    fn post(&self, path: &str, body: Value) -> Value {
        let reply = fetch("POST", &format!("{}/{path}", self.session), &[], &body.to_string()).unwrap();
        assert_eq!(reply.status, 200, "{path} {body}: {reply:?}");
        reply.json()["value"].take()
    }

    fn act(&self, selector: &str, action: &str, body: Value) {
        let element = self.post("element", json!({"using": "css selector", "value": selector}));
        self.post(
            &format!("element/{}/{action}", element.as_object().unwrap().values().next().unwrap().as_str().unwrap()),
            body,
        );
    }

    fn click(&self, selector: &str) {
        self.act(selector, "click", json!({}));
    }

    /// Waits until the elements have just these texts. A script fails while the page is being replaced.
    #[track_caller]
    fn shows(&self, selector: &str, texts: &[&str]) {
        let script = json!({"script": "return [...document.querySelectorAll(arguments[0])].map(e => e.textContent)", "args": [selector]});
        eventually(&format!("{selector} shows {texts:?}"), || {
            let reply = fetch("POST", &format!("{}/execute/sync", self.session), &[], &script.to_string())?;
            (reply.json()["value"] == json!(texts)).then_some(())
        });
    }
}

impl Drop for Browser {
    fn drop(&mut self) {
        fetch("DELETE", &self.session, &[], "");
    }
}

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
