//! A role that no state declares is one finding, together with all that it was made with.

use std::collections::{BTreeMap, HashMap};
use std::time::Duration;

use super::draft::{Mark, Words};
use super::evidence::documents::own_statements;
use super::{Draft, Key, Memory, View, documents, phrase};
use crate::model::{Cause, Change, Grant};

/// A tool gives a role its policies within this time. What comes later is news of its own.
const ONE_DEPLOY: Duration = Duration::from_mins(15);

/// The document that a new role was made with.
fn trust_in<'m>(view: &View, mark: &'m Mark) -> Option<&'m Grant> {
    let is_new = mark.cause == Some(Cause::Appeared) && mark.versus.is_none();
    mark.grant.as_ref().filter(|grant| is_new && view.cloud.documents().makes_its_holder(grant))
}

/// Which grants came with a role is remembered, as their adds leave the window in time.
pub fn join(view: &View, marks: &mut [Mark], earlier: &Memory, memory: &mut Memory) {
    let trusts = marks.iter().filter_map(|mark| trust_in(view, mark));
    let trusts: HashMap<_, _> = trusts.map(|trust| (trust.member.clone(), trust.clone())).collect();
    let known = earlier.new_roles.iter().flat_map(|(trust, grants)| grants.iter().map(move |grant| (grant, trust)));
    let (known, mut joined) = (HashMap::<_, _>::from_iter(known), BTreeMap::<_, Vec<_>>::new());
    for mark in marks.iter_mut().filter(|mark| mark.cause == Some(Cause::Appeared)) {
        let Some(grant) = &mark.grant else { continue };
        // One that has been told of by itself keeps its finding.
        let own = trusts.get(&grant.member).filter(|trust| *trust != grant && !earlier.appeared.contains(grant));
        let own = own.filter(|trust| view.last_add(trust).zip(view.last_add(grant)).is_some_and(is_one_deploy));
        if let Some(trust) = known.get(grant).copied().or(own) {
            joined.entry(trust.clone()).or_default().push(grant.clone());
            mark.key = Key::Appeared(trust.clone());
        }
    }
    memory.new_roles = Vec::from_iter(joined);
}

fn is_one_deploy((made, given): (&Change, &Change)) -> bool {
    let actors = made.actor.as_ref().zip(given.actor.as_ref());
    given.at.since(made.at) <= ONE_DEPLOY && actors.is_none_or(|(one, other)| one.principal == other.principal)
}

/// None unless the finding is about a new role.
pub fn words(view: &View, draft: &Draft, words: &Words) -> Option<Words> {
    let (mark, trust) = draft.marks.iter().find_map(|mark| Some((mark, trust_in(view, mark)?)))?;
    let by = mark.preset.as_ref().map(|preset| format!(" by {}", preset.tool.label())).unwrap_or_default();
    let held = draft.grants().into_iter().filter(|grant| *grant != trust);
    let held = phrase::list(held.map(|grant| view.role_name(grant).unwrap_or(grant.role.as_str())), "policies");
    let summary = format!(
        "{} was made in {}{by}{}, and no watched state declares it: {}",
        phrase::member(view, trust),
        view.short_scope(),
        if held.is_empty() { held } else { format!(" with {held}") },
        documents::quoted(&own_statements(view, trust, None)),
    );
    Some(Words { summary, because: None, fix: words.fix.clone(), caveat: words.caveat.clone() })
}
