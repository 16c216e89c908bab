use anyhow::Context;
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
            Self::Env(name) => {
                variable(&[name]).map(Into::into).with_context(|| format!("the variable {name} is not set"))
            }
        }
    }
}

/// The first of these that is set. An empty one counts as unset, as Compose and CI systems pass unset ones that way.
pub fn variable(names: &[&str]) -> Option<String> {
    let values = names.iter().filter_map(std::env::var_os).map(|value| value.to_string_lossy().trim().to_owned());
    values.into_iter().find(|value| !value.is_empty())
}
