//! Declares an owner's grants as resources that own nothing else.

use std::collections::BTreeSet;

use super::edits::Edits;
use super::hcl;
use super::names::{free_address, name_ending};
use crate::detect::{Claimant, View};
use crate::model::{Address, Grant, Provider};

/// The new resources of one option.
pub struct Singles<'a> {
    view: &'a View<'a>,
    provider: &'a dyn Provider,
    /// By the resources that stay, or by the new ones.
    declared: BTreeSet<&'a Grant>,
    /// The resources that stay.
    staying: Vec<Claimant<'a>>,
    names: BTreeSet<Address>,
}

impl<'a> Singles<'a> {
    pub fn new(view: &'a View<'a>, provider: &'a dyn Provider, staying: &[Claimant<'a>]) -> Self {
        let declared = staying.iter().flat_map(|side| &side.claim.declares).collect();
        Self { view, provider, declared, staying: staying.to_vec(), names: BTreeSet::new() }
    }

    /// None if one of the grants can have no such resource, unless the owner's block stays and so leaves it in place.
    pub fn declare(&mut self, edits: &mut Edits, owner: Claimant, mut grants: Vec<&'a Grant>) -> Option<()> {
        grants.retain(|grant| self.declared.insert(grant));
        while let Some(first) = grants.first().copied() {
            let together =
                grants.extract_if(.., |grant| *grant == first || self.provider.go_together(first, grant)).collect();
            // A second resource for the same holder, service or name would be the next fight.
            let rival = self.staying.iter().find(|other| other.claim.covers(first)).copied();
            if let Some(renamed) = rival.and_then(|_| self.provider.renamed(first, &name_ending(owner))) {
                self.write(edits, owner, &renamed, &BTreeSet::from([&renamed]))?;
            } else if let Some(other) = rival {
                let step = format!("Add {} to {}.", described(&together), other.claim.address);
                edits.by_hand(other, step, format!("{} needs more in its lists", other.claim.address));
            } else if self.write(edits, owner, first, &together).is_none() {
                owner.claim.list()?;
                let step =
                    format!("No resource can take over {}. It stays in place, declared by none.", described(&together));
                edits.note(owner, step);
                edits.patch(owner).left_to_others.extend(together.into_iter().cloned());
            }
        }
        Some(())
    }

    fn write(&mut self, edits: &mut Edits, owner: Claimant, first: &Grant, grants: &BTreeSet<&Grant>) -> Option<()> {
        let r#type = self.provider.member_type(owner.claim.address.type_and_name().0, first)?;
        let address = free_address(self.view, owner, &r#type, first, &mut self.names);
        let block = self.provider.write(&address, owner.claim, grants)?;
        let exists = grants.iter().any(|grant| self.view.present(grant) != Some(false));
        let import =
            self.provider.import_id(owner.claim, first).filter(|_| exists).map(|id| hcl::import(&address, &id) + "\n");
        edits.add_heir(owner, address, &(import.unwrap_or_default() + &block));
        Some(())
    }
}

fn described(grants: &BTreeSet<&Grant>) -> String {
    let roles: Vec<_> = grants.iter().map(|grant| grant.role_label(None)).collect();
    format!("{} for {}", roles.join(", "), grants.first().map_or("", |grant| grant.member.as_str()))
}
