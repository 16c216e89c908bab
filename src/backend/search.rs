//! Which states the `[[state]]` and `[[repository]]` tables stand for, and what each is called.

use std::collections::{HashMap, HashSet};
use std::path::PathBuf;

use super::{Listed, Place, Repository, RepositoryListing, StateEntry};
use crate::code::Root;
use crate::model::{Home, NotChecked, StateName};
use crate::net::Failure;

#[derive(Clone)]
pub struct Found {
    pub name: StateName,
    /// The name of the table that found it.
    pub origin: String,
    pub place: Place,
    /// Its root module.
    pub source: Option<Root>,
    /// The account of the resources that do not show theirs.
    pub home: Option<Home>,
    /// What its table says about reading its old versions.
    pub history: Option<bool>,
}

#[derive(Default)]
pub struct Search {
    pub found: HashMap<StateName, Found>,
    /// Those that `exclude` names, and those that an earlier table has found under another name.
    excluded: HashSet<StateName>,
    repositories: Vec<Repository>,
    /// By the table's name: why none of its states counts.
    pub refused: HashMap<String, Failure>,
    /// The states that a repository has and that are not watched.
    pub not_checked: Vec<NotChecked>,
    /// The folders of the root modules that have such states, or may have.
    pub partly_watched: HashSet<PathBuf>,
}

/// What each pattern and each repository last listed, by its table's name.
#[derive(Default)]
pub struct Listings<'a> {
    pub patterns: HashMap<&'a str, Vec<Listed>>,
    pub repositories: HashMap<&'a str, RepositoryListing>,
}

impl Search {
    pub fn of(entries: &[StateEntry], repositories: &[Repository], listings: &Listings) -> Self {
        let (mut search, mut places, mut unlisted) = (Self::default(), HashSet::new(), Vec::<&StateEntry>::new());
        for entry in entries {
            let mut own = match (&entry.location.pattern, listings.patterns.get(entry.name())) {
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
            search.add(entry.name(), own);
        }
        search.repositories = repositories.to_vec();
        for repository in repositories {
            if let Some(listing) = listings.repositories.get(repository.name()) {
                let own = search.not_watched_yet(repository, listing, &unlisted);
                search.add(repository.name(), own);
            }
        }
        search
    }

    /// Whether a state that is not found is left out on purpose, and not just absent.
    pub fn is_excluded(&self, state: &StateName) -> bool {
        self.excluded.contains(state) || self.repositories.iter().any(|own| own.excludes_state(state))
    }

    fn add(&mut self, table: &str, own: Vec<Found>) {
        let mut names = HashSet::new();
        match own.iter().find(|found| self.found.contains_key(&found.name) || !names.insert(&found.name)) {
            Some(Found { name, .. }) => {
                let why =
                    format!("two states would be named `{name}`; give each [[state]] and [[repository]] a `name`");
                self.refused.insert(table.to_owned(), Failure::lasting(why));
            }
            None => self.found.extend(own.into_iter().map(|found| (found.name.clone(), found))),
        }
    }

    /// An earlier table wins, whether it has a state's URL or gives a root module's folder as its `source`.
    fn not_watched_yet(
        &mut self,
        repository: &Repository,
        listing: &RepositoryListing,
        unlisted: &[&StateEntry],
    ) -> Vec<Found> {
        let url = |place: &Place| if place.is_remote() { place.to_string() } else { place.identity() };
        let real = |root: &Root| root.folder.canonicalize().ok();
        let taken: HashSet<_> = self.found.values().map(|found| url(&found.place)).collect();
        let sources: HashSet<_> = self.found.values().filter_map(|found| real(found.source.as_ref()?)).collect();
        let (mut own, mut places) = (Vec::<Found>::new(), HashMap::<_, usize>::new());
        self.not_checked.extend(listing.not_checked.iter().cloned());
        for root in &listing.roots {
            let code = root.code_alone(repository);
            let is_a_source = code.source.as_ref().and_then(real).is_some_and(|folder| sources.contains(&folder));
            let (told, gaps): (Vec<_>, Vec<_>) = root
                .gaps
                .iter()
                .partition(|gap| is_a_source || gap.place.as_ref().is_some_and(|place| taken.contains(place)));
            let what = format!("root module {}", code.name);
            self.not_checked.extend(gaps.iter().map(|gap| NotChecked::new(&what, 1, &gap.why)));
            let folder = code.source.as_ref().and_then(real);
            self.partly_watched.extend(folder.clone().filter(|_| !gaps.is_empty()));
            if root.found(repository).next().is_none() && told.is_empty() {
                own.push(code);
            } else {
                self.excluded.insert(code.name);
            }
            for (found, names) in root.found(repository) {
                let is_taken =
                    taken.contains(&url(&found.place)) || unlisted.iter().any(|entry| entry.would_find(&found.place));
                if is_taken || names.iter().any(|name| repository.excludes(name)) {
                    self.partly_watched.extend(folder.clone().filter(|_| !is_a_source));
                    self.excluded.insert(found.name);
                } else if let Some(first) = places.get(&found.place.identity()).and_then(|index| own.get_mut(*index)) {
                    // The wrong code would make the state seem to have lost all its resources.
                    self.partly_watched
                        .extend(first.source.take().as_ref().and_then(real).into_iter().chain(folder.clone()));
                    let why = format!(
                        "{} names the same state, so neither's code is held against it; `exclude` one",
                        first.name
                    );
                    self.not_checked.push(NotChecked::new(&what, 1, &why));
                    self.excluded.insert(found.name);
                } else {
                    places.insert(found.place.identity(), own.len());
                    own.push(found);
                }
            }
        }
        own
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
    Found { name: StateName::new(name), origin, place, source, home: entry.home.clone(), history: entry.history }
}
