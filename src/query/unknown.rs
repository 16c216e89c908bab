//! What a search cannot tell. A scope that it skips for having no match may only seem to have none.

use std::collections::BTreeSet;

use super::past::Past;
use super::{Following, Question};
use crate::cloud::{cloud_of, reader_of};
use crate::model::{NotChecked, Scope, SourceType};
use crate::store::setting::{self, Setting};
use crate::store::{Db, Result, context, coverage, parent, scope, source};

/// With more scopes than this, one note counts them.
pub const MOST_NOTES: usize = 20;
pub const NEVER_READ: &str = "its policy has never been read, so nothing is known of its grants";
const BETWEEN_READS: &str = "a grant that came and went, or went and came back, between two reads is not seen, and \
                             a change is dated by the read after it";
pub const NOT_FOLLOWED: &str = "access through groups, from above and by a role's contents";

/// The scopes that a search is about. None stands for all.
pub struct Searched<'a> {
    pub placed: &'a Option<BTreeSet<Scope>>,
    /// Those of them that can have a match.
    pub candidates: &'a Option<BTreeSet<Scope>>,
}

/// It leaves out the scopes that will speak for themselves when their turn comes.
pub async fn notes(
    db: &mut Db,
    question: &Question,
    Searched { placed, candidates }: Searched<'_>,
    says_so_itself: impl Fn(&Scope) -> bool,
) -> Result<Vec<NotChecked>> {
    if let Some((place, _)) = question.filter.place().zip(placed.as_ref().filter(|scopes| scopes.is_empty())) {
        return Ok(vec![NotChecked::new(&place, 1, "no watched scope has that name")]);
    } else if placed.is_none() && scope::is_empty(db).await? {
        return Ok(vec![NotChecked::new("scopes", 1, "none has been read yet; run `flapwatch scan` or `serve` first")]);
    }
    let is_among = |all: &Option<BTreeSet<Scope>>, scope: &Scope| all.as_ref().is_none_or(|all| all.contains(scope));
    let silent = |mut scopes: BTreeSet<Scope>| {
        scopes.retain(|scope| !says_so_itself(scope) && is_among(placed, scope));
        scopes
    };
    let mut notes = named_or_counted(&silent(coverage::never_read(db).await?), NEVER_READ);
    let mut doubtful = BTreeSet::new();
    let mut paused = coverage::paused_since(db, question.period.start()).await?;
    paused.retain(|scope| is_among(candidates, scope));
    let mut kinds = vec![
        (coverage::unreadable(db).await?, "they cannot be read, so their grants may have changed unseen".to_owned()),
        (paused, "they were not watched for some of that time".to_owned()),
    ];
    if question.is_timed {
        let time = question.period.earliest_asked();
        let (later, unlogged) = (coverage::first_read_after(db, time).await?, coverage::unlogged_at(db, time).await?);
        let from_the_log =
            format!("they were first read after {time}; the time before is worked out from the audit log");
        kinds.push((&later - &unlogged, from_the_log));
        kinds.push((
            &later & &unlogged,
            format!("nothing is known of them at {time}, which is before their first read"),
        ));
    }
    for (scopes, why) in kinds {
        match silent(scopes) {
            scopes if scopes.len() <= MOST_NOTES => doubtful.extend(scopes),
            scopes => notes.push(NotChecked::new("scopes", scopes.len(), &why)),
        }
    }
    for scope in &doubtful {
        let doubts = Past::load(db, scope).await?.map(|past| past.doubts(question.period, true));
        notes.extend(doubts.iter().flatten().map(|why| NotChecked::new(scope.as_str(), 1, why)));
    }
    let placed_ones = |mut scopes: BTreeSet<Scope>| {
        scopes.retain(|scope| is_among(placed, scope));
        scopes
    };
    let read_by = question.period.until - question.trusts_a_read_for();
    let why = format!("not read since before {read_by}, so later changes may be missing");
    notes.extend(named_or_counted(&placed_ones(coverage::last_read_before(db, read_by).await?), &why));
    if question.filter.actor.is_some() {
        let why = "the audit log has not been read for all of that time, so nothing tells who made a change";
        notes.extend(named_or_counted(
            &placed_ones(coverage::unlogged_at(db, question.period.earliest_asked()).await?),
            why,
        ));
    }
    let is_about_the_past = question.is_timed || !question.period.is_one_time;
    if is_about_the_past {
        let unlogged = placed_ones(coverage::unlogged_while_watched(db, question.period.start()).await?);
        let count = unlogged.difference(&coverage::first_read_after(db, question.period.until).await?).count();
        notes.extend(
            (count > 0).then(|| NotChecked::new("scopes with no audit log for that time", count, BETWEEN_READS)),
        );
        notes.extend(past_retention(db, question).await?);
    }
    if is_about_the_past || question.filter.actor.is_some() {
        notes.extend(failing_logs(db).await?);
    }
    if question.filter.scope.is_none() {
        notes.extend(left_out_by_project(db, placed).await?);
    }
    Ok(notes)
}

async fn past_retention(db: &mut Db, question: &Question) -> Result<Option<NotChecked>> {
    let Some(kept) = setting::time(db, Setting::KeptSince).await?.filter(|kept| question.period.start() < *kept) else {
        return Ok(None);
    };
    let why = "it is older than `retention`, and was deleted";
    Ok(coverage::is_any_read_before(db, kept)
        .await?
        .then(|| NotChecked::new(&format!("history before {kept}"), 1, why)))
}

fn named_or_counted(scopes: &BTreeSet<Scope>, why: &str) -> Vec<NotChecked> {
    match scopes.len() {
        ..=MOST_NOTES => scopes.iter().map(|scope| NotChecked::new(scope.as_str(), 1, why)).collect(),
        count => vec![NotChecked::new("scopes", count, why)],
    }
}

async fn failing_logs(db: &mut Db) -> Result<Option<NotChecked>> {
    let logs = source::of_type(db, SourceType::Log).await?;
    let count = logs.iter().filter(|(_, health)| health.last_error.is_some() && health.last_success.is_some()).count();
    Ok((count > 0).then(|| {
        NotChecked::new(
            "audit logs",
            count,
            "their last read failed, so the newest changes may be missing or name nobody",
        )
    }))
}

/// Two searches about the same thing say much the same.
pub fn merged<'a>(notes: impl IntoIterator<Item = &'a NotChecked>) -> Vec<NotChecked> {
    let mut said = BTreeSet::new();
    notes.into_iter().filter(|note| said.insert((&note.what, &note.why))).cloned().collect()
}

/// The buckets that may be in a project among the scopes that were asked for.
async fn left_out_by_project(db: &mut Db, placed: &Option<BTreeSet<Scope>>) -> Result<Option<NotChecked>> {
    let Some(project) = placed.iter().flatten().find(|scope| cloud_of(scope).is_project(scope)) else {
        return Ok(None);
    };
    let is_unplaced =
        |scope: &Scope| cloud_of(project).hides_project(scope) && cloud_of(scope).outer_scopes(scope).is_empty();
    let count = parent::never_placed(db).await?.into_iter().filter(is_unplaced).count();
    let why = "neither a state nor the cloud has told which project each is in, so they are left out; ask for them by `scope`";
    Ok((count > 0).then(|| NotChecked::new("buckets", count, why)))
}

/// What a search for grants does not follow. One that `is_narrowed` never comes by the groups that it cannot see into.
pub async fn not_followed(db: &mut Db, question: &Question, is_narrowed: bool) -> Result<Vec<NotChecked>> {
    if question.following == Following::Nothing {
        let why = "these are each member's own grants; `--effective`, or `effective=true`, follows the rest";
        return Ok(vec![NotChecked::new(NOT_FOLLOWED, 1, why)]);
    }
    let mut notes = Vec::new();
    if let Some(failure) =
        source::of_type(db, SourceType::Directory).await?.into_iter().find_map(|(_, own)| own.last_error)
    {
        let why = format!(
            "the directory cannot be read, so nothing tells their names, or which of them are groups: {failure}"
        );
        notes.push(NotChecked::new("members that are shown by an id", 1, &why));
    }
    if !is_narrowed && question.following == Following::All {
        return Ok(notes);
    }
    let unread = context::unknown(db).await?.into_iter();
    let unread = unread.map(|(scope, failure)| (why_unread(&scope, failure), scope.to_string()));
    notes.extend(each_or_counted(
        unread.collect(),
        "groups, custom roles and scopes above",
        "it is not known, and may give more",
    ));
    let unplaced = source::of_type(db, SourceType::Ancestry).await?.into_iter();
    let unplaced = unplaced.map(|(name, health)| (health.last_error.unwrap_or_default(), name));
    notes.extend(each_or_counted(
        unplaced.collect(),
        "scopes",
        "what it lies in, and so what it inherits, is not known",
    ));
    if context::explaining(db).await?.is_empty() && !context::needed_by_the_watched(db).await?.iter().all(is_never_read)
    {
        notes.push(NotChecked::new(
            "groups, custom roles and scopes above",
            1,
            "none has been read; is `effective` off?",
        ));
    }
    Ok(notes)
}

fn is_never_read(scope: &Scope) -> bool {
    reader_of(scope).as_ref() != Some(scope) || !cloud_of(scope).hands_down(scope)
}

/// Each comes as a failure and a name.
fn each_or_counted(all: Vec<(String, String)>, kind: &str, what: &str) -> Vec<NotChecked> {
    match all.first().filter(|_| all.len() > MOST_NOTES) {
        Some((failure, name)) => {
            vec![NotChecked::new(kind, all.len(), &format!("of each, such as {name}, {what}: {failure}"))]
        }
        None => all.iter().map(|(failure, name)| NotChecked::new(name, 1, &format!("{what}: {failure}"))).collect(),
    }
}

pub fn why_unread(scope: &Scope, failure: Option<String>) -> String {
    let Some(failure) = failure else { return "it has not been read".into() };
    cloud_of(scope).optional_read(scope).map_or(failure.clone(), |read| format!("{failure}; that needs {}", read.needs))
}
