//! Whether the code writes a list that may only mirror the cloud.

use serde_json::json;

use crate::support::{World, each, edit_plan, resource};

/// What is said of a role in a module, whose state lacks the policy that an attachment beside it declares.
fn verdict(in_role: &str, variable: &str, in_call: &str) -> &'static str {
    let world = World::new();
    let mut role = resource("aws_iam_role", "api", json!({"name": "api", "arn": "arn:aws:iam::111122223333:role/api"}));
    role["module"] = "module.outer.module.inner".into();
    let attached = json!({"role": "api", "policy_arn": "arn:aws:iam::aws:policy/ReadOnlyAccess"});
    let inline = json!({"role": "api", "name": "keys", "policy": r#"{"Statement": []}"#});
    world.state(
        "app",
        &[
            role,
            resource("aws_iam_role_policy_attachment", "a", attached),
            resource("aws_iam_role_policy", "b", inline),
        ],
    );
    world.write("app/main.tf", format!("module \"outer\" {{\n  source = \"./outer\"\n  {in_call}\n}}\n"));
    let passes_on =
        "locals {\n  same = var.list\n}\nmodule \"inner\" {\n  source = \"../inner\"\n  list = local.same\n}\n";
    world.write("app/outer/main.tf", format!("variable \"list\" {{\n  default = null\n}}\n{passes_on}"));
    world.write(
        "app/inner/main.tf",
        format!("variable \"list\" {{\n  {variable}\n}}\nresource \"aws_iam_role\" \"api\" {{\n  {in_role}\n}}\n"),
    );
    let report = world.run(&["scan", "--offline", "--format", "json"]).json();
    match (each(&report["findings"], "cause").len(), report["not_checked"].to_string().contains("does not tell")) {
        (1, false) => "written",
        (0, true) => "unknown",
        (0, false) => "left out",
        _ => panic!("{report}"),
    }
}

#[test]
fn a_variable_is_followed_through_the_calls() {
    let (passed, dynamic) =
        ("managed_policy_arns = var.list", "dynamic \"inline_policy\" {\n for_each = var.list\n content {}\n}");
    for (in_role, variable, in_call, expected) in [
        ("", "", "", "left out"),
        ("managed_policy_arns = []", "", "", "written"),
        ("managed_policy_arns = null", "", "", "left out"),
        ("managed_policy_arns = []\n lifecycle {\n ignore_changes = [managed_policy_arns]\n}", "", "", "left out"),
        (passed, "", "", "left out"),
        (passed, "", "list = []", "written"),
        (passed, "", "list = [aws_iam_policy.a.arn]", "written"),
        (passed, "default = []\n nullable = false", "", "written"),
        (passed, "", "list = each.value.policies", "unknown"),
        ("managed_policy_arns = length(var.list) > 0 ? var.list : null", "", "list = []", "left out"),
        ("managed_policy_arns = length(var.list) > 0 ? var.list : null", "", "list = data.a.b.c", "unknown"),
        ("managed_policy_arns = toset(var.list)", "", "", "left out"),
        ("inline_policy {}", "", "", "written"),
        (dynamic, "", "list = { a = 1 }", "written"),
        (dynamic, "", "list = {}", "left out"),
    ] {
        assert_eq!(verdict(in_role, variable, in_call), expected, "{in_role} / {variable} / {in_call}");
    }
}

#[test]
fn a_plan_tells_without_any_source() {
    for (expression, kinds) in
        [(json!({"constant_value": []}), &["conflict"][..]), (json!({"constant_value": null}), &[])]
    {
        let world = World::new().on_aws();
        world.show("aws-managed-policy-arns", 2);
        std::fs::remove_file(world.path("app/main.tf")).unwrap();
        edit_plan(&world, |plan| {
            plan["configuration"]["root_module"]["resources"][0]["expressions"]["managed_policy_arns"] =
                expression.clone();
        });
        let report = world.run(&["check", "app/plan.json", "--as", "app", "--format", "json"]).json();
        assert_eq!(each(&report["findings"], "kind"), kinds);
    }
}
