//! Who held what at a time or over a period, a page at a time.

use std::collections::{BTreeSet, VecDeque};

use base64::prelude::{BASE64_URL_SAFE_NO_PAD, Engine};
use serde::{Deserialize, Serialize};

use super::held::held_on;
use super::period::Period;
use super::unknown::{self, Searched};
use super::{HeldGrant, Page, Question, Search, SearchError, narrow};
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
    /// How many of that scope's rows the earlier pages had.
    skip: usize,
}

/// It is answered one scope at a time.
pub struct GrantSearch {
    question: Question,
    names: Names,
    /// Those that are not done yet. The first may have been begun.
    scopes: BTreeSet<Scope>,
    /// How many of the first scope's rows have been given, and the rest of them once they are known.
    skip: usize,
    waiting: VecDeque<HeldGrant>,
    not_checked: Vec<NotChecked>,
}

#[async_trait::async_trait]
impl Search for GrantSearch {
    type Page = Grants;

    async fn start(db: &mut Db, question: Question, after: Option<&str>) -> std::result::Result<Self, SearchError> {
        let (names, placed) = (member_name::names(db).await?, narrow::placed(db, &question).await?);
        if let Some(name) = question.filter.scope.as_ref().and_then(crate::model::Glob::exact)
            && placed.as_ref().is_some_and(BTreeSet::is_empty)
        {
            let is_a_scope = CLOUDS.parse_scope(&name).is_some();
            return Err(if is_a_scope { SearchError::UnknownScope } else { SearchError::NoScope }(name));
        }
        let candidates = narrow::candidates(db, &question, &names, &placed).await?;
        let mut scopes = match &candidates {
            Some(scopes) => scopes.clone(),
            None => scope::all(db).await?,
        };
        if question.action.is_some() {
            let start = question.period.with_its_past().start();
            scopes = &scopes
                & &(&change::scopes_changed_since(db, start).await? | &coverage::paused_since(db, start).await?);
        }
        let mut search = Self { question, names, scopes, skip: 0, waiting: VecDeque::new(), not_checked: Vec::new() };
        match after {
            Some(after) => search.resume(after, scope::all(db).await?).ok_or(SearchError::BadCursor)?,
            None => {
                let searched = Searched { placed: &placed, candidates: &candidates };
                search.not_checked =
                    unknown::notes(db, &search.question, searched, |scope| search.scopes.contains(scope)).await?
            }
        }
        Ok(search)
    }

    async fn next_page(&mut self, db: &mut Db, limit: usize) -> Result<Grants> {
        let mut grants = Vec::new();
        while let Some(scope) = self.scopes.first().filter(|_| grants.len() < limit) {
            if self.waiting.is_empty() {
                let (rows, doubts) = held_on(db, scope, &self.question, &self.names).await?;
                let doubts = doubts.iter().filter(|_| self.skip == 0);
                self.not_checked.extend(doubts.map(|why| NotChecked::new(scope.as_str(), 1, why)));
                self.waiting = rows.into_iter().skip(self.skip).collect();
            }
            let count = self.waiting.len().min(limit - grants.len());
            grants.extend(self.waiting.drain(..count));
            self.skip += count;
            if self.waiting.is_empty() {
                self.scopes.pop_first();
                self.skip = 0;
            }
        }
        let period = self.question.period;
        let cursor = self.scopes.first().map(|scope| Cursor { period, scope: digest(scope.as_str()), skip: self.skip });
        Ok(Grants {
            at: period.until,
            since: period.since.filter(|_| !period.is_one_time),
            grants,
            not_checked: std::mem::take(&mut self.not_checked),
            next: cursor.map(|cursor| BASE64_URL_SAFE_NO_PAD.encode(serde_json::to_vec(&cursor).expect("plain data"))),
        })
    }
}

impl GrantSearch {
    fn resume(&mut self, after: &str, all: BTreeSet<Scope>) -> Option<()> {
        let Cursor { period, scope, skip } =
            serde_json::from_slice(&BASE64_URL_SAFE_NO_PAD.decode(after).ok()?).ok()?;
        let scope = all.into_iter().find(|own| digest(own.as_str()) == scope)?;
        self.scopes = self.scopes.split_off(&scope);
        self.skip = if self.scopes.first() == Some(&scope) { skip } else { 0 };
        self.question.period = period;
        Some(())
    }
}

impl Page for Grants {
    type Row = HeldGrant;

    fn json_start(&self) -> String {
        let since = self.since.map(|since| format!(r#""since":"{}","#, String::from(since)));
        format!(r#"{{"at":"{}",{}"grants":["#, String::from(self.at), since.unwrap_or_default())
    }

    fn parts(&self) -> (&[HeldGrant], &[NotChecked], Option<&str>) {
        (&self.grants, &self.not_checked, self.next.as_deref())
    }
}
