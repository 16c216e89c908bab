//! Who is in a group, through the groups in it too.

use std::collections::HashSet;
use std::sync::Arc;

use super::{DEEPEST, Surroundings};
use crate::cloud::{CLOUDS, cloud_of};
use crate::history::{Reached, Stretch, Turn, reach};
use crate::model::{Grant, Group, Member, NamedGrant, Scope, Via};
use crate::query::tree::is_a_project;
use crate::store::{Db, Result};

/// A member, which may be a group itself.
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Holder {
    pub member: Member,
    pub group: Option<Group>,
}

impl Surroundings {
    /// None unless the member is a group in which the search can find someone.
    pub fn group(&self, scope: &Scope, member: &Member) -> Option<Group> {
        let group = cloud_of(scope).group(scope, member, &self.names)?;
        self.within.as_ref().is_none_or(|within| within.contains(&group.scope)).then_some(group)
    }

    /// The groups on the way to a member, from the one that has the grant inwards.
    pub fn groups_on_the_way(&self, scope: &Scope, holder: &Member, reached: &Reached<Holder>) -> Vec<Via> {
        let groups = [holder].into_iter().chain(reached.through.iter().map(|inner| &inner.member));
        groups
            .map(|member| Via::Group {
                member: member.clone(),
                who: self.names.member(member, cloud_of(scope)).clone(),
            })
            .collect()
    }

    /// Those whom the search asks for, each with a time in which it was in the group. `member` stands for the group.
    pub async fn members(&mut self, db: &mut Db, member: &Member, group: &Group) -> Result<Arc<[Reached<Holder>]>> {
        if let Some(known) = self.kept.members.get(group) {
            return Ok(known.clone());
        }
        self.let_go_if_full();
        self.load_groups(db, group).await?;
        let profiles = match self.filter().is_some_and(|filter| filter.needs_profiles()) {
            true => self.holdings(db, &group.scope).await?,
            false => None,
        };
        let links = |holder: &Holder| {
            let links = holder.group.as_ref().and_then(|group| self.kept.links.get(group)?.as_deref());
            links.unwrap_or_default()
        };
        let (mut all, is_cut) = reach(&Holder { member: member.clone(), group: Some(group.clone()) }, links, DEEPEST);
        if let Some(filter) = self.filter() {
            all.retain(|Reached { node, .. }| {
                let grant = Grant { role: group.role.clone(), condition: None, member: node.member.clone() };
                let profile = profiles.as_ref().and_then(|own| own.profiles.get(&node.member));
                let named = NamedGrant { profile, ..self.names.of(&group.scope, &grant, cloud_of(&group.scope)) };
                filter.takes_holder(&named, CLOUDS)
            });
        }
        if is_cut {
            self.note(
                group.scope.as_str(),
                &format!("groups that lie more than {DEEPEST} deep in it are not followed"),
            );
        }
        self.kept.entries += all.len();
        Ok(self.kept.members.entry(group.clone()).or_insert(all.into()).clone())
    }

    /// Whether the group and all those in it are known.
    pub(super) fn is_whole(&self, group: &Group, members: &[Reached<Holder>]) -> bool {
        let mut groups = members.iter().filter_map(|own| own.node.group.as_ref()).chain([group]);
        groups.all(|group| self.kept.links.get(group).is_some_and(Option::is_some))
    }

    async fn load_groups(&mut self, db: &mut Db, top: &Group) -> Result<()> {
        let (mut level, mut seen) = (vec![top.clone()], HashSet::from([top.clone()]));
        for _ in 0..=DEEPEST {
            for group in std::mem::take(&mut level) {
                if !self.kept.links.contains_key(&group) {
                    let links = self.direct_members(db, &group).await?;
                    self.kept.entries += links.as_ref().map_or(1, Vec::len);
                    self.kept.links.insert(group.clone(), links);
                }
                let inner = self.kept.links[&group].iter().flatten().filter_map(|(holder, _)| holder.group.as_ref());
                level.extend(inner.filter(|inner| seen.insert((*inner).clone())).cloned());
            }
        }
        Ok(())
    }

    async fn direct_members(&mut self, db: &mut Db, group: &Group) -> Result<Option<Vec<(Holder, Stretch)>>> {
        let Some(holdings) = self.holdings(db, &group.scope).await? else {
            return self.note_unread(db, &group.scope, "its members are").await.map(|()| None);
        };
        if is_a_project(&group.scope) {
            let why = format!("a grant to all who hold {} on it is not followed to those who inherit that", group.role);
            self.note(group.scope.as_str(), &why);
        }
        let memberships = holdings.of_role(&group.role);
        // A scope that is nothing but this group is not needed again.
        if memberships.len() == holdings.held.len() {
            self.kept.holdings.remove(&group.scope);
            self.kept.entries -= memberships.len();
        }
        let links = memberships.iter().map(|(grant, stretch)| {
            let holder = Holder { member: grant.member.clone(), group: self.group(&group.scope, &grant.member) };
            (holder, stretch.clone().open_to_the_past().turned_by(Turn::Membership))
        });
        Ok(Some(links.filter(|(_, stretch)| stretch.may_touch(self.period.start(), self.period.until)).collect()))
    }
}
