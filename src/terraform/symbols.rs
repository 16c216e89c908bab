//! What a plan leaves unknown and its code names, as in `bucket = aws_s3_bucket.new.id`.
//!
//! The name of an object that the plan creates equals itself, and is in no list that is known in full.

use std::collections::{BTreeMap, HashMap};

use serde_json::value::RawValue;

use super::InCode;
use crate::model::{Act, Address, Claim, ClaimKind, GrantingType, Scope, Step, symbol};

pub struct Symbols<'a> {
    arguments: Option<&'a BTreeMap<String, String>>,
    is_guess: bool,
}

impl<'a> Symbols<'a> {
    pub fn of(address: &Address, in_code: &'a dyn InCode) -> Self {
        Self { arguments: in_code.arguments(address), is_guess: in_code.is_guess(address) }
    }

    /// A plan's references do not tell the rest of a list or of a document.
    pub fn value(&self, argument: &str, r#type: &GrantingType) -> Option<&'a RawValue> {
        let is_list = r#type.lists.iter().any(|(list, _)| *list == argument);
        let json = self.arguments?.get(argument).filter(|json| !(is_list && self.is_guess) && are_all_new(json))?;
        serde_json::from_str(json).ok()
    }

    /// An assignment's scope is often a path below what it refers to, and two such would pass for one.
    pub fn can_tell(&self, claims: &[(Scope, Claim)]) -> bool {
        !self.is_guess || claims.iter().all(|(_, claim)| claim.assignment.is_none())
    }
}

/// Any other symbol, such as a data source that is read during the apply, may well be in somebody's list.
fn are_all_new(text: &str) -> bool {
    symbol::names_in(text).all(|name| symbol::is_of_a_resource(name) || name.starts_with("provider."))
}

/// Decides what follows where lists or documents stay unknown.
pub fn settle(steps: &mut [Step], in_code: &dyn InCode) {
    let mut open: HashMap<_, Vec<usize>> = HashMap::new();
    for (index, step) in steps.iter().enumerate().filter(|(_, step)| step.open_ended && step.act != Act::Keep) {
        let Some((scope, claim)) = &step.after else { continue };
        let is_listed = |list: &String| {
            in_code.arguments(&step.address).and_then(|all| all.get(list)).is_some_and(|json| are_all_new(json))
        };
        if in_code.is_guess(&step.address) || !claim.behaviour().lists().iter().any(is_listed) {
            claim.territory.iter().for_each(|own| open.entry((scope.clone(), own.clone())).or_default().push(index));
        }
    }
    // A list that is unknown until the apply most likely has the very object that another resource waits for.
    for step in steps.iter_mut().filter(|step| !step.open_ended) {
        step.after.take_if(|(scope, claim)| {
            let mut new = claim.declares.iter().filter(|grant| grant.has_symbols());
            new.any(|grant| {
                crate::model::Territory::over(grant).into_iter().any(|own| open.contains_key(&(scope.clone(), own)))
            })
        });
    }
    // Two documents for one place fight, whatever they turn out to say.
    for index in open.into_values().filter(|rivals| rivals.len() > 1).flatten() {
        let step = &mut steps[index];
        let whole = in_code.arguments(&step.address).and_then(|all| all.values().find(|json| json.contains(".json")));
        let name = whole
            .and_then(|json| symbol::names_in(json).next())
            .map_or(format!("data.document of {}", step.address), str::to_owned);
        let documents =
            step.after.iter_mut().filter(|(_, claim)| claim.kind == ClaimKind::Document && claim.declares.is_empty());
        documents.for_each(|(_, claim)| claim.add_stand_in(&symbol::written(&name)));
    }
}
