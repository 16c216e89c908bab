//! Counts and lists, as every message words them.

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
