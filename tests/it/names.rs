//! The names of Azure's principals, and what is known of them beside their ids.

use serde_json::{Value, json};

use crate::support::{Daemon, World, each, eventually, resource};

const GROUP: &str = "/subscriptions/s/resourceGroups/rg-prod";
const DATA: &str = "/subscriptions/s/resourceGroups/rg-prod/providers/Microsoft.Storage/storageAccounts/acme";
const READER: &str = "acdd72a7-3385-48ef-bd42-f606fba81ae7";
const CONTRIBUTOR: &str = "b24988ac-6180-42a0-ab88-20f7382dd24c";
const API: &str = "5513b352-dfe9-5541-91a3-a38db7b6dcb6";
const WORKER: &str = "4480d9b2-def2-507d-a75c-7b68d2e1decb";

fn declared(id: &str) -> Value {
    let attributes =
        json!({"scope": DATA, "role_definition_id": READER, "role_definition_name": "Reader", "principal_id": id});
    resource("azurerm_role_assignment", &format!("r{}", &id[..4]), attributes)
}

/// Each assignment is a scope, a role, a principal and its type.
fn hold(world: &World, assignments: &[[&str; 4]], names: Value) {
    let assignments = assignments.iter().map(|[scope, role, id, r#type]| {
        let properties = json!({"scope": scope, "roleDefinitionId": role, "principalId": id, "principalType": r#type});
        ((*id).to_owned(), json!({"id": id, "properties": properties}))
    });
    world
        .cloud
        .load(json!({"azure": {"assignments": serde_json::Map::from_iter(assignments)}, "entra": {"names": names}}));
}

#[test]
fn a_state_names_its_own_and_graph_the_rest_and_the_matcher_takes_either() {
    let mut world = World::for_daemon();
    world.azure = "subscriptions = ['s']".into();
    let identity = resource("azurerm_user_assigned_identity", "api", json!({"name": "api-prod", "principal_id": API}));
    world.state("app", &[identity, declared(API)]);
    hold(&world, &[[GROUP, READER, WORKER, "ServicePrincipal"]], json!({API: "another name", WORKER: "worker"}));
    assert_eq!(
        each(&world.scan()["findings"], "summary"),
        [
            "api-prod (managed identity) lacks Reader on storageaccounts/acme in resource group rg-prod of subscription s, \
             which azurerm_role_assignment.r5513 grants",
            "worker (service principal) holds Reader on resource group rg-prod of subscription s, and no watched state declares it",
        ]
    );
    let daemon = Daemon::start(&world);
    for member in ["api-*", API] {
        let findings = daemon.get(&format!("/drift?member={member}"));
        assert_eq!(each(&findings["findings"][0]["grants"], "member_name"), ["api-prod"]);
    }
    let held = eventually("the grant is listed", || {
        Some(each(&daemon.get("/grants?member=worker")["grants"], "member")).filter(|all| !all.is_empty())
    });
    assert_eq!(held, [WORKER]);
}

#[test]
fn a_principal_that_graph_no_longer_knows_is_deleted_but_not_a_new_or_a_foreign_one() {
    let world = World::new();
    world.state("app", &[declared(API), declared(WORKER)]);
    let assignments = [[DATA, READER, API, "ServicePrincipal"], [DATA, READER, WORKER, "ForeignGroup"]];
    hold(&world, &assignments, json!({}));
    assert_eq!(world.kinds(), [""; 0]);
    hold(&world, &assignments, json!({API: "api", WORKER: "worker"}));
    assert_eq!(world.kinds(), [""; 0]);
    hold(&world, &assignments, json!({}));
    let findings = &world.scan()["findings"];
    assert_eq!(
        (each(findings, "kind"), each(&findings[0]["grants"], "member_name")),
        (vec!["deleted_principal".into()], vec!["api".into()])
    );
    hold(&world, &assignments, json!({API: "api"}));
    assert_eq!(world.kinds(), [""; 0]);
}

#[test]
fn a_clusters_own_grant_is_an_agents_and_no_reason_to_read_its_subscription() {
    let mut world = World::new();
    let assigned = format!("{GROUP}/providers/Microsoft.ManagedIdentity/userAssignedIdentities/aks");
    let cluster =
        json!({"node_resource_group_id": GROUP, "identity": [{"principal_id": "", "identity_ids": [assigned]}]});
    let identity = resource("azurerm_user_assigned_identity", "aks", json!({"name": "aks", "principal_id": API}));
    world.state("app", &[resource("azurerm_kubernetes_cluster", "main", cluster), identity]);
    world.scan();
    assert!(world.cloud.server.requests().is_empty());

    world.azure = "subscriptions = ['s']".into();
    hold(&world, &[[GROUP, CONTRIBUTOR, API, "ServicePrincipal"]], json!({API: "aks"}));
    assert_eq!(world.kinds(), [""; 0]);
    hold(&world, &[], json!({}));
    assert_eq!(each(&world.scan()["findings"], "cause"), ["agent"]);
}

#[test]
fn an_active_assignment_is_missed_only_within_its_time() {
    for (start, kinds) in [
        ("2020-01-01T00:00:00Z", &[][..]),
        ("2099-01-01T00:00:00Z", &[]),
        (&chrono::Utc::now().to_rfc3339(), &["missing"]),
    ] {
        let world = World::new();
        let schedule = json!([{"start_date_time": start, "expiration": [{"duration_days": 1, "end_date_time": ""}]}]);
        let attributes =
            json!({"scope": GROUP, "role_definition_id": READER, "principal_id": API, "schedule": schedule});
        world.state("app", &[resource("azurerm_pim_active_role_assignment", "a", attributes)]);
        assert_eq!(world.kinds(), kinds, "{start}");
    }
}
