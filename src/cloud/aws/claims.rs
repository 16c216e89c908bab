//! The claims of the `aws` provider's resources.

use serde::Deserialize;

use super::document::canonical;
use super::names::{
    Arn, INLINE, MANAGED, POLICY, Principal, TRUST, attachment, group_role, inline_role, membership, policy_member,
    policy_role, with_document,
};
use super::types::AwsType;
use super::{lake, lambda, permission_set, resource_policy};
use crate::model::{
    Address, Attributes, Behaviour, Claim, ClaimKind, Grant, Member, OnDestroy, Role, Scope, Spelling, Territory,
};
use crate::terraform::{Fields, provider_argument};

type Fault = &'static str;

#[derive(Deserialize)]
struct InlinePolicy {
    name: Option<String>,
    policy: Option<String>,
}

struct Resource<'a> {
    address: &'a Address,
    fields: Fields<'a>,
}

pub fn claims(r#type: AwsType, address: &Address, attributes: &Attributes) -> Result<Vec<(Scope, Claim)>, Fault> {
    let resource = Resource { address, fields: Fields::new(attributes.json) };
    let (scope, mut claims) = match r#type {
        AwsType::ResourcePolicy(service) | AwsType::Parent(service) => {
            let scope = resource_policy::scope(service, &resource.fields, attributes.whereabouts)?;
            let arn = Arn::of(&scope).ok_or("does not say what it grants access to")?;
            let mut claim = resource.document(Role::new(POLICY), &Member::from_canonical(arn.name()), "policy")?;
            if arn.is_bucket() {
                claim.home.clone_from(&attributes.whereabouts.home);
                claim.region = attributes.whereabouts.region.as_deref().map(Into::into);
            }
            if r#type == AwsType::Parent(service) {
                claim = claim.with_behaviour(Behaviour::of_list("policy"));
            }
            (scope, vec![claim])
        }
        AwsType::LambdaPermission => {
            return Ok(vec![lambda::permission(address, &resource.fields, attributes.whereabouts)?]);
        }
        AwsType::LakeSettings => lake::claims(address, &resource.fields, attributes.whereabouts)?,
        AwsType::SetInline | AwsType::SetAttachment(_) | AwsType::SetExclusive(_) => {
            let (scope, set) = permission_set::scope_and_member(&resource.fields, attributes.whereabouts)?;
            (scope, vec![resource.on_a_permission_set(r#type, set)?])
        }
        _ => (Arn::scope_in(attributes.whereabouts, "iam", "", "root"), resource.on_the_account(r#type)?),
    };
    for owner in claims.iter_mut().filter(|claim| claim.territory.is_some()) {
        // A role has three claims and accounts have thousands, so it keeps only what a fix needs.
        let naming = if r#type.granting_type().is_object { &[][..] } else { &NAMING };
        let target = naming.iter().filter_map(|name| Some(((*name).to_owned(), resource.fields.get(name)?)));
        let spelling = Spelling { target: target.collect(), provider: provider_argument(attributes.provider, "aws")? };
        owner.spelling = (!spelling.target.is_empty() || spelling.provider.is_some()).then(|| Box::new(spelling));
    }
    Ok(claims.into_iter().map(|claim| (scope.clone(), claim)).collect())
}

/// The arguments that say what an owner is about.
const NAMING: [&str; 17] = [
    "name",
    "role",
    "user",
    "group",
    "role_name",
    "user_name",
    "group_name",
    "policy_arn",
    "bucket",
    "queue_url",
    "arn",
    "key_id",
    "repository",
    "secret_arn",
    "instance_arn",
    "permission_set_arn",
    "region",
];

impl Resource<'_> {
    fn on_the_account(&self, r#type: AwsType) -> Result<Vec<Claim>, Fault> {
        Ok(vec![match r#type {
            AwsType::Attachment(principal) => {
                let grant = attachment(self.policy_arn()?, &self.principal(principal, "")?);
                self.claim(ClaimKind::Member, vec![grant], None)
            }
            AwsType::PolicyAttachment => self.policy_attachment()?,
            AwsType::UserGroupMembership => {
                let user = self.principal(Principal::User, "")?;
                self.claim(
                    ClaimKind::Member,
                    self.list("groups")?.iter().map(|group| membership(group, &user)).collect(),
                    None,
                )
            }
            AwsType::GroupMembership => {
                let group = self.fields.text("group").ok_or("has no group")?;
                let grants =
                    self.list("users")?.iter().map(|user| membership(group, &Principal::User.named(user))).collect();
                let claim = self.claim(ClaimKind::Binding, grants, Some(Territory::Role(group_role(group), None)));
                claim.with_behaviour(Behaviour { removes_later: true, ..Behaviour::of_owner(&["users"]) })
            }
            AwsType::ExclusiveAttachments(principal) => {
                let claim = self.managed_policies(self.principal(principal, "_name")?, "policy_arns")?;
                claim.with_behaviour(Behaviour {
                    on_destroy: OnDestroy::Nothing,
                    ..Behaviour::of_owner(&["policy_arns"])
                })
            }
            AwsType::ExclusiveInline(principal) => {
                let territory = Territory::Principal(self.principal(principal, "_name")?, INLINE.into());
                let spares = self.list("policy_names")?.iter().map(|name| inline_role(name)).collect();
                let claim = Claim { spares, ..self.claim(ClaimKind::Exclusive, Vec::new(), Some(territory)) };
                claim.with_behaviour(Behaviour {
                    on_destroy: OnDestroy::Nothing,
                    ..Behaviour::of_owner(&["policy_names"])
                })
            }
            AwsType::Inline(principal) => {
                self.document(inline_role(self.inline_name()?), &self.principal(principal, "")?, "policy")?
            }
            AwsType::Policy => self.document(Role::new(POLICY), &policy_member(self.name()?), "policy")?,
            AwsType::Role => return self.role(),
            _ => return Err("is on no account"),
        }])
    }

    fn on_a_permission_set(&self, r#type: AwsType, set: Member) -> Result<Claim, Fault> {
        Ok(match r#type {
            AwsType::SetAttachment(policies) => {
                self.claim(ClaimKind::Member, policies.grants(&self.fields, &set)?, None)
            }
            AwsType::SetExclusive(policies) => {
                let grants = policies.grants(&self.fields, &set)?;
                let behaviour = Behaviour { on_destroy: OnDestroy::Nothing, ..Behaviour::of_owner(&[policies.list()]) };
                self.claim(ClaimKind::Exclusive, grants, Some(policies.territory(set))).with_behaviour(behaviour)
            }
            _ => self.document(Role::new(INLINE), &set, "inline_policy")?,
        })
    }

    fn role(&self) -> Result<Vec<Claim>, Fault> {
        let role = Principal::Role.named(self.name()?);
        let inline: Vec<InlinePolicy> = self.fields.list("inline_policy")?;
        // An empty block stands for no inline policy at all.
        let named = inline.into_iter().filter_map(|own| own.name.zip(own.policy)).filter(|(name, _)| !name.is_empty());
        let documents = named.map(|(name, json)| Some(with_document(inline_role(&name), &role, canonical(&json)?)));
        let documents = documents.collect::<Option<_>>().ok_or("has an inline_policy that is not a policy document")?;
        let inline =
            self.claim(ClaimKind::Exclusive, documents, Some(Territory::Principal(role.clone(), INLINE.into())));
        Ok(vec![
            self.document(Role::new(TRUST), &role, "assume_role_policy")?,
            self.managed_policies(role, "managed_policy_arns")?
                .with_behaviour(Behaviour::of_list("managed_policy_arns")),
            inline.with_behaviour(Behaviour::of_list("inline_policy")),
        ])
    }

    fn policy_attachment(&self) -> Result<Claim, Fault> {
        let (policy, mut grants) = (self.policy_arn()?, Vec::new());
        for principal in Principal::ALL {
            grants.extend(
                self.list(&format!("{principal}s"))?.iter().map(|name| attachment(policy, &principal.named(name))),
            );
        }
        let claim = self.claim(ClaimKind::Binding, grants, Some(Territory::Role(policy_role(policy), None)));
        Ok(claim
            .with_behaviour(Behaviour { removes_later: true, ..Behaviour::of_owner(&["roles", "users", "groups"]) }))
    }

    fn managed_policies(&self, member: Member, argument: &str) -> Result<Claim, Fault> {
        let grants = self.list(argument)?.iter().map(|policy| attachment(policy, &member)).collect();
        Ok(self.claim(ClaimKind::Exclusive, grants, Some(Territory::Principal(member, MANAGED.into()))))
    }

    /// A resource with no policy has an empty text, and so has one in a plan that does not know it yet.
    fn document(&self, role: Role, member: &Member, argument: &str) -> Result<Claim, Fault> {
        let json = self.fields.get::<String>(argument).filter(|json| !["", "{}"].contains(&json.trim()));
        let document =
            json.map(|json| canonical(&json).ok_or("has a policy that is not a policy document")).transpose()?;
        let grants = Vec::from_iter(document.map(|document| with_document(role.clone(), member, document)));
        let claim = self.claim(ClaimKind::Document, grants, Some(Territory::Member(role, member.clone())));
        Ok(claim.with_behaviour(Behaviour::of_owner(&[argument])))
    }

    fn claim(&self, kind: ClaimKind, grants: Vec<Grant>, territory: Option<Territory>) -> Claim {
        Claim::new(self.address.clone(), kind, grants, territory)
    }

    fn principal(&self, principal: Principal, suffix: &str) -> Result<Member, Fault> {
        Ok(principal.named(self.fields.text(&format!("{principal}{suffix}")).ok_or("names no role, user or group")?))
    }

    fn name(&self) -> Result<&str, Fault> {
        self.fields.text("name").ok_or("has no name")
    }

    /// Version 4 of the provider keeps a name that it made up only in the id, which is `HOLDER:NAME`.
    fn inline_name(&self) -> Result<&str, Fault> {
        self.name().or_else(|fault| Ok(self.fields.text("id").and_then(|id| id.split_once(':')).ok_or(fault)?.1))
    }

    fn policy_arn(&self) -> Result<&str, Fault> {
        self.fields.text("policy_arn").ok_or("has no policy_arn")
    }

    fn list(&self, argument: &str) -> Result<Vec<String>, Fault> {
        let mut names: Vec<String> = self.fields.list(argument)?;
        names.retain(|name| !name.is_empty());
        Ok(names)
    }
}
