//! The command that grants what a refusal shows to be missing. `$FLAPWATCH` stands for flapwatch's identity.

use crate::backend::{Place, Service};
use crate::model::Scope;
use crate::net::Failure;
use crate::report::shell;

fn is_refusal(failure: &Failure) -> bool {
    failure.is(401) || failure.is(403)
}

pub fn state(place: &Place, failure: &Failure) -> Option<String> {
    match place {
        Place::Hcp(workspace) if is_refusal(failure) || failure.is(404) => {
            Some(format!("set {} to a team token that may read state versions", workspace.token_variable()))
        }
        _ if !is_refusal(failure) => None,
        Place::Object(..)
            if failure.is(401)
                || ["InvalidAccessKeyId", "Signature", "Expired", "AuthenticationFailed"]
                    .iter()
                    .any(|code| failure.message.contains(code)) =>
        {
            Some("the credentials were refused; renew them".into())
        }
        Place::Http(_) => {
            Some("check `username` and `password_env` in this [[state]]; GitLab needs the Developer role".into())
        }
        Place::Object(bucket, _) => Some(match (&bucket.service, &bucket.name) {
            (Service::Gcs, name) => {
                format!(
                    "gcloud storage buckets add-iam-policy-binding gs://{name} --member=\"$FLAPWATCH\" \
                     --role=roles/storage.objectViewer"
                )
            }
            (Service::S3 { .. }, name) => format!(
                "aws iam put-role-policy --role-name \"$FLAPWATCH\" --policy-name read-{name} --policy-document \
                 '{{\"Version\":\"2012-10-17\",\"Statement\":[{{\"Effect\":\"Allow\",\"Action\":[\"s3:GetObject\",\"s3:ListBucket\"],\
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

pub fn scope(scope: &Scope, failure: &Failure) -> Option<String> {
    let Some((host, path)) = scope.host_and_path() else { return azure(scope.as_str(), failure) };
    let target = if host.starts_with("storage.") { format!("buckets/{path}") } else { path.to_owned() };
    google(host, &target, "roles/iam.securityReviewer", failure)
}

pub fn discovery(root: &str, failure: &Failure) -> Option<String> {
    google("cloudresourcemanager.googleapis.com", root, "roles/browser", failure)
}

pub fn log(log: &str, failure: &Failure) -> Option<String> {
    if log.starts_with('/') {
        azure(log, failure)
    } else {
        google("logging.googleapis.com", log, "roles/iam.securityReviewer", failure)
    }
}

fn azure(scope: &str, failure: &Failure) -> Option<String> {
    failure
        .is(403)
        .then(|| format!("az role assignment create --assignee \"$FLAPWATCH\" --role Reader --scope {}", shell(scope)))
}

fn google(api: &str, target: &str, role: &str, failure: &Failure) -> Option<String> {
    if failure.message.contains("SERVICE_DISABLED") {
        return Some(format!("gcloud services enable {} --project=PROJECT_NAMED_ABOVE", shell(api)));
    }
    let mut parts = target.split('/');
    let (group, name) = match (parts.next()?, parts.next().filter(|_| failure.is(403))?) {
        ("folders", number) => ("resource-manager folders", number.to_owned()),
        ("buckets", bucket) => ("storage buckets", format!("gs://{bucket}")),
        ("billingAccounts", id) => ("billing accounts", id.to_owned()),
        (group @ ("projects" | "organizations"), name) => (group, name.to_owned()),
        // The name does not tell which project or organization holds the object.
        _ => return None,
    };
    Some(format!("gcloud {group} add-iam-policy-binding {} --member=\"$FLAPWATCH\" --role={role}", shell(&name)))
}
