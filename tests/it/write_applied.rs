//! Fixes for instances, variables and units: `fix --write` makes each, and real Terraform or Terragrunt applies it.

use std::collections::BTreeSet;

use serde_json::{Value, json};

use crate::support::estate::{APP, KIM, call};
use crate::support::{World, installed};
use crate::terraform::{PROVIDER, has_terraform, let_the_policy_be_set, terraform};

const BINDINGS: &str = r#"{
  "roles/run.admin" = ["group:ops@example.com", "user:max@example.com"]
  "roles/viewer"    = ["group:all@example.com"]
}"#;

const TEAM: &str = r#"variable "project" {}
variable "bindings" {}

resource "google_project_iam_binding" "team" {
  for_each = var.bindings
  project  = var.project
  role     = each.key
  members  = each.value
}
"#;

/// A folder, and the workspace in it. Each but the default one has a file of variables of its name.
type Root<'a> = (&'a str, &'a str);

fn grants(policies: &Value) -> BTreeSet<String> {
    let each = policies.as_object().unwrap().iter().flat_map(|(project, policy)| {
        policy["bindings"].as_array().into_iter().flatten().flat_map(move |binding| {
            binding["members"]
                .as_array()
                .into_iter()
                .flatten()
                .map(move |member| format!("{project} {} {member}", binding["role"]))
        })
    });
    each.collect()
}

#[track_caller]
fn run(world: &World, (folder, workspace): &Root, args: &[&str]) -> String {
    if *workspace == "default" {
        return terraform(world, folder, args);
    }
    terraform(world, folder, &["workspace", "select", "-or-create", workspace]);
    terraform(world, folder, &[args, &[&format!("-var-file={workspace}.tfvars")]].concat())
}

/// Applies the code, has the fight fixed, and applies that. Gives the files that were changed.
#[track_caller]
fn fixed(files: &[(&str, &str)], roots: &[Root], option: &str) -> String {
    let mut world = World::new().with_modules();
    let policies = let_the_policy_be_set(&world, json!([]));
    world.write("app/main.tf", APP);
    files.iter().for_each(|(name, text)| world.write(name, text));
    for folder in BTreeSet::from_iter(roots.iter().map(|(folder, _)| *folder)) {
        if !world.path(folder).join("terragrunt.hcl").exists() {
            world.write(&format!("{folder}/provider.tf"), PROVIDER);
        }
        terraform(&world, folder, &["init"]);
    }
    roots.iter().for_each(|root| drop(run(&world, root, &["apply", "-auto-approve"])));
    let writes = policies.lock().unwrap().len();
    let held = grants(&policies.lock().unwrap()[writes - 1]);
    let projects = roots.iter().map(|(folder, workspace)| {
        let var_file = if *workspace == "default" { String::new() } else { format!("-var-file, {workspace}.tfvars") };
        let workflow =
            format!("  {folder}{workspace}: {{plan: {{steps: [{{plan: {{extra_args: [{var_file}]}}}}]}}}}\n");
        (format!("- {{dir: {folder}, workspace: {workspace}, workflow: {folder}{workspace}}}\n"), workflow)
    });
    let (projects, workflows): (String, String) = projects.unzip();
    world.write("atlantis.yaml", format!("projects:\n{projects}workflows:\n{workflows}"));
    world.states = Some("[[repository]]\npath = '.'".into());

    let fix = world.fix(&["--write", "--option", option]);
    assert!(fix.code == 0 && !fix.out.contains(" state rm "), "{fix:?}");
    let changed = fix.out.lines().filter_map(|line| line.strip_prefix("Changed "));
    let changed: String = changed.map(|name| format!("# {name}\n{}\n", world.read(name))).collect();
    for root in roots {
        let applied = run(&world, root, &["apply", "-auto-approve", "-no-color"]);
        assert!(applied.contains(" 0 destroyed"), "{applied}{changed}");
    }
    roots.iter().for_each(|root| drop(run(&world, root, &["plan", "-detailed-exitcode"])));
    assert!(held.iter().any(|grant| grant.contains(KIM)));
    policies.lock().unwrap()[writes..].iter().for_each(|after| assert_eq!(grants(after), held, "{changed}"));
    assert_eq!(world.kinds(), [""; 0], "{changed}");
    changed
}

const TWO_ROOTS: [Root; 2] = [("base", "default"), ("app", "default")];

#[test]
fn a_modules_input_is_changed_in_the_file_of_variables_and_one_instance_of_a_count_is_forgotten() {
    if !has_terraform() {
        return;
    }
    let base = call("iam", "  projects = [\"myproject\"]\n  mode     = \"authoritative\"\n  bindings = var.bindings\n")
        + "\nvariable \"bindings\" {}\n";
    let app = r#"locals {
  roles = ["roles/browser", "roles/run.admin", "roles/logging.viewer"]
}

resource "google_project_iam_member" "kim" {
  count   = length(local.roles)
  project = "myproject"
  role    = local.roles[count.index]
  member  = "user:kim@example.com"
}
"#;
    let files = [
        ("base/main.tf", &*base),
        ("base/terraform.tfvars", &format!("bindings = {BINDINGS}\n")),
        ("app/main.tf", app),
    ];
    insta::assert_snapshot!(fixed(&files, &TWO_ROOTS, "keep_owner"));
}

#[test]
fn code_that_serves_three_environments_stays_right_in_each() {
    if !has_terraform() {
        return;
    }
    let files = [
        ("base/main.tf", TEAM),
        ("base/prod.tfvars", &format!("project = \"myproject\"\nbindings = {BINDINGS}\n")),
        (
            "base/dev.tfvars",
            "project = \"devproject\"\nbindings = { \"roles/run.admin\" = [\"group:dev@example.com\"] }\n",
        ),
        (
            "base/lab.tfvars",
            "project = \"labproject\"\nbindings = { \"roles/viewer\" = [\"group:lab@example.com\"] }\n",
        ),
    ];
    let roots = [("base", "prod"), ("base", "dev"), ("base", "lab"), ("app", "default")];
    insta::assert_snapshot!(fixed(&files, &roots, "use_members"));
}

#[test]
fn one_instance_of_a_module_is_changed_and_the_other_is_not() {
    if !has_terraform() {
        return;
    }
    let inputs = "  for_each = toset([\"myproject\", \"devproject\"])\n  projects = [each.key]\n  mode     = \"authoritative\"\n  bindings = local.bindings\n";
    let base = call("iam", inputs) + &format!("\nlocals {{\n  bindings = {BINDINGS}\n}}\n");
    let app = APP
        .replace("  project", "  for_each = toset([\"roles/run.admin\", \"roles/browser\"])\n  project")
        .replace("= \"roles/run.admin\"\n", "= each.key\n");
    let files = [("base/main.tf", &*base), ("app/main.tf", &app)];
    insta::assert_snapshot!(fixed(&files, &TWO_ROOTS, "keep_owner") + &fixed(&files, &TWO_ROOTS, "additive"));
}

#[test]
fn an_owner_that_a_count_switches_is_replaced_by_members_with_its_switch() {
    if !has_terraform() {
        return;
    }
    let base = r#"variable "on_call" {
  default = true
}

locals {
  team = "ops"
}

resource "google_project_iam_binding" "run" {
  count   = var.on_call ? 1 : 0
  project = "myproject"
  role    = "roles/run.admin"
  members = ["group:${local.team}@example.com", "user:max@example.com"]
}
"#;
    insta::assert_snapshot!(fixed(&[("base/main.tf", base)], &TWO_ROOTS, "use_members"));
}

#[test]
fn terragrunt_applies_the_blocks_that_a_unit_generates() {
    if !has_terraform() || !installed("terragrunt") {
        return;
    }
    let state = "remote_state {\n  backend  = \"local\"\n  generate = { path = \"backend.tf\", if_exists = \"overwrite\" }\n  config   = { path = \"${get_terragrunt_dir()}/terraform.tfstate\" }\n}\n";
    let unit = format!(
        "terraform {{\n  source = \"../modules/team\"\n}}\n\n{state}\ninputs = {{\nproject = \"myproject\"\nbindings = {BINDINGS}\n}}\n"
    );
    let module = TEAM.replace("\"bindings\" {}", "\"bindings\" {\n  type = map(list(string))\n}") + PROVIDER;
    insta::assert_snapshot!(fixed(
        &[("base/terragrunt.hcl", &unit), ("modules/team/main.tf", &module)],
        &TWO_ROOTS,
        "use_members"
    ));
}
