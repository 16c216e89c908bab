//! A problem, as a page with a way back.

use askama::Template;
use axum::body::Body;
use axum::extract::Request;
use axum::http::header::{ACCEPT, CONTENT_LENGTH, CONTENT_TYPE};
use axum::http::{HeaderValue, StatusCode};
use axum::middleware::Next;
use axum::response::Response;

use crate::http::Problem;
use crate::model::{FindingId, visible};

#[derive(Template)]
#[template(path = "trouble.html")]
struct Trouble<'a> {
    problem: &'a Problem,
    /// The finding whose form was sent.
    finding: Option<&'a str>,
}

impl Trouble<'_> {
    /// HTTP's word for a refusal is "Conflict", which is also a kind of finding.
    fn heading(&self) -> &str {
        if self.problem.status == StatusCode::CONFLICT { "Nothing was changed" } else { self.problem.title }
    }
}

/// For all that is under `/ui`, and for whatever else a browser opens by mistake.
pub async fn problems_as_pages(request: Request, next: Next) -> Response {
    let path = request.uri().path().to_owned();
    // Some HTTP libraries ask for HTML first too, but not for XHTML next.
    let types = request.headers().get(ACCEPT);
    let is_from_a_browser = types.is_some_and(|types| types.as_bytes().starts_with(b"text/html,application/xhtml+xml"));
    let is_a_page = matches!(path.as_str(), "/" | "/ui") || path.starts_with("/ui/");
    let response = next.run(request).await;
    let Some(problem) = response.extensions().get::<Problem>().filter(|_| is_a_page || is_from_a_browser) else {
        return response;
    };
    let finding = path.strip_prefix("/ui/findings/").and_then(|rest| Some(rest.split_once('/')?.0));
    let page = Trouble { problem, finding: finding.filter(|id| FindingId::is_well_formed(id)) }.render();
    let (mut head, _) = response.into_parts();
    head.headers.remove(CONTENT_LENGTH);
    head.headers.insert(CONTENT_TYPE, HeaderValue::from_static("text/html; charset=utf-8"));
    Response::from_parts(head, Body::from(visible(&page.unwrap_or_default())))
}
