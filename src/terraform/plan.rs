//! A plan, as `terraform show -json` prints it.

use std::collections::HashSet;

use serde::Deserialize;
use serde::de::IgnoredAny;
use serde_json::value::RawValue;

use super::address::Key;
use super::configuration::{Configuration, Variables};
use super::instance::{Instance, Objects};
use super::planned::{Arguments, Planned};
use super::show::Values;
use crate::model::{Act, NotChecked, Plan, Scope, Step};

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
    resource_changes: Vec<Resource<'a>>,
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

#[derive(Deserialize)]
struct Resource<'a> {
    previous_address: Option<String>,
    #[serde(default)]
    module_address: String,
    mode: String,
    r#type: String,
    name: String,
    index: Option<Key>,
    deposed: Option<IgnoredAny>,
    action_reason: Option<String>,
    #[serde(borrow)]
    change: Change<'a>,
}

#[derive(Deserialize)]
struct Change<'a> {
    actions: Vec<String>,
    #[serde(borrow)]
    before: Option<&'a RawValue>,
    #[serde(borrow)]
    after: Option<&'a RawValue>,
    #[serde(borrow)]
    after_unknown: Option<&'a RawValue>,
    #[serde(default)]
    replace_paths: Vec<Vec<Key>>,
}

impl Resource<'_> {
    fn instance(&self) -> Instance<'_> {
        let (module, key, attributes) =
            (&self.module_address, self.index.as_ref(), self.change.after.or(self.change.before));
        Instance {
            module,
            r#type: &self.r#type,
            name: &self.name,
            key,
            deposed: self.deposed.is_some(),
            provider: "",
            attributes,
        }
    }

    fn act(&self) -> Act {
        let has = |action: &str| self.change.actions.iter().any(|own| own == action);
        let paths = &self.change.replace_paths;
        let is_spelling =
            |path: &Vec<Key>| matches!(&path[..], [Key::Name(name)] if name == "scope" || name == "role_definition_id");
        let is_asked_for =
            matches!(self.action_reason.as_deref(), Some("replace_by_request" | "replace_because_tainted"));
        match (has("create"), has("delete")) {
            (true, true) if !paths.is_empty() && paths.iter().all(is_spelling) && !is_asked_for => Act::Respell,
            (true, true) if self.change.actions[0] == "create" => Act::ReplaceCreatingFirst,
            (true, true) => Act::Replace,
            (true, false) => Act::Create,
            (false, true) => Act::Destroy,
            _ if has("forget") => Act::Forget,
            _ if has("update") => Act::Update,
            _ => Act::Keep,
        }
    }
}

pub fn parse_plan(bytes: &[u8]) -> Result<Plan, PlanError> {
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
        Document { planned_values: Some(_), .. } => Ok(plan(&document)),
        Document { version: None, format_version: None, .. } => Err(PlanError::Other(1, 1)),
        _ => Err(PlanError::State),
    }
}

fn plan(document: &Document) -> Plan {
    let prior: Vec<_> = document.prior_state.iter().flat_map(|prior| prior.values.instances()).collect();
    let mut plan = Plan { from_nothing: prior.is_empty() && document.resource_drift.is_empty(), ..Plan::default() };
    let (mut objects, mut new_names, mut changed) = (Objects::default(), HashSet::new(), HashSet::new());
    for resource in document.resource_changes.iter().filter(|resource| resource.mode != "data") {
        let (instance, act) = (resource.instance(), resource.act());
        let address = instance.address();
        changed.extend([address.to_string()].into_iter().chain(resource.previous_address.clone()));
        let planned = || {
            let written = document.configuration.written(&address, &document.variables);
            Planned::new(resource.change.after, resource.change.after_unknown, written)
        };
        if instance.grants_something() {
            let step = step(&instance, act, resource.change.before, planned());
            if step.open_ended || (step.after.is_none() && !matches!(act, Act::Destroy | Act::Forget)) {
                plan.not_checked.push(NotChecked::new(
                    address.block().as_str(),
                    1,
                    "a value is not known until the apply",
                ));
            }
            plan.not_checked.extend(instance.unread_family());
            plan.steps.push(step);
            continue;
        }
        if act == Act::Create && resource.r#type.starts_with("google_") {
            new_names.extend(planned().into_iter().flat_map(|planned| planned.names()));
        }
        if !matches!(act, Act::Destroy | Act::Forget) {
            objects.add(&instance, || planned()?.identity());
        }
    }
    // What `-target` leaves out stays as it is.
    for instance in prior.iter().filter(|own| own.grants_something() && !changed.contains(own.address().as_str())) {
        let claim = instance.attributes.and_then(|attributes| instance.claim(attributes.get()).ok());
        plan.steps.push(Step {
            address: instance.address(),
            act: Act::Keep,
            before: claim.clone(),
            after: claim,
            open_ended: false,
        });
    }
    if document.complete == Some(false) {
        plan.not_checked.push(NotChecked::new(
            "the rest of the plan",
            1,
            "it is incomplete, as with -target or deferred changes",
        ));
    }
    let is_new = |scope: &&Scope| {
        let name = scope.as_str().rsplit('/').next().and_then(|name| name.split('@').next());
        name.into_iter().chain(scope.project()).any(|name| new_names.contains(name))
    };
    plan.creates = plan.steps.iter().flat_map(Step::scopes).filter(is_new).cloned().collect();
    Plan { shared: objects.shared(), ..plan }
}

fn step(instance: &Instance, act: Act, before: Option<&RawValue>, after: Option<Planned>) -> Step {
    let open_ended = after.as_ref().is_some_and(Planned::is_open_ended);
    let earlier: Arguments = before.and_then(|before| serde_json::from_str(before.get()).ok()).unwrap_or_default();
    let provider = after.as_ref().and_then(Planned::provider);
    let mut after = after.and_then(|planned| instance.claim(&planned.known(&earlier)?).ok());
    let before = before.and_then(|before| instance.claim(before.get()).ok());
    if let Some((_, claim)) = &mut after {
        claim.spelling.iter_mut().for_each(|spelling| spelling.provider.clone_from(&provider));
        // A replacement knows its role only by name, and the old object has the id.
        if let Some((_, old)) =
            before.as_ref().filter(|(_, old)| old.role_name().is_some() && old.role_name() == claim.role_name())
        {
            claim.declares.iter_mut().zip(&old.declares).for_each(|(new, old)| new.role = old.role.clone());
        }
    }
    let same_grant =
        before.as_ref().zip(after.as_ref()).is_some_and(|(a, b)| (&a.0, &a.1.declares) == (&b.0, &b.1.declares));
    Step {
        address: instance.address(),
        act: if act == Act::Respell && !same_grant { Act::Replace } else { act },
        before,
        after,
        open_ended,
    }
}
