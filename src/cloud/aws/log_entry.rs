//! One CloudTrail event, as a change to an account's grants.

use serde::Deserialize;

use super::document::from_aws;
use super::names::{POLICY, Principal, TRUST, attachment, group_role, inline_role, membership, policy_member};
use crate::history::{DocumentWrite, LogEntry, Logged};
use crate::model::{Actor, Client, Delta, Grant, Member, Role, Time};

/// The events that change a grant. Those that remove one come first, as they do when Terraform replaces a resource.
pub const WRITES: [&str; 23] = [
    "DetachRolePolicy",
    "DetachUserPolicy",
    "DetachGroupPolicy",
    "RemoveUserFromGroup",
    "DeleteRolePolicy",
    "DeleteUserPolicy",
    "DeleteGroupPolicy",
    "DeleteRole",
    "DeletePolicy",
    "UpdateUser",
    "UpdateGroup",
    "CreateRole",
    "CreatePolicy",
    "CreatePolicyVersion",
    "SetDefaultPolicyVersion",
    "UpdateAssumeRolePolicy",
    "PutRolePolicy",
    "PutUserPolicy",
    "PutGroupPolicy",
    "AddUserToGroup",
    "AttachRolePolicy",
    "AttachUserPolicy",
    "AttachGroupPolicy",
];

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Event {
    #[serde(rename = "eventID")]
    id: String,
    event_time: Time,
    event_source: String,
    event_name: String,
    error_code: Option<String>,
    user_identity: Option<UserIdentity>,
    user_agent: Option<String>,
    #[serde(rename = "sourceIPAddress")]
    source: Option<String>,
    session_credential_from_console: Option<Flag>,
    request_parameters: Parameters,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct UserIdentity {
    arn: Option<String>,
    invoked_by: Option<String>,
    session_context: Option<SessionContext>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct SessionContext {
    session_issuer: Option<Issuer>,
}

#[derive(Deserialize)]
struct Issuer {
    arn: Option<String>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Parameters {
    role_name: Option<String>,
    user_name: Option<String>,
    group_name: Option<String>,
    #[serde(rename = "newUserName", alias = "newGroupName")]
    new_name: Option<String>,
    policy_arn: Option<String>,
    policy_name: Option<String>,
    #[serde(alias = "assumeRolePolicyDocument")]
    policy_document: Option<String>,
    set_as_default: Option<Flag>,
}

#[derive(Deserialize)]
#[serde(untagged)]
enum Flag {
    Plain(bool),
    Text(String),
}

fn is_set(flag: Option<&Flag>) -> bool {
    matches!(flag, Some(Flag::Plain(true))) || matches!(flag, Some(Flag::Text(text)) if text == "true")
}

/// None for a call that failed, that changes no grant, or that is not understood.
pub fn parse(json: &str) -> Option<LogEntry> {
    let event: Event = serde_json::from_str(json).ok()?;
    if event.error_code.is_some() || event.event_source != "iam.amazonaws.com" {
        return None;
    }
    let effect = event.request_parameters.effect(&event.event_name)?;
    Some(LogEntry { fetched: None, actor: event.actor(), id: event.id, at: event.event_time, effect })
}

impl Parameters {
    fn effect(&self, name: &str) -> Option<Logged> {
        let holder = || {
            let names = Principal::ALL.into_iter().zip([&self.role_name, &self.user_name, &self.group_name]);
            names.into_iter().find_map(|(principal, name)| Some(principal.named(name.as_ref()?)))
        };
        let policy = || Some(policy_member(self.policy_arn.as_ref().or(self.policy_name.as_ref())?));
        let delta = |grant: Grant| match name.starts_with("Attach") || name.starts_with("Add") {
            true => Logged::Delta(Delta { added: vec![grant], removed: Vec::new() }),
            false => Logged::Delta(Delta { added: Vec::new(), removed: vec![grant] }),
        };
        Some(match name {
            _ if !WRITES.contains(&name) => return None,
            _ if name.starts_with("Attach") || name.starts_with("Detach") => {
                delta(attachment(self.policy_arn.as_ref()?, &holder()?))
            }
            "AddUserToGroup" | "RemoveUserFromGroup" => delta(membership(self.group_name.as_ref()?, &holder()?)),
            "UpdateUser" => self.rename(Principal::User, self.user_name.as_ref()?)?,
            "UpdateGroup" => self.rename(Principal::Group, self.group_name.as_ref()?)?,
            "CreateRole" | "DeleteRole" | "UpdateAssumeRolePolicy" => self.write(name, Role::new(TRUST), holder()?),
            "CreatePolicyVersion" if !is_set(self.set_as_default.as_ref()) => return None,
            "CreatePolicy" | "DeletePolicy" | "CreatePolicyVersion" | "SetDefaultPolicyVersion" => {
                self.write(name, Role::new(POLICY), policy()?)
            }
            _ => self.write(name, inline_role(self.policy_name.as_ref()?), holder()?),
        })
    }

    /// None if only its path changes.
    fn rename(&self, principal: Principal, old: &str) -> Option<Logged> {
        let names = [old, self.new_name.as_ref()?];
        let roles = names.iter().filter(|_| principal == Principal::Group).map(|name| group_role(name)).collect();
        Some(Logged::Rename { members: names.map(|name| principal.named(name)).into(), roles })
    }

    fn write(&self, name: &str, role: Role, member: Member) -> Logged {
        let document = self.policy_document.as_deref().map(from_aws);
        Logged::Document(DocumentWrite {
            is_untold: document.is_none() && !name.starts_with("Delete"),
            role,
            member,
            document,
        })
    }
}

impl Event {
    /// For an assumed role, the role, with the name of the session.
    fn actor(&self) -> Option<Actor> {
        let UserIdentity { arn, invoked_by, session_context } = self.user_identity.as_ref()?;
        let role = session_context.as_ref().and_then(|session| session.session_issuer.as_ref()?.arn.as_ref());
        let via = arn.as_ref().filter(|_| role.is_some()).and_then(|arn| arn.rsplit('/').next()).map(str::to_owned);
        Some(Actor {
            principal: role.or(arn.as_ref()).or(invoked_by.as_ref())?.clone(),
            via,
            client: self.client(),
            name: None,
        })
    }

    fn client(&self) -> Option<Client> {
        // A service that acts for someone carries their session along, and with it the mark of the console.
        // A caller can choose its user agent, and neither of these.
        let service = self.user_identity.as_ref().and_then(|own| own.invoked_by.as_deref()).or(self.source.as_deref());
        match service.and_then(|host| host.strip_suffix(".amazonaws.com")) {
            Some(name) if name.ends_with("cloudformation") => return Some(Client::Cloudformation),
            Some("controltower") => return Some(Client::ControlTower),
            Some("organizations") => return Some(Client::Organizations),
            _ => {}
        }
        let agent = self.user_agent.as_ref()?;
        Some(match agent {
            _ if agent == "cloudformation.amazonaws.com" => Client::Other,
            _ if agent.contains("terraform-provider-aws") || agent.contains("Terraform/") => Client::Terraform,
            _ if agent.starts_with("aws-cli/") => Client::Cli,
            _ if agent.starts_with("Mozilla/") || agent.starts_with("console.") => Client::Console,
            _ if is_set(self.session_credential_from_console.as_ref()) => Client::Console,
            _ => Client::Other,
        })
    }
}
