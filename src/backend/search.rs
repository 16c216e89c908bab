//! Which states the `[[state]]` tables stand for, and what each is called.

use std::collections::{HashMap, HashSet};

use super::{Listed, Place, StateEntry};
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
    pub found: HashMap<StateName, Found>,
    /// Those that `exclude` names, and those that an earlier table has found under another name.
    pub excluded: HashSet<StateName>,
    /// By the table's name: why none of its states counts.
    pub refused: HashMap<String, Failure>,
}

impl Search {
    /// `listings` has what each pattern last listed, by its table's name.
    pub fn of(entries: &[StateEntry], listings: &HashMap<&str, Vec<Listed>>) -> Self {
        let (mut search, mut places, mut unlisted) = (Self::default(), HashSet::new(), Vec::<&StateEntry>::new());
        for entry in entries {
            let mut own = match (&entry.location.pattern, listings.get(entry.name())) {
                (None, _) => vec![found(entry, entry.name(), entry.location.place.clone(), "", None)],
                (Some(_), Some(listing)) => search.not_excluded(entry, listing),
                (Some(_), None) => {
                    unlisted.push(entry);
                    continue;
                }
            };
            // What a pattern would find is its own even before it has been listed, and no later table's.
            own.retain(|found| !unlisted.iter().any(|earlier| earlier.would_find(&found.place)));
            // A state that is read twice would be a duplicate of itself.
            search
                .excluded
                .extend(own.extract_if(.., |found| !places.insert(found.place.identity())).map(|found| found.name));
            let mut names = HashSet::new();
            match own.iter().find(|found| search.found.contains_key(&found.name) || !names.insert(&found.name)) {
                Some(Found { name, .. }) => {
                    let why = format!("two states would be named `{name}`; give each [[state]] a `name`");
                    search.refused.insert(entry.name().to_owned(), Failure::lasting(why));
                }
                None => search.found.extend(own.into_iter().map(|found| (found.name.clone(), found))),
            }
        }
        search
    }

    fn not_excluded(&mut self, entry: &StateEntry, listing: &[Listed]) -> Vec<Found> {
        let mut own = Vec::new();
        for Listed { path, workspace, key } in listing {
            let Some(matched) = entry.location.pattern.as_ref().and_then(|pattern| pattern.matched(path)) else {
                continue;
            };
            let workspace = workspace.as_deref();
            let label = match (matched, workspace) {
                ("", workspace) => workspace.unwrap_or("default").to_owned(),
                (matched, None) => matched.to_owned(),
                (matched, Some(workspace)) => format!("{matched}:{workspace}"),
            };
            let (name, names) = (entry.name_of(&label), [Some(path.as_str()), Some(matched), Some(&label), workspace]);
            if entry.exclude.iter().any(|exclude| names.iter().flatten().any(|name| exclude.is_match_or_above(name))) {
                self.excluded.insert(StateName::new(&name));
            } else {
                own.push(found(entry, &name, entry.location.place.at(key), matched, workspace));
            }
        }
        own
    }
}

fn found(entry: &StateEntry, name: &str, place: Place, matched: &str, workspace: Option<&str>) -> Found {
    let (origin, source) = (entry.name().to_owned(), entry.source_of(matched, workspace));
    Found { name: StateName::new(name), origin, place, source, home: entry.home.clone() }
}
