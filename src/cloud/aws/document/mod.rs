//! Policy documents in canonical form, so that two that mean the same are equal.

mod difference;
mod meaning;
mod principals;
mod reach;
#[cfg(test)]
mod tests;
mod words;

use std::borrow::Cow;
use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

pub use meaning::AwsDocuments;
use percent_encoding::percent_decode_str;
pub use reach::reach_of;
use serde::de::IgnoredAny;
use serde::{Deserialize, Serialize};

use super::names::Arn;
use crate::model::{Condition, digest};

/// What AWS takes a document without a version to be.
const FIRST_VERSION: &str = "2008-10-17";
/// People use the values of these keys as passwords, so only a digest of each is kept.
pub const SECRET_KEYS: [&str; 3] = ["sts:externalid", "aws:referer", "aws:useragent"];
const HIDDEN: &str = "(hidden ";

#[derive(Default, Serialize, Deserialize)]
#[serde(rename_all = "PascalCase")]
pub struct Document {
    #[serde(skip_serializing_if = "Option::is_none")]
    version: Option<String>,
    #[serde(rename = "Statement", deserialize_with = "one_or_many")]
    statements: BTreeSet<Statement>,
}

/// Any other key would be a misspelled `Statement`, and such a document does not say nothing.
#[derive(Deserialize)]
#[serde(rename_all = "PascalCase", deny_unknown_fields)]
struct Blank {
    version: Option<String>,
    #[serde(rename = "Id")]
    _id: Option<IgnoredAny>,
    #[serde(rename = "Statement")]
    _statements: Option<()>,
}

#[derive(Clone, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "PascalCase")]
struct Statement {
    #[serde(skip_serializing_if = "Option::is_none")]
    sid: Option<String>,
    effect: String,
    #[serde(default, skip_serializing_if = "Principals::is_empty")]
    principal: Principals,
    #[serde(default, skip_serializing_if = "Principals::is_empty")]
    not_principal: Principals,
    #[serde(default, skip_serializing_if = "Values::is_empty")]
    action: Values,
    #[serde(default, skip_serializing_if = "Values::is_empty")]
    not_action: Values,
    #[serde(default, skip_serializing_if = "Values::is_empty")]
    resource: Values,
    #[serde(default, skip_serializing_if = "Values::is_empty")]
    not_resource: Values,
    /// By operator, and then by key.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    condition: BTreeMap<String, BTreeMap<String, Values>>,
}

#[derive(Clone, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(from = "Option<OneOrMany<Scalar>>")]
struct Values(BTreeSet<String>);

/// By their type.
#[derive(Clone, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(from = "PrincipalsSpelling")]
struct Principals(BTreeMap<String, Values>);

#[derive(Deserialize)]
#[serde(untagged)]
enum OneOrMany<T> {
    Many(Vec<T>),
    One(T),
}

#[derive(Deserialize)]
#[serde(untagged)]
enum Scalar {
    Text(String),
    Flag(bool),
    Number(serde_json::Number),
}

#[derive(Deserialize)]
#[serde(untagged)]
enum PrincipalsSpelling {
    ByType(BTreeMap<String, Values>),
    Everyone(Values),
}

impl<T> OneOrMany<T> {
    fn items(self) -> Vec<T> {
        match self {
            Self::Many(items) => items,
            Self::One(item) => vec![item],
        }
    }
}

fn one_or_many<'de, D: serde::Deserializer<'de>>(from: D) -> Result<BTreeSet<Statement>, D::Error> {
    Ok(OneOrMany::deserialize(from)?.items().into_iter().map(Statement::canonical).collect())
}

impl From<Option<OneOrMany<Scalar>>> for Values {
    fn from(values: Option<OneOrMany<Scalar>>) -> Self {
        let text = |value| match value {
            Scalar::Text(text) => text,
            Scalar::Flag(flag) => flag.to_string(),
            Scalar::Number(number) => number.to_string(),
        };
        Self(values.into_iter().flat_map(OneOrMany::items).map(text).collect())
    }
}

impl From<PrincipalsSpelling> for Principals {
    fn from(spelling: PrincipalsSpelling) -> Self {
        let mut by_type = match spelling {
            PrincipalsSpelling::ByType(by_type) => by_type,
            PrincipalsSpelling::Everyone(star) => BTreeMap::from([("AWS".into(), star)]),
        };
        by_type.retain(|_, values| !values.is_empty());
        if let Some(values) = by_type.get_mut("AWS") {
            values.map(|name| Arn::parse(name).filter(Arn::is_account).map_or(name, |root| root.account).to_owned());
        }
        Self(by_type)
    }
}

impl Values {
    fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    fn map(&mut self, change: impl Fn(&str) -> String) {
        self.0 = self.0.iter().map(|value| change(value)).collect();
    }
}

impl Principals {
    fn is_empty(&self) -> bool {
        self.0.is_empty()
    }
}

impl Statement {
    fn canonical(mut self) -> Self {
        self.sid.take_if(|sid| sid.is_empty());
        self.condition.retain(|_, tests| !tests.is_empty());
        let tests = self.condition.values_mut().flatten();
        for (_, values) in tests.filter(|(key, _)| SECRET_KEYS.contains(&key.to_lowercase().as_str())) {
            values.map(|value| {
                if value.starts_with(HIDDEN) { value.into() } else { format!("{HIDDEN}{})", &digest(value)[..6]) }
            });
        }
        self
    }

    fn allows(&self) -> bool {
        self.effect.eq_ignore_ascii_case("Allow")
    }
}

impl Document {
    pub fn of(document: &Condition) -> Option<Self> {
        serde_json::from_str(&document.expression).ok()
    }

    fn into_condition(mut self) -> Option<Condition> {
        self.version.get_or_insert_with(|| FIRST_VERSION.into());
        Some(Condition::document(serde_json::to_string(&self).ok()?))
    }
}

/// None if it is no policy document. The provider takes one inside a list of one, and so does this.
pub fn canonical(json: &str) -> Option<Arc<Condition>> {
    let json = match serde_json::from_str::<[&serde_json::value::RawValue; 1]>(json) {
        Ok([only]) => only.get(),
        Err(_) => json,
    };
    let blank = || serde_json::from_str(json).map(|Blank { version, .. }| Document { version, ..Document::default() });
    let document = json.trim_start().starts_with('{').then(|| serde_json::from_str(json).or_else(|_| blank()))?;
    document.ok()?.into_condition().map(Arc::new)
}

/// IAM answers with a document percent-encoded.
pub fn decoded(text: &str) -> Cow<'_, str> {
    if text.trim_start().starts_with(['{', '[']) { text.into() } else { percent_decode_str(text).decode_utf8_lossy() }
}

/// For one that AWS holds. One that is not understood is still told from others.
pub fn from_aws(text: &str) -> Arc<Condition> {
    let json = decoded(text);
    canonical(&json).unwrap_or_else(|| Arc::new(Condition::document(format!("{HIDDEN}{})", digest(&json)))))
}

/// One that has lost a secret value must not be written back.
pub fn is_whole(document: &Condition) -> bool {
    !document.expression.contains(HIDDEN)
}

pub fn merge(documents: &[&Condition]) -> Option<Condition> {
    let (mut merged, mut sids) = (Document::default(), BTreeSet::new());
    for document in documents {
        let Document { version, statements } = Document::of(document).filter(|_| is_whole(document))?;
        merged.version = merged.version.max(version);
        for mut statement in statements.into_iter().filter(|own| !merged.statements.contains(own)).collect::<Vec<_>>() {
            // AWS refuses a `Sid` that comes twice.
            statement.sid.take_if(|sid| !sids.insert(sid.clone()));
            merged.statements.insert(statement);
        }
    }
    merged.into_condition()
}
