//! The resources that take over an account's or a bucket's grants, with names and documents as AWS spells them.

use std::collections::HashMap;
use std::sync::Mutex;

use super::Aws;
use super::details::{Entity, ManagedPolicy, Page};
use super::document::{decoded, from_aws, is_whole};
use super::hcl::as_argument;
use super::names::{Arn, POLICY, Principal, TRUST, attachment, inline_role, membership, policy_member, with_document};
use crate::model::{Adoption, Grant, NewResource, Role, Scope};
use crate::net::Failure;
use crate::sync::lock;
use crate::terraform::{inner_block, quoted};

const WHOLE_OBJECT: &str =
    "Only the object's own resource can declare this document, so destroying it deletes the object.";

type Resource = Result<NewResource, &'static str>;

impl Aws {
    pub async fn adopt(&self, scope: &Scope, grants: &[&Grant]) -> Result<Vec<Adoption>, Failure> {
        let arn = Arn::of(scope).ok_or(Failure::lasting("no live reader"))?;
        if arn.is_bucket() {
            let json = self.bucket_policy(scope, arn, None).await?;
            let resource = || bucket_policy(arn.resource, json.as_ref().ok_or(Adoption::GONE)?);
            return Ok(grants.iter().map(|grant| Adoption::of(grant, resource())).collect());
        }
        let wanted = Mutex::new(HashMap::<_, Resource>::from_iter(
            grants.iter().map(|grant| ((*grant).clone(), Err(Adoption::GONE))),
        ));
        let take = |page: Page| {
            let of_entities = page.entities().flat_map(|(principal, entity)| of_entity(principal, entity));
            for (grant, resource) in of_entities.chain(page.policies.member.iter().filter_map(of_policy)) {
                lock(&wanted).entry(grant).and_modify(|kept| *kept = resource);
            }
            Ok(())
        };
        self.list_account(scope, arn, &take).await?;
        let mut found = lock(&wanted);
        Ok(grants.iter().filter_map(|grant| Some(Adoption::of(grant, found.remove(grant)?))).collect())
    }
}

/// The canonical form would do for most documents, but it drops an `Id`, which the provider compares.
fn document(text: &str) -> Result<String, &'static str> {
    if !is_whole(&from_aws(text)) {
        return Err("its document has a value that may be a secret, such as an external id, so write it by hand");
    }
    let json: Option<serde_json::Value> = serde_json::from_str(&decoded(text)).ok();
    json.and_then(|json| as_argument(&json)).ok_or("its document is not JSON")
}

fn bucket_policy(bucket: &str, text: &str) -> Resource {
    let arguments = vec![("bucket", quoted(bucket)), ("policy", document(text)?)];
    Ok(NewResource::imported("aws_s3_bucket_policy", bucket.to_owned(), arguments))
}

fn of_entity(principal: Principal, entity: &Entity) -> Vec<(Grant, Resource)> {
    let Some(arn) = Arn::parse(&entity.arn) else { return Vec::new() };
    let (name, member) = (arn.name(), principal.named(arn.name()));
    let single = |ending: &str, id: String, rest: Vec<(&'static str, String)>| {
        NewResource::imported(
            &format!("aws_iam_{principal}_{ending}"),
            id,
            [vec![(principal.into(), quoted(name))], rest].concat(),
        )
    };
    let attached = entity.attached_managed_policies.member.iter().map(|own| &own.policy_arn).map(|policy| {
        let resource = single("policy_attachment", format!("{name}/{policy}"), vec![("policy_arn", quoted(policy))]);
        (attachment(policy, &member), Ok(resource))
    });
    let groups = entity.group_list.member.iter().map(|group| {
        let resource =
            single("group_membership", format!("{name}/{group}"), vec![("groups", format!("[{}]", quoted(group)))]);
        (membership(group, &member), Ok(resource))
    });
    let inline = entity.role_policy_list.member.iter().map(|own| {
        let (id, text) = (format!("{name}:{}", own.policy_name), &own.policy_document);
        let resource = document(text)
            .map(|policy| single("policy", id, vec![("name", quoted(&own.policy_name)), ("policy", policy)]));
        (with_document(inline_role(&own.policy_name), &member, from_aws(text)), resource)
    });
    let trust = entity.assume_role_policy_document.iter().map(|text| {
        let others = "description, max_session_duration, permissions_boundary, tags, tags_all";
        let resource = whole_object("aws_iam_role", name, arn, ("assume_role_policy", text), others);
        (with_document(Role::new(TRUST), &member, from_aws(text)), resource)
    });
    attached.chain(groups).chain(inline).chain(trust).collect()
}

fn of_policy(policy: &ManagedPolicy) -> Option<(Grant, Resource)> {
    let (arn, text) = Arn::parse(&policy.arn).zip(policy.document())?;
    let resource = whole_object("aws_iam_policy", &policy.arn, arn, ("policy", text), "description, tags, tags_all");
    Some((with_document(Role::new(POLICY), &policy_member(&policy.arn), from_aws(text)), resource))
}

/// `others` names the arguments that are no part of a grant. They stay as they are in the cloud.
fn whole_object(r#type: &str, id: &str, arn: Arn, (argument, text): (&'static str, &str), others: &str) -> Resource {
    let arguments = vec![("name", quoted(arn.name())), ("path", quoted(arn.path())), (argument, document(text)?)];
    Ok(NewResource {
        inner: inner_block("lifecycle", &[("ignore_changes", format!("[{others}]"))]),
        caution: Some(WHOLE_OBJECT),
        ..NewResource::imported(r#type, id.to_owned(), arguments)
    })
}
