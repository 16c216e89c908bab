//! Answers the daemon's calls from the recordings, on loopback.

use std::collections::BTreeMap;

use axum::extract::State;
use axum::http::{StatusCode, Uri};
use axum::response::{IntoResponse, Response};
use axum::{Json, Router};
use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;
use tokio::net::TcpListener;
use tokio::sync::watch;

use crate::model::Policy;

#[derive(Default, Deserialize)]
#[serde(default)]
struct Recorded {
    aws: Aws,
    gcp: Google,
    azure: Azure,
}

#[derive(Default, Deserialize)]
struct Google {
    policies: BTreeMap<String, Policy>,
}

#[derive(Default, Deserialize)]
struct Azure {
    assignments: BTreeMap<String, Box<RawValue>>,
}

#[derive(Default, Deserialize)]
struct Aws {
    entities: BTreeMap<String, AwsRole>,
}

#[derive(Deserialize)]
struct AwsRole {
    arn: String,
    trust: String,
    attached: Vec<String>,
}

#[derive(Serialize)]
struct List<'a> {
    value: Vec<&'a RawValue>,
}

pub struct StandIn {
    pub url: String,
    recorded: watch::Sender<Recorded>,
}

impl StandIn {
    pub async fn start() -> anyhow::Result<Self> {
        let (listener, recorded) = (TcpListener::bind("127.0.0.1:0").await?, watch::Sender::default());
        let url = format!("http://{}", listener.local_addr()?);
        let routes = Router::new().fallback(answer).with_state(recorded.subscribe());
        tokio::spawn(axum::serve(listener, routes).into_future());
        Ok(Self { url, recorded })
    }

    /// Each case is about one cloud, and leaves the others as they are.
    pub fn load(&self, json: &[u8]) -> anyhow::Result<()> {
        let Recorded { aws, gcp, azure } = serde_json::from_slice(json)?;
        self.recorded.send_modify(|held| match (aws.entities.is_empty(), gcp.policies.is_empty()) {
            (false, _) => held.aws = aws,
            (_, false) => held.gcp = gcp,
            _ => held.azure = azure,
        });
        Ok(())
    }
}

impl Aws {
    /// One answer serves both STS and IAM, as each caller reads only its own part.
    fn answer(&self) -> String {
        let role = |AwsRole { arn, trust, attached }: &AwsRole| {
            let attached: String =
                attached.iter().map(|arn| format!("<member><PolicyArn>{arn}</PolicyArn></member>")).collect();
            format!(
                "<member><Arn>{arn}</Arn><AssumeRolePolicyDocument>{trust}</AssumeRolePolicyDocument>\
                 <AttachedManagedPolicies>{attached}</AttachedManagedPolicies></member>"
            )
        };
        let caller = self.entities.values().next().map_or("", |role| &role.arn);
        format!(
            "<Response><GetCallerIdentityResult><Arn>{caller}</Arn></GetCallerIdentityResult>\
             <GetAccountAuthorizationDetailsResult><IsTruncated>false</IsTruncated><RoleDetailList>{}</RoleDetailList>\
             </GetAccountAuthorizationDetailsResult></Response>",
            self.entities.values().map(role).collect::<String>()
        )
    }
}

async fn answer(State(recorded): State<watch::Receiver<Recorded>>, uri: Uri) -> Response {
    let recorded = recorded.borrow();
    match uri.path().strip_suffix(":getIamPolicy").map(|path| path.splitn(4, '/').collect::<Vec<_>>()).as_deref() {
        Some([_, service, _, name]) => {
            Json(recorded.gcp.policies.get(&format!("//{service}.googleapis.com/{name}")).cloned().unwrap_or_default())
                .into_response()
        }
        _ if uri.path().ends_with("/roleAssignments") => {
            Json(List { value: recorded.azure.assignments.values().map(AsRef::as_ref).collect() }).into_response()
        }
        // The recordings have no names and no just-in-time grants.
        _ if ["/getByIds", "/roleAssignmentScheduleInstances"].iter().any(|end| uri.path().ends_with(end)) => {
            Json(List { value: Vec::new() }).into_response()
        }
        _ if uri.path() == "/" => recorded.aws.answer().into_response(),
        _ => StatusCode::NOT_FOUND.into_response(),
    }
}
