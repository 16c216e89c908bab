//! What one document says and another does not.
//!
//! A statement stands for each of its principals with each action, resource and condition value. Those combinations are
//! never listed: what is left of a statement is again a few statements, with shorter lists.

use std::collections::{BTreeMap, BTreeSet};

use wildmatch::WildMatch;

use super::{Document, Principals, Statement, Values};
use crate::cloud::aws::names::Arn;

/// Past this many pieces of one statement, the rest of the other document is not taken from them.
const MOST_PIECES: usize = 500;

/// One list of a statement, parted by what another statement says.
enum Split<T> {
    AllCovered,
    NoneCovered,
    Partly { covered: T, rest: T },
}

impl Document {
    pub(super) fn less(&self, other: &Self) -> Vec<Statement> {
        let changed = self.statements.difference(&other.statements);
        let left_of = |statement: &Statement| {
            let alike = other.statements.iter().filter(|own| own.effect == statement.effect);
            alike.fold(vec![Statement { sid: None, ..statement.clone() }], |pieces, taken| match pieces.len() {
                ..MOST_PIECES => pieces.into_iter().flat_map(|piece| piece.less(taken)).collect(),
                _ => pieces,
            })
        };
        Vec::from_iter(changed.flat_map(left_of).collect::<BTreeSet<_>>())
    }
}

/// A statement in the middle of being parted, one list after another.
struct Parting {
    /// What the other statement covers, as far as the lists so far tell.
    covered: Statement,
    rest: Vec<Statement>,
}

impl Parting {
    fn by<T>(&mut self, split: Split<T>, set: impl Fn(&mut Statement, T)) -> Option<()> {
        match split {
            Split::NoneCovered => return None,
            Split::AllCovered => {}
            Split::Partly { covered, rest } => {
                let mut piece = self.covered.clone();
                set(&mut piece, rest);
                self.rest.push(piece);
                set(&mut self.covered, covered);
            }
        }
        Some(())
    }
}

impl Statement {
    fn less(self, other: &Self) -> Vec<Self> {
        self.pieces_outside(other).unwrap_or_else(|| vec![self])
    }

    /// None if the two have nothing in common.
    fn pieces_outside(&self, other: &Self) -> Option<Vec<Self>> {
        let mut parting = Parting { covered: self.clone(), rest: Vec::new() };
        parting.by(self.split_principals(other), |own, list| own.principal = list)?;
        let actions = split([&self.action, &self.not_action], [&other.action, &other.not_action], str::to_lowercase);
        parting.by(actions, |own, list| own.action = list)?;
        let resources =
            split([&self.resource, &self.not_resource], [&other.resource, &other.not_resource], str::to_owned);
        parting.by(resources, |own, list| own.resource = list)?;
        for wanted in other.tests() {
            let (operator, key, split) = parting.covered.tests().find_map(|own| {
                let split = Some(own.split(&wanted)).filter(|split| !matches!(split, Split::NoneCovered))?;
                Some((own.operator.to_owned(), own.key.to_owned(), split))
            })?;
            parting.by(split, |own, list| {
                own.condition.entry(operator.clone()).or_default().insert(key.clone(), list);
            })?;
        }
        Some(parting.rest)
    }

    /// An account as a whole covers its roles and users.
    fn split_principals(&self, other: &Self) -> Split<Principals> {
        let is_everyone = other.principal.each().any(|(_, name)| name == "*");
        if is_everyone || (self.principal.is_empty() && other.principal.is_empty()) {
            let is_left_out_too = |(r#type, name)| self.not_principal.has(r#type, name);
            return whole_or_none(other.not_principal.each().all(is_left_out_too));
        }
        let (mut covered, mut rest) = (BTreeMap::<_, Values>::new(), BTreeMap::<_, Values>::new());
        for (r#type, name) in self.principal.each() {
            let account = Arn::parse(name).map(|arn| arn.account).filter(|_| r#type == "AWS");
            let is_covered = [Some(name), account].into_iter().flatten().any(|own| other.principal.has(r#type, own));
            let side = if is_covered { &mut covered } else { &mut rest };
            side.entry(r#type.to_owned()).or_default().0.insert(name.to_owned());
        }
        match (covered.is_empty(), rest.is_empty()) {
            (true, _) => Split::NoneCovered,
            (_, true) => Split::AllCovered,
            _ => Split::Partly { covered: Principals(covered), rest: Principals(rest) },
        }
    }

    pub(super) fn tests(&self) -> impl Iterator<Item = Test<'_>> {
        let each = self.condition.iter();
        each.flat_map(|(operator, tests)| tests.iter().map(move |(key, values)| Test { operator, key, values }))
    }
}

/// One key of a statement's `Condition`. It holds if any of its values does.
#[derive(Clone, Copy, PartialEq)]
pub(super) struct Test<'a> {
    pub operator: &'a str,
    pub key: &'a str,
    pub values: &'a Values,
}

impl Test<'_> {
    pub fn takes_patterns(&self) -> bool {
        self.operator.contains("Like") || self.operator.contains("Arn")
    }

    pub fn is_negated(&self) -> bool {
        self.operator.contains("Not")
    }

    /// Whether a request that lacks the key passes it.
    pub fn passes_without_the_key(&self) -> bool {
        self.is_negated() || self.operator.ends_with("IfExists") || self.operator.starts_with("ForAllValues")
    }

    fn compares_texts(&self) -> bool {
        matches!(self.operator.trim_end_matches("IfExists"), "StringEquals" | "StringLike" | "ArnEquals" | "ArnLike")
    }

    /// Its values, by whether a request that passes with one passes the other test too.
    fn split(&self, other: &Test) -> Split<Values> {
        let is_comparable = self.operator == other.operator
            || (self.compares_texts()
                && other.compares_texts()
                && (other.passes_without_the_key() || !self.passes_without_the_key()));
        match () {
            _ if !is_comparable || !self.key.eq_ignore_ascii_case(other.key) => Split::NoneCovered,
            _ if self.is_negated() => whole_or_none(other.values.0.is_subset(&self.values.0)),
            _ if other.takes_patterns() => {
                parted(self.values, |value| other.values.0.iter().any(|pattern| covers(pattern, value)))
            }
            _ => parted(self.values, |value| {
                other.values.0.contains(value) && !(self.takes_patterns() && has_wildcard(value))
            }),
        }
    }
}

/// For actions or resources. Each side has the list of what it is about, and that of what it is about all but.
fn split([own, own_but]: [&Values; 2], [other, other_but]: [&Values; 2], spell: fn(&str) -> String) -> Split<Values> {
    let is_in = |list: &Values, value: &str| {
        list.0.contains(value) || list.0.iter().any(|pattern| covers(&spell(pattern), &spell(value)))
    };
    match (own.is_empty(), other.is_empty()) {
        (true, true) => whole_or_none(other_but.0.iter().all(|value| is_in(own_but, value))),
        (true, false) => whole_or_none(other.0.contains("*")),
        (false, true) => parted(own, |value| !other_but.0.iter().any(|but| may_meet(&spell(but), &spell(value)))),
        (false, false) => parted(own, |value| is_in(other, value)),
    }
}

fn whole_or_none<T>(is_covered: bool) -> Split<T> {
    if is_covered { Split::AllCovered } else { Split::NoneCovered }
}

fn parted(values: &Values, is_covered: impl Fn(&str) -> bool) -> Split<Values> {
    let (covered, rest): (BTreeSet<_>, BTreeSet<_>) = values.0.iter().cloned().partition(|value| is_covered(value));
    match (covered.is_empty(), rest.is_empty()) {
        (_, true) => Split::AllCovered,
        (true, _) => Split::NoneCovered,
        _ => Split::Partly { covered: Values(covered), rest: Values(rest) },
    }
}

pub(super) fn has_wildcard(text: &str) -> bool {
    text.contains(['*', '?'])
}

/// Whether the pattern matches all that the other does. A `?` does not cover a `*`.
pub(super) fn covers(pattern: &str, other: &str) -> bool {
    pattern == other
        || (has_wildcard(pattern)
            && !(pattern.contains('?') && other.contains('*'))
            && WildMatch::new(pattern).matches(other))
}

/// False only if nothing matches both.
pub(super) fn may_meet(one: &str, other: &str) -> bool {
    let [start, other_start] = [one, other].map(|text| text.split(['*', '?']).next().unwrap_or_default());
    match has_wildcard(one) && has_wildcard(other) {
        true => start.starts_with(other_start) || other_start.starts_with(start),
        false => covers(one, other) || covers(other, one),
    }
}
