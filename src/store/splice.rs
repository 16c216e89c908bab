//! Puts what old versions of a state claimed in among the spans that its reads have left.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use sqlx::{FromRow, query, query_as};

use super::column::{Json, Serial};
use super::rows::write_rows;
use super::{Db, Result, alias, claim_span, content};
use crate::history::{Undo, Witness, shared_with};
use crate::model::{Apply, Claim, Scope, StateName, Time};

/// Sorted by address.
pub type Claims = Vec<Arc<Claim>>;

/// What one old version claimed.
pub struct OldEdition {
    pub apply: Apply,
    pub witness: Witness,
    /// None for the version that the next apply's read showed. It is that read's, without what the code changed in it.
    pub claims: Option<BTreeMap<Scope, Claims>>,
    /// The write that replaced it.
    pub next: Apply,
}

#[derive(FromRow)]
struct Row {
    seq: i64,
    serial: Serial,
    after_at: Option<Time>,
    since: Time,
    content: Option<String>,
    undo: Option<Json<Undo>>,
    witness: Option<Witness>,
}

#[derive(Clone)]
struct Span {
    apply: Apply,
    witness: Witness,
    claims: Claims,
    is_new: bool,
}

/// The spans of one spelling of a scope, from some time on.
#[derive(Default)]
struct Chain {
    first_seq: i64,
    /// Oldest first.
    spans: Vec<Span>,
    /// The hash of the claims that stand now.
    content: Option<String>,
}

/// Gives the scopes whose past has changed.
pub async fn splice(db: &mut Db, state: &StateName, editions: &[OldEdition]) -> Result<Vec<Scope>> {
    let Some(start) = editions.iter().map(|edition| edition.apply.at).min() else { return Ok(Vec::new()) };
    let old = BTreeSet::from_iter(editions.iter().flat_map(|edition| &edition.claims).flat_map(BTreeMap::keys));
    let aliases = alias::for_scopes(db, old.iter().copied()).await?;
    let mut scopes = BTreeMap::from_iter(old.into_iter().map(|spelled| (spelled.clone(), aliases.canonical(spelled))));
    scopes.extend(claim_span::current(db, state).await?.into_iter().map(|span| (span.spelled, span.scope)));
    let mut changed = Vec::new();
    for (spelled, scope) in scopes.into_iter().filter(|(_, scope)| !scope.is_code()) {
        let chain = Chain::load(db, state, &spelled, start).await?;
        if let Some(spans) = chain.with(&spelled, editions) {
            Chain { spans, ..chain }.save(db, state, &spelled, &scope).await?;
            changed.push(scope);
        }
    }
    Ok(changed)
}

impl Chain {
    async fn load(db: &mut Db, state: &StateName, spelled: &Scope, start: Time) -> Result<Self> {
        let sql = "SELECT seq, serial, after_at, since, content, undo, witness FROM claim_span
                   WHERE state = $1 AND spelled = $2 AND seq >= (SELECT MIN(seq) FROM claim_span
                       WHERE state = $1 AND spelled = $2 AND (until IS NULL OR until > $3))
                   ORDER BY seq DESC";
        let rows: Vec<Row> = query_as(sql).bind(state).bind(spelled).bind(start).fetch_all(&mut *db).await?;
        let content = rows.first().and_then(|newest| newest.content.clone());
        let (first_seq, mut spans) = (rows.last().map_or(1, |oldest| oldest.seq), Vec::<Span>::new());
        for row in rows {
            let next = spans.last().map_or(&[][..], |next| &next.claims);
            let claims = match (row.undo, &row.content) {
                (Some(Json(undo)), _) => undo.apply(next),
                (None, Some(hash)) => shared_with(content::get(db, hash).await?, next),
                (None, None) => Claims::new(),
            };
            let apply = Apply { serial: row.serial.0, after: row.after_at, at: row.since };
            spans.push(Span { apply, witness: row.witness.unwrap_or_default(), claims, is_new: false });
        }
        spans.reverse();
        Ok(Self { first_seq, spans, content })
    }

    /// None if they add nothing; or if the clock was set back, so that there is no telling where they belong.
    fn with(&self, spelled: &Scope, editions: &[OldEdition]) -> Option<Vec<Span>> {
        let mut all = BTreeMap::from_iter(self.spans.iter().map(|span| (span.apply.at, span.clone())));
        if !self.spans.is_sorted_by(|one, next| one.apply.at < next.apply.at) {
            return None;
        }
        let standing = |time: Time| self.spans[..self.spans.partition_point(|span| span.apply.at <= time)].last();
        for OldEdition { apply, witness, claims, next } in editions {
            let claims = match claims {
                Some(claims) => claims.get(spelled).cloned().unwrap_or_default(),
                None => standing(next.at).map(|span| as_in_state(&span.claims)).unwrap_or_default(),
            };
            all.entry(apply.at).or_insert(Span { apply: *apply, witness: *witness, claims, is_new: true });
        }
        // The next write may have left this scope as it was before the old version, and so have no span.
        for OldEdition { next, .. } in editions {
            let (witness, claims) =
                standing(next.at).map_or((Witness::Version, Claims::new()), |span| (span.witness, span.claims.clone()));
            all.entry(next.at).or_insert(Span { apply: *next, witness, claims, is_new: true });
        }
        let mut spans = Vec::<Span>::new();
        for span in all.into_values() {
            let adds_nothing = match spans.last() {
                None => span.is_new && span.claims.is_empty(),
                // What a read showed stays apart from an old version, as only that is held against today's code.
                Some(last) if span.witness == Witness::Read => {
                    span.is_new && last.witness == Witness::Read && last.claims == span.claims
                }
                Some(last) => last.claims == span.claims,
            };
            spans.extend((!adds_nothing).then_some(span));
        }
        spans.iter().any(|span| span.is_new).then_some(spans)
    }

    async fn save(self, db: &mut Db, state: &StateName, spelled: &Scope, scope: &Scope) -> Result<()> {
        let sql = "DELETE FROM claim_span WHERE state = $1 AND spelled = $2 AND seq >= $3";
        query(sql).bind(state).bind(spelled).bind(self.first_seq).execute(&mut *db).await?;
        let nexts = self.spans.iter().skip(1).map(Some).chain([None]);
        let rows = Vec::from_iter((self.first_seq..).zip(self.spans.iter().zip(nexts)));
        let sql = "INSERT INTO claim_span
                       (state, spelled, scope, seq, serial, after_at, since, witness, until, undo, content) VALUES {rows}";
        write_rows(db, sql, 11, &rows, |row, (seq, (Span { apply, witness, claims, .. }, next))| {
            let undo = next.map(|next| Json(Undo::between(claims.clone(), next.claims.clone())));
            let row = row.bind(state).bind(spelled).bind(scope).bind(*seq).bind(Serial(apply.serial));
            let row = row.bind(apply.after).bind(apply.at).bind(witness.stored()).bind(next.map(|next| next.apply.at));
            row.bind(undo).bind(self.content.clone().filter(|_| next.is_none()))
        })
        .await
    }
}

fn as_in_state(claims: &[Arc<Claim>]) -> Claims {
    shared_with(claims.iter().filter_map(|claim| claim.as_in_state()).collect(), claims)
}
