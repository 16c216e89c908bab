//! Against moto, a stand-in for AWS that others wrote.

use std::process::Command;

use serde_json::{Value, json};

use crate::documents::graded;
use crate::support::{Process, RUNTIME, World, each, eventually, free_port, installed, resource, write_plan};

const ACCOUNT: &str = "123456789012";

struct Moto {
    url: String,
    _process: Process,
}

impl Moto {
    fn start() -> (Self, World) {
        let port = free_port();
        let process =
            Process::start(Command::new("moto_server").args(["--host", "127.0.0.1", "--port", &port.to_string()]));
        eventually("moto listens", || std::net::TcpStream::connect(("127.0.0.1", port)).ok());
        let (url, mut world) = (format!("http://127.0.0.1:{port}"), World::new().on_aws());
        world.env.push(("AWS_ENDPOINT_URL", url.clone()));
        world.aws += "audit = false";
        (Self { url, _process: process }, world)
    }

    /// It goes by the service that a request claims to be signed for.
    fn send(&self, method: &str, service: &str, path: &str, header: (&str, &str), body: String) -> String {
        let signature =
            format!("AWS4-HMAC-SHA256 Credential=test/20260101/us-east-1/{service}/aws4_request, Signature=0");
        let client = reqwest::Client::builder().no_proxy().build().unwrap();
        let request =
            client.request(method.parse().unwrap(), format!("{}{path}", self.url)).header("authorization", signature);
        let answer = RUNTIME.block_on(async { request.header(header.0, header.1).body(body).send().await }).unwrap();
        let (status, text) = (answer.status(), RUNTIME.block_on(answer.text()).unwrap());
        assert!(status.is_success(), "{text}");
        text
    }

    fn iam(&self, action: &str, fields: &[(&str, &str)]) -> String {
        let form =
            serde_urlencoded::to_string([&[("Action", action), ("Version", "2010-05-08")], fields].concat()).unwrap();
        self.send("POST", "iam", "/", ("content-type", "application/x-www-form-urlencoded"), form)
    }

    fn put(&self, path: &str, body: String) {
        self.send("PUT", "s3", path, ("content-type", "application/json"), body);
    }

    fn dynamodb(&self, action: &str, request: Value) {
        self.send(
            "POST",
            "dynamodb",
            "/",
            ("x-amz-target", &format!("DynamoDB_20120810.{action}")),
            request.to_string(),
        );
    }
}

fn document(mut statement: Value) -> String {
    statement["Effect"] = "Allow".into();
    json!({"Version": "2012-10-17", "Statement": [statement]}).to_string()
}

#[test]
fn a_detach_a_new_policy_version_and_a_changed_trust_policy_are_each_found() {
    if !installed("moto_server") {
        return;
    }
    let (moto, world) = Moto::start();
    let trusting = |who: Value| document(json!({"Action": "sts:AssumeRole", "Principal": who}));
    let allowing = |action| document(json!({"Action": action, "Resource": "*"}));
    let (trust, reads) = (trusting(json!({"Service": "lambda.amazonaws.com"})), allowing("s3:GetObject"));
    let policy = format!("arn:aws:iam::{ACCOUNT}:policy/reads");
    moto.iam("CreateRole", &[("RoleName", "Api"), ("AssumeRolePolicyDocument", &trust)]);
    moto.iam("CreatePolicy", &[("PolicyName", "reads"), ("PolicyDocument", &reads)]);
    moto.iam("AttachRolePolicy", &[("RoleName", "Api"), ("PolicyArn", &policy)]);
    moto.iam("CreateUser", &[("UserName", "ci")]);
    moto.iam("CreateGroup", &[("GroupName", "Builders")]);
    moto.iam("AddUserToGroup", &[("UserName", "ci"), ("GroupName", "Builders")]);
    moto.iam("PutUserPolicy", &[("UserName", "ci"), ("PolicyName", "own"), ("PolicyDocument", &reads)]);
    moto.put("/logs", String::new());
    moto.put("/logs?policy", trust.clone());
    world.state(
        "app",
        &[
            resource("aws_iam_role", "api", json!({"name": "Api", "assume_role_policy": trust})),
            resource("aws_iam_policy", "reads", json!({"name": "reads", "arn": policy, "policy": reads})),
            resource("aws_iam_role_policy_attachment", "reads", json!({"role": "Api", "policy_arn": policy})),
            resource("aws_iam_user_group_membership", "ci", json!({"user": "ci", "groups": ["Builders"]})),
            resource("aws_iam_user_policy", "own", json!({"user": "ci", "name": "own", "policy": reads})),
            resource("aws_s3_bucket_policy", "logs", json!({"bucket": "logs", "policy": trust})),
        ],
    );
    let report = world.scan();
    assert_eq!((&report["findings"], &report["errors"]), (&json!([]), &json!([])));
    assert_eq!(
        each(&report["not_checked"], "what"),
        ["`managed_policy_arns` of aws_iam_role in state app", "states with no `source`"]
    );
    let is_told = |words: &str| assert!(each(&world.scan()["findings"], "summary").concat().contains(words), "{words}");

    moto.iam("DetachRolePolicy", &[("RoleName", "Api"), ("PolicyArn", &policy)]);
    is_told(&format!("role/Api lacks reads on account {ACCOUNT}"));
    moto.iam(
        "CreatePolicyVersion",
        &[("PolicyArn", &policy), ("PolicyDocument", &allowing("s3:*")), ("SetAsDefault", "true")],
    );
    is_told("has gained “Allow s3:* on *”");
    let wider = trusting(json!({"Service": "lambda.amazonaws.com", "AWS": "arn:aws:iam::999999999999:root"}));
    moto.iam("UpdateAssumeRolePolicy", &[("RoleName", "Api"), ("PolicyDocument", &wider)]);
    is_told("has gained “Allow sts:AssumeRole for 999999999999”");
    let report = world.scan();
    let mut grades = graded(&report);
    grades.sort();
    assert_eq!(grades, ["high unexpected", "medium missing", "medium unexpected"], "{report:#}");
    let holds = world.run(&["grants", "--member", "999999999999", "--format", "json"]).json();
    assert_eq!(each(&holds["grants"], "role"), ["trust/Api"]);
}

/// moto keeps a deleted role's ARN in a document, so the test puts in the unique id as IAM does.
#[test]
fn a_role_that_is_made_again_is_foreseen_and_then_one_deleted_principal() {
    if !installed("moto_server") {
        return;
    }
    let (moto, world) = Moto::start();
    let trusting = |who: &str| document(json!({"Action": "sts:AssumeRole", "Principal": {"AWS": who}}));
    let (own, ci_arn) = (trusting(ACCOUNT), format!("arn:aws:iam::{ACCOUNT}:role/ci"));
    let create = |name: &str, trust: &str| {
        let answer = moto.iam("CreateRole", &[("RoleName", name), ("AssumeRolePolicyDocument", trust)]);
        let id = answer.split("RoleId>").nth(1).unwrap().trim_end_matches("</").to_owned();
        let arn = format!("arn:aws:iam::{ACCOUNT}:role/{name}");
        (
            resource(
                "aws_iam_role",
                name,
                json!({"name": name, "arn": arn, "unique_id": id, "assume_role_policy": trust}),
            ),
            id,
        )
    };
    let (ci, old_id) = create("ci", &own);
    world.state("app", std::slice::from_ref(&ci));
    world.state("prod", &[create("deploy", &trusting(&ci_arn)).0]);
    assert_eq!(world.kinds(), [""; 0]);
    write_plan(&world, std::slice::from_ref(&ci), &[(ci.clone(), "delete create")]);
    let checked = world.run(&["check", "app/plan.json", "--as", "app", "--format", "json"]).json();
    assert_eq!(each(&checked["findings"], "cause"), ["principal_replaced"]);

    moto.iam("DeleteRole", &[("RoleName", "ci")]);
    moto.iam("UpdateAssumeRolePolicy", &[("RoleName", "deploy"), ("PolicyDocument", &trusting(&old_id))]);
    world.state("app", &[create("ci", &own).0]);
    let report = world.scan();
    assert_eq!(graded(&report), ["medium deleted_principal"]);
    assert!(each(&report["findings"], "summary")[0].contains(&ci_arn));
    assert!(report["findings"][0]["fix"]["summary"].to_string().contains("State app has made it again, so apply prod"));
}

#[test]
fn a_lock_in_dynamodb_holds_back_the_verdict() {
    if !installed("moto_server") {
        return;
    }
    let (moto, mut world) = Moto::start();
    world.states = Some("[[state]]\nname = 'app'\nurl = 's3://states/app.tfstate'\ndynamodb_table = 'locks'".into());
    moto.put("/states", String::new());
    moto.put("/states/app.tfstate", world.state_text("app", &[]));
    let (schema, types) = (
        json!([{"AttributeName": "LockID", "KeyType": "HASH"}]),
        json!([{"AttributeName": "LockID", "AttributeType": "S"}]),
    );
    let table = json!({"TableName": "locks", "BillingMode": "PAY_PER_REQUEST", "KeySchema": schema, "AttributeDefinitions": types});
    moto.dynamodb("CreateTable", table);
    assert_eq!(world.run(&["scan"]).code, 0);
    let info = json!({"Operation": "OperationTypeApply", "Created": chrono::Utc::now()}).to_string();
    moto.dynamodb(
        "PutItem",
        json!({"TableName": "locks", "Item": {"LockID": {"S": "states/app.tfstate"}, "Info": {"S": info}}}),
    );
    moto.put("/states/app.tfstate", world.state_text("app", &[]));
    assert_eq!(world.scan()["withheld"], json!(["app"]));
}

#[test]
fn identity_center_is_followed_through_a_group_and_a_role_loses_what_its_policy_does() {
    if !installed("moto_server") {
        return;
    }
    let (moto, mut world) = Moto::start();
    world.aws += &format!("\naccounts = ['{ACCOUNT}']\nidentity_center_region = 'us-east-1'");
    let call = |service: &str, action: &str, request: Value| -> Value {
        let target = format!("{}.{action}", if service == "sso" { "SWBExternalService" } else { "AWSIdentityStore" });
        serde_json::from_str(&moto.send("POST", service, "/", ("x-amz-target", &target), request.to_string()))
            .unwrap_or_default()
    };
    let instance = &call("sso", "ListInstances", json!({}))["Instances"][0];
    let (arn, store) = (&instance["InstanceArn"], &instance["IdentityStoreId"]);
    let set = &call("sso", "CreatePermissionSet", json!({"InstanceArn": arn, "Name": "Admin"}))["PermissionSet"]["PermissionSetArn"];
    let group =
        &call("identitystore", "CreateGroup", json!({"IdentityStoreId": store, "DisplayName": "Admins"}))["GroupId"];
    let name = json!({"GivenName": "Sam", "FamilyName": "Example"});
    let user = json!({"IdentityStoreId": store, "UserName": "sam", "DisplayName": "Sam", "Name": name});
    let user = &call("identitystore", "CreateUser", user)["UserId"];
    let mut target =
        json!({"InstanceArn": arn, "PermissionSetArn": set, "TargetId": ACCOUNT, "TargetType": "AWS_ACCOUNT"});
    call("sso", "ProvisionPermissionSet", target.clone());
    (target["PrincipalType"], target["PrincipalId"]) = ("GROUP".into(), group.clone());
    call("sso", "CreateAccountAssignment", target);
    let allowing = |actions: &[&str]| document(json!({"Action": actions, "Resource": "*"}));
    let policy = format!("arn:aws:iam::{ACCOUNT}:policy/deploy");
    moto.iam(
        "CreatePolicy",
        &[("PolicyName", "deploy"), ("PolicyDocument", &allowing(&["ecs:ListTasks", "ecs:UpdateService"]))],
    );
    moto.iam("CreateUser", &[("UserName", "deploy")]);
    moto.iam("AttachUserPolicy", &[("UserName", "deploy"), ("PolicyArn", &policy)]);
    world.scan();

    let membership = json!({"IdentityStoreId": store, "GroupId": group, "MemberId": {"UserId": user}});
    let id = &call("identitystore", "CreateGroupMembership", membership)["MembershipId"];
    world.scan();
    call("identitystore", "DeleteGroupMembership", json!({"IdentityStoreId": store, "MembershipId": id}));
    let narrower = allowing(&["ecs:ListTasks"]);
    moto.iam("CreatePolicyVersion", &[("PolicyArn", &policy), ("PolicyDocument", &narrower), ("SetAsDefault", "true")]);
    world.scan();

    let answer = world
        .run(&["grants", "--effective", "--project", ACCOUNT, "--member", "sam", "--since", "1h", "--format", "json"])
        .json();
    assert_eq!(each(&answer["grants"], "role_name"), ["Admin"], "{answer}");
    assert_eq!(answer["grants"][0]["via"][1]["member_name"], "Admins");
    let why = world.run(&["why", "sam"]).out;
    assert!(why.contains("sam (Identity Center user) lost Admin through Admins (Identity Center group)"), "{why}");
    let why = world.run(&["why", "user/deploy"]).out;
    assert!(
        why.contains("lost “") && why.contains("ecs:UpdateService") && why.contains("its permissions were edited"),
        "{why}"
    );
}
