//! Terraform's types, and the one type that it finds for several values.

use std::collections::BTreeMap;
use std::rc::Rc;
use std::sync::Arc;

use super::value::{Kind, Sequence, Value};

#[derive(Clone, Debug, PartialEq)]
pub enum Type {
    Any,
    Text,
    Number,
    Bool,
    List(Rc<Type>),
    Set(Rc<Type>),
    Map(Rc<Type>),
    Tuple(Rc<[Type]>),
    Object(Rc<BTreeMap<Arc<str>, Field>>),
}

#[derive(Clone, Debug)]
pub struct Field {
    pub r#type: Type,
    /// For an `optional()` one. It is null where the code gives none.
    pub default: Option<Value>,
}

impl PartialEq for Field {
    fn eq(&self, other: &Self) -> bool {
        self.r#type == other.r#type
    }
}

impl Type {
    pub fn of(value: &Value) -> Self {
        match &value.kind {
            Kind::Null(own) => own.clone(),
            Kind::Bool(_) => Self::Bool,
            Kind::Number(_) => Self::Number,
            Kind::Text(_) | Kind::Pattern(_) => Self::Text,
            Kind::Items(Sequence::List(item), _) => Self::List(item.clone().into()),
            Kind::Items(Sequence::Set(item), _) => Self::Set(item.clone().into()),
            Kind::Items(Sequence::Tuple, items) => Self::Tuple(items.all.iter().map(Self::of).collect()),
            Kind::Entries(Some(item), _) => Self::Map(item.clone().into()),
            Kind::Entries(None, entries) => {
                Self::object(entries.all.iter().map(|(name, value)| (name.clone(), Self::of(value))))
            }
            Kind::Instance(_) | Kind::Open(_) => Self::Any,
        }
    }

    fn object(fields: impl IntoIterator<Item = (Arc<str>, Self)>) -> Self {
        let fields = fields.into_iter().map(|(name, r#type)| (name, Field { r#type, default: None }));
        Self::Object(Rc::new(fields.collect()))
    }

    /// The types of what is directly in it.
    fn inner(&self) -> Vec<&Self> {
        match self {
            Self::List(item) | Self::Set(item) | Self::Map(item) => vec![item],
            Self::Tuple(items) => items.iter().collect(),
            Self::Object(fields) => fields.values().map(|field| &field.r#type).collect(),
            Self::Any | Self::Text | Self::Number | Self::Bool => Vec::new(),
        }
    }

    pub fn has_any(&self) -> bool {
        *self == Self::Any || self.inner().into_iter().any(Self::has_any)
    }

    /// Whether a value of this type can convert to the other. That matters even for a null, and for an empty collection.
    pub fn can_become(&self, other: &Self) -> bool {
        let all_can = |to: &Self| self.inner().iter().all(|own| own.can_become(to));
        match (self, other) {
            (Self::Any, _) | (_, Self::Any) => true,
            (Self::Number, Self::Bool) | (Self::Bool, Self::Number) => false,
            (Self::Text | Self::Number | Self::Bool, _) => matches!(other, Self::Text | Self::Number | Self::Bool),
            (Self::List(_) | Self::Set(_) | Self::Tuple(_), Self::List(item) | Self::Set(item)) => all_can(item),
            (Self::Map(_) | Self::Object(_), Self::Map(item)) => all_can(item),
            (Self::Tuple(_), Self::Tuple(_)) | (Self::Map(_) | Self::Object(_), Self::Object(_)) => true,
            _ => false,
        }
    }

    /// That of an attribute. None if a value of this type has none such.
    pub fn attribute(&self, name: &str) -> Option<Self> {
        match self {
            Self::Any => Some(Self::Any),
            Self::Map(item) => Some(Self::clone(item)),
            Self::Object(fields) => fields.get(name).map(|field| field.r#type.clone()),
            _ => None,
        }
    }

    pub fn common_to<'a>(values: impl IntoIterator<Item = &'a Value>) -> Option<Self> {
        let mut types: Vec<_> = values.into_iter().map(Self::of).collect();
        types.dedup();
        Self::unify(types.iter().collect())
    }

    /// None if there is no type that all of these convert to.
    fn unify(mut types: Vec<&Self>) -> Option<Self> {
        types.retain(|own| **own != Self::Any);
        types.dedup();
        let all = |is_so: fn(&Self) -> bool| types.iter().all(|own| is_so(own));
        let of_all_inner = || Self::unify(types.iter().flat_map(|own| own.inner()).collect()).map(Rc::new);
        let by_position = || -> Option<Vec<Self>> {
            let inner: Vec<_> = types.iter().map(|own| own.inner()).collect();
            (0..inner[0].len()).map(|at| Self::unify(inner.iter().map(|own| own[at]).collect())).collect()
        };
        Some(match types[..] {
            [] => Self::Any,
            [only] => only.clone(),
            _ if all(|own| matches!(own, Self::Text | Self::Number | Self::Bool)) => {
                types.contains(&&Self::Text).then_some(Self::Text)?
            }
            [Self::Tuple(first), ..]
                if types.iter().all(|own| matches!(own, Self::Tuple(items) if items.len() == first.len())) =>
            {
                Self::Tuple(by_position()?.into())
            }
            [Self::Object(first), ..]
                if types.iter().all(|own| matches!(own, Self::Object(fields) if fields.keys().eq(first.keys()))) =>
            {
                Self::object(first.keys().cloned().zip(by_position()?))
            }
            _ if all(|own| matches!(own, Self::Map(_) | Self::Object(_))) => Self::Map(of_all_inner()?),
            _ if !all(|own| matches!(own, Self::List(_) | Self::Set(_) | Self::Tuple(_))) => return None,
            // Beside a set, Terraform only ever picks one of the types that it is given.
            _ if types.iter().any(|own| matches!(own, Self::Set(_)))
                && !all(|own| matches!(own, Self::Set(_)))
                && {
                    let item = of_all_inner()?;
                    types.iter().any(
                        |own| matches!(own, Self::List(own) | Self::Set(own) if *own != item && **own != Self::Any),
                    )
                } =>
            {
                return None;
            }
            _ if all(|own| !matches!(own, Self::List(_))) && !all(|own| matches!(own, Self::Tuple(_))) => {
                Self::Set(of_all_inner()?)
            }
            _ => Self::List(of_all_inner()?),
        })
    }
}
