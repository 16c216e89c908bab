//! Which scopes a search must look at.

use std::collections::BTreeSet;

use super::tree::Tree;
use super::unknown::MOST_NOTES;
use super::{Following, Question};
use crate::cloud::{CLOUDS, cloud_of};
use crate::model::{Filter, Glob, Mention, Names, Scope};
use crate::store::scope_words::{self, UNDECLARED, mark_of_whole, words_in};
use crate::store::{Db, Result, change, context, coverage, parent, scope};

/// With more ids of a name than this, it costs less to look at every scope.
const MOST_IDS: usize = 5;

/// The scopes that fit the question's place. None if it names no place.
pub async fn placed(db: &mut Db, question: &Question) -> Result<Option<BTreeSet<Scope>>> {
    if question.filter.place().is_none() {
        return Ok(None);
    }
    let filter = super::resolved(db, question.filter.clone(), question.period).await?;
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

/// The scopes that a search with no place leaves out: those that are read only to explain access.
pub async fn hidden(db: &mut Db, question: &Question) -> Result<BTreeSet<Scope>> {
    let has_all = question.filter.place().is_some() || question.following == Following::Folded;
    if has_all { Ok(BTreeSet::new()) } else { context::never_watched(db).await }
}

/// For a search that follows groups and the scopes above. None stands for all scopes.
#[derive(Clone)]
pub struct Narrowed {
    /// Those that it is about.
    pub targets: BTreeSet<Scope>,
    /// Those whose own grants can give a match.
    pub sources: Option<BTreeSet<Scope>>,
    /// Those that can have the member, in a group or in one within that.
    pub groups: Option<BTreeSet<Scope>>,
    pub moved: BTreeSet<Scope>,
}

impl Narrowed {
    pub async fn of(db: &mut Db, question: &Question, names: &Names, placed: &Option<BTreeSet<Scope>>) -> Result<Self> {
        let targets = match placed {
            Some(placed) => placed.clone(),
            None => &scope::all(db).await? - &hidden(db, question).await?,
        };
        let mut narrowed = Self { targets, sources: None, groups: None, moved: parent::moved(db).await? };
        if placed.as_ref().is_some_and(|placed| placed.len() <= MOST_NOTES) {
            return Ok(narrowed);
        }
        let mut of_the_member = Question { filter: Filter::default(), is_unmanaged: false, ..question.clone() };
        let mut of_the_rest = question.clone();
        // The actor may be who changed a group.
        (of_the_member.filter.member, of_the_rest.filter.actor) = (of_the_rest.filter.member.take(), None);
        if let Some(mut holding) = candidates(db, &of_the_member, names, &None).await? {
            // The notes name the groups that have never been read.
            holding = &holding - &context::never_read(db).await?;
            narrowed.groups = Some(with_those_granting_to(db, holding).await?);
        }
        narrowed.sources = match (candidates(db, &of_the_rest, names, &None).await?, &narrowed.groups) {
            (Some(by_the_rest), Some(by_the_member)) => Some(&by_the_rest & by_the_member),
            (by_the_rest, by_the_member) => by_the_rest.or_else(|| by_the_member.clone()),
        };
        Ok(narrowed)
    }

    /// The targets that can have a match, of their own or from above.
    pub async fn to_search(&self, db: &mut Db, question: &Question) -> Result<BTreeSet<Scope>> {
        let Some(sources) = &self.sources else { return Ok(self.targets.clone()) };
        if question.following == Following::Folded {
            return Ok(&self.targets & &(sources | &self.moved));
        }
        let reached = &Tree::load(db, question.period).await?.below(sources.iter().collect()) | sources;
        let is_reached = |scope: &&Scope| {
            reached.contains(*scope) || cloud_of(scope).outer_scopes(scope).iter().any(|outer| reached.contains(outer))
        };
        Ok(self.targets.iter().filter(is_reached).cloned().collect())
    }

    /// The scopes on which someone can have lost access indirectly: through a group, by a role's edit, or by a move.
    pub async fn changed(&self, db: &mut Db, question: &Question) -> Result<BTreeSet<Scope>> {
        let start = question.period.start();
        let changed = &change::scopes_changed_since(db, start).await? | &coverage::paused_since(db, start).await?;
        let mut all =
            with_those_granting_to(db, self.groups.as_ref().map_or(changed.clone(), |groups| groups & &changed))
                .await?;
        if let Some(groups) = &self.groups {
            // On the others the member has only grants of its own, and a pattern can match thousands of those.
            let mut granting = BTreeSet::new();
            for group in groups & &context::mentioned(db, Mention::Group).await? {
                granting.append(&mut context::mentioning(db, &group, Mention::Group).await?);
            }
            all.retain(|scope| granting.contains(scope) || cloud_of(scope).has_groups_and_roles_within_a_scope());
        }
        for role in changed.iter().filter(|scope| cloud_of(scope).role_that_is(scope).is_some()) {
            all.append(&mut context::mentioning(db, role, Mention::Role).await?);
        }
        Ok(&all | &self.moved)
    }
}

/// Adds the scopes that have ever granted something to a group among these, and so on.
async fn with_those_granting_to(db: &mut Db, mut scopes: BTreeSet<Scope>) -> Result<BTreeSet<Scope>> {
    let groups = context::mentioned(db, Mention::Group).await?;
    let mut waiting = Vec::from_iter(&scopes & &groups);
    while let Some(group) = waiting.pop() {
        let granting = context::mentioning(db, &group, Mention::Group).await?.into_iter();
        waiting.extend(granting.filter(|scope| scopes.insert(scope.clone()) && groups.contains(scope)));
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
