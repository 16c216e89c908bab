use serde_json::{Value, json};

use crate::support::{World, binding, each, member};

const OWNER: &str =
    "# The viewers.\n\nresource \"google_project_iam_binding\" \"viewers\" {\n  role = \"roles/viewer\"\n}\n";

fn fighting() -> World {
    let world = World::new();
    let mut owner = binding("viewers", "roles/viewer", &[]);
    owner["module"] = "module.iam[\"eu\"]".into();
    world.state("app", &[owner, member("view", "roles/viewer", "user:kim@example.com")]);
    world.write(
        "app/main.tf",
        "module \"iam\" {\n  source = \"./modules/iam\"\n}\nresource \"google_project_iam_member\" \"view\" {}\n",
    );
    world.write("app/modules/iam/main.tf", OWNER);
    world
}

fn owners_location(report: &Value) -> &Value {
    &report["findings"][0]["resources"][1]["location"]
}

fn gaps(report: &Value) -> String {
    let notes = report["not_checked"].as_array().unwrap().iter().filter(|note| note["what"] == "source of app");
    notes.map(|note| note["why"].to_string()).collect()
}

#[test]
fn lines_are_the_same_however_the_file_was_saved() {
    let world = fighting();
    for text in [OWNER.to_owned(), format!("\u{feff}{}", OWNER.replace('\n', "\r\n"))] {
        world.write("app/modules/iam/main.tf", text);
        let report = world.scan();
        assert_eq!(owners_location(&report), &json!({"file": "modules/iam/main.tf", "line": 3}));
        assert_eq!(report["findings"][0]["resources"][1]["source"]["text"], OWNER[16..].trim_end());
    }
}

#[test]
fn a_downloaded_module_is_found_through_the_manifest() {
    let world = fighting();
    world.write("app/main.tf", "module \"iam\" {\n  source = \"acme/iam/google\"\n}\n");
    assert!(gaps(&world.scan()).contains("module.iam is not downloaded"));
    world.write("app/.terraform/modules/iam/iam.tofu", OWNER);
    world.write(
        "app/.terraform/modules/modules.json",
        json!({"Modules": [{"Key": "iam", "Dir": ".terraform/modules/iam"}]}).to_string(),
    );
    assert_eq!(owners_location(&world.scan())["file"], ".terraform/modules/iam/iam.tofu");
}

#[test]
fn a_source_that_cannot_be_used_is_a_warning_and_the_last_good_one_stands() {
    for (file, text, said) in [
        ("app/db.tf", "password = \"hunter2", "db.tf: line 1 does not parse"),
        (
            "app/modules/iam/loop.tf",
            "module \"again\" {\n  source = \"./\"\n}\n",
            "module.iam.module.again calls itself",
        ),
        ("app/more.tf.json", "{\n\"hunter2", "more.tf.json: line 2 does not parse"),
        ("app/modules/iam/main.tf", "resource {{{", "modules/iam/main.tf: line 1 does not parse"),
    ] {
        let world = fighting();
        world.scan();
        world.write(file, text);
        let report = world.scan();
        assert!(gaps(&report).contains(said) && report["errors"] == json!([]), "{report}");
        assert_eq!(owners_location(&report)["line"], 3);
        assert!(!world.database_text().contains("hunter2"));
    }
}

#[test]
fn only_a_deleted_block_ends_a_fight_that_the_state_stops_showing() {
    let world = fighting();
    world.write("app/db.tf", "resource \"google_sql_user\" \"root\" {\n  password = \"hunter2\"\n}\n");
    world.scan();
    let mut owner = binding("viewers", "roles/viewer", &[]);
    owner["module"] = "module.iam[\"eu\"]".into();
    world.state("app", &[owner]);
    assert_eq!(world.kinds(), ["conflict"]);
    world.write("app/main.tf", "module \"iam\" {\n  source = \"./modules/iam\"\n}\n");
    assert_eq!(each(&world.scan()["findings"], "kind"), [""; 0]);
    assert!(!world.database_text().contains("hunter2"));
}

const IGNORING: &str =
    "resource \"google_project_iam_binding\" \"viewers\" {\n  lifecycle {\n    ignore_changes = [members]\n  }\n}\n";

#[test]
fn a_file_or_module_that_cannot_be_read_costs_only_itself() {
    let world = fighting();
    world.write("app/modules/iam/main.tf", IGNORING);
    world.write("app/modules/iam/broken.tf", "locals {\n  a = = 1\n}\n");
    world.write("app/deep.tf", format!("a = {}", "[(".repeat(100_000)));
    world.write("app/more.tf", "module \"gone\" {\n  source = \"./gone\"\n}\n");
    let report = world.scan();
    assert_eq!(each(&report["findings"], "kind"), ["missing"]);
    for said in ["broken.tf: line 2 does not parse", "deep.tf: line 1 does not parse", "gone"] {
        assert!(gaps(&report).contains(said), "{report}");
    }
}

#[test]
fn every_kind_of_file_is_read_as_terraform_reads_it() {
    let block = json!({"//": "a comment", "lifecycle": [{"ignore_changes": ["members"]}]});
    let in_json = json!({"resource": [{"google_project_iam_binding": {"viewers": block}}]}).to_string();
    let unusual = "locals {\n  a = { for k in [1] : k => (\n    k\n  ) }\n  b = { x = 1e3, x = 2E-2 }\n  c = <<-EOT\n    }${1}\n  EOT\n}\n";
    for (file, text, kind) in [
        ("override.tf", IGNORING.to_owned(), "missing"),
        ("a_override.tf.json", in_json.clone(), "missing"),
        ("z_override.tofu.json", in_json, "missing"),
        ("main.tofu", IGNORING.replace("[members]", "all"), "missing"),
        ("main.tf", format!("{unusual}{IGNORING}").replace('\n', "\r\n"), "missing"),
        ("main.tf", IGNORING.replace("[members]", "[ # why\n\"members\",\n]"), "missing"),
        ("main.tf", IGNORING.replace("[members]", "[members[0]]"), "conflict"),
        (".override.tf", IGNORING.to_owned(), "conflict"),
    ] {
        let world = fighting();
        world.write(&format!("app/modules/iam/{file}"), text);
        let report = world.scan();
        assert_eq!(
            (each(&report["findings"], "kind"), gaps(&report)),
            (vec![kind.to_owned()], String::new()),
            "{file}"
        );
    }
}

#[test]
fn an_override_can_point_a_call_at_a_module_in_json() {
    let world = fighting();
    world.write("app/override.tf.json", json!({"module": {"iam": {"source": "./other"}}}).to_string());
    world.write(
        "app/other/main.tf.json",
        format!("{:#}", json!({"resource": {"google_project_iam_binding": {"viewers": {}}}})),
    );
    assert_eq!(owners_location(&world.scan()), &json!({"file": "other/main.tf.json", "line": 4}));
}

#[test]
fn an_override_file_that_breaks_still_excuses_its_owner() {
    let world = fighting();
    world.write("app/modules/iam/override.tf", IGNORING);
    world.scan();
    world.write("app/modules/iam/override.tf", format!("{IGNORING}\nlocals {{\n"));
    let report = world.scan();
    assert_eq!(each(&report["findings"], "kind"), ["missing"]);
    assert!(gaps(&report).contains("override.tf: line 8 does not parse"), "{report}");
}
