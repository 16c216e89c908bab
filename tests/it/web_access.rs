//! The page of grants and changes.

use serde_json::json;

use crate::azure::{SUBSCRIPTION, assignment};
use crate::search::with_a_past;
use crate::support::estate::{KIM, OPS};
use crate::support::{Browser, Daemon, PROJECT, World, installed, member, resource};

#[test]
fn it_asks_about_a_role_at_a_time_or_over_a_period() {
    let world = with_a_past(World::for_daemon());
    let daemon = Daemon::start(&world);
    daemon
        .page("/ui/history?role=owner&at=7d&member=&since=")
        .says("Grants at")
        .says(KIM)
        .says("from the audit log")
        .lacks("lee@");
    daemon.page("/ui/history?role=owner&at=15d").says(OPS).lacks(KIM);
    daemon.page("/ui/history?role=owner&at=2020-01-01").says("nothing is known").says("No match in what is known");
    daemon
        .page("/ui/history?member=kim@example.com&at=now")
        .says("No such grant is known to have been held at that time");
    let typo = daemon.call("GET", "/ui/history?member=kim@example.com&at=soon", &[], "").body;
    assert!(typo.contains("value=\"kim@example.com\"") && typo.contains("expected a time"), "{typo}");
    let period = daemon.page("/ui/history?member=kim@example.com&since=25d");
    let widths = period.html.split("<rect class=\"held").skip(1).map(|bar| bar.split("width=\"").nth(1).unwrap());
    let widths = Vec::from_iter(widths.map(|rest| rest.split('%').next().unwrap().parse::<f32>().unwrap().round()));
    assert_eq!(widths, [10.0, 25.0], "2 and 5 of the 20 days since the first add");
    let csv = daemon.call("GET", &period.link("CSV"), &[], "").body;
    assert!(csv.matches(KIM).count() == 2 && csv.contains("worked out from the audit log"), "{csv}");
}

#[test]
fn a_grant_on_a_scope_that_is_not_read_any_more_is_not_held_now() {
    for is_refused in [true, false] {
        let mut world = World::for_daemon();
        world.gcp = "projects = ['myproject']".into();
        world.state("app", &[]);
        world.cloud.set(PROJECT, &[("roles/viewer", KIM)]);
        world.scan();
        let read_at = chrono::Utc::now().to_rfc3339_opts(chrono::SecondsFormat::Micros, true);
        world.scan();
        if is_refused {
            world.cloud.fail(403, "no")
        } else {
            world.gcp.clear()
        }
        world.scan();
        let daemon = Daemon::start(&world);
        assert!(
            daemon.get("/grants")["grants"][0]["last_read"].as_str().unwrap() > read_at.as_str(),
            "not the first read"
        );
        daemon.page(&format!("/ui/history?member=kim@example.com&at={read_at}")).says("Last read at").lacks("Held now");
        let page = daemon.page("/ui/history?member=kim@example.com");
        page.says("Last read at").lacks("Held now").says(if is_refused {
            "it cannot be read"
        } else {
            "no longer watched"
        });
    }
}

#[test]
fn any_name_that_the_site_prints_is_found() {
    let mut world = World::for_daemon();
    world.azure = format!("subscriptions = ['{SUBSCRIPTION}']");
    let secret = json!({"secret_id": "projects/analytics/secrets/db-password", "project": "analytics", "role": "roles/viewer", "member": KIM});
    world.state(
        "app",
        &[resource("google_secret_manager_secret_iam_member", "kim", secret), member("ops", "roles/viewer", OPS)],
    );
    let policy = |member: &str| json!({"bindings": [{"role": "roles/viewer", "members": [member]}]});
    world.cloud.load(json!({
        "gcp": {"policies": {
            PROJECT: policy("deleted:user:lee@example.com?uid=1"),
            "//secretmanager.googleapis.com/projects/analytics/secrets/db-password": policy(KIM)}},
        "azure": {"assignments": {"a": assignment(&format!("{SUBSCRIPTION}/resourceGroups/RG-Prod"), "a", "deployer")}}}));
    world.scan();
    let daemon = Daemon::start(&world);
    for (query, holder) in [
        ("scope=projects/analytics/secrets/db-password", KIM),
        ("scope=DB-PASSWORD", KIM),
        ("scope=analytics", KIM),
        ("scope=projects/*", KIM),
        ("scope=MyProject", "lee@example.com"),
        ("scope=481516234200", "lee@example.com"),
        ("scope=resourcegroups/rg-prod", "deployer"),
        (&format!("scope={SUBSCRIPTION}"), "deployer"),
        ("member=KIM", KIM),
        ("member=lee@example.com", "deleted:user:lee@example.com"),
    ] {
        let page = daemon.page(&format!("/ui/history?{query}"));
        assert!(page.text.contains(holder) && page.text.contains("Held now"), "{query}: {}", page.text);
    }
    for query in ["member=nobody", "scope=nowhere", "role=nothing"] {
        daemon.page(&format!("/ui/history?{query}")).says("No match").lacks("None yet");
    }
}

#[test]
fn on_a_busy_scope_the_changes_are_near_and_older_ones_keep_the_filters() {
    let world = World::for_daemon();
    world.state("app", &[member("ops", "roles/viewer", OPS)]);
    world.scan();
    let members = Vec::from_iter((0..150).map(|number| format!("user:u{number}@example.com")));
    let grants = members.iter().flat_map(|member| [("roles/viewer", member.as_str()), ("roles/browser", member)]);
    world.cloud.set(PROJECT, &Vec::from_iter(grants));
    world.scan();
    let (daemon, path) = (Daemon::start(&world), "/ui/history?scope=myproject&role=viewer");
    let older = daemon.page(&format!("/ui/history{}", daemon.page(path).link("Older changes")));
    assert_eq!(older.lacks("roles/browser").says("Back to the first page").text.matches("+ added").count(), 50);
    if installed("chromedriver") {
        let browser = Browser::start();
        browser.open_at(390, &format!("{}{path}", daemon.url));
        assert!(browser.top_of("#changes") < 1500.0, "{}", browser.top_of("#changes"));
    }
}

#[test]
fn a_name_that_is_known_is_not_taken_for_a_part_of_another() {
    let (world, joakim) = (World::new().unscheduled(), "user:joakim@example.com");
    world.state("app", &[member("kim", "roles/viewer", KIM), member("joakim", "roles/editor", joakim)]);
    world.cloud.set(PROJECT, &[("roles/viewer", KIM), ("roles/owner", joakim)]);
    world.scan();
    let daemon = Daemon::start(&world);
    daemon.page("/ui/history?member=kim@example.com&role=owner").says("No match").lacks("joakim");
    daemon.page("/ui/history?member=joakim@example.com&scope=nowhere").lacks("Open findings");
    daemon.page("/ui/?member=kim@example.com").says("No finding matches");
    daemon.page("/ui/?member=joak").says("There is no exact match").says("joakim@example.com");
    let of_a_library = daemon.call("GET", "/drift/nope", &[("accept", "text/html, image/gif, */*")], "");
    assert_eq!(of_a_library.header("content-type"), "application/problem+json");
}

#[test]
fn a_grant_whose_condition_has_expired_is_not_held_now() {
    let mut world = World::new().unscheduled();
    world.gcp = "projects = ['myproject']".into();
    let until = |role: &str, expression: &str| serde_json::json!({"role": role, "members": [KIM], "condition": {"title": "for a time", "expression": expression}});
    let bindings = [
        until("roles/past", "request.time < timestamp('2020-01-01T00:00:00Z')"),
        until("roles/future", "request.time < timestamp('2999-01-01T00:00:00Z')"),
        until("roles/either", "request.time < timestamp('2020-01-01T00:00:00Z') || resource.name == 'x'"),
    ];
    world.cloud.load(serde_json::json!({"gcp": {"policies": {PROJECT: {"bindings": bindings}}}}));
    world.scan();
    let daemon = Daemon::start(&world);
    daemon.page("/ui/history?role=past").says("its condition expired at 2020-01-01").lacks("Held now");
    for query in ["role=future", "role=either", "role=future&since=yesterday"] {
        daemon.page(&format!("/ui/history?{query}")).says("Held now");
    }
}

#[test]
fn all_that_a_policy_allows_can_be_read() {
    let world = World::new().on_aws().unscheduled();
    let statements = ["a", "b", "c", "d", "e"].map(|name| serde_json::json!({"Action": format!("s3:Get{name}"), "Resource": name, "Principal": {"Service": "s3.amazonaws.com"}}));
    let trust = crate::documents::allow(&statements);
    world.state("app", &[crate::documents::declaring(&trust)]);
    crate::aws::hold(&world, &[crate::documents::trusted_by("api", &trust)]);
    world.scan();
    let page = Daemon::start(&world).page("/ui/history?member=role/api");
    assert!(page.says("2 more statements").lacks("(document ").text.to_lowercase().contains("s3:gete"));
}
