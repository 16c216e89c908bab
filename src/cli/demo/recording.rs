//! The stories, built into the program. They are the applies of cases in `tests/recordings`.

use std::path::Path;

use anyhow::Context;
use include_dir::{Dir, include_dir};

use super::cloud::StandIn;

static CASES: Dir = include_dir!("$CARGO_MANIFEST_DIR/src/cli/demo/stories");

#[derive(Clone, Copy, clap::ValueEnum)]
pub enum Story {
    /// A binding against a member on Google, beside an Azure assignment that was made again by hand
    Google,
    /// An aws_iam_policy_attachment that detaches its policy from another team's role
    Aws,
}

impl Story {
    /// Each with another name for its one workspace, where two cases would clash.
    fn cases(self) -> &'static [(&'static str, Option<&'static str>)] {
        match self {
            Self::Google => &[("binding-vs-member", None), ("azure-recreated-by-hand", Some("storage"))],
            Self::Aws => &[("aws-policy-attachment", None)],
        }
    }

    /// The applies of the longest case.
    pub fn length(self) -> usize {
        self.cases().iter().map(|(case, _)| steps(case).len()).max().unwrap_or_default()
    }

    /// The cloud changes first and the states after it, as in an apply.
    pub fn show(self, index: usize, cloud: &StandIn, folder: &Path) -> anyhow::Result<()> {
        for (case, name) in self.cases() {
            let Some(step) = steps(case).get(index).copied() else { continue };
            cloud.load(step.get_file(step.path().join("cloud.json")).context("a step has no cloud")?.contents())?;
            for workspace in step.dirs() {
                let target = folder.join(name.map(Path::new).unwrap_or(workspace.path().strip_prefix(step.path())?));
                std::fs::create_dir_all(&target)?;
                for file in workspace.files() {
                    std::fs::write(folder.join("incoming"), file.contents())?;
                    std::fs::rename(folder.join("incoming"), target.join(file.path().file_name().unwrap_or_default()))?;
                }
            }
        }
        Ok(())
    }
}

fn steps(case: &str) -> Vec<&'static Dir<'static>> {
    let mut steps: Vec<_> = CASES.get_dir(case).into_iter().flat_map(Dir::dirs).collect();
    steps.sort_by_key(|step| step.path());
    steps
}
