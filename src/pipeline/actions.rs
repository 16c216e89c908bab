//! What people ask of a running daemon.

use super::Pipeline;
use super::judge::judge_now;
use crate::clock;
use crate::model::{FindingId, Mute, Status};
use crate::store::setting::{self, Setting};
use crate::store::{finding, mute, scope};

#[derive(Debug, thiserror::Error)]
pub enum Refusal {
    #[error("no finding has the id `{0}`")]
    Unknown(FindingId),
    #[error("{0} is still true, so it cannot be resolved by hand; fix it, mute it, or add an [[ignore]]")]
    StillTrue(FindingId),
    #[error(transparent)]
    Database(#[from] sqlx::Error),
}

impl Pipeline {
    /// Whichever replica reads the states hears of it.
    pub async fn scan_soon(&self) -> sqlx::Result<()> {
        if !self.store.is_shared {
            self.wake_ups.scan_asked.wake();
            return Ok(());
        }
        setting::set_time(&mut *self.store.answer().await?, Setting::ScanAsked, clock::now()).await
    }

    /// None lifts a mute.
    pub async fn mute(&self, id: &FindingId, mute: Option<Mute>) -> Result<(), Refusal> {
        let mut db = self.store.write().await?;
        finding::get(&mut db, id).await?.ok_or_else(|| Refusal::Unknown(id.clone()))?;
        match mute {
            Some(mute) => mute::set(&mut db, id, &mute).await?,
            None => mute::lift(&mut db, id).await?,
        }
        Ok(db.commit().await?)
    }

    /// Closes a finding about the past. The rules decide whether it is one: if it stays open, nothing is kept.
    pub async fn resolve(&self, id: &FindingId) -> Result<(), Refusal> {
        let (mut db, now) = (self.store.write().await?, clock::now());
        let finding = finding::get(&mut db, id).await?.ok_or_else(|| Refusal::Unknown(id.clone()))?;
        if let Some(mut row) = scope::get(&mut db, &finding.scope).await?.filter(|_| finding.status == Status::Open) {
            row.memory.dismiss(finding.grants.iter().map(|shown| &shown.grant), now);
            scope::judged(&mut db, &finding.scope, &row.memory, None).await?;
            judge_now(&mut db, &self.config, &finding.scope, now).await?;
        }
        if finding::get(&mut db, id).await?.is_some_and(|finding| finding.status == Status::Open) {
            return Err(Refusal::StillTrue(id.clone()));
        }
        db.commit().await?;
        self.wake_ups.work.wake();
        Ok(())
    }
}
