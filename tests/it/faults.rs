//! None of these may lose history, invent a change or drop an alert.

use std::os::unix::process::ExitStatusExt;
use std::process::{Command, Stdio};
use std::time::Duration;

use serde_json::{Value, json};
use sqlx::{Connection, Executor};

use crate::alerts::{heard, lock_out_is_confirmed, world_with};
use crate::support::{Cloud, Daemon, PROJECT, RUNTIME, Reply, Server, World, each, eventually, installed, member};

const FIGHT: &str = "binding-vs-member";

/// The fight's kind, with its adds and removes.
pub fn score(report: &Value) -> (String, u64, u64) {
    assert_eq!(report["errors"], json!([]));
    let grant = &report["findings"][0]["grants"][0];
    (each(&report["findings"], "kind").concat(), grant["adds"].as_u64().unwrap(), grant["removes"].as_u64().unwrap())
}

/// Plays the fight with a fault before each scan, and expects what an undisturbed one gives.
fn through(world: &World, mut fault: impl FnMut(usize)) {
    world.show(FIGHT, 1);
    world.scan();
    let reports = (3..=7).map(|step| {
        world.show(FIGHT, step);
        fault(step);
        world.scan()
    });
    assert_eq!(score(&reports.collect::<Vec<_>>()[4]), ("oscillation".into(), 2, 3));
}

pub async fn connect(world: &World) -> sqlx::SqliteConnection {
    sqlx::SqliteConnection::connect(&format!("sqlite://{}", world.path("flapwatch.db").display())).await.unwrap()
}

/// A scan, started by a shell after some set-up.
fn scan_under(world: &World, shell: &str) -> Command {
    let plain = world.command(&[]);
    let mut command = Command::new("/bin/sh");
    command
        .env_clear()
        .envs(plain.get_envs().filter_map(|(name, value)| Some((name, value?))))
        .env("PATH", "/usr/bin:/bin");
    command.current_dir(world.path("")).args(["-c", &format!("{shell} \"$0\" scan")]).arg(plain.get_program());
    command
}

#[test]
fn a_scan_killed_at_any_point() {
    let world = World::new();
    through(&world, |step| {
        // This scan has stored the state and waits for the policy, so the kill is sure to land in the middle.
        let reads = world.cloud.policy_reads().len();
        world.cloud.delay_next_read(Duration::from_secs(60));
        let mut scan = world.command(&["scan"]).stdout(Stdio::null()).spawn().unwrap();
        eventually("the scan asks for the policy", || (world.cloud.policy_reads().len() > reads).then_some(()));
        scan.kill().unwrap();
        assert_eq!(scan.wait().unwrap().signal(), Some(9));
        // These land wherever they happen to.
        for attempt in 0..6 {
            let mut scan = world.command(&["scan"]).stdout(Stdio::null()).spawn().unwrap();
            std::thread::sleep(Duration::from_millis((step * 7 + attempt * 31) as u64 % 160));
            let _ = (scan.kill(), scan.wait());
        }
    });
}

#[test]
fn a_full_disk() {
    let world = World::new();
    through(&world, |step| {
        // No file may grow past this many blocks, so the write-ahead log fills up part of the way through.
        let run = World::finish(scan_under(&world, &format!("trap '' XFSZ; ulimit -f {}; exec", 40 + 12 * step)));
        assert!(run.code == 1 && run.err.contains("database"), "{run:?}");
    });
}

#[test]
fn a_cloud_that_hangs_throttles_or_sends_half_a_body() {
    let world = World::new();
    through(&world, |step| {
        let empty = Reply::new(200, json!({"etag": "ACAB", "bindings": []}));
        let mut fault = Some(match step {
            3 => Reply { delay: Duration::from_secs(60), ..empty },
            4 => Reply { cut: true, ..empty },
            5 => Reply::new(200, r#"{"etag": "ACAB", "bindings": ["#),
            _ => Cloud::error(429, "slow down").with("retry-after", 1),
        });
        world.cloud.intercept(move |request| fault.take_if(|_| request.path.ends_with("myproject:getIamPolicy")));
    });
}

#[test]
fn a_serial_that_goes_back_and_a_lineage_that_changes() {
    let world = World::new();
    through(&world, |step| {
        let mut state: Value =
            serde_json::from_slice(&std::fs::read(world.path("app/terraform.tfstate")).unwrap()).unwrap();
        (state["serial"], state["lineage"]) = (json!(10 - step), json!(format!("lineage-{}", step / 2)));
        world.write("app/terraform.tfstate", state.to_string());
    });
}

#[test]
fn a_clock_that_jumps_either_way() {
    if !installed("faketime") {
        return;
    }
    let world = World::new();
    through(&world, |step| {
        // After the scan at the true time, so that the change itself is dated rightly.
        world.scan();
        let jump = ["+500d", "-3d", "+2h", "-1h", "+40d"][step - 3];
        assert_eq!(
            World::finish(scan_under(&world, &format!("FAKETIME_DONT_FAKE_MONOTONIC=1 faketime -f {jump}"))).code,
            2
        );
    });
}

#[test]
fn a_scan_beside_the_daemon_and_a_lock_held_for_a_while() {
    let (slack, hook) = (Server::receiver(), Server::receiver());
    let world = world_with(&slack, &hook);
    world.show(FIGHT, 1);
    let daemon = Daemon::start(&world);
    through(&world, |step| {
        if step == 3 {
            lock_out_is_confirmed(&hook, &daemon);
        }
        RUNTIME.block_on(async {
            let mut db = connect(&world).await;
            db.execute("BEGIN IMMEDIATE").await.unwrap();
            tokio::time::sleep(Duration::from_millis(1200)).await;
            db.close().await.unwrap();
        });
    });
    daemon.shows(&["oscillation"]);
    assert_eq!(each(&heard(&hook, 2), "type"), ["finding.opened", "finding.worsened"]);
}

#[test]
fn a_read_that_lost_its_turn_invents_no_change() {
    let mut world = World::new().unscheduled();
    world.gcp = "projects = ['myproject']".into();
    world.scan();
    let daemon = Daemon::start(&world);
    let begin_a_slow_read = || {
        let before = world.cloud.policy_reads().len();
        world.cloud.delay_next_read(Duration::from_secs(6));
        daemon.call("POST", "/scan", &[], "");
        eventually("a read begins", || world.cloud.policy_reads().into_iter().nth(before));
    };
    begin_a_slow_read();
    // As when another process takes the turn over, and then reads a newer policy.
    RUNTIME.block_on(async { connect(&world).await.execute("DELETE FROM job").await.unwrap() });
    world.cloud.set(PROJECT, &[("roles/viewer", "user:kim@example.com")]);
    world.scan();
    begin_a_slow_read();
    daemon.drains("reads_queued");
    world.scan();
    assert_eq!(each(&daemon.get("/changes")["changes"], "action"), ["added"]);
}

#[test]
fn a_worker_that_panics() {
    let (slack, hook) = (Server::receiver(), Server::receiver());
    let mut world = world_with(&slack, &hook);
    world.env.push(("FLAPWATCH_TEST_PANIC", "1".into()));
    world.show(FIGHT, 3);
    let daemon = Daemon::start(&world);
    assert_eq!(heard(&hook, 1)[0]["data"]["kind"], "conflict");
    assert_eq!(daemon.log().contains("panicked; starting again"), cfg!(debug_assertions));
}

#[test]
fn a_database_from_a_newer_release_is_refused_untouched() {
    let world = World::new();
    world.show(FIGHT, 3);
    world.scan();
    RUNTIME.block_on(async {
        let mut db = connect(&world).await;
        db.execute("INSERT INTO _sqlx_migrations VALUES (9999, 'later', CURRENT_TIMESTAMP, 1, x'00', 0)")
            .await
            .unwrap();
        db.close().await.unwrap();
    });
    let (before, run) = (world.database_text(), world.run(&["scan"]));
    assert!(run.code == 1 && run.err.contains("newer flapwatch") && world.database_text() == before, "{run:?}");
}

#[test]
fn what_is_over_a_limit_is_refused_within_a_cap_on_memory_and_time() {
    let world = World::new();
    world.state("app", &[member("view", "roles/viewer", "user:kim@example.com")]);
    world.write("app/main.tf", format!("x = {}", "[".repeat(100_000)));
    world.write(
        "deep/terraform.tfstate",
        format!(
            r#"{{"format_version": "1.0", "values": {{"root_module": {}"#,
            r#"{"child_modules": ["#.repeat(100_000)
        ),
    );
    world.write("huge/terraform.tfstate", "");
    std::fs::File::options().write(true).open(world.path("huge/terraform.tfstate")).unwrap().set_len(2 << 30).unwrap();
    world.cloud.intercept(|request| request.path.ends_with("Policy").then(|| Reply::new(200, " ".repeat(65 << 20))));
    let run = World::finish(scan_under(&world, "ulimit -d 400000; ulimit -t 20; exec"));
    for said in ["main.tf: line 1 does not parse", "cannot read state:deep", "limit of 1024 MB", "limit of 64 MB"] {
        assert!(
            run.code == 1 && run.out.split_whitespace().collect::<Vec<_>>().join(" ").contains(said),
            "{said}: {run:?}"
        );
    }
}

#[test]
fn a_backup_taken_beside_the_daemon_restores_everything() {
    let (world, restored) = (World::for_daemon(), World::for_daemon());
    through(&world, |_| ());
    let _daemon = Daemon::start(&world);
    let file = restored.path("flapwatch.db").display().to_string();
    assert_eq!([world.run(&["backup", &file]).code, world.run(&["backup", &file]).code], [0, 1]);
    restored.show(FIGHT, 7);
    assert_eq!(score(&restored.scan()), ("oscillation".into(), 2, 3));
}
