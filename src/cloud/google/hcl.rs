//! Writes an `_iam_member` or an `_iam_binding`.

use std::collections::BTreeSet;

use super::claims::IamType;
use crate::model::{Address, Claim, ClaimKind, Grant};
use crate::terraform::{aligned, quoted, quoted_list, resource_block};

/// The grants share a role and a condition. A whole policy is not written, as its `policy_data` is built elsewhere.
pub fn write(address: &Address, like: &Claim, grants: &BTreeSet<&Grant>) -> Option<String> {
    let first = grants.first()?;
    let members = match IamType::of(address.type_and_name().0)?.kind {
        ClaimKind::Member => ("member", quoted(first.member.as_str())),
        ClaimKind::Binding => ("members", quoted_list(grants.iter().map(|grant| grant.member.as_str()))),
        ClaimKind::Policy | ClaimKind::Exclusive | ClaimKind::Document | ClaimKind::Remove => return None,
    };
    Some(resource(address, like, first, members))
}

fn resource(address: &Address, owner: &Claim, grant: &Grant, members: (&str, String)) -> String {
    let mut arguments =
        Vec::from_iter(owner.spelling.iter().flat_map(|spelling| &spelling.target).map(|(name, value)| {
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
    resource_block(address, owner, arguments, &condition.unwrap_or_default())
}
