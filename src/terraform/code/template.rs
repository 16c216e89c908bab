//! Strings and heredocs. The parser drops spaces and newlines from them, so their text is taken from between its nodes.

use std::iter::Peekable;
use std::vec::IntoIter;

use tree_sitter::Node;

use super::expression::{Lowering, with_value_of};
use super::hcl::children;
use super::tree::{DEEPEST, Expression, Form};

const END: &str = "END_OF_THIS_WHOLE_TEMPLATE";
/// The nodes of each `${ }` and `%{ }`.
const MARKS: [&str; 6] = [
    "template_interpolation",
    "template_if_intro",
    "template_else_intro",
    "template_if_end",
    "template_for_start",
    "template_for_end",
];

enum Token<'t> {
    /// At most one line.
    Text(String),
    Mark(Node<'t>),
}

type Tokens<'t> = Peekable<IntoIter<Token<'t>>>;

/// For a template that is a text of its own: a file for `templatefile`, or a string in JSON.
pub fn parse_template(text: &str, line: usize) -> Expression {
    with_value_of(&format!("_ = <<{END}\n{text}\n{END}\n"), line.saturating_sub(1), |lowering, value| {
        let heredoc = value.named_child(0).and_then(|template| template.named_child(0));
        let form = heredoc.and_then(|heredoc| lowering.template(heredoc, DEEPEST, true));
        Expression { line, form: form.unwrap_or(Form::UNPARSED) }
    })
}

impl Lowering<'_> {
    /// With `is_wrapped`, the heredoc's last newline is no part of the template.
    pub fn template(&self, node: Node, depth: usize, is_wrapped: bool) -> Option<Form> {
        let (written, is_heredoc) = (self.written(node), node.kind() == "heredoc_template");
        let (start, end) = match is_heredoc {
            true => (written.find('\n')? + 1, written.trim_end().rfind('\n')? + usize::from(!is_wrapped)),
            false => (written.find('"')? + 1, written.rfind('"')?),
        };
        let (mut tokens, mut from) = (Vec::new(), node.start_byte() + start);
        let add_text = |tokens: &mut Vec<Token>, text: &str| {
            let lines = text.split_inclusive('\n').map(|line| Token::Text(unescaped(line, !is_heredoc)));
            tokens.extend(lines);
        };
        for mark in marks(node) {
            let opens_at = mark.start_byte() + self.written(mark).find(['$', '%'])?;
            add_text(&mut tokens, self.text.get(from..opens_at)?);
            tokens.push(Token::Mark(mark));
            from = mark.end_byte();
        }
        add_text(&mut tokens, self.text.get(from..node.start_byte() + end)?);
        self.strip_spaces(&mut tokens);
        if is_heredoc && written.trim_start().starts_with("<<-") {
            unindent(&mut tokens);
        }
        // A lone `${ }` gives its value, of whatever type.
        if let [Token::Mark(only)] = tokens[..] {
            return Some(self.within(children(only, "expression").pop()?, depth).form);
        }
        Some(self.parts(&mut tokens.into_iter().peekable(), self.line(node), depth)?.form)
    }

    /// What `${~` and `~}` ask for.
    fn strip_spaces(&self, tokens: &mut [Token]) {
        for index in 0..tokens.len() {
            let Token::Mark(mark) = tokens[index] else { continue };
            let written = self.written(mark).trim();
            if let Some(Token::Text(before)) = tokens[..index].last_mut().filter(|_| written[1..].starts_with("{~")) {
                before.truncate(before.trim_end().len());
            }
            if let Some(Token::Text(after)) = tokens.get_mut(index + 1).filter(|_| written.ends_with("~}")) {
                *after = after.trim_start().to_owned();
            }
        }
    }

    /// Up to the end of the template, or of the directive that it is in.
    fn parts(&self, tokens: &mut Tokens, line: usize, depth: usize) -> Option<Expression> {
        let (mut parts, mut text) = (Vec::new(), String::new());
        let is_end =
            |token: &Token| matches!(token, Token::Mark(mark) if mark.kind().ends_with("_end") || is_else(token));
        while let Some(token) = tokens.next_if(|token| !is_end(token)) {
            match token {
                Token::Text(more) => text += &more,
                Token::Mark(mark) => {
                    parts.extend((!text.is_empty()).then(|| Expression::text(&std::mem::take(&mut text), line)));
                    parts.push(self.filled_in(mark, tokens, depth.checked_sub(3)?)?);
                }
            }
        }
        if parts.is_empty() {
            return Some(Expression::text(&text, line));
        }
        parts.extend((!text.is_empty()).then(|| Expression::text(&text, line)));
        Some(Expression { line, form: Form::Template(parts) })
    }

    fn filled_in(&self, mark: Node, tokens: &mut Tokens, depth: usize) -> Option<Expression> {
        let (line, inner) = (self.line(mark), || Some(self.within(children(mark, "expression").pop()?, depth)));
        if mark.kind() == "template_interpolation" {
            return inner();
        }
        let body = self.parts(tokens, line, depth)?;
        let form = if mark.kind() == "template_for_start" {
            let each = Form::For(Box::new(self.repetition(mark, body, depth)?));
            Form::Joined(Box::new(Expression { line, form: each }))
        } else {
            let otherwise = match tokens.next_if(is_else) {
                Some(_) => self.parts(tokens, line, depth)?,
                None => Expression::text("", line),
            };
            Form::Conditional(Box::new([inner()?, body, otherwise]))
        };
        // The `endif` or the `endfor`.
        tokens.next()?;
        Some(Expression { line, form })
    }
}

fn is_else(token: &Token) -> bool {
    matches!(token, Token::Mark(mark) if mark.kind() == "template_else_intro")
}

fn marks(template: Node) -> Vec<Node> {
    let (mut marks, mut waiting) = (Vec::new(), vec![template]);
    while let Some(node) = waiting.pop() {
        if MARKS.contains(&node.kind()) {
            marks.push(node);
        } else {
            waiting.extend(node.named_children(&mut node.walk()));
        }
    }
    marks.reverse();
    marks
}

/// What `<<-` asks for. Empty lines do not count, and stay as they are.
fn unindent(tokens: &mut [Token]) {
    let (mut least, mut starts, mut is_at_start) = (usize::MAX, Vec::new(), true);
    for token in tokens {
        let was_at_start =
            std::mem::replace(&mut is_at_start, matches!(token, Token::Text(text) if text.ends_with('\n')));
        match token {
            _ if !was_at_start => {}
            Token::Mark(_) => least = 0,
            Token::Text(text) if is_at_start && text.trim().is_empty() => {}
            Token::Text(text) => {
                least = least.min(text.chars().take_while(|c| c.is_whitespace()).count());
                starts.push(text);
            }
        }
    }
    starts.into_iter().for_each(|text| *text = text.chars().skip(least).collect());
}

fn unescaped(written: &str, has_backslashes: bool) -> String {
    let written = written.replace("$${", "${").replace("%%{", "%{");
    if !has_backslashes || !written.contains('\\') {
        return written;
    }
    let (mut text, mut rest) = (String::new(), written.chars());
    while let Some(c) = rest.next() {
        text.extend(match (c == '\\').then(|| rest.next()).flatten() {
            None => Some(c),
            Some('n') => Some('\n'),
            Some('r') => Some('\r'),
            Some('t') => Some('\t'),
            Some(kind @ ('u' | 'U')) => {
                let digits: String = rest.by_ref().take(if kind == 'u' { 4 } else { 8 }).collect();
                u32::from_str_radix(&digits, 16).ok().and_then(char::from_u32)
            }
            Some(other) => Some(other),
        });
    }
    text
}
