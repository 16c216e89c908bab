use anyhow::{Context, bail};
use secrecy::SecretString;

/// Where a secret is. It is fetched only by the command that uses it.
#[derive(Clone, Debug)]
pub enum Secret {
    Inline(SecretString),
    Env(String),
}

impl Secret {
    /// From the keys `KEY` and `KEY_env`.
    pub(super) fn of(key: &str, inline: Option<SecretString>, env: Option<String>) -> Result<Option<Self>, String> {
        match (inline, env) {
            (Some(_), Some(_)) => Err(format!("give `{key}` or `{key}_env`, not both")),
            // The message about an unset variable would print it.
            (_, Some(name)) if !name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_') => {
                Err(format!("`{key}_env` takes the name of an environment variable, not the value"))
            }
            (inline, env) => Ok(inline.map(Self::Inline).or(env.map(Self::Env))),
        }
    }

    pub fn fetch(&self) -> anyhow::Result<SecretString> {
        match self {
            Self::Inline(secret) => Ok(secret.clone()),
            Self::Env(name) => secret_from_env(name)?.with_context(|| format!("the variable {name} is not set")),
        }
    }
}

/// An empty variable counts as unset, as Compose and CI systems pass unset ones that way.
pub fn secret_from_env(name: &str) -> anyhow::Result<Option<SecretString>> {
    match std::env::var(name) {
        Err(std::env::VarError::NotUnicode(_)) => bail!("the variable {name} is not text"),
        value => Ok(value.ok().map(|v| v.trim().to_owned()).filter(|v| !v.is_empty()).map(Into::into)),
    }
}
