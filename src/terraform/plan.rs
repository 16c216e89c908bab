//! A plan, as `terraform show -json` prints it.

use std::borrow::Cow;
use std::collections::{BTreeMap, HashSet};

use serde::Deserialize;
use serde::de::IgnoredAny;

use super::change::ResourceChange;
use super::configuration::{Configuration, Variables};
use super::homes::{Clues, Homes};
use super::instance::{CloudInstance, Instance, NO_DEFAULTS};
use super::planned::Planned;
use super::shared::Objects;
use super::show::Values;
use super::symbols::{self, Symbols};
use super::tree::Expression;
use super::{PlannedModule, Recorded, code, sensitive};
use crate::model::{Act, Address, Clouds, GrantingType, NotChecked, Plan, Renewal, Renewed, Scope, Step, Writing};

const MAKE_IT: &str =
    "`terraform plan -out=plan.bin && terraform show -json plan.bin > plan.json` makes the right file";

#[derive(Debug, thiserror::Error)]
pub enum PlanError {
    #[error("it is a binary plan; `terraform show -json FILE > plan.json` makes the right file")]
    Binary,
    #[error("it is a state, not a plan; {MAKE_IT}")]
    State,
    #[error("it is the log that `terraform plan -json` prints; {MAKE_IT}")]
    Log,
    #[error("it is not a plan in JSON (line {0}, column {1}); {MAKE_IT}")]
    Other(usize, usize),
    #[error("planning failed, so this plan cannot be applied and does not show what would happen")]
    Errored,
}

#[derive(Deserialize)]
struct Document<'a> {
    #[serde(rename = "@level")]
    level: Option<IgnoredAny>,
    version: Option<IgnoredAny>,
    format_version: Option<IgnoredAny>,
    planned_values: Option<IgnoredAny>,
    #[serde(default)]
    errored: bool,
    complete: Option<bool>,
    #[serde(borrow, default)]
    variables: Variables<'a>,
    #[serde(borrow)]
    prior_state: Option<Prior<'a>>,
    #[serde(borrow, default)]
    resource_changes: Vec<ResourceChange<'a>>,
    #[serde(default)]
    resource_drift: Vec<IgnoredAny>,
    #[serde(borrow, default)]
    configuration: Configuration<'a>,
}

#[derive(Deserialize)]
struct Prior<'a> {
    #[serde(borrow, default)]
    values: Values<'a>,
}

/// A plan that has been parsed. Its claims wait for an evaluation of its code, which needs the rest of it.
pub struct PlanFile<'a>(Document<'a>);

/// What an evaluation makes of a plan's resources.
pub trait InCode {
    /// The JSON of each argument that is known, or known in symbols.
    fn arguments(&self, address: &Address) -> Option<&BTreeMap<String, String>>;
    fn writing(&self, address: &Address, list: &str) -> Writing;
    /// Whether it rests on the plan's own references, and not on the source.
    fn is_guess(&self, address: &Address) -> bool;
}

impl<'a> PlanFile<'a> {
    pub fn text(bytes: &[u8]) -> Result<Cow<'_, str>, PlanError> {
        if bytes.starts_with(b"PK") { Err(PlanError::Binary) } else { Ok(encoding_rs::UTF_8.decode(bytes).0) }
    }

    pub fn parse(text: &'a str) -> Result<Self, PlanError> {
        // Only the first value, as a log has one a line.
        let document =
            serde_json::Deserializer::from_str(text).into_iter::<Document>().next().ok_or(PlanError::Other(1, 1))?;
        let document = document.map_err(|error| PlanError::Other(error.line(), error.column()))?;
        match document {
            Document { level: Some(_), .. } => Err(PlanError::Log),
            Document { errored: true, .. } => Err(PlanError::Errored),
            Document { planned_values: Some(_), .. } => Ok(Self(document)),
            Document { version: None, format_version: None, .. } => Err(PlanError::Other(1, 1)),
            _ => Err(PlanError::State),
        }
    }

    pub fn code(&self) -> PlannedModule {
        self.0.configuration.as_code()
    }

    pub fn variables(&self) -> impl Iterator<Item = (&String, Expression)> {
        let null = Expression { line: 0, form: super::tree::Form::Null };
        self.0.variables.iter().map(move |(name, variable)| (name, variable.value.map_or(null.clone(), code::constant)))
    }

    /// What there is after the apply, as far as the plan knows it.
    pub fn recorded(&self, clouds: Clouds) -> Recorded {
        let changed: HashSet<_> = self.0.changes().flat_map(ResourceChange::addresses).collect();
        let prior = self.0.prior_state.iter().flat_map(|prior| prior.values.with_data_sources());
        let untouched =
            prior.filter(|(instance, is_data_source)| *is_data_source || !changed.contains(&instance.address()));
        let kept = self.0.resource_changes.iter().filter(|change| change.is_kept());
        let mut recorded = Recorded::of_plan();
        for (instance, is_data_source) in untouched.chain(kept.map(|change| (change.instance(), !change.is_managed())))
        {
            recorded.add(&instance, is_data_source, clouds);
        }
        recorded
    }

    pub fn plan(&self, in_code: &dyn InCode, clouds: Clouds) -> Plan {
        plan(&self.0, in_code, clouds)
    }
}

impl Document<'_> {
    fn changes(&self) -> impl Iterator<Item = &ResourceChange<'_>> {
        self.resource_changes.iter().filter(|change| change.is_managed())
    }

    fn planned<'s>(&'s self, change: &'s ResourceChange, clouds: Clouds) -> Option<Planned<'s>> {
        let instance = change.instance();
        let inherited = clouds.provider_of(instance.r#type)?.inherited_arguments();
        change.planned(self.configuration.written(&instance.address(), &self.variables, inherited), inherited)
    }

    fn homes(&self, clouds: Clouds) -> Homes<'_> {
        let (mut clues, mut seen) = (Clues::default(), HashSet::new());
        let prior = self.prior_state.iter().flat_map(|prior| prior.values.instances());
        for resource in prior.chain(self.changes().map(ResourceChange::instance)).filter_map(|own| own.in_cloud(clouds))
        {
            let arguments = resource.provider.home_arguments();
            if arguments.is_empty() {
                continue;
            }
            let key = self.configuration.provider_key(&resource.instance.address());
            clues.add(key, resource, false);
            if self.configuration.is_repeated_provider(key) {
                clues.add_repeated(key);
            }
            for argument in if seen.insert(key) { arguments } else { &[] } {
                let value = self.configuration.provider_argument(key, argument, &self.variables);
                let clue = value.and_then(|value| resource.provider.clue_in_argument(argument, value.as_deref()));
                clue.into_iter().for_each(|clue| clues.add_clue(key, clue));
            }
        }
        clues.settle()
    }

    fn in_cloud<'s>(&self, instance: Instance<'s>, homes: &'s Homes, clouds: Clouds) -> Option<CloudInstance<'s>> {
        Some(instance.in_cloud(clouds)?.at(homes.of(self.configuration.provider_key(&instance.address()))))
    }

    /// Whether the code sets a list that may only mirror the cloud.
    fn writing(&self, change: &ResourceChange, r#type: &GrantingType, list: &str, in_code: &dyn InCode) -> Writing {
        let address = change.instance().address();
        let by_code = match self.configuration.sets(&address, list) {
            Some(false) if !r#type.blocks.contains(&list) => return Writing::LeftOut,
            _ if !in_code.is_guess(&address) => in_code.writing(&address, list),
            Some(true) => in_code.writing(&address, list),
            Some(false) if change.act() == Act::Create => Writing::LeftOut,
            _ => Writing::Unknown,
        };
        change.writing(list).or(by_code)
    }

    /// None for one with several instances.
    fn configuration_of(&self, address: &Address) -> Option<String> {
        Some(self.configuration.provider_key(address))
            .filter(|key| !key.is_empty() && !self.configuration.is_repeated_provider(key))
            .map(str::to_owned)
    }
}

fn plan(document: &Document, in_code: &dyn InCode, clouds: Clouds) -> Plan {
    let mut plan = Plan { is_partial: document.complete == Some(false), ..Plan::default() };
    if plan.is_partial {
        let why = "it is incomplete, as with -target or deferred changes";
        plan.not_checked.push(NotChecked::new("the rest of the plan", 1, why));
    }
    let homes = document.homes(clouds);
    plan.homes = homes.shown.iter().cloned().collect();
    add_changed_grants(document, &homes, in_code, clouds, &mut plan);
    add_untouched_grants(document, &homes, clouds, &mut plan);
    symbols::settle(&mut plan.steps, in_code);
    for step in &mut plan.steps {
        step.configuration = document.configuration_of(&step.address);
    }
    add_other_objects(document, clouds, &mut plan);
    add_deleted_roles(clouds, &mut plan);
    // The prior state holds what the plan imports.
    let imported = document.changes().filter(|change| change.is_imported()).count();
    let prior = document.prior_state.iter().flat_map(|prior| prior.values.instances()).count();
    let only_adds = document.changes().all(|change| change.act() == Act::Create || change.is_imported());
    plan.from_nothing = prior <= imported && only_adds && document.resource_drift.is_empty();
    plan
}

fn add_changed_grants(document: &Document, homes: &Homes, in_code: &dyn InCode, clouds: Clouds, plan: &mut Plan) {
    for change in document.changes() {
        let Some(resource) = document.in_cloud(change.instance(), homes, clouds) else { continue };
        let unfollowed = resource.provider.unfollowed(resource.instance.r#type);
        plan.unfollowed
            .extend(unfollowed.filter(|when| change.changes_access(*when)).map(|_| resource.instance.address()));
        plan.not_checked.extend(resource.blind_spots());
        let Some(r#type) = resource.granting_type() else { continue };
        // An object that leaves all of its lists out grants nothing.
        let is_left_out =
            |(list, _): &(&str, &str)| document.writing(change, r#type, list, in_code) == Writing::LeftOut;
        if r#type.is_object && r#type.lists.iter().all(is_left_out) {
            continue;
        }
        let (planned, symbols) = (document.planned(change, clouds), Symbols::of(&resource.instance.address(), in_code));
        let mut steps = change.steps(resource, planned.as_ref(), &symbols, clouds).unwrap_or_default();
        for step in &mut steps {
            step.writing = step.list().map_or(Writing::Written, |list| document.writing(change, r#type, list, in_code));
        }
        steps.retain(|step| step.writing != Writing::LeftOut);
        let is_unknown = |step: &Step| step.is_unknown() && (!step.open_ended || step.writing == Writing::Written);
        if steps.iter().any(is_unknown) {
            let why = "a value is not known until the apply";
            plan.not_checked.push(NotChecked::new(resource.instance.address().block().as_str(), 1, why));
        }
        let (values, claims) =
            (change.sensitive_values(), steps.iter().flat_map(|step| step.before.iter().chain(&step.after)));
        plan.sensitive.extend(sensitive::shown_in(&values, claims.map(|(scope, claim)| (scope, claim)), clouds));
        plan.sensitive.extend(values);
        plan.steps.extend(steps);
    }
}

/// What `-target` leaves out stays as it is.
fn add_untouched_grants(document: &Document, homes: &Homes, clouds: Clouds, plan: &mut Plan) {
    let changed: HashSet<_> = document.changes().flat_map(ResourceChange::addresses).collect();
    for instance in document.prior_state.iter().flat_map(|prior| prior.values.instances()) {
        let resource = document.in_cloud(instance, homes, clouds).filter(|resource| resource.granting_type().is_some());
        let Some(resource) = resource.filter(|_| !changed.contains(&instance.address())) else { continue };
        plan.sensitive.extend(sensitive::of_instance(&instance));
        let claims = resource.claims(instance.json(), &NO_DEFAULTS);
        let claims = claims.map_or(vec![None], |claims| claims.into_iter().map(Some).collect());
        let kept = |claim: Option<_>| Step {
            address: instance.address(),
            before: claim.clone(),
            after: claim,
            ..Step::default()
        };
        plan.steps.extend(claims.into_iter().map(kept));
    }
}

/// Resources make and delete scopes and principals too.
fn add_other_objects(document: &Document, clouds: Clouds, plan: &mut Plan) {
    let is_object =
        |change: &&ResourceChange| change.instance().in_cloud(clouds).is_none_or(|resource| resource.is_object());
    let others: Vec<_> = document.changes().filter(is_object).collect();
    let (mut objects, mut new_places, mut new_scopes) = (Objects::default(), HashSet::new(), Vec::new());
    for change in others.iter().filter(|change| !matches!(change.act(), Act::Destroy | Act::Forget)) {
        let instance = change.instance();
        objects.add_instance(&instance, clouds, || document.planned(change, clouds)?.identity());
        if !matches!(change.act(), Act::Keep | Act::Update)
            && let Some(resource) = instance.in_cloud(clouds)
            && let Some(planned) = document.planned(change, clouds).filter(Planned::knows_its_place)
        {
            let object = resource.provider.object(&resource.with(instance.json(), &planned.defaults()));
            new_places.extend(object.place);
            new_scopes.extend(object.scope);
        }
    }
    for change in others.iter().filter(|change| !change.instance().deposed) {
        let Some(old) = change.destroyed_object(clouds) else { continue };
        // A resource that is renamed with no `moved` block is destroyed at one address and created at another.
        if change.act() != Act::Destroy || old.place.is_some_and(|place| new_places.contains(&place)) {
            // A scope that is made anew exists now, so its policy can be read.
            new_scopes.retain(|new| old.scope.as_ref() != Some(new));
            let renewed =
                old.deleted_scopes.into_iter().map(Renewed::Scope).chain(old.principal.map(Renewed::Principal));
            let renewed = renewed.chain(old.holder.map(|(scope, member)| Renewed::Holder(scope, member)));
            plan.renewals.extend(renewed.map(|object| Renewal { address: change.instance().address(), object }));
        } else if let Some((scope, member)) = old.holder {
            plan.renewals
                .push(Renewal { address: change.instance().address(), object: Renewed::DeletedHolder(scope, member) });
        }
    }
    let is_new = |scope: &&Scope| new_scopes.iter().any(|new| clouds.of(scope).contains(new, scope));
    plan.creates = plan.steps.iter().flat_map(Step::scopes).filter(is_new).cloned().collect();
    plan.shared = objects.shared();
}

/// A custom role gives nothing once no resource of the plan defines it any more.
fn add_deleted_roles(clouds: Clouds, plan: &mut Plan) {
    let defining = |step: &Step| {
        let (scope, claim) = step.after.as_ref()?;
        (step.open_ended || !claim.declares.is_empty()).then(|| scope.clone())
    };
    let defined: HashSet<_> = plan.steps.iter().filter_map(defining).collect();
    for step in plan.steps.iter().filter(|step| step.destroys().is_some() || step.writes().is_some()) {
        let ended = step.before.iter().filter(|(scope, claim)| !claim.declares.is_empty() && !defined.contains(scope));
        let roles = ended.filter(|(_, claim)| step.destroys().is_none() || claim.takes_with_it(&claim.declares[0]));
        let roles = roles.filter_map(|(scope, _)| clouds.of(scope).role_that_is(scope));
        plan.renewals.extend(roles.map(|role| Renewal { address: step.address.clone(), object: Renewed::Role(role) }));
    }
}
