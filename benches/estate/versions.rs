//! 100 states in a versioned bucket. Each version swaps one of a project's 100 grants, and the newest state has a fight.

use axum::extract::Query;
use axum::http::{HeaderName, Uri};
use serde_json::json;

use crate::estate::{Estate, GRANTS, LIFTED, RUNTIME, block};
use crate::measure::{run, until};
use crate::serving::Daemon;

const STATES: usize = 100;

type Answer = ([(HeaderName, String); 3], String);

fn state(number: &str, serial: usize) -> String {
    let project = format!("project-{number}");
    let mut blocks = block(&project, GRANTS).replace("app-0@", &format!("app-{serial}-0@"));
    if number == "0" {
        let attributes = json!({"project": project, "role": "roles/service1.user", "members": []});
        let owner = json!({"mode": "managed", "type": "google_project_iam_binding", "name": "owner", "instances": [{"attributes": attributes}]});
        blocks += &format!(",{owner}");
    }
    format!(r#"{{"version":4,"serial":{serial},"lineage":"l{number}","resources":[{blocks}]}}"#)
}

fn answer(versions: usize, uri: &Uri, query: &[(String, String)]) -> Answer {
    let asked = |name: &str| query.iter().find(|(own, _)| own == name).map(|(_, value)| value.as_str());
    let serial = asked("generation").map_or(versions, |serial| serial.parse().unwrap());
    let generation = |serial: usize, name: &str| {
        let at = chrono::Utc::now().date_naive().and_time(chrono::NaiveTime::MIN).and_utc();
        json!({"name": name, "generation": serial.to_string(), "timeCreated": at - chrono::Duration::hours((versions - serial) as i64)})
    };
    let body = match (asked("prefix"), uri.path().strip_suffix("tfstate")) {
        (Some(name), _) if name.ends_with(".tfstate") => {
            json!({"items": Vec::from_iter((1..=versions).map(|serial| generation(serial, name)))}).to_string()
        }
        (None, Some(path)) => state(path.trim_start_matches("/tf/").split(['.', '%']).next().unwrap(), serial),
        // A plan's lock, which is not waited for.
        _ => json!({"Operation": "OperationTypePlan"}).to_string(),
    };
    let headers = [
        ("etag", serial.to_string()),
        ("x-goog-generation", serial.to_string()),
        ("last-modified", chrono::Utc::now().to_rfc2822()),
    ];
    (headers.map(|(name, value)| (HeaderName::from_static(name), value)), body)
}

pub fn backfill() {
    for (versions, history) in [(20, true), (200, true), (200, false)] {
        let listener = RUNTIME.block_on(tokio::net::TcpListener::bind("127.0.0.1:0")).unwrap();
        let (estate, bucket) = (Estate::new(0), listener.local_addr().unwrap());
        let serve = move |uri: Uri, Query(query): Query<Vec<_>>| async move { answer(versions, &uri, &query) };
        RUNTIME.spawn(async move { axum::serve(listener, axum::Router::new().fallback(serve)).await });
        let tables =
            (0..STATES).map(|n| format!("[[state]]\nurl = 'gs://tf/{n}.tfstate'\nendpoint = 'http://{bucket}'\n"));
        let gcp = format!("[gcp]\nendpoint = '{}/{{service}}'\n{LIFTED}", estate.url);
        std::fs::write(
            estate.path("flapwatch.toml"),
            format!("history = {history}\n{}{gcp}", String::from_iter(tables)),
        )
        .unwrap();
        let mut first_findings = [(); 9].map(|()| {
            let daemon = Daemon::start(&estate);
            let seconds = until(|| daemon.get("/drift?fight=true").contains("binding_vs_member"));
            drop(daemon);
            for name in ["flapwatch.db", "flapwatch.db-wal", "flapwatch.db-shm"] {
                let _ = std::fs::remove_file(estate.path(name));
            }
            seconds
        });
        first_findings.sort_by(f64::total_cmp);
        let scan = run(estate.first_scan());
        let size = estate.megabytes_of("flapwatch.db");
        println!(
            "{STATES} states of {versions} versions, history = {history}: first scan {scan}, a database of {size:.0} MB"
        );
        println!("  the first finding of nine daemons: {first_findings:.3?} s");
    }
}
