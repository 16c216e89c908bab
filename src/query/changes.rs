//! Grants added and removed, a page at a time.

use std::collections::BTreeMap;
use std::str::FromStr;

use serde::Serialize;

use crate::cloud::{DIALECTS, dialect_of};
use crate::model::{Action, Actor, Change, Grant, Matcher, MemberName, Names, Scope, StateName, Time};
use crate::store::{Db, Result, change, member_name};

/// One grant added or removed.
#[derive(Clone, Serialize, utoipa::ToSchema)]
pub struct ShownChange {
    pub scope: Scope,
    #[serde(flatten)]
    pub grant: Grant,
    pub role_name: Option<String>,
    #[serde(flatten)]
    pub who: MemberName,
    pub action: Action,
    /// When it happened if the audit log tells; otherwise when a read showed it.
    pub at: Time,
    pub actor: Option<Actor>,
    /// The apply that went with it.
    pub state: Option<StateName>,
    pub serial: Option<u64>,
    /// For a document: the statements gained or lost with it.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub statements: Vec<String>,
}

impl ShownChange {
    pub(super) fn new(scope: Scope, change: Change, names: &Names) -> Self {
        let dialect = dialect_of(&scope);
        let role_name = names.role(&change.grant, dialect).map(str::to_owned);
        let statements = change.grant.document().map(|document| dialect.statements(document)).unwrap_or_default();
        let (state, serial) = change.writer.map(|writer| (writer.state, writer.serial)).unzip();
        Self {
            scope,
            role_name,
            who: names.member(&change.grant.member, dialect).clone(),
            grant: change.grant,
            action: change.action,
            at: change.at,
            actor: change.actor,
            state,
            serial,
            statements,
        }
    }

    /// A changed document is a removal and an add at one time. What both of them say has not changed.
    pub(super) fn drop_unchanged_statements(changes: &mut [Self]) {
        let mut pairs: BTreeMap<_, Vec<&mut Self>> = BTreeMap::new();
        for change in changes.iter_mut().filter(|change| !change.statements.is_empty()) {
            let Grant { role, member, .. } = change.grant.clone();
            pairs.entry((change.at, change.scope.clone(), role, member)).or_default().push(change);
        }
        for pair in pairs.values_mut() {
            if let [one, other] = &mut pair[..] {
                let of_one = one.statements.clone();
                one.statements.retain(|statement| !other.statements.contains(statement));
                other.statements.retain(|statement| !of_one.contains(statement));
            }
        }
    }
}

#[derive(Serialize, utoipa::ToSchema)]
pub struct Changes {
    /// Newest first.
    pub changes: Vec<ShownChange>,
    pub next: Option<String>,
}

/// A change's time and id.
pub struct ChangeCursor(Time, String);

impl Default for ChangeCursor {
    fn default() -> Self {
        Self(Time::from_micros(i64::MAX), String::new())
    }
}

impl FromStr for ChangeCursor {
    type Err = &'static str;

    fn from_str(text: &str) -> std::result::Result<Self, Self::Err> {
        let cursor = text.split_once('-').filter(|(_, id)| id.len() == 33 && id.bytes().all(|b| b.is_ascii_hexdigit()));
        let cursor = cursor.and_then(|(at, id)| Some(Self(Time::from_micros(at.parse().ok()?), id.to_owned())));
        cursor.ok_or("expected the `next` of an earlier page")
    }
}

pub async fn changes(db: &mut Db, filter: &Matcher, mut before: ChangeCursor, limit: usize) -> Result<Changes> {
    const PAGE: usize = 1000;
    let (mut rows, scope) = (Vec::new(), filter.exact_scope(DIALECTS));
    let names = member_name::names(db).await?;
    while rows.len() <= limit {
        let page = change::page(db, scope.as_ref(), (before.0, &before.1), PAGE as i64).await?;
        let is_last = page.len() < PAGE;
        before = page.last().map(|row| ChangeCursor(row.change.at, row.id.clone())).unwrap_or_default();
        rows.extend(page.into_iter().filter(|row| filter.matches_change(&row.scope, &row.change, &names, DIALECTS)));
        if is_last {
            break;
        }
    }
    let more = rows.len() > limit;
    rows.truncate(limit);
    let next = rows.last().filter(|_| more).map(|row| format!("{}-{}", row.change.at.micros(), row.id));
    let mut changes: Vec<_> = rows.into_iter().map(|row| ShownChange::new(row.scope, row.change, &names)).collect();
    ShownChange::drop_unchanged_statements(&mut changes);
    Ok(Changes { changes, next })
}
