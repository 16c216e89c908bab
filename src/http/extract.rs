//! Query strings. A key or value that is not understood is an error that names it, never an empty list.

use std::fmt::Display;
use std::str::FromStr;

use axum::extract::{FromRequestParts, Path};
use axum::http::request::Parts;

use super::Problem;
use crate::cloud::DIALECTS;
use crate::model::{FindingId, Matcher, Scope};
use crate::pipeline::Refusal;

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

/// A scope as people type it.
pub struct ScopeName(pub Scope);

impl FromStr for ScopeName {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        DIALECTS
            .parse_scope(text)
            .map(Self)
            .ok_or("expected a scope such as projects/myproject, or //HOST/PATH as a finding has it")
    }
}

#[derive(Clone)]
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
    /// A form sends its empty fields too.
    pub fn without_blanks(self) -> Self {
        Self(
            self.0
                .into_iter()
                .map(|(key, value)| (key, value.trim().to_owned()))
                .filter(|(_, value)| !value.is_empty())
                .collect(),
        )
    }

    pub fn pairs(&self) -> &[(String, String)] {
        &self.0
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

    /// All that is left, as a filter with only these keys.
    pub fn matcher(self, keys: &[&str]) -> Result<Matcher, Problem> {
        let parse = |pairs: &[(String, String)]| {
            let query = serde_urlencoded::to_string(pairs).map_err(|why| why.to_string())?;
            serde_urlencoded::from_str::<Matcher>(&query).map_err(|why| why.to_string())
        };
        for pair @ (key, value) in &self.0 {
            let fault = match parse(std::slice::from_ref(pair)) {
                _ if !keys.contains(&key.as_str()) => format!("no such filter; there are {}", keys.join(", ")),
                _ if value.is_empty() => "it is empty".to_owned(),
                Err(why) => why,
                Ok(_) => continue,
            };
            return Err(Problem::bad_request(format!("`{key}`: {fault}")));
        }
        parse(&self.0).map_err(Problem::bad_request)
    }
}
