//! What the searches for grants and for changes have in common.

use serde::Serialize;
use serde::de::DeserializeOwned;

use super::Question;
use crate::model::NotChecked;
use crate::store::{Db, Result};

#[derive(Debug, thiserror::Error)]
pub enum SearchError {
    #[error("`after`: expected the `next` of an earlier page")]
    BadCursor,
    #[error("the `scope` {0} has never been watched")]
    UnknownScope(String),
    #[error("`scope`: {0} is not a scope's name, such as projects/myproject or /subscriptions/ID")]
    NoScope(String),
    #[error("`effective`: only grants take it; `why` tells what a member has lost through a group or from above")]
    NotEffective,
    #[error(transparent)]
    Database(#[from] sqlx::Error),
}

/// It holds no connection between pages, so a slow reader holds up nobody.
#[async_trait::async_trait]
pub trait Search: Sized + Send + 'static {
    type Page: Page;

    /// `after` is the `next` of a page that the same question gave.
    async fn start(db: &mut Db, question: Question, after: Option<&str>) -> std::result::Result<Self, SearchError>;

    async fn next_page(&mut self, db: &mut Db, limit: usize) -> Result<Self::Page>;
}

pub trait Page: Serialize + DeserializeOwned + Send {
    type Row: Serialize;

    /// Its JSON, up to and with the bracket that opens the list of rows.
    fn json_start(&self) -> String;

    /// Its rows, its notes, and where the next page starts.
    fn parts(&self) -> (&[Self::Row], &[NotChecked], Option<&str>);

    /// Whether its rows can have a `via`.
    fn is_effective(&self) -> bool {
        false
    }

    fn next(&self) -> Option<&str> {
        self.parts().2
    }
}
