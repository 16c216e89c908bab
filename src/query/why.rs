//! All that is known of one member: what it holds, what it lost, and which resources fight over it.

use serde::{Deserialize, Serialize};

use super::losses::losses;
use super::{GrantSearch, HeldGrant, Loss, Question, Search, SearchError, findings_of};
use crate::model::{Finding, Glob, NotChecked};
use crate::store::Db;

const MOST_HELD: usize = 200;
const MOST_FINDINGS: usize = 20;

#[derive(Serialize, Deserialize, utoipa::ToSchema)]
pub struct Why {
    /// The pattern that was searched for. It has `*` around it if no member has the whole name that was asked.
    pub member: String,
    pub holds: Vec<HeldGrant>,
    /// Newest first.
    pub lost: Vec<Loss>,
    /// The open findings about its grants, its groups' losses and its roles' contents, worst first. Each has only the
    /// `grants` that matter to this member.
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
    let (mut findings, may_be_more) = findings_of(db, &question, &held.grants).await?;
    let is_cut = held.next.is_some() || lost.is_cut || findings.len() > MOST_FINDINGS || may_be_more;
    findings.truncate(MOST_FINDINGS);
    let not_checked = super::merged(held.not_checked.iter().chain(&lost.not_checked));
    Ok(Why { member, holds: held.grants, lost: lost.all, findings, not_checked, is_cut })
}
