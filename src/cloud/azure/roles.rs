//! Role definitions: a role is its GUID, and people know it by its name.

use std::collections::BTreeMap;

use futures_util::future::join_all;
use serde::Deserialize;

use super::client::{API_VERSION, AUTHORIZATION, Azure};
use super::names::reader_of;
use crate::cloud::reader::BRIEF;
use crate::model::{Role, Scope};

#[derive(Deserialize)]
struct Definition {
    #[serde(default)]
    name: String,
    properties: Properties,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Properties {
    role_name: String,
    r#type: Option<String>,
}

impl Azure {
    /// A custom role may be assignable only at the scope itself. But a plan may be about to make that scope.
    pub async fn find_role(&self, scope: &Scope, name: &str) -> Option<Role> {
        match self.find_role_at(scope, name).await {
            Some(role) => Some(role),
            None => self.find_role_at(&reader_of(scope).filter(|reader| reader != scope)?, name).await,
        }
    }

    async fn find_role_at(&self, scope: &Scope, name: &str) -> Option<Role> {
        let filter = format!("roleName eq '{}'", name.replace('\'', "''"));
        let path = format!("{AUTHORIZATION}/roleDefinitions");
        let url = self.url(scope.as_str(), &path, &[API_VERSION, ("$filter", &filter)]).ok()?;
        let definitions: Vec<Definition> = self.list(BRIEF, url).await.whole().ok()?;
        let found = definitions.iter().find(|definition| definition.properties.role_name.eq_ignore_ascii_case(name))?;
        Some(Role::new(&found.name.to_lowercase()))
    }

    /// Each role comes with a scope where it is assigned. A name is a nicety, so a failure here fails no read.
    pub(super) async fn names_of(&self, roles: BTreeMap<Role, Scope>) -> Vec<(Role, String)> {
        let lookups = roles.into_iter().map(|(role, scope)| async move {
            let name = self.name_of(&role, &scope).await?;
            Some((role, name))
        });
        join_all(lookups).await.into_iter().flatten().collect()
    }

    async fn name_of(&self, role: &Role, scope: &Scope) -> Option<String> {
        if let Some(known) = self.role_names.get(role) {
            return known;
        }
        let url = self.url(scope.as_str(), &format!("{AUTHORIZATION}/roleDefinitions/{role}"), &[API_VERSION]).ok()?;
        let found = match self.get::<Definition>(BRIEF, &url).await {
            Err(failure) if !failure.is_final_answer() => return None,
            definition => definition.ok().map(|definition| definition.properties),
        };
        if found.as_ref().is_some_and(|own| own.r#type.as_deref() == Some("CustomRole")) {
            self.role_places.insert(role.clone(), scope.to_string());
        }
        let name = found.map(|own| own.role_name);
        self.role_names.insert(role.clone(), name.clone());
        name
    }
}
