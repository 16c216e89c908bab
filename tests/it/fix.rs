use serde_json::{Value, json};

use crate::support::{World, binding, each, member};

fn printed(world: &World, more: &[&str]) -> String {
    let id = each(&world.scan()["findings"], "id").remove(0);
    world.run(&[&["fix", &id], more].concat()).out
}

fn against_a_member(owner: Value) -> World {
    let world = World::new();
    world.state("app", &[member("view", "roles/viewer", "user:kim@example.com")]);
    world.state("base", &[owner]);
    world
}

#[test]
fn both_options_keep_the_condition_and_name_the_lines() {
    let world = World::new();
    world.show("conditions", 3);
    world.write("app/outputs.tf", "output \"etag\" {\n  value = google_project_iam_binding.temporary.etag\n}\n");
    insta::assert_snapshot!(printed(&world, &[]) + &printed(&world, &["--option", "keep_owner"]));
}

#[test]
fn hostile_text_stays_text_and_the_provider_alias_is_kept() {
    let hostile = "user:${file(\"x\")}%{if}'; rm -rf <b>`@all`";
    let mut owner = binding("viewers", "roles/viewer", &[hostile, "deleted:user:lee@example.com?uid=1"]);
    owner["provider"] = "provider[\"registry.terraform.io/hashicorp/google\"].admin".into();
    owner["instances"][0]["index_key"] = hostile.into();
    let world = against_a_member(owner);
    let edit = &world.scan()["findings"][0]["fix"]["options"][0]["edits"][0];
    let body = hcl_edit::parser::parse_body(edit["hcl"].as_str().unwrap()).unwrap();
    let block = &body.blocks().last().unwrap().body;
    assert_eq!(Vec::from_iter(body.blocks().map(|block| block.ident.as_str())), ["moved", "removed", "resource"]);
    assert_eq!(block.get_attribute("member").unwrap().value.as_str(), Some(hostile));
    assert_eq!(block.get_attribute("provider").unwrap().value.to_string().trim(), "google.admin");
    let from = body.blocks().next().unwrap().body.get_attribute("from").unwrap().value.as_traversal().unwrap();
    let key = from.operators.last().unwrap().value();
    assert!(matches!(key, hcl_edit::expr::TraversalOperator::Index(key) if key.as_str() == Some(hostile)), "{key:?}");
    let markdown = world.run(&["scan", "--format", "markdown"]).out;
    let prose = markdown.split("<details>").next().unwrap();
    assert!(prose.contains("\\<b\\>") && !prose.contains("<b>") && !prose.contains("@all"), "{markdown}");
}

#[test]
fn the_lead_option_depends_on_the_owner() {
    let mut in_module = binding("viewers", "roles/viewer", &["user:lee@example.com"]);
    in_module["module"] = "module.iam".into();
    for (owner, ids) in [(in_module, &["keep_owner", "use_members"][..]), (binding("nobody", "roles/viewer", &[]), &[])]
    {
        assert_eq!(each(&against_a_member(owner).scan()["findings"][0]["fix"]["options"], "id"), ids);
    }
}

#[test]
fn a_source_that_serves_several_states_gets_a_warning() {
    let mut world = World::new();
    world.show("two-environments", 2);
    let code = world.read("prod/main.tf");
    let members = code.lines().find(|line| line.contains("members")).unwrap();
    world.write("prod/main.tf", code.replace(members, "members = var.members") + "variable \"members\" {}\n");
    world.states = Some("[[state]]\nurl = '*/terraform.tfstate'\nsource = 'prod'".into());
    assert!(printed(&world, &[]).contains("WARNING: the source of prod and staging serves other states"));
}

#[test]
fn markdown_fits_in_a_comment() {
    let world = World::new();
    let members: Vec<_> =
        (0..600).map(|n| member(&format!("m{n}"), &format!("roles/r{n}"), "user:kim@example.com")).collect();
    world.state("app", &members);
    let out = world.run(&["scan", "--format", "markdown"]).out;
    assert!(out.len() < 65_536 && out.contains("more. `--format json`"));
    assert_eq!(world.run(&["scan", "--format", "sarif"]).json()["runs"][0]["results"][599]["ruleId"], json!("missing"));
}

#[test]
fn the_rules_page_is_what_explain_prints() {
    let world = World::new();
    assert!(
        include_str!("../../docs/rules.md").ends_with(&world.run(&["explain"]).out),
        "renew it from `flapwatch explain`"
    );
    assert!(world.run(&["explain", "conflct"]).err.contains("`conflict`"));
    assert!(world.run(&["completions", "bash"]).out.contains("--fail-on"));
}
