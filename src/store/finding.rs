//! Findings, with what is kept about them and not shown.

use std::collections::BTreeMap;

use sqlx::{query, query_as};

use super::column::Json;
use super::shared_conditions::SharedConditions;
use super::{Db, Result};
use crate::detect::Key;
use crate::lifecycle::{Standing, Tracked};
use crate::model::{Finding, FindingId, Mute, Severity, Status, Time};

type Row = (Json<Key>, Json<Standing>, Json<Finding>, Json<SharedConditions>);

#[derive(sqlx::FromRow)]
struct SeenRow {
    body: Json<Finding>,
    shared_conditions: Json<SharedConditions>,
    last_success: Option<Time>,
    last_error: Option<String>,
    reason: Option<String>,
    until: Option<Time>,
    muted_by: Option<String>,
    urgency: i64,
}

fn record((key, standing, body, shared): Row) -> Tracked {
    Tracked { key: key.0, standing: standing.0, finding: shared.0.put_back(body.0) }
}

/// The columns that `seen` takes.
macro_rules! select_seen {
    ($rest:literal) => {
        concat!(
            "SELECT f.body, f.shared_conditions, source.last_success, source.last_error, mute.reason, mute.until,
                    mute.muted_by, f.urgency
             FROM finding f
             LEFT JOIN mute ON mute.finding = f.id
             LEFT JOIN scope ON scope.name = f.subject
             LEFT JOIN source ON source.type = 'scope' AND source.name = scope.reader ",
            $rest
        )
    };
}

/// An unchanged read rewrites no finding, so an open one was last seen when its scope was last read.
fn seen(row: SeenRow) -> Finding {
    let (mut finding, read_at) = (row.shared_conditions.0.put_back(row.body.0), row.last_success);
    finding.mute = row.reason.zip(row.until).map(|(reason, until)| Mute { reason, until, by: row.muted_by });
    if finding.status == Status::Open {
        finding.last_seen = finding.last_seen.max(read_at.unwrap_or_default());
        finding.say_when_last_read(row.last_error.and(read_at));
    }
    finding
}

/// The findings that are open or ignored, by id.
pub async fn standing_about(db: &mut Db, subject: &str) -> Result<Vec<Tracked>> {
    let sql = "SELECT key, standing, body, shared_conditions FROM finding
               WHERE subject = $1 AND status IN ('open', 'ignored')";
    let mut standing: Vec<_> = query_as(sql).bind(subject).fetch_all(db).await?.into_iter().map(record).collect();
    // The database would copy every body in order to sort them.
    standing.sort_by(|a, b| a.finding.id.cmp(&b.finding.id));
    Ok(standing)
}

pub async fn save(db: &mut Db, subject: &str, record: &Tracked) -> Result<()> {
    let sql = "INSERT INTO finding (id, subject, status, rank, kind, severity, updated, untold, key, standing, body,
                                    shared_conditions, urgency)
               VALUES ($1, $2, $3, $4, $5, $6, $7, 1, $8, $9, $10, $11, $12)
               ON CONFLICT (id) DO UPDATE SET subject = $2, status = $3, rank = $4, kind = $5, severity = $6,
                   updated = $7, untold = 1, key = $8, standing = $9, body = $10, shared_conditions = $11, urgency = $12";
    let (finding, shared) = SharedConditions::take_from(&record.finding);
    let query = query(sql).bind(&finding.id).bind(subject).bind(finding.status.to_string()).bind(finding.rank());
    let query = query.bind(finding.kind.to_string()).bind(finding.severity.to_string()).bind(finding.last_seen);
    let query = query.bind(Json(&record.key)).bind(Json(&record.standing));
    query.bind(Json(&finding)).bind(Json(shared)).bind(finding.urgency()).execute(db).await.map(drop)
}

pub async fn move_to(db: &mut Db, old: &str, new: &str) -> Result<()> {
    let sql = "UPDATE finding SET subject = $2 WHERE subject = $1 AND status IN ('open', 'ignored')";
    query(sql).bind(old).bind(new).execute(db).await.map(drop)
}

/// How many there are of each severity.
pub async fn count(db: &mut Db, status: Status) -> Result<BTreeMap<Severity, usize>> {
    let sql = "SELECT severity, COUNT(*) FROM finding WHERE status = $1 GROUP BY severity";
    let rows: Vec<(String, i64)> = query_as(sql).bind(status.to_string()).fetch_all(db).await?;
    Ok(rows.into_iter().filter_map(|(severity, count)| Some((severity.parse().ok()?, count as usize))).collect())
}

/// How many there are of each kind and severity.
pub async fn count_open(db: &mut Db) -> Result<Vec<(String, String, i64)>> {
    query_as("SELECT kind, severity, COUNT(*) FROM finding WHERE status = 'open' GROUP BY kind, severity")
        .fetch_all(db)
        .await
}

pub async fn get(db: &mut Db, id: &FindingId) -> Result<Option<Finding>> {
    let sql = select_seen!("WHERE f.id = $1");
    Ok(query_as(sql).bind(id).fetch_optional(db).await?.map(seen))
}

/// Worst first, from just after the finding with the rank and id in `after`.
pub async fn page(db: &mut Db, status: Status, after: (i64, &str), limit: i64) -> Result<Vec<Finding>> {
    let sql = select_seen!("WHERE f.status = $1 AND (f.rank, f.id) > ($2, $3) ORDER BY f.rank, f.id LIMIT $4");
    let rows = query_as(sql).bind(status.to_string()).bind(after.0).bind(after.1).bind(limit).fetch_all(db).await?;
    Ok(rows.into_iter().map(seen).collect())
}

/// The open ones, each with its stored urgency, from just after the finding with the urgency and id in `after`.
pub async fn page_by_urgency(db: &mut Db, after: (i64, &str), limit: i64) -> Result<Vec<(i64, Finding)>> {
    let sql =
        select_seen!("WHERE f.status = 'open' AND (f.urgency, f.id) > ($1, $2) ORDER BY f.urgency, f.id LIMIT $3");
    let rows: Vec<SeenRow> = query_as(sql).bind(after.0).bind(after.1).bind(limit).fetch_all(db).await?;
    Ok(rows.into_iter().map(|row| (row.urgency, seen(row))).collect())
}

/// The last to end come first, from just after the finding with the time and id in `after`. With no status, all that
/// have ended.
pub async fn page_by_end(db: &mut Db, status: Option<Status>, after: (Time, &str), limit: i64) -> Result<Vec<Finding>> {
    let sql = match status {
        Some(_) => select_seen!(
            "WHERE f.status = $1 AND (f.updated, f.id) < ($2, $3) ORDER BY f.updated DESC, f.id DESC LIMIT $4"
        ),
        None => select_seen!(
            "WHERE f.status NOT IN ('open', 'ignored') AND f.status <> $1 AND (f.updated, f.id) < ($2, $3)
             ORDER BY f.updated DESC, f.id DESC LIMIT $4"
        ),
    };
    let rows = query_as(sql)
        .bind(status.unwrap_or(Status::Open).to_string())
        .bind(after.0)
        .bind(after.1)
        .bind(limit)
        .fetch_all(db)
        .await?;
    Ok(rows.into_iter().map(seen).collect())
}

/// The open findings whose text has this in it, and perhaps a few more. Worst first.
pub async fn mentioning(db: &mut Db, pattern: &str, limit: i64) -> Result<Vec<Finding>> {
    let sql = select_seen!("WHERE f.status = 'open' AND LOWER(f.body) LIKE $1 ORDER BY f.rank, f.id LIMIT $2");
    // Whatever JSON or LIKE would spell differently becomes a wildcard.
    let plain = pattern.to_lowercase().replace(|c: char| !c.is_ascii_alphanumeric() && !"@.-:/".contains(c), "%");
    let rows = query_as(sql).bind(format!("%{plain}%")).bind(limit).fetch_all(db).await?;
    Ok(rows.into_iter().map(seen).collect())
}

/// Some findings that have changed since destinations were last considered. They count as told from here on.
pub async fn take_untold(db: &mut Db, limit: i64) -> Result<Vec<Tracked>> {
    let sql = "UPDATE finding SET untold = 0 WHERE id IN (SELECT id FROM finding WHERE untold = 1 LIMIT $1)
               RETURNING key, standing, body, shared_conditions";
    Ok(query_as(sql).bind(limit).fetch_all(db).await?.into_iter().map(record).collect())
}

pub async fn any_untold(db: &mut Db) -> Result<bool> {
    Ok(query("SELECT id FROM finding WHERE untold = 1 LIMIT 1").fetch_optional(db).await?.is_some())
}

/// For when destinations or their routes may have changed.
pub async fn retell_all(db: &mut Db) -> Result<()> {
    let sql = "UPDATE finding SET untold = 1 WHERE status = 'open' OR id IN (SELECT subject FROM told)";
    query(sql).execute(db).await.map(drop)
}
