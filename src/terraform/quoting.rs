//! Users' text, made safe to put in HCL and in shell commands.

use std::fmt::Write;

use crate::model::is_invisible;

use crate::model::{Address, Claim};

/// An HCL string literal that stands for exactly this text.
pub fn quoted(text: &str) -> String {
    let mut literal = String::from('"');
    for c in text.chars() {
        match c {
            // With the sign that is there already, these make `$${` and `%%{`, which start no template.
            '{' if literal.ends_with('$') => literal.push_str("${"),
            '{' if literal.ends_with('%') => literal.push_str("%{"),
            '"' | '\\' | '\n' | '\r' | '\t' => literal.extend(c.escape_default()),
            c if is_invisible(c) && u32::from(c) > 0xffff => {
                let _ = write!(literal, "\\U{:08x}", u32::from(c));
            }
            c if c.is_control() || is_invisible(c) => {
                let _ = write!(literal, "\\u{:04x}", u32::from(c));
            }
            c => literal.push(c),
        }
    }
    literal + "\""
}

/// One word to a shell, whatever it holds.
pub fn shell(word: &str) -> String {
    shlex::Quoter::new().allow_nul(true).quote(word).unwrap_or_default().into_owned()
}

/// Arguments, as `terraform fmt` has them: a value of several lines stands apart.
fn aligned(arguments: &[(&str, String)], indent: &str) -> String {
    let width =
        arguments.iter().filter(|(_, value)| !value.contains('\n')).map(|(name, _)| name.len()).max().unwrap_or(0);
    let line = |(name, value): &(&str, String)| {
        format!("{indent}{name:0$} = {value}\n", if value.contains('\n') { 0 } else { width })
    };
    arguments.iter().map(line).collect()
}

/// The value of an argument at the top of a block, an item a line.
pub fn quoted_list<'a>(items: impl IntoIterator<Item = &'a str>) -> String {
    let lines: String = items.into_iter().map(|item| format!("    {},\n", quoted(item))).collect();
    if lines.is_empty() { "[]".into() } else { format!("[\n{lines}  ]") }
}

/// An inner block, to follow a resource's arguments.
pub fn inner_block(name: &str, arguments: &[(&str, String)]) -> String {
    format!("\n  {name} {{\n{}  }}\n", aligned(arguments, "    "))
}

/// A resource with the same provider as `like`. The values are HCL already, and so is `inner`, which follows them.
pub fn resource_block(address: &Address, like: &Claim, arguments: Vec<(&str, String)>, inner: &str) -> String {
    let provider = like.spelling.as_ref().and_then(|spelling| spelling.provider.clone());
    let arguments: Vec<_> = provider.map(|provider| ("provider", provider)).into_iter().chain(arguments).collect();
    plain_resource_block(address, &arguments, inner)
}

/// The same, with the default provider.
pub fn plain_resource_block(address: &Address, arguments: &[(&str, String)], inner: &str) -> String {
    let (r#type, name) = address.type_and_name();
    format!("resource {} {} {{\n{}{inner}}}\n", quoted(r#type), quoted(name), aligned(arguments, "  "))
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::{quoted, shell};
    use crate::model::Address;

    const AWKWARD: &str = r#"(["\\$%{}\[\].#'`;= \n\r\t\x01é]|a|\$\{|%\{|\["a"\]){0,10}"#;

    /// The value of `x`, if that is all that the HCL holds.
    fn only_value(hcl: &str) -> Option<hcl_edit::expr::Expression> {
        let body = hcl_edit::parser::parse_body(hcl).ok().filter(|body| body.len() == 1)?;
        Some(body.get_attribute("x")?.value.clone())
    }

    proptest! {
        #![proptest_config(ProptestConfig { cases: 2000, rng_seed: RngSeed::Fixed(1), failure_persistence: None,
            ..Default::default() })]

        #[test]
        fn any_text_stays_one_string_and_one_word(text in AWKWARD) {
            let value = only_value(&format!("x = {}\n", quoted(&text)));
            prop_assert_eq!(value.as_ref().and_then(|value| value.as_str()), Some(text.as_str()));
            prop_assert_eq!(shlex::split(&shell(&text)), Some(vec![text.clone()]));
            let address = Address::new(&format!("t.n[{}]", quoted(&text)));
            prop_assert!(address.is_well_formed());
        }

        #[test]
        fn a_well_formed_address_is_one_reference_or_no_hcl_at_all(before in AWKWARD, key in AWKWARD) {
            for address in [format!("t.n{before}"), format!("t.n[\"{key}\"]")].map(|text| Address::new(&text)) {
                let hcl = format!("x = {address}\n");
                if address.is_well_formed() && hcl_edit::parser::parse_body(&hcl).is_ok() {
                    let value = only_value(&hcl).unwrap();
                    let is_literal = |step: &hcl_edit::expr::TraversalOperator| match step {
                        hcl_edit::expr::TraversalOperator::Index(key) => key.as_str().is_some(),
                        other => matches!(other, hcl_edit::expr::TraversalOperator::GetAttr(_)),
                    };
                    prop_assert!(value.as_traversal().unwrap().operators.iter().all(|step| is_literal(step)));
                }
            }
        }
    }
}
