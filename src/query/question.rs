//! What a search for grants or changes asks. The API, the commands and the page all pass the same keys.

use std::time::Duration;

use super::period::Period;
use super::tree::Tree;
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
    pub following: Following,
}

/// How much is answered beside each member's own grants.
#[derive(Clone, Copy, PartialEq)]
pub enum Following {
    Nothing,
    /// Groups, the scopes above, and what custom roles hold.
    All,
    /// The same, but a grant on a scope above is shown once, and not for each of the projects that inherit it.
    Folded,
}

impl Question {
    /// Those that it has beside the filter's.
    const OWN_KEYS: [&str; 6] = ["action", "unmanaged", "effective", "at", "since", "until"];

    pub fn keys() -> Vec<&'static str> {
        [&Filter::OF_GRANTS[..], &Self::OWN_KEYS].concat()
    }

    /// The error names the key at fault.
    pub fn parse(pairs: &[(String, String)], now: Time) -> std::result::Result<Self, String> {
        Filter::refuse_other_keys(pairs, &Self::keys())?;
        let value = |key: &str| pairs.iter().find(|(given, _)| given == key).map(|(_, value)| value.as_str());
        let (at, since, until) = (value("at"), value("since"), value("until"));
        let flag =
            |key: &str| value(key).map_or(Ok(false), str::parse).or(Err(format!("`{key}`: expected true or false")));
        let of_the_filter = pairs.iter().filter(|(key, _)| !Self::OWN_KEYS.contains(&key.as_str()));
        Ok(Self {
            filter: Filter::parse(&Vec::from_iter(of_the_filter.cloned()), CLOUDS)?,
            action: value("action")
                .map(|word| word.to_lowercase().parse())
                .transpose()
                .or(Err("`action`: expected added or removed"))?,
            is_unmanaged: flag("unmanaged")?,
            following: if flag("effective")? { Following::All } else { Following::Nothing },
            period: Period::parse(at, since, until, now)?,
            is_timed: at.or(since).or(until).is_some(),
        })
    }

    /// For people, who want all the ways in which something is held, and not a row for each of ten thousand projects.
    pub fn following_all(self) -> Self {
        Self { following: if self.filter.place().is_some() { Following::All } else { Following::Folded }, ..self }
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

/// With what only the database knows: a project's id for its number, whether a word is a project's id, and what lay in
/// the place at some time of the period.
pub async fn resolved(db: &mut Db, mut filter: Filter, period: Period) -> Result<Filter> {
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
    let filter = filter.understood(CLOUDS);
    if filter.project.is_none() && filter.under.is_none() {
        return Ok(filter);
    }
    let tree = Tree::load(db, period).await?;
    Ok(filter.with_inner_scopes(&tree.parents(), |outer| tree.below(outer), CLOUDS))
}
