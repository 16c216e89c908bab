//! What a Slack message says of a finding. It is read on a phone at night, so the first line has to do by itself.

use std::collections::BTreeSet;

use crate::cloud::{short, short_member};
use crate::detect::phrase;
use crate::model::{Cause, Finding, FindingGrant, Kind, Occasion, Side, Time};
use crate::report::{by_holder, lines, sides};

const MOST_BLOCKS: usize = 3;

/// Who lost what, and when. For any other finding, its summary and the time of its last change.
pub fn opening(finding: &Finding) -> String {
    if let Some(joined) = joining(finding) {
        return joined;
    }
    let lost = losses(finding);
    match (&finding.last_removal, last_change(finding)) {
        (Some(removal), _) if !lost.is_empty() => {
            let members = lost.iter().map(|shown| short_member(&shown.scope, &shown.grant.member, &shown.who));
            let roles = phrase::list(lost.iter().map(lines::role), "roles");
            let now = match (finding.locked_out().next(), lost[0].last_read) {
                (Some(_), None) => String::new(),
                (None, None) => ", and it is back for now".into(),
                (Some(_), Some(at)) => format!(", and it was still gone when last read, at {at}"),
                (None, Some(at)) => format!(", and it was back when last read, at {at}"),
            };
            format!(
                "{} lost {roles} on {} {}{now}",
                phrase::list(members, "members"),
                short(&finding.scope),
                when(removal)
            )
        }
        (_, Some(change)) if finding.cause != Some(Cause::Brief) => {
            let verb = if finding.is_about_a_loss() { "changed" } else { "granted" };
            format!("{} ({verb} {})", finding.headline(), when(change))
        }
        _ => finding.headline().to_owned(),
    }
}

/// None unless members have joined a fight. They are the news, whoever else is locked out.
fn joining(finding: &Finding) -> Option<String> {
    let is_new = |shown: &&FindingGrant| finding.fight && finding.new_members.contains(&shown.grant.member);
    let new = Some(Vec::from_iter(finding.grants.iter().filter(is_new))).filter(|new| !new.is_empty())?;
    let members =
        phrase::list(new.iter().map(|shown| short_member(&shown.scope, &shown.grant.member, &shown.who)), "members");
    let roles = phrase::list(new.iter().map(|shown| lines::role(shown)), "roles");
    let has = if finding.new_members.len() > 1 { "have" } else { "has" };
    let standing = match new.iter().filter(|shown| shown.is_lost()).count() {
        0 => format!("can lose {roles}"),
        lost if lost == new.len() => format!("{has} lost {roles}"),
        _ => format!("{has} lost some of {roles}"),
    };
    Some(format!("{members} {has} joined a fight on {}, and {standing}", short(&finding.scope)))
}

/// The grants that are gone, or else those that have been. A document or a plain edit is better told by its summary.
fn losses(finding: &Finding) -> Vec<FindingGrant> {
    let is_plain = finding.is_about_a_loss()
        && finding.cause != Some(Cause::EditedOutside)
        && finding.cause != Some(Cause::RecreatedOutside);
    let grants =
        finding.grants.iter().filter(|shown| is_plain && shown.removes > 0 && shown.grant.document().is_none());
    let is_anyone_locked_out = finding.locked_out().next().is_some();
    by_holder(&Vec::from_iter(grants.filter(|shown| !is_anyone_locked_out || shown.present == Some(false)).cloned()))
}

/// The change that brought the finding about, as far as one did.
pub fn last_change(finding: &Finding) -> Option<&Occasion> {
    match finding.kind {
        Kind::Conflict | Kind::Oscillation | Kind::Missing | Kind::Revoked => finding.last_removal.as_ref(),
        Kind::Unmanaged | Kind::Unexpected | Kind::DeletedPrincipal => finding.last_add.as_ref(),
        Kind::Duplicate | Kind::UnstableKey | Kind::ModuleFanout => None,
    }
}

/// Who removed it and who put it back, and then the blocks on each side.
pub fn sides_of(finding: &Finding) -> Vec<String> {
    let did = |verb: &str, occasion: &Option<Occasion>| {
        occasion.as_ref().map(lines::by_whom).filter(|whom| !whom.is_empty()).map(|whom| format!("{verb} {whom}"))
    };
    let mut all = Vec::new();
    if finding.is_about_a_loss() {
        let unknown = finding.last_removal.as_ref().map(|_| "Nothing shows who removed it".to_owned());
        all.extend(did("Removed", &finding.last_removal).or(unknown));
        let was_put_back = finding.grants.iter().any(|shown| shown.removes > usize::from(shown.present == Some(false)));
        all.extend(did(if was_put_back { "Put back" } else { "Granted" }, &finding.last_add).filter(|_| finding.fight));
    } else if last_change(finding).is_some() {
        all.extend(did("Granted", &finding.last_add));
        all.extend(did("Removed", &finding.last_removal).filter(|_| finding.cause == Some(Cause::Brief)));
    }
    let hits = finding.grants.iter().filter(|shown| shown.hit != Default::default()).map(|shown| {
        let member = short_member(&shown.scope, &shown.grant.member, &shown.who);
        format!("{member}: {}", lines::hit(&shown.scope, &shown.hit).join("; "))
    });
    all.extend(lines::at_most(MOST_BLOCKS, Vec::from_iter(BTreeSet::from_iter(hits))));
    for same in sides(finding).chunk_by(|one, other| one.first.side == other.first.side) {
        let names = lines::at_most(MOST_BLOCKS, same.iter().map(|side| side.name()).collect());
        all.push(format!("{}: {}", same[0].verb(), names.join("; ")));
    }
    all
}

pub fn next_step(finding: &Finding) -> String {
    if finding.can_be_adopted() && finding.grants.iter().all(|shown| shown.tool.is_none()) {
        return format!("Revoke it, or run `flapwatch adopt {}` to import it.", finding.id);
    } else if finding.fix.options.is_empty() {
        return finding.fix.summary.split_inclusive(". ").next().unwrap_or_default().trim_end().to_owned();
    }
    let declarers = finding.resources.iter().filter(|involved| involved.side != Side::Removes);
    let states = BTreeSet::from_iter(declarers.map(|involved| &involved.resource.state));
    let edits = format!("`flapwatch fix {}` prints the edits that end this.", finding.id);
    let is_a_remover =
        |state| finding.resources.iter().any(|own| own.side != Side::Declares && own.resource.state == state);
    // Where one state has both sides, its apply may restore the access or take it again.
    match Vec::from_iter(states)[..] {
        [state] if finding.locked_out().next().is_some() && !is_a_remover(state.clone()) => {
            format!("Apply {state} to restore the access. Then {edits}")
        }
        _ => edits,
    }
}

/// "the grant was removed by kim@example.com"
pub fn ending(finding: &Finding) -> String {
    let how = finding.ending.as_deref().unwrap_or("it stopped being true");
    let is_gone = !finding.grants.is_empty() && finding.grants.iter().all(|shown| shown.present == Some(false));
    let change = match finding.kind {
        _ if finding.cause == Some(Cause::Brief) => &None,
        Kind::Unmanaged | Kind::Unexpected if is_gone => &finding.last_removal,
        Kind::Missing | Kind::Revoked if finding.grants.iter().all(|shown| shown.present == Some(true)) => {
            &finding.last_add
        }
        _ => &None,
    };
    match change.as_ref().map(lines::by_whom).filter(|whom| !whom.is_empty()) {
        Some(whom) => format!("{how}, {whom}"),
        None => how.to_owned(),
    }
}

fn when(occasion: &Occasion) -> String {
    let [day, hour] = ["%Y-%m-%d", "%H:%M"].map(|format| move |time: Time| time.utc().format(format).to_string());
    let whole = |time| format!("{} {}", day(time), hour(time));
    match occasion.between {
        Some((after, before)) if day(after) == day(before) => {
            let second = |time: Time| time.utc().format("%H:%M:%S");
            format!("between {} {} and {} UTC", day(after), second(after), second(before))
        }
        Some((after, before)) => format!("between {} and {} UTC", whole(after), whole(before)),
        None => format!("at {} UTC", whole(occasion.at)),
    }
}
