//! What a member has lost, and whether it got that back.

use std::collections::HashMap;

use serde::{Deserialize, Serialize};

use super::past::Past;
use super::{
    ChangeSearch, Following, GrantSearch, HeldGrant, Question, Search, SearchError, ShownChange, Surroundings,
};
use crate::cloud::cloud_of;
use crate::history::Turn;
use crate::model::{Action, Hit, Names, NotChecked, Occasion, Slot, Statement, Via};
use crate::store::{Db, Result};

const MOST_LOSSES: usize = 20;
/// The newest losses are picked from this many stretches of access.
const MOST_ROWS: usize = 20_000;

#[derive(Serialize, Deserialize, utoipa::ToSchema)]
pub struct Loss {
    #[serde(flatten)]
    pub removal: ShownChange,
    /// When it was granted again, if it was.
    pub back: Option<Occasion>,
    /// These three are as a grant has them.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub via: Vec<Via>,
    #[serde(default, skip_serializing_if = "Turn::is_of_the_grant")]
    pub ended_by: Turn,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub defined_by: Option<Slot>,
    #[serde(flatten)]
    pub hit: Hit,
}

#[derive(Default)]
pub struct Losses {
    /// Newest first.
    pub all: Vec<Loss>,
    pub not_checked: Vec<NotChecked>,
    pub is_cut: bool,
}

impl Losses {
    fn newest(mut self) -> Self {
        self.all.sort_by_key(|loss| std::cmp::Reverse(loss.removal.at));
        self.is_cut |= self.all.len() > MOST_LOSSES;
        self.all.truncate(MOST_LOSSES);
        self
    }
}

/// In any way. `search` is for the member's grants, and has not been begun.
pub async fn losses(
    db: &mut Db,
    question: &Question,
    search: &GrantSearch,
) -> std::result::Result<Losses, SearchError> {
    let (names, mut losses) = (search.names(), indirect_losses(db, search).await?);
    let own = own_losses(db, question, &names).await?;
    losses.all.extend(own.all);
    losses.not_checked.extend(own.not_checked);
    let mut losses = Losses { is_cut: losses.is_cut || own.is_cut, ..losses }.newest();
    let mut now = Surroundings::at(question.period.until, names);
    for loss in losses.all.iter_mut().filter(|loss| loss.back.is_none() && loss.ended_by != Turn::RoleEdit) {
        loss.hit = now.hit(db, &loss.removal.scope, &loss.removal.grant, &loss.via).await?;
    }
    Ok(losses)
}

async fn own_losses(db: &mut Db, question: &Question, names: &Names) -> std::result::Result<Losses, SearchError> {
    let removals = Question { action: Some(Action::Removed), following: Following::Folded, ..question.clone() };
    let removals = ChangeSearch::start(db, removals, None).await?.next_page(db, MOST_LOSSES).await?;
    let (mut all, mut pasts) = (Vec::new(), HashMap::new());
    for removal in removals.changes.into_iter().filter(|removal| !removal.only_denies) {
        let scope = &removal.scope;
        if !pasts.contains_key(scope) {
            pasts.insert(scope.clone(), Past::load(db, scope).await?);
        }
        let add = pasts[scope].as_ref().and_then(|past| past.comeback(&removal.grant, removal.at));
        let back = add.map(|add| add.occasion(names, cloud_of(scope)));
        all.push(Loss { removal, back, via: Vec::new(), ended_by: Turn::Grant, defined_by: None, hit: Hit::default() });
    }
    Ok(Losses { all, not_checked: removals.not_checked, is_cut: removals.next.is_some() })
}

/// Those through a group, from above, or by a change to a role. No change to a member's own grants shows them.
pub async fn indirect_losses(db: &mut Db, search: &GrantSearch) -> Result<Losses> {
    let Some(mut past) = search.of_its_past(db).await? else { return Ok(Losses::default()) };
    let mut page = past.next_page(db, MOST_ROWS).await?;
    page.grants.retain(|row| !ends_before_it_is_seen_to_begin(row));
    let mut ways = HashMap::<_, Vec<_>>::new();
    for row in &page.grants {
        ways.entry(way_of(row)).or_default().push(row);
    }
    ways.values_mut().for_each(|rows| rows.sort_by_key(|row| row.from));
    let ended = page.grants.iter().filter(|row| !row.via.is_empty() || row.ended_by != Turn::Grant);
    let all = ended.filter_map(|row| loss(row, &ways[&way_of(row)]));
    Ok(Losses { all: all.collect(), not_checked: page.not_checked, is_cut: page.next.is_some() }.newest())
}

/// As when one read shows a member gone from a group, and a later one shows that group's new grant. The two can have
/// met only between the reads, which is no ground to speak of a loss, or of access that came back.
fn ends_before_it_is_seen_to_begin(row: &HeldGrant) -> bool {
    row.added.as_ref().zip(row.removed.as_ref()).is_some_and(|(added, removed)| added.at > removed.at)
}

/// The same for all the rows in which one member holds one role in one way, in any version of a document.
fn way_of(row: &HeldGrant) -> impl Eq + std::hash::Hash {
    let condition = row.grant.condition.as_ref().filter(|condition| !condition.is_document);
    (&row.scope, &row.grant.role, condition, &row.grant.member, &row.via)
}

/// None if nothing was lost at the row's end. `same_way` has it and its like, oldest first.
fn loss(row: &HeldGrant, same_way: &[&HeldGrant]) -> Option<Loss> {
    let removed = row.removed.as_ref()?;
    let mut later = same_way.iter().filter(|other| other.from >= removed.at && other.added.is_some());
    let (documents, next) = (cloud_of(&row.scope).documents(), later.clone().next());
    let (statements, back) = match row.ended_by {
        Turn::RoleEdit if row.lost.is_empty() => return None,
        Turn::RoleEdit => {
            (row.lost.clone(), later.find(|other| row.statements.iter().all(|own| other.statements.contains(own))))
        }
        _ if row.grant.document().is_some() => {
            let edited_into = next.filter(|next| next.from == removed.at).map(|next| &next.grant);
            let mut gone = documents.statements(&row.grant, edited_into);
            gone.retain(|statement| !statement.is_deny);
            let back = later.find(|other| !documents.allows_more(&row.grant, Some(&other.grant)));
            (Some(Statement::texts(&gone)).filter(|gone| !gone.is_empty())?, back)
        }
        _ => (Vec::new(), next),
    };
    Some(Loss {
        removal: ShownChange::ending(row, removed.clone(), statements),
        back: back.and_then(|back| back.added.clone()),
        via: row.via.clone(),
        ended_by: row.ended_by,
        defined_by: row.defined_by.clone(),
        hit: Hit::default(),
    })
}
