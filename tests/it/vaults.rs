//! Key vaults' access policies, and Entra groups.

use serde_json::{Value, json};

use crate::support::{Cloud, World, each, resource};

const VAULT: &str = "/subscriptions/s/resourcegroups/rg/providers/microsoft.keyvault/vaults/kv";
const API: &str = "5513b352-dfe9-5541-91a3-a38db7b6dcb6";

fn hold(world: &World, properties: Value) {
    world
        .cloud
        .load(json!({"azure": {"vaults": {VAULT: {"properties": properties}}}, "entra": {"names": {API: "api"}}}));
}

fn with_one_policy() -> World {
    let (world, id) = (World::new(), VAULT.replace("vaults/kv", "vaults/KV"));
    let policy = json!({"key_vault_id": id, "object_id": API, "secret_permissions": ["Get", "List"], "key_permissions": ["UnwrapKey"]});
    world.state("app", &[resource("azurerm_key_vault_access_policy", "api", policy)]);
    let permissions = json!({"secrets": ["list", "Get"], "keys": ["unwrapKey"]});
    hold(&world, json!({"accessPolicies": [{"objectId": API.to_uppercase(), "permissions": permissions}]}));
    assert_eq!(world.kinds(), [""; 0]);
    world
}

#[test]
fn a_holder_is_one_finding_and_one_line_and_the_log_tells_who_wrote_the_vault() {
    let world = with_one_policy();
    world.cloud.log(json!({"caller": "kim@example.com", "resourceId": format!("{VAULT}/accessPolicies/remove"),
        "status": {"value": "Succeeded"}, "operationName": {"value": "Microsoft.KeyVault/vaults/accessPolicies/write"}}));
    hold(&world, json!({}));
    assert_eq!(world.kinds(), ["missing"]);
    let text = world.run(&["scan"]).out;
    assert!(
        text.contains("| keys/unwrapkey, secrets/get, secrets/list\n") && text.contains("changed by: kim@example.com"),
        "{text}"
    );
    assert_eq!(text.matches(API).count(), 1, "{text}");
}

#[test]
fn a_first_scan_names_a_holder_who_has_lost_everything() {
    let world = World::new();
    let policy = json!({"key_vault_id": VAULT, "object_id": API, "secret_permissions": ["Get"]});
    world.state("app", &[resource("azurerm_key_vault_access_policy", "api", policy)]);
    hold(&world, json!({}));
    assert_eq!(each(&world.scan()["findings"][0]["grants"], "member_name"), ["api"]);
}

#[test]
fn an_actor_that_is_an_id_has_its_name() {
    let world = with_one_policy();
    world.cloud.log(json!({"caller": API, "resourceId": VAULT,
        "status": {"value": "Succeeded"}, "operationName": {"value": "Microsoft.KeyVault/vaults/write"}}));
    hold(&world, json!({}));
    let actors = &world.scan()["findings"][0]["actors"];
    assert_eq!([&actors[0]["principal"], &actors[0]["name"]], [API, "api"]);
}

#[test]
fn a_vault_that_uses_rbac_ignores_its_policies() {
    let world = with_one_policy();
    hold(
        &world,
        json!({"enableRbacAuthorization": true, "accessPolicies": [{"objectId": "other", "permissions": {"keys": ["all"]}}]}),
    );
    assert_eq!(world.kinds(), [""; 0]);
}

#[test]
fn with_graph_vaults_and_datasets_refused_there_is_no_error_and_it_says_what_to_grant() {
    let world = World::new();
    for (case, step) in [
        ("vault-mirrors-the-cloud", 4),
        ("entra-group-members", 1),
        ("dataset-mirrors-the-cloud", 4),
        ("azure-calm", 2),
    ] {
        world.show(case, step);
    }
    world.cloud.intercept(|call| call.path.starts_with("/v1.0/").then(|| Cloud::error(403, "Insufficient privileges")));
    let report = world.scan();
    assert_eq!(report["errors"], json!([]));
    for needed in [
        "Microsoft.KeyVault/vaults/read",
        "GroupMember.Read.All",
        "bigquery.datasets.getIamPolicy",
        "Directory.Read.All",
    ] {
        assert!(report["not_checked"].to_string().contains(needed), "{needed}: {report:#}");
    }
    let doctor = world.run(&["doctor"]);
    assert!(doctor.code == 0 && doctor.out.contains("az ad app permission add"), "{doctor:?}");
}

#[test]
fn a_fix_deletes_the_list_and_imports_its_entries() {
    let shown =
        [("vault-inline-policies", 3), ("entra-group-members", 2), ("dataset-access-blocks", 3)].map(|(case, step)| {
            let world = World::new();
            world.show(case, step);
            let id = each(&world.scan()["findings"], "id").remove(0);
            world.run(&["fix", &id]).out
        });
    insta::assert_snapshot!(shown.join("\n"));
}

#[test]
fn a_holder_is_adopted_once_and_in_words_that_the_provider_takes() {
    let world = with_one_policy();
    let entry = |permissions: Value| json!({"tenantId": "t", "objectId": "sam", "permissions": permissions});
    hold(
        &world,
        json!({"accessPolicies": [entry(json!({"secrets": ["All", "purge", "get"]})), entry(json!({"keys": ["get"]}))]}),
    );
    let printed = world.run(&["adopt"]).out;
    assert_eq!(printed.matches("import {").count(), 1, "{printed}");
    let secrets = r#"["Backup", "Delete", "Get", "List", "Recover", "Restore", "Set", "Purge"]"#;
    assert!(printed.contains(secrets) && printed.contains("key_permissions"), "{printed}");
}
