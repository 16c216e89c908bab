//! A finding, as the API, the alerts and the commands show it.

use serde::{Deserialize, Serialize};

use super::{
    Actor, Address, Block, CallSite, Cause, Code, Effect, Fix, Grant, Hit, Holder, Kind, Member, MemberName, Occasion,
    Preset, Resource, Scope, Severity, Side, Status, Time, Tool, digest,
};

text_type! {
    /// Twelve hex digits that last as long as the finding's cause does.
    FindingId
}

impl FindingId {
    pub fn of_key(key: &str) -> Self {
        Self(digest(key)[..12].into())
    }

    pub fn new(id: &str) -> Self {
        Self(id.into())
    }

    pub fn is_well_formed(text: &str) -> bool {
        text.len() == 12 && text.bytes().all(|b| b.is_ascii_hexdigit())
    }
}

/// One cause, reported once. This is the public JSON: add fields, never rename or remove one.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, utoipa::ToSchema)]
pub struct Finding {
    pub id: FindingId,
    pub kind: Kind,
    pub cause: Option<Cause>,
    pub fight: bool,
    pub severity: Severity,
    pub status: Status,
    pub summary: String,
    /// For a fight, the end of the summary: who does it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub because: Option<String>,
    pub scope: Scope,
    pub grants: Vec<FindingGrant>,
    /// The members of its grants, where the cloud tells their paths and tags.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub holders: Vec<Holder>,
    pub resources: Vec<FindingResource>,
    pub actors: Vec<Actor>,
    /// The newest removal of its grants; while some are gone, of those.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub last_removal: Option<Occasion>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub last_add: Option<Occasion>,
    /// Once it is no longer open: how it ended.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub ending: Option<String>,
    /// Only if Resolve ended it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub by_hand: Option<ByHand>,
    pub fix: Fix,
    pub caveat: Option<String>,
    pub first_seen: Time,
    pub last_seen: Time,
    #[serde(default)]
    pub mute: Option<Mute>,
    /// Its page. Only in alerts, and only with `public_url`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub url: Option<String>,
    /// Only in an alert that it got worse: the members of whom the destination has not heard before.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub new_members: Vec<Member>,
    /// Only in an alert, and only if it has changed since: the severity with which the destination first heard of it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub first_severity: Option<Severity>,
    /// Only from `check`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub effect: Option<Effect>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, utoipa::ToSchema)]
pub struct Mute {
    pub reason: String,
    pub until: Time,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub by: Option<String>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, utoipa::ToSchema)]
pub struct ByHand {
    /// Who resolved it, if that was told.
    pub by: Option<String>,
}

impl Finding {
    /// The summary without its `because`.
    pub fn headline(&self) -> &str {
        let because = self.because.as_ref().map(|because| format!(": {because}"));
        because.and_then(|because| self.summary.strip_suffix(&because)).unwrap_or(&self.summary)
    }

    /// Whether it is about grants that someone should hold.
    pub fn is_about_a_loss(&self) -> bool {
        self.fight || matches!(self.kind, Kind::Missing | Kind::Revoked)
    }

    /// The grants that someone should hold now, and does not.
    pub fn locked_out(&self) -> impl Iterator<Item = &FindingGrant> {
        let matters = self.status == Status::Open && (self.is_about_a_loss() || self.is_about_an_edit());
        self.grants.iter().filter(move |shown| matters && shown.is_lost())
    }

    /// One edit can give some access and take other away.
    fn is_about_an_edit(&self) -> bool {
        matches!(self.kind, Kind::Unexpected | Kind::DeletedPrincipal)
            && self.severity > Severity::Low
            && self.grants.iter().all(|shown| shown.grant.document().is_some())
    }

    /// `last_read` is None unless its scope cannot be read.
    pub fn say_when_last_read(&mut self, last_read: Option<Time>) {
        self.grants.iter_mut().filter(|shown| shown.present.is_some()).for_each(|shown| shown.last_read = last_read);
    }

    /// Whether `flapwatch adopt` has something to print for it.
    pub fn can_be_adopted(&self) -> bool {
        self.status == Status::Open && self.kind == Kind::Unmanaged && self.cause != Some(Cause::Brief)
    }

    /// Lowest for the worst: by severity, and fights first.
    pub fn rank(&self) -> i64 {
        let by_severity = match self.severity {
            Severity::High => 0,
            Severity::Medium => 2,
            Severity::Low => 4,
        };
        by_severity + i64::from(!self.fight)
    }

    /// As `rank`, with those that lock someone out before all others.
    pub fn urgency(&self) -> i64 {
        self.rank() + if self.locked_out().next().is_some() { 0 } else { 10 }
    }

    /// Differs whenever a grant has changed or joined, so that a form can say what its page showed.
    pub fn revision(&self) -> String {
        let times = [&self.last_add, &self.last_removal].map(|last| last.as_ref().map(|last| last.at.micros()));
        digest(&format!("{times:?} {}", self.grants.len()))[..12].to_owned()
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, utoipa::ToSchema)]
pub struct FindingGrant {
    pub scope: Scope,
    #[serde(flatten)]
    pub grant: Grant,
    /// Where the role is an id, what people call it.
    pub role_name: Option<String>,
    #[serde(flatten)]
    pub who: MemberName,
    /// None for a scope never read.
    pub present: Option<bool>,
    /// Only while its scope cannot be read: the read that `present` is from.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub last_read: Option<Time>,
    pub adds: usize,
    pub removes: usize,
    /// For a document: what it says that the other documents of its role and member do not, a sentence each.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub statements: Vec<String>,
    /// For an edited document: the version that it is set against.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub versus: Option<String>,
    /// Whom those statements let in.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub lets_in: Vec<Member>,
    /// For a document that is not live: all that it allows is still allowed.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub no_access_lost: bool,
    /// For an unmanaged grant: the tool whose it seems to be, by the audit log or by its role's name.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub tool: Option<Tool>,
    /// Where that is shown by more than a name: the `[[ignore]]` that takes it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub preset: Option<Preset>,
    /// It is in the policy and gives nothing, as its role is deleted or disabled.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub role_is_void: bool,
    /// Only in a finding about a loss.
    #[serde(flatten)]
    pub hit: Hit,
}

impl FindingGrant {
    pub fn is_lost(&self) -> bool {
        (self.present == Some(false) && !self.no_access_lost) || self.role_is_void
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, utoipa::ToSchema)]
pub struct FindingResource {
    #[serde(flatten)]
    pub resource: Resource,
    pub side: Side,
    /// A grant that it declares is gone.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub locked_out: bool,
    pub location: Option<Location>,
    pub source: Option<Excerpt>,
    /// For a resource in a module or in a Terragrunt unit, where the state has a source.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub call: Option<CallSite>,
}

/// The block at a resource's location.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, utoipa::ToSchema)]
pub struct Excerpt {
    /// The folder to which the location's file is relative.
    pub root: String,
    pub end_line: usize,
    /// Its first lines.
    pub text: String,
    /// Other blocks that refer to it.
    pub referrers: Vec<Location>,
}

impl Excerpt {
    pub fn of(code: &Code, address: &Address) -> Option<Self> {
        let Block { end_line, text, referrers, .. } = code.block(address)?.clone();
        Some(Self { root: code.root.clone(), end_line, text, referrers })
    }
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, utoipa::ToSchema)]
pub struct Location {
    pub file: String,
    pub line: usize,
}
