//! A function's policy, of which each `aws_lambda_permission` writes one statement.

use serde_json::json;

use super::document::canonical;
use super::names::{Arn, STATEMENT, is_account_id, with_document};
use crate::model::{Address, Claim, ClaimKind, Member, Role, Scope, Whereabouts};
use crate::terraform::Fields;

/// Each argument with the test that Lambda makes of it. `event_source_token` is a secret, and is left out.
const TESTS: [(&str, &str, &str); 4] = [
    ("source_arn", "ArnLike", "AWS:SourceArn"),
    ("source_account", "StringEquals", "AWS:SourceAccount"),
    ("principal_org_id", "StringEquals", "aws:PrincipalOrgID"),
    ("function_url_auth_type", "StringEquals", "lambda:FunctionUrlAuthType"),
];

/// `function_name` is a name or an ARN. `qualifier` is the argument that names an alias or a version.
pub fn scope(fields: &Fields, qualifier: &str, whereabouts: &Whereabouts) -> Result<Scope, &'static str> {
    let name = fields.text("function_name").ok_or("has no function_name")?;
    let function = match [fields.text("arn"), Some(name)].into_iter().flatten().find_map(Arn::parse) {
        Some(arn) => arn.scope(),
        None => {
            let region = whereabouts.region.as_deref().ok_or("is in a region that nothing tells")?;
            Arn::scope_in(whereabouts, "lambda", region, &format!("function:{name}"))
        }
    };
    let ending = fields.text(qualifier).map(|qualifier| format!(":{qualifier}"));
    let ending = ending.filter(|ending| !function.as_str().ends_with(ending)).unwrap_or_default();
    Ok(Scope::from_canonical(&format!("{function}{ending}")))
}

/// Lambda refuses a second statement of one id, so these never overwrite each other.
pub fn permission(
    address: &Address,
    fields: &Fields,
    whereabouts: &Whereabouts,
) -> Result<(Scope, Claim), &'static str> {
    let scope = scope(fields, "qualifier", whereabouts)?;
    let principal = fields.text("principal").ok_or("has no principal")?;
    let is_an_identity = principal == "*" || is_account_id(principal) || principal.starts_with("arn:");
    let mut statement = json!({"Effect": "Allow", "Action": fields.text("action").ok_or("has no action")?});
    statement["Principal"][if is_an_identity { "AWS" } else { "Service" }] = principal.into();
    for (argument, operator, key) in TESTS {
        fields.text(argument).into_iter().for_each(|value| statement["Condition"][operator][key] = value.into());
    }
    let document = canonical(&json!({"Statement": statement}).to_string()).ok_or("is not understood")?;
    // A plan does not know the id that the provider will make up.
    let id = fields.text("statement_id").unwrap_or(address.as_str());
    let function = Member::from_canonical(Arn::of(&scope).ok_or("has no function_name")?.name());
    let grant = with_document(Role::new(&format!("{STATEMENT}/{id}")), &function, document);
    Ok((scope, Claim::new(address.clone(), ClaimKind::Member, vec![grant], None)))
}
