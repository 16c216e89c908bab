use std::fs::File;
use std::path::PathBuf;
use std::process::{Child, Command};
use std::sync::LazyLock;
use std::sync::atomic::{AtomicUsize, Ordering};

use serde_json::Value;

use super::{RUNTIME, Reply, World, each, eventually};

static CLIENT: LazyLock<reqwest::Client> = LazyLock::new(|| {
    let builder = reqwest::Client::builder().no_proxy().pool_max_idle_per_host(0);
    builder.redirect(reqwest::redirect::Policy::none()).build().unwrap()
});

/// None if nothing answers.
pub fn fetch(method: &str, url: &str, headers: &[(&str, &str)], body: &str) -> Option<Reply> {
    let mut request = CLIENT.request(method.parse().unwrap(), url).body(body.to_owned());
    for (name, value) in headers {
        request = request.header(*name, *value);
    }
    RUNTIME.block_on(async {
        let response = request.send().await.ok()?;
        let headers = response.headers().iter().map(|(k, v)| (k.to_string(), v.to_str().unwrap().to_owned())).collect();
        Some(Reply { headers, ..Reply::new(response.status().as_u16(), response.text().await.ok()?) })
    })
}

pub struct Daemon {
    pub url: String,
    child: Child,
    log: PathBuf,
}

impl Daemon {
    pub fn start(world: &World) -> Self {
        Self::start_as(world, "serve")
    }

    pub fn start_as(world: &World, command: &str) -> Self {
        Self::spawn(world, command).listening()
    }

    pub fn spawn(world: &World, command: &str) -> Self {
        static STARTED: AtomicUsize = AtomicUsize::new(0);
        let log = world.path(&format!("{}.log", STARTED.fetch_add(1, Ordering::Relaxed)));
        let file = File::create(&log).unwrap();
        let words = command.split(' ').chain(["--listen", "127.0.0.1:0", "--log-format", "json"]);
        let mut command = world.command(&words.collect::<Vec<_>>());
        let child =
            command.env("FLAPWATCH_LOG", "info").stdout(file.try_clone().unwrap()).stderr(file).spawn().unwrap();
        Self { url: String::new(), child, log }
    }

    pub fn listening(self) -> Self {
        let mut daemon = self;
        daemon.url = eventually("the daemon listens", || {
            assert!(daemon.child.try_wait().unwrap().is_none(), "it stopped: {}", daemon.log());
            let mut events =
                daemon.log().lines().flat_map(serde_json::from_str::<Value>).collect::<Vec<_>>().into_iter();
            events.find_map(|event| event["url"].as_str().map(str::to_owned))
        });
        daemon
    }

    pub fn log(&self) -> String {
        std::fs::read_to_string(&self.log).unwrap()
    }

    pub fn call(&self, method: &str, path: &str, headers: &[(&str, &str)], body: &str) -> Reply {
        fetch(method, &format!("{}{path}", self.url), headers, body).unwrap()
    }

    pub fn get(&self, path: &str) -> Value {
        eventually(&format!("{path} answers"), || self.try_get(path)).json()
    }

    /// None while the database is away or busy.
    fn try_get(&self, path: &str) -> Option<Reply> {
        let reply = Some(self.call("GET", path, &[], "")).filter(|reply| reply.status != 503)?;
        assert_eq!(reply.status, 200, "{path}: {reply:?}");
        Some(reply)
    }

    /// Waits until the open findings are of just these kinds.
    #[track_caller]
    pub fn shows(&self, kinds: &[&str]) -> Value {
        eventually(&format!("/drift shows {kinds:?}"), || {
            Some(self.try_get("/drift")?.json()).filter(|report| each(&report["findings"], "kind") == kinds)
        })
    }

    /// Waits until every state and scope has been read twice more, and judged.
    #[track_caller]
    pub fn catch_up(&self) {
        for _ in 0..2 {
            let now = chrono::Utc::now().to_rfc3339_opts(chrono::SecondsFormat::Micros, true);
            eventually("everything is read again", || {
                let sources = self.try_get("/sources")?.json();
                let of = |r#type: &'static str| {
                    sources["sources"].as_array().unwrap().iter().filter(move |s| s["type"] == r#type)
                };
                let fresh = |source: &Value| source["last_success"].as_str().is_some_and(|at| at > now.as_str());
                (of("scope").count() > 0 && of("scope").chain(of("state")).all(fresh)).then_some(())
            });
        }
        self.drains("verdicts_queued");
    }

    /// As `catch_up`, and until every letter has gone: for showing that nothing more is sent.
    #[track_caller]
    pub fn falls_quiet(&self) {
        self.catch_up();
        self.drains("outbox_pending");
    }

    #[track_caller]
    pub fn drains(&self, gauge: &str) {
        let empty = format!("\nflapwatch_{gauge} 0\n");
        eventually(&format!("{gauge} is 0"), || self.try_get("/metrics")?.body.contains(&empty).then_some(()));
    }

    pub fn signal(&self, name: &str) {
        let kill = format!("kill -{name} {}", self.child.id());
        assert!(Command::new("sh").args(["-c", &kill]).status().unwrap().success());
    }

    pub fn stop(mut self) {
        self.signal("TERM");
        assert_eq!(self.child.wait().unwrap().code(), Some(0), "{}", self.log());
    }
}

/// By SIGKILL.
impl Drop for Daemon {
    fn drop(&mut self) {
        let _ = self.child.kill();
        let _ = self.child.wait();
    }
}
