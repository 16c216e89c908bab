//! Which inputs of a call lead to which of the module's granting blocks.

use std::collections::{BTreeMap, BTreeSet};

use crate::model::{self, Address, Fingerprint, Input, Location, is_carrying_name};
use crate::terraform::{Call, CodeFile, Definitions, Uses};

/// For each block in a module or below it.
pub type Fed = BTreeMap<Address, Feed>;

pub struct Feed {
    pub grants: bool,
    /// The module's variables that the block's instances, roles and members are made from.
    variables: BTreeSet<String>,
    /// The strings in the module's own code that they are made from.
    literals: BTreeSet<Fingerprint>,
}

fn variables(uses: &Uses) -> BTreeSet<String> {
    uses.variables().map(str::to_owned).collect()
}

/// Of the module's own blocks. `prefix` is the start of their addresses.
pub fn fed_in(files: &[&CodeFile], prefix: &str, definitions: &Definitions) -> Fed {
    let blocks = files.iter().flat_map(|file| &file.resources).map(|resource| {
        let address = Address::new(&format!("{prefix}{}", resource.name));
        let uses = definitions.follow(&resource.uses);
        (address, Feed { grants: resource.grants, variables: variables(&uses), literals: uses.literals })
    });
    blocks.collect()
}

/// Turns the called module's variables into the caller's.
pub fn fed_through(call: &Call, below: Fed, definitions: &Definitions) -> Fed {
    let passed: BTreeMap<_, _> =
        call.inputs.iter().map(|input| (&input.name, definitions.follow(&input.uses))).collect();
    let through = |mut feed: Feed| {
        for uses in std::mem::take(&mut feed.variables).iter().filter_map(|input| passed.get(input)) {
            feed.variables.extend(variables(uses));
            feed.literals.extend(&uses.literals);
        }
        feed
    };
    below.into_iter().map(|(block, feed)| (block, through(feed))).collect()
}

/// `below` is None if the module could not be read. Then only an input's name tells what it may carry.
pub fn described(file: &str, call: &Call, below: Option<&Fed>, definitions: &Definitions) -> model::Call {
    let inputs = call.inputs.iter().filter_map(|passed| {
        let fed = below.into_iter().flatten().filter(|(_, feed)| feed.variables.contains(&passed.name));
        let may_carry =
            if below.is_some() { fed.clone().any(|(_, feed)| feed.grants) } else { is_carrying_name(&passed.name) };
        may_carry.then(|| {
            let feeds = fed.map(|(block, _)| block.clone()).collect();
            let Uses { literals, is_open, .. } = definitions.follow(&passed.uses);
            (passed.name.clone(), Input { line: passed.line, literals, is_open, feeds })
        })
    });
    let granting = below.into_iter().flatten().filter(|(_, feed)| feed.grants && !feed.literals.is_empty());
    model::Call {
        own_literals: granting.map(|(block, feed)| (block.clone(), feed.literals.clone())).collect(),
        location: Location { file: file.to_owned(), line: call.line },
        inputs: inputs.collect(),
        is_followed: below.is_some(),
    }
}
