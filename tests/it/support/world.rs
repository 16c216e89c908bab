use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::sync::atomic::{AtomicU64, Ordering};

use serde_json::{Value, json};

use super::cloud::Cloud;

pub const PROJECT: &str = "//cloudresourcemanager.googleapis.com/projects/myproject";

/// A folder of workspaces, a config and a cloud.
pub struct World {
    pub cloud: Cloud,
    /// More of the config: top-level keys and tables, then keys of `[gcp]` and of `[azure]`.
    pub config: String,
    pub gcp: String,
    pub azure: String,
    /// The `[aws]` table, with its header.
    pub aws: String,
    /// In place of one `[[state]]` for each workspace.
    pub states: Option<String>,
    pub env: Vec<(&'static str, String)>,
    pub program: PathBuf,
    folder: tempfile::TempDir,
    serial: AtomicU64,
}

#[derive(Debug)]
pub struct Run {
    pub code: i32,
    pub out: String,
    pub err: String,
}

impl Run {
    pub fn json(&self) -> Value {
        serde_json::from_str(&self.out).unwrap_or_else(|_| panic!("not JSON: {self:?}"))
    }
}

pub fn resource(r#type: &str, name: &str, attributes: Value) -> Value {
    json!({"mode": "managed", "type": r#type, "name": name, "instances": [{"attributes": attributes}]})
}

pub fn member(name: &str, role: &str, member: &str) -> Value {
    resource("google_project_iam_member", name, json!({"project": "myproject", "role": role, "member": member}))
}

pub fn binding(name: &str, role: &str, members: &[&str]) -> Value {
    resource("google_project_iam_binding", name, json!({"project": "myproject", "role": role, "members": members}))
}

impl World {
    pub fn new() -> Self {
        let folder = tempfile::tempdir().unwrap();
        let mut env = vec![
            ("GOOGLE_OAUTH_ACCESS_TOKEN", "reader".into()),
            ("AZURE_ACCESS_TOKEN", "reader".into()),
            ("AZURE_GRAPH_TOKEN", "reader".into()),
            ("AZURE_STORAGE_TOKEN", "reader".into()),
        ];
        env.extend(super::postgres::database_for(folder.path()).map(|url| ("FLAPWATCH_DATABASE", url)));
        Self {
            cloud: Cloud::start(),
            config: String::new(),
            gcp: String::new(),
            azure: String::new(),
            aws: String::new(),
            states: None,
            env,
            program: env!("CARGO_BIN_EXE_flapwatch").into(),
            folder,
            serial: AtomicU64::new(1),
        }
    }

    /// With keys for the stand-in, which is every AWS endpoint.
    pub fn on_aws(mut self) -> Self {
        self.env.extend(
            [("AWS_ACCESS_KEY_ID", "reader"), ("AWS_SECRET_ACCESS_KEY", "own-secret")]
                .map(|(name, value)| (name, value.into())),
        );
        self.env.push(("AWS_ENDPOINT_URL", self.cloud.server.url.clone()));
        Self { aws: "[aws]\nassume_role = 'flapwatch'\n".into(), ..self }
    }

    /// With schedules of a second, and a pattern for the workspaces.
    pub fn for_daemon() -> Self {
        let config = "[schedule]\nstates = '* * * * * *'\npolicies = '* * * * * *'\n[detect]\nconfirm_after = '1s'\n";
        let states = "[[state]]\nurl = '*/terraform.tfstate'\n";
        Self { config: config.into(), states: Some(states.into()), ..Self::new() }
    }

    /// A daemon then reads only at its start and when asked.
    pub fn unscheduled(self) -> Self {
        Self { config: "[schedule]\nstates = '@yearly'\npolicies = '@yearly'\n".into(), ..self }
    }

    /// A scan that can read no policy at all fails, whatever it is refused.
    pub fn refuse_all_but_a_project(&mut self) {
        self.gcp = "projects = ['readable']".into();
        self.cloud.intercept(|request| (!request.path.contains("readable")).then(|| Cloud::error(403, "denied")));
    }

    pub fn recording(case: &str) -> PathBuf {
        Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/recordings").join(case)
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.folder.path().join(name)
    }

    pub fn write(&self, name: &str, content: impl AsRef<[u8]>) {
        std::fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        std::fs::write(self.path("incoming"), content).unwrap();
        std::fs::rename(self.path("incoming"), self.path(name)).unwrap();
    }

    pub fn state_text(&self, lineage: &str, resources: &[Value]) -> String {
        let serial = self.serial.fetch_add(1, Ordering::Relaxed);
        json!({"version": 4, "serial": serial, "lineage": lineage, "resources": resources}).to_string()
    }

    pub fn state(&self, workspace: &str, resources: &[Value]) {
        self.write(&format!("{workspace}/terraform.tfstate"), self.state_text(workspace, resources));
    }

    /// Puts the cloud and the workspaces as a step of a recording left them.
    pub fn show(&self, case: &str, step: usize) {
        self.show_folder(&Self::recording(case).join(format!("{step:02}")));
    }

    pub fn fixture(name: &str) -> PathBuf {
        Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/fixtures").join(name)
    }

    pub fn show_folder(&self, folder: &Path) {
        self.cloud.load(serde_json::from_slice(&std::fs::read(folder.join("cloud.json")).unwrap()).unwrap());
        for entry in walkdir::WalkDir::new(folder).min_depth(2).into_iter().flatten().filter(|e| e.path().is_file()) {
            self.write(
                entry.path().strip_prefix(folder).unwrap().to_str().unwrap(),
                std::fs::read(entry.path()).unwrap(),
            );
        }
    }

    fn write_config(&self) {
        let workspaces = std::fs::read_dir(self.folder.path()).unwrap().flatten();
        let workspaces = workspaces.filter(|entry| entry.path().join("terraform.tfstate").exists());
        let each = workspaces.map(|entry| {
            let name = entry.file_name().into_string().unwrap();
            let source = if ["main.tf", "terragrunt.hcl"].iter().any(|file| entry.path().join(file).exists()) {
                format!("source = '{name}'")
            } else {
                String::new()
            };
            format!("[[state]]\nname = '{name}'\nurl = '{name}/terraform.tfstate'\n{source}\n")
        });
        let (states, url) = (self.states.clone().unwrap_or_else(|| each.collect()), &self.cloud.server.url);
        let clouds =
            format!("[gcp]\nendpoint = '{url}/{{service}}'\n{}\n[azure]\nendpoint = '{url}'\n{}", self.gcp, self.azure);
        self.write("flapwatch.toml", format!("{}\n{clouds}\n{}\n{states}", self.config, self.aws));
    }

    /// The stand-in is its proxy too, so that a call meant for any other host ends there.
    pub fn command(&self, args: &[&str]) -> Command {
        self.write_config();
        let mut command = Command::new(&self.program);
        command.args(args).current_dir(self.folder.path()).stdin(Stdio::null());
        command.env_clear().env("HOME", self.folder.path()).env("NO_PROXY", "127.0.0.1");
        command.envs(["HTTP_PROXY", "HTTPS_PROXY"].map(|name| (name, &self.cloud.server.url))).envs(self.env.clone());
        command
    }

    pub fn run(&self, args: &[&str]) -> Run {
        Self::finish(self.command(args))
    }

    pub fn finish(mut command: Command) -> Run {
        let output = command.output().unwrap();
        let [out, err] = [output.stdout, output.stderr].map(|bytes| String::from_utf8(bytes).unwrap());
        Run { code: output.status.code().unwrap(), out, err }
    }

    pub fn scan(&self) -> Value {
        self.run(&["scan", "--format", "json"]).json()
    }

    pub fn check(&self, workspace: &str, more: &[&str]) -> Run {
        self.run(
            &[&["check", &format!("{workspace}/plan.json"), "--as", workspace, "--source", workspace], more].concat(),
        )
    }

    pub fn kinds(&self) -> Vec<String> {
        super::each(&self.scan()["findings"], "kind")
    }

    /// The one number that a query of the database gives.
    pub fn count(&self, sql: &'static str) -> i64 {
        sqlx::any::install_default_drivers();
        let shared = self.env.iter().find(|(name, _)| *name == "FLAPWATCH_DATABASE").map(|(_, url)| url.clone());
        let url = shared.unwrap_or_else(|| format!("sqlite://{}", self.path("flapwatch.db").display()));
        super::RUNTIME.block_on(async {
            let mut db = <sqlx::AnyConnection as sqlx::Connection>::connect(&url).await.unwrap();
            sqlx::query_scalar(sql).fetch_one(&mut db).await.unwrap()
        })
    }

    /// Every byte of the database, as text.
    pub fn database_text(&self) -> String {
        let text = match self.env.iter().find(|(name, _)| *name == "FLAPWATCH_DATABASE") {
            Some((_, url)) => super::postgres::all_rows(url),
            None => {
                let log = std::fs::read(self.path("flapwatch.db-wal")).unwrap_or_default();
                String::from_utf8_lossy(&[std::fs::read(self.path("flapwatch.db")).unwrap(), log].concat()).into()
            }
        };
        assert!(text.contains("fingerprint"), "this is not the database of a scan");
        text
    }
}
