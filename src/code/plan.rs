//! A plan's claims, with what its code adds to them.

use std::path::Path;
use std::rc::Rc;

use super::disk::Disk;
use super::{CodeCache, Root};
use crate::cloud::CLOUDS;
use crate::evaluate::{Given, Setting, Tree, evaluate};
use crate::intent::{Intent, PlannedCode};
use crate::model::{NotChecked, Plan};
use crate::terraform::{PlanFile, StateSnapshot};

/// It needs a deep stack. `source` is the root module that the plan was made from.
pub fn read_plan(bytes: &[u8], source: Option<&Path>, cache: &CodeCache) -> anyhow::Result<Plan> {
    let text = PlanFile::text(bytes)?;
    let file = PlanFile::parse(&text)?;
    let by_references = {
        // A plan's own code calls no function, so it reads no file.
        let disk = Disk::new(cache, Path::new("/"), None).map_err(anyhow::Error::msg)?;
        evaluate(
            Rc::new(Tree::of_plan(&file.code())),
            &disk,
            &Given { is_from_references: true, ..given_by(&file) },
            CLOUDS,
        )
    };
    let read = source.map(|folder| cache.read(&Root::at(folder), given_by(&file)));
    let by_source = read.as_ref().and_then(|read| Some(&read.as_ref().ok()?.evaluation));
    let mut plan = file.plan(&PlannedCode::new(by_source, &by_references), CLOUDS);
    let gaps = match read {
        None => Vec::new(),
        Some(Err(why)) => vec![why],
        Some(Ok(mut read)) => {
            read.parsed.code.lists =
                Intent::trusting(&read.evaluation, CLOUDS).lists(&StateSnapshot::default(), &read.parsed.code);
            read.trace(
                plan.steps.iter().flat_map(|step| step.after.iter().chain(&step.before)).map(|(_, claim)| claim),
            );
            plan.code = Some(read.parsed.code);
            read.parsed.gaps
        }
    };
    plan.not_checked.extend(gaps.iter().map(|why| NotChecked::new("source", 1, why)));
    Ok(plan)
}

pub fn given_by(file: &PlanFile) -> Given {
    let variables =
        file.variables().map(|(name, value)| (name.clone(), Setting::Written { file: "the plan".into(), value }));
    Given { variables: variables.collect(), recorded: file.recorded(CLOUDS), ..Given::default() }
}
