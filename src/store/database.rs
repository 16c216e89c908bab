//! The `database` setting.

use std::fmt;
use std::path::{Path, PathBuf};
use std::str::FromStr;

use percent_encoding::{NON_ALPHANUMERIC, utf8_percent_encode};
use serde::Deserialize;
use url::{Position, Url};

/// It has no `Debug`, and displays no password.
#[derive(Clone, Deserialize)]
#[serde(try_from = "String")]
pub enum Database {
    Sqlite(PathBuf),
    Postgres(Url),
}

impl FromStr for Database {
    type Err = &'static str;

    fn from_str(url: &str) -> Result<Self, Self::Err> {
        const FORMS: &str = "expected \"sqlite://flapwatch.db\" or \"postgres://USER@HOST/DATABASE\"";
        match url.split_once("://") {
            Some(("sqlite", path)) if !path.is_empty() && !path.contains(":memory:") => Ok(Self::Sqlite(path.into())),
            Some(("postgres" | "postgresql", _)) => Url::parse(url).map(Self::Postgres).or(Err(FORMS)),
            _ => Err(FORMS),
        }
    }
}

impl TryFrom<String> for Database {
    type Error = &'static str;

    fn try_from(url: String) -> Result<Self, Self::Error> {
        url.parse()
    }
}

impl Database {
    pub fn settle(&mut self, folder: &Path) {
        if let Self::Sqlite(path) = self {
            *path = folder.join(&path);
        }
    }

    /// What to check when it does not open.
    pub fn advice(&self) -> &'static str {
        match self {
            Self::Sqlite(_) => "its folder must exist and be writable, and the file must be a whole database",
            Self::Postgres(_) => {
                "the server must answer there, the database must exist, and the password is PGPASSWORD"
            }
        }
    }

    pub fn url(&self) -> String {
        match self {
            Self::Sqlite(path) => {
                format!("sqlite:{}?mode=rwc", utf8_percent_encode(&path.to_string_lossy(), NON_ALPHANUMERIC))
            }
            Self::Postgres(url) => url.to_string(),
        }
    }
}

impl fmt::Display for Database {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Sqlite(path) => path.display().fmt(f),
            Self::Postgres(url) => {
                write!(f, "postgres://{}{}", &url[Position::BeforeHost..Position::AfterPort], url.path())
            }
        }
    }
}
