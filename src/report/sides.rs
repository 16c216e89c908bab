//! A finding's resources, with all the instances of one block as one side.

use std::collections::BTreeMap;

use crate::model::{Finding, FindingResource, Side};

pub struct SideBlock<'a> {
    /// The first of its instances.
    pub first: &'a FindingResource,
    pub instances: usize,
    /// A grant that one of them declares is gone.
    pub is_locked_out: bool,
}

/// Those that remove come first, and on each side those that are locked out.
pub fn sides(finding: &Finding) -> Vec<SideBlock<'_>> {
    let mut blocks = BTreeMap::new();
    for shown in &finding.resources {
        let order = [Side::Removes, Side::Both, Side::Declares].iter().position(|side| *side == shown.side);
        let input = shown.call.as_ref().map(|call| &call.input);
        let key = (order, &shown.resource.state, shown.resource.address.block(), input);
        let block = blocks.entry(key).or_insert(SideBlock { first: shown, instances: 0, is_locked_out: false });
        block.instances += 1;
        block.is_locked_out |= shown.locked_out;
    }
    let mut blocks = Vec::from_iter(blocks);
    blocks.sort_by_key(|((order, ..), block)| (*order, !block.is_locked_out));
    blocks.into_iter().map(|(_, block)| block).collect()
}

impl SideBlock<'_> {
    /// "TYPE.team ×200 (state app, main.tf:3)". In a module, it is the user's own input.
    pub fn name(&self) -> String {
        let FindingResource { resource, location, call, .. } = self.first;
        let count = if self.instances > 1 { format!(" ×{}", self.instances) } else { String::new() };
        if let Some(call) = call {
            return format!("{call}{count} in state {}", resource.state);
        }
        let address = if self.instances > 1 { &resource.address.block() } else { &resource.address };
        let at = location.as_ref().map(|at| format!(", {}:{}", at.file, at.line));
        format!("{address}{count} (state {}{})", resource.state, at.unwrap_or_default())
    }

    pub fn verb(&self) -> &'static str {
        match self.first.side {
            Side::Removes => "Removes",
            Side::Declares => "Declares",
            Side::Both => "Declares and removes",
        }
    }
}
