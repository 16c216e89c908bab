//! A finding's page, and its forms.

use std::collections::BTreeSet;
use std::time::Duration;

use askama::Template;
use axum::extract::State;
use axum::extract::rejection::FormRejection;
use axum::response::Redirect;
use axum::{Extension, Form};
use serde::Deserialize;

use super::comparison::{Comparison, comparisons};
use super::timeline::{Timeline, sign};
use super::{Page, render};
use crate::clock;
use crate::cloud::reader_of;
use crate::http::api::drift::{self, MuteRequest};
use crate::http::auth::Rights;
use crate::http::{App, Id, Problem, User};
use crate::model::{Cause, Finding, FindingId, Kind, Mute, Side, SourceId, SourceType, Status, Time, at_most};
use crate::pipeline::Pipeline;
use crate::query::{MarkKind, Mask};
use crate::report::{self, SideBlock, lines};
use crate::store::source;

/// So many blocks of each side are shown with their code, and more if they are locked out. The others are folded away.
const UNFOLDED_SIDES: usize = 3;
const UNFOLDED_LOCKED_OUT: usize = 10;
const MOST_FOLDED_SIDES: usize = 500;
/// A sentence names no more roles than this.
const NAMED_ROLES: usize = 3;
const MOST_IN_A_LANE: usize = 500;
const MOST_LOCKED_OUT: usize = 4;
const SECOND_CLICK: Duration = Duration::from_mins(5);

#[derive(Template)]
#[template(path = "finding.html")]
struct FindingPage<'a> {
    finding: &'a Finding,
    timeline: Timeline<'a>,
    sides: Vec<SideBlock<'a>>,
    comparisons: Vec<Comparison>,
    /// Why some members or actors have no name.
    directory_failure: Option<String>,
    rights: Rights,
    /// A proxy names the user, so the forms need not ask.
    is_user_known: bool,
}

impl FindingPage<'_> {
    fn may_be_past(&self) -> bool {
        let Finding { status, fight, kind, cause, .. } = self.finding;
        *status == Status::Open && (*fight || *kind == Kind::Revoked || *cause == Some(Cause::Brief))
    }

    /// A few of each side, so that a crowd on one side cannot hide the other; and the rest.
    fn shown_and_folded_sides(&self) -> (Vec<&SideBlock<'_>>, Vec<&SideBlock<'_>>) {
        let (mut shown, mut folded) = (Vec::new(), Vec::new());
        for same in self.sides.chunk_by(|one, other| one.first.side == other.first.side) {
            let locked_out = same.iter().filter(|side| side.is_locked_out).count();
            let (first, rest) = same.split_at(locked_out.clamp(UNFOLDED_SIDES, UNFOLDED_LOCKED_OUT).min(same.len()));
            shown.extend(first);
            folded.extend(rest);
        }
        (shown, folded)
    }

    /// The Access page, narrowed to the finding as far as its filters can.
    fn all_changes(&self) -> String {
        let mut pairs = vec![("scope", self.finding.scope.as_str())];
        let roles = BTreeSet::from_iter(self.finding.grants.iter().map(|shown| shown.grant.role.as_str()));
        let members = BTreeSet::from_iter(self.finding.grants.iter().map(|shown| shown.grant.member.as_str()));
        for (key, values) in [("role", roles), ("member", members)] {
            pairs.extend(values.first().filter(|_| values.len() == 1).map(|value| (key, *value)));
        }
        format!("/ui/history?{}#changes", serde_urlencoded::to_string(pairs).expect("pairs of texts are a query"))
    }
}

pub async fn page(app: App, id: Id, user: User, Extension(rights): Extension<Rights>) -> Page {
    let detail = drift::detail(&app, id.0).await?;
    let finding = &detail.finding;
    let timeline = Timeline::of(&detail, if finding.status.has_ended() { finding.last_seen } else { clock::now() });
    render(&FindingPage {
        finding,
        timeline,
        sides: report::sides(finding),
        comparisons: comparisons(finding),
        directory_failure: directory_failure(&app, finding).await?,
        rights,
        is_user_known: user.0.is_some(),
    })
}

async fn directory_failure(app: &Pipeline, finding: &Finding) -> Result<Option<String>, Problem> {
    let Some(reader) = reader_of(&finding.scope) else { return Ok(None) };
    let (mut db, id) = (app.store.answer().await?, SourceId::new(SourceType::Directory, reader.as_str()));
    let Some(failure) = source::health(&mut db, &id).await?.last_error else { return Ok(None) };
    Ok(Some(Mask::load(&mut db).await?.text(&failure)))
}

fn back(id: &FindingId) -> Redirect {
    Redirect::to(&format!("/ui/findings/{id}"))
}

/// The page has this form only while there is no mute, so one that stands now is a colleague's, or the first click of two.
pub async fn mute(
    State(app): App,
    Id(id): Id,
    user: User,
    form: Result<Form<MuteRequest>, FormRejection>,
) -> Result<Redirect, Problem> {
    let mute = form.map_err(Problem::bad_request)?.0.into_mute(user)?;
    let is_the_same = |other: &Mute| {
        (&other.reason, &other.by) == (&mute.reason, &mute.by)
            && other.until <= mute.until
            && mute.until < other.until + SECOND_CLICK
    };
    app.mute_unless(&id, Some(mute.clone()), |standing| !is_the_same(standing)).await?;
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

#[derive(Default, Deserialize)]
pub struct Resolve {
    /// The finding's revision that the page showed.
    seen: Option<String>,
    by: Option<String>,
}

pub async fn resolve(
    State(app): App,
    Id(id): Id,
    user: User,
    form: Result<Form<Resolve>, FormRejection>,
) -> Result<Redirect, Problem> {
    let Form(Resolve { seen, by }) = form.unwrap_or_default();
    app.resolve(&id, user.or(by.as_deref()), seen.as_deref()).await?;
    Ok(back(&id))
}
