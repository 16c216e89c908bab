//! Counts, lists, lengths of time and invisible characters, as every message words them.

use std::time::Duration;

/// The first lines, and then how many more there are.
pub fn at_most(count: usize, mut lines: Vec<String>) -> Vec<String> {
    if lines.len() > count {
        let more = lines.len() - (count - 1);
        lines.truncate(count - 1);
        lines.push(format!("… and {more} more"));
    }
    lines
}

/// "1 finding", "2 findings"
pub fn counted(count: usize, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}

/// Its two largest units, as in "2h 5m" or "12 days 3h".
pub fn roughly(duration: Duration) -> String {
    const DAY: u64 = 24 * 3600;
    let (days, rest) = (duration.as_secs() / DAY, duration.as_secs().max(1) % DAY);
    let days = (days > 0).then(|| counted(days as usize, "day"));
    let rest = (rest > 0).then(|| humantime::format_duration(Duration::from_secs(rest)).to_string());
    let units = days.as_deref().into_iter().chain(rest.iter().flat_map(|rest| rest.split(' ')));
    units.take(2).collect::<Vec<_>>().join(" ")
}

/// Whether a character shows nothing itself, and can reorder or hide the text around it.
pub fn is_invisible(c: char) -> bool {
    matches!(c, '\u{61c}' | '\u{200b}' | '\u{200e}' | '\u{200f}' | '\u{2028}'..='\u{202e}' | '\u{2060}'..='\u{206f}' | '\u{feff}' | '\u{fff9}'..='\u{fffb}' | '\u{e0000}'..='\u{e007f}')
}

/// With each such character spelled out, as in `\u{202e}`.
pub fn visible(text: &str) -> String {
    replace_invisible(text, |c| c.escape_unicode().to_string())
}

/// The same for JSON, whose value stays what it was.
pub fn visible_json(json: &str) -> String {
    replace_invisible(json, |c| c.encode_utf16(&mut [0; 2]).iter().map(|unit| format!("\\u{unit:04x}")).collect())
}

fn replace_invisible(text: &str, spelled: impl Fn(char) -> String) -> String {
    let mut shown = String::with_capacity(text.len());
    text.chars().for_each(|c| if is_invisible(c) { shown += &spelled(c) } else { shown.push(c) });
    shown
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_duration_has_its_two_largest_units() {
        for (seconds, text) in [(0, "1s"), (7510, "2h 5m"), (86_400, "1 day"), (45 * 86_400 + 10_900, "45 days 3h")] {
            assert_eq!(super::roughly(std::time::Duration::from_secs(seconds)), text);
        }
    }
}
