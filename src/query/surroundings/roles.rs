//! What a custom role has held, one version after another.

use std::sync::Arc;

use super::{Holdings, Surroundings};
use crate::cloud::cloud_of;
use crate::history::{End, Stretch, Turn};
use crate::model::{Definition, Grant, Role, Scope, Slot, Statement, Time};
use crate::store::{Db, Result};

pub struct Version {
    pub stretch: Stretch,
    pub statements: Vec<String>,
    /// The document that they are from. None for a time of which nothing is known.
    pub document: Option<Slot>,
}

impl Surroundings {
    /// Oldest first. None for a role whose contents are not followed or not known, and which is taken to give something.
    pub async fn versions(&mut self, db: &mut Db, scope: &Scope, role: &Role) -> Result<Option<Arc<[Version]>>> {
        let Some(definition) = cloud_of(scope).definition(scope, role, &self.names) else { return Ok(None) };
        if let Some(known) = self.kept.versions.get(&definition) {
            return Ok(known.clone());
        }
        let versions = match self.holdings(db, &definition.scope).await? {
            Some(holdings) => versions_in(&holdings, &definition),
            None => self.note_unread(db, &definition.scope, "what the role holds is").await.map(|()| None)?,
        };
        if self.names.is_void(role) {
            self.note(
                role.as_str(),
                "the role is deleted, disabled or empty, so its grants give nothing and are left out",
            );
        }
        self.kept.entries += 1;
        Ok(self.kept.versions.entry(definition).or_insert(versions).clone())
    }
}

fn versions_in(holdings: &Holdings, Definition { scope, member }: &Definition) -> Option<Arc<[Version]>> {
    let (cloud, places) = (cloud_of(scope), holdings.documents.get(member));
    let mut held = Vec::from_iter(places.into_iter().flatten().map(|index| &holdings.held[*index]));
    held.sort_by_key(|(_, stretch)| stretch.from);
    // Elsewhere a role cannot be granted unless it is there.
    let can_be_void = cloud.role_that_is(scope).is_some();
    let mut all = Vec::new();
    if can_be_void && held.first().is_none_or(|(_, first)| first.start.is_some()) {
        let never_sure = (Time::MAX, Time::default());
        let stretch = Stretch { to: Some(holdings.first_read), sure: never_sure, ..Stretch::ALWAYS };
        all.push(Version { stretch, statements: Vec::new(), document: None });
    }
    for (index, (grant, own)) in held.iter().enumerate() {
        let earlier = index.checked_sub(1).map(|index| &held[index].1);
        let next = held.get(index + 1).filter(|(_, next)| Some(next.from) == own.to).map(|(next, _)| next);
        let turn = |is_an_edit| if is_an_edit { Turn::RoleEdit } else { Turn::RoleExistence };
        let mut stretch = own.clone().turned_by(turn(earlier.is_some_and(|earlier| earlier.to == Some(own.from))));
        stretch.end = own
            .end
            .as_deref()
            .map(|end| End { turn: turn(next.is_some()), lost: lost(scope, grant, next), ..end.clone() }.into());
        // A role is read less often than a policy, and that alone makes no grant of it doubtful.
        stretch.sure.1 = own.to.map_or(Time::MAX, |_| own.sure.1);
        if earlier.is_none() && (own.start.is_none() || !can_be_void) {
            stretch = Stretch {
                to: stretch.to,
                end: stretch.end,
                sure: (Time::default(), stretch.sure.1),
                ..Stretch::ALWAYS
            };
        }
        let document = Some(Slot { role: grant.role.clone(), member: grant.member.clone() });
        all.push(Version {
            stretch,
            statements: Statement::texts(&cloud.documents().statements(grant, None)),
            document,
        });
    }
    (!all.is_empty()).then(|| all.into())
}

/// What the one allows and the next does not, and what only the next forbids.
fn lost(scope: &Scope, version: &Grant, next: Option<&Grant>) -> Vec<String> {
    let documents = cloud_of(scope).documents();
    let allowed = documents.statements(version, next).into_iter().filter(|own| !own.is_deny).map(|own| own.text);
    let forbidden =
        next.into_iter().flat_map(|next| documents.statements(next, Some(version))).filter(|own| own.is_deny);
    allowed.chain(forbidden.map(|own| format!("what falls under the new {}", own.text))).collect()
}
