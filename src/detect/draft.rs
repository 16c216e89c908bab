//! Marks, and how those with one key become one finding.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::{Claimant, Foreseen, View};
use crate::model::{
    Cause, Condition, FindingId, Grant, Kind, Member, Preset, Resource, Role, Scope, Severity, Side, Territory, Time,
    Tool,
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
    Holder(Kind, Member),
    Brief(Grant),
}

impl Key {
    pub(super) fn role(kind: Kind, grant: &Grant) -> Self {
        Self::Role(kind, grant.role.clone(), grant.condition.clone())
    }

    /// `taken` is how many of its ids other findings still carry.
    pub fn id(&self, scope: &Scope, taken: usize) -> FindingId {
        let key = serde_json::to_string(self).expect("a key is plain data");
        FindingId::of_key(&format!("{scope} {key}{}", "+".repeat(taken)))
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
    /// For a document: the version that it is set against.
    pub versus: Option<Grant>,
    /// These two are as a finding's grants have them.
    pub tool: Option<Tool>,
    pub preset: Option<Preset>,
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

    /// Where each role is one small permission, all of a member's are one finding.
    pub fn by_holder(self) -> Self {
        match (&self.key, &self.grant) {
            (Key::Role(..) | Key::Appeared(_), Some(grant)) => {
                Self { key: Key::Holder(self.kind, grant.member.clone()), ..self }
            }
            _ => self,
        }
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
            versus: None,
            tool: None,
            preset: None,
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
    /// For a fight: who does it. It follows the summary after a colon.
    pub because: Option<String>,
    pub fix: String,
    pub caveat: Option<String>,
}

impl Words {
    pub fn new(summary: String, fix: impl Into<String>) -> Self {
        Self { summary, because: None, fix: fix.into(), caveat: None }
    }
}

/// A finding that has no id or past yet.
#[derive(Clone, Debug)]
pub struct Draft {
    pub key: Key,
    pub(super) marks: Vec<Mark>,
}

impl Draft {
    pub fn kind(&self) -> Kind {
        // Only a fight has marks of two kinds, and one grant that oscillates makes it an oscillation.
        let leading = self.marks.iter().find(|mark| mark.kind == Kind::Oscillation).or(self.marks.first());
        leading.map_or(Kind::Unmanaged, |mark| mark.kind)
    }

    pub fn cause(&self) -> Option<Cause> {
        self.marks.iter().filter_map(|mark| mark.cause).min_by_key(|cause| cause.precedence())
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

    /// The roles and members whose documents it tells an edit of.
    pub fn edited(&self) -> impl Iterator<Item = (&Role, &Member)> {
        self.marks
            .iter()
            .filter(|mark| mark.cause != Some(Cause::Brief))
            .filter_map(|mark| mark.versus.as_ref()?.slot())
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
        sides.filter(|(_, taken)| [side, Side::Both].contains(taken)).map(|(resource, _)| resource).collect()
    }

    /// What the plan shows of its grants.
    pub(super) fn foreseen<'a>(&'a self, view: &'a View) -> impl Iterator<Item = &'a Foreseen> {
        let grants = self.grants();
        view.facts.foreseen.iter().filter(move |foreseen| grants.contains(&foreseen.grant))
    }
}
