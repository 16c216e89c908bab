//! `format` and `formatlist`, with the verbs that make names.

use std::sync::LazyLock;

use regex_lite::{Captures, Regex};
use unicode_segmentation::UnicodeSegmentation;

use super::wrong_count;
use crate::evaluate::value::{Kind, Outcome, Stop, Value, beyond, number_text, refused};
use crate::evaluate::{json, limits};

static VERB: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"(?s)%(?<flags>[-+ #0]*)(?<width>[0-9]*)(?<precision>\.[0-9]*)?(?:\[(?<index>[0-9]+)\])?(?<verb>.?)")
        .expect("the pattern is valid")
});

pub fn format(arguments: &[Value]) -> Outcome {
    let [template, values @ ..] = arguments else { return wrong_count() };
    let template = template.text_with_symbols()?;
    let (mut text, mut from, mut next, mut used) = (String::new(), 0, 0usize, 0);
    for verb in VERB.captures_iter(&template) {
        let whole = verb.get(0).map_or(0..0, |whole| whole.range());
        text += &template[from..whole.start];
        from = whole.end;
        if &verb[0] == "%%" {
            text.push('%');
            continue;
        }
        next = verb.name("index").map_or(next + 1, |index| index.as_str().parse().unwrap_or(0));
        used = used.max(next);
        let Some(value) = next.checked_sub(1).and_then(|index| values.get(index)) else { return wrong_count() };
        text += &padded(&written(value, &verb)?, &verb)?;
        limits::allow(text.len())?;
    }
    if used < values.len() { wrong_count() } else { Ok((text + &template[from..]).into()) }
}

fn written(value: &Value, verb: &Captures) -> Outcome<String> {
    let is_plain = verb.name("precision").is_none() && !verb["flags"].contains(['+', ' ', '#']);
    Ok(match (&verb["verb"], &value.kind) {
        _ if !value.is_known() && !verb["width"].is_empty() => return Err(Stop::Open),
        _ if !is_plain => return beyond("`format` is given a precision or a flag that flapwatch does not evaluate"),
        ("v", Kind::Null(_)) if &verb[0] != "%v" => return beyond("`format` pads a null"),
        // Terraform writes the others with an exponent.
        ("v", Kind::Number(number)) if *number != 0.0 && !(1e-4..1e6).contains(&number.abs()) => {
            return beyond("`format` writes a large or a small number with `%v`");
        }
        ("v", Kind::Items(..) | Kind::Entries(..) | Kind::Null(_)) if value.is_known() => json::encode(value)?,
        ("v", Kind::Items(..) | Kind::Entries(..) | Kind::Open(_)) => return Err(Stop::Open),
        ("s" | "v", _) => value.text_with_symbols()?.to_string(),
        ("q", _) => json::quoted(&value.text_with_symbols()?),
        ("t", _) if verb["width"].is_empty() => value.flag()?.to_string(),
        ("d", _) if !(value.integer()? < 0 && verb["flags"].contains('0')) => number_text(value.integer()? as f64)?,
        ("", _) => return refused("a format ends in `%`"),
        _ => return beyond("`format` is given a verb that flapwatch does not evaluate"),
    })
}

fn padded(text: &str, verb: &Captures) -> Outcome<String> {
    let width = if verb["width"].is_empty() { 0 } else { verb["width"].parse().unwrap_or(usize::MAX) };
    limits::allow(width)?;
    let missing = width.saturating_sub(text.graphemes(true).count());
    match (verb["flags"].contains('-'), verb["flags"].contains('0')) {
        (true, true) => beyond("`format` pads with zeros on the right"),
        (true, false) => Ok(format!("{text}{}", " ".repeat(missing))),
        (false, zeros) => Ok(if zeros { "0" } else { " " }.repeat(missing) + text),
    }
}

pub fn formatlist(arguments: &[Value]) -> Outcome {
    if arguments.iter().any(|argument| argument.as_open().is_some()) {
        return Err(Stop::Open);
    }
    let mut lengths = arguments.iter().filter_map(|argument| argument.items().ok()).map(<[Value]>::len);
    let length = lengths.next().unwrap_or(1);
    if lengths.any(|other| other != length) || arguments.first().is_none_or(|template| template.depth() > 0) {
        return refused("`formatlist` is given lists of two lengths, or no format");
    }
    let (mut rows, mut size) = (Vec::new(), 0);
    for index in 0..length {
        let row = arguments.iter().map(|argument| argument.items().map_or(argument, |items| &items[index]).clone());
        let text = format(&row.collect::<Vec<_>>())?;
        size += text.size();
        limits::allow(size)?;
        rows.push(text);
    }
    Ok(Value::texts(rows))
}
