//! A finding's page.

use serde_json::{Value, json};

use crate::aws::{OTHER, hold, trusting};
use crate::documents::{declaring, trusted_by};
use crate::support::aws::ACCOUNT;
use crate::support::estate::{APP, KIM, OPS, ROLE};
use crate::support::{
    Browser, Cloud, Daemon, PROJECT, Page, Reply, World, binding, each, eventually, installed, member, resource,
};

/// The texts of a timeline that do not fit in their run, or in their picture.
const CUT_LABELS: &str = "[...document.querySelectorAll('svg text')].filter(text => {
    const frame = text.previousElementSibling?.tagName == 'rect' ? text.previousElementSibling : text.ownerSVGElement;
    const [inner, outer] = [text, frame].map(element => element.getBoundingClientRect());
    return inner.left < outer.left || inner.right > outer.right || inner.top < outer.top || inner.bottom > outer.bottom;
}).map(text => text.textContent)";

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
        assert_eq!(browser.value_of(CUT_LABELS), json!([]), "{path}");
    }
    let time = "document.querySelector('[name=at]')";
    browser.value_of(&format!("{time}.value = '2026-12-10 08:15:00'"));
    assert_eq!(browser.value_of(&format!("{time}.scrollWidth <= {time}.clientWidth")), true);
    browser.act("[name=at] + .pick", "value", json!({"text": ""}));
    browser.value_of(&format!(
        "({time}.nextElementSibling.value = '2026-12-09', {time}.nextElementSibling.dispatchEvent(new Event('change')))"
    ));
    assert_eq!(browser.value_of(&format!("{time}.value")), "2026-12-09");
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

/// The page of an edited trust policy, whose block has this beside its name.
fn edited_trust(arguments: &str, is_sensitive: bool) -> (World, Page) {
    let (world, trust) = (World::new().on_aws().unscheduled(), trusting(&[ACCOUNT, "777788889999"]));
    world.write("app/main.tf", format!("resource \"aws_iam_role\" \"api\" {{\n  name = \"api\"\n{arguments}\n}}\n"));
    let mut role = declaring(&trust);
    if is_sensitive {
        role["instances"][0]["sensitive_attributes"] = json!([[{"type": "get_attr", "value": "assume_role_policy"}]]);
    }
    world.state("app", &[role]);
    for live in [trust, trusting(&[ACCOUNT, "777788889999", OTHER])] {
        hold(&world, &[trusted_by("api", &live)]);
        world.scan();
    }
    let path = page_of(&world.scan()["findings"][0]);
    let page = Daemon::start(&world).page(&path);
    (world, page)
}

#[test]
fn an_edited_document_is_shown_beside_its_old_version_with_its_code_and_no_secret() {
    let document = "  assume_role_policy = jsonencode({\n    Statement = local.for_777788889999\n  })";
    let (world, page) = edited_trust(&format!("  description = <<-END\n    hunter2\n  END\n\n{document}"), false);
    assert!(world.run(&["scan"]).out.contains(" 7    assume_role_policy = jsonencode({"), "each line keeps its number");
    let marked = |tag| Vec::from_iter(page.html.split(tag).skip(1).filter_map(|rest| rest.split('<').next()));
    assert!(
        marked("<del>").is_empty() && matches!(marked("<ins>")[..], [line] if line.contains(OTHER)),
        "{}",
        page.html
    );
    page.says("Live now").says("Statement = local.for_").says("# description is left out").lacks("(document ");
    assert!(!world.database_text().contains("hunter2"));

    let with_an_id =
        "  assume_role_policy = jsonencode({ Statement = merge(local.trust, { \"sts:ExternalId\" = \"hunter2\" }) })";
    let (world, page) = edited_trust(with_an_id, false);
    page.says("# assume_role_policy is left out");
    assert!(!world.database_text().contains("hunter2"));
    let with_a_computed_key =
        "  assume_role_policy = jsonencode({ Statement = merge(local.trust, { (local.key) = \"hunter2\" }) })";
    assert!(!edited_trust(with_a_computed_key, false).0.database_text().contains("hunter2"));
    edited_trust(document, true).1.lacks("777788889999").lacks(OTHER);
}

#[test]
fn the_timeline_marks_a_refresh_and_a_time_in_which_nothing_was_read() {
    let world = World::new().unscheduled();
    world.state("base", &[binding("admins", ROLE, &[OPS])]);
    for grants in [&[(ROLE, OPS)][..], &[(ROLE, OPS), (ROLE, KIM)]] {
        world.cloud.set(PROJECT, grants);
        world.scan();
    }
    let path = page_of(&world.scan()["findings"][0]);
    Daemon::start(&world).page(&path).lacks("refresh of").lacks("nothing was read");
    world.state("base", &[binding("admins", ROLE, &[OPS, KIM])]);
    world.scan();
    world.cloud.fail(403, "no");
    world.run(&["scan"]);
    world.cloud.mend();
    world.scan();
    let text = Daemon::start(&world).page(&path).text;
    let parts = ["added kim@example.com", "refresh of base, serial", "nothing was read between"];
    assert!(parts.map(|part| text.find(part).unwrap_or_else(|| panic!("no {part}: {text}"))).is_sorted(), "{text}");
}

#[test]
fn the_blocks_of_the_locked_out_come_first_and_all_else_can_be_unfolded() {
    let (world, roles) =
        (World::new().unscheduled(), ["a", "b", "c", "d", "e", "f"].map(|name| format!("roles/{name}")));
    let policy = json!({"project": "myproject", "policy_data": r#"{"bindings": []}"#});
    world.state("base", &[resource("google_project_iam_policy", "all", policy)]);
    let accounts = Vec::from_iter((0..10).map(|team| format!("user:team{team}@example.com")));
    for (team, account) in accounts.iter().enumerate() {
        world.state(&format!("team{team}"), &roles.each_ref().map(|role| member(&role[6..], role, account)));
    }
    let grants = |teams: usize| {
        Vec::from_iter(accounts[..teams].iter().flat_map(|own| roles.iter().map(|role| (role.as_str(), own.as_str()))))
    };
    for teams in [10, 9].repeat(7) {
        world.cloud.set(PROJECT, &grants(teams));
        world.scan();
    }
    let path = page_of(&world.fight());
    let daemon = Daemon::start(&world);
    let page = daemon.page(&path);
    let (shown, folded) = page.text.split_once("Resources").unwrap().1.split_once("54 more blocks").unwrap();
    assert_eq!(
        (shown.matches("(state team9) locked out").count(), shown.matches("(state team").count()),
        (6, 6),
        "{shown}"
    );
    page.says("team9@example.com keeps losing");
    assert!(folded.contains("(state team8)"));
    page.says("team9@example.com 6 roles roles/aroles/broles/croles/droles/eroles/f");
    daemon.page(&page.link("See the 3 earlier ones")).says("removed roles/a for team9@example.com");
}

#[test]
fn resolve_refuses_a_stale_page_says_who_did_it_and_outlasts_a_repair() {
    let mut world = World::for_daemon();
    world.config.insert_str(0, "user_header = 'X-Forwarded-Email'\n");
    world.state("app", &[member("kim", ROLE, KIM)]);
    let set = |held: bool| world.cloud.set(PROJECT, &[(ROLE, KIM)][..usize::from(held)]);
    for held in [true, false, true, false, true] {
        set(held);
        world.scan();
    }
    let daemon = Daemon::start(&world);
    let path = page_of(&daemon.shows(&["oscillation"])["findings"][0]);
    let seen = || daemon.page(&path).html.split("name=\"seen\" value=\"").nth(1).unwrap()[..12].to_owned();
    let headers = [("content-type", "application/x-www-form-urlencoded"), ("x-forwarded-email", "lee@example.com")];
    let send = |action: &str, body: &str| daemon.call("POST", &format!("{path}/{action}"), &headers, body);
    let stale = seen();
    set(false);
    daemon.page_with(&path, "Locked out now");
    let refused = send("resolve", &format!("seen={stale}"));
    assert!(
        refused.status == 409 && refused.body.contains("<h1>Nothing was changed") && !refused.body.contains("Conflict")
    );
    assert_eq!(send("resolve", &format!("seen={}&by=sam", seen())).status, 303);
    daemon.page(&path).says("lee@example.com resolved it by hand").lacks("`");
    assert_eq!(send("mute", "reason=late&for=1d").status, 409);
    set(true);
    daemon.catch_up();
    daemon.shows(&[]);
    set(false);
    daemon.shows(&["oscillation"]);
}

#[test]
fn a_fight_that_has_gone_quiet_says_that_time_ended_it() {
    let mut world = World::new().unscheduled();
    world.state("app", &[member("kim", ROLE, KIM)]);
    for held in [1, 0, 1, 0, 1] {
        world.cloud.set(PROJECT, &[(ROLE, KIM)][..held]);
        world.scan();
    }
    let path = page_of(&world.fight());
    world.config += "[detect]\nresolve_after = '1s'\n";
    eventually("it ends", || world.kinds().is_empty().then_some(()));
    Daemon::start(&world).page(&path).says("it timed out, as nothing changed for 1s; the access is in place");
}

#[test]
fn a_machine_that_acts_on_azure_has_its_name_or_the_page_says_why_not() {
    for is_refused in [false, true] {
        let world = World::new().unscheduled();
        world.cloud.open_log();
        world.cloud.intercept(move |request| {
            let object =
                |id: Value| json!({"id": id, "displayName": "robot", "@odata.type": "#microsoft.graph.servicePrincipal"});
            let asked = request.path.ends_with("getByIds").then(|| request.json())?;
            let known = Vec::from_iter(asked["ids"].as_array()?.iter().cloned().map(object));
            Some(if is_refused { Cloud::error(403, "denied") } else { Reply::new(200, json!({"value": known})) })
        });
        for step in 1..=5 {
            world.show("azure-janitor", step);
            world.scan();
        }
        let path = page_of(&world.scan()["findings"][0]);
        let page = Daemon::start(&world).page(&path);
        page.says(if is_refused { "shown by their ids, as the directory cannot be read" } else { "by robot" });
    }
}
