//! Gathers a scope's facts from the database.

use std::time::Duration;

use crate::detect::{Facts, Live};
use crate::history;
use crate::model::{Scope, Time};
use crate::store::{Db, Result, apply, claim_span, log_entry, snapshot};

/// A change just after `start` is matched with reads and applies from just before it.
const MARGIN: Duration = Duration::from_hours(24);

pub async fn load(db: &mut Db, scope: &Scope, live: Option<Live>, start: Time, blind: bool) -> Result<Facts> {
    let mut states = claim_span::histories(db, scope, start - MARGIN).await?;
    let reads = snapshot::reads_since(db, scope, start - MARGIN).await?;
    let mut changes = history::changes(&reads, &log_entry::since(db, scope, start - MARGIN).await?);
    if let Some(earliest) = changes.iter().map(|change| change.bounds().0).min() {
        for state in &mut states {
            state.applies = apply::since(db, &state.name, earliest).await?;
        }
        history::attribute(&mut changes, &states);
    }
    let has_reader = crate::cloud::reader_of(scope).is_some();
    Ok(Facts { scope: scope.clone(), live, has_reader, states, changes, blind })
}
