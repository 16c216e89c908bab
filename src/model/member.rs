text_type! {
    /// Who holds a grant, in the letter case by which the Terraform provider compares members.
    Member
}

/// A principal that a state holds. One that is deleted and made again keeps its name, and gets another `unique_id`.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Account {
    pub member: Member,
    pub unique_id: String,
}

/// Projects of Google's own whose names do not start with `gcp-sa-`.
const AGENT_HOMES: [&str; 29] = [
    "bigquery-encryption",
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
    "serverless-robot-prod",
    "service-consumer-management",
    "service-networking",
    "storage-transfer-service",
];
const AGENT_NAMES: [&str; 6] = ["service-", "service-p", "service-org-", "service-folder-", "project-", "bq-"];

impl Member {
    pub fn new(spelling: &str) -> Self {
        let rest =
            ["deleted:", "iamMember:"].iter().find_map(|prefix| spelling.strip_prefix(prefix)).unwrap_or(spelling);
        let public = rest.contains("allUsers") || rest.contains("allAuthenticatedUsers");
        match rest.split_once(':') {
            None | Some(("principal" | "principalSet" | "principalHierarchy", _)) => Self(spelling.into()),
            Some(_) if public => Self(spelling.into()),
            Some((_, value)) => {
                let kind = &spelling[..spelling.len() - value.len()];
                Self(format!("{kind}{}", value.to_lowercase()).into())
            }
        }
    }

    /// For the tombstone of a deleted principal, the member that it was.
    pub fn before_deletion(&self) -> Option<Self> {
        let rest = self.0.strip_prefix("deleted:")?;
        let member = rest.rsplit_once("?uid=").map_or(rest, |(member, _)| member);
        Some(Self(member.into()))
    }

    /// For the tombstone of a deleted principal, the `unique_id` that it had.
    pub fn deleted_id(&self) -> Option<&str> {
        self.0.rsplit_once("?uid=").map(|(_, id)| id)
    }

    /// `user` or `group`, for those that have an e-mail address.
    pub fn mail_type(&self) -> Option<&str> {
        self.0.split_once(':').map(|(r#type, _)| r#type).filter(|r#type| matches!(*r#type, "user" | "group"))
    }

    pub fn is_deleted(&self) -> bool {
        self.0.starts_with("deleted:")
    }

    pub fn is_public(&self) -> bool {
        matches!(self.as_str(), "allUsers" | "allAuthenticatedUsers")
    }

    /// One of the members that Cloud Storage puts on every new bucket.
    pub fn is_bucket_default(&self) -> bool {
        ["projectOwner:", "projectEditor:", "projectViewer:"].iter().any(|kind| self.0.starts_with(kind))
    }

    /// One of Google's service agents. Anyone can name an account `service-123`, so its home decides.
    pub fn is_agent(&self) -> bool {
        let number = |text: &str| !text.is_empty() && text.bytes().all(|b| b.is_ascii_digit());
        let account = self.0.strip_prefix("serviceAccount:");
        let Some((name, domain)) = account.and_then(|email| email.split_once('@')) else {
            return false;
        };
        let Some(home) = domain.strip_suffix(".iam.gserviceaccount.com") else {
            return number(name)
                && matches!(domain, "cloudservices.gserviceaccount.com" | "cloudbuild.gserviceaccount.com");
        };
        // A dot would make it a project under somebody's own domain.
        let googles = (home.starts_with("gcp-sa-") && !home.contains('.')) || AGENT_HOMES.contains(&home);
        googles && AGENT_NAMES.iter().any(|start| name.strip_prefix(start).is_some_and(number))
    }

    /// The member without its type, where that leaves an e-mail address.
    pub fn short(&self) -> &str {
        match self.0.split_once(':') {
            Some(("user" | "group" | "serviceAccount", name)) => name,
            _ => &self.0,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::Member;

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
            assert_eq!(Member::new(spelling).as_str(), canonical);
        }
    }

    #[test]
    fn an_agent_is_known_by_its_home() {
        for (email, agent) in [
            ("service-1@gcp-sa-pubsub.iam.gserviceaccount.com", true),
            ("service-org-1@gcp-sa-pam.iam.gserviceaccount.com", true),
            ("service-1@cloud-ml.google.com.iam.gserviceaccount.com", true),
            ("1@cloudservices.gserviceaccount.com", true),
            ("service-1@stranger.iam.gserviceaccount.com", false),
            ("service-1@gcp-sa-x.example.com.iam.gserviceaccount.com", false),
            ("1-compute@developer.gserviceaccount.com", false),
            ("myproject@appspot.gserviceaccount.com", false),
        ] {
            let member = Member::new(&format!("serviceAccount:{email}"));
            assert_eq!(member.is_agent(), agent, "{email}");
        }
    }
}
