//! Policy documents in canonical form, so that two that mean the same are equal.

use std::borrow::Cow;
use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use percent_encoding::percent_decode_str;
use serde::{Deserialize, Serialize};

use super::names::Arn;
use crate::model::{Condition, digest};

/// What AWS takes a document without a version to be.
const FIRST_VERSION: &str = "2008-10-17";
/// People use the values of these keys as passwords, so only a digest of each is kept.
const SECRET_KEYS: [&str; 3] = ["sts:externalid", "aws:referer", "aws:useragent"];
const HIDDEN: &str = "(hidden ";

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "PascalCase")]
pub struct Document {
    pub version: Option<String>,
    #[serde(rename = "Statement", deserialize_with = "one_or_many")]
    pub statements: BTreeSet<Statement>,
}

#[derive(Clone, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "PascalCase")]
pub struct Statement {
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

    fn after(&self, words: &str) -> String {
        if self.is_empty() { String::new() } else { format!("{words}{}", Vec::from_iter(self.0.clone()).join(", ")) }
    }
}

impl Principals {
    fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    fn names(&self) -> impl Iterator<Item = &str> {
        self.0.values().flat_map(|values| &values.0).map(|name| if name == "*" { "anyone" } else { name })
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

    /// One for each principal, so that one more principal is one more sentence.
    fn sentences(&self) -> Vec<String> {
        let what = format!("{}{}{}", self.effect, self.action.after(" "), self.not_action.after(" all but "));
        let mut rest = self.resource.after(" on ") + &self.not_resource.after(" on all but ");
        rest += &Values(self.not_principal.names().map(str::to_owned).collect()).after(" for all but ");
        let tests = self.condition.iter().flat_map(|(operator, tests)| {
            tests.iter().map(move |(key, values)| values.after(&format!("{key} {operator} ")))
        });
        rest += &Values(tests.collect()).after(" if ");
        match self.principal.is_empty() {
            true => vec![what + &rest],
            false => self.principal.names().map(|name| format!("{what} for {name}{rest}")).collect(),
        }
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

    pub fn sentences(&self) -> Vec<String> {
        self.statements.iter().flat_map(Statement::sentences).collect()
    }

    pub fn is_public(&self) -> bool {
        let is_open = |statement: &&Statement| statement.effect == "Allow" && statement.condition.is_empty();
        self.statements.iter().filter(is_open).any(|statement| statement.principal.names().any(|name| name == "anyone"))
    }
}

/// None if it is no policy document.
pub fn canonical(json: &str) -> Option<Arc<Condition>> {
    serde_json::from_str::<Document>(json).ok()?.into_condition().map(Arc::new)
}

/// IAM answers with a document percent-encoded.
pub fn decoded(text: &str) -> Cow<'_, str> {
    if text.trim_start().starts_with('{') { text.into() } else { percent_decode_str(text).decode_utf8_lossy() }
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
    let (mut merged, mut sids) = (Document { version: None, statements: BTreeSet::new() }, BTreeSet::new());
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

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn spellings_that_mean_the_same_are_one_document() {
        let one = json!({"Version": "2012-10-17", "Statement": [
            {"Sid": "", "Effect": "Allow", "Action": ["b", "a"], "Principal": {"AWS": "arn:aws-cn:iam::111122223333:root"}},
            {"Effect": "Deny", "Action": "c", "Principal": "*", "Condition": {"Bool": {"aws:SecureTransport": false}}}]});
        let other = json!({"Statement": [
            {"Effect": "Deny", "Action": ["c"], "Principal": {"AWS": ["*"]}, "Condition": {"Bool": {"aws:SecureTransport": ["false"]}}},
            {"Effect": "Allow", "Action": ["a", "b"], "Principal": {"AWS": ["111122223333"]}, "Condition": {}}], "Version": "2012-10-17"});
        let document = canonical(&one.to_string()).unwrap();
        assert_eq!(canonical(&other.to_string()).unwrap(), document);
        assert_eq!(canonical(&document.expression).unwrap(), document);
        assert_ne!(canonical(&one.to_string().replace("\"b\"", "\"B\"")).unwrap(), document);
        assert_eq!(
            Document::of(&document).unwrap().sentences(),
            ["Allow a, b for 111122223333", "Deny c for anyone if aws:SecureTransport Bool false"]
        );
    }

    #[test]
    fn a_secret_value_is_told_from_another_and_not_kept() {
        let with = |id: &str| {
            let test = json!({"StringEquals": {"sts:ExternalId": id}});
            canonical(&json!({"Statement": {"Effect": "Allow", "Condition": test}}).to_string()).unwrap()
        };
        assert_ne!(with("hunter2"), with("hunter3"));
        assert!(!with("hunter2").expression.contains("hunter") && merge(&[&with("hunter2")]).is_none());
    }

    #[test]
    fn a_plus_is_no_space() {
        let document = from_aws("%7B%22Statement%22%3A%7B%22Effect%22%3A%22Allow%22%2C%22Action%22%3A%22a+b%22%7D%7D");
        assert_eq!(Document::of(&document).unwrap().sentences(), ["Allow a+b"]);
    }
}
