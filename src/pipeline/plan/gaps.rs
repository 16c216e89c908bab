//! What a check could not see. A source that cannot be read is an error only where the plan touches it.

use std::collections::{BTreeMap, BTreeSet};

use crate::check::Planned;
use crate::cloud::untried_read;
use crate::detect::Facts;
use crate::model::{
    Act, Address, Health, NotChecked, OptionalRead, Scope, SourceError, SourceId, SourceType, StateName,
};
use crate::net::Failure;
use crate::query::{Report, unwatched};
use crate::store::{Db, Result, source, state};

pub struct Gaps<'a> {
    plans: &'a [Planned],
    /// The scopes that the plans change.
    changed: &'a BTreeSet<Scope>,
    /// Those scopes, and the states that have claims on them.
    touched: BTreeSet<SourceId>,
    /// The resources that each plan's state is known to have.
    watched: BTreeMap<&'a StateName, BTreeSet<Address>>,
    unreadable: Vec<(SourceId, String)>,
    optional: BTreeMap<OptionalRead, Vec<String>>,
}

impl<'a> Gaps<'a> {
    pub fn new(plans: &'a [Planned], changed: &'a BTreeSet<Scope>) -> Self {
        let states = plans.iter().filter(|own| !own.plan.from_nothing).map(|own| SourceId::state(&own.state));
        Self {
            plans,
            changed,
            touched: changed.iter().map(SourceId::scope).chain(states).collect(),
            watched: plans.iter().map(|own| (&own.state, BTreeSet::new())).collect(),
            unreadable: Vec::new(),
            optional: BTreeMap::new(),
        }
    }

    pub async fn note_failure(&mut self, db: &mut Db, scope: &Scope, failure: &Failure) -> Result<()> {
        let id = SourceId::scope(scope);
        // The plan grants something there, whatever the states do.
        match untried_read(&id, &Health { is_only_held: false, ..source::health(db, &id).await? }) {
            Some(read) => self.optional.entry(read).or_default().push(failure.message.clone()),
            None => self.unreadable.push((id, failure.message.clone())),
        }
        Ok(())
    }

    pub fn note_states(&mut self, facts: &Facts) {
        for state in &facts.states {
            if let Some(watched) = self.watched.get_mut(&state.name) {
                watched
                    .extend(state.claims().iter().filter(|claim| !claim.only_holds).map(|claim| claim.address.clone()));
            }
            if self.changed.contains(&facts.scope) {
                self.touched.insert(SourceId::state(&state.name));
            }
        }
    }

    pub async fn add_to(mut self, db: &mut Db, report: &mut Report) -> Result<()> {
        let failing = source::failing(db).await?.into_iter();
        let states = failing.filter(|(id, _)| matches!(id.r#type, SourceType::State | SourceType::Listing));
        self.unreadable.extend(states.map(|(id, health)| (id, health.last_error.unwrap_or_default())));
        let notes = &mut report.not_checked;
        notes.extend(unwatched(db).await?);
        for (id, message) in self.unreadable {
            if self.touched.contains(&id) {
                report.errors.push(SourceError { source: id.to_string(), message, last_success: None });
            } else {
                notes.push(NotChecked::new(&id.to_string(), 1, &message));
            }
        }
        notes.extend(self.optional.iter().map(|(read, failures)| read.gap(failures.len(), &failures[0])));
        for locked in state::locked(db).await? {
            if !self.watched.contains_key(&locked) && self.touched.contains(&SourceId::state(&locked)) {
                let why = "an apply holds its lock, so it counts as it was last read";
                notes.push(NotChecked::new(&format!("state {locked}"), 1, why));
            }
        }
        for Planned { state, plan, .. } in self.plans {
            let mut earlier = plan.steps.iter().filter(|step| step.act != Act::Create && !step.is_imported).peekable();
            let Some(watched) = self.watched.get(state).filter(|watched| !watched.is_empty()) else { continue };
            if earlier.peek().is_some() && earlier.all(|step| !watched.contains(&step.address)) {
                let why = "the plan has none of its IAM resources; unless they all move, it is for another state";
                notes.push(NotChecked::new(&format!("state {state}"), 1, why));
            }
        }
        Ok(())
    }
}
