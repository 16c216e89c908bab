//! Which scopes a search must look at.

use std::collections::BTreeSet;

use super::Question;
use super::unknown::MOST_NOTES;
use crate::cloud::CLOUDS;
use crate::model::{Glob, Names, Scope};
use crate::store::scope_words::{self, UNDECLARED, mark_of_whole, words_in};
use crate::store::{Db, Result, scope};

/// With more ids of a name than this, it costs less to look at every scope.
const MOST_IDS: usize = 5;

/// The scopes that fit the question's place. None if it names no place.
pub async fn placed(db: &mut Db, question: &Question) -> Result<Option<BTreeSet<Scope>>> {
    if question.filter.place().is_none() {
        return Ok(None);
    }
    let filter = super::resolved(db, question.filter.clone()).await?;
    let mut scopes = scope::all(db).await?;
    if let Some(only) = filter.only_scope().filter(|only| scopes.contains(only)) {
        scopes = [only.clone()].into();
    }
    scopes.retain(|scope| filter.takes_scope(scope, CLOUDS));
    Ok(Some(scopes))
}

/// Those of the `placed` scopes that can have a match. None stands for all scopes.
pub async fn candidates(
    db: &mut Db,
    question: &Question,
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
    // A name as it is printed, with its type, matches the same ids as the name alone.
    let unlabelled =
        |glob: &Glob| Glob::from(glob.pattern().rsplit_once(" (").map_or(&*glob.pattern(), |(name, _)| name));
    let member = question.filter.member.as_ref().map(unlabelled);
    let mut of_the_member = spellings(&member, members());
    if let Some(as_typed) = of_the_member.as_mut().and_then(|alternatives| alternatives.last_mut()) {
        as_typed.splice(..0, member.iter().filter_map(|glob| mark_of_whole(&glob.pattern())));
    }
    let spellings = [
        of_the_member,
        spellings(&question.filter.actor, members()),
        // An admission's role is made of its document's role and member, which are words already.
        spellings(&question.filter.role, roles),
        spellings(&question.filter.state, [].into_iter()),
        question.is_unmanaged.then(|| vec![vec![UNDECLARED.to_owned()]]),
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

/// The words of each id whose name a pattern matches, and last its own. None if they would narrow nothing.
fn spellings<'a>(glob: &Option<Glob>, names: impl Iterator<Item = (&'a str, &'a str)>) -> Option<Vec<Vec<String>>> {
    let glob = glob.as_ref()?;
    let ids = names.filter(|(_, name)| glob.matches(name)).map(|(id, _)| id.to_owned());
    let all: Vec<Vec<_>> = ids.chain([glob.pattern()]).map(|text| words_in(&text).collect()).collect();
    (all.len() <= MOST_IDS + 1 && all.iter().all(|words| !words.is_empty())).then_some(all)
}
