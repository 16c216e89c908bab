//! Values as JSON, which is also how a provider is given a resource's arguments.

use serde_json::value::RawValue;

use super::limits;
use super::value::{Entries, Kind, Outcome, Stop, Value, beyond, number_text, refused};

/// As `jsonencode` writes it. A symbol is written as a text, and an unknown is an error.
pub fn encode(value: &Value) -> Outcome<String> {
    encode_with(value, &mut |value| Ok(quoted(&value.text_with_symbols()?)))
}

/// `open` gives the JSON of what has no known type.
pub fn encode_with(value: &Value, open: &mut dyn FnMut(&Value) -> Outcome<String>) -> Outcome<String> {
    Ok(match &value.kind {
        Kind::Null(_) => "null".into(),
        Kind::Bool(flag) => flag.to_string(),
        Kind::Number(number) => number_text(*number)?,
        Kind::Text(text) | Kind::Pattern(text) => quoted(text),
        Kind::Items(_, items) => {
            let items = items.all.iter().map(|item| encode_with(item, open));
            format!("[{}]", items.collect::<Outcome<Vec<_>>>()?.join(","))
        }
        Kind::Entries(_, entries) => {
            let entries =
                entries.all.iter().map(|(key, value)| Ok(format!("{}:{}", quoted(key), encode_with(value, open)?)));
            format!("{{{}}}", entries.collect::<Outcome<Vec<_>>>()?.join(","))
        }
        Kind::Instance(_) | Kind::Open(_) => open(value)?,
    })
}

/// Terraform escapes what could end a script in HTML.
pub fn quoted(text: &str) -> String {
    let escaped = |c: char| match c {
        '<' | '>' | '&' | '\u{2028}' | '\u{2029}' => format!("\\u{:04x}", u32::from(c)),
        other => other.into(),
    };
    let json = serde_json::Value::from(text).to_string();
    if json.contains(['<', '>', '&', '\u{2028}', '\u{2029}']) { json.chars().map(escaped).collect() } else { json }
}

pub fn decode(json: &str) -> Outcome {
    limits::allow(json.len())?;
    of_raw(serde_json::from_str(json).or_else(|_| refused("a text is not JSON"))?, 100)
}

/// Numbers are taken as written, as a float would round them.
fn of_raw(raw: &RawValue, depth: usize) -> Outcome {
    let (json, broken) = (raw.get(), |_| Stop::Refused("a text is not JSON".into()));
    match json.as_bytes().first() {
        _ if depth == 0 => beyond("JSON is nested deeper than the limit of 100"),
        Some(b'"') => Ok(serde_json::from_str::<String>(json).map_err(broken)?.into()),
        Some(b'[') => {
            let items = serde_json::from_str::<Vec<&RawValue>>(json).map_err(broken)?;
            Ok(Value::tuple(items.into_iter().map(|item| of_raw(item, depth - 1)).collect::<Outcome<Vec<_>>>()?))
        }
        Some(b'{') => {
            let entries =
                serde_json::from_str::<std::collections::BTreeMap<String, &RawValue>>(json).map_err(broken)?;
            let entries = entries.into_iter().map(|(key, value)| Ok((key.into(), of_raw(value, depth - 1)?)));
            Ok(Value::mapping(None, entries.collect::<Outcome<Entries>>()?))
        }
        Some(b'n') => Ok(Value::NULL),
        Some(b't' | b'f') => Ok((json == "true").into()),
        _ => Value::parse_number(json),
    }
}
