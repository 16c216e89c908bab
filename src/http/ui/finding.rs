//! A finding's page, and its forms.

use askama::Template;
use axum::Form;
use axum::extract::State;
use axum::extract::rejection::FormRejection;
use axum::response::Redirect;

use super::timeline::Timeline;
use super::{Page, Trouble, render};
use crate::clock;
use crate::http::api::drift::{self, MuteRequest};
use crate::http::{App, Id, Problem};
use crate::model::{Finding, FindingGrant, FindingId, Kind, Status};
use crate::report::lines;

/// A finding with thousands of grants or resources shows this many. The JSON has them all.
const MOST: usize = 50;

#[derive(Template)]
#[template(path = "finding.html")]
struct FindingPage {
    finding: Finding,
    timeline: Timeline,
}

/// The grants that someone should hold, and does not.
pub fn locked_out(finding: &Finding) -> Vec<FindingGrant> {
    let matters =
        finding.status == Status::Open && (finding.fight || matches!(finding.kind, Kind::Missing | Kind::Revoked));
    crate::report::by_holder(&finding.grants)
        .into_iter()
        .filter(|shown| matters && shown.present == Some(false))
        .collect()
}

impl FindingPage {
    /// Who is harmed, and for a fight who does it.
    fn headline(&self) -> (&str, &str) {
        let (summary, because) = (&self.finding.summary, self.finding.because.as_deref().unwrap_or_default());
        (summary.strip_suffix(&format!(": {because}")).unwrap_or(summary), because)
    }

    fn may_be_past(&self) -> bool {
        self.finding.status == Status::Open && (self.finding.fight || self.finding.kind == Kind::Revoked)
    }
}

pub async fn page(app: App, id: Result<Id, Problem>) -> Page {
    let detail = drift::one(app, id?).await?.0;
    render(&FindingPage { timeline: Timeline::of(&detail, clock::now()), finding: detail.finding })
}

fn back(id: &FindingId) -> Redirect {
    Redirect::to(&format!("/ui/findings/{id}"))
}

pub async fn mute(
    State(app): App,
    Id(id): Id,
    form: Result<Form<MuteRequest>, FormRejection>,
) -> Result<Redirect, Trouble> {
    app.mute(&id, Some(form.map_err(Problem::bad_request)?.0.into_mute()?)).await?;
    Ok(back(&id))
}

pub async fn unmute(State(app): App, Id(id): Id) -> Result<Redirect, Trouble> {
    app.mute(&id, None).await?;
    Ok(back(&id))
}

pub async fn resolve(State(app): App, Id(id): Id) -> Result<Redirect, Trouble> {
    app.resolve(&id).await?;
    Ok(back(&id))
}
