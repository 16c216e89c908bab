//! Who holds a lock, and what a pipeline says, are known before a read shows the write that they are about.

use std::time::Duration;

use super::state::mark_scopes_dirty;
use crate::backend::Found;
use crate::model::{Author, Time};
use crate::store::state::{self, Awaited};
use crate::store::{Db, Result, apply};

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
    if let Some(said) = awaited.said.filter(|said| said.at <= began) {
        if apply::set_said(db, name, &said.author, said.serial, said.at - LATEST_WORD).await? {
            mark_scopes_dirty(db, name).await?;
        }
        state::set_said(db, name, None).await?;
    }
    Ok(())
}
