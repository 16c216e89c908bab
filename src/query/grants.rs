//! Who held what at a time or over a period, a page at a time.

use std::collections::{BTreeSet, VecDeque};
use std::sync::Arc;

use base64::prelude::{BASE64_URL_SAFE_NO_PAD, Engine};
use serde::{Deserialize, Serialize};

use super::effective::Effective;
use super::held::{Held, held_on};
use super::narrow::Narrowed;
use super::past::Past;
use super::period::Period;
use super::unknown::{self, NEVER_READ, Searched};
use super::{Following, HeldGrant, Page, Question, Search, SearchError, narrow};
use crate::cloud::CLOUDS;
use crate::model::{Names, NotChecked, Scope, Time, digest};
use crate::store::{Db, Result, change, coverage, member_name, scope};

#[derive(Serialize, Deserialize, utoipa::ToSchema)]
pub struct Grants {
    /// The time that was asked about, or the end of the period.
    pub at: Time,
    /// The start of the period, if one was given.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub since: Option<Time>,
    /// Groups, the scopes above and what custom roles hold have been followed.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub effective: bool,
    pub grants: Vec<HeldGrant>,
    pub not_checked: Vec<NotChecked>,
    /// Only with a `limit`: where the next page starts, if there is one.
    pub next: Option<String>,
}

/// Where a page starts. It holds the period too, so that all pages are about the same one.
#[derive(Serialize, Deserialize)]
struct Cursor {
    period: Period,
    /// A digest, as the name may be sensitive.
    scope: String,
    /// How many of that scope's grants the earlier pages were done with, and how many rows of the next they had.
    done: usize,
    skip: usize,
}

/// It is answered one scope at a time, and within that one grant at a time, as a group's grant can be many rows.
pub struct GrantSearch {
    question: Question,
    names: Arc<Names>,
    /// Only where groups and the scopes above are followed.
    effective: Option<Effective>,
    narrowed: Option<Narrowed>,
    /// Those that are not done yet. The first may have been begun.
    scopes: BTreeSet<Scope>,
    done: usize,
    skip: usize,
    /// What is left of the first scope, and of its first grant, once those are known.
    grants: Option<VecDeque<Held>>,
    rows: Option<VecDeque<HeldGrant>>,
    not_checked: Vec<NotChecked>,
}

#[async_trait::async_trait]
impl Search for GrantSearch {
    type Page = Grants;

    async fn start(db: &mut Db, mut question: Question, after: Option<&str>) -> std::result::Result<Self, SearchError> {
        let cursor = after.map(|after| Cursor::parse(after).ok_or(SearchError::BadCursor)).transpose()?;
        question.period = cursor.as_ref().map_or(question.period, |cursor| cursor.period);
        let (names, placed) = (Arc::new(member_name::names(db).await?), narrow::placed(db, &question).await?);
        if let Some(name) = question.filter.scope.as_ref().and_then(crate::model::Glob::exact)
            && placed.as_ref().is_some_and(BTreeSet::is_empty)
        {
            let is_a_scope = CLOUDS.parse_scope(&name).is_some();
            return Err(if is_a_scope { SearchError::UnknownScope } else { SearchError::NoScope }(name));
        }
        let (mut search, candidates) = if question.following == Following::Nothing {
            let candidates = narrow::candidates(db, &question, &names, &placed).await?;
            let scopes = own_grants_scopes(db, &question, &candidates).await?;
            (Self::new(question, names, scopes, None), candidates)
        } else {
            let narrowed = Narrowed::of(db, &question, &names, &placed).await?;
            let (scopes, sources) = (narrowed.to_search(db, &question).await?, narrowed.sources.clone());
            (Self::new(question, names, scopes, Some(narrowed)), sources)
        };
        match cursor {
            Some(cursor) => search.resume(&cursor, scope::all(db).await?).ok_or(SearchError::BadCursor)?,
            None => {
                let searched = Searched { placed: &placed, candidates: &candidates };
                let (question, says_so_itself) = (&search.question, |scope: &_| search.scopes.contains(scope));
                let mut notes = unknown::notes(db, question, searched, says_so_itself).await?;
                notes.extend(unknown::not_followed(db, question, candidates.is_some()).await?);
                search.not_checked = notes;
            }
        }
        Ok(search)
    }

    async fn next_page(&mut self, db: &mut Db, limit: usize) -> Result<Grants> {
        let mut grants = Vec::new();
        while let Some(scope) = self.scopes.first().filter(|_| grants.len() < limit).cloned() {
            let mut left = match self.grants.take() {
                Some(left) => left,
                None => self.grants_on(db, &scope).await?.into_iter().skip(self.done).collect(),
            };
            while grants.len() < limit && self.take_rows(db, &mut left, limit, &mut grants).await? {}
            if left.is_empty() && self.rows.is_none() {
                self.scopes.pop_first();
                (self.done, self.skip) = (0, 0);
            } else {
                self.grants = Some(left);
            }
        }
        self.not_checked.extend(self.effective.iter_mut().flat_map(|effective| effective.surroundings.take_notes()));
        let Self { done, skip, .. } = *self;
        let period = self.question.period;
        let cursor = self.scopes.first().map(|scope| Cursor { period, scope: digest(scope.as_str()), done, skip });
        Ok(Grants {
            at: period.until,
            since: period.since.filter(|_| !period.is_one_time),
            effective: self.effective.is_some(),
            grants,
            not_checked: std::mem::take(&mut self.not_checked),
            next: cursor.map(|cursor| BASE64_URL_SAFE_NO_PAD.encode(serde_json::to_vec(&cursor).expect("plain data"))),
        })
    }
}

async fn own_grants_scopes(
    db: &mut Db,
    question: &Question,
    candidates: &Option<BTreeSet<Scope>>,
) -> Result<BTreeSet<Scope>> {
    let scopes = match candidates {
        Some(scopes) => scopes - &narrow::hidden(db, question).await?,
        None => &scope::all(db).await? - &narrow::hidden(db, question).await?,
    };
    if question.action.is_none() {
        return Ok(scopes);
    }
    let start = question.period.with_its_past().start();
    Ok(&scopes & &(&change::scopes_changed_since(db, start).await? | &coverage::paused_since(db, start).await?))
}

impl Cursor {
    fn parse(text: &str) -> Option<Self> {
        serde_json::from_slice(&BASE64_URL_SAFE_NO_PAD.decode(text).ok()?).ok()
    }
}

impl GrantSearch {
    fn new(question: Question, names: Arc<Names>, scopes: BTreeSet<Scope>, narrowed: Option<Narrowed>) -> Self {
        let effective = narrowed.clone().map(|narrowed| Effective::new(&question, narrowed, names.clone()));
        Self {
            question,
            names,
            effective,
            narrowed,
            scopes,
            done: 0,
            skip: 0,
            grants: None,
            rows: None,
            not_checked: Vec::new(),
        }
    }

    pub(super) fn names(&self) -> Arc<Names> {
        self.names.clone()
    }

    /// The same search over all that led up to its time, for finding losses. None unless it follows groups.
    pub(super) async fn of_its_past(&self, db: &mut Db) -> Result<Option<Self>> {
        let Some(narrowed) = &self.narrowed else { return Ok(None) };
        let question = Question { period: self.question.period.with_its_past(), action: None, ..self.question.clone() };
        let mut scopes = narrowed.to_search(db, &question).await?;
        if question.following == Following::Folded {
            scopes = &scopes & &narrowed.changed(db, &question).await?;
        }
        Ok(Some(Self::new(question, self.names(), scopes, Some(narrowed.clone()))))
    }

    fn resume(&mut self, cursor: &Cursor, all: BTreeSet<Scope>) -> Option<()> {
        let scope = all.into_iter().find(|own| digest(own.as_str()) == cursor.scope)?;
        self.scopes = self.scopes.split_off(&scope);
        if self.scopes.first() == Some(&scope) {
            (self.done, self.skip) = (cursor.done, cursor.skip);
        }
        Some(())
    }

    /// The reasons why they may be wrong or not whole go to the notes.
    async fn grants_on(&mut self, db: &mut Db, scope: &Scope) -> Result<Vec<Held>> {
        let Some(row) = scope::get(db, scope).await?.filter(|_| !scope.is_code()) else { return Ok(Vec::new()) };
        // A read that covers other scopes too keeps nothing of one that has no grants.
        let is_unread = (row.watched || row.explains) && !row.is_covered;
        let (question, effective) = (&self.question, &self.effective);
        let is_a_group =
            |member: &_| effective.as_ref().is_some_and(|own| own.surroundings.group(scope, member).is_some());
        let (mut grants, doubts) = match Past::of(db, scope, row).await? {
            Some(past) => {
                let (grants, has_had_one) = held_on(db, scope, &past, question, &self.names, is_a_group).await?;
                (grants, past.doubts(question.period, has_had_one || question.filter.place().is_some()))
            }
            None => (Vec::new(), Vec::from_iter(is_unread.then(|| NEVER_READ.to_owned()))),
        };
        if (self.done, self.skip) == (0, 0) {
            self.not_checked.extend(doubts.iter().map(|why| NotChecked::new(scope.as_str(), 1, why)));
        }
        if let Some(effective) = &mut self.effective {
            effective.inherit(db, scope, &self.question, &mut grants).await?;
        }
        Ok(grants)
    }

    /// Those of the grant that has been begun, or else of the next. False if there is none.
    async fn take_rows(
        &mut self,
        db: &mut Db,
        left: &mut VecDeque<Held>,
        limit: usize,
        page: &mut Vec<HeldGrant>,
    ) -> Result<bool> {
        let mut rows = match self.rows.take() {
            Some(rows) => rows,
            None => {
                let Some(held) = left.pop_front() else { return Ok(false) };
                let all = match &mut self.effective {
                    Some(effective) => effective.rows(db, &held, &self.question).await?,
                    None => Vec::from_iter(held.row.during(&held.stretch, &self.question)),
                };
                all.into_iter().skip(self.skip).collect()
            }
        };
        let count = rows.len().min(limit - page.len());
        page.extend(rows.drain(..count));
        if rows.is_empty() {
            (self.done, self.skip) = (self.done + 1, 0);
        } else {
            (self.rows, self.skip) = (Some(rows), self.skip + count);
        }
        Ok(true)
    }
}

impl Page for Grants {
    type Row = HeldGrant;

    fn json_start(&self) -> String {
        let since = self.since.map(|since| format!(r#""since":"{}","#, String::from(since)));
        let effective = if self.effective { r#""effective":true,"# } else { "" };
        format!(r#"{{"at":"{}",{}{effective}"grants":["#, String::from(self.at), since.unwrap_or_default())
    }

    fn is_effective(&self) -> bool {
        self.effective
    }

    fn parts(&self) -> (&[HeldGrant], &[NotChecked], Option<&str>) {
        (&self.grants, &self.not_checked, self.next.as_deref())
    }
}
