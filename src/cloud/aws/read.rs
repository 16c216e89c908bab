//! An account's live grants, from one pass of `GetAccountAuthorizationDetails`.

use std::collections::HashMap;
use std::num::NonZeroU32;
use std::sync::{Arc, Mutex};

use serde::Deserialize;

use super::Aws;
use super::call::{Call, global_region};
use super::document::from_aws;
use super::names::{Arn, POLICY, Principal, TRUST, inline_role, membership, policy_member, with_document};
use crate::clock;
use crate::cloud::Reading;
use crate::cloud::reader::SEARCH;
use crate::model::{Condition, Grant, Platform, Policy, Role, Scope, digest};
use crate::net::pace::per_minute;
use crate::net::{self, Failure};
use crate::sync::lock;

/// AWS publishes no rate for IAM. This is for each account, and Terraform shares it.
const READS_PER_MINUTE: NonZeroU32 = NonZeroU32::new(600).unwrap();
const FIELDS: [(&str, &str); 7] = [
    ("Action", "GetAccountAuthorizationDetails"),
    ("Version", "2010-05-08"),
    ("MaxItems", "1000"),
    ("Filter.member.1", "Role"),
    ("Filter.member.2", "User"),
    ("Filter.member.3", "Group"),
    ("Filter.member.4", "LocalManagedPolicy"),
];

#[derive(Deserialize)]
struct Response {
    #[serde(rename = "GetAccountAuthorizationDetailsResult")]
    page: Page,
}

#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
struct Page {
    is_truncated: bool,
    marker: Option<String>,
    #[serde(default)]
    role_detail_list: List<Entity>,
    #[serde(default)]
    user_detail_list: List<Entity>,
    #[serde(default)]
    group_detail_list: List<Entity>,
    #[serde(default)]
    policies: List<ManagedPolicy>,
}

#[derive(Deserialize)]
struct List<T> {
    #[serde(default = "Vec::new")]
    member: Vec<T>,
}

impl<T> Default for List<T> {
    fn default() -> Self {
        Self { member: Vec::new() }
    }
}

#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
struct Entity {
    arn: String,
    assume_role_policy_document: Option<String>,
    #[serde(default, alias = "UserPolicyList", alias = "GroupPolicyList")]
    role_policy_list: List<InlinePolicy>,
    #[serde(default)]
    attached_managed_policies: List<Attached>,
    #[serde(default)]
    group_list: List<String>,
}

#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
struct InlinePolicy {
    policy_name: String,
    policy_document: String,
}

#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
struct Attached {
    policy_arn: String,
}

#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
struct ManagedPolicy {
    arn: String,
    #[serde(default)]
    policy_version_list: List<Version>,
}

#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
struct Version {
    is_default_version: bool,
    #[serde(default)]
    document: String,
}

/// The grants so far. Thousands of them have the same role or document, which is then held once.
#[derive(Default)]
struct Grants {
    policy: Policy,
    roles: HashMap<String, Role>,
    documents: HashMap<String, Arc<Condition>>,
}

impl Aws {
    pub async fn read_account(&self, scope: &Scope, account: Arn<'_>) -> Result<Reading, Failure> {
        let (identity, at) = (self.identity_in(scope).await?, clock::now());
        let pace = self.paces.of(&format!("iam {}", account.account), per_minute(READS_PER_MINUTE));
        let call = self.call(identity.as_deref(), "iam", global_region(account.partition)).await;
        let (call, grants) = (&Call { timeout: SEARCH, pace: Some(&pace), ..call }, &Mutex::new(Grants::default()));
        let page = |marker: Option<String>| async move {
            let fields: Vec<_> = FIELDS.into_iter().chain(marker.as_deref().map(|marker| ("Marker", marker))).collect();
            let mut page = call.form::<Response>(&fields).await?.page;
            let next = page.is_truncated.then(|| page.marker.take().ok_or(Failure::lasting("the list is cut short")));
            lock(grants).add(page, account.account)?;
            Ok((Vec::<()>::new(), next.transpose()?.map(Some)))
        };
        net::pages(None, page).await.whole()?;
        Ok(Reading::new(at, Some(vec![(scope.clone(), std::mem::take(&mut lock(grants).policy))])))
    }
}

impl Grants {
    fn add(&mut self, page: Page, account: &str) -> Result<(), Failure> {
        let lists = [page.role_detail_list, page.user_detail_list, page.group_detail_list];
        for (principal, list) in Principal::ALL.into_iter().zip(lists) {
            for entity in &list.member {
                let arn = Arn::parse(&entity.arn).filter(|arn| arn.account == account);
                self.add_entity(principal, entity, arn.ok_or(Failure::lasting("the answer is about another account"))?);
            }
        }
        let own = page
            .policies
            .member
            .iter()
            .filter(|policy| Arn::parse(&policy.arn).is_some_and(|arn| arn.account == account));
        for policy in own {
            if let Some(version) = policy.policy_version_list.member.iter().find(|version| version.is_default_version) {
                let grant =
                    with_document(self.role(POLICY), &policy_member(&policy.arn), self.document(&version.document));
                self.policy.grants.insert(grant);
            }
        }
        Ok(())
    }

    fn add_entity(&mut self, principal: Principal, entity: &Entity, arn: Arn) {
        let member = principal.named(arn.name());
        let trust = entity.assume_role_policy_document.iter().map(|text| (Role::new(TRUST), text));
        let inline =
            entity.role_policy_list.member.iter().map(|own| (inline_role(&own.policy_name), &own.policy_document));
        for (role, text) in trust.chain(inline) {
            let grant = with_document(role, &member, self.document(text));
            self.policy.grants.insert(grant);
        }
        for attached in &entity.attached_managed_policies.member {
            let grant = Grant { role: self.role(&attached.policy_arn), condition: None, member: member.clone() };
            self.policy.grants.insert(grant);
        }
        self.policy.grants.extend(entity.group_list.member.iter().map(|group| membership(group, &member)));
        // Only AWS can make a role under these paths. Anyone can copy such a role's name.
        if arn.resource.starts_with("role/aws-service-role/") {
            self.policy.platform.insert(member, Platform::Agent);
        } else if arn.resource.starts_with("role/aws-reserved/") {
            self.policy.platform.insert(member, Platform::Provisioned);
        }
    }

    fn role(&mut self, name: &str) -> Role {
        self.roles.entry(name.to_owned()).or_insert_with(|| Role::new(name)).clone()
    }

    fn document(&mut self, text: &str) -> Arc<Condition> {
        self.documents.entry(digest(text)).or_insert_with(|| from_aws(text)).clone()
    }
}
