//! What the code makes of a plan's resources: by its source where that has them, and else by the plan's own references.

use std::collections::{BTreeMap, HashMap};

use crate::evaluate::{Evaluation, Wanted};
use crate::model::{Address, Writing};
use crate::terraform::InCode;

pub struct PlannedCode<'a> {
    by_source: HashMap<&'a Address, &'a Wanted>,
    by_references: HashMap<&'a Address, &'a Wanted>,
}

impl<'a> PlannedCode<'a> {
    pub fn new(source: Option<&'a Evaluation>, references: &'a Evaluation) -> Self {
        let index = |evaluation: Option<&'a Evaluation>| {
            evaluation.into_iter().flat_map(|own| &own.resources).map(|wanted| (&wanted.address, wanted)).collect()
        };
        Self { by_source: index(source), by_references: index(Some(references)) }
    }

    fn wanted(&self, address: &Address) -> Option<&Wanted> {
        self.by_source.get(address).or(self.by_references.get(address)).copied()
    }
}

impl InCode for PlannedCode<'_> {
    fn arguments(&self, address: &Address) -> Option<&BTreeMap<String, String>> {
        Some(&self.wanted(address)?.arguments)
    }

    fn writing(&self, address: &Address, list: &str) -> Writing {
        self.wanted(address)
            .map_or(Writing::Unknown, |wanted| wanted.lists.get(list).map_or(Writing::LeftOut, |(writing, _)| *writing))
    }

    fn is_guess(&self, address: &Address) -> bool {
        !self.by_source.contains_key(address)
    }
}
