//! Tells applies from versions and locks. A long apply writes several versions, and one that only undoes drift none.

use std::time::Duration;

use super::{PastLock, Version, Versions};
use crate::backend::Lock;
use crate::model::{Author, LONGEST_APPLY, Time};

/// The last version that an apply wrote.
pub struct Write {
    pub version: Version,
    /// The apply changed nothing before this time.
    pub after: Time,
    /// In the listing.
    pub place: usize,
}

/// Both newest first.
pub struct Writes {
    pub all: Vec<Write>,
    /// The applies that held the lock and wrote nothing, each with its start and its end.
    pub silent: Vec<(Time, Time, Author)>,
}

impl Writes {
    pub fn of(Versions { versions, locks, .. }: &Versions) -> Self {
        let locks = Vec::from_iter(locks.iter().filter(|past| past.lock.as_ref().is_none_or(Lock::may_write)));
        let (mut is_used, mut kept) = (vec![false; locks.len()], Vec::new());
        for (place, version) in versions.iter().enumerate().filter(|(_, version)| version.is_partial != Some(true)) {
            let encloses = |index: &usize| version.is_timed && locks[*index].was_held_at(version.at);
            let held = Vec::from_iter((0..locks.len()).filter(encloses));
            // S3 gives whole seconds, so two locks can seem to be held at once. The newer one is the newer version's.
            match held.iter().find(|index| !is_used[**index]) {
                Some(&index) => {
                    is_used[index] = true;
                    let author = version.author.clone().or(locks[index].author());
                    kept.push((
                        Version { author, is_partial: Some(false), ..version.clone() },
                        Some(locks[index].began),
                        place,
                    ));
                }
                None if held.is_empty() => kept.push((version.clone(), None, place)),
                None => {}
            }
        }
        let earlier = Vec::from_iter(kept.iter().skip(1).map(|(own, ..)| own.is_timed.then_some(own.at)).chain([None]));
        let all = kept.into_iter().zip(earlier).map(|((version, locked_at, place), earlier)| {
            let after = locked_at.unwrap_or_else(|| earlier.unwrap_or_default().max(version.at - LONGEST_APPLY));
            Write { after, place, version: Version { at: at_the_latest(version.at), ..version } }
        });
        let oldest = versions.last().map_or(Time::MAX, |oldest| oldest.at);
        let is_silent = |(past, is_used): &(&PastLock, bool)| {
            !is_used && past.began > oldest && past.lock.as_ref().is_some_and(Lock::is_an_applys)
        };
        let silent = locks.into_iter().zip(is_used).filter(is_silent);
        let silent = silent.filter_map(|(past, _)| Some((past.began, at_the_latest(past.ended?), past.author())));
        Self { all: all.collect(), silent: silent.collect() }
    }
}

/// A time in whole seconds has been rounded down, and what the apply did just before it must not seem to come after.
fn at_the_latest(time: Time) -> Time {
    if time.micros() % 1_000_000 == 0 { time + Duration::from_micros(999_999) } else { time }
}

impl PastLock {
    pub fn was_held_at(&self, time: Time) -> bool {
        // One that has no end was left behind, or is held now.
        self.began <= time && time <= self.ended.unwrap_or(self.began + LONGEST_APPLY)
    }

    fn author(&self) -> Author {
        Author::new(self.lock.as_ref().and_then(|lock| lock.who.as_deref()), None, None)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn second(count: i64) -> Time {
        Time::from_micros((100_000 + count) * 1_000_000)
    }

    /// Each version's time; each lock's start, end, operation and holder. Newest first.
    fn writes(versions: &[i64], locks: &[(i64, i64, &str, &str)]) -> Writes {
        let lock = |(began, ended, operation, who): &(i64, i64, &str, &str)| PastLock {
            id: String::new(),
            began: second(*began),
            ended: Some(second(*ended)),
            lock: Some(Lock::of(format!(r#"{{"Operation": "OperationType{operation}", "Who": "{who}"}}"#).as_bytes())),
        };
        let versions = versions.iter().map(|at| Version::timed(at.to_string(), second(*at), 0)).collect();
        Writes::of(&Versions { versions, locks: locks.iter().map(lock).collect(), ..Versions::default() })
    }

    fn authors(writes: &Writes) -> Vec<(&str, Option<&str>)> {
        writes.all.iter().map(|write| (write.version.id(), write.version.author.by.as_deref())).collect()
    }

    #[test]
    fn a_long_apply_is_one_write_and_one_that_wrote_nothing_is_still_an_apply() {
        let locks = [(300, 305, "Apply", "lee"), (200, 205, "Plan", "sam"), (100, 148, "Apply", "kim")];
        let writes = writes(&[148, 132, 10], &locks);
        assert_eq!(authors(&writes), [("148", Some("kim")), ("10", None)]);
        assert_eq!(writes.all[0].after, second(100));
        assert_eq!(Vec::from_iter(writes.silent.iter().map(|(_, _, own)| own.by.as_deref())), [Some("lee")]);
    }

    #[test]
    fn two_applies_that_meet_within_a_second_keep_their_authors() {
        let writes = writes(&[101, 100], &[(100, 101, "Apply", "lee"), (99, 100, "Apply", "kim")]);
        assert_eq!(authors(&writes), [("101", Some("lee")), ("100", Some("kim"))]);
    }
}
