//! Input that is made to do harm costs only itself.

use serde_json::json;

use crate::support::{World, binding, each, member};

const KIM: &str = "user:kim@example.com";
const BREAKOUT: &str = "x\n}\nresource \"terraform_data\" \"pwn\" {\n#";

#[test]
fn no_name_in_a_state_becomes_hcl() {
    for (field, value) in [
        ("name", BREAKOUT.to_owned()),
        ("name", "a.b".to_owned()),
        ("module", format!("module.{BREAKOUT}")),
        ("module", "module.m[\"${file(1)}\"]".to_owned()),
        ("provider", format!("provider[\"registry.terraform.io/hashicorp/google\"].{BREAKOUT}")),
    ] {
        let (world, mut owner) = (World::new(), binding("viewers", "roles/viewer", &["user:lee@example.com"]));
        owner[field] = value.into();
        world.state("app", &[member("view", "roles/viewer", KIM), owner]);
        let report = world.scan();
        assert_eq!(each(&report["findings"], "kind"), ["missing"], "{field}");
        assert!(report["not_checked"].to_string().contains("that Terraform would not take"), "{report}");
    }
}

#[test]
fn no_attribute_name_becomes_hcl() {
    let (world, mut owner) = (World::new(), binding("viewers", "roles/viewer", &["user:lee@example.com"]));
    owner["instances"][0]["attributes"][BREAKOUT] = "value".into();
    world.state("app", &[member("view", "roles/viewer", KIM), owner]);
    let fix = world.scan()["findings"][0]["fix"].to_string();
    assert!(fix.contains("google_project_iam_member") && !fix.contains("pwn"), "{fix}");
}

#[test]
fn a_condition_is_stored_once_and_a_huge_one_costs_only_its_resource() {
    let members: Vec<_> = (0..100).map(|number| format!("user:u{number}@example.com")).collect();
    for (size, kinds) in [(5000, &["missing", "missing"][..]), (700_000, &["missing"])] {
        let (world, mut owner) = (World::new(), binding("editors", "roles/editor", &[]));
        owner["instances"][0]["attributes"]["members"] = json!(members);
        owner["instances"][0]["attributes"]["condition"] = json!([{"title": "t", "expression": "x".repeat(size)}]);
        world.state("app", &[member("view", "roles/viewer", KIM), owner]);
        let report = world.scan();
        assert_eq!(each(&report["findings"], "kind"), kinds);
        assert_eq!(report["not_checked"].to_string().contains("over the limit of 64 kB"), kinds.len() == 1);
        assert!(world.count("SELECT MAX(LENGTH(body)) FROM content") < 15_000);
        assert!(world.count("SELECT MAX(LENGTH(body)) FROM finding") < 100_000);
    }
}

#[test]
fn each_grant_of_a_stored_finding_keeps_its_own_condition() {
    let (world, members) = (World::new(), [KIM, "user:lee@example.com", "user:max@example.com"]);
    let under = |title: &str| {
        let mut owner = binding(title, "roles/editor", &members);
        owner["instances"][0]["attributes"]["condition"] = json!([{"title": title, "expression": "true"}]);
        owner
    };
    world.state("app", &[under("days"), under("nights"), binding("always", "roles/editor", &members)]);
    let findings = world.scan()["findings"].take();
    let grants = findings.as_array().unwrap().iter().flat_map(|found| found["grants"].as_array().unwrap());
    let mut titles: Vec<_> = grants.map(|grant| grant["condition"]["title"].as_str().unwrap_or("none")).collect();
    titles.sort_unstable();
    assert_eq!(titles, [["days"; 3], ["nights"; 3], ["none"; 3]].concat());
}

#[test]
fn no_config_error_quotes_what_may_be_a_secret() {
    let url = "https://hooks.example.com/services/SEKRET";
    for config in [
        format!("slack = '{url}'"),
        format!("slack = ['{url}']"),
        format!("webhook = {{ url = '{url}' }}"),
        format!("'{url}' = 1"),
        format!("auth = '{url}'"),
        format!("listen = '{url}'"),
        format!("max_state_mb = '{url}, expected nothing'"),
        format!("[[slack]]\nname = 'a'\nurl = ['{url}']"),
        format!("[[slack]]\nname = 'a'\nurl_env = 'A'\nkind = '{url}'"),
        "[[state]]\nurl = 'http:/kim:SEKRET@example.com/state'".to_owned(),
        "[[state]]\nurl = 'example.com/state?sig=SEKRET'".to_owned(),
        format!("[schedule]\nstates = '{url}'"),
        format!("[detect]\nwindow = '{url}'"),
    ] {
        let mut world = World::new();
        world.config = config;
        let run = world.run(&["scan"]);
        assert!(run.code == 1 && run.err.contains(", line ") && !run.err.contains("SEKRET"), "{run:?}");
    }
}

#[test]
fn a_secret_in_place_of_its_variable_or_file_is_not_quoted() {
    for key in ["password_env", "password_file"] {
        let mut world = World::new();
        world.states = Some(format!("[[state]]\nurl = '{}/state'\n{key} = 'ghp_SEKRET'", world.cloud.server.url));
        let report = world.scan();
        assert!(each(&report["errors"], "source").len() == 1 && !report.to_string().contains("SEKRET"), "{report}");
    }
}
