//! The claims of `google_*_iam_member`, `_binding`, `_policy` and `google_project_iam_member_remove`.

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::sync::Arc;

use serde::Deserialize;
use serde::de::IgnoredAny;

use super::binding::{Binding, PolicyBody};
use super::family::Family;
use super::names::{Naming, scope_of};
use super::pattern::Target;
use super::{audit_config, dataset};
use crate::model::{Address, Claim, ClaimKind, Condition, Identifier, Role, Scope, Spelling, Territory};
use crate::terraform::provider_argument;

/// A resource type, such as `google_storage_bucket_iam_binding`, taken apart.
#[derive(Clone, Copy)]
pub struct IamType<'a> {
    /// `google_storage_bucket_iam`
    pub family: &'a str,
    pub kind: ClaimKind,
}

#[derive(Deserialize)]
struct Attributes<'a> {
    id: Option<String>,
    role: Option<String>,
    member: Option<String>,
    members: Option<Vec<String>>,
    policy_data: Option<String>,
    condition: Option<Vec<Arc<Condition>>>,
    #[serde(flatten, borrow)]
    rest: BTreeMap<String, Other<'a>>,
}

#[derive(Deserialize)]
#[serde(untagged)]
enum Other<'a> {
    Text(#[serde(borrow)] Cow<'a, str>),
    Else(IgnoredAny),
}

impl<'a> IamType<'a> {
    pub fn of(r#type: &'a str) -> Option<Self> {
        [
            ("_member", ClaimKind::Member),
            ("_binding", ClaimKind::Binding),
            ("_policy", ClaimKind::Policy),
            ("_member_remove", ClaimKind::Remove),
        ]
        .into_iter()
        .find_map(|(suffix, kind)| {
            let family = r#type.strip_suffix(suffix)?;
            let is_iam = family.strip_prefix("google_")?.ends_with("_iam");
            is_iam.then_some(Self { family, kind })
        })
    }

    /// Its name in the table of families.
    fn name(self) -> &'a str {
        self.family.trim_start_matches("google_").trim_end_matches("_iam")
    }

    pub fn has_live_reader(self) -> bool {
        Family::named(self.name()).next().is_some()
    }

    /// The error says which attribute is at fault, and never what it holds.
    pub fn claim(
        self,
        address: Address,
        attributes: &str,
        provider: &str,
        defaults: &Target,
    ) -> Result<(Scope, Claim), &'static str> {
        let attributes: Attributes = serde_json::from_str(attributes).or(Err("has an attribute of the wrong type"))?;
        let naming = Naming { id: attributes.object_id(), target: &attributes.target(), defaults };
        let scope = scope_of(self.name(), &naming).ok_or("does not say what it grants access to")?;
        let role = || attributes.role.clone().filter(|r| !r.is_empty()).ok_or("has no role");
        let member = || attributes.member.clone().filter(|m| !m.is_empty()).ok_or("has no member");
        let condition = attributes.condition.iter().flatten().find(|c| ***c != Condition::default()).cloned();
        let grants = |members| -> Result<Vec<_>, &'static str> {
            let binding = Binding { role: role()?, condition: condition.clone(), members };
            Ok(binding.grants().collect())
        };
        let (declares, territory) = match self.kind {
            ClaimKind::Member => (grants(Some(vec![member()?]))?, None),
            ClaimKind::Binding => {
                let territory = Territory::Role(Role::new(&role()?), condition.clone());
                (grants(attributes.members.clone())?, Some(territory))
            }
            ClaimKind::Policy => {
                let data = attributes.policy_data.as_deref().ok_or("has no policy_data")?;
                let policy: PolicyBody = serde_json::from_str(data).or(Err("has policy_data that is not a policy"))?;
                (policy.grants(audit_config::FAMILIES.contains(&self.name())).collect(), Some(Territory::Scope))
            }
            ClaimKind::Exclusive | ClaimKind::Document => return Err("is of a kind that Google does not have"),
            ClaimKind::Remove => {
                let territory = Territory::Member(Role::new(&role()?), super::member(&member()?));
                (Vec::new(), Some(territory))
            }
        };
        let spelling = match territory {
            Some(_) => {
                let target = attributes.target().into_iter().map(|(name, value)| (name.to_owned(), value.to_owned()));
                Some(Box::new(Spelling { target: target.collect(), provider: provider_argument(provider, "google")? }))
            }
            None => None,
        };
        let claim = Claim { spelling, ..Claim::new(address, self.kind, declares, territory) };
        Ok((scope, if self.name() == dataset::FAMILY { dataset::of_iam_resource(claim) } else { claim }))
    }
}

impl Attributes<'_> {
    /// An `id` is the object's name, and then the role and the member if the resource has them.
    fn object_id(&self) -> Option<&str> {
        let id = self.id.as_deref()?;
        match &self.role {
            Some(role) => id.find(&format!("/{role}")).map(|end| &id[..end]),
            None => Some(id),
        }
    }

    /// The attributes that say what the policy is attached to.
    fn target(&self) -> Target<'_> {
        let texts = self.rest.iter().filter_map(|(name, value)| match value {
            Other::Text(text) if !text.is_empty() => Some((name.as_str(), text.as_ref())),
            _ => None,
        });
        texts
            .filter(|(name, _)| !matches!(*name, "etag" | "deletion_policy") && Identifier::parse(name).is_some())
            .collect()
    }
}
