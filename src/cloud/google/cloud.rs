//! Google Cloud's names and habits, as the rules ask about them.

use super::family::Family;
use super::provider::GoogleProvider;
use super::route::Route;
use super::scope::{project_number, project_of, project_scope, scope, with_project};
use super::{ancestry, audit_config, dataset, group, made_up, member, role};
use crate::cloud::permissions::PermissionLists;
use crate::detect::phrase;
use crate::model::{
    Actor, ActorType, Cloud, Condition, Definition, Documents, Grant, GrantTraits, Group, Home, Label, Member, Names,
    OptionalRead, Provider, Role, Scope, Terms, Time,
};

const MAKE_OWNERS: [&str; 4] = [
    "roles/iam.securityAdmin",
    "roles/resourcemanager.folderIamAdmin",
    "roles/resourcemanager.organizationAdmin",
    "roles/resourcemanager.projectIamAdmin",
];

/// What must be watched for the agent to count. Google gives a folder's or an organization's agent its own role on the
/// projects below, whose parents need not be watched.
fn agent_home(agent: &member::Agent, role: &Role) -> Option<Scope> {
    let parent = |name: String| Scope::from_canonical(&format!("//cloudresourcemanager.googleapis.com/{name}"));
    match agent {
        member::Agent::OfProject(number) => Some(project_scope(number)),
        _ if role.as_str().to_lowercase().ends_with("serviceagent") => None,
        member::Agent::OfFolder(number) => Some(parent(format!("folders/{number}"))),
        member::Agent::OfOrganization(number) => Some(parent(format!("organizations/{number}"))),
        member::Agent::Shared => None,
    }
}

pub struct GoogleCloud;

impl Cloud for GoogleCloud {
    fn has_scope(&self, scope: &Scope) -> bool {
        scope.host_and_path().is_some_and(|(host, _)| host.ends_with(".googleapis.com") || host.starts_with("google_"))
    }

    fn parse_scope(&self, text: &str) -> Option<Scope> {
        match text.split('/').collect::<Vec<_>>()[..] {
            ["projects" | "folders" | "organizations", _] => Some(scope("cloudresourcemanager", text)),
            _ => Some(scope("storage", text.strip_prefix("gs://")?)),
        }
    }

    fn label(&self, scope: &Scope) -> Label {
        let short = match scope.host_and_path().unwrap_or_default() {
            ("storage.googleapis.com", bucket) => format!("gs://{bucket}"),
            (_, path) => path.to_owned(),
        };
        Label { short, project: project_of(scope).map(str::to_owned) }
    }

    fn former_names(&self, scope: &Scope) -> Vec<Scope> {
        made_up::former_names(scope)
    }

    fn contains(&self, outer: &Scope, inner: &Scope) -> bool {
        inner.is_at_or_below(outer) || project_of(inner).is_some_and(|project| *outer == project_scope(project))
    }

    fn looks_like_an_alias(&self, word: &str) -> bool {
        word.len() >= 6 && word.bytes().all(|byte| byte.is_ascii_digit())
    }

    fn is_project(&self, scope: &Scope) -> bool {
        project_of(scope).is_some_and(|project| *scope == project_scope(project))
    }

    fn hides_project(&self, scope: &Scope) -> bool {
        super::bucket::bucket_of(scope).is_some()
    }

    fn project_of_home(&self, _: &Scope, home: &Home) -> Option<Scope> {
        Some(project_scope(home.as_str()))
    }

    fn outer_scopes(&self, scope: &Scope) -> Vec<Scope> {
        ancestry::outer_scopes(scope)
    }

    fn is_placed_by_asking(&self, scope: &Scope, _: bool) -> bool {
        ancestry::is_placed_by_asking(scope)
    }

    fn group(&self, _: &Scope, member: &Member, _: &Names) -> Option<Group> {
        group::group(member)
    }

    fn definition(&self, _: &Scope, role: &Role, _: &Names) -> Option<Definition> {
        Some(Definition { scope: role::scope_of_role(role.as_str())?, member: role::holder(role.as_str()) })
    }

    fn role_that_is(&self, scope: &Scope) -> Option<Role> {
        role::role_of(scope).map(Role::new)
    }

    fn how_to_restore(&self, role: &Role) -> String {
        role::how_to_restore(role)
    }

    fn documents(&self) -> &'static dyn Documents {
        &PermissionLists
    }

    fn alias_in<'a>(&self, scope: &'a Scope) -> Option<&'a str> {
        project_number(scope)
    }

    fn without_alias(&self, scope: &Scope, project_id: &str) -> Scope {
        with_project(scope, project_id)
    }

    fn reader_of(&self, scope: &Scope) -> Option<Scope> {
        (group::address_of(scope).or(role::role_of(scope)).is_some() || Route::of(scope).is_some())
            .then(|| scope.clone())
    }

    fn optional_read(&self, reader: &Scope) -> Option<OptionalRead> {
        if group::address_of(reader).is_some() {
            return Some(OptionalRead { what: "Google groups' members".into(), needs: group::NEEDS.into() });
        } else if role::role_of(reader).is_some() {
            return Some(OptionalRead { what: "custom roles".into(), needs: "the permission iam.roles.get".into() });
        }
        let family: &Family = Route::of(reader)?.family;
        family.is_optional.then(|| OptionalRead {
            what: family.resource_prefix(),
            needs: format!("the permission {} and the API {}.googleapis.com", family.permission, family.service),
        })
    }

    fn short_member<'a>(&self, member: &'a Member) -> &'a str {
        match member.as_str().split_once(':') {
            Some(("user" | "group" | "serviceAccount", address)) => address,
            _ => member.as_str(),
        }
    }

    /// In a full name, every other segment only says what the next one is. A predefined role's name is no secret.
    fn telling_parts<'a>(&self, value: &'a str) -> Option<Vec<&'a str>> {
        let (first, rest) = value.trim_start_matches('/').split_once('/').filter(|_| !value.contains(':'))?;
        match first {
            "roles" => Some(Vec::new()),
            "projects" | "folders" | "organizations" | "b" => Some(rest.split('/').step_by(2).collect()),
            _ => None,
        }
    }

    fn harm_of_losing(&self, grants: &[&Grant]) -> Option<String> {
        let logs = grants.iter().filter_map(|grant| Some((grant.member.as_str(), audit_config::service_of(grant)?)));
        let (types, services): (Vec<_>, Vec<_>) = logs.unzip();
        (!types.is_empty()).then(|| {
            let (types, services) = (phrase::list(types, "types of"), phrase::list(services, "services"));
            format!("Without it, {types} audit logs of {services} are off, unless a parent turns them on.")
        })
    }

    fn member_resource(&self, _: &Scope, grant: Option<&Grant>) -> &'static str {
        match grant {
            Some(grant) if audit_config::service_of(grant).is_some() => "`_iam_audit_config`",
            _ => "`_iam_member`",
        }
    }

    fn expiry(&self, grant: &Grant) -> Option<Time> {
        end_of(grant.condition.as_deref()?)
    }

    fn traits(&self, grant: &Grant) -> GrantTraits {
        let r#type = grant.member.as_str().split_once(':').map(|(r#type, _)| r#type);
        let is_admin = matches!(grant.role.as_str(), "roles/owner" | "roles/admin");
        // Google makes no agent an owner, nor lets one make owners.
        let agent = member::agent(&grant.member).filter(|_| !is_admin && !MAKE_OWNERS.contains(&grant.role.as_str()));
        GrantTraits {
            is_agent: agent.is_some(),
            agent_home: agent.and_then(|agent| agent_home(&agent, &grant.role)),
            // A log that is turned on gives nobody access.
            is_default: member::is_bucket_default(&grant.member)
                || dataset::DEFAULT_GROUPS.contains(&grant.member.as_str())
                || audit_config::service_of(grant).is_some(),
            is_default_account: member::is_default_account(&grant.member),
            is_person: r#type == Some("user"),
            is_public: matches!(grant.member.as_str(), "allUsers" | "allAuthenticatedUsers"),
            is_admin,
            deleted: member::deleted(&grant.member),
            temporary_until: grant.condition.as_deref().and_then(just_in_time_until),
            alias_type: ["user", "group"].into_iter().find(|with_aliases| r#type == Some(with_aliases)),
        }
    }

    fn actor_type(&self, actor: &Actor) -> ActorType {
        match actor.principal.as_str() {
            name if name.ends_with("@gcp-sa-pam.iam.gserviceaccount.com") => ActorType::AccessManager,
            name if name.ends_with(".gserviceaccount.com") || name.contains("/workloadIdentityPools/") => {
                ActorType::Machine
            }
            name if name.contains('@') || name.contains("/workforcePools/") => ActorType::Person,
            _ => ActorType::Machine,
        }
    }

    fn terms(&self) -> &'static Terms {
        &Terms { cloud: "Google", exists_error: "ALREADY_EXISTS", role_id_argument: None }
    }

    fn provider(&self) -> Option<&'static dyn Provider> {
        Some(&GoogleProvider)
    }
}

/// When a grant in the form that Privileged Access Manager writes runs out.
fn just_in_time_until(condition: &Condition) -> Option<Time> {
    end_of(condition).filter(|_| condition.title.starts_with("Created by: PAM"))
}

fn end_of(condition: &Condition) -> Option<Time> {
    let expression: String = condition.expression.split_whitespace().collect();
    // An alternative or a negation could keep the grant alive past the time.
    if ["||", "?", "!("].iter().any(|operator| expression.contains(operator)) {
        return None;
    }
    let ends = expression.split("&&").filter_map(|term| {
        let bound = term.trim_start_matches('(').strip_prefix("request.time<")?.trim_start_matches('=');
        bound.strip_prefix("timestamp(")?.trim_matches(['"', '\'', ')']).parse().ok()
    });
    ends.min()
}
