//! Conflicts between two scopes that may be the same and may not, such as two projects that variables name.

use std::collections::{BTreeMap, HashMap, HashSet};

use super::{Lint, LintedRoot, Share, add_caveat};
use crate::model::{Address, Claim, Finding, Kind, NotChecked, Scope, Severity, Territory, symbol};

/// So that ten times the root modules cost ten times as much, an owner is held against only so many other scopes.
const MOST_TRIED: usize = 200;
const MOST_RIVALS: usize = 8;

#[derive(Clone, Copy)]
struct Placed<'a> {
    root: &'a LintedRoot,
    scope: &'a Scope,
    claim: &'a Claim,
}

/// `certain` has the findings so far.
pub fn conflicts(lint: &Lint, certain: &[Finding], not_checked: &mut Vec<NotChecked>) -> Vec<Finding> {
    let roots = lint.roots.iter().filter(|root| !root.is_library);
    let each = roots.flat_map(|root| {
        root.claims
            .iter()
            .flat_map(move |(scope, claims)| claims.iter().map(move |claim| Placed { root, scope, claim }))
    });
    let all: Vec<_> = each.collect();
    let mut owners = BTreeMap::new();
    for placed in all.iter().filter(|placed| !is_ignored(placed)) {
        if let Some(territory) = &placed.claim.territory {
            owners.entry((territory, placed.scope)).or_insert(*placed);
        }
    }
    // For each territory, those that declare something in it: with a symbol in their scope, and without.
    let mut declarers: HashMap<&Territory, [Vec<Placed>; 2]> =
        owners.keys().map(|(territory, _)| (*territory, Default::default())).collect();
    for placed in &all {
        for territory in placed.claim.declares.iter().flat_map(Territory::over).collect::<HashSet<_>>() {
            declarers
                .get_mut(&territory)
                .into_iter()
                .for_each(|lists| lists[usize::from(!symbol::is_in(placed.scope.as_str()))].push(*placed));
        }
    }
    let blocks: HashSet<_> = all.iter().filter_map(|placed| Some((&placed.root.name, written(placed)?))).collect();
    let (mut findings, mut paired, ids) =
        (Vec::new(), HashSet::new(), HashSet::<_>::from_iter(certain.iter().map(|own| &own.id)));
    for ((territory, scope), owner) in owners {
        let [open, known] = &declarers[territory];
        let candidates = open.iter().chain(if symbol::is_in(scope.as_str()) { &known[..] } else { &[] });
        // A root module that has the owner's own block is another environment of the same code.
        let is_environment = |other: &Placed| {
            other.root.name != owner.root.name
                && written(&owner).is_some_and(|own| blocks.contains(&(&other.root.name, own)))
        };
        let is_rival = |other: &&Placed| {
            may_meet(lint, &owner, other)
                && !is_environment(other)
                && !paired.contains(&(territory, other.scope, scope))
        };
        let rivals: Vec<_> = candidates.clone().take(MOST_TRIED).filter(is_rival).take(MOST_RIVALS).collect();
        if rivals.is_empty() && candidates.count() > MOST_TRIED {
            let why = "each was held against only 200 other scopes that may be the same as its own";
            not_checked.push(NotChecked::new("owners, where a scope is not known", 1, why));
        }
        paired.extend(
            rivals
                .iter()
                .filter(|other| other.claim.territory.as_ref() == Some(territory))
                .map(|other| (territory, scope, other.scope)),
        );
        let judged =
            if rivals.is_empty() { Vec::new() } else { lint.judge(scope, shares(owner, &rivals), &mut Vec::new()) };
        for mut finding in
            judged.into_iter().filter(|finding| finding.kind == Kind::Conflict && !ids.contains(&finding.id))
        {
            let [own, other] = [scope, rivals[0].scope].map(|scope| lint.clouds.of(scope).describe(scope));
            finding.severity = Severity::Low;
            finding.summary = format!("if {own} and {other} are the same, {}", finding.summary);
            add_caveat(
                &mut finding,
                "The code does not tell whether those scopes are the same. --var-file may, and `scan` does.",
            );
            findings.push(finding);
        }
    }
    findings
}

fn is_ignored(placed: &Placed) -> bool {
    placed
        .root
        .code
        .block(&placed.claim.address)
        .is_some_and(|block| block.ignores_any(placed.claim.behaviour().lists()))
}

/// The same for one block in two root modules.
fn written<'a>(placed: &Placed<'a>) -> Option<(Address, usize, &'a str)> {
    let block = placed.root.code.block(&placed.claim.address);
    Some((placed.claim.address.block(), block.map_or(0, |own| own.location.line), block.map_or("", |own| &own.text)))
}

fn may_meet(lint: &Lint, owner: &Placed, other: &Placed) -> bool {
    let makes_its_object = |placed: &Placed| {
        let r#type = placed.claim.address.type_and_name().0;
        lint.clouds.granting_type(r#type).is_some_and(|own| own.is_object)
    };
    let has_a_login =
        |placed: &Placed| symbol::names_in(placed.scope.as_str()).any(|name| name.starts_with("provider.account"));
    owner.scope != other.scope
        && other.claim.declares.iter().any(|grant| owner.claim.removes(grant))
        && owner.scope.may_be(other.scope)
        // The second could not be created.
        && !(makes_its_object(owner) && makes_its_object(other))
        // One root module has two logins in order to work in two accounts.
        && !(owner.root.name == other.root.name && (has_a_login(owner) || has_a_login(other)))
}

/// As if all were on the owner's scope. The others own nothing here, as they are not known to meet each other.
fn shares<'a>(owner: Placed<'a>, rivals: &[&Placed<'a>]) -> Vec<Share<'a>> {
    let mut shares: Vec<Share> = vec![(owner.root, vec![owner.claim.clone()])];
    for rival in rivals {
        let claim = Claim { territory: None, ..rival.claim.clone() };
        match shares.iter_mut().find(|(root, _)| root.name == rival.root.name) {
            Some((_, claims)) => claims.push(claim),
            None => shares.push((rival.root, vec![claim])),
        }
    }
    shares
}
