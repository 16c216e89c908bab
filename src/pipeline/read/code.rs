//! A state's source. What cannot be read of it is a warning, and the last good read of that stands.

use std::sync::Arc;

use tokio::task::spawn_blocking;

use crate::backend::{CodeCache, Found};
use crate::model::{Code, NotChecked, digest};
use crate::store::Store;
use crate::store::content::{self, Content};

pub struct CodeRead {
    pub code: Option<(Code, Content)>,
    pub notes: Vec<NotChecked>,
}

impl CodeRead {
    /// Differs whenever this would make a difference to what is kept of the state.
    pub fn stamp(&self) -> String {
        let hash = self.code.as_ref().map_or("", |(_, content)| &content.hash);
        digest(&self.notes.iter().fold(hash.to_owned(), |text, note| format!("{text}\n{} {}", note.what, note.why)))
    }
}

/// `last` is the hash of the last good read.
pub async fn read_code(
    cache: Arc<CodeCache>,
    store: &Store,
    found: &Found,
    last: Option<&str>,
) -> anyhow::Result<CodeRead> {
    let Some(root) = found.source.clone() else { return Ok(CodeRead { code: None, notes: Vec::new() }) };
    let (code, gaps) = match (spawn_blocking(move || cache.read(&root)).await?, last) {
        (Ok(mut read), last) => {
            if let Some(hash) = last.filter(|_| !read.gaps.is_empty()) {
                read.fill_gaps_from(content::get(&mut *store.read().await?, hash).await?);
            }
            (Some(read.code), read.gaps)
        }
        (Err(why), Some(hash)) => {
            (Some(content::get(&mut *store.read().await?, hash).await?), vec![why + "; its last good read stands"])
        }
        (Err(why), None) => (None, vec![why + "; none of it is used"]),
    };
    let notes = gaps.iter().map(|why| NotChecked::new(&format!("source of {}", found.name), 1, why)).collect();
    Ok(CodeRead {
        code: code.map(|code| {
            let content = Content::of(&code);
            (code, content)
        }),
        notes,
    })
}
