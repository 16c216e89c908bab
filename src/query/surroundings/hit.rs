//! Whom a loss really hits: how many a group is, and who still holds the role in another way.

use std::collections::{BTreeSet, HashMap};
use std::sync::Arc;

use super::Surroundings;
use crate::cloud::cloud_of;
use crate::model::{Condition, Finding, Grant, GroupSize, Hit, Member, Role, Scope, Via};
use crate::store::{Db, Result};

const MOST_WAYS: usize = 5;

/// For each holder of one role on one scope: the condition of each grant that gives it, and the groups on the way.
pub type Ways = HashMap<Member, Vec<(Option<Arc<Condition>>, Vec<Via>)>>;

impl Surroundings {
    pub async fn tell_who_is_hit(&mut self, db: &mut Db, finding: &mut Finding) -> Result<()> {
        if finding.is_about_a_loss() {
            for shown in &mut finding.grants {
                shown.hit = self.hit(db, &shown.scope, &shown.grant, &[]).await?;
            }
        }
        Ok(())
    }

    /// `lost` is the way in which the member held it.
    pub async fn hit(&mut self, db: &mut Db, scope: &Scope, grant: &Grant, lost: &[Via]) -> Result<Hit> {
        let mut hit = Hit { group_size: self.group_size(db, scope, &grant.member).await?, ..Hit::default() };
        if grant.document().is_some() || self.names.is_void(&grant.role) {
            return Ok(hit);
        }
        let above = self.above(db, scope).await?.into_iter().map(|(outer, _)| outer);
        for source in [scope.clone()].into_iter().chain(above) {
            let ways = self.ways(db, &source, &grant.role).await?;
            let own = ways.get(&grant.member).into_iter().flatten();
            for (_, groups) in own.filter(|(condition, _)| condition.is_none() || *condition == grant.condition) {
                let from = (source != *scope).then(|| Via::Scope { scope: source.clone() });
                let way = Vec::from_iter(from.into_iter().chain(groups.iter().cloned()));
                if way != lost && hit.still_holds.len() < MOST_WAYS && !hit.still_holds.contains(&way) {
                    hit.still_holds.push(way);
                }
            }
        }
        Ok(hit)
    }

    async fn group_size(&mut self, db: &mut Db, scope: &Scope, member: &Member) -> Result<Option<GroupSize>> {
        let Some(group) = self.group(scope, member) else { return Ok(None) };
        let members = self.members(db, member, &group).await?;
        let each =
            BTreeSet::from_iter(members.iter().filter(|own| own.node.group.is_none()).map(|own| &own.node.member));
        let is_a_person = |member: &&&Member| {
            let r#type = self.names.member(member, cloud_of(scope)).member_type.as_deref();
            r#type.or(member.as_str().split([':', '/']).next()).is_some_and(|r#type| r#type.ends_with("user"))
        };
        let people = each.iter().filter(is_a_person).count();
        Ok(Some(GroupSize { people, others: each.len() - people, is_whole: self.is_whole(&group, &members) }))
    }

    async fn ways(&mut self, db: &mut Db, scope: &Scope, role: &Role) -> Result<Arc<Ways>> {
        let key = (scope.clone(), role.clone());
        if let Some(known) = self.kept.ways.get(&key) {
            return Ok(known.clone());
        }
        let (holdings, mut ways) = (self.holdings(db, scope).await?, Ways::new());
        if holdings.is_none() && cloud_of(scope).reader_of(scope).as_ref() == Some(scope) {
            self.note_unread(db, scope, "its grants are").await?;
        }
        for (grant, _) in holdings.iter().flat_map(|holdings| holdings.of_role(role)) {
            ways.entry(grant.member.clone()).or_default().push((grant.condition.clone(), Vec::new()));
            let Some(group) = self.group(scope, &grant.member) else { continue };
            for reached in self.members(db, &grant.member, &group).await?.iter() {
                let groups = self.groups_on_the_way(scope, &grant.member, reached);
                ways.entry(reached.node.member.clone()).or_default().push((grant.condition.clone(), groups));
            }
        }
        self.kept.entries += 2 * ways.len();
        Ok(self.kept.ways.entry(key).or_insert(ways.into()).clone())
    }
}
