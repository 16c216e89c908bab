//! All that is known of one member: what it holds, what it lost, and which resources fight over it.

use serde::{Deserialize, Serialize};

use super::losses::losses;
use super::{GrantSearch, HeldGrant, Loss, Question, Search, SearchError};
use crate::cloud::CLOUDS;
use crate::model::{Finding, Glob, NamedGrant, NotChecked};
use crate::store::{Db, Result, finding};

const MOST_HELD: usize = 200;
const MOST_FINDINGS: usize = 20;
/// Some findings name the member only as an actor, so more are fetched than are shown.
const FINDINGS_TRIED: i64 = 200;

#[derive(Serialize, Deserialize, utoipa::ToSchema)]
pub struct Why {
    /// The pattern that was searched for. It has `*` around it if no member has the whole name that was asked.
    pub member: String,
    pub holds: Vec<HeldGrant>,
    /// Newest first.
    pub lost: Vec<Loss>,
    /// The open findings about its grants, worst first. Each has only this member's `grants`.
    pub findings: Vec<Finding>,
    pub not_checked: Vec<NotChecked>,
    /// One of the lists is cut short. `/grants`, `/changes` and `/drift` have the rest.
    pub is_cut: bool,
}

impl Why {
    pub fn is_empty(&self) -> bool {
        self.holds.is_empty() && self.lost.is_empty() && self.findings.is_empty()
    }
}

/// A whole name comes first, so that `kim@example.com` does not bring `joakim@example.com` with it.
pub async fn why(db: &mut Db, mut question: Question) -> std::result::Result<Why, SearchError> {
    let whole = why_exactly(db, question.clone()).await?;
    if !whole.is_empty() {
        return Ok(whole);
    }
    question.filter.member = Some(Glob::from(format!("*{}*", whole.member)));
    why_exactly(db, question).await
}

/// For just the members that the question names.
async fn why_exactly(db: &mut Db, question: Question) -> std::result::Result<Why, SearchError> {
    let member = question.filter.member.as_ref().map(Glob::pattern).unwrap_or_default();
    let mut search = GrantSearch::start(db, question.clone().following_all(), None).await?;
    let lost = losses(db, &question, &search).await?;
    let held = search.next_page(db, MOST_HELD).await?;
    let (mut findings, may_be_more) = findings_of(db, &question).await?;
    let is_cut = held.next.is_some() || lost.is_cut || findings.len() > MOST_FINDINGS || may_be_more;
    findings.truncate(MOST_FINDINGS);
    let not_checked = super::merged(held.not_checked.iter().chain(&lost.not_checked));
    Ok(Why { member, holds: held.grants, lost: lost.all, findings, not_checked, is_cut })
}

/// The open findings about the question's member, each with only the grants that fit; and whether there may be more.
pub async fn findings_of(db: &mut Db, question: &Question) -> Result<(Vec<Finding>, bool)> {
    let Some(member) = &question.filter.member else { return Ok(Default::default()) };
    let filter = super::resolved(db, question.filter.clone(), question.period).await?;
    // A document has a principal's name after its path.
    let name = member.pattern().split(" (").next().unwrap_or_default().replace('/', "*/");
    let mut findings = finding::mentioning(db, &name, FINDINGS_TRIED).await?;
    let may_be_more = findings.len() == FINDINGS_TRIED as usize;
    findings.retain_mut(|finding| {
        let fits = |named: &NamedGrant| filter.takes_grant(named, CLOUDS) && filter.takes_scope(named.scope, CLOUDS);
        let mut fit = Vec::from_iter(finding.named_grants().iter().map(fits)).into_iter();
        finding.grants.retain(|_| fit.next() == Some(true));
        !finding.grants.is_empty()
    });
    Ok((findings, may_be_more))
}
