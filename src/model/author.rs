//! The person and the commit behind an apply.

use serde::{Deserialize, Serialize};
use url::Url;

const LONGEST_NAME: usize = 200;
const LONGEST_URL: usize = 2000;

/// Who was behind an apply, as a backend or a pipeline says. Nothing proves it.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, utoipa::ToSchema)]
pub struct Author {
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub by: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub commit: Option<String>,
    /// Of its pull request, run or job.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub url: Option<String>,
}

impl Author {
    /// Each part becomes one line of a bounded length, and the URL loses its user and password.
    pub fn new(by: Option<&str>, commit: Option<&str>, url: Option<&str>) -> Self {
        let line = |text: &str, longest| {
            let line: String =
                text.trim().chars().map(|c| if c.is_control() { ' ' } else { c }).take(longest).collect();
            Some(line).filter(|line| !line.is_empty())
        };
        let without_login = |text: &str| match Url::parse(text.trim()) {
            Ok(mut url) if url.has_host() => {
                // These fail only where there is no login.
                let _ = (url.set_username(""), url.set_password(None));
                url.into()
            }
            _ => text.to_owned(),
        };
        Self {
            by: by.and_then(|by| line(by, LONGEST_NAME)),
            commit: commit.and_then(|commit| line(commit, LONGEST_NAME)),
            url: url.and_then(|url| line(&without_login(url), LONGEST_URL)),
        }
    }

    pub fn is_unknown(&self) -> bool {
        *self == Self::default()
    }

    /// With the other's parts where this has none.
    pub fn or(self, other: Self) -> Self {
        Self { by: self.by.or(other.by), commit: self.commit.or(other.commit), url: self.url.or(other.url) }
    }

    /// The URL, if it is safe to click.
    pub fn link(&self) -> Option<&str> {
        self.url.as_deref().filter(|url| Url::parse(url).is_ok_and(|url| url.scheme() == "https"))
    }

    /// "run by kim, commit 0f3a9c1e4b7d"
    pub fn words(&self) -> Vec<String> {
        let short = |commit: &String| match commit.get(..12) {
            Some(start) if commit.bytes().all(|byte| byte.is_ascii_hexdigit()) => start.to_owned(),
            _ => commit.clone(),
        };
        let commit = self.commit.iter().map(|commit| format!("commit {}", short(commit)));
        self.by.iter().map(|by| format!("run by {by}")).chain(commit).collect()
    }
}
