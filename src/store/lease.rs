//! A job that one replica does at a time. If it dies or stalls, its lease runs out and another takes over.

use std::time::Duration;

use sqlx::query;

use super::connection::HELD_LEASE;
use super::{Db, Result, Store};

pub const LASTS: Duration = Duration::from_secs(10);
const RENEW: Duration = Duration::from_secs(2);

impl Store {
    /// Waits for the job, and does it. Gives None if the job was taken away first.
    pub async fn under_lease<T>(&self, name: &str, work: impl Future<Output = T>) -> Result<Option<T>> {
        if !self.is_shared {
            return Ok(Some(work.await));
        }
        while !self.take_lease(name).await? {
            tokio::time::sleep(RENEW).await;
        }
        let keep = async {
            tokio::time::sleep(RENEW).await;
            // While the database is away, nobody else can take it either.
            while self.take_lease(name).await.unwrap_or(true) {
                tokio::time::sleep(RENEW).await;
            }
        };
        tokio::select! {
            done = HELD_LEASE.scope(name.to_owned(), work) => Ok(Some(done)),
            () = keep => Ok(None),
        }
    }

    async fn take_lease(&self, name: &str) -> Result<bool> {
        let sql = "INSERT INTO lease (name, holder, until) VALUES ($1, $2, $3)
                   ON CONFLICT (name) DO UPDATE SET holder = $2, until = $3
                   WHERE lease.holder = $2 OR lease.until < $4";
        let mut db = self.write().await?;
        let taken =
            query(sql).bind(name).bind(&*self.holder).bind(db.began + LASTS).bind(db.began).execute(&mut *db).await?;
        db.commit().await?;
        Ok(taken.rows_affected() > 0)
    }
}

pub async fn give_up_all(db: &mut Db, holder: &str) -> Result<()> {
    query("DELETE FROM lease WHERE holder = $1").bind(holder).execute(db).await.map(drop)
}
