//! Marks, and how those with one key become one finding.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::View;
use super::view::Claimant;
use crate::model::{
    Action, Actor, Candidate, Cause, Condition, Excerpt, Finding, FindingGrant, FindingId, FindingResource, Fix, Grant,
    Kind, Matcher, Resource, Role, Scope, Severity, Side, Status, Territory, Time,
};

/// What makes a finding one finding within its scope. Ids are hashes of this, so its JSON must never change.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Key {
    Fight(Territory),
    Role(Kind, Role, Option<Arc<Condition>>),
    Owner(Resource),
    Appeared(Grant),
    Scope(Kind),
    Block(Resource),
}

impl Key {
    pub(super) fn role(kind: Kind, grant: &Grant) -> Self {
        Self::Role(kind, grant.role.clone(), grant.condition.clone())
    }
}

/// A rule's answer about one grant.
#[derive(Clone, Debug)]
pub struct Mark {
    pub key: Key,
    pub kind: Kind,
    pub cause: Option<Cause>,
    pub severity: Severity,
    /// None where resources are at fault and no grant is.
    pub grant: Option<Grant>,
    /// The grant of a finding about code, which may be on any scope.
    pub elsewhere: Option<(Scope, Grant)>,
    /// Another grant that this explains.
    pub stands_for: Option<Grant>,
    pub resources: Vec<(Resource, Side)>,
    /// False when the answer rests on something that could not be read.
    pub sure: bool,
    pub expires: Option<Time>,
}

impl Mark {
    /// A mark in the finding of the grant's role and condition.
    pub fn new(kind: Kind, severity: Severity, grant: &Grant) -> Self {
        Self { grant: Some(grant.clone()), ..Self::keyed(Key::role(kind, grant), kind, severity) }
    }

    pub fn keyed(key: Key, kind: Kind, severity: Severity) -> Self {
        let resources = Vec::new();
        Self {
            key,
            kind,
            cause: None,
            severity,
            grant: None,
            elsewhere: None,
            stands_for: None,
            resources,
            sure: true,
            expires: None,
        }
    }
}

pub fn side(claimants: &[Claimant], side: Side) -> Vec<(Resource, Side)> {
    claimants.iter().map(|claimant| (claimant.resource(), side)).collect()
}

/// What a rule says about one of its findings.
pub struct Words {
    pub summary: String,
    pub fix: String,
    pub caveat: Option<String>,
}

/// A finding that has no id or past yet.
#[derive(Clone, Debug)]
pub struct Draft {
    pub key: Key,
    pub(super) marks: Vec<Mark>,
}

impl Draft {
    pub fn kind(&self) -> Kind {
        self.marks.iter().map(|mark| mark.kind).min().unwrap_or(Kind::Unmanaged)
    }

    pub fn cause(&self) -> Option<Cause> {
        self.marks.iter().filter_map(|mark| mark.cause).min()
    }

    pub fn severity(&self) -> Severity {
        self.marks.iter().map(|mark| mark.severity).max().unwrap_or(Severity::Low)
    }

    pub fn is_sure(&self) -> bool {
        self.marks.iter().any(|mark| mark.sure)
    }

    pub fn is_empty(&self) -> bool {
        self.marks.is_empty()
    }

    pub fn grants(&self) -> BTreeSet<&Grant> {
        self.marks.iter().filter_map(|mark| mark.grant.as_ref()).collect()
    }

    /// The part that is about some of its grants.
    pub(super) fn narrowed(&self, keep: impl Fn(&Grant) -> bool) -> Self {
        let marks = self.marks.iter().filter(|mark| mark.grant.as_ref().is_some_and(&keep));
        Self { key: self.key.clone(), marks: marks.cloned().collect() }
    }

    pub(super) fn resources(&self) -> BTreeMap<&Resource, Side> {
        let mut sides = BTreeMap::new();
        for (resource, side) in self.marks.iter().flat_map(|mark| &mark.resources) {
            let known = sides.entry(resource).or_insert(*side);
            if known != side {
                *known = Side::Both;
            }
        }
        sides
    }

    /// The resources that are on this side for some grant.
    pub(super) fn on(&self, side: Side) -> Vec<&Resource> {
        let sides = self.resources().into_iter();
        sides.filter(|(_, own)| *own == side || *own == Side::Both).map(|(resource, _)| resource).collect()
    }

    /// What the ignores leave; or, as the error, the whole draft when they leave nothing.
    ///
    /// They go grant by grant: excusing one member must not hide another in the same finding.
    pub fn ignoring(self, view: &View, id: &FindingId, ignores: &[Matcher]) -> Result<Self, Self> {
        if ignores.is_empty() {
            return Ok(self);
        }
        let (scope, kind, cause) = (&view.facts.scope, self.kind(), self.cause());
        let (kept, ignored): (Vec<_>, _) = self.marks.into_iter().partition(|mark| {
            let candidate = Candidate {
                id,
                kind,
                cause: if kind.is_fight() { cause } else { mark.cause },
                severity: mark.severity,
                scope,
                grants: mark
                    .grant
                    .iter()
                    .map(|grant| (scope, grant))
                    .chain(mark.elsewhere.iter().map(|(scope, grant)| (scope, grant)))
                    .map(|(scope, grant)| (scope, grant, view.role_name(grant)))
                    .collect(),
                resources: mark.resources.iter().map(|(resource, _)| resource).collect(),
                actors: &actors(view, &mark.grant),
            };
            !ignores.iter().any(|ignore| ignore.matches(&candidate))
        });
        if kept.is_empty() {
            Err(Self { key: self.key, marks: ignored })
        } else {
            Ok(Self { key: self.key, marks: kept })
        }
    }

    pub fn finding(&self, view: &View, id: FindingId) -> Finding {
        let (scope, words) = (&view.facts.scope, super::rule(self.kind()).1(view, self));
        let here = self.grants().into_iter().map(|grant| (scope, grant));
        let grants =
            here.chain(self.marks.iter().flat_map(|mark| &mark.elsewhere).map(|(scope, grant)| (scope, grant)));
        let grants: Vec<_> = grants
            .map(|(scope, grant)| FindingGrant {
                scope: scope.clone(),
                grant: grant.clone(),
                role_name: view.role_name(grant).map(str::to_owned),
                present: view.present(grant),
                adds: view.count(grant, Action::Added),
                removes: view.count(grant, Action::Removed),
            })
            .collect();
        let resources = self.resources().into_iter().map(|(resource, side)| {
            let code = view.state(&resource.state).and_then(|state| state.code.as_ref());
            let location = code.and_then(|code| code.block(&resource.address)).map(|block| block.location.clone());
            let source = code.and_then(|code| Excerpt::of(code, &resource.address));
            FindingResource { resource: resource.clone(), side, location, source }
        });
        Finding {
            id,
            kind: self.kind(),
            cause: self.cause(),
            fight: self.kind().is_fight(),
            severity: self.severity(),
            status: Status::Open,
            summary: words.summary,
            scope: grants.first().map_or(scope, |first| &first.scope).clone(),
            grants,
            resources: resources.collect(),
            actors: actors(view, self.grants()),
            fix: Fix { summary: words.fix, options: Vec::new() },
            caveat: words.caveat,
            first_seen: view.now,
            last_seen: view.now,
            mute: None,
            url: None,
            effect: None,
        }
    }
}

fn actors<'a>(view: &View, grants: impl IntoIterator<Item = &'a Grant>) -> Vec<Actor> {
    let changes = grants.into_iter().flat_map(|grant| view.in_window(grant));
    let actors: BTreeSet<_> = changes.filter_map(|change| change.actor.as_ref()).collect();
    actors.into_iter().cloned().collect()
}
