//! Errors as `application/problem+json`.

use axum::http::StatusCode;
use axum::http::header::CONTENT_TYPE;
use axum::response::{IntoResponse, Response};
use axum::{Extension, Json};
use serde::Serialize;

use crate::pipeline::Refusal;
use crate::query::SearchError;

#[derive(Clone, Debug, Serialize, utoipa::ToSchema)]
pub struct Problem {
    pub title: &'static str,
    pub status: u16,
    pub detail: String,
}

impl Problem {
    pub fn new(status: StatusCode, detail: impl ToString) -> Self {
        Self {
            title: status.canonical_reason().unwrap_or_default(),
            status: status.as_u16(),
            detail: detail.to_string(),
        }
    }

    pub fn bad_request(detail: impl ToString) -> Self {
        Self::new(StatusCode::BAD_REQUEST, detail)
    }

    pub fn unavailable(error: &impl std::fmt::Display) -> Self {
        tracing::error!(%error, "cannot use the database");
        Self::new(StatusCode::SERVICE_UNAVAILABLE, "the database is unavailable; the daemon's log says why")
    }
}

impl From<sqlx::Error> for Problem {
    fn from(error: sqlx::Error) -> Self {
        Self::unavailable(&error)
    }
}

impl From<Refusal> for Problem {
    fn from(refusal: Refusal) -> Self {
        match refusal {
            Refusal::Unknown(_) | Refusal::UnknownState(_) => Self::new(StatusCode::NOT_FOUND, refusal),
            Refusal::StillTrue { .. }
            | Refusal::Unreadable { .. }
            | Refusal::MuteChanged(_)
            | Refusal::Ended(_)
            | Refusal::Changed(_) => Self::new(StatusCode::CONFLICT, refusal),
            Refusal::Database(error) => error.into(),
        }
    }
}

impl From<SearchError> for Problem {
    fn from(error: SearchError) -> Self {
        match error {
            SearchError::BadCursor | SearchError::NotEffective | SearchError::NoScope(_) => Self::bad_request(error),
            SearchError::UnknownScope(_) => Self::new(StatusCode::NOT_FOUND, error),
            SearchError::Database(error) => error.into(),
        }
    }
}

impl IntoResponse for Problem {
    fn into_response(self) -> Response {
        let status = StatusCode::from_u16(self.status).unwrap_or(StatusCode::INTERNAL_SERVER_ERROR);
        // The extension lets the page tell the same problem to a person.
        (status, [(CONTENT_TYPE, "application/problem+json")], Extension(self.clone()), Json(self)).into_response()
    }
}
