//! The blocks that take over an unmanaged grant.

use super::hcl;
use super::names::identifier;
use crate::model::{Address, Cloud, FindingGrant, NewResource, digest, last_part};
use crate::terraform::plain_resource_block;

/// The name ends in a digest of the grant. So look-alike members get two names, and a second run gives the same one.
pub fn adopting_blocks(shown: &FindingGrant, resource: &NewResource, cloud: &dyn Cloud) -> String {
    let who = shown.who.member_name.as_deref().unwrap_or(cloud.short_member(&shown.grant.member));
    let role = last_part(shown.role_name.as_deref().unwrap_or(shown.grant.role.as_str()));
    let role = Some(role).filter(|_| !cloud.is_by_holder(&shown.scope));
    let words: Vec<_> = who.split('@').next().map(last_part).into_iter().chain(role).collect();
    let name = identifier(&words).to_lowercase();
    let start = if name.starts_with(|c: char| c.is_ascii_alphabetic()) { "" } else { "_" };
    let ending = &digest(&format!("{} {}", shown.scope, serde_json::json!(shown.grant)))[..8];
    let address = Address::new(&format!("{}.{start}{name}_{ending}", resource.r#type));
    let import = resource.import_id.as_ref().map(|id| hcl::import(&address, id) + "\n");
    import.unwrap_or_default() + &plain_resource_block(&address, &resource.arguments, &resource.inner)
}
