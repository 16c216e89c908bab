//! The scopes from which one inherits.

use super::{DEEPEST, Surroundings};
use crate::cloud::cloud_of;
use crate::history::{End, Reached, Stretch, Turn, reach};
use crate::model::{Occasion, Scope, SourceId, SourceType, Time};
use crate::store::parent::{self, Learned, Placement};
use crate::store::{Db, Result, source};

impl Surroundings {
    /// The nearest first, each with a time in which the scope lay in it.
    pub async fn above(&mut self, db: &mut Db, scope: &Scope) -> Result<Vec<(Scope, Stretch)>> {
        self.let_go_if_full();
        let mut level = vec![scope.clone()];
        for _ in 0..=DEEPEST {
            for inner in std::mem::take(&mut level) {
                if !self.kept.parents.contains_key(&inner) {
                    let parents = self.parents(db, &inner, inner == *scope).await?;
                    self.kept.entries += 1;
                    self.kept.parents.insert(inner.clone(), parents);
                }
                level.extend(self.kept.parents[&inner].iter().map(|(parent, _)| parent.clone()));
            }
            level.sort();
            level.dedup();
        }
        let (all, _) = reach(scope, |inner| self.kept.parents.get(inner).map_or(&[], Vec::as_slice), DEEPEST);
        Ok(unbroken(all))
    }

    async fn parents(&mut self, db: &mut Db, scope: &Scope, is_watched: bool) -> Result<Vec<(Scope, Stretch)>> {
        let cloud = cloud_of(scope);
        let told = self
            .placed
            .get(scope)
            .cloned()
            .or_else(|| cloud.outer_scopes(scope).first().map(|outer| vec![outer.clone()]));
        if let Some(parents) = told {
            return Ok(parents.into_iter().map(|parent| (parent, Stretch::ALWAYS)).collect());
        }
        let placements = parent::of(db, scope).await?;
        if cloud.is_placed_by_asking(scope, is_watched) {
            self.note_doubts_about_its_place(db, scope, placements.first()).await?;
        }
        let handing_down =
            placements.iter().filter(|own| own.parent != Scope::default() && cloud.hands_down(&own.parent));
        let parents = handing_down.map(|own| (own.parent.clone(), stretch(own)));
        Ok(parents.filter(|(_, stretch)| stretch.may_touch(self.period.start(), self.period.until)).collect())
    }

    async fn note_doubts_about_its_place(
        &mut self,
        db: &mut Db,
        scope: &Scope,
        first: Option<&Placement>,
    ) -> Result<()> {
        if first.is_none() {
            self.unplaced.entry(scope.clone()).or_default();
        }
        if self.question.is_none() || first.is_some_and(|first| first.learned == Learned::Declared) {
            return Ok(());
        }
        let failure = source::health(db, &SourceId::new(SourceType::Ancestry, scope.as_str())).await?.last_error;
        let why = match (first, failure) {
            (None, failure) => format!(
                "what it lies in, and so what it inherits, is not known: {}",
                failure.as_deref().unwrap_or("that has not been read")
            ),
            (_, Some(failure)) => format!("it may have been moved since its place was last read: {failure}"),
            (Some(first), _) if self.period.earliest_asked() < first.since => {
                format!("what it lay in before {} is not known, and is taken to be the same", first.since)
            }
            _ => return Ok(()),
        };
        self.note(scope.as_str(), &why);
        Ok(())
    }
}

/// A project that is moved from one folder to another has been in their organization all along.
fn unbroken(all: Vec<Reached<Scope>>) -> Vec<(Scope, Stretch)> {
    let mut times: Vec<(Scope, Stretch)> = Vec::new();
    for Reached { node, mut stretch, .. } in all {
        times.retain(|(outer, other)| {
            let both = other.followed_by(&stretch).or_else(|| stretch.followed_by(other)).filter(|_| *outer == node);
            both.map(|both| stretch = both).is_none()
        });
        times.push((node, stretch));
    }
    times
}

/// Few scopes are ever moved, so a first place is taken to have held before, though not surely.
fn stretch(&Placement { after_at, since, read_at, until, learned, .. }: &Placement) -> Stretch {
    let end = |(after, at)| {
        let occasion = Occasion {
            at,
            between: Some((after, at)),
            actor: None,
            state: None,
            serial: None,
            author: Default::default(),
        };
        End { turn: Turn::Move, occasion, lost: Vec::new() }.into()
    };
    let from = after_at.map_or(Time::default(), |_| since);
    Stretch {
        from,
        to: until,
        after: after_at.unwrap_or_default(),
        sure: (if learned == Learned::Declared { from } else { since }, until.map_or(Time::MAX, |_| read_at)),
        start: after_at.zip(Some(since)).map(end),
        end: Some(read_at).zip(until).map(end),
    }
}
