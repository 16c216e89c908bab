//! Which scopes a search must look at, and of which it can tell nothing.

use std::collections::BTreeSet;

use super::Filter;
use crate::model::{Glob, Names, NotChecked, Scope, Time};
use crate::store::scope_words::{self, UNDECLARED, words_in};
use crate::store::{Db, Result, scope};

/// With more ids of a name than this, it costs less to look at every scope.
const MOST_IDS: usize = 5;
/// With more scopes than this, one note counts them.
const MOST_NOTES: usize = 20;
pub const NEVER_READ: &str = "its policy has never been read, so nothing is known of its grants";

/// The scopes that fit the filter's place. None if it names no place.
pub async fn placed(db: &mut Db, filter: &Filter) -> Result<Option<BTreeSet<Scope>>> {
    if filter.place.is_everywhere() {
        return Ok(None);
    }
    let region = filter.place.resolve(db).await?;
    let mut scopes = scope::all(db).await?;
    if let Some(only) = region.only_scope().filter(|only| scopes.contains(only)) {
        scopes = [only.clone()].into();
    }
    scopes.retain(|scope| region.contains(scope));
    Ok(Some(scopes))
}

/// Those of the `placed` scopes that can have a match. None stands for all scopes.
pub async fn candidates(
    db: &mut Db,
    filter: &Filter,
    names: &Names,
    placed: &Option<BTreeSet<Scope>>,
) -> Result<Option<BTreeSet<Scope>>> {
    let mut scopes = placed.clone();
    if placed.as_ref().is_some_and(|placed| placed.len() <= MOST_NOTES) {
        return Ok(scopes);
    }
    let members =
        || names.members.iter().filter_map(|(id, known)| Some((id.as_str(), known.name.member_name.as_deref()?)));
    let roles = names.roles.iter().map(|(id, name)| (id.as_str(), name.as_str()));
    let spellings = [
        spellings(&filter.member, members()),
        spellings(&filter.actor, members()),
        spellings(&filter.role, roles),
        spellings(&filter.state, [].into_iter()),
        filter.is_unmanaged.then(|| vec![vec![UNDECLARED.to_owned()]]),
    ];
    for alternatives in spellings.into_iter().flatten() {
        let mut found = BTreeSet::new();
        for words in &alternatives {
            found.append(&mut scope_words::scopes_with(db, words).await?);
        }
        found.retain(|scope| scopes.as_ref().is_none_or(|so_far| so_far.contains(scope)));
        scopes = Some(found);
    }
    Ok(scopes)
}

/// The words of a pattern, and those of each id whose name it matches. None if they would narrow nothing.
fn spellings<'a>(glob: &Option<Glob>, names: impl Iterator<Item = (&'a str, &'a str)>) -> Option<Vec<Vec<String>>> {
    let glob = glob.as_ref()?;
    let ids = names.filter(|(_, name)| glob.matches(name)).map(|(id, _)| id.to_owned());
    let all: Vec<Vec<_>> = ids.chain([glob.pattern()]).map(|text| words_in(&text).collect()).collect();
    (all.len() <= MOST_IDS + 1 && all.iter().all(|words| !words.is_empty())).then_some(all)
}

/// Says of which `placed` scopes nothing is known at `time`, but for those that will say so themselves.
pub async fn unknown(
    db: &mut Db,
    filter: &Filter,
    placed: &Option<BTreeSet<Scope>>,
    says_so_itself: impl Fn(&Scope) -> bool,
) -> Result<Vec<NotChecked>> {
    if let Some((place, _)) = filter.place.described().zip(placed.as_ref().filter(|scopes| scopes.is_empty())) {
        return Ok(vec![NotChecked::new(place, 1, "no watched scope has that name")]);
    } else if placed.is_none() && scope::is_empty(db).await? {
        return Ok(vec![NotChecked::new("scopes", 1, "none has been read yet; run `flapwatch scan` or `serve` first")]);
    }
    let time: Time = filter.period.earliest_asked();
    let too_early = if filter.is_timed { scope::unknown_at(db, time).await? } else { BTreeSet::new() };
    let mut notes = Vec::new();
    for (mut scopes, why) in [
        (scope::never_read(db).await?, NEVER_READ.to_owned()),
        (too_early, format!("nothing is known of it at {time}: neither a read nor the audit log reaches back so far")),
    ] {
        scopes.retain(|scope| !says_so_itself(scope) && placed.as_ref().is_none_or(|placed| placed.contains(scope)));
        match scopes.len() {
            ..=MOST_NOTES => notes.extend(scopes.iter().map(|scope| NotChecked::new(scope.as_str(), 1, &why))),
            count => notes.push(NotChecked::new("scopes", count, &why)),
        }
    }
    Ok(notes)
}
