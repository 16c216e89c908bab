//! State format 4, and the same as `terraform show -json` prints it.

use std::borrow::Cow;

use serde::Deserialize;
use serde::de::IgnoredAny;
use serde_json::error::Category;
use serde_json::value::RawValue;

use super::StateSnapshot;
use super::address::Key;
use super::fields::Fields;
use super::homes::Clues;
use super::instance::{Instance, NO_DEFAULTS};
use super::recorded::Recorded;
use super::sensitive;
use super::shared::Objects;
use super::show::Values;
use crate::model::{Clouds, NotChecked};

#[derive(Debug, PartialEq, thiserror::Error)]
pub enum StateError {
    #[error("it is empty; an apply may be writing it")]
    Empty,
    #[error("it is cut short at line {0}; an apply may be writing it")]
    CutShort(usize),
    #[error("it is not a Terraform state: invalid JSON at line {0}, column {1}")]
    NotJson(usize, usize),
    #[error("it is not a Terraform state: unexpected JSON at line {0}, column {1}")]
    Shape(usize, usize),
    #[error("it is not a Terraform state: it has no `{0}`")]
    Lacks(&'static str),
    #[error("it is not text in UTF-8 or UTF-16, so not a Terraform state")]
    NotText,
    #[error("it is encrypted by OpenTofu; pipe it in decrypted: `tofu state pull | flapwatch scan --state -`")]
    Encrypted,
    #[error("it is a plan, not a state")]
    Plan,
    #[error("it holds backend settings, not a state; `terraform state pull` prints the state")]
    BackendSettings,
    #[error("it is in state format {0}, and only format 4 (Terraform 0.12 and later) is read")]
    Format(u64),
}

/// serde's own messages quote values, which may be secrets.
impl From<serde_json::Error> for StateError {
    fn from(error: serde_json::Error) -> Self {
        match error.classify() {
            Category::Eof => Self::CutShort(error.line()),
            Category::Data => Self::Shape(error.line(), error.column()),
            Category::Syntax | Category::Io => Self::NotJson(error.line(), error.column()),
        }
    }
}

#[derive(Deserialize)]
struct State<'a> {
    version: Option<u64>,
    serial: Option<u64>,
    lineage: Option<String>,
    #[serde(borrow)]
    resources: Option<Vec<Block<'a>>>,
    encryption_version: Option<IgnoredAny>,
    backend: Option<IgnoredAny>,
    format_version: Option<IgnoredAny>,
    #[serde(borrow)]
    values: Option<Values<'a>>,
    planned_values: Option<IgnoredAny>,
}

#[derive(Deserialize)]
struct Block<'a> {
    module: Option<String>,
    #[serde(borrow, default)]
    mode: Cow<'a, str>,
    #[serde(borrow)]
    r#type: Cow<'a, str>,
    #[serde(borrow)]
    name: Cow<'a, str>,
    #[serde(borrow, default)]
    provider: Cow<'a, str>,
    #[serde(borrow)]
    instances: Option<Vec<Object<'a>>>,
}

#[derive(Deserialize)]
struct Object<'a> {
    index_key: Option<Key>,
    deposed: Option<IgnoredAny>,
    #[serde(borrow)]
    attributes: Option<&'a RawValue>,
    #[serde(borrow)]
    identity: Option<&'a RawValue>,
    #[serde(borrow)]
    sensitive_attributes: Option<&'a RawValue>,
    /// OpenTofu has it here for a provider with `for_each`.
    provider: Option<String>,
}

pub fn parse_state(bytes: &[u8], clouds: Clouds) -> Result<StateSnapshot, StateError> {
    let (text, _, malformed) = encoding_rs::UTF_8.decode(bytes);
    if text.trim().is_empty() {
        return Err(StateError::Empty);
    }
    let state: State = match serde_json::from_str(&text) {
        Err(error) if error.is_eof() || !malformed => return Err(error.into()),
        Ok(state) if !malformed => state,
        _ => return Err(StateError::NotText),
    };
    match state.version {
        _ if state.encryption_version.is_some() => return Err(StateError::Encrypted),
        _ if state.planned_values.is_some() => return Err(StateError::Plan),
        Some(3) if state.backend.is_some() => return Err(StateError::BackendSettings),
        Some(4) => {}
        Some(other) => return Err(StateError::Format(other)),
        None if state.format_version.is_some() => {
            let values = state.values.unwrap_or_default();
            return Ok(snapshot(|| values.instances(), std::iter::empty(), Clues::of_any_provider(), clouds));
        }
        None => return Err(StateError::Lacks("version")),
    }
    let blocks = state.resources.ok_or(StateError::Lacks("resources"))?;
    let instances =
        |of_data: bool| blocks.iter().filter(move |block| (block.mode == "data") == of_data).flat_map(Block::instances);
    Ok(StateSnapshot {
        lineage: state.lineage.unwrap_or_default(),
        serial: state.serial.unwrap_or_default(),
        ..snapshot(|| instances(false), instances(true), Clues::default(), clouds)
    })
}

/// For a state that parses.
pub fn recorded_in(bytes: &[u8], clouds: Clouds) -> Recorded {
    let (text, mut recorded) = (encoding_rs::UTF_8.decode(bytes).0, Recorded::default());
    let Ok(State { resources, values, .. }) = serde_json::from_str(&text) else { return recorded };
    let in_blocks =
        resources.iter().flatten().flat_map(|block| block.instances().map(|own| (own, block.mode == "data")));
    for (instance, is_data_source) in in_blocks.chain(values.iter().flat_map(Values::with_data_sources)) {
        if !instance.deposed {
            recorded.add(&instance, is_data_source, clouds);
        }
    }
    recorded
}

impl Block<'_> {
    fn instances(&self) -> impl Iterator<Item = Instance<'_>> {
        self.instances.iter().flatten().map(|object| Instance {
            module: self.module.as_deref().unwrap_or_default(),
            r#type: &self.r#type,
            name: &self.name,
            key: object.index_key.as_ref(),
            deposed: object.deposed.is_some(),
            provider: object.provider.as_deref().unwrap_or(&self.provider),
            attributes: object.attributes,
            identity: object.identity,
            marks: object.sensitive_attributes,
        })
    }
}

fn snapshot<'a, I: Iterator<Item = Instance<'a>>>(
    managed: impl Fn() -> I,
    data_sources: impl Iterator<Item = Instance<'a>>,
    mut clues: Clues<'a>,
    clouds: Clouds,
) -> StateSnapshot {
    let mut snapshot = StateSnapshot::default();
    for (instance, is_data_source) in managed().map(|own| (own, false)).chain(data_sources.map(|own| (own, true))) {
        let Some(resource) = instance.in_cloud(clouds) else { continue };
        clues.add(instance.provider, resource, is_data_source);
        snapshot.principals.extend(resource.provider.principal_name(&resource.with(instance.json(), &NO_DEFAULTS)));
    }
    let (homes, mut objects) = (clues.settle(), Objects::default());
    for instance in managed() {
        let in_cloud = instance.in_cloud(clouds).map(|resource| resource.at(homes.of(instance.provider)));
        if in_cloud.is_none_or(|resource| resource.is_object()) {
            objects.add_instance(&instance, clouds, || Fields::new(instance.json()).identity(instance.r#type));
        }
        let Some(resource) = in_cloud else { continue };
        let (holding, marked) = (resource.holding(), || sensitive::of_instance(&instance));
        if let Some((scope, claim)) = &holding {
            snapshot.sensitive.extend(sensitive::shown_in(&marked(), [(scope, claim)].into_iter(), clouds));
        }
        snapshot.holdings.extend(holding);
        let account = resource.provider.account(&resource.with(instance.json(), &NO_DEFAULTS));
        snapshot.sensitive.extend(account.iter().flat_map(|_| sensitive::tags_of(&instance)));
        snapshot.accounts.extend(account.filter(|_| !instance.deposed));
        if resource.granting_type().is_none() {
            snapshot.aliases.extend(resource.provider.alias(&resource.with(instance.json(), &NO_DEFAULTS)));
            snapshot.not_checked.extend(resource.blind_spots());
            continue;
        }
        match resource.claims(instance.json(), &NO_DEFAULTS) {
            Ok(claims) => {
                snapshot.sensitive.extend(sensitive::shown_in(
                    &marked(),
                    claims.iter().map(|(scope, claim)| (scope, claim)),
                    clouds,
                ));
                claims.into_iter().for_each(|(scope, claim)| snapshot.claims.entry(scope).or_default().push(claim));
                snapshot.not_checked.extend(resource.blind_spots());
            }
            Err(fault) => {
                let address = instance.address();
                snapshot.not_checked.push(NotChecked::new(address.block().as_str(), 1, &format!("it {fault}")));
                snapshot.odd.push(address);
                // The cloud may still show its member. Any other value may be a password, and is not kept.
                snapshot
                    .sensitive
                    .extend(marked().into_iter().filter(|value| value.contains('@') && !value.contains('/')));
            }
        }
    }
    snapshot.claims.values_mut().for_each(|claims| claims.sort());
    StateSnapshot {
        not_checked: NotChecked::sum(snapshot.not_checked),
        shared: objects.shared(),
        homes: homes.shown,
        ..snapshot
    }
}
