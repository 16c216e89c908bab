//! Code as lines of text, for edits that must leave the rest of a file as it is.

/// A line without the comment at its end.
pub fn without_comment(line: &str) -> &str {
    let (mut quoted, mut escaped) = (false, false);
    let mut starts = line.char_indices().filter(|(at, c)| {
        quoted ^= *c == '"' && !escaped;
        escaped = *c == '\\' && !escaped;
        !quoted && (*c == '#' || line[*at..].starts_with("//"))
    });
    starts.next().map_or(line, |(at, _)| &line[..at])
}

/// The names in a text, each with the dots in it.
pub fn words(text: &str) -> impl Iterator<Item = &str> {
    // In a heredoc, what looks like a comment can have a reference in it.
    let lines = text.lines().map(|line| if line.contains("${") { line } else { without_comment(line) });
    lines
        .flat_map(|line| line.split(|c: char| !c.is_alphanumeric() && !"_-.".contains(c)))
        .filter(|word| !word.is_empty())
}
