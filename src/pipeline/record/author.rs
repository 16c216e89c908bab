//! Who holds a lock, and what a pipeline says, are known before a read shows the write that they are about.

use std::time::Duration;

use super::state::mark_scopes_dirty;
use crate::backend::Found;
use crate::model::{Author, LONGEST_APPLY, StateName, Time};
use crate::store::state::{self, Awaited, Said};
use crate::store::{Db, Result, apply, version};

/// A routine read can see a write this long before its pipeline gets to say so.
const LATEST_WORD: Duration = Duration::from_mins(5);

/// After a read that began at that time and found the state unlocked. `awaited` is from before that read was stored.
pub async fn record_author(db: &mut Db, found: &Found, awaited: Awaited, began: Time) -> Result<()> {
    let name = &found.name;
    if let Some(holder) = &awaited.holder {
        // Someone else may have applied since too. On disk, one apply raises the serial by several.
        let serial = state::get(db, name).await?.map_or(0, |row| row.serial);
        if serial == awaited.serial.saturating_add(1) || (serial > awaited.serial && !found.place.is_remote()) {
            apply::describe(db, name, began, None, &Author::new(Some(holder), None, None)).await?;
        }
        state::set_holder(db, name, None).await?;
    }
    // The old locks are read next, and may show that the pipeline's own apply wrote nothing.
    if version::history(db, name).await?.is_some_and(|history| history.has_locks) {
        return Ok(());
    }
    record_what_was_said(db, name, awaited.said, began).await
}

/// Gives each word that came before that time to its apply. One whose apply is not known waits for the old versions.
pub async fn record_what_was_said(db: &mut Db, name: &StateName, all: Vec<Said>, began: Time) -> Result<()> {
    let (count, mut waiting) = (all.len(), Vec::new());
    for said in all {
        if said.at <= began && apply::set_said(db, name, &said, said.at - LATEST_WORD).await? {
            mark_scopes_dirty(db, name).await?;
        } else if began < said.at + LONGEST_APPLY {
            waiting.push(said);
        }
    }
    if waiting.len() < count { state::set_said(db, name, &waiting).await } else { Ok(()) }
}
