use super::{Code, Manner, SourceFile, is_made, make};
use crate::evaluate::Answer;
use crate::model::{Address, Argument, CodeChange, Edit, Entry, Operation, Patch, Place, StateName};

fn source(text: &str) -> [SourceFile; 1] {
    [SourceFile { name: "main.tf".into(), text: text.into() }]
}

fn edit(patch: Patch) -> Edit {
    Edit { patch: Some(patch), ..Edit::of(&StateName::new("app")) }
}

fn written(edit: &Edit, text: &str) -> Result<String, String> {
    written_in(Manner::InPlace, edit, text)
}

fn written_in(manner: Manner, edit: &Edit, text: &str) -> Result<String, String> {
    let (files, evaluation, set_in) = (&source(text), &Default::default(), &Default::default());
    let code = Code {
        files,
        clouds: crate::cloud::CLOUDS,
        evaluation,
        set_in,
        value_of: &|_| Answer::Unknown,
        is_shared: false,
        also_forgotten: &[],
    };
    let changed = make(edit, &code, manner)?;
    assert!(!is_made(edit, files, set_in) && is_made(edit, &changed, set_in), "{changed:?}");
    Ok(changed[0].text.clone())
}

/// `bindings` of a call, before and after a change to its entry `r`. `rest` follows the call.
fn changed(bindings: &str, rest: &str, operation: Operation) -> Result<String, String> {
    let place = Place { entry: Some(Entry::Key("r".into())), ..Place::argument(&Address::new("module.m"), "bindings") };
    let edit = edit(Patch { changes: vec![CodeChange { place, operation }], ..Patch::default() });
    let text = written(&edit, &format!("module \"m\" {{\n  bindings = {bindings}\n}}\n{rest}"))?;
    Ok(text["module \"m\" {\n  bindings = ".len()..].replacen("\n}\n", "", 1))
}

fn add_kim() -> Operation {
    Operation::AddItems(vec!["kim".into()])
}

#[test]
fn an_item_is_added_in_the_manner_of_its_list() {
    for (before, after) in [
        (r#"{ r = [] }"#, r#"{ r = ["kim"] }"#),
        (r#"{ "r" = ["lee", ] }"#, r#"{ "r" = ["lee", "kim", ] }"#),
        (r#"{ r : { role = "x", members = [a.b] } }"#, r#"{ r : { role = "x", members = [a.b, "kim"] } }"#),
        (
            r#"merge(var.all, { r = concat(["lee"], var.more) })"#,
            r#"merge(var.all, { r = concat(["lee", "kim"], var.more) })"#,
        ),
        (r#"{ lee = ["r", "s"] }"#, r#"{ lee = ["r", "s"], "kim" = ["r"] }"#),
        (r#"{ lee = ["r"], kim = ["s"] }"#, r#"{ lee = ["r"], kim = ["s", "r"] }"#),
        (
            "{\n    r = [\n      \"a#b\", # one\n      \"leanne\" # two\n      # three\n    ]\n  }",
            "{\n    r = [\n      \"a#b\",    # one\n      \"leanne\", # two\n      # three\n      \"kim\",\n    ]\n  }",
        ),
    ] {
        assert_eq!(changed(before, "", add_kim()).as_deref(), Ok(after));
    }
}

#[test]
fn a_list_that_is_not_written_out_gets_its_item_at_the_call() {
    let place = Place { entry: Some(Entry::Key("r".into())), ..Place::argument(&Address::new("module.m"), "bindings") };
    let edit = edit(Patch { changes: vec![CodeChange { place, operation: add_kim() }], ..Patch::default() });
    let text = written_in(Manner::Wrapped, &edit, "module \"m\" {\n  bindings = var.a ? var.b : {}\n}\n").unwrap();
    let wrapped = r#"{ for key, items in (var.a ? var.b : {}) : key => flatten([items, key == "r" ? ["kim"] : []]) }"#;
    assert!(text.contains(wrapped), "{text}");
}

#[test]
fn a_local_is_changed_only_if_nothing_else_uses_it() {
    let local = "locals {\n  all = { r = [\"lee\"] }\n}\n";
    assert!(changed("local.all", local, add_kim()).unwrap().contains(r#"all = { r = ["lee", "kim"] }"#));
    let shared = format!("{local}module \"other\" {{\n  bindings = local.all\n}}\n");
    assert!(changed("local.all", &shared, add_kim()).unwrap_err().contains("local.all, which is used for more"));
}

#[test]
fn what_comes_from_elsewhere_is_refused() {
    for (before, operation) in [
        ("var.all", add_kim()),
        (r#"merge({ r = ["lee"] }, var.all)"#, add_kim()),
        (r#"merge(var.all, { r = ["lee"] })"#, Operation::RemoveEntry),
    ] {
        assert!(changed(before, "", operation).unwrap_err().contains("comes from var.all"), "{before}");
    }
}

#[test]
fn what_is_removed_takes_its_comma_and_the_rest_is_lined_up_again() {
    let kim = || Operation::RemoveItem("KIM".into());
    for (before, operation, after) in [
        (r#"{ r = ["kim", "lee"] }"#, kim(), r#"{ r = ["lee"] }"#),
        (r#"{ r = ["lee", "kim"] }"#, kim(), r#"{ r = ["lee"] }"#),
        (r#"{ q = [], r = ["kim"] }"#, kim(), r#"{ q = [] }"#),
        (
            "{\n    a   = 1\n    \"r\" = [1] # why\n    bb  = 2\n  }",
            Operation::RemoveEntry,
            "{\n    a  = 1\n    bb = 2\n  }",
        ),
        (
            "{\n    a = 1\n    r = [\n      1,\n    ]\n    bb = 2\n  }",
            Operation::RemoveEntry,
            "{\n    a  = 1\n    bb = 2\n  }",
        ),
    ] {
        assert_eq!(changed(before, "", operation).as_deref(), Ok(after));
    }
}

#[test]
fn an_argument_goes_with_all_its_blocks_and_line_ends_stay() {
    let argument = Argument { address: Address::new("t.n"), name: "access".into() };
    let edit =
        Edit { delete_arguments: vec![argument], hcl: "import {\n  id = 1\n}\n".into(), ..edit(Patch::default()) };
    let before =
        "\u{feff}resource \"t\" \"n\" {\r\n  a = 1\n\r\n  access {\r\n  }\r\n\r\n  dynamic \"access\" {\r\n  }\r\n}";
    assert_eq!(
        written(&edit, before).as_deref(),
        Ok("\u{feff}resource \"t\" \"n\" {\r\n  a = 1\n}\r\n\r\nimport {\r\n  id = 1\r\n}")
    );
}

#[test]
fn a_heredoc_is_never_lined_up_and_a_long_line_is_no_trouble() {
    let heredoc = "\n  env_file = <<EOT\nA=1\nDATABASE_URL=x\nEOT";
    let after = changed(&format!("{{ r = [] }}{heredoc}"), "", add_kim());
    assert_eq!(after, Ok(format!("{{ r = [\"kim\"] }}{heredoc}")));
    assert!(changed(&format!("{{ r = [\"{}\"] }} # long", "x".repeat(70_000)), "", add_kim()).is_ok());
}

#[test]
fn a_role_leaves_each_members_list() {
    let by_member = "{\n    kim = [\"r\"]\n    lee = [\"r\", \"s\"]\n  }";
    assert_eq!(changed(by_member, "", Operation::RemoveEntry).as_deref(), Ok("{\n    lee = [\"s\"]\n  }"));
}
