use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use serde_json::json;

use crate::support::{Daemon, PROJECT, Reply, Server, World, binding, each, member, resource};

const KIM: &str = "user:kim@example.com";
const LEE: &str = "user:lee@example.com";

fn fighting() -> World {
    let mut world = World::new();
    world.states = Some("[[state]]\nname = 'all'\nurl = '**/terraform.tfstate'\nexclude = ['sandbox-*']".into());
    world.state("app", &[member("view", "roles/viewer", KIM)]);
    world.state("base", &[binding("viewers", "roles/viewer", &[])]);
    world
}

#[test]
fn a_bad_state_names_the_file_and_the_cause_and_changes_no_finding() {
    let world = fighting();
    let before = each(&world.scan()["findings"], "id");
    for (content, cause) in [
        ("", "empty"),
        (r#"{"version": 4, "resources": [{"mode": "man"#, "cut short"),
        (r#"{"serial": 2, "encrypted_data": "hunter2", "encryption_version": "v0"}"#, "encrypted"),
        (r#"{"version": 3, "modules": []}"#, "format 3"),
        (r#"{"version": 4, "resources": "hunter2"}"#, "not a Terraform state"),
        ("password = hunter2", "not a Terraform state"),
        ("{}", "not a Terraform state"),
    ] {
        world.write("base/terraform.tfstate", content);
        let run = world.run(&["scan", "--format", "json"]);
        let (report, message) = (run.json(), each(&run.json()["errors"], "message").concat());
        assert_eq!((run.code, each(&report["findings"], "id")), (1, before.clone()));
        assert!(message.contains("base/terraform.tfstate") && message.contains(cause), "{message}");
        assert!(!(run.out + &run.err + &world.database_text()).contains("hunter2"));
    }
}

#[test]
fn a_state_as_windows_saves_it_reads_the_same() {
    let world = fighting();
    let clean = std::fs::read_to_string(world.path("base/terraform.tfstate")).unwrap();
    let marked = format!("\u{feff}{}\r\n", clean.replace(",", ",\r\n"));
    for bytes in [marked.clone().into_bytes(), marked.encode_utf16().flat_map(u16::to_le_bytes).collect()] {
        world.write("base/terraform.tfstate", bytes);
        let report = world.scan();
        assert_eq!((each(&report["findings"], "kind"), &report["errors"]), (vec!["conflict".into()], &json!([])));
    }
}

#[test]
fn nothing_of_another_resource_is_kept() {
    let world = fighting();
    world.state("db", &[resource("google_sql_user", "root", json!({"password": "hunter2", "role": "hunter2"}))]);
    let run = world.run(&["scan", "--format", "json"]);
    assert_eq!((run.code, &run.json()["errors"]), (2, &json!([])));
    let database = world.database_text();
    assert!(database.contains("all/db") && database.contains(KIM));
    assert!(!(run.out + &run.err + &database).contains("hunter2"));
}

#[test]
fn patterns_skip_backend_settings_and_exclusions() {
    let world = fighting();
    world.write("app/.terraform/terraform.tfstate", r#"{"version": 3, "backend": {}}"#);
    world.write("sandbox-kim/terraform.tfstate", "junk");
    let report = world.scan();
    assert_eq!(report["errors"], json!([]));
    assert_eq!(each(&report["findings"][0]["resources"], "state"), ["all/app", "all/base"]);
}

#[test]
fn a_state_is_dropped_after_two_listings_without_it_and_never_by_an_empty_one() {
    let world = fighting();
    world.cloud.set(PROJECT, &[("roles/viewer", KIM)]);
    world.scan();
    let kept = std::fs::read(world.path("app/terraform.tfstate")).unwrap();
    ["app", "base"].iter().for_each(|name| std::fs::remove_dir_all(world.path(name)).unwrap());
    for _ in 0..3 {
        assert_eq!(each(&world.scan()["errors"], "source"), ["listing:all"]);
    }
    world.write("app/terraform.tfstate", kept);
    assert_eq!(world.kinds(), ["conflict"]);
    assert_eq!(world.kinds(), [""; 0]);
}

#[test]
fn a_state_that_moves_keeps_its_fight() {
    let world = fighting();
    let before = world.scan()["findings"][0].clone();
    std::fs::rename(world.path("base"), world.path("platform")).unwrap();
    let report = world.scan();
    assert_eq!((&report["errors"], &report["findings"][0]["first_seen"]), (&json!([]), &before["first_seen"]));
    assert_eq!(each(&report["findings"][0]["resources"], "state"), ["all/app", "all/platform"]);
}

#[test]
fn while_a_state_has_never_been_read_unmanaged_has_a_caveat() {
    let world = World::new();
    world.state("app", &[member("view", "roles/viewer", KIM)]);
    world.write("other/terraform.tfstate", "");
    world.cloud.set(PROJECT, &[("roles/viewer", KIM), ("roles/editor", KIM)]);
    assert!(world.scan()["findings"][0]["caveat"].is_string());
    world.state("other", &[]);
    assert!(world.scan()["findings"][0]["caveat"].is_null());
}

#[test]
fn so_it_has_while_the_first_pass_is_still_on_its_way_to_a_state() {
    let (mut world, is_slow) = (World::for_daemon(), Arc::new(AtomicBool::new(true)));
    let (state, slow) = (world.state_text("slow", &[member("edit", "roles/editor", KIM)]), is_slow.clone());
    let server = Server::start(move |_| Reply {
        delay: Duration::from_secs(if slow.load(Ordering::Relaxed) { 60 } else { 0 }),
        ..Reply::new(200, &state)
    });
    *world.states.as_mut().unwrap() += &format!("[[state]]\nname = 'slow'\nurl = '{}/state'", server.url);
    world.state("app", &[member("view", "roles/viewer", KIM)]);
    world.cloud.set(PROJECT, &[("roles/viewer", KIM), ("roles/editor", KIM)]);
    let daemon = Daemon::start(&world);
    assert!(daemon.shows(&["unmanaged"])["findings"][0]["caveat"].is_string());
    is_slow.store(false, Ordering::Relaxed);
    daemon.shows(&[]);
}

#[test]
fn one_odd_resource_costs_only_itself_and_its_last_claim_stands() {
    let world = fighting();
    let before = each(&world.scan()["findings"], "id");
    let mut no_instances = member("empty", "roles/viewer", KIM);
    no_instances["instances"] = json!(null);
    for attributes in [json!({"role": ["hunter2"]}), json!({"role": "roles/viewer", "member": KIM}), json!(null)] {
        let odd = resource("google_project_iam_member", "view", attributes);
        world.state("app", &[odd, no_instances.clone(), member("edit", "roles/editor", KIM)]);
        let run = world.run(&["scan", "--format", "json"]);
        let report = run.json();
        assert_eq!((run.code, each(&report["findings"], "kind")), (2, vec!["conflict".into(), "missing".into()]));
        assert_eq!(report["findings"][0]["id"], before[0]);
        assert!(each(&report["not_checked"], "what").contains(&"google_project_iam_member.view".into()));
        assert!(!run.out.contains("hunter2"));
    }
}

#[test]
fn a_renamed_state_keeps_the_ids_and_mutes_of_the_findings_that_name_it() {
    let world = World::for_daemon();
    let mut keyed = member("keyed", "", "");
    let instance =
        |who, role| json!({"index_key": who, "attributes": {"project": "myproject", "role": role, "member": who}});
    keyed["instances"] = json!([instance(KIM, "roles/a"), instance(LEE, "roles/b")]);
    let held = [("roles/a", KIM), ("roles/b", LEE), ("roles/editor", KIM)];
    world.cloud.set(PROJECT, &held);
    world.state("app", std::slice::from_ref(&keyed));
    world.scan();
    world.state("app", &[keyed, binding("editors", "roles/editor", &[LEE])]);
    world.cloud.set(PROJECT, &[held[0], held[1], ("roles/editor", LEE)]);
    world.scan();
    let daemon = Daemon::start(&world);
    let ids = each(&daemon.shows(&["revoked", "unstable_key"])["findings"], "id");
    for id in &ids {
        let (json, body) = ([("content-type", "application/json")], r#"{"reason": "known", "for": "1d"}"#);
        assert_eq!(daemon.call("PUT", &format!("/drift/{id}/mute"), &json, body).status, 200);
    }
    daemon.stop();
    std::fs::rename(world.path("app"), world.path("platform")).unwrap();
    let report = world.scan();
    assert_eq!(each(&report["findings"], "id"), ids);
    for finding in report["findings"].as_array().unwrap() {
        assert_eq!(
            (&finding["mute"]["reason"], &finding["resources"][0]["state"]),
            (&json!("known"), &json!("platform"))
        );
    }
}

#[test]
fn a_state_can_be_piped_in_as_pulled_or_as_shown() {
    let world = World::new();
    let shown = |mut resource: serde_json::Value| {
        resource["values"] = resource["instances"][0]["attributes"].take();
        resource["index"] = "a".into();
        resource
    };
    let (owner, other) = (binding("viewers", "roles/viewer", &[]), member("view", "roles/viewer", KIM));
    world.write("pulled", world.state_text("x", &[owner.clone(), other.clone()]));
    let module = json!({"address": "module.app", "resources": [shown(other)]});
    let values = json!({"root_module": {"resources": [shown(owner)], "child_modules": [module]}});
    world.write("shown", json!({"format_version": "1.0", "values": values}).to_string());
    for (file, address) in
        [("pulled", "google_project_iam_member.view"), ("shown", "module.app.google_project_iam_member.view[\"a\"]")]
    {
        let mut command = world.command(&["scan", "--state", "-", "--offline", "--format", "json"]);
        command.stdin(std::fs::File::open(world.path(file)).unwrap());
        assert_eq!(World::finish(command).json()["findings"][0]["resources"][1]["address"], address);
    }
}

#[test]
fn a_pattern_finds_the_other_workspaces_of_a_local_state() {
    let mut world = fighting();
    world.states = Some("[[state]]\nurl = '*/terraform.tfstate'".into());
    world.state("app/terraform.tfstate.d/prod", &[member("view", "roles/viewer", KIM)]);
    assert_eq!(each(&world.scan()["findings"][0]["resources"], "state"), ["app", "app:prod", "base"]);
}

#[test]
fn the_verdict_waits_for_an_applys_lock_but_not_for_a_plans_or_a_stale_one() {
    for (operation, created, kinds) in [
        ("OperationTypeApply", json!(chrono::Utc::now()), &[][..]),
        ("OperationTypePlan", json!(chrono::Utc::now()), &["missing"]),
        ("OperationTypeApply", json!("2020-01-01T00:00:00Z"), &["missing"]),
    ] {
        let world = World::new();
        world.state("app", &[member("view", "roles/viewer", KIM)]);
        world.cloud.set(PROJECT, &[("roles/viewer", KIM)]);
        world.scan();
        world
            .write("app/.terraform.tfstate.lock.info", json!({"Operation": operation, "Created": created}).to_string());
        world.cloud.set(PROJECT, &[]);
        let report = world.scan();
        assert_eq!(each(&report["findings"], "kind"), kinds, "{operation} {created}");
        assert_eq!(report["not_checked"].to_string().contains("holds its lock"), kinds.is_empty());
        std::fs::remove_file(world.path("app/.terraform.tfstate.lock.info")).unwrap();
        assert_eq!(world.kinds(), ["missing"]);
    }
}

#[test]
fn a_failed_read_does_not_forget_a_lock() {
    let world = World::new();
    world.state("app", &[member("view", "roles/viewer", KIM)]);
    world.cloud.set(PROJECT, &[("roles/viewer", KIM)]);
    world.scan();
    let lock = json!({"Operation": "OperationTypeApply", "Created": chrono::Utc::now()});
    world.write("app/.terraform.tfstate.lock.info", lock.to_string());
    world.cloud.set(PROJECT, &[]);
    world.scan();
    std::fs::File::options().write(true).open(world.path("app/terraform.tfstate")).unwrap().set_len(2 << 30).unwrap();
    let report = world.scan();
    assert_eq!(each(&report["errors"], "source"), ["state:app"]);
    assert!(report["not_checked"].to_string().contains("holds its lock"), "{report}");
    // Here the lock is seen to be gone, though the state makes no sense.
    world.write("app/terraform.tfstate", "{");
    std::fs::remove_file(world.path("app/.terraform.tfstate.lock.info")).unwrap();
    assert!(!world.scan()["not_checked"].to_string().contains("holds its lock"));
}

#[test]
fn a_state_over_the_limit_is_refused() {
    let mut world = fighting();
    world.config = "max_state_mb = 1".into();
    world.write("base/terraform.tfstate", vec![b' '; (1 << 20) + 1]);
    assert!(each(&world.scan()["errors"], "message")[0].contains("limit of 1 MB"));
}
