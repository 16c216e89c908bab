//! When each grant was held. Moments are spaced evenly, as applies can be seconds or weeks apart.
//!
//! Grants that fared alike share a lane, so a fight over hundreds of them has only a few.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::time::Duration;

use super::moments::{Moment, moments};
use crate::detect::phrase;
use crate::model::{Action, FindingGrant, Grant, Kind, Time, counted, roughly};
use crate::query::{Detail, MarkKind, ShownChange, TimelineMark};
use crate::report::by_holder;

/// As many as fit on a phone.
const MOMENTS: usize = 10;
const LANES: usize = 6;

pub struct Timeline<'a> {
    pub lanes: Vec<Lane>,
    pub moments: Vec<Moment<'a>>,
    pub earlier_moments: usize,
    /// Each with the number of the shown moments that come before it.
    marks: Vec<(usize, &'a TimelineMark)>,
    /// Those of the lanes that are left out.
    pub more_grants: usize,
}

pub struct Lane {
    pub grants: Vec<FindingGrant>,
    course: Course,
    /// How often its grants were absent, and the longest that any of them was in all.
    losses: (usize, Duration),
}

/// What became of a grant.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
struct Course {
    /// Before the first moment, and after each.
    standings: Vec<Standing>,
    /// The moments, from 1, within which it went and came back.
    gaps: Vec<usize>,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, strum::Display)]
#[strum(serialize_all = "kebab-case")]
pub enum Standing {
    Gone,
    Held,
    /// It had not been granted yet, which is no loss.
    NotYet,
    Unread,
}

/// A run of the lane, in hundredths of its width.
pub struct Stretch {
    pub start: f32,
    pub width: f32,
    pub standing: Standing,
}

impl<'a> Timeline<'a> {
    /// `end` is now, or when the finding ended.
    pub fn of(detail: &'a Detail, end: Time) -> Self {
        let mut moments = moments(&detail.changes);
        let mut by_grant: HashMap<&Grant, Vec<(usize, &ShownChange)>> = HashMap::new();
        for (index, moment) in moments.iter().enumerate() {
            moment.changes.iter().for_each(|change| by_grant.entry(&change.grant).or_default().push((index, change)));
        }
        let (earlier_moments, finding) = (moments.len().saturating_sub(MOMENTS), &detail.finding);
        let mut lanes = BTreeMap::new();
        // A version of a document that says nothing of its own is only the other side of one that does.
        let has_statements = finding.grants.iter().any(|shown| !shown.statements.is_empty());
        let is_silent =
            |shown: &FindingGrant| has_statements && shown.grant.document().is_some() && shown.statements.is_empty();
        for shown in
            by_holder(&finding.grants).into_iter().filter(|shown| !finding.kind.is_about_code() && !is_silent(shown))
        {
            let changes = by_grant.get(&shown.grant).map_or(&[][..], Vec::as_slice);
            let course = Course::of(finding.kind, shown.present, changes, moments.len()).without_first(earlier_moments);
            // The locked-out come first, and then those that changed most. A document has words of its own to show.
            let key = (
                shown.present != Some(false),
                std::cmp::Reverse(changes.len()),
                course.clone(),
                shown.statements.clone(),
            );
            let is_a_loss = shown.grant.document().is_none() || !shown.statements.is_empty();
            let lane =
                lanes.entry(key).or_insert_with(|| Lane { grants: Vec::new(), course, losses: Default::default() });
            lane.grants.push(shown);
            if finding.is_about_a_loss() && is_a_loss {
                lane.losses = lane.losses.max(losses(changes, end));
            }
        }
        let mut lanes = Vec::from_iter(lanes.into_values());
        let more_grants = lanes.drain(lanes.len().min(LANES)..).map(|lane| lane.grants.len()).sum();
        let before = |mark: &TimelineMark| {
            moments.partition_point(|moment| match mark.kind {
                MarkKind::Refresh { .. } => moment.changes[0].at <= mark.at,
                MarkKind::Unread { until } => until.is_none_or(|until| moment.changes[0].at < until),
            })
        };
        let newest = detail.marks.iter().skip(detail.marks.len().saturating_sub(MOMENTS));
        let marks = newest.filter_map(|mark| Some((before(mark).checked_sub(earlier_moments)?, mark))).collect();
        Self { lanes, moments: moments.split_off(earlier_moments), earlier_moments, marks, more_grants }
    }

    /// Those between the moment with this number, from 1, and the next.
    pub fn marks_after(&self, number: &usize) -> Vec<&TimelineMark> {
        self.marks.iter().filter(|(before, _)| before == number).map(|(_, mark)| *mark).collect()
    }

    /// The signs of the marks, each with its place between two moments.
    pub fn signs(&self) -> Vec<(f32, String)> {
        let together = self.marks.chunk_by(|one, other| one.0 == other.0).map(|marks| {
            let signs = BTreeSet::from_iter(marks.iter().map(|(_, mark)| sign(mark)));
            (self.place(&marks[0].0) + self.place(&1) / 2.0, signs.into_iter().collect())
        });
        together.collect()
    }

    /// Where the moment with this number, from 1, stands.
    pub fn place(&self, number: &usize) -> f32 {
        100.0 * *number as f32 / (self.moments.len() + 1) as f32
    }
}

pub fn sign(mark: &TimelineMark) -> char {
    match mark.kind {
        MarkKind::Refresh { .. } => '↻',
        MarkKind::Unread { .. } => '?',
    }
}

impl Course {
    /// Each change comes with the index of its moment.
    fn of(kind: Kind, present: Option<bool>, changes: &[(usize, &ShownChange)], moments: usize) -> Self {
        let first = match (changes.first().map(|(_, change)| change.action), present) {
            (Some(Action::Added), _) if kind == Kind::Missing && changes.len() == 1 => Standing::Gone,
            (Some(Action::Added), _) => Standing::NotYet,
            (Some(Action::Removed), _) | (None, Some(true)) => Standing::Held,
            (None, Some(false)) => Standing::Gone,
            (None, None) => Standing::Unread,
        };
        let mut course = Self { standings: vec![first; moments + 1], gaps: Vec::new() };
        for together in changes.chunk_by(|(one, _), (other, _)| one == other) {
            let (index, last) = together[together.len() - 1];
            let is_held = last.action == Action::Added;
            course.standings[index + 1..].fill(if is_held { Standing::Held } else { Standing::Gone });
            course.gaps.extend((is_held && together.len() > 1).then_some(index + 1));
        }
        course
    }

    fn without_first(mut self, moments: usize) -> Self {
        let gaps = self.gaps.iter().filter(|gap| **gap > moments).map(|gap| gap - moments).collect();
        Self { standings: self.standings.split_off(moments), gaps }
    }
}

fn losses(changes: &[(usize, &ShownChange)], end: Time) -> (usize, Duration) {
    let ends = changes.iter().skip(1).map(|(_, next)| next.at).chain([end]);
    let removals = changes.iter().zip(ends).filter(|((_, change), _)| change.action == Action::Removed);
    let gaps: Vec<_> =
        removals.map(|((_, change), end)| end.since(change.between.map_or(change.at, |(after, _)| after))).collect();
    (gaps.len(), gaps.iter().sum())
}

impl Lane {
    /// "2 times, for up to 3h 5m in all"
    pub fn lost(&self) -> Option<String> {
        let (times, total) = self.losses;
        (times > 0).then(|| format!("{}, for up to {} in all", counted(times, "time"), roughly(total)))
    }

    pub fn roles(&self) -> String {
        phrase::list(self.grants.iter().map(|shown| super::role(&shown.grant, &shown.role_name)), "roles")
    }

    pub fn has_one_member(&self) -> bool {
        self.grants.iter().all(|shown| shown.grant.member == self.grants[0].grant.member)
    }

    pub fn gaps(&self) -> &[usize] {
        &self.course.gaps
    }

    pub fn stretches(&self) -> Vec<Stretch> {
        let (unit, mut start) = (100.0 / self.course.standings.len() as f32, 0.0);
        let runs = self.course.standings.chunk_by(|a, b| a == b).map(|run| {
            let width = unit * run.len() as f32;
            start += width;
            Stretch { start: start - width, width, standing: run[0] }
        });
        runs.collect()
    }
}

impl Stretch {
    pub fn middle(&self) -> f32 {
        self.start + self.width / 2.0
    }

    /// Colour is never the only sign.
    pub fn label(&self) -> &str {
        let (narrow, wide) = match self.standing {
            Standing::Held => ("✓", "held"),
            Standing::Gone => ("✕", "absent"),
            Standing::NotYet => ("–", "not yet"),
            Standing::Unread => ("?", "not read"),
        };
        // A word fits in a sixth of the narrowest phone.
        if self.width < 16.5 { narrow } else { wide }
    }
}
