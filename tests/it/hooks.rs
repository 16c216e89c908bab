//! The pre-commit hook and the GitHub workflows, held against the programs that read them.

use std::path::Path;
use std::process::Command;

use crate::support::{World, installed};

fn project(file: &str) -> String {
    std::fs::read_to_string(Path::new(env!("CARGO_MANIFEST_DIR")).join(file)).unwrap()
}

fn run(world: &World, folder: &str, program: &str, args: &[&str]) -> crate::support::Run {
    let mut command = Command::new(program);
    let path = format!("{}:{}", world.program.parent().unwrap().display(), std::env::var("PATH").unwrap());
    command.args(args).current_dir(world.path(folder)).env_clear().env("PATH", path).env("HOME", world.path(".home"));
    World::finish(command)
}

fn commit(world: &World, folder: &str) {
    let author = ["-c", "user.name=test", "-c", "user.email=test@example.com"];
    for args in [&["init"][..], &["add", "."], &["commit", "--message", "code"]] {
        assert_eq!(run(world, folder, "git", &[&author, args].concat()).code, 0);
    }
}

#[test]
fn pre_commit_runs_the_hook_and_stops_a_fight() {
    if !installed("git") || !installed("pre-commit") {
        return;
    }
    let (hooks, world) = (World::new(), World::new().with_a_module_fight());
    hooks.write(".pre-commit-hooks.yaml", project(".pre-commit-hooks.yaml"));
    commit(&hooks, "");
    commit(&world, "");
    let hook = || {
        run(&world, "", "pre-commit", &["try-repo", hooks.path("").to_str().unwrap(), "flapwatch-lint", "--all-files"])
    };
    let fighting = hook();
    assert!(fighting.code == 1 && fighting.out.contains("[conflict]"), "{fighting:?}");
    world.write("app/main.tf", world.read("app/main.tf").replace("run.admin", "viewer"));
    assert_eq!(hook().code, 0);
}

#[test]
fn actionlint_passes_the_workflows_and_a_use_of_the_action() {
    if !installed("git") || !installed("actionlint") {
        return;
    }
    let world = World::new();
    let recipes = ["github", "github-many-roots", "github-terragrunt"].map(|name| format!("deploy/ci/{name}.yaml"));
    for file in
        recipes.iter().map(String::as_str).chain([".github/workflows/ci.yaml", ".github/workflows/release.yaml"])
    {
        world.write(&format!(".github/workflows/{}", file.rsplit('/').next().unwrap()), project(file));
    }
    world.write("action.yml", project("action.yml"));
    let job = "jobs:\n  lint:\n    runs-on: ubuntu-latest\n    steps:\n      - uses: ./\n        with:\n          command: lint\n";
    world.write(".github/workflows/action.yaml", format!("on: pull_request\n{job}"));
    commit(&world, "");
    let linted = run(&world, "", "actionlint", &[]);
    assert_eq!(linted.code, 0, "{linted:?}");
}
