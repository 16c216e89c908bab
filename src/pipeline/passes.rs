//! What is asked for, and when: the steps of a pass, which a command takes in turn and a daemon by its schedules.

use std::collections::BTreeSet;
use std::time::Duration;

use super::jobs::{account, context, discovery, listing, policy, state};
use super::retention;
use crate::model::Time;
use crate::pipeline::Pipeline;
use crate::store::queue::{self, Freshness, Job, JobKind, Priority};
use crate::store::setting::{self, Setting};
use crate::store::{Db, Result, outage, scope};

/// What follows the states waits this long for one that is slow.
const LONGEST_PASS: Duration = Duration::from_secs(5);
/// In a first sweep, each batch of verdicts names more groups, and all of them are gone through each time.
const BETWEEN_UPDATES: Duration = Duration::from_secs(2);
pub const OF_STATES: [JobKind; 2] = [JobKind::Listing, JobKind::State];

pub async fn begin(pipeline: &Pipeline, db: &mut Db, freshness: Freshness, now: Time) -> Result<()> {
    if pipeline.readers.is_some() {
        discovery::ask(pipeline, db, freshness, now).await?;
    }
    queue::wake(db, JobKind::Versions, now, now).await?;
    record_a_pause(pipeline, db, now).await?;
    listing::begin_pass(pipeline, db, now).await
}

/// A pass that is overdue by `failing_after` shows that flapwatch was not running.
async fn record_a_pause(pipeline: &Pipeline, db: &mut Db, now: Time) -> Result<()> {
    let Some(last) = setting::time(db, Setting::LastScan).await? else { return Ok(()) };
    match pipeline.config.schedule.states.after(last) {
        Some(due) if due + pipeline.config.failing_after < now => outage::add(db, None, last, now).await,
        _ => Ok(()),
    }
}

/// The states may have named scopes whose alias or account is still to be learned.
pub async fn after_the_states(pipeline: &Pipeline, db: &mut Db, freshness: Freshness, now: Time) -> Result<()> {
    if pipeline.readers.is_some() {
        discovery::ask_for_aliases(pipeline, db, freshness, now).await?;
        account::ask(db, now).await?;
    }
    discovery::update_listed_scopes(pipeline, db, now).await?;
    setting::set_time(db, Setting::LastScan, now).await
}

pub async fn ask_for_logs(db: &mut Db, now: Time) -> Result<()> {
    queue::ask(db, &[Job::new(JobKind::Logs, "", "", now)], Freshness::FromNow).await
}

/// Asks for every watched scope, but for those that have been read since that time.
pub async fn sweep(db: &mut Db, since: Time, freshness: Freshness, now: Time) -> Result<()> {
    let readers = scope::readers_not_read_between(db, since, now).await?;
    policy::ask(db, &readers, Priority::Routine(now), freshness, now).await?;
    setting::set_time(db, Setting::LastSweep, since).await
}

/// Has the scopes judged whose verdict time alone has changed: after fresh reads, unless they have just had them.
pub async fn take_up_due(pipeline: &Pipeline, db: &mut Db, read_again: bool, now: Time) -> Result<()> {
    let (scopes, readers): (BTreeSet<_>, BTreeSet<_>) = scope::due(db, now).await?.into_iter().unzip();
    for scope in &scopes {
        scope::mark_due(db, scope).await?;
    }
    if read_again {
        state::ask_for_those_on(pipeline, db, &scopes, now).await?;
        policy::ask(db, &Vec::from_iter(readers.into_iter().flatten()), Priority::Due, Freshness::FromNow, now).await?;
    }
    Ok(())
}

/// A daemon's schedules. What it forgets at a restart only brings a pass forward.
#[derive(Default)]
pub struct Ticker {
    last_pass: Option<Time>,
    /// When the pass began whose states are still waited for, and whether someone asked for it.
    open: Option<(Time, Freshness)>,
    /// The last request for a scan that a pass has taken up.
    request: Option<String>,
    /// Some state has had no first read since the last pass began.
    has_first_reads: bool,
    /// When it was last worked out which scopes explain access.
    last_update: Option<Time>,
}

impl Ticker {
    /// Asks for whatever is due, and says whether there was anything.
    pub async fn tick(&mut self, pipeline: &Pipeline, now: Time) -> Result<bool> {
        let (schedule, mut db) = (&pipeline.config.schedule, pipeline.store.read().await?);
        // A time from ahead of now was noted before the clock was set back.
        let is_due = |own: &crate::config::Schedule, last: Option<Time>| {
            last.is_none_or(|last| last > now || own.after(last).is_some_and(|next| next <= now))
        };
        let request = setting::get(&mut db, Setting::ScanAsked).await?;
        let is_asked = request.is_some() && !matches!(self.open, Some((_, Freshness::FromNow)));
        let begins = is_asked || is_due(&schedule.states, self.last_pass);
        let ends = match self.open {
            Some((began, _)) => {
                now.since(began) > LONGEST_PASS || !queue::is_any_open(&mut db, &OF_STATES, began).await?
            }
            None => false,
        };
        let sweeps = is_due(&schedule.policies, setting::time(&mut db, Setting::LastSweep).await?);
        let retires = self.has_first_reads && !queue::is_any_first(&mut db).await?;
        let last_context_sweep = setting::time(&mut db, Setting::LastContextSweep).await?;
        let sweeps_context = pipeline.readers.is_some() && is_due(&schedule.effective, last_context_sweep);
        let updates_context = pipeline.readers.is_some()
            && self.last_update.is_none_or(|last| last > now || now.since(last) > BETWEEN_UPDATES)
            && setting::get(&mut db, Setting::ContextChanged).await?.is_some();
        if !(begins || ends || sweeps || retires || sweeps_context || updates_context)
            && scope::due(&mut db, now).await?.is_empty()
        {
            return Ok(false);
        }
        drop(db);
        let mut db = pipeline.store.write().await?;
        if ends || retires {
            self.has_first_reads = !listing::retire_the_absent(&mut db, now).await?;
        }
        if let Some((began, freshness)) = self.open.take_if(|_| ends) {
            self.end(pipeline, &mut db, began, freshness, now).await?;
        }
        if is_asked {
            (self.open, self.request) = (Some((now, Freshness::FromNow)), request);
        }
        if begins {
            begin(pipeline, &mut db, if is_asked { Freshness::FromNow } else { Freshness::Any }, now).await?;
            (self.last_pass, self.open) = (Some(now), self.open.or(Some((now, Freshness::Any))));
        }
        if sweeps {
            sweep(&mut db, now, Freshness::Any, now).await?;
        }
        if sweeps_context {
            context::sweep(pipeline, &mut db, last_context_sweep.unwrap_or(now), Freshness::Any, now).await?;
        } else if updates_context {
            context::update(pipeline, &mut db, now).await?;
            self.last_update = Some(now);
        }
        take_up_due(pipeline, &mut db, true, now).await?;
        db.commit().await.map(|()| true)
    }

    async fn end(&self, pipeline: &Pipeline, db: &mut Db, began: Time, freshness: Freshness, now: Time) -> Result<()> {
        after_the_states(pipeline, db, freshness, now).await?;
        ask_for_logs(db, now).await?;
        context::renew_hits(db).await?;
        // A request stays in the database until here, so that a replica which takes over still owes it.
        if freshness == Freshness::FromNow {
            queue::wake(db, JobKind::Versions, Time::MAX, now).await?;
            sweep(db, began, freshness, now).await?;
            if pipeline.readers.is_some() {
                context::sweep(pipeline, db, began, freshness, now).await?;
            }
            if setting::get(db, Setting::ScanAsked).await? == self.request {
                setting::clear(db, Setting::ScanAsked).await?;
            }
        }
        retention::prune_if_due(db, &pipeline.config, now).await
    }
}
