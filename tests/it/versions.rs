//! A state's old versions: the applies before the first read and between two reads, and who was behind them.

use std::collections::BTreeSet;
use std::time::Duration;

use serde_json::{Value, json};

use crate::support::versioned::{Versioned, asked_version, minutes_ago};
use crate::support::{Daemon, PROJECT, Reply, Server, World, binding, each, eventually, member};

const KIM: &str = "user:kim@example.com";
const OPS: &str = "group:ops@example.com";
const VIEWER: &str = "roles/viewer";

fn in_a_bucket(scheme: &str) -> (World, Versioned) {
    let (mut world, bucket) = (World::new().on_aws(), Versioned::start());
    world.states = Some(bucket.table(scheme, "app"));
    (world, bucket)
}

fn notes(report: &Value) -> String {
    let notes = report["not_checked"].as_array().unwrap().iter().filter(|note| note["what"] == "states' old versions");
    notes.map(|note| note["why"].as_str().unwrap()).collect()
}

fn changes(world: &World) -> Value {
    world.run(&["changes", "--format", "json"]).json()["changes"].take()
}

fn with_kim(world: &World) -> String {
    world.state_text("app", &[member("ops", VIEWER, OPS), member("kim", VIEWER, KIM)])
}

fn without_kim(world: &World) -> String {
    world.state_text("app", &[member("ops", VIEWER, OPS)])
}

/// Two applies of a fight, and then a refresh that copies Kim into the binding.
fn hidden_fight(world: &World) -> [String; 3] {
    world.cloud.set(PROJECT, &[(VIEWER, OPS), (VIEWER, KIM)]);
    [&[OPS][..], &[OPS], &[OPS, KIM]]
        .map(|listed| world.state_text("app", &[binding("viewers", VIEWER, listed), member("kim", VIEWER, KIM)]))
}

fn write_all(bucket: &Versioned, states: &[String], first_minutes_ago: i64) {
    (0..)
        .zip(states)
        .for_each(|(index, state)| bucket.write("app", state, minutes_ago(first_minutes_ago - 10 * index)));
}

#[test]
fn each_bucket_tells_each_apply_once_with_its_author() {
    for scheme in ["s3", "gs", "az"] {
        let (world, bucket) = in_a_bucket(scheme);
        bucket.apply(scheme, "app", "first@laptop", &[&without_kim(&world)], minutes_ago(300));
        bucket.apply(scheme, "app", "lee@laptop", &[&without_kim(&world), &with_kim(&world)], minutes_ago(200));
        // It only undoes a removal by hand, and writes nothing.
        bucket.apply(scheme, "app", "max@laptop", &[], minutes_ago(100));
        bucket.apply(scheme, "app", "sam@laptop", &[&without_kim(&world)], minutes_ago(50));
        for (minutes, who, action) in
            [(200, "tf-ci", "ADD"), (150, "admin", "REMOVE"), (100, "tf-ci", "ADD"), (50, "tf-ci", "REMOVE")]
        {
            world.cloud.log_write_at(minutes_ago(minutes) - Duration::from_secs(30), who, action, (VIEWER, KIM));
        }
        world.cloud.set(PROJECT, &[(VIEWER, OPS)]);
        let report = world.scan();
        assert_eq!((notes(&report), &report["findings"]), (String::new(), &json!([])), "{scheme}");
        let told =
            changes(&world).as_array().unwrap().iter().map(|own| json!([own["serial"], own["by"]])).collect::<Value>();
        assert_eq!(told, json!([[4, "sam@laptop"], [3, "max@laptop"], [null, null], [3, "lee@laptop"]]), "{scheme}");
        assert_eq!(world.count("SELECT COUNT(*) FROM apply"), 4, "{scheme}");
        assert!(world.run(&["why", KIM]).out.contains("in an apply of app (serial 4, run by sam@laptop)"));

        let (before, downloads) = (bucket.server.requests().len(), bucket.downloads());
        world.scan();
        assert_eq!(bucket.server.requests().len() - before, 1, "an unchanged state costs one request in {scheme}");
        assert_eq!(BTreeSet::from_iter(&downloads).len(), downloads.len());
    }
}

#[test]
fn a_fight_that_a_refresh_hides_is_found_with_no_log_unless_history_is_off() {
    let (mut world, bucket) = in_a_bucket("s3");
    write_all(&bucket, &hidden_fight(&world), 100);
    let table = bucket.table("s3", "app");
    for (top, own) in [("history = false", ""), ("", "history = false")] {
        (world.config, world.states) = (top.into(), Some(format!("{table}{own}")));
        assert_eq!((world.kinds(), bucket.downloads().len()), (vec!["duplicate".into()], 0));
    }
    world.states = Some(table);
    assert_eq!(world.kinds(), ["conflict"]);
    world.env.push(("AWS_ENDPOINT_URL_S3", bucket.server.url.clone()));
    let alone = world.run(&["scan", "--state", "s3://tfstate/app.tfstate", "--offline", "--format", "json"]).json();
    assert_eq!(each(&alone["findings"], "kind"), ["conflict"]);
}

#[test]
fn a_hidden_fight_that_has_been_quiet_for_long_and_a_snapshot_in_mid_apply_are_none() {
    let (world, bucket) = in_a_bucket("gs");
    write_all(&bucket, &hidden_fight(&world), 10 * 24 * 60);
    assert_eq!(world.kinds(), ["duplicate"]);

    let (world, bucket) = in_a_bucket("gs");
    let (kim, viewers) = (member("kim", VIEWER, KIM), binding("viewers", VIEWER, &[OPS]));
    let steps = [vec![kim.clone()], vec![viewers.clone(), kim], vec![viewers]];
    write_all(&bucket, &steps.map(|resources| world.state_text("app", &resources)), 100);
    world.cloud.set(PROJECT, &[(VIEWER, OPS)]);
    assert_eq!(world.kinds(), [""; 0]);
}

#[test]
fn the_applies_between_two_reads_are_recorded() {
    let (mut world, bucket) = in_a_bucket("s3");
    world.config = "[detect]\nconfirm_after = '0s'".into();
    bucket.write("app", &without_kim(&world), minutes_ago(100));
    world.cloud.set(PROJECT, &[(VIEWER, OPS)]);
    world.cloud.open_log();
    world.scan();
    for (action, state) in [("ADD", with_kim(&world)), ("REMOVE", without_kim(&world))] {
        world.cloud.log_write(0, "tf-ci", action, (VIEWER, KIM));
        bucket.write("app", &state, minutes_ago(0));
    }
    assert_eq!(world.kinds(), [""; 0]);
    assert_eq!(
        Value::from_iter(changes(&world).as_array().unwrap().iter().map(|own| own["serial"].clone())),
        json!([3, 2])
    );
    let held = world.run(&["grants", "--member", KIM, "--since", "1d", "--format", "json"]).json();
    assert_eq!(each(&held["grants"][0]["resources"], "address"), ["google_project_iam_member.kim"]);
    assert_eq!(bucket.downloads().len(), 1);
}

#[test]
fn a_version_that_cannot_be_read_costs_only_itself() {
    let error = |status, code| Reply::new(status, format!("<Error><Code>{code}</Code></Error>"));
    for (reply, why) in [
        (error(403, "InvalidObjectState"), "it is archived"),
        (error(404, "NoSuchVersion"), "it has been deleted"),
        (error(403, "AccessDenied"), "s3:GetObjectVersion"),
        (Reply::new(200, "{\"version\": 4, \"hunter2").with("etag", "1"), "it cannot be read"),
    ] {
        let (world, bucket) = in_a_bucket("s3");
        let [first, second, last] = hidden_fight(&world);
        let odd_one = minutes_ago(80);
        write_all(&bucket, &[first, second], 100);
        bucket.write("app", "", odd_one);
        bucket.write("app", &last, minutes_ago(70));
        let id = odd_one.to_rfc3339_opts(chrono::SecondsFormat::Micros, true);
        bucket.intercept(move |request| (asked_version(request) == Some(&id)).then(|| reply.clone()));
        let report = world.scan();
        assert_eq!(
            (each(&report["findings"], "kind"), &report["errors"]),
            (vec!["conflict".into()], &json!([])),
            "{why}"
        );
        assert!(notes(&report).contains(why) && !world.database_text().contains("hunter2"), "{report:#}");
    }
}

#[test]
fn a_version_that_is_not_listed_is_noted_and_its_removal_is_an_applys() {
    let (world, bucket) = in_a_bucket("s3");
    let [first, _deleted, last] = [with_kim(&world), without_kim(&world), without_kim(&world)];
    bucket.write("app", &first, minutes_ago(600));
    bucket.write("app", &last, minutes_ago(100));
    world.cloud.log_write(400, "tf-ci", "REMOVE", (VIEWER, KIM));
    world.cloud.set(PROJECT, &[(VIEWER, OPS)]);
    assert!(notes(&world.scan()).contains("some serials have none"));
    assert_eq!(changes(&world)[0]["state"], "app");
}

#[test]
fn a_version_that_an_expired_token_kept_back_is_read_later() {
    let (world, bucket) = in_a_bucket("s3");
    write_all(&bucket, &hidden_fight(&world), 100);
    bucket.intercept(|request| {
        asked_version(request).map(|_| Reply::new(400, "<Error><Code>ExpiredToken</Code></Error>"))
    });
    assert!(notes(&world.scan()).contains("cannot be read"));
    bucket.intercept(|_| None);
    bucket.write("app", &hidden_fight(&world)[2], minutes_ago(0));
    world.scan();
    assert_eq!(world.count("SELECT COUNT(*) FROM apply"), 4);
}

#[test]
fn a_refused_listing_and_a_bucket_with_no_versions_are_notes_with_what_to_do() {
    let unversioned = "<ListVersionsResult><Version><Key>app.tfstate</Key><VersionId>null</VersionId>\
                       <LastModified>2026-01-01T00:00:00.000Z</LastModified></Version></ListVersionsResult>";
    for (reply, advice) in
        [(Reply::new(403, ""), "s3:ListBucketVersions"), (Reply::new(200, unversioned), "turn on versioning")]
    {
        let (world, bucket) = in_a_bucket("s3");
        bucket.write("app", &without_kim(&world), minutes_ago(10));
        world.cloud.set(PROJECT, &[(VIEWER, OPS)]);
        bucket.intercept(move |request| request.query.contains_key("versions").then(|| reply.clone()));
        let (scan, doctor) = (world.run(&["scan", "--format", "json"]), world.run(&["doctor"]));
        assert!(scan.code == 0 && notes(&scan.json()).contains(advice), "{scan:?}");
        assert!(doctor.code == 0 && doctor.out.contains(advice), "{doctor:?}");
    }
}

#[test]
fn a_slow_past_delays_no_finding_and_a_kill_loses_only_the_last_few_downloads() {
    let (mut world, bucket) = (World::for_daemon(), Versioned::start());
    world.states = Some(bucket.table("gs", "app"));
    let states = Vec::from_iter((0..30).map(|_| with_kim(&world)));
    write_all(&bucket, &states, 400);
    let [slow, stuck] = [700, 600_000].map(Duration::from_millis);
    let count = std::sync::atomic::AtomicUsize::new(0);
    bucket.intercept(move |request| {
        asked_version(request)?;
        let earlier = count.fetch_add(1, std::sync::atomic::Ordering::Relaxed);
        std::thread::sleep(if earlier < 4 { slow } else { Duration::ZERO });
        (earlier == 4).then(|| Reply { delay: stuck, ..Reply::new(500, "") })
    });
    let daemon = Daemon::start(&world);
    daemon.shows(&["missing"]);
    eventually("a download hangs", || (bucket.downloads().len() == 5).then_some(()));
    drop(daemon);
    assert_eq!(notes(&world.scan()), "");
    assert_eq!(world.count("SELECT COUNT(*) FROM apply"), 30);
    assert!(bucket.downloads().len() < 29 + 5, "{:?}", bucket.downloads());
}

#[test]
fn a_watched_state_gains_its_past_with_no_new_alert() {
    let (mut world, bucket, hook) = (World::for_daemon(), Versioned::start(), Server::receiver());
    let (viewers, lee) = (binding("viewers", VIEWER, &[OPS]), member("lee", VIEWER, "user:lee@example.com"));
    let today = [viewers.clone(), member("kim", VIEWER, KIM)];
    let steps = [&[viewers.clone(), lee.clone()][..], &[viewers, lee], &today];
    write_all(&bucket, &steps.map(|resources| world.state_text("app", resources)), 100);
    world.cloud.set(PROJECT, &[(VIEWER, OPS)]);
    let table = format!("[[webhook]]\nurl = '{}'\n{}", hook.url, bucket.table("gs", "app"));
    for history in [false, true] {
        world.states = Some(format!("{table}history = {history}"));
        let daemon = Daemon::start(&world);
        eventually("it is told", || (hook.accepted().len() == 1).then_some(()));
        eventually("the past is read", || (world.count("SELECT COUNT(*) FROM apply") == 3 || !history).then_some(()));
        daemon.falls_quiet();
        daemon.stop();
    }
    assert_eq!(hook.accepted().len(), 1);
}

#[test]
fn todays_ignore_changes_is_not_read_into_old_versions() {
    let (mut world, bucket) = in_a_bucket("gs");
    let fight = || world.state_text("app", &[binding("viewers", VIEWER, &[OPS]), member("kim", VIEWER, KIM)]);
    for (minutes, action) in [(100, "REMOVE"), (90, "ADD"), (80, "REMOVE"), (70, "ADD")] {
        world.cloud.log_write(minutes, "tf-ci", action, (VIEWER, KIM));
        bucket.write("app", &fight(), minutes_ago(minutes - 1));
    }
    world.cloud.set(PROJECT, &[(VIEWER, OPS), (VIEWER, KIM)]);
    let block = |r#type: &str, rest: &str| {
        format!(
            "resource \"google_project_iam_{type}\" {{\n  project = \"myproject\"\n  role = \"{VIEWER}\"\n{rest}\n}}\n"
        )
    };
    let viewers = format!("members = [\"{OPS}\"]\nlifecycle {{\n ignore_changes = [members]\n}}");
    world.write(
        "code/main.tf",
        block("binding\" \"viewers", &viewers) + &block("member\" \"kim", &format!("member = \"{KIM}\"")),
    );
    world.states = Some(bucket.table("gs", "app") + "source = 'code'");
    assert_eq!(world.kinds(), [""; 0]);
    assert_eq!(changes(&world)[1]["serial"], 3, "the binding of that time removed it");
}

#[test]
fn a_backup_on_disk_is_the_version_before() {
    let world = World::new();
    let [_, fight, refreshed] = hidden_fight(&world);
    world.write("app/terraform.tfstate.backup", fight);
    world.write("app/terraform.tfstate", refreshed);
    assert_eq!(world.kinds(), ["conflict"]);
}

#[test]
fn a_state_that_was_applied_once_has_no_backup_and_is_dated_by_its_file() {
    let world = World::new();
    world.cloud.set(PROJECT, &[(VIEWER, OPS), (VIEWER, KIM)]);
    world.state("app", &[member("kim", VIEWER, KIM)]);
    world.write("app/.terraform/environment", "default");
    let file = std::fs::File::open(world.path("app/terraform.tfstate")).unwrap();
    file.set_modified(minutes_ago(100).into()).unwrap();
    world.write("base/terraform.tfstate.backup", world.state_text("base", &[binding("viewers", VIEWER, &[OPS])]));
    std::fs::File::open(world.path("base/terraform.tfstate.backup"))
        .unwrap()
        .set_modified(minutes_ago(1).into())
        .unwrap();
    world.state("base", &[binding("viewers", VIEWER, &[OPS, KIM])]);
    assert_eq!(world.kinds(), ["conflict"]);
}

#[test]
fn an_unreadable_version_keeps_its_author_and_an_idle_pipeline_claims_no_other_apply() {
    let (mut world, bucket) = (World::new().on_aws().unscheduled(), Versioned::start());
    world.states = Some(bucket.table("s3", "app"));
    bucket.apply("s3", "app", "first@laptop", &[&with_kim(&world)], minutes_ago(900));
    bucket.apply("s3", "app", "lee@laptop", &[&without_kim(&world)[..30]], minutes_ago(600));
    world.cloud.log_write_at(minutes_ago(600) - Duration::from_secs(30), "tf-ci", "REMOVE", (VIEWER, KIM));
    bucket.apply("s3", "app", "sam@laptop", &[&without_kim(&world)], minutes_ago(4));
    world.cloud.set(PROJECT, &[(VIEWER, OPS)]);
    world.scan();
    assert_eq!(changes(&world)[0]["by"], "lee@laptop");
    let daemon = Daemon::start(&world);
    daemon.drains("reads_queued");
    bucket.apply("s3", "app", "runner@ci", &[], minutes_ago(1));
    assert_eq!(daemon.call("POST", "/scan?state=app&by=bob", &[], "").status, 202);
    eventually("it is said", || (world.count("SELECT COUNT(*) FROM apply WHERE said IS NOT NULL") == 1).then_some(()));
    assert_eq!(world.count("SELECT COUNT(*) FROM apply WHERE said IS NOT NULL AND author LIKE '%runner@ci%'"), 1);
}

#[test]
fn hcp_tells_the_pull_request_of_each_run() {
    let mut world = World::new();
    let (states, times) = (hidden_fight(&world), [30, 20, 10].map(minutes_ago));
    let api = Server::start(move |request| {
        let version = |n: usize| {
            let attributes = json!({"created-at": times[n], "intermediate": false, "hosted-state-download-url": format!("/api/hosted/{n}")});
            json!({"id": format!("sv-{n}"), "attributes": attributes, "relationships": {"run": {"data": {"id": format!("run-{n}")}}}})
        };
        let body = match Vec::from_iter(request.path.split('/'))[..] {
            [.., "hosted", n] => return Reply::new(200, &states[n.parse::<usize>().unwrap()]),
            [.., "state-versions"] => json!({"data": [version(2), version(1), version(0)]}),
            [.., "current-state-version"] => json!({"data": version(2)}),
            [.., "runs", run] => json!({"data": {}, "included": [{"attributes":
                {"sender-username": "lee", "commit-sha": "0f3a9c1e4b7d0f3a9c1e", "pull-request-url": format!("https://git.example.com/{run}")}}]}),
            _ => json!({"data": {"id": "ws", "attributes": {"name": "app"}}}),
        };
        Reply::new(200, body)
    });
    world.states = Some(format!("[[state]]\nname = 'app'\nurl = 'hcp://acme/app'\nendpoint = '{}'", api.url));
    world.env.push(("TF_TOKEN_127_0_0_1", "token".into()));
    world.cloud.log_write(21, "tf-ci", "ADD", (VIEWER, KIM));
    assert_eq!(world.kinds(), ["conflict"]);
    let said = world.run(&["changes"]).out;
    assert!(said.contains("(serial 2, run by lee, commit 0f3a9c1e4b7d, https://git.example.com/run-1)"), "{said}");
}

#[test]
fn gitlab_tells_its_jobs_and_its_lock() {
    let mut world = World::new();
    let (states, times) = (hidden_fight(&world), [30, 20, 10].map(minutes_ago));
    let locked_at = std::sync::Arc::new(std::sync::Mutex::new(Value::Null));
    let shown = locked_at.clone();
    let gitlab = Server::start(move |request| {
        if request.path != "/api/graphql" {
            let serial = request.path.split_once("/versions/").map_or(3, |(_, serial)| serial.parse().unwrap());
            return Reply::new(200, &states[serial - 1]);
        }
        assert!(request.header("authorization") == "Bearer token" && request.body.contains("acme/infra"));
        let version = |serial: usize| {
            json!({"serial": serial, "createdAt": times[serial - 1], "createdByUser": {"username": "lee"},
            "job": {"webPath": format!("/acme/infra/-/jobs/{serial}"), "pipeline": {"sha": "abc123"}}})
        };
        let state =
            json!({"lockedAt": *shown.lock().unwrap(), "versions": {"nodes": [version(3), version(2), version(1)]}});
        Reply::new(200, json!({"data": {"project": {"terraformState": state}}}))
    });
    let url = format!("{}/api/v4/projects/acme%2Finfra/terraform/state/app", gitlab.url);
    world.states = Some(format!("[[state]]\nname = 'app'\nurl = '{url}'\nusername = 'ci'\npassword_env = 'TOKEN'"));
    world.env.push(("TOKEN", "token".into()));
    world.cloud.log_write(21, "tf-ci", "ADD", (VIEWER, KIM));
    assert_eq!(world.kinds(), ["conflict"]);
    let change = &changes(&world)[0];
    assert_eq!(
        json!([change["by"], change["commit"], change["url"]]),
        json!(["lee", "abc123", format!("{}/acme/infra/-/jobs/2", gitlab.url)])
    );
    *locked_at.lock().unwrap() = json!(minutes_ago(1));
    assert_eq!(world.scan()["withheld"], json!(["app"]));
}

#[test]
fn a_pipeline_says_who_applied_and_only_https_is_a_link() {
    let (mut world, slack) = (World::new().unscheduled(), Server::receiver());
    world.config += &format!("[detect]\nconfirm_after = '0s'\n[[slack]]\nurl = '{}'", slack.url);
    world.state("app", &[member("kim", VIEWER, KIM)]);
    world.state("base", &[]);
    world.cloud.set(PROJECT, &[(VIEWER, KIM)]);
    let daemon = Daemon::start(&world);
    eventually("the project is read", || (daemon.get("/grants")["grants"] != json!([])).then_some(()));
    let post = |query: &str, body: Value| daemon.call("POST", &format!("/scan{query}"), &[], &body.to_string()).status;
    assert_eq!(
        [
            post("", json!({"state": "nope"})),
            post("", json!({"by": "lee"})),
            post("?by=lee&state=app&serial=x", json!({}))
        ],
        [404, 400, 400]
    );

    world.cloud.set(PROJECT, &[]);
    world.state("base", &[binding("viewers", VIEWER, &[])]);
    let said =
        json!({"state": "base", "by": "<b>lee</b>", "commit": "abc123", "url": "https://me:hunter2@git.example.com/7"});
    assert_eq!(post("", said), 202);
    let id = daemon.shows(&["conflict"])["findings"][0]["id"].as_str().unwrap().to_owned();
    let page = daemon.page_with(&format!("/ui/findings/{id}"), "commit abc123");
    assert!(
        page.html.contains("<a href=\"https://git.example.com/7\"") && !page.html.contains("<b>lee"),
        "{}",
        page.html
    );
    let message =
        eventually("Slack hears", || slack.accepted().into_iter().find(|own| own.body.contains("abc123"))).body;
    assert!(
        message.contains("run by &lt;b&gt;lee") && message.contains("<https://git.example.com/7|The apply>"),
        "{message}"
    );
    assert!(!world.database_text().contains("hunter2"));

    world.cloud.set(PROJECT, &[(VIEWER, KIM)]);
    world.state("app", &[member("kim", VIEWER, KIM)]);
    assert_eq!(daemon.call("POST", "/scan", &[], "state=app&by=sam&url=javascript:alert(1)").status, 202);
    let page = daemon.page_with(&format!("/ui/findings/{id}"), "run by sam javascript:alert(1)");
    assert!(!page.html.contains("href=\"javascript"));
}
