//! `yamldecode`. The library gives events, as Terraform reads a bare word in its own way: `no` is false.

use std::collections::HashMap;
use std::str::Chars;

use yaml_rust2::parser::{Event, Parser};
use yaml_rust2::scanner::TScalarStyle;

use crate::evaluate::limits;
use crate::evaluate::value::{Entries, Outcome, Stop, Value, beyond};
use crate::model::symbol;

struct Document<'a> {
    events: Parser<Chars<'a>>,
    anchors: HashMap<usize, Value>,
}

pub fn decode(text: &str) -> Outcome {
    if symbol::is_in(text) {
        return Err(Stop::Open);
    }
    let events = Parser::new_from_str(text.trim_start_matches('\u{feff}'));
    let mut document = Document { events, anchors: HashMap::new() };
    let (Event::StreamStart, Event::DocumentStart) = (document.next()?, document.next()?) else {
        return beyond("a YAML text has no document");
    };
    let first = document.next()?;
    let value = document.value(first, 100)?;
    match (document.next()?, document.next()?) {
        (Event::DocumentEnd, Event::StreamEnd) => Ok(value),
        _ => beyond("a YAML text has several documents"),
    }
}

impl Document<'_> {
    /// The library's own message may quote the text.
    fn next(&mut self) -> Outcome<Event> {
        let next = self.events.next_token().map(|(event, _)| event);
        next.or_else(|error| beyond(&format!("line {} of a YAML text does not parse", error.marker().line())))
    }

    fn value(&mut self, first: Event, depth: usize) -> Outcome {
        let (value, anchor) = match first {
            _ if depth == 0 => return beyond("YAML is nested deeper than the limit of 100"),
            Event::Alias(anchor) => {
                return self.anchors.get(&anchor).cloned().map_or(beyond("a YAML alias is inside its anchor"), Ok);
            }
            Event::Scalar(text, TScalarStyle::Plain, anchor, None) => (bare_word(&text)?, anchor),
            Event::Scalar(text, _, anchor, None) => (text.into(), anchor),
            Event::SequenceStart(anchor, None) => {
                let mut items = Vec::new();
                while let Some(item) = self.inner(depth)? {
                    items.push(item);
                }
                (Value::tuple(items), anchor)
            }
            Event::MappingStart(anchor, None) => (self.mapping(depth)?, anchor),
            _ => return beyond("a YAML text has tags"),
        };
        // Aliases of aliases can stand for billions of values.
        let value = limits::check_size(value)?;
        self.anchors.extend((anchor > 0).then(|| (anchor, value.clone())));
        Ok(value)
    }

    /// None at the end of a list or a map.
    fn inner(&mut self, depth: usize) -> Outcome<Option<Value>> {
        match self.next()? {
            Event::SequenceEnd | Event::MappingEnd => Ok(None),
            first => self.value(first, depth - 1).map(Some),
        }
    }

    fn mapping(&mut self, depth: usize) -> Outcome {
        let mut entries = Entries::new();
        while let Some(key) = self.inner(depth)? {
            let (key, value) = (key.text()?, self.inner(depth)?.unwrap_or(Value::NULL));
            if &*key == "<<" {
                let merged = value.entries().or_else(|_| beyond("a YAML merge is given no map"))?;
                entries.extend(merged.all.iter().map(|(key, value)| (key.clone(), value.clone())));
            } else {
                entries.insert(key, value);
            }
        }
        Ok(Value::mapping(None, entries))
    }
}

fn bare_word(text: &str) -> Outcome {
    let is_one_of = |words: &[&str]| {
        let (lower, title) = (text.to_lowercase(), text.get(1..).is_some_and(|rest| rest == rest.to_lowercase()));
        words.contains(&lower.as_str()) && (title || text == text.to_uppercase())
    };
    let digits = text.strip_prefix('-').unwrap_or(text);
    let is_decimal = digits.split('.').count() <= 2
        && digits.split('.').all(|part| !part.is_empty() && part.bytes().all(|byte| byte.is_ascii_digit()))
        && (!digits.starts_with('0') || text == "0" || digits.starts_with("0."));
    let is_date = text.len() >= 8
        && text.as_bytes()[4] == b'-'
        && text.split('-').take(2).all(|part| part.parse::<u16>().is_ok());
    let may_be_a_number = text.starts_with(|c: char| c.is_ascii_digit() || "+-.".contains(c))
        && (text.replace('_', "").parse::<f64>().is_ok()
            || ["0x", "0o", "0b", ".inf", ".nan"]
                .iter()
                .any(|start| text.to_lowercase().trim_start_matches(['+', '-']).starts_with(start)));
    match text {
        _ if text.is_empty() || is_one_of(&["~", "null"]) => Ok(Value::NULL),
        _ if is_one_of(&["y", "yes", "true", "on"]) => Ok(true.into()),
        _ if is_one_of(&["n", "no", "false", "off"]) => Ok(false.into()),
        _ if is_decimal => Value::parse_number(text).or_else(|_| Ok(unsure())),
        _ if is_date || may_be_a_number => Ok(unsure()),
        _ => Ok(text.into()),
    }
}

/// For a date, or a number in another base. It costs only itself.
fn unsure() -> Value {
    let why = "a date or an unusual number has no quotes".to_owned();
    Value::unknown(crate::evaluate::value::Reason { file: "a YAML text".into(), line: 0, why })
}
