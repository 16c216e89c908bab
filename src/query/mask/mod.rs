//! Keeps the values that Terraform marks sensitive out of all that leaves the program.
//!
//! An answer is masked as JSON, so that a field which is added later is covered too.

mod log;
mod words;

use std::collections::BTreeSet;
use std::sync::OnceLock;

pub use log::{for_the_log, keep_out_of_the_log};
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::{Map, Value};
use words::{IN_ITS_PLACE, Words};

use crate::model::{FindingGrant, Time};
use crate::store::{Db, Result, sensitive};
use crate::terraform::{DOCUMENT_MARK, document_mark};

/// These fields hold only flapwatch's own words, and a value that happens to be one of those must not change them.
#[rustfmt::skip]
const OWN_FIELDS: [&str; 18] = [
    "id", "kind", "cause", "severity", "status", "side", "action", "basis", "client", "effect", "type", "layout", "next", "url", "tool",
    "began_by", "ended_by", "first_severity",
];
const NO_EDITS: &str =
    " Edits that would write out a sensitive value are left out: make them by hand, with a reference to it.";

/// The default hides nothing.
#[derive(Default)]
pub struct Mask {
    values: Vec<String>,
    /// Each is a `document_mark`.
    documents: BTreeSet<String>,
    words: OnceLock<Option<Words>>,
}

impl Mask {
    pub fn new(values: impl IntoIterator<Item = String>) -> Self {
        let (documents, values): (BTreeSet<_>, _) =
            values.into_iter().partition(|value| value.starts_with(DOCUMENT_MARK));
        Self { values: Vec::from_iter(values), documents, words: OnceLock::new() }
    }

    /// For what the states have marked.
    pub async fn load(db: &mut Db) -> Result<Self> {
        let values = sensitive::all(db).await?;
        keep_out_of_the_log(&values);
        Ok(Self::new(values))
    }

    pub fn and(self, more: Vec<String>) -> Self {
        keep_out_of_the_log(&more);
        Self::new(self.values.into_iter().chain(self.documents).chain(more))
    }

    /// Whether a mask has replaced a part of the grant.
    pub fn has_hidden(shown: &FindingGrant) -> bool {
        shown.grant.texts().chain([shown.scope.as_str()]).any(|text| text.contains(IN_ITS_PLACE))
    }

    pub fn is_empty(&self) -> bool {
        self.values.is_empty() && self.documents.is_empty()
    }

    fn words(&self) -> Option<&Words> {
        self.words.get_or_init(|| Words::new(self.values.iter().map(String::as_str).enumerate()).ok()).as_ref()
    }

    pub fn text(&self, text: &str) -> String {
        self.words().map_or(format!("{IN_ITS_PLACE})"), |words| words.masked(text))
    }

    pub fn hide<T: Serialize + DeserializeOwned>(&self, answer: T) -> Result<T> {
        if self.is_empty() {
            return Ok(answer);
        }
        // serde's message could quote a value.
        let failed = || sqlx::Error::Decode("the sensitive values in an answer could not be masked".into());
        let (mut json, words) = (serde_json::to_value(answer).map_err(|_| failed())?, self.words().ok_or_else(failed)?);
        let mut names = BTreeSet::new();
        self.add_names(&json, &mut names);
        let of_values = self.values.iter().map(String::as_str).enumerate();
        let with_names =
            (!names.is_empty()).then(|| Words::new(of_values.chain(names))).transpose().map_err(|_| failed())?;
        self.hide_in(&mut json, with_names.as_ref().unwrap_or(words));
        serde_json::from_value(json).map_err(|_| failed())
    }

    /// The name behind an id tells as much as the id.
    fn add_names<'a>(&self, json: &'a Value, names: &mut BTreeSet<(usize, &'a str)>) {
        for (id, name) in [("member", "member_name"), ("principal", "name"), ("role", "role_name")] {
            if let Some((id, name)) = json[id].as_str().zip(json[name].as_str()) {
                names.extend(
                    self.values.iter().position(|value| value.eq_ignore_ascii_case(id)).map(|value| (value, name)),
                );
            }
        }
        let inner = json.as_array().into_iter().flatten().chain(json.as_object().into_iter().flat_map(Map::values));
        inner.for_each(|inner| self.add_names(inner, names));
    }

    /// Says whether it has a sensitive document in it.
    fn hide_in(&self, json: &mut Value, words: &Words) -> bool {
        match json {
            Value::String(text) if text.parse::<Time>().is_err() => *text = words.masked(text),
            Value::Array(items) => {
                return items.iter_mut().map(|item| self.hide_in(item, words)).filter(|has| *has).count() > 0;
            }
            Value::Object(fields) => return self.hide_in_fields(fields, words),
            _ => {}
        }
        false
    }

    fn hide_in_fields(&self, fields: &mut Map<String, Value>, words: &Words) -> bool {
        let mut has_a_document = self.hide_document(fields);
        // An edit with a value left out would do harm if it were applied.
        fields.get_mut("fix").into_iter().for_each(|fix| drop_options(fix, |option| writes_a_value(option, words)));
        for (_, inner) in fields.iter_mut().filter(|(name, _)| !OWN_FIELDS.contains(&name.as_str())) {
            has_a_document |= self.hide_in(inner, words);
        }
        if let Some(fix) = fields.get_mut("fix").filter(|_| has_a_document) {
            drop_options(fix, |_| true);
            if let Some(advice) = fix["summary"].as_str().filter(|text| text.contains('“')) {
                fix["summary"] = without_quotations(advice).into();
            }
            for sentence in fields.values_mut().filter(|value| value.as_str().is_some_and(|text| text.contains('“')))
            {
                *sentence = without_quotations(sentence.as_str().unwrap_or_default()).into();
            }
        }
        // The block's code spells the document out.
        let resources = fields.get_mut("resources").filter(|_| has_a_document).and_then(Value::as_array_mut);
        for text in resources.into_iter().flatten().filter_map(|resource| resource.pointer_mut("/source/text")) {
            *text = text.as_str().and_then(|text| text.lines().next()).unwrap_or_default().into();
        }
        has_a_document
    }

    /// Any version of a document is hidden, as one that was edited by hand still has most of the declared one.
    fn hide_document(&self, grant: &mut Map<String, Value>) -> bool {
        let part_of = grant.get("condition").and_then(|condition| condition.get("part_of")?.as_object());
        let defined_by = grant.get("defined_by").and_then(Value::as_object);
        let text = |name| part_of.or(defined_by).unwrap_or(grant).get(name).and_then(Value::as_str).unwrap_or_default();
        let is_a_document = grant.get("condition").is_some_and(|condition| condition["is_document"] == true);
        let is_it = (is_a_document || defined_by.is_some())
            && self.documents.contains(&document_mark(text("role"), text("member")));
        if is_it {
            if part_of.is_some() {
                grant["member"] = format!("{IN_ITS_PLACE})").into();
            }
            if is_a_document {
                grant["condition"]["expression"] = format!("{IN_ITS_PLACE})").into();
            }
            grant.remove("versus");
            grant.remove("statements");
            grant.remove("lets_in");
            grant.remove("preset");
        }
        is_it
    }
}

fn drop_options(fix: &mut Value, is_dropped: impl Fn(&Value) -> bool) {
    let Some(options) = fix["options"].as_array_mut() else { return };
    if options.extract_if(.., |option| is_dropped(option)).count() > 0 {
        let summary = fix["summary"].as_str().unwrap_or_default().trim_end_matches(NO_EDITS);
        fix["summary"] = format!("{summary}{NO_EDITS}").into();
    }
}

/// What a patch `expects` is only compared with the code.
fn writes_a_value(json: &Value, words: &Words) -> bool {
    match json {
        Value::String(text) => words.masked(text) != *text,
        Value::Array(items) => items.iter().any(|item| writes_a_value(item, words)),
        Value::Object(fields) => {
            let is_written = |name: &str| !["expects", "id", "summary", "state"].contains(&name);
            fields.iter().any(|(name, inner)| is_written(name) && writes_a_value(inner, words))
        }
        _ => false,
    }
}

/// A sentence quotes a document's statements.
fn without_quotations(text: &str) -> String {
    let (start, rest) = text.split_once('“').unwrap_or((text, ""));
    format!("{start}{IN_ITS_PLACE}){}", rest.rsplit_once('”').map_or("", |(_, end)| end))
}
