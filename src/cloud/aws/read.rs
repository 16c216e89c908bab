//! An account's live grants.

use std::collections::HashMap;
use std::sync::{Arc, Mutex};

use super::Aws;
use super::details::{Entity, Page};
use super::document::from_aws;
use super::identity_center::assignments_of;
use super::names::{Arn, POLICY, Principal, TRUST, inline_role, membership, policy_member, with_document};
use crate::clock;
use crate::cloud::Reading;
use crate::model::{Condition, Grant, Platform, Policy, Profile, Role, Scope, digest};
use crate::net::Failure;
use crate::sync::lock;

/// The grants so far. Thousands of them have the same role or document, which is then held once.
#[derive(Default)]
struct Grants {
    policy: Policy,
    roles: HashMap<String, Role>,
    documents: HashMap<String, Arc<Condition>>,
}

impl Aws {
    pub async fn read_account(&self, scope: &Scope, account: Arn<'_>) -> Result<Reading, Failure> {
        let (at, grants) = (clock::now(), &Mutex::new(Grants::default()));
        self.list_account(scope, account, &|page| lock(grants).add(&page, account.account)).await?;
        let policy = std::mem::take(&mut lock(grants).policy);
        let assignments = assignments_of(account, &policy, self.config.identity_center_region.as_deref());
        Ok(Reading {
            parents: Some(Vec::from_iter(assignments)),
            ..Reading::new(at, Some(vec![(scope.clone(), policy)]))
        })
    }
}

impl Grants {
    fn add(&mut self, page: &Page, account: &str) -> Result<(), Failure> {
        for (principal, entity) in page.entities() {
            let arn = Arn::parse(&entity.arn).filter(|arn| arn.account == account);
            self.add_entity(principal, entity, arn.ok_or(Failure::lasting("the answer is about another account"))?);
        }
        let own = page
            .policies
            .member
            .iter()
            .filter(|policy| Arn::parse(&policy.arn).is_some_and(|arn| arn.account == account));
        for policy in own {
            if let Some(text) = policy.document() {
                let grant = with_document(self.role(POLICY), &policy_member(&policy.arn), self.document(text));
                self.policy.grants.insert(grant);
            }
        }
        Ok(())
    }

    fn add_entity(&mut self, principal: Principal, entity: &Entity, arn: Arn) {
        let member = principal.named(arn.name());
        let trust = entity.assume_role_policy_document.iter().map(|text| (Role::new(TRUST), text));
        let inline =
            entity.role_policy_list.member.iter().map(|own| (inline_role(&own.policy_name), &own.policy_document));
        for (role, text) in trust.chain(inline) {
            let grant = with_document(role, &member, self.document(text));
            self.policy.grants.insert(grant);
        }
        for attached in &entity.attached_managed_policies.member {
            let grant = Grant { role: self.role(&attached.policy_arn), condition: None, member: member.clone() };
            self.policy.grants.insert(grant);
        }
        self.policy.grants.extend(entity.group_list.member.iter().map(|group| membership(group, &member)));
        let boundary = entity.permissions_boundary.as_ref().and_then(|own| own.permissions_boundary_arn.as_ref());
        let mut tags = Vec::from_iter(entity.tags.member.iter().map(|tag| format!("{}={}", tag.key, tag.value)));
        tags.sort();
        let profile = Profile { path: arn.path().to_owned(), tags, boundary: boundary.map(|arn| self.role(arn)) };
        self.policy.profiles.insert(member.clone(), profile);
        // Only AWS can make a role under these paths. Anyone can copy such a role's name.
        if arn.resource.starts_with("role/aws-service-role/") {
            self.policy.platform.insert(member, Platform::Agent);
        } else if arn.resource.starts_with("role/aws-reserved/") {
            self.policy.platform.insert(member, Platform::Provisioned);
        }
    }

    fn role(&mut self, name: &str) -> Role {
        self.roles.entry(name.to_owned()).or_insert_with(|| Role::new(name)).clone()
    }

    fn document(&mut self, text: &str) -> Arc<Condition> {
        self.documents.entry(digest(text)).or_insert_with(|| from_aws(text)).clone()
    }
}
