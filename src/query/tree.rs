//! What lay in what during a period, from the top down, where the names do not tell.

use std::collections::{BTreeSet, HashMap};

use super::Period;
use super::held::Heirs;
use crate::cloud::cloud_of;
use crate::model::Scope;
use crate::store::{Db, Result, parent};

const HEIRS_NAMED: usize = 3;

pub struct Tree(HashMap<Scope, BTreeSet<Scope>>);

impl Tree {
    pub async fn load(db: &mut Db, period: Period) -> Result<Self> {
        Ok(Self(parent::children(db, period.start(), period.until).await?))
    }

    pub fn parents(&self) -> Vec<&Scope> {
        self.0.keys().collect()
    }

    /// At any depth.
    pub fn below<'a>(&'a self, mut outer: Vec<&'a Scope>) -> BTreeSet<Scope> {
        let mut all = BTreeSet::new();
        while let Some(next) = outer.pop() {
            outer.extend(self.0.get(next).into_iter().flatten().filter(|inner| all.insert((*inner).clone())));
        }
        all
    }

    /// The projects below it. None if there is none.
    pub fn heirs(&self, scope: &Scope) -> Option<Heirs> {
        let mut projects = self.below(vec![scope]);
        projects.retain(is_a_project);
        let first = projects.iter().take(HEIRS_NAMED).cloned().collect();
        (!projects.is_empty()).then_some(Heirs { count: projects.len(), first })
    }
}

/// Or a subscription, or an account.
pub fn is_a_project(scope: &Scope) -> bool {
    cloud_of(scope).is_project(scope) || cloud_of(scope).shows_what_it_inherits(scope)
}
