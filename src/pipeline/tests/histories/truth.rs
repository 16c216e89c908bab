//! What really happens: code, states, a cloud and its log. Nothing here knows what flapwatch makes of it.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use super::cloud::{Block, Cloud, Pair};
use crate::model::{Action, Time};
use crate::pipeline::tests::bench::SECOND;

type Blocks = BTreeMap<u8, Block>;

#[derive(Default)]
pub struct Workspace {
    /// As it was last applied.
    pub code: Blocks,
    pub state: Blocks,
    pub serial: u64,
}

pub struct Write {
    pub at: Time,
    /// The workspace whose apply it was. None is by hand.
    pub by: Option<usize>,
    pub before: BTreeSet<Pair>,
    pub after: BTreeSet<Pair>,
    /// When the log has it.
    pub logged_at: Time,
}

impl Write {
    pub fn did(&self, action: Action, pair: Pair) -> bool {
        let is_add = action == Action::Added;
        self.after.contains(&pair) == is_add && self.before.contains(&pair) != is_add
    }
}

pub struct Truth {
    pub cloud: Cloud,
    pub now: Time,
    pub workspaces: [Workspace; 3],
    pub live: BTreeSet<Pair>,
    pub writes: Vec<Write>,
    /// How late the log has the next writes.
    pub lag: Duration,
}

impl Truth {
    pub fn new(cloud: Cloud, now: Time) -> Self {
        Self { cloud, now, workspaces: Default::default(), live: BTreeSet::new(), writes: Vec::new(), lag: SECOND }
    }

    fn write(&mut self, after: BTreeSet<Pair>, by: Option<usize>) {
        self.now = self.now + 2 * SECOND;
        if after != self.live {
            let before = std::mem::replace(&mut self.live, after.clone());
            self.writes.push(Write { at: self.now, by, before, after, logged_at: self.now + self.lag });
        }
    }

    pub fn flip_by_hand(&mut self, pair: Pair) {
        self.write(&self.live ^ &BTreeSet::from([pair]), None);
    }

    /// Applies the workspace with this block in place of the one at `address`. An edit that overlaps another of its
    /// own blocks is left out, as Terraform's order within an apply is not modelled.
    pub fn edit(&mut self, workspace: usize, address: u8, block: Option<Block>) {
        let mut code = self.workspaces[workspace].code.clone();
        code.remove(&address);
        let overlaps = |new: &Block| {
            let touches_both = |old, pair| self.cloud.touches(old, pair) && self.cloud.touches(new, pair);
            code.values().any(|old| super::all_pairs().any(|pair| touches_both(old, pair)))
        };
        let block = block.filter(|new| !overlaps(new));
        code.extend(block.map(|block| (address, block)));
        self.apply_code(workspace, code);
    }

    pub fn apply(&mut self, workspace: usize) {
        self.apply_code(workspace, self.workspaces[workspace].code.clone());
    }

    fn apply_code(&mut self, workspace: usize, code: Blocks) {
        let (cloud, writes) = (self.cloud, self.writes.len());
        let without =
            |live: &BTreeSet<Pair>, block| live.iter().copied().filter(|pair| !cloud.touches(block, *pair)).collect();
        let state = self.workspaces[workspace].state.clone();
        for (address, old) in &state {
            let is_updated = matches!((old, code.get(address)), (Block::Owner(one, _), Some(Block::Owner(other, _))) if one == other);
            // To destroy AWS's owner is only to forget it.
            let revokes = !matches!((cloud, old), (Cloud::Aws, Block::Owner(..)));
            if code.get(address) != Some(old) && !is_updated && revokes {
                self.write(without(&self.live, old), Some(workspace));
            }
        }
        for block in code.values() {
            self.write(&without(&self.live, block) | &cloud.declared(block), Some(workspace));
        }
        let own = &mut self.workspaces[workspace];
        own.serial += u64::from(own.state != code || self.writes.len() > writes);
        (own.state, own.code) = (code.clone(), code);
    }

    pub fn refresh(&mut self, workspace: usize) {
        let own = &mut self.workspaces[workspace];
        let each =
            own.state.iter().filter_map(|(address, block)| Some((*address, self.cloud.refreshed(block, &self.live)?)));
        let state: Blocks = each.collect();
        own.serial += u64::from(own.state != state);
        own.state = state;
    }

    pub fn held_at(&self, time: Time) -> BTreeSet<Pair> {
        self.writes.iter().rfind(|write| write.at <= time).map(|write| write.after.clone()).unwrap_or_default()
    }

    pub fn count(&self, action: Action, pair: Pair) -> usize {
        self.writes.iter().filter(|write| write.did(action, pair)).count()
    }

    /// Whether the grant is not as the blocks want it, or they disagree about it.
    pub fn is_amiss(&self, pair: Pair, blocks: fn(&Workspace) -> &Blocks) -> bool {
        let touching =
            self.workspaces.iter().flat_map(|own| blocks(own).values()).filter(|block| self.cloud.touches(block, pair));
        touching
            .map(|block| self.cloud.declared(block).contains(&pair))
            .any(|is_wanted| is_wanted != self.live.contains(&pair))
    }
}
