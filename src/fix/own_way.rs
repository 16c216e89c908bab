//! Has a well-known module declare an owner's grants one by one, in the way that the module itself offers.

use std::collections::BTreeSet;

use super::edits::Edits;
use super::{hcl, inputs};
use crate::detect::Claimant;
use crate::model::{Grant, Operation, OwnWay, Place, digest, last_part};
use crate::terraform::quoted;

/// False if the owner is in no such module. `needed` has the grants that nothing else declares.
pub fn take<'a>(edits: &mut Edits<'a>, owner: Claimant<'a>, needed: &[&Grant]) -> bool {
    let Ok(located) = inputs::locate(edits.view, owner) else { return false };
    let (call, at) = (&located.call, &located.trail.call.location);
    match located.own_way {
        None => return false,
        Some(OwnWay::Switch { input, value }) => {
            let place = Place::argument(call, input);
            let step = format!("Set {place} to {} ({}:{}).", quoted(value), at.file, at.line);
            if edits.of(owner).steps.contains(&step) {
                return true;
            }
            edits.of(owner).steps.push(step);
            // The switch drops every instance of the block, also those that are in no fight.
            let block = owner.claim.address.unkeyed();
            let instances =
                located.trail.code.origins.keys().chain([&owner.claim.address]).filter(|own| own.unkeyed() == block);
            for address in
                BTreeSet::from_iter(instances).into_iter().filter(|own| !owner.state.uncreated.contains(*own))
            {
                edits.add(owner, &hcl::forgotten(address));
            }
            edits.expect(owner, &[]);
            edits.change(owner, place, Operation::Set(quoted(value)));
        }
        Some(OwnWay::Entries { input }) => {
            edits.forget(owner);
            for grant in needed {
                let (place, key, value) = (Place::argument(call, input), key_of(grant), entry_of(grant));
                edits.of(owner).steps.push(format!("Add to {place}: {} = {value}", quoted(&key)));
                edits.change(owner, place, Operation::AddEntry { key, value });
            }
        }
    }
    true
}

/// The digest tells apart the members that share a name, and the conditions.
fn key_of(grant: &Grant) -> String {
    let name = last_part(grant.member.as_str()).split('@').next().unwrap_or_default();
    let ending = &digest(&format!("{} {}", grant.role_label(None), grant.member))[..4];
    format!("{}-{name}-{ending}", last_part(grant.role.as_str()))
}

fn entry_of(grant: &Grant) -> String {
    let condition = grant.condition.as_deref().map(|condition| {
        let texts = [
            ("title", &condition.title),
            ("description", &condition.description),
            ("expression", &condition.expression),
        ];
        let texts =
            texts.iter().filter(|(_, text)| !text.is_empty()).map(|(name, text)| format!("{name} = {}", quoted(text)));
        format!(", condition = {{ {} }}", texts.collect::<Vec<_>>().join(", "))
    });
    let (role, member) = (quoted(grant.role.as_str()), quoted(grant.member.as_str()));
    format!("{{ role = {role}, member = {member}{} }}", condition.unwrap_or_default())
}
