//! Finding the projects under folders and organizations.

use tokio::time::Instant;

use super::Watcher;
use super::listed::ASK_AGAIN;
use crate::clock;
use crate::model::{SourceId, SourceType};
use crate::store::{alias, discovered, source};
use crate::sync::lock;

impl Watcher {
    /// Lists each root whose turn has come, or whose last listing failed. Says whether it listed any.
    pub(super) async fn discover(&self) -> anyhow::Result<bool> {
        let Some(clouds) = &self.clouds else { return Ok(false) };
        let (roots, mut listed) = (self.config.gcp.roots(), false);
        for root in &roots {
            let (id, at) = (SourceId::new(SourceType::Discovery, root), clock::now());
            let health = source::health(&mut *self.store.read().await?, &id).await?;
            let next = health.last_success.and_then(|last| self.config.schedule.discovery.after(last.min(at)));
            let is_resting =
                self.is_daemon() && lock(&self.asked).get(root).is_some_and(|asked| asked.elapsed() < ASK_AGAIN);
            if next.is_some_and(|next| next > at) && health.last_error.is_none() || is_resting {
                continue;
            }
            self.progress.begin("folders", 1);
            let projects = clouds.gcp.projects_under(root, |folder| self.config.gcp.excludes(folder)).await;
            let mut db = self.store.write().await?;
            match projects {
                Err(failure) => {
                    lock(&self.asked).insert(root.clone(), Instant::now());
                    source::failed(&mut db, &id, &failure.message, at).await?;
                }
                Ok(projects) => {
                    let ids: Vec<_> = projects.iter().map(|project| project.project_id.as_str()).collect();
                    discovered::replace(&mut db, root, &ids).await?;
                    for (number, id) in
                        projects.iter().filter_map(|project| Some((project.number()?, &project.project_id)))
                    {
                        alias::add(&mut db, number, id).await?;
                    }
                    source::succeeded(&mut db, &id, at).await?;
                    listed = true;
                }
            }
            db.commit().await?;
        }
        Ok(listed)
    }
}
