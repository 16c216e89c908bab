//! All that the rules need to know about a cloud. Each cloud implements [`Dialect`], and no rule names one.

use std::collections::{BTreeMap, BTreeSet};

use super::{Account, Actor, Address, Block, Claim, Grant, Member, NotChecked, Role, Scope, Time};

/// How one cloud names things, and how Terraform manages its grants. Every method is pure.
pub trait Dialect: Sync {
    /// Whether the scope is this cloud's. No two clouds may take the same one.
    fn has_scope(&self, scope: &Scope) -> bool;

    /// A scope as people type it.
    fn parse_scope(&self, text: &str) -> Option<Scope>;

    fn label(&self, scope: &Scope) -> Label;

    /// What earlier releases called a scope, the likeliest name first.
    fn former_names(&self, _scope: &Scope) -> Vec<Scope> {
        Vec::new()
    }

    /// Whether deleting one scope's object deletes the other's too.
    fn contains(&self, outer: &Scope, inner: &Scope) -> bool {
        inner.is_at_or_below(outer)
    }

    /// A part of the scope's name that only the cloud can turn into the canonical one, such as a project's number.
    fn alias_in<'a>(&self, _scope: &'a Scope) -> Option<&'a str> {
        None
    }

    /// The scope with that part replaced.
    fn without_alias(&self, scope: &Scope, _canonical: &str) -> Scope {
        scope.clone()
    }

    /// The scope to read in order to learn this one's policy. None if it cannot be read.
    fn reader_of(&self, scope: &Scope) -> Option<Scope>;

    /// For a read that the first release did not make.
    fn optional_read(&self, _reader: &Scope) -> Option<OptionalRead> {
        None
    }

    /// A member's name in a sentence.
    fn short_member<'a>(&self, member: &'a Member) -> &'a str {
        member.as_str()
    }

    /// The parts of a role, a member or a scope that a report can show alone, if the value is in one of this cloud's
    /// forms. They are masked wherever a plan marks the whole as sensitive.
    fn telling_parts<'a>(&self, _value: &'a str) -> Option<Vec<&'a str>> {
        None
    }

    /// A role as people may write it in a key, without what every role starts with.
    fn short_role<'a>(&self, role: &'a Role) -> &'a str {
        role.as_str()
    }

    fn traits(&self, grant: &Grant) -> GrantTraits;

    fn actor_type(&self, actor: &Actor) -> ActorType;

    fn terms(&self) -> &'static Terms;

    /// How Terraform manages this cloud. None only for the scopes that are no cloud's.
    fn provider(&self) -> Option<&'static dyn Provider>;
}

/// The Terraform providers of one cloud: what their resources mean, and how to write one.
pub trait Provider: Sync {
    /// Whether a resource of this type is theirs, whether or not it grants anything.
    fn has_type(&self, r#type: &str) -> bool;

    /// For a type whose resources can grant something.
    fn granting_type(&self, r#type: &str) -> Option<&'static GrantingType>;

    /// Whether this resource does. Some generic types grant something only with certain attributes.
    fn grants_something(&self, r#type: &str, _attributes: &str) -> bool {
        self.granting_type(r#type).is_some()
    }

    /// The claims of a resource that grants something, always in the same order. The error completes a sentence about
    /// the resource: it says which attribute is at fault, and never what that holds.
    fn claims(&self, address: &Address, resource: &Attributes) -> Result<Vec<(Scope, Claim)>, &'static str>;

    /// What to call the resources of this type, if their policies are not read.
    fn unread_family<'a>(&self, _type: &'a str) -> Option<&'a str> {
        None
    }

    /// Arguments that a resource takes from its provider where the code leaves them out, each with the provider's name for it.
    fn inherited_arguments(&self) -> &'static [(&'static str, &'static str)] {
        &[]
    }

    /// What a resource that grants nothing makes.
    fn object(&self, resource: &Attributes) -> Object;

    /// For a resource that makes a principal whose name can be used again.
    fn account(&self, _resource: &Attributes) -> Option<Account> {
        None
    }

    /// Whether it is a mistake for several instances of a module to hold one object of this type.
    fn must_not_be_shared(&self, r#type: &str) -> bool;

    /// The type that declares one grant on the same scope as an owner of this type. None if the cloud has no owners.
    fn member_type(&self, _owner_type: &str) -> Option<String> {
        None
    }

    /// The HCL of a resource that declares these grants, on the same scope as `like` and in the same spelling. None if
    /// a resource of that type cannot be written out.
    fn write(&self, _address: &Address, _like: &Claim, _grants: &BTreeSet<&Grant>) -> Option<String> {
        None
    }

    /// What to do about a resource that every apply replaces. `respelled` has the arguments that a plan blames.
    fn replacement_advice(&self, block: Option<&Block>, respelled: &BTreeSet<&str>) -> String;
}

/// What a state or a plan says of one resource instance.
#[derive(Clone, Copy)]
pub struct Attributes<'a> {
    pub r#type: &'a str,
    /// An object, or empty if the state has none.
    pub json: &'a str,
    /// As a state spells it: `provider["HOST/NAMESPACE/NAME"].alias`. Empty in a plan.
    pub provider: &'a str,
    pub defaults: &'a Defaults<'a>,
}

/// The arguments of a resource's provider, where a plan tells them.
pub type Defaults<'a> = BTreeMap<&'a str, &'a str>;

/// What the arguments of a type that grants something mean.
pub struct GrantingType {
    /// These say whom it grants what, and where.
    pub identity: &'static [&'static str],
    /// An owner's territory is known without these lists. Each comes with the JSON that stands for an empty one.
    pub lists: &'static [(&'static str, &'static str)],
    /// These are no part of the grant.
    pub incidental: &'static [&'static str],
    /// The cloud answers with its own spelling of these, which then never equals the code's.
    pub spelled_by_the_cloud: &'static [&'static str],
    /// Advice speaks of how these are written.
    pub quoted_in_advice: &'static [&'static str],
    /// The type can hold anything, secrets too, so the text of its blocks is not kept.
    pub is_generic: bool,
}

/// A cloud object that grants can depend on.
#[derive(Default)]
pub struct Object {
    /// The scope that it is, if roles can be granted on it.
    pub scope: Option<Scope>,
    /// The scopes whose policies are deleted when Terraform destroys it.
    pub deleted_scopes: Vec<Scope>,
    /// The principal that is deleted with it.
    pub principal: Option<Member>,
    /// The same for an object that a plan destroys and one that it creates in its place, at any address.
    pub place: Option<String>,
}

pub struct Label {
    /// Short enough for a sentence.
    pub short: String,
    /// What the matcher and the alerts call `project`.
    pub project: Option<String>,
}

/// A kind of read that the first release did not make. An upgrade must bring no new error, so until such a read has
/// succeeded on a scope, its failure there is only a gap.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
pub struct OptionalRead {
    /// The kind of object.
    pub what: String,
    /// What to grant and to enable.
    pub needs: String,
}

impl OptionalRead {
    pub fn gap(&self, count: usize, failure: &str) -> NotChecked {
        let why =
            format!("only what the states show is found; a live read needs {}. The answer was: {failure}", self.needs);
        NotChecked::new(&self.what, count, &why)
    }
}

#[derive(Default)]
pub struct GrantTraits {
    /// The member is one of the cloud's own service agents.
    pub is_agent: bool,
    /// The cloud puts this grant on every new object.
    pub is_default: bool,
    pub is_public: bool,
    /// The role lets its holder do anything, as an owner can.
    pub is_admin: bool,
    /// For a grant that is still listed for a deleted principal.
    pub deleted: Option<Deleted>,
    /// When it runs out, if it is in the form that the cloud's just-in-time access writes.
    pub temporary_until: Option<Time>,
    /// Where the cloud takes any alias of a member and lists its primary name: the type of such a member.
    pub alias_type: Option<&'static str>,
}

pub struct Deleted {
    /// The member that it was.
    pub member: Member,
    pub unique_id: Option<String>,
}

#[derive(PartialEq)]
pub enum ActorType {
    Person,
    Machine,
    /// The machine that grants just-in-time access.
    AccessManager,
}

/// The cloud's own words, for the sentences that rules write.
pub struct Terms {
    pub cloud: &'static str,
    /// A resource that declares one grant and removes none.
    pub member_resource: &'static str,
    /// The error with which the cloud refuses to make a grant twice.
    pub exists_error: &'static str,
    /// Where a role is an id, the argument that takes the id and not the name.
    pub role_id_argument: Option<&'static str>,
}
