//! A plan, as `terraform show -json` prints it.

use std::collections::HashSet;

use serde::Deserialize;
use serde::de::IgnoredAny;

use super::change::ResourceChange;
use super::configuration::{Configuration, Variables};
use super::instance::NO_DEFAULTS;
use super::planned::Planned;
use super::sensitive;
use super::shared::Objects;
use super::show::Values;
use crate::model::{Act, Dialects, NotChecked, Plan, Renewal, Renewed, Scope, Step};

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
}

fn plan(document: &Document, dialects: Dialects) -> Plan {
    let mut plan = Plan { is_partial: document.complete == Some(false), ..Plan::default() };
    if plan.is_partial {
        let why = "it is incomplete, as with -target or deferred changes";
        plan.not_checked.push(NotChecked::new("the rest of the plan", 1, why));
    }
    add_changed_grants(document, dialects, &mut plan);
    add_untouched_grants(document, dialects, &mut plan);
    add_other_objects(document, dialects, &mut plan);
    // The prior state holds what the plan imports.
    let imported = document.changes().filter(|change| change.is_imported()).count();
    let prior = document.prior_state.iter().flat_map(|prior| prior.values.instances()).count();
    plan.from_nothing = prior <= imported && document.resource_drift.is_empty();
    plan
}

fn add_changed_grants(document: &Document, dialects: Dialects, plan: &mut Plan) {
    for change in document.changes() {
        let Some(resource) = change.instance().in_cloud(dialects).filter(|resource| resource.granting_type().is_some())
        else {
            continue;
        };
        let steps = change.steps(document.planned(change, dialects).as_ref(), dialects).unwrap_or_default();
        let is_unknown =
            |step: &Step| step.open_ended || (step.after.is_none() && !matches!(step.act, Act::Destroy | Act::Forget));
        if steps.first().is_some_and(is_unknown) {
            let why = "a value is not known until the apply";
            plan.not_checked.push(NotChecked::new(resource.instance.address().block().as_str(), 1, why));
        }
        plan.not_checked.extend(resource.unread_family());
        plan.sensitive.extend(change.sensitive_values());
        plan.steps.extend(steps);
    }
}

/// What `-target` leaves out stays as it is.
fn add_untouched_grants(document: &Document, dialects: Dialects, plan: &mut Plan) {
    let changed: HashSet<_> = document.changes().flat_map(ResourceChange::addresses).collect();
    for (instance, marks) in document.prior_state.iter().flat_map(|prior| prior.values.marked_instances()) {
        let resource = instance.in_cloud(dialects).filter(|resource| resource.granting_type().is_some());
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
        }));
    }
}

/// Resources that grant nothing still make and delete scopes and principals.
fn add_other_objects(document: &Document, dialects: Dialects, plan: &mut Plan) {
    let grants_nothing = |change: &&ResourceChange| {
        change.instance().in_cloud(dialects).is_none_or(|resource| resource.granting_type().is_none())
    };
    let others: Vec<_> = document.changes().filter(grants_nothing).collect();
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
            plan.renewals.extend(renewed.map(|object| Renewal { address: change.instance().address(), object }));
        }
    }
    let is_new = |scope: &&Scope| new_scopes.iter().any(|new| dialects.of(scope).contains(new, scope));
    plan.creates = plan.steps.iter().flat_map(Step::scopes).filter(is_new).cloned().collect();
    plan.shared = objects.shared();
}
