//! The active accounts of the organization.

use serde::{Deserialize, Serialize};

use super::Aws;
use super::hosts::global_region;
use super::names::{Arn, COMMERCIAL, account_scope, is_account_id};
use crate::cloud::DiscoveredScope;
use crate::net::{self, Failure};

#[derive(Serialize)]
#[serde(rename_all = "PascalCase")]
struct Request {
    #[serde(skip_serializing_if = "Option::is_none")]
    next_token: Option<String>,
}

#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
struct Page {
    accounts: Vec<Account>,
    next_token: Option<String>,
}

#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
struct Account {
    id: String,
    state: Option<String>,
    /// The older name of `state`.
    status: Option<String>,
}

impl Aws {
    pub async fn active_accounts(&self) -> Result<Vec<DiscoveredScope>, Failure> {
        let own = self.own_account().await?;
        let partition = Arn::of(&own).map_or(COMMERCIAL, |arn| arn.partition);
        let region = if partition == "aws-cn" { "cn-northwest-1" } else { global_region(partition) };
        let call = &self.call(None, "organizations", region).await;
        let page = |next_token| async move {
            let page: Page = call.json("AWSOrganizationsV20161128.ListAccounts", &Request { next_token }).await?;
            Ok((page.accounts, page.next_token.filter(|token| !token.is_empty()).map(Some)))
        };
        let is_active = |account: &Account| {
            is_account_id(&account.id)
                && account.state.as_ref().or(account.status.as_ref()).is_some_and(|state| state == "ACTIVE")
        };
        let active = net::pages(None, page).await.whole()?.into_iter().filter(is_active);
        Ok(active
            .map(|account| DiscoveredScope {
                name: account_scope(partition, &account.id).to_string(),
                alias: None,
                placement: None,
            })
            .collect())
    }
}
