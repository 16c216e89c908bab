//! Access that nothing declares is never passed over in silence.

use serde_json::{Value, json};

use crate::support::{Daemon, PROJECT, Reply, World, binding, each, eventually, member, resource, write_plan};

const KIM: &str = "user:kim@example.com";
const VIEWER: (&str, &str) = ("roles/viewer", KIM);

fn with_a_viewer() -> World {
    let world = World::new();
    let project = resource("google_project", "own", json!({"project_id": "myproject", "number": "111222333"}));
    world.state("app", &[member("kim", VIEWER.0, KIM), project]);
    world.cloud.set(PROJECT, &[VIEWER]);
    world
}

fn members_in(report: &Value) -> Vec<String> {
    let each_finding = report["findings"].as_array().unwrap().iter();
    let mut members = Vec::from_iter(each_finding.flat_map(|finding| each(&finding["grants"], "member")));
    members.sort();
    members
}

fn unmanaged(world: &World) -> Vec<String> {
    let mut members = each(&world.run(&["grants", "--unmanaged", "--format", "json"]).json()["grants"], "member");
    members.sort();
    members
}

#[test]
fn an_agent_is_the_projects_own_and_no_owner() {
    let world = with_a_viewer();
    world.scan();
    let (own_owner, foreign) = (
        "serviceAccount:111222333@cloudbuild.gserviceaccount.com",
        "serviceAccount:999888777@cloudservices.gserviceaccount.com",
    );
    let parents = "serviceAccount:service-org-77@gcp-sa-scc.iam.gserviceaccount.com";
    let routine = (
        "roles/privilegedaccessmanager.projectServiceAgent",
        "serviceAccount:service-org-5@gcp-sa-pam.iam.gserviceaccount.com",
    );
    let own = ("roles/editor", "serviceAccount:111222333@cloudservices.gserviceaccount.com");
    world.cloud.set(
        PROJECT,
        &[VIEWER, own, ("roles/owner", own_owner), ("roles/editor", foreign), ("roles/editor", parents), routine],
    );
    assert_eq!(members_in(&world.scan()), [own_owner, foreign, parents]);
    assert_eq!(unmanaged(&world), [own_owner, foreign, parents]);
}

#[test]
fn a_copied_just_in_time_title_hides_an_owner_from_neither_scan_nor_grants() {
    let (world, lee) = (with_a_viewer(), "user:lee@example.com");
    world.cloud.open_log();
    world.scan();
    let until = (chrono::Utc::now() + chrono::Duration::days(3)).format("%FT%TZ");
    let condition =
        json!({"title": "Created by: PAM x", "expression": format!("request.time < timestamp(\"{until}\")")});
    let bindings = json!([{"role": VIEWER.0, "members": [KIM]}, {"role": "roles/owner", "members": [lee], "condition": condition}]);
    world.cloud.load(json!({"gcp": {"policies": {PROJECT: {"bindings": bindings}}}}));
    let delta = json!({"action": "ADD", "role": "roles/owner", "member": lee, "condition": condition});
    world.cloud.log(json!({"insertId": "1", "logName": "projects/myproject/logs/activity", "protoPayload": {
        "serviceName": "cloudresourcemanager.googleapis.com", "methodName": "SetIamPolicy", "resourceName": "projects/myproject",
        "authenticationInfo": {"principalEmail": "lee@example.com"}, "serviceData": {"policyDelta": {"bindingDeltas": [delta]}}}}));
    assert_eq!(members_in(&world.scan()), [lee]);
    assert_eq!(unmanaged(&world), [lee]);
}

#[test]
fn a_listed_folder_is_itself_watched() {
    let mut world = with_a_viewer();
    world.gcp = "folders = ['7']".into();
    world.cloud.intercept(|request| {
        (request.method == "GET" && request.param("parent") == "folders/7").then(|| Reply::new(200, "{}"))
    });
    world.cloud.set("//cloudresourcemanager.googleapis.com/folders/7", &[("roles/owner", "user:boss@example.com")]);
    world.scan();
    assert_eq!(unmanaged(&world), ["user:boss@example.com"]);
}

#[test]
fn scopes_whose_names_end_alike_have_findings_of_their_own() {
    let world = World::new();
    let resources =
        ["projects/alpha/data/raw/", "projects/alpha/logs/raw/"].into_iter().enumerate().flat_map(|(n, folder)| {
            [("binding", "members", json!([])), ("member", "member", json!(KIM))].map(|(kind, key, value)| {
                let attributes = json!({"bucket": "b/lake", "managed_folder": folder, "role": VIEWER.0, key: value});
                resource(&format!("google_storage_managed_folder_iam_{kind}"), &format!("n{n}"), attributes)
            })
        });
    world.state("app", &Vec::from_iter(resources));
    let ids = each(&world.run(&["scan", "--offline", "--format", "json"]).json()["findings"], "id");
    assert!(ids.len() == 2 && ids[0] != ids[1], "{ids:?}");
}

#[test]
fn a_state_that_an_empty_one_has_replaced_leaves_its_grants_unmanaged() {
    let world = with_a_viewer();
    assert_eq!(world.kinds(), [""; 0]);
    for _ in 0..2 {
        world.write("app/terraform.tfstate", world.state_text("another lineage", &[]));
        let report = world.run(&["scan", "--all", "--format", "json"]).json();
        assert_eq!(members_in(&report), [KIM]);
        assert!(each(&report["not_checked"], "what").contains(&"state app".into()), "{report}");
    }
}

#[test]
fn what_grants_access_and_is_not_followed_is_named() {
    let world = World::new();
    let config_map = |name| {
        resource("kubernetes_config_map", name, json!({"metadata": [{"name": name}], "data": {"mapRoles": "x"}}))
    };
    let resources = [
        config_map("aws-auth"),
        config_map("settings"),
        resource("aws_kms_replica_key", "copy", json!({"policy": "{}"})),
        resource("aws_vpc_endpoint_policy", "s3", json!({"policy": "{}"})),
        resource("azurerm_storage_data_lake_gen2_path", "raw", json!({"ace": [{"type": "user"}]})),
        resource("google_project_default_service_accounts", "off", json!({"action": "DEPRIVILEGE"})),
    ];
    world.state("app", &resources);
    let report = world.run(&["scan", "--offline", "--format", "json"]).json();
    let notes =
        report["not_checked"].as_array().unwrap().iter().filter(|note| !note["what"].as_str().unwrap().contains(' '));
    let counts = Vec::from_iter(notes.map(|note| format!("{} {}", note["count"], note["what"].as_str().unwrap())));
    assert_eq!(
        counts,
        [
            "1 aws_kms_replica_key",
            "1 aws_vpc_endpoint_policy",
            "1 azurerm_storage_data_lake_gen2_path",
            "1 google_project_default_service_accounts",
            "1 kubernetes_config_map"
        ]
    );
    write_plan(&world, &[], &[(resources[3].clone(), "create")]);
    let run = world.run(&["check", "app/plan.json", "--as", "app", "--offline"]);
    assert!(run.out.contains("aws_vpc_endpoint_policy") && !run.out.contains("nobody gains or loses"), "{run:?}");
}

#[test]
fn a_finding_on_a_refused_scope_says_when_it_was_last_read() {
    let world = World::for_daemon();
    world.state("app", &[member("kim", VIEWER.0, KIM), binding("none", VIEWER.0, &[])]);
    world.cloud.set(PROJECT, &[]);
    let daemon = Daemon::start(&world);
    let id = each(&daemon.shows(&["conflict"])["findings"], "id").remove(0);
    daemon.catch_up();
    let page = || daemon.call("GET", &format!("/ui/findings/{id}"), &[], "").body;
    assert!(page().contains("Locked out now"), "{}", page());
    world.cloud.fail(403, "denied");
    eventually("it has a time", || daemon.get(&format!("/drift/{id}"))["grants"][0]["last_read"].as_str().map(drop));
    assert!(!page().contains("Locked out now") && page().contains("last read"), "{}", page());
}

#[test]
fn a_table_with_no_findings_names_what_could_not_be_read() {
    let world = with_a_viewer();
    world.cloud.fail(403, "denied");
    let run = world.run(&["scan", "--format", "csv"]);
    assert!(run.out.lines().nth(1).is_some_and(|row| row.starts_with(",error,") && row.contains(PROJECT)), "{run:?}");
}
