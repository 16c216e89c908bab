//! The command that grants what a refusal shows to be missing. `$FLAPWATCH` stands for flapwatch's identity.

use super::{Place, Service};
use crate::model::FailureKind;
use crate::net::Failure;

/// Buckets answer these with a 403, as they do a missing permission.
const BAD_CREDENTIALS: [&str; 4] =
    ["InvalidAccessKeyId", "SignatureDoesNotMatch", "ExpiredToken", "AuthenticationFailed"];

fn is_refusal(failure: &Failure) -> bool {
    failure.kind == FailureKind::Unauthenticated || failure.kind == FailureKind::Refused
}

pub fn remedy(place: &Place, failure: &Failure) -> Option<String> {
    match place {
        Place::Hcp(workspace) if is_refusal(failure) || failure.has_status(404) => {
            Some(format!("set {} to a team token that may read state versions", workspace.token_variable()))
        }
        _ if !is_refusal(failure) => None,
        Place::Object(..)
            if failure.kind == FailureKind::Unauthenticated
                || BAD_CREDENTIALS.iter().any(|code| failure.has_code(code)) =>
        {
            Some("the credentials were refused; renew them".into())
        }
        Place::Http(_) => Some(
            "check `username` and `password_env` in this [[state]], or TF_HTTP_USERNAME and TF_HTTP_PASSWORD for a \
                  [[repository]]; GitLab needs the Developer role"
                .into(),
        ),
        Place::Object(bucket, _) => Some(match (&bucket.service, &bucket.name) {
            (Service::Gcs, name) => {
                format!(
                    "gcloud storage buckets add-iam-policy-binding gs://{name} --member=\"$FLAPWATCH\" \
                     --role=roles/storage.objectViewer"
                )
            }
            (Service::S3 { .. }, name) => format!(
                "aws iam put-role-policy --role-name \"$FLAPWATCH\" --policy-name read-{name} --policy-document \
                 '{{\"Version\":\"2012-10-17\",\"Statement\":[{{\"Effect\":\"Allow\",\"Action\":[\"s3:GetObject\",\"s3:GetObjectVersion\",\
                 \"s3:ListBucket\",\"s3:ListBucketVersions\"],\
                 \"Resource\":[\"arn:aws:s3:::{name}\",\"arn:aws:s3:::{name}/*\"]}}]}}'"
            ),
            (Service::Azure { account }, _) => format!(
                "az role assignment create --assignee \"$FLAPWATCH\" --role 'Storage Blob Data Reader' \
                 --scope \"$(az storage account show --name {account} --query id --output tsv)\""
            ),
        }),
        _ => None,
    }
}

/// What a refusal of a state's old versions shows to be missing.
pub fn versions_need(place: &Place, failure: &Failure) -> Option<&'static str> {
    match place {
        Place::Hcp(_) if is_refusal(failure) || failure.has_status(404) => Some("a token that may read state versions"),
        _ if !is_refusal(failure) => None,
        Place::Http(_) => Some("an access token with `read_api` and the Developer role, and not a job's token"),
        Place::Object(bucket, _) => Some(match bucket.service {
            Service::Gcs => "storage.objects.list and storage.objects.get",
            Service::S3 { .. } => "s3:ListBucketVersions and s3:GetObjectVersion",
            Service::Azure { .. } => "Storage Blob Data Reader",
        }),
        _ => None,
    }
}
