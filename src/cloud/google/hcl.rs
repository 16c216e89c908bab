//! Writes an `_iam_member`, an `_iam_binding` or an `_iam_audit_config`.

use std::collections::BTreeSet;

use super::claims::IamType;
use super::{audit_config, dataset};
use crate::model::{Address, Claim, ClaimKind, Condition, Grant};
use crate::terraform::{inner_block, quoted, quoted_list, resource_block};

/// The grants share a role and a condition. A whole policy is not written, as its `policy_data` is built elsewhere.
pub fn write(address: &Address, like: &Claim, grants: &BTreeSet<&Grant>) -> Option<String> {
    let (first, r#type) = (grants.first()?, address.type_and_name().0);
    let mut arguments =
        Vec::from_iter(like.spelling.iter().flat_map(|spelling| &spelling.target).map(|(name, value)| {
            // The provider puts these in front when it stores a value.
            (name.as_str(), quoted(value.strip_prefix("b/").or(value.strip_prefix("v1/")).unwrap_or(value)))
        }));
    // One that exists is not written anew, as that would lose its exempted members.
    if let Some(service) = audit_config::service_of(first).filter(|_| *address != like.address) {
        arguments.push(("service", quoted(service)));
        let logs =
            grants.iter().map(|grant| inner_block("audit_log_config", &[("log_type", quoted(grant.member.as_str()))]));
        return Some(resource_block(address, like, arguments, &logs.collect::<String>()));
    }
    let is_dataset = r#type.starts_with("google_bigquery_dataset_");
    let spelled =
        |grant: &&Grant| if is_dataset { dataset::in_iam_resource(&grant.member) } else { grant.member.to_string() };
    let members = match IamType::of(r#type)?.kind {
        ClaimKind::Member => ("member", quoted(&spelled(first))),
        ClaimKind::Binding => {
            ("members", quoted_list(grants.iter().map(spelled).collect::<Vec<_>>().iter().map(String::as_str)))
        }
        ClaimKind::Policy | ClaimKind::Exclusive | ClaimKind::Document | ClaimKind::Remove => return None,
    };
    arguments.extend([("role", quoted(first.role.as_str())), members]);
    Some(resource_block(address, like, arguments, &first.condition.as_deref().map(condition_block).unwrap_or_default()))
}

pub fn condition_block(Condition { title, description, expression, .. }: &Condition) -> String {
    let texts = [("title", title), ("description", description), ("expression", expression)];
    let texts: Vec<_> =
        texts.into_iter().filter(|(_, text)| !text.is_empty()).map(|(name, text)| (name, quoted(text))).collect();
    inner_block("condition", &texts)
}
