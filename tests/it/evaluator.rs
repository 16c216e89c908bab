//! The evaluator against real Terraform. A value that flapwatch knows must be the one that Terraform gives.

use std::process::Command;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use serde_json::Value;

use crate::support::{World, installed};

const REFUSED: &str = "refused";

/// What each of them makes of each expression, as JSON. flapwatch's is None where it does not know.
fn evaluated(expressions: &[String]) -> Vec<(Option<String>, String)> {
    let (world, fixture) = (World::new(), World::fixture("evaluator"));
    for file in walkdir::WalkDir::new(&fixture).into_iter().flatten().filter(|entry| entry.path().is_file()) {
        let name = file.path().strip_prefix(&fixture).unwrap().display();
        world.write(&format!("app/{name}"), std::fs::read(file.path()).unwrap());
    }
    let each = expressions.iter().map(|own| format!("    base64encode(try(jsonencode([{own}]), \"{REFUSED}\")),\n"));
    world.write("app/main.tf", format!("locals {{\n  all = [\n{}  ]\n}}\n", each.collect::<String>()));
    world.write("question", "join(\" \", local.all)");
    let mut console = Command::new("terraform");
    console.args(["console", "-no-color"]).current_dir(world.path("app")).env_clear().env("CHECKPOINT_DISABLE", "1");
    console.env("PATH", std::env::var_os("PATH").unwrap()).stdin(std::fs::File::open(world.path("question")).unwrap());
    let console = World::finish(console);
    assert_eq!(console.code, 0, "{}", console.err);
    // A role is shown as it is, so each value is made one.
    let grants = "resource \"google_project_iam_member\" \"each\" {\n  count = length(local.all)\n  project = \"p\"\n  \
                  role = local.all[count.index]\n  member = \"allUsers\"\n}\n";
    world.write("app/grants.tf", grants);
    let report = world.run(&["lint", "app", "--grants", "--format", "json"]).json();
    let ours = report["grants"].as_array().unwrap();
    assert_eq!(ours.len(), expressions.len(), "{}", report["not_checked"]);
    let decoded = |text: &str| String::from_utf8(STANDARD.decode(text).unwrap()).unwrap();
    let theirs = console.out.trim().lines().last().unwrap().trim_matches('"').split(' ').map(decoded);
    ours.iter().map(|row: &Value| row["role"].as_str().map(decoded)).zip(theirs).collect()
}

fn listed() -> Vec<String> {
    let text = std::fs::read_to_string(World::fixture("evaluator/expressions.txt")).unwrap();
    text.lines().filter(|line| !line.starts_with('#')).map(str::to_owned).collect()
}

#[test]
fn every_function_and_form_gives_what_terraform_gives() {
    if !installed("terraform") {
        return;
    }
    let expressions = listed();
    let each = expressions.iter().zip(evaluated(&expressions));
    let wrong = each.filter(|(_, (ours, theirs))| ours.as_ref() != Some(theirs) || theirs == REFUSED);
    let wrong: Vec<_> = wrong
        .map(|(expression, (ours, theirs))| format!("{expression}\n  {}\n  {theirs}", ours.unwrap_or_default()))
        .collect();
    assert!(wrong.is_empty(), "{}", wrong.join("\n"));
}

#[test]
fn no_function_is_left_out_of_that_comparison() {
    let (folder, listed) = (concat!(env!("CARGO_MANIFEST_DIR"), "/src/evaluate/functions"), listed().concat());
    let sources = std::fs::read_dir(folder).unwrap().map(|file| std::fs::read_to_string(file.unwrap().path()).unwrap());
    let sources: String = sources.collect();
    let is_a_row =
        |rest: &str| ["Picks", "Arranges", "Gathers", "Computes", "Writes"].iter().any(|work| rest.starts_with(work));
    let names: Vec<_> =
        sources.split("(\"").filter_map(|row| row.split_once("\", ").filter(|(_, rest)| is_a_row(rest))).collect();
    assert!(names.len() > 80);
    // What these two mark is masked in a report, which `lint::a_sensitive_value_is_compared_and_not_shown` shows.
    let missing = names
        .iter()
        .map(|(name, _)| *name)
        .filter(|name| !listed.contains(&format!("{name}(")) && !name.ends_with("sensitive"));
    assert_eq!(Vec::from_iter(missing), [""; 0]);
}

/// In a form, each of these letters after `#` stands for an expression of some type. `#a` is of any.
#[rustfmt::skip]
const FORMS: [(char, &[&str], &[&str]); 5] = [
    ('t', &[r#""""#, r#""a""#, r#""b""#, r#""1""#, r#""A b""#, r#""a-b/c.d""#, r#""true""#, r#""é""#, "var.nothing"], &[
        r#""x${#t}y${#n}""#, r#""%{ if #b }${#t}%{ else }-%{ endif }""#, r#""%{ for v in #l ~} ${v}%{ endfor }""#, "lower(#t)", "upper(#t)",
        "title(#t)", "trim(#t, #t)", "trimprefix(#t, #t)", "trimsuffix(#t, #t)", "substr(#t, #n, #n)", "strrev(#t)", "join(#t, #l)",
        "replace(#t, #t, #t)", r#"replace(#t, "/[a-b]*/", #t)"#, r#"format("%s-%3d", #t, #n)"#, r#"format("%v|%-3s|%q", #a, #t, #t)"#,
        "jsonencode(#a)", "tostring(#a)", "coalesce(#t, #a)", "basename(#t)", "dirname(#t)", "urlencode(#t)", r#"regex("[a-z]", #t)"#,
    ]),
    ('n', &["0", "1", "2", "3", "-1", "10", "1.5"], &[
        "#n + #n", "#n - #n", "#n * #n", "#n / #n", "#n % #n", "-(#n)", "(#n)", "length(#a)", "max(#n, #n)", "ceil(#n)", "floor(#n)",
        "abs(#n)", "index(#l, #t)", "sum(#l)", "tonumber(#t)", "pow(#n, #n)", "signum(#n)", "parseint(#t, 16)",
    ]),
    ('b', &["true", "false"], &[
        "#n < #n", "#n >= #n", "(#a) == (#a)", "(#l) == (#l)", "(#m) != (#m)", "(#l) == []", "#t != #t", "#b && #b", "#b || #b", "!(#b)", "can(#a)",
        "contains(#l, #a)", "startswith(#t, #t)", "endswith(#t, #t)", "alltrue([#b, #b])", "anytrue(#l)", "tobool(#t)", "(#a) == null",
    ]),
    ('l', &["[]", r#"["a"]"#, r#"["b", "a", "b"]"#, "[2, 1]", "var.empty", "var.teams.ops.roles", "var.anything"], &[
        "[#t, #t]", "[#a, #a]", "[#n]", "[#l]", "[#m, #m]", "concat(#l, #l)", "flatten([#l, #a])", "distinct(#l)", "compact(#l)", "sort(#l)", "reverse(#l)",
        "tolist(#l)", "toset(#l)", "keys(#m)", "values(#m)", "split(#t, #t)", "slice(#l, #n, #n)", "range(#n)", "range(#n, #n, #n)",
        "setunion(#l, #l)", "setsubtract(#l, #l)", "setintersection(#l, #l)", "setproduct(#l, #l)", "chunklist(#l, #n)", "coalescelist(#l, #l)",
        "[for v in #l : v]", "[for k, v in #m : [k, v] if #b]", "[for k, v in #l : k]", "(#a)[*]", "(#l)[*].a", r#"formatlist("%s=%s", #t, #l)"#,
        "(#b ? #l : #l)", "matchkeys(#l, #l, #l)", r#"regexall("[a-z]", #t)"#,
    ]),
    ('m', &["{}", r#"{ a = "x" }"#, "{ a = 1, b = 2 }", "var.teams"], &[
        "{ a = #a }", "{ (#t) = #t, b = #n }", "{ a = #l, b = #l }", "merge(#m, #m)", "merge(#l...)", "tomap(#m)", "zipmap(#l, #l)", "transpose(#m)",
        "{ for v in #l : v => #a }", "{ for k, v in #m : v => k... }", "(#b ? #m : #m)", "jsondecode(jsonencode(#m))", "yamldecode(jsonencode(#m))",
    ]),
];
#[rustfmt::skip]
const OF_ANY_TYPE: [&str; 10] =
    ["(#b ? #a : #a)", "try(#a, #a)", "(#l)[#n]", "(#m)[#t]", "(#m).a", "lookup(#m, #t, #a)", "element(#l, #n)", "one(#l)", "coalesce(#a, #a)", "null"];

/// A generator that gives the same numbers on every machine.
struct Dice(u64);

impl Dice {
    fn below(&mut self, count: usize) -> usize {
        self.0 = self.0.wrapping_mul(6364136223846793005).wrapping_add(1442695040888963407);
        (self.0 >> 33) as usize % count
    }

    fn expression(&mut self, letter: char, depth: usize) -> String {
        let by_chance = &FORMS[self.below(FORMS.len())];
        let (_, leaves, forms) = FORMS.iter().find(|(own, ..)| *own == letter).unwrap_or(by_chance);
        let choices = match self.below(12) {
            _ if depth == 0 => leaves,
            0..3 => leaves,
            3 => &OF_ANY_TYPE[..],
            _ => forms,
        };
        let mut parts = choices[self.below(choices.len())].split('#');
        let start = parts.next().unwrap().to_owned();
        parts.fold(start, |text, part| text + &self.expression(part.chars().next().unwrap(), depth - 1) + &part[1..])
    }
}

/// `EVALUATOR_SEEDS=100 cargo test --test it evaluator` tries more.
#[test]
fn a_known_value_of_a_random_expression_is_terraforms() {
    if !installed("terraform") {
        return;
    }
    let (mut wrong, mut valid, mut known) = (Vec::new(), 0, 0);
    for seed in 0..std::env::var("EVALUATOR_SEEDS").map_or(4, |count| count.parse().unwrap()) {
        let mut dice = Dice(seed);
        let expressions: Vec<_> = (0..1500).map(|index| dice.expression('a', 1 + index % 3)).collect();
        for (expression, (ours, theirs)) in expressions.iter().zip(evaluated(&expressions)) {
            valid += usize::from(theirs != REFUSED);
            known += usize::from(theirs != REFUSED && ours.is_some());
            wrong.extend(
                ours.filter(|ours| *ours != theirs).map(|ours| format!("{expression}   is {ours}, not {theirs}")),
            );
        }
    }
    wrong.sort_by_key(String::len);
    assert!(wrong.is_empty(), "{} are wrong:\n{}", wrong.len(), wrong.join("\n"));
    // Knowing nothing would pass too.
    println!("{known} of the {valid} that Terraform takes are known");
    assert!(valid > 900 && known * 100 > valid * 93, "{known} of {valid} are known");
}
