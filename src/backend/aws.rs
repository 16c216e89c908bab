//! What S3 states need of AWS beside the bucket: the identity, and a lock in DynamoDB.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use object_store::CredentialProvider;
use object_store::aws::AwsCredential;
use serde::{Deserialize, Serialize};

use super::Lock;
use crate::cloud::aws::{Call, Session};
use crate::net::{Failure, Http};

const TIMEOUT: Duration = Duration::from_secs(10);

pub struct AwsIdentity(pub Arc<Session>);

impl std::fmt::Debug for AwsIdentity {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str("AwsIdentity")
    }
}

#[async_trait::async_trait]
impl CredentialProvider for AwsIdentity {
    type Credential = AwsCredential;

    async fn get_credential(&self) -> object_store::Result<Arc<AwsCredential>> {
        let given = self.0.identity.credentials().await.map_err(super::object_client::refused)?;
        Ok(Arc::new(AwsCredential {
            key_id: given.access_key_id().to_owned(),
            secret_key: given.secret_access_key().to_owned(),
            token: given.session_token().map(str::to_owned),
        }))
    }
}

#[derive(Serialize)]
#[serde(rename_all = "PascalCase")]
struct GetItem<'a> {
    table_name: &'a str,
    key: Item,
    consistent_read: bool,
}

type Item = HashMap<String, Text>;

#[derive(Serialize, Deserialize)]
struct Text {
    #[serde(rename = "S", default)]
    text: String,
}

#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
struct Answer {
    item: Option<Item>,
}

/// Terraform keeps an item under `BUCKET/KEY` for as long as it holds the lock.
pub async fn lock_in_table(http: &Http, session: &Session, table: &str, id: String) -> Result<Option<Lock>, Failure> {
    let (identity, region) = (&session.identity, &session.region);
    let call = Call { http, session, identity, service: "dynamodb", region, timeout: TIMEOUT, pace: None };
    let request =
        GetItem { table_name: table, key: [("LockID".into(), Text { text: id })].into(), consistent_read: true };
    let answer: Answer = call.json("DynamoDB_20120810.GetItem", &request).await?;
    Ok(answer.item.and_then(|item| Lock::parse(item.get("Info").map_or("", |info| &info.text).as_bytes())))
}
