//! Writes the resources of a fix.

use std::collections::BTreeSet;

use serde::Serialize;

use super::document::{Document, is_whole};
use super::names::{INLINE, MANAGED, Principal};
use super::permission_set::Policies;
use super::types::AwsType;
use crate::model::{Address, Claim, Condition, Grant};
use crate::terraform::{quoted, quoted_list, resource_block};

pub fn member_type(grant: &Grant) -> Option<String> {
    let (principal, _) = Principal::of(&grant.member)?;
    match grant.role.class() {
        MANAGED => Some(format!("aws_iam_{principal}_policy_attachment")),
        INLINE => Some(format!("aws_iam_{principal}_policy")),
        "group" => Some("aws_iam_user_group_membership".into()),
        _ => None,
    }
}

/// An object's block has much beside its grants, so it is never written anew.
pub fn write(address: &Address, like: &Claim, grants: &BTreeSet<&Grant>) -> Option<String> {
    let first = grants.first()?;
    let target = || like.spelling.iter().flat_map(|spelling| &spelling.target);
    let as_spelled = |last: Vec<(&'static str, String)>| {
        Vec::from_iter(target().map(|(name, value)| (name.as_str(), quoted(value))).chain(last))
    };
    let names = |kind| {
        let all = grants.iter().filter_map(|grant| Principal::of(&grant.member));
        Vec::from_iter(all.filter(|(principal, _)| *principal == kind).map(|(_, name)| name))
    };
    let holder = || Some(holder_argument(Principal::of(&first.member)?));
    let arguments = match AwsType::of(address.type_and_name().0)? {
        AwsType::Attachment(_) => vec![holder()?, ("policy_arn", quoted(first.role.as_str()))],
        AwsType::UserGroupMembership => {
            // The provider minds the letter case of the group's name, which the role has lost.
            let (_, group) = target().find(|(name, _)| *name == "group")?;
            vec![holder()?, ("groups", format!("[{}]", quoted(group)))]
        }
        AwsType::Inline(_) => {
            let name = first.role.as_str().split_once('/')?.1;
            vec![("name", quoted(name)), holder()?, ("policy", encoded(first.document()?)?)]
        }
        AwsType::ResourcePolicy(_) => as_spelled(vec![("policy", encoded(first.document()?)?)]),
        AwsType::SetInline => as_spelled(vec![("inline_policy", encoded(first.document()?)?)]),
        AwsType::GroupMembership => as_spelled(vec![("users", quoted_list(names(Principal::User)))]),
        AwsType::PolicyAttachment => {
            let lists = ["roles", "users", "groups"].into_iter().zip(Principal::ALL.map(names));
            as_spelled(
                lists.filter(|(_, names)| !names.is_empty()).map(|(list, names)| (list, quoted_list(names))).collect(),
            )
        }
        AwsType::ExclusiveAttachments(_) => {
            as_spelled(vec![("policy_arns", quoted_list(grants.iter().map(|grant| grant.role.as_str())))])
        }
        AwsType::ExclusiveInline(_) => {
            let roles: BTreeSet<_> = grants.iter().map(|grant| &grant.role).chain(&like.spares).collect();
            let names = roles.into_iter().filter_map(|role| Some(role.as_str().split_once('/')?.1));
            as_spelled(vec![("policy_names", quoted_list(names))])
        }
        AwsType::SetExclusive(Policies::Managed) => {
            as_spelled(vec![("managed_policy_arns", quoted_list(grants.iter().map(|grant| grant.role.as_str())))])
        }
        AwsType::Role | AwsType::Policy | AwsType::Parent(_) => return None,
        AwsType::LambdaPermission | AwsType::LakeSettings | AwsType::SetAttachment(_) | AwsType::SetExclusive(_) => {
            return None;
        }
    };
    Some(resource_block(address, like, arguments, ""))
}

fn holder_argument((principal, name): (Principal, &str)) -> (&'static str, String) {
    (principal.into(), quoted(name))
}

fn encoded(document: &Condition) -> Option<String> {
    as_argument(&Document::of(document).filter(|_| is_whole(document))?)
}

/// JSON is HCL too, once its texts cannot be taken for templates.
pub fn as_argument(document: &impl Serialize) -> Option<String> {
    let json = serde_json::to_string_pretty(document).ok()?;
    let hcl = json.replace("${", "$${").replace("%{", "%%{").replace("\": ", "\" : ");
    // A text with a quote in it, or with an escape that HCL lacks, is safe only as one string.
    Some(if json.contains('\\') {
        quoted(&serde_json::to_string(document).ok()?)
    } else {
        format!("jsonencode({})", hcl.replace('\n', "\n  "))
    })
}
