//! Against SeaweedFS, a real S3-compatible server.

use std::process::Command;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use object_store::ObjectStoreExt;
use object_store::aws::{AmazonS3Builder, AwsAuthorizer, AwsCredential};
use object_store::client::HttpRequest;
use serde_json::json;
use tokio::io::{AsyncReadExt, AsyncWriteExt};

use crate::support::{Daemon, Process, RUNTIME, World, binding, each, eventually, free_port, installed, member};
use crate::terraform::{PROVIDER, has_terraform, let_the_policy_be_set, terraform};

const KEYS: [&str; 2] = ["AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY"];

/// The first port is S3's.
fn start(world: &World, ports: &[u16; 8]) -> Process {
    std::fs::create_dir_all(world.path("weed")).unwrap();
    let mut command = Command::new("weed");
    command.current_dir(world.path("weed")).args(["server", "-s3", "-dir=.", "-ip=127.0.0.1", "-ip.bind=127.0.0.1"]);
    command.args(["-master.telemetry=false", "-master.volumeSizeLimitMB=8", "-volume.max=50", "-s3.port.iceberg=0"]);
    command.envs(KEYS.map(|name| (name, "test")));
    let names = ["s3", "master", "volume", "filer"]
        .into_iter()
        .flat_map(|part| [format!("{part}.port"), format!("{part}.port.grpc")]);
    Process::start(command.args(names.zip(ports).map(|(name, port)| format!("-{name}={port}"))))
}

/// The first write makes the bucket.
fn put(port: u16, key: &str, body: &str) {
    let builder = AmazonS3Builder::new().with_bucket_name("tfstate").with_endpoint(format!("http://127.0.0.1:{port}"));
    let client =
        builder.with_allow_http(true).with_access_key_id("test").with_secret_access_key("test").build().unwrap();
    eventually("the server takes a write", || RUNTIME.block_on(client.put(&key.into(), body.to_owned().into())).ok());
}

/// Passes bytes on, and counts the states among them.
fn relay(to: u16, downloads: Arc<AtomicUsize>) -> u16 {
    let listener = RUNTIME.block_on(tokio::net::TcpListener::bind("127.0.0.1:0")).unwrap();
    let port = listener.local_addr().unwrap().port();
    RUNTIME.spawn(async move {
        while let Ok((client, _)) = listener.accept().await {
            let Ok(server) = tokio::net::TcpStream::connect(("127.0.0.1", to)).await else { continue };
            let ((mut asked, mut answer), (mut from_server, mut to_server)) =
                (client.into_split(), server.into_split());
            let (downloads, mut buffer) = (downloads.clone(), vec![0; 1 << 16]);
            tokio::spawn(async move { tokio::io::copy(&mut asked, &mut to_server).await });
            tokio::spawn(async move {
                while let Ok(length @ 1..) = from_server.read(&mut buffer).await {
                    downloads.fetch_add(
                        String::from_utf8_lossy(&buffer[..length]).matches("lineage").count(),
                        Ordering::Relaxed,
                    );
                    let _ = answer.write_all(&buffer[..length]).await;
                }
            });
        }
    });
    port
}

#[test]
fn it_finds_a_new_workspace_downloads_nothing_twice_and_outlives_a_restart() {
    if !installed("weed") {
        return;
    }
    let (mut world, ports, downloads) =
        (World::for_daemon(), [(); 8].map(|()| free_port()), Arc::new(AtomicUsize::new(0)));
    let server = start(&world, &ports);
    put(
        ports[0],
        "infra/app.tfstate",
        &world.state_text("a", &[member("view", "roles/viewer", "user:kim@example.com")]),
    );
    world.states = Some("[[state]]\nurl = 's3://tfstate/infra/*.tfstate'".into());
    world.env.push(("AWS_ENDPOINT_URL_S3", format!("http://127.0.0.1:{}", relay(ports[0], downloads.clone()))));
    world.env.extend(KEYS.map(|name| (name, "test".into())));
    let daemon = Daemon::start(&world);
    daemon.shows(&["missing"]);

    put(ports[0], "env:/prod/infra/app.tfstate", &world.state_text("b", &[binding("viewers", "roles/viewer", &[])]));
    assert_eq!(each(&daemon.shows(&["conflict"])["findings"][0]["resources"], "state"), ["app", "app:prod"]);
    daemon.catch_up();
    assert_eq!(downloads.load(Ordering::Relaxed), 2);

    drop(server);
    eventually("the outage shows", || (daemon.shows(&["conflict"])["errors"] != json!([])).then_some(()));
    let _server = start(&world, &ports);
    eventually("it recovers", || (daemon.get("/drift")["errors"] == json!([])).then_some(()));
    daemon.catch_up();
    assert_eq!(
        (each(&daemon.get("/drift")["findings"], "kind"), downloads.load(Ordering::Relaxed)),
        (vec!["conflict".into()], 2)
    );
}

fn keep_versions(port: u16) {
    let body = "<VersioningConfiguration xmlns=\"http://s3.amazonaws.com/doc/2006-03-01/\"><Status>Enabled</Status></VersioningConfiguration>";
    let (url, mut request) =
        (format!("http://127.0.0.1:{port}/tfstate?versioning="), HttpRequest::new(body.to_owned().into()));
    (*request.uri_mut(), *request.method_mut()) = (url.parse().unwrap(), reqwest::Method::PUT);
    let keys = AwsCredential { key_id: "test".into(), secret_key: "test".into(), token: None };
    AwsAuthorizer::new(&keys, "s3", "us-east-1").try_authorize(&mut request, None).unwrap();
    let headers =
        Vec::from_iter(request.headers().iter().map(|(name, value)| (name.as_str(), value.to_str().unwrap())));
    assert_eq!(crate::support::fetch("PUT", &url, &headers, body).unwrap().status, 200);
}

#[test]
fn a_first_scan_finds_each_apply_of_real_terraform_once_with_its_author() {
    if !installed("weed") || !has_terraform() {
        return;
    }
    let (mut world, ports) = (World::new(), [(); 8].map(|()| free_port()));
    let (_server, endpoint) = (start(&world, &ports), format!("http://127.0.0.1:{}", ports[0]));
    put(ports[0], "first", "");
    keep_versions(ports[0]);
    let_the_policy_be_set(&world, json!([]));
    let skips = ["credentials_validation", "requesting_account_id", "metadata_api_check", "s3_checksum"];
    let backend = format!(
        "terraform {{\n backend \"s3\" {{\n bucket = \"tfstate\"\n key = \"app.tfstate\"\n region = \"us-east-1\"\n use_lockfile = true\n \
         access_key = \"test\"\n secret_key = \"test\"\n use_path_style = true\n endpoints = {{ s3 = \"{endpoint}\" }}\n{}}}\n}}\n",
        skips.map(|what| format!(" skip_{what} = true\n")).concat()
    );
    world.write("app/provider.tf", format!("{PROVIDER}{backend}"));
    terraform(&world, "app", &["init"]);
    let mut serials = std::collections::BTreeSet::new();
    // The fourth apply only renews etags. The last has nothing to do, and so writes no version.
    for name in ["kim", "lee", "sam", "sam", "sam"] {
        let grant = format!("project = \"myproject\"\nrole = \"roles/viewer\"\nmember = \"user:{name}@example.com\"");
        world.write(
            &format!("app/{name}.tf"),
            format!("resource \"google_project_iam_member\" \"{name}\" {{\n{grant}\n}}\n"),
        );
        terraform(&world, "app", &["plan"]);
        terraform(&world, "app", &["apply", "-auto-approve"]);
        let state: serde_json::Value = serde_json::from_str(&terraform(&world, "app", &["state", "pull"])).unwrap();
        serials.insert(state["serial"].as_u64().unwrap());
    }
    world.states = Some(format!("[[state]]\nurl = 's3://tfstate/app.tfstate'\nendpoint = '{endpoint}'"));
    world.env.extend(KEYS.map(|name| (name, "test".into())));
    let report = world.scan();
    assert!(report["errors"] == json!([]) && !report.to_string().contains("old versions"), "{report:#}");
    assert_eq!(world.count("SELECT COUNT(*) FROM apply"), 5);
    assert_eq!(serials.len(), 4);
    assert_eq!(world.count("SELECT COUNT(DISTINCT serial) FROM apply WHERE written_at IS NOT NULL"), 4);
    assert_eq!(world.count("SELECT COUNT(*) FROM apply WHERE author LIKE '%\"by\":%@%'"), 5);
}
