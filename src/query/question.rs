//! What a search for grants or changes asks. The API, the commands and the page all pass the same keys.

use std::time::Duration;

use super::period::Period;
use crate::cloud::{CLOUDS, cloud_of};
use crate::model::{Action, Filter, Glob, Time};
use crate::store::{Db, Result, alias, scope};

#[derive(Clone)]
pub struct Question {
    pub filter: Filter,
    pub action: Option<Action>,
    pub is_unmanaged: bool,
    pub period: Period,
    /// Whether a time or a period was asked for at all.
    pub is_timed: bool,
}

impl Question {
    /// Those that it has beside the filter's.
    const OWN_KEYS: [&str; 5] = ["action", "unmanaged", "at", "since", "until"];

    pub fn keys() -> Vec<&'static str> {
        [&Filter::OF_GRANTS[..], &Self::OWN_KEYS].concat()
    }

    /// The error names the key at fault.
    pub fn parse(pairs: &[(String, String)], now: Time) -> std::result::Result<Self, String> {
        Filter::refuse_other_keys(pairs, &Self::keys())?;
        let value = |key: &str| pairs.iter().find(|(given, _)| given == key).map(|(_, value)| value.as_str());
        let (at, since, until) = (value("at"), value("since"), value("until"));
        let of_the_filter = pairs.iter().filter(|(key, _)| !Self::OWN_KEYS.contains(&key.as_str()));
        Ok(Self {
            filter: Filter::parse(&Vec::from_iter(of_the_filter.cloned()), CLOUDS)?,
            action: value("action")
                .map(|word| word.to_lowercase().parse())
                .transpose()
                .or(Err("`action`: expected added or removed"))?,
            is_unmanaged: value("unmanaged")
                .map_or(Ok(false), str::parse)
                .or(Err("`unmanaged`: expected true or false"))?,
            period: Period::parse(at, since, until, now)?,
            is_timed: at.or(since).or(until).is_some(),
        })
    }

    /// How long after a read its grants still count as known. "Now" is answered by the last read, unless that is very old.
    pub fn trusts_a_read_for(&self) -> Duration {
        match (self.is_timed, self.period.is_one_time) {
            (true, true) => Duration::from_mins(5),
            (_, false) => Duration::from_hours(1),
            (false, true) => Duration::from_hours(24),
        }
    }
}

/// With what only the database knows: a project's id for its number, and whether a word is a project's id.
pub async fn resolved(db: &mut Db, mut filter: Filter) -> Result<Filter> {
    for glob in [&mut filter.project, &mut filter.scope, &mut filter.under].into_iter().flatten() {
        let mut parts = Vec::new();
        for part in glob.pattern().split('/') {
            parts.push(alias::get(db, part).await?.unwrap_or_else(|| part.to_owned()));
        }
        *glob = Glob::from(parts.join("/"));
    }
    // Then it does not stand for another project's topic or secret of that name.
    if let Some(word) = filter.under.as_ref().and_then(Glob::exact).filter(|_| filter.project.is_none()) {
        let is_it = |id: String| id.eq_ignore_ascii_case(&word);
        if scope::all(db).await?.iter().any(|scope| cloud_of(scope).label(scope).project.is_some_and(is_it)) {
            filter.project = filter.under.take();
        }
    }
    Ok(filter.understood(CLOUDS))
}
