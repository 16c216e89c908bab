//! How Terraform takes over a grant that exists already.

use super::Grant;

/// One resource that declares some unmanaged grants, or the reason why there can be none.
pub struct Adoption {
    /// More than one only where the cloud keeps them as one object.
    pub grants: Vec<Grant>,
    pub resource: Result<NewResource, &'static str>,
}

pub struct NewResource {
    pub r#type: String,
    /// The values are HCL.
    pub arguments: Vec<(&'static str, String)>,
    /// HCL that follows the arguments.
    pub inner: String,
    /// None where it cannot be imported, and creating it changes nothing in the cloud.
    pub import_id: Option<String>,
    /// What whoever pastes it must know.
    pub caution: Option<&'static str>,
}

impl NewResource {
    pub fn imported(r#type: &str, id: String, arguments: Vec<(&'static str, String)>) -> Self {
        Self { r#type: r#type.to_owned(), arguments, inner: String::new(), import_id: Some(id), caution: None }
    }
}

impl Adoption {
    pub const GONE: &str = "it is no longer there";

    pub fn of(grant: &Grant, resource: Result<NewResource, &'static str>) -> Self {
        Self { grants: vec![grant.clone()], resource }
    }
}
