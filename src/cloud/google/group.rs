//! Cloud Identity groups: each is a scope of its own, named by its address.

use std::sync::atomic::{AtomicUsize, Ordering};

use serde::Deserialize;

use super::client::Google;
use super::member::member;
use super::scope::{project_scope, scope};
use crate::cloud::Reading;
use crate::cloud::reader::{BRIEF, within_a_groups_limit};
use crate::model::{Grant, Group, Member, Role, Scope};
use crate::net::{self, Failure};

const SERVICE: &str = "cloudidentity";
const ROLE: &str = "member";
pub const NEEDS: &str = "the API cloudidentity.googleapis.com, and the admin role Groups Reader in the directory";

#[derive(Deserialize)]
struct Found {
    name: String,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Page {
    memberships: Vec<Membership>,
    next_page_token: String,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Membership {
    preferred_member_key: Option<Key>,
    r#type: Option<String>,
}

#[derive(Deserialize)]
struct Key {
    id: String,
}

/// A bucket's `projectOwner:shop` and its like stand for those who have that basic role in the project.
pub fn group(member: &Member) -> Option<Group> {
    let (scope, role) = match member.as_str().split_once(':')? {
        ("group", address) => (scope(SERVICE, &format!("groups/{address}")), ROLE),
        ("projectOwner", project) => (project_scope(project), "roles/owner"),
        ("projectEditor", project) => (project_scope(project), "roles/editor"),
        ("projectViewer", project) => (project_scope(project), "roles/viewer"),
        _ => return None,
    };
    Some(Group { scope, role: Role::new(role) })
}

pub fn address_of(scope: &Scope) -> Option<&str> {
    scope.as_str().strip_prefix("//cloudidentity.googleapis.com/groups/")
}

impl Membership {
    fn grant(&self) -> Option<Grant> {
        let id = &self.preferred_member_key.as_ref()?.id;
        let r#type = match self.r#type.as_deref() {
            Some("GROUP") => "group",
            _ if id.ends_with(".gserviceaccount.com") => "serviceAccount",
            _ if id.contains('@') => "user",
            // All of an organization's users can be one member, which has the customer's id.
            _ => "customer",
        };
        Some(Grant { role: Role::new(ROLE), condition: None, member: member(&format!("{type}:{id}")) })
    }
}

impl Google {
    /// Only the direct members. The call that gives them all needs a paid edition, and tells no paths.
    pub async fn read_group(&self, scope: &Scope, address: &str) -> Result<Reading, Failure> {
        let lookup = |client: &reqwest::Client, url| client.get(url).query(&[("groupKey.id", address)]);
        let (Found { name }, at) = self.call(BRIEF, SERVICE, &["v1", "groups:lookup"], lookup).await?;
        let (path, count) =
            (&["v1", "groups", name.trim_start_matches("groups/"), "memberships"], &AtomicUsize::new(0));
        let page = |token: String| async move {
            let query = [("view", "FULL"), ("pageSize", "500"), ("pageToken", &token)];
            let (page, _): (Page, _) =
                self.call(BRIEF, SERVICE, path, |client, url| client.get(url).query(&query)).await?;
            within_a_groups_limit(count.fetch_add(page.memberships.len(), Ordering::Relaxed) + page.memberships.len())?;
            Ok((page.memberships, Some(page.next_page_token).filter(|token| !token.is_empty())))
        };
        let memberships = net::pages(String::new(), page).await.whole()?;
        let grants = memberships.iter().map(Membership::grant).collect::<Option<_>>();
        Ok(Reading::new(at, Some(vec![(scope.clone(), grants.ok_or(Failure::lasting("a member has no address"))?)])))
    }
}
