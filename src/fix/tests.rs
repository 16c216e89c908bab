use insta::assert_snapshot;

use crate::model::{Claim, FixOption};
use crate::testing::*;

fn options(base: &[Claim], app: &[Claim]) -> Vec<FixOption> {
    let findings = Story::new(&[]).with_state("base", base).with_state("app", app).judge();
    findings.into_iter().find(|finding| finding.fight).unwrap().fix.options
}

fn edits(option: &FixOption) -> String {
    let edits = option.edits.iter().map(|edit| format!("# {}: delete {:?}\n{}", edit.state, edit.delete, edit.hcl));
    format!("## {}\n{}", option.id, edits.collect::<String>())
}

#[test]
fn a_binding_against_a_member_has_two_ways_out() {
    let options = options(&[binding("viewers", VIEWER, &[LEE])], &[member("kim", VIEWER, KIM)]);
    assert_snapshot!(options.iter().map(edits).collect::<String>());
}

#[test]
fn an_owner_that_exists_to_remove_leaves_the_choice_to_people() {
    assert_eq!(options(&[binding("nobody", VIEWER, &[])], &[member("kim", VIEWER, KIM)]), []);
}

#[test]
fn a_kept_owner_takes_only_the_grants_in_its_territory() {
    let options = options(&[binding("viewers", VIEWER, &[LEE])], &[exclusive("kim", KIM, &[VIEWER, EDITOR])]);
    let [base, app] = &options.iter().find(|option| option.id == "keep_owner").unwrap().edits[..] else { panic!() };
    assert!(base.hcl.contains(KIM) && !base.hcl.contains(EDITOR), "{}", base.hcl);
    assert!(app.hcl.contains("google_project_iam_member") && app.hcl.contains(EDITOR) && !app.hcl.contains(VIEWER));
}

#[test]
fn an_instance_is_forgotten_by_a_command_as_removed_cannot_name_it() {
    let mut keyed = member("kim", VIEWER, KIM);
    keyed.address = crate::model::Address::new("google_project_iam_member.team[\"kim\"]");
    let options = options(&[binding("viewers", VIEWER, &[LEE])], &[keyed]);
    assert!(options[1].commands.is_empty());
    assert!(options[1].edits[1].hcl.starts_with("moved {\n  from = google_project_iam_member.team[\"kim\"]\n"));
}
