//! What findings say about documents. People see one as the statements gained and lost, whichever rule found it.

use std::collections::BTreeSet;

use super::draft::Words;
use super::evidence::documents::{only_in, own_statements, rivals};
use super::phrase::{self, Subject};
use super::{Draft, View};
use crate::model::{Cause, Grant, Kind, Side};

/// In a summary. The finding's grants have each statement whole.
const LONGEST_STATEMENT: usize = 240;

/// In place of some of a rule's own words, where all of a finding's grants are documents.
pub fn reworded(view: &View, draft: &Draft, words: Words) -> Words {
    let grants = draft.grants();
    if grants.is_empty() || grants.iter().any(|grant| grant.document().is_none()) {
        return words;
    }
    let name = Subject::of(grants.iter().map(|grant| view.cloud.document_name(&view.facts.scope, grant)), "documents");
    let (declarers, owners) = (phrase::resources(draft, Side::Declares), phrase::resources(draft, Side::Removes));
    let live_rivals = grants.iter().flat_map(|grant| {
        rivals(view, grant).filter(|rival| view.present(rival) == Some(true)).map(move |live| (*grant, live))
    });
    let declared_rivals = grants.iter().flat_map(|live| rivals(view, live).map(move |declared| (declared, *live)));
    let can_be_renamed = |grant: &&Grant| view.cloud.provider().and_then(|own| own.renamed(grant, "")).is_some();
    match (draft.kind(), draft.cause()) {
        (_, Some(Cause::DocumentVsDocument)) => Words {
            summary: format!("{} at every apply", name.does("loses statements", "lose statements")),
            because: Some(format!(
                "{} there",
                owners.does("writes a document of its own", "each write a document of their own")
            )),
            fix: format!(
                "There is room for one document only. {} one resource hold all the statements, and forget the others {}. \
                 Do not just delete a block: destroying it deletes the document, for the other side too.",
                if grants.iter().all(can_be_renamed) { "Give one of them another name. Or let" } else { "Let" },
                super::advice::how_to_drop(view, draft),
            ),
            ..words
        },
        (Kind::Missing, None)
            if !view.is_plan()
                && let Some(difference) = difference(view, live_rivals) =>
        {
            Words {
                summary: format!(
                    "{} not what {}: it {difference}",
                    name.does("is", "are"),
                    declarers.does("declares", "declare")
                ),
                fix: format!("Apply to undo the change. If it is wanted, make the same change in {declarers}."),
                ..words
            }
        }
        (Kind::Unexpected, _) if let Some(difference) = difference(view, declared_rivals) => Words {
            summary: format!("the next apply of {owners} undoes a change to {name}: it {difference}"),
            fix: format!("If the change is wanted, make it in {owners} before the next apply. If not, apply now."),
            ..words
        },
        (Kind::Unmanaged, Some(Cause::Appeared)) => {
            let statements = quoted(grants.iter().flat_map(|grant| own_statements(view, grant)).collect());
            Words { summary: format!("{name} was written, and no watched state declares it: {statements}"), ..words }
        }
        _ => words,
    }
}

/// From pairs of a declared and a live document. None if there is no pair.
fn difference<'a>(view: &View, pairs: impl Iterator<Item = (&'a Grant, &'a Grant)>) -> Option<String> {
    let each = pairs.map(|(declared, live)| (only_in(view, live, declared), only_in(view, declared, live)));
    let (gained, lost) = each.reduce(|all, more| (&all.0 | &more.0, &all.1 | &more.1))?;
    Some(match (gained.is_empty(), lost.is_empty()) {
        (false, false) => format!("has gained {}, and lost {}", quoted(gained), quoted(lost)),
        (false, true) => format!("has gained {}", quoted(gained)),
        (true, false) => format!("has lost {}", quoted(lost)),
        (true, true) => "allows the same, in other statements or another version".into(),
    })
}

fn quoted(statements: BTreeSet<String>) -> String {
    let short = |statement: &String| match statement.char_indices().nth(LONGEST_STATEMENT) {
        Some((end, _)) => format!("“{}…”", &statement[..end]),
        None => format!("“{statement}”"),
    };
    phrase::list(statements.iter().map(short), "statements")
}
