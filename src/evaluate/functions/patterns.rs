//! Functions with regular expressions. The library's are a part of Go's, and mean the same.

use std::sync::{Arc, LazyLock};

use quick_cache::sync::Cache;
use regex_lite::{Captures, Regex, RegexBuilder};

use super::Work::{Computes, Writes};
use super::{Row, exactly};
use crate::evaluate::limits;
use crate::evaluate::types::Type;
use crate::evaluate::value::{Kind, Outcome, SIZE_OF_ONE, Sequence, Value, beyond, refused};

/// A search can take as long as the pattern times the text.
const LARGEST_PATTERN: usize = 64 << 10;
const LONGEST_SEARCHED: usize = 1 << 20;

pub const FUNCTIONS: &[Row] =
    &[("regex", Computes, regex), ("regexall", Computes, regexall), ("replace", Writes, replace)];

/// Loops use one pattern many times.
static COMPILED: LazyLock<Cache<String, Arc<Regex>>> = LazyLock::new(|| Cache::new(64));

fn compiled(pattern: &str, text: &str) -> Outcome<Arc<Regex>> {
    // Go folds the case of all letters, and takes `\<` for `<`.
    let differs = (pattern.contains("(?") && !(pattern.is_ascii() && text.is_ascii()))
        || (pattern.contains("\\s") || pattern.contains("\\S")) && text.contains('\u{b}')
        || ["\\<", "\\>", "\\b{"].iter().any(|part| pattern.contains(part));
    if differs || text.len() > LONGEST_SEARCHED {
        return beyond("a regular expression is used in a way that flapwatch does not evaluate");
    }
    COMPILED.get_or_insert_with(pattern, || {
        let built = RegexBuilder::new(pattern).size_limit(LARGEST_PATTERN).build();
        built.map(Arc::new).or_else(|_| beyond("a regular expression is not understood"))
    })
}

/// The whole match, or its groups: as a tuple, or as an object if they have names.
fn matched(pattern: &Regex, found: Option<&Captures>) -> Outcome {
    let group = |index: usize| match found.map(|found| found.get(index)) {
        Some(None) => Kind::Null(Type::Text).into(),
        own => Value::from(own.flatten().map_or("", |own| own.as_str())),
    };
    let names: Vec<_> = pattern.capture_names().enumerate().skip(1).collect();
    match names.iter().filter(|(_, name)| name.is_some()).count() {
        _ if names.is_empty() => Ok(group(0)),
        0 => Ok(Value::tuple(names.iter().map(|(index, _)| group(*index)))),
        named if named < names.len() => refused("a regular expression has groups with and without names"),
        _ => Ok(Value::object(names.iter().filter_map(|(index, name)| Some(((*name)?, group(*index)))))),
    }
}

fn regex(arguments: &[Value]) -> Outcome {
    let [pattern, text] = exactly(arguments)?;
    let text = text.text()?;
    let pattern = compiled(&pattern.text()?, &text)?;
    pattern
        .captures(&text)
        .map_or(refused("a regular expression does not match"), |found| matched(&pattern, Some(&found)))
}

fn regexall(arguments: &[Value]) -> Outcome {
    let [pattern, text] = exactly(arguments)?;
    let text = text.text()?;
    let pattern = compiled(&pattern.text()?, &text)?;
    limits::allow(text.len() * pattern.captures_len() * SIZE_OF_ONE / 2)?;
    let all = pattern.captures_iter(&text).map(|found| matched(&pattern, Some(&found)));
    Ok(Value::sequence(Sequence::List(Type::of(&matched(&pattern, None)?)), all.collect::<Outcome<_>>()?))
}

fn replace(arguments: &[Value]) -> Outcome {
    let [text, old, new] = exactly(arguments)?;
    let (text, old, new) = (text.text()?, old.text()?, new.text()?);
    let Some(pattern) = old.strip_prefix('/').and_then(|rest| rest.strip_suffix('/')) else {
        limits::allow(text.matches(&*old).count().saturating_mul(new.len()))?;
        return Ok(text.replace(&*old, &new).into());
    };
    let pattern = compiled(pattern, &text)?;
    let most_added = pattern.find_iter(&text).count().saturating_mul(new.len());
    limits::allow(most_added.saturating_add(text.len().saturating_mul(new.matches('$').count())))?;
    Ok(pattern.replace_all(&text, &*new).as_ref().into())
}
