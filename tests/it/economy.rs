//! What is stored, downloaded and answered follows the change, and not the history or the product of two sizes.

use std::sync::{Arc, Mutex};

use serde_json::{Value, json};

use crate::support::{Daemon, PROJECT, Reply, Server, World, binding, doubts, each, member, resource};

fn user(number: usize) -> String {
    format!("user:u{number}@example.com")
}

fn on_project(project: usize, holder: &str) -> Value {
    let attributes = json!({"project": format!("p{project}"), "role": "roles/viewer", "member": holder});
    resource("google_project_iam_member", &format!("p{project}"), attributes)
}

fn grant_on_projects(world: &World, count: usize, holders: &[String]) {
    let grants: Vec<_> = holders.iter().map(|holder| ("roles/viewer", holder.as_str())).collect();
    (0..count).for_each(|project| world.cloud.set(&PROJECT.replace("myproject", &format!("p{project}")), &grants));
}

#[test]
fn only_the_newest_claims_and_policy_are_kept_whole_and_the_past_is_still_answered() {
    let (world, mut times) = (World::for_daemon().unscheduled(), Vec::new());
    for apply in 0..5 {
        let users: Vec<_> = (0..9).chain([10 + apply]).map(user).collect();
        let users: Vec<_> = users.iter().map(String::as_str).collect();
        world.state(
            "app",
            &[binding("viewers", "roles/viewer", &users), member(&format!("m{apply}"), "roles/editor", users[9])],
        );
        let grants = users.iter().map(|user| ("roles/viewer", *user)).chain([("roles/editor", users[9])]);
        world.cloud.set(PROJECT, &grants.collect::<Vec<_>>());
        assert_eq!(world.kinds(), [""; 0]);
        times.push(chrono::Utc::now().to_rfc3339_opts(chrono::SecondsFormat::Micros, true));
    }
    assert_eq!(world.count("SELECT COUNT(*) FROM content"), 2);
    let daemon = Daemon::start(&world);
    for (apply, at) in times.iter().enumerate() {
        let held = daemon.get(&format!("/grants?member={}&at={at}", user(10 + apply)));
        let declarers: Vec<_> =
            held["grants"].as_array().unwrap().iter().flat_map(|grant| each(&grant["resources"], "address")).collect();
        assert_eq!(declarers, [&format!("google_project_iam_member.m{apply}"), "google_project_iam_binding.viewers"]);
        // The member of this apply and that of the next were swapped at some time after the read.
        let marks = each(&daemon.get(&format!("/grants?member=*&at={at}"))["grants"], "uncertain");
        let count = |mark: &str| marks.iter().filter(|own| *own == mark).count();
        assert_eq!((count("false"), count("true")), if apply < 4 { (9, 4) } else { (11, 0) });
    }
}

#[test]
fn an_apply_over_many_projects_has_its_state_downloaded_once() {
    let (mut world, state) = (World::new(), Arc::new(Mutex::new(String::new())));
    let served = state.clone();
    let server = Server::start(move |_| Reply::new(200, served.lock().unwrap()));
    world.states = Some(format!("[[state]]\nname = 'app'\nurl = '{}/app'", server.url));
    for holder in [user(1), user(2)] {
        let resources: Vec<_> = (0..30).map(|project| on_project(project, &holder)).collect();
        *state.lock().unwrap() = world.state_text("app", &resources);
        grant_on_projects(&world, 30, &[holder]);
        assert_eq!(world.kinds(), [""; 0]);
    }
    assert_eq!(server.requests().len(), 2);
}

#[test]
fn grants_come_in_pages_or_streamed_whole() {
    let world = World::for_daemon().unscheduled();
    world.state("app", &(0..3).map(|project| on_project(project, &user(0))).collect::<Vec<_>>());
    grant_on_projects(&world, 3, &(0..700).map(user).collect::<Vec<_>>());
    world.scan();
    let daemon = Daemon::start(&world);
    let whole = daemon.get("/grants?member=*");
    assert_eq!((whole["grants"].as_array().unwrap().len(), doubts(&whole, "what")), (2100, Vec::new()));
    let (mut paged, mut after) = (Vec::new(), Some(String::new()));
    while let Some(cursor) = after {
        let page = daemon.get(&format!("/grants?member=*&limit=350{cursor}"));
        assert_eq!(page["grants"].as_array().unwrap().len(), 350);
        paged.extend(page["grants"].as_array().unwrap().clone());
        after = page["next"].as_str().map(|next| format!("&after={next}"));
    }
    assert!(whole["grants"] == json!(paged));
    assert_eq!(daemon.call("GET", "/grants?member=*&after=x", &[], "").status, 400);
}

#[test]
fn a_fight_of_many_owners_names_them_all_and_remembers_few_for_each_grant() {
    let world = World::new();
    world.state(
        "app",
        &(0..60).map(|number| binding(&format!("b{number}"), "roles/viewer", &[&user(number)])).collect::<Vec<_>>(),
    );
    assert_eq!(each(&world.scan()["findings"][0]["resources"], "side"), ["both"; 60]);
    assert!(world.count("SELECT MAX(LENGTH(memory)) FROM scope") < 60 * 1500);
}

#[test]
fn a_module_with_many_shared_blocks_has_its_fix_in_few_findings() {
    let world = World::new();
    let in_module = |key: usize, mut resource: Value| {
        resource["module"] = format!("module.m[\"k{key}\"]").into();
        resource
    };
    let instance = |key| {
        let buckets =
            (0..10).map(|n| resource("google_storage_bucket", &format!("b{n}"), json!({"id": format!("b{n}")})));
        buckets.chain([member("view", "roles/viewer", &user(key))]).map(move |resource| in_module(key, resource))
    };
    world.state("app", &(0..3).flat_map(instance).collect::<Vec<_>>());
    let report = world.run(&["scan", "--offline", "--format", "json"]).json();
    let fixes: Vec<_> =
        report["findings"].as_array().unwrap().iter().map(|finding| finding["fix"]["options"].to_string()).collect();
    let whole = fixes.iter().filter(|fix| fix.matches("moved {").count() >= 20).count();
    let pointing =
        fixes.iter().filter(|fix| fix.contains("The finding about module.m.google_storage_bucket.b0 has it")).count();
    assert_eq!((whole, pointing), (4, 6));
}
