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
    if last.is_some_and(|last| last <= now && now < last + DAY) {
        return Ok(());
    }
    // A clock that has jumped ahead must not take the history with it.
    if let Some(last) = last {
        prune::before(db, now.min(last + 2 * DAY) - config.retention.max(config.detect.settings().horizon() + 2 * DAY))
            .await?;
    }
    setting::set_time(db, Setting::Pruned, now).await
}
