//! Terraform's own syntax. Only this file and `outline` know `tree-sitter`.

use std::ops::ControlFlow;

use tree_sitter::{Node, ParseOptions, ParseState, Parser, Tree};

use super::TopBlock;

/// The parser recovers from errors, which is slow on what is not HCL at all. It gets this far past the first one.
const BYTES_PAST_AN_ERROR: usize = 16 << 10;

/// The error is the offset of the first fault.
pub fn blocks(text: &str) -> Result<Vec<TopBlock<'_>>, usize> {
    Ok(in_body(tree(text)?.root_node(), "block").into_iter().map(|block| top_block(block, text)).collect())
}

pub fn tree(text: &str) -> Result<Tree, usize> {
    let tree = parse(&without_exponents(text))?;
    let root = tree.root_node();
    // The grammar takes a lone object for a whole file, and Terraform does not.
    if root.has_error() || !children(root, "object").is_empty() {
        return Err(first_fault(root).start_byte());
    }
    Ok(tree)
}

/// The grammar refuses `1e3`. No number's value is needed, so the parser gets digits in their place.
fn without_exponents(text: &str) -> Vec<u8> {
    let mut bytes = text.as_bytes().to_vec();
    for at in 0..bytes.len() {
        match bytes[at..] {
            [b'0'..=b'9', b'e' | b'E', b'0'..=b'9', ..] => bytes[at + 1] = b'0',
            [b'0'..=b'9', b'e' | b'E', b'+' | b'-', b'0'..=b'9', ..] => bytes[at + 1..at + 3].fill(b'0'),
            _ => {}
        }
    }
    bytes
}

fn parse(text: &[u8]) -> Result<Tree, usize> {
    let mut parser = Parser::new();
    parser.set_language(&tree_sitter_hcl::LANGUAGE.into()).expect("the grammar fits the parser");
    let mut first_error = None;
    let mut watch = |state: &ParseState| {
        let offset = state.current_byte_offset();
        if state.has_error() && offset > *first_error.get_or_insert(offset) + BYTES_PAST_AN_ERROR {
            return ControlFlow::Break(());
        }
        ControlFlow::Continue(())
    };
    let options = ParseOptions::new().progress_callback(&mut watch);
    let mut read = |offset, _| text.get(offset..).unwrap_or_default();
    parser.parse_with_options(&mut read, None, Some(options)).ok_or(first_error.unwrap_or_default())
}

fn first_fault(mut node: Node) -> Node {
    while let Some(child) = node.children(&mut node.walk()).find(Node::has_error) {
        node = child;
    }
    // An error can take in the whole file, and then starts with all that did parse.
    let is_whole = |child: &Node| matches!(child.kind(), "body" | "block" | "attribute" | "comment");
    node.children(&mut node.walk()).find(|child| !is_whole(child)).unwrap_or(node)
}

fn top_block<'a>(block: Node, text: &'a str) -> TopBlock<'a> {
    let written = |node: Node| text.get(node.byte_range()).unwrap_or_default();
    let header_of = |block: Node| -> Vec<String> {
        let mut cursor = block.walk();
        let words = block.named_children(&mut cursor).filter(|word| matches!(word.kind(), "identifier" | "string_lit"));
        words.map(|word| written(word).trim_matches('"').to_owned()).collect()
    };
    let lifecycles = in_body(block, "block").into_iter().filter(|inner| header_of(*inner) == ["lifecycle"]);
    let ignored = lifecycles.flat_map(arguments).filter(|(name, _)| written(*name) == "ignore_changes");
    let (mut blocks, mut dynamic, mut inner_texts) = (Vec::new(), Vec::new(), Vec::new());
    for inner in in_body(block, "block") {
        inner_texts.extend(header_of(inner).pop().map(|name| (name, written(inner))));
        match &header_of(inner)[..] {
            [keyword, name] if keyword == "dynamic" => {
                let items = arguments(inner).into_iter().find(|(name, _)| written(*name) == "for_each");
                dynamic.extend(items.map(|(_, items)| (name.clone(), written(items))));
            }
            header => blocks.extend(header.first().cloned()),
        }
    }
    let arguments = arguments(block).into_iter().map(|(name, value)| (written(name).to_owned(), written(value)));
    TopBlock {
        header: header_of(block),
        span: block.byte_range(),
        arguments: arguments.collect(),
        blocks,
        dynamic,
        inner_texts,
        ignore_changes: ignored.flat_map(|(_, value)| items(value)).map(written).collect(),
    }
}

/// Each with its name and its value.
fn arguments(block: Node) -> Vec<(Node, Node)> {
    let attributes = in_body(block, "attribute").into_iter();
    attributes
        .filter_map(|attribute| children(attribute, "identifier").pop().zip(children(attribute, "expression").pop()))
        .collect()
}

/// The items of a list, or else the value itself.
fn items(value: Node) -> Vec<Node> {
    let list = children(value, "collection_value").into_iter().find_map(|inner| children(inner, "tuple").pop());
    list.map_or(vec![value], |list| children(list, "expression"))
}

pub fn in_body<'t>(node: Node<'t>, kind: &str) -> Vec<Node<'t>> {
    children(node, "body").into_iter().flat_map(|body| children(body, kind)).collect()
}

pub fn children<'t>(node: Node<'t>, kind: &str) -> Vec<Node<'t>> {
    node.named_children(&mut node.walk()).filter(|child| child.kind() == kind).collect()
}
