//! The principals that each state holds.

use std::collections::BTreeSet;

use sqlx::{query, query_as};

use super::column::without_nul;
use super::rows::write_rows;
use super::{Db, Result};
use crate::model::{Account, Member, StateName};

/// Says whether they differ from those that the state held before.
pub async fn replace(db: &mut Db, state: &StateName, accounts: &[Account]) -> Result<bool> {
    let sql = "SELECT member, unique_id FROM account WHERE state = $1";
    let stored: Vec<(String, String)> = query_as(sql).bind(state).fetch_all(&mut *db).await?;
    let row = |account: &Account| (without_nul(account.member.as_str()), without_nul(&account.unique_id));
    let rows: BTreeSet<_> = accounts.iter().map(row).collect();
    if BTreeSet::from_iter(stored) == rows {
        return Ok(false);
    }
    query("DELETE FROM account WHERE state = $1").bind(state).execute(&mut *db).await?;
    let sql = "INSERT INTO account (state, member, unique_id) VALUES {rows}";
    write_rows(db, sql, 3, &Vec::from_iter(rows), |row, (member, id)| {
        row.bind(state).bind(member.clone()).bind(id.clone())
    })
    .await?;
    Ok(true)
}

pub async fn named(db: &mut Db, member: &Member) -> Result<Vec<(StateName, Account)>> {
    let sql = "SELECT state, unique_id FROM account WHERE member = $1 ORDER BY state";
    let rows: Vec<(StateName, String)> = query_as(sql).bind(without_nul(member.as_str())).fetch_all(db).await?;
    Ok(rows.into_iter().map(|(state, unique_id)| (state, Account { member: member.clone(), unique_id })).collect())
}
