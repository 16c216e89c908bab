//! Gathers what plans are checked against, and has `check` judge each scope. It stores nothing of them.

mod canonical;
mod gaps;
mod hit;

use std::collections::{BTreeSet, HashMap, HashSet};
use std::time::Duration;

use futures_util::future::join_all;
use gaps::Gaps;

use super::jobs::state::{PATIENCE, ask_for_those_on};
use super::judge::Rules;
use super::{Mode, Pipeline};
use crate::backend::StateEntry;
use crate::check::{self, Check, Planned, claims_after};
use crate::clock;
use crate::cloud::{CLOUDS, Reading, cloud_of, reader_of};
use crate::detect::Live;
use crate::model::{
    Act, Code, Grant, Home, NotChecked, Plan, Renewed, Scope, Site, SourceType, StateName, StatePlan, Step, Time,
    at_most,
};
use crate::net::Failure;
use crate::query::Report;
use crate::store::{Db, Result, claim_span, content, finding, queue, scope, source, state};

#[derive(Debug, thiserror::Error)]
#[error("no watched state is named `{0}`, and the plan does not start from nothing; {1}")]
pub struct UnknownState(StateName, String);

/// The answer about each reader.
type Readings = HashMap<Scope, std::result::Result<Reading, Failure>>;

impl Pipeline {
    /// Judges the plans together. Each is for a state of its own.
    pub async fn check(&self, given: Vec<StatePlan>) -> anyhow::Result<Report> {
        let (mut plans, mut changed, mut scopes) = (Vec::new(), BTreeSet::new(), BTreeSet::new());
        for own in given {
            let planned = self.prepare(own).await?;
            let Planned { state, plan, .. } = &planned;
            changed.extend(self.scopes_of_renewals(plan).await?);
            changed.extend(plan.steps.iter().filter(|step| step.act != Act::Keep).flat_map(Step::scopes).cloned());
            scopes.extend(plan.steps.iter().flat_map(Step::scopes).cloned().chain([Scope::code_of(state)]));
            plans.push(planned);
        }
        scopes.extend(changed.iter().cloned());
        let readings = match self.mode {
            Mode::Once => self.read_now(&scopes, &plans).await,
            // A daemon knows the rest already.
            Mode::Daemon => {
                self.read_states_on(&changed).await?;
                self.read_now(&changed, &plans).await
            }
        };
        let mut db = self.store.read().await?;
        for planned in &plans {
            scopes.extend(claim_span::current(&mut db, &planned.state).await?.into_iter().map(|span| span.scope));
        }

        let scopes = Scopes { all: scopes, changed, readings };
        let mut report = self.judge_plans(&mut db, &plans, &scopes).await?;
        self.tell_who_is_hit(&mut db, &mut report, &scopes.readings).await?;
        report.findings.sort_by_key(|finding| (finding.effect, finding.rank(), finding.id.clone()));
        Ok(Report { not_checked: NotChecked::sum(report.not_checked), ..report })
    }

    /// Has the daemon's runner read them, and waits a few seconds at most.
    async fn read_states_on(&self, scopes: &BTreeSet<Scope>) -> Result<()> {
        let (mut db, asked_at) = (self.store.write().await?, self.now());
        ask_for_those_on(self, &mut db, scopes, asked_at).await?;
        db.commit().await?;
        self.wake_ups.jobs.wake();
        while self.now() < asked_at + PATIENCE && queue::is_any_urgent(&mut *self.store.read().await?, asked_at).await?
        {
            tokio::time::sleep(Duration::from_millis(20)).await;
        }
        Ok(())
    }

    async fn prepare(&self, StatePlan { state, mut plan }: StatePlan) -> anyhow::Result<Planned> {
        let (readers, name) = (self.readers.as_deref(), &state);
        let watches_no_state = self.mode == Mode::Once && self.config.watches_no_state();
        let is_alone =
            watches_no_state || self.states().await?.found.get(name).is_some_and(|own| own.place.is_unknown());
        if watches_no_state {
            let why =
                "none is watched, so a plan is checked only against its own `prior_state`; pass --state or --config";
            plan.not_checked.push(NotChecked::new("other states", 1, why));
        } else {
            self.refuse_an_unknown_state(&plan, name).await?;
        }
        let stored = self.stored_code(name).await?;
        plan.decide_lists(stored.as_ref());
        canonical::resolve_homes(&mut plan, name, self.configured_home(name).await?, &self.store, readers).await?;
        canonical::resolve_aliases(&mut plan, &self.store, readers).await?;
        canonical::resolve_role_names(&mut plan, &self.store, readers).await?;
        let after = claims_after(name, &plan, plan.code.as_ref().or(stored.as_ref()), CLOUDS);
        Ok(Planned { state, plan, after, is_alone, is_source_its_own: self.mode == Mode::Once })
    }

    async fn stored_code(&self, name: &StateName) -> Result<Option<Code>> {
        let mut db = self.store.read().await?;
        match state::get(&mut db, name).await?.and_then(|row| row.code) {
            Some(hash) => content::get(&mut db, &hash).await.map(Some),
            None => Ok(None),
        }
    }

    /// A new state has not been found yet, so this goes by the name that it would get.
    async fn configured_home(&self, name: &StateName) -> Result<Option<Home>> {
        let has_it = |entry: &&StateEntry| {
            name.as_str() == entry.name() || name.as_str().starts_with(&format!("{}/", entry.name()))
        };
        let closest = self.config.states.iter().filter(has_it).max_by_key(|entry| entry.name().len());
        Ok(self.states().await?.found.get(name).map_or_else(|| closest?.home.clone(), |found| found.home.clone()))
    }

    async fn refuse_an_unknown_state(&self, plan: &Plan, name: &StateName) -> anyhow::Result<()> {
        let mut names = source::names(&mut *self.store.read().await?, SourceType::State).await?;
        if plan.from_nothing || names.iter().any(|known| known == name.as_str()) {
            return Ok(());
        }
        names.sort();
        let hint = match names.is_empty() {
            true => "no state is watched at all, so pass --state or --config".to_owned(),
            false => format!("the names are: {}", at_most(20, names).join(", ")),
        };
        Err(UnknownState(name.clone(), hint).into())
    }

    /// The scopes on which some state claims a grant that may go with an object that the plan makes anew.
    async fn scopes_of_renewals(&self, plan: &Plan) -> anyhow::Result<BTreeSet<Scope>> {
        if plan.renewals.is_empty() {
            return Ok(BTreeSet::new());
        }
        let mut db = self.store.read().await?;
        let (claimed, mut scopes) = (claim_span::claimed_scopes(&mut db).await?, BTreeSet::new());
        let (mut principals, mut holders, mut roles) = (HashSet::new(), Vec::new(), HashSet::new());
        for renewal in &plan.renewals {
            match &renewal.object {
                Renewed::Scope(parent) => {
                    for scope in claimed.iter().filter(|scope| cloud_of(parent).contains(parent, scope)) {
                        let is_granted_on =
                            claim_span::claims_on(&mut db, scope).await?.iter().any(|claim| !claim.only_holds);
                        scopes.extend(is_granted_on.then(|| scope.clone()));
                    }
                }
                Renewed::Holder(scope, member) => {
                    scopes.insert(scope.clone());
                    holders.push((scope, member));
                }
                Renewed::DeletedHolder(scope, member) => holders.push((scope, member)),
                Renewed::Principal(member) => drop(principals.insert(member)),
                Renewed::Role(role) => drop(roles.insert(role)),
            }
        }
        let names_one = |grant: &Grant| match grant.document() {
            Some(document) => holders
                .iter()
                .any(|(home, member)| cloud_of(home).documents().without(document, home, member).is_some()),
            None => principals.contains(&grant.member) || roles.contains(&grant.role),
        };
        if !principals.is_empty() || !holders.is_empty() || !roles.is_empty() {
            scopes.extend(claim_span::scopes_declaring(&mut db, names_one).await?);
        }
        Ok(scopes)
    }

    async fn read_now(&self, scopes: &BTreeSet<Scope>, plans: &[Planned]) -> Readings {
        let Some(readers) = &self.readers else { return Readings::new() };
        let claims: Vec<_> = plans
            .iter()
            .flat_map(|own| &own.plan.steps)
            .flat_map(|step| step.before.iter().chain(&step.after))
            .collect();
        let mut sites = HashMap::<_, Vec<_>>::new();
        claims.iter().for_each(|(scope, claim)| sites.entry(scope).or_default().push(claim));
        let sites = &sites;
        let wanted: BTreeSet<_> = scopes.iter().filter_map(reader_of).collect();
        let reads = wanted.into_iter().map(|reader| async move {
            let site = Site::of(sites.get(&reader).into_iter().flatten().copied());
            (reader.clone(), readers.read_from(&reader, &site).await)
        });
        let mut readings: Readings = join_all(reads).await.into_iter().collect();
        for (reader, reading) in &mut readings {
            if let Some(reading) = reading.as_mut().ok().filter(|reading| reading.members.is_some()) {
                let own = claims.iter().filter(|(scope, _)| reader_of(scope).as_ref() == Some(reader));
                let own = own.map(|(_, claim)| claim).collect();
                readers.name_declared(reader, reading, own).await;
            }
        }
        readings
    }

    async fn judge_plans(&self, db: &mut Db, plans: &[Planned], scopes: &Scopes) -> Result<Report> {
        let now = clock::now();
        let rules = Rules::at(db, &self.config).await?;
        let check = Check { plans, settings: rules.settings, ignores: &rules.ignores, now };
        let (mut loader, mut gaps) = (rules.loader(db, now).await?, Gaps::new(plans, &scopes.changed));
        scopes.readings.values().flatten().for_each(|reading| loader.learn_names(reading));
        let mut report = Report {
            fixed: Some(Vec::new()),
            access: Some(check::untold(plans)),
            not_checked: plans.iter().flat_map(|own| own.plan.not_checked.clone()).collect(),
            ..Report::default()
        };
        for scope in &scopes.all {
            let (last_read, memory) =
                scope::get(db, scope).await?.map(|row| (row.live, row.memory)).unwrap_or_default();
            let changes = loader.changes(db, scope, last_read.as_ref()).await?;
            let live = match scopes.live(scope, plans, last_read, now) {
                Ok(live) => live,
                Err(failure) => {
                    gaps.note_failure(db, scope, failure).await?;
                    None
                }
            };
            let facts = loader.load(db, scope, live, changes).await?;
            gaps.note_states(&facts);
            let difference = check.on(facts, &memory, &finding::standing_about(db, scope.as_str()).await?);
            report.findings.extend(difference.findings);
            report.not_checked.extend(difference.not_checked);
            report.fixed.get_or_insert_default().extend(difference.fixed);
            report.access.get_or_insert_default().extend(difference.access);
        }
        gaps.add_to(db, &mut report).await?;
        if self.readers.is_none() && !scopes.changed.is_empty() {
            let why = "--offline; grants that no state declares are not seen";
            report.not_checked.push(NotChecked::new("live policies", scopes.changed.len(), why));
        }
        Ok(report)
    }
}

/// The scopes that a plan is judged on.
struct Scopes {
    all: BTreeSet<Scope>,
    changed: BTreeSet<Scope>,
    readings: Readings,
}

impl Scopes {
    /// A scope's policy: as it has just been read, or else as it was last read if the plan leaves it alone.
    fn live(
        &self,
        scope: &Scope,
        plans: &[Planned],
        last_read: Option<Live>,
        now: Time,
    ) -> std::result::Result<Option<Live>, &Failure> {
        let baseline = last_read.as_ref().map_or(now, |live| live.baseline);
        let fresh = |policy, gone| Some(Live { policy, gone, baseline, read_at: now, current: true });
        Ok(match reader_of(scope).and_then(|reader| self.readings.get(&reader)) {
            Some(Ok(Reading { policies: Some(policies), .. })) => {
                let policy = policies.iter().find(|(read, _)| read == scope).map(|(_, policy)| policy.clone());
                let mut policy = policy.unwrap_or_default();
                last_read.iter().for_each(|last| policy.keep_just_in_time_marks_of(&last.policy));
                fresh(policy, false)
            }
            Some(_) if plans.iter().any(|own| own.plan.creates.contains(scope)) => fresh(Default::default(), false),
            Some(Ok(_)) => fresh(Default::default(), true),
            Some(Err(failure)) => return Err(failure),
            None => last_read.filter(|live| live.current && !self.changed.contains(scope)),
        })
    }
}
