//! One `.tf` file. This is the only place that knows `hcl-edit`.

use std::collections::{BTreeMap, BTreeSet};

use hcl_edit::Span;
use hcl_edit::structure::{Block as Hcl, Body};

use super::azure::AZURERM;
use super::google::IamType;
use crate::model::{Block, Location};

const LINES_KEPT: usize = 15;
const ARGUMENTS_KEPT: [&str; 4] = ["name", "role_definition_id", "members", "policy_data"];

#[derive(Default)]
pub struct SourceFile {
    /// By `TYPE.NAME`. Their locations lack the file, which depends on the root module.
    pub resources: Vec<(String, Block)>,
    /// Each module call's name and source.
    pub calls: Vec<(String, String)>,
    /// Each mention of a resource that grants something, with the line of the block that it is in.
    pub mentions: Vec<(String, usize)>,
}

/// The error has the line and never its text.
pub fn parse_source(bytes: &[u8]) -> Result<SourceFile, String> {
    let (text, _, _) = encoding_rs::UTF_8.decode(bytes);
    let body: Body = hcl_edit::parser::parse_body(&text)
        .map_err(|error| format!("line {} does not parse", error.location().line()))?;
    let newlines: Vec<_> = text.match_indices('\n').map(|(offset, _)| offset).collect();
    let line_at = |offset| newlines.partition_point(|newline| *newline < offset) + 1;
    let mut file = SourceFile::default();
    for block in body.blocks() {
        let span = block.span().unwrap_or_default();
        let (own, line) = (text.get(span.clone()).unwrap_or_default(), line_at(span.start));
        if !matches!(block.ident.as_str(), "moved" | "removed") {
            file.mentions.extend(mentions(own).into_iter().map(|name| (name, line)));
        }
        match (block.ident.as_str(), &block.labels[..]) {
            ("module", [name]) => {
                let source = block.body.get_attribute("source").and_then(|source| source.value.as_str());
                // OpenTofu takes an expression, which only the manifest can resolve.
                let is_set = block.body.has_attribute("source");
                file.calls.extend(is_set.then(|| (name.as_str().to_owned(), source.unwrap_or_default().to_owned())));
            }
            ("resource", [r#type, name])
                if ["google_", "azurerm_", "azapi_"].iter().any(|start| r#type.as_str().starts_with(start)) =>
            {
                let resource =
                    resource(block, r#type.as_str(), name.as_str(), own, line, line_at(span.end.saturating_sub(1)));
                file.resources.push((format!("{}.{}", r#type.as_str(), name.as_str()), resource));
            }
            _ => {}
        }
    }
    Ok(file)
}

fn is_granting_type(r#type: &str) -> bool {
    IamType::of(r#type).is_some() || r#type == AZURERM
}

fn resource(block: &Hcl, r#type: &str, name: &str, own: &str, line: usize, end_line: usize) -> Block {
    let written = |value: &hcl_edit::expr::Expression| value.to_string().trim().replace('\r', "");
    let (mut text, mut arguments) = (format!("resource \"{type}\" \"{name}\" {{"), BTreeMap::new());
    if is_granting_type(r#type) {
        text = own.lines().take(LINES_KEPT).collect::<Vec<_>>().join("\n");
        arguments.extend(
            block
                .body
                .attributes()
                .filter(|argument| ARGUMENTS_KEPT.contains(&argument.key.as_str()))
                .map(|argument| (argument.key.to_string().trim().to_owned(), written(&argument.value))),
        );
    }
    let lists =
        block.body.get_blocks("lifecycle").filter_map(|lifecycle| lifecycle.body.get_attribute("ignore_changes"));
    let items = lists.flat_map(|list| list.value.as_array().map_or(vec![&list.value], |items| items.iter().collect()));
    let ignores = items.filter_map(|item| item.as_variable().map(|name| name.as_str()).or(item.as_str()));
    let ignores = ignores.map(|name| if name == "*" { "all" } else { name }.to_owned()).collect();
    Block {
        location: Location { file: String::new(), line },
        end_line,
        text,
        arguments,
        ignores,
        referrers: Vec::new(),
    }
}

fn mentions(text: &str) -> BTreeSet<String> {
    let words = text.split(|c: char| !c.is_alphanumeric() && !"_-.".contains(c));
    let references = words.filter_map(|word| word.split_once('.')).filter(|(r#type, _)| is_granting_type(r#type));
    references.map(|(r#type, rest)| format!("{type}.{}", rest.split('.').next().unwrap_or_default())).collect()
}
