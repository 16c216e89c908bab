//! Runs the rules on dirty scopes, and commits each batch whole: findings, changes and the messages about them.

use std::panic::AssertUnwindSafe;
use std::sync::Arc;
use std::time::Duration;

use futures_util::FutureExt;
use sqlx::Connection;

use super::facts::Loader;
use super::record::mentions::record_mentions;
use super::record::words::record_words;
use super::{Mode, Pipeline};
use crate::alert;
use crate::config::Config;
use crate::detect::{self, Memory, RULES_VERSION, Settings, View};
use crate::history::StateHistory;
use crate::lifecycle::{self, Tracked};
use crate::model::{Ignores, Kind, Scope, SourceId, SourceType, Status, Time, digest};
use crate::net::Failure;
use crate::store::setting::Setting;
use crate::store::{Db, Result, change, context, finding, is_about_the_data, mute, queue, scope, setting, source};

const BATCH: i64 = 50;
/// Each batch loads all the names of members, so where those are many it takes more scopes.
const NAMES_A_SCOPE: i64 = 100;
const CLOCK_SLACK: Duration = Duration::from_mins(5);
/// For a scope that could not be judged, unless it changes sooner.
const TRY_AGAIN: Duration = Duration::from_mins(5);

/// All that a verdict depends on, besides the scope's own facts.
pub struct Rules {
    pub settings: Settings,
    pub ignores: Arc<Ignores>,
    pub blind: bool,
    /// A command prints each finding at once, so none waits to be confirmed.
    pub is_printed: bool,
}

impl Rules {
    pub async fn at(db: &mut Db, config: &Config) -> Result<Self> {
        let blind = source::is_blind(db).await? || setting::get(db, Setting::FirstPass).await?.is_some();
        Ok(Self { settings: config.detect.settings(), ignores: config.ignores.clone(), blind, is_printed: false })
    }

    pub async fn loader(&self, db: &mut Db, now: Time) -> Result<Loader> {
        Loader::new(db, now - self.settings.horizon(), self.blind).await
    }

    fn fingerprint(&self, now: Time) -> String {
        let Self { settings, ignores, blind, .. } = self;
        digest(&format!(
            "{} {RULES_VERSION} {settings:?} {} {blind}",
            env!("CARGO_PKG_VERSION"),
            ignores.digest_at(now)
        ))
    }

    /// A verdict from the future, made before the clock was set back, is as stale as one under other rules.
    async fn are_new(&self, db: &mut Db, now: Time) -> Result<bool> {
        Ok(setting::get(db, Setting::Fingerprint).await? != Some(self.fingerprint(now))
            || setting::time(db, Setting::Judged).await? > Some(now + CLOCK_SLACK))
    }
}

impl Pipeline {
    /// Tells of sources that have failed for long enough, or work again.
    pub async fn tell_of_sources(&self) -> Result<()> {
        let mut db = self.store.write().await?;
        alert::tell_of_sources(&mut db, &self.config.alerts(), &self.routes, self.now()).await?;
        db.commit().await
    }

    /// Until no scope is dirty.
    pub async fn judge(&self) -> anyhow::Result<()> {
        let mut may_adopt = true;
        while self.has_judging_to_do(may_adopt).await? {
            let (mut db, now) = (self.store.write().await?, self.now());
            let rules = Rules { is_printed: self.mode == Mode::Once, ..Rules::at(&mut db, &self.config).await? };
            if may_adopt {
                adopt_rules(&mut db, &rules, now).await?;
            }
            // A scan and a daemon with other rules would otherwise start each other over for ever.
            may_adopt = self.mode == Mode::Daemon;
            judge_batch(&mut db, &rules, now).await?;
            if self.mode == Mode::Daemon {
                alert::fill_outbox(&mut db, &self.config.alerts(), &self.routes, now).await?;
            }
            #[cfg(debug_assertions)]
            panic_once_if_a_test_asks();
            db.commit().await?;
            self.wake_ups.messages.wake();
        }
        if self.mode == Mode::Daemon { Ok(()) } else { Ok(self.disown_mixed_verdicts().await?) }
    }

    /// If a daemon took up its rules while this scan judged, some verdicts under its name are not its own.
    async fn disown_mixed_verdicts(&self) -> Result<()> {
        let mut db = self.store.write().await?;
        if self.has_new_rules(&mut db).await? {
            setting::clear(&mut db, Setting::Fingerprint).await?;
        }
        db.commit().await
    }

    async fn has_new_rules(&self, db: &mut Db) -> Result<bool> {
        let now = self.now();
        Rules::at(db, &self.config).await?.are_new(db, now).await
    }

    async fn has_judging_to_do(&self, may_adopt: bool) -> Result<bool> {
        let mut db = self.store.read().await?;
        Ok(!scope::dirty(&mut db, 1, (self.mode == Mode::Daemon).then(|| self.now())).await?.is_empty()
            || (may_adopt && self.has_new_rules(&mut db).await?)
            || (self.mode == Mode::Daemon
                && (finding::any_untold(&mut db).await? || !mute::ended(&mut db, self.now()).await?.is_empty())))
    }
}

#[cfg(debug_assertions)]
fn panic_once_if_a_test_asks() {
    static DONE: std::sync::atomic::AtomicBool = std::sync::atomic::AtomicBool::new(false);
    assert!(
        std::env::var_os("FLAPWATCH_TEST_PANIC").is_none() || DONE.swap(true, std::sync::atomic::Ordering::Relaxed)
    );
}

/// Under new rules, every scope is judged again.
pub async fn adopt_rules(db: &mut Db, rules: &Rules, now: Time) -> Result<()> {
    if rules.are_new(db, now).await? {
        setting::set(db, Setting::Fingerprint, &rules.fingerprint(now)).await?;
        scope::mark_all_dirty(db).await?;
    }
    Ok(())
}

pub async fn judge_batch(db: &mut Db, rules: &Rules, now: Time) -> Result<()> {
    setting::set_time(db, Setting::Judged, now).await?;
    let (mut loader, failing) = (rules.loader(db, now).await?, source::names(db, SourceType::Verdict).await?);
    for scope in
        scope::dirty(db, BATCH.max(loader.names_loaded() as i64 / NAMES_A_SCOPE), (!rules.is_printed).then_some(now))
            .await?
    {
        // What cannot be judged costs only its own scope.
        let (id, mut savepoint) = (SourceId::new(SourceType::Verdict, scope.as_str()), db.begin().await?);
        let why =
            match AssertUnwindSafe(judge_scope(&mut savepoint, &mut loader, &scope, rules, now)).catch_unwind().await {
                Ok(Ok(())) => {
                    if failing.contains(&id.name) {
                        source::forget(&mut savepoint, &id).await?;
                    }
                    savepoint.commit().await?;
                    continue;
                }
                Ok(Err(error)) if is_about_the_data(&error) => error.to_string(),
                Ok(Err(error)) => return Err(error),
                Err(_) => "a rule has a bug; the log has more".to_owned(),
            };
        savepoint.rollback().await?;
        source::failed(
            db,
            &id,
            &Failure::lasting(format!("its findings stay as they were, as it cannot be judged: {why}")),
            now,
        )
        .await?;
        scope::put_off(db, &scope, now + TRY_AGAIN).await?;
    }
    Ok(())
}

pub async fn judge_now(db: &mut Db, config: &Config, scope: &Scope, now: Time) -> Result<()> {
    let rules = Rules::at(db, config).await?;
    let mut loader = rules.loader(db, now).await?;
    judge_scope(db, &mut loader, scope, &rules, now).await
}

async fn judge_scope(db: &mut Db, loader: &mut Loader, scope: &Scope, rules: &Rules, now: Time) -> Result<()> {
    let Some(mut row) = scope::get(db, scope).await? else { return Ok(()) };
    let start = now - rules.settings.horizon();
    let changes = if row.has_history { loader.changes(db, scope, row.live.as_ref()).await? } else { Vec::new() };
    let facts = loader.load(db, scope, row.live, changes).await?;
    let open = if row.has_findings { finding::standing_about(db, scope.as_str()).await? } else { Vec::new() };
    if !rules.is_printed {
        row.memory.unconfirmed = open.iter().flat_map(Tracked::unconfirmed_strangers).cloned().collect();
    }
    if row.has_history {
        change::replace(db, scope, start, &facts.changes).await?;
    }
    let is_only_held =
        !facts.states.iter().any(StateHistory::manages_grants) && facts.states.iter().any(StateHistory::takes_part);
    if is_only_held != row.is_only_held {
        scope::set_only_held(db, scope, is_only_held).await?;
    }
    // A refresh can drop a scope's last claim in mid-fight, and destroying it can revoke others' grants. So a scope
    // that nothing names is watched a little longer, for those two things alone.
    let is_named = row.listed || facts.states.iter().any(StateHistory::takes_part);
    let lingers = |kind: Kind| kind.is_fight() || kind == Kind::Revoked;
    let can_linger = !row.failing && (row.watched || !row.explains) && facts.states.iter().any(|state| state.watched);
    let (mut records, memory, notes, due_at, is_current) = {
        let view = View::new(&facts, rules.settings, now);
        record_words(db, &view, row.has_history).await?;
        record_mentions(db, &view).await?;
        let mut verdict = detect::judge(&view, &row.memory);
        let watched = |kind| is_named || (can_linger && lingers(kind));
        verdict.drafts.retain(|draft| watched(draft.kind()));
        let mut records = lifecycle::advance(&view, verdict.drafts, &open, &rules.ignores);
        for record in records.iter_mut().filter(|record| !watched(record.finding.kind)) {
            // What was about a claim has ended with it. What was about the policy is only out of sight.
            let is_over = can_linger && !record.finding.resources.is_empty();
            *record = lifecycle::ended(&view, record, if is_over { Status::Resolved } else { Status::Unwatched });
        }
        let due_at = lifecycle::due_at(&view, &records, verdict.due_at, row.arranged);
        (records, verdict.memory, verdict.not_checked, due_at, view.is_current() || facts.live.is_none())
    };
    let is_quiet = is_current && records.iter().all(|record| record.finding.status != Status::Open);
    let surroundings = loader.surroundings(now);
    for record in records.iter_mut().filter(|record| record.finding.status == Status::Open) {
        surroundings.tell_who_is_hit(db, &mut record.finding).await?;
    }
    save(db, scope.as_str(), records, &open, now).await?;
    if !is_named && (is_quiet || !can_linger) {
        if row.watched {
            context::note_a_change(db).await?;
        }
        return unwatch(db, scope, row.reader.as_ref()).await;
    }
    scope::judged(db, scope, &memory, &notes, due_at).await
}

async fn unwatch(db: &mut Db, scope: &Scope, reader: Option<&Scope>) -> Result<()> {
    scope::unwatch(db, scope).await?;
    scope::judged(db, scope, &Memory::default(), &[], None).await?;
    match reader {
        Some(reader) => stop_reading(db, reader).await,
        None => Ok(()),
    }
}

/// Unless some scope still needs that read.
pub async fn stop_reading(db: &mut Db, reader: &Scope) -> Result<()> {
    if !scope::is_read_through(db, reader).await? {
        queue::cancel_policy(db, reader).await?;
        scope::keep_last_read(db, reader).await?;
        for r#type in [SourceType::Scope, SourceType::Ancestry, SourceType::JustInTime, SourceType::Directory] {
            source::forget(db, &SourceId::new(r#type, reader.as_str())).await?;
        }
    }
    Ok(())
}

async fn save(db: &mut Db, subject: &str, records: Vec<Tracked>, open: &[Tracked], now: Time) -> Result<()> {
    for mut record in records {
        let earlier = open.binary_search_by_key(&&record.finding.id, |open| &open.finding.id).ok().map(|i| &open[i]);
        record.finding.last_seen = earlier.map_or(now, |earlier| earlier.finding.last_seen);
        if earlier == Some(&record) {
            continue;
        }
        record.finding.last_seen = now;
        let finding = &record.finding;
        if earlier
            .is_none_or(|earlier| (earlier.finding.kind, earlier.finding.status) != (finding.kind, finding.status))
        {
            tracing::info!(id = %finding.id, kind = %finding.kind, status = %finding.status, scope = ?subject,
                "finding");
        }
        // An id can come back with other victims, so a mute ends with its finding.
        if finding.status.has_ended() {
            mute::forget(db, &finding.id).await?;
        }
        finding::save(db, subject, &record).await?;
    }
    Ok(())
}
