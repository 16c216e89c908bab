//! The files under edit, and the few ways in which their text is cut and added to.

use std::collections::BTreeMap;
use std::ops::Range;

use similar::{ChangeTag, TextDiff};

use super::align::align;
use crate::evaluate::UNIT_FILE;
use crate::model::{Address, Location};
use crate::terraform::{Part, Shape, outline, without_comment};

const BYTE_ORDER_MARK: &str = "\u{feff}";
const INDENT: &str = "  ";

/// As it is on disk.
#[derive(Clone, Debug, PartialEq)]
pub struct SourceFile {
    pub name: String,
    pub text: String,
}

/// Each has plain line ends and no byte-order mark. `changed` puts those back.
pub struct Files {
    all: Vec<(SourceFile, Vec<Part>)>,
    /// For each variable that one of them sets, that file.
    set_in: BTreeMap<String, String>,
}

/// A part of one of the files. Any change to that file outdates it.
#[derive(Clone)]
pub struct Found {
    file: usize,
    pub part: Part,
    /// The resource or call, with its key, for whose sake it was looked up.
    block: Option<Address>,
}

impl Found {
    pub fn parts(&self) -> impl Iterator<Item = Self> {
        self.part.parts.iter().map(|part| self.inner(part))
    }

    pub fn named(&self, name: &str) -> Option<Self> {
        Some(self.inner(self.part.part(name)?))
    }

    fn inner(&self, part: &Part) -> Self {
        Self { file: self.file, part: part.clone(), block: self.block.clone() }
    }

    pub fn block(&self) -> Option<&Address> {
        self.block.as_ref()
    }

    pub fn for_block(self, address: &Address) -> Self {
        Self { block: Some(address.clone()), ..self }
    }

    pub fn reached_from(self, reference: &Self) -> Self {
        Self { block: reference.block.clone(), ..self }
    }

    pub fn is_in_the_file_of(&self, other: &Self) -> bool {
        self.file == other.file
    }

    pub fn holds(&self, other: &Self) -> bool {
        self.is_in_the_file_of(other) && self.part.span.contains(&other.part.span.start)
    }
}

fn plain(text: &str) -> String {
    text.trim_start_matches(BYTE_ORDER_MARK).replace("\r\n", "\n")
}

fn line_start(text: &str, at: usize) -> usize {
    text[..at].rfind('\n').map_or(0, |newline| newline + 1)
}

/// Just past the line's end.
fn line_end(text: &str, at: usize) -> usize {
    text[at..].find('\n').map_or(text.len(), |newline| at + newline + 1)
}

fn indent_at(text: &str, at: usize) -> &str {
    let line = &text[line_start(text, at)..];
    &line[..line.len() - line.trim_start_matches([' ', '\t']).len()]
}

impl Files {
    /// A file in the JSON syntax is searched for references, and never changed.
    pub fn parse(source: &[SourceFile]) -> Result<Self, String> {
        let files = source.iter().map(|SourceFile { name, text }| {
            let text = plain(text);
            let parts = if name.ends_with(".json") { Ok(Vec::new()) } else { outline(&text) };
            let parts =
                parts.map_err(|at| format!("{name}: line {} does not parse", text[..at].matches('\n').count() + 1))?;
            Ok((SourceFile { name: name.clone(), text }, parts))
        });
        files.collect::<Result<_, String>>().map(|all| Self { all, set_in: BTreeMap::new() })
    }

    /// Lines that stay keep their own ends, and new ones get those of the file's first line.
    pub fn changed(self, source: &[SourceFile]) -> Vec<SourceFile> {
        let pairs = self.all.into_iter().zip(source).filter(|((new, _), old)| new.text != plain(&old.text));
        let restored = pairs.map(|((new, _), old)| {
            let unmarked = old.text.trim_start_matches(BYTE_ORDER_MARK);
            let (lines, before): (Vec<_>, _) = (unmarked.split_inclusive('\n').collect(), plain(unmarked));
            let end = if lines.first().is_some_and(|first| first.ends_with("\r\n")) { "\r\n" } else { "\n" };
            let mut text = old.text[..old.text.len() - unmarked.len()].to_owned();
            let [before, after] = [&before, &new.text].map(|text| Vec::from_iter(text.split_inclusive('\n')));
            for change in TextDiff::from_slices(&before, &after).iter_all_changes() {
                match (change.tag(), change.old_index()) {
                    (ChangeTag::Equal, Some(index)) => text += lines[index],
                    (ChangeTag::Insert, _) => text += &change.value().replace('\n', end),
                    _ => {}
                }
            }
            SourceFile { text, ..new }
        });
        restored.collect()
    }

    pub fn with_variables(self, set_in: &BTreeMap<String, String>) -> Self {
        Self { set_in: set_in.clone(), ..self }
    }

    pub fn file_that_sets(&self, variable: &str) -> Option<&str> {
        self.set_in.get(variable).map(String::as_str)
    }

    pub fn is_of_variables(&self, found: &Found) -> bool {
        let name = &self.all[found.file].0.name;
        name != UNIT_FILE && self.set_in.values().any(|file| file == name)
    }

    pub fn argument_in(&self, file: &str, name: &str) -> Option<Found> {
        self.at_the_top(name).rfind(|found| self.all[found.file].0.name == file)
    }

    /// What stands first in the first file.
    pub fn first(&self) -> Option<Found> {
        Some(Found { file: 0, part: self.all.first()?.1.first()?.clone(), block: None })
    }

    pub fn into_text(self) -> String {
        self.all.into_iter().map(|(file, _)| file.text).collect()
    }

    /// What stands at the top of any file of code under this name.
    pub fn blocks(&self, name: &str) -> Vec<Found> {
        self.at_the_top(name).filter(|found| !self.is_of_variables(found)).collect()
    }

    fn at_the_top(&self, name: &str) -> impl DoubleEndedIterator<Item = Found> {
        let all = self.all.iter().enumerate().flat_map(|(file, (_, parts))| parts.iter().map(move |part| (file, part)));
        all.filter(move |(_, part)| part.name == name).map(|(file, part)| Found {
            file,
            part: part.clone(),
            block: None,
        })
    }

    /// Whether some block has this between its braces, however that is laid out.
    pub fn has_block_with(&self, body: &str) -> bool {
        let has_it = |text: &str, part: &Part| text[part.value.clone()].split_whitespace().eq(body.split_whitespace());
        self.all.iter().any(|(file, parts)| parts.iter().any(|part| has_it(&file.text, part)))
    }

    pub fn has_block_of_kind(&self, keyword: &str) -> bool {
        self.all.iter().flat_map(|(_, parts)| parts).any(|part| part.name.split('.').next() == Some(keyword))
    }

    fn text(&self, found: &Found) -> &str {
        &self.all[found.file].0.text
    }

    pub fn value(&self, found: &Found) -> &str {
        &self.text(found)[found.part.value.clone()]
    }

    pub fn lines_outside<'a>(
        &'a self,
        parts: impl Iterator<Item = &'a Found> + Clone,
    ) -> impl Iterator<Item = (Location, &'a str)> {
        self.all.iter().enumerate().flat_map(move |(index, (file, _))| {
            let spans: Vec<_> =
                parts.clone().filter(|found| found.file == index).map(|found| &found.part.span).collect();
            let mut end = 0;
            file.text.split_inclusive('\n').zip(1..).filter_map(move |(text, line)| {
                end += text.len();
                let is_inside = spans.iter().any(|span| span.start < end && end - text.len() < span.end);
                (!is_inside).then(|| (Location { file: file.name.clone(), line }, text))
            })
        })
    }

    fn splice(&mut self, file: usize, span: Range<usize>, with: &str) -> Result<(), String> {
        let (SourceFile { name, text }, parts) = &mut self.all[file];
        text.replace_range(span.clone(), with);
        let first = text[..span.start].matches('\n').count();
        *text = align(text, first.saturating_sub(1)..=first + with.matches('\n').count() + 1);
        *parts = outline(text).map_err(|_| format!("{name} is laid out in a way that the edit would break"))?;
        Ok(())
    }

    pub fn replace(&mut self, found: &Found, with: &str) -> Result<(), String> {
        self.splice(found.file, found.part.span.clone(), with)
    }

    pub fn replace_value(&mut self, found: &Found, with: &str) -> Result<(), String> {
        self.splice(found.file, found.part.value.clone(), with)
    }

    pub fn add_after(&mut self, block: &Found, blocks: &str) -> Result<(), String> {
        let end = self.text(block)[..line_end(self.text(block), block.part.span.end)].trim_end_matches('\n').len();
        self.splice(block.file, end..end, &format!("\n\n{blocks}"))
    }

    pub fn add_at_the_end(&mut self, blocks: &str) -> Result<(), String> {
        let is_for_blocks = |name: &str| match blocks.starts_with("generate ") {
            true => name == UNIT_FILE,
            false => (name.ends_with(".tf") || name.ends_with(".tofu")) && !name.contains("override"),
        };
        let files = self.all.iter().enumerate().filter(|(_, (file, _))| is_for_blocks(&file.name));
        let (index, (file, _)) =
            files.min_by_key(|(_, (file, _))| !file.name.starts_with("main.")).ok_or("it has no .tf file")?;
        let end = file.text.trim_end().len();
        self.splice(index, end..file.text.len(), &format!("{}{blocks}\n", if end == 0 { "" } else { "\n\n" }))
    }

    /// With its comma. A part that has its lines to itself takes them with it, and the comment at their end.
    pub fn remove(&mut self, found: &Found) -> Result<(), String> {
        let (text, span) = (self.text(found), &found.part.span);
        let (mut start, mut end) = (line_start(text, span.start), line_end(text, span.end));
        let (before, after) = (&text[start..span.start], &text[span.end..end]);
        if !before.trim().is_empty() || !["", ","].contains(&without_comment(after).trim()) {
            let span = match after.trim_start().strip_prefix(',') {
                Some(rest) => span.start..end - rest.trim_start_matches(' ').len(),
                None => start + before.trim_end().trim_end_matches(',').len()..span.end,
            };
            return self.splice(found.file, span, "");
        }
        // One blank line is left where there were two, and none at either end of a block.
        let (above, below) = (&text[..start], &text[end..]);
        if below.starts_with('\n') && (above.is_empty() || above.ends_with("\n\n") || above.ends_with("{\n")) {
            end += 1;
        } else if above.ends_with("\n\n") && (below.is_empty() || below.trim_start_matches(' ').starts_with('}')) {
            start -= 1;
        }
        self.splice(found.file, start..end, "")
    }

    /// As the first argument of a block that has lines of its own, set apart from the rest.
    pub fn prepend(&mut self, block: &Found, argument: &str) -> Result<(), String> {
        let start = block.part.value.start + 1;
        self.splice(block.file, start..start, &format!("\n{INDENT}{argument}\n"))
    }

    /// As the last part of a list, an object or a block, in the manner of the parts that are there.
    pub fn append(&mut self, to: &Found, part: &str) -> Result<(), String> {
        let (text, Part { value, shape, parts, .. }) = (self.text(to), &to.part);
        let (closer, outer) = (value.end - 1, indent_at(text, value.end - 1));
        if !text[line_start(text, closer)..closer].trim().is_empty() {
            let (span, with) = match (parts.last(), shape) {
                (Some(_), Shape::Block) => return Err(format!("{} is written on one line", to.part.name)),
                (Some(last), _) => (last.span.end..last.span.end, format!(", {part}")),
                (None, Shape::List) => (value.start + 1..closer, part.to_owned()),
                (None, _) => (value.start + 1..closer, format!("\n{outer}{INDENT}{part}\n{outer}")),
            };
            return self.splice(to.file, span, &with);
        }
        let last = parts.last().filter(|last| line_start(text, last.span.start) > value.start);
        let indent = last.map_or(format!("{outer}{INDENT}"), |last| indent_at(text, last.span.start).to_owned());
        let end = parts.last().map(|last| last.span.end);
        let has_comma = end.is_some_and(|end| text[end..].trim_start().starts_with(','));
        let line = match shape {
            Shape::Block => format!("\n{indent}{part}\n"),
            Shape::Object if !has_comma => format!("{indent}{part}\n"),
            _ => format!("{indent}{part},\n"),
        };
        let start = line_start(text, closer);
        match end.filter(|_| *shape == Shape::List && !has_comma) {
            Some(end) => self.splice(to.file, end..start, &format!(",{}{line}", &text[end..start])),
            None => self.splice(to.file, start..start, &line),
        }
    }
}
