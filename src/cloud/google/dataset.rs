//! A BigQuery dataset's access list, which takes the place of a policy. Three kinds of resource write it, each in its own words.

use std::sync::Arc;

use serde::Deserialize;

use super::member;
use crate::model::{Address, Behaviour, Claim, ClaimKind, Condition, Grant, Member, Role, Territory};
use crate::terraform::Fields;

pub const FAMILY: &str = "bigquery_dataset";
/// The role of a view, a routine or a dataset that may read this one.
pub const AUTHORIZED: &str = "authorized";
pub const DEFAULT_GROUPS: [&str; 3] = ["projectOwners", "projectWriters", "projectReaders"];

/// In the API's names or in the provider's.
#[derive(Deserialize)]
pub struct Entry {
    role: Option<String>,
    condition: Option<Nested<Arc<Condition>>>,
    #[serde(alias = "userByEmail")]
    user_by_email: Option<String>,
    #[serde(alias = "groupByEmail")]
    group_by_email: Option<String>,
    domain: Option<String>,
    #[serde(alias = "specialGroup")]
    special_group: Option<String>,
    #[serde(alias = "iamMember")]
    iam_member: Option<String>,
    view: Option<Nested<Reference>>,
    routine: Option<Nested<Reference>>,
    dataset: Option<Nested<AuthorizedDataset>>,
}

/// The provider has a list of at most one where the API has an object.
#[derive(Deserialize)]
#[serde(untagged)]
enum Nested<T> {
    Block(Vec<T>),
    Object(T),
}

#[derive(Deserialize)]
struct AuthorizedDataset {
    dataset: Option<Nested<Reference>>,
}

#[derive(Deserialize)]
struct Reference {
    #[serde(alias = "projectId")]
    project_id: Option<String>,
    #[serde(alias = "datasetId")]
    dataset_id: Option<String>,
    #[serde(alias = "tableId", alias = "routineId", alias = "routine_id")]
    table_id: Option<String>,
}

fn only<T>(nested: &Option<Nested<T>>) -> Option<&T> {
    match nested.as_ref()? {
        Nested::Block(items) => items.first(),
        Nested::Object(item) => Some(item),
    }
}

impl Entry {
    /// None for one that names nobody, as in a plan that does not know its member yet.
    pub fn grant(&self) -> Option<Grant> {
        let dataset = only(&self.dataset).and_then(|authorized| only(&authorized.dataset));
        let references = [("view", only(&self.view)), ("routine", only(&self.routine)), ("dataset", dataset)];
        if let Some((kind, Reference { project_id, dataset_id, table_id })) =
            references.into_iter().find_map(|(kind, reference)| Some((kind, reference?)))
        {
            let within = if kind == "dataset" { String::new() } else { format!(".{}", table_id.as_ref()?) };
            let member =
                Member::from_canonical(&format!("{kind}:{}.{}{within}", project_id.as_ref()?, dataset_id.as_ref()?));
            return Some(Grant { role: Role::new(AUTHORIZED), condition: None, member });
        }
        let named = [
            ("user:", &self.user_by_email),
            ("group:", &self.group_by_email),
            ("domain:", &self.domain),
            ("", &self.special_group),
            ("", &self.iam_member),
        ];
        let (prefix, name) = named
            .into_iter()
            .find_map(|(prefix, name)| Some((prefix, name.as_ref().filter(|name| !name.is_empty())?)))?;
        let prefix = if name.starts_with("deleted:") { "" } else { prefix };
        let condition = only(&self.condition).filter(|condition| ***condition != Condition::default()).cloned();
        Some(canonical(Grant {
            role: Role::new(self.role.as_ref()?),
            condition,
            member: member(&format!("{prefix}{name}")),
        }))
    }
}

/// The API has one field for users and service accounts, and may move a member out of `iamMember`.
fn canonical(grant: Grant) -> Grant {
    let spelled = grant.member.as_str().trim_start_matches("iamMember:");
    let member = match spelled.split_once(':') {
        Some(("user" | "serviceAccount", address)) if address.ends_with("gserviceaccount.com") => {
            member(&format!("serviceAccount:{address}"))
        }
        _ => member(spelled),
    };
    Grant { role: long_name(&grant.role), member, ..grant }
}

fn long_name(role: &Role) -> Role {
    match role.as_str() {
        "OWNER" => Role::new("roles/bigquery.dataOwner"),
        "WRITER" => Role::new("roles/bigquery.dataEditor"),
        "READER" => Role::new("roles/bigquery.dataViewer"),
        _ => role.clone(),
    }
}

/// A member as the `_iam_*` resources take it.
pub fn in_iam_resource(member: &Member) -> String {
    let is_plain = match member.as_str().split_once(':') {
        Some((r#type, _)) => ["user", "group", "domain", "serviceAccount", "deleted"].contains(&r#type),
        None => member.as_str() != "allUsers",
    };
    format!("{}{member}", if is_plain { "" } else { "iamMember:" })
}

/// Each write of a binding drops the authorized views too.
pub fn of_iam_resource(claim: Claim) -> Claim {
    let territory = claim.territory.clone().map(|territory| match territory {
        Territory::Role(role, condition) => Territory::Role(long_name(&role), condition),
        other => other,
    });
    let also_owns = (claim.kind == ClaimKind::Binding).then(|| Box::new(Territory::Role(Role::new(AUTHORIZED), None)));
    let declares = claim.declares.into_iter().map(canonical).collect();
    Claim { also_owns, spelling: claim.spelling, ..Claim::new(claim.address, claim.kind, declares, territory) }
}

/// Of `google_bigquery_dataset_access`.
pub fn of_entry(address: Address, json: &str) -> Result<Claim, &'static str> {
    let entry: Entry = serde_json::from_str(json).or(Err("has an attribute of the wrong type"))?;
    Ok(Claim::new(address, ClaimKind::Member, vec![entry.grant().ok_or("has no member")?], None))
}

/// Of `google_bigquery_dataset`.
pub fn of_list(address: Address, fields: &Fields) -> Result<Claim, &'static str> {
    let grants = fields.list::<Entry>("access")?.iter().filter_map(Entry::grant).collect();
    Ok(Claim::new(address, ClaimKind::Policy, grants, Some(Territory::Scope))
        .with_behaviour(Behaviour::of_list("access")))
}
