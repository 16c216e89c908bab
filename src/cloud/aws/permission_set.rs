//! The policies of an Identity Center permission set, which is a scope of its own.

use serde::Deserialize;

use super::names::{Arn, MANAGED, attachment, partition_in};
use crate::model::{Grant, Member, Role, Scope, Territory, Whereabouts, symbol};
use crate::terraform::Fields;

/// How the one member of such a scope starts.
pub const KIND: &str = "permission-set";
/// The class of the policies that a set names, and that each account has its own of.
const CUSTOMER: &str = "customer";
pub const REFERENCES: &str = "customer_managed_policy_reference";

#[derive(Clone, Copy, PartialEq)]
pub enum Policies {
    Managed,
    CustomerManaged,
}

#[derive(Deserialize)]
struct Reference {
    name: String,
    path: Option<String>,
}

pub fn scope_and_member(fields: &Fields, whereabouts: &Whereabouts) -> Result<(Scope, Member), &'static str> {
    let text = fields.text("permission_set_arn").ok_or("has no permission_set_arn")?;
    let by_symbol =
        Arn { partition: partition_in(whereabouts), service: "sso", region: "", account: "", resource: text };
    let arn = Arn::parse(text).or(symbol::is_in(text).then_some(by_symbol)).ok_or("has no permission_set_arn")?;
    Ok((arn.scope(), Member::from_canonical(&format!("{KIND}/{}", arn.name()))))
}

impl Policies {
    /// The argument in which an `_exclusive` resource lists them.
    pub fn list(self) -> &'static str {
        if self == Self::Managed { "managed_policy_arns" } else { REFERENCES }
    }

    pub fn territory(self, set: Member) -> Territory {
        Territory::Principal(set, if self == Self::Managed { MANAGED } else { CUSTOMER }.into())
    }

    pub fn grants(self, fields: &Fields, set: &Member) -> Result<Vec<Grant>, &'static str> {
        if self == Self::Managed {
            let mut arns: Vec<String> = fields.list(self.list())?;
            arns.extend(fields.text("managed_policy_arn").map(str::to_owned));
            return Ok(arns.iter().map(|arn| attachment(arn, set)).collect());
        }
        let grant = |Reference { name, path }| {
            let path = path.filter(|path| !path.is_empty()).unwrap_or("/".into());
            Grant { role: Role::new(&format!("{CUSTOMER}{path}{name}")), condition: None, member: set.clone() }
        };
        Ok(fields.list(REFERENCES)?.into_iter().map(grant).collect())
    }
}
