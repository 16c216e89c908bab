//! Compares findings and sources with what each destination was last told.

use std::collections::HashSet;

use super::{Message, News, Settings};
use crate::cloud::{CLOUDS, untried_read};
use crate::lifecycle::{Event, Interest, news};
use crate::model::{Candidate, Filter, FindingId, SourceError, SourceId, Status, Time};
use crate::query::Mask;
use crate::store::outbox::Outgoing;
use crate::store::{Db, Result, finding, mute, outbox, scope, source, told};

const BATCH: i64 = 1000;

/// Which findings a destination takes.
#[derive(Clone)]
pub struct Route {
    /// Such as `slack:NAME`.
    pub destination: String,
    pub filter: Filter,
    pub every_lock_out: bool,
}

async fn post(db: &mut Db, destination: &str, subject: &str, news: News, now: Time) -> Result<()> {
    let body = serde_json::to_string(&Message { news, timestamp: now }).expect("a message is plain data");
    outbox::add(db, destination, subject, &body, now).await
}

/// Masked only now, as a state may have marked a value since they were written.
pub(super) async fn masked(db: &mut Db, messages: &[Outgoing]) -> Result<Vec<Outgoing>> {
    let mask = if messages.is_empty() { Mask::default() } else { Mask::load(db).await? };
    let hide = |message: &Outgoing| {
        let body = serde_json::from_str::<Message>(&message.body).map_err(|why| sqlx::Error::Decode(why.into()))?;
        let body = serde_json::to_string(&mask.hide(body)?).expect("a message is plain data");
        Ok(Outgoing { body, ..message.clone() })
    };
    if mask.is_empty() { Ok(messages.to_vec()) } else { messages.iter().map(hide).collect() }
}

pub async fn fill_outbox(db: &mut Db, settings: &Settings, routes: &[Route], now: Time) -> Result<()> {
    for id in mute::ended(db, now).await? {
        mute::lift(db, &id).await?;
    }
    for mut record in finding::take_untold(db, BATCH).await?.into_iter().filter(|_| !routes.is_empty()) {
        record.finding.url = settings.link(&format!("findings/{}", record.finding.id));
        let (subject, is_muted) = (record.finding.id.as_str(), mute::get(db, &record.finding.id).await?.is_some());
        let mut heard = told::about(db, subject).await?;
        for Route { destination, filter, every_lock_out } in routes {
            let interest = match !is_muted && filter.matches(&Candidate::of(&record.finding, CLOUDS)) {
                true if *every_lock_out => Interest::EveryLockOut,
                true => Interest::News,
                false => Interest::Nothing,
            };
            let (before, first_severity) = heard.remove(destination).unzip();
            let (event, after) = news(&record, before.as_ref(), interest);
            if let Some(event) = event {
                let news = match event {
                    Event::Opened => News::Opened,
                    Event::Worsened => News::Worsened,
                    Event::Resolved => News::Resolved,
                };
                let mut finding = record.finding.clone();
                finding.first_severity = first_severity.flatten().filter(|first| *first != finding.severity);
                if let Some((after, before)) = after.as_ref().zip(before.as_ref()) {
                    finding.new_members = after.members_beyond(before);
                }
                finding.say_when_last_read(scope::last_read_if_failing(db, &finding.scope).await?);
                post(db, destination, subject, news(finding), now).await?;
            }
            match after {
                _ if after == before => {}
                Some(harm) => told::set(db, subject, destination, Some((&harm, record.finding.severity))).await?,
                None => told::forget(db, subject, destination).await?,
            }
        }
    }
    Ok(())
}

/// A blind daemon must never be a quiet one.
pub async fn tell_of_sources(db: &mut Db, settings: &Settings, routes: &[Route], now: Time) -> Result<()> {
    let mut recovered: HashSet<_> = told::of_sources(db).await?.into_iter().collect();
    for (id, health) in source::failing(db).await? {
        let subject = id.to_string();
        let is_blinding = id.r#type.is_needed() && untried_read(&id, &health).is_none();
        let is_due = is_blinding && health.failing_since.is_some_and(|since| since + settings.failing_after <= now);
        // If no route is for this source, every destination hears.
        let is_anyones = routes.iter().any(|route| route.filter.matches_source(&id, CLOUDS));
        for Route { destination, filter, .. } in routes {
            let has_heard = recovered.remove(&(subject.clone(), destination.clone()));
            if !has_heard && is_due && (filter.matches_source(&id, CLOUDS) || !is_anyones) {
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

/// All that a destination was told of, and that still holds.
pub(super) async fn standing(db: &mut Db, settings: &Settings, destination: &str) -> Result<Vec<News>> {
    let mut standing = Vec::new();
    for (subject, first_severity) in told::to(db, destination).await? {
        if let Some(id) = SourceId::parse(&subject) {
            standing.push(News::Failing(SourceError::of(&id, source::health(db, &id).await?)));
        } else if let Some(mut finding) = finding::get(db, &FindingId::new(&subject)).await?
            && finding.status == Status::Open
            && finding.mute.is_none()
        {
            finding.url = settings.link(&format!("findings/{subject}"));
            finding.first_severity = first_severity;
            standing.push(News::Opened(finding));
        }
    }
    let mask = Mask::load(db).await?;
    standing.into_iter().map(|news| mask.hide(news)).collect()
}
