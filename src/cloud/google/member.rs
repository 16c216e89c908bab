//! Google's members: their letter case, the tombstones of deleted ones, and which are Google's own.

use crate::model::{Deleted, Member};

/// Projects of Google's own whose names do not start with `gcp-sa-`.
const AGENT_HOMES: [&str; 31] = [
    "bigquery-encryption",
    "cloud-cdn-fill",
    "cloud-filer",
    "cloud-memcache-sa",
    "cloud-ml",
    "cloud-ml.google.com",
    "cloud-redis",
    "cloud-tpu",
    "cloudcomposer-accounts",
    "compute-system",
    "container-analysis",
    "container-engine-robot",
    "containerregistry",
    "dataflow-service-producer-prod",
    "dataproc-accounts",
    "dlp-api",
    "firebase-rules",
    "gae-api-prod",
    "gae-api-prod.google.com",
    "gcf-admin-robot",
    "gcp-gae-service",
    "gcp-ri-aiplatform",
    "gcp-ri-contactcenterinsights",
    "gcp-ri-identitypool",
    "gs-project-accounts",
    "remotebuildexecution",
    "security-center-api",
    "serverless-robot-prod",
    "service-consumer-management",
    "service-networking",
    "storage-transfer-service",
];
/// What comes before the number of the project, folder or organization that an agent serves. The account of one Cloud
/// SQL instance or BigQuery connection has another form, and is no agent: a customer grants to it by hand.
const OF_PROJECTS: [&str; 5] = ["service-", "service-p", "service-project-", "project-", "bq-"];
const OF_FOLDERS: [&str; 3] = ["service-f", "service-folder-", "folders-"];
const OF_ORGANIZATIONS: [&str; 3] = ["service-o", "service-org-", "organizations-"];
/// Agents that serve every customer under one name.
const SHARED_AGENTS: [&str; 2] = [
    "firebase-service-account@firebase-sa-management.iam.gserviceaccount.com",
    "cloud-logs@system.gserviceaccount.com",
];

/// In the letter case by which the Terraform provider compares members.
pub fn member(spelling: &str) -> Member {
    let rest = ["deleted:", "iamMember:"].iter().find_map(|prefix| spelling.strip_prefix(prefix)).unwrap_or(spelling);
    let is_public = rest.contains("allUsers") || rest.contains("allAuthenticatedUsers");
    match rest.split_once(':') {
        None | Some(("principal" | "principalSet" | "principalHierarchy", _)) => Member::from_canonical(spelling),
        Some(_) if is_public => Member::from_canonical(spelling),
        Some((_, name)) => {
            let prefix = &spelling[..spelling.len() - name.len()];
            Member::from_canonical(&format!("{prefix}{}", name.to_lowercase()))
        }
    }
}

/// For the tombstone of a deleted principal: `deleted:user:kim@example.com?uid=123`.
pub fn deleted(member: &Member) -> Option<Deleted> {
    let rest = member.as_str().strip_prefix("deleted:")?;
    let (former, unique_id) =
        rest.rsplit_once("?uid=").map_or((rest, None), |(former, id)| (former, Some(id.to_owned())));
    Some(Deleted { member: Member::from_canonical(former), unique_id })
}

/// How the members start that Cloud Storage puts on every new bucket.
pub const BUCKET_DEFAULTS: [&str; 3] = ["projectOwner:", "projectEditor:", "projectViewer:"];

pub fn is_bucket_default(member: &Member) -> bool {
    BUCKET_DEFAULTS.iter().any(|prefix| member.as_str().starts_with(prefix))
}

/// The account that Compute Engine or App Engine runs as unless told otherwise.
pub fn is_default_account(member: &Member) -> bool {
    let endings = ["-compute@developer.gserviceaccount.com", "@appspot.gserviceaccount.com"];
    endings.iter().any(|ending| member.as_str().ends_with(ending))
}

/// One of Google's service agents, by the number of what it serves.
pub enum Agent<'a> {
    OfProject(&'a str),
    OfFolder(&'a str),
    OfOrganization(&'a str),
    Shared,
}

/// Anyone can name an account `service-123`, so its home decides.
pub fn agent(member: &Member) -> Option<Agent<'_>> {
    let is_a_number = |text: &str| !text.is_empty() && text.bytes().all(|b| b.is_ascii_digit());
    let email = member.as_str().strip_prefix("serviceAccount:")?;
    if SHARED_AGENTS.contains(&email) {
        return Some(Agent::Shared);
    }
    let (name, domain) = email.split_once('@')?;
    let Some(home) = domain.strip_suffix(".iam.gserviceaccount.com") else {
        let is_googles = matches!(domain, "cloudservices.gserviceaccount.com" | "cloudbuild.gserviceaccount.com");
        return (is_googles && is_a_number(name)).then_some(Agent::OfProject(name));
    };
    // A dot would make it a project under somebody's own domain.
    let is_googles = (home.starts_with("gcp-sa-") && !home.contains('.')) || AGENT_HOMES.contains(&home);
    let number =
        |starts: &[&str]| starts.iter().filter_map(|start| name.strip_prefix(start)).find(|rest| is_a_number(rest));
    let of_a_parent =
        || number(&OF_FOLDERS).map(Agent::OfFolder).or(number(&OF_ORGANIZATIONS).map(Agent::OfOrganization));
    number(&OF_PROJECTS).map(Agent::OfProject).or_else(of_a_parent).filter(|_| is_googles)
}

#[cfg(test)]
mod tests {
    use super::member;

    #[test]
    fn only_case_insensitive_members_are_lowered() {
        for (spelling, canonical) in [
            ("serviceAccount:API@P.iam.gserviceaccount.com", "serviceAccount:api@p.iam.gserviceaccount.com"),
            ("deleted:user:Kim@Example.com?uid=1", "deleted:user:kim@example.com?uid=1"),
            ("principal://iam.googleapis.com/x/subject/Kim", "principal://iam.googleapis.com/x/subject/Kim"),
            ("deleted:principal://x/Kim", "deleted:principal://x/Kim"),
            ("iamMember:allUsers", "iamMember:allUsers"),
            ("allAuthenticatedUsers", "allAuthenticatedUsers"),
        ] {
            assert_eq!(member(spelling).as_str(), canonical);
        }
    }

    #[test]
    fn an_agent_is_known_by_its_home() {
        for (email, agent) in [
            ("service-1@gcp-sa-pubsub.iam.gserviceaccount.com", true),
            ("service-org-1@gcp-sa-pam.iam.gserviceaccount.com", true),
            ("service-1@cloud-ml.google.com.iam.gserviceaccount.com", true),
            ("1@cloudservices.gserviceaccount.com", true),
            ("service-project-1@security-center-api.iam.gserviceaccount.com", true),
            ("organizations-1@gcp-sa-riskmanager.iam.gserviceaccount.com", true),
            ("firebase-service-account@firebase-sa-management.iam.gserviceaccount.com", true),
            ("firebase-service-account@stranger.iam.gserviceaccount.com", false),
            ("p1-abc@gcp-sa-cloud-sql.iam.gserviceaccount.com", false),
            ("service-1@stranger.iam.gserviceaccount.com", false),
            ("service-1@gcp-sa-x.example.com.iam.gserviceaccount.com", false),
            ("1-compute@developer.gserviceaccount.com", false),
            ("myproject@appspot.gserviceaccount.com", false),
        ] {
            let account = member(&format!("serviceAccount:{email}"));
            assert_eq!(super::agent(&account).is_some(), agent, "{email}");
        }
    }
}
