//! Grants added and removed, a page at a time.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use serde::{Deserialize, Serialize};

use super::declarations::Declarations;
use super::past::Past;
use super::unknown::{self, Searched};
use super::{Following, HeldGrant, Page, Question, Search, SearchError, narrow};
use crate::cloud::{CLOUDS, cloud_of};
use crate::history::with_admissions;
use crate::model::{
    Action, Actor, Author, Change, Grant, MemberName, NamedGrant, Names, NotChecked, Occasion, Profile, Scope,
    StateName, Statement, Time,
};
use crate::store::change::{self, ChangeRow};
use crate::store::{Db, Result, coverage, member_name, snapshot};

const FETCHED_AT_ONCE: usize = 1000;
/// With more scopes than this, it costs less to go through the changes of all.
const MOST_SCOPES_NAMED: usize = 200;

/// One grant added or removed.
#[derive(Clone, Serialize, Deserialize, utoipa::ToSchema)]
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
    /// Only where the log does not tell the time: the reads before and after it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[schema(value_type = Option<Vec<Time>>)]
    pub between: Option<(Time, Time)>,
    /// The reads before and after it do not both lie in the period, so it may lie outside.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub uncertain: bool,
    pub actor: Option<Actor>,
    /// The apply whose claims explain it.
    pub state: Option<StateName>,
    pub serial: Option<u64>,
    #[serde(flatten)]
    pub author: Author,
    /// For a document: the statements gained or lost with it.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub statements: Vec<String>,
    /// They only take access away, so their removal is no loss.
    #[serde(skip)]
    pub(super) only_denies: bool,
}

impl ShownChange {
    pub(super) fn new(scope: Scope, change: Change, statements: &[Statement], names: &Names) -> Self {
        let cloud = cloud_of(&scope);
        let Occasion { at, between, actor, state, serial, author } = change.occasion(names, cloud);
        Self {
            scope,
            role_name: names.role(&change.grant, cloud).map(str::to_owned),
            who: names.member(&change.grant.member, cloud).clone(),
            at,
            between,
            uncertain: false,
            actor,
            state,
            serial,
            author,
            statements: Statement::texts(statements),
            only_denies: change.grant.document().is_some() && statements.iter().all(|own| own.is_deny),
            action: change.action,
            grant: change.grant,
        }
    }

    /// The end of some access, which may be no change to a grant.
    pub(super) fn ending(row: &HeldGrant, removed: Occasion, statements: Vec<String>) -> Self {
        let Occasion { at, between, actor, state, serial, author } = removed;
        let HeldGrant { scope, grant, role_name, who, .. } = row.clone();
        // What all first reads showed was held, though those reads were not made in the same instant.
        let uncertain = row.uncertain && row.added.is_some();
        let (action, only_denies) = (Action::Removed, false);
        Self {
            scope,
            grant,
            role_name,
            who,
            action,
            at,
            between,
            uncertain,
            actor,
            state,
            serial,
            author,
            statements,
            only_denies,
        }
    }

    pub fn occasion(&self) -> Occasion {
        Occasion {
            at: self.at,
            between: self.between,
            actor: self.actor.clone(),
            state: self.state.clone(),
            serial: self.serial,
            author: self.author.clone(),
        }
    }
}

#[derive(Serialize, Deserialize, utoipa::ToSchema)]
pub struct Changes {
    /// Newest first.
    pub changes: Vec<ShownChange>,
    #[serde(default)]
    pub not_checked: Vec<NotChecked>,
    pub next: Option<String>,
}

pub struct ChangeSearch {
    question: Question,
    names: Names,
    /// None for all.
    scopes: Option<BTreeSet<Scope>>,
    hidden: BTreeSet<Scope>,
    /// The time and the id of the last change that was given.
    before: (Time, String),
    /// Those that fit, of the changes that the table does not have within the period, or not as they are told.
    unlisted: Vec<ChangeRow>,
    /// What came or went with each of those, by its id.
    statements: HashMap<String, Vec<Statement>>,
    not_checked: Vec<NotChecked>,
}

#[async_trait::async_trait]
impl Search for ChangeSearch {
    type Page = Changes;

    async fn start(db: &mut Db, question: Question, after: Option<&str>) -> std::result::Result<Self, SearchError> {
        if question.following == Following::All {
            return Err(SearchError::NotEffective);
        }
        let hidden = narrow::hidden(db, &question).await?;
        let question = Question { period: question.period.with_its_past(), ..question };
        let (names, placed) = (member_name::names(db).await?, narrow::placed(db, &question).await?);
        let scopes = narrow::candidates(db, &question, &names, &placed).await?;
        let (before, not_checked) = match after {
            Some(after) => (parse_cursor(after).ok_or(SearchError::BadCursor)?, Vec::new()),
            None => {
                let searched = Searched { placed: &placed, candidates: &scopes };
                ((Time::MAX, String::new()), unknown::notes(db, &question, searched, |_| false).await?)
            }
        };
        let mut search = Self {
            question,
            names,
            scopes,
            hidden,
            before,
            unlisted: Vec::new(),
            statements: HashMap::new(),
            not_checked,
        };
        search.unlisted = search.unlisted(db).await?;
        search.unlisted.sort_by(newest_first);
        Ok(search)
    }

    async fn next_page(&mut self, db: &mut Db, limit: usize) -> Result<Changes> {
        let mut rows = self.at_least(db, limit + 1).await?;
        let has_more = rows.len() > limit;
        rows.truncate(limit);
        rows.last().inspect(|last| self.before = (last.change.at, last.id.clone()));
        let shown = |ChangeRow { id, scope, change }| {
            ShownChange::new(scope, change, self.statements.get(&id).map_or(&[], Vec::as_slice), &self.names)
        };
        let mut changes: Vec<_> = rows.into_iter().map(shown).collect();
        for change in &mut changes {
            change.uncertain =
                change.between.is_some_and(|(after, at)| after < self.question.period.start() || at >= self.end());
        }
        let next = has_more.then(|| format!("{}-{}", self.before.0.micros(), self.before.1));
        Ok(Changes { changes, not_checked: std::mem::take(&mut self.not_checked), next })
    }
}

fn newest_first(one: &ChangeRow, other: &ChangeRow) -> std::cmp::Ordering {
    (other.change.at, &other.id).cmp(&(one.change.at, &one.id))
}

fn parse_cursor(text: &str) -> Option<(Time, String)> {
    let (at, id) =
        text.split_once('-').filter(|(_, id)| id.len() == 33 && id.bytes().all(|b| b.is_ascii_hexdigit()))?;
    Some((Time::from_micros(at.parse().ok()?), id.to_owned()))
}

impl ChangeSearch {
    /// A cloud's clock may be ahead, so with no time asked for, a change from the future is shown too.
    fn end(&self) -> Time {
        if self.question.is_timed { Time::from_micros(self.question.period.until.micros() + 1) } else { Time::MAX }
    }

    /// The next changes that fit, unless there are fewer.
    async fn at_least(&self, db: &mut Db, count: usize) -> Result<Vec<ChangeRow>> {
        let (mut rows, start) = (Vec::new(), self.question.period.start());
        let mut before = self.before.clone().min((self.end(), String::new()));
        let named: Vec<_> = self.scopes.iter().filter(|scopes| scopes.len() <= MOST_SCOPES_NAMED).flatten().collect();
        while rows.len() < count && !self.scopes.as_ref().is_some_and(BTreeSet::is_empty) {
            let mut page = change::page(db, &named, (before.0, &before.1), start, FETCHED_AT_ONCE as i64).await?;
            let is_last = page.len() < FETCHED_AT_ONCE;
            page.last().inspect(|last| before = (last.change.at, last.id.clone()));
            page.retain(|row| row.change.grant.document().is_none());
            rows.extend(self.those_that_fit(db, page).await?);
            if is_last {
                break;
            }
        }
        let given = self.unlisted.partition_point(|row| (row.change.at, &row.id) >= (self.before.0, &self.before.1));
        rows.extend(self.unlisted[given..].iter().take(count).cloned());
        rows.sort_by(newest_first);
        Ok(rows)
    }

    /// What changed while its scope was not watched, what only a read after the period showed, and documents.
    async fn unlisted(&mut self, db: &mut Db) -> Result<Vec<ChangeRow>> {
        let (start, end, mut rows) = (self.question.period.start(), self.end(), Vec::new());
        let is_searched = |scope: &Scope| self.scopes.as_ref().is_none_or(|scopes| scopes.contains(scope));
        for scope in coverage::paused_since(db, start).await?.into_iter().filter(is_searched) {
            let changes = Past::load(db, &scope).await?.into_iter().flat_map(|past| past.unwatched);
            rows.extend(changes.map(|change| ChangeRow::new(scope.clone(), change)));
        }
        for scope in coverage::changed_around(db, self.question.period.until).await?.into_iter().filter(is_searched) {
            let changes = change::since(db, &scope, end).await?;
            rows.extend(changes.into_iter().map(|change| ChangeRow::new(scope.clone(), change)));
        }
        rows.retain(|row| row.change.at >= start && row.change.earliest() < self.question.period.until);
        rows.extend(change::of_documents(db, start, end).await?.into_iter().filter(|row| is_searched(&row.scope)));
        let mut by_scope = BTreeMap::<_, Vec<_>>::new();
        for row in rows.extract_if(.., |row| row.change.grant.document().is_some()) {
            by_scope.entry(row.scope).or_default().push(row.change);
        }
        by_scope.into_iter().for_each(|(scope, changes)| rows.extend(self.as_told(&scope, changes)));
        self.those_that_fit(db, rows).await
    }

    /// An edit of a document is stored as a removal and an add. People are told what differs, and for whom.
    fn as_told(&mut self, scope: &Scope, mut changes: Vec<Change>) -> Vec<ChangeRow> {
        changes.sort_by_key(|change| (change.at, change.action.order_within_an_instant()));
        let documents = cloud_of(scope).documents();
        let rows = with_admissions(&changes, documents).into_iter().filter_map(|(change, other)| {
            let statements = documents.told(change.action, &change.grant, other.as_ref())?;
            let row = ChangeRow::new(scope.clone(), change);
            self.statements.insert(row.id.clone(), statements);
            Some(row)
        });
        rows.collect()
    }

    async fn those_that_fit(&self, db: &mut Db, mut rows: Vec<ChangeRow>) -> Result<Vec<ChangeRow>> {
        let mut profiles = HashMap::new();
        for scope in
            BTreeSet::from_iter(rows.iter().map(|row| &row.scope).filter(|_| self.question.filter.needs_profiles()))
        {
            profiles.insert(scope.clone(), snapshot::last(db, scope).await?.unwrap_or_default().1.profiles);
        }
        rows.retain(|row| self.fits(row, profiles.get(&row.scope).and_then(|all| all.get(&row.change.grant.member))));
        if self.question.is_unmanaged { unmanaged(db, rows, &self.names).await } else { Ok(rows) }
    }

    fn fits(&self, ChangeRow { scope, change, .. }: &ChangeRow, profile: Option<&Profile>) -> bool {
        let (question, cloud) = (&self.question, cloud_of(scope));
        self.scopes.as_ref().is_none_or(|scopes| scopes.contains(scope))
            && !self.hidden.contains(scope)
            && question.action.is_none_or(|action| action == change.action)
            && question
                .filter
                .takes_grant(&NamedGrant { profile, ..self.names.of(scope, &change.grant, cloud) }, CLOUDS)
            && question.filter.takes_any_state(change.writer.iter().map(|writer| &writer.state))
            && (question.filter.actor.is_none()
                || question.filter.takes_any_actor(&change.occasion(&self.names, cloud).actor))
    }
}

/// Those whose grants no resource declared at the time.
async fn unmanaged(db: &mut Db, mut rows: Vec<ChangeRow>, names: &Names) -> Result<Vec<ChangeRow>> {
    let start = rows.iter().map(|row| row.change.bounds().0).min().unwrap_or_default();
    for scope in BTreeSet::from_iter(rows.iter().map(|row| row.scope.clone())) {
        let (_, policy) = snapshot::last(db, &scope).await?.unwrap_or_default();
        let first_read = snapshot::starts(db, &scope).await?.first().copied();
        let declarations = Declarations::since(db, &scope, &policy, names, first_read, start).await?;
        // Only for a grant in the form of just-in-time access does it matter who added it.
        let is_temporary = |row: &ChangeRow| cloud_of(&scope).traits(&row.change.grant).temporary_until.is_some();
        let needs_adds = rows.iter().any(|row| row.scope == scope && is_temporary(row));
        let all = if needs_adds { change::since(db, &scope, Time::default()).await? } else { Vec::new() };
        rows.retain(|ChangeRow { scope: own, change, .. }| {
            let is_its_add =
                |add: &&Change| add.action == Action::Added && add.at <= change.at && add.grant == change.grant;
            *own != scope || declarations.is_unmanaged_change(change, all.iter().rfind(is_its_add))
        });
    }
    Ok(rows)
}

impl Page for Changes {
    type Row = ShownChange;

    fn json_start(&self) -> String {
        r#"{"changes":["#.into()
    }

    fn parts(&self) -> (&[ShownChange], &[NotChecked], Option<&str>) {
        (&self.changes, &self.not_checked, self.next.as_deref())
    }
}
