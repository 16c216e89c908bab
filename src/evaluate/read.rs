//! A value as an operation needs it, converted as Terraform converts it.

use std::sync::Arc;

use super::value::{Collection, Entries, Kind, Outcome, Sequence, Stop, Value, beyond, number_text, refused};
use crate::model::symbol;

impl Value {
    fn not_a<T>(&self, wanted: &str) -> Outcome<T> {
        match self.kind {
            Kind::Open(_) | Kind::Instance(_) => Err(Stop::Open),
            Kind::Null(_) => refused(&format!("a value is null where {wanted} is needed")),
            _ => refused(&format!("a value is of another type where {wanted} is needed")),
        }
    }

    pub fn text(&self) -> Outcome<Arc<str>> {
        match &self.kind {
            Kind::Text(text) => Ok(text.clone()),
            Kind::Number(number) => Ok(number_text(*number)?.into()),
            Kind::Bool(flag) => Ok(flag.to_string().into()),
            Kind::Pattern(_) => Err(Stop::Open),
            _ => self.not_a("a text"),
        }
    }

    /// For an operation that only puts texts together, and so can take symbols too.
    pub fn text_with_symbols(&self) -> Outcome<Arc<str>> {
        match &self.kind {
            Kind::Pattern(text) => Ok(text.clone()),
            Kind::Open(open) => open.what.as_ref().map(|name| symbol::written(name).into()).or(Err(Stop::Open)),
            _ => self.text(),
        }
    }

    pub fn flag(&self) -> Outcome<bool> {
        match &self.kind {
            Kind::Bool(flag) => Ok(*flag),
            Kind::Text(text) if ["true", "1", "false", "0"].contains(&&**text) => Ok(["true", "1"].contains(&&**text)),
            Kind::Pattern(_) => Err(Stop::Open),
            _ => self.not_a("true or false"),
        }
    }

    pub fn float(&self) -> Outcome<f64> {
        match &self.kind {
            Kind::Number(number) => Ok(*number),
            Kind::Text(text) => Self::parse_number(text)?.float(),
            Kind::Pattern(_) => Err(Stop::Open),
            _ => self.not_a("a number"),
        }
    }

    /// For a count or an index.
    pub fn integer(&self) -> Outcome<i64> {
        let number = self.float()?;
        if number.fract() == 0.0 {
            Ok(number as i64)
        } else {
            refused("a fraction stands where a whole number is needed")
        }
    }

    /// For arithmetic. Terraform rounds fractions in a way of its own.
    pub fn whole(&self) -> Outcome<f64> {
        let number = self.float()?;
        if number.fract() == 0.0 { Ok(number) } else { beyond("arithmetic on fractions is not evaluated") }
    }

    /// Of a tuple, a list or a set.
    pub fn items(&self) -> Outcome<&[Self]> {
        match &self.kind {
            Kind::Items(_, items) => Ok(&items.all),
            _ => self.not_a("a list"),
        }
    }

    /// The same where their order or their number matters. Symbols in a set may sort anywhere, or be equal.
    pub fn items_in_order(&self) -> Outcome<&[Self]> {
        let is_unsettled = self.is_set() && !self.is_known() && self.width() > 1;
        if is_unsettled { Err(Stop::Open) } else { self.items() }
    }

    /// For an operation that takes no set.
    pub fn list_items(&self) -> Outcome<&[Self]> {
        if self.is_set() { refused("a set stands where a list is needed") } else { self.items() }
    }

    /// For an operation that picks items by their index.
    pub fn items_by_position(&self) -> Outcome<&[Self]> {
        match &self.kind {
            Kind::Items(_, items) if items.is_order_unknown => Err(Stop::Open),
            _ => self.list_items(),
        }
    }

    pub fn is_set(&self) -> bool {
        matches!(self.kind, Kind::Items(Sequence::Set(_), _))
    }

    pub fn entries(&self) -> Outcome<&Collection<Entries>> {
        match &self.kind {
            Kind::Entries(_, entries) => Ok(entries),
            _ => self.not_a("a map"),
        }
    }

    /// None if a map surely lacks the key.
    pub fn entry(&self, key: &Self) -> Outcome<Option<Self>> {
        let entries = self.entries()?;
        if entries.all.is_empty() && key.as_open().is_some() {
            return Ok(None);
        }
        let text = key.text_with_symbols()?;
        let is_exact = key.is_known() && !entries.has_symbols_in_keys;
        match entries.all.get(&text) {
            Some(found) => Ok(Some(found.clone().marked(&self.marks).marked(&key.marks))),
            None if is_exact || !entries.all.keys().any(|own| symbol::may_be_same(own, &text)) => Ok(None),
            None => Err(Stop::Open),
        }
    }

    /// As `for` and `dynamic` go through it: each key, with its value.
    pub fn pairs(&self) -> Outcome<Vec<(Self, Self)>> {
        let pairs: Vec<(Self, Self)> = match &self.kind {
            Kind::Entries(_, entries) => {
                entries.all.iter().map(|(key, value)| (key.clone().into(), value.clone())).collect()
            }
            _ if self.is_set() => self.items()?.iter().map(|item| (item.clone(), item.clone())).collect(),
            _ => self.items()?.iter().enumerate().map(|(index, item)| (index.into(), item.clone())).collect(),
        };
        Ok(pairs.into_iter().map(|(key, value)| (key.marked(&self.marks), value.marked(&self.marks))).collect())
    }

    /// Its items, each with the marks of the whole.
    pub fn marked_items(&self) -> Outcome<Vec<Self>> {
        Ok(self.items()?.iter().map(|item| item.clone().marked(&self.marks)).collect())
    }
}
