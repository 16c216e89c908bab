//! Quotas, odd log entries and paces, as the real services have them.

use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use chrono::Utc;
use serde_json::{Value, json};

use crate::support::{Cloud, PROJECT, Reply, Server, World, each, member, resource};

const KIM: &str = "user:kim@example.com";

fn entry(service: &str, name: &str, minutes_ago: u64, payload: Value) -> Value {
    let mut entry = json!({"logName": "projects/myproject/logs/activity", "insertId": minutes_ago.to_string(),
        "timestamp": Utc::now() - Duration::from_mins(minutes_ago),
        "protoPayload": {"serviceName": format!("{service}.googleapis.com"), "methodName": "SetIamPolicy",
            "resourceName": name, "authenticationInfo": {"principalEmail": "ci@example.com"}}});
    entry["protoPayload"].as_object_mut().unwrap().extend(payload.as_object().unwrap().clone());
    entry
}

fn delta(action: &str) -> Value {
    json!({"serviceData": {"policyDelta": {"bindingDeltas": [{"action": action, "role": "roles/viewer", "member": KIM}]}}})
}

/// Three removals, each undone five minutes later.
fn log_cycles(world: &World, service: &str, name: &str, payload: impl Fn(&str) -> Value) {
    for minutes_ago in [300, 200, 100] {
        world.cloud.log(entry(service, name, minutes_ago, payload("REMOVE")));
        world.cloud.log(entry(service, name, minutes_ago - 5, payload("ADD")));
    }
}

fn oscillating_project() -> World {
    let world = World::new();
    world.state("app", &[member("view", "roles/viewer", KIM)]);
    world.cloud.set(PROJECT, &[("roles/viewer", KIM)]);
    log_cycles(&world, "cloudresourcemanager", "projects/myproject", delta);
    world
}

#[test]
fn throttling_is_waited_out_long_after_other_faults_are_given_up() {
    let (world, mut refusals) = (oscillating_project(), 0..5);
    let throttled = Cloud::error(429, "slow down").with("retry-after", 0);
    world.cloud.intercept(move |request| {
        (request.path.ends_with("Policy") && refusals.next().is_some()).then(|| throttled.clone())
    });
    assert_eq!((world.run(&["scan"]).code, world.cloud.policy_reads().len()), (2, 6));
}

#[test]
fn a_log_that_fails_on_a_later_page_keeps_the_earlier_ones() {
    let world = oscillating_project();
    world.cloud.intercept(|request| request.body.contains(r#""pageToken":"5""#).then(|| Cloud::error(500, "internal")));
    let report = world.scan();
    assert_eq!(each(&report["findings"], "kind"), ["oscillation"]);
    assert!(each(&report["not_checked"], "what").contains(&"audit logs".into()));
}

#[test]
fn a_split_or_odd_entry_costs_only_itself() {
    let world = oscillating_project();
    let pieces = json!({"response": {"bindings": [{}, {"members": [KIM]}]}});
    let mut split = entry("cloudresourcemanager", "projects/myproject", 50, pieces);
    split["split"] = json!({"uid": "big", "index": 1, "totalSplits": 2});
    world.cloud.log(split);
    world.cloud.log(entry("cloudresourcemanager", "projects/myproject", 40, json!({"status": "fine"})));
    let report = world.scan();
    assert_eq!(report["findings"][0]["grants"][0]["removes"], 3);
    assert!(!each(&report["not_checked"], "what").contains(&"audit logs".into()));
}

#[test]
fn an_entry_with_only_the_request_tells_the_policy() {
    let (world, ring) = (World::new(), "projects/myproject/locations/eu/keyRings/ring");
    let attributes = json!({"key_ring_id": ring, "role": "roles/viewer", "member": KIM});
    world.state("app", &[resource("google_kms_key_ring_iam_member", "view", attributes)]);
    world.cloud.set(&format!("//cloudkms.googleapis.com/{ring}"), &[("roles/viewer", KIM)]);
    log_cycles(&world, "cloudkms", ring, |action| {
        let bindings = (action == "ADD").then(|| json!([{"role": "roles/viewer", "members": [KIM]}]));
        json!({"request": {"policy": {"etag": "AA==", "bindings": bindings}}})
    });
    assert_eq!(world.kinds(), ["oscillation"]);
}

#[test]
fn an_accepted_ownership_and_a_new_admin_are_high_and_an_agent_is_nothing() {
    let mut world = World::new();
    world.gcp = "projects = ['myproject']".into();
    world.scan();
    let agent = "serviceAccount:service-org-9@security-center-api.iam.gserviceaccount.com";
    world.cloud.set(PROJECT, &[("roles/owner", KIM), ("roles/admin", KIM), ("roles/viewer", agent)]);
    let mut accepted = delta("ADD");
    accepted["methodName"] = "AcceptProjectOwnership".into();
    accepted["serviceData"]["policyDelta"]["bindingDeltas"][0]["role"] = "roles/owner".into();
    world.cloud.log(entry("cloudresourcemanager", "projects/myproject", 0, accepted));
    let report = world.scan();
    assert_eq!(each(&report["findings"], "severity"), ["high", "high"]);
    let actors =
        report["findings"].as_array().unwrap().iter().flat_map(|finding| each(&finding["actors"], "principal"));
    assert_eq!(Vec::from_iter(actors), ["ci@example.com"]);
    assert!(world.cloud.server.requests().iter().any(|request| request.body.contains("AcceptProjectOwnership")));
}

#[test]
fn a_buckets_log_is_found_by_its_metadata_or_its_default_grants_or_said_not_to_be() {
    let owners = ("roles/storage.legacyBucketOwner", "projectOwner:myproject");
    for (has_metadata, defaults, is_found) in [(true, None, true), (false, Some(owners), true), (false, None, false)] {
        let world = World::new();
        let attributes = json!({"bucket": "b/files", "role": "roles/viewer", "member": KIM});
        world.state("app", &[resource("google_storage_bucket_iam_member", "view", attributes)]);
        let grants: Vec<_> = defaults.into_iter().chain([("roles/viewer", KIM)]).collect();
        world.cloud.set("//storage.googleapis.com/files", &grants);
        log_cycles(&world, "storage", "projects/_/buckets/files", delta);
        let metadata = Reply::new(200, json!({"projectNumber": "481516234200"}));
        world
            .cloud
            .intercept(move |request| (has_metadata && request.path.ends_with("/b/files")).then(|| metadata.clone()));
        let report = world.scan();
        assert_eq!(each(&report["findings"], "kind"), ["oscillation"][..usize::from(is_found)]);
        assert_eq!(report["not_checked"].to_string().contains("storage.buckets.get"), !is_found);
    }
}

#[test]
fn activity_logs_are_read_side_by_side() {
    let mut world = World::new();
    world.azure = "subscriptions = ['a', 'b', 'c']".into();
    // Each search is refused for the moment until all three have come, which those in a row never would.
    let mut asking = std::collections::HashSet::new();
    world.cloud.intercept(move |request| {
        request.path.ends_with("/values").then(|| {
            asking.insert(request.path.clone());
            if asking.len() == 3 { Reply::new(200, json!({"value": []})) } else { Cloud::error(503, "wait") }
        })
    });
    assert_eq!(world.scan()["not_checked"], json!([]));
}

/// The most that came within any such time.
fn most_within(times: &[Instant], span: Duration) -> usize {
    times.iter().map(|start| times.iter().filter(|time| (*start..*start + span).contains(*time)).count()).max().unwrap()
}

#[test]
fn hcp_is_asked_at_most_thirty_times_a_second() {
    let (mut world, times) = (World::new(), Arc::new(Mutex::new(Vec::new())));
    let workspace = |name: String| json!({"id": name, "attributes": {"name": name}, "relationships": {"current-state-version": {"data": null}}});
    let noted = times.clone();
    let server = Server::start(move |request| {
        noted.lock().unwrap().push(Instant::now());
        let data = match request.path.rsplit('/').next().unwrap() {
            "workspaces" => (0..30).map(|number| workspace(number.to_string())).collect(),
            name => workspace(name.to_owned()),
        };
        Reply::new(200, json!({"data": data}))
    });
    world.states = Some(format!("[[state]]\nurl = 'hcp://acme/*'\nendpoint = '{}'", server.url));
    world.env.push(("TF_TOKEN_127_0_0_1", "token".into()));
    assert_eq!(world.scan()["errors"], json!([]));
    let times = times.lock().unwrap();
    assert!(times.len() > 60 && most_within(&times, Duration::from_secs(1)) <= 30);
}
