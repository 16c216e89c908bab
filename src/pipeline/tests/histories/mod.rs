//! Random histories with a known truth. Each answer must be true, or marked as uncertain.
//!
//! `HISTORIES=2000 cargo test --lib histories` tries more.

mod cloud;
mod truth;

use std::collections::BTreeSet;
use std::time::Duration;

use cloud::{Block, Cloud, Pair};
use proptest::collection::{btree_set, vec};
use proptest::prelude::*;
use proptest::sample::select;
use proptest::test_runner::RngSeed;
use truth::{Truth, Write};

use super::bench::{Bench, HOUR, MINUTE, SECOND, state_of};
use crate::history::{LogEntry, Logged};
use crate::model::{Action, Actor, Cause, Client, Finding, Grant, Kind, Policy, Time};
use crate::query::{ChangeSearch, GrantSearch};

const ROLES: u8 = 2;
const MEMBERS: u8 = 2;

fn all_pairs() -> impl Iterator<Item = Pair> {
    (0..ROLES).flat_map(|role| (0..MEMBERS).map(move |member| (role, member)))
}

#[derive(Clone, Debug)]
enum Event {
    Edit(usize, u8, Option<Block>),
    Apply(usize),
    Refresh(usize),
    ByHand(Pair),
    Nothing,
}

#[derive(Clone, Copy, Debug, PartialEq)]
enum Read {
    Fresh,
    Missed,
    Refused,
    /// It shows the policy before the last write, if that was in the last two minutes.
    Stale,
}

#[derive(Clone, Debug)]
struct Step {
    seconds_later: u32,
    event: Event,
    seconds_of_lag: u32,
    read: Read,
}

fn step() -> impl Strategy<Value = Step> {
    let pair = || (0..ROLES, 0..MEMBERS);
    let owner = (0..ROLES, btree_set(0..MEMBERS, 1..3)).prop_map(|(owned, list)| Block::Owner(owned, list));
    let block = proptest::option::weighted(0.85, prop_oneof![pair().prop_map(Block::Single), owner]);
    let event = prop_oneof![
        3 => (0..3usize, 0..2u8, block).prop_map(|(workspace, address, block)| Event::Edit(workspace, address, block)),
        3 => (0..3usize).prop_map(Event::Apply),
        2 => (0..3usize).prop_map(Event::Refresh),
        3 => pair().prop_map(Event::ByHand),
        2 => Just(Event::Nothing),
    ];
    let read =
        select(&[Read::Fresh, Read::Fresh, Read::Fresh, Read::Missed, Read::Missed, Read::Refused, Read::Stale][..]);
    (select(&[20, 200, 2000, 20_000][..]), event, select(&[0, 30, 900][..]), read)
        .prop_map(|(seconds_later, event, seconds_of_lag, read)| Step { seconds_later, event, seconds_of_lag, read })
}

fn principal(write: &Write) -> String {
    write.by.map_or("admin@example.com".into(), |workspace| format!("ci{workspace}@example.com"))
}

struct History {
    truth: Truth,
    bench: Bench,
    has_log: bool,
    /// The writes whose entries have been read, by their time.
    fetched: BTreeSet<Time>,
    /// The grants that a finding has shown, and that have stayed as they were, against the code.
    told: BTreeSet<Pair>,
}

impl History {
    fn new(cloud: Cloud, has_log: bool) -> Self {
        let mut bench = Bench::new();
        // The program reads the states again when a policy has changed, so no apply falls between the two.
        bench.cloud_after = Duration::ZERO;
        let truth = Truth::new(cloud, bench.now);
        Self { truth, bench, has_log, fetched: BTreeSet::new(), told: BTreeSet::new() }
    }

    fn grants(&self, pairs: &BTreeSet<Pair>) -> BTreeSet<Grant> {
        pairs.iter().map(|pair| self.truth.cloud.grant(*pair)).collect()
    }

    fn pair(&self, grant: &Grant) -> Option<Pair> {
        all_pairs().find(|pair| self.truth.cloud.grant(*pair) == *grant)
    }

    fn play(&mut self, step: &Step) {
        let (live_before, truth) = (self.truth.live.clone(), &mut self.truth);
        (truth.now, truth.lag) = (truth.now + step.seconds_later * SECOND, step.seconds_of_lag * SECOND);
        match step.event.clone() {
            Event::Edit(workspace, address, block) => truth.edit(workspace, address, block),
            Event::Apply(workspace) => truth.apply(workspace),
            Event::Refresh(workspace) => truth.refresh(workspace),
            Event::ByHand(pair) => truth.flip_by_hand(pair),
            Event::Nothing => {}
        }
        let changed = &live_before ^ &truth.live;
        self.told.retain(|pair| !changed.contains(pair) && truth.is_amiss(*pair, |own| &own.code));
        let just_written = truth.writes.last().filter(|write| truth.now.since(write.at) < 2 * MINUTE);
        match (step.read, just_written) {
            (Read::Missed, _) => {}
            (Read::Refused, _) => drop(self.scan(None)),
            // With no log, nothing tells a stale read from a change.
            (Read::Stale, Some(write)) if self.has_log => {
                let before = write.before.clone();
                self.scan(Some(before));
            }
            _ => self.check_findings(),
        }
    }

    fn entry(&self, write: &Write) -> LogEntry {
        let [before, after] = [&write.before, &write.after].map(|pairs| Policy::from_iter(self.grants(pairs)));
        let client = Some(if write.by.is_some() { Client::Terraform } else { Client::Console });
        let actor = Some(Actor { principal: principal(write), via: None, client, name: None });
        LogEntry {
            id: write.at.micros().to_string(),
            at: write.at,
            actor,
            effect: Logged::Delta(after.since(&before)),
            fetched: None,
        }
    }

    fn scan(&mut self, shown: Option<BTreeSet<Pair>>) -> Vec<Finding> {
        let Truth { cloud, workspaces, writes, now, .. } = &self.truth;
        // One more state keeps the scope watched, whatever the others drop.
        let anchor = (ROLES, MEMBERS);
        let mut states = vec![("anchor".to_owned(), 1, vec![cloud.resource("b", &Block::Single(anchor))])];
        for (index, own) in workspaces.iter().enumerate() {
            let resources = own.state.iter().map(|(address, block)| cloud.resource(&format!("b{address}"), block));
            states.push((format!("s{index}"), own.serial + 1, resources.collect()));
        }
        let states = states.into_iter().map(|(name, serial, resources)| {
            let snapshot = state_of(&name, serial, &[resources, vec![cloud.marker()]].concat());
            (name, Some(snapshot))
        });
        let new =
            Vec::from_iter(writes.iter().filter(|write| write.logged_at <= *now && self.fetched.insert(write.at)));
        let log = self.has_log.then(|| new.iter().map(|write| self.entry(write)).collect());
        let held = shown.map(|pairs| self.grants(&(&pairs | &BTreeSet::from([anchor]))));
        self.bench.now = *now;
        let findings = self.bench.scan_of(&cloud.scope(), states.collect(), held, log);
        self.truth.now = self.bench.now;
        findings
    }

    fn check_findings(&mut self) {
        let findings = self.scan(Some(self.truth.live.clone()));
        for pair in all_pairs() {
            let (grant, is_live) = (self.truth.cloud.grant(pair), self.truth.live.contains(&pair));
            let about = findings.iter().filter(|finding| finding.grants.iter().any(|shown| shown.grant == grant));
            let is_amiss = self.truth.is_amiss(pair, |own| &own.state) || self.told.contains(&pair);
            assert!(!is_amiss || about.clone().count() > 0, "a false all-clear for {pair:?}: {findings:#?}");
            for finding in about {
                let is_true = match finding.kind {
                    Kind::Missing | Kind::Revoked => !is_live,
                    Kind::Unmanaged | Kind::Unexpected => is_live || finding.cause == Some(Cause::Brief),
                    Kind::Oscillation => self.has_a_cycle(finding) || self.is_log_behind(),
                    _ => true,
                };
                let shown = finding.grants.iter().find(|shown| shown.grant == grant).unwrap();
                assert!(is_true && shown.present == Some(is_live), "a false finding of {pair:?}: {finding:#?}");
                let is_drift =
                    matches!(finding.kind, Kind::Missing | Kind::Unexpected | Kind::Conflict | Kind::Oscillation);
                // An owner that takes in what another resource granted is how a grant moves between the two.
                let last_add = self.truth.writes.iter().rfind(|write| write.did(Action::Added, pair));
                let may_move = is_live && last_add.is_some_and(|add| add.by.is_some());
                if is_drift && !may_move && self.truth.is_amiss(pair, |own| &own.code) {
                    self.told.insert(pair);
                }
            }
        }
    }

    fn has_a_cycle(&self, finding: &Finding) -> bool {
        let mut pairs = finding.grants.iter().filter_map(|shown| self.pair(&shown.grant));
        pairs.any(|pair| self.truth.count(Action::Removed, pair) >= 2)
    }

    fn is_log_behind(&self) -> bool {
        self.has_log && self.fetched.len() < self.truth.writes.len()
    }

    fn check_changes(&self) {
        let changes = self.bench.search::<ChangeSearch>(&[]).changes;
        for change in &changes {
            let (pair, (start, end)) =
                (self.pair(&change.grant).unwrap(), change.between.unwrap_or((change.at, change.at)));
            let is_it = |write: &&Write| write.did(change.action, pair) && (start..=end).contains(&write.at);
            let writes = Vec::from_iter(self.truth.writes.iter().filter(is_it));
            let shown = serde_json::to_string(change).unwrap();
            assert!(!writes.is_empty(), "an invented change: {shown}");
            assert!(change.actor.as_ref().is_none_or(|actor| actor.principal == principal(writes[0])), "{shown}");
            // With no log, an edit by hand looks just like an apply that would have done the same.
            let may_be = |state: &str, write: &Write| {
                write.by.map_or(!self.has_log, |workspace| state == format!("s{workspace}"))
            };
            let is_blamed_rightly =
                change.state.iter().all(|state| writes.iter().any(|write| may_be(state.as_str(), write)));
            assert!(is_blamed_rightly, "the wrong apply is blamed: {shown}");
        }
        let made: usize = self.truth.writes.iter().map(|write| (&write.before ^ &write.after).len()).sum();
        assert!(!self.has_log || changes.len() == made, "{} of {made} changes are listed", changes.len());
    }

    fn check_grants_at(&self, time: Time) {
        let answer = self.bench.search::<GrantSearch>(&[("at", &String::from(time))]);
        let rows = |is_wanted: fn(bool) -> bool| {
            BTreeSet::from_iter(
                answer.grants.iter().filter(|row| is_wanted(row.uncertain)).filter_map(|row| self.pair(&row.grant)),
            )
        };
        let (sure, possible, held) = (rows(|is_uncertain| !is_uncertain), rows(|_| true), self.truth.held_at(time));
        let is_true = sure.is_subset(&held) && held.is_subset(&possible);
        // What came and went between two reads leaves no trace, and the answer says so.
        let is_excused = !self.has_log && answer.not_checked.iter().any(|note| note.what.contains("no audit log"));
        assert!(is_true || is_excused, "at {time}, {held:?} was held, and not {sure:?} to {possible:?}");
    }

    fn check_why(&self, member: u8) {
        let why = self.bench.why(&self.truth.cloud.grant((0, member)).member);
        let holds = BTreeSet::from_iter(why.holds.iter().filter_map(|row| self.pair(&row.grant)));
        assert_eq!(holds, self.truth.live.iter().copied().filter(|pair| pair.1 == member).collect());
        for loss in &why.lost {
            let pair = self.pair(&loss.removal.grant).unwrap();
            let since = loss.removal.between.map_or(loss.removal.at, |(start, _)| start);
            let is_back = self.truth.writes.iter().any(|write| write.at > since && write.did(Action::Added, pair));
            assert!(loss.back.is_none() || is_back, "{pair:?} never came back");
            assert!(loss.back.is_some() || !self.truth.live.contains(&pair), "{pair:?} is back");
        }
        let lost: usize = (0..ROLES).map(|role| self.truth.count(Action::Removed, (role, member))).sum();
        assert!(why.lost.len() == lost || (!self.has_log && !why.not_checked.is_empty()), "a loss goes unsaid");
    }
}

fn cases() -> u32 {
    std::env::var("HISTORIES").map_or(40, |count| count.parse().unwrap())
}

proptest! {
    #![proptest_config(ProptestConfig { cases: cases(), rng_seed: RngSeed::Fixed(1), failure_persistence: None, max_shrink_iters: 400,
        ..Default::default() })]

    #[test]
    fn each_answer_is_true_or_marked_as_uncertain(
        cloud in select(&[Cloud::Google, Cloud::Aws][..]),
        has_log: bool,
        steps in vec(step(), 1..24),
    ) {
        let mut history = History::new(cloud, has_log);
        history.check_findings();
        steps.iter().for_each(|step| history.play(step));
        history.truth.now = history.truth.now + HOUR;
        history.check_findings();
        history.check_changes();
        for write in &history.truth.writes {
            [write.at - SECOND, write.at + SECOND].into_iter().for_each(|time| history.check_grants_at(time));
        }
        (0..MEMBERS).for_each(|member| history.check_why(member));
    }
}
