//! Answers the daemon's calls from the recording, on loopback.

use std::collections::HashMap;

use axum::extract::State;
use axum::http::Uri;
use axum::{Json, Router};
use serde::{Deserialize, Serialize};
use tokio::net::TcpListener;
use tokio::sync::watch;

use crate::model::Binding;

#[derive(Default, Deserialize)]
struct Recorded {
    gcp: Google,
}

#[derive(Default, Deserialize)]
struct Google {
    policies: HashMap<String, Policy>,
}

#[derive(Clone, Default, Serialize, Deserialize)]
struct Policy {
    bindings: Vec<Binding>,
}

pub struct StandIn {
    pub url: String,
    recorded: watch::Sender<Recorded>,
}

impl StandIn {
    pub async fn start() -> anyhow::Result<Self> {
        let (listener, recorded) = (TcpListener::bind("127.0.0.1:0").await?, watch::Sender::default());
        let url = format!("http://{}", listener.local_addr()?);
        let routes = Router::new().fallback(policy).with_state(recorded.subscribe());
        tokio::spawn(axum::serve(listener, routes).into_future());
        Ok(Self { url, recorded })
    }

    pub fn load(&self, json: &[u8]) -> anyhow::Result<()> {
        self.recorded.send_replace(serde_json::from_slice(json)?);
        Ok(())
    }
}

/// For `/SERVICE/VERSION/NAME:getIamPolicy`.
async fn policy(State(recorded): State<watch::Receiver<Recorded>>, uri: Uri) -> Json<Policy> {
    let mut parts = uri.path().trim_end_matches(":getIamPolicy").splitn(4, '/');
    let scope = parts.nth(1).zip(parts.nth(1)).map(|(service, name)| format!("//{service}.googleapis.com/{name}"));
    Json(scope.and_then(|scope| recorded.borrow().gcp.policies.get(&scope).cloned()).unwrap_or_default())
}
