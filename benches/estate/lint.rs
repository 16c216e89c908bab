//! `lint` on a repository whose root modules each call one shared module.

use std::path::PathBuf;

use crate::estate::{Estate, GRANTS, member, role};
use crate::measure::{median, run};

const MODULE: &str = r#"variable "project" { type = string }
variable "grants" { type = map(list(string)) }

locals {
  pairs = flatten([for role, members in var.grants : [for member in members : { role = role, member = member }]])
}

resource "google_project_iam_member" "each" {
  for_each = { for pair in local.pairs : "${pair.role} ${pair.member}" => pair }
  project  = var.project
  role     = each.value.role
  member   = each.value.member
}
"#;

/// Each root module has a project with 100 grants, and a binding that fights five of them.
fn repository(roots: usize) -> Estate {
    let estate = Estate::new(0);
    let write = |folder: &str, code: &str| {
        std::fs::create_dir_all(estate.path(folder)).unwrap();
        std::fs::write(estate.path(folder).join("main.tf"), code).unwrap();
    };
    write("modules/iam", MODULE);
    for project in (0..roots).map(|n| format!("project-{n}")) {
        let entries = (0..GRANTS).step_by(5).map(|first| {
            let members: Vec<_> = (first..first + 5).map(|n| member(&project, n)).collect();
            format!("    {:?} = {members:?}\n", role(first))
        });
        let (entries, role) = (entries.collect::<String>(), role(0));
        let call =
            format!("  source = \"../../modules/iam\"\n  project = \"{project}\"\n  grants = {{\n{entries}  }}\n");
        let owner =
            format!("  project = \"{project}\"\n  role = \"{role}\"\n  members = [\"group:ops@example.com\"]\n");
        let code =
            format!("module \"iam\" {{\n{call}}}\nresource \"google_project_iam_binding\" \"ops\" {{\n{owner}}}\n");
        write(&format!("live/{project}"), &code);
    }
    estate
}

/// TERRAFORM_PREFIX is a conda environment with `terraform` and `terraform-provider-google`.
pub fn beside_terraform() {
    let estate = repository(1);
    let ours = median(21, || estate.flapwatch(&["lint", "live/project-0"]));
    println!("lint of one root module with 101 grants: {ours}");
    let Some(prefix) = std::env::var_os("TERRAFORM_PREFIX").map(PathBuf::from) else {
        return println!("  terraform: skipped; set TERRAFORM_PREFIX");
    };
    let terraform = |args: &[&str]| {
        let mut command = estate.command(prefix.join("bin/terraform"), &[&["-chdir=live/project-0"], args].concat());
        command.env("CHECKPOINT_DISABLE", "1");
        command
    };
    run(terraform(&["init", &format!("-plugin-dir={}", prefix.join("plugins").display())]));
    let theirs = median(3, || terraform(&["plan"]));
    println!("  terraform plan: {:.2} s; {:.0} times as long", theirs.seconds, theirs.seconds / ours.seconds);
}

/// CHECKOV is the path of that program.
pub fn many_roots() {
    let [(small, tenth), (_, all)] = [50, 500].map(|roots| {
        let estate = repository(roots);
        let cost = median(3, || estate.flapwatch(&["lint"]));
        println!("lint of {roots} root modules: {cost}");
        (estate, cost)
    });
    println!("  ten times the root modules take {:.1} times as long", all.seconds / tenth.seconds);
    let Some(checkov) = std::env::var_os("CHECKOV") else { return println!("  checkov: skipped; set CHECKOV") };
    let flags = ["--directory", ".", "--framework", "terraform", "--skip-download", "--soft-fail", "--quiet"];
    let theirs = run(small.command(checkov, &flags));
    println!("  checkov on the 50: {:.1} s; {:.0} times as long", theirs.seconds, theirs.seconds / tenth.seconds);
}
