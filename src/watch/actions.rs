//! What people do to a finding.

use super::Watcher;
use super::judge::judge_now;
use crate::clock;
use crate::model::{FindingId, Mute, Status};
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

impl Watcher {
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
            row.memory.dismiss(finding.grants.iter().map(|own| &own.grant), now);
            scope::judged(&mut db, &finding.scope, &row.memory, None).await?;
            judge_now(&mut db, &self.config, &finding.scope, now).await?;
        }
        if finding::get(&mut db, id).await?.is_some_and(|finding| finding.status == Status::Open) {
            return Err(Refusal::StillTrue(id.clone()));
        }
        db.commit().await?;
        self.work.ring();
        Ok(())
    }
}
