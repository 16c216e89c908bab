//! Changes what an argument gives by an expression around it, for a value that cannot be changed where it is written.

use super::Code;
use super::files::Files;
use super::find;
use super::instance::Instance;
use crate::evaluate::Answer;
use crate::model::{CodeChange, Entry, Operation};
use crate::terraform::quoted;

pub fn make(files: &mut Files, CodeChange { place, operation }: &CodeChange, code: &Code) -> Result<(), String> {
    let argument = find::argument(files, place)?.ok_or_else(|| format!("{place} is not there"))?;
    let (written, instance) = (operand(files.value(&argument)), Instance::of(files, &place.block, code)?);
    // The other instances of the block must get what they did.
    let is_it = instance.as_ref().map(Instance::test);
    let all = |tests: Vec<String>| Vec::from_iter(is_it.iter().cloned().chain(tests)).join(" && ");
    let unless = |tests: Vec<String>| match (&is_it, &tests[..]) {
        (None, [only]) => only.replacen(" == ", " != ", 1),
        _ => format!("!({})", all(tests)),
    };
    let is = |name: &str, text: &str| format!("{name} == {}", quoted(text));
    let list = |items: &[String]| format!("[{}]", Vec::from_iter(items.iter().map(|item| quoted(item))).join(", "));
    let is_a_list = || {
        let text = instance.as_ref().map_or(written.clone(), |own| own.filled(&written));
        matches!((code.value_of)(&text), Answer::Texts(_))
    };
    let wrapped = match (operation, &place.entry) {
        (Operation::AddItems(items), None) if !is_a_list() => {
            return Err(format!("nothing shows that {place} is a list, to which {} could be added", items.join(", ")));
        }
        // `concat` refuses a set, and `flatten` takes a set or a list.
        (Operation::AddItems(items), None) => match &is_it {
            Some(is_it) => format!("flatten([{written}, {is_it} ? {} : []])", list(items)),
            None => format!("flatten([{written}, {}])", list(items)),
        },
        (Operation::AddItems(items), Some(Entry::Key(key))) => {
            let test = all(vec![is("key", key)]);
            format!("{{ for key, items in {written} : key => flatten([items, {test} ? {} : []]) }}", list(items))
        }
        (Operation::RemoveEntry, Some(Entry::Key(key))) if is_a_list() => {
            format!("[for item in {written} : item if {}]", unless(vec![is("item", key)]))
        }
        (Operation::RemoveEntry, Some(Entry::Key(key))) => {
            format!("{{ for key, value in {written} : key => value if {} }}", unless(vec![is("key", key)]))
        }
        (Operation::RemoveItem(item), Some(Entry::Key(key))) => {
            let test = unless(vec![is("key", key), is("item", item)]);
            format!("{{ for key, items in {written} : key => [for item in items : item if {test}] }}")
        }
        (Operation::AddEntry { key, value }, None) => match &is_it {
            Some(is_it) => format!("merge({written}, {{ for key in [{}] : key => {value} if {is_it} }})", quoted(key)),
            None => format!("merge({written}, {{ {} = {value} }})", quoted(key)),
        },
        (Operation::Set(value), None) => is_it.map_or(value.clone(), |is_it| format!("{is_it} ? {value} : {written}")),
        _ => return Err(format!("{place} is not written out")),
    };
    files.replace_value(&argument, &wrapped)
}

/// In brackets, unless it can stand as it is in any other expression.
pub fn operand(expression: &str) -> String {
    let (mut depth, mut is_quoted, mut is_escaped) = (0, false, false);
    let has_an_operator = expression.chars().any(|c| {
        is_quoted ^= c == '"' && !is_escaped;
        is_escaped = c == '\\' && !is_escaped;
        depth += if is_quoted { 0 } else { i32::from("([{".contains(c)) - i32::from(")]}".contains(c)) };
        depth == 0 && !is_quoted && (c.is_whitespace() || "?+*/%<>=!&|".contains(c))
    });
    if has_an_operator { format!("({expression})") } else { expression.to_owned() }
}
