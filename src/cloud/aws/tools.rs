//! The roles that AWS's own tools keep in an account.

use wildmatch::WildMatch;

use super::document::Document;
use super::names::Arn;
use crate::model::{Actor, Client, Condition, Member, Profile, Stock, Tool};

/// Stands for any account as a whole. A preset still hides the role only if that account is known.
const ACCOUNT: &str = "????????????";
/// Only AWS can set a tag that starts with `aws:`.
const STACK_TAG: &str = "aws:cloudformation:stack-name=";

struct StockRole {
    tool: Tool,
    /// This and each principal are patterns.
    name: &'static str,
    trusts: &'static [&'static str],
    may_be_admin: bool,
}

const fn admin(tool: Tool, name: &'static str, trusts: &'static [&'static str]) -> StockRole {
    StockRole { tool, name, trusts, may_be_admin: true }
}

const fn limited(tool: Tool, name: &'static str, trusts: &'static [&'static str]) -> StockRole {
    StockRole { tool, name, trusts, may_be_admin: false }
}

#[rustfmt::skip]
const ROLES: [StockRole; 21] = [
    admin(Tool::Cdk, "cdk-*-cfn-exec-role-????????????-*", &["cloudformation.amazonaws.com"]),
    limited(Tool::Cdk, "cdk-*-deploy-role-????????????-*", &[ACCOUNT]),
    limited(Tool::Cdk, "cdk-*-file-publishing-role-????????????-*", &[ACCOUNT]),
    limited(Tool::Cdk, "cdk-*-image-publishing-role-????????????-*", &[ACCOUNT]),
    limited(Tool::Cdk, "cdk-*-lookup-role-????????????-*", &[ACCOUNT]),
    admin(Tool::ControlTower, "AWSControlTowerExecution", &[ACCOUNT]),
    admin(Tool::ControlTower, "aws-controltower-AdministratorExecutionRole", &["*:role/aws-controltower-AuditAdministratorRole"]),
    limited(Tool::ControlTower, "aws-controltower-ReadOnlyExecutionRole", &["*:role/aws-controltower-AuditReadOnlyRole"]),
    limited(Tool::ControlTower, "aws-controltower-AuditAdministratorRole", &["lambda.amazonaws.com"]),
    limited(Tool::ControlTower, "aws-controltower-AuditReadOnlyRole", &["lambda.amazonaws.com"]),
    limited(Tool::ControlTower, "aws-controltower-ConfigRecorderRole", &["config.amazonaws.com"]),
    limited(Tool::ControlTower, "aws-controltower-ForwardSnsNotificationRole", &["lambda.amazonaws.com"]),
    limited(Tool::ControlTower, "AWSControlTowerAdmin", &["controltower.amazonaws.com"]),
    limited(Tool::ControlTower, "AWSControlTowerStackSetRole", &["cloudformation.amazonaws.com"]),
    limited(Tool::ControlTower, "AWSControlTowerCloudTrailRole", &["cloudtrail.amazonaws.com"]),
    limited(Tool::ControlTower, "AWSControlTowerConfigAggregatorRoleForOrganizations", &["config.amazonaws.com"]),
    limited(Tool::ControlTower, "AWSControlTower_VPCFlowLogsRole", &["vpc-flow-logs.amazonaws.com"]),
    admin(Tool::Stacksets, "stacksets-exec-*", &["*:role/aws-service-role/*stacksets.cloudformation.amazonaws.com/*"]),
    admin(Tool::Stacksets, "AWSCloudFormationStackSetExecutionRole", &[ACCOUNT, "*:role/AWSCloudFormationStackSetAdministrationRole"]),
    limited(Tool::Stacksets, "AWSCloudFormationStackSetAdministrationRole", &["cloudformation.amazonaws.com", "cloudformation.*.amazonaws.com"]),
    admin(Tool::Organizations, "OrganizationAccountAccessRole", &[ACCOUNT]),
];

fn fits(pattern: &str, text: &str) -> bool {
    WildMatch::new_case_insensitive(pattern).matches(text)
}

fn by_name(name: &str) -> Option<&'static StockRole> {
    // An account has thousands of roles, and few start as these do.
    let start = |text: &'_ str| text.get(..3).map(str::to_lowercase);
    ROLES.iter().find(|role| start(role.name) == start(name) && fits(role.name, name))
}

pub fn stock(member: &Member, profile: &Profile, trust: &Condition) -> Option<Stock> {
    let Some(role) = by_name(member.as_str().strip_prefix("role/")?) else {
        let tool = match profile.tags.iter().find_map(|tag| tag.strip_prefix(STACK_TAG))? {
            stack if stack.starts_with("StackSet-AWSControlTower") => Tool::ControlTower,
            stack if stack.starts_with("StackSet-") => Tool::Stacksets,
            _ => Tool::Cloudformation,
        };
        return Some(Stock { tool, is_genuine: true, may_be_admin: true });
    };
    let is_expected = |(_, name): &(&str, &str)| role.trusts.iter().any(|pattern| fits(pattern, name));
    let is_genuine = Document::of(trust).is_some_and(|trust| trust.principals().iter().all(is_expected));
    Some(Stock { tool: role.tool, is_genuine, may_be_admin: role.may_be_admin })
}

/// CloudFormation acts as the role that it is given, and each tool gives it one of its own.
pub fn tool_of(actor: &Actor) -> Option<Tool> {
    let role = Arn::parse(&actor.principal).and_then(|arn| by_name(arn.name())).map(|role| role.tool);
    match actor.client? {
        Client::Cloudformation => role.filter(|tool| *tool != Tool::Organizations).or(Some(Tool::Cloudformation)),
        Client::ControlTower => Some(Tool::ControlTower),
        Client::Organizations => Some(Tool::Organizations),
        _ => None,
    }
}
