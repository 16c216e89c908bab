//! The `aws` provider of Terraform.

use std::collections::BTreeSet;
use std::sync::LazyLock;

use super::names::{Arn, COMMERCIAL, INLINE, Principal, account_scope, partition_in};
use super::types::{AwsType, Service};
use super::{claims, clue, document, follows, hcl, lake, lambda, permission_set, policy_document, resource_policy};
use crate::cloud::unfollowed::Table;
use crate::detect::advice::UNKNOWN_DATA_SOURCES;
use crate::model::{
    Account, Address, Attributes, Block, Claim, Clue, Compute, Condition, Grant, GrantingType, Member, Object,
    Provider, Role, Scope, Unfollowed, Whereabouts,
};
use crate::terraform::Fields;

pub struct AwsProvider;

impl Provider for AwsProvider {
    fn has_type(&self, r#type: &str) -> bool {
        r#type.starts_with("aws_") || r#type.starts_with("kubernetes_config_map")
    }

    fn granting_type(&self, r#type: &str) -> Option<&'static GrantingType> {
        AwsType::of(r#type).map(AwsType::granting_type)
    }

    fn claims(&self, address: &Address, resource: &Attributes) -> Result<Vec<(Scope, Claim)>, &'static str> {
        claims::claims(AwsType::of(resource.r#type).ok_or("grants nothing")?, address, resource)
    }

    fn unread_family<'a>(&self, r#type: &'a str) -> Option<&'a str> {
        (!AwsType::of(r#type)?.is_read()).then_some(r#type)
    }

    fn unfollowed(&self, r#type: &str) -> Option<Unfollowed> {
        static TABLE: LazyLock<Table> = LazyLock::new(|| Table::parse(include_str!("unfollowed.txt")));
        TABLE.get(r#type, self.granting_type(r#type).is_some())
    }

    fn clue(&self, resource: &Attributes, is_data_source: bool) -> Option<Clue> {
        clue::in_resource(resource, is_data_source)
    }

    fn home_arguments(&self) -> &'static [&'static str] {
        &clue::ARGUMENTS
    }

    fn clue_in_argument(&self, argument: &str, value: Option<&str>) -> Option<Clue> {
        Some(clue::in_argument(argument, value))
    }

    fn attributes_needed(&self, r#type: &str) -> &'static [&'static str] {
        match AwsType::of(r#type) {
            Some(AwsType::Role | AwsType::Policy | AwsType::Inline(_)) => &["name"],
            Some(AwsType::Parent(Service::S3)) => &["bucket"],
            Some(AwsType::Parent(_)) => &["arn"],
            Some(AwsType::LambdaPermission) => &["statement_id"],
            _ => &[],
        }
    }

    fn follows(&self, r#type: &str, attribute: &str) -> Option<&'static str> {
        follows::follows(r#type, attribute)
    }

    fn computing(&self, r#type: &str, attribute: &str) -> Option<Compute> {
        let is_it = r#type == "data.aws_iam_policy_document" && ["json", "minified_json"].contains(&attribute);
        is_it.then_some(policy_document::compute)
    }

    fn id_attribute(&self) -> &'static str {
        "arn"
    }

    fn inner_blocks(&self) -> &'static [&'static str] {
        &[
            "inline_policy",
            permission_set::REFERENCES,
            "statement",
            "principals",
            "not_principals",
            "condition",
            "assume_role",
            "assume_role_with_web_identity",
        ]
    }

    /// Every partition's name starts with the commercial one's.
    fn realm(&self, whereabouts: &Whereabouts, symbol: &str) -> String {
        match whereabouts.realm.is_some() || whereabouts.region.is_some() {
            true => partition_in(whereabouts).to_owned(),
            false => format!("{COMMERCIAL}{symbol}"),
        }
    }

    /// A principal's name is its place, as a plan does not know the ARN of a new one.
    fn object(&self, resource: &Attributes) -> Object {
        let fields = Fields::new(resource.json);
        let with_a_policy = match (resource.r#type, AwsType::of(resource.r#type)) {
            (_, Some(AwsType::Parent(service))) => Some(resource_policy::scope(service, &fields, resource.whereabouts)),
            ("aws_s3_directory_bucket", _) => Some(resource_policy::scope(Service::S3, &fields, resource.whereabouts)),
            ("aws_lambda_function" | "aws_lambda_alias", _) => {
                Some(lambda::scope(&fields, "name", resource.whereabouts))
            }
            _ => None,
        };
        if let Some(scope) = with_a_policy.map(Result::ok) {
            // A plan does not know a new function's ARN.
            let function =
                fields.text("function_name").map(|name| format!("function {name} {:?}", fields.text("name")));
            let place = function.or(scope.as_ref().map(Scope::to_string));
            return Object { deleted_scopes: Vec::from_iter(scope.clone()), scope, place, ..Object::default() };
        }
        let principal = resource.r#type.strip_prefix("aws_iam_").and_then(|kind| kind.parse::<Principal>().ok());
        let member = principal.zip(fields.text("name")).map(|(principal, name)| principal.named(name));
        let account = fields.text("arn").and_then(Arn::parse).map(|arn| account_scope(arn.partition, arn.account));
        let place = member.as_ref().map(|member| member.as_str().to_lowercase());
        Object { place, holder: account.zip(member), ..Object::default() }
    }

    /// By its ARN, as documents name it.
    fn account(&self, resource: &Attributes) -> Option<Account> {
        let fields = ["aws_iam_role", "aws_iam_user"].contains(&resource.r#type).then(|| Fields::new(resource.json))?;
        Some(Account {
            member: Member::from_canonical(fields.text("arn")?),
            unique_id: fields.text("unique_id")?.into(),
        })
    }

    fn go_together(&self, one: &Grant, other: &Grant) -> bool {
        lake::is_its_role(&one.role) && lake::is_its_role(&other.role)
    }

    fn watched_object(&self, resource: &Attributes) -> Option<Scope> {
        (AwsType::of(resource.r#type)? == AwsType::Parent(Service::S3)).then(|| self.object(resource).scope)?
    }

    /// Creating most things twice fails. For these it succeeds, and the id is the same only for the same object.
    fn must_not_be_shared(&self, r#type: &str) -> bool {
        matches!(AwsType::of(r#type), Some(AwsType::Parent(Service::S3 | Service::Sqs | Service::Sns)))
    }

    fn member_type(&self, _: &str, grant: &Grant) -> Option<String> {
        hcl::member_type(grant)
    }

    fn write(&self, address: &Address, like: &Claim, grants: &BTreeSet<&Grant>) -> Option<String> {
        hcl::write(address, like, grants)
    }

    fn merge(&self, documents: &[&Condition]) -> Option<Condition> {
        document::merge(documents)
    }

    fn renamed(&self, grant: &Grant, ending: &str) -> Option<Grant> {
        let role = (grant.role.class() == INLINE).then(|| Role::new(&format!("{}-{ending}", grant.role)))?;
        Some(Grant { role, ..grant.clone() })
    }

    fn replacement_advice(&self, _: Option<&Block>, _: &BTreeSet<&str>) -> String {
        format!("Look for `forces replacement` in a plan. {UNKNOWN_DATA_SOURCES}")
    }
}
