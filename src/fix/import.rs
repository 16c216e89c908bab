//! Adopting an assignment that exists under another name than the state's.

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
        // Terraform skips an import into an address that the state holds.
        if finding.cause.is_some() {
            edit.commands.push(hcl::state_rm(address));
        }
        edit.hcl = hcl::import(address, &record.id);
        edits.push(edit);
    }
    let summary = "Import the assignment that is there. If the block sets `name`, change that to the new one.";
    (!edits.is_empty()).then(|| FixOption::new("import", summary, edits))
}
