//! All that the readers of states and plans need to know about a cloud's Terraform resources.

use std::collections::{BTreeMap, BTreeSet};

use super::{Account, Address, Block, Claim, Clue, Condition, Grant, Home, Member, MemberName, Scope, Whereabouts};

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

    /// For a type whose resources give or take access in a way that flapwatch does not follow.
    fn unfollowed(&self, r#type: &str) -> Option<Unfollowed>;

    /// What a resource shows of where its provider works. A cloud with homes has a clue, if only an empty one, for every
    /// resource that needs a home.
    fn clue(&self, _resource: &Attributes, _is_data_source: bool) -> Option<Clue> {
        None
    }

    /// The arguments of the provider that tell where it works, each as a path through its inner blocks.
    fn home_arguments(&self) -> &'static [&'static str] {
        &[]
    }

    /// What one of those shows. `value` is None if the code sets it, and the plan does not tell to what.
    fn clue_in_argument(&self, _argument: &str, _value: Option<&str>) -> Option<Clue> {
        None
    }

    /// Arguments that a resource takes from its provider where the code leaves them out, each with the provider's name for it.
    fn inherited_arguments(&self) -> &'static [(&'static str, &'static str)] {
        &[]
    }

    /// What `claims` needs of a resource of this type, though its code may leave it out or it is no argument at all.
    fn attributes_needed(&self, _type: &str) -> &'static [&'static str] {
        &[]
    }

    /// How an attribute follows from others, as in `{account_id}@{project}`. `{@name}` is an argument of the provider, or
    /// its `home` or its `realm`. A data source's type starts with `data.`.
    fn follows(&self, _type: &str, _attribute: &str) -> Option<&'static str> {
        None
    }

    /// For an attribute of a data source that only computes.
    fn computing(&self, _type: &str, _attribute: &str) -> Option<Compute> {
        None
    }

    /// The attribute by which grants name its objects, and which only an apply gives.
    fn id_attribute(&self) -> &'static str {
        "id"
    }

    /// The names of the inner blocks that grants are made from.
    fn inner_blocks(&self) -> &'static [&'static str];

    /// The realm as a name has it. `symbol` stands for what the whereabouts do not tell.
    fn realm(&self, _whereabouts: &Whereabouts, symbol: &str) -> String {
        symbol.to_owned()
    }

    /// For a well-known module: code that makes the same resources from the same inputs.
    fn stand_in_module(&self, _source: &str) -> Option<String> {
        None
    }

    /// What a resource makes, beside grants.
    fn object(&self, resource: &Attributes) -> Object;

    /// For a resource whose object is watched even if no state grants anything on it: that object's scope.
    fn watched_object(&self, _resource: &Attributes) -> Option<Scope> {
        None
    }

    /// For such a resource, where it names a project that its scope's name does not.
    fn home_of_object(&self, _resource: &Attributes) -> Option<Home> {
        None
    }

    /// For a resource that makes a principal whose name can be used again.
    fn account(&self, _resource: &Attributes) -> Option<Account> {
        None
    }

    /// For a resource that makes a project: its alias, and then its name.
    fn alias(&self, _resource: &Attributes) -> Option<(String, String)> {
        None
    }

    /// For a resource that makes or looks up a principal whose grants name it by id.
    fn principal_name(&self, _resource: &Attributes) -> Option<(Member, MemberName)> {
        None
    }

    /// Whether it is a mistake for several instances of a module to hold one object of this type.
    fn must_not_be_shared(&self, r#type: &str) -> bool;

    /// The type that declares one of an owner's grants by itself. None if there is no such type.
    fn member_type(&self, _owner_type: &str, _grant: &Grant) -> Option<String> {
        None
    }

    /// The HCL of a resource that declares these grants, on the same scope as `like` and in the same spelling. None if
    /// a resource of that type cannot be written out.
    fn write(&self, _address: &Address, _like: &Claim, _grants: &BTreeSet<&Grant>) -> Option<String> {
        None
    }

    /// The id by which to import such a resource, where the cloud refuses to create what exists.
    fn import_id(&self, _like: &Claim, _grant: &Grant) -> Option<String> {
        None
    }

    /// Whether one resource of the type that `member_type` gives declares both grants.
    fn go_together(&self, _one: &Grant, _other: &Grant) -> bool {
        false
    }

    /// Whether an owner of this type has a way to declare the grant.
    fn can_declare(&self, _owner_type: &str, _grant: &Grant) -> bool {
        true
    }

    /// One document with all the statements of these. None if one of them cannot be written out.
    fn merge(&self, _documents: &[&Condition]) -> Option<Condition> {
        None
    }

    /// For a document that its member can hold under any name: the same grant under a name with this ending.
    fn renamed(&self, _grant: &Grant, _ending: &str) -> Option<Grant> {
        None
    }

    /// For an owner in a well-known module that can declare single grants too. `input` is what makes the owner.
    fn own_way(&self, _owner: &Address, _input: &str) -> Option<OwnWay> {
        None
    }

    /// What to do about a resource that every apply replaces. `respelled` has the arguments that a plan blames.
    fn replacement_advice(&self, block: Option<&Block>, respelled: &BTreeSet<&str>) -> String;
}

/// When a resource gives or takes access that is not followed.
#[derive(Clone, Copy, PartialEq)]
pub enum Unfollowed {
    Always,
    /// If one of these arguments is set. Spaces part them.
    IfSet(&'static str),
    /// If this is the name in its `metadata`.
    IfNamed(&'static str),
}

/// Takes the JSON of a data source's arguments. It gives None if they make no sense.
pub type Compute = fn(&str) -> Option<String>;

/// How a module is told to declare single grants in place of an owner.
#[derive(Clone, Copy)]
pub enum OwnWay {
    /// One input turns all of the call's owners into members.
    Switch { input: &'static str, value: &'static str },
    /// The grants move to this input, a map of objects with `role`, `member` and `condition`.
    Entries { input: &'static str },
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
    /// The object that newer providers store beside the attributes, or empty.
    pub identity: &'a str,
    pub whereabouts: &'a Whereabouts,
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
    /// For a generic type whose `lists` are documents: the keys in those whose values people use as passwords. The
    /// text of its `identity` and `lists` is kept after all, unless it has one of these.
    pub secret_keys: Option<&'static [&'static str]>,
    /// No argument but those of `identity` and `lists` is part of a grant.
    pub is_rest_incidental: bool,
    /// It makes an object, and grants something only on the side.
    pub is_object: bool,
    /// One instance declares any number of grants, so its key need not name one.
    pub holds_several: bool,
    /// Those of `lists` that can be `dynamic` blocks, which a plan does not show.
    pub blocks: &'static [&'static str],
}

impl GrantingType {
    pub const PLAIN: Self = Self {
        identity: &[],
        lists: &[],
        incidental: &[],
        spelled_by_the_cloud: &[],
        quoted_in_advice: &[],
        is_generic: false,
        secret_keys: None,
        is_rest_incidental: false,
        is_object: false,
        holds_several: false,
        blocks: &[],
    };

    pub fn is_incidental(&self, argument: &str) -> bool {
        self.incidental.contains(&argument) || (self.is_rest_incidental && !self.identity.contains(&argument))
    }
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
    /// The same, for one whose name is unique only within that scope.
    pub holder: Option<(Scope, Member)>,
    /// The same for an object that a plan destroys and one that it creates in its place, at any address.
    pub place: Option<String>,
}
