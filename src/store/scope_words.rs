//! The words in all that each scope has ever had. They tell which scopes a search can skip, and never what it finds.

use std::collections::{BTreeSet, HashSet};

use sqlx::{AssertSqlSafe, query, query_scalar};

use super::column::{SEPARATOR, scopes_in};
use super::{Db, Result};
use crate::model::{Scope, digest};

/// Stands among the words of a scope that has had a grant which nothing declared. No text has it as a word.
pub const UNDECLARED: &str = "#undeclared";
/// A search narrows by this many of its words, which is plenty.
const MOST_ASKED: usize = 12;

/// In lower case. The wildcards of a pattern part its words too.
pub fn words_in(text: &str) -> impl Iterator<Item = String> {
    words_as_spelled(text).map(str::to_lowercase)
}

/// For texts that repeat, and share most of their words.
pub fn words_in_all<'a>(texts: impl Iterator<Item = &'a str>) -> impl Iterator<Item = String> {
    let words: HashSet<_> = HashSet::<_>::from_iter(texts).into_iter().flat_map(words_as_spelled).collect();
    words.into_iter().map(str::to_lowercase)
}

fn words_as_spelled(text: &str) -> impl Iterator<Item = &str> {
    text.split(|c: char| !c.is_alphanumeric() && c != '-' && c != '_').filter(|word| !word.is_empty())
}

/// Stands for a whole address or name. Without it, a search for just `kim` would go through every scope with a `kim@`.
/// None for a text with a wildcard, or with a type in front.
pub fn mark_of_whole(name: &str) -> Option<String> {
    (!name.contains([':', '*', '?'])).then(|| format!("#{}", &digest(&name.to_lowercase())[..4]))
}

/// None if they have never been gathered.
pub async fn get(db: &mut Db, scope: &Scope) -> Result<Option<BTreeSet<String>>> {
    let words: Option<String> =
        query_scalar("SELECT words FROM scope_words WHERE scope = $1").bind(scope).fetch_optional(db).await?;
    Ok(words.map(|words| words.split_whitespace().map(str::to_owned).collect()))
}

pub async fn set(db: &mut Db, scope: &Scope, words: BTreeSet<String>) -> Result<()> {
    let sql = "INSERT INTO scope_words (scope, words) VALUES ($1, $2) ON CONFLICT (scope) DO UPDATE SET words = $2";
    query(sql).bind(scope).bind(Vec::from_iter(words).join(" ")).execute(db).await.map(drop)
}

/// The scopes that may have all of these as words, or as parts of words.
pub async fn scopes_with(db: &mut Db, words: &[String]) -> Result<BTreeSet<Scope>> {
    let words = &words[..words.len().min(MOST_ASKED)];
    let tests: String = (1..=words.len()).map(|number| format!(" AND words LIKE ${number}")).collect();
    let sql = format!(
        "SELECT string_agg(name, '{SEPARATOR}') FROM
             (SELECT scope AS name FROM scope_words WHERE 1 = 1{tests}
              UNION ALL SELECT name FROM scope WHERE dirty = 1
              UNION ALL SELECT name FROM scope WHERE NOT EXISTS (SELECT 1 FROM scope_words WHERE scope = name)) AS found"
    );
    let query = words.iter().fold(query_scalar(AssertSqlSafe(sql)), |query, word| query.bind(format!("%{word}%")));
    Ok(scopes_in(query.fetch_one(db).await?))
}
