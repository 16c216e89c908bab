use std::collections::HashMap;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use axum::body::{Body, Bytes};
use axum::http::{HeaderMap, Method, Response, Uri};
use futures_util::StreamExt;
use serde_json::Value;

use super::RUNTIME;

#[derive(Clone, Debug)]
pub struct Request {
    pub method: String,
    /// Decoded.
    pub path: String,
    pub query: HashMap<String, String>,
    pub headers: HeaderMap,
    pub body: String,
}

impl Request {
    pub fn json(&self) -> Value {
        serde_json::from_str(&self.body).unwrap_or_else(|_| panic!("not JSON: {:?}", self.body))
    }

    pub fn header(&self, name: &str) -> &str {
        self.headers.get(name).map_or("", |value| value.to_str().unwrap())
    }

    pub fn param(&self, name: &str) -> &str {
        self.query.get(name).map_or("", String::as_str)
    }
}

#[derive(Clone, Debug, Default)]
pub struct Reply {
    pub status: u16,
    pub headers: Vec<(String, String)>,
    pub body: String,
    pub delay: Duration,
    /// The connection breaks after the body's first half.
    pub cut: bool,
}

impl Reply {
    pub fn with(mut self, name: &str, value: impl ToString) -> Self {
        self.headers.push((name.into(), value.to_string()));
        self
    }

    pub fn new(status: u16, body: impl ToString) -> Self {
        Self { status, body: body.to_string(), ..Self::default() }
    }

    pub fn json(&self) -> Value {
        serde_json::from_str(&self.body).unwrap_or_else(|_| panic!("not JSON: {self:?}"))
    }

    pub fn header(&self, name: &str) -> &str {
        self.headers.iter().find(|(own, _)| own == name).map_or("", |(_, value)| value)
    }

    fn response(self) -> Response<Body> {
        let mut response = Response::builder().status(self.status);
        for (name, value) in self.headers {
            response = response.header(name, value);
        }
        if !self.cut {
            return response.body(self.body.into()).unwrap();
        }
        let half = futures_util::stream::iter([Ok(self.body[..self.body.len() / 2].to_owned())]);
        let reset = futures_util::stream::once(async {
            tokio::time::sleep(Duration::from_millis(20)).await;
            Err(std::io::Error::other("cut"))
        });
        response.body(Body::from_stream(half.chain(reset))).unwrap()
    }
}

/// A loopback server that keeps every request with the status that it got.
pub struct Server {
    pub url: String,
    log: Arc<Mutex<Vec<(Request, u16)>>>,
    task: tokio::task::JoinHandle<()>,
}

impl Server {
    pub fn start(answer: impl Fn(&Request) -> Reply + Send + Sync + 'static) -> Self {
        let (log, answer) = (Arc::new(Mutex::new(Vec::new())), Arc::new(answer));
        let kept = log.clone();
        let handle = move |method: Method, uri: Uri, headers: HeaderMap, body: Bytes| async move {
            let request = Request {
                method: method.to_string(),
                path: percent_encoding::percent_decode_str(uri.path()).decode_utf8_lossy().into(),
                query: serde_urlencoded::from_str(uri.query().unwrap_or_default()).unwrap(),
                headers,
                body: String::from_utf8_lossy(&body).into(),
            };
            let reply = answer(&request);
            kept.lock().unwrap().push((request, reply.status));
            tokio::time::sleep(reply.delay).await;
            reply.response()
        };
        let listener = RUNTIME.block_on(tokio::net::TcpListener::bind("127.0.0.1:0")).unwrap();
        let url = format!("http://{}", listener.local_addr().unwrap());
        let task = RUNTIME.spawn(async { axum::serve(listener, axum::Router::new().fallback(handle)).await.unwrap() });
        Self { url, log, task }
    }

    pub fn receiver() -> Self {
        Self::start(|_| Reply::new(200, "ok"))
    }

    pub fn requests(&self) -> Vec<Request> {
        self.log.lock().unwrap().iter().map(|(request, _)| request.clone()).collect()
    }

    pub fn accepted(&self) -> Vec<Request> {
        self.log
            .lock()
            .unwrap()
            .iter()
            .filter(|(_, status)| *status < 300)
            .map(|(request, _)| request.clone())
            .collect()
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        self.task.abort();
    }
}
