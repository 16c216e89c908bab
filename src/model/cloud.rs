//! All that the rules need to know about a cloud. Each cloud implements [`Cloud`], and no rule names one.

use super::{
    Actor, Condition, Definition, Documents, Grant, Group, Home, Homeless, Member, Names, NoDocuments, NotChecked,
    Profile, Provider, Role, Scope, Stock, Time, Tool,
};

/// How one cloud names things, and how Terraform manages its grants. Every method is pure.
pub trait Cloud: Sync {
    /// Whether the scope is this cloud's. No two clouds may take the same one.
    fn has_scope(&self, scope: &Scope) -> bool;

    /// A scope as people type it.
    fn parse_scope(&self, text: &str) -> Option<Scope>;

    fn label(&self, scope: &Scope) -> Label;

    /// A scope's name in a sentence.
    fn describe(&self, scope: &Scope) -> String {
        self.label(scope).short
    }

    /// Whether each role is one small permission, so that people see all of a member's together.
    fn is_by_holder(&self, _scope: &Scope) -> bool {
        false
    }

    /// What a database of format 1 may call a scope, the likeliest name first.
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

    /// For a scope whose name has a stand-in where its home belongs.
    fn homeless(&self, _scope: &Scope) -> Option<Homeless> {
        None
    }

    /// Whether a read needs the scope's home, which its name does not tell.
    fn is_read_from_home(&self, _scope: &Scope) -> bool {
        false
    }

    /// The scope with its alias, or the stand-in for its home, replaced.
    fn without_alias(&self, scope: &Scope, _canonical: &str) -> Scope {
        scope.clone()
    }

    /// The scope to read in order to learn this one's policy. None if it cannot be read.
    fn reader_of(&self, scope: &Scope) -> Option<Scope>;

    /// For a read that needs more than flapwatch's usual role gives.
    fn optional_read(&self, _reader: &Scope) -> Option<OptionalRead> {
        None
    }

    /// A member's name in a sentence.
    fn short_member<'a>(&self, member: &'a Member) -> &'a str {
        member.as_str()
    }

    /// For a member as people type it, where that differs from its canonical form by more than letter case.
    fn parse_member(&self, _text: &str) -> Option<Member> {
        None
    }

    /// The account that a member is in, where names are unique only within one. `scope` is where it has a grant.
    fn home_of(&self, _scope: Option<&Scope>, _member: &Member) -> Option<Home> {
        None
    }

    /// What else a search finds a member by.
    fn other_names(&self, _member: &Member) -> Vec<String> {
        Vec::new()
    }

    /// Whether a word that someone typed has the form of an alias.
    fn looks_like_an_alias(&self, _word: &str) -> bool {
        false
    }

    /// Whether this is the project or the account itself, and not something in it.
    fn is_project(&self, _scope: &Scope) -> bool {
        false
    }

    /// Whether the scope is in a project of this cloud, and its name does not tell which.
    fn hides_project(&self, _scope: &Scope) -> bool {
        false
    }

    /// For such a scope: the project or the account that a claim's home stands for.
    fn project_of_home(&self, _scope: &Scope, _home: &Home) -> Option<Scope> {
        None
    }

    /// Those whose grants it inherits, as far as its name tells. The nearest comes first.
    fn outer_scopes(&self, _scope: &Scope) -> Vec<Scope> {
        Vec::new()
    }

    /// Whether the cloud is asked what it lies in. `is_watched` is false for one that only lies above a watched one.
    fn is_placed_by_asking(&self, _scope: &Scope, _is_watched: bool) -> bool {
        false
    }

    /// Whether a read of it shows the grants of the scopes above it too.
    fn shows_what_it_inherits(&self, _scope: &Scope) -> bool {
        false
    }

    /// Whether what lies in this scope inherits its grants.
    fn hands_down(&self, _scope: &Scope) -> bool {
        true
    }

    /// For a member that stands for others. `scope` is where it has a grant.
    fn group(&self, _scope: &Scope, _member: &Member, _names: &Names) -> Option<Group> {
        None
    }

    /// Whether a group's members or a role's contents can be on the very scope that grants it, and so have no mention.
    fn has_groups_and_roles_within_a_scope(&self) -> bool {
        false
    }

    /// For a role that the customer has written. `scope` is where it is granted.
    fn definition(&self, scope: &Scope, role: &Role, _names: &Names) -> Option<Definition> {
        Some(Definition { member: self.documents().definition_of(scope, role)?, scope: scope.clone() })
    }

    /// For the scope that holds a custom role's contents, and nothing else.
    fn role_that_is(&self, _scope: &Scope) -> Option<Role> {
        None
    }

    /// What to do about a custom role that is deleted or disabled.
    fn how_to_restore(&self, _role: &Role) -> String {
        "Apply the state that makes the role.".into()
    }

    /// Where members are ids: the one under which a directory knows this member.
    fn principal_id(&self, _member: &Member) -> Option<Member> {
        None
    }

    /// For a scope that is a principal too, as a group is.
    fn principal_that_is(&self, _scope: &Scope) -> Option<Member> {
        None
    }

    /// For a grant that gives no access: what goes wrong without it.
    fn harm_of_losing(&self, _grants: &[&Grant]) -> Option<String> {
        None
    }

    /// The parts of a role, a member or a scope that a report can show alone, if the value is in one of this cloud's
    /// forms. They are masked wherever a plan marks the whole as sensitive.
    fn telling_parts<'a>(&self, _value: &'a str) -> Option<Vec<&'a str>> {
        None
    }

    /// What people call a role, where its full name holds that.
    fn role_name<'a>(&self, _role: &'a Role) -> Option<&'a str> {
        None
    }

    fn documents(&self) -> &'static dyn Documents {
        &NoDocuments
    }

    /// For a principal that looks like one of a tool's own. `trust` is the document that made it.
    fn stock(&self, _member: &Member, _profile: &Profile, _trust: &Condition) -> Option<Stock> {
        None
    }

    /// The tool that acted, unless it was Terraform or a person.
    fn tool_of(&self, _actor: &Actor) -> Option<Tool> {
        None
    }

    /// In a sentence, a resource that declares this one grant and removes none.
    fn member_resource(&self, scope: &Scope, grant: Option<&Grant>) -> &'static str;

    fn traits(&self, grant: &Grant) -> GrantTraits;

    /// The time from which on the grant's condition is surely false.
    fn expiry(&self, _grant: &Grant) -> Option<Time> {
        None
    }

    fn actor_type(&self, actor: &Actor) -> ActorType;

    fn terms(&self) -> &'static Terms;

    /// How Terraform manages this cloud. None only for the scopes that are no cloud's.
    fn provider(&self) -> Option<&'static dyn Provider>;
}

pub struct Label {
    /// A short name, which the filter takes too.
    pub short: String,
    /// What the filter and the alerts call `project`.
    pub project: Option<String>,
}

/// A kind of read that needs credentials, an API or a permission of its own. Until such a read has
/// succeeded on a scope, its failure there is only a gap.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
pub struct OptionalRead {
    /// The kind of object.
    pub what: String,
    /// What to grant and to enable.
    pub needs: String,
}

impl OptionalRead {
    pub fn of_held_objects() -> Self {
        let needs = "the permission to get each one's IAM policy";
        Self { what: "objects that a state holds and grants nothing on".into(), needs: needs.into() }
    }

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
    /// The project that such an agent serves, if it serves only one.
    pub agent_home: Option<Scope>,
    /// The cloud puts this grant on every new object.
    pub is_default: bool,
    /// The member is an account that the cloud made for the customer's own workloads.
    pub is_default_account: bool,
    /// The member's name shows that it is one person.
    pub is_person: bool,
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

impl GrantTraits {
    /// Such a grant does the most harm in the wrong hands.
    pub fn is_alarming(&self) -> bool {
        self.is_public || self.is_admin
    }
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
    /// The error with which the cloud refuses to make a grant twice.
    pub exists_error: &'static str,
    /// Where a role is an id, the argument that takes the id and not the name.
    pub role_id_argument: Option<&'static str>,
}
