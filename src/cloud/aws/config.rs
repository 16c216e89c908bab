//! The `[aws]` table of the config.

use serde::{Deserialize, Deserializer};

use super::Aws;
use super::names::{Arn, COMMERCIAL, account_scope, is_account_id, partition_of_region};
use crate::cloud::{Reader, Table};
use crate::model::{Home, Scope};
use crate::net::{Http, checked_endpoint, variable};

/// The one root of discovery.
const ORGANIZATION: &str = "AWS organization";

#[derive(Clone, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Config {
    /// A role's name, with its path if it has one.
    pub assume_role: Option<String>,
    /// For a role whose trust policy asks for one.
    pub external_id: Option<String>,
    #[serde(default)]
    accounts: Vec<Account>,
    #[serde(default)]
    organization: bool,
    /// Without it, each account's own roles tell.
    pub identity_center_region: Option<String>,
    /// The one that manages Identity Center, where that is not the credentials' own.
    #[serde(default, deserialize_with = "account_id")]
    pub identity_center_account: Option<String>,
    #[serde(default = "yes")]
    pub audit: bool,
    #[serde(default, deserialize_with = "endpoint")]
    pub endpoint: Option<String>,
    /// Whether the config has this table at all. Only then may credentials come from a metadata address.
    #[serde(skip, default = "yes")]
    pub is_written: bool,
}

impl Default for Config {
    fn default() -> Self {
        Self {
            assume_role: None,
            external_id: None,
            accounts: Vec::new(),
            organization: false,
            identity_center_region: None,
            identity_center_account: None,
            audit: true,
            endpoint: None,
            is_written: false,
        }
    }
}

fn yes() -> bool {
    true
}

fn endpoint<'de, D: Deserializer<'de>>(from: D) -> Result<Option<String>, D::Error> {
    checked_endpoint(&String::deserialize(from)?).map(Some).map_err(serde::de::Error::custom)
}

fn account_id<'de, D: Deserializer<'de>>(from: D) -> Result<Option<String>, D::Error> {
    account(&String::deserialize(from)?).map(|(_, id)| Some(id)).map_err(serde::de::Error::custom)
}

#[derive(Clone, Deserialize)]
#[serde(try_from = "String")]
struct Account(Scope);

impl TryFrom<String> for Account {
    type Error = &'static str;

    fn try_from(text: String) -> Result<Self, Self::Error> {
        account(&text).map(|(partition, id)| Self(account_scope(partition, &id)))
    }
}

/// For `aws_account`.
pub fn home(text: &str) -> Result<Home, &'static str> {
    account(text).map(|(partition, id)| Home::in_realm(partition, &id))
}

/// From an account's root ARN, or from its id, which the console shows with dashes.
fn account(text: &str) -> Result<(&str, String), &'static str> {
    let partition = variable(&["AWS_REGION", "AWS_DEFAULT_REGION"]).as_deref().map_or(COMMERCIAL, partition_of_region);
    let (partition, id) = Arn::parse(text).map_or((partition, text), |arn| (arn.partition, arn.account));
    let id = Some(id.trim().replace('-', "")).filter(|id| is_account_id(id));
    Ok((partition, id.ok_or("expected an AWS account's id: twelve digits, in quotes")?))
}

impl Table for Config {
    fn reader(&self, http: Http, token: Option<&str>) -> Box<dyn Reader> {
        Box::new(Aws::new(self, http, token))
    }

    fn listed_scopes(&self) -> Vec<Scope> {
        self.accounts.iter().map(|account| account.0.clone()).collect()
    }

    fn discovery_roots(&self) -> Vec<String> {
        Vec::from_iter(self.organization.then(|| ORGANIZATION.to_owned()))
    }

    fn discovered_scope(&self, name: &str) -> Option<Scope> {
        Arn::parse(name).map(|arn| arn.scope())
    }
}
