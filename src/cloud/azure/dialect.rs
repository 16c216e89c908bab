//! Azure's names and habits, as the rules ask about them.

use super::names::{is_root, reader_of, scope, subscription_of};
use super::provider::AzureProvider;
use crate::model::{Actor, ActorType, Dialect, Grant, GrantTraits, Label, OptionalRead, Provider, Scope, Terms};

const OWNER: &str = "8e3af657-a8ff-443c-a75c-2fe8c4bcb635";

pub struct AzureDialect;

impl Dialect for AzureDialect {
    fn has_scope(&self, scope: &Scope) -> bool {
        scope.as_str().strip_prefix('/').is_some_and(|rest| !rest.starts_with('/'))
    }

    fn parse_scope(&self, text: &str) -> Option<Scope> {
        (text == "/" || text.starts_with("/subscriptions/") || text.starts_with("/providers/")).then(|| scope(text))
    }

    /// The short name is the id's last two segments: the type and the name.
    fn label(&self, scope: &Scope) -> Label {
        let id = scope.as_str();
        let short = id.rmatch_indices('/').nth(1).map_or(id, |(slash, _)| &id[slash + 1..]);
        Label { short: short.to_owned(), project: subscription_of(scope).map(str::to_owned) }
    }

    fn reader_of(&self, scope: &Scope) -> Option<Scope> {
        reader_of(scope)
    }

    /// Few tenants let anything read their root, so that cannot be an error.
    fn optional_read(&self, reader: &Scope) -> Option<OptionalRead> {
        is_root(reader).then(|| OptionalRead { what: "the root scope, /".into(), needs: "the Reader role at /".into() })
    }

    /// In an id, every other segment only says what the next one is.
    fn telling_parts<'a>(&self, value: &'a str) -> Option<Vec<&'a str>> {
        Some(value.trim_start_matches('/').strip_prefix("subscriptions/")?.split('/').step_by(2).collect())
    }

    fn member_resource(&self, _: &Scope, _: Option<&Grant>) -> &'static str {
        "`azurerm_role_assignment`"
    }

    fn traits(&self, grant: &Grant) -> GrantTraits {
        GrantTraits { is_admin: grant.role.as_str() == OWNER, ..GrantTraits::default() }
    }

    /// The Activity Log names a person by address, and anything else by id.
    fn actor_type(&self, actor: &Actor) -> ActorType {
        if actor.principal.contains('@') { ActorType::Person } else { ActorType::Machine }
    }

    fn terms(&self) -> &'static Terms {
        &Terms { cloud: "Azure", exists_error: "RoleAssignmentExists", role_id_argument: Some("role_definition_id") }
    }

    fn provider(&self) -> Option<&'static dyn Provider> {
        Some(&AzureProvider)
    }
}
