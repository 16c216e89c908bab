//! A state's source. What cannot be read of it is a warning, and the last good read of that stands.

use std::sync::Arc;

use tokio::task::spawn_blocking;

use super::Watcher;
use crate::backend::Found;
use crate::model::{Code, NotChecked, digest};
use crate::store::content::{self, Content};

pub struct SourceRead {
    pub code: Option<(Code, Content)>,
    pub notes: Vec<NotChecked>,
}

impl SourceRead {
    /// Differs whenever this would make a difference to what is kept of the state.
    pub fn stamp(&self) -> String {
        digest(&format!("{:?} {:?}", self.code.as_ref().map(|(_, content)| &content.hash), self.notes))
    }
}

impl Watcher {
    pub(super) async fn read_source(self: &Arc<Self>, found: &Found, last: Option<&str>) -> anyhow::Result<SourceRead> {
        let Some(root) = found.source.clone() else { return Ok(SourceRead { code: None, notes: Vec::new() }) };
        let watcher = self.clone();
        let (code, gaps) = match (spawn_blocking(move || watcher.sources.read(&root)).await?, last) {
            (Ok(mut read), last) => {
                if let Some(hash) = last.filter(|_| !read.gaps.is_empty()) {
                    read.fill_gaps_from(content::get(&mut *self.store.read().await?, hash).await?);
                }
                (Some(read.code), read.gaps)
            }
            (Err(why), Some(hash)) => (
                Some(content::get(&mut *self.store.read().await?, hash).await?),
                vec![why + "; its last good read stands"],
            ),
            (Err(why), None) => (None, vec![why + "; none of it is used"]),
        };
        let notes = gaps.iter().map(|why| NotChecked::new(&format!("source of {}", found.name), 1, why)).collect();
        Ok(SourceRead {
            code: code.map(|code| {
                let content = Content::of(&code);
                (code, content)
            }),
            notes,
        })
    }
}
