//! Role definitions: a role is its GUID, and people know it by its name.

use std::collections::BTreeSet;

use futures_util::future::join_all;
use serde::Deserialize;

use super::client::{API_VERSION, AUTHORIZATION, Azure};
use super::names::reader_of;
use crate::cloud::reader::BRIEF;
use crate::model::{Role, Scope};
use crate::sync::lock;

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
}

impl Azure {
    pub async fn find_role(&self, scope: &Scope, name: &str) -> Option<Role> {
        let filter = format!("roleName eq '{}'", name.replace('\'', "''"));
        let url = self
            .url(
                reader_of(scope)?.as_str(),
                &format!("{AUTHORIZATION}/roleDefinitions"),
                &[API_VERSION, ("$filter", &filter)],
            )
            .ok()?;
        let definitions: Vec<Definition> = self.list(BRIEF, url).await.ok()?;
        let found = definitions.iter().find(|definition| definition.properties.role_name.eq_ignore_ascii_case(name))?;
        Some(Role::new(&found.name.to_lowercase()))
    }

    /// The names that this process did not know yet. A name is a nicety, so a failure here fails no read.
    pub(super) async fn names_of(&self, scope: &Scope, mut roles: BTreeSet<Role>) -> Vec<(Role, String)> {
        let known = || lock(&self.role_names);
        roles.retain(|role| !known().contains_key(role));
        let lookups = roles.into_iter().map(|role| async move {
            let url =
                self.url(scope.as_str(), &format!("{AUTHORIZATION}/roleDefinitions/{role}"), &[API_VERSION]).ok()?;
            let name = match self.get::<Definition>(BRIEF, &url).await {
                Err(failure) if failure.may_pass() => return None,
                definition => definition.ok().map(|definition| definition.properties.role_name),
            };
            known().insert(role.clone(), name.clone());
            Some((role, name?))
        });
        join_all(lookups).await.into_iter().flatten().collect()
    }
}
