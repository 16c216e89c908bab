//! The resource types of the `aws` provider that grant something.

use super::names::Principal;
use crate::model::GrantingType;

const LIST: &str = "[]";
const TEXT: &str = r#""""#;

#[derive(Clone, Copy, PartialEq)]
pub enum AwsType {
    /// `aws_iam_role_policy_attachment` and its like.
    Attachment(Principal),
    /// `aws_iam_policy_attachment`
    PolicyAttachment,
    UserGroupMembership,
    GroupMembership,
    ExclusiveAttachments(Principal),
    ExclusiveInline(Principal),
    Inline(Principal),
    Role,
    Policy,
    /// Such as `aws_s3_bucket_policy`.
    ResourcePolicy(Service),
    /// Such as `aws_s3_bucket`, whose `policy` may only mirror the cloud.
    Parent(Service),
}

#[derive(Clone, Copy, PartialEq)]
pub enum Service {
    S3,
    Sqs,
    Sns,
    Kms,
    Ecr,
    SecretsManager,
}

impl AwsType {
    pub fn of(r#type: &str) -> Option<Self> {
        let Some(iam) = r#type.strip_prefix("aws_iam_") else {
            let parent = r#type.strip_suffix("_policy");
            let service = match parent.unwrap_or(r#type) {
                "aws_s3_bucket" => Service::S3,
                "aws_sqs_queue" => Service::Sqs,
                "aws_sns_topic" => Service::Sns,
                "aws_kms_key" => Service::Kms,
                "aws_ecr_repository" if parent.is_some() => Service::Ecr,
                "aws_secretsmanager_secret" => Service::SecretsManager,
                _ => return None,
            };
            return Some(if parent.is_some() { Self::ResourcePolicy(service) } else { Self::Parent(service) });
        };
        Some(match iam.split_once('_').unwrap_or((iam, "")) {
            ("role", "") => Self::Role,
            ("policy", "") => Self::Policy,
            ("policy", "attachment") => Self::PolicyAttachment,
            ("user", "group_membership") => Self::UserGroupMembership,
            ("group", "membership") => Self::GroupMembership,
            (principal, "policy_attachment") => Self::Attachment(principal.parse().ok()?),
            (principal, "policy_attachments_exclusive") => Self::ExclusiveAttachments(principal.parse().ok()?),
            (principal, "policies_exclusive") => Self::ExclusiveInline(principal.parse().ok()?),
            (principal, "policy") => Self::Inline(principal.parse().ok()?),
            _ => return None,
        })
    }

    /// A document can hold a secret, so the text of a block that has one is not kept.
    pub fn granting_type(self) -> &'static GrantingType {
        const SINGLE: GrantingType = GrantingType {
            identity: &["role", "user", "group", "policy_arn", "role_name", "user_name", "group_name"],
            is_rest_incidental: true,
            ..GrantingType::PLAIN
        };
        const OWNER: GrantingType = GrantingType {
            lists: &[("roles", LIST), ("users", LIST), ("groups", LIST), ("policy_arns", LIST), ("policy_names", LIST)],
            quoted_in_advice: &["roles", "users", "groups", "policy_arns", "policy_names"],
            holds_several: true,
            ..SINGLE
        };
        const DOCUMENT: GrantingType = GrantingType {
            identity: &[
                "name",
                "role",
                "user",
                "group",
                "bucket",
                "queue_url",
                "arn",
                "key_id",
                "repository",
                "secret_arn",
            ],
            lists: &[("policy", TEXT)],
            is_generic: true,
            ..SINGLE
        };
        match self {
            Self::Attachment(_) => &SINGLE,
            Self::PolicyAttachment
            | Self::UserGroupMembership
            | Self::GroupMembership
            | Self::ExclusiveAttachments(_)
            | Self::ExclusiveInline(_) => &OWNER,
            Self::Inline(_) | Self::ResourcePolicy(_) => &DOCUMENT,
            Self::Policy | Self::Parent(_) => &GrantingType { is_object: true, ..DOCUMENT },
            Self::Role => &GrantingType {
                lists: &[("assume_role_policy", TEXT), ("managed_policy_arns", LIST), ("inline_policy", LIST)],
                blocks: &["inline_policy"],
                is_object: true,
                ..DOCUMENT
            },
        }
    }
}
