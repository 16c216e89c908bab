//! BigQuery datasets, and audit configs.

use serde_json::{Value, json};

use crate::support::{PROJECT, World, each, resource};

fn on_sales(r#type: &str, name: &str, mut attributes: Value) -> Value {
    (attributes["project"], attributes["dataset_id"]) = ("myproject".into(), "sales".into());
    resource(&format!("google_bigquery_dataset_{type}"), name, attributes)
}

fn hold(world: &World, access: Value) {
    world.cloud.load(json!({"gcp": {"datasets": {"projects/myproject/datasets/sales": {"access": access}}}}));
}

#[test]
fn the_api_and_each_resource_spell_one_grant_in_their_own_ways() {
    let (world, viewer) = (World::new(), "roles/bigquery.dataViewer");
    let nights = json!({"title": "nights", "expression": "true"});
    world.state(
        "app",
        &[
            on_sales(
                "iam_member",
                "a",
                json!({"role": viewer, "member": "serviceAccount:Job@p.iam.gserviceaccount.com"}),
            ),
            on_sales("iam_member", "b", json!({"role": viewer, "member": "iamMember:allUsers"})),
            on_sales(
                "access",
                "c",
                json!({"role": "WRITER", "iam_member": "user:kim@example.com", "condition": [nights]}),
            ),
            on_sales("access", "d", json!({"routine": [{"project_id": "p", "dataset_id": "d", "routine_id": "r"}]})),
            on_sales("access", "e", json!({"dataset": [{"dataset": [{"project_id": "p", "dataset_id": "d"}]}]})),
        ],
    );
    let access = json!([
        {"role": "READER", "userByEmail": "job@p.iam.gserviceaccount.com"},
        {"role": "READER", "iamMember": "allUsers"},
        {"role": "WRITER", "userByEmail": "kim@example.com", "condition": nights},
        {"routine": {"projectId": "p", "datasetId": "d", "routineId": "r"}},
        {"dataset": {"dataset": {"projectId": "p", "datasetId": "d"}, "targetTypes": ["VIEWS"]}},
        {"role": "OWNER", "specialGroup": "projectOwners"},
    ]);
    hold(&world, access);
    assert_eq!(world.kinds(), [""; 0]);
    hold(&world, json!([]));
    assert_eq!(world.kinds(), ["missing"; 3]);
}

#[test]
fn each_binding_drops_the_authorized_views_and_two_bindings_are_no_duplicate_for_that() {
    let world = World::new();
    let binding =
        |name, role| on_sales("iam_binding", name, json!({"role": role, "members": ["user:kim@example.com"]}));
    let mut resources =
        vec![binding("read", "roles/bigquery.dataViewer"), binding("write", "roles/bigquery.dataEditor")];
    world.state("app", &resources);
    assert_eq!(world.kinds(), [""; 0]);
    resources.push(on_sales(
        "access",
        "daily",
        json!({"view": [{"project_id": "p", "dataset_id": "d", "table_id": "t"}]}),
    ));
    world.state("app", &resources);
    let findings = &world.scan()["findings"];
    assert_eq!(each(findings, "cause"), ["binding_vs_member"]);
    assert_eq!(each(&findings[0]["grants"], "member"), ["view:p.d.t"]);
    assert_eq!(each(&findings[0]["fix"]["options"], "id"), ["use_members"]);
}

#[test]
fn an_audit_config_is_missed_when_it_goes_and_is_no_stranger_when_it_comes() {
    let world = World::new();
    let config = |name, log: &str| {
        let attributes =
            json!({"project": "myproject", "service": "allServices", "audit_log_config": [{"log_type": log}]});
        resource("google_project_iam_audit_config", name, attributes)
    };
    let live = |logs: &[&str]| {
        let logs: Vec<_> = logs.iter().map(|log| json!({"logType": log})).collect();
        let configs =
            json!([{"service": "allServices", "auditLogConfigs": logs}, {"service": "dns", "auditLogConfigs": logs}]);
        world.cloud.load(json!({"gcp": {"policies": {PROJECT: {"auditConfigs": configs}}}}));
    };
    world.state("app", &[config("reads", "DATA_READ")]);
    live(&["DATA_READ"]);
    assert_eq!(world.kinds(), [""; 0]);
    live(&[]);
    assert!(each(&world.scan()["findings"], "caveat")[0].contains("DATA_READ audit logs of allServices are off"));
    world.state("other", &[config("writes", "DATA_WRITE")]);
    live(&["DATA_READ"]);
    let fight = &world.scan()["findings"];
    assert_eq!(each(fight, "cause"), ["binding_vs_binding"]);
    assert!(each(fight, "caveat")[0].starts_with("Without it, DATA_WRITE audit logs of"), "{fight:#}");
    assert!(fight[0]["fix"]["summary"].to_string().contains("Put them all in one of"), "{fight:#}");
}
