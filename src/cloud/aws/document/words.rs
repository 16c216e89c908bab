//! A statement as a sentence.

use std::collections::BTreeSet;

use super::difference::Test;
use super::principals::is_unique_id;
use super::{Document, Principals, Statement, Values};
use crate::model;

/// How many items of a list a summary has, and how much of each.
const BRIEF_ITEMS: usize = 3;
const BRIEF_LENGTH: usize = 200;

impl Statement {
    /// One for each principal, so that one more principal is one more sentence. `other` is what it is set against.
    pub(super) fn sentences(&self, other: Option<&Document>) -> Vec<model::Statement> {
        let each = self
            .principal
            .each()
            .map(|(r#type, name)| Self { principal: Principals::of(r#type, name), ..self.clone() });
        let each: Vec<_> = if self.principal.is_empty() { vec![self.clone()] } else { each.collect() };
        let said = each.into_iter().map(|own| {
            let others = other.into_iter().flat_map(|other| &other.statements);
            let alike = Vec::from_iter(others.filter(|other| own.is_like(other)));
            model::Statement {
                text: own.sentence(&alike, false),
                brief: own.sentence(&alike, true),
                is_deny: !own.allows(),
                members: own.members(),
                reach: own.reach_beside(&alike),
            }
        });
        said.collect()
    }

    /// Whether the other may be an earlier or a later wording of this one.
    fn is_like(&self, other: &Self) -> bool {
        self.effect == other.effect
            && self.principal.each().all(|(r#type, name)| other.principal.has(r#type, name))
            && (!self.action.0.is_disjoint(&other.action.0) || self.action == other.action)
    }

    fn sentence(&self, alike: &[&Self], is_brief: bool) -> String {
        let tested = alike.iter().flat_map(|own| own.tests()).map(|test| test.values);
        let lists = alike.iter().flat_map(|own| [&own.action, &own.not_action, &own.resource, &own.not_resource]);
        let known: BTreeSet<_> = lists.chain(tested).flat_map(|list| &list.0).collect();
        let after = |words: &str, list: &Values| match list.is_empty() {
            true => String::new(),
            false if is_brief => format!("{words}{}", briefly(list, &known)),
            false => format!("{words}{}", Vec::from_iter(list.0.clone()).join(", ")),
        };
        let is_as_before = |test: &Test| is_brief && alike.iter().any(|own| own.tests().any(|other| other == *test));
        let (same, own): (Vec<_>, Vec<_>) = self.tests().partition(is_as_before);
        let mut tests =
            Vec::from_iter(own.iter().map(|test| after(&format!("{} {} ", test.key, test.operator), test.values)));
        tests.sort();
        tests.extend((!same.is_empty()).then(|| model::counted(same.len(), "unchanged condition")));
        [
            self.effect.clone(),
            after(" ", &self.action),
            after(" all but ", &self.not_action),
            after(" for ", &self.principal.labels()),
            after(" on ", &self.resource),
            after(" on all but ", &self.not_resource),
            after(" for all but ", &self.not_principal.labels()),
            if tests.is_empty() { String::new() } else { format!(" if {}", tests.join(", ")) },
            after(", with no test of ", &self.keys_only_in(alike)),
        ]
        .concat()
    }

    /// A condition that is taken away is a gain, and would not show in the sentence.
    fn keys_only_in(&self, alike: &[&Self]) -> Values {
        let tests = |own: &Self, key: &str| own.tests().any(|test| test.key.eq_ignore_ascii_case(key));
        let keys = alike.iter().take(1).flat_map(|own| own.tests()).map(|test| test.key);
        let dropped = keys.filter(|key| !tests(self, key) && alike.iter().all(|own| tests(own, key)));
        Values(dropped.map(str::to_owned).collect())
    }
}

impl Principals {
    fn labels(&self) -> Values {
        let label = |(_, name): (&str, &str)| match name {
            "*" => "anyone".to_owned(),
            _ if is_unique_id(name) => format!("{name} (deleted)"),
            _ => name.to_owned(),
        };
        Values(self.each().map(label).collect())
    }
}

/// What the other document does not have comes first, as that is what differs.
fn briefly(list: &Values, known: &BTreeSet<&String>) -> String {
    let mut items = Vec::from_iter(&list.0);
    items.sort_by_key(|item| known.contains(item));
    let cut = |item: &&String| match item.char_indices().nth(BRIEF_LENGTH) {
        Some((end, _)) => format!("{}…", &item[..end]),
        None => (*item).clone(),
    };
    let named = Vec::from_iter(items.iter().take(BRIEF_ITEMS).map(cut)).join(", ");
    if items.len() > BRIEF_ITEMS { format!("{named} and {} more", items.len() - BRIEF_ITEMS) } else { named }
}
