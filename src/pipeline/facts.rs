//! Gathers a scope's facts from the database.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use crate::cloud::{CLOUDS, Reading, cloud_of, reader_of};
use crate::detect::{Facts, Live};
use crate::history::{self, LogEntry, Logged, StateHistory};
use crate::model::{Change, Code, Grant, Lookup, Names, Principal, Scope, Time};
use crate::store::{Db, Result, account, apply, content, log_entry, member_name, snapshot, state, state_history};

/// A change just after `start` is matched with reads and applies from just before it.
const MARGIN: Duration = Duration::from_hours(24);

/// Keeps what many scopes share, for one batch of them.
pub struct Loader {
    start: Time,
    blind: bool,
    names: Arc<Names>,
    /// Each with whether its source serves several states.
    codes: HashMap<String, (Arc<Code>, bool)>,
}

impl Loader {
    /// For changes from `start` on.
    pub async fn new(db: &mut Db, start: Time, blind: bool) -> Result<Self> {
        Ok(Self { start: start - MARGIN, blind, names: Arc::new(member_name::names(db).await?), codes: HashMap::new() })
    }

    pub fn names_loaded(&self) -> usize {
        self.names.members.len()
    }

    /// For the names that a read has just given, and that are not stored.
    pub fn learn_names(&mut self, reading: &Reading) {
        let names = Arc::make_mut(&mut self.names);
        names.roles.extend(reading.role_names.iter().cloned());
        for (member, lookup) in reading.members.iter().flatten().flatten() {
            if let Lookup::Found(name) = lookup {
                names
                    .members
                    .entry(member.clone())
                    .or_insert_with(|| Principal { name: name.clone(), is_deleted: false });
            }
        }
    }

    /// What the stored reads and log entries show.
    pub async fn changes(&self, db: &mut Db, scope: &Scope) -> Result<Vec<Change>> {
        Self::changes_since(db, scope, self.start).await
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
            Some(earliest) => &Self::changes_since(db, scope, earliest - MARGIN).await?,
            None => changes,
        };
        let is_held = |grant: &Grant| live.filter(|live| !live.gone).map(|live| live.policy.grants.contains(grant));
        history::follow_applies(states, changes, &is_held);
        Ok(())
    }

    async fn changes_since(db: &mut Db, scope: &Scope, start: Time) -> Result<Vec<Change>> {
        let reads = snapshot::reads_since(db, scope, start).await?;
        let entries = log_entry::since(db, scope, start).await?;
        let before = match entries.iter().min_by_key(|entry| entry.at) {
            Some(LogEntry { at, effect: Logged::Policy(_), .. }) => {
                snapshot::at(db, scope, *at).await?.map(|(_, policy)| policy)
            }
            _ => None,
        };
        Ok(history::changes(&reads, &entries, before.as_ref()))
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
        if let Some(earliest) = changes.iter().map(|change| change.bounds().0).min() {
            for state in &mut states {
                state.applies = apply::since(db, &state.name, earliest).await?;
            }
            history::decide_lists(&mut states, &changes);
            history::attribute(&mut changes, &states);
        }
        let has_reader =
            reader_of(scope).is_some_and(|reader| live.is_some() || cloud_of(scope).optional_read(&reader).is_none());
        let mut accounts = Vec::new();
        for grant in live.iter().flat_map(|live| &live.policy.grants) {
            if let Some(deleted) = cloud_of(scope).traits(grant).deleted {
                accounts.extend(account::named(db, &deleted.member).await?);
            }
        }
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
            foreseen: Vec::new(),
        })
    }
}
