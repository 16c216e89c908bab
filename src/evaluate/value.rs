//! Values: known, known in part, a symbol, or unknown.

use std::collections::BTreeMap;
use std::fmt;
use std::rc::Rc;
use std::sync::Arc;

use unicode_normalization::UnicodeNormalization;

use super::marks::Marks;
use super::types::Type;
use crate::model::symbol;

/// What a value counts for in a size, beside its text.
pub const SIZE_OF_ONE: usize = 16;
/// Terraform's numbers are exact to far more digits. Up to this many, a float is too.
const EXACT_DIGITS: usize = 15;

pub type Entries = BTreeMap<Arc<str>, Value>;
pub type Outcome<T = Value> = Result<T, Stop>;

#[derive(Clone, Debug)]
pub struct Value {
    pub kind: Kind,
    /// They hold for all that is in it too.
    pub marks: Marks,
}

#[derive(Clone, Debug)]
pub enum Kind {
    Null(Type),
    Bool(bool),
    Number(f64),
    Text(Arc<str>),
    /// A text with symbols in it.
    Pattern(Arc<str>),
    Items(Sequence, Rc<Collection<Vec<Value>>>),
    /// A map has the type of its values, and an object has none.
    Entries(Option<Type>, Rc<Collection<Entries>>),
    /// An instance of a resource or of a module. Each attribute is evaluated when it is asked for.
    Instance(Rc<Handle>),
    Open(Rc<Open>),
}

#[derive(Clone, Debug, PartialEq)]
pub enum Sequence {
    Tuple,
    List(Type),
    Set(Type),
}

#[derive(Debug)]
pub struct Collection<T> {
    pub all: T,
    size: usize,
    depth: usize,
    is_known: bool,
    pub has_symbols_in_keys: bool,
    /// It is a list that was sorted by symbols, whose values may sort anywhere.
    pub is_order_unknown: bool,
    /// Of all that is in it.
    marks: Marks,
}

#[derive(Debug)]
pub struct Handle {
    pub target: Target,
    /// What to call it as a symbol.
    pub name: String,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Target {
    Resource(usize),
    Module(usize),
}

/// A value of which not even the type is known.
#[derive(Clone, Debug)]
pub struct Open {
    pub what: Result<String, Reason>,
    pub may_be_null: bool,
    /// For a list that is known in part.
    pub items: Vec<Value>,
    pub size_of_items: usize,
}

/// Why a value is unknown. It never quotes one, as any may be a secret.
#[derive(Clone, Debug, PartialEq)]
pub struct Reason {
    pub file: Rc<str>,
    pub line: usize,
    pub why: String,
}

/// Why an operation gives no value.
#[derive(Clone, Debug)]
pub enum Stop {
    /// Terraform would refuse it, so `try` goes on to its next argument.
    Refused(String),
    /// Terraform has an answer, and flapwatch cannot give it exactly.
    Beyond(String),
    /// It needs to know a value that is not known.
    Open,
}

pub fn refused<T>(why: &str) -> Outcome<T> {
    Err(Stop::Refused(why.to_owned()))
}

pub fn beyond<T>(why: &str) -> Outcome<T> {
    Err(Stop::Beyond(why.to_owned()))
}

impl fmt::Display for Reason {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.line {
            0 => write!(f, "{}: {}", self.file, self.why),
            line => write!(f, "{}:{line}: {}", self.file, self.why),
        }
    }
}

impl<T> Collection<T> {
    fn new(all: T, values: impl Fn(&T) -> Box<dyn Iterator<Item = &Value> + '_>) -> Self {
        let (mut size, mut depth, mut is_known, mut marks) = (SIZE_OF_ONE, 0, true, Marks::NONE);
        for value in values(&all) {
            size = size.saturating_add(value.size());
            depth = depth.max(value.depth());
            is_known &= value.is_known();
            marks.add(&value.marks);
            marks.add(value.inner_marks());
        }
        Self { all, size, depth: depth + 1, is_known, has_symbols_in_keys: false, is_order_unknown: false, marks }
    }
}

impl From<Kind> for Value {
    fn from(kind: Kind) -> Self {
        Self { kind, marks: Marks::NONE }
    }
}

impl From<bool> for Value {
    fn from(flag: bool) -> Self {
        Kind::Bool(flag).into()
    }
}

impl From<usize> for Value {
    fn from(count: usize) -> Self {
        Kind::Number(count as f64).into()
    }
}

impl From<Arc<str>> for Value {
    fn from(text: Arc<str>) -> Self {
        if symbol::is_in(&text) { Kind::Pattern(text) } else { Kind::Text(text) }.into()
    }
}

impl From<&str> for Value {
    fn from(text: &str) -> Self {
        if text.is_ascii() { Arc::<str>::from(text) } else { text.nfc().collect::<String>().into() }.into()
    }
}

impl From<String> for Value {
    fn from(text: String) -> Self {
        text.as_str().into()
    }
}

impl Value {
    pub const NULL: Self = Self { kind: Kind::Null(Type::Any), marks: Marks::NONE };

    /// The result of arithmetic on whole numbers.
    pub fn number(number: f64) -> Outcome {
        match number.abs() < 10f64.powi(EXACT_DIGITS as i32) {
            true => Ok(Kind::Number(number).into()),
            false => beyond("a number has over 15 digits"),
        }
    }

    pub fn parse_number(text: &str) -> Outcome {
        let number = text.parse().or_else(|_| refused("a text is no number"))?;
        let digits = text.split(['e', 'E']).next().unwrap_or_default().replace(['.', '-', '+'], "");
        if digits.trim_matches('0').len() > EXACT_DIGITS || (number == 0.0 && !digits.trim_matches('0').is_empty()) {
            return beyond("a number has over 15 digits");
        }
        Self::number(number)
    }

    pub fn sequence(sequence: Sequence, items: Vec<Self>) -> Self {
        Kind::Items(sequence, Rc::new(Collection::new(items, |all| Box::new(all.iter())))).into()
    }

    /// For a list that has just been made from the items, the keys or the values of `source`.
    pub fn in_the_order_of(mut self, source: &Self) -> Self {
        let is_order_unknown = match &source.kind {
            Kind::Entries(_, entries) => entries.has_symbols_in_keys,
            Kind::Items(Sequence::Set(_), items) => !items.is_known,
            Kind::Items(_, items) => items.is_order_unknown,
            _ => false,
        };
        if let Kind::Items(_, items) = &mut self.kind
            && let Some(items) = Rc::get_mut(items)
        {
            items.is_order_unknown = is_order_unknown && items.all.len() > 1;
        }
        self
    }

    pub fn tuple(items: impl IntoIterator<Item = Self>) -> Self {
        Self::sequence(Sequence::Tuple, items.into_iter().collect())
    }

    pub fn texts<T: Into<Self>>(texts: impl IntoIterator<Item = T>) -> Self {
        Self::sequence(Sequence::List(Type::Text), texts.into_iter().map(Into::into).collect())
    }

    pub fn mapping(r#type: Option<Type>, entries: Entries) -> Self {
        let mut entries = Collection::new(entries, |all| Box::new(all.values()));
        entries.has_symbols_in_keys = entries.all.keys().any(|key| symbol::is_in(key));
        entries.is_known &= !entries.has_symbols_in_keys;
        entries.size = entries.size.saturating_add(entries.all.keys().map(|key| key.len()).sum());
        Kind::Entries(r#type, Rc::new(entries)).into()
    }

    pub fn object<K: Into<Arc<str>>>(entries: impl IntoIterator<Item = (K, Self)>) -> Self {
        Self::mapping(None, entries.into_iter().map(|(key, value)| (key.into(), value)).collect())
    }

    pub fn symbol(name: String, may_be_null: bool) -> Self {
        Self::open(Ok(name), may_be_null)
    }

    /// A symbol that is surely a text.
    pub fn text_symbol(name: &str) -> Self {
        Kind::Pattern(symbol::written(name).into()).into()
    }

    pub fn unknown(reason: Reason) -> Self {
        Self::open(Err(reason), true)
    }

    pub fn open(what: Result<String, Reason>, may_be_null: bool) -> Self {
        Kind::Open(Rc::new(Open { what, may_be_null, items: Vec::new(), size_of_items: 0 })).into()
    }

    pub fn marked(mut self, marks: &Marks) -> Self {
        self.marks.add(marks);
        self
    }

    fn inner_marks(&self) -> &Marks {
        match &self.kind {
            Kind::Items(_, items) => &items.marks,
            Kind::Entries(_, entries) => &entries.marks,
            _ => &self.marks,
        }
    }

    /// Its own, and those of all that is in it.
    pub fn all_marks(&self) -> Marks {
        [&self.marks, self.inner_marks()].into_iter().collect()
    }

    pub fn size(&self) -> usize {
        match &self.kind {
            Kind::Text(text) | Kind::Pattern(text) => SIZE_OF_ONE + text.len(),
            Kind::Items(_, items) => items.size,
            Kind::Entries(_, entries) => entries.size,
            Kind::Open(open) => SIZE_OF_ONE.saturating_add(open.size_of_items),
            _ => SIZE_OF_ONE,
        }
    }

    pub fn depth(&self) -> usize {
        match &self.kind {
            Kind::Items(_, items) => items.depth,
            Kind::Entries(_, entries) => entries.depth,
            _ => 0,
        }
    }

    /// How many values are directly in it.
    pub fn width(&self) -> usize {
        match &self.kind {
            Kind::Items(_, items) => items.all.len(),
            Kind::Entries(_, entries) => entries.all.len(),
            _ => 0,
        }
    }

    /// Whether it is known in full.
    pub fn is_known(&self) -> bool {
        match &self.kind {
            Kind::Items(_, items) => items.is_known,
            Kind::Entries(_, entries) => entries.is_known,
            Kind::Pattern(_) | Kind::Instance(_) | Kind::Open(_) => false,
            Kind::Null(_) | Kind::Bool(_) | Kind::Number(_) | Kind::Text(_) => true,
        }
    }

    pub fn is_null(&self) -> bool {
        matches!(self.kind, Kind::Null(_))
    }

    pub fn as_open(&self) -> Option<&Open> {
        match &self.kind {
            Kind::Open(open) => Some(open),
            _ => None,
        }
    }

    /// The values directly in it.
    pub fn children(&self) -> Box<dyn Iterator<Item = &Self> + '_> {
        match &self.kind {
            Kind::Items(_, items) => Box::new(items.all.iter()),
            Kind::Entries(_, entries) => Box::new(entries.all.values()),
            Kind::Open(open) => Box::new(open.items.iter()),
            _ => Box::new(std::iter::empty()),
        }
    }
}

/// As Terraform prints it.
pub fn number_text(number: f64) -> Outcome<String> {
    let text = number.to_string();
    match text.replace(['.', '-'], "").trim_matches('0').len() {
        _ if text == "-0" => beyond("a number is minus zero"),
        ..=EXACT_DIGITS => Ok(text),
        _ => beyond("a number has over 15 digits"),
    }
}
