//! Crontab syntax, on a crate whose own differs in ways that would fail silently.

use chrono::Utc;
use serde::Deserialize;

use crate::model::Time;

#[derive(Clone, Deserialize)]
#[serde(try_from = "String")]
pub struct Schedule(cron::Schedule);

#[derive(Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Schedules {
    pub states: Schedule,
    pub policies: Schedule,
    pub discovery: Schedule,
    pub effective: Schedule,
}

impl Default for Schedules {
    fn default() -> Self {
        let every = |crontab: &str| Schedule::try_from(crontab.to_owned()).expect("the default schedules are valid");
        Self {
            states: every("* * * * *"),
            policies: every("*/5 * * * *"),
            discovery: every("0 * * * *"),
            effective: every("30 * * * *"),
        }
    }
}

const WEEKDAYS: [&str; 8] = ["SUN", "MON", "TUE", "WED", "THU", "FRI", "SAT", "SUN"];

impl TryFrom<String> for Schedule {
    type Error = &'static str;

    fn try_from(crontab: String) -> Result<Self, Self::Error> {
        const SYNTAX: &str = "expected a crontab schedule such as \"*/5 * * * *\"; a sixth, leading field is seconds";
        let text = match crontab.split_whitespace().collect::<Vec<_>>()[..] {
            [name] if name.starts_with('@') => name.to_owned(),
            [ref time @ .., day, month, weekday] if matches!(time.len(), 2 | 3) => {
                if day != "*" && weekday != "*" {
                    return Err("a schedule takes a day of the month or a weekday, not both");
                }
                let seconds = if time.len() == 2 { "0 " } else { "" };
                format!("{seconds}{} {day} {month} {}", time.join(" "), named(weekday).ok_or(SYNTAX)?)
            }
            _ => return Err(SYNTAX),
        };
        let schedule: cron::Schedule = text.parse().or(Err(SYNTAX))?;
        schedule.upcoming(Utc).next().ok_or("this schedule can never fire")?;
        Ok(Self(schedule))
    }
}

/// Crontab counts weekdays from 0, with 7 for Sunday too, and the crate from 1. So each day is given by its name.
fn named(weekdays: &str) -> Option<String> {
    let number = |day: &str| day.parse().ok().or(WEEKDAYS.iter().position(|name| name.eq_ignore_ascii_case(day)));
    let mut names = Vec::new();
    for part in weekdays.split(',') {
        let (range, step) = part.split_once('/').map_or((part, None), |(range, step)| (range, Some(step)));
        let (from, to) = match range.split_once('-') {
            _ if range == "*" || range == "?" => (0, 6),
            Some((from, to)) if to.eq_ignore_ascii_case("SUN") && number(from)? > 0 => (number(from)?, 7),
            Some((from, to)) => (number(from)?, number(to)?),
            None => (number(range)?, if step.is_some() { 6 } else { number(range)? }),
        };
        let step = step.unwrap_or("1").parse::<std::num::NonZero<usize>>().ok()?;
        names.extend(WEEKDAYS.get(from..=to).filter(|days| !days.is_empty())?.iter().step_by(step.get()).copied());
    }
    Some(names.join(","))
}

impl Schedule {
    pub fn after(&self, time: Time) -> Option<Time> {
        self.0.after(&time.utc()).next().map(Time::from)
    }
}

#[cfg(test)]
mod tests {
    use super::Schedule;

    #[test]
    fn it_is_crontab() {
        let friday = "2026-12-25T10:00:30Z".parse().unwrap();
        for (crontab, next) in [
            ("*/15 * * * *", "2026-12-25T10:15:00Z"),
            ("*/15 * * * * *", "2026-12-25T10:00:45Z"),
            ("0 9 * * 1-5", "2026-12-28T09:00:00Z"),
            ("0 9 * * 0", "2026-12-27T09:00:00Z"),
            ("0 9 * * 6-7", "2026-12-26T09:00:00Z"),
            ("0 9 * * 2-5/2", "2026-12-29T09:00:00Z"),
            ("0 9 * * 0-0", "2026-12-27T09:00:00Z"),
            ("@hourly", "2026-12-25T11:00:00Z"),
        ] {
            let schedule = Schedule::try_from(crontab.to_owned()).unwrap();
            assert_eq!(schedule.after(friday).unwrap().to_string(), next, "{crontab}");
        }
    }

    #[test]
    fn what_would_never_fire_or_mislead_is_refused() {
        for (crontab, why) in [("0 0 30 2 *", "never"), ("0 9 13 * FRI", "not both"), ("5m", "expected")] {
            assert!(Schedule::try_from(crontab.to_owned()).err().unwrap().contains(why), "{crontab}");
        }
    }
}
