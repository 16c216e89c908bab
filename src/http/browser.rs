//! Keeps other sites from using a visitor's browser against the daemon.

use std::sync::Arc;

use axum::extract::{Request, State};
use axum::http::{HeaderValue, StatusCode};
use axum::middleware::Next;
use axum::response::{IntoResponse, Response};
use url::{Host, Url};

use super::{Problem, Tokens};
use crate::config::Config;

const HEADERS: [(&str, &str); 3] = [
    (
        "content-security-policy",
        "default-src 'none'; style-src 'self'; script-src 'self'; img-src 'self'; form-action 'self'; base-uri \
         'none'; frame-ancestors 'none'",
    ),
    ("x-content-type-options", "nosniff"),
    ("referrer-policy", "same-origin"),
];

pub struct Guard {
    public_url: Option<Url>,
    /// Being on loopback is all that protects it, and a site can point its own name there.
    checks_host: bool,
}

impl Guard {
    pub fn new(config: &Config, tokens: &Tokens) -> Self {
        Self {
            public_url: config.public_url.clone(),
            checks_host: config.listen.ip().is_loopback() && !tokens.are_set(),
        }
    }

    fn refusal(&self, request: &Request) -> Option<&'static str> {
        let header = |name| request.headers().get(name).map(|value| value.to_str().unwrap_or_default());
        let is_own_name = |host: &str| match Url::parse(&format!("http://{host}")).as_ref().map(Url::host) {
            Ok(Some(Host::Domain(name))) => {
                name == "localhost" || self.public_url.as_ref().and_then(Url::host_str) == Some(name)
            }
            address => address.is_ok(),
        };
        let is_own_origin = |origin: &str| {
            origin.split_once("://").map(|(_, host)| host) == header("host")
                || self.public_url.as_ref().is_some_and(|url| url.origin().ascii_serialization() == origin)
        };
        let is_from_elsewhere = match header("sec-fetch-site") {
            Some(site) => !matches!(site, "same-origin" | "none"),
            None => !header("origin").is_none_or(is_own_origin),
        };
        if self.checks_host && !header("host").is_none_or(is_own_name) {
            return Some("this daemon does not go by that name; set `public_url` if it should");
        }
        (is_from_elsewhere && !request.method().is_safe()).then_some("another site may not change anything here")
    }
}

pub async fn check(State(guard): State<Arc<Guard>>, request: Request, next: Next) -> Response {
    let mut response = match guard.refusal(&request) {
        Some(why) => Problem::new(StatusCode::FORBIDDEN, why).into_response(),
        None => next.run(request).await,
    };
    for (name, value) in HEADERS {
        response.headers_mut().insert(name, HeaderValue::from_static(value));
    }
    response
}
