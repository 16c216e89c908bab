//! AWS's documents, as the rules and the answers ask about them.

use super::Document;
use super::principals::{CANONICAL_USER, is_unique_id};
use crate::cloud::aws::cloud::AwsCloud;
use crate::cloud::aws::names::{Arn, POLICY, STATEMENT, TRUST, policy_member};
use crate::model::{Cloud, Condition, Documents, Grant, Member, Reach, Rewriting, Role, Scope, Statement};

const RESPELLED: &str = "S3 rewrites a `CanonicalUser` as an ARN, so every plan shows a change; write that ARN under `AWS`. \
                         Whether the two are the same principal cannot be told";

pub struct AwsDocuments;

/// Identity policies have no principals, and are most of an account's documents.
fn with_principals(document: &Condition) -> Option<Document> {
    document.expression.contains("Principal\":").then(|| Document::of(document))?
}

impl Documents for AwsDocuments {
    fn name(&self, scope: &Scope, grant: &Grant) -> String {
        let (member, place) = (&grant.member, AwsCloud.label(scope).short);
        match grant.role.as_str().split_once('/') {
            Some((STATEMENT, name)) => format!("the statement {name} of {place}"),
            Some((_, name)) => format!("the inline policy {name} of {member} in {place}"),
            None if grant.role.as_str() == TRUST => format!("the trust policy of {member} in {place}"),
            None if AwsCloud.is_project(scope) => format!("the document of {member} in {place}"),
            None if grant.role.as_str() == POLICY => format!("the policy of {place}"),
            None => format!("the {} policy of {place}", grant.role),
        }
    }

    fn only_in(&self, one: &Condition, other: Option<&Condition>) -> Vec<Statement> {
        let Some(own) = Document::of(one) else {
            // It may allow anything, so it is never taken for one that allows nothing.
            let text = format!("what {} says, which is not understood", one.title);
            let statement =
                Statement { brief: text.clone(), text, is_deny: false, members: Vec::new(), reach: Reach::Limited };
            return Vec::from_iter((Some(one) != other).then_some(statement));
        };
        let other = other.and_then(Document::of);
        let left = own.less(other.as_ref().unwrap_or(&Document::default()));
        let mut statements = Vec::from_iter(left.iter().flat_map(|statement| statement.sentences(other.as_ref())));
        statements.sort();
        statements.dedup();
        statements
    }

    fn parts(&self, document: &Condition) -> Vec<(Member, String)> {
        let parts = with_principals(document).into_iter().flat_map(|document| document.parts());
        parts.filter_map(|(member, part)| Some((member, serde_json::to_string(&part).ok()?))).collect()
    }

    fn makes_its_holder(&self, grant: &Grant) -> bool {
        grant.role.as_str() == TRUST
    }

    fn definition_of(&self, scope: &Scope, role: &Role) -> Option<Member> {
        let policy = Arn::parse(role.as_str()).filter(|policy| policy.account != "aws")?;
        (policy.account == Arn::of(scope)?.account).then(|| policy_member(policy.resource))
    }

    fn deleted_ids(&self, document: &Condition) -> Vec<String> {
        let may_have_one = ["\"AROA", "\"AIDA"].iter().any(|start| document.expression.contains(start));
        let Some(document) = may_have_one.then(|| Document::of(document)).flatten() else { return Vec::new() };
        document.principals().into_iter().filter(|(_, name)| is_unique_id(name)).map(|(_, id)| id.to_owned()).collect()
    }

    fn without(&self, document: &Condition, home: &Scope, principal: &Member) -> Option<Condition> {
        let account = Arn::of(home)?.account;
        let is_it = |name: &str| {
            Arn::parse(name).is_some_and(|arn| arn.account == account)
                && AwsCloud.parse_member(name).as_ref() == Some(principal)
        };
        let document = document.expression.contains(account).then(|| with_principals(document))??;
        let rest = document.without(is_it);
        (rest.statements != document.statements).then(|| rest.into_condition())?
    }

    fn rewriting(&self, written: &Condition, live: &Condition) -> Option<Rewriting> {
        with_principals(written)?.rewriting_into(&with_principals(live)?)
    }

    fn why_respelled(&self, document: &Condition) -> Option<&'static str> {
        document.expression.contains(&format!("\"{CANONICAL_USER}\":")).then_some(RESPELLED)
    }
}
