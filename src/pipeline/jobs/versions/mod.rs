//! Reading a state's old versions: those from before its first read, and those that were written between two reads.
//!
//! They are read newest first, a batch at a time. So what is stored always reaches up to now, and a kill loses one batch.

mod walk;

use std::collections::{BTreeSet, HashMap};
use std::time::Duration;

use super::{Fetched, Outcome, listing};
use crate::backend::{self, Found, Place};
use crate::history::Applied;
use crate::model::{Apply, Author, NotChecked, StateName, Time};
use crate::net::Failure;
use crate::pipeline::Pipeline;
use crate::pipeline::record::author::record_what_was_said;
use crate::pipeline::record::state::mark_scopes_dirty;
use crate::query;
use crate::store::queue::{self, Freshness, Job, JobKind};
use crate::store::splice::{OldEdition, splice};
use crate::store::version::{self, Fate, History};
use crate::store::{Db, Result, apply, claim_span, scope, sensitive, state};

/// After a refusal or an outage, unless the state is written sooner.
const TRY_AGAIN: Duration = Duration::from_hours(1);
const WHAT: &str = "states' old versions";

/// What one turn of the job has learned.
#[derive(Default)]
pub struct Batch {
    fates: HashMap<String, Fate>,
    editions: Vec<OldEdition>,
    applies: Vec<Applied>,
    /// Of the applies that reads showed, by their `at`: the time of the write, and its author.
    described: Vec<(Time, Option<Time>, Author)>,
    /// The applies whose bounds are now better known, by their former `at`.
    retimed: Vec<(Time, Apply)>,
    sensitive: BTreeSet<String>,
    known_since: Option<Time>,
    /// None while there is more to read.
    history: Option<History>,
    /// Something could not be read that may yet be.
    has_failed: bool,
}

/// After a read of the state that showed this version, or that showed no change.
pub async fn ask(db: &mut Db, found: &Found, version: Option<String>, at: Time) -> Result<()> {
    if let Some((id, polled)) = version.zip(apply::last_polled(db, &found.name).await?) {
        version::set_fates(db, &found.name, &[(id, Fate::Polled(polled))].into(), at).await?;
    }
    queue::ask(db, &[listing::job(JobKind::Versions, found.name.as_str(), &found.place, at)], Freshness::FromNow).await
}

pub async fn fetch(pipeline: &Pipeline, job: &Job, began: Time) -> anyhow::Result<Fetched> {
    let (name, mut db) = (StateName::new(&job.name), pipeline.store.read().await?);
    let found = listing::find(pipeline, &mut db, &name).await?.filter(|found| pipeline.config.reads_history_of(found));
    let Some((found, row)) = found.zip(state::get(&mut db, &name).await?) else { return Ok(Fetched::Unwanted) };
    let walk = walk::Walk::new(pipeline, &mut db, &found, &row).await?;
    drop(db);
    Ok(Fetched::Versions(walk.take_a_turn(began - pipeline.config.detect.window).await?.into()))
}

fn note(why: &str) -> NotChecked {
    NotChecked::new(WHAT, 1, why)
}

fn note_of(failure: &Failure, place: &Place) -> NotChecked {
    let needs = backend::versions_need(place, failure).map(|needs| format!("; that needs {needs}"));
    let why =
        "some or all cannot be read, so applies before the first read and between two reads may go unseen or unnamed";
    note(&format!("{why}: {}{}", failure.message, needs.unwrap_or_default()))
}

pub async fn record(pipeline: &Pipeline, db: &mut Db, job: &Job, batch: Outcome<Batch>, at: Time) -> Result<()> {
    let name = StateName::new(&job.name);
    let Some((found, _)) = listing::find(pipeline, db, &name).await?.zip(state::get(db, &name).await?) else {
        return Ok(());
    };
    let earlier = version::history(db, &name).await?;
    let batch = batch.unwrap_or_else(|failure| {
        let has_locks = earlier.as_ref().is_some_and(|earlier| earlier.has_locks);
        let history = History { not_checked: vec![note_of(&failure, &found.place)], has_locks };
        Batch { history: Some(history), has_failed: true, ..Batch::default() }
    });
    store(db, &name, &batch, at).await?;
    let has_news = !(batch.applies.is_empty() && batch.described.is_empty());
    if has_news || (earlier.is_none() && batch.history.is_some()) {
        mark_scopes_dirty(db, &name).await?;
    }
    let Some(history) = &batch.history else {
        // As of the first wish, so that a scan waits for the next turn too.
        let again = listing::job(JobKind::Versions, &job.name, &found.place, job.asked_at);
        return queue::ask(db, &[again], Freshness::FromNow).await;
    };
    let said = state::awaited(db, &name).await?.said;
    record_what_was_said(db, &name, said, at).await?;
    if batch.has_failed {
        queue::rest(db, job, at + TRY_AGAIN).await?;
    }
    version::set_history(db, &name, Some(history)).await
}

async fn store(db: &mut Db, name: &StateName, batch: &Batch, now: Time) -> Result<()> {
    let secrets = Vec::from_iter(batch.sensitive.iter().cloned());
    sensitive::add(db, &secrets).await?;
    query::keep_out_of_the_log(&secrets);
    apply::add(db, name, &batch.applies).await?;
    for (at, written_at, author) in &batch.described {
        apply::describe(db, name, *at, *written_at, author).await?;
    }
    for (at, apply) in &batch.retimed {
        apply::retime(db, name, *at, *apply).await?;
        // Where the apply has moved back to its write, the spans of its read stay, and go with no change.
        claim_span::set_after(db, name, *at, if apply.at == *at { apply.after } else { Some(*at) }).await?;
    }
    for scope in splice(db, name, &batch.editions).await? {
        scope::mark_dirty_if_watched(db, &scope).await?;
    }
    if let Some(since) = batch.known_since {
        version::set_known_since(db, name, since).await?;
    }
    version::set_fates(db, name, &batch.fates, now).await
}
