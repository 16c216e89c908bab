//! The open findings that concern a member: by its own grants, by its groups', or by what its roles hold.

use std::collections::BTreeSet;
use std::sync::Arc;

use super::{HeldGrant, Question, Surroundings};
use crate::cloud::{CLOUDS, cloud_of};
use crate::model::{Filter, Finding, FindingGrant, NamedGrant};
use crate::store::{Db, Result, finding, member_name};

/// Some findings name the member only as an actor, so more are fetched than are shown.
const FINDINGS_TRIED: i64 = 200;
/// The field that only a finding about a group's loss has.
const OF_A_GROUP: &str = "group_size";

/// Worst first, each with only the grants that matter; and whether there may be more. `held` is what the member holds.
pub async fn findings_of(db: &mut Db, question: &Question, held: &[HeldGrant]) -> Result<(Vec<Finding>, bool)> {
    let Some(member) = &question.filter.member else { return Ok(Default::default()) };
    let filter = super::resolved(db, question.filter.clone(), question.period).await?;
    // A document has a principal's name after its path.
    let name = member.pattern().split(" (").next().unwrap_or_default().replace('/', "*/");
    let roles = held.iter().filter_map(|row| Some(row.defined_by.as_ref()?.member.as_str()));
    let (mut findings, mut may_be_more) = (Vec::new(), false);
    for text in BTreeSet::from_iter(roles.chain([&name, OF_A_GROUP])) {
        let found = finding::mentioning(db, text, FINDINGS_TRIED).await?;
        may_be_more |= found.len() == FINDINGS_TRIED as usize;
        findings.extend(found);
    }
    findings.sort_by_key(|finding| (finding.rank(), finding.id.clone()));
    findings.dedup_by(|one, other| one.id == other.id);
    let mut groups = Groups { question, filter: &filter, surroundings: None };
    for finding in &mut findings {
        let mut matter = Vec::new();
        for (named, shown) in finding.named_grants().iter().zip(&finding.grants) {
            let is_its_own = filter.takes_grant(named, CLOUDS) && filter.takes_scope(named.scope, CLOUDS);
            let defines_its_role = held.iter().any(|row| defines(shown, row));
            matter.push(is_its_own || defines_its_role || groups.hand_on(db, named, shown).await?);
        }
        let mut matter = matter.into_iter();
        finding.grants.retain(|_| matter.next() == Some(true));
    }
    findings.retain(|finding| !finding.grants.is_empty());
    Ok((findings, may_be_more))
}

fn defines(shown: &FindingGrant, row: &HeldGrant) -> bool {
    let is_there =
        shown.scope == row.scope || cloud_of(&shown.scope).role_that_is(&shown.scope).as_ref() == Some(&row.grant.role);
    is_there && row.defined_by.as_ref().is_some_and(|slot| shown.grant.slot() == Some((&slot.role, &slot.member)))
}

struct Groups<'a> {
    question: &'a Question,
    filter: &'a Filter,
    /// Loaded for the first finding about a group.
    surroundings: Option<Surroundings>,
}

impl Groups<'_> {
    /// Whether the grant is to a group that has the member.
    async fn hand_on(&mut self, db: &mut Db, named: &NamedGrant<'_>, shown: &FindingGrant) -> Result<bool> {
        if shown.hit.group_size.is_none()
            || !self.filter.takes_role(named)
            || !self.filter.takes_scope(named.scope, CLOUDS)
        {
            return Ok(false);
        }
        let surroundings = match &mut self.surroundings {
            Some(loaded) => loaded,
            none => none.insert(Surroundings::of(self.question, None, Arc::new(member_name::names(db).await?))),
        };
        let Some(group) = surroundings.group(&shown.scope, &shown.grant.member) else { return Ok(false) };
        Ok(!surroundings.members(db, &shown.grant.member, &group).await?.is_empty())
    }
}
