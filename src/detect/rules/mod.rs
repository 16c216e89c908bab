//! One rule a file, for each kind of finding: which grants it marks, what it says of them, and its explanation.

pub mod conflict;
pub mod deleted_principal;
pub mod duplicate;
pub mod missing;
pub mod module_fanout;
pub mod oscillation;
pub mod revoked;
pub mod unexpected;
pub mod unmanaged;
pub mod unstable_key;

use super::{Draft, View, documents};
use crate::detect::draft::Words;
use crate::model::Kind;

/// One text for each rule feeds `explain`, SARIF and `docs/rules.md`.
pub struct Explanation {
    pub what: &'static str,
    pub why: &'static str,
    pub example: &'static str,
    pub action: &'static str,
    /// HCL that leads to the finding, and the same after the fix.
    pub bad: &'static str,
    pub good: &'static str,
}

fn rule(kind: Kind) -> (Explanation, fn(&View, &Draft) -> Words) {
    match kind {
        Kind::Oscillation => (oscillation::EXPLANATION, oscillation::words),
        Kind::Conflict => (conflict::EXPLANATION, conflict::words),
        Kind::DeletedPrincipal => (deleted_principal::EXPLANATION, deleted_principal::words),
        Kind::Missing => (missing::EXPLANATION, missing::words),
        Kind::Unexpected => (unexpected::EXPLANATION, unexpected::words),
        Kind::Revoked => (revoked::EXPLANATION, revoked::words),
        Kind::Duplicate => (duplicate::EXPLANATION, duplicate::words),
        Kind::Unmanaged => (unmanaged::EXPLANATION, unmanaged::words),
        Kind::UnstableKey => (unstable_key::EXPLANATION, unstable_key::words),
        Kind::ModuleFanout => (module_fanout::EXPLANATION, module_fanout::words),
    }
}

pub fn explanation(kind: Kind) -> Explanation {
    rule(kind).0
}

pub fn words(view: &View, draft: &Draft) -> Words {
    documents::reworded(view, draft, rule(draft.kind()).1(view, draft))
}
