//! The resource types of the `aws` provider that grant something.

use super::names::Principal;
use super::permission_set::{Policies, REFERENCES};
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
    LambdaPermission,
    LakeSettings,
    /// These three are about an Identity Center permission set.
    SetInline,
    SetAttachment(Policies),
    SetExclusive(Policies),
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
        Some(match r#type {
            "aws_lambda_permission" => Self::LambdaPermission,
            "aws_lakeformation_data_lake_settings" => Self::LakeSettings,
            "aws_ssoadmin_permission_set_inline_policy" => Self::SetInline,
            "aws_ssoadmin_managed_policy_attachment" => Self::SetAttachment(Policies::Managed),
            "aws_ssoadmin_customer_managed_policy_attachment" => Self::SetAttachment(Policies::CustomerManaged),
            "aws_ssoadmin_managed_policy_attachments_exclusive" => Self::SetExclusive(Policies::Managed),
            "aws_ssoadmin_customer_managed_policy_attachments_exclusive" => {
                Self::SetExclusive(Policies::CustomerManaged)
            }
            _ => return Self::of_iam_or_a_policy(r#type),
        })
    }

    /// Whether flapwatch reads what it grants from the cloud too.
    pub fn is_read(self) -> bool {
        match self {
            Self::ResourcePolicy(service) => service == Service::S3,
            Self::LambdaPermission
            | Self::LakeSettings
            | Self::SetInline
            | Self::SetAttachment(_)
            | Self::SetExclusive(_) => false,
            _ => true,
        }
    }

    fn of_iam_or_a_policy(r#type: &str) -> Option<Self> {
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

    /// A document can hold a secret, so little of the text of a block that has one is kept.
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
            secret_keys: Some(&super::document::SECRET_KEYS),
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
            Self::LambdaPermission => &GrantingType {
                identity: &[
                    "function_name",
                    "qualifier",
                    "statement_id",
                    "action",
                    "principal",
                    "source_arn",
                    "source_account",
                    "principal_org_id",
                    "function_url_auth_type",
                    "region",
                ],
                is_generic: true,
                // Its key is often a made-up name for the caller, and rightly so.
                holds_several: true,
                ..SINGLE
            },
            Self::LakeSettings => &GrantingType {
                identity: &["catalog_id", "region"],
                lists: &[("admins", LIST), ("read_only_admins", LIST)],
                quoted_in_advice: &["admins", "read_only_admins"],
                ..OWNER
            },
            Self::SetInline => {
                &GrantingType { identity: &["permission_set_arn"], lists: &[("inline_policy", TEXT)], ..DOCUMENT }
            }
            Self::SetAttachment(_) => {
                &GrantingType { identity: &["permission_set_arn", "managed_policy_arn", REFERENCES], ..SINGLE }
            }
            Self::SetExclusive(_) => &GrantingType {
                identity: &["permission_set_arn"],
                lists: &[("managed_policy_arns", LIST), (REFERENCES, LIST)],
                quoted_in_advice: &["managed_policy_arns"],
                blocks: &[REFERENCES],
                ..OWNER
            },
            Self::Role => &GrantingType {
                lists: &[("assume_role_policy", TEXT), ("managed_policy_arns", LIST), ("inline_policy", LIST)],
                blocks: &["inline_policy"],
                is_object: true,
                ..DOCUMENT
            },
        }
    }
}
