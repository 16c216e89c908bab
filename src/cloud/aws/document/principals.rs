//! Whom a document lets in, and what AWS itself does to those names.

use std::collections::{BTreeMap, BTreeSet};

use super::{Document, Principals, Statement, Values};
use crate::cloud::aws::names::{Arn, account_member, is_account_id};
use crate::model::{Member, Rewriting};

pub const CANONICAL_USER: &str = "CanonicalUser";
/// The type of every principal in a document that is only being compared.
const STAND_IN: &str = "?";

/// A role's or a user's, as in `AROA…`.
pub fn is_unique_id(name: &str) -> bool {
    ["AROA", "AIDA"].iter().any(|start| name.starts_with(start))
        && name.len() >= 16
        && name.bytes().all(|byte| byte.is_ascii_uppercase() || byte.is_ascii_digit())
}

fn member(r#type: &str, name: &str) -> Member {
    match r#type {
        _ if name == "*" => Member::from_canonical("anyone"),
        _ if is_account_id(name) => account_member(name),
        _ if let Some(root) = Arn::parse(name).filter(Arn::is_account) => account_member(root.account),
        _ if name.starts_with("arn:") => Member::from_canonical(name),
        "Service" => Member::from_canonical(&format!("service/{name}")),
        "Federated" => Member::from_canonical(&format!("federated/{name}")),
        CANONICAL_USER => Member::from_canonical(&format!("canonical/{name}")),
        _ => Member::from_canonical(name),
    }
}

impl Principals {
    pub(super) fn of(r#type: &str, name: &str) -> Self {
        Self([(r#type.to_owned(), Values([name.to_owned()].into()))].into())
    }

    /// With its type.
    pub(super) fn each(&self) -> impl Iterator<Item = (&str, &str)> {
        self.0.iter().flat_map(|(r#type, names)| names.0.iter().map(move |name| (r#type.as_str(), name.as_str())))
    }

    pub(super) fn has(&self, r#type: &str, name: &str) -> bool {
        self.0.get(r#type).is_some_and(|names| names.0.contains(name))
    }

    fn retain(&mut self, keep: impl Fn(&str, &str) -> bool) {
        self.0.retain(|r#type, names| {
            names.0.retain(|name| keep(r#type, name));
            !names.is_empty()
        });
    }
}

impl Statement {
    /// Where it is for everyone in some accounts or in an organization, those.
    pub(super) fn members(&self) -> Vec<Member> {
        if !self.allows() {
            return Vec::new();
        } else if !self.is_for_everyone() {
            return self.principal.each().map(|(r#type, name)| member(r#type, name)).collect();
        }
        let named = self.tests().filter(|test| test.narrows_who()).flat_map(|test| {
            let key = test.key.to_lowercase();
            test.values.0.iter().filter_map(move |value| match value.split(':').nth(4) {
                _ if key.contains("org") => {
                    Some(Member::from_canonical(&format!("organization/{}", value.split('/').next()?)))
                }
                _ if key == "aws:principalarn" || is_account_id(value) => Some(member("AWS", value)),
                account => account.filter(|id| is_account_id(id)).map(account_member),
            })
        });
        let named = Vec::from_iter(named.collect::<BTreeSet<_>>());
        if named.is_empty() { vec![member("AWS", "*")] } else { named }
    }
}

impl Document {
    /// With no `Sid`, and no other principal. So a part stays the same while others come and go.
    pub(super) fn parts(&self) -> BTreeMap<Member, Self> {
        let mut parts = BTreeMap::<_, Self>::new();
        for statement in self.statements.iter().filter(|statement| statement.allows()) {
            let mut each =
                Vec::from_iter(statement.principal.each().map(|(r#type, name)| Principals::of(r#type, name)));
            each.extend((!statement.not_principal.is_empty()).then(Principals::default));
            let shared = Statement { sid: None, principal: Principals::default(), ..statement.clone() };
            for own in each.into_iter().map(|principal| Statement { principal, ..shared.clone() }) {
                for member in own.members() {
                    parts.entry(member).or_default().statements.insert(own.clone());
                }
            }
        }
        parts
    }

    pub fn principals(&self) -> BTreeSet<(&str, &str)> {
        self.statements.iter().flat_map(|own| own.principal.each().chain(own.not_principal.each())).collect()
    }

    /// A statement that is for nobody then goes too.
    pub(super) fn without(&self, is_it: impl Fn(&str) -> bool) -> Self {
        let statements = self.statements.iter().cloned().filter_map(|mut statement| {
            let had_principals = !statement.principal.is_empty();
            statement.principal.retain(|_, name| !is_it(name));
            (!had_principals || !statement.principal.is_empty()).then_some(statement)
        });
        Self { version: self.version.clone(), statements: statements.collect() }
    }

    /// IAM keeps a deleted principal's unique id, and S3 puts an ARN in place of a canonical user.
    pub(super) fn rewriting_into(&self, live: &Self) -> Option<Rewriting> {
        let (before, after) = (self.principals(), live.principals());
        let (gone, new) = (&before - &after, &after - &before);
        let is_a_principal = |name| Arn::parse(name).is_some_and(|arn| !arn.is_account());
        let are_deleted =
            gone.iter().all(|(_, name)| is_a_principal(name)) && new.iter().all(|(_, name)| is_unique_id(name));
        let are_respelled = gone.iter().all(|(r#type, _)| *r#type == CANONICAL_USER)
            && new.iter().all(|(r#type, name)| *r#type == "AWS" && *name != "*");
        if gone.is_empty() || gone.len() != new.len() || !(are_deleted || are_respelled) {
            return None;
        }
        let (one, other) = (self.with_stand_ins(&gone), live.with_stand_ins(&new));
        let members =
            |names: &BTreeSet<(&str, &str)>| names.iter().map(|(r#type, name)| member(r#type, name)).collect();
        (one.less(&other).is_empty() && other.less(&one).is_empty()).then(|| Rewriting {
            are_deleted,
            written: members(&gone),
            live: members(&new),
        })
    }

    fn with_stand_ins(&self, names: &BTreeSet<(&str, &str)>) -> Self {
        let statements = self.statements.iter().cloned().map(|mut statement| {
            for list in [&mut statement.principal, &mut statement.not_principal] {
                if list.each().any(|own| names.contains(&own)) {
                    list.retain(|r#type, name| !names.contains(&(r#type, name)));
                    list.0.append(&mut Principals::of(STAND_IN, STAND_IN).0);
                }
            }
            statement
        });
        Self { version: None, statements: statements.collect() }
    }
}
