//! Where and how to ask for one scope's policy.

use super::family::{Ask, Family};
use crate::model::Scope;

pub struct Route {
    pub family: &'static Family,
    /// The service's name in the endpoint.
    pub host: String,
    pub path: Vec<String>,
}

impl Route {
    pub fn of(scope: &Scope) -> Option<Self> {
        let (family, values) = Family::writing(scope).next()?;
        let name = family.pattern.full_name(&values);
        let path = match family.ask {
            Ask::Dataset => segments(&name),
            Ask::Compute => segments(&format!("{name}/getIamPolicy")),
            // A folder's name is one segment, with its slashes encoded.
            Ask::Storage => name.splitn(4, '/').chain(["iam"]).map(str::to_owned).collect(),
            Ask::Get | Ask::Post | Ask::PostQuery => segments(&format!("{name}:getIamPolicy")),
        };
        let mut host = family.host.to_owned();
        if host.contains("{location}") {
            // The location comes from a state, and becomes part of a host that gets the token.
            let is_label = |text: &&&str| text.bytes().all(|b| b.is_ascii_alphanumeric() || b == b'-');
            host = host.replace("{location}", values.get(1).filter(is_label)?);
        }
        Some(Self { family, host, path: [segments(family.version), path].concat() })
    }
}

fn segments(path: &str) -> Vec<String> {
    path.split('/').map(str::to_owned).collect()
}
