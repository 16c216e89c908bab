//! Terraform's own syntax, as far as blocks and arguments. `tree-sitter` is known only in this folder.

use std::ops::{ControlFlow, Range};

use tree_sitter::{Node, ParseOptions, ParseState, Parser, Tree};

use super::expression::Lowering;
use super::tree::{Argument, Block};

/// The parser recovers from errors, which is slow on what is not HCL at all. It gets this far past the first one.
const BYTES_PAST_AN_ERROR: usize = 16 << 10;
/// The parser takes over a hundred times a text's size in memory, so it is given no more than this at once.
pub const LARGEST_PIECE: usize = 1 << 20;
const DEEPEST_BLOCK: usize = 32;
const KEYWORDS: [&str; 6] = ["resource \"", "data \"", "module \"", "variable \"", "output \"", "locals {"];

/// The whole file, as a block with no keyword. The error has a line, and never its text.
pub fn body(text: &str) -> Result<Block, String> {
    let (mut file, mut start, mut line) = (Block::default(), 0, 1);
    while start < text.len() {
        let too_large = || format!("line {line} starts a block over the limit of {} MB", LARGEST_PIECE >> 20);
        let piece = first_piece(&text[start..]).ok_or_else(too_large)?;
        let line_at = |offset: usize| line + piece.bytes().take(offset).filter(|byte| *byte == b'\n').count();
        let tree = tree(piece).map_err(|offset| format!("line {} does not parse", line_at(offset)))?;
        let lowering = Lowering { text: piece, first_line: line };
        fill(&mut file, tree.root_node(), &lowering, start, DEEPEST_BLOCK);
        (start, line) = (start + piece.len(), line_at(piece.len()));
    }
    Ok(file)
}

/// As many whole blocks as the parser may be given.
fn first_piece(text: &str) -> Option<&str> {
    if text.len() <= LARGEST_PIECE {
        return Some(text);
    }
    let mut ends = memchr::memrchr_iter(b'\n', &text.as_bytes()[..LARGEST_PIECE]).map(|newline| newline + 1);
    ends.find(|end| KEYWORDS.iter().any(|keyword| text[*end..].starts_with(keyword))).map(|end| &text[..end])
}

/// `offset` is where the parsed piece starts in its file.
fn fill(block: &mut Block, node: Node, lowering: &Lowering, offset: usize, depth: usize) {
    let span = |node: Node| -> Range<usize> { offset + node.start_byte()..offset + node.end_byte() };
    for attribute in in_body(node, "attribute") {
        let Some((name, value)) = attribute.named_child(0).zip(children(attribute, "expression").pop()) else {
            continue;
        };
        let name = lowering.written(name).into();
        block.arguments.push(Argument { name, value: lowering.expression(value), span: span(value) });
    }
    for inner in in_body(node, "block").into_iter().filter(|_| depth > 0) {
        let mut cursor = inner.walk();
        let words = inner.named_children(&mut cursor).filter(|word| matches!(word.kind(), "identifier" | "string_lit"));
        let mut words = words.map(|word| lowering.written(word).trim().trim_matches('"').to_owned());
        let mut lowered = Block {
            keyword: words.next().unwrap_or_default(),
            labels: words.collect(),
            line: lowering.line(inner),
            span: span(inner),
            ..Block::default()
        };
        fill(&mut lowered, inner, lowering, offset, depth - 1);
        block.blocks.push(lowered.into());
    }
}

/// The error is the offset of the first fault.
pub fn tree(text: &str) -> Result<Tree, usize> {
    let tree = parse(&without_exponents(text))?;
    let root = tree.root_node();
    // The grammar takes a lone object for a whole file, and Terraform does not.
    if root.has_error() || !children(root, "object").is_empty() {
        return Err(first_fault(root).start_byte());
    }
    Ok(tree)
}

/// The grammar refuses `1e3`. Values are taken from the text itself, so the parser can get digits in their place.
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

pub fn in_body<'t>(node: Node<'t>, kind: &str) -> Vec<Node<'t>> {
    children(node, "body").into_iter().flat_map(|body| children(body, kind)).collect()
}

pub fn children<'t>(node: Node<'t>, kind: &str) -> Vec<Node<'t>> {
    node.named_children(&mut node.walk()).filter(|child| child.kind() == kind).collect()
}
