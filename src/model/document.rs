//! Policy documents, by what they allow.
//!
//! Terraform and the cloud write a document whole, so it is stored and fought over as one grant. People ask what it
//! allows and to whom, and that is worked out from it here.

use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::{Action, Condition, Grant, Member, Role, Scope, last_part};

/// How one cloud's documents are understood. Every method is pure, and the defaults are for a cloud that has none.
pub trait Documents: Sync {
    /// What to call one in a sentence, such as "the trust policy of role/api in account 111122223333".
    fn name(&self, _scope: &Scope, grant: &Grant) -> String {
        format!("{} of {}", grant.role, grant.member)
    }

    /// What the one says, less what the other says too, in whatever words. With no other, all that it says.
    fn only_in(&self, _one: &Condition, _other: Option<&Condition>) -> Vec<Statement> {
        Vec::new()
    }

    /// Whom it lets in, each with a document of only the statements that do.
    fn parts(&self, _document: &Condition) -> Vec<(Member, String)> {
        Vec::new()
    }

    /// Whether its holder is made with it, and never exists without one.
    fn makes_its_holder(&self, _grant: &Grant) -> bool {
        false
    }

    /// For a role that is defined by a document on the same scope: the member that holds that document.
    fn definition_of(&self, _scope: &Scope, _role: &Role) -> Option<Member> {
        None
    }

    /// The ids that the cloud has left in it in place of deleted principals.
    fn deleted_ids(&self, _document: &Condition) -> Vec<String> {
        Vec::new()
    }

    /// What the cloud makes of it once a principal of that scope is deleted. None if it does not name that one.
    fn without(&self, _document: &Condition, _home: &Scope, _principal: &Member) -> Option<Condition> {
        None
    }

    /// None unless the cloud itself can have turned the one into the other.
    fn rewriting(&self, _written: &Condition, _live: &Condition) -> Option<Rewriting> {
        None
    }

    /// For one that the cloud never keeps as it is written: why, and what to write.
    fn why_respelled(&self, _document: &Condition) -> Option<&'static str> {
        None
    }
}

pub struct NoDocuments;

impl Documents for NoDocuments {}

/// A part of what a document says, about one principal at most.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Statement {
    pub text: String,
    /// For a summary: long lists are cut, and what is new in them comes first.
    pub brief: String,
    pub is_deny: bool,
    /// Whom it lets in.
    pub members: Vec<Member>,
    pub reach: Reach,
}

/// How much a statement gives away, from the least to the most.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Reach {
    Limited,
    /// It lets in every subject of an identity provider that fits a pattern.
    Wildcard,
    /// It lets in a subject of a public identity provider, whose owner the other document does not trust.
    OtherOwner,
    /// Its holder can do anything, as an owner can.
    Admin,
    Public,
}

/// The cloud has put some principals of a document in the place of others.
pub struct Rewriting {
    /// Otherwise they are only spelled in another way.
    pub are_deleted: bool,
    pub written: Vec<Member>,
    pub live: Vec<Member>,
}

/// The role and the member of a document.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize, utoipa::ToSchema)]
pub struct Slot {
    pub role: Role,
    pub member: Member,
}

impl Grant {
    /// For one with a document. All versions of that have the same.
    pub fn slot(&self) -> Option<(&Role, &Member)> {
        self.document().map(|_| (&self.role, &self.member))
    }

    /// For an admission: the document that it comes from.
    pub fn part_of(&self) -> Option<&Slot> {
        self.condition.as_ref()?.part_of.as_deref()
    }
}

impl dyn Documents {
    /// Empty for a grant with no document.
    pub fn statements(&self, one: &Grant, other: Option<&Grant>) -> Vec<Statement> {
        one.document().map(|own| self.only_in(own, other.and_then(Grant::document))).unwrap_or_default()
    }

    /// Whether the one allows or denies anything that the other does not.
    pub fn says_more(&self, one: &Grant, other: Option<&Grant>) -> bool {
        !self.statements(one, other).is_empty()
    }

    pub fn has_deleted_ids(&self, grant: &Grant) -> bool {
        grant.document().is_some_and(|document| !self.deleted_ids(document).is_empty())
    }

    /// Whether someone would lose access, if the other took its place.
    pub fn allows_more(&self, one: &Grant, other: Option<&Grant>) -> bool {
        self.statements(one, other).iter().any(|statement| !statement.is_deny)
    }

    /// A grant for each member whom a document lets in. Answers have these, and the rules and the database do not.
    pub fn admissions(&self, grant: &Grant) -> Vec<Grant> {
        let parts = grant.document().filter(|own| own.part_of.is_none()).map(|own| self.parts(own));
        let admission = |(member, part)| {
            let slot = Slot { role: grant.role.clone(), member: grant.member.clone() };
            let role = Role::new(&format!("{}/{}", slot.role, last_part(slot.member.as_str())));
            let condition = Condition { part_of: Some(Box::new(slot)), ..Condition::document(part) };
            Grant { role, condition: Some(Arc::new(condition)), member }
        };
        parts.into_iter().flatten().map(admission).collect()
    }

    /// For a version that came or went: itself and the admissions that did so too. `other` is on the other side of the edit.
    pub fn with_admissions(&self, grant: &Grant, other: Option<&Grant>) -> Vec<Grant> {
        let others = other.map(|other| self.admissions(other)).unwrap_or_default();
        let changed = self.admissions(grant).into_iter().filter(|own| !others.contains(own));
        [grant.clone()].into_iter().chain(changed).collect()
    }

    /// What came or went with one side of an edit. None if nothing did, so that only a real loss is told as one.
    pub fn told(&self, action: Action, grant: &Grant, other: Option<&Grant>) -> Option<Vec<Statement>> {
        let statements = self.statements(grant, other);
        // An edit that only rewords a document is still in the history, once.
        let is_reworded =
            |other| action == Action::Added && grant.part_of().is_none() && !self.says_more(other, Some(grant));
        (!statements.is_empty() || other.is_none_or(is_reworded)).then_some(statements)
    }
}

impl Statement {
    pub fn texts(statements: &[Self]) -> Vec<String> {
        statements.iter().map(|statement| statement.text.clone()).collect()
    }
}
