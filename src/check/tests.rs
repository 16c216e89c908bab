use super::{Check, Difference, Planned, claims_after};
use crate::cloud::CLOUDS;
use crate::model::{Act, Address, Cause, Claim, Effect, Kind, Plan, Renewal, Renewed, StateName, Step};
use crate::testing::*;

/// For the state `app`. Each change is a claim, and what the plan does to it.
fn check(story: Story, changes: &[(Act, Claim)], renewals: Vec<Renewal>) -> Difference {
    let steps = changes.iter().map(|(act, claim)| {
        let placed = (story.facts.scope.clone(), claim.clone());
        Step {
            address: claim.address.clone(),
            act: *act,
            before: (*act != Act::Create).then(|| placed.clone()),
            after: (!matches!(act, Act::Destroy | Act::Forget)).then_some(placed),
            ..Step::default()
        }
    });
    let (plan, state) = (Plan { steps: steps.collect(), renewals, ..Plan::default() }, StateName::new("app"));
    let after = claims_after(&state, &plan, None, CLOUDS);
    let check = Check {
        plans: &[Planned { state, plan, after, is_alone: false, is_source_its_own: false }],
        settings: story.settings,
        ignores: &Default::default(),
        now: story.now,
    };
    check.on(story.facts, &story.memory, &story.tracked)
}

fn blame(difference: &Difference) -> Vec<(Kind, Option<Cause>, Effect)> {
    difference.findings.iter().map(|finding| (finding.kind, finding.cause, finding.effect.unwrap())).collect()
}

#[test]
fn a_fight_is_the_plans_fault_only_if_it_was_not_there_before() {
    let (owner, kim) = ([binding("viewers", VIEWER, &[LEE])], member("kim", VIEWER, KIM));
    for (before, act, effect) in
        [(vec![], Act::Create, Effect::Introduced), (vec![kim.clone()], Act::Keep, Effect::Existing)]
    {
        let story = Story::new(&[(VIEWER, LEE)]).with_state("base", &owner).with_state("app", &before);
        let difference = check(story, &[(act, kim.clone())], Vec::new());
        assert_eq!(blame(&difference), [(Kind::Conflict, Some(Cause::BindingVsMember), effect)]);
    }
}

#[test]
fn destroying_an_owner_takes_another_states_grant_and_forgetting_it_does_not() {
    let owner = binding("viewers", VIEWER, &[LEE]);
    for (act, expected) in [(Act::Destroy, &[(Kind::Missing, None, Effect::Introduced)][..]), (Act::Forget, &[])] {
        let story = Story::new(&[(VIEWER, KIM), (VIEWER, LEE)]).with_state("app", std::slice::from_ref(&owner));
        let difference =
            check(story.with_state("other", &[member("kim", VIEWER, KIM)]), &[(act, owner.clone())], Vec::new());
        assert_eq!(blame(&difference), expected);
        assert_eq!(difference.fixed.iter().map(|finding| finding.kind).collect::<Vec<_>>(), [Kind::Conflict]);
    }
}

#[test]
fn destroying_a_principals_owner_takes_nothing() {
    let owner = exclusive("kim", KIM, &[VIEWER]);
    let story = Story::new(&[(VIEWER, KIM)]).with_state("app", std::slice::from_ref(&owner));
    let difference =
        check(story.with_state("other", &[member("kim", VIEWER, KIM)]), &[(Act::Destroy, owner)], Vec::new());
    assert_eq!(blame(&difference), []);
}

#[test]
fn a_principal_that_is_made_anew_loses_what_other_states_grant_it() {
    let story = Story::new(&[(VIEWER, KIM), (EDITOR, LEE)])
        .with_state("other", &[member("kim", VIEWER, KIM), member("lee", EDITOR, LEE)]);
    let renewal =
        Renewal { address: Address::new("account.kim"), object: Renewed::Principal(grant(VIEWER, KIM).member) };
    assert_eq!(
        blame(&check(story, &[], vec![renewal])),
        [(Kind::Missing, Some(Cause::PrincipalReplaced), Effect::Introduced)]
    );
}
