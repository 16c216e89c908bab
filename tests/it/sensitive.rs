//! What a state marks sensitive never leaves the program, and neither does a character that reorders text.

use serde_json::{Value, json};

use crate::support::{Daemon, PROJECT, Server, World, binding, each, eventually, member, write_plan};

const SECRET: &str = "user:whistleblower@example.com";
const VIEWER: &str = "roles/viewer";

fn marked(mut resource: Value, attribute: &str) -> Value {
    resource["instances"][0]["sensitive_attributes"] = json!([[{"type": "get_attr", "value": attribute}]]);
    resource
}

/// The cloud has the member in a second role too, which no state marks.
fn with_a_fight(world: World) -> World {
    world.state("hr", &[marked(member("informant", VIEWER, SECRET), "member")]);
    world.state("app", &[binding("viewers", VIEWER, &["group:ops@example.com"])]);
    world.cloud.set(PROJECT, &[(VIEWER, SECRET), (VIEWER, "group:ops@example.com"), ("roles/owner", SECRET)]);
    world
}

#[track_caller]
fn assert_masked(text: &str) {
    assert!(!text.contains("whistleblower") && text.contains("sensitive value"), "{text}");
}

#[test]
fn no_command_prints_it_unless_asked_to() {
    let world = with_a_fight(World::new());
    let id = each(&world.scan()["findings"], "id").remove(0);
    write_plan(&world, &[], &[(binding("more", VIEWER, &[]), "create")]);
    let check = ["check", "app/plan.json", "--as", "app", "--format"];
    let scans = ["text", "json", "markdown", "sarif", "csv"].map(|format| vec!["scan", "--all", "--format", format]);
    let checks = ["text", "json", "markdown", "sarif"].map(|format| [&check[..], &[format]].concat());
    let searches = ["text", "json", "csv"].map(|format| vec!["grants", "--format", format]);
    for args in scans.iter().chain(&checks).chain(&searches) {
        let run = world.run(args);
        assert_masked(&(run.out + &run.err));
        assert!(world.run(&[args, &["--show-sensitive"][..]].concat()).out.contains("whistleblower"), "{args:?}");
    }
    assert!(world.run(&["scan"]).out.contains("google_project_iam_member.informant"));
    for args in
        [&["fix", &id][..], &["fix", &id, "--option", "keep_owner"], &["adopt"], &["adopt", "--format", "ignore"]]
    {
        let run = world.run(args);
        let text = run.out + &run.err;
        assert!(!text.contains("whistleblower") && !text.contains("\"(sensitive value"), "{args:?}: {text}");
    }
}

#[test]
fn no_answer_and_no_alert_of_a_daemon_has_it() {
    let (mut world, receivers) = (World::for_daemon(), [(); 3].map(|()| Server::receiver()));
    for (table, receiver) in ["slack", "webhook", "alertmanager"].iter().zip(&receivers) {
        world.config += &format!("[[{table}]]\nurl = '{}'\n", receiver.url);
    }
    let world = with_a_fight(world);
    let daemon = Daemon::start(&world);
    let id = each(&daemon.shows(&["conflict", "unmanaged"])["findings"], "id").remove(0);
    let paths = [
        "/drift",
        "/drift?format=csv",
        "/grants",
        "/grants?format=csv",
        "/why?member=*",
        "/ui/",
        "/ui/history?role=viewer",
    ];
    for path in paths.map(String::from).into_iter().chain([format!("/drift/{id}"), format!("/ui/findings/{id}")]) {
        assert_masked(&daemon.call("GET", &path, &[], "").body);
    }
    for receiver in &receivers {
        let bodies = || receiver.requests().into_iter().map(|request| request.body);
        eventually("the fight is told", || bodies().find(|body| body.contains("informant")));
        assert_masked(&bodies().collect::<String>());
    }
    assert!(!daemon.log().contains("whistleblower"));
    let refused = world.run(&["grants", "--server", &daemon.url, "--show-sensitive"]);
    assert!(refused.code == 1 && refused.err.contains("a daemon gives no sensitive values"), "{refused:?}");
}

#[test]
fn a_character_that_reorders_text_is_spelled_out() {
    let (mut world, slack) = (World::for_daemon(), Server::receiver());
    world.config += &format!("[[slack]]\nurl = '{}'\n", slack.url);
    world.state(
        "app",
        &[
            member("kim", VIEWER, "user:kim\u{202e}moc.elpmaxe@x.org"),
            binding("ops", VIEWER, &["group:ops@example.com"]),
        ],
    );
    world.cloud.set(PROJECT, &[(VIEWER, "group:ops@example.com")]);
    let mut texts = Vec::from_iter(
        ["text", "json", "markdown", "sarif", "csv"].map(|format| world.run(&["scan", "--format", format]).out),
    );
    let daemon = Daemon::start(&world);
    let id = each(&daemon.shows(&["conflict"])["findings"], "id").remove(0);
    texts.extend(
        ["/ui/".to_owned(), format!("/ui/findings/{id}"), "/drift".into(), "/why?member=*".into()]
            .map(|path| daemon.call("GET", &path, &[], "").body),
    );
    texts.push(eventually("a message", || slack.requests().first().map(|request| request.body.clone())));
    texts.push(world.run(&["fix", &id, "--option", "keep_owner"]).out);
    for text in texts {
        assert!(!text.contains('\u{202e}') && text.to_lowercase().contains("202e"), "{text}");
    }
}
