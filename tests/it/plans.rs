//! What a plan does beyond the resources that it changes.

use serde_json::{Value, json};

use crate::support::{Daemon, PROJECT, World, binding, each, edit_plan, member, resource, write_plan};

const KIM: &str = "user:kim@example.com";
const LEE: &str = "user:lee@example.com";
const GROUP: &str = "/subscriptions/s/resourceGroups/rg";

fn checked(world: &World, more: &[&str]) -> Value {
    world.run(&[&["check", "app/plan.json", "--as", "app", "--format", "json"], more].concat()).json()
}

fn assignment(name: &str, scope: &str, principal: &str) -> Value {
    let attributes = json!({"scope": scope, "role_definition_id": "reader", "principal_id": principal});
    resource("azurerm_role_assignment", name, attributes)
}

#[test]
fn a_new_resource_that_is_only_named_like_the_project_does_not_make_its_policy_empty() {
    let world = World::new();
    world.cloud.fail(403, "denied");
    let bucket = resource("google_storage_bucket", "state", json!({"name": "myproject"}));
    write_plan(&world, &[], &[(bucket, "create"), (binding("viewers", "roles/viewer", &[KIM]), "create")]);
    assert_eq!(each(&checked(&world, &[])["errors"], "source"), [format!("scope:{PROJECT}")]);
}

#[test]
fn an_assignment_that_moves_is_compared_with_its_new_scope_alone() {
    let (world, other) = (World::new(), "/subscriptions/s/resourceGroups/other");
    let prior = [assignment("a", GROUP, "kim")];
    world.state("app", &prior);
    write_plan(&world, &prior, &[(assignment("a", other, "kim"), "delete create")]);
    assert_eq!(checked(&world, &["--offline"])["findings"], json!([]));
    world.state("base", &[assignment("b", other, "kim")]);
    let report = checked(&world, &["--offline"]);
    assert!(each(&report["findings"], "summary").concat().contains("RoleAssignmentExists"), "{report:#}");
    // Here it takes the place of one that moves on to a third scope.
    let (world, prior) = (World::new(), [assignment("a", GROUP, "kim"), assignment("b", other, "kim")]);
    world.state("app", &prior);
    let moves = [
        (assignment("a", other, "kim"), "delete create"),
        (assignment("b", "/subscriptions/s", "kim"), "delete create"),
    ];
    write_plan(&world, &prior, &moves);
    assert_eq!(each(&checked(&world, &["--offline"])["findings"], "cause"), ["destroy_races_create"]);
}

#[test]
fn a_plan_that_changes_nothing_does_not_fix_a_fight_that_a_refresh_hides() {
    let (world, owner) = (World::for_daemon(), [binding("viewers", "roles/viewer", &[LEE])]);
    world.cloud.set(PROJECT, &[("roles/viewer", LEE)]);
    world.state("app", &owner);
    world.state("other", &[member("view", "roles/viewer", KIM)]);
    world.scan();
    world.state("other", &[]);
    assert_eq!(world.kinds(), ["conflict"]);
    write_plan(&world, &owner, &[(owner[0].clone(), "no-op")]);
    let daemon = Daemon::start(&world);
    let report = checked(&world, &["--server", &daemon.url]);
    assert_eq!((&report["fixed"], each(&report["findings"], "effect")), (&json!([]), vec!["existing".into()]));
}

#[test]
fn access_that_is_already_gone_is_not_blamed_on_the_plan() {
    let (world, owner) = (World::for_daemon(), binding("viewers", "roles/viewer", &[LEE]));
    world.cloud.set(PROJECT, &[("roles/viewer", KIM), ("roles/editor", LEE)]);
    let prior = [member("edit", "roles/editor", LEE), owner];
    world.state("app", &prior[..1]);
    world.scan();
    world.cloud.set(PROJECT, &[("roles/viewer", LEE), ("roles/editor", LEE)]);
    world.state("app", &prior);
    assert_eq!(world.kinds(), ["revoked"]);
    write_plan(&world, &prior, &[]);
    let daemon = Daemon::start(&world);
    let summaries = each(&checked(&world, &["--server", &daemon.url])["findings"], "summary");
    assert!(summaries[0].contains("viewers took roles/viewer"), "{summaries:?}");
}

#[test]
fn grants_go_with_an_azure_parent_or_identity_but_not_with_an_association() {
    let vault = format!("{GROUP}/providers/Microsoft.KeyVault/vaults/keys");
    let identity = json!({"id": "/subscriptions/s/identities/app", "name": "app", "principal_id": "KIM"});
    for (r#type, attributes, causes) in [
        ("azurerm_resource_group", json!({"id": GROUP, "name": "rg"}), &["parent_replaced"][..]),
        ("azurerm_user_assigned_identity", identity, &["principal_replaced"]),
        (
            "azurerm_linux_web_app",
            json!({"name": "web", "identity": [{"principal_id": "kim"}]}),
            &["principal_replaced"],
        ),
        ("azurerm_key_vault_association", json!({"id": vault}), &[]),
        ("azurerm_resource_group", json!({"id": "/subscriptions/s/resourceGroups/r", "name": "r"}), &[]),
    ] {
        let (world, object) = (World::new(), resource(r#type, "it", attributes));
        world.state("app", std::slice::from_ref(&object));
        world.state("other", &[assignment("read", &vault, "kim")]);
        write_plan(&world, std::slice::from_ref(&object), &[(object.clone(), "delete create")]);
        assert_eq!(each(&checked(&world, &["--offline"])["findings"], "cause"), causes, "{type}");
    }
}

#[test]
fn a_renamed_parent_drops_only_the_grants_that_the_plan_does_not_write_again() {
    let bucket = |name| resource("google_storage_bucket", name, json!({"name": "assets"}));
    let grant =
        resource("google_storage_bucket_iam_member", "read", json!({"bucket": "assets", "role": "r", "member": KIM}));
    let prior = [bucket("old"), grant.clone()];
    for (changes, causes) in [
        (vec![(bucket("old"), "delete"), (bucket("new"), "create")], &["parent_replaced"][..]),
        (vec![(bucket("old"), "delete create"), (grant.clone(), "delete create")], &[]),
        (vec![(bucket("old"), "update")], &[]),
    ] {
        let world = World::new();
        world.cloud.set("//storage.googleapis.com/assets", &[("r", KIM)]);
        world.state("app", &prior);
        write_plan(&world, &prior, &changes);
        assert_eq!(each(&checked(&world, &[])["findings"], "cause"), causes);
    }
}

#[test]
fn a_principal_id_in_capitals_is_replaced_for_ever_unless_the_replacement_was_asked_for() {
    for (reason, advice) in [("replace_because_cannot_update", &[true][..]), ("replace_by_request", &[])] {
        let (world, prior) = (World::new(), [assignment("a", GROUP, "ab12")]);
        world.state("app", &prior);
        write_plan(&world, &prior, &[(assignment("a", GROUP, "AB12"), "delete create")]);
        edit_plan(&world, |plan| {
            plan["resource_changes"][0]["action_reason"] = reason.into();
            plan["resource_changes"][0]["change"]["replace_paths"] = json!([["principal_id"]]);
        });
        let report = checked(&world, &["--offline"]);
        let findings = report["findings"].as_array().unwrap().iter();
        let named: Vec<_> =
            findings.map(|finding| finding["fix"].to_string().contains("`principal_id` forces")).collect();
        assert_eq!(named, advice);
    }
}

#[test]
fn a_sensitive_scope_or_list_is_withheld_too() {
    let world = World::new();
    let changes =
        [(binding("viewers", "roles/viewer", &[LEE]), "create"), (binding("more", "roles/viewer", &[KIM]), "create")];
    write_plan(&world, &[], &changes);
    edit_plan(&world, |plan| {
        plan["resource_changes"][0]["change"]["after_sensitive"] = json!({"project": true, "members": true});
    });
    let report = checked(&world, &[]).to_string();
    assert!(report.contains("kim@") && !report.contains("lee") && !report.contains("myproject"), "{report}");
}

#[test]
fn only_a_project_that_contradicts_the_full_name_is_replaced_for_ever() {
    let secret = |project: Value| {
        let attributes = json!({"secret_id": "projects/1/secrets/s", "project": project, "role": "r", "member": KIM});
        resource("google_secret_manager_secret_iam_member", "read", attributes)
    };
    for (before, after, action, causes) in [
        (json!("1"), "myproject", "delete create", &["perpetual_replace"][..]),
        (json!("1"), "myproject", "create delete", &["destroy_races_create"]),
        (json!(null), "1", "delete create", &[]),
    ] {
        let (world, prior) = (World::new(), [secret(before)]);
        world.state("app", &prior);
        write_plan(&world, &prior, &[(secret(after.into()), action)]);
        edit_plan(&world, |plan| plan["resource_changes"][0]["change"]["replace_paths"] = json!([["project"]]));
        assert_eq!(each(&checked(&world, &["--offline"])["findings"], "cause"), causes);
    }
}

#[test]
fn a_replacement_drops_the_policies_that_google_really_deletes() {
    let (service, ring) = ("projects/p/locations/l/services/f", "projects/p/locations/l/keyRings/r");
    let function =
        json!({"id": "projects/p/locations/l/functions/f", "name": "f", "service_config": [{"service": service}]});
    let secret = json!({"id": "projects/p/secrets/s", "name": "projects/1/secrets/s"});
    for (r#type, object, family, target, count) in [
        ("cloudfunctions2_function", function, "cloud_run_service", service, 1),
        ("secret_manager_secret", secret, "secret_manager_secret", "projects/1/secrets/s", 1),
        ("kms_key_ring", json!({"id": ring, "name": "r"}), "kms_key_ring", ring, 0),
    ] {
        let grant = json!({"id": format!("{target}/roles/x/{KIM}"), "role": "roles/x", "member": KIM});
        let prior = [
            resource(&format!("google_{type}"), "it", object),
            resource(&format!("google_{family}_iam_member"), "x", grant),
        ];
        let world = World::new();
        world.state("app", &prior);
        write_plan(&world, &prior, &[(prior[0].clone(), "delete create")]);
        assert_eq!(
            each(&checked(&world, &["--offline"])["findings"], "cause"),
            vec!["parent_replaced"; count],
            "{type}"
        );
    }
}

#[test]
fn a_plan_with_no_watched_state_is_checked_against_its_own_prior_state() {
    let world = World::new();
    let kim = member("kim", "roles/viewer", KIM);
    write_plan(&world, std::slice::from_ref(&kim), &[(binding("viewers", "roles/viewer", &[LEE]), "create")]);
    let report = checked(&world, &["--offline"]);
    assert_eq!(each(&report["findings"], "cause"), ["binding_vs_member"]);
    assert!(report["not_checked"].to_string().contains("other state"), "{report:#}");
}

#[test]
fn each_instance_of_a_provider_may_be_another_account() {
    let world = World::new().on_aws();
    let change = |key: &str| {
        let after = json!({"name": "audit", "policy_arn": "arn:aws:iam::aws:policy/ReadOnlyAccess", "roles": [key]});
        json!({"mode": "managed", "type": "aws_iam_policy_attachment", "name": "audit", "index": key,
            "change": {"actions": ["create"], "before": null, "after": after}})
    };
    for (account, causes) in [("each.value", &[][..]), ("var.account", &["binding_vs_binding"])] {
        let provider =
            json!({"name": "aws", "expressions": {"assume_role": [{"role_arn": {"references": [account]}}]}});
        let block =
            json!({"address": "aws_iam_policy_attachment.audit", "provider_config_key": "aws.all", "expressions": {}});
        let plan = json!({"planned_values": {},
            "resource_changes": [change("dev"), change("prod")],
            "configuration": {"provider_config": {"aws.all": provider}, "root_module": {"resources": [block]}}});
        world.write("app/plan.json", plan.to_string());
        assert_eq!(each(&checked(&world, &["--offline"])["findings"], "cause"), causes, "{account}");
    }
}

fn lost(report: &Value) -> Vec<String> {
    each(&report["access"]["loses"], "role")
}

#[test]
fn an_update_in_place_loses_what_it_takes_out_of_its_list() {
    let world = World::new();
    let user = resource("aws_iam_user", "user", json!({"name": "kim", "arn": "arn:aws:iam::111122223333:user/kim"}));
    let groups =
        |groups: &[&str]| resource("aws_iam_user_group_membership", "kim", json!({"user": "kim", "groups": groups}));
    let prior = [user.clone(), groups(&["dev", "ops"])];
    world.state("app", &prior);
    world.state("oncall", &[user.clone(), groups(&["ops"])]);
    write_plan(&world, &prior, &[(user, "no-op"), (groups(&["dev"]), "update")]);
    let report = checked(&world, &["--offline"]);
    assert_eq!((lost(&report), each(&report["findings"], "kind")), (vec!["group/ops".into()], vec!["missing".into()]));
}

#[test]
fn a_resource_that_abandons_its_grant_revokes_nothing() {
    for (policy, losses) in [("ABANDON", 0), ("DELETE", 1)] {
        let world = World::new();
        let entry = json!({"project": "myproject", "dataset_id": "sales", "role": "READER", "user_by_email": "kim@example.com",
            "deletion_policy": policy});
        let prior = [resource("google_bigquery_dataset_access", "kim", entry)];
        world.state("app", &prior);
        write_plan(&world, &prior, &[(prior[0].clone(), "delete")]);
        assert_eq!(lost(&checked(&world, &["--offline"])).len(), losses, "{policy}");
    }
}

#[test]
fn a_policy_that_moves_into_its_role_fixes_no_conflict() {
    let world = World::new();
    let document = json!({"Statement": [{"Effect": "Allow", "Action": "s3:GetObject", "Resource": "*"}]}).to_string();
    let role = json!({"name": "api", "arn": "arn:aws:iam::111122223333:role/api", "inline_policy": []});
    let (role, mut with_it) = (resource("aws_iam_role", "api", role.clone()), resource("aws_iam_role", "api", role));
    with_it["instances"][0]["attributes"]["inline_policy"] = json!([{"name": "read", "policy": document}]);
    let apart = resource("aws_iam_role_policy", "read", json!({"role": "api", "name": "read", "policy": document}));
    world.state("app", &[role.clone(), apart.clone()]);
    let block = format!(
        "resource \"aws_iam_role\" \"api\" {{\n  name = \"api\"\n  inline_policy {{\n    name = \"read\"\n    policy = {document:?}\n  }}\n}}\n"
    );
    world.write("pull/main.tf", block);
    write_plan(&world, &[role, apart.clone()], &[(with_it, "update"), (apart, "delete")]);
    assert_eq!(checked(&world, &["--offline", "--source", "pull"])["fixed"], json!([]));
}
