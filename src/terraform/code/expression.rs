//! Turns the parser's nodes into expressions.
//!
//! The grammar groups operators in its own way: it reads `!var.a` as `(!var).a`. So each expression is first laid out as
//! a row of operands and operators, and then grouped as Terraform groups it.

use std::iter::Peekable;
use std::vec::IntoIter;

use tree_sitter::Node;

use super::hcl::{LARGEST_PIECE, children, in_body, tree};
use super::tree::{DEEPEST, Expression, For, Form, Operator, Step};

pub struct Lowering<'a> {
    pub text: &'a str,
    /// The number that the text's first line has in its file.
    pub first_line: usize,
}

type Row<'t> = Peekable<IntoIter<Node<'t>>>;

/// For an expression that is a text of its own, as in `--var`.
pub fn parse_expression(text: &str, line: usize) -> Expression {
    with_value_of(&format!("_ = {text}\n"), line, |lowering, value| lowering.expression(value))
}

/// Parses a text that is one argument.
pub fn with_value_of(text: &str, line: usize, lower: impl Fn(&Lowering, Node) -> Expression) -> Expression {
    if text.len() > LARGEST_PIECE {
        return Expression { line, form: Form::Unreadable("is longer than the limit of 1 MB") };
    }
    let lowered = tree(text).ok().and_then(|tree| {
        let [argument] = in_body(tree.root_node(), "attribute")[..] else { return None };
        Some(lower(&Lowering { text, first_line: line }, children(argument, "expression").pop()?))
    });
    lowered.unwrap_or(Expression { line, form: Form::UNPARSED })
}

impl Lowering<'_> {
    pub fn written(&self, node: Node) -> &str {
        self.text.get(node.byte_range()).unwrap_or_default()
    }

    pub fn line(&self, node: Node) -> usize {
        self.first_line + node.start_position().row
    }

    pub fn expression(&self, node: Node) -> Expression {
        self.within(node, DEEPEST)
    }

    pub fn within(&self, node: Node, depth: usize) -> Expression {
        let (row, line) = (lay_out(node), self.line(node));
        // Each operator is one more level.
        let levels = 1 + row.iter().filter(|node| !node.is_named()).count();
        let Some(depth) = depth.checked_sub(levels) else { return Expression { line, form: Form::TOO_DEEP } };
        self.conditional(&mut row.into_iter().peekable(), depth).unwrap_or(Expression { line, form: Form::UNPARSED })
    }

    fn conditional(&self, row: &mut Row, depth: usize) -> Option<Expression> {
        let condition = self.operation(row, 0, depth)?;
        if row.next_if(|node| node.kind() == "?").is_none() {
            return Some(condition);
        }
        let (line, then) = (condition.line, self.conditional(row, depth)?);
        row.next_if(|node| node.kind() == ":")?;
        Some(Expression { line, form: Form::Conditional(Box::new([condition, then, self.conditional(row, depth)?])) })
    }

    fn operation(&self, row: &mut Row, above: u8, depth: usize) -> Option<Expression> {
        let mut left = self.operand(row, depth)?;
        while let Some(operator) =
            row.peek().and_then(|node| node.kind().parse::<Operator>().ok()).filter(|own| own.precedence() > above)
        {
            row.next();
            let right = self.operation(row, operator.precedence(), depth)?;
            left = Expression { line: left.line, form: Form::Operation(operator, Box::new([left, right])) };
        }
        Some(left)
    }

    fn operand(&self, row: &mut Row, depth: usize) -> Option<Expression> {
        let first = row.next()?;
        let line = self.line(first);
        let start = match first.kind() {
            "!" => return Some(Expression { line, form: Form::Not(Box::new(self.operand(row, depth)?)) }),
            "-" => return Some(Expression { line, form: Form::Negative(Box::new(self.operand(row, depth)?)) }),
            "(" => {
                let inner = self.conditional(row, depth)?;
                row.next_if(|node| node.kind() == ")")?;
                inner
            }
            _ => Expression { line, form: self.term(first, depth)? },
        };
        let steps = self.steps(row, depth)?;
        Some(if steps.is_empty() { start } else { Expression { line, form: Form::Traversal(Box::new(start), steps) } })
    }

    fn steps(&self, row: &mut Row, depth: usize) -> Option<Vec<Step>> {
        let mut steps = Vec::new();
        while let Some(node) =
            row.next_if(|node| is_plain_step(node) || ["new_index", "[*]", ".*"].contains(&node.kind()))
        {
            steps.push(match node.kind() {
                "[*]" => Step::Splat(self.steps(row, depth)?),
                // The older splat takes only attributes, and the older form of index.
                ".*" => {
                    let own = std::iter::from_fn(|| row.next_if(is_plain_step)).map(|node| self.step(node, depth));
                    Step::Splat(own.collect::<Option<_>>()?)
                }
                _ => self.step(node, depth)?,
            });
        }
        Some(steps)
    }

    fn step(&self, node: Node, depth: usize) -> Option<Step> {
        Some(match node.kind() {
            "get_attr" => Step::Attribute(self.written(children(node, "identifier").pop()?).into()),
            "new_index" => Step::Index(self.within(children(node, "expression").pop()?, depth)),
            _ => {
                let index = self.written(node).trim_start_matches(|c: char| !c.is_ascii_digit());
                Step::Index(Expression { line: self.line(node), form: Form::Number(index.into()) })
            }
        })
    }

    fn term(&self, node: Node, depth: usize) -> Option<Form> {
        let inner = |node| children(node, "expression").into_iter().map(|item| self.within(item, depth));
        Some(match node.kind() {
            "null_lit" => Form::Null,
            "bool_lit" => Form::Bool(self.written(node).trim() == "true"),
            "numeric_lit" => Form::Number(self.written(node).trim().into()),
            "string_lit" | "quoted_template" | "heredoc_template" => self.template(node, depth, false)?,
            "variable_expr" => Form::Name(self.written(node).trim().into()),
            "tuple" => Form::Tuple(inner(node).collect()),
            "object" => {
                let entries = children(node, "object_elem").into_iter().map(|entry| self.entry(entry, depth));
                Form::Object(entries.collect::<Option<_>>()?)
            }
            "function_call" => {
                let arguments = children(node, "function_arguments").pop();
                Form::Call {
                    name: self.written(children(node, "identifier").pop()?).into(),
                    spreads: arguments.is_some_and(|all| !children(all, "ellipsis").is_empty()),
                    arguments: arguments.into_iter().flat_map(inner).collect(),
                }
            }
            "for_tuple_expr" | "for_object_expr" => {
                let mut parts: Vec<_> = inner(node).collect();
                let own = self.repetition(children(node, "for_intro").pop()?, parts.pop()?, depth)?;
                Form::For(Box::new(For {
                    key: parts.pop(),
                    groups: !children(node, "ellipsis").is_empty(),
                    condition: children(node, "for_cond").into_iter().flat_map(inner).next(),
                    ..own
                }))
            }
            _ => return None,
        })
    }

    /// From the `for a, b in c` of an expression or a template.
    pub fn repetition(&self, intro: Node, value: Expression, depth: usize) -> Option<For> {
        let mut names = children(intro, "identifier").into_iter().rev().map(|name| self.written(name).into());
        let collection = self.within(children(intro, "expression").pop()?, depth);
        let value_name = names.next()?;
        Some(For { key_name: names.next(), value_name, collection, key: None, value, groups: false, condition: None })
    }

    fn entry(&self, entry: Node, depth: usize) -> Option<(Expression, Expression)> {
        let [key, value] = children(entry, "expression")[..] else { return None };
        let lowered = self.within(key, depth);
        let written = self.written(key).trim();
        // A bare word is the key itself, and one in parentheses is a name.
        let is_bare = matches!(lowered.form, Form::Name(_) | Form::Null) && !written.starts_with('(');
        Some((if is_bare { Expression::text(written, lowered.line) } else { lowered }, self.within(value, depth)))
    }
}

fn is_plain_step(node: &Node) -> bool {
    matches!(node.kind(), "get_attr" | "legacy_index")
}

/// Its terms, steps and operators in the order in which they are written.
fn lay_out(expression: Node) -> Vec<Node> {
    let (mut row, mut cursor) = (Vec::new(), expression.walk());
    loop {
        let node = cursor.node();
        let only_groups = matches!(
            node.kind(),
            "expression" | "conditional" | "operation" | "unary_operation" | "binary_operation" | "literal_value"
        ) || matches!(
            node.kind(),
            "collection_value" | "template_expr" | "for_expr" | "index" | "splat" | "attr_splat" | "full_splat"
        );
        if only_groups && cursor.goto_first_child() {
            continue;
        } else if node.kind() != "comment" {
            row.push(node);
        }
        while !cursor.goto_next_sibling() {
            if !cursor.goto_parent() {
                return row;
            }
        }
    }
}
