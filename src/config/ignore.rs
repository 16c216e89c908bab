//! An `[[ignore]]` table.

use std::time::Duration;

use serde::{Deserialize, Deserializer};

use crate::model::{Matcher, Time};

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Ignore {
    #[serde(rename = "match", deserialize_with = "not_everything")]
    pub matcher: Matcher,
    /// For the people who read the file.
    #[serde(default, rename = "reason")]
    _reason: String,
    #[serde(default, deserialize_with = "end_of_day")]
    until: Option<Time>,
}

impl Ignore {
    pub fn holds_at(&self, now: Time) -> bool {
        self.until.is_none_or(|until| now < until)
    }
}

fn not_everything<'de, D: Deserializer<'de>>(from: D) -> Result<Matcher, D::Error> {
    let matcher = Matcher::deserialize(from)?;
    if matcher.is_empty() {
        Err(serde::de::Error::custom("an empty `match` would ignore everything"))
    } else {
        Ok(matcher)
    }
}

fn end_of_day<'de, D: Deserializer<'de>>(from: D) -> Result<Option<Time>, D::Error> {
    let text = match toml::Value::deserialize(from)? {
        toml::Value::Datetime(date) => date.to_string(),
        other => other.as_str().unwrap_or_default().to_owned(),
    };
    let day = format!("{text}T00:00:00Z").parse().map(|start: Time| start + Duration::from_hours(24));
    day.or(text.parse()).map(Some).or(Err(serde::de::Error::custom("expected a date such as 2027-06-30")))
}
