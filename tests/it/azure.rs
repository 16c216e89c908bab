use serde_json::{Value, json};

use crate::support::{Cloud, Reply, World, each, resource};

pub const SUBSCRIPTION: &str = "/subscriptions/11111111-2222-4333-8444-555555555555";
const READER: &str = "/providers/Microsoft.Authorization/roleDefinitions/ACDD72A7-3385-48ef-bd42-f606fba81ae7";

pub fn assignment(scope: &str, name: &str, principal: &str) -> Value {
    let id = format!("{scope}/providers/Microsoft.Authorization/roleAssignments/{name}");
    json!({"id": id, "properties": {"scope": scope, "roleDefinitionId": READER, "principalId": principal}})
}

pub fn hold(world: &World, assignments: &[Value]) {
    let by_id: serde_json::Map<_, _> = assignments.iter().map(|own| (own["id"].to_string(), own.clone())).collect();
    world.cloud.load(json!({"azure": {"assignments": by_id}}));
}

#[test]
fn a_listed_subscription_covers_what_is_under_it_but_not_what_it_inherits_or_pim_activates() {
    let mut world = World::new();
    world.azure = format!("subscriptions = ['{SUBSCRIPTION}']");
    let inherited = assignment("/providers/Microsoft.Management/managementGroups/root", "a", "admins");
    hold(&world, std::slice::from_ref(&inherited));
    assert_eq!(world.kinds(), [""; 0]);
    let activated = assignment(SUBSCRIPTION, "b", "kim");
    let schedules =
        json!({"value": [{"properties": {"assignmentType": "Activated", "originRoleAssignmentId": activated["id"]}}]});
    world.cloud.intercept(move |request| request.path.ends_with("Instances").then(|| Reply::new(200, &schedules)));
    hold(&world, &[inherited, activated, assignment(&format!("{SUBSCRIPTION}/resourceGroups/Web"), "c", "LEE")]);
    let report = world.scan();
    assert_eq!(
        each(&report["findings"], "summary"),
        [
            "lee was granted Reader on resource group web of subscription 11111111-2222-4333-8444-555555555555, and no watched state declares it"
        ]
    );
}

#[test]
fn azapi_and_management_groups_and_conditions_compare_in_canonical_form() {
    let (world, group) = (World::new(), "/providers/Microsoft.Management/managementGroups/Root");
    let body = |principal: &str| json!({"properties": {"roleDefinitionId": format!("{SUBSCRIPTION}{READER}"), "principalId": principal, "condition": "a\n  == b\n"}});
    let azapi = |name: &str, body: Value| {
        resource(
            "azapi_resource",
            name,
            json!({"type": "Microsoft.Authorization/roleAssignments@2022-04-01", "name": name, "parent_id": group, "body": body}),
        )
    };
    let other =
        resource("azapi_resource", "vault", json!({"type": "Microsoft.KeyVault/vaults@2023", "body": "hunter2"}));
    world.state(
        "app",
        &[azapi("a", json!({"value": body("kim"), "type": []})), azapi("b", body("lee").to_string().into()), other],
    );
    let mut live = assignment(&group.to_lowercase(), "A", "KIM");
    live["properties"]["condition"] = "a == b".into();
    hold(&world, &[live]);
    let report = world.scan();
    assert_eq!(each(&report["findings"], "kind"), ["missing"]);
    assert_eq!(each(&report["findings"][0]["grants"], "member"), ["lee"]);
    assert!(!world.database_text().contains("hunter2"));
}

#[test]
fn a_half_finished_listing_is_a_failed_read() {
    let world = World::new();
    world.show("azure-calm", 2);
    world.scan();
    for (reply, cause) in [
        (Cloud::error(404, "the page has expired"), "expired"),
        (Reply::new(200, json!({"value": [], "nextLink": "http://localhost:1/more"})), "another origin"),
    ] {
        world.cloud.intercept(move |request| (!request.param("skip").is_empty()).then(|| reply.clone()));
        let report = world.scan();
        assert!(report["findings"] == json!([]) && each(&report["errors"], "message")[0].contains(cause), "{report}");
    }
}

#[test]
fn the_fix_for_an_ignored_change_starts_with_the_ignore() {
    let world = World::new();
    world.show("azure-ignored-principal", 2);
    let run = world.run(&["fix", &each(&world.scan()["findings"], "id")[0]]);
    assert!(run.out.contains("Delete `ignore_changes` from module.role."), "{run:?}");
}

#[test]
fn fixes_get_there_without_destroying_anything() {
    let options = |case: &str, steps: &[usize]| {
        let world = World::new();
        let scans: Vec<_> = steps
            .iter()
            .map(|step| {
                world.show(case, *step);
                world.scan()
            })
            .collect();
        let fix = &scans.last().unwrap()["findings"][0]["fix"];
        let Some(option) = fix["options"].as_array().unwrap().first() else {
            return format!("{}\n\n\n", fix["summary"]);
        };
        let commands: Vec<String> = serde_json::from_value(option["commands"].clone()).unwrap();
        format!("{}\n{}\n{}\n", fix["summary"], commands.join("\n"), option["edits"][0]["hcl"].as_str().unwrap())
    };
    insta::assert_snapshot!(
        [
            options("azure-key-is-principal", &[1]),
            options("azure-module-fanout", &[2]),
            options("azure-recreated-by-hand", &[2]),
            options("azure-replaced-every-apply", &[1, 2, 3]),
            options("azure-role-id-spelling", &[1, 3, 4]),
        ]
        .concat()
    );
}
