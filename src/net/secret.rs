//! Secrets, and the environment variables and files that hold them.

use std::path::{Path, PathBuf};

use anyhow::Context;
use secrecy::SecretString;

/// Where a secret is. It is fetched only by the command that uses it.
#[derive(Clone, Debug)]
pub enum Secret {
    Inline(SecretString),
    Env(String),
    File(PathBuf),
}

impl Secret {
    /// From the keys `KEY`, `KEY_env` and `KEY_file`.
    pub fn of(
        key: &str,
        inline: Option<SecretString>,
        env: Option<String>,
        file: Option<PathBuf>,
    ) -> Result<Option<Self>, String> {
        // The message about an unset variable or a missing file would print it.
        if env.as_ref().is_some_and(|name| !name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_')) {
            return Err(format!("`{key}_env` takes the name of an environment variable, not the value"));
        } else if file.as_ref().is_some_and(|path| path.to_string_lossy().contains("://")) {
            return Err(format!("`{key}_file` takes a path, not the value"));
        }
        let mut given = [inline.map(Self::Inline), env.map(Self::Env), file.map(Self::File)].into_iter().flatten();
        match (given.next(), given.next()) {
            (_, Some(_)) => Err(format!("give `{key}` in one way only")),
            (only, None) => Ok(only),
        }
    }

    /// From the variable `NAME`, or the file that `NAME_FILE` names.
    pub fn from_env(name: &str) -> anyhow::Result<Option<SecretString>> {
        let file = || variable(&[&format!("{name}_FILE")]).map(|path| Self::File(path.into()));
        variable(&[name]).map(|value| Self::Inline(value.into())).or_else(file).map(|secret| secret.fetch()).transpose()
    }

    pub fn settle(&mut self, folder: &Path) {
        if let Self::File(path) = self {
            *path = folder.join(&path);
        }
    }

    pub fn fetch(&self) -> anyhow::Result<SecretString> {
        match self {
            Self::Inline(secret) => Ok(secret.clone()),
            Self::Env(name) => variable(&[name]).map(Into::into).with_context(|| match may_be_the_value(name) {
                true => "the variable that a key ending in `_env` names is not set".to_owned(),
                false => format!("the variable {name} is not set"),
            }),
            Self::File(path) => {
                let shown = match may_be_the_value(&path.file_name().unwrap_or_default().to_string_lossy()) {
                    true => "the file that is named for a secret".to_owned(),
                    false => path.display().to_string(),
                };
                let bytes = std::fs::read(path).with_context(|| format!("cannot read {shown}"))?;
                let text = encoding_rs::UTF_8.decode(&bytes).0;
                anyhow::ensure!(!text.trim().is_empty(), "{shown} is empty");
                Ok(text.trim().into())
            }
        }
    }
}

/// People paste a secret where its name belongs. Names keep to one letter case, and tokens rarely do.
fn may_be_the_value(name: &str) -> bool {
    let is_mixed = name.contains(|c: char| c.is_ascii_lowercase()) && name.contains(|c: char| c.is_ascii_uppercase());
    is_mixed || name.split(['_', '-', '.']).any(|word| word.len() > 20)
}

/// The first of these that is set. An empty one counts as unset, as Compose and CI systems pass unset ones that way.
pub fn variable(names: &[&str]) -> Option<String> {
    let values = names.iter().filter_map(std::env::var_os).map(|value| value.to_string_lossy().trim().to_owned());
    values.into_iter().find(|value| !value.is_empty())
}

/// A variable that says yes or no, as Terraform reads it. None if it is not set.
pub fn flag(name: &str) -> Option<bool> {
    variable(&[name]).map(|value| matches!(value.to_lowercase().as_str(), "1" | "t" | "true"))
}

/// For a variable that Terraform takes as a file's path, or else as the content itself.
pub fn content_or_file(value: &str) -> anyhow::Result<SecretString> {
    let in_home = value.strip_prefix("~/").and_then(|rest| Some(std::env::home_dir()?.join(rest)));
    let path = in_home.unwrap_or_else(|| value.into());
    if path.is_file() { Secret::File(path).fetch() } else { Ok(value.into()) }
}
