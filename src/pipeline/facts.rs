//! Gathers a scope's facts from the database.

use std::collections::{BTreeSet, HashMap};
use std::sync::Arc;
use std::time::Duration;

use crate::cloud::{CLOUDS, Reading, cloud_of, reader_of};
use crate::detect::{Facts, Live};
use crate::history::{self, LastRead, LogEntry, Logged, StateHistory};
use crate::model::{Change, Code, Grant, Home, Member, Names, Scope, Time};
use crate::query::Surroundings;
use crate::store::{
    Db, Result, account, apply, content, log_entry, member_name, scope, snapshot, state, state_history,
};

/// A change just after `start` is matched with reads and applies from just before it.
const MARGIN: Duration = Duration::from_hours(24);

/// Keeps what many scopes share, for one batch of them.
pub struct Loader {
    start: Time,
    blind: bool,
    names: Arc<Names>,
    /// Loaded when a scope first needs them.
    known_homes: Option<Arc<BTreeSet<Home>>>,
    surroundings: Option<Surroundings>,
    /// Each with whether its source serves several states.
    codes: HashMap<String, (Arc<Code>, bool)>,
}

impl Loader {
    /// For changes from `start` on.
    pub async fn new(db: &mut Db, start: Time, blind: bool) -> Result<Self> {
        Ok(Self {
            start: start - MARGIN,
            blind,
            names: Arc::new(member_name::names(db).await?),
            known_homes: None,
            surroundings: None,
            codes: HashMap::new(),
        })
    }

    pub fn surroundings(&mut self, now: Time) -> &mut Surroundings {
        self.surroundings.get_or_insert_with(|| Surroundings::at(now, self.names.clone()))
    }

    pub fn names_loaded(&self) -> usize {
        self.names.members.len()
    }

    /// For the names that a read has just given, and that are not stored.
    pub fn learn_names(&mut self, reading: &Reading) {
        reading.add_names_to(Arc::make_mut(&mut self.names));
    }

    /// What the stored reads and log entries show.
    pub async fn changes(&self, db: &mut Db, scope: &Scope, last_read: Option<&Live>) -> Result<Vec<Change>> {
        Self::changes_since(db, scope, last_read, self.start).await
    }

    /// A state can go on differing from its code for longer than the window.
    async fn follow_applies(
        &self,
        db: &mut Db,
        scope: &Scope,
        live: Option<&Live>,
        states: &mut [StateHistory],
        changes: &[Change],
    ) -> Result<()> {
        let changes = match history::earliest_straying(states).filter(|earliest| *earliest < self.start) {
            Some(earliest) => &Self::changes_since(db, scope, live, earliest - MARGIN).await?,
            None => changes,
        };
        let is_held = |grant: &Grant| live.filter(|live| !live.gone).map(|live| live.policy.grants.contains(grant));
        history::follow_applies(states, changes, &is_held);
        Ok(())
    }

    async fn changes_since(db: &mut Db, scope: &Scope, live: Option<&Live>, start: Time) -> Result<Vec<Change>> {
        let reads = snapshot::reads_since(db, scope, start).await?;
        let entries = log_entry::since(db, scope, start).await?;
        let before = match entries.iter().min_by_key(|entry| entry.at) {
            Some(LogEntry { at, effect: Logged::Policy(_), .. }) => {
                snapshot::at(db, scope, *at).await?.map(|(_, policy)| policy)
            }
            _ => None,
        };
        let last = live.map(|live| LastRead { policy: &live.policy, baseline: live.baseline });
        Ok(history::changes(&reads, &entries, before.as_ref(), last))
    }

    /// The accounts that are watched, or in which a watched state works.
    async fn known_homes(&mut self, db: &mut Db) -> Result<Arc<BTreeSet<Home>>> {
        if self.known_homes.is_none() {
            let mut homes = state::homes(db).await?.shown;
            let accounts = scope::readers(db).await?.into_iter().filter(|own| cloud_of(own).is_project(own));
            homes.extend(accounts.filter_map(|own| cloud_of(&own).label(&own).project).map(|id| Home::new(&id)));
            self.known_homes = Some(Arc::new(homes));
        }
        Ok(self.known_homes.clone().unwrap_or_default())
    }

    pub async fn load(
        &mut self,
        db: &mut Db,
        scope: &Scope,
        live: Option<Live>,
        mut changes: Vec<Change>,
    ) -> Result<Facts> {
        let mut states = Vec::new();
        for (mut state, code) in state_history::on_scope(db, scope, self.start).await? {
            if let Some(hash) = &code {
                if !self.codes.contains_key(hash) {
                    self.codes.insert(
                        hash.clone(),
                        (content::get(db, hash).await?, state::shares_source(db, &state.name).await?),
                    );
                }
                state.shares_source = self.codes[hash].1;
            }
            state.read_with(code.map(|hash| self.codes[&hash].0.clone()));
            states.push(state);
        }
        if let Some(live) = &live {
            history::drop_rewrites(&mut changes, &live.policy, live.baseline);
        }
        self.follow_applies(db, scope, live.as_ref(), &mut states, &changes).await?;
        let of_versions = states.iter().any(StateHistory::has_old_versions).then_some(self.start);
        if let Some(earliest) = changes.iter().map(|change| change.bounds().0).chain(of_versions).min() {
            for state in &mut states {
                state.applies = apply::since(db, &state.name, earliest).await?;
            }
            history::decide_lists(&mut states, &changes, live.as_ref().map(|live| &live.policy));
            history::attribute(&mut changes, &states);
        }
        let has_reader =
            reader_of(scope).is_some_and(|reader| live.is_some() || cloud_of(scope).optional_read(&reader).is_none());
        let mut accounts = Vec::new();
        for member in perhaps_deleted(scope, live.as_ref(), &states, &changes) {
            accounts.extend(account::named(db, &member).await?);
        }
        let mut grants = live.iter().flat_map(|live| &live.policy.grants).chain(changes.iter().map(|own| &own.grant));
        let has_documents = grants.any(|grant| grant.document().is_some());
        let known_homes = if has_documents { self.known_homes(db).await? } else { Arc::default() };
        Ok(Facts {
            scope: scope.clone(),
            clouds: CLOUDS,
            live,
            has_reader,
            states,
            changes,
            blind: self.blind,
            names: self.names.clone(),
            accounts,
            known_homes,
            foreseen: Vec::new(),
        })
    }
}

/// The members that a policy lists as deleted, and those whose place in a document a unique id may have taken.
fn perhaps_deleted(
    scope: &Scope,
    live: Option<&Live>,
    states: &[StateHistory],
    changes: &[Change],
) -> BTreeSet<Member> {
    let (cloud, mut members, mut slots) = (cloud_of(scope), BTreeSet::new(), BTreeSet::new());
    for grant in live.iter().flat_map(|live| &live.policy.grants) {
        match grant.document() {
            Some(_) => slots.extend(grant.slot().filter(|_| cloud.documents().has_deleted_ids(grant))),
            None => members.extend(cloud.traits(grant).deleted.map(|deleted| deleted.member)),
        }
    }
    if slots.is_empty() {
        return members;
    }
    let declared = states.iter().flat_map(StateHistory::claims).flat_map(|claim| claim.wants());
    let versions = declared.chain(changes.iter().map(|change| &change.grant));
    let versions = BTreeSet::from_iter(versions.filter(|grant| grant.slot().is_some_and(|slot| slots.contains(&slot))));
    members.extend(versions.into_iter().flat_map(|grant| cloud.documents().admissions(grant)).map(|own| own.member));
    members
}
