//! Policies, claims and code, each stored once under its hash.

use serde::Serialize;
use serde::de::DeserializeOwned;
use sqlx::{query, query_scalar};

use super::column::Json;
use super::rows::write_rows;
use super::{Db, Result};
use crate::model::{Claim, digest};

/// A policy or a list of claims, ready to be compared and stored.
#[derive(Clone, Debug)]
pub struct Content {
    pub hash: String,
    body: String,
}

impl Content {
    pub fn of(value: &impl Serialize) -> Self {
        let body = serde_json::to_string(value).expect("content is plain data");
        Self { hash: digest(&body), body }
    }

    /// Most claims are a member's, with no condition. Leaving out those two defaults saves a tenth of the database.
    ///
    /// The hash is of the text with them, as in every release. Otherwise an upgrade would look like an apply.
    pub fn of_claims(claims: &[Claim]) -> Self {
        let Self { hash, body } = Self::of(&claims);
        // JSON escapes a quote inside a name, so these match only fields.
        let body = body.replace(r#""kind":"member","declares""#, r#""declares""#).replace(r#""condition":null,"#, "");
        Self { hash, body }
    }

    pub(super) fn value<T: DeserializeOwned>(&self) -> Result<T> {
        serde_json::from_str(&self.body).map_err(|error| sqlx::Error::Decode(error.into()))
    }
}

pub async fn put(db: &mut Db, content: &Content) -> Result<()> {
    put_all(db, &[content]).await
}

pub async fn put_all(db: &mut Db, contents: &[&Content]) -> Result<()> {
    let sql = "INSERT INTO content (hash, body) VALUES {rows} ON CONFLICT DO NOTHING";
    write_rows(db, sql, 2, contents, |row, content| row.bind(&content.hash).bind(&content.body)).await
}

pub async fn get<T: DeserializeOwned + Send + Unpin>(db: &mut Db, hash: &str) -> Result<T> {
    let Json(value) = query_scalar("SELECT body FROM content WHERE hash = $1").bind(hash).fetch_one(db).await?;
    Ok(value)
}

/// For claims or a policy that history has just stopped pointing to. Another scope may have the same.
pub async fn forget_if_unused(db: &mut Db, hash: &str) -> Result<()> {
    let sql = "DELETE FROM content WHERE hash = $1 AND NOT EXISTS (SELECT 1 FROM claim_span WHERE content = $1)
               AND NOT EXISTS (SELECT 1 FROM snapshot WHERE content = $1)";
    query(sql).bind(hash).execute(db).await.map(drop)
}

#[cfg(test)]
mod tests {
    use super::Content;
    use crate::model::Claim;
    use crate::testing::{binding, member};

    #[test]
    fn claims_without_their_defaults_keep_their_hash_and_read_back_the_same() {
        let odd = r#"user:"kind":"member","declares":"condition":null,@example.com"#;
        let claims = vec![member("view", "roles/viewer", odd), binding("editors", "roles/editor", &[odd])];
        let (whole, short) = (Content::of(&claims), Content::of_claims(&claims));
        assert_eq!(short.hash, whole.hash);
        assert_eq!(whole.body.len() - short.body.len(), 50);
        assert_eq!(short.value::<Vec<Claim>>().unwrap(), claims);
    }
}
