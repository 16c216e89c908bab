//! Azure and Entra resources that grant nothing, and make a scope or a principal.

use serde::Deserialize;

use super::group::GROUP;
use super::names::{MANAGED_IDENTITY, group_scope, member, scope};
use crate::model::{Attributes, Member, MemberName, Object, Scope};
use crate::terraform::Fields;

#[derive(Deserialize)]
struct Identity {
    principal_id: Option<String>,
}

pub fn object(resource: &Attributes) -> Object {
    let fields = Fields::new(resource.json);
    let name = fields.text("name").or(fields.text("display_name"));
    let group = fields.text("object_id").filter(|_| resource.r#type == GROUP).map(group_scope);
    Object {
        scope: scope_of(&fields),
        deleted_scopes: scope_of(&fields).into_iter().chain(group).collect(),
        principal: principal(resource.r#type, &fields),
        holder: None,
        place: name.map(|name| format!("{} {name} {:?}", resource.r#type, fields.text("resource_group_name"))),
    }
}

/// From a resource or a data source.
pub fn principal_name(resource: &Attributes) -> Option<(Member, MemberName)> {
    let r#type = match resource.r#type {
        "azuread_user" => "user",
        "azuread_group" | "azuread_group_without_members" => "group",
        "azuread_service_principal" => "service principal",
        // Most resources have no identity, and need not be parsed.
        _ if resource.json.contains("\"principal_id\"") => MANAGED_IDENTITY,
        _ => return None,
    };
    let fields = Fields::new(resource.json);
    let id = if r#type == MANAGED_IDENTITY {
        principal(resource.r#type, &fields)?
    } else {
        member(fields.text("object_id")?)
    };
    let name = ["user_principal_name", "display_name", "name"]
        .iter()
        .find_map(|name| fields.get::<String>(name).filter(|name| !name.is_empty()))?;
    Some((id, MemberName::new(Some(&name), r#type)))
}

fn scope_of(fields: &Fields) -> Option<Scope> {
    let id = match fields.text("id")? {
        // Some resources have a URL as their `id`, and Resource Manager's id beside it.
        url if url.starts_with("https://") => fields.text("resource_manager_id").or(fields.text("resource_id"))?,
        id => id,
    };
    // An association has the id of what it joins, and replacing it leaves that alone.
    let is_itself = id.rsplit('/').next()?.eq_ignore_ascii_case(fields.text("name")?);
    (is_itself && (id.starts_with("/subscriptions/") || id.starts_with("/providers/"))).then(|| scope(id))
}

fn principal(r#type: &str, fields: &Fields) -> Option<Member> {
    match r#type {
        "azurerm_user_assigned_identity" => fields.text("principal_id").map(member),
        "azuread_service_principal" | "azuread_group" | "azuread_user" => fields.text("object_id").map(member),
        _ => {
            let identities: Vec<Identity> = fields.get("identity")?;
            identities
                .into_iter()
                .find_map(|identity| identity.principal_id)
                .filter(|id| !id.is_empty())
                .map(|id| member(&id))
        }
    }
}
