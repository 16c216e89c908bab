//! Users' text, made safe to put in HCL and in shell commands.

use std::fmt::Write;

/// An HCL string literal that stands for exactly this text.
pub fn quoted(text: &str) -> String {
    let mut literal = String::from('"');
    for c in text.replace("${", "$${").replace("%{", "%%{").chars() {
        match c {
            '"' | '\\' | '\n' | '\r' | '\t' => literal.extend(c.escape_default()),
            c if c.is_control() => {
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
pub fn aligned(arguments: &[(&str, String)], indent: &str) -> String {
    let width =
        arguments.iter().filter(|(_, value)| !value.contains('\n')).map(|(name, _)| name.len()).max().unwrap_or(0);
    let line = |(name, value): &(&str, String)| {
        format!("{indent}{name:0$} = {value}\n", if value.contains('\n') { 0 } else { width })
    };
    arguments.iter().map(line).collect()
}
