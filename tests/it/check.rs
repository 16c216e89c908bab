use serde_json::{Value, json};

use crate::support::{Daemon, PROJECT, Server, World, binding, each, member, write_plan};

const KIM: &str = "user:kim@example.com";

fn refused() -> World {
    let world = World::new();
    world.show("binding-vs-member", 2);
    world
}

#[test]
fn a_refusal_in_each_format() {
    let world = refused();
    for format in ["text", "markdown", "sarif"] {
        let run = world.check("app", &["--format", format]);
        assert_eq!(run.code, 2);
        insta::assert_snapshot!(format, run.out.replace(env!("CARGO_PKG_VERSION"), "VERSION"));
    }
    assert!(!world.path("flapwatch.db").exists());
}

#[test]
fn an_old_fight_blocks_nobody_and_a_fix_is_listed() {
    let world = World::new();
    world.show("plan-beside-old-fight", 3);
    let run = world.check("payments", &["--format", "json"]);
    assert_eq!((run.code, each(&run.json()["findings"], "effect")), (0, vec!["existing".into()]));
    let world = World::new();
    world.show("fight-fixed", 7);
    assert_eq!(each(&world.check("app", &["--format", "json"]).json()["fixed"], "kind"), ["conflict"]);
}

#[test]
fn what_a_targeted_plan_leaves_out_still_counts_and_a_destroy_ends_a_fight() {
    let (world, owner, other) =
        (World::new(), binding("viewers", "roles/viewer", &[]), member("view", "roles/viewer", KIM));
    world.state("app", std::slice::from_ref(&owner));
    write_plan(&world, std::slice::from_ref(&owner), &[(other.clone(), "create")]);
    assert_eq!(each(&world.check("app", &["--format", "json"]).json()["findings"], "cause"), ["binding_vs_member"]);
    world.state("app", &[owner.clone(), other.clone()]);
    write_plan(&world, &[owner, other.clone()], &[(other, "delete")]);
    let report = world.check("app", &["--format", "json"]).json();
    assert_eq!((&report["findings"], each(&report["fixed"], "kind")), (&json!([]), vec!["conflict".into()]));
}

#[test]
fn an_unreadable_source_is_an_error_only_where_the_plan_touches_it_and_a_new_scope_is_empty() {
    let (world, grant) = (World::new(), member("view", "roles/viewer", KIM));
    let project = crate::support::resource("google_project", "new", json!({"project_id": "myproject"}));
    world.write("other/terraform.tfstate", "");
    world.cloud.fail(403, "denied");
    write_plan(&world, &[], &[(grant.clone(), "create")]);
    assert_eq!(
        each(&world.check("app", &["--format", "json"]).json()["errors"], "source"),
        [format!("scope:{PROJECT}")]
    );
    write_plan(&world, &[], &[(project, "create"), (grant, "create")]);
    let run = world.check("app", &["--format", "json"]);
    assert!(run.code == 0 && each(&run.json()["not_checked"], "what").contains(&"state:other".into()), "{run:?}");
}

#[test]
fn the_wrong_file_or_name_gets_the_way_to_the_right_one() {
    let world = refused();
    assert!(world.run(&["check", "app/plan.json", "--as", "ap"]).err.contains("the names are: app"));
    for (content, said) in [
        ("PK\u{3}\u{4}", "binary plan; `terraform show -json"),
        (r#"{"version": 4, "resources": []}"#, "a state, not a plan"),
        (r#"{"format_version": "1.0", "values": {}}"#, "a state, not a plan"),
        ("{\"@level\": \"info\"}\n{\"@level\": \"info\"}\n", "the log that `terraform plan -json` prints"),
        (r#"{"planned_values": {}, "errored": true}"#, "planning failed"),
        (r#"{"planned_values": {}, "resource_changes": "hunter2"}"#, "not a plan in JSON"),
    ] {
        world.write("app/plan.json", content);
        let run = world.check("app", &[]);
        assert!(run.code == 1 && run.err.contains(said) && !run.err.contains("hunter2"), "{run:?}");
    }
}

#[test]
fn a_daemon_gives_the_same_answer_and_is_sent_only_claims() {
    let mut world = refused();
    let mut plan: Value = serde_json::from_slice(&std::fs::read(world.path("app/plan.json")).unwrap()).unwrap();
    let secret = json!({"mode": "managed", "type": "google_sql_user", "name": "root", "change": {"actions": ["create"], "after": {"name": "hunter2"}}});
    plan["resource_changes"].as_array_mut().unwrap().push(secret);
    world.write("app/plan.json", plan.to_string());
    world.env.push(("FLAPWATCH_READ_TOKEN", "read".into()));
    let (daemon, listener) = (Daemon::start(&world), Server::receiver());
    let alone = world.check("app", &[]);
    let asked = crate::support::eventually("the daemon has read the state", || {
        Some(world.check("app", &["--server", &daemon.url])).filter(|run| run.code == 2)
    });
    assert_eq!(asked.out, alone.out);
    world.check("app", &["--server", &listener.url]);
    let sent = &listener.requests()[0].body;
    assert!(sent.contains("dsp-records") && !sent.contains("hunter2") && !sent.contains("resource \\\""), "{sent}");
}

#[test]
fn a_plan_that_adds_the_member_to_the_owner_ends_the_conflict() {
    let world = World::new();
    world.state("app", &[binding("viewers", "roles/viewer", &[])]);
    world.state("other", &[member("view", "roles/viewer", KIM)]);
    write_plan(&world, &[], &[(binding("viewers", "roles/viewer", &[KIM]), "create")]);
    let report = world.check("app", &["--format", "json"]).json();
    assert_eq!([each(&report["findings"], "kind"), each(&report["fixed"], "kind")], [["duplicate"], ["conflict"]]);
}

#[test]
fn a_lock_on_another_state_lets_no_harm_through() {
    let world = World::new();
    world.show("naive-fix", 3);
    let lock = json!({"Operation": "OperationTypeApply", "Created": chrono::Utc::now()});
    world.write("app/.terraform.tfstate.lock.info", lock.to_string());
    let run = world.check("infra", &["--format", "json"]);
    assert_eq!((run.code, each(&run.json()["findings"], "kind")), (2, vec!["missing".into()]));
    assert!(each(&run.json()["not_checked"], "what").contains(&"state app".into()), "{run:?}");
}

#[test]
fn a_refusal_names_the_resource_of_the_plan_that_does_the_harm() {
    for (case, step, workspace, said) in [
        ("naive-fix", 3, "infra", "destroying google_project_iam_binding.tokens takes roles/"),
        ("azure-already-exists", 2, "app", "so creating it in azurerm_role_assignment."),
    ] {
        let world = World::new();
        world.show(case, step);
        let summaries = each(&world.check(workspace, &["--format", "json"]).json()["findings"], "summary");
        assert!(summaries[0].contains(said), "{summaries:?}");
    }
}

#[test]
fn the_advice_against_a_destroy_fits_what_the_plan_does() {
    let (bob, by_blocks) = ("user:bob@example.com", "after a `moved` one if its block stays");
    let view = |name, who| member(name, "roles/viewer", who);
    let prior = [view("a", KIM), view("b", bob)];
    for (changes, said) in [
        (vec![(view("a", KIM), "delete")], by_blocks),
        (vec![(view("a", KIM), "delete"), (view("new", KIM), "create")], by_blocks),
        (vec![(view("a", bob), "delete create"), (view("b", KIM), "delete create")], "add a `moved` block"),
        (vec![(view("a", KIM), "create delete")], "Take `create_before_destroy` off google_project_iam_member.a,"),
    ] {
        let world = World::new();
        world.cloud.set(PROJECT, &[("roles/viewer", KIM), ("roles/viewer", bob)]);
        world.state("app", &prior);
        world.state("other", &[view("twin", KIM)]);
        write_plan(&world, &prior, &changes);
        let report = world.check("app", &["--format", "json"]).json();
        let missing = report["findings"].as_array().unwrap().iter().find(|finding| finding["kind"] == "missing");
        assert!(missing.unwrap()["fix"].to_string().contains(said), "{report:#}");
    }
}
