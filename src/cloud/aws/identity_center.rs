//! Identity Center: who is assigned which permission set in an account, and who is in its groups.
//!
//! An account's assignments are a scope that the account inherits from, as they are made outside of it.

use std::collections::BTreeSet;
use std::time::Duration;

use futures_util::future::try_join_all;
use quick_cache::sync::Cache;
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};
use tokio::time::Instant;

use super::Aws;
use super::call::Call;
use super::names::{Arn, account_scope, is_plain};
use crate::clock;
use crate::cloud::Reading;
use crate::cloud::reader::within_a_groups_limit;
use crate::model::{Grant, Group, Lookup, Member, MemberName, Policy, Role, Scope};
use crate::net::pace::per_second;
use crate::net::{self, Failure};

const ASSIGNMENTS: &str = "assignments";
const MEMBER: &str = "member";
const USER: &str = "sso-user/";
const GROUP: &str = "sso-group/";
/// The path of the roles that Identity Center keeps in an account. Its region follows, unless that is the first one.
const RESERVED: &str = "/aws-reserved/sso.amazonaws.com/";
/// Half of a quota that applies share.
const CALLS_A_SECOND: u32 = 10;
/// Each member's name costs a call, and names seldom change.
const KEEP_ANSWER: Duration = Duration::from_hours(24);
pub const ACTIONS: [&str; 7] = [
    "sso:ListInstances",
    "sso:ListPermissionSetsProvisionedToAccount",
    "sso:DescribePermissionSet",
    "sso:ListAccountAssignments",
    "identitystore:ListGroupMemberships",
    "identitystore:DescribeGroup",
    "identitystore:DescribeUser",
];

/// The answers that many reads need, by the call that got each.
pub type Answers = Cache<String, (Instant, Value)>;

#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
struct Instance {
    instance_arn: String,
    identity_store_id: String,
}

#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
struct Assignment {
    principal_type: String,
    principal_id: String,
}

#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
struct Membership {
    member_id: MemberId,
}

#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
struct MemberId {
    user_id: String,
}

pub fn is_assignments(arn: &Arn) -> bool {
    (arn.service, arn.resource) == ("sso", ASSIGNMENTS)
}

pub fn is_its_scope(arn: &Arn) -> bool {
    is_assignments(arn) || (arn.service == "identitystore" && arn.resource.starts_with("group/"))
}

pub fn is_its_principal(member: &Member) -> bool {
    [USER, GROUP].iter().any(|start| member.as_str().starts_with(start))
}

pub fn group(scope: &Arn, member: &Member) -> Option<Group> {
    let resource = &format!("group/{}", member.as_str().strip_prefix(GROUP)?);
    Some(Group {
        scope: Arn { service: "identitystore", account: "", resource, ..*scope }.scope(),
        role: Role::new(MEMBER),
    })
}

/// The scope of an account's assignments, if the config or the account's own roles show that it has any.
pub fn assignments_of(account: Arn, policy: &Policy, configured: Option<&str>) -> Option<Scope> {
    let in_a_path = || policy.profiles.values().find_map(|profile| profile.path.strip_prefix(RESERVED));
    let region = configured.or_else(in_a_path)?.trim_end_matches('/');
    let region = if region.is_empty() { super::hosts::global_region(account.partition) } else { region };
    is_plain(region).then(|| Arn { service: "sso", region, resource: ASSIGNMENTS, ..account }.scope())
}

/// The Identity Center of one region.
struct Center<'a> {
    aws: &'a Aws,
    arn: Arn<'a>,
}

impl Aws {
    pub async fn read_identity_center(&self, scope: &Scope, arn: Arn<'_>) -> Result<Reading, Failure> {
        let (at, center) = (clock::now(), Center { aws: self, arn });
        let instance = center.instance().await?;
        let (policy, role_names) = match is_assignments(&arn) {
            true => center.assignments(&instance).await?,
            false => (center.members(&instance).await?, Vec::new()),
        };
        let members = Some(center.names(&instance, &policy).await);
        Ok(Reading { role_names, members, ..Reading::new(at, Some(vec![(scope.clone(), policy)])) })
    }
}

impl Center<'_> {
    async fn call(&self, service: &'static str, action: &str, request: &Value) -> Result<Value, Failure> {
        let identity = match &self.aws.config.identity_center_account {
            Some(account) => self.aws.identity_in(&account_scope(self.arn.partition, account)).await?,
            None => None,
        };
        let pace = self.aws.paces.of("identity center", per_second(CALLS_A_SECOND));
        let call = Call { pace: Some(&pace), ..self.aws.call(identity.as_deref(), service, self.arn.region).await };
        let target = if service == "sso" { "SWBExternalService" } else { "AWSIdentityStore" };
        call.json(&format!("{target}.{action}"), request).await
    }

    async fn remembered(&self, service: &'static str, action: &str, request: Value) -> Result<Value, Failure> {
        let (answers, key) = (&self.aws.identity_center, format!("{} {action} {request}", self.arn.region));
        if let Some((_, answer)) = answers.get(&key).filter(|(at, _)| at.elapsed() < KEEP_ANSWER) {
            return Ok(answer);
        }
        let answer = self.call(service, action, &request).await?;
        answers.insert(key, (Instant::now(), answer.clone()));
        Ok(answer)
    }

    /// `list` is the field of each page that has the items.
    async fn list<T: DeserializeOwned>(
        &self,
        service: &'static str,
        action: &str,
        request: &Value,
        list: &str,
    ) -> Result<Vec<T>, Failure> {
        let page = |token: Option<String>| async move {
            let mut request = request.clone();
            request["MaxResults"] = 100.into();
            token.into_iter().for_each(|token| request["NextToken"] = token.into());
            let answer = self.call(service, action, &request).await?;
            let next = answer["NextToken"].as_str().filter(|token| !token.is_empty());
            Ok((items(&answer[list])?, next.map(|token| Some(token.to_owned()))))
        };
        net::pages(None, page).await.whole()
    }

    async fn instance(&self) -> Result<Instance, Failure> {
        let instances = items(&self.remembered("sso", "ListInstances", json!({})).await?["Instances"])?;
        instances.into_iter().next().ok_or_else(|| {
            Failure::lasting(format!(
                "these credentials see no Identity Center in {}; set `identity_center_account` in [aws]",
                self.arn.region
            ))
        })
    }

    async fn assignments(&self, instance: &Instance) -> Result<(Policy, Vec<(Role, String)>), Failure> {
        let request = json!({"InstanceArn": instance.instance_arn, "AccountId": self.arn.account});
        let sets: Vec<String> =
            self.list("sso", "ListPermissionSetsProvisionedToAccount", &request, "PermissionSets").await?;
        let each = try_join_all(sets.iter().map(|set| self.assignments_of_set(instance, set))).await?;
        let (grants, names): (Vec<_>, Vec<_>) = each.into_iter().unzip();
        Ok((grants.into_iter().flatten().collect(), names.into_iter().flatten().collect()))
    }

    async fn assignments_of_set(
        &self,
        instance: &Instance,
        set: &str,
    ) -> Result<(Vec<Grant>, Option<(Role, String)>), Failure> {
        let mut request = json!({"InstanceArn": instance.instance_arn, "PermissionSetArn": set});
        let described = self.remembered("sso", "DescribePermissionSet", request.clone()).await?;
        request["AccountId"] = self.arn.account.into();
        let assignments: Vec<Assignment> =
            self.list("sso", "ListAccountAssignments", &request, "AccountAssignments").await?;
        let grant = |Assignment { principal_type, principal_id }| {
            let start = if principal_type == "GROUP" { GROUP } else { USER };
            Grant {
                role: Role::new(set),
                condition: None,
                member: Member::from_canonical(&format!("{start}{principal_id}")),
            }
        };
        let name = described["PermissionSet"]["Name"].as_str().map(|name| (Role::new(set), name.to_owned()));
        Ok((assignments.into_iter().map(grant).collect(), name))
    }

    async fn members(&self, instance: &Instance) -> Result<Policy, Failure> {
        let request = json!({"IdentityStoreId": instance.identity_store_id, "GroupId": self.arn.name()});
        let all: Vec<Membership> =
            self.list("identitystore", "ListGroupMemberships", &request, "GroupMemberships").await?;
        within_a_groups_limit(all.len())?;
        let member = |own: &Membership| Member::from_canonical(&format!("{USER}{}", own.member_id.user_id));
        Ok(all.iter().map(|own| Grant { role: Role::new(MEMBER), condition: None, member: member(own) }).collect())
    }

    async fn names(&self, instance: &Instance, policy: &Policy) -> Result<Vec<(Member, Lookup)>, Failure> {
        let mut names = Vec::new();
        for member in BTreeSet::from_iter(policy.grants.iter().map(|grant| &grant.member)) {
            names.push((member.clone(), Lookup::Found(self.name(instance, member).await?)));
        }
        Ok(names)
    }

    /// An assignment can outlive its principal, which then has no name.
    async fn name(&self, instance: &Instance, member: &Member) -> Result<MemberName, Failure> {
        let (start, action, key, field, r#type) = match member.as_str().starts_with(GROUP) {
            true => (GROUP, "DescribeGroup", "GroupId", "DisplayName", "Identity Center group"),
            false => (USER, "DescribeUser", "UserId", "UserName", "Identity Center user"),
        };
        let request =
            json!({"IdentityStoreId": instance.identity_store_id, key: member.as_str().trim_start_matches(start)});
        match self.remembered("identitystore", action, request).await {
            Err(failure) if failure.has_code("ResourceNotFoundException") => Ok(MemberName::new(None, r#type)),
            answer => Ok(MemberName::new(answer?[field].as_str(), r#type)),
        }
    }
}

/// The service leaves an empty list out.
fn items<T: DeserializeOwned>(list: &Value) -> Result<Vec<T>, Failure> {
    let items = Option::deserialize(list).or(Err(Failure::passing("the answer is not the expected JSON")))?;
    Ok(items.unwrap_or_default())
}
