//! Dropping history that is older than `retention`.

use std::time::Duration;

use crate::config::Config;
use crate::model::Time;
use crate::store::setting::{self, Setting};
use crate::store::{Db, Result, prune};

const DAY: Duration = Duration::from_hours(24);

/// Prunes at most once a day, and never what the rules still look at.
pub async fn prune_if_due(db: &mut Db, config: &Config, now: Time) -> Result<()> {
    let last = setting::time(db, Setting::Pruned).await?;
    let kept_since = setting::time(db, Setting::KeptSince).await?;
    if kept_since.is_some() && last.is_some_and(|last| last <= now && now < last + DAY) {
        return Ok(());
    }
    // A clock that has jumped ahead must not take the history with it.
    let kept = config.retention.max(config.detect.settings().horizon() + 2 * DAY);
    let cutoff = last.map(|last| now.min(last + 2 * DAY) - kept);
    if let Some(cutoff) = cutoff {
        prune::before(db, cutoff).await?;
    }
    setting::set_time(db, Setting::KeptSince, cutoff.max(kept_since).unwrap_or_default()).await?;
    setting::set_time(db, Setting::Pruned, now).await
}
