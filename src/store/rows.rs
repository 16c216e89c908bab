//! Writing many rows with one statement. A trip to the database's thread or server costs more than a row does.

use sqlx::any::AnyArguments;
use sqlx::query::Query;
use sqlx::{Any, AssertSqlSafe, query};

use super::{Db, Result};

const MOST_ROWS: usize = 100;

type Statement<'q> = Query<'q, Any, AnyArguments>;

/// `sql` has `{rows}` after its `VALUES`, and `bind` gives a row's `width` values. Under `DO UPDATE`, no two rows may
/// have the same key, as PostgreSQL refuses to update one row twice.
pub async fn write_rows<T>(
    db: &mut Db,
    sql: &'static str,
    width: usize,
    rows: &[T],
    bind: impl for<'q> Fn(Statement<'q>, &T) -> Statement<'q>,
) -> Result<()> {
    for rows in rows.chunks(MOST_ROWS) {
        let places = Vec::from_iter((1..=rows.len() * width).map(|number| format!("${number}")));
        let lists = Vec::from_iter(places.chunks(width).map(|row| format!("({})", row.join(", "))));
        // A statement for each count of rows would push all others out of the connection's cache.
        let is_cached = [1, MOST_ROWS].contains(&rows.len());
        let statement = query(AssertSqlSafe(sql.replace("{rows}", &lists.join(", ")))).persistent(is_cached);
        rows.iter().fold(statement, &bind).execute(&mut *db).await?;
    }
    Ok(())
}
