//! A bucket's ACL. Each entry shows in the bucket's policy as a legacy role.

use super::member;
use crate::model::{Address, Behaviour, Claim, ClaimKind, Grant, OnDestroy, Role, Territory};
use crate::terraform::Fields;

const ROLES: [(&str, &str); 3] = [
    ("READER", "roles/storage.legacyBucketReader"),
    ("WRITER", "roles/storage.legacyBucketWriter"),
    ("OWNER", "roles/storage.legacyBucketOwner"),
];

/// Of `google_storage_bucket_acl` or `google_storage_bucket_access_control`.
pub fn claims(address: &Address, fields: &Fields) -> Result<Vec<Claim>, &'static str> {
    let listed: Vec<String> = fields.list("role_entity")?;
    let predefined = match fields.text("predefined_acl").map(|name| name.replace('-', "").to_lowercase()).as_deref() {
        Some("publicread") => Some(("READER", "allUsers")),
        Some("publicreadwrite") => Some(("WRITER", "allUsers")),
        Some("authenticatedread") => Some(("READER", "allAuthenticatedUsers")),
        _ => None,
    };
    let entries = listed.iter().filter_map(|entry| entry.split_once(':'));
    let entries = entries.chain(predefined).chain(fields.text("role").zip(fields.text("entity")));
    let grants: Vec<_> = entries.filter_map(grant).collect();
    if listed.is_empty() {
        return Ok(vec![Claim::new(address.clone(), ClaimKind::Member, grants, None)]);
    }
    // A refresh copies the live ACL into `role_entity`, and the next update deletes what the code does not list.
    let behaviour = Behaviour {
        on_destroy: OnDestroy::RevokesDeclared,
        removes_later: true,
        leaves: member::BUCKET_DEFAULTS.map(str::to_owned).into(),
        ..Behaviour::of_owner(&["role_entity"])
    };
    let owner = |(_, role): &(&str, &str)| {
        let own = grants.iter().filter(|grant| grant.role.as_str() == *role).cloned().collect();
        Claim::new(address.clone(), ClaimKind::Binding, own, Some(Territory::Role(Role::new(role), None)))
            .with_behaviour(behaviour.clone())
    };
    Ok(ROLES.iter().map(owner).collect())
}

/// None for a project's own teams, which are defaults, and for an entity that is only a number.
fn grant((role, entity): (&str, &str)) -> Option<Grant> {
    let (_, role) = ROLES.iter().find(|(word, _)| *word == role)?;
    let spelled = match entity.split_once('-') {
        None => entity.to_owned(),
        Some(("user", address)) if address.ends_with(".gserviceaccount.com") => format!("serviceAccount:{address}"),
        Some((kind @ ("user" | "group" | "domain"), name)) if name.contains('.') => format!("{kind}:{name}"),
        Some(_) => return None,
    };
    Some(Grant { role: Role::new(role), condition: None, member: member(&spelled) })
}
