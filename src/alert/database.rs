//! The one alert that cannot wait in the outbox: that the database takes no writes.

use std::sync::Arc;
use std::time::Duration;

use tokio::time::{Instant, sleep};

use super::{Destination, Message, News};
use crate::clock;
use crate::model::{SourceError, digest};
use crate::store::Store;
use crate::store::outbox::Outgoing;

const POLL: Duration = Duration::from_secs(1);
const TRY_AGAIN: Duration = Duration::from_secs(30);

pub async fn tell_of_the_database(destination: Arc<Destination>, store: Store, failing_after: Duration) {
    let (notifier, mut told) = (&destination.notifier, None::<(SourceError, Instant)>);
    loop {
        sleep(POLL).await;
        let now = clock::now();
        let is_lasting = |error: &SourceError| error.last_success.is_none_or(|since| since + failing_after <= now);
        let is_forgotten = |at: &Instant| notifier.remind_every().is_some_and(|every| at.elapsed() > every);
        let (news, failing) = match (store.trouble(), &told) {
            (Some(error), _) if is_lasting(&error) && told.as_ref().is_none_or(|(_, at)| is_forgotten(at)) => {
                (News::Failing(error.clone()), Some((error, Instant::now())))
            }
            (None, Some((error, _))) => (
                News::Recovered(SourceError { message: String::new(), last_success: Some(now), ..error.clone() }),
                None,
            ),
            _ => continue,
        };
        let body = serde_json::to_string(&Message { news, timestamp: now }).expect("a message is plain data");
        match notifier.send(&[Outgoing { id: digest(&body), attempts: 0, next_at: now, body }]).await {
            Ok(()) => told = failing,
            Err(_) => sleep(TRY_AGAIN).await,
        }
    }
}
