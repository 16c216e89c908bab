//! Gathers what a plan is checked against. It stores nothing of the plan.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};
use std::sync::Arc;

use futures_util::future::join_all;

use super::Watcher;
use super::judge::Rules;
use super::renames::rename_former_scopes;
use crate::check::{Check, claims_after};
use crate::clock;
use crate::cloud::{OptionalRead, Reading, reader_of};
use crate::detect::Live;
use crate::model::{
    Act, Code, NotChecked, Plan, Renewed, Role, Scope, SourceError, SourceId, SourceType, StateName, Step,
};
use crate::net::Failure;
use crate::query::Report;
use crate::store::{alias, claim_span, content, finding, role_name, scope, source, state};

#[derive(Debug, thiserror::Error)]
#[error("no watched state is named `{0}`, and the plan does not start from nothing; the names are: {1}")]
pub struct UnknownState(StateName, String);

impl Watcher {
    pub async fn check(self: &Arc<Self>, mut plan: Plan, name: &StateName) -> anyhow::Result<Report> {
        let mut names = source::names(&mut *self.store.read().await?, SourceType::State).await?;
        if !plan.from_nothing && !names.iter().any(|known| known == name.as_str()) {
            names.sort();
            return Err(UnknownState(name.clone(), crate::report::lines::at_most(20, names).join(", ")).into());
        }
        self.make_canonical(&mut plan).await?;
        rename_former_scopes(&mut *self.store.read().await?, &mut plan, name).await?;
        let renewed = self.scopes_of_renewals(&plan).await?;
        let mut changed: BTreeSet<_> =
            plan.steps.iter().filter(|step| step.act != Act::Keep).flat_map(Step::scopes).cloned().collect();
        changed.extend(renewed.iter().cloned());
        if self.is_daemon() {
            self.read_states_on(&changed).await?;
        }
        let mut scopes: BTreeSet<_> =
            plan.steps.iter().flat_map(Step::scopes).cloned().chain(renewed).chain([Scope::code_of(name)]).collect();
        // A daemon knows the rest already.
        let readings = self.read_now(if self.is_daemon() { &changed } else { &scopes }).await;
        let (mut db, now) = (self.store.read().await?, clock::now());
        scopes.extend(claim_span::current(&mut db, name).await?.into_iter().map(|span| span.scope));
        let stored: Option<Code> = match state::get(&mut db, name).await?.and_then(|row| row.code) {
            Some(hash) => Some(content::get(&mut db, &hash).await?),
            None => None,
        };
        let rules = Rules::at(&mut db, &self.config, now).await?;
        let claims = claims_after(&plan, name, plan.code.as_ref().or(stored.as_ref()));
        let check = Check { plan: &plan, state: name, claims, settings: rules.settings, ignores: &rules.ignores, now };
        let mut loader = rules.loader(&mut db, now).await?;
        let mut report = Report { fixed: Some(Vec::new()), not_checked: plan.not_checked.clone(), ..Report::default() };
        let mut touched = BTreeSet::from_iter((!plan.from_nothing).then(|| SourceId::state(name)));
        let mut watched = BTreeSet::new();
        let mut optional: BTreeMap<OptionalRead, Vec<&String>> = BTreeMap::new();
        for scope in &scopes {
            let (live, memory) =
                scope::get(&mut db, scope).await?.map(|row| (row.live, row.memory)).unwrap_or_default();
            let fresh = |policy, gone| Live {
                policy,
                gone,
                baseline: live.as_ref().map_or(now, |live| live.baseline),
                read_at: now,
                current: true,
            };
            let live = match reader_of(scope).and_then(|reader| readings.get(&reader)) {
                Some(Ok(Reading { policies: Some(policies), .. })) => Some(fresh(
                    policies.iter().find(|(own, _)| own == scope).map(|(_, policy)| policy.clone()).unwrap_or_default(),
                    false,
                )),
                Some(_) if plan.creates.contains(scope) => Some(fresh(Default::default(), false)),
                Some(Ok(_)) => Some(fresh(Default::default(), true)),
                Some(Err(failure)) => {
                    let id = SourceId::scope(scope);
                    match OptionalRead::excusing(&id, &source::health(&mut db, &id).await?) {
                        Some(read) => optional.entry(read).or_default().push(&failure.message),
                        None => unreadable(&mut report, id, failure.message.clone(), changed.contains(scope)),
                    }
                    None
                }
                None => live.filter(|live| live.current && !changed.contains(scope)),
            };
            let facts = loader.load(&mut db, scope, live).await?;
            let own = facts.states.iter().filter(|state| state.name == *name).flat_map(|state| state.claims());
            watched.extend(own.filter(|claim| claim.flaw.is_none()).map(|claim| claim.address.clone()));
            touched.extend(
                facts.states.iter().filter(|_| changed.contains(scope)).map(|state| SourceId::state(&state.name)),
            );
            let difference = check.on(facts, &memory, &finding::standing_about(&mut db, scope.as_str()).await?);
            report.findings.extend(difference.findings);
            report.fixed.get_or_insert_default().extend(difference.fixed);
        }
        report.not_checked.extend(optional.iter().map(|(read, failures)| read.gap(failures.len(), failures[0])));
        for (id, health) in source::failing(&mut db)
            .await?
            .into_iter()
            .filter(|(id, _)| matches!(id.r#type, SourceType::State | SourceType::Listing))
        {
            let is_touched = touched.contains(&id);
            unreadable(&mut report, id, health.last_error.unwrap_or_default(), is_touched);
        }
        for locked in state::locked(&mut db).await?.iter().filter(|own| *own != name) {
            if touched.contains(&SourceId::state(locked)) {
                let why = "an apply holds its lock, so it counts as it was last read";
                report.not_checked.push(NotChecked::new(&format!("state {locked}"), 1, why));
            }
        }
        let mut earlier = plan.steps.iter().filter(|step| step.act != Act::Create && !step.is_imported).peekable();
        if !watched.is_empty() && earlier.peek().is_some() && earlier.all(|step| !watched.contains(&step.address)) {
            let why = "the plan has none of its IAM resources; unless they all move, --as names the wrong state";
            report.not_checked.push(NotChecked::new(&format!("state {name}"), 1, why));
        }
        if self.is_offline() && !changed.is_empty() {
            report.not_checked.push(NotChecked::new(
                "live policies",
                changed.len(),
                "--offline; grants that no state declares are not seen",
            ));
        }
        report.findings.sort_by_key(|finding| (finding.effect, finding.rank(), finding.id.clone()));
        Ok(Report { not_checked: NotChecked::sum(report.not_checked), ..report })
    }

    /// The scopes on which some state claims a grant that may go with an object that the plan makes anew.
    async fn scopes_of_renewals(&self, plan: &Plan) -> anyhow::Result<BTreeSet<Scope>> {
        if plan.renewals.is_empty() {
            return Ok(BTreeSet::new());
        }
        let mut db = self.store.read().await?;
        let (claimed, mut scopes) = (claim_span::claimed_scopes(&mut db).await?, BTreeSet::new());
        let mut principals = HashSet::new();
        for renewal in &plan.renewals {
            match &renewal.object {
                Renewed::Scope(parent) => scopes.extend(claimed.iter().filter(|scope| parent.contains(scope)).cloned()),
                Renewed::Principal(member) => drop(principals.insert(member)),
            }
        }
        if !principals.is_empty() {
            scopes.extend(claim_span::scopes_naming(&mut db, &principals).await?);
        }
        Ok(scopes)
    }

    async fn read_now(&self, scopes: &BTreeSet<Scope>) -> HashMap<Scope, Result<Reading, Failure>> {
        let Some(clouds) = &self.clouds else { return HashMap::new() };
        let readers: BTreeSet<_> = scopes.iter().filter_map(reader_of).collect();
        join_all(readers.into_iter().map(|reader| async move { (reader.clone(), clouds.read(&reader).await) }))
            .await
            .into_iter()
            .collect()
    }

    /// Turns project numbers into ids, and role names into ids.
    async fn make_canonical(&self, plan: &mut Plan) -> anyhow::Result<()> {
        let mut aliases = alias::all(&mut *self.store.read().await?).await?;
        let known = role_name::all(&mut *self.store.read().await?).await?;
        let mut roles: HashMap<_, _> =
            known.into_iter().map(|(role, name)| (name.to_lowercase(), Some(role))).collect();
        let mut asked = BTreeSet::new();
        let claims = plan.steps.iter_mut().flat_map(|step| step.before.iter_mut().chain(&mut step.after));
        let parents = plan.renewals.iter_mut().filter_map(|renewal| match &mut renewal.object {
            Renewed::Scope(scope) => Some(scope),
            Renewed::Principal(_) => None,
        });
        let scopes: Vec<_> = claims.map(|(scope, _)| scope).chain(parents).chain(&mut plan.creates).collect();
        for scope in scopes {
            if let (Some(number), Some(clouds)) = (aliases.canonical(scope).project_number(), &self.clouds)
                && asked.insert(number.to_owned())
                && let Ok(id) = clouds.gcp.project_id(number).await
            {
                aliases.learn(number, id);
            }
            *scope = aliases.canonical(scope);
        }
        let claims: Vec<_> =
            plan.steps.iter_mut().flat_map(|step| step.before.iter_mut().chain(&mut step.after)).collect();
        for (scope, claim) in claims {
            let Some(name) = claim.role_name().map(str::to_lowercase) else { continue };
            if let Some(grant) =
                claim.declares.first_mut().filter(|grant| grant.role == Role::new(&name.replace('/', " ")))
            {
                if let (false, Some(clouds)) = (roles.contains_key(&name), &self.clouds) {
                    roles.insert(name.clone(), clouds.azure.role_named(scope, &name).await);
                }
                match roles.get(&name).cloned().flatten() {
                    Some(role) => grant.role = role,
                    None => plan.not_checked.push(NotChecked::new(
                        &format!("role {name}"),
                        1,
                        "its id is not known, so it is compared with nothing",
                    )),
                }
            }
        }
        Ok(())
    }

    /// For a `check` with no daemon.
    pub async fn read_states_and_check(self: &Arc<Self>, plan: Plan, name: &StateName) -> anyhow::Result<Report> {
        self.read_states().await?;
        self.progress.finish();
        self.check(plan, name).await
    }
}

/// A source that cannot be read is an error only where the plan touches it.
fn unreadable(report: &mut Report, id: SourceId, message: String, is_touched: bool) {
    if is_touched {
        report.errors.push(SourceError { source: id.to_string(), message, last_success: None });
    } else {
        report.not_checked.push(NotChecked::new(&id.to_string(), 1, &message));
    }
}
