//! Adopting an assignment that exists under another name than the state's.

use super::edits::patch_for;
use super::hcl;
use crate::detect::View;
use crate::model::{Edit, Finding, FixOption};

pub fn option(view: &View, finding: &Finding) -> Option<FixOption> {
    let (live, mut edits) = (view.facts.live.as_ref()?, Vec::new());
    for grant in finding.grants.iter().map(|shown| &shown.grant) {
        let Some((record, declarer)) = live.policy.records.get(grant).zip(view.declarers(grant).first()) else {
            continue;
        };
        let (address, mut edit) = (&declarer.claim.address, Edit::of(&declarer.state.name));
        // Terraform skips an import into an address that the state holds, and moves nothing from one that the code has.
        if finding.cause.is_some() {
            edit.commands.push(hcl::state_rm(declarer.state, address));
        }
        edit.hcl = hcl::for_source(declarer.state, hcl::import(address, &record.id));
        edits.push(Edit { patch: Some(patch_for(declarer.state)), ..edit });
    }
    let summary = "Import the assignment that is there. If the block sets `name`, change that to the new one.";
    (!edits.is_empty()).then(|| FixOption::new("import", summary, edits))
}
