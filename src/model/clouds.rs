//! Which cloud speaks for a scope or a resource type.

use std::fmt;

use super::{Actor, ActorType, Cloud, Grant, GrantTraits, GrantingType, Label, Provider, Scope, Terms};

/// Every cloud that the program knows. The pure modules are handed this, and so need not name any.
#[derive(Clone, Copy, Default)]
pub struct Clouds(pub &'static [&'static dyn Cloud]);

impl Clouds {
    /// A scope that no cloud takes gets a cloud that knows nothing and reads nothing.
    pub fn of(self, scope: &Scope) -> &'static dyn Cloud {
        self.0.iter().copied().find(|cloud| cloud.has_scope(scope)).unwrap_or(&NoCloud)
    }

    pub fn provider_of(self, r#type: &str) -> Option<&'static dyn Provider> {
        self.0.iter().filter_map(|cloud| cloud.provider()).find(|provider| provider.has_type(r#type))
    }

    /// For a type whose resources can grant something.
    pub fn granting_type(self, r#type: &str) -> Option<&'static GrantingType> {
        self.provider_of(r#type)?.granting_type(r#type)
    }

    /// Its full name, its short one, and that in sentences.
    pub fn names_of(self, scope: &Scope) -> [String; 3] {
        [scope.to_string(), self.of(scope).label(scope).short, self.of(scope).describe(scope)]
    }

    /// From people, who may use a cloud's short forms.
    pub fn parse_scope(self, text: &str) -> Option<Scope> {
        self.0.iter().find_map(|cloud| cloud.parse_scope(text)).or_else(|| NoCloud.parse_scope(text))
    }
}

impl fmt::Debug for Clouds {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_list().entries(self.0.iter().map(|cloud| cloud.terms().cloud)).finish()
    }
}

struct NoCloud;

impl Cloud for NoCloud {
    fn has_scope(&self, _: &Scope) -> bool {
        false
    }

    fn parse_scope(&self, text: &str) -> Option<Scope> {
        Some(Scope::from_canonical(text)).filter(|scope| scope.host_and_path().is_some())
    }

    fn label(&self, scope: &Scope) -> Label {
        Label { short: scope.host_and_path().map_or(scope.as_str(), |(_, path)| path).to_owned(), project: None }
    }

    fn reader_of(&self, _: &Scope) -> Option<Scope> {
        None
    }

    fn member_resource(&self, _: &Scope, _: Option<&Grant>) -> &'static str {
        "additive resource"
    }

    fn traits(&self, _: &Grant) -> GrantTraits {
        GrantTraits::default()
    }

    fn actor_type(&self, _: &Actor) -> ActorType {
        ActorType::Person
    }

    fn terms(&self) -> &'static Terms {
        &Terms { cloud: "the cloud", exists_error: "an error", role_id_argument: None }
    }

    fn provider(&self) -> Option<&'static dyn Provider> {
        None
    }
}
