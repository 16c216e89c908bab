//! What `flapwatch why` prints. The losses come first, as they are why people ask.

use super::listing::notes;
use super::{Row, by_holder, lines, safe, sides};
use crate::model::Finding;
use crate::query::Why;

const MOST_SIDES: usize = 6;

pub fn why(why: &Why) -> String {
    if why.is_empty() {
        return format!(
            "No member matches {} in any grant, change or finding.\n{}",
            safe(&why.member),
            notes(&why.not_checked)
        );
    }
    let lost = why.lost.iter().flat_map(|loss| [loss.line(), format!("  {}", loss.since())]);
    let sections = [
        ("Lost", lost.collect::<Vec<_>>()),
        ("Open findings", why.findings.iter().flat_map(finding).collect()),
        ("Holds", by_holder(&why.holds).iter().map(Row::line).collect()),
    ];
    let mut text = String::new();
    for (title, lines) in sections {
        let none =
            if why.not_checked.is_empty() || title == "Open findings" { " none" } else { " not in what is known" };
        text += &format!("{title}:{}\n", if lines.is_empty() { none } else { "" });
        text.extend(lines.iter().map(|line| format!("  {}\n", safe(line))));
        text += "\n";
    }
    if why.is_cut {
        text +=
            "There is more. `flapwatch grants --effective` and `flapwatch changes` take --member, and list it all.\n";
    }
    text + &notes(&why.not_checked)
}

fn finding(finding: &Finding) -> Vec<String> {
    let sides = sides(finding).iter().map(|side| format!("  {}: {}", side.verb(), side.name())).collect();
    let next = match finding.fix.options.is_empty() {
        true => format!("  Fix: {}", finding.fix.summary),
        false => format!("  Fix: `flapwatch fix {}` prints the edits.", finding.id),
    };
    let title = format!("{} {}[{}]: {}", finding.id, finding.severity, finding.kind, finding.headline());
    [vec![title], lines::at_most(MOST_SIDES, sides), vec![next]].concat()
}
