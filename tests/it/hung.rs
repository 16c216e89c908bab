//! A source or a destination that hangs holds up nothing else.
//!
//! No test here times anything. Each shows that the alert came before the hung calls had even been given up.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use serde_json::json;

use crate::alerts::{heard, world_with};
use crate::support::{Daemon, PROJECT, Reply, Server, World, binding, each, eventually, member, resource};

const KIM: &str = "user:kim@example.com";

fn never() -> Reply {
    Reply { delay: Duration::from_hours(1), ..Reply::new(200, "") }
}

fn failing(daemon: &Daemon) -> Vec<String> {
    each(&daemon.get("/drift")["errors"], "source")
}

#[test]
fn states_and_listings_that_hang_silence_no_other_and_then_show_as_failing() {
    let (slack, hook, hangs) = (Server::receiver(), Server::receiver(), Arc::new(AtomicBool::new(false)));
    let (mut world, is_hung) = (world_with(&slack, &hook), hangs.clone());
    let server =
        Server::start(move |request| match request.path.starts_with("/bucket") || is_hung.load(Ordering::Relaxed) {
            true => never(),
            false => Reply::new(200, json!({"version": 4, "lineage": request.path, "resources": []})),
        });
    let remote = (0..40).map(|number| format!("[[state]]\nname = 'r{number}'\nurl = '{}/{number}'\n", server.url));
    let bucket = format!("[[state]]\nname = 'bucket'\nurl = 'gs://bucket/'\nendpoint = '{}'\n", server.url);
    world.states.get_or_insert_default().extend(remote.chain([bucket]));
    world.state("app", &[member("view", "roles/viewer", KIM)]);
    world.cloud.set(PROJECT, &[("roles/viewer", KIM)]);
    let daemon = Daemon::start(&world);
    daemon.catch_up();
    eventually("the listing shows as failing", || failing(&daemon).pop());

    hangs.store(true, Ordering::Relaxed);
    world.state("base", &[binding("viewers", "roles/viewer", &[])]);
    assert_eq!(heard(&hook, 1)[0]["data"]["kind"], "conflict");
    assert_eq!(failing(&daemon), ["listing:bucket"]);
    eventually("the states show as failing", || (failing(&daemon).len() > 8).then_some(()));
}

#[test]
fn a_service_that_hangs_silences_no_other() {
    let (slack, hook) = (Server::receiver(), Server::receiver());
    let mut world = world_with(&slack, &hook);
    world.gcp = "projects = ['myproject']\nreads_per_minute = 60000\naudit = false".into();
    world.config.insert_str(0, "concurrent_reads = 4\n");
    let buckets = (0..30).map(|number| {
        resource(
            "google_storage_bucket_iam_binding",
            &format!("b{number}"),
            json!({"bucket": format!("b/b{number}"), "role": "r"}),
        )
    });
    world.state("app", &buckets.collect::<Vec<_>>());
    world.scan();
    world.cloud.intercept(|request| request.path.starts_with("/storage/").then(never));
    let (before, daemon) = (world.cloud.policy_reads().len(), Daemon::start(&world));
    eventually("the reads hang", || (world.cloud.policy_reads().len() > before + 4).then_some(()));
    world.cloud.set(PROJECT, &[("roles/owner", KIM)]);
    assert_eq!(heard(&hook, 1)[0]["data"]["cause"], "appeared");
    assert_eq!(failing(&daemon), [""; 0]);
    eventually("the buckets show as failing", || failing(&daemon).pop());
}

#[test]
fn a_destination_that_hangs_holds_up_no_other_and_leaves_nothing_once_removed() {
    let (slack, hook) = (Server::start(|_| never()), Server::receiver());
    let mut world = world_with(&slack, &hook);
    world.state("app", &(0..20).map(|n| member(&format!("m{n}"), &format!("roles/r{n}"), KIM)).collect::<Vec<_>>());
    let daemon = Daemon::start(&world);
    heard(&hook, 20);
    drop(daemon);
    let letters = |world: &World| world.count("SELECT COUNT(*) FROM outbox WHERE destination LIKE 'slack:%'");
    assert_eq!(letters(&world), 20);
    world.config = World::for_daemon().config;
    let _daemon = Daemon::start(&world);
    eventually("its letters are dropped", || {
        (letters(&world) + world.count("SELECT COUNT(*) FROM told") == 0).then_some(())
    });
}
