//! Who held what at a time, and which resource claimed it.

use std::collections::HashMap;
use std::str::FromStr;

use base64::prelude::{BASE64_URL_SAFE_NO_PAD, Engine};
use serde::{Deserialize, Serialize};

use crate::cloud::dialect_of;
use crate::model::{Action, Glob, Grant, MemberName, Names, NotChecked, Resource, Scope, Time};
use crate::store::scope::{self, ScopeRow};
use crate::store::{Db, Result, change, member_name, snapshot, state_history};

/// With more members of a name than this, it costs less to look at every scope.
const MOST_IDS: usize = 5;

#[derive(Serialize, utoipa::ToSchema)]
pub struct Grants {
    pub at: Time,
    pub grants: Vec<HeldGrant>,
    pub not_checked: Vec<NotChecked>,
    /// Only with a `limit`: where the next page starts, if there is one.
    pub next: Option<String>,
}

#[derive(Clone, Serialize, utoipa::ToSchema)]
pub struct HeldGrant {
    pub scope: Scope,
    #[serde(flatten)]
    pub grant: Grant,
    pub role_name: Option<String>,
    #[serde(flatten)]
    pub who: MemberName,
    /// The resources that declared it then.
    pub resources: Vec<Resource>,
}

/// Where a page starts. It holds the time too, so that all pages are about one moment.
#[derive(Serialize, Deserialize)]
pub struct GrantCursor {
    at: i64,
    scope: Scope,
    /// How many of that scope's grants the earlier pages had.
    skip: usize,
}

impl FromStr for GrantCursor {
    type Err = &'static str;

    fn from_str(text: &str) -> std::result::Result<Self, Self::Err> {
        let json = BASE64_URL_SAFE_NO_PAD.decode(text).unwrap_or_default();
        serde_json::from_slice(&json).or(Err("expected the `next` of an earlier page"))
    }
}

/// A search that is answered one scope at a time.
pub struct GrantSearch {
    pub at: Time,
    member: Option<Glob>,
    /// Those still to do, the next one last.
    scopes: Vec<Scope>,
    /// How many of the next scope's grants have been given already.
    skip: usize,
    names: Names,
}

impl GrantSearch {
    /// On one scope, or with None on every scope where the member has ever been. A member may lack its type.
    pub async fn new(db: &mut Db, scope: Option<Scope>, member: Option<&str>, at: Time) -> Result<Self> {
        let (names, glob) = (member_name::names(db).await?, member.map(|member| Glob::from(member.to_owned())));
        let mut scopes = Vec::from_iter(scope);
        if scopes.is_empty() {
            let is_asked = |name: &MemberName| {
                glob.as_ref().zip(name.member_name.as_ref()).is_some_and(|(glob, name)| glob.matches(name))
            };
            let ids: Vec<_> =
                names.members.iter().filter(|(_, known)| is_asked(&known.name)).map(|(id, _)| id.as_str()).collect();
            let texts =
                if ids.len() > MOST_IDS { vec!["*"] } else { [&ids[..], &[member.unwrap_or_default()]].concat() };
            for text in texts {
                scopes.extend(snapshot::scopes_mentioning(db, text).await?);
            }
        }
        scopes.sort_by(|a, b| b.cmp(a));
        scopes.dedup();
        Ok(Self { at, member: glob, scopes, skip: 0, names })
    }

    pub fn resume_at(&mut self, cursor: &GrantCursor) {
        self.scopes.retain(|scope| *scope >= cursor.scope);
        self.skip = if self.scopes.last() == Some(&cursor.scope) { cursor.skip } else { 0 };
        self.at = Time::from_micros(cursor.at.clamp(0, self.at.micros()));
    }

    pub fn is_done(&self) -> bool {
        self.scopes.is_empty()
    }

    pub async fn next_page(&mut self, db: &mut Db, limit: usize) -> Result<Grants> {
        let mut page = Grants { at: self.at, grants: Vec::new(), not_checked: Vec::new(), next: None };
        while let Some(scope) = self.scopes.last().filter(|_| page.grants.len() < limit) {
            let (held, doubt) = self.held_on(db, scope).await?;
            page.not_checked
                .extend(doubt.filter(|_| self.skip == 0).map(|why| NotChecked::new(scope.as_str(), 1, &why)));
            let shown: Vec<_> = held.iter().skip(self.skip).take(limit - page.grants.len()).cloned().collect();
            let is_last = self.skip.saturating_add(shown.len()) >= held.len();
            let count = shown.len();
            page.grants.extend(self.described(db, scope, shown).await?);
            self.skip = if is_last { 0 } else { self.skip + count };
            self.scopes.pop_if(|_| is_last);
        }
        let cursor =
            self.scopes.last().map(|scope| GrantCursor { at: self.at.micros(), scope: scope.clone(), skip: self.skip });
        page.next =
            cursor.map(|cursor| BASE64_URL_SAFE_NO_PAD.encode(serde_json::to_vec(&cursor).expect("plain data")));
        Ok(page)
    }

    /// The member's grants, and why they may be wrong.
    async fn held_on(&self, db: &mut Db, scope: &Scope) -> Result<(Vec<Grant>, Option<String>)> {
        let Some((read_at, mut policy)) = snapshot::at(db, scope, self.at).await? else {
            return Ok((Vec::new(), Some("no read from that time or before is kept".into())));
        };
        let is_last_read = snapshot::last_at(db, scope).await? == Some(read_at);
        let row = scope::get(db, scope).await?.filter(|_| is_last_read);
        let doubt = row.as_ref().and_then(|row| doubt(row, self.at, read_at));
        if row.and_then(|row| row.live).is_some_and(|live| live.gone && live.read_at <= self.at) {
            return Ok((Vec::new(), doubt));
        }
        // The log tells of changes between reads.
        for change in change::since(db, scope, read_at).await?.into_iter().filter(|change| change.at <= self.at) {
            match change.action {
                Action::Added => policy.grants.insert(change.grant),
                Action::Removed => policy.grants.remove(&change.grant),
            };
        }
        let dialect = dialect_of(scope);
        let is_wanted = |grant: &Grant| {
            let name = self.names.member(&grant.member, dialect).member_name.as_deref();
            let mut names = [grant.member.as_str(), dialect.short_member(&grant.member)].into_iter().chain(name);
            self.member.as_ref().is_none_or(|asked| names.any(|name| asked.matches(name)))
        };
        Ok((policy.grants.into_iter().filter(is_wanted).collect(), doubt))
    }

    async fn described(&self, db: &mut Db, scope: &Scope, grants: Vec<Grant>) -> Result<Vec<HeldGrant>> {
        if grants.is_empty() {
            return Ok(Vec::new());
        }
        let states = state_history::on_scope(db, scope, self.at).await?;
        let mut declarers: HashMap<&Grant, Vec<Resource>> = HashMap::new();
        for (state, _) in &states {
            for claim in state.claims_at(self.at) {
                let resource = Resource { state: state.name.clone(), address: claim.address.clone() };
                claim.declares.iter().for_each(|grant| declarers.entry(grant).or_default().push(resource.clone()));
            }
        }
        let dialect = dialect_of(scope);
        let describe = |grant: Grant| HeldGrant {
            scope: scope.clone(),
            role_name: self.names.role(&grant, dialect).map(str::to_owned),
            who: self.names.member(&grant.member, dialect).clone(),
            resources: declarers.remove(&grant).unwrap_or_default(),
            grant,
        };
        Ok(grants.into_iter().map(describe).collect())
    }
}

/// Why a scope's last policy, first read at `since`, may not have held at `at`.
fn doubt(row: &ScopeRow, at: Time, since: Time) -> Option<String> {
    match &row.live {
        _ if !row.watched => Some(format!("it is no longer watched; its grants are those read at {since}")),
        Some(live) if live.gone => Some(format!("it was deleted some time after {since}, and its grants with it")),
        Some(live) if row.failing && live.read_at < at => {
            Some(format!("it cannot be read; its grants are those read at {}", live.read_at))
        }
        _ => None,
    }
}
