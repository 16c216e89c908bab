//! Asks a running daemon, for the commands that take `--server`.

use reqwest::{Method, RequestBuilder};
use secrecy::ExposeSecret;
use serde::Deserialize;
use serde::de::DeserializeOwned;

use crate::net::{self, Failure, Http, Secret, ServiceError};

#[derive(Deserialize)]
struct Problem {
    detail: String,
}

pub fn request(server: &str, method: Method, path: &[&str]) -> Result<RequestBuilder, Failure> {
    let request = Http::default().patient().client()?.request(method, net::url(server, path)?);
    let token =
        ["FLAPWATCH_READ_TOKEN", "FLAPWATCH_API_TOKEN"].into_iter().find_map(|name| Secret::from_env(name).transpose());
    Ok(match token.transpose().map_err(Failure::lasting)? {
        Some(token) => request.bearer_auth(token.expose_secret()),
        None => request,
    })
}

pub async fn answer<T: DeserializeOwned>(request: RequestBuilder) -> Result<T, Failure> {
    let explain = |body: &[u8]| {
        Some(ServiceError { words: serde_json::from_slice::<Problem>(body).ok()?.detail, ..Default::default() })
    };
    net::json(net::send(request, explain).await?).await
}
