//! Estates in which one state, one scope or one finding is far larger than the rest. Each is measured at two sizes.

use std::time::Duration;

use serde_json::{Value, json};

use crate::estate::{Estate, GRANTS, LIFTED, block, member, role};
use crate::measure::{median, run};

fn resource(r#type: &str, name: &str, module: Option<String>, instances: impl IntoIterator<Item = Value>) -> String {
    let instance = |attributes: Value| json!({"index_key": attributes["member"], "attributes": attributes});
    let instances: Vec<_> = instances.into_iter().map(instance).collect();
    json!({"mode": "managed", "module": module, "type": r#type, "name": name, "instances": instances}).to_string()
}

fn viewer(number: usize) -> Value {
    json!({"project": "p", "role": "roles/viewer", "member": member("p", number)})
}

/// Each apply swaps the oldest of 1,400 grants for a new one.
pub fn busy_state() {
    let estate = Estate::new(0);
    for apply in 1..=1000 {
        let holders = apply..apply + 1400;
        estate.write_state(0, apply, &[resource("google_project_iam_member", "m", None, holders.clone().map(viewer))]);
        let members: Vec<_> = holders.map(|number| member("p", number)).collect();
        estate.answer("getIamPolicy", json!({"bindings": [{"role": "roles/viewer", "members": members}]}).to_string());
        let cost = run(estate.flapwatch(&["scan"]));
        if [200, 1000].contains(&apply) {
            println!(
                "1,400 grants, the scan after apply {apply}: {cost}, database {:.1} MB",
                estate.megabytes_of("flapwatch.db")
            );
        }
    }
}

/// An admin grants and revokes temporary access for 200 people.
pub fn hot_scope() {
    for count in [10_000, 100_000] {
        let (estate, start) = (Estate::new(1), chrono::Utc::now() - Duration::from_hours(28 * 24));
        let entries = (0..count).map(|n: u32| {
            let delta = json!({"action": if n.is_multiple_of(2) { "ADD" } else { "REMOVE" }, "role": "roles/cloudsql.client",
                "member": format!("user:u{}@example.com", n / 2 % 200)});
            json!({"insertId": n.to_string(), "timestamp": start + Duration::from_hours(27 * 24) / count * n,
                "protoPayload": {"serviceName": "cloudresourcemanager.googleapis.com", "methodName": "SetIamPolicy",
                    "resourceName": "projects/project-0", "authenticationInfo": {"principalEmail": "admin@example.com"},
                    "serviceData": {"policyDelta": {"bindingDeltas": [delta]}}}})
            .to_string()
        });
        estate.answer("entries:list", format!(r#"{{"entries":[{}]}}"#, entries.collect::<Vec<_>>().join(",")));
        run(estate.flapwatch(&["scan"]));
        estate.answer("entries:list", "{}".into());
        let cost = median(3, || {
            estate.cloud.strays.fetch_add(1, std::sync::atomic::Ordering::Relaxed);
            estate.flapwatch(&["scan"])
        });
        println!("a scope with {count} log entries, a scan that finds one change: {cost}");
    }
}

/// One apply adds a grant to every project of a state whose backend has no ETag.
pub fn wide_apply() {
    for projects in [30, 300] {
        let estate = Estate::new(0);
        let config = format!("[[state]]\nurl = '{0}/state'\n[gcp]\nendpoint = '{0}/{{service}}'\n{LIFTED}", estate.url);
        std::fs::write(estate.path("flapwatch.toml"), config).unwrap();
        for more in 0..2 {
            let blocks: Vec<_> = (0..projects).map(|n| block(&format!("project-{n}"), GRANTS + more)).collect();
            estate.answer("/state", format!(r#"{{"version":4,"serial":{more},"resources":[{}]}}"#, blocks.join(",")));
            estate.cloud.strays.store(more, std::sync::atomic::Ordering::Relaxed);
            run(estate.flapwatch(&["scan"]));
        }
        println!("one apply over {projects} projects: {} download(s)", estate.times_answered("/state"));
    }
}

pub fn wide_findings() {
    let scan = |blocks: &[String]| {
        let estate = Estate::new(0);
        estate.write_state(0, 1, blocks);
        let mut command = estate.flapwatch(&["scan", "--offline", "--format", "json"]);
        command.stdout(std::fs::File::create(estate.path("report")).unwrap());
        format!("{}, report {:.1} MB", run(command), estate.megabytes_of("report"))
    };
    for rivals in [50, 500] {
        let binding = |own: usize| {
            let members: Vec<_> = (0..1500).skip(own).step_by(rivals).map(|number| member("p", number)).collect();
            resource(
                "google_project_iam_binding",
                &format!("b{own}"),
                None,
                [json!({"project": "p", "role": role(0), "members": members})],
            )
        };
        println!("1,500 members in {rivals} rival bindings: {}", scan(&(0..rivals).map(binding).collect::<Vec<_>>()));
    }
    for shared in [5, 50] {
        let instance = |key: usize| {
            let module = move || Some(format!("module.m[\"k{key}\"]"));
            let bucket = move |n| {
                resource("google_storage_bucket", &format!("b{n}"), module(), [json!({"id": format!("b{n}")})])
            };
            (0..shared).map(bucket).chain([resource("google_project_iam_member", "m", module(), [viewer(key)])])
        };
        println!(
            "100 module instances with {shared} shared blocks: {}",
            scan(&(0..100).flat_map(instance).collect::<Vec<_>>())
        );
    }
}

/// The cloud has none of the binding's grants, so one finding shows them all.
pub fn long_condition() {
    for kilobytes in [1, 10] {
        let estate = Estate::new(0);
        let members: Vec<_> = (0..1500).map(|number| member("p", number)).collect();
        let condition = json!([{"title": "t", "expression": "x".repeat(kilobytes * 1000)}]);
        let attributes = json!({"project": "project-0", "role": role(0), "members": members, "condition": condition});
        estate.write_state(0, 1, &[resource("google_project_iam_binding", "b", None, [attributes])]);
        let cost = run(estate.flapwatch(&["scan", "--format", "json"]));
        let size = estate.megabytes_of("flapwatch.db");
        println!("1,500 missing grants under a condition of {kilobytes} kB: {cost}, database {size:.1} MB");
    }
}
