//! State format 4.

use std::borrow::Cow;

use serde::Deserialize;
use serde::de::IgnoredAny;
use serde_json::error::Category;
use serde_json::value::RawValue;

use super::StateSnapshot;
use super::address::{Key, address};
use super::google::IamType;
use crate::model::{Address, NotChecked};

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
    #[error("it is encrypted by OpenTofu; `tofu state pull` prints it decrypted")]
    Encrypted,
    #[error("it holds backend settings, not a state; `terraform state pull` prints the state")]
    BackendSettings,
    #[error("it is in state format {0}, and only format 4 (Terraform 0.12 and later) is read")]
    Format(u64),
    #[error("{0} {1}")]
    Resource(Address, &'static str),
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
}

#[derive(Deserialize)]
struct Block<'a> {
    module: Option<String>,
    #[serde(borrow)]
    mode: Cow<'a, str>,
    #[serde(borrow)]
    r#type: Cow<'a, str>,
    #[serde(borrow)]
    name: Cow<'a, str>,
    #[serde(borrow)]
    instances: Vec<Instance<'a>>,
}

#[derive(Deserialize)]
struct Instance<'a> {
    index_key: Option<Key>,
    deposed: Option<IgnoredAny>,
    #[serde(borrow)]
    attributes: Option<&'a RawValue>,
}

pub fn parse_state(bytes: &[u8]) -> Result<StateSnapshot, StateError> {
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
        Some(3) if state.backend.is_some() => return Err(StateError::BackendSettings),
        Some(4) => {}
        Some(other) => return Err(StateError::Format(other)),
        None => return Err(StateError::Lacks("version")),
    }
    let blocks = state.resources.ok_or(StateError::Lacks("resources"))?;
    let mut snapshot = StateSnapshot {
        lineage: state.lineage.unwrap_or_default(),
        serial: state.serial.unwrap_or_default(),
        ..StateSnapshot::default()
    };
    for block in blocks.iter().filter(|block| block.mode == "managed") {
        read_block(block, &mut snapshot)?;
    }
    snapshot.claims.values_mut().for_each(|claims| claims.sort());
    snapshot.not_checked = NotChecked::sum(snapshot.not_checked);
    Ok(snapshot)
}

fn read_block(block: &Block, snapshot: &mut StateSnapshot) -> Result<(), StateError> {
    let Some(iam) = IamType::of(&block.r#type) else {
        if block.r#type == "azurerm_role_assignment" {
            snapshot.not_checked.push(NotChecked::new(&block.r#type, block.instances.len(), "Azure is not read"));
        }
        return Ok(());
    };
    for instance in &block.instances {
        let address = address(block.module.as_deref(), &block.r#type, &block.name, instance.index_key.as_ref());
        let claim = instance
            .attributes
            .ok_or("has no attributes; one apply with a current Terraform rewrites it")
            .and_then(|raw| serde_json::from_str(raw.get()).or(Err("has an attribute of the wrong type")))
            .and_then(|attributes| iam.claim(address.clone(), &attributes));
        let (scope, mut claim) = match claim {
            Ok(claim) => claim,
            Err(fault) if iam.has_live_reader() => return Err(StateError::Resource(address, fault)),
            // A future type may only look like IAM by its name.
            Err(fault) => {
                snapshot.not_checked.push(NotChecked::new(&block.r#type, 1, fault));
                continue;
            }
        };
        if instance.deposed.is_some() {
            (claim.deposed, claim.territory) = (true, None);
        }
        if !iam.has_live_reader() {
            let why = "no live reader; conflicts are still found";
            snapshot.not_checked.push(NotChecked::new(iam.family, 1, why));
        }
        snapshot.claims.entry(scope).or_default().push(claim);
    }
    Ok(())
}
