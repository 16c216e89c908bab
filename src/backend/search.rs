//! Which states a `[[state]]` stands for, and what each is called.

use super::{Backends, Place, StateEntry};
use crate::code::Root;
use crate::model::{Home, StateName};
use crate::net::Failure;

#[derive(Clone)]
pub struct Found {
    pub name: StateName,
    /// The name of the `[[state]]` that found it.
    pub origin: String,
    pub place: Place,
    /// Its root module.
    pub source: Option<Root>,
    /// The account of the resources that do not show theirs.
    pub home: Option<Home>,
}

#[derive(Default)]
pub struct Search {
    pub found: Vec<Found>,
    pub excluded: Vec<StateName>,
}

impl Backends {
    pub async fn search(&self, entry: &StateEntry) -> Result<Search, Failure> {
        let found = |name: &str, place, matched, workspace| Found {
            name: StateName::new(name),
            origin: entry.name().to_owned(),
            place,
            source: entry.source_of(matched, workspace),
            home: entry.home.clone(),
        };
        let mut search = Search::default();
        let Some(pattern) = &entry.location.pattern else {
            search.found.push(found(entry.name(), entry.location.place.clone(), "", None));
            return Ok(search);
        };
        let mut listing = self.list(&entry.location.place, pattern).await?;
        listing.sort_by(|a, b| (&a.path, &a.workspace).cmp(&(&b.path, &b.workspace)));
        for listed in &listing {
            let Some(matched) = pattern.matched(&listed.path) else { continue };
            let label = match (matched, listed.workspace.as_deref()) {
                ("", workspace) => workspace.unwrap_or("default").to_owned(),
                (matched, None) => matched.to_owned(),
                (matched, Some(workspace)) => format!("{matched}:{workspace}"),
            };
            let names = [Some(listed.path.as_str()), Some(matched), Some(&label), listed.workspace.as_deref()];
            if entry.exclude.iter().any(|exclude| names.iter().flatten().any(|name| exclude.is_match_or_above(name))) {
                search.excluded.push(StateName::new(&entry.name_of(&label)));
            } else {
                search.found.push(found(
                    &entry.name_of(&label),
                    listed.place.clone(),
                    matched,
                    listed.workspace.as_deref(),
                ));
            }
        }
        if search.found.is_empty() && search.excluded.is_empty() {
            return Err(Failure::lasting("no state matches"));
        }
        Ok(search)
    }
}
