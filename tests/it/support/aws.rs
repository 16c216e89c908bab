//! A stand-in for AWS, holding the `aws` part of a recording's `cloud.json`. Signatures are not checked.

use std::collections::HashMap;

use percent_encoding::{NON_ALPHANUMERIC, utf8_percent_encode};
use serde_json::{Value, json};

use super::{Reply, Request};

pub const ACCOUNT: &str = "111122223333";

/// The key's id, the region and the service that a request is signed for. An assumed role's key is its account.
pub fn signed_for(request: &Request) -> Option<[&str; 3]> {
    let parts: Vec<_> = request.header("authorization").split_once("Credential=")?.1.split('/').collect();
    Some([parts[0], parts[2], parts[3]])
}

pub fn form(request: &Request) -> HashMap<String, String> {
    serde_urlencoded::from_str(&request.body).unwrap_or_default()
}

pub fn error(status: u16, code: &str, message: &str) -> Reply {
    Reply::new(
        status,
        format!("<ErrorResponse><Error><Code>{code}</Code><Message>{message}</Message></Error></ErrorResponse>"),
    )
}

pub fn answer(held: &Value, log: Option<&Vec<Value>>, request: &Request) -> Reply {
    let ([key, region, service], form) = (signed_for(request).unwrap(), form(request));
    let account = if key.parse::<u64>().is_ok() { key } else { ACCOUNT };
    let partition = if region.starts_with("us-gov") { "aws-us-gov" } else { "aws" };
    let result = match (service, form.get("Action").map_or("", String::as_str)) {
        ("cloudtrail", _) => return events(log, account, &request.json()),
        ("s3", _) => {
            let policy = held["buckets"][request.path.trim_matches('/')].as_str();
            return policy.map_or(error(404, "NoSuchBucketPolicy", ""), |policy| Reply::new(200, policy));
        }
        (_, "GetCallerIdentity") => format!("<Arn>arn:{partition}:iam::{account}:user/{key}</Arn>"),
        (_, "AssumeRole") => format!(
            "<Credentials><AccessKeyId>{}</AccessKeyId><SecretAccessKey>assumed-secret</SecretAccessKey>\
             <SessionToken>assumed-token</SessionToken><Expiration>2099-01-01T00:00:00Z</Expiration></Credentials>",
            form["RoleArn"].split(':').nth(4).unwrap()
        ),
        (_, "GetAccountAuthorizationDetails") => {
            details(held, account, form.get("Marker").map_or(0, |at| at[1..].parse().unwrap()))
        }
        _ => return error(400, "InvalidAction", "not a read"),
    };
    Reply::new(200, format!("<{0}Response><{0}Result>{result}</{0}Result></{0}Response>", form["Action"]))
}

/// One to a page.
fn details(held: &Value, account: &str, start: usize) -> String {
    let own: Vec<_> =
        held["entities"].as_object().into_iter().flatten().filter(|(key, _)| key.starts_with(account)).collect();
    let Some((_, entity)) = own.get(start) else { return "<IsTruncated>false</IsTruncated><RoleDetailList/>".into() };
    let tag = |name: &str, inner: &str| format!("<{name}>{inner}</{name}>");
    let encoded = |text: &Value| utf8_percent_encode(text.as_str().unwrap(), NON_ALPHANUMERIC).to_string();
    let items = |name: &str| entity[name].as_array().into_iter().flatten().map(|item| item.as_str().unwrap());
    let inline = entity["inline"].as_object().into_iter().flatten();
    let inline =
        inline.map(|(name, text)| tag("member", &(tag("PolicyName", name) + &tag("PolicyDocument", &encoded(text)))));
    let tags = entity["tags"].as_object().into_iter().flatten();
    let tags = tags.map(|(key, value)| tag("member", &(tag("Key", key) + &tag("Value", value.as_str().unwrap()))));
    let boundary =
        entity["boundary"].as_str().map(|arn| tag("PermissionsBoundary", &tag("PermissionsBoundaryArn", arn)));
    let kind = entity["kind"].as_str().unwrap();
    let parts = [
        tag("Arn", entity["arn"].as_str().unwrap()),
        if kind == "Role" { tag("AssumeRolePolicyDocument", &encoded(&entity["trust"])) } else { String::new() },
        tag(&format!("{kind}PolicyList"), &inline.collect::<String>()),
        tag(
            "AttachedManagedPolicies",
            &items("attached").map(|arn| tag("member", &tag("PolicyArn", arn))).collect::<String>(),
        ),
        tag("Tags", &tags.collect::<String>()),
        boundary.unwrap_or_default(),
        tag("GroupList", &items("groups").map(|name| tag("member", name)).collect::<String>()),
    ];
    let list = tag(&format!("{kind}DetailList"), &tag("member", &parts.concat()));
    format!("<IsTruncated>true</IsTruncated><Marker>+{}</Marker>{list}", start + 1)
}

/// Newest first.
fn events(log: Option<&Vec<Value>>, account: &str, lookup: &Value) -> Reply {
    let Some(log) = log else {
        return Reply::new(400, json!({"__type": "AccessDeniedException", "Message": "not allowed"}));
    };
    let wanted = &lookup["LookupAttributes"][0]["AttributeValue"];
    let own = log.iter().rev().filter(|event| event["recipientAccountId"] == account);
    let own = own.filter(|event| event["eventSource"] == *wanted || event["eventName"] == *wanted);
    let events: Vec<_> = own.map(|event| json!({"CloudTrailEvent": event.to_string()})).collect();
    let start = lookup["NextToken"].as_str().map_or(0, |token| token.parse().unwrap());
    let next = (start + 50 < events.len()).then(|| (start + 50).to_string());
    Reply::new(200, json!({"Events": events.iter().skip(start).take(50).collect::<Vec<_>>(), "NextToken": next}))
}
