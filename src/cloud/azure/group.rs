//! The members of an Entra group, as Terraform declares them.

use serde::Deserialize;

use super::names::{group_scope, member};
use crate::model::{
    Address, Attributes, Behaviour, Claim, ClaimKind, Grant, NewResource, Role, Scope, Spelling, Territory,
};
use crate::terraform::{Fields, provider_argument, quoted, resource_block};

pub const GROUP: &str = "azuread_group";
pub const MEMBER: &str = "azuread_group_member";
pub const SCHEDULE: &str = "azuread_privileged_access_group_assignment_schedule";
pub const ROLE: &str = "member";
const TARGET: &str = "group_object_id";

pub fn grant(id: &str) -> Grant {
    Grant { role: Role::new(ROLE), condition: None, member: member(id) }
}

/// The members of such a group change by themselves.
pub fn is_filled_elsewhere(attributes: &str) -> bool {
    let fields = Fields::new(attributes);
    fields.get("onpremises_sync_enabled") == Some(true)
        || fields
            .list::<Rule>("dynamic_membership")
            .is_ok_and(|rules| rules.iter().any(|rule| rule.enabled != Some(false)))
}

#[derive(Deserialize)]
struct Rule {
    enabled: Option<bool>,
}

pub fn claim(address: Address, resource: &Attributes) -> Result<(Scope, Claim), &'static str> {
    let fields = Fields::new(resource.json);
    let group =
        ["object_id", TARGET, "group_id"].into_iter().find_map(|name| fields.text(name)).ok_or("names no group")?;
    let single = |argument| -> Result<Claim, &'static str> {
        let member = grant(fields.text(argument).ok_or("has no member")?);
        Ok(Claim::new(address.clone(), ClaimKind::Member, vec![member], None))
    };
    let claim = match resource.r#type {
        MEMBER => single("member_object_id")?,
        // It comes and goes by its schedule, so it explains a member and insists on none.
        SCHEDULE => single("principal_id")?.explaining_only(),
        _ => {
            let grants = fields.list::<String>("members")?.iter().map(|id| grant(id)).collect();
            let (target, provider) =
                ([(TARGET.to_owned(), group.to_owned())].into(), provider_argument(resource.provider, "azuread")?);
            Claim {
                spelling: Some(Box::new(Spelling { target, provider })),
                ..Claim::new(address, ClaimKind::Policy, grants, Some(Territory::Scope))
            }
            .with_behaviour(Behaviour::of_list("members"))
        }
    };
    Ok((group_scope(group), claim))
}

pub fn write(address: &Address, like: &Claim, grant: &Grant) -> Option<String> {
    let group = like.spelling.as_ref()?.target.get(TARGET)?;
    Some(resource_block(
        address,
        like,
        vec![(TARGET, quoted(group)), ("member_object_id", quoted(grant.member.as_str()))],
        "",
    ))
}

pub fn member_resource(group: &str, grant: &Grant) -> NewResource {
    let arguments = vec![(TARGET, quoted(group)), ("member_object_id", quoted(grant.member.as_str()))];
    NewResource::imported(MEMBER, format!("{group}/member/{}", grant.member), arguments)
}

pub fn import_id(like: &Claim, grant: &Grant) -> Option<String> {
    Some(format!("{}/member/{}", like.spelling.as_ref()?.target.get(TARGET)?, grant.member))
}
