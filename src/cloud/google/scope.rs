//! A Google scope is `//SERVICE.googleapis.com/FULL-NAME`.

use crate::model::Scope;

pub fn scope(service: &str, path: &str) -> Scope {
    Scope::from_canonical(&format!("//{service}.googleapis.com/{path}"))
}

pub fn project_scope(project: &str) -> Scope {
    scope("cloudresourcemanager", &format!("projects/{project}"))
}

/// The project's id, or its number while the id is not known.
pub fn project_of(scope: &Scope) -> Option<&str> {
    let (_, path) = scope.host_and_path()?;
    path.strip_prefix("projects/")?.split('/').next()
}

pub fn project_number(scope: &Scope) -> Option<&str> {
    project_of(scope).filter(|project| !project.is_empty() && project.bytes().all(|b| b.is_ascii_digit()))
}

pub fn with_project(scope: &Scope, id: &str) -> Scope {
    let Some(old) = project_of(scope) else { return scope.clone() };
    Scope::from_canonical(&scope.as_str().replacen(&format!("/projects/{old}"), &format!("/projects/{id}"), 1))
}
