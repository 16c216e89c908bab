//! The data source `aws_iam_policy_document`, which only turns its blocks into JSON.

use serde::Deserialize;
use serde_json::{Map, Value, json};

const VERSION: &str = "2012-10-17";

#[derive(Deserialize)]
struct Arguments {
    version: Option<String>,
    policy_id: Option<String>,
    statement: Option<Vec<Statement>>,
    source_policy_documents: Option<Vec<Option<String>>>,
    override_policy_documents: Option<Vec<Option<String>>>,
    /// These two are from before version 5 of the provider.
    source_json: Option<String>,
    override_json: Option<String>,
}

#[derive(Deserialize)]
struct Statement {
    sid: Option<String>,
    effect: Option<String>,
    actions: Option<Value>,
    not_actions: Option<Value>,
    resources: Option<Value>,
    not_resources: Option<Value>,
    principals: Option<Vec<Principals>>,
    not_principals: Option<Vec<Principals>>,
    condition: Option<Vec<Test>>,
}

#[derive(Deserialize)]
struct Principals {
    r#type: String,
    identifiers: Value,
}

#[derive(Deserialize)]
struct Test {
    test: String,
    variable: String,
    values: Value,
}

pub fn compute(arguments: &str) -> Option<String> {
    let arguments: Arguments = serde_json::from_str(arguments).ok()?;
    let documents = |listed: Option<Vec<Option<String>>>, older: Option<String>| {
        let texts = older.into_iter().chain(listed.into_iter().flatten().flatten()).filter(|text| !text.is_empty());
        texts.map(|text| serde_json::from_str::<Value>(&text).ok()).collect::<Option<Vec<_>>>()
    };
    let statements: Vec<_> = arguments.statement.into_iter().flatten().map(Statement::json).collect();
    let own = json!({"Version": arguments.version.unwrap_or(VERSION.into()), "Id": arguments.policy_id, "Statement": statements});
    let sources = documents(arguments.source_policy_documents, arguments.source_json)?;
    let overrides = documents(arguments.override_policy_documents, arguments.override_json)?;
    Some(merged(sources.into_iter().chain([own]).chain(overrides)).to_string())
}

/// A later statement takes the place of an earlier one with its `Sid`, and the latest version counts.
fn merged(documents: impl Iterator<Item = Value>) -> Value {
    let (mut whole, mut statements) = (json!({"Version": ""}), Vec::<Value>::new());
    for document in documents {
        if document["Version"].as_str() > whole["Version"].as_str() {
            whole["Version"] = document["Version"].clone();
        }
        if document["Id"].as_str().is_some_and(|id| !id.is_empty()) {
            whole["Id"] = document["Id"].clone();
        }
        for statement in items(&document["Statement"]) {
            let sid = statement["Sid"].as_str().filter(|sid| !sid.is_empty());
            match statements.iter().position(|earlier| sid.is_some() && earlier["Sid"].as_str() == sid) {
                Some(index) => statements[index] = statement,
                None => statements.push(statement),
            }
        }
    }
    whole["Statement"] = statements.into();
    whole
}

/// A symbol can stand for a whole list.
fn items(value: &Value) -> Vec<Value> {
    value
        .as_array()
        .cloned()
        .unwrap_or_else(|| vec![value.clone()])
        .into_iter()
        .filter(|item| !item.is_null())
        .collect()
}

/// The provider takes `&{aws:username}` for AWS's own variables, as `${` is Terraform's.
fn with_variables(list: &Value) -> Vec<Value> {
    let each = items(list).into_iter();
    each.map(|item| item.as_str().map_or(item.clone(), |text| text.replace("&{", "${").into())).collect()
}

fn append(list: &mut Value, more: &Value) {
    *list = [items(list), with_variables(more)].concat().into();
}

impl Statement {
    fn json(self) -> Value {
        let mut statement = json!({"Sid": self.sid, "Effect": self.effect.unwrap_or("Allow".into())});
        let lists = [
            ("Action", self.actions),
            ("NotAction", self.not_actions),
            ("Resource", self.resources),
            ("NotResource", self.not_resources),
        ];
        for (name, list) in lists {
            append(&mut statement[name], &list.unwrap_or_default());
        }
        for (name, blocks) in [("Principal", self.principals), ("NotPrincipal", self.not_principals)] {
            for Principals { r#type, identifiers } in blocks.into_iter().flatten() {
                append(&mut statement[name][r#type], &identifiers);
            }
            if statement[name] == json!({"*": ["*"]}) {
                statement[name] = "*".into();
            }
        }
        for Test { test, variable, values } in self.condition.into_iter().flatten() {
            append(&mut statement["Condition"][test][variable], &values);
        }
        let fields = statement.as_object().into_iter().flatten().filter(|(_, value)| !items(value).is_empty());
        fields.map(|(name, value)| (name.clone(), value.clone())).collect::<Map<_, _>>().into()
    }
}
