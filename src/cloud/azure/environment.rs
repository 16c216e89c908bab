//! Azure's public and sovereign clouds, each with its own hosts.

use azure_core::cloud::CloudConfiguration;

use crate::net::{Failure, variable};

#[derive(Clone, Copy)]
pub enum Environment {
    Public,
    UsGovernment,
    China,
}

/// It shares all of the government cloud's hosts but Graph's.
fn is_dod() -> bool {
    variable(&["ARM_ENVIRONMENT"]).is_some_and(|name| ["dod", "usgovernmentl5"].contains(&name.to_lowercase().as_str()))
}

impl Environment {
    pub fn of_variable() -> Result<Self, Failure> {
        match variable(&["ARM_ENVIRONMENT"]).map(|name| name.to_lowercase()).as_deref() {
            None | Some("public" | "global") => Ok(Self::Public),
            Some("usgovernment" | "usgovernmentl4" | "usgovernmentl5" | "dod") => Ok(Self::UsGovernment),
            Some("china") => Ok(Self::China),
            Some(_) => Err(Failure::lasting("ARM_ENVIRONMENT is none of public, usgovernment and china")),
        }
    }

    /// An endpoint that is no cloud's own, such as a proxy's, leaves it to the variable.
    pub fn of_endpoint(endpoint: &str) -> Result<Self, Failure> {
        match endpoint {
            _ if endpoint.ends_with(".usgovcloudapi.net") => Ok(Self::UsGovernment),
            _ if endpoint.ends_with(".chinacloudapi.cn") => Ok(Self::China),
            _ if endpoint == Self::Public.endpoint() => Self::of_variable().map(|_| Self::Public),
            _ => Self::of_variable(),
        }
    }

    /// Resource Manager's.
    pub fn endpoint(self) -> &'static str {
        match self {
            Self::Public => "https://management.azure.com",
            Self::UsGovernment => "https://management.usgovcloudapi.net",
            Self::China => "https://management.chinacloudapi.cn",
        }
    }

    /// Graph's endpoint. One that is none of Microsoft's, such as a proxy's, answers for Graph too.
    pub fn graph_beside(endpoint: &str) -> &str {
        match [Self::Public, Self::UsGovernment, Self::China].into_iter().find(|own| own.endpoint() == endpoint) {
            Some(Self::Public) => "https://graph.microsoft.com",
            Some(Self::UsGovernment) if is_dod() => "https://dod-graph.microsoft.us",
            Some(Self::UsGovernment) => "https://graph.microsoft.us",
            Some(Self::China) => "https://microsoftgraph.chinacloudapi.cn",
            None => endpoint,
        }
    }

    pub fn blob_endpoint(self, account: &str) -> String {
        let domain = match self {
            Self::Public => "windows.net",
            Self::UsGovernment => "usgovcloudapi.net",
            Self::China => "chinacloudapi.cn",
        };
        format!("https://{account}.blob.core.{domain}")
    }

    /// With None, the library takes the login host from `AZURE_AUTHORITY_HOST`, or else the public cloud's.
    pub(super) fn logins(self) -> Option<CloudConfiguration> {
        match self {
            _ if variable(&["AZURE_AUTHORITY_HOST"]).is_some() => None,
            Self::Public => None,
            Self::UsGovernment => Some(CloudConfiguration::AzureGovernment),
            Self::China => Some(CloudConfiguration::AzureChina),
        }
    }

    /// Where a client's assertion is to be presented.
    pub(super) fn token_url(self, tenant: &str) -> String {
        let own = match self {
            Self::Public => "https://login.microsoftonline.com",
            Self::UsGovernment => "https://login.microsoftonline.us",
            Self::China => "https://login.chinacloudapi.cn",
        };
        let host = variable(&["AZURE_AUTHORITY_HOST"]).unwrap_or_else(|| own.to_owned());
        format!("{}/{tenant}/oauth2/v2.0/token", host.trim_end_matches('/'))
    }
}
