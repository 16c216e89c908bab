//! Findings and advice in the terms of a module's call.

use serde_json::{Value, json};

use crate::support::estate::*;
use crate::support::{World, binding, each, member};

fn call_of_the_owner(world: &World) -> (Value, Value, Value) {
    let call = &world.fight()["resources"][1]["call"];
    (call["file"].clone(), call["line"].clone(), call["input"].clone())
}

#[test]
fn every_format_leads_with_the_input() {
    let world = World::new().with_a_module_fight();
    assert_eq!(call_of_the_owner(&world), (json!("main.tf"), json!(6), json!("bindings")));
    assert_eq!(world.fight()["resources"][1]["location"]["file"], "../modules/iam/main.tf");
    let sarif = world.run(&["scan", "--format", "sarif"]).json();
    let first = &sarif["runs"][0]["results"][0]["locations"][0]["physicalLocation"];
    assert_eq!((&first["artifactLocation"]["uri"], &first["region"]["startLine"]), (&json!("base/main.tf"), &json!(6)));
    assert!(world.run(&["scan", "--format", "markdown"]).out.contains("- \\`bindings\\` of module.iam (main.tf:6)"));
    let options = [&[][..], &["--option", "additive"], &["--option", "use_members"]].map(|more| world.fix(more).out);
    insta::assert_snapshot!(world.run(&["scan"]).out + &options.concat());
}

#[test]
fn the_trail_goes_through_locals_variables_and_a_module_between() {
    let world = World::new().with_a_module_fight();
    let between = INPUTS.replace("\"group:ops@example.com\", # on call", "var.admin,");
    world.write(
        "modules/team/main.tf",
        format!("variable \"admin\" {{}}\n{}", call("iam", &between).replace("modules/", "")),
    );
    world.state("base", &[owner("module.iam.module.iam")]);
    for (inputs, expected) in [
        ("  size = 3\n  admin = local.ops\n", (json!("main.tf"), json!(4), json!("admin"))),
        // Only the module between names the role.
        ("  admin = var.who\n", (json!("../modules/team/main.tf"), json!(7), json!("bindings"))),
    ] {
        world.write("base/main.tf", call("team", inputs) + "locals {\n  ops = \"group:ops@example.com\"\n}\n");
        assert_eq!(call_of_the_owner(&world), expected);
        assert_eq!(world.fix(&["--write"]).code, 1);
    }
}

#[test]
fn a_lost_trail_gives_the_line_of_the_call_and_an_input_from_elsewhere_is_still_found() {
    let world = World::new().with_a_module_fight();
    world.write("base/variables.tf", "variable \"projects\" {}\nvariable \"all\" {}\n");
    let inputs = "  projects = var.projects\n  bindings = var.all\n  mode = \"authoritative\"\n";
    world.write("base/main.tf", format!("\n{}", call("iam", inputs)));
    assert_eq!(call_of_the_owner(&world), (json!("main.tf"), json!(5), json!("bindings")));
    world.write("base/main.tf", format!("\n{}", call("not-there", "  config = var.all\n")));
    assert_eq!(call_of_the_owner(&world), (json!("main.tf"), json!(2), Value::Null));
    assert!(world.run(&["scan"]).out.contains("which input makes it could not be told"));
}

#[test]
fn no_value_of_an_input_reaches_the_database() {
    let world = World::new().with_a_module_fight();
    let inputs = INPUTS.replace("[\"myproject\"]", "keys({ myproject = \"hunter2\" })") + "  password = \"hunter2\"\n";
    world.write("base/main.tf", call("iam", &inputs));
    world.scan();
    assert!(!world.database_text().contains("hunter2"));
}

#[test]
fn an_entry_that_serves_several_projects_is_left_to_people() {
    let world = World::new().with_a_module_fight();
    world.write("base/main.tf", call("iam", &INPUTS.replace("\"myproject\"", "\"myproject\", \"other\"")));
    world.state("base", &[instance(owner("module.iam"), "module.iam", "myproject--roles/run.admin")]);
    let run = world.fix(&["--write", "--option", "keep_owner"]);
    assert!(run.code == 1 && run.err.contains("several projects"), "{run:?}");
    assert_eq!(world.fight()["fix"]["options"][0]["id"], "additive");
}

#[test]
fn grants_move_to_the_additive_input_unless_another_input_has_the_role_too() {
    let world = World::new().with_a_module_fight();
    world.state("base", &[instance(binding("authoritative", ROLE, &[OPS]), "module.iam", ROLE)]);
    let iam = format!("  iam = {{\n    \"{ROLE}\" = [\"{OPS}\"]\n  }}\n");
    world.write("base/main.tf", call("project", &format!("{iam}  iam_by_principals = var.more\n")));
    assert!(world.fix(&["--write", "--option", "additive"]).err.contains("other inputs than"));
    world.write("base/main.tf", call("project", &iam));
    let run = world.fix(&["--write", "--option", "additive"]);
    insta::assert_snapshot!(run.out + &world.read("base/main.tf"));
}

#[test]
fn a_unit_is_told_of_its_inputs_and_generates_its_blocks() {
    let world = World::new().with_modules();
    let unit = |inputs: &str| format!("terraform {{\n  source = \"../modules//iam\"\n}}\n\ninputs = {{\n{inputs}}}\n");
    let added = INPUTS.replace("authoritative", "additive").replace("group:ops", "user:kim");
    world.write("base/terragrunt.hcl", unit(INPUTS));
    world.write("app/terragrunt.hcl", unit(&added));
    world.state("base", &[owner("")]);
    world.state("app", &[instance(member("project_iam_additive", ROLE, KIM), "", &format!("default--{ROLE}--{KIM}"))]);
    assert_eq!(call_of_the_owner(&world), (json!("terragrunt.hcl"), json!(9), json!("bindings")));
    let fix = &world.fight()["fix"];
    assert_eq!(each(&fix["options"], "id"), ["keep_owner", "additive", "use_members"]);
    let edits = fix["options"].as_array().unwrap().iter().flat_map(|option| each(&option["edits"], "hcl"));
    assert!(edits.into_iter().all(|hcl| hcl.is_empty() || hcl.starts_with("generate ")), "{fix}");
    assert!(!fix.to_string().contains(" state rm"), "{fix}");
    let run = world.fix(&["--write"]);
    insta::assert_snapshot!(run.out + &world.read("base/terragrunt.hcl") + &world.read("app/terragrunt.hcl"));
}

#[test]
fn a_units_downloaded_module_is_read_from_the_cache() {
    let world = World::new().with_a_module_fight();
    std::fs::remove_file(world.path("base/main.tf")).unwrap();
    let unit = format!(
        "terraform {{\n  source = \"tfr:///example/iam/google\"\n}}\ninputs = merge(local.more, {{\n{INPUTS}}})\n"
    );
    world.write("base/terragrunt.hcl", &unit);
    world.state("base", &[owner("")]);
    assert!(world.scan()["not_checked"].to_string().contains("`terragrunt init`"));
    assert_eq!(call_of_the_owner(&world).2, "bindings");
    let copy = "base/.terragrunt-cache/one/two/iam";
    world.write(&format!("{copy}/terragrunt.hcl"), &unit);
    world.write(&format!("{copy}/.terragrunt-module-manifest"), "");
    world.write(&format!("{copy}/main.tf"), world.read("modules/iam/main.tf"));
    assert_eq!(world.fight()["resources"][1]["location"]["file"], ".terragrunt-cache/one/two/iam/main.tf");
}
