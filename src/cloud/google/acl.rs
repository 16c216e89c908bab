//! A bucket's ACL. Each entry shows in the bucket's policy as a legacy role.

use super::member;
use crate::model::{Address, Claim, ClaimKind, Grant, Role};
use crate::terraform::Fields;

/// Of `google_storage_bucket_acl` or `google_storage_bucket_access_control`.
pub fn claim(address: Address, fields: &Fields) -> Result<Claim, &'static str> {
    let listed: Vec<String> = fields.list("role_entity")?;
    let predefined = match fields.text("predefined_acl").map(|name| name.replace('-', "").to_lowercase()).as_deref() {
        Some("publicread") => Some(("READER", "allUsers")),
        Some("publicreadwrite") => Some(("WRITER", "allUsers")),
        Some("authenticatedread") => Some(("READER", "allAuthenticatedUsers")),
        _ => None,
    };
    let entries = listed.iter().filter_map(|entry| entry.split_once(':'));
    let entries = entries.chain(predefined).chain(fields.text("role").zip(fields.text("entity")));
    Ok(Claim::new(address, ClaimKind::Member, entries.filter_map(grant).collect(), None))
}

/// None for a project's own teams, which are defaults, and for an entity that is only a number.
fn grant((role, entity): (&str, &str)) -> Option<Grant> {
    let role = match role {
        "READER" => "roles/storage.legacyBucketReader",
        "WRITER" => "roles/storage.legacyBucketWriter",
        "OWNER" => "roles/storage.legacyBucketOwner",
        _ => return None,
    };
    let spelled = match entity.split_once('-') {
        None => entity.to_owned(),
        Some(("user", address)) if address.ends_with(".gserviceaccount.com") => format!("serviceAccount:{address}"),
        Some((kind @ ("user" | "group" | "domain"), name)) if name.contains('.') => format!("{kind}:{name}"),
        Some(_) => return None,
    };
    Some(Grant { role: Role::new(role), condition: None, member: member(&spelled) })
}
