//! A plan, as `terraform show -json` prints it.

use std::collections::HashSet;

use serde::Deserialize;
use serde::de::IgnoredAny;

use super::change::ResourceChange;
use super::configuration::{Configuration, Variables};
use super::homes::{Clues, Homes};
use super::instance::{CloudInstance, Instance, NO_DEFAULTS};
use super::planned::Planned;
use super::shared::Objects;
use super::show::Values;
use super::{sensitive, writing};
use crate::model::{Act, Dialects, GrantingType, NotChecked, Plan, Renewal, Renewed, Scope, Step, Writing};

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

pub fn parse_plan(bytes: &[u8], dialects: Dialects) -> Result<Plan, PlanError> {
    if bytes.starts_with(b"PK") {
        return Err(PlanError::Binary);
    }
    let (text, _, _) = encoding_rs::UTF_8.decode(bytes);
    // Only the first value, as a log has one a line.
    let document =
        serde_json::Deserializer::from_str(&text).into_iter::<Document>().next().ok_or(PlanError::Other(1, 1))?;
    let document = document.map_err(|error| PlanError::Other(error.line(), error.column()))?;
    match document {
        Document { level: Some(_), .. } => Err(PlanError::Log),
        Document { errored: true, .. } => Err(PlanError::Errored),
        Document { planned_values: Some(_), .. } => Ok(plan(&document, dialects)),
        Document { version: None, format_version: None, .. } => Err(PlanError::Other(1, 1)),
        _ => Err(PlanError::State),
    }
}

impl Document<'_> {
    fn changes(&self) -> impl Iterator<Item = &ResourceChange<'_>> {
        self.resource_changes.iter().filter(|change| change.is_managed())
    }

    fn planned<'s>(&'s self, change: &'s ResourceChange, dialects: Dialects) -> Option<Planned<'s>> {
        let instance = change.instance();
        let inherited = dialects.provider_of(instance.r#type)?.inherited_arguments();
        change.planned(self.configuration.written(&instance.address(), &self.variables, inherited), inherited)
    }

    fn homes(&self, dialects: Dialects) -> Homes<'_> {
        let (mut clues, mut seen) = (Clues::default(), HashSet::new());
        let prior = self.prior_state.iter().flat_map(|prior| prior.values.instances());
        for resource in
            prior.chain(self.changes().map(ResourceChange::instance)).filter_map(|own| own.in_cloud(dialects))
        {
            let arguments = resource.provider.home_arguments();
            if arguments.is_empty() {
                continue;
            }
            let key = self.configuration.provider_key(&resource.instance.address());
            clues.add(key, resource, false);
            for argument in if seen.insert(key) { arguments } else { &[] } {
                let value = self.configuration.provider_argument(key, argument, &self.variables);
                let clue = value.and_then(|value| resource.provider.clue_in_argument(argument, value.as_deref()));
                clue.into_iter().for_each(|clue| clues.add_clue(key, clue));
            }
        }
        clues.settle()
    }

    fn in_cloud<'s>(&self, instance: Instance<'s>, homes: &'s Homes, dialects: Dialects) -> Option<CloudInstance<'s>> {
        Some(instance.in_cloud(dialects)?.at(homes.of(self.configuration.provider_key(&instance.address()))))
    }

    /// Whether the code sets a list that may only mirror the cloud.
    fn writing(&self, change: &ResourceChange, r#type: &GrantingType, list: &str) -> Writing {
        let in_code = match self.configuration.argument(&change.instance().address(), list) {
            Some((Some(written), calls)) => writing::of_expression(written, &calls, &self.variables),
            Some((None, _)) if !r#type.blocks.contains(&list) => return Writing::LeftOut,
            Some((None, _)) if change.act() == Act::Create => Writing::LeftOut,
            _ => Writing::Unknown,
        };
        change.writing(list).or(in_code)
    }
}

fn plan(document: &Document, dialects: Dialects) -> Plan {
    let mut plan = Plan { is_partial: document.complete == Some(false), ..Plan::default() };
    if plan.is_partial {
        let why = "it is incomplete, as with -target or deferred changes";
        plan.not_checked.push(NotChecked::new("the rest of the plan", 1, why));
    }
    let homes = document.homes(dialects);
    plan.homes = homes.shown.iter().cloned().collect();
    add_changed_grants(document, &homes, dialects, &mut plan);
    add_untouched_grants(document, &homes, dialects, &mut plan);
    add_other_objects(document, dialects, &mut plan);
    // The prior state holds what the plan imports.
    let imported = document.changes().filter(|change| change.is_imported()).count();
    let prior = document.prior_state.iter().flat_map(|prior| prior.values.instances()).count();
    plan.from_nothing = prior <= imported && document.resource_drift.is_empty();
    plan
}

fn add_changed_grants(document: &Document, homes: &Homes, dialects: Dialects, plan: &mut Plan) {
    for change in document.changes() {
        let Some(resource) = document.in_cloud(change.instance(), homes, dialects) else { continue };
        let Some(r#type) = resource.granting_type() else {
            plan.not_checked.extend(resource.blind_spot());
            continue;
        };
        // An object that leaves all of its lists out grants nothing.
        let is_left_out = |(list, _): &(&str, &str)| document.writing(change, r#type, list) == Writing::LeftOut;
        if r#type.is_object && r#type.lists.iter().all(is_left_out) {
            continue;
        }
        let mut steps =
            change.steps(resource, document.planned(change, dialects).as_ref(), dialects).unwrap_or_default();
        for step in &mut steps {
            step.writing = step.list().map_or(Writing::Written, |list| document.writing(change, r#type, list));
        }
        steps.retain(|step| step.writing != Writing::LeftOut);
        let is_unknown = |step: &Step| {
            (step.open_ended && step.writing == Writing::Written)
                || (step.after.is_none() && !matches!(step.act, Act::Destroy | Act::Forget))
        };
        if steps.iter().any(is_unknown) {
            let why = "a value is not known until the apply";
            plan.not_checked.push(NotChecked::new(resource.instance.address().block().as_str(), 1, why));
        }
        plan.not_checked.extend(resource.blind_spot());
        plan.sensitive.extend(change.sensitive_values());
        plan.steps.extend(steps);
    }
}

/// What `-target` leaves out stays as it is.
fn add_untouched_grants(document: &Document, homes: &Homes, dialects: Dialects, plan: &mut Plan) {
    let changed: HashSet<_> = document.changes().flat_map(ResourceChange::addresses).collect();
    for (instance, marks) in document.prior_state.iter().flat_map(|prior| prior.values.marked_instances()) {
        let resource =
            document.in_cloud(instance, homes, dialects).filter(|resource| resource.granting_type().is_some());
        let Some(resource) = resource.filter(|_| !changed.contains(&instance.address())) else { continue };
        plan.sensitive.extend(sensitive::values(instance.attributes, marks));
        let claims = resource.claims(instance.json(), &NO_DEFAULTS);
        let claims = claims.map_or(vec![None], |claims| claims.into_iter().map(Some).collect());
        plan.steps.extend(claims.into_iter().map(|claim| Step {
            address: instance.address(),
            act: Act::Keep,
            before: claim.clone(),
            after: claim,
            open_ended: false,
            is_imported: false,
            respelled: Vec::new(),
            writing: Writing::Unknown,
        }));
    }
}

/// Resources make and delete scopes and principals too.
fn add_other_objects(document: &Document, dialects: Dialects, plan: &mut Plan) {
    let is_object =
        |change: &&ResourceChange| change.instance().in_cloud(dialects).is_none_or(|resource| resource.is_object());
    let others: Vec<_> = document.changes().filter(is_object).collect();
    let (mut objects, mut new_places, mut new_scopes) = (Objects::default(), HashSet::new(), Vec::new());
    for change in others.iter().filter(|change| !matches!(change.act(), Act::Destroy | Act::Forget)) {
        let instance = change.instance();
        objects.add(&instance, dialects, || document.planned(change, dialects)?.identity());
        if !matches!(change.act(), Act::Keep | Act::Update)
            && let Some(resource) = instance.in_cloud(dialects)
            && let Some(planned) = document.planned(change, dialects).filter(Planned::knows_its_place)
        {
            let object = resource.provider.object(&resource.with(instance.json(), &planned.defaults()));
            new_places.extend(object.place);
            new_scopes.extend(object.scope);
        }
    }
    for change in others.iter().filter(|change| !change.instance().deposed) {
        let Some(old) = change.destroyed_object(dialects) else { continue };
        // A resource that is renamed with no `moved` block is destroyed at one address and created at another.
        if change.act() != Act::Destroy || old.place.is_some_and(|place| new_places.contains(&place)) {
            // A scope that is made anew exists now, so its policy can be read.
            new_scopes.retain(|new| old.scope.as_ref() != Some(new));
            let renewed =
                old.deleted_scopes.into_iter().map(Renewed::Scope).chain(old.principal.map(Renewed::Principal));
            let renewed = renewed.chain(old.holder.map(|(scope, member)| Renewed::Holder(scope, member)));
            plan.renewals.extend(renewed.map(|object| Renewal { address: change.instance().address(), object }));
        }
    }
    let is_new = |scope: &&Scope| new_scopes.iter().any(|new| dialects.of(scope).contains(new, scope));
    plan.creates = plan.steps.iter().flat_map(Step::scopes).filter(is_new).cloned().collect();
    plan.shared = objects.shared();
}
