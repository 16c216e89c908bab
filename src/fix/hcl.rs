//! The blocks and commands that fixes are made of. Whatever comes from a state stays text in them.

use std::collections::BTreeSet;

use crate::model::{Address, Claim, Grant};
use crate::report::shell;
use crate::terraform::quoted;

pub fn moved(from: &Address, to: &Address) -> String {
    format!("moved {{\n  from = {from}\n  to   = {to}\n}}\n")
}

pub fn import(to: &Address, id: &str) -> String {
    format!("import {{\n  to = {to}\n  id = {}\n}}\n", quoted(id))
}

pub fn state_rm(address: &Address) -> String {
    format!("terraform state rm {}", shell(address.as_str()))
}

pub fn removed(from: &Address) -> String {
    format!("removed {{\n  from = {from}\n  lifecycle {{\n    destroy = false\n  }}\n}}\n")
}

/// A member on the same scope as an owner.
pub fn member(address: &Address, owner: &Claim, grant: &Grant) -> String {
    resource(address, owner, grant, ("member", quoted(grant.member.as_str())))
}

/// An owner, written again with these grants.
pub fn binding(owner: &Claim, grants: &BTreeSet<&Grant>) -> String {
    let members: String = grants.iter().map(|grant| format!("    {},\n", quoted(grant.member.as_str()))).collect();
    grants
        .first()
        .map(|any| resource(&owner.address, owner, any, ("members", format!("[\n{members}  ]"))))
        .unwrap_or_default()
}

fn resource(address: &Address, owner: &Claim, grant: &Grant, members: (&str, String)) -> String {
    let spelling = owner.spelling.as_deref();
    let mut arguments =
        Vec::from_iter(spelling.and_then(|spelling| spelling.provider.clone()).map(|provider| ("provider", provider)));
    arguments.extend(spelling.iter().flat_map(|spelling| &spelling.target).map(|(name, value)| {
        // The provider puts these in front when it stores a value.
        (name.as_str(), quoted(value.strip_prefix("b/").or(value.strip_prefix("v1/")).unwrap_or(value)))
    }));
    arguments.extend([("role", quoted(grant.role.as_str())), members]);
    let condition = grant.condition.as_ref().map(|condition| {
        let texts = [
            ("title", &condition.title),
            ("description", &condition.description),
            ("expression", &condition.expression),
        ];
        let texts: Vec<_> =
            texts.into_iter().filter(|(_, text)| !text.is_empty()).map(|(name, text)| (name, quoted(text))).collect();
        format!("\n  condition {{\n{}  }}\n", aligned(&texts, "    "))
    });
    let (r#type, name) = address.type_and_name();
    format!(
        "resource {} {} {{\n{}{}}}\n",
        quoted(r#type),
        quoted(name),
        aligned(&arguments, "  "),
        condition.unwrap_or_default()
    )
}

/// As `terraform fmt` has them: a value of several lines stands apart.
fn aligned(arguments: &[(&str, String)], indent: &str) -> String {
    let width =
        arguments.iter().filter(|(_, value)| !value.contains('\n')).map(|(name, _)| name.len()).max().unwrap_or(0);
    let line = |(name, value): &(&str, String)| {
        format!("{indent}{name:0$} = {value}\n", if value.contains('\n') { 0 } else { width })
    };
    arguments.iter().map(line).collect()
}
