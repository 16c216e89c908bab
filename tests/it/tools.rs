//! The roles that the CDK, Control Tower, StackSets and Organizations keep.

use serde_json::{Value, json};

use crate::aws::{ADMIN, OTHER, READ, arn, hold, live_role, role, trusting};
use crate::documents::{allow, event, graded, trusted_by};
use crate::support::aws::ACCOUNT;
use crate::support::{World, each};

const EXECUTION: &str = "cdk-hnb659fds-cfn-exec-role-111122223333-eu-west-1";

fn for_service(name: &str) -> String {
    allow(&[json!({"Action": "sts:AssumeRole", "Principal": {"Service": format!("{name}.amazonaws.com")}})])
}

fn holding(name: &str, trust: &str, policy: &str) -> Value {
    let mut live = trusted_by(name, trust);
    live["attached"] = json!([policy]);
    live
}

fn stock() -> Vec<Value> {
    let stack_sets = arn(
        OTHER,
        "aws-service-role/stacksets.cloudformation.amazonaws.com/AWSServiceRoleForCloudFormationStackSetsOrgAdmin",
    );
    vec![
        live_role(ACCOUNT, "api", &[]),
        holding(EXECUTION, &for_service("cloudformation"), ADMIN),
        holding("AWSControlTowerExecution", &trusting(&[OTHER]), ADMIN),
        holding("stacksets-exec-0123456789abcdef0123456789abcdef", &trusting(&[&stack_sets]), ADMIN),
        holding("OrganizationAccountAccessRole", &trusting(&[OTHER]), ADMIN),
    ]
}

/// With the presets that `adopt` prints for those roles.
fn accepted() -> World {
    let mut world = World::new().on_aws();
    world.cloud.open_log();
    world.state("app", &[role(ACCOUNT, "api")]);
    hold(&world, &stock());
    assert_eq!(graded(&world.scan()), ["low unmanaged"]);
    world.aws += &world.run(&["adopt", "--format", "ignore"]).out;
    assert_eq!((world.aws.matches("[[ignore]]").count(), world.kinds().len()), (4, 0), "{}", world.aws);
    world
}

/// As the console's "Create stack" does it, with the mark of the console's session.
fn by_cloudformation(name: &str, parameters: Value) -> Value {
    let mut event = event(name, parameters);
    event["userIdentity"] = json!({"arn": "session", "invokedBy": "cloudformation.amazonaws.com",
        "sessionContext": {"sessionIssuer": {"arn": arn(ACCOUNT, EXECUTION)}}});
    (event["userAgent"], event["sessionCredentialFromConsole"]) =
        ("cloudformation.amazonaws.com".into(), "true".into());
    event
}

fn deploy(world: &World, name: &str) -> Value {
    let trust = for_service("lambda");
    world.cloud.log(by_cloudformation("CreateRole", json!({"roleName": name, "assumeRolePolicyDocument": trust})));
    world.cloud.log(by_cloudformation("AttachRolePolicy", json!({"roleName": name, "policyArn": READ})));
    holding(name, &trust, READ)
}

#[test]
fn a_new_role_is_one_finding_with_its_tool_and_is_imported_only_by_name() {
    let world = World::new().on_aws();
    world.cloud.open_log();
    world.state("app", &[role(ACCOUNT, "api")]);
    hold(&world, &[live_role(ACCOUNT, "api", &[])]);
    world.scan();
    hold(&world, &[live_role(ACCOUNT, "api", &[]), deploy(&world, "one"), deploy(&world, "two")]);
    for _ in 0..2 {
        let findings = &world.scan()["findings"];
        let summaries = each(findings, "summary");
        assert!(
            summaries.len() == 2 && summaries.iter().all(|own| own.contains("by the CDK with ReadOnlyAccess")),
            "{findings:#}"
        );
        assert_eq!(each(&findings[0]["actors"], "client"), ["cloudformation"]);
    }
    let all = world.run(&["adopt"]);
    assert!(all.out.is_empty() && all.err.contains("4 grants that seem to be kept by the CDK"), "{all:?}");
    assert_eq!(world.run(&["adopt", "--member", "role/one"]).out.matches("import {").count(), 2);
}

#[test]
fn a_preset_takes_what_its_tool_makes_later_and_never_a_change_to_a_trust() {
    let world = accepted();
    let mut roles = [stock(), vec![deploy(&world, "fn")]].concat();
    hold(&world, &roles);
    assert_eq!(world.kinds(), [""; 0]);
    let wider = trusting(&[ACCOUNT]);
    for index in [1, 5] {
        let name = roles[index]["arn"].as_str().unwrap().rsplit('/').next().unwrap();
        world
            .cloud
            .log(by_cloudformation("UpdateAssumeRolePolicy", json!({"roleName": name, "policyDocument": wider})));
        roles[index]["trust"] = wider.clone().into();
    }
    hold(&world, &roles);
    assert_eq!(each(&world.scan()["findings"], "summary").iter().filter(|own| own.contains("was changed")).count(), 2);
}

#[test]
fn a_copied_name_is_not_enough() {
    let lookup = "cdk-hnb659fds-lookup-role-111122223333-eu-west-1";
    for (copy, is_there_at_first) in [
        (holding("cdk-other-cfn-exec-role-111122223333-eu-west-1", &for_service("cloudformation"), ADMIN), false),
        (holding("cdk-other-cfn-exec-role-111122223333-eu-west-1", &trusting(&[ACCOUNT]), ADMIN), true),
        (holding("AWSCloudFormationStackSetExecutionRole", &trusting(&["777788889999"]), ADMIN), true),
        (holding(lookup, &trusting(&[ACCOUNT]), ADMIN), true),
    ] {
        let world = accepted();
        if is_there_at_first {
            world.write("flapwatch.db", "");
        }
        hold(&world, &[stock(), vec![copy.clone()]].concat());
        assert!(each(&world.scan()["findings"][0]["grants"], "role").contains(&ADMIN.into()), "{copy}");
    }
}

#[test]
fn the_filter_takes_a_roles_path_and_tags() {
    let mut world = World::new().on_aws();
    world.state("app", &[role(ACCOUNT, "api")]);
    let mut tagged = live_role(ACCOUNT, "tagged", &[]);
    tagged["tags"] = json!({"team": "payments"});
    hold(&world, &[live_role(ACCOUNT, "api", &[]), live_role(ACCOUNT, "sandbox/play", &[]), tagged]);
    world.aws += "[[ignore]]\nmatch.path = '/sandbox/*'\n";
    assert_eq!(each(&world.scan()["findings"][0]["grants"], "member"), ["role/tagged"]);
    for (tag, count) in [("team", 1), ("Team=pay*", 1), ("team=ops", 0)] {
        assert_eq!(
            each(&world.run(&["grants", "--tag", tag, "--format", "json"]).json()["grants"], "role").len(),
            count,
            "{tag}"
        );
    }
    world.aws += "[[ignore]]\nmatch.tag = 'team=payments'\n";
    assert_eq!(world.kinds(), [""; 0]);
    world.aws += "[[ignore]]\nreason = 'all'\n";
    assert!(world.run(&["scan"]).err.contains("needs `match` or `preset`"));
}

#[test]
fn a_copied_user_agent_is_not_enough() {
    let world = accepted();
    let trust = for_service("lambda");
    let mut made = event("CreateRole", json!({"roleName": "fn", "assumeRolePolicyDocument": trust}));
    made["userAgent"] = "cloudformation.amazonaws.com".into();
    world.cloud.log(made);
    hold(&world, &[stock(), vec![trusted_by("fn", &trust)]].concat());
    let finding = &world.scan()["findings"][0];
    assert_eq!((&finding["actors"][0]["client"], &finding["grants"][0]["preset"]), (&json!("other"), &Value::Null));
}
