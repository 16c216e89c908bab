//! The address of a resource instance, from the pieces that a state has.

use serde::Deserialize;
use serde::de::IgnoredAny;

use super::quoted;
use crate::model::Address;

/// An instance's key under `count` or `for_each`.
#[derive(Deserialize)]
#[serde(untagged)]
pub enum Key {
    // Each kind that is tried in vain costs an error, and this one is the most common.
    Name(String),
    Index(u64),
    /// Terraform writes no other kind, but one odd key must not cost the whole state.
    Other(IgnoredAny),
}

pub fn address(module: &str, r#type: &str, name: &str, key: Option<&Key>) -> Address {
    let dot = if module.is_empty() { "" } else { "." };
    let key = match key {
        None => String::new(),
        Some(Key::Index(index)) => format!("[{index}]"),
        Some(Key::Other(_)) => "[?]".to_owned(),
        Some(Key::Name(name)) => format!("[{}]", quoted(name)),
    };
    Address::new(&format!("{module}{dot}{type}.{name}{key}"))
}

/// From `provider["HOST/NAMESPACE/NAME"].alias`, what to write after `provider =`. None for the one that is `usual`.
pub fn provider_argument(spelled: &str, usual: &str) -> Result<Option<String>, &'static str> {
    let Some((source, alias)) = spelled.rsplit("provider[").next().and_then(|rest| rest.split_once("\"]")) else {
        return Ok(None);
    };
    let argument = format!("{}{alias}", source.rsplit('/').next().unwrap_or_default());
    if !Address::new(&argument).is_well_formed() {
        return Err("has a provider that Terraform would not take");
    }
    Ok(Some(argument).filter(|argument| argument != usual))
}
