//! Reads and log entries are stored apart. This joins them, so that each change counts once.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::documents::{DocumentWrite, Documents, LastRead};
use super::matching::match_up;
use super::stale::drop_stale_reads;
use crate::model::{Action, Actor, Change, Delta, Grant, Member, Policy, Role, Time};

/// How far a cloud's clock may be from ours.
pub const SKEW: Duration = Duration::from_mins(5);

/// A read of a scope that differed from the one before.
#[derive(Clone, Debug)]
pub struct Read {
    pub after: Time,
    pub at: Time,
    pub delta: Delta,
}

/// A successful write to a scope's policy.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct LogEntry {
    /// The same however often the entry is fetched.
    pub id: String,
    pub at: Time,
    pub actor: Option<Actor>,
    pub effect: Logged,
    /// By flapwatch's own clock, so the write surely came before this. It is set when the entry is stored.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub fetched: Option<Time>,
}

/// As much as the service logs.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Logged {
    Delta(Delta),
    Policy(Policy),
    Document(DocumentWrite),
    /// A principal's old and new name, and the roles that are named after it. The reads show which grants moved.
    Rename {
        members: Vec<Member>,
        roles: Vec<Role>,
    },
    Unknown,
}

/// Every change, oldest first. `before` is what the last read before the first entry showed.
pub fn changes(reads: &[Read], entries: &[LogEntry], before: Option<&Policy>, last: Option<LastRead>) -> Vec<Change> {
    let mut entries: Vec<_> = entries.iter().collect();
    entries.sort_by_key(|entry| (entry.at, &entry.id));
    entries.dedup_by_key(|entry| &entry.id);
    let mut shown: HashMap<Grant, Shown> = HashMap::new();
    for (read, (action, grant)) in reads.iter().flat_map(|read| read.delta.each().map(move |each| (read, each))) {
        let change = Change {
            grant: grant.clone(),
            action,
            at: read.at,
            between: Some((read.after, read.at)),
            actor: None,
            writer: None,
        };
        shown.entry(grant.clone()).or_default().read.push(change);
    }
    let mut note = |delta: &Delta, entry: &LogEntry| {
        for (action, grant) in delta.each() {
            let own = shown.entry(grant.clone()).or_default();
            own.logged.push(Change {
                grant: grant.clone(),
                action,
                at: entry.at,
                between: None,
                actor: entry.actor.clone(),
                writer: None,
            });
            own.fetched.push(entry.fetched);
        }
    };
    let (mut vague, mut documents) = (Vec::new(), None);
    for (index, entry) in entries.iter().enumerate() {
        match (&entry.effect, entries[..index].last().map(|previous| &previous.effect)) {
            (Logged::Delta(delta), _) => note(delta, entry),
            (Logged::Document(write), _) => {
                note(&documents.get_or_insert_with(|| Documents::new(reads, last)).change(write, entry.at), entry);
                vague.extend(write.is_untold.then_some(*entry));
            }
            (Logged::Policy(policy), Some(Logged::Policy(previous))) => note(&policy.since(previous), entry),
            (Logged::Policy(policy), None) => {
                before.iter().for_each(|before| note(&policy.since(before), entry));
                // Under a skewed clock, that read may already show this write.
                vague.push(*entry);
            }
            _ => vague.push(*entry),
        }
    }
    // Hashing is quicker for the many changes, and the order of the few grants decides ties in time.
    let by_grant = BTreeMap::from_iter(shown).into_values();
    let mut changes: Vec<_> = by_grant.flat_map(|shown| shown.join(&vague)).collect();
    // A change is large, and this sort moves each only once.
    changes.sort_by_cached_key(|change| (change.at, change.action.order_within_an_instant()));
    drop_repeats(&mut changes);
    changes
}

/// A write that only repeats what is so, as an update in place or a second attach does, is no change. If a read was
/// matched with the repeat, it showed the first write.
fn drop_repeats(changes: &mut Vec<Change>) {
    let (mut last, mut is_repeat) = (HashMap::<Grant, usize>::new(), vec![false; changes.len()]);
    for index in 0..changes.len() {
        let (action, between) = (changes[index].action, changes[index].between);
        match last.get(&changes[index].grant).copied().filter(|first| changes[*first].action == action) {
            Some(_) if between.is_none() => is_repeat[index] = true,
            Some(first)
                if between
                    .is_some_and(|(after, _)| changes[first].between.is_none() && changes[first].at > after - SKEW) =>
            {
                (changes[first].between, is_repeat[index]) = (between, true);
            }
            _ => drop(last.insert(changes[index].grant.clone(), index)),
        }
    }
    let mut is_repeat = is_repeat.into_iter();
    changes.retain(|_| is_repeat.next() != Some(true));
}

/// Drops each logged add of a grant that was there already, which is how a log shows an object that is written again.
/// `live` is the last read, and `baseline` is when the first one was.
pub fn drop_rewrites(changes: &mut Vec<Change>, live: &Policy, baseline: Time) {
    let mut first_read: BTreeMap<Grant, Action> = BTreeMap::new();
    for change in changes.iter().filter(|change| change.between.is_some()) {
        first_read.entry(change.grant.clone()).or_insert(change.action);
    }
    let was_there = |grant| first_read.get(grant).map_or(live.grants.contains(grant), |read| *read == Action::Removed);
    let mut seen = HashSet::new();
    let is_rewrite = changes.iter().map(|change| {
        // Any later add that repeats what is so has been dropped already.
        let is_first = seen.insert(&change.grant);
        let is_logged_add = change.action == Action::Added && change.between.is_none();
        is_first && is_logged_add && change.at > baseline && was_there(&change.grant)
    });
    let mut is_rewrite = is_rewrite.collect::<Vec<_>>().into_iter();
    changes.retain(|_| is_rewrite.next() != Some(true));
}

/// One grant's changes as reads showed them, and as the log did. Each list comes oldest first.
#[derive(Default)]
struct Shown {
    read: Vec<Change>,
    logged: Vec<Change>,
    /// For each of those, when its entry was fetched.
    fetched: Vec<Option<Time>>,
}

impl Shown {
    fn join(mut self, vague: &[&LogEntry]) -> Vec<Change> {
        drop_stale_reads(&mut self.read, &self.logged);
        let mut unlogged = Vec::new();
        for action in [Action::Removed, Action::Added] {
            let read: Vec<_> = self.read.extract_if(.., |change| change.action == action).collect();
            let entries: Vec<_> = (0..self.logged.len()).filter(|index| self.logged[*index].action == action).collect();
            let spans: Vec<_> = read.iter().map(Change::bounds).collect();
            let times: Vec<_> = entries.iter().map(|index| self.logged[*index].at).collect();
            let can_show = |span: usize, entry: usize| !self.was_undone_by(entries[entry], spans[span].1);
            for (change, entry) in read.into_iter().zip(match_up(&spans, &times, SKEW, &can_show)) {
                match entry {
                    Some(entry) => self.logged[entries[entry]].between = change.between,
                    None => unlogged.push(Change { actor: likely_actor(&change, vague), ..change }),
                }
            }
        }
        self.logged.append(&mut unlogged);
        self.logged
    }

    /// A read cannot show a write that was surely undone before it. Then it shows a later one, whose entry is late.
    fn was_undone_by(&self, index: usize, read_at: Time) -> bool {
        self.logged.get(index + 1).is_some_and(|next| next.action != self.logged[index].action)
            && self.fetched[index + 1].is_some_and(|fetched| fetched <= read_at)
    }
}

/// An entry that does not say what it changed still names who wrote at the time, if only one did.
fn likely_actor(change: &Change, vague: &[&LogEntry]) -> Option<Actor> {
    let (after, at) = change.bounds();
    let fits = |entry: &LogEntry| match &entry.effect {
        Logged::Policy(policy) => policy.grants.contains(&change.grant) == (change.action == Action::Added),
        Logged::Document(write) => write.is_about(&change.grant),
        Logged::Rename { members, roles } => {
            members.contains(&change.grant.member) || roles.contains(&change.grant.role)
        }
        _ => true,
    };
    let within =
        |slack| vague.iter().filter(move |entry| after - slack < entry.at && entry.at <= at + slack && fits(entry));
    let slack = if within(Duration::ZERO).next().is_some() { Duration::ZERO } else { SKEW };
    let actor = &within(slack).next()?.actor;
    within(slack).all(|entry| entry.actor == *actor).then(|| actor.clone())?
}

#[cfg(test)]
mod tests {
    use proptest::collection::vec;
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    fn grant(number: u8) -> Grant {
        Grant { role: Role::new("r"), condition: None, member: Member::from_canonical(&format!("user:{number}")) }
    }

    fn second(number: i64) -> Time {
        Time::from_micros((1_000_000 + number) * 1_000_000)
    }

    /// Each event is a wait, then a read or the flip of one grant. Gives the reads, the log and the true changes.
    fn play(events: &[(i64, Option<u8>)], skew: i64, whole: bool) -> (Vec<Read>, Vec<LogEntry>, Vec<(Grant, Action)>) {
        let (mut reads, mut entries, mut truth) = (Vec::new(), Vec::new(), Vec::new());
        let (mut now, mut policy, mut seen) = (0, Policy::default(), (0, Policy::default()));
        for (wait, flip) in events {
            now += wait;
            let Some(grant) = flip.map(grant) else {
                reads.push(Read { after: second(seen.0), at: second(now), delta: policy.since(&seen.1) });
                seen = (now, policy.clone());
                continue;
            };
            let before = policy.clone();
            if !policy.grants.remove(&grant) {
                policy.grants.insert(grant);
            }
            let delta = policy.since(&before);
            truth.extend(delta.each().map(|(action, grant)| (grant.clone(), action)));
            let effect = if whole { Logged::Policy(policy.clone()) } else { Logged::Delta(delta) };
            entries.push(LogEntry { id: now.to_string(), at: second(now + skew), actor: None, effect, fetched: None });
        }
        (reads, entries, truth)
    }

    proptest! {
        #![proptest_config(ProptestConfig { cases: 500, rng_seed: RngSeed::Fixed(1), failure_persistence: None,
            ..Default::default() })]

        #[test]
        fn each_change_counts_once_however_the_log_arrives(
            events in vec((prop_oneof![1..20i64, 1..900i64], proptest::option::weighted(0.6, 0..2u8)), 0..40),
            skew in -299..299i64,
            whole: bool,
            arrivals in vec(any::<proptest::sample::Index>(), 0..30),
        ) {
            let (reads, entries, truth) = play(&events, skew, whole);
            let mut arrived = Vec::new();
            for index in arrivals.iter().filter(|_| !entries.is_empty()) {
                arrived.push(index.get(&entries).clone());
                prop_assert!(whole || changes(&reads, &arrived, None, None).len() <= truth.len());
            }
            arrived.extend(entries.into_iter().rev());
            let counted: Vec<_> = changes(&reads, &arrived, Some(&Policy::default()), None).into_iter().map(|change| (change.grant, change.action)).collect();
            prop_assert_eq!(counted, truth);
        }
    }
}
