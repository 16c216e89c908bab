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
}

impl Default for Schedules {
    fn default() -> Self {
        let every = |crontab: &str| Schedule::try_from(crontab.to_owned()).expect("the default schedules are valid");
        Self { states: every("* * * * *"), policies: every("*/5 * * * *"), discovery: every("0 * * * *") }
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
                format!("{seconds}{} {day} {month} {}", time.join(" "), named(weekday))
            }
            _ => return Err(SYNTAX),
        };
        let schedule: cron::Schedule = text.parse().or(Err(SYNTAX))?;
        schedule.upcoming(Utc).next().ok_or("this schedule can never fire")?;
        Ok(Self(schedule))
    }
}

/// Crontab counts weekdays from 0 and the crate from 1. Both know the names.
fn named(weekdays: &str) -> String {
    let name =
        |day: &'_ str| day.parse().ok().and_then(|n: usize| WEEKDAYS.get(n)).map_or(day, |name| *name).to_owned();
    let part = |part: &str| match part.split_once('-').map(|(from, to)| (name(from), name(to))) {
        Some((from, to)) if to == "SUN" => format!("{from}-SAT,SUN"),
        Some((from, to)) => format!("{from}-{to}"),
        None => name(part),
    };
    weekdays.split(',').map(part).collect::<Vec<_>>().join(",")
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
