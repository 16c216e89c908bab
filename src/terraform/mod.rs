//! Turns what Terraform writes into claims. No I/O.
//!
//! This module knows the syntax of states, plans and code. What a resource means is for its cloud's provider to say.
//!
//! States are full of secrets, so nothing here copies a value into an error, and only IAM resources'
//! attributes are kept. Of other resources, only what identifies them is looked at.

mod address;
mod change;
mod code;
mod configuration;
mod fields;
#[cfg(test)]
mod fuzz;
mod homes;
mod instance;
mod plan;
mod planned;
mod quoting;
mod recorded;
mod references;
mod sensitive;
mod shared;
mod show;
mod sieve;
mod state;
mod symbols;
pub mod unfollowed;

use std::collections::{BTreeMap, BTreeSet};

pub use address::provider_argument;
pub use code::{
    CodeFile, Part, Shape, Syntax, described, mentions, outline, parse_code, parse_expression, parse_template, tree,
    verbatim_lines, without_comment, words,
};
pub use fields::Fields;
pub use homes::Fallback;
pub use instance::check_size;
pub use plan::{InCode, PlanFile};
pub use quoting::{inner_block, plain_resource_block, quoted, quoted_list, resource_block, shell};
pub use recorded::Recorded;
pub use references::PlannedModule;
pub use sensitive::{DOCUMENT_MARK, document_mark, with_its_grants};
pub use shared::Objects;
pub use sieve::Sieve;
pub use state::{parse_state, recorded_in};

use crate::model::{Account, Address, Claim, Code, Home, Member, MemberName, NotChecked, Scope, StateName, Writing};

/// Raise this when a state would yield other claims than before, so that unchanged states are read again.
pub const READER_VERSION: u32 = 9;

/// All that is kept of a state.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct StateSnapshot {
    pub lineage: String,
    pub serial: u64,
    /// Each list is sorted, so that equal claims give equal content.
    pub claims: BTreeMap<Scope, Vec<Claim>>,
    /// The objects that it holds and that are watched for their own sake, whether or not it grants anything on them.
    pub holdings: BTreeMap<Scope, Claim>,
    pub not_checked: Vec<NotChecked>,
    /// For each object that several instances of a module hold, their addresses; see `Objects::shared`.
    pub shared: Vec<Vec<Address>>,
    /// Resources of a plan that grant something not yet known.
    pub unknown: Vec<Address>,
    /// Resources that grant something, and could not be understood. `not_checked` says why.
    pub odd: Vec<Address>,
    pub accounts: Vec<Account>,
    /// Of the projects that it holds: each one's alias, and its name.
    pub aliases: Vec<(String, String)>,
    /// The parts of its grants that it marks sensitive.
    pub sensitive: BTreeSet<String>,
    pub principals: BTreeMap<Member, MemberName>,
    /// The accounts in which its providers are seen to work.
    pub homes: BTreeSet<Home>,
}

impl StateSnapshot {
    /// Leaves of each list that may only mirror the cloud what the state's source allows.
    pub fn decide_lists(&mut self, code: Option<&Code>) {
        let decided = |claim: Claim| match claim.list() {
            Some(list) => {
                let writing = code.map_or(Writing::Unknown, |code| code.writing(&claim.address, list));
                claim.given(writing)
            }
            None => Some(claim),
        };
        self.claims.retain(|_, claims| {
            *claims = std::mem::take(claims).into_iter().filter_map(decided).collect();
            !claims.is_empty()
        });
    }

    /// Makes a claim of each holding whose scope no other claim would have watched. Otherwise only its home is kept.
    pub fn claim_holdings(&mut self) {
        for (scope, holding) in std::mem::take(&mut self.holdings) {
            let claims = self.claims.entry(scope).or_default();
            if claims.iter().all(Claim::is_passive) {
                claims.push(holding);
                claims.sort();
            } else if let Some(first) = claims.first_mut() {
                first.home = first.home.take().or(holding.home);
            }
        }
    }

    /// A backend makes an empty object in order to lock it.
    pub fn never_written(name: &StateName) -> Self {
        Self {
            not_checked: vec![NotChecked::new(&format!("state {name}"), 1, "nothing has been written to it yet")],
            ..Self::default()
        }
    }
}
