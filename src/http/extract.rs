//! What a request says in its path, its headers and its query. A key or value that is not understood is an error that names it, never an empty list.

use std::fmt::Display;
use std::str::FromStr;
use std::sync::Arc;

use axum::extract::{FromRequestParts, Path};
use axum::http::request::Parts;

use super::Problem;
use crate::model::{Author, Filter, FindingId};
use crate::pipeline::{Pipeline, Refusal};

const LARGEST_PAGE: usize = 1000;
const LONGEST_VALUE: usize = 2000;

/// The finding that a path names.
pub struct Id(pub FindingId);

impl<S: Send + Sync> FromRequestParts<S> for Id {
    type Rejection = Problem;

    async fn from_request_parts(parts: &mut Parts, state: &S) -> Result<Self, Problem> {
        let Path(id) = Path::<String>::from_request_parts(parts, state).await.map_err(Problem::bad_request)?;
        FindingId::is_well_formed(&id)
            .then(|| Self(FindingId::new(&id.to_lowercase())))
            .ok_or_else(|| Refusal::Unknown(FindingId::new(&id)).into())
    }
}

/// Whom a trusted proxy names as the sender.
pub struct User(pub Option<String>);

impl FromRequestParts<Arc<Pipeline>> for User {
    type Rejection = Problem;

    async fn from_request_parts(parts: &mut Parts, app: &Arc<Pipeline>) -> Result<Self, Problem> {
        let header = app.config.user_header.as_ref().and_then(|name| parts.headers.get(name));
        Ok(Self(header.and_then(|value| as_a_name(&String::from_utf8_lossy(value.as_bytes())))))
    }
}

impl User {
    /// Otherwise the name that the request itself gives.
    pub fn or(self, given: Option<&str>) -> Option<String> {
        self.0.or_else(|| as_a_name(given?))
    }
}

fn as_a_name(text: &str) -> Option<String> {
    Author::new(Some(text), None, None).by
}

pub struct Params(Vec<(String, String)>);

impl<S: Sync> FromRequestParts<S> for Params {
    type Rejection = Problem;

    async fn from_request_parts(parts: &mut Parts, _: &S) -> Result<Self, Problem> {
        let query = parts.uri.query().unwrap_or_default();
        let pairs: Vec<(String, String)> = serde_urlencoded::from_str(query).map_err(Problem::bad_request)?;
        if let Some((key, _)) = pairs.iter().find(|(_, value)| value.contains('\0') || value.len() > LONGEST_VALUE) {
            return Err(Problem::bad_request(format!("`{key}`: expected text of up to {LONGEST_VALUE} characters")));
        }
        match pairs.iter().enumerate().find(|(i, (key, _))| pairs[..*i].iter().any(|(other, _)| other == key)) {
            Some((_, (key, _))) => Err(Problem::bad_request(format!("`{key}` is given twice"))),
            None => Ok(Self(pairs)),
        }
    }
}

impl Params {
    pub fn of(pairs: impl Iterator<Item = (String, String)>) -> Self {
        Self(pairs.collect())
    }

    pub fn pairs(&self) -> &[(String, String)] {
        &self.0
    }

    pub fn has(&self, key: &str) -> bool {
        self.0.iter().any(|(given, _)| given == key)
    }

    pub fn wants_csv(&mut self) -> Result<bool, Problem> {
        match self.take::<String>("format")?.as_deref() {
            None | Some("json") => Ok(false),
            Some("csv") => Ok(true),
            Some(_) => Err(Problem::bad_request("`format`: expected json or csv")),
        }
    }

    pub fn take<T: FromStr<Err: Display>>(&mut self, key: &str) -> Result<Option<T>, Problem> {
        let Some(index) = self.0.iter().position(|(given, _)| given == key) else { return Ok(None) };
        self.0.remove(index).1.parse().map(Some).map_err(|why| Problem::bad_request(format!("`{key}`: {why}")))
    }

    pub fn limit(&mut self) -> Result<usize, Problem> {
        match self.take("limit").map(|limit| limit.unwrap_or(100)) {
            Ok(limit @ 1..=LARGEST_PAGE) => Ok(limit),
            _ => Err(Problem::bad_request(format!("`limit`: expected a number from 1 to {LARGEST_PAGE}"))),
        }
    }

    pub fn none_left(self) -> Result<(), Problem> {
        self.0.first().map_or(Ok(()), |(key, _)| Err(Problem::bad_request(format!("`{key}`: no such parameter"))))
    }

    /// All that is left, as a filter of findings.
    pub fn filter(self) -> Result<Filter, Problem> {
        Filter::parse(&self.0, crate::cloud::CLOUDS).map_err(Problem::bad_request)
    }
}
