//! The names of the resources that a fix adds.

use std::collections::BTreeSet;

use crate::detect::{Claimant, View};
use crate::model::{Address, ClaimKind, Grant, digest};

/// The words as a part of a resource's name.
pub fn identifier(words: &[&str]) -> String {
    words.join("_").chars().take(60).map(|c| if c.is_ascii_alphanumeric() || c == '-' { c } else { '_' }).collect()
}

/// A name that is free in the root module, and that no other finding's fix will choose.
pub fn free_address(
    view: &View,
    owner: Claimant,
    r#type: &str,
    grant: &Grant,
    taken: &mut BTreeSet<Address>,
) -> Address {
    let (_, name) = owner.claim.address.type_and_name();
    let mut words = vec![name];
    words.extend(
        ([ClaimKind::Policy, ClaimKind::Exclusive].contains(&owner.claim.kind)
            && !view.cloud.is_by_holder(&view.facts.scope))
        .then(|| grant.role.as_str().rsplit('/').next())
        .flatten(),
    );
    let who = view.who(grant).member_name.as_deref().unwrap_or(view.cloud.short_member(&grant.member));
    words.extend(who.split('@').next().and_then(|local| local.rsplit('/').next()));
    let plain = identifier(&words);
    let hash = &digest(&format!("{} {} {}", view.facts.scope, owner.claim.address, serde_json::json!(grant)))[..6];
    let [plain, hashed] = [format!("{type}.{plain}"), format!("{type}.{plain}_{hash}")].map(|text| Address::new(&text));
    // Only the source shows every name in use.
    let is_free = owner.state.has_own_block(&owner.claim.address)
        && owner.state.code.as_ref().is_some_and(|code| code.lacks(&plain));
    if is_free && taken.insert(plain.clone()) { plain } else { hashed }
}

/// For a document that has to make room for another of its name.
pub fn name_ending(side: Claimant) -> String {
    digest(&side.resource().to_string())[..6].to_owned()
}
