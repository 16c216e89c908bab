//! Azure's names and habits, as the rules ask about them.

use super::names::{group_of, group_scope, is_root, member, reader_of, scope, subscription_of, vault_of};
use super::provider::AzureProvider;
use super::{ancestry, definition, group};
use crate::cloud::permissions::PermissionLists;
use crate::model::{
    Actor, ActorType, Cloud, Definition, Documents, Grant, GrantTraits, Group, Label, Member, Names, OptionalRead,
    Provider, Role, Scope, Terms,
};

const OWNER: &str = "8e3af657-a8ff-443c-a75c-2fe8c4bcb635";

pub struct AzureCloud;

impl Cloud for AzureCloud {
    fn has_scope(&self, scope: &Scope) -> bool {
        scope.as_str().strip_prefix('/').is_some_and(|rest| !rest.starts_with('/')) || group_of(scope).is_some()
    }

    fn parse_scope(&self, text: &str) -> Option<Scope> {
        if text.starts_with("groups/") {
            return Some(group_scope(&format!("/{text}")));
        }
        (text == "/" || text.starts_with("/subscriptions/") || text.starts_with("/providers/")).then(|| scope(text))
    }

    /// The short name is the id's last two segments: the type and the name.
    fn label(&self, scope: &Scope) -> Label {
        let id = vault_of(scope).unwrap_or(scope.as_str());
        let short = id.rmatch_indices('/').nth(1).map_or(id, |(slash, _)| &id[slash + 1..]);
        Label { short: short.to_owned(), project: subscription_of(scope).map(str::to_owned) }
    }

    /// Production and development often have the same names, so this says where the resource is.
    fn describe(&self, scope: &Scope) -> String {
        let (id, whose) = vault_of(scope).map_or((scope.as_str(), ""), |vault| (vault, "the access policies of "));
        match id.split('/').collect::<Vec<_>>()[..] {
            ["", "subscriptions", subscription, "resourcegroups", group] => {
                format!("resource group {group} of subscription {subscription}")
            }
            ["", "subscriptions", subscription, "resourcegroups", group, "providers", _, ref path @ ..] => {
                format!("{whose}{} in resource group {group} of subscription {subscription}", path.join("/"))
            }
            ["", "subscriptions", subscription, "providers", _, ref path @ ..] => {
                format!("{} in subscription {subscription}", path.join("/"))
            }
            _ => self.label(scope).short,
        }
    }

    fn is_by_holder(&self, scope: &Scope) -> bool {
        vault_of(scope).is_some()
    }

    /// An access policy can be for an application that acts for a principal. Graph refuses an id that is no GUID.
    fn principal_id(&self, holder: &Member) -> Option<Member> {
        let is_guid = |id: &&str| id.len() == 36 && id.bytes().all(|byte| byte.is_ascii_hexdigit() || byte == b'-');
        holder.as_str().split('/').next().filter(is_guid).map(member)
    }

    fn principal_that_is(&self, scope: &Scope) -> Option<Member> {
        self.principal_id(&member(group_of(scope)?))
    }

    fn outer_scopes(&self, scope: &Scope) -> Vec<Scope> {
        ancestry::outer_scopes(scope)
    }

    /// The answer about a subscription tells of all the management groups above it.
    fn is_placed_by_asking(&self, scope: &Scope, is_watched: bool) -> bool {
        ancestry::is_subscription(scope) || (is_watched && ancestry::is_management_group(scope))
    }

    fn shows_what_it_inherits(&self, scope: &Scope) -> bool {
        ancestry::is_subscription(scope)
    }

    fn group(&self, _: &Scope, member: &Member, names: &Names) -> Option<Group> {
        let is_one = names.members.get(member)?.name.member_type.as_deref() == Some("group");
        is_one.then(|| Group { scope: group_scope(member.as_str()), role: Role::new(group::ROLE) })
    }

    fn definition(&self, _: &Scope, role: &Role, names: &Names) -> Option<Definition> {
        let (is_custom, id) = (names.custom_roles.contains_key(role), role.as_str());
        is_custom.then(|| Definition { scope: definition::scope_of_role(id), member: definition::holder(id) })
    }

    fn role_that_is(&self, scope: &Scope) -> Option<Role> {
        definition::role_of(scope).map(Role::new)
    }

    fn is_read_from_home(&self, scope: &Scope) -> bool {
        definition::role_of(scope).is_some()
    }

    fn documents(&self) -> &'static dyn Documents {
        &PermissionLists
    }

    fn reader_of(&self, scope: &Scope) -> Option<Scope> {
        reader_of(scope)
    }

    fn optional_read(&self, reader: &Scope) -> Option<OptionalRead> {
        let (what, needs) = match (vault_of(reader), group_of(reader)) {
            (Some(_), _) => {
                ("key vaults' access policies", "Microsoft.KeyVault/vaults/read, which the Reader role has")
            }
            (_, Some(_)) => {
                ("Entra groups' members", "the application permission GroupMember.Read.All of Microsoft Graph")
            }
            _ if definition::role_of(reader).is_some() => {
                ("custom roles", "Microsoft.Authorization/roleDefinitions/read, which the Reader role has")
            }
            // Few tenants let anything read their root, so that cannot be an error.
            _ if is_root(reader) => ("the root scope, /", "the Reader role at /"),
            _ => return None,
        };
        Some(OptionalRead { what: what.into(), needs: needs.into() })
    }

    /// In an id, every other segment only says what the next one is.
    fn telling_parts<'a>(&self, value: &'a str) -> Option<Vec<&'a str>> {
        Some(value.trim_start_matches('/').strip_prefix("subscriptions/")?.split('/').step_by(2).collect())
    }

    fn member_resource(&self, scope: &Scope, _: Option<&Grant>) -> &'static str {
        match (vault_of(scope), group_of(scope)) {
            (Some(_), _) => "`azurerm_key_vault_access_policy`",
            (_, Some(_)) => "`azuread_group_member`",
            _ => "`azurerm_role_assignment`",
        }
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
