//! The grants that the code declares, before and after an edit. Only those of the fight may change hands.

use std::collections::{BTreeMap, BTreeSet};

use super::{Affected, Proof, Version};
use crate::model::{Cause, Grant, Scope};

/// Without what differs between two spellings of one grant.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
struct Plain {
    role: String,
    member: String,
    condition: Option<String>,
}

impl Plain {
    fn of(grant: &Grant) -> Self {
        let condition = grant.condition.as_ref().map(|own| format!("{} {}", own.title, own.expression));
        Self { role: grant.role.as_str().to_lowercase(), member: grant.member.as_str().to_lowercase(), condition }
    }
}

type Declared<'a> = BTreeMap<Plain, (&'a Grant, BTreeSet<&'a Scope>)>;

fn declared(version: &Version) -> Declared<'_> {
    let mut all = Declared::new();
    for (scope, claims) in &version.linted.claims {
        for grant in claims.iter().flat_map(|claim| &claim.declares) {
            all.entry(Plain::of(grant)).or_insert((grant, BTreeSet::new())).1.insert(scope);
        }
    }
    all
}

/// What the one has and the other lacks. A new literal can give a name to a scope that had only a symbol.
fn only_in<'a>(one: &Declared<'a>, other: &Declared, other_version: &Version) -> Vec<(&'a Grant, &'a Scope)> {
    let each = one.iter().flat_map(|(plain, (grant, scopes))| {
        let has = move |scope: &Scope| {
            let is_renamed = !other_version.linted.claims.contains_key(scope);
            other
                .get(plain)
                .is_some_and(|(_, own)| own.contains(scope) || (is_renamed && own.iter().any(|own| own.may_be(scope))))
        };
        scopes.iter().filter(move |scope| !has(scope)).map(|scope| (*grant, *scope))
    });
    each.collect()
}

pub fn are_as_before(states: &[Affected], proof: &Proof) -> Result<(), String> {
    let each = Vec::from_iter(states.iter().map(|state| (state, declared(state.before), declared(&state.after))));
    let (mut held_before, mut held_after) = (BTreeSet::new(), BTreeSet::new());
    for (state, before, after) in &each {
        let is_fought = is_of_the_fight(state, proof);
        for (held, all) in [(&mut held_before, before), (&mut held_after, after)] {
            held.extend(
                all.iter()
                    .filter(|(_, (_, scopes))| scopes.iter().any(|own| is_fought(own)))
                    .map(|(plain, _)| plain.clone()),
            );
        }
    }
    held_before.extend(proof.finding.grants.iter().map(|own| Plain::of(&own.grant)));
    let patches = proof.option.edits.iter().filter_map(|edit| edit.patch.as_ref());
    held_after.extend(patches.flat_map(|patch| &patch.left_to_others).map(Plain::of));
    // Those options are there to change a document.
    let may_change =
        |grant: &Grant| grant.document().is_some() && proof.finding.cause == Some(Cause::DocumentVsDocument);
    for (state, before, after) in &each {
        let is_fought = is_of_the_fight(state, proof);
        let sides = [
            (only_in(before, after, &state.after), &held_after, "no longer declare"),
            (only_in(after, before, state.before), &held_before, "also declare"),
        ];
        for (changed, held, verb) in sides {
            let is_meant =
                |grant: &Grant, scope| is_fought(scope) && (held.contains(&Plain::of(grant)) || may_change(grant));
            if let Some((grant, scope)) = changed.into_iter().find(|(grant, scope)| !is_meant(grant, scope)) {
                let (name, role, member) = (state.name, grant.role_label(None), &grant.member);
                return Err(format!("the code of state {name} would {verb} {role} for {member} on {scope}"));
            }
        }
    }
    Ok(())
}

/// Goes by the finding's resources, as the code may spell their scope with a symbol.
fn is_of_the_fight<'a>(state: &'a Affected, proof: &'a Proof) -> impl Fn(&Scope) -> bool + 'a {
    let involved = proof.finding.resources.iter().map(|own| &own.resource).filter(|own| own.state == *state.name);
    let addresses: BTreeSet<_> = involved.map(|own| &own.address).collect();
    let resources = state.before.evaluation.resources.iter().filter(|wanted| addresses.contains(&wanted.address));
    let scopes: BTreeSet<_> = resources.flat_map(|wanted| &wanted.claims).map(|own| &own.scope).collect();
    let is_known = |scope: &Scope| state.before.linted.claims.contains_key(scope);
    move |scope| scopes.contains(scope) || (!is_known(scope) && scopes.iter().any(|own| own.may_be(scope)))
}
