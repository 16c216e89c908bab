//! Custom roles: each is a scope of its own, whose one grant is the document of its permissions.

use serde::Deserialize;

use super::client::{API_VERSION, AUTHORIZATION, Azure};
use crate::clock;
use crate::cloud::Reading;
use crate::cloud::permissions::Permissions;
use crate::cloud::reader::BRIEF;
use crate::model::{Address, Attributes, Claim, FailureKind, GrantingType, Home, Member, Role, Scope};
use crate::net::Failure;
use crate::terraform::Fields;

const DEFINITIONS: &str = "/providers/microsoft.authorization/roledefinitions/";
pub const TYPE: &str = "azurerm_role_definition";
pub static GRANTING: GrantingType = GrantingType {
    identity: &["role_definition_id", "name", "scope"],
    lists: &[("permissions", "[]")],
    blocks: &["permissions"],
    is_rest_incidental: true,
    is_object: true,
    holds_several: true,
    ..GrantingType::PLAIN
};

/// As a state has it, or as Resource Manager answers.
#[derive(Deserialize)]
struct Block {
    actions: Option<Vec<String>>,
    #[serde(alias = "notActions")]
    not_actions: Option<Vec<String>>,
    #[serde(alias = "dataActions")]
    data_actions: Option<Vec<String>>,
    #[serde(alias = "notDataActions")]
    not_data_actions: Option<Vec<String>>,
}

#[derive(Deserialize)]
struct Answer {
    properties: Properties,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Properties {
    role_name: String,
    permissions: Vec<Block>,
}

/// A role has one id in the whole tenant, wherever it was made.
pub fn scope_of_role(role: &str) -> Scope {
    Scope::from_canonical(&format!("{DEFINITIONS}{}", role.to_lowercase()))
}

pub fn role_of(scope: &Scope) -> Option<&str> {
    scope.as_str().strip_prefix(DEFINITIONS)
}

pub fn holder(role: &str) -> Member {
    Member::from_canonical(&format!("role/{}", role.to_lowercase()))
}

/// Azure ignores the letter case of an action. One on data is marked, as no pattern of the other kind covers it.
fn permissions(name: Option<&str>, blocks: &[Block]) -> Permissions {
    let each = |actions: &Option<Vec<String>>, data: &Option<Vec<String>>| {
        let on_data = data.iter().flatten().map(|action| format!("data:{action}"));
        Vec::from_iter(actions.iter().flatten().cloned().chain(on_data).map(|action| action.to_lowercase()))
    };
    Permissions {
        name: name.map(str::to_owned),
        allow: blocks.iter().flat_map(|block| each(&block.actions, &block.data_actions)).collect(),
        except: blocks.iter().flat_map(|block| each(&block.not_actions, &block.not_data_actions)).collect(),
    }
}

pub fn claim(address: &Address, resource: &Attributes) -> Result<(Scope, Claim), &'static str> {
    let fields = Fields::new(resource.json);
    let role = fields.text("role_definition_id").ok_or("has no role_definition_id")?;
    let contents = Some(permissions(fields.text("name"), &fields.list("permissions")?));
    let claim = Permissions::claim(contents, address, &holder(role), "permissions");
    Ok((scope_of_role(role), Claim { home: fields.text("scope").map(Home::new), ..claim }))
}

impl Azure {
    /// A custom role can be read only where it can be assigned: at `home`, or else where it was seen assigned.
    pub async fn read_definition(&self, scope: &Scope, role: &str, home: Option<&Home>) -> Result<Reading, Failure> {
        let place = home.map(Home::to_string).or_else(|| self.role_places.get(&Role::new(role)));
        let path = format!("{AUTHORIZATION}/roleDefinitions/{role}");
        let (at, url) = (clock::now(), self.url(place.as_deref().unwrap_or("/"), &path, &[API_VERSION])?);
        let contents = match self.get::<Answer>(BRIEF, &url).await {
            Ok(Answer { properties }) => Some(permissions(Some(&properties.role_name), &properties.permissions)),
            Err(failure) if failure.has_code("RoleDefinitionDoesNotExist") && home.is_some() => None,
            // Anywhere else, it may only no longer be assignable there.
            Err(failure) if failure.kind == FailureKind::Gone => {
                return Err(Failure { kind: FailureKind::Invalid, ..failure });
            }
            Err(failure) => return Err(failure),
        };
        let policy = contents.iter().map(|own| own.grant(&holder(role))).collect();
        Ok(Reading::new(at, Some(vec![(scope.clone(), policy)])))
    }
}
