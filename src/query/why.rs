//! All that is known of one member: what it holds, what it lost, and which resources fight over it.

use std::collections::HashMap;

use serde::{Deserialize, Serialize};

use super::past::Past;
use super::{ChangeSearch, GrantSearch, HeldGrant, Question, Search, SearchError, ShownChange};
use crate::cloud::{CLOUDS, cloud_of};
use crate::model::{Action, Finding, Glob, NamedGrant, NotChecked, Occasion};
use crate::store::{Db, Result, finding, member_name};

const MOST_HELD: usize = 200;
const MOST_LOSSES: usize = 20;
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

#[derive(Serialize, Deserialize, utoipa::ToSchema)]
pub struct Loss {
    #[serde(flatten)]
    pub removal: ShownChange,
    /// When it was granted again, if it was.
    pub back: Option<Occasion>,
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
    let (member, names) =
        (question.filter.member.as_ref().map(Glob::pattern).unwrap_or_default(), member_name::names(db).await?);
    let held = GrantSearch::start(db, question.clone(), None).await?.next_page(db, MOST_HELD).await?;
    let removals = Question { action: Some(Action::Removed), ..question.clone() };
    let removals = ChangeSearch::start(db, removals, None).await?.next_page(db, MOST_LOSSES).await?;
    let (mut lost, mut pasts) = (Vec::new(), HashMap::new());
    for removal in removals.changes.into_iter().filter(|removal| !removal.only_denies) {
        let scope = &removal.scope;
        if !pasts.contains_key(scope) {
            pasts.insert(scope.clone(), Past::load(db, scope).await?);
        }
        let add = pasts[scope].as_ref().and_then(|past| past.comeback(&removal.grant, removal.at));
        lost.push(Loss { back: add.map(|add| add.occasion(&names, cloud_of(scope))), removal });
    }
    let (mut findings, may_be_more) = findings_of(db, &question).await?;
    let is_cut = held.next.is_some() || removals.next.is_some() || findings.len() > MOST_FINDINGS || may_be_more;
    findings.truncate(MOST_FINDINGS);
    let not_checked = super::merged(held.not_checked.iter().chain(&removals.not_checked));
    Ok(Why { member, holds: held.grants, lost, findings, not_checked, is_cut })
}

/// The open findings about the question's member, each with only the grants that fit; and whether there may be more.
pub async fn findings_of(db: &mut Db, question: &Question) -> Result<(Vec<Finding>, bool)> {
    let Some(member) = &question.filter.member else { return Ok(Default::default()) };
    let filter = super::resolved(db, question.filter.clone()).await?;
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
