//! A finding's page.

use serde_json::{Value, json};

use crate::support::estate::{APP, KIM, OPS, ROLE};
use crate::support::{Browser, Daemon, PROJECT, World, binding, each, installed, member, resource};

fn page_of(finding: &Value) -> String {
    format!("/ui/findings/{}", finding["id"].as_str().unwrap())
}

/// One binding against 200 members, in five applies. The last one is targeted, and leaves 20 of them locked out.
fn large_fight() -> World {
    let mut world = World::new().unscheduled();
    world.gcp = "log_reads_per_minute = 1000000".into();
    let people = Vec::from_iter((0..200).map(|number| format!("user:person{number:03}@example.com")));
    let instances = people.iter().map(
        |person| json!({"index_key": person, "attributes": {"project": "myproject", "role": ROLE, "member": person}}),
    );
    let team = [
        json!({"mode": "managed", "type": "google_project_iam_member", "name": "team", "instances": Vec::from_iter(instances)}),
    ];
    let owner = [binding("admins", ROLE, &[OPS])];
    let hold = |count| {
        world.cloud.set(
            PROJECT,
            &Vec::from_iter(people.iter().take(count).map(String::as_str).chain([OPS]).map(|member| (ROLE, member))),
        )
    };
    world.write("app/main.tf", "resource \"google_project_iam_member\" \"team\" {\n  for_each = var.team\n  project  = \"myproject\"\n  role     = \"roles/run.admin\"\n  member   = each.value\n}\n");
    world.state("app", &[]);
    world.state("base", &owner);
    world.cloud.open_log();
    hold(0);
    world.scan();
    for count in [200, 0, 200, 0, 180] {
        let (state, action, changed) = if count == 0 { ("base", "REMOVE", 200) } else { ("app", "ADD", count) };
        // Each entry has a time of its own, as the writes of one apply do.
        people
            .iter()
            .take(changed)
            .for_each(|person| world.cloud.log_write(0, &format!("tf-{state}@example.com"), action, (ROLE, person)));
        hold(count);
        world.state(state, if count == 0 { &owner } else { &team });
        world.scan();
    }
    world
}

#[test]
fn a_fight_of_200_grants_is_readable_on_a_phone() {
    let world = large_fight();
    let path = page_of(&world.fight());
    let daemon = Daemon::start(&world);
    let page = daemon.page(&path);
    page.says("Locked out now: person180@example.com")
        .says("google_project_iam_member.team ×200")
        .says("Removes: google_project_iam_binding.admins");
    assert_eq!(page.text.matches("apply of").count(), 5, "{}", page.text);
    assert_eq!(page.html.matches("card side").count(), 2);
    if !installed("chromedriver") {
        return;
    }
    let browser = Browser::start();
    browser.open_at(390, &format!("{}{path}", daemon.url));
    browser.shows(".lane summary", &["20 grants, not held", "180 grants, held"]);
    browser.shows(".lane:nth-child(2) text", &["not yet", "held", "absent", "held", "absent", "held"]);
    assert!(browser.top_of("#fix") < 2.5 * 740.0, "{}", browser.top_of("#fix"));
    for path in [&path, "/ui/", "/ui/sources", "/ui/history?scope=myproject&since=1d", "/ui/history?member=person180"] {
        browser.open_at(320, &format!("{}{path}", daemon.url));
        browser.value_of("document.querySelectorAll('details').forEach(details => details.open = true)");
        let overflow = browser.value_of("document.documentElement.scrollWidth - document.documentElement.clientWidth");
        assert_eq!(overflow, 0, "{path} scrolls sideways");
    }
}

#[test]
fn the_page_has_every_step_that_the_command_prints() {
    let world = World::new().unscheduled();
    let block = "resource \"google_project_iam_binding\" \"admins\" {\n  project = \"myproject\"\n  role    = \"roles/run.admin\"\n  members = [\"group:ops@example.com\"]\n}\n";
    world.write(
        "base/main.tf",
        format!("{block}output \"etag\" {{\n  value = google_project_iam_binding.admins.etag\n}}\n"),
    );
    world.state("base", &[binding("admins", ROLE, &[OPS])]);
    world.write("app/main.tf", APP);
    world.state("app", &[member("kim", ROLE, KIM)]);
    let printed = ["use_members", "keep_owner"].map(|option| world.fix(&["--option", option]).out);
    let path = page_of(&world.fight());
    let mut page = Daemon::start(&world).page(&path);
    page.text = page.text.replace("&#34;", "\"");
    page.says("lines 1 to 5").says("refers to it, and must change too").says("Apply the states in this order");
    for text in printed {
        let mut rest = page.text.as_str();
        for line in text[text.find("1. In state").unwrap()..].lines().filter(|line| !line.starts_with("Another way")) {
            let line = Vec::from_iter(line.replace('`', "").split_whitespace()).join(" ");
            rest = rest.split_once(&line).unwrap_or_else(|| panic!("`{line}` is not next in: {rest}")).1;
        }
    }
}

#[test]
fn an_ended_fight_looks_ended_and_collects_no_later_change() {
    let world = World::new().unscheduled();
    world.state("base", &[binding("admins", ROLE, &[OPS])]);
    world.state("app", &[member("kim", ROLE, KIM)]);
    for grants in [&[(ROLE, OPS), (ROLE, KIM)][..], &[(ROLE, OPS)], &[(ROLE, OPS), (ROLE, KIM)]] {
        world.cloud.set(PROJECT, grants);
        world.scan();
    }
    let path = page_of(&world.fight());
    world.state("base", &[member("ops", ROLE, OPS)]);
    assert_eq!(world.kinds(), [""; 0]);
    world.state("app", &[]);
    world.cloud.set(PROJECT, &[(ROLE, OPS)]);
    world.scan();
    let daemon = Daemon::start(&world);
    let page = daemon.page(&path);
    assert_eq!(page.says("It ended at").lacks("Fix").lacks("Locked out").text.matches("removed kim@").count(), 1);
    for page in [page, daemon.page("/ui/?status=resolved")] {
        page.says("There was a fight").lacks("keeps losing").lacks("will lose");
        assert!(page.html.contains("tag ended\">high") && !page.html.contains("tag high\">high"), "{}", page.html);
    }
}

#[test]
fn a_member_is_named_once_its_unread_grants_are_listed_and_a_colon_cuts_no_heading() {
    let world = World::for_daemon();
    let policy = json!({"project": "myproject", "policy_data": r#"{"bindings": []}"#});
    let condition = json!([{"title": "ticket: 7", "expression": "true"}]);
    let timed = json!({"project": "myproject", "role": "roles/c", "member": KIM, "condition": condition});
    world.state("base", &[resource("google_project_iam_policy", "all", policy)]);
    world.state(
        "app",
        &[member("a", "roles/a", KIM), member("b", "roles/b", KIM), resource("google_project_iam_member", "c", timed)],
    );
    world.cloud.fail(403, "no");
    let daemon = Daemon::start(&world);
    let page = daemon.page(&page_of(&daemon.shows(&["conflict"])["findings"][0]));
    let heading = page.html.split("h1>").nth(1).unwrap();
    assert!(heading.contains("ticket: 7") && heading.contains("on projects/myproject"), "{heading}");
    page.says("not read").says("kim@example.com roles/a, roles/b and roles/c");
    world.cloud.mend();
    daemon
        .page_with(&format!("/ui/findings/{}", each(&daemon.get("/drift")["findings"], "id")[0]), "Locked out now")
        .lacks("kim@example.com, kim@");
}
