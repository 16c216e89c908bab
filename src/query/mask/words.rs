//! Finds sensitive values in a text, in each way that flapwatch spells them.

use std::sync::Mutex;

use aho_corasick::{AhoCorasick, BuildError};

use crate::cloud::CLOUDS;
use crate::sync::lock;

/// How the text that stands in a value's place starts.
pub const IN_ITS_PLACE: &str = "(sensitive value";

pub struct Words {
    finder: AhoCorasick,
    /// For each of its patterns, which value that spells.
    value_of: Vec<usize>,
    /// The values that have been replaced so far. From the second on they are numbered, so that two are never taken for one.
    met: Mutex<Vec<usize>>,
}

impl Words {
    /// Each text comes with the number of the value that it gives away.
    pub fn new<'a>(texts: impl Iterator<Item = (usize, &'a str)>) -> Result<Self, BuildError> {
        let each = texts.flat_map(|(value, text)| spellings(text).into_iter().map(move |spelled| (value, spelled)));
        let (value_of, patterns): (Vec<_>, Vec<_>) = each.filter(|(_, spelled)| !spelled.is_empty()).unzip();
        Ok(Self {
            finder: AhoCorasick::builder().ascii_case_insensitive(true).build(patterns)?,
            value_of,
            met: Mutex::default(),
        })
    }

    /// Only whole words are replaced, so that a project named `a` does not take every such letter.
    pub fn masked(&self, text: &str) -> String {
        let is_edge = |neighbour: Option<char>| !neighbour.is_some_and(char::is_alphanumeric);
        let mut found: Vec<_> = self.finder.find_overlapping_iter(text).collect();
        found.retain(|own| {
            is_edge(text[..own.start()].chars().next_back()) && is_edge(text[own.end()..].chars().next())
        });
        found.sort_by_key(|own| (own.start(), std::cmp::Reverse(own.end()), own.pattern()));
        let (mut masked, mut done) = (String::new(), 0);
        for own in found {
            if own.start() >= done {
                masked.extend([&text[done..own.start()], &self.stand_in(self.value_of[own.pattern().as_usize()])]);
            }
            done = done.max(own.end());
        }
        masked + &text[done..]
    }

    fn stand_in(&self, value: usize) -> String {
        let mut met = lock(&self.met);
        let place = met.iter().position(|own| *own == value).unwrap_or_else(|| {
            met.push(value);
            met.len() - 1
        });
        if place == 0 { format!("{IN_ITS_PLACE})") } else { format!("{IN_ITS_PLACE} {})", place + 1) }
    }
}

/// A report shows a member without its type too, the names in a scope's path without the rest, and any text as HCL quotes it.
fn spellings(value: &str) -> Vec<String> {
    let quoted = crate::terraform::quoted(value);
    let mut all = vec![
        value.to_owned(),
        value.split_whitespace().collect::<Vec<_>>().join(" "),
        quoted[1..quoted.len() - 1].to_owned(),
    ];
    let by_cloud = CLOUDS.0.iter().find_map(|cloud| cloud.telling_parts(value));
    let parts = by_cloud.unwrap_or_else(|| match value.split_once(':') {
        // A condition's words tell nothing alone.
        _ if value.contains([' ', '(']) => Vec::new(),
        Some((_, name)) => vec![name],
        None => value.trim_start_matches('/').split('/').collect(),
    });
    all.extend(parts.into_iter().map(str::to_owned));
    all
}
