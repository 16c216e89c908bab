//! A key vault's access policies. They are a scope of their own, as the vault has role assignments too.

use std::collections::BTreeSet;

use serde::Deserialize;

use super::names::{ACCESS_POLICIES, scope};
use crate::model::{
    Address, Attributes, Behaviour, Claim, ClaimKind, Grant, InForce, Member, NewResource, Role, Scope, Spelling,
    Territory,
};
use crate::terraform::{Fields, provider_argument, quoted, resource_block};

pub const VAULT: &str = "azurerm_key_vault";
pub const ENTRY: &str = "azurerm_key_vault_access_policy";
/// Each kind of permission, with its argument.
const KINDS: [(&str, &str); 4] = [
    ("certificates", "certificate_permissions"),
    ("keys", "key_permissions"),
    ("secrets", "secret_permissions"),
    ("storage", "storage_permissions"),
];
/// The provider takes only its own spelling. Any other permission is one word.
const SPELLINGS: [&str; 15] = [
    "UnwrapKey",
    "WrapKey",
    "GetRotationPolicy",
    "SetRotationPolicy",
    "ManageContacts",
    "ManageIssuers",
    "GetIssuers",
    "ListIssuers",
    "SetIssuers",
    "DeleteIssuers",
    "RegenerateKey",
    "GetSAS",
    "ListSAS",
    "SetSAS",
    "DeleteSAS",
];

/// What the permission `all` stands for in each of those kinds. Azure takes that word, and the provider does not.
const ALL: [&str; 4] = [
    "backup create delete deleteissuers get getissuers import list listissuers managecontacts manageissuers recover \
     restore setissuers update",
    "backup create decrypt delete encrypt get getrotationpolicy import list recover restore rotate setrotationpolicy \
     sign unwrapkey update verify wrapkey",
    "backup delete get list recover restore set",
    "backup delete deletesas get getsas list listsas recover regeneratekey restore set setsas update",
];
const SPELLED_OUT: &str = "The provider refuses the permission `all`, so it is spelled out, without Purge and Release. \
                           The plan updates this in place.";
const JOINED: &str = "The vault has several entries for this holder, and they are joined here.";

/// In the provider's names. The API has the lists inside `permissions`.
#[derive(Deserialize)]
pub struct Entry {
    #[serde(alias = "tenantId")]
    tenant_id: Option<String>,
    #[serde(alias = "objectId")]
    object_id: Option<String>,
    #[serde(alias = "applicationId")]
    application_id: Option<String>,
    permissions: Option<Permissions>,
    #[serde(flatten)]
    lists: Permissions,
}

/// A plan has null for an item that it does not know.
#[derive(Deserialize)]
struct Permissions {
    #[serde(alias = "certificate_permissions")]
    certificates: Option<Vec<Option<String>>>,
    #[serde(alias = "key_permissions")]
    keys: Option<Vec<Option<String>>>,
    #[serde(alias = "secret_permissions")]
    secrets: Option<Vec<Option<String>>>,
    #[serde(alias = "storage_permissions")]
    storage: Option<Vec<Option<String>>>,
}

impl Entry {
    pub fn holder(&self) -> Option<Member> {
        let application = self.application_id.as_ref().filter(|id| !id.is_empty()).map(|id| format!("/{id}"));
        let object = self.object_id.as_ref().filter(|id| !id.is_empty())?;
        Some(Member::from_canonical(&format!("{object}{}", application.unwrap_or_default()).to_lowercase()))
    }

    pub fn grants(&self) -> Vec<Grant> {
        let Permissions { certificates, keys, secrets, storage } = self.permissions.as_ref().unwrap_or(&self.lists);
        let roles = KINDS.iter().zip([certificates, keys, secrets, storage]).flat_map(|((kind, _), list)| {
            list.iter().flatten().flatten().map(move |name| Role::new(&format!("{kind}/{}", name.to_lowercase())))
        });
        roles.filter_map(|role| Some(Grant { role, condition: None, member: self.holder()? })).collect()
    }

    /// The one resource that takes over this entry and the holder's `others`. The provider minds the order of its permissions.
    pub fn as_resource(&self, others: &[&Self], vault_id: &str) -> NewResource {
        let ids =
            [("tenant_id", &self.tenant_id), ("object_id", &self.object_id), ("application_id", &self.application_id)];
        let ids = ids.into_iter().filter_map(|(name, id)| Some((name, id.as_deref().filter(|id| !id.is_empty())?)));
        let mut arguments = vec![("key_vault_id", quoted(vault_id))];
        arguments.extend(ids.clone().map(|(name, id)| (name, quoted(id))));
        let grants = Vec::from_iter([&self].into_iter().chain(others).flat_map(|entry| entry.grants()));
        arguments.extend(permission_lists(grants.iter()));
        let has_all = grants.iter().any(|grant| grant.role.as_str().ends_with("/all"));
        let caution = has_all.then_some(SPELLED_OUT).or((!others.is_empty()).then_some(JOINED));
        let holder =
            Vec::from_iter(ids.filter(|(name, _)| *name != "tenant_id").map(|(_, id)| id)).join("/applicationId/");
        NewResource { caution, ..NewResource::imported(ENTRY, format!("{vault_id}/objectId/{holder}"), arguments) }
    }
}

/// Then Azure ignores its access policies.
pub fn uses_rbac(attributes: &str) -> bool {
    let fields = Fields::new(attributes);
    ["enable_rbac_authorization", "rbac_authorization_enabled"].iter().any(|flag| fields.get(flag) == Some(true))
}

pub fn claim(address: Address, resource: &Attributes) -> Result<(Scope, Claim), &'static str> {
    let fields = Fields::new(resource.json);
    let id = fields.text(if resource.r#type == VAULT { "id" } else { "key_vault_id" }).ok_or("names no vault")?;
    let claim = if resource.r#type == VAULT {
        let grants = fields.list::<Entry>("access_policy")?.iter().flat_map(Entry::grants).collect();
        let target = [("key_vault_id", Some(id)), ("tenant_id", fields.text("tenant_id"))];
        let target =
            target.into_iter().filter_map(|(name, value)| Some((name.to_owned(), value?.to_owned()))).collect();
        let spelling = Some(Box::new(Spelling { target, provider: provider_argument(resource.provider, "azurerm")? }));
        Claim { spelling, ..Claim::new(address, ClaimKind::Policy, grants, Some(Territory::Scope)) }
            .with_behaviour(Behaviour::of_list("access_policy"))
    } else {
        let entry: Entry = serde_json::from_str(resource.json).or(Err("has an attribute of the wrong type"))?;
        let territory = Territory::Holder(entry.holder().ok_or("has no object_id")?);
        let in_force = InForce::UnlessIgnored(KINDS.iter().map(|(_, list)| (*list).to_owned()).collect());
        Claim::new(address, ClaimKind::Member, entry.grants(), Some(territory))
            .with_behaviour(Behaviour { in_force, ..Behaviour::usual_for(ClaimKind::Member).clone() })
    };
    Ok((scope(&format!("{id}{ACCESS_POLICIES}")), claim))
}

/// The grants are one holder's.
pub fn write(address: &Address, like: &Claim, grants: &BTreeSet<&Grant>) -> Option<String> {
    let mut arguments =
        Vec::from_iter(like.spelling.as_ref()?.target.iter().map(|(name, value)| (name.as_str(), quoted(value))));
    arguments.extend(
        ["object_id", "application_id"].into_iter().zip(grants.first()?.member.as_str().split('/').map(quoted)),
    );
    arguments.extend(permission_lists(grants.iter().copied()));
    Some(resource_block(address, like, arguments, ""))
}

/// Each argument that would not be empty, with its permissions in the order of the grants.
fn permission_lists<'a>(grants: impl Iterator<Item = &'a Grant> + Clone) -> Vec<(&'static str, String)> {
    let lists = KINDS.into_iter().zip(ALL).filter_map(|((kind, list), all)| {
        let names = grants.clone().filter_map(|grant| grant.role.as_str().strip_prefix(kind)?.strip_prefix('/'));
        let names = names.flat_map(|name| if name == "all" { all } else { name }.split(' '));
        let mut seen = BTreeSet::new();
        let names = Vec::from_iter(names.filter(|name| seen.insert(*name)).map(|name| quoted(&spelled(name))));
        (!names.is_empty()).then(|| (list, format!("[{}]", names.join(", "))))
    });
    lists.collect()
}

fn spelled(permission: &str) -> String {
    let known = SPELLINGS.iter().find(|known| known.eq_ignore_ascii_case(permission));
    let (first, rest) = permission.split_at_checked(1).unwrap_or_default();
    known.map_or_else(|| first.to_uppercase() + rest, |known| (*known).to_owned())
}

pub fn import_id(like: &Claim, grant: &Grant) -> Option<String> {
    let vault = like.spelling.as_ref()?.target.get("key_vault_id")?;
    Some(format!("{vault}/objectId/{}", grant.member.as_str().replace('/', "/applicationId/")))
}
