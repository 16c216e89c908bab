//! Compares findings with what each destination was last told.

use super::{Message, Route};
use crate::lifecycle::news;
use crate::model::{Candidate, Time};
use crate::store::{Db, Result, finding, outbox, told};

const BATCH: i64 = 1000;

pub async fn fill_outbox(db: &mut Db, routes: &[Route], now: Time) -> Result<()> {
    for record in finding::take_untold(db, BATCH).await?.iter().filter(|_| !routes.is_empty()) {
        let subject = record.finding.id.as_str();
        let mut heard = told::about(db, subject).await?;
        for Route { destination, matcher } in routes {
            let heard = heard.remove(destination);
            let wanted = matcher.matches(&Candidate::from(&record.finding));
            let Some((event, heard)) = news(record, heard, wanted) else { continue };
            let message = Message { r#type: event, timestamp: now, data: record.finding.clone() };
            let body = serde_json::to_string(&message).expect("a message is plain data");
            outbox::add(db, destination, subject, &body, now).await?;
            match heard {
                Some(gist) => told::set(db, subject, destination, &gist).await?,
                None => told::forget(db, subject, destination).await?,
            }
        }
    }
    Ok(())
}
