//! The manual's own examples.

use std::path::Path;
use std::process::Command;

use serde_json::Value;
use wildmatch::WildMatch;

use crate::support::{Run, World};

/// Each `$` line of a `console` block, with the lines below it.
fn commands(page: &str) -> Vec<(&str, &str)> {
    let blocks = page.split("```console").skip(1).map(|block| block.split("```").next().unwrap());
    blocks
        .flat_map(|block| block.split("\n$ ").skip(1))
        .map(|step| step.split_once('\n').unwrap_or((step, "")))
        .collect()
}

fn with_the_tutorial() -> World {
    let (world, root) = (World::new(), Path::new(env!("CARGO_MANIFEST_DIR")));
    let copy = Command::new("cp").arg("-R").arg(root.join("docs/tutorial")).arg(world.path("tutorial")).status();
    assert!(copy.unwrap().success());
    world
}

fn in_the_tutorial(world: &World, line: &str) -> Run {
    let mut shell = Command::new("sh");
    shell.args(["-c", line]).current_dir(world.path("tutorial")).env_clear();
    shell.env("PATH", format!("{}:/usr/bin:/bin", world.program.parent().unwrap().display()));
    World::finish(shell)
}

#[test]
fn the_tutorials_commands_print_what_it_says() {
    let (world, steps) = (with_the_tutorial(), commands(include_str!("../../docs/tutorial.md")));
    assert!(steps.len() > 5);
    for (line, shown) in steps {
        let printed = in_the_tutorial(&world, &format!("exec 2>&1; {line}")).out;
        let words = |text: &str| Vec::from_iter(text.split_whitespace()).join(" ");
        let pattern = words(shown).replace(" …", "*").replace('…', "*");
        assert!(WildMatch::new(&pattern).matches(&words(&printed)), "$ {line}\n{printed}");
    }
}

#[test]
fn the_manual_has_a_row_for_every_cause() {
    let world = World::new();
    let refusal = world.run(&["adopt", "--cause", "none"]).err;
    let causes = Vec::from_iter(refusal.split_once("expected one of").unwrap().1.split('`').skip(1).step_by(2));
    assert!(causes.len() > 20, "{refusal}");
    for cause in causes {
        assert!(include_str!("../../docs/findings.md").contains(&format!("\n| `{cause}` |")), "{cause}");
    }
}

fn is_part_of(sample: &Value, whole: &Value) -> bool {
    match (sample, whole) {
        (Value::Object(some), Value::Object(all)) => {
            some.iter().all(|(key, value)| all.get(key).is_some_and(|own| is_part_of(value, own)))
        }
        (Value::Array(some), Value::Array(all)) => {
            some.len() == all.len() && some.iter().zip(all).all(|(value, own)| is_part_of(value, own))
        }
        (Value::String(cut), Value::String(all)) => {
            cut == all || cut.strip_suffix('…').is_some_and(|start| all.starts_with(start))
        }
        _ => sample == whole,
    }
}

#[test]
fn the_sample_of_the_json_is_a_part_of_the_real_one() {
    let sample = include_str!("../../docs/api.md").split("```json").nth(1).unwrap().split("```").next().unwrap();
    let report = in_the_tutorial(&with_the_tutorial(), "flapwatch scan --offline --format json").json();
    assert!(is_part_of(&serde_json::from_str(sample).unwrap(), &report), "{report:#}");
}
