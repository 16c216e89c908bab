//! Who gains and who loses, a line for each holder and role.

use super::lines;
use crate::model::{Access, AccessChange, Hit, Scope, at_most, counted};

const ROLES_NAMED: usize = 8;
const STATEMENTS: usize = 4;

/// The losses come first, and the hidden ones first of all.
pub fn lines(access: &Access) -> Vec<String> {
    let unknown =
        access.unknown.iter().map(|resource| format!("{resource} grants something that is known only after the apply"));
    let skipped =
        access.not_followed.iter().map(|resource| format!("{resource} may give or take access, which is not followed"));
    [by_holder(&access.loses, "loses"), by_holder(&access.gains, "gains"), unknown.chain(skipped).collect()].concat()
}

/// "2 grants gained, 1 lost"
pub fn tally(access: &Access) -> String {
    let unknown = if access.unknown.is_empty() { "" } else { ", and more that the plan does not know yet" };
    let skipped = match access.not_followed.len() {
        0 => String::new(),
        count => format!("; not counting {} not followed", counted(count, "resource")),
    };
    match (access.gains.len(), access.loses.len()) {
        (0, 0) if unknown.is_empty() && skipped.is_empty() => "nobody gains or loses any".to_owned(),
        (gains, losses) => format!("{} gained, {losses} lost{unknown}{skipped}", counted(gains, "grant")),
    }
}

fn by_holder(changes: &[AccessChange], verb: &str) -> Vec<String> {
    let key = |change: &&AccessChange| -> (bool, _, Scope) {
        (!change.hidden, change.grant.member.clone(), change.scope.clone())
    };
    let mut changes: Vec<_> = changes.iter().collect();
    changes.sort_by_key(key);
    let line = |same: &[&AccessChange]| {
        let AccessChange { scope, grant, who, hidden, .. } = same[0];
        let member = if who.member_name.is_some() { who.label("") } else { grant.member.to_string() };
        let roles = at_most(ROLES_NAMED, same.iter().map(|change| role(change)).collect()).join(", ");
        let hidden = if *hidden { " (the plan does not show this)" } else { "" };
        let size = lines::hit(scope, &Hit { still_holds: Vec::new(), ..same[0].hit.clone() });
        format!(
            "{member} {verb} {roles} on {scope}{hidden}{}",
            String::from_iter(size.iter().map(|size| format!("; {size}")))
        )
    };
    changes.chunk_by(|one, other| key(one) == key(other)).map(line).collect()
}

fn role(change: &AccessChange) -> String {
    let label = change.grant.role_label(change.role_name.as_deref());
    let still = lines::hit(&change.scope, &Hit { group_size: None, ..change.hit.clone() });
    match &[at_most(STATEMENTS, change.statements.clone()), still].concat()[..] {
        [] => label,
        more => format!("{label} ({})", more.join("; ")),
    }
}
