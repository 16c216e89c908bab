//! The page of grants and changes: by member, role or scope; now, at a time or over a period.

use askama::Template;
use axum::extract::State;
use axum::http::StatusCode;
use axum::response::Html;

use super::axis::Axis;
use super::form::Fields;
use super::render;
use super::widen::widened;
use crate::clock;
use crate::http::{App, Params, Problem};
use crate::model::{Action, Finding, NotChecked, at_most};
use crate::query::{
    self, ChangeSearch, Changes, Following, GrantSearch, Grants, HeldGrant, Loss, Mask, Question, Search,
};
use crate::report::{by_holder, lines};
use crate::store::Db;

/// The filters that have a field in the form. Any other gets one while it is in the address.
const FIELDS: [&str; 6] = ["member", "role", "scope", "at", "since", "until"];
const MOST_GRANTS: usize = 200;
const MOST_CHANGES: usize = 100;
/// The other grants are folded away, so that the changes are near on a phone too.
const UNFOLDED: usize = 5;
const MOST_NOTES: usize = 50;
const UNFOLDED_NOTES: usize = 2;
const UNFOLDED_STATEMENTS: usize = 3;

#[derive(Template)]
#[template(path = "access.html")]
struct Access {
    fields: Fields,
    found: Found,
    /// No name matched as a whole, so this is what has the text as a part.
    is_widened: bool,
    is_later_page: bool,
    /// What is wrong with the fields. The form stays filled in, so that it can be corrected.
    fault: Option<String>,
}

/// Where the page is in each of its two lists.
struct Cursors {
    grants: Option<String>,
    changes: Option<String>,
}

struct Found {
    /// As the API takes them.
    asked: Fields,
    /// None on a later page of the other list. With nothing asked, there are only the newest changes.
    grants: Option<Grants>,
    changes: Option<Changes>,
    /// Only for a member, now.
    findings: Vec<Finding>,
    /// Only for a member: what it has lost with no change to its own grants.
    losses: Vec<Loss>,
    axis: Option<Axis>,
}

pub async fn page(State(app): App, params: Params) -> Result<(StatusCode, Html<String>), Problem> {
    let mut fields = Fields::of(&params, &[&Question::keys()[..], &["after", "grants_after"]].concat());
    let cursors = Cursors { grants: fields.take("grants_after"), changes: fields.take("after") };
    // A subscription holds next to nothing itself, so a scope here stands for all that lies below it too.
    let asked = match fields.get("scope") {
        Some(scope) => fields.without("scope").with("under", &app.without_alias(scope).await?),
        None => fields.clone(),
    };
    if let Err(fault) = Question::parse(asked.pairs(), clock::now()) {
        let page = Access {
            fields,
            found: Found::nothing(asked),
            is_widened: false,
            is_later_page: false,
            fault: Some(fault),
        };
        return Ok((StatusCode::BAD_REQUEST, render(&page)?));
    }
    let mut db = app.store.answer().await?;
    let (mut found, mut is_widened) = (Found::by(&mut db, asked.clone(), &cursors).await?, false);
    if found.is_empty()
        && let Some(wide) = widened(&mut db, &asked).await?
    {
        let parts = Found::by(&mut db, wide, &cursors).await?;
        is_widened = !parts.is_empty();
        found = if is_widened { parts } else { found };
    }
    let is_later_page = cursors.grants.is_some() || cursors.changes.is_some();
    Ok((StatusCode::OK, render(&Access { fields, found, is_widened, is_later_page, fault: None })?))
}

impl Found {
    fn nothing(asked: Fields) -> Self {
        Self { asked, grants: None, changes: None, findings: Vec::new(), losses: Vec::new(), axis: None }
    }

    async fn by(db: &mut Db, asked: Fields, cursors: &Cursors) -> Result<Self, Problem> {
        let question = Question::parse(asked.pairs(), clock::now()).map_err(Problem::bad_request)?;
        let (mut found, mask) = (Self::nothing(asked), Mask::load(db).await?);
        if cursors.changes.is_none() && !found.asked.pairs().is_empty() {
            let mut search =
                GrantSearch::start(db, question.clone().following_all(), cursors.grants.as_deref()).await?;
            if question.filter.member.is_some() && cursors.grants.is_none() {
                found.losses = mask.hide(query::indirect_losses(db, &search).await?.all)?;
            }
            let page = mask.hide(search.next_page(db, MOST_GRANTS).await?)?;
            found.axis = Axis::over(&question.period, &page.grants);
            found.grants = Some(Grants { grants: by_holder(&page.grants), ..page });
        }
        if cursors.grants.is_none() {
            // With nothing asked, the changes of large groups would crowd out the rest.
            let following = if found.grants.is_some() { Following::Folded } else { Following::Nothing };
            let mut search =
                ChangeSearch::start(db, Question { following, ..question.clone() }, cursors.changes.as_deref()).await?;
            let page = mask.hide(search.next_page(db, MOST_CHANGES).await?)?;
            found.changes = Some(Changes { changes: by_holder(&page.changes), ..page });
        }
        if let Some(held) = found.grants.as_ref().filter(|_| !question.is_timed && found.changes.is_some()) {
            found.findings = mask.hide(query::findings_of(db, &question, &held.grants).await?.0)?;
        }
        Ok(found)
    }

    fn is_empty(&self) -> bool {
        self.grants.as_ref().is_none_or(|page| page.grants.is_empty())
            && self.changes.as_ref().is_none_or(|page| page.changes.is_empty())
            && self.findings.is_empty()
            && self.losses.is_empty()
    }

    /// The grants tell of a scope only on the page that has it, and the changes of all scopes at once.
    fn not_checked(&self) -> Vec<NotChecked> {
        let of_grants = self.grants.iter().flat_map(|page| &page.not_checked);
        query::merged(of_grants.chain(self.changes.iter().flat_map(|page| &page.not_checked)))
    }

    /// The spans of one grant share a row, and so one bar.
    fn rows(&self) -> Vec<&[HeldGrant]> {
        let grants = self.grants.as_ref().map_or(&[][..], |page| &page.grants);
        grants
            .chunk_by(|one, other| (&one.scope, &one.grant, &one.via) == (&other.scope, &other.grant, &other.via))
            .collect()
    }
}

impl Access {
    fn heading(&self, grants: &Grants) -> String {
        let at = super::when(&grants.at);
        match grants.since {
            Some(since) => format!("Grants from {} to {at} UTC", super::when(&since)),
            None if self.fields.get("until").is_some() => format!("Grants until {at} UTC"),
            None if self.fields.get("at").is_some() => format!("Grants at {at} UTC"),
            None => "Grants".into(),
        }
    }

    fn notes(&self) -> Vec<String> {
        at_most(MOST_NOTES, self.found.not_checked().iter().map(lines::not_checked).collect())
    }

    /// It stays within the search, so that each click narrows it.
    fn link(&self, key: &str, value: &str) -> String {
        self.fields.with(key, value).query()
    }

    fn no_match(&self) -> &str {
        match (self.found.is_empty(), self.found.not_checked().is_empty()) {
            (true, true) => "No match.",
            (true, false) => "No match in what is known. See the note above.",
            (false, true) => "No such grant was held at that time. The changes are below.",
            (false, false) => "No such grant is known to have been held at that time. See the note above.",
        }
    }
}
