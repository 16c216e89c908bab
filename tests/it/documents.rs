//! AWS's documents by what they allow, and the principals in them.

use serde_json::{Value, json};

use crate::aws::{OTHER, READ, arn, hold, live_role, role, trusting};
use crate::support::aws::{ACCOUNT, error, form, signed_for};
use crate::support::{Daemon, World, each, resource, write_plan};

const OLD_ID: &str = "AROAB45D84D884CCC2A1F";

pub fn allow(statements: &[Value]) -> String {
    let mut statements = statements.to_vec();
    statements.iter_mut().filter(|own| own["Effect"].is_null()).for_each(|own| own["Effect"] = "Allow".into());
    json!({"Statement": statements}).to_string()
}

pub fn trusted_by(name: &str, trust: &str) -> Value {
    let mut live = live_role(ACCOUNT, name, &[]);
    live["trust"] = trust.into();
    live
}

pub fn event(name: &str, parameters: Value) -> Value {
    static NEXT: std::sync::atomic::AtomicUsize = std::sync::atomic::AtomicUsize::new(0);
    let id = NEXT.fetch_add(1, std::sync::atomic::Ordering::Relaxed).to_string();
    json!({"eventID": id, "eventSource": "iam.amazonaws.com", "eventName": name, "recipientAccountId": ACCOUNT,
        "userIdentity": {"arn": format!("arn:aws:iam::{ACCOUNT}:user/kim")}, "userAgent": "aws-cli/2", "requestParameters": parameters})
}

pub fn declaring(trust: &str) -> Value {
    resource("aws_iam_role", "api", json!({"name": "api", "arn": arn(ACCOUNT, "api"), "assume_role_policy": trust}))
}

/// The role `api` with this trust policy, in the state and in the cloud, after a first scan.
fn settled(trust: &str) -> World {
    let world = World::new().on_aws();
    world.cloud.open_log();
    world.state("app", &[declaring(trust)]);
    hold(&world, &[trusted_by("api", trust)]);
    assert_eq!(world.kinds(), [""; 0]);
    world
}

pub fn graded(report: &Value) -> Vec<String> {
    let all = each(&report["findings"], "severity").into_iter().zip(each(&report["findings"], "kind"));
    all.map(|(severity, kind)| format!("{severity} {kind}")).collect()
}

fn ask(world: &World, question: &[&str]) -> Value {
    world.run(&[question, &["--format", "json"]].concat()).json()
}

fn bucket(world: &World, policy: &str) {
    world.cloud.load(json!({"aws": {"buckets": {"logs": policy}}}));
}

#[test]
fn one_more_account_is_one_finding_and_nobodys_loss() {
    let world = settled(&trusting(&[ACCOUNT]));
    hold(&world, &[trusted_by("api", &trusting(&[ACCOUNT, OTHER]))]);
    let report = world.scan();
    assert_eq!(graded(&report), ["high unexpected"]);
    assert_eq!(report["findings"][0]["grants"][0]["lets_in"], json!([format!("account/{OTHER}")]));
    for member in [ACCOUNT, "role/api"] {
        assert_eq!(ask(&world, &["why", member])["lost"], json!([]), "{member}");
    }
    let why = ask(&world, &["why", &format!("arn:aws:iam::{OTHER}:root")]);
    assert_eq!(
        (each(&why["holds"], "role"), each(&why["findings"], "kind")),
        (vec!["trust/api".into()], vec!["unexpected".into()])
    );
    assert_eq!(why["holds"][0]["unmanaged"], true);
    let first = &ask(&world, &["grants", "--member", ACCOUNT, "--since", "1d"])["grants"];
    assert_eq!(
        (each(first, "role").len(), &first[0]["added"], &first[0]["unmanaged"]),
        (1, &Value::Null, &json!(false))
    );
    assert_eq!(each(&ask(&world, &["changes"])["changes"], "action"), ["added"; 2]);

    hold(&world, &[trusted_by("api", &trusting(&[ACCOUNT]))]);
    assert_eq!(world.kinds(), [""; 0]);
    assert_eq!(each(&ask(&world, &["why", OTHER])["lost"], "role"), ["trust/api"]);
}

#[test]
fn the_page_names_whom_an_edit_locks_out_and_nobody_else() {
    let (world, ci) = (World::for_daemon().on_aws(), arn(ACCOUNT, "ci"));
    world.state("app", &[declaring(&trusting(&[&ci]))]);
    hold(&world, &[trusted_by("api", &trusting(&[&ci, ACCOUNT]))]);
    let daemon = Daemon::start(&world);
    let page = || {
        daemon.catch_up();
        let id = each(&daemon.get("/drift")["findings"], "id");
        assert_eq!(id.len(), 1);
        daemon.call("GET", &format!("/ui/findings/{}", id[0]), &[], "").body
    };
    assert!(!page().contains("Locked out"));
    hold(&world, &[trusted_by("api", &trusting(&[OTHER]))]);
    assert!(page().contains(&format!("Locked out now:</b> {ci}")));
    assert!(daemon.call("GET", "/ui/history?member=ci", &[], "").body.contains("trust/api"));
}

#[test]
fn an_edit_is_weighed_by_what_it_gives() {
    let issuer = "token.actions.githubusercontent.com";
    let github = |subject: &str| {
        let tests = json!({"StringLike": {format!("{issuer}:sub"): subject}});
        json!({"Action": "sts:AssumeRole", "Principal": {"Federated": format!("arn:aws:iam::{ACCOUNT}:oidc-provider/{issuer}")}, "Condition": tests})
    };
    let own = json!({"Action": "sts:AssumeRole", "Principal": {"AWS": ACCOUNT}});
    let everyone = |tests: Value| json!({"Action": "sts:AssumeRole", "Principal": "*", "Condition": tests});
    let (main, deny) =
        (github("repo:acme/api:ref:main"), json!({"Effect": "Deny", "Action": "*", "Principal": {"AWS": OTHER}}));
    let world = settled(&allow(&[own.clone(), main.clone()]));
    for (statements, grade, words) in [
        (vec![own.clone(), github("repo:*")], "high unexpected", ":sub StringLike repo:*”"),
        (vec![own.clone(), github("repo:acme/*")], "high unexpected", "StringLike repo:acme/*”"),
        (vec![own.clone(), github("repo:acme/web:ref:main")], "medium unexpected", "web:ref:main”, and lost"),
        (vec![own.clone(), main.clone(), github("repo:evil/x:ref:main")], "high unexpected", "repo:evil/x"),
        (vec![own.clone()], "medium missing", "it has lost “Allow"),
        (vec![own.clone(), main.clone(), deny], "medium unexpected", "has gained “Deny * for 444455556666”"),
        (
            vec![own.clone(), main.clone(), everyone(json!({"Bool": {"aws:SecureTransport": true}}))],
            "high unexpected",
            "Public access",
        ),
        (
            vec![own, main, everyone(json!({"StringEquals": {"aws:PrincipalOrgID": "o-1"}}))],
            "medium unexpected",
            "o-1”",
        ),
    ] {
        hold(&world, &[trusted_by("api", &allow(&statements))]);
        let report = world.scan();
        let summary = each(&report["findings"], "summary").concat();
        assert!(graded(&report) == [grade] && summary.contains(words), "{words}: {report:#}");
        assert_eq!(summary.contains("lost"), words.contains("lost"), "{summary}");
    }
}

#[test]
fn everything_on_everything_is_an_owner() {
    let world = settled(&trusting(&[ACCOUNT]));
    let mut api = live_role(ACCOUNT, "api", &[]);
    api["inline"] = json!({"all": allow(&[json!({"Action": "*", "Resource": "*"})]), "some": allow(&[json!({"Action": "s3:*", "Resource": "*"})])});
    hold(&world, &[api]);
    assert_eq!(graded(&world.scan()), ["high unmanaged", "medium unmanaged"]);
}

#[test]
fn an_undeclared_document_is_set_against_what_it_was_at_the_first_read() {
    let world = settled(&trusting(&[ACCOUNT]));
    world.write("flapwatch.db", "");
    let show = |who: &[&str]| {
        hold(&world, &[live_role(ACCOUNT, "api", &[]), trusted_by("old", &trusting(who))]);
        world.scan()
    };
    assert_eq!(graded(&show(&[ACCOUNT])), ["low unmanaged"]);
    assert_eq!(graded(&show(&[ACCOUNT, OTHER])), ["high unmanaged"]);
    let later = show(&[ACCOUNT, OTHER, &arn("777788889999", "ci")]);
    let summary = each(&later["findings"], "summary").concat();
    assert!(
        graded(&later) == ["high unmanaged"] && summary.contains(OTHER) && summary.contains("role/ci"),
        "{later:#}"
    );
    assert_eq!(graded(&show(&[ACCOUNT])), ["low unmanaged"]);
}

#[test]
fn a_refresh_hides_no_edit_and_makes_no_second_finding() {
    let (declared, wider) = (trusting(&[ACCOUNT]), trusting(&[ACCOUNT, OTHER]));
    let policy = |text: &str| resource("aws_s3_bucket_policy", "logs", json!({"bucket": "logs", "policy": text}));
    let block =
        format!("resource \"aws_s3_bucket_policy\" \"logs\" {{\nbucket = \"logs\"\npolicy = {}\n", json!(declared));
    for code in
        [None, Some(format!("{block}}}")), Some(format!("{block}lifecycle {{\nignore_changes = [policy]\n}}\n}}"))]
    {
        let world = World::new().on_aws();
        code.iter().for_each(|code| world.write("app/main.tf", code));
        world.state("app", &[policy(&declared)]);
        bucket(&world, &declared);
        world.scan();
        bucket(&world, &wider);
        let before = world.scan();
        world.state("app", &[policy(&wider)]);
        let after = world.scan();
        assert_eq!(
            (graded(&after), &after["findings"][0]["id"]),
            (vec!["high unexpected".into()], &before["findings"][0]["id"]),
            "{code:?}"
        );
        let is_ignored = code.is_some_and(|code| code.contains("ignore_changes"));
        assert_eq!(
            after["findings"][0]["fix"]["summary"].as_str().unwrap().contains("an apply does nothing"),
            is_ignored
        );
        assert!(!world.run(&["adopt"]).out.contains("resource"));
    }
}

#[test]
fn a_stranger_does_not_hide_in_a_fight_over_another_statement() {
    let world = World::new().on_aws();
    let app = arn(ACCOUNT, "app");
    let (declared, by_the_job) = (trusting(&[&app]), trusting(&[&app, &arn(ACCOUNT, "logger")]));
    let mut policy = resource("aws_s3_bucket_policy", "logs", json!({"bucket": "logs", "policy": declared}));
    policy["instances"][0]["identity"] = json!({"account_id": ACCOUNT});
    world.state("app", &[policy]);
    let show = |policy: &str| {
        bucket(&world, policy);
        world.scan()
    };
    let reports = [&declared, &by_the_job, &declared, &by_the_job, &declared, &by_the_job].map(|own| show(own));
    assert_eq!(
        (graded(&reports[5]), &reports[5]["findings"][0]["cause"]),
        (vec!["high oscillation".into()], &json!("outside_adds"))
    );
    assert_eq!(graded(&show(&trusting(&[&app, OTHER]))), ["high oscillation", "high unexpected"]);
    assert_eq!(graded(&show(&trusting(&[&arn(ACCOUNT, "logger")]))), ["high oscillation", "medium unexpected"]);
}

#[test]
fn an_edit_that_is_undone_between_two_reads_is_in_the_history_and_a_strangers_visit_is_told() {
    let declared = trusting(&[ACCOUNT]);
    let world = settled(&declared);
    for trust in [trusting(&[OTHER]), declared] {
        let mut write = event("UpdateAssumeRolePolicy", json!({"roleName": "api", "policyDocument": trust}));
        // CloudTrail gives whole seconds, and these must come after the first read.
        let at = json!(chrono::Utc::now() + chrono::Duration::seconds(1));
        (write["timestamp"], write["eventTime"]) = (at.clone(), at);
        world.cloud.log(write);
    }
    let report = world.scan();
    assert_eq!((graded(&report), &report["findings"][0]["cause"]), (vec!["high unmanaged".into()], &json!("brief")));
    assert_eq!(each(&ask(&world, &["changes", "--member", ACCOUNT])["changes"], "action"), ["added", "removed"]);
}

#[test]
fn a_plan_tells_whom_it_lets_in() {
    let world = settled(&trusting(&[ACCOUNT]));
    write_plan(&world, &[role(ACCOUNT, "api")], &[(declaring(&trusting(&[ACCOUNT, OTHER])), "update")]);
    let access = &ask(&world, &["check", "app/plan.json", "--as", "app"])["access"];
    assert_eq!(
        (each(&access["gains"], "member"), &access["loses"]),
        (vec!["role/api".into(), format!("account/{OTHER}")], &json!([]))
    );
}

#[test]
fn whom_a_sensitive_document_lets_in_is_not_shown() {
    let (world, trust) = (World::new().on_aws(), trusting(&[OTHER]));
    let mut api = declaring(&trust);
    api["instances"][0]["attributes"]["unique_id"] = OLD_ID.into();
    api["instances"][0]["attributes"]["tags"] = json!({"note": "hush-hush"});
    api["instances"][0]["sensitive_attributes"] =
        json!(["assume_role_policy", "tags"].map(|name| [json!({"type": "get_attr", "value": name})]));
    world.state("app", &[api]);
    for live in [trust, trusting(&["777788889999"])] {
        let mut api = trusted_by("api", &live);
        api["tags"] = json!({"note": "hush-hush"});
        hold(&world, &[api]);
        world.scan();
    }
    for command in [&["scan"][..], &["grants", "--since", "1d"], &["changes"], &["why", "role/api"]] {
        let shown = ask(&world, command).to_string() + &world.run(command).out;
        assert!(shown.contains("(sensitive value)"), "{shown}");
        assert!([OTHER, "777788889999", "hush-hush"].iter().all(|secret| !shown.contains(secret)), "{shown}");
    }
}

#[test]
fn a_role_that_is_made_again_and_again_is_no_fight_and_no_edit() {
    let (world, named) = (World::new().on_aws(), trusting(&[&arn(ACCOUNT, "ci")]));
    let ci = resource(
        "aws_iam_role",
        "ci",
        json!({"name": "ci", "arn": arn(ACCOUNT, "ci"), "unique_id": "AROANEW", "assume_role_policy": trusting(&[ACCOUNT])}),
    );
    world.state("ci", &[ci]);
    world.state("app", &[declaring(&named)]);
    let show = |trust: &str| {
        hold(&world, &[live_role(ACCOUNT, "ci", &[]), trusted_by("api", trust)]);
        world.scan()
    };
    for _ in 0..3 {
        assert_eq!(graded(&show(&named)), [""; 0]);
        let report = show(&trusting(&[OLD_ID]));
        assert_eq!(graded(&report), ["medium deleted_principal"]);
        assert_eq!(
            report["findings"][0]["fix"]["summary"],
            "State ci has made it again, so apply app to write the document again."
        );
    }
    world.state("app", &[declaring(&trusting(&[OLD_ID]))]);
    let report = world.scan();
    assert!(
        graded(&report) == ["medium deleted_principal"]
            && report["findings"][0]["summary"].to_string().contains("role/ci"),
        "{report:#}"
    );
}

#[test]
fn a_plan_that_writes_the_document_again_breaks_nothing() {
    let (world, named) = (World::new().on_aws(), trusting(&[&arn(ACCOUNT, "ci")]));
    let (ci, api) = (role(ACCOUNT, "ci"), declaring(&named));
    world.state("app", &[ci.clone(), api.clone()]);
    hold(&world, &[live_role(ACCOUNT, "ci", &[]), trusted_by("api", &named)]);
    let breaks = &["principal_replaced"][..];
    for (of_ci, action, causes) in [
        ("delete create", "no-op", breaks),
        ("delete", "no-op", breaks),
        ("delete create", "update", &[]),
        ("delete", "delete", &[]),
    ] {
        write_plan(&world, &[ci.clone(), api.clone()], &[(ci.clone(), of_ci), (api.clone(), action)]);
        assert_eq!(each(&ask(&world, &["check", "app/plan.json", "--as", "app"])["findings"], "cause"), causes);
    }
}

#[test]
fn a_permission_sets_exclusive_lists_fight_its_attachments_in_states_and_in_code() {
    let world = World::new();
    let set = "arn:aws:sso:::permissionSet/ssoins-1/ps-1";
    let on_the_set = |r#type: &str, key: &str, value: Value| {
        resource(&format!("aws_ssoadmin_{type}"), "a", json!({"permission_set_arn": set, key: value}))
    };
    let (references, own) = ("customer_managed_policy_reference", |name| json!([{"name": name, "path": "/"}]));
    world.state(
        "app",
        &[
            on_the_set("managed_policy_attachments_exclusive", "managed_policy_arns", json!([])),
            on_the_set("managed_policy_attachment", "managed_policy_arn", READ.into()),
            on_the_set("customer_managed_policy_attachments_exclusive", references, own("kept")),
            on_the_set("customer_managed_policy_attachment", references, own("lost")),
        ],
    );
    assert_eq!(each(&world.scan()["findings"], "cause"), ["exclusive_vs_member"; 2]);

    let block = |r#type: &str, name: &str| {
        format!(
            "resource \"aws_ssoadmin_customer_managed_policy_{type}\" \"{name}\" {{\npermission_set_arn = aws_ssoadmin_permission_set.a.arn\n{references} {{\nname = \"{name}\"\n}}\n}}\n"
        )
    };
    let code =
        [block("attachments_exclusive", "kept"), block("attachment", "kept"), block("attachment", "lost")].concat();
    world.write("code/main.tf", format!("resource \"aws_ssoadmin_permission_set\" \"a\" {{\nname = \"a\"\n}}\n{code}"));
    let findings = &ask(&world, &["lint", "code"])["findings"];
    assert_eq!(
        (each(findings, "cause").len(), each(&findings[0]["grants"], "role")),
        (1, vec!["customer/lost".into()]),
        "{findings:#}"
    );
}

#[test]
fn a_boundary_is_no_attachment_unless_it_was_seen_to_be_one_too() {
    for was_attached in [false, true] {
        let world = World::new().on_aws();
        let owner =
            resource("aws_iam_policy_attachment", "all", json!({"name": "all", "roles": ["api"], "policy_arn": READ}));
        world.state("app", &[role(ACCOUNT, "api"), owner]);
        for attached in [&[READ][..usize::from(was_attached)], &[]] {
            let mut api = live_role(ACCOUNT, "api", attached);
            api["boundary"] = READ.into();
            hold(&world, &[api]);
            world.scan();
        }
        assert_eq!(world.kinds(), ["missing"][..usize::from(was_attached)]);
    }
}

#[test]
fn a_bucket_is_asked_for_where_its_state_says_that_it_is() {
    let world = World::new().on_aws();
    let policies = ["logs", "fast--euc2-az1--x-s3"].map(|name| {
        resource(
            "aws_s3_bucket_policy",
            &name[..4],
            json!({"bucket": name, "region": "eu-central-2", "policy": trusting(&[ACCOUNT])}),
        )
    });
    world.state("app", &policies);
    world.cloud.intercept(|call| match (signed_for(call)?, call.path.contains("--x-s3")) {
        ([_, "eu-central-2", "s3"], false) | ([_, "eu-central-2", "s3express"], true) => {
            Some(crate::support::Reply::new(200, trusting(&[ACCOUNT])))
        }
        ([.., "s3" | "s3express"], _) => Some(error(404, "NoSuchBucket", "")),
        _ => None,
    });
    let report = world.scan();
    assert_eq!(
        (&report["findings"], each(&report["not_checked"], "what")),
        (&json!([]), vec!["states with no `source`".into()])
    );
}

#[test]
fn the_external_id_is_sent_and_only_the_refused_action_is_passed_on() {
    let mut world = World::new().on_aws();
    world.aws += "external_id = 'knock-knock'";
    world.state("app", &[role(OTHER, "api")]);
    world.cloud.intercept(|call| {
        let message =
            format!("User is not authorized to perform: sts:TagSession with {}", form(call).get("ExternalId")?);
        Some(error(403, "AccessDenied", &message))
    });
    let run = world.run(&["doctor"]);
    assert!(run.out.contains("allow sts:TagSession") && !format!("{run:?}").contains("knock-knock"), "{run:?}");
}

#[test]
fn a_rename_has_its_actor() {
    let world = settled(&trusting(&[ACCOUNT]));
    let show = |name: &str| {
        let user = json!({"kind": "User", "arn": format!("arn:aws:iam::{ACCOUNT}:user/{name}"), "attached": [READ]});
        hold(&world, &[live_role(ACCOUNT, "api", &[]), user]);
        world.scan();
    };
    show("sam");
    world.cloud.log(event("UpdateUser", json!({"userName": "sam", "newUserName": "samantha"})));
    show("samantha");
    let by_kim = &ask(&world, &["changes", "--actor", "kim"])["changes"];
    assert!(
        each(by_kim, "member").contains(&"user/samantha".into()) && each(by_kim, "action").contains(&"removed".into())
    );
}

#[test]
fn an_account_covers_its_roles() {
    let (one, whole) = (trusting(&[&arn(OTHER, "one")]), trusting(&[OTHER]));
    for (before, after, grade) in [(&one, &whole, "high unexpected"), (&whole, &one, "medium missing")] {
        let world = settled(before);
        hold(&world, &[trusted_by("api", after)]);
        assert_eq!(graded(&world.scan()), [grade]);
        assert_eq!(ask(&world, &["why", &arn(OTHER, "one")])["lost"], json!([]));
    }
}

#[test]
fn the_same_edit_of_two_roles_is_two_findings() {
    let world = World::new().on_aws();
    world.state("app", &[role(ACCOUNT, "a"), role(ACCOUNT, "b")]);
    hold(&world, &["a", "b"].map(|name| trusted_by(name, &trusting(&[ACCOUNT, OTHER]))));
    assert_eq!(world.kinds(), ["unexpected"; 2]);
}

#[test]
fn a_new_bucket_policy_is_told_to_take_in_what_it_would_overwrite() {
    let world = World::new().on_aws();
    bucket(&world, &trusting(&[OTHER]));
    for (who, kinds) in [(&[ACCOUNT][..], &["revoked"][..]), (&[ACCOUNT, OTHER], &[])] {
        let policy = resource("aws_s3_bucket_policy", "logs", json!({"bucket": "logs", "policy": trusting(who)}));
        write_plan(&world, &[], &[(policy, "create")]);
        let findings = &ask(&world, &["check", "app/plan.json", "--as", "app"])["findings"];
        assert_eq!(each(findings, "kind"), kinds);
        for fix in findings.as_array().unwrap().iter().map(|finding| &finding["fix"]) {
            assert!(
                fix["options"] == json!([]) && fix["summary"].to_string().contains("add those statements"),
                "{fix}"
            );
        }
    }
}
