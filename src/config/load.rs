//! Reading the config from its file.

use std::collections::HashSet;
use std::path::Path;

use anyhow::{Context, anyhow, bail};
use serde::Deserialize;
use toml::Spanned;
use toml::de::{DeTable, Deserializer, Error};

use super::Config;
use crate::alert::Service;
use crate::backend::StateEntry;
use crate::cloud::Tables;

impl Config {
    /// Relative paths in the file are relative to its folder.
    pub fn load(path: &Path) -> anyhow::Result<Self> {
        let bytes = std::fs::read(path).with_context(|| format!("cannot read the config {}", path.display()))?;
        let (text, _, _) = encoding_rs::UTF_8.decode(&bytes);
        // The library's full message quotes the line, and a secret with it.
        let mut config = parse(&text).map_err(|error| {
            let before = text.get(..error.span().map_or(0, |span| span.start)).unwrap_or_default();
            let line = before.matches('\n').count() + 1;
            anyhow!(
                "{}, line {line}: {}{}",
                path.display(),
                without_values(error.message()),
                tables_of_clouds(&text, &error)
            )
        })?;
        let folder = path.parent().unwrap_or(Path::new(""));
        config.database.settle(folder);
        config.states.iter_mut().for_each(|state| state.settle(folder));
        config.repositories.iter_mut().for_each(|repository| repository.settle(folder));
        let destinations = [&mut config.slack, &mut config.webhook, &mut config.alertmanager].into_iter().flatten();
        destinations.for_each(|table| table.settle(folder));
        config.check().with_context(|| path.display().to_string())?;
        Ok(config)
    }

    fn check(&self) -> anyhow::Result<()> {
        let states = self.states.iter().map(StateEntry::name).map(|name| ("state".to_owned(), name));
        let destinations = self.destinations().map(|(service, table)| (service.to_string(), table.name.as_str()));
        let repositories = self.repositories.iter().map(|own| ("repository".to_owned(), own.name()));
        let mut seen = HashSet::new();
        if let Some((table, name)) =
            states.chain(repositories).chain(destinations).find(|named| !seen.insert(named.clone()))
        {
            bail!("two [[{table}]] tables are named `{name}`; give each a `name` of its own");
        }
        if self.destinations().any(|(service, table)| service != Service::Webhook && table.secret.is_some()) {
            bail!("only a [[webhook]] takes a secret");
        }
        Ok(())
    }
}

/// The clouds' tables are taken out and parsed apart, as serde cannot both flatten them and refuse unknown keys.
fn parse(text: &str) -> Result<Config, Error> {
    let mut rest = DeTable::parse(text)?;
    let clouds: DeTable = Tables::NAMES.iter().filter_map(|name| rest.get_mut().remove_entry(*name)).collect();
    let clouds = Tables::deserialize(Deserializer::from(Spanned::new(rest.span(), clouds)))?;
    Ok(Config { clouds, ..Config::deserialize(Deserializer::from(rest))? })
}

/// Completes the list of expected keys, where a key at the top of the file is unknown.
fn tables_of_clouds(text: &str, error: &Error) -> String {
    let is_at_the_top =
        DeTable::parse(text).is_ok_and(|top| top.get_ref().keys().any(|key| Some(key.span()) == error.span()));
    Tables::NAMES.iter().filter(|_| is_at_the_top).map(|name| format!(", `{name}`")).collect()
}

/// serde quotes the value that it did not expect, and a secret in the wrong place is such a value. A short word in small
/// letters is a mistyped key or choice, and stays.
fn without_values(message: &str) -> String {
    let (found, expected) = message.split_at(message.rfind(", expected").unwrap_or(message.len()));
    let is_quote = |c: char| c == '"' || c == '`';
    let (Some(start), Some(end)) = (found.find(is_quote), found.rfind(is_quote)) else { return message.to_owned() };
    let is_word = |text: &str| text.len() <= 24 && text.bytes().all(|b| b.is_ascii_lowercase() || b"_-".contains(&b));
    let may_be_secret = found.starts_with("invalid type")
        || found.starts_with("invalid value")
        || (found.starts_with("unknown") && !found.get(start + 1..end).is_some_and(is_word));
    if may_be_secret { format!("{}{expected}", found[..start].trim_end()) } else { message.to_owned() }
}
