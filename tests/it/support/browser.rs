use std::process::Command;

use serde_json::{Value, json};

use super::{Process, eventually, fetch, free_port};

/// Headless Chromium, through WebDriver.
pub struct Browser {
    session: String,
    _driver: Process,
}

impl Browser {
    pub fn start() -> Self {
        let port = free_port();
        let driver = Process::start(Command::new("chromedriver").arg(format!("--port={port}")));
        let args = [
            "--headless",
            "--no-sandbox",
            "--disable-dev-shm-usage",
            "--no-proxy-server",
            "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
        ];
        let wanted = json!({"capabilities": {"alwaysMatch": {"goog:chromeOptions": {"args": args}, "timeouts": {"implicit": 30_000}}}});
        let url = format!("http://127.0.0.1:{port}/session");
        let answer = eventually("the driver listens", || fetch("POST", &url, &[], &wanted.to_string())).json();
        Self {
            session: format!("{url}/{}", answer["value"]["sessionId"].as_str().unwrap_or_else(|| panic!("{answer}"))),
            _driver: driver,
        }
    }

    pub fn post(&self, path: &str, body: Value) -> Value {
        let reply = fetch("POST", &format!("{}/{path}", self.session), &[], &body.to_string()).unwrap();
        assert_eq!(reply.status, 200, "{path} {body}: {reply:?}");
        reply.json()["value"].take()
    }

    pub fn act(&self, selector: &str, action: &str, body: Value) {
        let element = self.post("element", json!({"using": "css selector", "value": selector}));
        self.post(
            &format!("element/{}/{action}", element.as_object().unwrap().values().next().unwrap().as_str().unwrap()),
            body,
        );
    }

    pub fn click(&self, selector: &str) {
        self.act(selector, "click", json!({}));
    }

    /// As a phone of this width shows it.
    pub fn open_at(&self, width: u32, url: &str) {
        let params = json!({"width": width, "height": 740, "deviceScaleFactor": 1, "mobile": false});
        self.post("goog/cdp/execute", json!({"cmd": "Emulation.setDeviceMetricsOverride", "params": params}));
        self.post("url", json!({"url": url}));
    }

    pub fn value_of(&self, expression: &str) -> Value {
        self.post("execute/sync", json!({"script": format!("return {expression}"), "args": []}))
    }

    /// In pixels from the top of the page.
    pub fn top_of(&self, selector: &str) -> f64 {
        self.value_of(&format!("document.querySelector('{selector}').getBoundingClientRect().top + scrollY"))
            .as_f64()
            .unwrap()
    }

    /// Waits until the elements have just these texts. A script fails while the page is being replaced.
    #[track_caller]
    pub fn shows(&self, selector: &str, texts: &[&str]) {
        let script = json!({"script": "return [...document.querySelectorAll(arguments[0])].map(e => e.textContent)", "args": [selector]});
        eventually(&format!("{selector} shows {texts:?}"), || {
            let reply = fetch("POST", &format!("{}/execute/sync", self.session), &[], &script.to_string())?;
            (reply.json()["value"] == json!(texts)).then_some(())
        });
    }
}

impl Drop for Browser {
    fn drop(&mut self) {
        fetch("DELETE", &self.session, &[], "");
    }
}
