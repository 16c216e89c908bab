//! How much evaluation any code gets. What is past a limit is unknown, and says which limit that is.

use super::value::{Outcome, Value, beyond};

const STEPS_A_BLOCK: usize = 3_000_000;
const STEPS_A_ROOT: usize = 15_000_000;
pub const LARGEST_VALUE: usize = 16 << 20;
const DEEPEST_VALUE: usize = 100;
/// Expressions within expressions, through any number of locals, variables and outputs.
pub const DEEPEST_REFERENCE: usize = 2000;
/// Of resources and modules together, in one root module.
pub const MOST_INSTANCES: usize = 200_000;

pub const TOO_LARGE: &str = "a value is over the limit of 16 MB";
pub const TOO_DEEP: &str = "references are nested deeper than the limit of 2,000";
pub const TOO_MANY: &str = "the root module is over the limit of 200,000 instances";

pub struct Budget {
    for_the_block: usize,
    for_the_root: usize,
}

impl Default for Budget {
    fn default() -> Self {
        Self { for_the_block: STEPS_A_BLOCK, for_the_root: STEPS_A_ROOT }
    }
}

impl Budget {
    /// So that one costly block does not use up the others' steps.
    pub fn start_a_block(&mut self) {
        self.for_the_block = STEPS_A_BLOCK;
    }

    pub fn spend(&mut self, steps: usize) -> Outcome<()> {
        let spent = steps.min(self.for_the_block);
        self.for_the_block -= spent;
        self.for_the_root = self.for_the_root.saturating_sub(spent);
        match (self.for_the_block, self.for_the_root) {
            (_, 0) => beyond("the root module takes over the limit of 15 million steps"),
            (0, _) => beyond("its block takes over the limit of 3 million steps"),
            _ => Ok(()),
        }
    }
}

pub fn check_size(value: Value) -> Outcome {
    if value.depth() > DEEPEST_VALUE {
        return beyond("a value is nested deeper than the limit of 100");
    }
    allow(value.size()).map(|()| value)
}

/// For an operation that can tell the size of its result before it makes it.
pub fn allow(size: usize) -> Outcome<()> {
    if size > LARGEST_VALUE { beyond(TOO_LARGE) } else { Ok(()) }
}
