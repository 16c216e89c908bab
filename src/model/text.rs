//! Counts, lists and lengths of time, as every message words them.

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
