//! One file of a module, in either syntax: what it declares, and the little of its text that findings show.

mod hcl;
mod json;
mod names;
mod outline;
mod unit;
mod uses;

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;

use names::{Expression, Variable};
pub use names::{Names, Value};
pub use outline::{Part, Shape, outline, verbatim_lines};
pub use uses::{Definitions, Uses, without_comment, words};

use crate::model::{Block, Dialects, GrantingType, Location, is_carrying_name};

const LINES_KEPT: usize = 15;

#[derive(Clone, Copy)]
pub enum Syntax {
    Hcl,
    Json,
    /// A `terragrunt.hcl`. Its `inputs` are read as its one call.
    Terragrunt,
}

#[derive(Default)]
pub struct CodeFile {
    pub resources: Vec<ResourceBlock>,
    pub calls: Vec<Call>,
    variables: Vec<(String, Variable)>,
    locals: Vec<(String, Expression)>,
    /// What each of its locals, calls and data sources is made from, and each variable's default.
    definitions: Vec<(String, Uses)>,
    /// Each mention of a resource that grants something, with the line of the block that it is in.
    pub mentions: Vec<(String, usize)>,
}

pub struct ResourceBlock {
    /// `TYPE.NAME`
    pub name: String,
    /// Its location lacks the file, which depends on the root module.
    block: Block,
    arguments: Vec<(String, Expression)>,
    /// Its `dynamic` blocks, each with its `for_each`.
    dynamic: Vec<(String, Expression)>,
    pub grants: bool,
    /// What its instances are made from, and its roles and members if it grants something.
    pub uses: Uses,
}

/// A `module` block.
pub struct Call {
    pub name: String,
    /// None in an override that leaves it as it is.
    pub source: Option<String>,
    pub line: usize,
    arguments: Vec<(String, Expression)>,
    pub inputs: Vec<Passed>,
}

/// An argument of a call.
pub struct Passed {
    pub name: String,
    pub line: usize,
    pub uses: Uses,
}

impl ResourceBlock {
    /// The block as one chain of calls has it: a module that passes on a null has set nothing.
    pub fn given(&self, names: &Names) -> Block {
        let mut block = self.block.clone();
        let arguments = self.arguments.iter().map(|(name, value)| (name, false, names.value(value)));
        for (name, is_dynamic, value) in
            arguments.chain(self.dynamic.iter().map(|(name, items)| (name, true, names.value(items))))
        {
            match (value, is_dynamic) {
                (Value::Null, _) | (Value::Empty, true) => {}
                (Value::Unknown, _) | (Value::PerhapsEmpty, true) if !block.sets.contains(name) => {
                    block.unsure.insert(name.clone());
                }
                _ => drop(block.sets.insert(name.clone())),
            }
        }
        block.unsure.retain(|name| block.sets.insert(name.clone()));
        block
    }
}

impl Call {
    pub fn passes(&self, names: &Names) -> impl Iterator<Item = (&str, Value)> {
        self.arguments.iter().map(|(name, value)| (name.as_str(), names.value(value)))
    }
}

/// A block at the top of a file, as either syntax gives it.
struct TopBlock<'a> {
    /// Its keyword, and then its labels.
    header: Vec<String>,
    span: Range<usize>,
    /// Each argument's name, and its value as written.
    arguments: Vec<(String, &'a str)>,
    /// The names of its inner blocks, but for the `dynamic` ones.
    blocks: Vec<String>,
    /// Those, each with its `for_each` as written.
    dynamic: Vec<(String, &'a str)>,
    /// All of its inner blocks, by name.
    inner_texts: Vec<(String, &'a str)>,
    /// The items of `ignore_changes`, as written.
    ignore_changes: Vec<&'a str>,
}

/// The error has the line and never its text.
pub fn parse_code(bytes: &[u8], syntax: Syntax, dialects: Dialects) -> Result<CodeFile, String> {
    let text = encoding_rs::UTF_8.decode(bytes).0.replace("\r\n", "\n");
    let newlines: Vec<_> = text.match_indices('\n').map(|(offset, _)| offset).collect();
    let line_at = |offset| newlines.partition_point(|newline| *newline < offset) + 1;
    let blocks = match syntax {
        Syntax::Hcl | Syntax::Terragrunt => hcl::blocks(&text).map_err(line_at),
        Syntax::Json => json::blocks(&text),
    };
    let mut file = CodeFile::default();
    let blocks = blocks.map_err(|line| format!("line {line} does not parse"))?;
    for block in &blocks {
        file.definitions.extend(block.definitions());
        let block_text = text.get(block.span.clone()).unwrap_or_default();
        let (line, end_line) = (line_at(block.span.start), line_at(block.span.end.saturating_sub(1)));
        match block.header.iter().map(String::as_str).collect::<Vec<_>>()[..] {
            ["moved" | "removed", ..] => continue,
            ["module", name] => {
                // OpenTofu takes an expression here, which only the manifest can resolve.
                let source = block.argument("source").map(|value| literal(value).unwrap_or_default());
                let inputs = block.arguments.iter().filter(|(name, _)| is_input(name)).map(|(name, value)| Passed {
                    name: name.clone(),
                    // A value is a slice of the file's text.
                    line: line_at(value.as_ptr().addr() - text.as_ptr().addr()),
                    uses: block.uses(value),
                });
                let arguments = expressions(&block.arguments);
                file.calls.push(Call { name: name.to_owned(), source, line, arguments, inputs: inputs.collect() });
            }
            ["variable", name] => {
                let default = block.argument("default").map(Expression::parse);
                let takes_null = block.argument("nullable") != Some("false");
                file.variables.push((name.to_owned(), Variable { default, takes_null }));
            }
            ["locals"] => file.locals.extend(expressions(&block.arguments)),
            ["resource", r#type, name] if dialects.provider_of(r#type).is_some() => {
                let grants = dialects.provider_of(r#type).and_then(|own| own.granting_type(r#type)).is_some();
                file.resources.push(ResourceBlock {
                    name: format!("{type}.{name}"),
                    block: resource(block, (r#type, name), block_text, line..end_line, dialects),
                    arguments: expressions(&block.arguments),
                    dynamic: expressions(&block.dynamic),
                    grants,
                    uses: block
                        .uses_in(|name| ["for_each", "count"].contains(&name) || grants && is_carrying_name(name)),
                });
            }
            _ => {}
        }
        file.mentions.extend(mentions(block_text, dialects).into_iter().map(|name| (name, line)));
    }
    if matches!(syntax, Syntax::Terragrunt) {
        file.calls = vec![unit::call(&text, line_at)];
    }
    Ok(file)
}

impl<'a> TopBlock<'a> {
    fn argument(&self, name: &str) -> Option<&'a str> {
        self.arguments.iter().find(|(own, _)| own == name).map(|(_, value)| *value)
    }

    fn uses(&self, written: &str) -> Uses {
        Uses::of(written, self.argument("for_each").or(self.argument("count")))
    }

    /// Of the arguments and inner blocks that have such a name.
    fn uses_in(&self, is_wanted: impl Fn(&str) -> bool) -> Uses {
        let mut all = Uses::default();
        for (_, written) in self.arguments.iter().chain(&self.inner_texts).filter(|(name, _)| is_wanted(name)) {
            all.add(&self.uses(written));
        }
        all
    }

    fn definitions(&self) -> Vec<(String, Uses)> {
        match self.header.first().map(String::as_str) {
            Some("locals") => {
                self.arguments.iter().map(|(name, value)| (format!("local.{name}"), self.uses(value))).collect()
            }
            Some("variable") => {
                let default = self.argument("default").zip(self.header.get(1));
                Vec::from_iter(default.map(|(value, name)| (format!("var.{name}"), self.uses(value))))
            }
            Some("module" | "data") => vec![(self.header.join("."), self.uses_in(is_input))],
            _ => Vec::new(),
        }
    }
}

/// The other arguments of a call are Terraform's own.
fn is_input(name: &str) -> bool {
    !["source", "version", "providers", "depends_on", "for_each", "count"].contains(&name)
}

fn expressions(written: &[(String, &str)]) -> Vec<(String, Expression)> {
    written.iter().map(|(name, value)| (name.clone(), Expression::parse(value))).collect()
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
        sets: block.blocks.iter().cloned().collect(),
        unsure: BTreeSet::new(),
        ignores: ignores.map(str::to_owned).collect(),
        referrers: Vec::new(),
    }
}

fn mentions(text: &str, dialects: Dialects) -> BTreeSet<String> {
    let can_be_deleted = |r#type: &str| {
        dialects.provider_of(r#type).and_then(|own| own.granting_type(r#type)).is_some_and(|own| !own.is_object)
    };
    let references = words(text).filter_map(|word| word.split_once('.')).filter(|(r#type, _)| can_be_deleted(r#type));
    references.map(|(r#type, rest)| format!("{type}.{}", rest.split('.').next().unwrap_or_default())).collect()
}
