//! A written fix and adopted grants, applied by real Terraform with the real Google provider.

use std::process::Command;
use std::sync::{Arc, Mutex};

use serde_json::{Value, json};

use crate::support::estate::{APP, INPUTS, KIM, OPS, call};
use crate::support::{Cloud, Reply, World, installed, skip};

pub const PROVIDER: &str = r#"terraform {
  required_providers {
    google = { source = "registry.terraform.io/hashicorp/google" }
  }
}

provider "google" {
  batching {
    enable_batching = false
  }
}
"#;

/// It gives the projects' policies after each write, the first ones first.
pub fn let_the_policy_be_set(world: &World, first: Value) -> Arc<Mutex<Vec<Value>>> {
    let policies = Arc::new(Mutex::new(vec![json!({"myproject": {"etag": "ACAB", "bindings": first}})]));
    let kept = policies.clone();
    world.cloud.intercept(move |request| {
        let (project, verb) =
            request.path.rsplit('/').next()?.split_once(':').filter(|(_, verb)| verb.ends_with("IamPolicy"))?;
        let mut policies = kept.lock().unwrap();
        let mut all = policies.last().unwrap().clone();
        let mut policy = request.json()["policy"].take();
        if verb == "setIamPolicy" {
            // Terraform writes side by side, and relies on being told when it has lost a race.
            if policy["etag"] != all[project]["etag"] && !all[project].is_null() {
                return Some(Cloud::error(409, "There were concurrent policy changes."));
            }
            policy["etag"] = format!("{:04}", policies.len()).into();
            all[project] = policy;
            policies.push(all.clone());
        }
        Some(Reply::new(200, if all[project].is_null() { json!({"etag": "ACAB"}) } else { all[project].take() }))
    });
    policies
}

#[track_caller]
pub fn terraform(world: &World, workspace: &str, args: &[&str]) -> String {
    let url = &world.cloud.server.url;
    let is_a_unit = world.path(workspace).join("terragrunt.hcl").exists();
    let mut command = Command::new(if is_a_unit { "terragrunt" } else { "terraform" });
    command.args(args).current_dir(world.path(workspace)).env_clear().env("PATH", std::env::var_os("PATH").unwrap());
    command.env("HOME", world.path("")).envs([("HTTP_PROXY", url), ("HTTPS_PROXY", url)]);
    command.envs([("NO_PROXY", "127.0.0.1"), ("CHECKPOINT_DISABLE", "1"), ("GOOGLE_OAUTH_ACCESS_TOKEN", "writer")]);
    command.env("GOOGLE_RESOURCE_MANAGER_CUSTOM_ENDPOINT", format!("{url}/cloudresourcemanager/v1/"));
    command.envs([("TG_TF_PATH", "terraform"), ("TG_NON_INTERACTIVE", "true")]);
    command.env("TF_CLI_ARGS_init", format!("-plugin-dir={}", std::env::var("FLAPWATCH_TEST_PROVIDERS").unwrap()));
    let run = World::finish(command);
    assert_eq!(run.code, 0, "{args:?} in {workspace}: {run:?}");
    run.out
}

pub fn has_terraform() -> bool {
    let providers = std::env::var("FLAPWATCH_TEST_PROVIDERS").ok().filter(|_| installed("terraform"));
    if providers.is_none() {
        skip("FLAPWATCH_TEST_PROVIDERS names no folder of providers");
    }
    providers.is_some()
}

#[test]
fn terraform_applies_what_was_written_and_nobody_loses_access() {
    if !has_terraform() {
        return;
    }
    let world = World::new().with_modules();
    let policies = let_the_policy_be_set(&world, json!([]));
    for (workspace, code) in [("base", call("iam", INPUTS)), ("app", APP.into())] {
        world.write(&format!("{workspace}/main.tf"), code);
        world.write(&format!("{workspace}/provider.tf"), PROVIDER);
        terraform(&world, workspace, &["init"]);
        terraform(&world, workspace, &["apply", "-auto-approve"]);
    }
    let before_the_fix = policies.lock().unwrap().len() - 1;
    assert_eq!(world.fix(&["--write"]).code, 0);
    for args in [&["fmt", "-check"][..], &["apply", "-auto-approve"], &["plan", "-detailed-exitcode"]] {
        ["base", "app"].into_iter().for_each(|workspace| drop(terraform(&world, workspace, args)));
    }
    let policies = policies.lock().unwrap()[before_the_fix..].to_vec();
    assert!(policies.iter().map(Value::to_string).all(|policy| policy.contains(KIM) && policy.contains(OPS)));
    assert_eq!(world.kinds(), [""; 0]);
}

#[test]
fn terraform_imports_what_was_adopted_and_changes_nothing() {
    if !has_terraform() {
        return;
    }
    let mut world = World::new();
    world.gcp = "projects = ['myproject']".into();
    let policies = let_the_policy_be_set(&world, crate::adopt::strangers());
    world.write("app/main.tf", world.run(&["adopt"]).out.trim_end().to_owned() + "\n");
    world.write("app/provider.tf", PROVIDER);
    terraform(&world, "app", &["init"]);
    terraform(&world, "app", &["fmt", "-check"]);
    let applied = terraform(&world, "app", &["apply", "-auto-approve", "-no-color"]);
    assert!(applied.contains("6 imported, 0 added, 0 changed, 0 destroyed"), "{applied}");
    assert_eq!((world.kinds().len(), policies.lock().unwrap().len()), (0, 1));
}
