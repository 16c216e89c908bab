//! The stories, built into the program. They are the applies of two cases in `tests/recordings`.

use std::path::Path;

use anyhow::Context;
use include_dir::{Dir, include_dir};

use super::cloud::StandIn;

/// Each with the name that its one workspace gets.
static STORIES: [(&str, Dir); 2] = [
    ("app", include_dir!("$CARGO_MANIFEST_DIR/src/cli/demo/stories/binding-vs-member")),
    ("storage", include_dir!("$CARGO_MANIFEST_DIR/src/cli/demo/stories/azure-recreated-by-hand")),
];

/// The applies of the longest story.
pub fn length() -> usize {
    STORIES.iter().map(|(_, story)| steps(story).len()).max().unwrap_or_default()
}

fn steps<'a>(story: &'a Dir) -> Vec<&'a Dir<'a>> {
    let mut steps: Vec<_> = story.dirs().collect();
    steps.sort_by_key(|step| step.path());
    steps
}

/// The cloud changes first and the state after it, as in an apply.
pub fn show(index: usize, cloud: &StandIn, folder: &Path) -> anyhow::Result<()> {
    for (workspace, story) in &STORIES {
        let Some(step) = steps(story).get(index).copied() else { continue };
        cloud.load(step.get_file(step.path().join("cloud.json")).context("a step has no cloud")?.contents())?;
        std::fs::create_dir_all(folder.join(workspace))?;
        for file in step.dirs().flat_map(Dir::files) {
            std::fs::write(folder.join("incoming"), file.contents())?;
            std::fs::rename(
                folder.join("incoming"),
                folder.join(workspace).join(file.path().file_name().unwrap_or_default()),
            )?;
        }
    }
    Ok(())
}
