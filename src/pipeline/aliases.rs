//! A project's number that someone typed, and that no state or log has shown yet.

use std::time::Duration;

use super::Pipeline;
use crate::cloud::{CLOUDS, cloud_of};
use crate::store::{Result, alias, scope};

/// Someone is waiting for a page.
const PATIENCE: Duration = Duration::from_secs(3);

impl Pipeline {
    /// With the cloud's name in place of an alias. If the cloud does not tell, the text stays as it is.
    pub async fn without_alias(&self, text: &str) -> Result<String> {
        let is_alias = |word: &&str| CLOUDS.0.iter().any(|cloud| cloud.looks_like_an_alias(word));
        let Some((word, readers)) = text.split('/').find(is_alias).zip(self.readers.as_ref()) else {
            return Ok(text.to_owned());
        };
        let mut db = self.store.answer().await?;
        let (known, watched) = (alias::get(&mut db, word).await?, scope::readers(&mut db).await?);
        drop(db);
        // A folder and an account are numbers too. Only a cloud that is watched is asked.
        let is_new = known.is_none() && !watched.iter().any(|scope| scope.as_str().contains(word));
        let of_its_cloud = watched.iter().find(|scope| is_new && cloud_of(scope).looks_like_an_alias(word));
        let Some(reader) = of_its_cloud.and_then(|scope| readers.of(scope).ok()) else { return Ok(text.to_owned()) };
        Ok(match tokio::time::timeout(PATIENCE, reader.resolve_alias(word)).await {
            Ok(Ok(name)) => text.replace(word, &name),
            _ => text.to_owned(),
        })
    }
}
