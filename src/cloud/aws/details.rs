//! One pass of `GetAccountAuthorizationDetails`, which lists an account's principals and policies.

use std::num::NonZeroU32;

use serde::Deserialize;

use super::Aws;
use super::call::Call;
use super::hosts::global_region;
use super::names::{Arn, Principal};
use crate::cloud::reader::SEARCH;
use crate::model::Scope;
use crate::net::pace::per_minute;
use crate::net::{self, Failure};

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
pub struct Page {
    is_truncated: bool,
    marker: Option<String>,
    #[serde(default)]
    role_detail_list: List<Entity>,
    #[serde(default)]
    user_detail_list: List<Entity>,
    #[serde(default)]
    group_detail_list: List<Entity>,
    #[serde(default)]
    pub policies: List<ManagedPolicy>,
}

#[derive(Deserialize)]
pub struct List<T> {
    #[serde(default = "Vec::new")]
    pub member: Vec<T>,
}

impl<T> Default for List<T> {
    fn default() -> Self {
        Self { member: Vec::new() }
    }
}

#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
pub struct Entity {
    pub arn: String,
    pub assume_role_policy_document: Option<String>,
    #[serde(default, alias = "UserPolicyList", alias = "GroupPolicyList")]
    pub role_policy_list: List<InlinePolicy>,
    #[serde(default)]
    pub attached_managed_policies: List<Attached>,
    #[serde(default)]
    pub group_list: List<String>,
    #[serde(default)]
    pub tags: List<Tag>,
    pub permissions_boundary: Option<Boundary>,
}

#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
pub struct Tag {
    pub key: String,
    #[serde(default)]
    pub value: String,
}

#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
pub struct Boundary {
    pub permissions_boundary_arn: Option<String>,
}

#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
pub struct InlinePolicy {
    pub policy_name: String,
    pub policy_document: String,
}

#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
pub struct Attached {
    pub policy_arn: String,
}

#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
pub struct ManagedPolicy {
    pub arn: String,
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

impl Page {
    pub fn entities(&self) -> impl Iterator<Item = (Principal, &Entity)> {
        let lists =
            Principal::ALL.into_iter().zip([&self.role_detail_list, &self.user_detail_list, &self.group_detail_list]);
        lists.flat_map(|(principal, list)| list.member.iter().map(move |entity| (principal, entity)))
    }
}

impl ManagedPolicy {
    pub fn document(&self) -> Option<&str> {
        self.policy_version_list
            .member
            .iter()
            .find(|version| version.is_default_version)
            .map(|version| version.document.as_str())
    }
}

impl Aws {
    /// Hands over each page as it comes, so that a large account is never in memory whole.
    pub async fn list_account(
        &self,
        scope: &Scope,
        account: Arn<'_>,
        take: &(dyn Fn(Page) -> Result<(), Failure> + Sync),
    ) -> Result<(), Failure> {
        let identity = self.identity_in(scope).await?;
        let pace = self.paces.of(&format!("iam {}", account.account), per_minute(READS_PER_MINUTE));
        let call = self.call(identity.as_deref(), "iam", global_region(account.partition)).await;
        let call = &Call { timeout: SEARCH, pace: Some(&pace), ..call };
        let page = |marker: Option<String>| async move {
            let fields: Vec<_> = FIELDS.into_iter().chain(marker.as_deref().map(|marker| ("Marker", marker))).collect();
            let mut page = call.form::<Response>(&fields).await?.page;
            let next = page.is_truncated.then(|| page.marker.take().ok_or(Failure::lasting("the list is cut short")));
            take(page)?;
            Ok((Vec::<()>::new(), next.transpose()?.map(Some)))
        };
        net::pages(None, page).await.whole().map(drop)
    }
}
