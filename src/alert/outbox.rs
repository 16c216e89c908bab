//! Compares findings and sources with what each destination was last told.

use std::collections::HashSet;

use super::{Message, News, Route};
use crate::cloud::OptionalRead;
use crate::config::Config;
use crate::lifecycle::{Event, news};
use crate::model::{Candidate, SourceError, SourceId, SourceType, Time};
use crate::store::{Db, Result, finding, mute, outbox, source, told};

const BATCH: i64 = 1000;

async fn post(db: &mut Db, destination: &str, subject: &str, news: News, now: Time) -> Result<()> {
    let body = serde_json::to_string(&Message { news, timestamp: now }).expect("a message is plain data");
    outbox::add(db, destination, subject, &body, now).await
}

pub async fn fill_outbox(db: &mut Db, config: &Config, routes: &[Route], now: Time) -> Result<()> {
    for id in mute::ended(db, now).await? {
        mute::lift(db, &id).await?;
    }
    for mut record in finding::take_untold(db, BATCH).await?.into_iter().filter(|_| !routes.is_empty()) {
        record.finding.url = config.link(&format!("findings/{}", record.finding.id));
        let (subject, is_muted) = (record.finding.id.as_str(), mute::get(db, &record.finding.id).await?.is_some());
        let mut heard = told::about(db, subject).await?;
        for Route { destination, matcher } in routes {
            let wanted = !is_muted && matcher.matches(&Candidate::from(&record.finding));
            let before = heard.remove(destination);
            let (event, after) = news(&record, before.as_ref(), wanted);
            if let Some(event) = event {
                let news = match event {
                    Event::Opened => News::Opened,
                    Event::Worsened => News::Worsened,
                    Event::Resolved => News::Resolved,
                };
                post(db, destination, subject, news(record.finding.clone()), now).await?;
            }
            match after {
                _ if after == before => {}
                Some(gist) => told::set(db, subject, destination, Some(&gist)).await?,
                None => told::forget(db, subject, destination).await?,
            }
        }
    }
    Ok(())
}

/// A blind daemon must never be a quiet one.
pub async fn tell_of_sources(db: &mut Db, config: &Config, routes: &[Route], now: Time) -> Result<()> {
    let mut recovered: HashSet<_> = told::of_sources(db).await?.into_iter().collect();
    for (id, health) in source::failing(db).await? {
        let subject = id.to_string();
        let is_blinding = !matches!(id.r#type, SourceType::Log | SourceType::Destination)
            && OptionalRead::excusing(&id, &health).is_none();
        let is_due = is_blinding && health.failing_since.is_some_and(|since| since + config.failing_after <= now);
        // If no route is for this source, every destination hears.
        let is_anyones = routes.iter().any(|route| route.matcher.matches_source(&id));
        for Route { destination, matcher } in routes {
            let has_heard = recovered.remove(&(subject.clone(), destination.clone()));
            if !has_heard && is_due && (matcher.matches_source(&id) || !is_anyones) {
                post(db, destination, &subject, News::Failing(SourceError::of(&id, health.clone())), now).await?;
                told::set(db, &subject, destination, None).await?;
            }
        }
    }
    for (subject, destination) in recovered {
        if let Some(id) =
            SourceId::parse(&subject).filter(|_| routes.iter().any(|route| route.destination == destination))
        {
            let health = source::health(db, &id).await?;
            post(db, &destination, &subject, News::Recovered(SourceError::of(&id, health)), now).await?;
        }
        told::forget(db, &subject, &destination).await?;
    }
    Ok(())
}
