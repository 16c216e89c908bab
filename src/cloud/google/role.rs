//! Custom roles: each is a scope of its own, whose one grant is the document of its permissions.

use serde::Deserialize;

use super::client::Google;
use super::scope::scope;
use crate::cloud::Reading;
use crate::cloud::permissions::Permissions;
use crate::cloud::reader::BRIEF;
use crate::model::{Address, Attributes, Claim, GrantingType, Member, Role, Scope};
use crate::net::Failure;
use crate::terraform::{Fields, shell};

const DISABLED: &str = "DISABLED";
pub const TYPES: [&str; 2] = ["google_project_iam_custom_role", "google_organization_iam_custom_role"];
pub static GRANTING: GrantingType = GrantingType {
    identity: &["project", "org_id", "role_id", "stage"],
    lists: &[("permissions", "[]")],
    is_rest_incidental: true,
    is_object: true,
    holds_several: true,
    ..GrantingType::PLAIN
};

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Answer {
    /// Only so that an answer which is no role is not taken for an empty one.
    #[serde(rename = "name")]
    _name: String,
    #[serde(default)]
    included_permissions: Vec<String>,
    stage: Option<String>,
    #[serde(default)]
    deleted: bool,
}

/// None for a predefined role.
pub fn scope_of_role(name: &str) -> Option<Scope> {
    matches!(name.split('/').collect::<Vec<_>>()[..], ["projects" | "organizations", _, "roles", _])
        .then(|| scope("iam", name))
}

/// The role's full name.
pub fn role_of(scope: &Scope) -> Option<&str> {
    let name = scope.as_str().strip_prefix("//iam.googleapis.com/")?;
    scope_of_role(name).map(|_| name)
}

/// Its scope may be known under the project's number, so only its id stands for it.
pub fn holder(name: &str) -> Member {
    Member::from_canonical(name.rsplit('/').next().unwrap_or(name))
}

pub fn name_in(resource: &Attributes) -> Option<String> {
    let fields = Fields::new(resource.json);
    let project = || fields.text("project").or(resource.defaults.get("project").copied());
    let parent = match fields.text("org_id") {
        Some(organization) => format!("organizations/{organization}"),
        None => format!("projects/{}", project()?),
    };
    Some(format!("{parent}/roles/{}", fields.text("role_id")?))
}

pub fn claim(address: &Address, resource: &Attributes) -> Result<(Scope, Claim), &'static str> {
    let (fields, name) = (Fields::new(resource.json), name_in(resource).ok_or("does not say which role it makes")?);
    let allow = fields.list::<String>("permissions")?;
    let gives_any = !allow.is_empty() && fields.text("stage") != Some(DISABLED);
    let contents = gives_any.then(|| Permissions { allow: allow.into_iter().collect(), ..Permissions::default() });
    let scope = scope_of_role(&name).ok_or("does not say which role it makes")?;
    Ok((scope, Permissions::claim(contents, address, &holder(&name), "permissions")))
}

pub fn how_to_restore(role: &Role) -> String {
    let [parent, owner, _, id] = role.as_str().split('/').collect::<Vec<_>>()[..] else { return String::new() };
    let place = format!("{} --{}={}", shell(id), parent.trim_end_matches('s'), shell(owner));
    format!(
        "No plan shows a deleted role: within 7 days, `gcloud iam roles undelete {place}` brings it back. For a disabled \
         one, set its `stage` to `GA`."
    )
}

impl Google {
    /// A 404 stays a failure, which means deleted only for a role that was read before.
    pub async fn read_role(&self, scope: &Scope, name: &str) -> Result<Reading, Failure> {
        let path = Vec::from_iter(["v1"].into_iter().chain(name.split('/')));
        let (answer, at): (Answer, _) = self.call(BRIEF, "iam", &path, |client, url| client.get(url)).await?;
        let allow = answer.included_permissions;
        let gives_any = !allow.is_empty() && !answer.deleted && answer.stage.as_deref() != Some(DISABLED);
        let contents = gives_any.then(|| Permissions { allow: allow.into_iter().collect(), ..Permissions::default() });
        let policy = contents.iter().map(|own| own.grant(&holder(name))).collect();
        Ok(Reading::new(at, Some(vec![(scope.clone(), policy)])))
    }
}
