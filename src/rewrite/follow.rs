//! Follows a reference to where its value is written out: a local, a file of variables, or an entry of `for_each`.
//!
//! A value that anything else uses is not followed, as a change to it would reach that too.

use super::files::{Files, Found};
use super::find;
use crate::evaluate::UNIT_FILE;
use crate::terraform::words;

/// None unless the value is nothing but such a reference.
pub fn follow(files: &Files, value: &Found, hops: usize) -> Option<Found> {
    let steps = steps(files.value(value))?;
    let (start, name, rest) = (steps.first()?.as_str(), steps.get(1)?.as_str(), &steps[2..]);
    let written = match (start, name) {
        ("local", _) => files.blocks("locals").iter().find_map(|block| block.named(name)),
        ("var", _) => variable(files, name),
        ("each", "value") => find::entry_of_the_instance(files, &find::block(files, value.block()?).ok()?, hops),
        _ => None,
    };
    let written =
        written.filter(|_| is_only_use(files, value, words(files.value(value)).next().unwrap_or_default()))?;
    let inner = rest.iter().try_fold(written, |outer, key| find::last_named(files, &outer, key, hops))?;
    Some(inner.reached_from(value))
}

/// As in `local.teams["ops"].members`.
fn steps(reference: &str) -> Option<Vec<String>> {
    let is_of_a_name = |c: char| c.is_alphanumeric() || "_-".contains(c);
    let (mut steps, mut rest) = (Vec::new(), reference);
    loop {
        let (step, after) = match rest.strip_prefix("[\"") {
            Some(inner) => inner.split_once("\"]").filter(|(key, _)| !key.contains(['\\', '$', '%', '"']))?,
            None => rest.split_at(rest.find(|c| !is_of_a_name(c)).unwrap_or(rest.len())),
        };
        steps.push(Some(step.to_owned()).filter(|step| !step.is_empty())?);
        if after.is_empty() {
            return Some(steps);
        }
        rest = after.strip_prefix('.').or(after.starts_with('[').then_some(after))?;
    }
}

/// A default is not followed: it serves each environment that gives no value, also those that nobody watches.
fn variable(files: &Files, name: &str) -> Option<Found> {
    match files.file_that_sets(name)? {
        UNIT_FILE => find::last_named(files, &files.blocks("inputs").pop()?, name, 0),
        file => files.argument_in(file, name),
    }
}

/// A resource may use it as often as it likes, as all that it grants is compared afterwards. A module's call may not.
fn is_only_use(files: &Files, value: &Found, reference: &str) -> bool {
    let overlaps = |word: &&str| {
        let starts = |whole: &str, start: &str| {
            whole.strip_prefix(start).is_some_and(|rest| rest.is_empty() || rest.starts_with('.'))
        };
        word.trim_end_matches('.').contains('.') && (starts(word, reference) || starts(reference, word))
    };
    let own = value.block().and_then(|address| Some((find::block(files, address).ok()?, find::is_resource(address))));
    if reference.starts_with("each.") {
        return own.is_some_and(|(block, is_resource)| {
            is_resource || words(files.value(&block)).filter(overlaps).count() == 1
        });
    }
    let resource = own.filter(|(_, is_resource)| *is_resource).map(|(block, _)| block);
    // A variable's `validation` names it too.
    let declared = reference.strip_prefix("var.").and_then(|rest| rest.split('.').next());
    let aside = [Vec::from_iter(resource.clone()), files.blocks(&format!("variable.{}", declared.unwrap_or_default()))]
        .concat();
    let uses = files.lines_outside(aside.iter()).flat_map(|(_, line)| words(line)).filter(overlaps).count();
    uses == usize::from(!resource.is_some_and(|block| block.holds(value)))
}
