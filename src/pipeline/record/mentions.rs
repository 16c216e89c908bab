//! Keeps up which other scopes are needed to tell what one scope's grants come to.

use crate::detect::View;
use crate::history::StateHistory;
use crate::model::{Mention, Site};
use crate::pipeline::jobs::context::place;
use crate::store::parent::Learned;
use crate::store::{Db, Result, context};

pub async fn record_mentions(db: &mut Db, view: &View<'_>) -> Result<()> {
    let (facts, cloud) = (view.facts, view.cloud);
    let claims = || facts.states.iter().flat_map(StateHistory::claims);
    // A group that has just lost its grant must still be read, to tell whom that hits.
    let held = facts.live.iter().flat_map(|live| &live.policy.grants).chain(view.changes.keys().copied());
    let needed = held.chain(view.declarers.keys().copied()).filter(|grant| !grant.has_symbols());
    context::set_mentions(db, &facts.scope, &Mention::all_of(&facts.scope, needed, &facts.names, cloud)).await?;
    let home = cloud.hides_project(&facts.scope).then(|| Site::of(claims().map(AsRef::as_ref)).home).flatten();
    match home.and_then(|home| cloud.project_of_home(&facts.scope, &home)) {
        Some(project) => place(db, &facts.scope, vec![project], Learned::Declared, view.now).await,
        None => Ok(()),
    }
}
