//! Keeps up the words by which a search skips scopes.

use std::collections::{BTreeSet, HashMap};

use crate::detect::View;
use crate::model::{Actor, Change, Cloud, Grant, Member, Time};
use crate::store::scope_words::{self, UNDECLARED, mark_of_whole, words_in, words_in_all};
use crate::store::{Db, Result, change, snapshot, state_history};

/// Words are only ever added, as a search may be about any time.
pub async fn record_words(db: &mut Db, view: &View<'_>, has_history: bool) -> Result<()> {
    let (scope, facts) = (&view.facts.scope, view.facts);
    let known = scope_words::get(db, scope).await?;
    let mut words = known.clone().unwrap_or_default();
    let live = facts.live.iter().flat_map(|live| &live.policy.grants);
    add(&mut words, view.cloud, live.clone(), &facts.changes);
    words.extend(facts.states.iter().flat_map(|state| words_in(state.name.as_str())));
    if live.chain(view.changes.keys().copied()).any(|grant| !view.declarers.contains_key(grant)) {
        words.insert(UNDECLARED.into());
    }
    // A new scope is judged soon after its first read. An older one has no words only after an upgrade.
    let is_old = facts.live.as_ref().is_none_or(|live| view.now.since(live.baseline).as_secs() > 600);
    if known.is_none() && (has_history || is_old) {
        add_the_past(db, view, &mut words).await?;
        words.extend((is_old && facts.live.is_some()).then(|| UNDECLARED.into()));
    }
    if known.as_ref() == Some(&words) { Ok(()) } else { scope_words::set(db, scope, words).await }
}

/// A scope may have more history than the rules look at.
async fn add_the_past(db: &mut Db, view: &View<'_>, words: &mut BTreeSet<String>) -> Result<()> {
    let scope = &view.facts.scope;
    let (changes, starts) = (change::since(db, scope, Time::default()).await?, snapshot::starts(db, scope).await?);
    add(words, view.cloud, [].iter(), &changes);
    for start in &starts {
        let policy = snapshot::at(db, scope, *start).await?;
        add(words, view.cloud, policy.iter().flat_map(|(_, policy)| &policy.grants), &[]);
    }
    words.extend(
        state_history::on_scope(db, scope, Time::default())
            .await?
            .iter()
            .flat_map(|(state, _)| words_in(state.name.as_str())),
    );
    Ok(())
}

fn add<'a>(
    words: &mut BTreeSet<String>,
    cloud: &dyn Cloud,
    grants: impl Iterator<Item = &'a Grant>,
    changes: &'a [Change],
) {
    let mut grants = Vec::from_iter(grants.chain(changes.iter().map(|change| &change.grant)));
    // Thousands of roles can have one document.
    let documents: HashMap<_, _> = grants.iter().filter_map(|grant| Some((grant.document()?, *grant))).collect();
    let admissions = Vec::from_iter(documents.into_values().flat_map(|grant| cloud.documents().admissions(grant)));
    grants.extend(&admissions);
    for grant in HashMap::<_, _>::from_iter(grants.iter().map(|grant| (&grant.member, grant))).into_values() {
        let former = cloud.traits(grant).deleted.map(|deleted| deleted.member);
        let members = [Some(&grant.member), former.as_ref()].into_iter().flatten();
        words.extend(members.flat_map(Member::as_searched).filter_map(mark_of_whole));
        words.extend(cloud.other_names(&grant.member).iter().filter_map(|name| mark_of_whole(name)));
    }
    let actors = changes.iter().flat_map(|change| &change.actor).flat_map(Actor::names).map(String::as_str);
    let states = changes.iter().flat_map(|change| &change.writer).map(|writer| writer.state.as_str());
    let texts =
        grants.iter().flat_map(|grant| [grant.role.as_str(), grant.member.as_str()]).chain(actors).chain(states);
    words.extend(words_in_all(texts));
}
