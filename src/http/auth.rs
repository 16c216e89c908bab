//! The two tokens.

use std::sync::Arc;

use axum::extract::{Request, State};
use axum::http::header::{AUTHORIZATION, WWW_AUTHENTICATE};
use axum::http::{Method, StatusCode};
use axum::middleware::Next;
use axum::response::{IntoResponse, Response};
use base64::prelude::{BASE64_STANDARD, Engine};
use secrecy::{ExposeSecret, SecretString};
use subtle::ConstantTimeEq;

use super::Problem;
use crate::net::Secret;

#[derive(Clone, Default)]
pub struct Tokens {
    full: Option<SecretString>,
    read: Option<SecretString>,
}

impl Tokens {
    pub fn from_env() -> anyhow::Result<Self> {
        Ok(Self { full: Secret::from_env("FLAPWATCH_API_TOKEN")?, read: Secret::from_env("FLAPWATCH_READ_TOKEN")? })
    }

    pub fn are_set(&self) -> bool {
        self.full.is_some() || self.read.is_some()
    }
}

/// What the sender of a request may do. The page offers nothing else.
#[derive(Clone, Copy)]
pub struct Rights {
    pub can_change: bool,
}

/// The bearer token, or the Basic password.
fn offered(request: &Request) -> Option<Vec<u8>> {
    let (scheme, value) = request.headers().get(AUTHORIZATION)?.to_str().ok()?.split_once(' ')?;
    match scheme.to_ascii_lowercase().as_str() {
        "bearer" => Some(value.trim().into()),
        "basic" => Some(BASE64_STANDARD.decode(value.trim()).ok()?.splitn(2, |b| *b == b':').nth(1)?.to_vec()),
        _ => None,
    }
}

pub async fn check(State(tokens): State<Arc<Tokens>>, mut request: Request, next: Next) -> Response {
    let offered = offered(&request).unwrap_or_default();
    let is = |token: &Option<SecretString>| {
        token.as_ref().is_some_and(|t| t.expose_secret().as_bytes().ct_eq(&offered).into())
    };
    let only_reads = matches!(*request.method(), Method::GET | Method::HEAD)
        || matches!(request.uri().path(), "/scan" | "/ui/sources/scan" | "/check" | "/check/plans");
    // The page that asks for a token needs its style too.
    let is_open = matches!(request.uri().path(), "/healthz" | "/readyz" | "/ui/style.css" | "/ui/page.js");
    let can_change = !tokens.are_set() || is(&tokens.full);
    if is_open || can_change || (is(&tokens.read) && only_reads) {
        request.extensions_mut().insert(Rights { can_change });
        next.run(request).await
    } else if is(&tokens.read) {
        Problem::new(StatusCode::FORBIDDEN, "the read token cannot do this").into_response()
    } else {
        let problem = Problem::new(
            StatusCode::UNAUTHORIZED,
            "send the token as a bearer token, or as the Basic password with any user name",
        );
        ([(WWW_AUTHENTICATE, "Basic realm=\"flapwatch\"")], problem).into_response()
    }
}
