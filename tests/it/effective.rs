//! Access through groups, from above, and in a role's contents.

use serde_json::{Value, json};

use crate::support::{Cloud, Daemon, PROJECT, Reply, World, aws, each, eventually, member, resource, write_plan};

const FOLDER: &str = "//cloudresourcemanager.googleapis.com/folders/1001";
const BUCKET: &str = "//storage.googleapis.com/assets";
const DEPLOYER: &str = "projects/myproject/roles/deployer";
const OPS: &str = "group:ops@example.com";
const BOSS: &str = "user:boss@example.com";

/// What Google tells beside policies: `groups` by their first part, the project's `folders`, and the custom `role`.
fn around(world: &World, held: Value) {
    world.cloud.intercept(move |request| {
        let path = request.path.as_str();
        let answer = if path.ends_with(":getAncestry") {
            let folders = held["folders"].as_array().into_iter().flatten().map(|id| json!({"type": "folder", "id": id}));
            let organization = held["organization"].as_str().map(|id| json!({"type": "organization", "id": id}));
            let chain = [json!({"type": "project", "id": "myproject"})].into_iter().chain(folders).chain(organization);
            json!({"ancestor": Vec::from_iter(chain.map(|id| json!({"resourceId": id})))})
        } else if path.ends_with("groups:lookup") {
            json!({"name": format!("groups/{}", request.param("groupKey.id").split('@').next()?)})
        } else if let Some(group) = path.strip_suffix("/memberships") {
            if held["groups"][group.rsplit('/').next()?] == "deleted" {
                return Some(Cloud::error(404, "not found"));
            }
            let Some(members) = held["groups"][group.rsplit('/').next()?].as_array() else {
                return Some(Cloud::error(403, "Permission denied for the group"));
            };
            let membership = |name: &Value| {
                let (r#type, name) = name.as_str().unwrap().strip_prefix('@').map_or(("USER", name.as_str().unwrap()), |name| ("GROUP", name));
                json!({"type": r#type, "preferredMemberKey": {"id": format!("{name}@example.com")}})
            };
            // One to a page.
            let at = request.param("pageToken").parse().unwrap_or(0);
            let next = (at + 1 < members.len()).then(|| (at + 1).to_string());
            json!({"memberships": Vec::from_iter(members.get(at).map(membership)), "nextPageToken": next.unwrap_or_default()})
        } else {
            path.ends_with(DEPLOYER).then(|| held["role"].clone())?
        };
        Some(Reply::new(200, answer))
    });
}

fn now() -> String {
    chrono::Utc::now().to_rfc3339_opts(chrono::SecondsFormat::Micros, true)
}

fn effective(world: &World, more: &[&str]) -> Value {
    world.run(&[&["grants", "--effective", "--format", "json"], more].concat()).json()
}

#[track_caller]
fn says(text: &str, parts: &[&str]) {
    let text = Vec::from_iter(text.split_whitespace()).join(" ");
    parts.iter().for_each(|part| assert!(text.contains(part), "no “{part}” in: {text}"));
}

fn with_a_group() -> World {
    let world = World::new();
    world.state("app", &[member("ops", "roles/editor", OPS)]);
    world.cloud.set(PROJECT, &[("roles/editor", OPS)]);
    world.cloud.set(FOLDER, &[("roles/owner", BOSS)]);
    world
}

#[test]
fn a_period_has_the_folders_owner_and_a_nested_membership_that_began_and_ended_in_it() {
    let (world, start) = (with_a_group(), now());
    let mut times = Vec::new();
    for oncall in [json!(["@ops"]), json!(["@ops", "sam"]), json!(["@ops"])] {
        around(&world, json!({"folders": ["1001"], "groups": {"ops": ["kim", "@oncall"], "oncall": oncall}}));
        assert_eq!(world.kinds(), [""; 0], "neither the folder's owner nor a group's member is unmanaged");
        times.push(now());
    }
    let owners = effective(&world, &["--project", "myproject", "--role", "owner", "--since", &start]);
    assert_eq!(
        (each(&owners["grants"], "member"), each(&owners["grants"], "scope")),
        (vec![BOSS.into()], vec![PROJECT.into()])
    );
    assert_eq!(owners["grants"][0]["via"], json!([{"scope": FOLDER}]));
    let sam = &effective(&world, &["--member", "sam@example.com", "--since", &start])["grants"];
    assert_eq!(each(&sam[0]["via"], "member"), [OPS, "group:oncall@example.com"], "{sam}");
    assert_eq!((each(sam, "began_by"), each(sam, "ended_by")), (vec!["membership".into()], vec!["membership".into()]));
    for (at, count) in [(&times[1], 1), (&times[2], 0)] {
        assert_eq!(each(&effective(&world, &["--member", "sam@*", "--at", at])["grants"], "role").len(), count);
    }
    says(
        &world.run(&["why", "sam@example.com"]).out,
        &[
            "lost roles/editor through oncall@example.com in ops@example.com, on projects/myproject: taken out of the group between",
        ],
    );
    for place in [&[][..], &["--scope", "myproject"]] {
        says(
            &world.run(&[&["why", "boss"], place].concat()).out,
            &["holds roles/owner from folders/1001, on projects/myproject"],
        );
    }
    says(
        &world.run(&["grants", "--effective", "--since", &start, "--format", "csv"]).out,
        &[",basis,via,note", "group:ops@example.com > group:oncall@example.com"],
    );
    let plain = world.run(&["grants", "--format", "json"]).json();
    assert_eq!(each(&plain["grants"], "member"), [OPS]);
    says(&plain["not_checked"].to_string(), &["--effective"]);
    assert_eq!(world.run(&["changes", "--format", "json"]).json()["changes"], json!([]));
}

#[test]
fn a_project_that_is_moved_loses_what_it_inherited() {
    let world = with_a_group();
    world
        .cloud
        .set("//cloudresourcemanager.googleapis.com/organizations/7", &[("roles/viewer", "user:audit@example.com")]);
    for folder in ["1001", "1002"] {
        around(&world, json!({"organization": "7", "folders": [folder], "groups": {"ops": []}}));
        world.scan();
    }
    let stays = world.run(&["why", "audit@example.com", "--format", "json"]).json();
    assert_eq!((each(&stays["holds"], "role"), &stays["lost"]), (vec!["roles/viewer".into()], &json!([])));
    says(
        &world.run(&["why", BOSS]).out,
        &["lost roles/owner from folders/1001, on projects/myproject: moved out between"],
    );
    assert_eq!(effective(&world, &["--member", BOSS])["grants"], json!([]));
}

#[test]
fn a_group_that_is_deleted_or_locked_out_shows_in_its_members_why() {
    let world = with_a_group();
    around(&world, json!({"groups": {"ops": ["kim"]}}));
    world.scan();
    world.cloud.set(PROJECT, &[]);
    world.scan();
    says(&world.run(&["why", "kim"]).out, &["kim@example.com lost roles/editor through ops@example.com"]);
    assert_eq!(each(&world.run(&["why", "kim", "--format", "json"]).json()["findings"], "kind"), ["missing"]);
    assert_eq!(world.run(&["why", "max", "--format", "json"]).json()["findings"], json!([]));

    let world = with_a_group();
    for members in [json!(["kim"]), json!("deleted")] {
        around(&world, json!({"groups": {"ops": members}}));
        world.scan();
    }
    says(&world.run(&["why", "kim"]).out, &["lost roles/editor through ops@example.com", "taken out of the group"]);
}

#[test]
fn a_grant_that_a_group_gets_after_a_member_has_left_is_no_loss_of_that_member() {
    let world = with_a_group();
    for members in [json!(["kim"]), json!([])] {
        around(&world, json!({"groups": {"ops": members}}));
        world.scan();
    }
    world.cloud.set(PROJECT, &[("roles/editor", OPS), ("roles/viewer", OPS)]);
    world.scan();
    assert_eq!(
        each(&world.run(&["why", "kim", "--format", "json"]).json()["lost"], "role"),
        ["roles/editor", "member"]
    );
}

#[test]
fn what_cannot_be_read_is_named_and_is_no_error() {
    let world = with_a_group();
    world
        .cloud
        .intercept(|request| (!request.path.ends_with("myproject:getIamPolicy")).then(|| Cloud::error(403, "denied")));
    let scan = world.run(&["scan", "--format", "json"]);
    assert_eq!((scan.code, &scan.json()["errors"]), (0, &json!([])));
    for asked in [&["why", "kim"][..], &["why", "kim", "--scope", "myproject"], &["grants", "--effective"]] {
        says(&world.run(asked).out, &["groups/ops@example.com (1)", "Groups Reader", "what it inherits, is not known"]);
    }
    let doctor = world.run(&["doctor"]);
    assert_eq!(doctor.code, 0);
    says(&doctor.out, &["give $FLAPWATCH the admin role Groups Reader", "--role=roles/browser"]);
}

#[test]
fn with_effective_off_nothing_but_the_watched_scopes_is_read_and_an_answer_says_so() {
    let mut world = with_a_group();
    world.config = "effective = false".into();
    world.scan();
    assert!(
        world
            .cloud
            .server
            .requests()
            .iter()
            .all(|own| !own.path.contains("cloudidentity") && !own.path.contains("Ancestry"))
    );
    says(&world.run(&["why", "kim"]).out, &["is `effective` off?"]);
}

#[test]
fn a_project_has_its_buckets() {
    let world = World::new();
    let grant = json!({"bucket": "b/assets", "role": "roles/storage.objectViewer", "member": "allUsers"});
    let bucket =
        resource("google_storage_bucket", "assets", json!({"id": "assets", "name": "assets", "project": "myproject"}));
    world.state("app", &[bucket, resource("google_storage_bucket_iam_member", "public", grant)]);
    world.cloud.set(BUCKET, &[("roles/storage.objectViewer", "allUsers")]);
    world.cloud.set(PROJECT, &[("roles/owner", BOSS)]);
    around(&world, json!({}));
    world.scan();
    let members = |answer: Value| each(&answer["grants"], "member");
    assert_eq!(
        members(world.run(&["grants", "--project", "myproject", "--format", "json"]).json()),
        [BOSS, "allUsers"]
    );
    assert_eq!(members(effective(&world, &["--scope", "gs://assets"])), ["allUsers", BOSS]);
}

#[test]
fn a_finding_and_a_check_say_how_many_a_group_is_and_who_holds_the_role_anyway() {
    let world = World::new();
    let blocks = [member("ops", "roles/editor", OPS), member("boss", "roles/editor", BOSS)];
    world.state("app", &blocks);
    world.cloud.set(PROJECT, &[("roles/editor", OPS), ("roles/editor", BOSS)]);
    world.cloud.set(FOLDER, &[("roles/editor", BOSS)]);
    around(
        &world,
        json!({"folders": ["1001"], "groups": {"ops": ["kim", "sam", "@oncall"], "oncall": ["sam", "max"]}}),
    );
    let said = ["the group is 3 people", "still holds this role from folders/1001"];
    write_plan(&world, &blocks, &blocks.clone().map(|block| (block, "delete")));
    says(&world.check("app", &[]).out, &said);
    world.cloud.set(PROJECT, &[]);
    says(&world.run(&["scan"]).out, &said);
}

fn deployer(permissions: &[&str]) -> Value {
    resource(
        "google_project_iam_custom_role",
        "deployer",
        json!({"project": "myproject", "role_id": "deployer", "permissions": permissions}),
    )
}

#[test]
fn a_custom_role_that_is_edited_and_then_deleted_shows_in_findings_and_in_why() {
    let (world, ci) = (World::new(), "serviceAccount:ci@myproject.iam.gserviceaccount.com");
    let both = ["run.services.get", "run.services.update"];
    world.state("platform", &[deployer(&both)]);
    world.state("app", &[member("ci", DEPLOYER, ci)]);
    world.cloud.set(PROJECT, &[(DEPLOYER, ci)]);
    let live = |permissions: &[&str], deleted: bool| {
        around(&world, json!({"role": {"name": DEPLOYER, "includedPermissions": permissions, "deleted": deleted}}));
        world.scan()["findings"].clone()
    };
    assert_eq!(live(&both, false), json!([]));
    says(
        &live(&both[..1], false)[0]["summary"].to_string(),
        &["the custom role deployer", "has lost “Allow run.services.update”"],
    );
    says(
        &world.run(&["why", ci]).out,
        &["lost “Allow run.services.update” of projects/myproject/roles/deployer", "its permissions were edited"],
    );
    assert_eq!(
        each(&world.run(&["why", ci, "--format", "json"]).json()["findings"], "scope"),
        [format!("//iam.googleapis.com/{DEPLOYER}")]
    );
    let findings = live(&both[..1], true).to_string();
    says(&findings, &["role_deleted", "gets nothing from", "gcloud iam roles undelete deployer --project=myproject"]);
    says(&world.run(&["why", ci]).out, &["the role was deleted, disabled or emptied"]);
    assert_eq!(effective(&world, &["--member", ci])["grants"], json!([]));
    assert_eq!(live(&both, false), json!([]));

    crate::support::write_plan_of(&world, "platform", &[deployer(&both)], &[(deployer(&both), "delete")]);
    let check = world.check("platform", &[]);
    assert_eq!(check.code, 2);
    says(&check.out, &["this plan deletes or disables google_project_iam_custom_role.deployer"]);
}

#[test]
fn two_states_that_own_one_role_fight() {
    let world = World::new();
    world.state("platform", &[deployer(&["run.services.get"])]);
    world.state("app", &[deployer(&["pubsub.topics.publish"])]);
    assert_eq!(
        each(&world.run(&["scan", "--offline", "--format", "json"]).json()["findings"], "cause"),
        ["document_vs_document"]
    );
}

#[test]
fn on_aws_a_user_loses_what_its_group_did_and_a_role_what_its_policy_did() {
    let world = World::new().on_aws();
    let (admin, account) = ("arn:aws:iam::aws:policy/AdministratorAccess", aws::ACCOUNT);
    let entity = |kind: &str, name: &str, mut more: Value| {
        (more["kind"], more["arn"]) =
            (kind.into(), format!("arn:aws:iam::{account}:{}/{name}", kind.to_lowercase()).into());
        (format!("{account}/{kind}/{name}"), more)
    };
    let held = |attached: &[&str], groups: &[&str]| {
        let all = [
            entity("Group", "Admins", json!({"attached": attached})),
            entity("User", "sam", json!({"groups": groups})),
        ];
        world.cloud.load(json!({"aws": {"entities": Value::from_iter(all)}}));
    };
    let identity = resource(
        "aws_iam_group",
        "admins",
        json!({"name": "Admins", "arn": format!("arn:aws:iam::{account}:group/Admins")}),
    );
    let attachment =
        resource("aws_iam_group_policy_attachment", "admin", json!({"group": "Admins", "policy_arn": admin}));
    let membership = resource("aws_iam_user_group_membership", "sam", json!({"user": "sam", "groups": ["Admins"]}));
    let start = now();
    world.state("iam", &[identity.clone(), attachment, membership.clone()]);
    for groups in [&[][..], &["Admins"], &[], &["Admins"]] {
        held(&[admin], groups);
        world.scan();
    }
    world.state("iam", &[identity, membership]);
    held(&[], &["Admins"]);
    world.scan();
    let rows =
        &effective(&world, &["--member", "user/sam", "--role", "AdministratorAccess", "--since", &start])["grants"];
    assert_eq!(each(rows, "began_by"), ["membership"; 2], "{rows}");
    says(
        &world.run(&["why", "user/sam"]).out,
        &["user/sam lost AdministratorAccess through group/Admins, on account", "in an apply of iam"],
    );
}

const SUBSCRIPTION: &str = "/subscriptions/11111111-1111-1111-1111-111111111111";
const PLATFORM: &str = "/providers/microsoft.management/managementgroups/platform";

#[test]
fn on_azure_a_management_group_a_nested_group_and_a_custom_role_are_followed_with_only_reader_on_the_subscription() {
    let (mut world, start) = (World::new(), now());
    world.azure = format!("subscriptions = ['{SUBSCRIPTION}']\naudit = false");
    let id = |last: u8| format!("00000000-0000-0000-0000-0000000000{last:02}");
    let (outer, inner, sam, role) = (id(1), id(2), id(3), id(9));
    let properties = json!({"scope": PLATFORM, "principalId": outer, "roleDefinitionId": role});
    for (members, actions) in
        [(vec![], "*/read"), (vec![&sam], "*/read"), (vec![&sam], "Microsoft.Web/*/read"), (vec![], "*/read")]
    {
        let groups = json!({&outer: {"members": [inner]}, &inner: {"members": members}});
        world.cloud.load(json!({"azure": {"assignments": {"a": {"id": "a", "properties": properties}}}, "entra": {"groups": groups}}));
        let (sam, role) = (sam.clone(), role.clone());
        world.cloud.intercept(move |request| {
            let object = |id: &Value| {
                let (r#type, name) = if *id == *sam { ("user", "sam") } else { ("group", "team") };
                json!({"id": id, "displayName": name, "@odata.type": format!("#microsoft.graph.{type}")})
            };
            Some(match request.path.to_lowercase() {
                path if path.starts_with("/providers/") => Cloud::error(403, "AuthorizationFailed"),
                path if path.ends_with("getbyids") => Reply::new(
                    200,
                    json!({"value": Vec::from_iter(request.json()["ids"].as_array()?.iter().map(object))}),
                ),
                path if path.ends_with(&role) => {
                    let definition =
                        json!({"roleName": "Auditor", "type": "CustomRole", "permissions": [{"actions": [actions]}]});
                    Reply::new(200, json!({"properties": definition}))
                }
                _ => return None,
            })
        });
        assert_eq!(world.scan()["errors"], json!([]));
    }
    let answer = effective(&world, &["--member", "sam", "--since", &start]);
    assert_eq!(each(&answer["grants"], "scope")[0], SUBSCRIPTION, "{answer}");
    assert_eq!(answer["grants"][0]["via"][0], json!({"scope": PLATFORM}));
    assert_eq!(answer["grants"][0]["via"][2]["member"], inner);
    says(
        &world.run(&["why", "sam"]).out,
        &["lost “Allow */read” of Auditor through team (group) in team (group)", "taken out of the group"],
    );
}

#[test]
fn a_daemon_reads_groups_by_their_own_schedule_and_pages_and_shows_them() {
    let world = World::for_daemon();
    world.state("app", &[member("ops", "roles/editor", OPS)]);
    world.cloud.set(PROJECT, &[("roles/editor", OPS)]);
    around(&world, json!({"groups": {"ops": ["kim", "sam", "max"]}}));
    let daemon = Daemon::start(&world);
    let all = eventually("the group is read", || {
        Some(each(&daemon.get("/grants?effective=true")["grants"], "member")).filter(|all| all.len() == 4)
    });
    daemon.catch_up();
    assert_eq!(world.cloud.server.requests().iter().filter(|own| own.path.ends_with("groups:lookup")).count(), 1);
    let (mut paged, mut after) = (Vec::new(), String::new());
    while paged.len() < all.len() {
        let page = daemon.get(&format!("/grants?effective=true&limit=1{after}"));
        paged.extend(each(&page["grants"], "member"));
        after = format!("&after={}", page["next"].as_str().unwrap_or_default());
    }
    assert_eq!(paged, all);
    says(&daemon.call("GET", "/ui/history?member=kim@example.com", &[], "").body, &["through ops@example.com"]);
    assert_eq!(each(&daemon.get("/why?member=kim@example.com&scope=myproject")["holds"], "role"), ["roles/editor"]);
}
