//! The recording, built into the program.

use std::path::Path;

use anyhow::Context;
use include_dir::{Dir, include_dir};

use super::cloud::StandIn;

static FIGHT: Dir = include_dir!("$CARGO_MANIFEST_DIR/recordings/binding-vs-member");

/// The workspaces and the cloud, as one apply left them.
pub struct Step(&'static Dir<'static>);

pub fn steps() -> anyhow::Result<Vec<Step>> {
    let is_plan = |step: &&Dir| step.dirs().any(|workspace| workspace.contains(workspace.path().join("plan.json")));
    let mut steps: Vec<_> = FIGHT.dirs().filter(|step| !is_plan(step)).collect();
    steps.sort_by_key(|step| step.path());
    anyhow::ensure!(!steps.is_empty(), "the recording is empty");
    Ok(steps.into_iter().map(Step).collect())
}

impl Step {
    /// The cloud changes first and the state after it, as in an apply.
    pub fn show(&self, cloud: &StandIn, folder: &Path) -> anyhow::Result<()> {
        let recorded = self.0.get_file(self.0.path().join("cloud.json")).context("a step has no cloud")?;
        cloud.load(recorded.contents())?;
        for file in self.0.dirs().flat_map(Dir::files) {
            let (target, incoming) = (folder.join(file.path().strip_prefix(self.0.path())?), folder.join("incoming"));
            std::fs::create_dir_all(target.parent().unwrap_or(folder))?;
            std::fs::write(&incoming, file.contents())?;
            std::fs::rename(incoming, target)?;
        }
        Ok(())
    }
}
