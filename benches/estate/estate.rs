//! Projects of 100 grants each, in states of 10 projects each, and the cloud that holds them.

use std::collections::HashMap;
use std::path::PathBuf;
use std::process::{Command, Stdio};
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, LazyLock, Mutex};
use std::time::{Duration, SystemTime};

use axum::http::Uri;

pub static RUNTIME: LazyLock<tokio::runtime::Runtime> = LazyLock::new(|| tokio::runtime::Runtime::new().unwrap());
pub const LIFTED: &str = "reads_per_minute = 100000000\nlog_reads_per_minute = 100000000";
pub const GRANTS: usize = 100;

#[derive(Default)]
pub struct Cloud {
    pub reads: AtomicUsize,
    /// How many grants each project holds that no state declares.
    pub strays: AtomicUsize,
    /// With any, there are groups of that many people, and each project grants a role to one of them.
    pub people: AtomicUsize,
    pub latency_ms: AtomicUsize,
    /// Answers that take the place of the usual ones, each for the paths that end so, with how often it was given.
    pub fixed: Mutex<HashMap<&'static str, (String, usize)>>,
}

pub struct Estate {
    pub cloud: Arc<Cloud>,
    pub url: String,
    folder: tempfile::TempDir,
}

pub fn role(grant: usize) -> String {
    format!("roles/service{}.user", grant / 5)
}

pub fn member(project: &str, grant: usize) -> String {
    format!("serviceAccount:app-{grant}@{project}.iam.gserviceaccount.com")
}

/// A project's members, as Terraform writes them.
pub fn block(project: &str, grants: usize) -> String {
    let instances = (0..grants).map(|n| {
        let (role, member) = (role(n), member(project, n));
        format!(
            r#"{{"index_key":"{n}","schema_version":0,"attributes":{{"condition":[],"etag":"BwYA","id":"{project}/{role}/{member}","member":"{member}","project":"{project}","role":"{role}"}}}}"#
        )
    });
    let instances = instances.collect::<Vec<_>>().join(",");
    let provider = r#"provider[\"registry.terraform.io/hashicorp/google\"]"#;
    format!(
        r#"{{"mode":"managed","type":"google_project_iam_member","name":"{project}","provider":"{provider}","instances":[{instances}]}}"#
    )
}

async fn answer(cloud: Arc<Cloud>, uri: Uri) -> String {
    if let Some((_, (body, count))) =
        cloud.fixed.lock().unwrap().iter_mut().find(|(end, _)| uri.path().ends_with(**end))
    {
        *count += 1;
        return body.clone();
    }
    let people = cloud.people.load(Ordering::Relaxed);
    if let Some(answer) = crate::effective::answer(&uri, people) {
        return answer;
    }
    let Some(project) = uri.path().strip_suffix(":getIamPolicy").and_then(|path| path.rsplit('/').next()) else {
        return "{}".into();
    };
    cloud.reads.fetch_add(1, Ordering::Relaxed);
    if let latency @ 1.. = cloud.latency_ms.load(Ordering::Relaxed) {
        tokio::time::sleep(Duration::from_millis(latency as u64)).await;
    }
    let grants = Vec::from_iter(0..GRANTS + cloud.strays.load(Ordering::Relaxed));
    let bindings = grants.chunks(5).map(|same| {
        let members: Vec<_> = same.iter().map(|n| member(project, *n)).collect();
        format!(r#"{{"role":"{}","members":["{}"]}}"#, role(same[0]), members.join("\",\""))
    });
    let bindings = bindings.chain((people > 0).then(|| crate::effective::binding(project)));
    format!(r#"{{"etag":"BwYA","bindings":[{}]}}"#, bindings.collect::<Vec<_>>().join(","))
}

impl Estate {
    pub fn new(projects: usize) -> Self {
        let (cloud, listener) =
            (Arc::<Cloud>::default(), RUNTIME.block_on(tokio::net::TcpListener::bind("127.0.0.1:0")).unwrap());
        let estate = Self {
            cloud: cloud.clone(),
            url: format!("http://{}", listener.local_addr().unwrap()),
            folder: tempfile::tempdir().unwrap(),
        };
        RUNTIME.spawn(async {
            axum::serve(listener, axum::Router::new().fallback(move |uri, _body: String| answer(cloud, uri))).await
        });
        for (index, own) in Vec::from_iter(0..projects).chunks(10).enumerate() {
            estate.write_state(
                index,
                1,
                &own.iter().map(|n| block(&format!("project-{n}"), GRANTS)).collect::<Vec<_>>(),
            );
        }
        estate.configure("", LIFTED);
        estate
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.folder.path().join(name)
    }

    pub fn write_state(&self, index: usize, serial: usize, blocks: &[String]) {
        let state = format!(
            r#"{{"version":4,"terraform_version":"1.9.0","serial":{serial},"lineage":"l{index}","resources":[{}]}}"#,
            blocks.join(",")
        );
        std::fs::write(self.path("incoming"), state).unwrap();
        // A file written in the last two seconds is read again, whatever its stamp.
        std::fs::File::open(self.path("incoming"))
            .unwrap()
            .set_modified(SystemTime::now() - Duration::from_secs(5))
            .unwrap();
        std::fs::rename(self.path("incoming"), self.path(&format!("s{index}.tfstate"))).unwrap();
    }

    pub fn configure(&self, top: &str, gcp: &str) {
        let config =
            format!("{top}\n[[state]]\nurl = '*.tfstate'\n[gcp]\nendpoint = '{}/{{service}}'\n{gcp}", self.url);
        std::fs::write(self.path("flapwatch.toml"), config).unwrap();
    }

    /// With a token, and with the stand-in as the way to any other host.
    pub fn command(&self, program: impl AsRef<std::ffi::OsStr>, args: &[&str]) -> Command {
        let mut command = Command::new(program);
        command
            .args(args)
            .current_dir(self.folder.path())
            .stdout(Stdio::null())
            .env_clear()
            .env("PATH", "/usr/bin:/bin");
        command.env("HOME", self.folder.path()).env("GOOGLE_OAUTH_ACCESS_TOKEN", "bench").env("FLAPWATCH_LOG", "error");
        command.env("HTTPS_PROXY", &self.url).env("NO_PROXY", "127.0.0.1");
        command
    }

    /// FLAPWATCH_BENCH_PROGRAM names another build, to compare with on the same machine.
    pub fn flapwatch(&self, args: &[&str]) -> Command {
        let other = std::env::var_os("FLAPWATCH_BENCH_PROGRAM");
        let mut command = self.command(other.unwrap_or(env!("CARGO_BIN_EXE_flapwatch").into()), args);
        // The container sets this too.
        command.env("MALLOC_ARENA_MAX", "1");
        command
    }

    pub fn first_scan(&self) -> Command {
        let _ = std::fs::remove_file(self.path("flapwatch.db"));
        self.flapwatch(&["scan"])
    }

    pub fn answer(&self, path_end: &'static str, body: String) {
        self.cloud.fixed.lock().unwrap().insert(path_end, (body, 0));
    }

    pub fn times_answered(&self, path_end: &str) -> usize {
        self.cloud.fixed.lock().unwrap()[path_end].1
    }

    pub fn megabytes_of(&self, name: &str) -> f64 {
        std::fs::metadata(self.path(name)).unwrap().len() as f64 / 1e6
    }

    pub fn take_reads(&self) -> usize {
        self.cloud.reads.swap(0, Ordering::Relaxed)
    }
}
