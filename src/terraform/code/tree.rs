//! Code as a tree that is the same for either syntax, and for what a plan tells of its code.

use std::ops::Range;
use std::sync::Arc;

use unicode_normalization::UnicodeNormalization;

/// Expressions nest no deeper than this, so that nothing which walks one can overflow the stack.
pub const DEEPEST: usize = 200;

#[derive(Clone, Debug, Default)]
pub struct Block {
    pub keyword: String,
    pub labels: Vec<String>,
    pub line: usize,
    /// In its file's text.
    pub span: Range<usize>,
    pub arguments: Vec<Argument>,
    pub blocks: Vec<Arc<Block>>,
    /// Then an inner block is among the arguments.
    pub is_json: bool,
}

#[derive(Clone, Debug)]
pub struct Argument {
    pub name: Arc<str>,
    pub value: Expression,
    /// Of the value.
    pub span: Range<usize>,
}

#[derive(Clone, Debug)]
pub struct Expression {
    pub line: usize,
    pub form: Form,
}

#[derive(Clone, Debug)]
pub enum Form {
    Null,
    Bool(bool),
    /// As written.
    Number(Arc<str>),
    Text(Arc<str>),
    /// The values of these, joined into one text.
    Template(Vec<Expression>),
    /// The items of a list, joined into one text. That is what `%{ for }` does.
    Joined(Box<Expression>),
    Tuple(Vec<Expression>),
    Object(Vec<(Expression, Expression)>),
    Name(Arc<str>),
    Traversal(Box<Expression>, Vec<Step>),
    /// With `...`, the last argument's items are the arguments.
    Call {
        name: Arc<str>,
        arguments: Vec<Expression>,
        spreads: bool,
    },
    Not(Box<Expression>),
    Negative(Box<Expression>),
    Operation(Operator, Box<[Expression; 2]>),
    Conditional(Box<[Expression; 3]>),
    For(Box<For>),
    /// A plan tells of an expression only what it refers to.
    MadeFrom(Vec<Expression>),
    /// It completes a sentence about the expression.
    Unreadable(&'static str),
}

#[derive(Clone, Debug)]
pub enum Step {
    Attribute(Arc<str>),
    Index(Expression),
    /// These steps are taken from each item.
    Splat(Vec<Step>),
}

#[derive(Clone, Copy, Debug, PartialEq, strum::EnumString, strum::IntoStaticStr)]
pub enum Operator {
    #[strum(serialize = "||")]
    Or,
    #[strum(serialize = "&&")]
    And,
    #[strum(serialize = "==")]
    Equal,
    #[strum(serialize = "!=")]
    NotEqual,
    #[strum(serialize = "<")]
    Less,
    #[strum(serialize = "<=")]
    AtMost,
    #[strum(serialize = ">")]
    Greater,
    #[strum(serialize = ">=")]
    AtLeast,
    #[strum(serialize = "+")]
    Add,
    #[strum(serialize = "-")]
    Subtract,
    #[strum(serialize = "*")]
    Multiply,
    #[strum(serialize = "/")]
    Divide,
    #[strum(serialize = "%")]
    Remainder,
}

#[derive(Clone, Debug)]
pub struct For {
    pub key_name: Option<Arc<str>>,
    pub value_name: Arc<str>,
    pub collection: Expression,
    /// Only where it makes an object.
    pub key: Option<Expression>,
    pub value: Expression,
    /// With `...`, each key gets a list of its values.
    pub groups: bool,
    pub condition: Option<Expression>,
}

impl Block {
    pub fn argument(&self, name: &str) -> Option<&Expression> {
        self.arguments.iter().rfind(|argument| &*argument.name == name).map(|argument| &argument.value)
    }

    pub fn blocks(&self, keyword: &str) -> impl Iterator<Item = &Block> {
        self.blocks.iter().map(Arc::as_ref).filter(move |block| block.keyword == keyword)
    }

    pub fn label(&self, index: usize) -> &str {
        self.labels.get(index).map_or("", String::as_str)
    }

    /// The name of what an inner block sets, whether or not it is `dynamic`.
    pub fn sets(&self) -> &str {
        if self.keyword == "dynamic" { self.label(0) } else { &self.keyword }
    }

    pub fn lifecycle(&self, name: &str) -> Option<&Expression> {
        self.blocks("lifecycle").filter_map(|lifecycle| lifecycle.argument(name)).last()
    }
}

impl Form {
    pub const TOO_DEEP: Self = Self::Unreadable("is nested deeper than the limit of 200");
    pub const UNPARSED: Self = Self::Unreadable("does not parse");
}

impl Expression {
    /// Terraform keeps every text in Unicode's composed form.
    pub fn text(text: &str, line: usize) -> Self {
        let text = if text.is_ascii() { text.into() } else { text.nfc().collect::<String>().into() };
        Self { line, form: Form::Text(text) }
    }

    pub fn as_text(&self) -> Option<&str> {
        match &self.form {
            Form::Text(text) => Some(text),
            _ => None,
        }
    }

    /// For a reference whose keys are written out, such as `module.a["b"].c`: that text.
    pub fn as_address(&self) -> Option<String> {
        match &self.form {
            Form::Name(name) | Form::Text(name) => Some(name.to_string()),
            Form::Traversal(start, steps) => steps.iter().try_fold(start.as_address()?, |address, step| match step {
                Step::Attribute(name) => Some(format!("{address}.{name}")),
                Step::Index(Expression { form: Form::Number(index), .. }) => Some(format!("{address}[{index}]")),
                Step::Index(key) => Some(format!("{address}[{}]", crate::terraform::quoted(key.as_text()?))),
                Step::Splat(_) => None,
            }),
            _ => None,
        }
    }
}

impl Operator {
    /// The higher, the tighter it binds.
    pub fn precedence(self) -> u8 {
        match self {
            Self::Or => 1,
            Self::And => 2,
            Self::Equal | Self::NotEqual => 3,
            Self::Less | Self::AtMost | Self::Greater | Self::AtLeast => 4,
            Self::Add | Self::Subtract => 5,
            Self::Multiply | Self::Divide | Self::Remainder => 6,
        }
    }
}
