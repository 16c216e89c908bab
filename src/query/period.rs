//! The time, or the stretch of time, that a search is about.

use std::time::Duration;

use serde::{Deserialize, Serialize};

use crate::model::Time;

const LAST_OF_A_DAY: Duration = Duration::from_micros(24 * 3600 * 1_000_000 - 1);

/// It has both of its ends in it. For a single time they are the same.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub struct Period {
    /// None for all that is known.
    pub since: Option<Time>,
    pub until: Time,
    /// It was asked for with `at`, or is now.
    pub is_one_time: bool,
}

impl Period {
    /// With none of the three, it is about now.
    pub fn parse(at: Option<&str>, since: Option<&str>, until: Option<&str>, now: Time) -> Result<Self, String> {
        let time = |key: &str, text: Option<&str>, of_a_day: Duration| {
            let wrong = format!(
                "`{key}`: expected a time such as 2026-12-01 8:15, a date such as 2026-12-01, yesterday, or 24h"
            );
            text.map(|text| parse_time(text, of_a_day, now).ok_or(wrong)).transpose()
        };
        let (at, until) = (time("at", at, LAST_OF_A_DAY)?, time("until", until, LAST_OF_A_DAY)?);
        let (since, end) = (time("since", since, Duration::ZERO)?, at.or(until).map_or(now, |end| end.min(now)));
        match (at, since.or(until)) {
            (Some(_), Some(_)) => Err("give either `at`, or `since` and `until`".into()),
            _ if since > Some(end) => Err("`since` is after `until`, or has not come yet".into()),
            _ if at > Some(now + LAST_OF_A_DAY) => Err("`at` has not come yet".into()),
            (None, Some(_)) => Ok(Self { since, until: end, is_one_time: false }),
            (_, None) => Ok(Self::at(end)),
        }
    }

    pub fn at(time: Time) -> Self {
        Self { since: Some(time), until: time, is_one_time: true }
    }

    /// For one time, all that led up to it.
    pub fn with_its_past(self) -> Self {
        if self.is_one_time { Self { since: None, is_one_time: false, ..self } } else { self }
    }

    pub fn start(&self) -> Time {
        self.since.unwrap_or_default()
    }

    /// The earliest time that was asked about in so many words.
    pub fn earliest_asked(&self) -> Time {
        self.since.unwrap_or(self.until)
    }
}

/// A date stands for the time `of_a_day` into that day. A time with no zone is in UTC, as flapwatch shows all times.
fn parse_time(text: &str, of_a_day: Duration, now: Time) -> Option<Time> {
    let text = text.trim().trim_end_matches(" UTC");
    let date = |ago: Duration| (now - ago).utc().format("%Y-%m-%d").to_string();
    let (first, rest) = text.split_at(text.find(' ').unwrap_or(text.len()));
    let text = &match first.to_lowercase().as_str() {
        "today" => date(Duration::ZERO) + rest,
        "yesterday" => date(Duration::from_hours(24)) + rest,
        _ => text.to_owned(),
    };
    let day = format!("{text}T00:00:00Z").parse().map(|start: Time| start + of_a_day);
    // In a query string, a `+` that was not escaped arrives as a space.
    let offset = text.rsplit_once(' ').map(|(time, offset)| format!("{time}+{offset}")).unwrap_or_default();
    // An hour before ten may lack its zero.
    let padded = text.replacen(' ', " 0", 1);
    let with_a_zone = |text: &str| [format!("{text}Z"), format!("{text}:00Z")];
    let spellings = [[text.to_owned(), offset], with_a_zone(text), with_a_zone(&padded)].concat();
    let text = if text.eq_ignore_ascii_case("now") { "0s" } else { text };
    let ago = || humantime::parse_duration(text).ok().map(|ago| (now - ago).max(Time::default()));
    day.ok().or_else(|| spellings.iter().find_map(|spelled| spelled.parse().ok())).or_else(ago)
}

#[cfg(test)]
mod tests {
    use super::Period;

    fn ends(at: Option<&str>, since: Option<&str>, until: Option<&str>) -> Result<String, String> {
        let period = Period::parse(at, since, until, "2026-12-10T12:00:00Z".parse().unwrap())?;
        Ok(format!("{} {}", period.start(), period.until))
    }

    #[test]
    fn a_time_is_written_in_full_as_a_date_or_as_how_long_ago() {
        for text in
            ["2026-12-09T12:00:00Z", "2026-12-09 12:00", "2026-12-09T13:00:00 01:00", "2026-12-09 12:00:00 UTC", "24h"]
        {
            assert_eq!(ends(None, Some(text), None).unwrap(), "2026-12-09T12:00:00Z 2026-12-10T12:00:00Z", "{text}");
        }
        assert_eq!(ends(Some("2026-12-10 8:15"), None, None).unwrap(), "2026-12-10T08:15:00Z 2026-12-10T08:15:00Z");
        assert_eq!(ends(Some("today 8:15"), None, None), ends(Some("2026-12-10 8:15"), None, None));
        let yesterday = Some("Yesterday");
        assert_eq!(ends(None, yesterday, yesterday).unwrap(), "2026-12-09T00:00:00Z 2026-12-09T23:59:59Z");
        let day = Some("2026-12-01");
        assert_eq!(ends(None, day, day).unwrap(), "2026-12-01T00:00:00Z 2026-12-01T23:59:59Z");
    }

    #[test]
    fn a_period_that_cannot_be_meant_is_refused() {
        assert!(ends(Some("01/02/2026"), None, None).unwrap_err().contains("`at`"));
        assert!(ends(Some("1h"), Some("2h"), None).unwrap_err().contains("either"));
        assert!(ends(None, Some("1h"), Some("2h")).unwrap_err().contains("after"));
        assert!(ends(Some("2030-01-01"), None, None).unwrap_err().contains("has not come yet"));
    }
}
