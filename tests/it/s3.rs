//! Against SeaweedFS, a real S3-compatible server.

use std::process::Command;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use object_store::ObjectStoreExt;
use object_store::aws::AmazonS3Builder;
use serde_json::json;
use tokio::io::{AsyncReadExt, AsyncWriteExt};

use crate::support::{Daemon, Process, RUNTIME, World, binding, each, eventually, free_port, installed, member};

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
