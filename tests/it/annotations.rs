//! Findings beside their lines of code, in SARIF and in a GitHub workflow.

use serde_json::Value;

use crate::support::{World, binding, member};

const OWNER: &str = "user:ops@example.com";

/// Two fights. Only the members' code is at hand.
fn fights() -> World {
    let (world, roles) = (World::new(), ["viewer", "browser"]);
    world.state("base", &roles.map(|role| binding(role, &format!("roles/{role}"), &[OWNER])));
    world.state("app,1", &roles.map(|role| member(role, &format!("roles/{role}"), "user:100%@example.com")));
    let block = |role| {
        let arguments = format!("project = \"myproject\"\nrole = \"roles/{role}\"\nmember = \"user:100%@example.com\"");
        format!("resource \"google_project_iam_member\" \"{role}\" {{\n{arguments}\n}}\n")
    };
    world.write("app,1/main.tf", roles.map(block).concat());
    world.cloud.set("//cloudresourcemanager.googleapis.com/projects/myproject", &[("roles/owner", OWNER)]);
    world
}

#[test]
fn every_location_in_sarif_has_a_file() {
    let sarif = fights().run(&["scan", "--format", "sarif"]).json();
    let results = sarif["runs"][0]["results"].as_array().unwrap().iter();
    let locations =
        results.flat_map(|own| ["locations", "relatedLocations"].map(|key| own[key].as_array().unwrap())).flatten();
    let file = |location: &Value| location["physicalLocation"]["artifactLocation"]["uri"].as_str().unwrap().to_owned();
    let files = std::collections::BTreeSet::from_iter(locations.map(file));
    assert_eq!(Vec::from_iter(files), ["app%2C1/main.tf", "not-in-this-repository"]);
    assert!(sarif["runs"][0]["results"][0]["locations"].to_string().contains("(state base)"));
}

#[test]
fn an_annotation_has_its_lines_and_its_text_stays_text() {
    let run = fights().run(&["scan", "--format", "github"]);
    let errors = Vec::from_iter(run.out.lines().filter(|line| line.starts_with("::error title=flapwatch conflict")));
    assert!(run.code == 2 && errors.len() == 2, "{run:?}");
    assert!(
        errors.iter().any(|line| line.contains(",file=app%2C1/main.tf,line=6,endLine=10::100%25@example.com")),
        "{run:?}"
    );
}

#[test]
fn advice_that_is_the_same_is_given_once() {
    let text = fights().run(&["scan"]).out;
    assert_eq!(text.matches("Let one kind of resource").count(), 1, "{text}");
    assert!(text.contains("= fix: as for "), "{text}");
}
