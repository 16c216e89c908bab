//! Several plans at once, the net change in access, and the fix for what only a plan shows.

use serde_json::{Value, json};

use crate::support::estate::{APP, KIM, OPS, ROLE};
use crate::support::{Daemon, PROJECT, World, binding, each, edit_plan, member, write_plan, write_plan_of};

const DEPLOY: &str = "serviceAccount:deploy@myproject.iam.gserviceaccount.com";
const BOTH: [&str; 4] = ["--plan", "base=base/plan.json", "--plan", "app=app/plan.json"];

fn check(world: &World, more: &[&str]) -> (i32, Value) {
    let run = world.run(&[&["check", "--format", "json"], more].concat());
    (run.code, run.json())
}

#[test]
fn two_plans_that_pass_alone_fail_together_here_and_on_a_daemon() {
    let world = World::for_daemon();
    write_plan_of(&world, "base", &[], &[(binding("run", ROLE, &[OPS]), "create")]);
    write_plan(&world, &[], &[(member("kim", ROLE, KIM), "create")]);
    let daemon = Daemon::start(&world);
    for server in [&[][..], &["--server", &daemon.url]] {
        for alone in BOTH.chunks(2) {
            assert_eq!(check(&world, &[alone, server].concat()).0, 0);
        }
        let (code, report) = check(&world, &[&BOTH, server].concat());
        assert_eq!((code, each(&report["findings"], "cause")), (2, vec!["binding_vs_member".into()]));
        assert_eq!(each(&report["access"]["gains"], "member"), [OPS, KIM]);
    }
}

#[test]
fn a_grant_that_moves_between_two_roots_is_a_race_and_its_fix_forgets_the_old_one() {
    let (world, kim) = (World::new(), member("kim", ROLE, KIM));
    world.cloud.set(PROJECT, &[(ROLE, KIM)]);
    world.state("base", std::slice::from_ref(&kim));
    world.write("base/main.tf", "# Nothing is left.\n");
    write_plan_of(&world, "base", std::slice::from_ref(&kim), &[(kim.clone(), "delete")]);
    write_plan(&world, &[], &[(kim, "create")]);
    let (_, report) = check(&world, &BOTH);
    assert_eq!(each(&report["findings"], "cause"), ["destroy_races_create"]);
    let run = world.run(&[&["fix", report["findings"][0]["id"].as_str().unwrap(), "--write"], &BOTH[..]].concat());
    assert!(
        world.read("base/main.tf").contains("left.\n\nremoved {\n  from = google_project_iam_member.kim\n"),
        "{run:?}"
    );
}

#[test]
fn a_rename_is_fixed_by_a_moved_block() {
    let (world, old) = (World::new(), member("old", ROLE, KIM));
    world.cloud.set(PROJECT, &[(ROLE, KIM)]);
    world.state("app", std::slice::from_ref(&old));
    world.write("app/main.tf", APP);
    write_plan(&world, std::slice::from_ref(&old), &[(old.clone(), "delete"), (member("kim", ROLE, KIM), "create")]);
    let id = each(&check(&world, &BOTH[2..]).1["findings"], "id").remove(0);
    world.run(&[&["fix", &id, "--write", "--source", "app"], &BOTH[2..]].concat());
    let moved = "moved {\n  from = google_project_iam_member.old\n  to   = google_project_iam_member.kim\n}\n";
    assert_eq!(world.read("app/main.tf"), format!("{APP}\n{moved}"));
}

#[test]
fn what_is_not_created_yet_is_deleted_and_not_forgotten() {
    let world = World::new().with_a_module_fight();
    world.state("app", &[]);
    write_plan(&world, &[], &[(member("kim", ROLE, KIM), "create")]);
    let id = each(&check(&world, &BOTH[2..]).1["findings"], "id").remove(0);
    let run = world.run(&[&["fix", &id, "--write"], &BOTH[2..]].concat());
    assert!(world.read("app/main.tf") == "# Kim deploys.\n" && world.read("base/main.tf").contains(KIM), "{run:?}");
}

#[test]
fn a_loss_that_is_meant_is_named_in_every_format_and_fails_nothing() {
    let (world, prior) = (World::new(), [binding("run", ROLE, &[OPS, DEPLOY])]);
    world.cloud.set(PROJECT, &[(ROLE, OPS), (ROLE, DEPLOY)]);
    world.state("app", &prior);
    write_plan(&world, &prior, &[(binding("run", ROLE, &[OPS]), "update")]);
    let (code, report) = check(&world, &BOTH[2..]);
    let lost = &report["access"]["loses"][0];
    assert_eq!(
        (code, &lost["member"], &lost["hidden"], &report["access"]["gains"]),
        (0, &json!(DEPLOY), &Value::Null, &json!([]))
    );
    for format in ["text", "markdown", "sarif"] {
        let out = world.check("app", &["--format", format]).out;
        assert!(out.contains("gserviceaccount.com loses roles/run.admin"), "{out}");
    }
}

#[test]
fn what_the_plan_hides_or_does_not_know_is_marked() {
    let world = World::new();
    world.cloud.set(PROJECT, &[(ROLE, DEPLOY)]);
    write_plan(
        &world,
        &[],
        &[(binding("run", ROLE, &[OPS]), "create"), (member("new", "roles/viewer", KIM), "create")],
    );
    edit_plan(&world, |plan| {
        let change = &mut plan["resource_changes"][1]["change"];
        (change["after"]["member"], change["after_unknown"]) = (Value::Null, json!({"member": true}));
    });
    let (_, report) = check(&world, &BOTH[2..]);
    assert_eq!(report["access"]["loses"][0]["hidden"], true);
    assert_eq!(each(&report["access"]["unknown"], "address"), ["google_project_iam_member.new"]);
    assert_eq!(each(&report["findings"][0]["fix"]["options"], "id"), ["add_members"]);
}

#[test]
fn flags_that_do_not_fit_together_are_refused() {
    let world = World::new();
    write_plan(&world, &[], &[]);
    let app = BOTH[3];
    for (args, why) in [
        (&["--plan", "plan.json"][..], "expected STATE=PLAN.json"),
        (&["--plan", app, "--plan", app], "names app twice"),
        (&["--plan", app, "--plan", "base=app/plan.json", "--source", "app"], "--source must name its state"),
        (&["--plan", app, "--source", "ap=app"], "no plan is for that state"),
        (&["app/plan.json"], "--as"),
    ] {
        let run = world.run(&[&["check"], args].concat());
        assert!(run.code == 1 && run.err.contains(why), "{run:?}");
    }
}
