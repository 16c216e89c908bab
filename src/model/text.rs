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

/// Its two largest units, as in "2h 5m".
pub fn roughly(duration: Duration) -> String {
    let text = humantime::format_duration(Duration::from_secs(duration.as_secs().max(1))).to_string();
    text.split(' ').take(2).collect::<Vec<_>>().join(" ")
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
