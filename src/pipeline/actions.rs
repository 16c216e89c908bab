//! What people ask of a running daemon.

use super::Pipeline;
use super::jobs::listing;
use super::judge::judge_now;
use crate::clock;
use crate::cloud::reader_of;
use crate::model::{Author, ByHand, Finding, FindingId, Mute, SourceId, StateName, Status};
use crate::query::Mask;
use crate::store::queue::{self, Freshness, Job, JobKind, Priority};
use crate::store::setting::{self, Setting};
use crate::store::state::{self, Said};
use crate::store::{Db, finding, mute, scope, source};

/// Of what pipelines have said about one state, and that awaits its apply.
const MOST_WORDS: usize = 20;

#[derive(Debug, thiserror::Error)]
pub enum Refusal {
    #[error("no finding has the id `{0}`")]
    Unknown(FindingId),
    #[error("no watched state has the name `{0}`; /sources lists them")]
    UnknownState(StateName),
    #[error(
        "{id} is still true as far as flapwatch can see, so it cannot be resolved by hand: {summary}. Fix it, mute it, or \
         add an [[ignore]]"
    )]
    StillTrue { id: FindingId, summary: String },
    #[error("{id} cannot be seen to be over while {unreadable} cannot be read: {why}")]
    Unreadable { id: FindingId, unreadable: String, why: String },
    #[error("since your page was loaded, {} has muted it until {}: {}", .0.by.as_deref().unwrap_or("someone"), .0.until, .0.reason)]
    MuteChanged(Mute),
    #[error("{0} has ended, so there is nothing to mute")]
    Ended(FindingId),
    #[error("{0} has changed since your page was loaded. Look at what happened, and resolve it again if it is over")]
    Changed(FindingId),
    #[error(transparent)]
    Database(#[from] sqlx::Error),
}

impl Pipeline {
    /// Whichever replica reads the states hears of it.
    pub async fn scan_soon(&self) -> sqlx::Result<()> {
        let mut db = self.store.write().await?;
        setting::set_time(&mut db, Setting::ScanAsked, clock::now()).await?;
        db.commit().await.map(|()| self.wake_ups.verdicts.wake())
    }

    /// Reads one state now. What is said goes to the write that this read shows, or that one has just shown.
    pub async fn scan_state(&self, name: &StateName, author: Author, serial: Option<u64>) -> Result<(), Refusal> {
        let (mut db, now) = (self.store.write().await?, clock::now());
        let found = listing::find(self, &mut db, name).await?.ok_or_else(|| Refusal::UnknownState(name.clone()))?;
        if !author.is_unknown() {
            let mut waiting = state::awaited(&mut db, name).await?.said;
            waiting.push(Said { author, serial, at: now });
            state::set_said(&mut db, name, &waiting[waiting.len().saturating_sub(MOST_WORDS)..]).await?;
        }
        let job =
            Job { priority: Priority::Changed(now), ..listing::job(JobKind::State, name.as_str(), &found.place, now) };
        queue::ask(&mut db, &[job], Freshness::FromNow).await?;
        Ok(db.commit().await.map(|()| self.wake_ups.jobs.wake())?)
    }

    /// None lifts a mute.
    pub async fn mute(&self, id: &FindingId, mute: Option<Mute>) -> Result<(), Refusal> {
        self.mute_unless(id, mute, |_| false).await
    }

    /// The same, unless the mute that stands is one that the caller has not seen.
    pub async fn mute_unless(
        &self,
        id: &FindingId,
        mute: Option<Mute>,
        is_unseen: impl Fn(&Mute) -> bool,
    ) -> Result<(), Refusal> {
        let mut db = self.store.write().await?;
        let finding = finding::get(&mut db, id).await?.ok_or_else(|| Refusal::Unknown(id.clone()))?;
        if let Some(unseen) = finding.mute.filter(is_unseen) {
            return Err(Refusal::MuteChanged(unseen));
        }
        match mute {
            Some(_) if finding.status.has_ended() => return Err(Refusal::Ended(id.clone())),
            Some(mute) => mute::set(&mut db, id, &mute).await?,
            None => mute::lift(&mut db, id).await?,
        }
        Ok(db.commit().await?)
    }

    /// Closes a finding about the past. The rules decide whether it is one: if it stays open, nothing is kept.
    ///
    /// `seen` is the finding's revision on the page that the request comes from.
    pub async fn resolve(&self, id: &FindingId, by: Option<String>, seen: Option<&str>) -> Result<(), Refusal> {
        let (mut db, now) = (self.store.write().await?, clock::now());
        let scope = finding::get(&mut db, id).await?.ok_or_else(|| Refusal::Unknown(id.clone()))?.scope;
        // A change that is stored and not judged yet has not been seen either.
        if seen.is_some() && scope::get(&mut db, &scope).await?.is_some() {
            judge_now(&mut db, &self.config, &scope, now).await?;
        }
        let standing = finding::standing_about(&mut db, scope.as_str()).await?;
        let open = standing.into_iter().find(|own| own.finding.id == *id && own.finding.status == Status::Open);
        if let Some((mut record, mut row)) = open.zip(scope::get(&mut db, &scope).await?) {
            if seen.is_some_and(|seen| seen != record.finding.revision()) {
                return Err(Refusal::Changed(id.clone()));
            }
            record.finding.by_hand = Some(ByHand { by });
            finding::save(&mut db, scope.as_str(), &record).await?;
            row.memory.dismiss(record.finding.grants.iter().map(|shown| &shown.grant), now);
            scope::judged(&mut db, &scope, &row.memory, &[], None).await?;
            judge_now(&mut db, &self.config, &scope, now).await?;
        }
        if let Some(open) = finding::get(&mut db, id).await?.filter(|finding| finding.status == Status::Open) {
            return Err(why_still_open(&mut db, open).await?);
        }
        db.commit().await?;
        self.wake_ups.verdicts.wake();
        Ok(())
    }
}

async fn why_still_open(db: &mut Db, finding: Finding) -> sqlx::Result<Refusal> {
    let mask = Mask::load(db).await?;
    let states = finding.resources.iter().map(|involved| SourceId::state(&involved.resource.state));
    let policy =
        reader_of(&finding.scope).filter(|_| !finding.kind.is_from_states()).map(|reader| SourceId::scope(&reader));
    for source in states.chain(policy).collect::<Vec<_>>() {
        if let Some(why) = source::health(db, &source).await?.last_error {
            return Ok(Refusal::Unreadable {
                id: finding.id,
                unreadable: mask.text(&source.to_string()),
                why: mask.text(&why),
            });
        }
    }
    let finding = mask.hide(finding)?;
    Ok(Refusal::StillTrue { id: finding.id, summary: finding.summary })
}
