//! AWS: accounts, documents, CloudTrail, faults and fixes. `recordings` has the fights that were recorded.

use serde_json::{Value, json};

use crate::support::aws::{ACCOUNT, error, form, signed_for};
use crate::support::{Daemon, Reply, World, each, eventually, resource, write_plan};

pub const OTHER: &str = "444455556666";
pub const READ: &str = "arn:aws:iam::aws:policy/ReadOnlyAccess";
pub const ADMIN: &str = "arn:aws:iam::aws:policy/AdministratorAccess";

pub fn trusting(principals: &[&str]) -> String {
    json!({"Statement": {"Effect": "Allow", "Action": "sts:AssumeRole", "Principal": {"AWS": principals}}}).to_string()
}

pub fn arn(account: &str, name: &str) -> String {
    format!("arn:aws:iam::{account}:role/{name}")
}

pub fn role(account: &str, name: &str) -> Value {
    let attributes = json!({"name": name, "arn": arn(account, name), "assume_role_policy": trusting(&[ACCOUNT])});
    resource("aws_iam_role", name, attributes)
}

fn attachment(name: &str, role: &str, policy: &str) -> Value {
    resource("aws_iam_role_policy_attachment", name, json!({"role": role, "policy_arn": policy}))
}

fn owner(roles: &[&str]) -> Value {
    resource("aws_iam_policy_attachment", "all", json!({"name": "all", "roles": roles, "policy_arn": READ}))
}

pub fn live_role(account: &str, name: &str, attached: &[&str]) -> Value {
    json!({"kind": "Role", "arn": arn(account, name), "trust": trusting(&[ACCOUNT]), "attached": attached})
}

pub fn hold(world: &World, roles: &[Value]) {
    let key = |role: &Value| role["arn"].as_str().unwrap().split_once("::").unwrap().1.to_owned();
    let entities: serde_json::Map<_, _> = roles.iter().map(|role| (key(role), role.clone())).collect();
    world.cloud.load(json!({"aws": {"entities": entities}}));
}

fn calls(world: &World, service: &str) -> Vec<crate::support::Request> {
    world
        .cloud
        .server
        .requests()
        .into_iter()
        .filter(|call| signed_for(call).is_some_and(|[.., own]| own == service))
        .collect()
}

fn gaps(report: &Value) -> String {
    report["not_checked"].to_string()
}

#[test]
fn without_credentials_it_says_what_it_needs_and_makes_no_call_to_a_metadata_address() {
    for profile in
        ["", "[default]\nrole_arn = arn:aws:iam::111122223333:role/r\ncredential_source = Ec2InstanceMetadata"]
    {
        let mut world = World::new();
        let url = world.cloud.server.url.clone();
        let addresses = ["AWS_EC2_METADATA_SERVICE_ENDPOINT", "AWS_CONTAINER_CREDENTIALS_FULL_URI", "AWS_ENDPOINT_URL"];
        world.env.extend(addresses.map(|name| (name, url.clone())));
        world.write(".aws/config", profile);
        world.state("app", &[role(ACCOUNT, "api"), attachment("read", "api", READ)]);
        world.state("bare", &[attachment("read", "worker", READ)]);
        let run = world.run(&["scan", "--format", "json"]);
        assert!(
            run.code == 1 && run.json()["errors"].to_string().contains("iam:GetAccountAuthorizationDetails"),
            "{run:?}"
        );
        assert!(world.cloud.server.requests().is_empty());
    }
}

#[test]
fn a_read_is_an_error_once_it_has_succeeded_or_the_config_names_the_account() {
    let mut world = World::new().on_aws();
    world.aws = format!("[aws]\naccounts = ['{OTHER}']");
    world.state("app", &[role(ACCOUNT, "api"), attachment("read", "api", READ)]);
    hold(&world, &[live_role(ACCOUNT, "api", &[READ]), live_role(ACCOUNT, "zed", &[])]);
    let report = world.scan();
    assert!(each(&report["errors"], "message")[0].contains("set `assume_role`"), "{report}");
    // The first page, which has the role, is not taken for the whole account.
    hold(&world, &[live_role(ACCOUNT, "api", &[]), live_role(ACCOUNT, "zed", &[])]);
    let echo = "the request was own-secret";
    world
        .cloud
        .intercept(move |call| form(call).contains_key("Marker").then(|| error(403, "SignatureDoesNotMatch", echo)));
    let report = world.scan();
    assert_eq!(
        (each(&report["findings"], "kind"), each(&report["errors"], "source").len()),
        (vec!["unmanaged".into()], 2)
    );
    assert!(!format!("{report}{}", world.database_text()).contains("own-secret"));
}

#[test]
fn throttling_is_a_400_with_a_code() {
    let (world, mut left) = (World::new().on_aws(), 1);
    world.state("app", &[role(ACCOUNT, "api"), attachment("read", "api", READ)]);
    hold(&world, &[live_role(ACCOUNT, "api", &[])]);
    world.cloud.intercept(move |call| {
        (call.body.contains("AuthorizationDetails") && std::mem::take(&mut left) > 0)
            .then(|| error(400, "Throttling", ""))
    });
    assert_eq!(world.kinds(), ["missing"]);
}

#[test]
fn an_account_that_nothing_tells_is_flapwatchs_own_only_while_no_state_shows_another() {
    let mut world = World::new().on_aws();
    hold(&world, &[live_role(ACCOUNT, "api", &[READ]), live_role(ACCOUNT, "worker", &[READ])]);
    world.state("base", &[role(ACCOUNT, "api"), role(ACCOUNT, "worker"), owner(&["api"])]);
    world.state("bare", &[attachment("read", "worker", READ)]);
    let report = world.scan();
    assert_eq!(each(&report["findings"], "kind"), ["conflict"]);
    assert!(each(&report["findings"], "caveat")[0].contains("flapwatch's own credentials"));

    let elsewhere =
        resource("aws_lambda_function", "f", json!({"arn": format!("arn:aws:lambda:eu-west-1:{OTHER}:function:f")}));
    world.state("other", &[elsewhere]);
    assert!(gaps(&world.scan()).contains("nothing tells which account"));

    world.states = Some(format!("[[state]]\nurl = 'bare/terraform.tfstate'\naws_account = '{OTHER}'"));
    assert!(each(&world.scan()["findings"], "scope").contains(&format!("arn:aws:iam::{OTHER}:root")));
}

#[test]
fn two_providers_that_show_no_account_are_not_taken_for_one() {
    let world = World::new().on_aws();
    let (mut aliased, mut for_each) = (attachment("read", "worker", READ), attachment("read", "worker", READ));
    aliased["provider"] = r#"provider["registry.terraform.io/hashicorp/aws"].prod"#.into();
    for_each["instances"][0]["provider"] = r#"provider["registry.opentofu.org/hashicorp/aws"].each["prod"]"#.into();
    for other in [aliased, for_each] {
        world.state("app", &[owner(&["api"]), other]);
        let report = world.scan();
        assert!(report["findings"] == json!([]) && gaps(&report).contains("several configurations"), "{report}");
    }
}

#[test]
fn names_ignore_letter_case_and_only_its_path_makes_a_role_awss_own() {
    let world = World::new().on_aws();
    world.state("app", &[role(ACCOUNT, "Api"), attachment("read", "API", READ)]);
    let mut roles = vec![live_role(ACCOUNT, "Api", &[READ])];
    hold(&world, &roles);
    assert_eq!(world.kinds(), [""; 0]);
    let names = [
        "aws-reserved/sso.amazonaws.com/AWSReservedSSO_a",
        "aws-service-role/ecs/AWSServiceRoleForECS",
        "AWSReservedSSO_b",
    ];
    roles.extend(names.map(|name| live_role(ACCOUNT, name, &[ADMIN])));
    hold(&world, &roles);
    let findings = &world.scan()["findings"];
    assert_eq!(each(findings, "severity"), ["high"]);
    assert!(each(findings, "summary").iter().all(|summary| summary.contains("role/AWSReservedSSO_b")), "{findings}");
}

#[test]
fn a_widened_trust_policy_names_whom_it_lets_in_and_a_broken_one_costs_only_itself() {
    let world = World::new().on_aws();
    let mut broken = role(ACCOUNT, "odd");
    broken["instances"][0]["attributes"]["assume_role_policy"] = "{not json".into();
    world.state("app", &[role(ACCOUNT, "api"), broken]);
    let mut api = live_role(ACCOUNT, "api", &[]);
    api["trust"] = trusting(&[&format!("arn:aws:iam::{ACCOUNT}:root")]).into();
    hold(&world, std::slice::from_ref(&api));
    let report = world.scan();
    assert!(report["findings"] == json!([]) && gaps(&report).contains("aws_iam_role.odd"), "{report}");
    api["trust"] = trusting(&[ACCOUNT, &arn(OTHER, "stranger")]).into();
    hold(&world, &[api]);
    let mut summaries = each(&world.scan()["findings"], "summary");
    summaries.sort();
    insta::assert_snapshot!(summaries.join("\n"));
}

#[test]
fn cloudtrail_names_the_role_and_the_session_and_counts_only_what_changed_something() {
    let world = World::new().on_aws();
    world.cloud.open_log();
    world.state("app", &[role(ACCOUNT, "api"), attachment("read", "api", READ)]);
    hold(&world, &[live_role(ACCOUNT, "api", &[READ])]);
    world.scan();
    let identity = json!({"arn": format!("arn:aws:sts::{ACCOUNT}:assumed-role/admin/kim"),
        "sessionContext": {"sessionIssuer": {"arn": arn(ACCOUNT, "admin")}}});
    let event = |id: usize, name: &str, failure: Option<&str>| {
        json!({"eventID": format!("{}", 9999 - id), "eventSource": "iam.amazonaws.com", "eventName": name, "errorCode": failure,
            "recipientAccountId": ACCOUNT, "userIdentity": identity, "userAgent": "aws-cli/2.15",
            "requestParameters": {"roleName": "API", "policyArn": READ}})
    };
    let names = ["DetachRolePolicy", "AttachRolePolicy", "AttachRolePolicy", "DetachRolePolicy"];
    names.iter().enumerate().for_each(|(id, name)| world.cloud.log(event(id, name, None)));
    world.cloud.log(event(4, "AttachRolePolicy", Some("AccessDenied")));
    hold(&world, &[live_role(ACCOUNT, "api", &[])]);
    let finding = &world.scan()["findings"][0];
    assert_eq!((&finding["grants"][0]["adds"], &finding["grants"][0]["removes"]), (&json!(1), &json!(2)), "{finding}");
    assert_eq!(finding["actors"], json!([{"principal": arn(ACCOUNT, "admin"), "via": "kim", "client": "cli"}]));
}

#[test]
fn a_trail_full_of_reads_is_searched_by_the_names_of_writes() {
    let world = World::new().on_aws();
    world.state("app", &[role(ACCOUNT, "api"), attachment("read", "api", READ)]);
    hold(&world, &[live_role(ACCOUNT, "api", &[])]);
    world.cloud.log(json!({"eventID": "1", "eventSource": "iam.amazonaws.com", "eventName": "DetachRolePolicy",
        "recipientAccountId": ACCOUNT, "userIdentity": {"arn": "kim"}, "requestParameters": {"roleName": "api", "policyArn": READ}}));
    let endless = json!({"Events": [], "NextToken": "more"});
    world.cloud.intercept(move |call| call.body.contains("EventSource").then(|| Reply::new(200, &endless)));
    assert_eq!(each(&world.scan()["findings"][0]["actors"], "principal"), ["kim"]);
}

#[test]
fn the_organizations_active_accounts_are_read_through_the_role() {
    let mut world = World::new().on_aws();
    world.aws += "organization = true\naudit = false";
    hold(&world, &[live_role(OTHER, "api", &[])]);
    let accounts =
        json!({"Accounts": [{"Id": OTHER, "State": "ACTIVE"}, {"Id": "777788889999", "Status": "SUSPENDED"}]});
    world.cloud.intercept(move |call| {
        call.header("x-amz-target").ends_with("ListAccounts").then(|| Reply::new(200, &accounts))
    });
    assert_eq!(each(&world.scan()["findings"], "scope"), [format!("arn:aws:iam::{OTHER}:root")]);
    let assumed: Vec<_> = calls(&world, "sts").iter().filter_map(|call| form(call).remove("RoleArn")).collect();
    assert_eq!(assumed, [arn(OTHER, "flapwatch")]);
}

#[test]
fn a_bucket_is_read_in_its_own_account_and_region() {
    let world = World::new().on_aws();
    let mut policy =
        resource("aws_s3_bucket_policy", "logs", json!({"bucket": "logs", "policy": trusting(&[ACCOUNT])}));
    policy["instances"][0]["identity"] = json!({"account_id": OTHER});
    world.state("app", &[policy]);
    world.cloud.intercept(|call| match signed_for(call)? {
        [OTHER, "eu-north-1", "s3"] => None,
        [.., "s3"] => Some(error(301, "PermanentRedirect", "").with("x-amz-bucket-region", "eu-north-1")),
        _ => None,
    });
    assert_eq!(world.kinds(), ["missing"]);
}

#[test]
fn a_checked_plan_does_not_change_where_a_daemon_reads_a_bucket() {
    let world = World::for_daemon().on_aws();
    let policy_in = |account: Option<&str>| {
        let mut policy =
            resource("aws_s3_bucket_policy", "logs", json!({"bucket": "logs", "policy": trusting(&[ACCOUNT])}));
        policy["instances"][0]["identity"] = json!({"account_id": account});
        policy
    };
    world.state("app", &[policy_in(None)]);
    let daemon = Daemon::start(&world);
    daemon.catch_up();
    let role = resource("aws_iam_role", "ci", json!({"name": "ci", "arn": format!("arn:aws:iam::{OTHER}:role/ci")}));
    write_plan(&world, std::slice::from_ref(&role), &[(role.clone(), "no-op"), (policy_in(Some(OTHER)), "create")]);
    world.run(&["check", "app/plan.json", "--as", "new", "--server", &daemon.url]);
    let readers = || {
        let requests = world.cloud.server.requests();
        let signed = requests.iter().filter_map(signed_for).filter(|[.., service]| *service == "s3");
        Vec::from_iter(signed.map(|[key, ..]| key.to_owned()))
    };
    let so_far = readers().len();
    daemon.catch_up();
    assert!(readers().len() > so_far && !readers()[so_far..].contains(&OTHER.into()), "{:?}", readers());
}

#[test]
fn govcloud_has_its_own_scopes_and_region() {
    let mut world = World::new().on_aws();
    world.env.push(("AWS_REGION", "us-gov-east-1".into()));
    world.state(
        "app",
        &[resource("aws_iam_user_group_membership", "ci", json!({"user": "ci", "groups": ["builders"]}))],
    );
    assert_eq!(each(&world.scan()["findings"], "scope"), [format!("arn:aws-us-gov:iam::{ACCOUNT}:root")]);
    assert_eq!(signed_for(&calls(&world, "iam")[0]).unwrap()[1], "us-gov-west-1");
}

#[test]
fn a_resources_policy_is_one_scope_however_it_is_named() {
    let world = World::new();
    let named = |service: &str, name: &str| format!("arn:aws:{service}:eu-west-1:{ACCOUNT}:{name}");
    let queue = format!("https://sqs.eu-west-1.amazonaws.com/{ACCOUNT}/jobs");
    let pairs = [
        (("aws_sqs_queue", "arn", named("sqs", "jobs")), ("aws_sqs_queue_policy", "queue_url", queue)),
        (("aws_kms_key", "arn", named("kms", "key/k")), ("aws_kms_key_policy", "key_id", "k".into())),
        (("aws_sns_topic", "arn", named("sns", "news")), ("aws_sns_topic_policy", "arn", named("sns", "news"))),
    ];
    let (mut resources, mut code) = (vec![resource("aws_lakeformation_permissions", "a", json!({}))], String::new());
    for (one, other) in pairs {
        for ((r#type, key, value), who) in [(one, ACCOUNT), (other, OTHER)] {
            resources.push(resource(r#type, "a", json!({key: value, "policy": trusting(&[who])})));
            code += &format!("resource \"{type}\" \"a\" {{\n  policy = file(\"policy.json\")\n}}\n");
        }
    }
    world.state("app", &resources);
    world.write("app/main.tf", code);
    let report = world.scan();
    assert_eq!(each(&report["findings"], "cause"), ["document_vs_document"; 3]);
    assert!(gaps(&report).contains("aws_lakeformation_permissions") && gaps(&report).contains("aws_kms_key_policy"));
}

#[test]
fn an_owner_of_inline_names_fights_only_a_name_that_it_lacks() {
    let world = World::new();
    let inline = |name| {
        resource("aws_iam_role_policy", name, json!({"name": name, "role": "api", "policy": trusting(&[OTHER])}))
    };
    let names =
        resource("aws_iam_role_policies_exclusive", "api", json!({"role_name": "api", "policy_names": ["kept"]}));
    world.state("app", &[role(ACCOUNT, "api"), names, inline("kept"), inline("lost")]);
    let findings = &world.scan()["findings"];
    assert_eq!(
        (each(findings, "cause"), each(&findings[0]["grants"], "role")),
        (vec!["exclusive_vs_member".into()], vec!["inline/lost".into()])
    );
}

#[test]
fn fixes_forget_and_never_destroy() {
    let cases =
        ["policy-attachment", "managed-policy-arns", "group-membership", "inline-policy-twice", "bucket-policy-twice"];
    let shown = cases.map(|case| {
        let (world, case) = (World::new().on_aws(), format!("aws-{case}"));
        world.show(&case, 4);
        let id = each(&world.scan()["findings"], "id").remove(0);
        world.run(&["fix", &id]).out
    });
    insta::assert_snapshot!(shown.join("\n"));
}

#[test]
fn a_fight_over_a_document_ends_when_one_writer_is_left() {
    let world = World::new();
    let policy =
        |who: &[&str]| resource("aws_s3_bucket_policy", "logs", json!({"bucket": "logs", "policy": trusting(who)}));
    world.state("a", &[policy(&[ACCOUNT])]);
    world.state("b", &[policy(&[OTHER])]);
    assert_eq!(world.kinds(), ["conflict"]);
    world.state("a", &[policy(&[ACCOUNT, OTHER])]);
    world.state("b", &[]);
    assert_eq!(world.kinds(), [""; 0]);
}

#[test]
fn doctor_says_what_to_allow() {
    let world = World::new().on_aws();
    world.state("app", &[role(ACCOUNT, "api")]);
    let run = world.run(&["doctor"]);
    assert!(run.code == 0 && run.out.contains("user/reader") && run.out.contains("cloudtrail:LookupEvents"), "{run:?}");
}

#[test]
fn the_demo_has_a_story_of_its_own() {
    let world = World::new();
    let daemon = Daemon::start_as(&world, "demo aws");
    eventually("the replay ends", || daemon.log().contains("Ctrl-C").then_some(()));
    assert_eq!(each(&daemon.get(&format!("/drift?project={ACCOUNT}"))["findings"], "kind"), ["oscillation"]);
    assert!(world.cloud.server.requests().is_empty());
    daemon.stop();
}
