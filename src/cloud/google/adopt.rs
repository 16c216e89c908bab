//! The `_iam_member` that takes over a grant, and the id by which it is imported.

use super::client::Google;
use super::family::Family;
use super::{dataset, hcl};
use crate::model::{Adoption, Grant, NewResource, Scope};
use crate::net::Failure;
use crate::terraform::quoted;

/// For other services, such as Pub/Sub and Cloud Run, the provider asks for a policy without its conditions. One import
/// that fails stops the whole apply.
const WITH_CONDITIONS: [&str; 11] = [
    "bigquery",
    "cloudkms",
    "cloudresourcemanager",
    "compute",
    "iam",
    "iap",
    "logging",
    "privateca",
    "secretmanager",
    "spanner",
    "storage",
];
/// The provider fails to import the last two. It gives a table the provider's own project, and so would replace the grant.
const BADLY_IMPORTED: [&str; 3] = ["bigtable_table", "service_directory_namespace", "service_directory_service"];
const NOT_IMPORTED: &str = "The provider cannot import this grant as it is. Terraform will say that it adds the resource, and \
                            that changes nothing in the cloud.";

impl Google {
    pub async fn adopt(&self, scope: &Scope, grants: &[&Grant]) -> Result<Vec<Adoption>, Failure> {
        let (family, parts) =
            Family::writing(scope).next().ok_or(Failure::lasting("no resource type writes its policy"))?;
        // Only a condition's title can be mistaken for another grant's.
        let has_conditions = grants.iter().any(|grant| grant.condition.is_some());
        let policies = if has_conditions { self.read_policy(scope).await?.policies } else { None };
        let live: Vec<_> = policies.iter().flatten().flat_map(|(_, policy)| &policy.grants).collect();
        Ok(grants.iter().map(|grant| Adoption::of(grant, member_resource(family, &parts, grant, &live))).collect())
    }
}

fn member_resource(
    family: &Family,
    parts: &[&str],
    grant: &Grant,
    live: &[&Grant],
) -> Result<NewResource, &'static str> {
    if grant.role.as_str() == dataset::AUTHORIZED {
        return Err(
            "the provider cannot import an authorized view, routine or dataset; only the dataset's own `access` can declare it",
        );
    }
    if grant.condition.is_some() && !WITH_CONDITIONS.contains(&family.service) {
        return Err("the provider is not known to read conditions on this kind of object");
    }
    let member =
        if family.name == dataset::FAMILY { dataset::in_iam_resource(&grant.member) } else { grant.member.to_string() };
    let mut arguments = target(family, parts);
    arguments.extend([("role", quoted(grant.role.as_str())), ("member", quoted(&member))]);
    let title = grant.condition.as_ref().map(|condition| format!(" {}", condition.title)).unwrap_or_default();
    let id = format!("{} {} {member}{title}", import_name(family, parts), grant.role);
    let can_be_imported = has_a_telling_title(grant, live) && !BADLY_IMPORTED.contains(&family.name);
    Ok(NewResource {
        r#type: format!("{}_member", family.resource_prefix()),
        arguments,
        inner: grant.condition.as_deref().map(hcl::condition_block).unwrap_or_default(),
        import_id: can_be_imported.then_some(id),
        caution: (!can_be_imported).then_some(NOT_IMPORTED),
    })
}

/// An import tells conditions apart by their titles. The provider splits an id at any white space, and joins the title's words again with one space.
fn has_a_telling_title(grant: &Grant, live: &[&Grant]) -> bool {
    let Some(title) = grant.condition.as_ref().map(|condition| &condition.title) else { return true };
    let is_alike = |other: &&Grant| {
        *other != grant
            && (&other.role, &other.member) == (&grant.role, &grant.member)
            && other.condition.as_ref().is_some_and(|condition| condition.title == *title)
    };
    !title.is_empty() && Vec::from_iter(title.split_whitespace()).join(" ") == *title && !live.iter().any(is_alike)
}

/// The arguments that name the object. Where its parents are no arguments of their own, the first one has them in it.
fn target(family: &Family, parts: &[&str]) -> Vec<(&'static str, String)> {
    // An import leaves its `project` unset, and setting that would replace the grant.
    if family.name == "pubsub_subscription" {
        return vec![("subscription", quoted(&family.pattern.full_name(parts)))];
    }
    let all = family.pattern.parts();
    let arguments = all.iter().enumerate().filter(|(_, part)| part.is_argument).map(|(index, part)| {
        let in_full = || quoted(&family.pattern.name_up_to(index, parts));
        match (family.name, index) {
            ("logging_log_view", 0) => ("parent", in_full()),
            ("folder" | "apigee_environment" | "tags_tag_key" | "tags_tag_value", 0) => (part.name, in_full()),
            (_, 1..) if !all[index - 1].is_argument => (part.name, in_full()),
            _ => (part.name, quoted(parts[index])),
        }
    });
    arguments.collect()
}

/// Most families take the object's full name. The oldest ones take its parts alone.
fn import_name(family: &Family, parts: &[&str]) -> String {
    match family.name {
        "project" | "organization" | "billing_account" | "spanner_instance" | "spanner_database" => parts.join("/"),
        _ => family.pattern.full_name(parts),
    }
}
