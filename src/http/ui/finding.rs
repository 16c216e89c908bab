//! A finding's page, and its forms.

use askama::Template;
use axum::extract::State;
use axum::extract::rejection::FormRejection;
use axum::response::Redirect;
use axum::{Extension, Form};
use serde::Deserialize;

use super::timeline::Timeline;
use super::{Page, render};
use crate::clock;
use crate::http::api::drift::{self, MuteRequest};
use crate::http::auth::Rights;
use crate::http::{App, Id, Problem};
use crate::model::{Cause, Finding, FindingId, Kind, Side, Status, Time, at_most};
use crate::report::{self, SideBlock, lines};

/// A finding with more than these shows only the first. The JSON has them all.
const MOST_SIDES: usize = 6;
const MOST_IN_A_LANE: usize = 500;
const MOST_LOCKED_OUT: usize = 4;

#[derive(Template)]
#[template(path = "finding.html")]
struct FindingPage<'a> {
    finding: &'a Finding,
    timeline: Timeline<'a>,
    sides: Vec<SideBlock<'a>>,
    rights: Rights,
}

impl FindingPage<'_> {
    fn may_be_past(&self) -> bool {
        let Finding { status, fight, kind, cause, .. } = self.finding;
        *status == Status::Open && (*fight || *kind == Kind::Revoked || *cause == Some(Cause::Brief))
    }

    /// A few of each side, so that a crowd on one side cannot hide the other.
    fn shown_sides(&self) -> Vec<&SideBlock<'_>> {
        let by_side = self.sides.chunk_by(|one, other| one.first.side == other.first.side);
        by_side.flat_map(|same| same.iter().take(MOST_SIDES / 2)).collect()
    }
}

pub async fn page(app: App, id: Id, Extension(rights): Extension<Rights>) -> Page {
    let detail = drift::detail(&app, id.0).await?;
    let finding = &detail.finding;
    let timeline = Timeline::of(&detail, if finding.status.has_ended() { finding.last_seen } else { clock::now() });
    render(&FindingPage { finding, timeline, sides: report::sides(finding), rights })
}

fn back(id: &FindingId) -> Redirect {
    Redirect::to(&format!("/ui/findings/{id}"))
}

/// The page has this form only while there is no mute, so one that stands now is a colleague's.
pub async fn mute(
    State(app): App,
    Id(id): Id,
    form: Result<Form<MuteRequest>, FormRejection>,
) -> Result<Redirect, Problem> {
    let mute = form.map_err(Problem::bad_request)?.0.into_mute()?;
    app.mute_unless(&id, Some(mute), |_| true).await?;
    Ok(back(&id))
}

#[derive(Deserialize)]
pub struct Unmute {
    /// The end of the mute that the page showed.
    seen: Time,
}

pub async fn unmute(
    State(app): App,
    Id(id): Id,
    form: Result<Form<Unmute>, FormRejection>,
) -> Result<Redirect, Problem> {
    app.mute_unless(&id, None, |mute| form.as_ref().is_ok_and(|form| form.seen != mute.until)).await?;
    Ok(back(&id))
}

pub async fn resolve(State(app): App, Id(id): Id) -> Result<Redirect, Problem> {
    app.resolve(&id).await?;
    Ok(back(&id))
}
