//! Functions on texts. Terraform counts what a reader takes for one character as one.

use unicode_segmentation::UnicodeSegmentation;

use super::Work::{Computes, Writes};
use super::{Row, exactly, format, wrong_count};
use crate::evaluate::convert::convert;
use crate::evaluate::limits;
use crate::evaluate::types::Type;
use crate::evaluate::value::{Outcome, Stop, Value, beyond, refused};
use crate::model::symbol;

pub const FUNCTIONS: &[Row] = &[
    ("chomp", Writes, |all| of_one(all, |text| text.trim_end_matches(['\r', '\n']).into())),
    ("endswith", Computes, |all| has_part(all, "", "‹rest›")),
    ("startswith", Computes, |all| has_part(all, "‹rest›", "")),
    ("strcontains", Computes, |all| of_two(all, |text, part| text.contains(part).into())),
    ("format", Writes, format::format),
    ("formatlist", Computes, format::formatlist),
    ("indent", Writes, indent),
    ("join", Writes, join),
    ("lower", Writes, |all| each_letter(all, char::to_lowercase)),
    ("upper", Writes, |all| each_letter(all, char::to_uppercase)),
    ("split", Computes, |all| of_two(all, split)),
    ("strrev", Writes, |all| of_one(all, |text| text.graphemes(true).rev().collect())),
    ("substr", Writes, substr),
    ("title", Writes, title),
    ("trim", Writes, |all| of_two(all, |text, cut| text.trim_matches(|c| cut.contains(c)).into())),
    ("trimprefix", Writes, |all| of_two(all, |text, start| text.strip_prefix(start).unwrap_or(text).into())),
    ("trimsuffix", Writes, |all| of_two(all, |text, end| text.strip_suffix(end).unwrap_or(text).into())),
    ("trimspace", Writes, |all| of_one(all, |text| text.trim().into())),
    ("basename", Writes, |all| of_one(all, basename)),
    ("pathexpand", Writes, pathexpand),
    ("dirname", Writes, |all| of_one(all, dirname)),
];

pub fn of_one(arguments: &[Value], make: fn(&str) -> String) -> Outcome {
    Ok(make(&exactly::<1>(arguments)?[0].text()?).into())
}

fn of_two(arguments: &[Value], make: fn(&str, &str) -> Value) -> Outcome {
    let [one, other] = exactly(arguments)?;
    Ok(make(&one.text()?, &other.text()?))
}

/// One of `after` and `before` stands for the rest of the text. The known end of a text with symbols often tells.
fn has_part(arguments: &[Value], after: &str, before: &str) -> Outcome {
    let [whole, part] = exactly(arguments)?;
    let (text, part) = (whole.text_with_symbols()?, part.text()?);
    let has_it = if before.is_empty() { text.starts_with(&*part) } else { text.ends_with(&*part) };
    if !has_it && !whole.is_known() && symbol::may_be_same(&text, &format!("{before}{part}{after}")) {
        return Err(Stop::Open);
    }
    Ok(has_it.into())
}

/// Terraform has no letter that becomes two.
fn each_letter<I: ExactSizeIterator<Item = char>>(arguments: &[Value], change: fn(char) -> I) -> Outcome {
    let text = exactly::<1>(arguments)?[0].text()?;
    if text.chars().any(|c| change(c).len() > 1 && c != 'ß') {
        return beyond("a letter has no plain other case");
    }
    let changed = text.chars().filter_map(|c| if c == 'ß' { Some(c) } else { change(c).next() });
    Ok(changed.collect::<String>().into())
}

fn indent(arguments: &[Value]) -> Outcome {
    let [width, text] = exactly(arguments)?;
    let width = usize::try_from(width.integer()?).or_else(|_| refused("a width is negative"))?;
    let text = text.text_with_symbols()?;
    limits::allow(width.saturating_mul(text.lines().count() + 1))?;
    Ok(text.replace('\n', &format!("\n{}", " ".repeat(width))).into())
}

fn join(arguments: &[Value]) -> Outcome {
    let [separator, lists @ ..] = arguments else { return wrong_count() };
    let (separator, mut texts) = (separator.text_with_symbols()?, Vec::new());
    for list in lists {
        list.items_in_order()?;
        for item in convert(list, &Type::List(Type::Text.into()))?.items()? {
            texts.push(item.text_with_symbols()?);
        }
    }
    limits::allow(separator.len().saturating_mul(texts.len()))?;
    if lists.is_empty() { wrong_count() } else { Ok(texts.join(&separator).into()) }
}

fn split(separator: &str, text: &str) -> Value {
    match separator {
        "" => Value::texts(text.chars().map(String::from)),
        _ => Value::texts(text.split(separator)),
    }
}

fn substr(arguments: &[Value]) -> Outcome {
    let [text, offset, length] = exactly(arguments)?;
    let (text, offset, length) = (text.text()?, offset.integer()?, length.integer()?);
    if offset < 0 && length == 0 {
        return beyond("`substr` takes nothing from the end of a text");
    }
    let start = if offset < 0 { (offset + text.graphemes(true).count() as i64).max(0) } else { offset };
    let taken = text.graphemes(true).skip(start as usize).take(usize::try_from(length).unwrap_or(usize::MAX));
    Ok(taken.collect::<String>().into())
}

fn title(arguments: &[Value]) -> Outcome {
    let text = exactly::<1>(arguments)?[0].text()?;
    if !text.is_ascii() {
        return beyond("`title` is given letters outside of ASCII");
    }
    let before = [' '].into_iter().chain(text.chars());
    let letters = text.chars().zip(before).map(|(c, before)| match before.is_ascii_alphanumeric() || before == '_' {
        true => c,
        false => c.to_ascii_uppercase(),
    });
    Ok(letters.collect::<String>().into())
}

fn pathexpand(arguments: &[Value]) -> Outcome {
    let path = exactly::<1>(arguments)?[0].text()?;
    if path.starts_with('~') {
        beyond("a path is in the home folder of whoever runs Terraform")
    } else {
        Ok(path.into())
    }
}

fn basename(path: &str) -> String {
    match path.trim_end_matches('/').rsplit('/').next() {
        _ if path.is_empty() => ".",
        Some("") | None => "/",
        Some(name) => name,
    }
    .into()
}

fn dirname(path: &str) -> String {
    let folder = crate::evaluate::tidy(path[..path.rfind('/').map_or(0, |slash| slash + 1)].as_ref());
    Some(folder.to_string_lossy().into_owned()).filter(|folder| !folder.is_empty()).unwrap_or(".".into())
}
