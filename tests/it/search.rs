//! `grants` and `changes`, as commands and as routes.

use serde_json::{Value, json};

use crate::support::estate::{KIM, OPS};
use crate::support::{Cloud, Daemon, PROJECT, World, doubts, each, member, resource, timeless};

const OWNER: &str = "roles/owner";
const LEE: &str = "user:lee@example.com";
const DAY: i64 = 24 * 60;

/// Kim was an owner twice before the first read, and Lee has been one since.
pub fn with_a_past(world: World) -> World {
    world.state("app", &[member("ops", OWNER, OPS)]);
    for (days_ago, action) in [(20, "ADD"), (18, "REMOVE"), (10, "ADD"), (5, "REMOVE")] {
        world.cloud.log_write(days_ago * DAY, "admin@example.com", action, (OWNER, KIM));
    }
    world.cloud.set(PROJECT, &[(OWNER, OPS)]);
    world.scan();
    world.cloud.log_write(0, "kim@example.com", "ADD", (OWNER, LEE));
    world.cloud.set(PROJECT, &[(OWNER, OPS), (OWNER, LEE)]);
    world.scan();
    world
}

fn ask(world: &World, command: &str, flags: &str) -> Value {
    world.run(&Vec::from_iter([command, "--format", "json"].into_iter().chain(flags.split_whitespace()))).json()
}

#[test]
fn each_filter_narrows_both_lists_here_and_on_a_daemon() {
    let world = with_a_past(World::for_daemon());
    let daemon = Daemon::start(&world);
    for (flags, grants, changes) in [
        ("", &[OPS, LEE][..], 5),
        ("--project myproject --role OWNER --member lee@example.com", &[LEE], 1),
        ("--project other", &[], 0),
        ("--scope projects/myproject --unmanaged", &[LEE], 5),
        ("--at 7d", &[OPS, KIM], 3),
        ("--at 15d", &[OPS], 2),
        ("--since 90d --role roles/owner", &[OPS, KIM, KIM, LEE], 5),
        ("--since 19d --until 12d", &[OPS, KIM], 1),
        ("--since 12d --action removed", &[KIM], 1),
        ("--since 90d --actor kim@*", &[LEE], 1),
    ] {
        for flags in [flags.to_owned(), format!("{flags} --server {}", daemon.url)] {
            assert_eq!(each(&ask(&world, "grants", &flags)["grants"], "member"), grants, "{flags}");
            assert_eq!(each(&ask(&world, "changes", &flags)["changes"], "member").len(), changes, "{flags}");
        }
    }
}

#[test]
fn a_period_has_a_row_for_each_span_in_every_format() {
    let world = with_a_past(World::new());
    let print = |command, format| world.run(&[command, "--since", "90d", "--format", format]).out;
    insta::assert_snapshot!(timeless(
        &[print("grants", "text"), print("grants", "csv"), print("changes", "text"), print("changes", "csv")]
            .join("\n")
    ));
}

#[test]
fn the_time_before_the_first_read_is_marked_and_what_is_unknown_is_said() {
    let world = with_a_past(World::new());
    assert_eq!(each(&ask(&world, "grants", "--at 7d")["grants"], "basis"), ["log", "log"]);
    assert_eq!(each(&ask(&world, "grants", "")["grants"], "basis"), ["read", "read"]);
    for (command, flags) in
        [("grants", "--at 2020-01-01"), ("grants", "--at 40d --member nobody"), ("changes", "--until 40d")]
    {
        let answer = ask(&world, command, flags);
        assert!(answer[command] == json!([]) && doubts(&answer, "why")[0].contains("nothing is known"), "{answer}");
    }
    let csv = world.run(&["grants", "--at", "40d", "--format", "csv"]);
    assert!(csv.out.lines().last().unwrap().contains("nothing is known") && csv.err.contains("not checked"), "{csv:?}");
    let mut blind = World::new();
    blind.gcp = "projects = ['myproject']".into();
    blind.cloud.set(PROJECT, &[(OWNER, OPS)]);
    assert!(blind.run(&["grants"]).err.contains("run `flapwatch scan` first"));
    blind.scan();
    assert!(blind.run(&["grants", "--at", "1h"]).out.ends_with("no grant matches in what is known\n"));
}

#[test]
fn a_search_finds_the_past_of_any_scope_among_many() {
    let world = World::new();
    let on = |number| {
        resource(
            "google_project_iam_member",
            &format!("m{number}"),
            json!({"project": format!("p{number}"), "role": OWNER, "member": OPS}),
        )
    };
    world.state("app", &Vec::from_iter((0..30).map(on)));
    let gone = "deleted:user:lee@example.com?uid=1";
    for grants in [[(OWNER, "domain:corp.com")], [(OWNER, KIM)], [("roles/viewer", gone)]] {
        world.cloud.set("//cloudresourcemanager.googleapis.com/projects/p7", &grants);
        world.scan();
    }
    for (flags, member) in [
        ("--member KIM@example.com --since 1h", KIM),
        ("--member corp.com --since 1h", "domain:corp.com"),
        ("--member lee@example.com", gone),
        ("--unmanaged", gone),
    ] {
        assert_eq!(each(&ask(&world, "grants", flags)["grants"], "member"), [member], "{flags}");
    }
    assert_eq!(ask(&world, "grants", "--member lee")["grants"], json!([]));
    assert_eq!(each(&ask(&world, "why", "lee")["holds"], "member"), [gone]);
    assert_eq!(ask(&world, "grants", "--member nobody --at 1h")["not_checked"][0]["count"], 30);
}

#[test]
fn a_cell_that_starts_like_a_formula_stays_text() {
    let world = World::for_daemon();
    world.state("app", &[member("x", "=cmd|' /c calc'!A0", "@SUM(1,2)")]);
    world.scan();
    world.cloud.set(PROJECT, &[("+1", "-2\n=3")]);
    world.scan();
    let daemon = Daemon::start(&world);
    let from_commands = ["scan", "grants", "changes"].map(|command| world.run(&[command, "--format", "csv"]).out);
    let from_routes =
        ["drift", "grants", "changes"].map(|route| daemon.call("GET", &format!("/{route}?format=csv"), &[], "").body);
    for text in from_commands.iter().chain(&from_routes) {
        let rows = Vec::from_iter(csv::Reader::from_reader(text.as_bytes()).into_records().map(Result::unwrap));
        let cells = Vec::from_iter(rows.iter().flatten());
        assert!(cells.contains(&"'+1") && !cells.iter().any(|cell| cell.starts_with(['=', '+', '-', '@'])), "{text}");
    }
}

#[test]
fn a_grant_that_was_adopted_was_still_unmanaged_before() {
    for state in ["app", "adopted"] {
        let world = with_a_past(World::new());
        let before = chrono::Utc::now().to_rfc3339();
        world.scan();
        let kept = (state == "app").then(|| member("ops", OWNER, OPS));
        world.state(state, &Vec::from_iter(kept.into_iter().chain([member("lee", OWNER, LEE)])));
        assert_eq!(world.kinds(), [""; 0]);
        for (command, flags, members) in [
            ("grants", format!("--at {before}"), &[LEE][..]),
            ("grants", format!("--since {before}"), &[LEE]),
            ("changes", "--since 1h".to_owned(), &[LEE]),
            ("grants", String::new(), &[]),
        ] {
            let answer = ask(&world, command, &format!("--unmanaged {flags}"));
            assert_eq!(each(&answer[command], "member"), members, "{state}: {command} {flags}");
        }
    }
}

#[test]
fn an_empty_answer_says_what_it_could_not_see() {
    let mut world = World::new();
    world.gcp = "projects = ['myproject']".into();
    let bucket = json!({"bucket": "b/assets", "role": "roles/storage.admin", "member": OPS});
    world.state("app", &[resource("google_storage_bucket_iam_member", "ops", bucket)]);
    world.cloud.set(PROJECT, &[(OWNER, OPS)]);
    world.scan();
    let says = |args: &str, words: &str| {
        let run = world.run(&Vec::from_iter(args.split(' ')));
        assert!(run.out.contains(words), "{args}: {run:?}");
    };
    for command in ["grants", "changes"] {
        says(&format!("{command} --actor admin"), "nothing tells who made a change");
        says(&format!("{command} --project myproject"), "so they are left out; ask for them by `scope`");
    }
    world.cloud.fail(403, "no");
    world.scan();
    for args in ["grants --member eve", "changes --member eve", "why eve"] {
        says(args, "it cannot be read");
    }
}

#[test]
fn what_was_lost_while_a_scope_was_not_watched_is_not_passed_over() {
    let mut world = World::new();
    world.state("app", &[]);
    world.cloud.set(PROJECT, &[(OWNER, OPS), (OWNER, LEE)]);
    for projects in ["'myproject'", "", "'myproject'"] {
        world.gcp = format!("projects = [{projects}]");
        world.scan();
        world.cloud.set(PROJECT, &[(OWNER, OPS)]);
    }
    assert_eq!(each(&ask(&world, "grants", "--since 1h --action removed")["grants"], "member"), [LEE]);
    for args in [&["why", "lee@example.com"][..], &["changes"]] {
        assert!(world.run(args).out.contains("it was not watched for some of the time"), "{args:?}");
    }
}

#[test]
fn a_period_with_one_time_at_both_ends_has_only_the_changes_of_that_time() {
    let world = with_a_past(World::new());
    let at = each(&ask(&world, "changes", "")["changes"], "at").remove(1);
    assert_eq!(each(&ask(&world, "changes", &format!("--since {at} --until {at}"))["changes"], "at"), [at]);
}

#[test]
fn a_grant_that_no_resource_declared_for_a_while_is_unmanaged_in_that_period() {
    let world = World::new();
    let both = [member("ops", OWNER, OPS), member("kim", OWNER, KIM)];
    world.cloud.set(PROJECT, &[(OWNER, OPS), (OWNER, KIM)]);
    for count in [2, 1, 2] {
        world.state("app", &both[..count]);
        world.scan();
    }
    assert_eq!(each(&ask(&world, "grants", "--unmanaged --since 1h")["grants"], "member"), [KIM]);
    assert_eq!(ask(&world, "grants", "--unmanaged")["grants"], json!([]));
}

#[test]
fn a_search_by_actor_tells_of_a_log_that_has_begun_to_fail() {
    let world = with_a_past(World::new());
    world.cloud.intercept(|request| request.path.ends_with("entries:list").then(|| Cloud::error(403, "no")));
    world.scan();
    assert_eq!(each(&ask(&world, "changes", "--actor bob")["not_checked"], "what"), ["audit logs"]);
}
