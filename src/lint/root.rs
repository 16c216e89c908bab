//! What one root module's code alone claims.

use std::collections::{BTreeMap, HashSet};
use std::path::PathBuf;
use std::sync::Arc;

use crate::detect::find_flaws;
use crate::evaluate::{Evaluation, WORKSPACE, Wanted, WantedClaim};
use crate::intent::Intent;
use crate::model::{
    Address, Claim, Clouds, Code, DeclaredGrant, FlawedBlock, Grant, NotChecked, Scope, StateName, Writing, symbol,
};
use crate::terraform::StateSnapshot;

pub struct LintedRoot {
    pub name: StateName,
    pub code: Arc<Code>,
    pub claims: BTreeMap<Scope, Vec<Claim>>,
    pub flaws: Vec<FlawedBlock>,
    pub grants: Vec<DeclaredGrant>,
    pub not_checked: Vec<NotChecked>,
    pub sensitive: Vec<String>,
    /// For each resource that rests on a default, one such variable.
    pub assumed: BTreeMap<Address, String>,
    /// It is a module that nothing here calls, so its variables are no estate's.
    pub is_library: bool,
}

impl LintedRoot {
    pub fn new(name: StateName, evaluation: &Evaluation, mut code: Code, clouds: Clouds) -> Self {
        code.lists = Intent::trusting(evaluation, clouds).lists(&StateSnapshot::default(), &code);
        let mut snapshot = StateSnapshot { shared: evaluation.shared.clone(), ..StateSnapshot::default() };
        let (mut grants, mut notes, mut assumed) = (Vec::new(), evaluation.unseen.clone(), BTreeMap::new());
        let mut note = |wanted: &Wanted, why: &str| {
            notes.push(NotChecked::new(&format!("{} in {name}", wanted.address.block()), 1, why))
        };
        let mut excused = HashSet::new();
        for wanted in &evaluation.resources {
            let claims = wanted.claims.iter().filter(|own| writing(&code, &own.claim) != Writing::LeftOut);
            let claims: Vec<_> = claims.filter(|own| own.claim.mirror.is_none()).collect();
            // An object that leaves all of its lists out grants nothing.
            let grants_nothing = claims.is_empty()
                && (!wanted.claims.is_empty() || wanted.doubt.is_none() || is_bare_object(wanted, clouds));
            if grants_nothing {
                continue;
            } else if let Some(why) = &wanted.absence {
                note(wanted, why);
                continue;
            }
            grants.extend(claims.iter().flat_map(|own| rows(&name, own)));
            match wanted.excuse.as_deref() {
                Some("") => note(wanted, "its `flapwatch:ignore` gives no reason, and so excuses nothing"),
                Some(reason) => {
                    note(wanted, &format!("it is excused: {reason}"));
                    excused.insert(wanted.address.block());
                    continue;
                }
                None => {}
            }
            let is_fully_named = |own: &&&WantedClaim| !texts(own).any(rests_on_the_outside);
            let doubt = claims
                .iter()
                .find(|own| !is_fully_named(own))
                .and_then(|own| own.doubt.as_ref().or(wanted.doubt.as_ref()));
            doubt.or(wanted.doubt.as_ref().filter(|_| claims.is_empty())).into_iter().for_each(|why| note(wanted, why));
            let rests_on =
                claims.iter().flat_map(|own| &own.is_listed_by).chain(&wanted.is_named_by).chain(&wanted.exists_if);
            assumed.extend(rests_on.min().map(|variable| (wanted.address.clone(), variable.clone())));
            for own in claims {
                let claim = comparable(own).and_then(|claim| claim.clone().given(writing(&code, &claim)));
                snapshot.unknown.extend(claim.is_none().then(|| wanted.address.clone()));
                claim.into_iter().for_each(|claim| snapshot.claims.entry(own.scope.clone()).or_default().push(claim));
            }
        }
        let mut flaws = find_flaws(&snapshot, Some(&code), Vec::new(), clouds);
        flaws.retain(|flawed| !excused.contains(&flawed.address));
        let sensitive = evaluation.resources.iter().flat_map(|wanted| wanted.sensitive.clone()).collect();
        Self {
            name,
            code: code.into(),
            claims: snapshot.claims,
            flaws,
            grants,
            not_checked: notes,
            sensitive,
            assumed,
            is_library: false,
        }
    }

    /// Another value may start a fight that these do not. `contested` has the variables that other files set, each with one.
    pub fn note_assumptions(&mut self, evaluation: &Evaluation, contested: &BTreeMap<String, PathBuf>) {
        for name in evaluation.assumptions() {
            let why = match name.strip_prefix("var.").and_then(|variable| contested.get(variable)) {
                Some(file) => {
                    format!("grants depend on it, and {} sets it too; --var-file judges that", file.display())
                }
                None if name == WORKSPACE => {
                    "grants depend on it, and only `default` was judged; --workspace names another".into()
                }
                None => continue,
            };
            self.not_checked.push(NotChecked::new(&format!("{name} in {}", self.name), 1, &why));
        }
    }
}

fn is_bare_object(wanted: &Wanted, clouds: Clouds) -> bool {
    let r#type = wanted.address.type_and_name().0;
    let is_object = clouds.granting_type(r#type).is_some_and(|own| own.is_object);
    is_object && wanted.lists.values().all(|(writing, _)| *writing == Writing::LeftOut)
}

fn writing(code: &Code, claim: &Claim) -> Writing {
    claim.list().map_or(Writing::Written, |list| code.writing(&claim.address, list))
}

fn texts(own: &WantedClaim) -> impl Iterator<Item = &str> {
    own.claim.declares.iter().flat_map(Grant::texts).chain([own.scope.as_str()])
}

/// The name of an object that the code makes is as good as known, and so is the provider's own account.
fn rests_on_the_outside(text: &str) -> bool {
    symbol::names_in(text).any(|name| !symbol::is_of_a_resource(name) && !name.starts_with("provider."))
}

/// An unknown is compared with nothing. An owner whose list has one may list anybody, so it removes nobody.
fn comparable(own: &WantedClaim) -> Option<Claim> {
    let is_unknown = |grant: &Grant| grant.texts().any(symbol::has_unknown);
    let mut claim = own.claim.clone();
    if claim.declares.iter().any(is_unknown) {
        claim.declares.retain(|grant| !is_unknown(grant));
        claim.territory = None;
    }
    let is_placed =
        !symbol::has_unknown(own.scope.as_str()) && claim.territory.iter().all(|own| !is_unknown(&own.as_grant()));
    (is_placed && (claim.territory.is_some() || !claim.declares.is_empty())).then_some(claim)
}

fn rows(state: &StateName, own: &WantedClaim) -> impl Iterator<Item = DeclaredGrant> {
    own.claim.declares.iter().map(|grant| DeclaredGrant::new(state, &own.scope, &own.claim, grant))
}
