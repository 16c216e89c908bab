//! Azure's assignments as the real service treats them: activated, written again, edited, and at odd scopes.

use std::time::Duration;

use chrono::Utc;
use serde_json::{Value, json};

use crate::azure::{SUBSCRIPTION, assignment, hold};
use crate::support::{Cloud, Daemon, Reply, Server, World, each, eventually, resource, write_plan};

fn declared(live: &Value) -> Value {
    let (name, properties) = (live["id"].as_str().unwrap().rsplit('/').next(), &live["properties"]);
    let attributes = json!({"name": name, "scope": properties["scope"], "principal_id": properties["principalId"],
        "role_definition_id": properties["roleDefinitionId"], "condition": properties["condition"],
        "description": properties["description"]});
    resource("azurerm_role_assignment", "app", attributes)
}

fn with(mut live: Value, property: &str, value: impl serde::Serialize) -> Value {
    live["properties"][property] = json!(value);
    live
}

/// One assignment, declared and live, and scanned once.
fn calm(world: &World) -> Value {
    let ours = assignment(SUBSCRIPTION, "ours", "app");
    world.state("app", &[declared(&ours)]);
    hold(world, std::slice::from_ref(&ours));
    assert_eq!(world.kinds(), [""; 0]);
    ours
}

fn pim_answers(world: &World, reply: Reply) {
    world.cloud.intercept(move |request| request.path.ends_with("Instances").then(|| reply.clone()));
}

fn activations(assignments: &[&Value]) -> Reply {
    let instance =
        |own: &&Value| json!({"properties": {"assignmentType": "Activated", "originRoleAssignmentId": own["id"]}});
    Reply::new(200, json!({"value": assignments.iter().map(instance).collect::<Vec<_>>()}))
}

fn not_found(code: &str) -> Reply {
    Reply::new(404, json!({"error": {"code": code, "message": "not found"}}))
}

#[test]
fn a_new_assignment_is_told_only_once_pim_has_had_time_to_list_it() {
    let (mut world, hook) = (World::for_daemon(), Server::receiver());
    world.config += &format!("[[webhook]]\nname = 'hook'\nurl = '{}'\n", hook.url);
    pim_answers(&world, activations(&[]));
    let ours = calm(&world);
    let daemon = Daemon::start(&world);
    let activated = with(assignment(SUBSCRIPTION, "jit", "kim"), "createdOn", Utc::now());
    let stranger = with(assignment(SUBSCRIPTION, "new", "lee"), "createdOn", Utc::now() - Duration::from_secs(294));
    hold(&world, &[ours, activated.clone(), stranger]);
    let report = daemon.shows(&["unmanaged", "unmanaged"]);
    assert!(each(&report["findings"], "caveat").iter().all(|caveat| caveat.contains("just-in-time")));
    eventually("the older one is told", || hook.requests().pop());

    pim_answers(&world, activations(&[&activated]));
    daemon.shows(&["unmanaged"]);
    pim_answers(&world, Cloud::error(400, "InsufficientPermissions"));
    daemon.catch_up();
    daemon.shows(&["unmanaged"]);
    daemon.falls_quiet();
    let told: Vec<_> =
        hook.requests().iter().map(|request| request.json()["data"]["grants"][0]["member"].clone()).collect();
    assert_eq!(told, ["lee"]);
}

#[test]
fn a_failing_pim_list_costs_only_itself() {
    let world = World::new();
    calm(&world);
    hold(&world, &[]);
    pim_answers(&world, Cloud::error(500, "internal"));
    let report = world.scan();
    assert_eq!((each(&report["findings"], "kind"), &report["errors"]), (vec!["missing".into()], &json!([])));
    assert!(each(&report["not_checked"], "what").contains(&"just-in-time grants".into()));
    world.cloud.mend();
    assert!(!each(&world.scan()["not_checked"], "what").contains(&"just-in-time grants".into()));
}

#[test]
fn writing_an_assignment_again_is_no_new_grant() {
    let mut world = World::new();
    world.azure = format!("subscriptions = ['{SUBSCRIPTION}']");
    let old = assignment(SUBSCRIPTION, "bicep", "platform");
    hold(&world, std::slice::from_ref(&old));
    assert_eq!(each(&world.scan()["findings"], "severity"), ["low"]);
    world.cloud.log(json!({"resourceId": old["id"], "caller": "pipeline", "status": {"value": "Succeeded"},
        "operationName": {"value": "Microsoft.Authorization/roleAssignments/write"},
        "properties": {"responseBody": old.to_string()}}));
    let report = world.scan();
    assert!(world.database_text().contains("pipeline"), "the entry was read");
    assert_eq!(each(&report["findings"], "severity"), ["low"]);
    assert_eq!(report["findings"][0]["grants"][0]["adds"], 0);
}

#[test]
fn a_condition_edited_in_place_is_one_finding_that_revokes_nothing() {
    let world = World::new();
    let owner =
        with(assignment(SUBSCRIPTION, "ours", "app"), "roleDefinitionId", "8e3af657-a8ff-443c-a75c-2fe8c4bcb635");
    let bounded = with(owner.clone(), "condition", "a == b");
    world.state("app", &[declared(&bounded)]);
    hold(&world, &[bounded]);
    world.scan();
    for (live, severity) in [(with(owner.clone(), "condition", "a == c"), "medium"), (owner, "high")] {
        hold(&world, &[live]);
        let findings = &world.scan()["findings"];
        assert_eq!([each(findings, "cause"), each(findings, "severity")], [["edited_outside"], [severity]]);
        assert!(findings[0]["fix"]["summary"].as_str().unwrap().starts_with("Apply app to undo the edit"));
    }
}

#[test]
fn replacements_are_perpetual_only_if_nobody_edited_the_description() {
    for (descriptions, kinds) in [("abc", &[][..]), ("aaa", &["oscillation"]), ("abcde", &["oscillation"])] {
        let world = World::new();
        for (step, description) in descriptions.chars().enumerate() {
            let live = with(assignment(SUBSCRIPTION, &step.to_string(), "app"), "description", description);
            world.state("app", &[declared(&live)]);
            hold(&world, &[live]);
            world.scan();
        }
        assert_eq!(world.kinds(), kinds);
    }
}

#[test]
fn a_subscription_is_gone_only_if_it_was_there_and_the_404_says_so() {
    let world = World::new();
    world.state("app", &[declared(&assignment(SUBSCRIPTION, "ours", "app"))]);
    let scan = |code: &'static str| {
        world.cloud.intercept(move |_| Some(not_found(code)));
        let report = world.scan();
        world.cloud.mend();
        (each(&report["findings"], "cause"), report["errors"].as_array().unwrap().len())
    };
    assert_eq!(scan("SubscriptionNotFound"), (vec![], 1));
    calm(&world);
    assert_eq!(scan("InvalidResourceType"), (vec![], 1));
    assert_eq!(scan("SubscriptionNotFound"), (vec!["scope_gone".into()], 0));
}

#[test]
fn a_claim_at_the_root_is_checked_or_said_not_to_be() {
    let mut world = World::new();
    world.state("app", &[declared(&assignment("/", "root", "app"))]);
    world.refuse_all_but_a_project();
    let report = world.scan();
    assert!(
        report["errors"] == json!([]) && each(&report["not_checked"], "what").contains(&"the root scope, /".into())
    );
    world.cloud.mend();
    assert_eq!(world.kinds(), ["missing"]);
}

#[test]
fn a_role_is_named_at_its_assignments_scope_even_if_a_check_met_it_first() {
    let (world, group) = (World::for_daemon().unscheduled(), format!("{SUBSCRIPTION}/resourcegroups/web"));
    let ours = calm(&world);
    let daemon = Daemon::start(&world);
    let definition = format!("{group}/providers/Microsoft.Authorization/roleDefinitions/custom");
    let named = Reply::new(200, json!({"properties": {"roleName": "Site Restarter"}}));
    world.cloud.intercept(move |request| (request.path == definition).then(|| named.clone()));
    let custom = with(assignment(&group, "web", "kim"), "roleDefinitionId", "custom");
    hold(&world, &[ours, custom.clone()]);
    write_plan(&world, &[], &[(declared(&custom), "create")]);
    let checked = world.check("app", &["--server", &daemon.url, "--format", "json"]).json();
    assert_eq!(checked["findings"][0]["grants"][0]["role_name"], "Site Restarter", "{checked}");
    daemon.call("POST", "/scan", &[], "");
    let held = eventually("it is read", || daemon.get("/grants?member=kim")["grants"].get(0).cloned());
    assert_eq!(held["role_name"], "Site Restarter");
}

#[test]
fn a_role_that_only_the_log_shows_has_its_name_and_a_group_that_nothing_names_is_still_read() {
    let (world, past) = (World::new(), assignment(SUBSCRIPTION, "past", "kim"));
    let mut ours = assignment(SUBSCRIPTION, "ours", "app");
    ours["properties"]["roleDefinitionId"] = "/providers/Microsoft.Authorization/roleDefinitions/other".into();
    let mut in_a_group = with(ours.clone(), "scope", format!("{SUBSCRIPTION}/resourceGroups/web"));
    in_a_group["id"] = "web".into();
    world.state("app", &[declared(&ours)]);
    hold(&world, &[ours, in_a_group]);
    world.cloud.log(json!({"resourceId": past["id"], "caller": "admin", "status": {"value": "Succeeded"},
        "operationName": {"value": "Microsoft.Authorization/roleAssignments/delete"},
        "properties": {"responseBody": past.to_string()}}));
    world.scan();
    assert!(world.run(&["changes", "--role", "reader"]).out.contains("kim lost Reader"));
    let held = world.run(&["grants", "--under", "web"]).out;
    assert!(held.contains("app holds") && !held.contains("no longer watched"), "{held}");
}
