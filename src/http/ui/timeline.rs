//! When each grant was held. Moments are spaced evenly, as applies can be seconds or weeks apart.

use crate::model::{Action, FindingGrant, Status, Time, roughly};
use crate::query::{Detail, ShownChange};
use crate::report::{by_holder, lines};

/// As many as fit on a phone.
const MOMENTS: usize = 10;
const LANES: usize = 12;

pub struct Timeline {
    pub lanes: Vec<Lane>,
    pub moments: Vec<Moment>,
    pub earlier_moments: usize,
    pub more_lanes: usize,
}

pub struct Lane {
    pub grant: FindingGrant,
    /// Whether it was held: before the first moment, and after each.
    pub held: Vec<bool>,
    /// How long it was not, over all its changes.
    pub lost: Option<String>,
}

/// The changes that one apply or one actor made together.
pub struct Moment {
    pub at: Time,
    pub apply: Option<String>,
    pub actor: Option<String>,
    pub what: Vec<String>,
}

/// A run of the lane, in hundredths of its width.
pub struct Stretch {
    pub start: f32,
    pub width: f32,
    pub held: bool,
}

impl Timeline {
    pub fn of(detail: &Detail, now: Time) -> Self {
        let mut groups: Vec<Vec<&ShownChange>> = Vec::new();
        for change in &detail.changes {
            match groups
                .last_mut()
                .filter(|group| group[0].at == change.at && group.iter().all(|shown| shown.grant != change.grant))
            {
                Some(group) => group.push(change),
                None => groups.push(vec![change]),
            }
        }
        let earlier_moments = groups.len().saturating_sub(MOMENTS);
        let (groups, finding) = (&groups[earlier_moments..], &detail.finding);
        let mut grants = by_holder(&finding.grants);
        grants.retain(|shown| shown.present.is_some());
        grants.sort_by_key(|shown| std::cmp::Reverse(shown.adds + shown.removes));
        let end = if finding.status == Status::Open { now } else { finding.last_seen };
        let lanes = grants.iter().take(LANES).map(|shown| lane(shown, groups, &detail.changes, end)).collect();
        Self {
            lanes,
            moments: groups.iter().map(|group| moment(group, finding.grants.len() > 1)).collect(),
            earlier_moments,
            more_lanes: grants.len().saturating_sub(LANES),
        }
    }

    /// Where the moment with this number, from 1, stands.
    pub fn place(&self, number: &usize) -> f32 {
        100.0 * *number as f32 / (self.moments.len() + 1) as f32
    }
}

impl Stretch {
    pub fn class(&self) -> &str {
        if self.held { "held" } else { "gone" }
    }

    pub fn middle(&self) -> f32 {
        self.start + self.width / 2.0
    }

    /// Colour is never the only sign.
    pub fn label(&self) -> &str {
        match (self.held, self.width < 14.0) {
            (true, true) => "✓",
            (false, true) => "✕",
            (true, false) => "held",
            (false, false) => "absent",
        }
    }
}

impl Lane {
    pub fn stretches(&self) -> Vec<Stretch> {
        let (unit, mut start) = (100.0 / self.held.len() as f32, 0.0);
        let runs = self.held.chunk_by(|a, b| a == b).map(|run| {
            let width = unit * run.len() as f32;
            start += width;
            Stretch { start: start - width, width, held: run[0] }
        });
        runs.collect()
    }
}

fn lane(shown: &FindingGrant, groups: &[Vec<&ShownChange>], all: &[ShownChange], end: Time) -> Lane {
    let adds: Vec<_> = groups
        .iter()
        .map(|group| {
            group.iter().find(|change| change.grant == shown.grant).map(|change| change.action == Action::Added)
        })
        .collect();
    let mut held = vec![adds.iter().flatten().next().map_or(shown.present == Some(true), |added| !added)];
    adds.iter().for_each(|added| held.push(added.unwrap_or(held[held.len() - 1])));
    let changes: Vec<_> = all.iter().filter(|change| change.grant == shown.grant).collect();
    let ends = changes.iter().skip(1).map(|next| next.at).chain([end]);
    let gaps: Vec<_> = changes
        .iter()
        .zip(ends)
        .filter(|(change, _)| change.action == Action::Removed)
        .map(|(change, end)| end.since(change.at))
        .collect();
    let lost = (!gaps.is_empty())
        .then(|| format!("{}, for {} in all", lines::counted(gaps.len(), "time"), roughly(gaps.iter().sum())));
    Lane { grant: shown.clone(), held, lost }
}

fn moment(group: &[&ShownChange], names_member: bool) -> Moment {
    let changes = by_holder(&group.iter().copied().cloned().collect::<Vec<_>>());
    let what = changes.iter().map(|change| {
        format!(
            "{} {}",
            if change.action == Action::Added { "added" } else { "removed" },
            if names_member {
                crate::cloud::short_member(&change.scope, &change.grant.member, &change.who)
            } else {
                "it".into()
            }
        )
    });
    Moment {
        at: group[0].at,
        apply: group
            .iter()
            .find_map(|change| Some(format!("apply of {}, serial {}", change.state.as_ref()?, change.serial?))),
        actor: group.iter().find_map(|change| change.actor.as_ref()).map(lines::actor),
        what: lines::at_most(4, what.collect()),
    }
}
