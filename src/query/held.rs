//! The grants that one scope had at a time or over a period, and how sure that is.

use serde::{Deserialize, Serialize};

use super::declarations::Declarations;
use super::past::Past;
use super::{Following, Question};
use crate::cloud::{CLOUDS, cloud_of};
use crate::history::{End, Stretch, Turn};
use crate::model::{
    Action, Grant, Member, MemberName, NamedGrant, Names, Occasion, Resource, Scope, Slot, Statement, Time, Via,
};
use crate::store::{Db, Result};

/// One unbroken time in which a grant was held.
#[derive(Clone, Default, Serialize, Deserialize, utoipa::ToSchema)]
pub struct HeldGrant {
    pub scope: Scope,
    #[serde(flatten)]
    pub grant: Grant,
    pub role_name: Option<String>,
    #[serde(flatten)]
    pub who: MemberName,
    /// For a document or an admission: what it says, a sentence each.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub statements: Vec<String>,
    /// The resources that declared it then.
    pub resources: Vec<Resource>,
    /// For some of that time no resource declared it, and it is not the cloud's own.
    pub unmanaged: bool,
    /// Its add. If `added` is null, the earliest time that is known, and it may have been held long before.
    pub from: Time,
    /// Null while it is held.
    pub to: Option<Time>,
    pub added: Option<Occasion>,
    pub removed: Option<Occasion>,
    pub basis: Basis,
    /// It may have been held at the time that was asked about, and may not: that lies between two reads, or after the last.
    #[serde(default)]
    pub uncertain: bool,
    /// Only where the scope is not read any more, or was not read up to that time: the read that last showed the grant.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub last_read: Option<Time>,
    /// When its condition ran out, if that was by the time asked about. It stays in the policy, and gives nothing.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub expired_at: Option<Time>,
    /// Unless it is the member's own: the scope above on which it was granted, the group that it was granted to, and
    /// the groups within that.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub via: Vec<Via>,
    /// What `added` and `removed` are about, where that is not the grant itself.
    #[serde(default, skip_serializing_if = "Turn::is_of_the_grant")]
    pub began_by: Turn,
    #[serde(default, skip_serializing_if = "Turn::is_of_the_grant")]
    pub ended_by: Turn,
    /// The document that `statements` are from, where that is not the member's own.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub defined_by: Option<Slot>,
    /// Only where what is inherited is shown once: the projects, subscriptions or accounts that inherit it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub inherited_by: Option<Heirs>,
    /// What the role no longer allowed, where an edit of it ends the row.
    #[serde(skip)]
    pub(super) lost: Vec<String>,
}

#[derive(Clone, Serialize, Deserialize, utoipa::ToSchema)]
pub struct Heirs {
    pub count: usize,
    pub first: Vec<Scope>,
}

#[derive(Clone, Copy, Default, PartialEq, Serialize, Deserialize, strum::Display, utoipa::ToSchema)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum Basis {
    /// All of the time that was asked about lies after the scope's first read.
    #[default]
    Read,
    /// Some of it lies before, and is worked out from the audit log.
    Log,
}

/// A row that the question may ask for, before its times are narrowed by a group, a scope above or a role's contents.
#[derive(Clone)]
pub struct Held {
    pub row: HeldGrant,
    pub stretch: Stretch,
    /// Whether the question asks for its member. Otherwise that is a group, which may have someone whom it does.
    pub is_asked_for: bool,
}

/// With whether the scope has had such a grant at any time. `is_a_group` takes the members that count whether or not
/// the question asks for them.
pub async fn held_on(
    db: &mut Db,
    scope: &Scope,
    past: &Past,
    question: &Question,
    names: &Names,
    is_a_group: impl Fn(&Member) -> bool,
) -> Result<(Vec<Held>, bool)> {
    let (cloud, period, mut has_ever_had_one) = (cloud_of(scope), question.period, false);
    let spans = past.spans();
    let spans = spans.iter().filter_map(|span| {
        let named =
            NamedGrant { profile: past.policy.profiles.get(&span.grant.member), ..names.of(scope, span.grant, cloud) };
        let is_asked_for = question.filter.takes_role(&named).then(|| question.filter.takes_holder(&named, CLOUDS))?;
        let stretch =
            (is_asked_for || is_a_group(&span.grant.member)).then(|| past.stretch(span, question, names, cloud))?;
        has_ever_had_one = true;
        let may_fit = question.following != Following::Nothing || has_the_action(&stretch, question);
        (may_fit && stretch.may_touch(period.start(), period.until)).then_some((span, stretch, is_asked_for))
    });
    let spans = Vec::from_iter(spans);
    if spans.is_empty() {
        return Ok((Vec::new(), has_ever_had_one));
    }
    let declarations =
        Declarations::since(db, scope, &past.policy, names, Some(past.first_read), period.start()).await?;
    let is_stale = past.is_stale() || past.known_until(question) < period.until;
    let rows = spans.into_iter().filter_map(|(span, stretch, is_asked_for)| {
        let from = span.from.max(period.start());
        let to = span.to.map_or(period.until, |to| to.min(period.until)).max(from);
        let (unmanaged, resources) =
            (declarations.was_ever_unmanaged(span, from, to), declarations.resources(span.grant, from, to));
        if (question.is_unmanaged && !unmanaged)
            || !question.filter.takes_any_state(resources.iter().map(|own| &own.state))
        {
            return None;
        }
        let row = HeldGrant {
            scope: scope.clone(),
            grant: span.grant.clone(),
            role_name: names.role(span.grant, cloud).map(str::to_owned),
            who: names.member(&span.grant.member, cloud).clone(),
            statements: Statement::texts(&cloud.documents().statements(span.grant, None)),
            resources,
            unmanaged,
            basis: if from < past.first_read { Basis::Log } else { Basis::Read },
            last_read: (span.to.is_none() && is_stale).then_some(past.last_read),
            expired_at: cloud.expiry(span.grant).filter(|end| *end <= to),
            ..HeldGrant::default()
        };
        Some(Held { row, stretch, is_asked_for })
    });
    Ok((rows.collect(), true))
}

impl HeldGrant {
    /// With these times. None if the question does not ask for them.
    pub(super) fn during(self, stretch: &Stretch, question: &Question) -> Option<Self> {
        let (start, end) = (question.period.start(), question.period.until);
        let ends = [(Action::Added, &stretch.start), (Action::Removed, &stretch.end)];
        let asked = ends.into_iter().filter(|(action, _)| question.action.is_none_or(|asked| asked == *action));
        let actors = asked.filter_map(|(_, end)| end.as_ref()?.occasion.actor.as_ref());
        let fits = stretch.may_touch(start, end)
            && has_the_action(stretch, question)
            && question.filter.takes_any_actor(actors);
        let [(added, began_by), (removed, ended_by)] =
            [&stretch.start, &stretch.end].map(|end| end.as_ref().map(|end| (end.occasion.clone(), end.turn)).unzip());
        fits.then(|| Self {
            from: stretch.from,
            to: stretch.to,
            added,
            removed,
            began_by: began_by.unwrap_or_default(),
            ended_by: ended_by.unwrap_or_default(),
            lost: stretch.end.as_ref().map(|end| end.lost.clone()).unwrap_or_default(),
            uncertain: !stretch.surely_touches(start, end),
            last_read: self.last_read.filter(|_| stretch.to.is_none()),
            ..self
        })
    }
}

/// Over a period, it must begin or end within that. At one time, it must have been seen to begin or to end at all.
fn has_the_action(stretch: &Stretch, question: &Question) -> bool {
    let end = question.action.map(|action| if action == Action::Added { &stretch.start } else { &stretch.end });
    end.is_none_or(|end| {
        end.as_deref().is_some_and(|End { occasion: Occasion { at, between, .. }, .. }| {
            let earliest = between.map_or(*at, |(after, _)| after);
            question.period.is_one_time || (earliest <= question.period.until && question.period.start() <= *at)
        })
    })
}
