//! What whoever runs flapwatch relies on: reloads, backups, and faults that cost only themselves.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use serde_json::json;
use sqlx::Executor;

use crate::faults::connect;
use crate::support::{
    Cloud, Daemon, PROJECT, Process, RUNTIME, Reply, Server, World, binding, each, eventually, member, resource,
};

const KIM: &str = "user:kim@example.com";

fn execute(world: &World, sql: &'static str) {
    RUNTIME.block_on(async { connect(world).await.execute(sql).await.unwrap() });
}

fn errors(daemon: &Daemon) -> Vec<String> {
    each(&daemon.get("/drift")["errors"], "source")
}

#[test]
fn a_changed_config_is_taken_and_a_bad_one_is_refused_in_plain_sight() {
    let world = World::for_daemon();
    world.state("app", &[member("view", "roles/viewer", KIM)]);
    let daemon = Daemon::start(&world);
    daemon.shows(&["missing"]);
    let good = std::fs::read_to_string(world.path("flapwatch.toml")).unwrap();
    world.write("flapwatch.toml", format!("{good}\n[[ignore]]\nmatch.knid = 'missing'\n"));
    let error = eventually("it is refused", || each(&daemon.get("/drift")["errors"], "message").pop());
    assert!(error.contains("the last one stays") && error.contains("knid"), "{error}");
    daemon.catch_up();
    world.write("flapwatch.toml", format!("{good}\n[[ignore]]\nmatch.kind = 'missing'\n"));
    daemon.shows(&[]);
    assert_eq!(errors(&daemon), [""; 0]);
    daemon.signal("HUP");
    eventually("it reloads again", || (daemon.log().matches("reloading").count() == 2).then_some(()));
    daemon.catch_up();
}

#[test]
fn a_slow_download_does_not_overwrite_a_newer_state() {
    let mut world = World::new();
    let [old, new] = [&[binding("none", "roles/viewer", &[]), member("view", "roles/viewer", KIM)][..], &[]]
        .map(|resources| Reply::new(200, world.state_text("app", resources)));
    let is_first = AtomicBool::new(true);
    let server = Server::start(move |_| match is_first.swap(false, Ordering::Relaxed) {
        true => Reply { delay: Duration::from_secs(2), ..old.clone() },
        false => new.clone(),
    });
    world.states = Some(format!("[[state]]\nurl = '{}/app'", server.url));
    let slow = Process::start(&mut world.command(&["scan", "--offline", "--fail-on", "never"]));
    eventually("the download begins", || server.requests().pop());
    assert_eq!(world.run(&["scan", "--offline"]).code, 0);
    slow.succeeds();
    assert_eq!(world.count("SELECT serial FROM state"), 2);
}

#[test]
fn a_scope_that_cannot_be_judged_is_named_and_costs_only_itself() {
    let world = World::new();
    let fight = |project: &str| {
        [("binding", "members", json!([])), ("member", "member", json!(KIM))].map(|(kind, key, value)| {
            resource(
                &format!("google_project_iam_{kind}"),
                project,
                json!({"project": project, "role": "r", key: value}),
            )
        })
    };
    let scan = || world.run(&["scan", "--offline", "--format", "json"]).json();
    world.state("app", &fight("a"));
    scan();
    execute(&world, "UPDATE scope SET memory = '{\"contests\": 1}' WHERE name LIKE '%/a'");
    world.state("app", &[fight("a"), fight("b")].concat());
    let report = scan();
    assert_eq!(each(&report["findings"], "kind"), ["conflict"; 2]);
    assert_eq!(each(&report["errors"], "source"), ["verdict://cloudresourcemanager.googleapis.com/projects/a"]);
    execute(&world, "UPDATE scope SET memory = '{}', dirty = 1");
    assert_eq!(scan()["errors"], json!([]));
}

#[test]
fn a_database_that_takes_no_write_fails_readiness_and_is_told_without_one() {
    let (mut world, hook) = (World::for_daemon(), Server::receiver());
    world.config = format!("failing_after = '1s'\n{}[[webhook]]\nurl = '{}'\n", world.config, hook.url);
    world.state("app", &[]);
    let daemon = Daemon::start(&world);
    let told = |count: usize| eventually("it is told", || hook.requests().get(count - 1).map(|own| own.json()));
    execute(&world, "ALTER TABLE job RENAME TO away");
    assert_eq!(
        (&told(1)["type"], &told(1)["data"]["source"]),
        (&json!("source.failing"), &json!("database:flapwatch"))
    );
    assert_eq!(
        (daemon.call("GET", "/readyz", &[], "").status, errors(&daemon)),
        (503, vec!["database:flapwatch".into()])
    );
    execute(&world, "ALTER TABLE away RENAME TO job");
    assert_eq!(told(2)["type"], "source.recovered");
    assert_eq!(daemon.call("GET", "/readyz", &[], "").status, 200);
}

#[test]
fn a_command_that_only_reads_leaves_an_old_database_as_it_is() {
    let world = World::new();
    world.write("flapwatch.db", std::fs::read(World::fixture("format-1/every-key.db")).unwrap());
    let format = || world.count("SELECT MAX(version) FROM _sqlx_migrations");
    for args in [&["why", "kim"][..], &["changes"], &["grants"], &["backup", "before.db"]] {
        assert_eq!((world.run(args).code, format()), (0, 1), "{args:?}");
    }
    std::fs::rename(world.path("before.db"), world.path("flapwatch.db")).unwrap();
    assert_eq!(format(), 1);
    world.state("app", &[]);
    let both = [(); 2].map(|()| Process::start(&mut world.command(&["scan", "--offline", "--fail-on", "never"])));
    both.into_iter().for_each(Process::succeeds);
    assert!(format() > 1);
}

#[test]
fn a_damaged_database_is_refused_and_leaves_no_backup() {
    let world = World::new();
    world.write("flapwatch.db", [7; 8192]);
    for args in [&["grants"][..], &["backup", "copy.db"]] {
        let run = world.run(args);
        assert!(run.code == 1 && run.err.contains("not a database"), "{run:?}");
    }
    assert!(!world.path("copy.db").exists());
}

#[test]
fn a_request_for_a_scan_lists_a_folder_that_has_just_failed() {
    let (mut world, is_refused) = (World::new().unscheduled(), Arc::new(AtomicBool::new(true)));
    world.gcp = "folders = ['7']".into();
    let refuses = is_refused.clone();
    world.cloud.intercept(move |request| {
        let projects = json!({"projects": [{"projectId": "myproject", "state": "ACTIVE"}]});
        let answer =
            if refuses.load(Ordering::Relaxed) { Cloud::error(403, "denied") } else { Reply::new(200, projects) };
        (request.param("parent") == "folders/7").then_some(answer)
    });
    world.cloud.set(PROJECT, &[("roles/owner", "allUsers")]);
    let daemon = Daemon::start(&world);
    eventually("it fails", || errors(&daemon).pop());
    is_refused.store(false, Ordering::Relaxed);
    daemon.call("POST", "/scan", &[], "");
    daemon.shows(&["unmanaged"]);
}

#[test]
fn a_scan_that_could_read_no_policy_does_not_pass() {
    let world = World::new();
    let attachment = json!({"role": "api", "policy_arn": "arn:aws:iam::111122223333:policy/read"});
    world.state("app", &[resource("aws_iam_role_policy_attachment", "read", attachment)]);
    assert_eq!([&["scan"][..], &["scan", "--offline"]].map(|args| world.run(args).code), [1, 0]);
}
