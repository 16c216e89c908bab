//! `fix --write` and `fix --diff`.

use std::process::Command;

use crate::support::estate::*;
use crate::support::{Daemon, World, binding, eventually, installed, member};

fn code(world: &World) -> [String; 2] {
    ["base/main.tf", "app/main.tf"].map(|file| world.read(file))
}

#[track_caller]
fn refuses(world: &World, why: &str) {
    let (before, run) = (code(world), world.fix(&["--write", "--option", "keep_owner"]));
    let said = run.err.split_whitespace().collect::<Vec<_>>().join(" ");
    assert!(run.code == 1 && said.contains(why) && said.contains("nothing was written"), "{run:?}");
    assert_eq!(code(world), before);
    assert_eq!(std::fs::read_dir(world.path("base")).unwrap().count(), 2);
}

#[test]
fn it_writes_both_sides_and_a_second_time_nothing() {
    let world = World::new().with_a_module_fight();
    let id = world.fight()["id"].as_str().unwrap().to_owned();
    let (first, written) = (world.fix(&["--write"]), code(&world));
    for more in [&["--write"][..], &["--write", "--option", "additive"]] {
        let second = world.run(&[&["fix", &id], more].concat());
        assert!(second.code == 0 && second.out.contains("nothing to write"), "{second:?}");
        assert_eq!(code(&world), written);
    }
    insta::assert_snapshot!(first.out + &written.concat());
}

#[test]
fn an_owners_own_block_keeps_its_references_and_comments() {
    let world = World::new().with_a_module_fight();
    let block = "resource \"google_project_iam_binding\" \"run\" {\n  project = var.project\n  role    = \"roles/run.admin\"\n  \
                 members = [local.ops] # ask first\n}\n";
    world.write("base/main.tf", block);
    world.write("base/values.tf", format!("variable \"project\" {{}}\nlocals {{\n  ops = \"{OPS}\"\n}}\n"));
    world.state("base", &[binding("run", ROLE, &[OPS])]);
    assert_eq!(world.fix(&["--write", "--option", "keep_owner"]).code, 0);
    assert_eq!(world.read("base/main.tf"), block.replace("local.ops", &format!("local.ops, \"{KIM}\"")));
}

#[test]
fn the_first_option_that_can_be_made_in_full_is_written() {
    let world = World::new().with_a_module_fight();
    world.write("app/outputs.tf", "output \"etag\" {\n  value = google_project_iam_member.kim.etag\n}\n");
    refuses(&world, "outputs.tf:2 refers to google_project_iam_member.kim");
    let run = world.fix(&["--write"]);
    assert!(run.out.contains("Option additive:") && !run.out.contains("state rm"), "{run:?}");
    let [base, app] = code(&world);
    assert!(base.starts_with(&(call("iam", &INPUTS.replace("authoritative", "additive")) + "\nmoved {")) && app == APP);
}

#[test]
fn crlf_files_get_the_same_edit_and_git_applies_the_patch() {
    let as_on_windows = |text: String| format!("\u{feff}{}", text.replace('\n', "\r\n"));
    let (plain, world) = (World::new().with_a_module_fight(), World::new().with_a_module_fight());
    plain.fix(&["--write"]);
    for file in ["base/main.tf", "app/main.tf"] {
        world.write(file, as_on_windows(world.read(file)));
    }
    let (before, patch) = (code(&world), world.fix(&["--diff"]).out);
    assert_eq!(code(&world), before);
    if installed("git") {
        world.write("fix.patch", patch);
        assert!(
            Command::new("git")
                .args(["apply", "fix.patch"])
                .current_dir(world.path(""))
                .output()
                .unwrap()
                .status
                .success()
        );
        assert_eq!(code(&world), code(&plain).map(as_on_windows));
        ["base/main.tf", "app/main.tf"].into_iter().zip(before).for_each(|(file, text)| world.write(file, text));
    }
    world.fix(&["--write"]);
    assert_eq!(code(&world), code(&plain).map(as_on_windows));
}

#[test]
fn a_read_only_file_halfway_through_leaves_all_as_it_was() {
    let world = World::new().with_a_module_fight();
    let mut permissions = world.path("app/main.tf").metadata().unwrap().permissions();
    permissions.set_readonly(true);
    std::fs::set_permissions(world.path("app/main.tf"), permissions).unwrap();
    refuses(&world, "app/main.tf: it is read-only");
}

#[test]
fn a_link_out_of_the_source_is_not_followed() {
    let world = World::new().with_a_module_fight();
    std::fs::rename(world.path("app/main.tf"), world.path("common.tf")).unwrap();
    std::os::unix::fs::symlink("../common.tf", world.path("app/main.tf")).unwrap();
    refuses(&world, "app/main.tf is a link");
}

#[test]
fn code_that_is_ahead_of_its_state_is_refused() {
    let world = World::new().with_a_module_fight();
    world.write("app/main.tf", APP.replace("user:kim", "user:lee"));
    refuses(&world, "The code of google_project_iam_member.kim has not been applied yet");
}

#[test]
fn an_edit_that_would_change_another_environments_grants_is_refused() {
    let mut world = World::new().with_a_module_fight();
    world.write("app/main.tf", APP.replace("\"myproject\"", "var.project") + "variable \"project\" {}\n");
    let entry = |name: &str, project: &str| {
        world.write(&format!("{name}.tfvars"), format!("project = \"{project}\"\n"));
        let attributes = serde_json::json!({"project": project, "role": ROLE, "member": KIM});
        world.state(name, &[crate::support::resource("google_project_iam_member", "kim", attributes)]);
        format!(
            "[[state]]\nname = '{name}'\nurl = '{name}/terraform.tfstate'\nsource = 'app'\nvar_files = ['../{name}.tfvars']\n"
        )
    };
    let states = entry("app", "myproject")
        + &entry("dev", "devproject")
        + "[[state]]\nurl = 'base/terraform.tfstate'\nsource = 'base'";
    world.states = Some(states.clone());
    refuses(&world, "state dev would no longer declare roles/run.admin for user:kim@example.com");

    world.write(
        "app/main.tf",
        world.read("app/main.tf").replace("\"user:kim@example.com\"", "var.who") + "variable \"who\" {}\n",
    );
    world.write("app.tfvars", format!("project = \"myproject\"\nwho = \"{KIM}\"\n"));
    refuses(&world, "in state dev, the edit cannot be checked");
}

#[test]
fn a_list_is_deleted_and_its_entries_declared_on_every_cloud() {
    let written =
        [("aws-managed-policy-arns", true), ("dataset-access-blocks", false), ("vault-inline-policies", false)];
    let patches = written.map(|(case, is_aws)| {
        let world = if is_aws { World::new().on_aws() } else { World::new() };
        world.show(
            case,
            std::fs::read_dir(World::recording(case)).unwrap().flatten().filter(|own| own.path().is_dir()).count(),
        );
        world.fix(&["--diff"]).out
    });
    insta::assert_snapshot!(patches.concat());
}

#[test]
fn a_daemons_finding_is_written_in_another_checkout() {
    let mut world = World::for_daemon().with_a_module_fight();
    world.states = Some("[[state]]\nname = 'all'\nurl = '*/terraform.tfstate'\nsource = '{match}'\n".into());
    let daemon = Daemon::start(&world);
    let id = eventually("the fight", || {
        let findings = daemon.get("/drift?kind=conflict");
        findings["findings"][0]["id"].as_str().map(str::to_owned)
    });
    let checkout = World::new().with_a_module_fight();
    let fix = |more: &[&str]| checkout.run(&[&["fix", &id, "--server", &daemon.url], more].concat());
    assert!(fix(&[]).out.contains("Option keep_owner"));
    let run = fix(&["--write", "--source", "all/base=base", "--source", "all/app=app"]);
    assert!(
        run.code == 0 && checkout.read("base/main.tf").contains(KIM) && !world.read("base/main.tf").contains(KIM),
        "{run:?}"
    );
}

#[test]
fn a_root_that_calls_the_source_as_a_module_is_checked_too() {
    let mut world = World::new().with_a_module_fight();
    let mut called = member("kim", "roles/viewer", KIM);
    called["module"] = "module.app".into();
    world.state("other", &[called]);
    world.write("app/main.tf", APP.replace("\"roles/run.admin\"", "var.role") + "variable \"role\" {}\n");
    world.write("app/terraform.tfvars", format!("role = \"{ROLE}\"\n"));
    world.write("other/main.tf", "module \"app\" {\n  source = \"../app\"\n  role = \"roles/viewer\"\n}\n");
    let entry = |name| format!("[[state]]\nname = '{name}'\nurl = '{name}/terraform.tfstate'\nsource = './{name}/'\n");
    world.states = Some(["base", "app", "other"].map(entry).concat());
    refuses(&world, "state other would no longer declare roles/viewer");
}

#[test]
fn a_patch_shows_no_other_variable_of_a_file_of_variables() {
    let world = World::new().with_a_module_fight();
    world.write(
        "base/main.tf",
        call("iam", "  projects = [\"myproject\"]\n  mode = \"authoritative\"\n  bindings = var.bindings\n")
            + "variable \"bindings\" {}\n",
    );
    world
        .write("base/terraform.tfvars", format!("password = \"hunter2\"\nbindings = {{ \"{ROLE}\" = [\"{OPS}\"] }}\n"));
    let run = world.fix(&["--diff"]);
    assert!(run.code == 1 && run.err.contains("may be a secret") && !format!("{run:?}").contains("hunter2"), "{run:?}");
}

#[test]
fn an_entry_stays_if_anything_else_hangs_on_it() {
    let block = |name: &str, for_each: &str| {
        format!(
            "resource \"google_project_iam_binding\" \"{name}\" {{\n  for_each = {for_each}\n  project = \"myproject\"\n  \
             role = each.key\n  members = each.value\n}}\n"
        )
    };
    let with_defaults = format!("merge({{ \"{ROLE}\" = [] }}, var.bindings)");
    for (module, why) in [
        (block("one", "var.bindings") + &block("two", "var.bindings"), "reaches"),
        (block("one", &with_defaults), "members"),
    ] {
        let world = World::new().with_a_module_fight();
        world.write("modules/iam/main.tf", module + "variable \"bindings\" {}\n");
        let names = &["one", "two"][..world.read("modules/iam/main.tf").matches("resource").count()];
        let owners = names.iter().map(|name| instance(binding(name, ROLE, &[OPS]), "module.iam", ROLE));
        world.state("base", &Vec::from_iter(owners));
        let run = world.fix(&["--write", "--option", "use_members"]);
        assert!(run.code == 1 && run.err.contains(why), "{run:?}");
    }
}

const OWNER: &str = r#"resource "google_project_iam_binding" "run" {
  project = "myproject"
  role    = "roles/run.admin"
  members = ["user:max@example.com", "group:Ops@example.com"]
}
"#;

/// Tries to replace the binding, whose code was as `OWNER` when it was applied.
fn use_members(code: &str) -> (World, crate::support::Run) {
    let world = World::new().with_a_module_fight();
    world.write("base/main.tf", code);
    world.state("base", &[binding("run", ROLE, &[OPS, "user:max@example.com"])]);
    let run = world.fix(&["--write", "--option", "use_members"]);
    (world, run)
}

#[test]
fn code_that_has_changed_or_is_referred_to_is_refused() {
    let output = |value: &str| format!("{OWNER}output \"o\" {{\n  value = {value}\n}}\n");
    let harmless = output("google_project_iam_binding.runner.etag # google_project_iam_binding.run");
    assert_eq!(use_members(&harmless).1.code, 0);
    for (code, why) in [
        (OWNER.replace("\"]", "\", \"user:lee@example.com\"]"), "has \"user:lee@example.com\", and the state does not"),
        (OWNER.replace("\"group:Ops@example.com\"", ""), "the state has roles/run.admin for group:ops@example.com"),
        (OWNER.replace("run.admin", "viewer"), "nothing was written"),
        (OWNER.replace("myproject", "other"), "`project` of google_project_iam_binding.run is \"other\""),
        (OWNER.replace("  project", "  count = 1\n  project"), "google_project_iam_binding.run"),
        (OWNER.replace("\"run\"", "\"renamed\""), "google_project_iam_binding.run"),
        (format!("{OWNER}{{"), "does not parse"),
        (OWNER.replace("\"]", "\", var.new]") + "variable \"new\" {}\n", "it cannot be told"),
        (
            OWNER.replace("]\n", "]\n  condition {\n    title = \"t\"\n    expression = \"true\"\n  }\n"),
            "has not been applied yet",
        ),
        (output("google_project_iam_binding.run.etag"), "main.tf:7 refers to google_project_iam_binding.run"),
        (output("<<EOT\nhttps://x/${google_project_iam_binding.run.etag}\nEOT"), "main.tf:8 refers to"),
    ] {
        let (world, run) = use_members(&code);
        let said = run.err.split_whitespace().collect::<Vec<_>>().join(" ");
        assert!(run.code == 1 && said.contains(why), "{code}{run:?}");
        assert_eq!(world.read("base/main.tf"), code);
    }
}

#[test]
fn the_new_members_keep_the_switches_of_the_block_that_they_replace() {
    let switches = "  depends_on = [terraform_data.api]\n  lifecycle {\n    enabled = var.incident\n  }\n}\n";
    let rest = "variable \"incident\" {\n  default = true\n}\nresource \"terraform_data\" \"api\" {}\n";
    let (world, run) = use_members(&(OWNER.replace("}\n", switches) + rest));
    let written = world.read("base/main.tf");
    let member = written.split_once("google_project_iam_member").unwrap_or_else(|| panic!("{run:?}")).1;
    assert!(
        member.contains("enabled = var.incident") && member.contains("depends_on = [terraform_data.api]"),
        "{written}"
    );
}

/// Kim's roles are in a file of variables, and the first of them is fought over.
fn with_instances(repeat: &str, role: &str, keys: [serde_json::Value; 2]) -> World {
    let world = World::new().with_a_module_fight();
    let block = APP.replace("  project", &format!("  {repeat}\n  project")).replace("\"roles/run.admin\"", role);
    world.write("app/main.tf", block + "variable \"roles\" {}\n");
    world.write("app/terraform.tfvars", format!("roles = [\"{ROLE}\", \"roles/browser\"]\n"));
    let instances = [ROLE, "roles/browser"].into_iter().zip(keys).map(|(role, key)| {
        let mut resource = member("kim", role, KIM);
        resource["instances"][0]["index_key"] = key;
        resource
    });
    world.state("app", &Vec::from_iter(instances));
    world
}

#[test]
fn a_renamed_count_is_changed_in_one_file_so_that_no_kill_can_leave_half_of_it() {
    let world = with_instances("count = length(var.roles)", "var.roles[count.index]", [0.into(), 1.into()]);
    assert_eq!(world.fix(&["--write", "--option", "keep_owner"]).code, 0);
    assert!(world.read("app/terraform.tfvars").contains(ROLE));
    assert!(
        world
            .read("app/main.tf")
            .contains("[for item in var.roles : item if item != \"roles/run.admin\"][count.index]")
    );
}

#[test]
fn an_instance_that_another_block_goes_through_stays() {
    let world = with_instances("for_each = toset(var.roles)", "each.key", [ROLE.into(), "roles/browser".into()]);
    world.write(
        "app/more.tf",
        "resource \"terraform_data\" \"each\" {\n  for_each = google_project_iam_member.kim\n}\n",
    );
    refuses(&world, "more.tf:2 refers to google_project_iam_member.kim");
}

#[test]
fn one_environments_variables_prove_nothing_about_another() {
    let mut world = with_instances("count = length(var.roles)", "var.roles[count.index]", [0.into(), 1.into()]);
    world.write("dev/terraform.tfstate", world.read("app/terraform.tfstate").replace("roles/browser", "roles/viewer"));
    let entry =
        |(name, source)| format!("[[state]]\nname = '{name}'\nurl = '{name}/terraform.tfstate'\nsource = '{source}'\n");
    world.states = Some([("base", "base"), ("app", "app"), ("dev", "app")].map(entry).concat());
    refuses(
        &world,
        "in state dev, the edit cannot be checked: its google_project_iam_member.kim[1] is not what its code gives",
    );
}

#[test]
fn a_list_that_cannot_be_a_for_each_is_refused() {
    let variable = "variable \"all\" {\n  sensitive = true\n  default = [\"user:max@example.com\", \"group:ops@example.com\"]\n}\n";
    let (_, run) =
        use_members(&(OWNER.replace("[\"user:max@example.com\", \"group:Ops@example.com\"]", "var.all") + variable));
    assert!(run.code == 1 && run.err.contains("is sensitive"), "{run:?}");
}
