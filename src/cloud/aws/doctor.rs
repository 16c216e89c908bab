//! The command that grants what a refusal shows to be missing.

use serde_json::json;

use super::identity_center;
use super::names::Arn;
use crate::cloud::Access;
use crate::model::FailureKind;
use crate::net::Failure;
use crate::terraform::shell;

pub fn remedy(access: Access, failure: &Failure) -> Option<String> {
    match failure.kind {
        FailureKind::Unauthenticated => Some("the credentials were refused; renew them".into()),
        // Without a status, it is STS that refused.
        FailureKind::Refused if failure.status.is_none() && failure.message.contains("sts:TagSession") => Some(
            "allow sts:TagSession for $FLAPWATCH and in that role's trust policy, as deploy/terraform/aws does".into(),
        ),
        FailureKind::Refused if failure.status.is_none() => Some(
            "apply deploy/terraform/aws in that account, allow $FLAPWATCH sts:AssumeRole on its role, and set \
             `external_id` in [aws] if that role asks for one"
                .into(),
        ),
        FailureKind::Refused => Some(match access {
            Access::Policy(scope) if identity_center::is_its_scope(&Arn::of(scope)?) => {
                allow_all("identity-center", &identity_center::ACTIONS)
                    + "  # in the account that manages Identity Center"
            }
            Access::Policy(scope) if Arn::of(scope)?.is_directory_bucket() => allow("s3express:GetBucketPolicy"),
            Access::Policy(scope) if Arn::of(scope)?.is_bucket() => allow("s3:GetBucketPolicy"),
            Access::Policy(_) | Access::Ancestry(_) => allow("iam:GetAccountAuthorizationDetails"),
            Access::Log(_) => allow("cloudtrail:LookupEvents"),
            Access::Discovery(_) => allow("organizations:ListAccounts") + "  # in the management account",
        }),
        _ => None,
    }
}

fn allow(action: &str) -> String {
    allow_all(&action.replace(':', "-"), &[action])
}

fn allow_all(name: &str, actions: &[&str]) -> String {
    let actions = if let [only] = actions { json!(only) } else { json!(actions) };
    let statement = format!(r#"{{"Effect":"Allow","Action":{actions},"Resource":"*"}}"#);
    let document = shell(&format!(r#"{{"Version":"2012-10-17","Statement":[{statement}]}}"#));
    format!("aws iam put-role-policy --role-name \"$FLAPWATCH\" --policy-name {name} --policy-document {document}")
}
