//! Finding the states of a repository.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex};

use serde_json::{Value, json};

use crate::backends::bucket;
use crate::support::estate::{APP, KIM, OPS, ROLE};
use crate::support::{Daemon, Reply, Run, Server, World, binding, each, eventually, member, write_plan_of};

const OWNER: &str = r#"resource "google_project_iam_binding" "run" {
  project = "myproject"
  role    = "roles/run.admin"
  members = ["group:ops@example.com"]
}
"#;

const ROOT_HCL: &str = r#"remote_state {
  backend = "s3"
  config = {
    bucket = "tfstate"
    key    = "${path_relative_to_include()}/terraform.tfstate"
    region = "eu-west-1"
    secret_key = run_cmd("touch", "${get_terragrunt_dir()}/ran")
  }
}
"#;

const UNIT: &str = "include \"root\" {\n  path = find_in_parent_folders(\"root.hcl\")\n}\nterraform {\n  source = \"../../modules/viewer\"\n}\n";

fn backend(kind: &str, settings: &str) -> String {
    format!("terraform {{\n  backend \"{kind}\" {{\n{}\n  }}\n}}\n", settings.replace("; ", "\n"))
}

/// A repository, and the one server that has its buckets.
struct Monorepo {
    world: World,
    objects: Arc<Mutex<BTreeMap<String, String>>>,
    buckets: Server,
}

impl Monorepo {
    fn new(mut world: World) -> Self {
        let objects = Arc::<Mutex<BTreeMap<_, _>>>::default();
        let buckets = bucket(objects.clone());
        world = world.on_aws();
        world
            .env
            .extend(["AWS_ENDPOINT_URL_S3", "GOOGLE_STORAGE_CUSTOM_ENDPOINT"].map(|name| (name, buckets.url.clone())));
        world.states = Some("[[repository]]\npath = '.'\n".into());
        Self { world, objects, buckets }
    }

    fn put(&self, key: &str, resources: &[Value]) {
        self.objects.lock().unwrap().insert(key.into(), self.world.state_text(key, resources));
    }

    fn with_a_fight(self) -> Self {
        self.world.write(
            "base/main.tf",
            backend("s3", "bucket = \"tfstate\"; key = \"odd/base.json\"; region = \"eu-west-1\"") + OWNER,
        );
        self.put("odd/base.json", &[binding("run", ROLE, &[OPS])]);
        self.world.write("teams/app/main.tf", backend("gcs", "bucket = \"tfstate\"; prefix = \"app\"") + APP);
        self.put("app/default.tfstate", &[member("kim", ROLE, KIM)]);
        self
    }

    /// With no config.
    fn run(&self, args: &[&str]) -> Run {
        let command = self.world.command(args);
        std::fs::remove_file(self.world.path("flapwatch.toml")).unwrap();
        World::finish(command)
    }

    fn states(&self) -> Vec<String> {
        let doctor = self.world.run(&["doctor", "--offline"]).out;
        doctor
            .lines()
            .filter_map(|line| Some(line.strip_prefix("ok      state ")?.split(": ").next()?.to_owned()))
            .collect()
    }
}

fn note(report: &Value, what: &str) -> String {
    let notes = report["not_checked"].as_array().unwrap().iter().filter(|note| note["what"] == what);
    notes.map(|note| note["why"].as_str().unwrap()).collect()
}

#[test]
fn a_bare_scan_finds_the_states_and_their_fight_and_calls_no_stranger() {
    let mut repo = Monorepo::new(World::new()).with_a_fight();
    let stranger = Server::receiver();
    repo.world.env.push(("TF_HTTP_PASSWORD", "ours".into()));
    let world = &repo.world;
    world.write("live/root.hcl", ROOT_HCL);
    world.write(
        "modules/viewer/main.tf",
        APP.replace("run.admin", "viewer").replace("\"user:kim@example.com\"", "var.who") + "variable \"who\" {}\n",
    );
    for name in ["dev", "prod"] {
        world.write(
            &format!("live/{name}/terragrunt.hcl"),
            format!("{UNIT}inputs = {{ who = \"user:{name}@example.com\" }}\n"),
        );
        repo.put(
            &format!("{name}/terraform.tfstate"),
            &[member("kim", "roles/viewer", &format!("user:{name}@example.com"))],
        );
    }
    world.write("partial/main.tf", backend("s3", "key = \"partial.tfstate\""));
    let config = json!({"bucket": "tfstate", "key": "partial.tfstate", "secret_key": "theirs", "endpoints": null});
    world.write(
        "partial/.terraform/terraform.tfstate",
        json!({"backend": {"type": "s3", "config": config}}).to_string(),
    );
    repo.put("partial.tfstate", &[]);
    let address = stranger.url.replace("//", "//user:theirs@");
    world.write("hostile/main.tf", backend("http", &format!("address = \"{address}/state\"; password = \"theirs\"")));
    world.write(
        "minio/main.tf",
        backend("s3", &format!("bucket = \"b\"; key = \"k\"; endpoints = {{ s3 = \"{}\" }}", stranger.url)),
    );
    world.write("region/main.tf", backend("s3", "bucket = \"b\"; key = \"k\"; region = \"example.com/\""));
    world.write("outside/main.tf", backend("local", "path = \"/etc/passwd\""));

    let run = repo.run(&["scan", "--offline", "--format", "json", "--database", "sqlite://flapwatch.db"]);
    let report = run.json();
    assert_eq!((run.code, &report["errors"]), (2, &json!([])), "{run:?}");
    assert_eq!(each(&report["findings"], "kind"), ["conflict"]);
    let places = report["findings"][0]["resources"]
        .as_array()
        .unwrap()
        .iter()
        .map(|own| format!("{} {}", own["state"], own["location"]));
    assert_eq!(
        Vec::from_iter(places),
        [r#""base" {"file":"main.tf","line":8}"#, r#""teams/app" {"file":"main.tf","line":8}"#]
    );
    for line in [
        "Found 9 root modules",
        "live/dev: s3://tfstate/dev/terraform.tfstate",
        "partial: s3://tfstate/partial.tfstate",
    ] {
        assert!(run.err.contains(line), "{run:?}");
    }
    let read =
        Vec::from_iter(repo.buckets.requests().into_iter().filter(|own| own.method == "GET").map(|own| own.path));
    assert!(
        ["dev/terraform", "prod/terraform", "partial"]
            .iter()
            .all(|key| read.contains(&format!("/tfstate/{key}.tfstate"))),
        "{read:?}"
    );
    for (root, kind) in [("hostile", "http"), ("minio", "s3")] {
        assert!(
            note(&report, &format!("root module {root}"))
                .contains(&format!("allow_endpoints.{kind} = [\"{}\"]", stranger.url)),
            "{report}"
        );
    }
    assert!(note(&report, "root module region").contains("`region` is no name"));
    assert!(note(&report, "root module outside").contains("leads out of the repository"));
    assert!(stranger.requests().is_empty() && !world.path("live/dev/ran").exists());
    let stored = String::from_utf8_lossy(&std::fs::read(world.path("flapwatch.db")).unwrap()).into_owned();
    assert!(stored.contains("hostile") && !(stored + &run.out + &run.err).contains("theirs"));
}

#[test]
fn a_bare_scan_leaves_no_file_and_its_finding_can_be_fixed_and_checked() {
    let repo = Monorepo::new(World::new()).with_a_fight();
    let id = repo.run(&["scan", "--offline", "--format", "json"]).json()["findings"][0]["id"].take();
    assert!(!repo.world.path("flapwatch.db").exists());
    write_plan_of(
        &repo.world,
        "teams/app",
        &[member("kim", ROLE, KIM)],
        &[(member("kim", ROLE, KIM), "no-op"), (member("lee", ROLE, "user:lee@example.com"), "create")],
    );
    let check = repo.run(&["check", "teams/app/plan.json", "--offline", "--format", "json"]);
    assert!(
        check.code == 2 && each(&check.json()["findings"][0]["resources"], "state").contains(&"base".into()),
        "{check:?}"
    );
    let fix = repo.run(&["fix", id.as_str().unwrap(), "--offline", "--write"]);
    assert!(fix.code == 0 && repo.world.read("base/main.tf").contains("removed {"), "{fix:?}");
}

#[test]
fn an_allowed_server_is_called_with_flapwatchs_own_credentials() {
    let mut repo = Monorepo::new(World::new());
    let state = repo.world.state_text("app", &[member("kim", ROLE, KIM)]);
    let gitlab = Server::start(move |_| Reply::new(200, &state));
    repo.world
        .write("app/main.tf", backend("http", &format!("address = \"{}/app\"; username = \"them\"", gitlab.url)) + APP);
    repo.world.env.extend([("TF_HTTP_USERNAME", "us".into()), ("TF_HTTP_PASSWORD", "ours".into())]);
    repo.world.states =
        Some(format!("[[repository]]\npath = '.'\nname = 'infra'\nallow_endpoints.http = ['{}']", gitlab.url));
    let same_server = format!("bucket = \"b\"; storage_custom_endpoint = \"{}\"", gitlab.url);
    repo.world.write("other/main.tf", backend("gcs", &same_server));
    assert_eq!(repo.states(), ["infra/app"]);
    assert_eq!(gitlab.requests().len(), 1);
    assert_eq!(gitlab.requests()[0].header("authorization"), "Basic dXM6b3Vycw==");

    repo.world.states =
        Some(format!("[[repository]]\npath = '.'\n[[state]]\nname = 'own'\nurl = '{}/app'", gitlab.url));
    assert_eq!((repo.states(), note(&repo.world.scan(), "root module app")), (vec!["own".into()], String::new()));
}

#[test]
fn each_workspace_and_each_way_of_init_is_a_state() {
    let mut repo = Monorepo::new(World::new());
    let world = &repo.world;
    world.write("s3/main.tf", backend("s3", "bucket = \"tfstate\"; key = \"a/b\"; workspace_key_prefix = \"ws\""));
    world.write(
        "gcs/main.tf.json",
        json!({"terraform": {"backend": {"gcs": {"bucket": "tfstate", "prefix": "/gcs/"}}}}).to_string(),
    );
    world.write("disk/main.tf", "provider \"google\" {}\n");
    world.write("disk/terraform.tfstate.d/eu/terraform.tfstate", world.state_text("eu", &[]));
    world.write("files/main.tf", backend("s3", "bucket = \"tfstate\""));
    world.write("files/env/dev.s3.tfbackend", "key = \"dev\"\n");
    world.write("files/env/prod.s3.tfbackend", "\u{feff}key = \"prod\"\r\n");
    world.write(
        "tofu/main.tofu",
        backend("s3", "bucket = local.bucket; key = \"tofu\"") + "locals {\n  bucket = \"tfstate\"\n}\n",
    );
    world.write(
        "passed/main.tf",
        backend("s3", "") + APP.replace("\"user:kim@example.com\"", "var.who").as_str() + "variable \"who\" {}\n",
    );
    world.write("passed/live.tfvars", format!("who = \"{KIM}\"\n"));
    let steps = "[{init: {extra_args: [-backend-config=bucket=tfstate, -backend-config, key=$REPO_REL_DIR]}}, {plan: {extra_args: [-var-file, live.tfvars]}}]";
    world.write(
        "atlantis.yaml",
        format!("projects:\n- dir: ./passed\n  workflow: w\nworkflows:\n  w:\n    plan:\n      steps: {steps}\n"),
    );
    for key in [
        "ws/dev/a/b",
        "ws/prod/a/b",
        "ws/x/other",
        "gcs/default.tfstate",
        "gcs/eu.tfstate",
        "gcs/inner/x.tfstate",
        "dev",
        "prod",
        "tofu",
    ] {
        repo.put(key, &[]);
    }
    repo.put("passed", &[member("kim", ROLE, KIM)]);
    assert_eq!(
        repo.states(),
        ["disk:eu", "files:dev", "files:prod", "gcs", "gcs:eu", "passed", "s3:dev", "s3:prod", "tofu"]
    );
    assert!(!each(&repo.world.scan()["not_checked"], "what").contains(&"code of passed".into()));

    repo.world.states = Some("[[repository]]\npath = '.'\nexclude = ['dev', 'g*', './disk/', 'files:prod']".into());
    assert_eq!(repo.states(), ["files:dev", "passed", "s3:prod", "tofu"]);
}

#[test]
fn the_workspaces_of_a_cloud_block_are_those_with_its_tags() {
    let mut repo = Monorepo::new(World::new());
    let hcp = Server::start(|request| match request.path.rsplit('/').next().unwrap() {
        "projects" => Reply::new(200, json!({"data": [{"id": format!("id-of-{}", request.param("filter[names]"))}]})),
        "workspaces"
            if request.param("search[tags]") == "app,eu" && request.param("filter[project][id]") == "id-of-shop" =>
        {
            Reply::new(200, json!({"data": [{"id": "ws-1", "attributes": {"name": "app-eu"}}]}))
        }
        _ => Reply::new(
            200,
            json!({"data": {"id": "ws-1", "attributes": {"name": "app-eu"}, "relationships": {"current-state-version": {"data": null}}}}),
        ),
    });
    let tls = crate::support::behind_tls(&hcp, &mut repo.world);
    let host = tls.trim_start_matches("https://");
    repo.world.env.extend([("TF_CLOUD_HOSTNAME", host.to_owned()), ("TFE_TOKEN", "ours".into())]);
    let workspaces = "workspaces {\n      tags = [\"app\", \"eu\"]\n      project = \"shop\"\n    }";
    repo.world.write(
        "app/main.tf",
        format!("terraform {{\n  cloud {{\n    organization = \"acme\"\n    {workspaces}\n  }}\n}}\n"),
    );
    assert_eq!(repo.states(), ["app:app-eu"]);
}

#[test]
fn the_code_of_a_root_whose_state_is_not_known_is_judged_and_explains_its_grants() {
    let mut repo = Monorepo::new(World::new()).with_a_fight();
    let world = &repo.world;
    world.write("teams/app/main.tf", backend("gcs", "prefix = \"app\"") + APP);
    let by_variable = (OWNER.to_owned() + APP).replace("\"myproject\"", "var.project") + "variable \"project\" {}\n";
    world.write("new/main.tf", backend("consul", "") + &by_variable);
    world.cloud.set(crate::support::PROJECT, &[(ROLE, OPS), (ROLE, KIM)]);
    let report = world.scan();
    assert_eq!((each(&report["findings"], "kind"), &report["errors"]), (vec!["conflict".to_owned(); 2], &json!([])));
    assert!(
        each(&report["findings"], "caveat").iter().all(|caveat| caveat.contains("rests on the code alone")),
        "{report}"
    );
    assert!(note(&report, "root module teams/app").contains("backend_config = { bucket = "));
    assert!(note(&report, "root module new").contains("cannot read a `consul` backend"));
    assert!(world.cloud.policy_reads().iter().all(|read| read.path.contains("myproject")));

    repo.world.states =
        Some("[[repository]]\npath = '.'\nexclude = ['new']\nbackend_config = { bucket = 'tfstate' }".into());
    let report = repo.world.scan();
    assert_eq!(
        (report["findings"].as_array().unwrap().len(), &report["findings"][0]["caveat"]),
        (1, &Value::Null),
        "{report}"
    );
}

#[test]
fn a_daemon_picks_up_a_new_root_and_keeps_one_that_stops_parsing() {
    let repo = Monorepo::new(World::for_daemon()).with_a_fight();
    std::fs::rename(repo.world.path("teams"), repo.world.path(".later")).unwrap();
    let daemon = Daemon::start(&repo.world);
    let states = || {
        Vec::from_iter(
            each(&daemon.get("/sources")["sources"], "source").into_iter().filter(|own| own.starts_with("state:")),
        )
    };
    eventually("the first root", || (states() == ["state:base"]).then_some(()));
    std::fs::rename(repo.world.path(".later"), repo.world.path("teams")).unwrap();
    let has_a_fight = || each(&daemon.get("/drift")["findings"], "kind").contains(&"conflict".into());
    eventually("the fight", || has_a_fight().then_some(()));

    repo.world.write("base/main.tf", "terraform {");
    eventually("the note", || note(&daemon.get("/drift"), "root module base").contains("does not parse").then_some(()));
    (0..2).for_each(|_| daemon.catch_up());
    assert!(has_a_fight() && states().len() == 2);
    std::fs::remove_dir_all(repo.world.path("teams")).unwrap();
    eventually("the root is dropped", || (states() == ["state:base"]).then_some(()));
}

#[test]
fn init_shows_the_evidence_and_overwrites_nothing() {
    let repo = Monorepo::new(World::new()).with_a_fight();
    repo.world.write("live/root.hcl", ROOT_HCL.replace("\"tfstate\"", "\"${get_env(\"PREFIX\", \"\")}state\""));
    repo.world.write("live/dev/terragrunt.hcl", UNIT);
    let generate = "generate \"backend\" {\n  path = \"b.tf\"\n  contents = <<EOF\nterraform {\n  backend \"gcs\" {\n    bucket = \"tfstate\"\n    prefix = \"${basename(get_terragrunt_dir())}\"\n  }\n}\nEOF\n}\n";
    repo.world.write("live/generated/terragrunt.hcl", generate);
    let run = repo.run(&["init"]);
    insta::assert_snapshot!(run.out + &repo.world.read("flapwatch.toml"));
    assert!(repo.buckets.requests().is_empty());

    let run = repo.run(&["init", "--config", "teams/app/main.tf"]);
    assert!(
        run.code == 1 && run.out.contains("path = \"../..\"") && repo.world.read("teams/app/main.tf").ends_with(APP),
        "{run:?}"
    );
    let mut world = repo.world;
    world.states = Some("[[repository]]\npath = '.'\nenv = { PREFIX = 'tf' }".into());
    assert!(world.run(&["init"]).out.contains("s3://tfstate/dev/terraform.tfstate"));
}

#[test]
fn a_repository_reaches_no_file_outside_of_it_and_one_odd_root_costs_only_itself() {
    let (repo, outside) = (Monorepo::new(World::new()), World::new());
    let link = |file: &str, name: &str| std::os::unix::fs::symlink(outside.path(file), repo.world.path(name)).unwrap();
    outside.write("login.json", json!({"token": "hunter2"}).to_string());
    repo.world
        .write("leak/main.tf", backend("gcs", "bucket = \"tfstate\"; prefix = var.token") + "variable \"token\" {}\n");
    link("login.json", "leak/a.auto.tfvars.json");
    repo.world.write("disk/main.tf", "provider \"google\" {}\n");
    repo.world.state("disk", &[]);
    repo.world.write("twice/main.tf", backend("s3", "bucket = \"tfstate\""));
    for (file, key) in [("backend-prod.hcl", "one"), ("prod.s3.tfbackend", "two")] {
        repo.world.write(&format!("twice/{file}"), format!("key = \"{key}\"\n"));
        repo.put(key, &[]);
    }
    let bomb = format!("a: &a {}\nb: [{}]\n", "x".repeat(1 << 20), "*a,".repeat(100_000));
    repo.world.write("atlantis.yaml", bomb);
    assert_eq!(repo.states().len(), 3);
    assert!(note(&repo.world.scan(), "atlantis.yaml").contains("over the limit"));

    std::fs::remove_file(repo.world.path("disk/terraform.tfstate")).unwrap();
    outside.state("other", &[binding("run", ROLE, &[OPS]), member("kim", ROLE, KIM)]);
    link("other/terraform.tfstate", "disk/terraform.tfstate");
    let report = repo.world.scan();
    assert!(report["findings"] == json!([]) && note(&report, "root module disk").contains("leads out"), "{report}");
    assert!(!format!("{:?}{report}", repo.buckets.requests()).contains("hunter2"));
}

#[test]
fn code_with_a_state_that_is_not_watched_is_not_edited() {
    let mut repo = Monorepo::new(World::new()).with_a_fight();
    repo.put("env:/dev/odd/base.json", &[]);
    repo.world.states = Some("[[repository]]\npath = '.'\nexclude = ['dev']".into());
    let run = repo.world.fix(&["--write"]);
    assert!(run.code == 1 && run.err.contains("not watched"), "{run:?}");
}

#[test]
fn a_slip_in_the_code_does_not_hide_the_state_beside_it_and_a_workspace_has_the_variables_of_its_name() {
    let repo = Monorepo::new(World::new());
    repo.world.write("base/main.tf", format!("{OWNER}locals {{"));
    repo.world.state("base", &[binding("run", ROLE, &[OPS])]);
    repo.world.write("app/main.tf", APP.replace("\"user:kim@example.com\"", "var.who") + "variable \"who\" {}\n");
    repo.world.write("app/env/prod.tfvars", format!("who = \"{KIM}\"\n"));
    repo.world.write("app/terraform.tfstate.d/prod/terraform.tfstate", repo.world.state_text("prod", &[]));
    let report = repo.run(&["scan", "--offline", "--format", "json"]).json();
    assert_eq!(each(&report["findings"][0]["resources"], "state"), ["app:prod", "base"], "{report}");
}
