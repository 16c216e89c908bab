//! What people call the members that are ids, and which of them the directory no longer knows.

use sqlx::{FromRow, query, query_as};

use super::column::{Flag, without_nul};
use super::{Db, Result, custom_role, other_agent, role_name};
use crate::model::{Member, MemberName, Names, Principal, Time};

#[derive(Clone, Default, PartialEq)]
pub struct Known {
    pub principal: Principal,
    pub is_from_state: bool,
    /// The directory has known it.
    pub was_found: bool,
    pub absent_since: Option<Time>,
}

#[derive(FromRow)]
struct Row {
    member: String,
    name: Option<String>,
    r#type: Option<String>,
    is_from_state: Flag,
    was_found: Flag,
    absent_since: Option<Time>,
    is_deleted: Flag,
}

impl From<Row> for Known {
    fn from(row: Row) -> Self {
        let name = MemberName { member_name: row.name, member_type: row.r#type };
        let principal = Principal { name, is_deleted: row.is_deleted.0 };
        Self {
            principal,
            is_from_state: row.is_from_state.0,
            was_found: row.was_found.0,
            absent_since: row.absent_since,
        }
    }
}

pub async fn get(db: &mut Db, member: &Member) -> Result<Known> {
    let row: Option<Row> = query_as("SELECT * FROM member_name WHERE member = $1")
        .bind(without_nul(member.as_str()))
        .fetch_optional(db)
        .await?;
    Ok(row.map(Known::from).unwrap_or_default())
}

/// Those of roles too, and whose the agents are.
pub async fn names(db: &mut Db) -> Result<Names> {
    let rows: Vec<Row> = query_as("SELECT * FROM member_name").fetch_all(&mut *db).await?;
    let members =
        rows.into_iter().map(|row| (Member::from_canonical(&row.member), Known::from(row).principal)).collect();
    Ok(Names {
        members,
        roles: role_name::all(db).await?,
        other_agents: other_agent::of_no_watched_project(db).await?,
        custom_roles: custom_role::all(db).await?,
    })
}

pub async fn set(db: &mut Db, member: &Member, known: &Known) -> Result<()> {
    let sql = "INSERT INTO member_name (member, name, type, is_from_state, was_found, absent_since, is_deleted)
               VALUES ($1, $2, $3, $4, $5, $6, $7)
               ON CONFLICT (member) DO UPDATE
               SET name = $2, type = $3, is_from_state = $4, was_found = $5, absent_since = $6, is_deleted = $7";
    let Principal { name: MemberName { member_name, member_type }, is_deleted } = &known.principal;
    let [name, r#type] = [member_name, member_type].map(|text| text.as_deref().map(without_nul));
    let query = query(sql).bind(without_nul(member.as_str())).bind(name).bind(r#type).bind(Flag(known.is_from_state));
    query.bind(Flag(known.was_found)).bind(known.absent_since).bind(Flag(*is_deleted)).execute(db).await.map(drop)
}
