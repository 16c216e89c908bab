//! `flapwatch lint`: what code alone shows.

use serde_json::{Value, json};

use crate::support::{PROJECT, World, binding, each, member};

const KIM: &str = "\"user:kim@example.com\"";
const OPS: &str = "[\"group:ops@example.com\"]";
const MYPROJECT: &str = "\"myproject\"";

fn owner(project: &str, members: &str) -> String {
    let arguments = format!("  project = {project}\n  role = \"roles/viewer\"\n  members = {members}\n");
    format!("resource \"google_project_iam_binding\" \"viewers\" {{\n{arguments}}}\n")
}

fn single(project: &str, member: &str) -> String {
    let arguments = format!("  project = {project}\n  role = \"roles/viewer\"\n  member = {member}\n");
    format!("resource \"google_project_iam_member\" \"kim\" {{\n{arguments}}}\n")
}

fn repository(files: &[(&str, &str)]) -> World {
    let world = World::new();
    files.iter().for_each(|(name, text)| world.write(name, text));
    world
}

fn lint(world: &World, more: &[&str]) -> Value {
    let report = world.run(&[&["lint", "--grants", "--format", "json"], more].concat()).json();
    assert!(world.cloud.server.requests().is_empty() && !world.path("flapwatch.db").exists());
    report
}

/// The severity and the kind of each finding.
fn found(report: &Value) -> Vec<String> {
    let both = each(&report["findings"], "severity").into_iter().zip(each(&report["findings"], "kind"));
    both.map(|(severity, kind)| format!("{severity} {kind}")).collect()
}

fn members(report: &Value) -> Vec<Option<&str>> {
    report["grants"].as_array().unwrap().iter().map(|row| row["member"].as_str()).collect()
}

#[track_caller]
fn assert_notes(report: &Value, said: &str) {
    assert!(each(&report["not_checked"], "why").iter().any(|why| why.contains(said)), "{said}: {report:#}");
}

#[test]
fn the_readmes_example_is_found_as_the_readme_shows_it() {
    let readme = include_str!("../../README.md");
    let blocks = |language| readme.split(language).skip(1).map(|rest| rest.split("```").next().unwrap());
    let code: Vec<_> = blocks("```hcl\n").collect();
    let run = repository(&[("platform/main.tf", code[0]), ("app/main.tf", code[1])]).run(&["lint"]);
    let shown = blocks("```text\n").next().unwrap().strip_prefix("$ flapwatch lint\n").unwrap();
    assert_eq!(run.code, 2);
    for line in shown.lines().filter(|line| line.trim() != "…") {
        assert!(run.out.contains(line), "{line}\n{}", run.out);
    }
}

#[test]
fn a_finding_has_the_id_that_a_scan_gives_it() {
    let world = repository(&[("base/main.tf", &owner(MYPROJECT, OPS)), ("app/main.tf", &single(MYPROJECT, KIM))]);
    let report = lint(&world, &[]);
    assert_eq!(report["roots"], json!(["app", "base"]));
    assert_eq!(
        report["grants"][0],
        json!({"state": "app", "address": "google_project_iam_member.kim", "scope": PROJECT, "role": "roles/viewer",
            "role_name": null, "member": "user:kim@example.com", "condition": null, "unknown": []})
    );
    world.state("base", &[binding("viewers", "roles/viewer", &["group:ops@example.com"])]);
    world.state("app", &[member("kim", "roles/viewer", "user:kim@example.com")]);
    assert_eq!(each(&report["findings"], "id"), each(&world.scan()["findings"], "id")[..1]);
}

#[test]
fn symbols_are_the_same_different_or_not_known() {
    let rest = "variable \"a\" {}\nvariable \"b\" {}\nvariable \"who\" {}\n\
                resource \"google_project\" \"a\" {\n  project_id = var.a\n}\n\
                resource \"google_project\" \"b\" {\n  project_id = var.b\n}\n";
    for (code, expected) in [
        (owner("var.a", OPS) + &single("var.a", KIM), &["high conflict"][..]),
        (owner("var.a", OPS) + &single("var.b", KIM), &["low conflict"]),
        (owner("google_project.a.number", OPS) + &single("google_project.b.number", KIM), &[]),
        (owner("\"${var.a}-dev\"", OPS) + &single("\"${var.a}-prod\"", KIM), &[]),
        (owner(MYPROJECT, OPS) + &single(MYPROJECT, "\"group:${var.who}\""), &["high conflict"]),
        (owner(MYPROJECT, "[var.who]") + &single(MYPROJECT, "var.who"), &["low duplicate"]),
        (owner(MYPROJECT, "[provider::a::b()]") + &single(MYPROJECT, KIM), &[]),
    ] {
        let report = lint(&repository(&[("main.tf", &code), ("rest.tf", rest)]), &[]);
        assert_eq!(found(&report), expected, "{code}");
        let is_sure = !expected.contains(&"low conflict") && !code.contains("group:${var.who}");
        assert_eq!(report["findings"][0]["caveat"].is_null(), is_sure, "{code}");
    }
}

#[test]
fn one_modules_environments_do_not_fight_unless_they_share_a_project() {
    let module = owner("var.project", "[var.who]") + "variable \"project\" {}\nvariable \"who\" {}\n";
    let call = |project: &str, who: &str| {
        format!("module \"iam\" {{\n  source = \"../modules/iam\"\n  project = \"{project}\"\n  who = \"{who}\"\n}}\n")
    };
    let world = repository(&[("modules/iam/main.tf", &module), ("dev/main.tf", &call("dev", "user:a@example.com"))]);
    world.write("prod/main.tf", call("prod", "user:b@example.com"));
    let report = lint(&world, &[]);
    assert_eq!((found(&report).len(), &report["roots"]), (0, &json!(["dev", "prod"])));
    world.write("prod/main.tf", call("dev", "user:b@example.com"));
    assert_eq!(each(&lint(&world, &[])["findings"], "cause"), ["binding_vs_binding"]);
}

#[test]
fn variables_come_in_terraforms_order() {
    let code = single(MYPROJECT, "\"user:${var.who}\"") + "variable \"who\" {\n  default = \"default\"\n}\n";
    let world = repository(&[("main.tf", &code)]);
    assert_eq!(members(&lint(&world, &[])), [Some("user:default")]);
    for (file, text, flags, expected) in [
        ("terraform.tfvars", "who = \"plain\"", &[][..], "user:plain"),
        ("a.auto.tfvars.json", "\u{feff}{\"who\": \"auto\"}\r\n", &[], "user:auto"),
        ("prod.tfvars", "who = \"passed\"\r\n", &["--var-file", "prod.tfvars"], "user:passed"),
        ("prod.tfvars", "who = \"passed\"", &["--var-file", "prod.tfvars", "--var", "who=flag"], "user:flag"),
    ] {
        world.write(file, text);
        assert_eq!(members(&lint(&world, flags)), [Some(expected)]);
    }
}

#[test]
fn an_ignore_needs_a_reason() {
    for (comment, expected, said) in [
        ("# flapwatch:ignore Kim leaves next week\n", 0, "Kim leaves next week"),
        ("# flapwatch:ignore\n", 1, "gives no reason"),
    ] {
        let code = owner(MYPROJECT, OPS) + comment + &single(MYPROJECT, KIM);
        let report = lint(&repository(&[("main.tf", &code)]), &[]);
        assert_eq!(found(&report).len(), expected);
        assert_notes(&report, said);
    }
}

#[test]
fn a_well_known_module_needs_no_download_and_any_other_is_named() {
    let call = |source: &str, mode: &str| {
        let inputs = format!("projects = [{MYPROJECT}]\nmode = \"{mode}\"\nbindings = {{ \"roles/viewer\" = {OPS} }}");
        format!("module \"iam\" {{\nsource = \"{source}\"\n{inputs}\n}}\n") + &single(MYPROJECT, KIM)
    };
    let linted = |code: String| lint(&repository(&[("main.tf", &code)]), &[]);
    let known = "terraform-google-modules/iam/google//modules/projects_iam";
    assert_eq!(found(&linted(call(known, "authoritative"))), ["high conflict"]);
    assert_eq!(found(&linted(call(known, "additive"))), [""; 0]);
    assert_notes(&linted(call("acme/iam/google", "authoritative")), "module.iam is not downloaded");
}

#[test]
fn a_terragrunt_unit_is_evaluated_and_nothing_is_run() {
    let module = owner("var.project", "var.members") + "variable \"project\" {}\nvariable \"members\" {}\n";
    let unit = "include \"root\" {\n  path = find_in_parent_folders(\"root.hcl\")\n}\n\
                terraform {\n  source = \"../../modules//iam\"\n}\n\
                inputs = {\n  members = [\"group:${run_cmd(\"/usr/bin/touch\", \"ran\")}\"]\n}\n";
    let world = repository(&[
        ("modules/iam/main.tf", &module),
        ("live/root.hcl", "locals {\n  name = \"my\"\n}\ninputs = {\n  project = \"${local.name}project\"\n}\n"),
        ("live/iam/terragrunt.hcl", unit),
        ("app/main.tf", &single(MYPROJECT, KIM)),
    ]);
    let report = lint(&world, &[]);
    assert_eq!((found(&report), &report["roots"]), (vec!["high conflict".into()], &json!(["app", "live/iam"])));
    assert!(!world.path("ran").exists() && !world.path("live/iam/ran").exists());
}

#[test]
fn a_sensitive_value_is_compared_and_not_shown() {
    let variable = "variable \"who\" {\n  sensitive = true\n}\n";
    let code = owner(MYPROJECT, OPS) + &single(MYPROJECT, "\"user:${lower(var.who)}\"") + variable;
    let world = repository(&[("main.tf", &code), ("terraform.tfvars", "who = \"Informant@example.com\"")]);
    let others = [
        "data.external.d.result[var.who]",
        "templatefile(\"${var.who}.tpl\", {})",
        "templatestring(\"$${${var.who}}\", {})",
    ];
    for (index, member) in others.iter().enumerate() {
        world.write(&format!("{index}.tf"), single("\"other\"", member).replace("\"kim\"", &format!("\"n{index}\"")));
    }
    world.write("data.tf", "data \"external\" \"d\" {}\n");
    for format in ["text --grants", "json --grants", "markdown", "sarif", "csv"] {
        let run = world.run(&Vec::from_iter(["lint", "--format"].into_iter().chain(format.split(' '))));
        assert!(run.code == 2 && !format!("{run:?}").to_lowercase().contains("informant"), "{run:?}");
    }
}

#[test]
fn a_file_is_read_only_inside_the_repository() {
    let world = repository(&[("outside", "user:out"), ("repo/.git/config", "user:git"), ("repo/inside", "user:in")]);
    std::os::unix::fs::symlink("../outside", world.path("repo/link")).unwrap();
    for (path, expected) in
        [("../inside", Some("user:in")), ("../../outside", None), ("../link", None), ("../.git/config", None)]
    {
        world.write("repo/app/main.tf", single(MYPROJECT, &format!("file(\"{path}\")")));
        assert_eq!(members(&lint(&world, &["repo/app"])), [expected], "{path}");
    }
}

#[test]
fn bad_code_costs_only_itself_and_is_named_with_its_line() {
    let with = |value: &str| {
        single("\"other\"", "local.a").replace("\"kim\"", "\"bad\"")
            + &format!("locals {{\n  a = {value}\n  b = local.a\n}}\n")
    };
    for (code, said) in [
        (with("local.b"), "refers to itself"),
        (with("1 + \"x\""), "bad.tf:7"),
        (with("range(1000000000)[0]"), "1,024"),
        (with("setproduct(range(1000), range(1000), range(1000))[0][0]"), "limit"),
        (with("[for a in range(999) : [for b in range(999) : [for c in range(999) : c]]][0][0][0]"), "limit"),
        (single(MYPROJECT, KIM).replace("\"kim\"", "\"bad\"").repeat(2), "bad.tf: line 6 declares a block again"),
        (format!("# Old.\r{}", with("1").replace('\n', "\r")), "a carriage return alone"),
        (with("= 1"), "bad.tf: line 7 does not parse"),
        ("module \"again\" {\n  source = \"./\"\n}\n".into(), "calls itself"),
    ] {
        let fight = owner(MYPROJECT, OPS) + &single(MYPROJECT, KIM);
        let report = lint(&repository(&[("main.tf", &fight), ("bad.tf", &code)]), &[]);
        assert_eq!(found(&report), ["high conflict"], "{code}");
        assert_notes(&report, said);
    }
}

#[test]
fn a_long_chain_of_modules_ends_at_the_limit() {
    let world = repository(&[("main.tf", "module \"next\" {\n  source = \"./modules/0\"\n}\n")]);
    for depth in 0..60 {
        let call = format!("module \"next\" {{\n  source = \"../{}\"\n}}\n", depth + 1);
        world.write(&format!("modules/{depth}/main.tf"), call);
    }
    assert_notes(&lint(&world, &[]), "deeper than the limit of 50");
}

#[test]
fn a_folder_with_no_code_is_an_error() {
    let run = repository(&[("notes/README.md", "")]).run(&["lint", "notes"]);
    assert!(run.code == 1 && run.err.contains("there is no root module"), "{run:?}");
}

#[test]
fn what_another_file_of_variables_or_another_workspace_may_change_is_named() {
    for (switch, said, flags) in [
        ("var.on", "envs/prod.tfvars sets it too", ["--var-file", "envs/prod.tfvars"]),
        ("terraform.workspace == \"prod\"", "only `default` was judged", ["--workspace", "prod"]),
    ] {
        let switched = owner(MYPROJECT, OPS).replace("  project", &format!("  count = {switch} ? 1 : 0\n  project"));
        let code = switched + &single(MYPROJECT, KIM) + "variable \"on\" {\n  default = false\n}\n";
        let world = repository(&[("main.tf", &code), ("envs/prod.tfvars", "on = true")]);
        assert_notes(&lint(&world, &[]), said);
        let report = lint(&world, &flags);
        assert_eq!((found(&report), &report["not_checked"]), (vec!["high conflict".into()], &json!([])));
    }
}

#[test]
fn a_flag_that_would_have_no_effect_is_an_error() {
    let world = repository(&[("main.tf", &single(MYPROJECT, KIM))]);
    for (flags, said) in [
        (&["--var-file", "nope.tfvars"][..], "there is no such file"),
        (&["--var", "typo=1"], "no root module declares"),
        (&["--grants", "--format", "csv"], "needs --format text or json"),
    ] {
        let run = world.run(&[&["lint"], flags].concat());
        assert!(run.code == 1 && run.err.contains(said), "{run:?}");
    }
}

#[test]
fn a_root_module_counts_wherever_it_lies_and_whatever_calls_it() {
    let backend = "terraform {\n  backend \"local\" {}\n}\n";
    let world = repository(&[
        ("modules/repo/a/main.tf", &single(MYPROJECT, KIM)),
        ("modules/repo/b/main.tf", &(owner(MYPROJECT, OPS) + backend)),
        ("modules/repo/b/test/main.tf", "module \"it\" {\n  source = \"../\"\n  count = 0\n}\n"),
    ]);
    assert_eq!(found(&lint(&world, &["modules/repo"])), ["high conflict"]);
}

#[test]
fn a_list_that_symbols_have_sorted_has_no_first_item() {
    for list in ["tolist(toset([var.a, \"user:m\"]))", "values({ (var.a) = \"user:a\", m = \"user:m\" })"] {
        let code = single(MYPROJECT, &format!("{list}[0]")) + "variable \"a\" {\n  type = string\n}\n";
        assert_eq!(members(&lint(&repository(&[("main.tf", &code)]), &[])), [None], "{list}");
    }
}

#[test]
fn a_unit_passes_its_files_of_variables_and_reads_none_from_outside() {
    let unit = |file: &str| {
        format!(
            "terraform {{\n  extra_arguments \"vars\" {{\n    required_var_files = [\"${{get_terragrunt_dir()}}/{file}\"]\n  }}\n}}\n"
        )
    };
    let code = single(MYPROJECT, "var.who") + "variable \"who\" {\n  default = \"user:default\"\n}\n";
    let world =
        repository(&[("repo/.git/HEAD", ""), ("repo/app/main.tf", &code), ("repo/in.tfvars", "who = \"user:in\"")]);
    world.write("out.tfvars", "who = \"user:out\"");
    for (file, expected) in [("../in.tfvars", Some("user:in")), ("../../out.tfvars", None)] {
        world.write("repo/app/terragrunt.hcl", unit(file));
        assert_eq!(members(&lint(&world, &["repo"])), [expected], "{file}");
    }
}
