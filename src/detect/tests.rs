//! Each rule on the smallest story that it is about.

use insta::assert_snapshot;
use serde_json::json;
use strum::VariantNames;

use super::{View, doubts_about_claims, explanation};
use crate::model::{Behaviour, Cause, Claim, Kind, Writing};
use crate::terraform::{Syntax, parse_code};
use crate::testing::*;

#[test]
fn conflict() {
    let story = Story::new(&[(VIEWER, LEE)]).with_state("base", &[binding("viewers", VIEWER, &[LEE])]);
    assert_snapshot!(described(&story.with_state("app", &[member("kim", VIEWER, KIM)]).judge()));
}

#[test]
fn oscillation() {
    let claims = [member("kim", VIEWER, KIM)];
    let mut story = Story::new(&[(VIEWER, KIM)]).with_state("app", &claims);
    story.then_live(&[]).then_live(&[(VIEWER, KIM)]).applied("app", &claims);
    assert_eq!(story.judge(), []);
    story.then_live(&[]).then_live(&[(VIEWER, KIM)]).applied("app", &claims);
    assert_snapshot!(described(&story.judge()));
}

#[test]
fn deleted_principal() {
    let story = Story::new(&[(VIEWER, "deleted:user:kim@example.com?uid=1")]);
    assert_snapshot!(described(&story.with_state("app", &[member("kim", VIEWER, KIM)]).judge()));
}

#[test]
fn missing() {
    assert_snapshot!(described(&Story::new(&[]).with_state("app", &[member("kim", VIEWER, KIM)]).judge()));
}

#[test]
fn unexpected() {
    let story = Story::new(&[(VIEWER, KIM), (VIEWER, LEE)]);
    assert_snapshot!(described(&story.with_state("base", &[binding("viewers", VIEWER, &[LEE])]).judge()));
}

#[test]
fn revoked() {
    let mut story = Story::new(&[(EDITOR, KIM)]).with_state("base", &[]);
    story.then_live(&[(EDITOR, LEE)]).applied("base", &[binding("editors", EDITOR, &[LEE])]);
    assert_snapshot!(described(&story.judge()));
}

#[test]
fn duplicate() {
    let story = Story::new(&[(VIEWER, KIM)]).with_state("blue", &[member("kim", VIEWER, KIM)]);
    assert_snapshot!(described(&story.with_state("green", &[member("kim", VIEWER, KIM)]).judge()));
}

#[test]
fn unmanaged() {
    let agent = ("roles/pubsub.serviceAgent", "serviceAccount:service-1@gcp-sa-pubsub.iam.gserviceaccount.com");
    let mut story = Story::new(&[(VIEWER, LEE), agent]);
    assert_snapshot!(described(&story.then_live(&[(VIEWER, LEE), agent, ("roles/owner", KIM)]).judge()));
}

#[test]
fn unstable_key() {
    let mut keyed = resource("google_project_iam_member", "team", json!(null));
    let instance =
        |role, who| json!({"index_key": who, "attributes": {"project": "shop", "role": role, "member": who}});
    keyed["instances"] = json!([instance(VIEWER, KIM), instance(EDITOR, LEE)]);
    assert_snapshot!(described(&Story::of_code(&[keyed]).judge()));
}

#[test]
fn module_fanout() {
    let resources = [("kim", KIM), ("lee", LEE)].into_iter().flat_map(|(key, who)| {
        let bucket = resource("google_storage_bucket", "data", json!({"id": "data", "name": "data"}));
        let read = resource(
            "google_storage_bucket_iam_member",
            "read",
            json!({"bucket": "data", "role": VIEWER, "member": who}),
        );
        [bucket, read].map(|mut resource| {
            resource["module"] = format!("module.team[\"{key}\"]").into();
            resource
        })
    });
    assert_snapshot!(described(&Story::of_code(&resources.collect::<Vec<_>>()).judge()));
}

#[test]
fn every_explanation_has_a_bad_and_a_good_piece_of_hcl() {
    for kind in Kind::VARIANTS {
        let rule = explanation(kind.parse().unwrap());
        assert_ne!(rule.bad, rule.good);
        for text in [rule.bad, rule.good] {
            let file = parse_code(text.as_bytes(), Syntax::Hcl).unwrap();
            assert!(
                file.body.blocks.iter().any(|block| ["resource", "module"].contains(&block.keyword.as_str())),
                "{kind}"
            );
        }
    }
}

#[test]
fn a_chain_of_crossing_owners_is_a_fight_for_each_role() {
    let by_role = [binding("viewers", VIEWER, &[KIM, LEE]), binding("editors", EDITOR, &[KIM, LEE])];
    let story = Story::new(&[]).with_state("base", &by_role);
    let findings = story.with_state("app", &[exclusive("kim", KIM, &[]), exclusive("lee", LEE, &[])]).judge();
    let shown: Vec<_> = findings.iter().map(|finding| (finding.cause, finding.grants.len())).collect();
    assert_eq!(shown, [(Some(Cause::ExclusiveVsBinding), 2); 2]);
}

#[test]
fn a_principals_owner_fights_a_member_and_is_no_duplicate_of_one_that_it_lists() {
    let story = Story::new(&[(VIEWER, KIM)]).with_state("base", &[exclusive("kim", KIM, &[VIEWER])]);
    let findings = story.with_state("app", &[member("view", VIEWER, KIM), member("edit", EDITOR, KIM)]).judge();
    assert_eq!(findings.iter().map(|finding| finding.cause).collect::<Vec<_>>(), [Some(Cause::ExclusiveVsMember)]);
}

fn list_of_kims_roles(roles: &[&str], writing: Writing) -> Vec<Claim> {
    let list = Claim { unusual_behaviour: Some(Box::new(Behaviour::of_list("roles"))), ..exclusive("kim", KIM, roles) };
    Vec::from_iter(list.given(writing))
}

#[test]
fn a_list_that_may_only_mirror_the_cloud_is_a_claim_only_where_the_code_writes_it() {
    for (writing, kinds, notes) in [
        (Writing::Unknown, &[][..], 1),
        (Writing::LeftOut, &[Kind::Unmanaged], 0),
        (Writing::Ignored, &[], 0),
        (Writing::Written, &[Kind::Conflict, Kind::Missing], 0),
    ] {
        let story = Story::new(&[(VIEWER, KIM), (EDITOR, KIM)]).with_state("app", &[member("view", VIEWER, KIM)]);
        let mut story = story.with_state("base", &list_of_kims_roles(&[EDITOR, "roles/stale"], writing));
        assert_eq!(story.judge().iter().map(|finding| finding.kind).collect::<Vec<_>>(), kinds, "{writing:?}");
        assert_eq!(doubts_about_claims(&View::new(&story.facts, story.settings, story.now)).len(), notes);
    }
}

#[test]
fn history_shows_a_list_to_be_written_only_if_an_apply_of_its_state_removed_the_grant() {
    for (applies, cause) in [(false, None), (true, Some(Cause::ExclusiveVsMember))] {
        let list = list_of_kims_roles(&[], Writing::Unknown);
        let mut story =
            Story::new(&[(VIEWER, KIM)]).with_state("app", &[member("view", VIEWER, KIM)]).with_state("base", &list);
        story.then_live(&[]);
        if applies {
            story.applied("base", &list);
        }
        crate::history::decide_lists(&mut story.facts.states, &story.facts.changes, None);
        assert_eq!(story.judge().iter().map(|finding| finding.cause).collect::<Vec<_>>(), [cause]);
    }
}

#[test]
fn a_list_that_only_history_shows_to_be_written_is_no_duplicate() {
    let mut list = list_of_kims_roles(&[VIEWER], Writing::Unknown);
    list.iter_mut().for_each(Claim::put_in_force);
    let story = Story::new(&[(VIEWER, KIM)]).with_state("app", &[member("view", VIEWER, KIM)]);
    assert_eq!(story.with_state("base", &list).judge(), []);
}
