//! The form of an object's full name, such as `projects/{project}/topics/{topic}`.
//!
//! Each placeholder is a *part* of the name. `{topic}` is an argument of the family's resources too. `<key_ring>` is
//! not: it shows only inside another argument's value. A last part that ends in `...` may hold slashes.

use std::collections::BTreeMap;

/// A resource's attributes that name its object.
pub type Target<'a> = BTreeMap<&'a str, &'a str>;

#[derive(Clone, Copy)]
pub struct Part {
    pub name: &'static str,
    pub is_argument: bool,
    pub has_slashes: bool,
}

#[derive(Clone, Copy)]
struct Segment {
    /// All of a plain segment, or what stands before a part, as in `compute-{region}`.
    text: &'static str,
    part: Option<Part>,
}

pub struct NamePattern(Vec<Segment>);

impl NamePattern {
    pub fn new(pattern: &'static str) -> Self {
        let segment = |segment: &'static str| {
            let Some((text, placeholder)) = segment.split_once(['{', '<']) else {
                return Segment { text: segment, part: None };
            };
            let name = placeholder.trim_end_matches(['}', '>', '.']);
            let part = Part { name, is_argument: segment.ends_with('}'), has_slashes: segment.contains("...") };
            Segment { text, part: Some(part) }
        };
        Self(pattern.split('/').map(segment).collect())
    }

    pub fn parts(&self) -> Vec<Part> {
        self.0.iter().filter_map(|segment| segment.part).collect()
    }

    pub fn full_name(&self, parts: &[&str]) -> String {
        let mut parts = parts.iter().copied();
        let pieces = self.0.iter().flat_map(|segment| {
            let part = segment.part.and_then(|_| parts.next());
            ["/", segment.text, part.unwrap_or_default()]
        });
        pieces.skip(1).collect()
    }

    /// The start of a full name, up to and with the part of this index.
    pub fn name_up_to(&self, index: usize, parts: &[&str]) -> String {
        let ends = self.0.iter().enumerate().filter(|(_, segment)| segment.part.is_some()).map(|(at, _)| at + 1);
        Self(self.0[..ends.take(index + 1).last().unwrap_or(0)].to_vec()).full_name(parts)
    }

    /// For a name that is exactly of this form.
    pub fn parts_of<'a>(&self, full_name: &'a str) -> Option<Vec<&'a str>> {
        match_segments(&self.0, full_name)
    }

    /// For a full name that may come after a URL or an API's version.
    pub fn parts_of_link<'a>(&self, link: &'a str) -> Option<Vec<&'a str>> {
        tails(link).find_map(|name| self.parts_of(name))
    }

    /// For the parts with nothing between them, as in `PROJECT/INSTANCE/DATABASE`.
    pub fn parts_of_bare_name<'a>(&self, name: &'a str) -> Option<Vec<&'a str>> {
        let bare: Vec<_> = self.parts().into_iter().map(|part| Segment { text: "", part: Some(part) }).collect();
        match_segments(&bare, name)
    }

    /// Reads the value that the code gives for one part. It can name some or all of the parts before that one too, in
    /// full (`projects/P/topics/T`) or bare (`P/T`). The last of the result is the part with this index.
    pub fn parts_up_to<'a>(&self, index: usize, value: &'a str) -> Option<Vec<&'a str>> {
        let (end, last) = self.0.iter().enumerate().filter_map(|(at, segment)| Some((at, segment.part?))).nth(index)?;
        let segments = &self.0[..=end];
        let in_full = tails(value).find_map(|name| match_segments(segments, name));
        let in_part = || {
            let starts = (1..end).filter(|start| segments[*start].part.is_none());
            starts.into_iter().find_map(|start| match_segments(&segments[start..], value))
        };
        let bare = || {
            let names: Vec<_> =
                if last.has_slashes { vec![value] } else { value.trim_matches('/').split('/').collect() };
            (names.len() <= index + 1 && !names.contains(&"")).then_some(names)
        };
        in_full.or_else(in_part).or_else(bare)
    }
}

/// The text itself, and what follows each of its first slashes. No URL has more segments before a name.
fn tails(text: &str) -> impl Iterator<Item = &str> {
    std::iter::successors(Some(text), |rest| Some(rest.split_once('/')?.1)).take(8)
}

fn match_segments<'a>(segments: &[Segment], name: &'a str) -> Option<Vec<&'a str>> {
    let mut words = name.splitn(segments.len(), '/');
    let mut parts = Vec::new();
    for segment in segments {
        let rest = words.next()?.strip_prefix(segment.text)?;
        match segment.part {
            None if rest.is_empty() => {}
            Some(part) if !rest.is_empty() && (part.has_slashes || !rest.contains('/')) => parts.push(rest),
            _ => return None,
        }
    }
    Some(parts)
}
