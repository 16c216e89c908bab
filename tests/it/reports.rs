//! Faults that people have reported of Terraform, each made again with the real providers.

use serde_json::Value;

use crate::support::{World, each};

/// The report of each step: `check` where the step has a plan, and otherwise `scan`.
fn replay(case: &str) -> Vec<Value> {
    let (mut world, folder) = (World::new().on_aws(), World::fixture("reports").join(case));
    let described: Value = serde_json::from_slice(&std::fs::read(folder.join("case.json")).unwrap()).unwrap();
    let mut flags = vec!["--format", "json"];
    flags.extend(described["flags"].as_array().into_iter().flatten().map(|flag| flag.as_str().unwrap()));
    world.azure = described["azure"].as_str().unwrap_or_default().into();
    world.cloud.open_log();
    let steps = described["steps"].as_array().unwrap().iter().enumerate().map(|(index, step)| {
        world.show_folder(&folder.join(format!("{:02}", index + 1)));
        let run = match step["plan"].as_str() {
            Some(workspace) => world.check(workspace, &flags),
            None => world.run(&[&["scan"], &flags[..]].concat()),
        };
        assert_ne!(run.code, 1, "{case}, step {}: {run:?}", index + 1);
        run.json()
    });
    steps.collect()
}

#[test]
fn ordinary_code_raises_nothing() {
    for (case, step) in [
        ("pim-active-unmanaged", 2),
        ("aks-node-group", 2),
        ("bq-access-false-fanout", 2),
        ("bq-access-false-fanout", 3),
        ("ignored-computed-role-id", 1),
        ("ignored-computed-role-id", 2),
        ("import-called-missing", 2),
        ("import-first-plan-refused", 1),
        ("pubsub-subscription-refuses-state", 1),
        ("spanner-projects-merged", 1),
        ("spanner-projects-merged", 2),
    ] {
        assert_eq!(each(&replay(case)[step - 1]["findings"], "summary"), [""; 0], "{case}, step {step}");
    }
    for report in replay("hcl-multiline-for") {
        assert!(!each(&report["findings"], "kind").contains(&"conflict".into()), "{report:#}");
    }
}

#[test]
fn each_fault_is_found_with_advice_that_fits() {
    for (case, step, kind, cause, advice) in [
        ("account-recreated-advice", 3, "missing", Some("principal_replaced"), "Apply platform right after"),
        ("account-recreated-advice", 4, "deleted_principal", None, "State app has made a new account"),
        ("alias-member", 3, "missing", None, "oncall@example.com may be an alias of sre@example.com"),
        ("aws-bucket-stale-id", 2, "deleted_principal", None, "State app has made it again, so apply storage"),
        (
            "aws-bucket-statement-flaps",
            5,
            "oscillation",
            Some("outside_adds"),
            "add “Allow s3:PutObject for logging.s3",
        ),
        ("aws-ignored-bucket-policy", 2, "unexpected", Some("ignored_change"), "an apply does nothing"),
        ("aws-lake-settings-twice", 1, "conflict", Some("binding_vs_binding"), "Only one resource can set these"),
        ("aws-lambda-replaced", 2, "missing", Some("parent_replaced"), "replace_triggered_by"),
        ("aws-module-group-input", 1, "conflict", Some("binding_vs_binding"), "`aws_iam_user_group_membership`"),
        ("aws-permission-set-inline-twice", 1, "conflict", Some("document_vs_document"), "room for one document"),
        ("aws-trusted-role-replaced", 2, "missing", Some("principal_replaced"), "apply prod to write the document"),
        ("aws-unnamed-inline-policy", 2, "missing", None, "Apply app"),
        ("binding-destroy-advice", 2, "revoked", Some("swept"), "forget google_project_iam_binding.ed instead"),
        ("google-perpetual-replace", 2, "conflict", Some("perpetual_replace"), "`project` forces the replacement"),
        ("google-perpetual-replace", 4, "oscillation", Some("perpetual_replace"), "`project` given by id"),
        ("parent-replaced", 2, "missing", Some("parent_replaced"), "replace_triggered_by"),
        ("scope-spelling-advice", 2, "conflict", Some("perpetual_replace"), "`scope` forces the replacement"),
    ] {
        let report = &replay(case)[step - 1];
        let fits = |finding: &Value| {
            finding["kind"] == kind
                && finding["cause"].as_str() == cause
                && finding["fix"]["summary"].as_str().unwrap().contains(advice)
        };
        assert!(report["findings"].as_array().unwrap().iter().any(fits), "{case}, step {step}: {report:#}");
    }
}

#[test]
fn users_are_never_put_into_the_input_that_names_their_group() {
    let fix = replay("aws-module-group-input")[0]["findings"][0]["fix"].to_string();
    assert!(!fix.contains("`group` of") && !fix.contains("to `name` of") && !fix.contains("keep_owner"), "{fix}");
}

#[test]
fn a_canonical_user_is_a_diff_on_every_plan_and_no_change_in_access() {
    let reports = replay("aws-canonical-user");
    assert!(reports.iter().all(|report| report["not_checked"].to_string().contains("every plan shows a change")));
    assert!(reports.iter().all(|report| each(&report["findings"], "severity").iter().all(|own| own == "low")));
    assert_eq!(
        (each(&reports[1]["access"]["gains"], "role").len(), each(&reports[1]["access"]["loses"], "role").len()),
        (0, 0)
    );
}

#[test]
fn one_apply_is_too_early_to_suspect_an_alias() {
    assert!(!replay("alias-member")[0].to_string().contains("alias"));
}

#[test]
fn a_sensitive_member_is_in_no_format() {
    let world = World::new();
    world.show_folder(&World::fixture("reports/sensitive-member-printed/01"));
    for format in ["text", "markdown", "sarif", "json"] {
        let run = world.check("app", &["--format", format]);
        assert!(run.code == 2 && run.out.contains("(sensitive value)") && !run.out.contains("hidden"), "{run:?}");
    }
}

#[test]
fn grants_that_are_made_in_other_ways_meet_on_one_scope() {
    for (case, step, causes) in [
        ("bq-binding-vs-access", 2, &["binding_vs_member"][..]),
        ("one-policy-two-families", 1, &["binding_vs_member"; 2]),
        ("audit-config-vs-policy", 3, &["policy_vs_binding"]),
    ] {
        assert_eq!(each(&replay(case)[step - 1]["findings"], "cause"), causes, "{case}");
    }
    assert_eq!(each(&replay("bucket-acl")[1]["findings"], "kind"), ["conflict"]);
    assert!(
        each(&replay("cosmos-role-silent")[0]["not_checked"], "what")
            .contains(&"azurerm_cosmosdb_sql_role_assignment".into())
    );
}

#[test]
fn a_plan_is_judged_by_its_references_where_its_values_are_known_only_after_the_apply() {
    for (case, step, cause) in [
        ("aws-new-bucket-two-policies", 1, "document_vs_document"),
        ("aws-new-policy-managed-arns", 1, "exclusive_vs_member"),
        ("aws-first-plan-offline", 1, "binding_vs_binding"),
        ("aws-deposed-attachment-module", 2, "destroy_races_create"),
    ] {
        assert_eq!(each(&replay(case)[step - 1]["findings"], "cause"), [cause], "{case}");
    }
}
