//! Symbols: values that code names and does not give, such as `var.project` with no value.
//!
//! A symbol stands in a text as `‹var.project›`. So a scope, a role or a member can have one in it, and is read by the same
//! provider and judged by the same rules as any other. Two texts with the same symbols in the same places are equal.

use super::digest;

const OPEN: char = '‹';
const CLOSE: char = '›';
const UNKNOWN: &str = "‹unknown ";
/// The first words of the names that are no resource's.
const NOT_RESOURCES: [&str; 6] = ["var", "data", "local", "provider", "dependency", "ephemeral"];
/// An attribute of one of these names is a text that is never empty, and that tells one object from another.
#[rustfmt::skip]
pub const NAMING_ATTRIBUTES: [&str; 16] = [
    "id", "name", "email", "member", "number", "project_id", "folder_id", "object_id", "principal_id", "key_id",
    "unique_id", "self_link", "url", "bucket", "hex", "dec",
];

/// How a symbol stands in a text. It has nothing that a cloud would split a name at, or spell in another case.
pub fn written(name: &str) -> String {
    let name = name.replace('"', "");
    let is_plain = |c: char| c.is_ascii_lowercase() || c.is_ascii_digit() || "_-.[]()# ".contains(c);
    if name.chars().all(is_plain) {
        return format!("{OPEN}{name}{CLOSE}");
    }
    let plain: String = name.to_lowercase().chars().map(|c| if is_plain(c) { c } else { '_' }).collect();
    format!("{OPEN}{plain}#{}{CLOSE}", &digest(&name)[..6])
}

/// How a value that is not known at all stands in a text. The number keeps it from being equal to any other.
pub fn unknown(number: usize) -> String {
    format!("{UNKNOWN}{number}{CLOSE}")
}

/// The name of a symbol that means something else in another root module. `root` is empty where there is only one.
pub fn in_root(name: &str, root: &str) -> String {
    if root.is_empty() { name.to_owned() } else { format!("{name} in {root}") }
}

/// Undoes `in_root`.
pub fn name_and_root(name: &str) -> (&str, &str) {
    name.split_once(" in ").filter(|_| !name.contains('(')).unwrap_or((name, ""))
}

pub fn is_in(text: &str) -> bool {
    text.contains(OPEN)
}

pub fn has_unknown(text: &str) -> bool {
    text.contains(UNKNOWN)
}

pub fn names_in(text: &str) -> impl Iterator<Item = &str> {
    text.split(OPEN).skip(1).filter_map(|rest| Some(rest.split_once(CLOSE)?.0))
}

/// `var.a` for `lower(var.a)#1234`.
pub fn underlying(name: &str) -> &str {
    let inner = name.rsplit('(').next().unwrap_or(name);
    inner.split(')').next().unwrap_or(inner)
}

/// Whether it names a managed resource's object, as `module.a.google_project.b.number` does.
pub fn is_of_a_resource(name: &str) -> bool {
    type_and_attribute(name).is_some()
}

fn type_and_attribute(name: &str) -> Option<(&str, &str)> {
    let address = name_and_root(name).0.split('#').next().filter(|address| !address.contains('('))?;
    let words: Vec<_> = address.split('.').collect();
    let r#type = words.chunks(2).find(|pair| pair[0] != "module")?[0];
    let attribute = words.last().filter(|attribute| NAMING_ATTRIBUTES.contains(attribute))?;
    (!NOT_RESOURCES.contains(&r#type)).then_some((r#type, attribute))
}

/// False only if the two texts differ whatever their symbols stand for.
pub fn may_be_same(one: &str, other: &str) -> bool {
    if one == other || !(is_in(one) || is_in(other)) {
        return one == other;
    }
    let (one, other) = (pieces(one), pieces(other));
    let (mut one, mut other) = (&one[..], &other[..]);
    while let ([a, rest @ ..], [b, others @ ..]) = (one, other)
        && a == b
    {
        (one, other) = (rest, others);
    }
    while let ([rest @ .., a], [others @ .., b]) = (one, other)
        && a == b
    {
        (one, other) = (rest, others);
    }
    let is_symbol = |piece: Option<&&str>| piece.is_some_and(|piece| is_in(piece));
    match (one, other) {
        ([a], [b]) if !a.contains('(') && !b.contains('(') && are_of_two_objects(a, b) => false,
        // A resource's name is never empty.
        ([], rest) | (rest, []) => rest.iter().all(|piece| names_in(piece).any(|name| !is_of_a_resource(name))),
        _ => (is_symbol(one.first()) || is_symbol(other.first())) && (is_symbol(one.last()) || is_symbol(other.last())),
    }
}

/// Whether the two are made from the names of two resources of one type.
pub fn are_of_two_objects(one: &str, other: &str) -> bool {
    let mut pairs = names_in(one).map(underlying).zip(names_in(other).map(underlying));
    pairs.any(|(one, other)| {
        one != other && type_and_attribute(one).is_some_and(|own| Some(own) == type_and_attribute(other))
    })
}

/// Each symbol whole, and each other character by itself.
fn pieces(mut text: &str) -> Vec<&str> {
    let mut pieces = Vec::new();
    while let Some(first) = text.chars().next() {
        let end = text.find(CLOSE).filter(|_| first == OPEN).map_or(first.len_utf8(), |at| at + CLOSE.len_utf8());
        pieces.push(&text[..end]);
        text = &text[end..];
    }
    pieces
}

#[cfg(test)]
mod tests {
    use super::{may_be_same, written};

    #[test]
    fn texts_differ_only_where_no_value_could_make_them_equal() {
        for (one, other, may) in [
            ("p/‹var.a›", "p/‹var.b›", true),
            ("p/‹var.a›", "p/shop", true),
            ("p/‹var.a›-dev", "p/‹var.b›-prod", false),
            ("p/‹var.a›-dev", "p/‹var.a›", false),
            ("p/dev-‹var.a›", "p/prod-‹var.a›", false),
            ("user:‹var.a›", "group:ops", false),
            ("‹google_project.a.number›", "‹google_project.b.number›", false),
            ("‹google_project.a.number›", "‹google_project.a.project_id›", true),
            ("‹data.google_project.a.number›", "‹data.google_project.b.number›", true),
            ("‹google_project.a.number›", "", false),
            ("‹var.a›", "", true),
        ] {
            assert_eq!((may_be_same(one, other), may_be_same(other, one)), (may, may), "{one} and {other}");
        }
    }

    #[test]
    fn names_that_differ_only_in_what_is_replaced_stay_apart() {
        assert_ne!(written(r#"t.n["A"].id"#), written(r#"t.n["a"].id"#));
        assert_ne!(written(r#"t.n["a/b"].id"#), written(r#"t.n["a:b"].id"#));
    }
}
