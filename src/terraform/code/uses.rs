//! What an expression is made from, so that a role or a member can be followed back to a module's input.

use std::collections::{BTreeMap, BTreeSet};

use super::CodeFile;
use crate::model::Fingerprint;

#[derive(Clone, Debug, Default)]
pub struct Uses {
    /// Each as `var.NAME`, `local.NAME`, `module.NAME` or `data.TYPE.NAME`.
    names: BTreeSet<String>,
    pub literals: BTreeSet<Fingerprint>,
    /// It takes a value from something other than a local.
    pub is_open: bool,
}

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

impl Uses {
    /// `repeated` is the block's `for_each` or `count`, for which `each` and `count` stand.
    pub fn of(written: &str, repeated: Option<&str>) -> Self {
        let mut uses = Self::default();
        let is_repeated = words(written).any(|word| word.starts_with("each.") || word.starts_with("count."));
        for text in [Some(written), repeated.filter(|_| is_repeated)].into_iter().flatten() {
            uses.names.extend(words(text).filter_map(name_in));
            for (index, piece) in text.lines().flat_map(|line| without_comment(line).split('"').enumerate()) {
                if index % 2 == 1 && !piece.contains("${") {
                    uses.literals.insert(Fingerprint::of(piece));
                    continue;
                }
                let is_from_elsewhere = |word: &str| word.contains('.') && !word.starts_with("local.");
                uses.is_open |= words(piece).any(|word| is_from_elsewhere(word) || word.starts_with("file"));
                // The key of an object needs no quotes.
                let keys = piece.split('=').rev().skip(1).filter_map(|before| words(before).last());
                uses.literals.extend(keys.map(Fingerprint::of));
            }
        }
        uses
    }

    pub fn variables(&self) -> impl Iterator<Item = &str> {
        self.names.iter().filter_map(|name| name.strip_prefix("var."))
    }

    pub fn add(&mut self, other: &Self) {
        self.names.extend(other.names.iter().cloned());
        self.literals.extend(&other.literals);
        self.is_open |= other.is_open;
    }
}

fn name_in(word: &str) -> Option<String> {
    let length = match word.split_once('.')?.0 {
        "var" | "local" | "module" => 2,
        "data" => 3,
        _ => return None,
    };
    Some(word.split('.').take(length).collect::<Vec<_>>().join("."))
}

/// What the names of one module stand for. A module's outputs count as made from all of its inputs.
pub struct Definitions<'a>(BTreeMap<&'a str, &'a Uses>);

impl<'a> Definitions<'a> {
    pub fn new(files: &[&'a CodeFile]) -> Self {
        Self(files.iter().flat_map(|file| &file.definitions).map(|(name, uses)| (name.as_str(), uses)).collect())
    }

    /// With all that its names stand for.
    pub fn follow(&self, uses: &Uses) -> Uses {
        let (mut all, mut waiting) = (uses.clone(), Vec::from_iter(&uses.names));
        while let Some(name) = waiting.pop() {
            let Some(defined) = self.0.get(name.as_str()) else { continue };
            waiting.extend(defined.names.iter().filter(|name| all.names.insert((*name).clone())));
            // What goes into another module says little about what comes out of it.
            if !name.starts_with("module.") {
                all.literals.extend(&defined.literals);
                all.is_open |= defined.is_open;
            }
        }
        all
    }
}
