use axum::Json;
use axum::extract::State;

use super::params::Params;
use super::{App, Problem};
use crate::model::Matcher;
use crate::query::{self, Changes};

pub async fn changes(State(app): App, mut params: Params) -> Result<Json<Changes>, Problem> {
    let (after, limit) = (params.take("after")?.unwrap_or_default(), params.limit()?);
    let filter = params.matcher(Matcher::CHANGE_KEYS)?;
    Ok(Json(query::changes(&mut *app.store.read().await?, &filter, after, limit).await?))
}
