//! AWS's names. An account is one scope, and a resource with a policy of its own is another.

use std::fmt;
use std::sync::Arc;

use crate::model::{Condition, Grant, Member, Role, Scope, Whereabouts, symbol};

pub const TRUST: &str = "trust";
/// The role of a resource's policy, and of a customer-managed policy's document.
pub const POLICY: &str = "policy";
/// The classes of roles that an exclusive owner can own.
pub const MANAGED: &str = "arn";
pub const INLINE: &str = "inline";
/// The class of the statements of a function's policy, which are written one by one.
pub const STATEMENT: &str = "statement";
pub const COMMERCIAL: &str = "aws";

#[derive(Clone, Copy)]
pub struct Arn<'a> {
    pub partition: &'a str,
    pub service: &'a str,
    pub region: &'a str,
    pub account: &'a str,
    pub resource: &'a str,
}

/// The kinds of principal that policies are attached to.
#[derive(Clone, Copy, PartialEq, strum::Display, strum::EnumString, strum::IntoStaticStr)]
#[strum(serialize_all = "lowercase", ascii_case_insensitive)]
pub enum Principal {
    Role,
    User,
    Group,
}

impl<'a> Arn<'a> {
    pub fn parse(text: &'a str) -> Option<Self> {
        let mut fields = text.strip_prefix("arn:")?.splitn(5, ':');
        let [partition, service, region, account, resource] = [(); 5].map(|()| fields.next());
        let arn =
            Self { partition: partition?, service: service?, region: region?, account: account?, resource: resource? };
        // These become parts of hosts. What has a symbol in it is never read.
        let is_fit = |part| is_plain(part) || symbol::is_in(part);
        (arn.partition.starts_with(COMMERCIAL) && is_fit(arn.partition) && is_fit(arn.region)).then_some(arn)
    }

    pub fn of(scope: &'a Scope) -> Option<Self> {
        Self::parse(scope.as_str())
    }

    /// With a stand-in where the account is not known.
    pub fn scope_in(whereabouts: &Whereabouts, service: &str, region: &str, resource: &str) -> Scope {
        let account = whereabouts.home.as_ref().map_or(whereabouts.homeless.to_string(), ToString::to_string);
        Arn { partition: partition_in(whereabouts), service, region, account: &account, resource }.scope()
    }

    pub fn scope(&self) -> Scope {
        Scope::from_canonical(&self.to_string())
    }

    pub fn is_account(&self) -> bool {
        (self.service, self.resource) == ("iam", "root")
    }

    pub fn is_bucket(&self) -> bool {
        self.service == "s3" && self.account.is_empty()
    }

    /// Another service answers for these.
    pub fn is_directory_bucket(&self) -> bool {
        self.is_bucket() && self.resource.ends_with("--x-s3")
    }

    /// Of a principal or a policy, with a slash at each end.
    pub fn path(&self) -> &'a str {
        self.resource.trim_start_matches(char::is_alphabetic).strip_suffix(self.name()).unwrap_or("/")
    }

    /// Without its type and its path.
    pub fn name(&self) -> &'a str {
        match self.service {
            "ecr" => self.resource.trim_start_matches("repository/"),
            "lambda" => self.resource.trim_start_matches("function:"),
            "secretsmanager" => self.resource.trim_start_matches("secret:"),
            _ => last_part(self.resource),
        }
    }
}

impl fmt::Display for Arn<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { partition, service, region, account, resource } = self;
        write!(f, "arn:{partition}:{service}:{region}:{account}:{resource}")
    }
}

impl Principal {
    pub const ALL: [Self; 3] = [Self::Role, Self::User, Self::Group];

    /// From a name, which people sometimes give with its path.
    pub fn named(self, name: &str) -> Member {
        Member::from_canonical(&format!("{self}/{}", last_part(name)))
    }

    pub fn of(member: &Member) -> Option<(Self, &str)> {
        let (kind, name) = member.as_str().split_once('/')?;
        Some((kind.parse().ok()?, name))
    }
}

pub fn is_plain(text: &str) -> bool {
    text.bytes().all(|byte| byte.is_ascii_lowercase() || byte.is_ascii_digit() || byte == b'-')
}

pub fn is_account_id(text: &str) -> bool {
    text.len() == 12 && text.bytes().all(|byte| byte.is_ascii_digit())
}

fn last_part(path: &str) -> &str {
    path.rsplit('/').next().unwrap_or(path)
}

pub fn partition_of_region(region: &str) -> &'static str {
    match region {
        _ if region.starts_with("cn-") => "aws-cn",
        _ if region.starts_with("us-gov-") => "aws-us-gov",
        _ if region.starts_with("eusc-") => "aws-eusc",
        _ => COMMERCIAL,
    }
}

pub fn partition_in(whereabouts: &Whereabouts) -> &str {
    whereabouts.realm.as_deref().or(whereabouts.region.as_deref().map(partition_of_region)).unwrap_or(COMMERCIAL)
}

pub fn account_scope(partition: &str, account: &str) -> Scope {
    Arn { partition, service: "iam", region: "", account, resource: "root" }.scope()
}

/// An account as a whole, where a document lets it in.
pub fn account_member(id: &str) -> Member {
    Member::from_canonical(&format!("account/{id}"))
}

pub fn bucket_scope(partition: &str, name: &str) -> Scope {
    Arn { partition, service: "s3", region: "", account: "", resource: name }.scope()
}

pub fn attachment(policy_arn: &str, member: &Member) -> Grant {
    Grant { role: policy_role(policy_arn), condition: None, member: member.clone() }
}

/// A symbol for a whole ARN is given the class that every ARN has.
pub fn policy_role(arn: &str) -> Role {
    let role = Role::new(arn);
    if symbol::is_in(arn) && role.class() != MANAGED { Role::new(&format!("{MANAGED}:{arn}")) } else { role }
}

/// A group's name ignores letter case, and a role does not.
pub fn group_role(group: &str) -> Role {
    Role::new(&format!("group/{}", last_part(group).to_lowercase()))
}

pub fn membership(group: &str, user: &Member) -> Grant {
    Grant { role: group_role(group), condition: None, member: user.clone() }
}

pub fn inline_role(name: &str) -> Role {
    Role::new(&format!("{INLINE}/{name}"))
}

/// What holds a customer-managed policy's document.
pub fn policy_member(name: &str) -> Member {
    Member::from_canonical(&format!("{POLICY}/{}", last_part(name)))
}

pub fn with_document(role: Role, member: &Member, document: Arc<Condition>) -> Grant {
    Grant { role, condition: Some(document), member: member.clone() }
}
