//! One file of a module, in either syntax: what it declares, and the little of its text that findings show.

mod hcl;
mod json;

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;

use crate::model::{Block, Dialects, GrantingType, Location};

const LINES_KEPT: usize = 15;

#[derive(Clone, Copy)]
pub enum Syntax {
    Hcl,
    Json,
}

#[derive(Default)]
pub struct CodeFile {
    /// By `TYPE.NAME`. Their locations lack the file, which depends on the root module.
    pub resources: Vec<(String, Block)>,
    /// Each module call's name and source.
    pub calls: Vec<(String, String)>,
    /// Each mention of a resource that grants something, with the line of the block that it is in.
    pub mentions: Vec<(String, usize)>,
}

/// A block at the top of a file, as either syntax gives it.
struct TopBlock<'a> {
    /// Its keyword, and then its labels.
    header: Vec<String>,
    span: Range<usize>,
    /// Each argument's name, and its value as written.
    arguments: Vec<(String, &'a str)>,
    /// The items of `ignore_changes`, as written.
    ignore_changes: Vec<&'a str>,
}

/// The error has the line and never its text.
pub fn parse_code(bytes: &[u8], syntax: Syntax, dialects: Dialects) -> Result<CodeFile, String> {
    let text = encoding_rs::UTF_8.decode(bytes).0.replace("\r\n", "\n");
    let newlines: Vec<_> = text.match_indices('\n').map(|(offset, _)| offset).collect();
    let line_at = |offset| newlines.partition_point(|newline| *newline < offset) + 1;
    let blocks = match syntax {
        Syntax::Hcl => hcl::blocks(&text).map_err(line_at),
        Syntax::Json => json::blocks(&text),
    };
    let mut file = CodeFile::default();
    for block in blocks.map_err(|line| format!("line {line} does not parse"))? {
        let block_text = text.get(block.span.clone()).unwrap_or_default();
        let (line, end_line) = (line_at(block.span.start), line_at(block.span.end.saturating_sub(1)));
        match block.header.iter().map(String::as_str).collect::<Vec<_>>()[..] {
            ["moved" | "removed", ..] => continue,
            ["module", name] => {
                // OpenTofu takes an expression here, which only the manifest can resolve.
                let source = block.arguments.iter().find(|(name, _)| name == "source");
                file.calls.extend(source.map(|(_, value)| (name.to_owned(), literal(value).unwrap_or_default())));
            }
            ["resource", r#type, name] if dialects.provider_of(r#type).is_some() => {
                file.resources.push((
                    format!("{type}.{name}"),
                    resource(&block, (r#type, name), block_text, line..end_line, dialects),
                ));
            }
            _ => {}
        }
        file.mentions.extend(mentions(block_text, dialects).into_iter().map(|name| (name, line)));
    }
    Ok(file)
}

/// The text of a plain string. Both syntaxes quote one as JSON does.
fn literal(written: &str) -> Option<String> {
    serde_json::from_str(written).ok().filter(|text: &String| !text.contains("${"))
}

/// For a type whose every resource grants something, so that its text holds no secret.
fn granting_type(r#type: &str, dialects: Dialects) -> Option<&'static GrantingType> {
    dialects.provider_of(r#type)?.granting_type(r#type).filter(|granting| !granting.is_generic)
}

fn resource(
    block: &TopBlock,
    (r#type, name): (&str, &str),
    block_text: &str,
    lines: Range<usize>,
    dialects: Dialects,
) -> Block {
    let (mut text, mut arguments) = (format!("resource \"{type}\" \"{name}\" {{"), BTreeMap::new());
    if let Some(granting) = granting_type(r#type, dialects) {
        text = block_text.lines().take(LINES_KEPT).collect::<Vec<_>>().join("\n");
        let kept = block.arguments.iter().filter(|(name, _)| granting.quoted_in_advice.contains(&name.as_str()));
        arguments.extend(kept.map(|(name, value)| (name.clone(), (*value).to_owned())));
    }
    // An item such as `members[0]` ignores only a part of an attribute.
    let ignores = block.ignore_changes.iter().map(|item| item.trim_matches('"'));
    let ignores = ignores.map(|name| if name == "*" { "all" } else { name });
    let ignores = ignores.filter(|name| name.chars().all(|c| c.is_alphanumeric() || c == '_'));
    Block {
        location: Location { file: String::new(), line: lines.start },
        end_line: lines.end,
        text,
        arguments,
        sets: block.arguments.iter().filter(|(_, value)| *value != "null").map(|(name, _)| name.clone()).collect(),
        ignores: ignores.map(str::to_owned).collect(),
        referrers: Vec::new(),
    }
}

fn mentions(text: &str, dialects: Dialects) -> BTreeSet<String> {
    let words = text.split(|c: char| !c.is_alphanumeric() && !"_-.".contains(c));
    let references =
        words.filter_map(|word| word.split_once('.')).filter(|(r#type, _)| granting_type(r#type, dialects).is_some());
    references.map(|(r#type, rest)| format!("{type}.{}", rest.split('.').next().unwrap_or_default())).collect()
}
