use std::collections::BTreeMap;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex};

use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::{Value, json};

use crate::support::{Daemon, PROJECT, Reply, Request, Server, World, binding, each, eventually, member};

const KIM: &str = "user:kim@example.com";
const DATE: &str = "Thu, 01 Jan 2026 00:00:00 GMT";

type Objects = Arc<Mutex<BTreeMap<String, String>>>;

/// Two states that conflict.
fn rivals(world: &World) -> [String; 2] {
    [
        world.state_text("a", &[member("view", "roles/viewer", KIM)]),
        world.state_text("b", &[binding("viewers", "roles/viewer", &[])]),
    ]
}

fn fighters(report: &Value) -> Vec<String> {
    assert_eq!(report["errors"], json!([]));
    each(&report["findings"][0]["resources"], "state")
}

fn conditional(request: &Request, body: &str) -> Reply {
    let tag = format!("\"{}\"", body.bytes().map(u64::from).sum::<u64>());
    let reply = if request.header("if-none-match") == tag { Reply::new(304, "") } else { Reply::new(200, body) };
    reply.with("etag", tag).with("last-modified", DATE)
}

/// Answers the first request with a 429.
fn throttling(answer: impl Fn(&Request) -> Reply + Send + Sync + 'static) -> Server {
    let throttled = AtomicBool::new(false);
    Server::start(move |request| match throttled.swap(true, Ordering::Relaxed) {
        false => Reply::new(429, "").with("x-ratelimit-reset", "0.05"),
        true => answer(request),
    })
}

/// Cloud Storage's XML API and Azure's Blob API, listing one object a page.
pub fn bucket(objects: Objects) -> Server {
    throttling(move |request| {
        let objects = objects.lock().unwrap();
        if let Some(key) = request.path.strip_prefix("/tfstate/").filter(|key| !key.is_empty()) {
            let lock = objects.get(&format!("{key}#lock")).map(|lock| BASE64_STANDARD.encode(lock)).unwrap_or_default();
            let missing = Reply::new(404, "<Error><Code>NoSuchKey</Code></Error>");
            return objects
                .get(key)
                .map_or(missing, |body| conditional(request, body).with("x-ms-meta-terraformlockid", lock));
        }
        let after = [request.param("continuation-token"), request.param("marker")].concat();
        let key =
            objects.keys().find(|key| key.starts_with(request.param("prefix")) && **key > after && !key.contains('#'));
        Reply::new(
            200,
            match (request.param("comp"), key) {
                ("list", None) => "<EnumerationResults><Blobs/></EnumerationResults>".into(),
                ("list", Some(key)) => format!(
                    "<EnumerationResults><Blobs><Blob><Name>{key}</Name><Properties><Last-Modified>{DATE}</Last-Modified>\
                 <Content-Length>1</Content-Length><Content-Type>application/json</Content-Type></Properties></Blob></Blobs>\
                 <NextMarker>{key}</NextMarker></EnumerationResults>"
                ),
                (_, None) => "<ListBucketResult/>".into(),
                (_, Some(key)) => format!(
                    "<ListBucketResult><Contents><Key>{key}</Key><Size>1</Size><LastModified>2026-01-01T00:00:00Z</LastModified>\
                 </Contents><NextContinuationToken>{key}</NextContinuationToken></ListBucketResult>"
                ),
            },
        )
    })
}

#[test]
fn buckets_are_listed_by_workspace_read_conditionally_and_waited_for() {
    for (url, keys, lock) in [
        ("gs://tfstate/app", ["app/default.tfstate", "app/prod.tfstate", "app/new.tfstate"], "app/default.tflock"),
        (
            "az://account/tfstate/app.tfstate*",
            ["app.tfstate", "app.tfstateenv:prod", "app.tfstateenv:new"],
            "app.tfstate#lock",
        ),
    ] {
        let mut world = World::new();
        let [first, second] = rivals(&world);
        let objects: Objects =
            Arc::new(Mutex::new(keys.map(String::from).into_iter().zip([first, second, String::new()]).collect()));
        let server = bucket(objects.clone());
        world.states = Some(format!("[[state]]\nname = 'app'\nurl = '{url}'\nendpoint = '{}'", server.url));
        let report = world.scan();
        assert_eq!(fighters(&report), ["app/default", "app/prod"], "{url}");
        assert!(each(&report["not_checked"], "what").contains(&"state app/new".into()));

        let before = server.requests().len();
        world.scan();
        let reads: Vec<_> =
            server.requests()[before..].iter().filter(|request| request.query.is_empty()).cloned().collect();
        assert!(reads.len() == 3 && reads.iter().all(|read| !read.header("if-none-match").is_empty()), "{reads:?}");
        assert!(reads.iter().all(|read| read.method == "GET" && read.header("authorization") == "Bearer reader"));

        objects.lock().unwrap().insert(lock.into(), json!({"Operation": "OperationTypeApply"}).to_string());
        world.cloud.set(PROJECT, &[("roles/viewer", KIM)]);
        assert!(world.scan()["not_checked"].to_string().contains("holds its lock"), "{url}");

        objects.lock().unwrap().insert(keys[1].into(), String::new());
        assert_eq!(each(&world.scan()["errors"], "source"), ["state:app/prod"]);
    }
}

#[test]
fn a_failing_listing_is_tried_on_its_schedule_and_not_for_each_changed_policy() {
    let mut world = World::new();
    let [state, _] = rivals(&world);
    let entry = |server: &Server| format!("[[state]]\nurl = 'gs://tfstate/app'\nendpoint = '{}'", server.url);
    let working = bucket(Arc::new(Mutex::new([("app/default.tfstate".into(), state)].into())));
    world.states = Some(entry(&working));
    world.cloud.set(PROJECT, &[("roles/viewer", KIM)]);
    world.scan();

    let refusing = Server::start(|_| Reply::new(403, ""));
    world.states = Some(entry(&refusing));
    world.config = "[schedule]\nstates = '@yearly'\npolicies = '* * * * * *'\n".into();
    let daemon = Daemon::start(&world);
    eventually("the listing fails", || (daemon.get("/drift")["errors"] != json!([])).then_some(()));
    let listings = || refusing.requests().iter().filter(|request| !request.path.ends_with(".tfstate")).count();
    let before = listings();
    world.cloud.set(PROJECT, &[]);
    eventually("the change is seen", || (daemon.get("/changes")["changes"] != json!([])).then_some(()));
    assert_eq!(listings(), before);
}

#[test]
fn a_refusal_shows_no_signature_and_no_session_token() {
    let server =
        Server::start(|request| Reply::new(403, format!("<Error><Code>AccessDenied</Code><M>{request:?}</M></Error>")));
    let mut world = World::new();
    let states = ["az://account/tfstate/a.tfstate", "az://account/tfstate/", "s3://tfstate/a.tfstate", "s3://tfstate/"];
    world.states = Some(states.map(|url| format!("[[state]]\nurl = '{url}'\nendpoint = '{}'\n", server.url)).concat());
    world.env.extend(
        ["AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY", "AWS_SESSION_TOKEN"].map(|name| (name, "hunter2".into())),
    );
    world.env.push(("ARM_SAS_TOKEN", "sv=2024&sig=hunter2".into()));
    let run = world.run(&["scan", "--format", "json"]);
    let messages = each(&run.json()["errors"], "message");
    assert!(
        messages.len() == 4 && messages.iter().all(|message| message.contains("403 Forbidden: AccessDenied")),
        "{messages:?}"
    );
    assert!(!(run.out + &run.err + &world.database_text()).contains("hunter2"));
}

#[test]
fn an_http_states_password_goes_to_its_own_host_and_nowhere_else() {
    let mut world = World::new();
    let [first, second] = rivals(&world);
    let elsewhere = Server::start(move |request| conditional(request, &second));
    let moved = format!("{}/signed?sig=hunter2", elsewhere.url);
    let home = throttling(move |request| match request.path.as_str() {
        "/a" => conditional(request, &first),
        "/b" => Reply::new(302, "").with("location", &moved),
        _ => Reply::new(404, format!("{request:?}")),
    });
    let with_password = home.url.replace("://", "://kim:hunter2@");
    let own = format!("[[state]]\nname = 'a'\nurl = '{}/a'\nusername = 'ci'\npassword_env = 'A'\n", home.url);
    world.states = Some(format!("{own}[[state]]\nname = 'b'\nurl = '{with_password}/b'\n"));
    world.env.push(("A", "secret-a".into()));
    assert_eq!(fighters(&world.scan()), ["a", "b"]);
    for request in home.requests() {
        let login = if request.path == "/a" { "ci:secret-a" } else { "kim:hunter2" };
        assert_eq!(request.header("authorization"), format!("Basic {}", BASE64_STANDARD.encode(login)));
    }
    assert!(elsewhere.requests().iter().all(|request| request.header("authorization").is_empty()));

    world.states = Some(format!("[[state]]\nurl = '{with_password}/c?sig=hunter2'"));
    let run = world.run(&["scan"]);
    assert!(run.code == 1 && run.out.contains("404"), "{run:?}");
    assert!(!(run.out + &run.err + &world.database_text()).contains("hunter2"));
}

#[test]
fn hcp_workspaces_are_paged_and_downloaded_without_leaking_the_token() {
    let mut world = World::new();
    let states = rivals(&world);
    let archive = Server::start(move |request| Reply::new(200, &states[usize::from(request.path.ends_with('b'))]));
    let archived = archive.url.clone();
    let api = throttling(move |request| {
        let workspace = |name: &str| {
            let version = if name == "app-new" { json!(null) } else { json!({"id": format!("sv-{name}")}) };
            json!({"id": name, "attributes": {"name": name}, "relationships": {"current-state-version": {"data": version}}})
        };
        let version = |name: &str, url: String| json!({"id": format!("sv-{name}"), "attributes": {"hosted-state-download-url": url}});
        Reply::new(
            200,
            match request.path.split('/').skip(2).collect::<Vec<_>>()[..] {
                _ if request.header("authorization") != "Bearer hcp-token" => return Reply::new(401, ""),
                [.., "workspaces"] if request.param("page[number]") == "1" => {
                    json!({"data": [workspace("app-a"), workspace("other")], "links": {"next": "more"}})
                }
                [.., "workspaces"] => {
                    json!({"data": [workspace("app-b"), workspace("app-new")], "links": {"next": null}})
                }
                [.., "state-versions"] => json!({"data": []}),
                [.., "workspaces", name] => json!({"data": workspace(name)}),
                [.., "app-a", "current-state-version"] => {
                    json!({"data": version("app-a", "/api/state-versions/a/hosted_state".into())})
                }
                [.., "current-state-version"] => json!({"data": version("app-b", format!("{archived}/hunter2b"))}),
                _ => return Reply::new(302, "").with("location", format!("{archived}/hunter2a")),
            },
        )
    });
    world.states = Some(format!("[[state]]\nname = 'app'\nurl = 'hcp://acme/app-*'\nendpoint = '{}'", api.url));
    assert!(each(&world.scan()["errors"], "message")[0].contains("set TF_TOKEN_127_0_0_1"));
    world.env.push(("TF_TOKEN_127_0_0_1", "hcp-token".into()));
    assert_eq!(fighters(&world.scan()), ["app/a", "app/b"]);
    let before = api.requests().len();
    world.scan();
    // Two pages, and one request for each state.
    assert_eq!((api.requests().len() - before, archive.requests().len()), (5, 2));
    assert!(archive.requests().iter().all(|request| request.header("authorization").is_empty()));
    assert!(!world.database_text().contains("hunter2"));
}

#[test]
fn a_buckets_redirect_is_not_followed() {
    let elsewhere = Server::receiver();
    let url = elsewhere.url.clone();
    let server = Server::start(move |_| Reply::new(307, "").with("location", &url));
    let mut world = World::new();
    world.states = Some(format!("[[state]]\nurl = 'gs://tfstate/a.tfstate'\nendpoint = '{}'", server.url));
    assert_eq!((world.run(&["scan"]).code, elsewhere.requests().len()), (1, 0));
    assert_eq!(server.requests()[0].path, "/tfstate/a.tfstate");
}

#[test]
fn an_odd_key_costs_only_itself() {
    for url in ["gs://tfstate/", "az://account/tfstate/", "s3://tfstate/"] {
        let mut world = World::new();
        let [first, second] = rivals(&world);
        let odd = ["./terraform.tfstate", "logs//x.txt", "old.tfstate/"].map(|key| (key.to_owned(), String::new()));
        let objects = odd.into_iter().chain([("a 100%.tfstate".into(), first), ("b.tfstate".into(), second)]);
        let server = bucket(Arc::new(Mutex::new(objects.collect())));
        world.states = Some(format!("[[state]]\nname = 'app'\nurl = '{url}'\nendpoint = '{}'", server.url));
        world.env.extend([("AWS_ACCESS_KEY_ID", "id".into()), ("AWS_SECRET_ACCESS_KEY", "key".into())]);
        let report = world.scan();
        assert_eq!(each(&report["findings"][0]["resources"], "state"), ["app/a 100%", "app/b"], "{url}");
        let errors = each(&report["errors"], "message");
        assert!(errors.len() == 1 && errors[0].contains("/./terraform.tfstate: a key with"), "{errors:?}");
    }
}
