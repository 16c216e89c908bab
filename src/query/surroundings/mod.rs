//! What lies around a scope's own grants: the members of groups, the scopes above, and what custom roles hold.
//!
//! Each is loaded when it is first needed. What cannot be told is noted, and never taken for empty.

mod groups;
mod hit;
mod parents;
mod roles;

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};
use std::sync::Arc;

pub use groups::Holder;
pub use roles::Version;

use super::past::Past;
use super::{Period, Question};
use crate::cloud::{Reading, cloud_of};
use crate::history::{Reached, Stretch};
use crate::model::{Definition, Filter, Grant, Group, Member, Names, NotChecked, Policy, Profile, Role, Scope, Time};
use crate::store::{Db, Result, scope};

/// How many groups within groups, and how many scopes above one another, are followed.
pub const DEEPEST: usize = 16;
/// What has been loaded is let go once it has this many entries, so that a whole export needs little memory.
const MOST_KEPT: usize = 300_000;
const MOST_NOTES: usize = 200;
const NO_LOG: &str = "they are read by the schedule `effective`, with no audit log, so a change between two reads is \
                      dated by the later one, and one that was undone before it is not seen";

/// When each grant of one scope was held, in the order of the grants.
#[derive(Default)]
struct Holdings {
    held: Vec<(Grant, Stretch)>,
    /// For each member that has a document: where its versions are in `held`.
    documents: HashMap<Member, Vec<usize>>,
    profiles: BTreeMap<Member, Profile>,
    first_read: Time,
}

/// All that is worked out from the database, and can be again.
#[derive(Default)]
struct Kept {
    holdings: HashMap<Scope, Option<Arc<Holdings>>>,
    /// None for a group that is not known.
    links: HashMap<Group, Option<Vec<(Holder, Stretch)>>>,
    members: HashMap<Group, Arc<[Reached<Holder>]>>,
    parents: HashMap<Scope, Vec<(Scope, Stretch)>>,
    versions: HashMap<Definition, Option<Arc<[Version]>>>,
    ways: HashMap<(Scope, Role), Arc<hit::Ways>>,
    entries: usize,
}

pub struct Surroundings {
    pub names: Arc<Names>,
    period: Period,
    /// The search that this serves. Without one, only the last reads are looked at.
    question: Option<Question>,
    /// The only groups' scopes that can have a member whom the search asks for. None for all.
    within: Option<BTreeSet<Scope>>,
    kept: Kept,
    /// What a check has read for itself, and the grants that its plans take away.
    learned: HashMap<Scope, Policy>,
    placed: HashMap<Scope, Vec<Scope>>,
    taken_away: HashSet<(Scope, Grant)>,
    /// The scopes whose grants, and those whose parents, were needed and are not known. Each is given out once.
    unread: BTreeMap<Scope, bool>,
    unplaced: BTreeMap<Scope, bool>,
    said: HashSet<(String, String)>,
    notes: Vec<NotChecked>,
}

impl Holdings {
    fn new(held: Vec<(Grant, Stretch)>, profiles: BTreeMap<Member, Profile>, first_read: Time) -> Self {
        let mut documents = HashMap::<_, Vec<_>>::new();
        for (index, (grant, _)) in held.iter().enumerate().filter(|(_, (grant, _))| grant.document().is_some()) {
            documents.entry(grant.member.clone()).or_default().push(index);
        }
        Self { held, documents, profiles, first_read }
    }

    fn of_role(&self, role: &Role) -> &[(Grant, Stretch)] {
        let rest = &self.held[self.held.partition_point(|(grant, _)| grant.role < *role)..];
        &rest[..rest.partition_point(|(grant, _)| grant.role == *role)]
    }
}

impl Surroundings {
    /// As the last reads showed them.
    pub fn at(now: Time, names: Arc<Names>) -> Self {
        Self {
            names,
            period: Period::at(now),
            question: None,
            within: None,
            kept: Kept::default(),
            learned: HashMap::new(),
            placed: HashMap::new(),
            taken_away: HashSet::new(),
            unread: BTreeMap::new(),
            unplaced: BTreeMap::new(),
            said: HashSet::new(),
            notes: Vec::new(),
        }
    }

    pub(super) fn of(question: &Question, within: Option<BTreeSet<Scope>>, names: Arc<Names>) -> Self {
        let period = question.period;
        Self { period, question: Some(question.clone()), within, ..Self::at(period.until, names) }
    }

    pub fn without(self, grants: Vec<(Scope, Grant)>) -> Self {
        Self { taken_away: grants.into_iter().collect(), ..self }
    }

    /// For a read that is not stored.
    pub fn learn(&mut self, reading: &Reading) {
        reading.add_names_to(Arc::make_mut(&mut self.names));
        for (scope, policy) in reading.policies.iter().flatten() {
            self.learned.insert(scope.clone(), policy.clone());
            self.placed.extend(reading.parents.clone().map(|parents| (scope.clone(), parents)));
        }
        self.kept = Kept::default();
    }

    pub fn place(&mut self, scope: Scope, parents: Vec<Scope>) {
        self.placed.insert(scope, parents);
        self.kept = Kept::default();
    }

    /// The scopes whose grants are not known, and those whose parents are not, since this was last asked.
    pub fn take_unknown(&mut self) -> (Vec<Scope>, Vec<Scope>) {
        let take = |all: &mut BTreeMap<Scope, bool>| {
            let new =
                all.iter_mut().filter_map(|(scope, was_given)| (!std::mem::replace(was_given, true)).then_some(scope));
            new.cloned().collect()
        };
        (take(&mut self.unread), take(&mut self.unplaced))
    }

    pub(super) fn take_notes(&mut self) -> Vec<NotChecked> {
        std::mem::take(&mut self.notes)
    }

    pub(super) fn note(&mut self, what: &str, why: &str) {
        let is_full = self.said.len() >= MOST_NOTES;
        let (what, why) = if is_full {
            ("groups, roles and scopes above", "more of them are not known in full")
        } else {
            (what, why)
        };
        if self.question.is_some() && self.said.insert((what.to_owned(), why.to_owned())) {
            self.notes.push(NotChecked::new(what, 1, why));
        }
    }

    /// `what` completes "… not known".
    pub(super) async fn note_unread(&mut self, db: &mut Db, scope: &Scope, what: &str) -> Result<()> {
        self.unread.entry(scope.clone()).or_default();
        if self.question.is_some() {
            let failure = scope::get(db, scope).await?.and_then(|row| row.last_error);
            self.note(scope.as_str(), &format!("{what} not known: {}", super::unknown::why_unread(scope, failure)));
        }
        Ok(())
    }

    fn filter(&self) -> Option<&Filter> {
        self.question.as_ref().map(|question| &question.filter)
    }

    /// Between two uses, so that none of what one of them has loaded goes missing.
    fn let_go_if_full(&mut self) {
        if self.kept.entries > MOST_KEPT {
            self.kept = Kept::default();
        }
    }

    /// None if they are not known.
    async fn holdings(&mut self, db: &mut Db, scope: &Scope) -> Result<Option<Arc<Holdings>>> {
        if let Some(known) = self.kept.holdings.get(scope) {
            return Ok(known.clone());
        }
        let holdings =
            if self.question.is_some() { self.history(db, scope).await? } else { self.last_read(db, scope).await? };
        let holdings = holdings.map(Arc::new);
        self.kept.entries += holdings.as_ref().map_or(1, |own| own.held.len());
        self.kept.holdings.insert(scope.clone(), holdings.clone());
        Ok(holdings)
    }

    async fn last_read(&self, db: &mut Db, scope: &Scope) -> Result<Option<Holdings>> {
        let policy = match self.learned.get(scope) {
            Some(policy) => Some(policy.clone()),
            None => scope::get(db, scope)
                .await?
                .filter(|row| !row.failing)
                .and_then(|row| row.live)
                .map(|live| if live.gone { Policy::default() } else { live.policy }),
        };
        let stays =
            |grant: &Grant| self.taken_away.is_empty() || !self.taken_away.contains(&(scope.clone(), grant.clone()));
        Ok(policy.map(|Policy { grants, profiles, .. }| {
            let held = grants.into_iter().filter(stays).map(|grant| (grant, Stretch::ALWAYS));
            Holdings::new(held.collect(), profiles, Time::default())
        }))
    }

    async fn history(&mut self, db: &mut Db, scope: &Scope) -> Result<Option<Holdings>> {
        let (Some(mut past), Some(question)) = (Past::load(db, scope).await?, &self.question) else { return Ok(None) };
        let stretch = |span| past.stretch(span, question, &self.names, cloud_of(scope));
        let spans = past.spans();
        let held = spans.iter().map(|span| (span.grant.clone(), stretch(span))).collect();
        self.note_doubts(scope, &past);
        Ok(Some(Holdings::new(held, std::mem::take(&mut past.policy.profiles), past.first_read)))
    }

    pub(super) fn note_doubts(&mut self, scope: &Scope, past: &Past) {
        past.doubts(self.period, true).iter().for_each(|why| self.note(scope.as_str(), why));
        if past.only_explains() && self.question.as_ref().is_some_and(|question| question.is_timed) {
            self.note("groups, custom roles and scopes above", NO_LOG);
        }
    }
}
