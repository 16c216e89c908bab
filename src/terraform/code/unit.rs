//! A `terragrunt.hcl`, which calls the module in `terraform.source` with its `inputs`.

use super::{Call, Part, Passed, Shape, Uses, outline};

/// The source is empty where it is worked out by a function, and None where the file has none.
pub fn call(text: &str, line_at: impl Fn(usize) -> usize) -> Call {
    let parts = outline(text).unwrap_or_default();
    let named = |name: &str| parts.iter().find(|part| part.name == name);
    let source = named("terraform").and_then(|block| block.part("source")).map(|source| {
        // Terragrunt takes a relative path from the unit's folder anyway.
        text[source.value.clone()].trim_matches('"').replace("${get_terragrunt_dir()}", ".")
    });
    let inputs = named("inputs").into_iter().flat_map(|inputs| entries(inputs, &parts, text, true));
    let inputs = inputs.map(|entry| Passed {
        name: entry.name.clone(),
        line: line_at(entry.span.start),
        uses: Uses::of(&text[entry.value.clone()], None),
    });
    Call {
        name: String::new(),
        source: source.map(|source| if source.contains("${") { String::new() } else { source }),
        line: named("inputs").or(named("terraform")).map_or(1, |part| line_at(part.span.start)),
        arguments: Vec::new(),
        inputs: inputs.collect(),
    }
}

/// Those of an object, of the objects that are merged, or of a local that holds one.
fn entries<'a>(value: &'a Part, file: &'a [Part], text: &str, follows_locals: bool) -> Vec<&'a Part> {
    match &value.shape {
        Shape::Object => value.parts.iter().collect(),
        Shape::Function(name) if name == "merge" => {
            value.parts.iter().flat_map(|merged| entries(merged, file, text, follows_locals)).collect()
        }
        _ => {
            let name = text[value.value.clone()].strip_prefix("local.").filter(|_| follows_locals);
            let local = file.iter().filter(|block| block.name == "locals").find_map(|block| block.part(name?));
            local.map(|local| entries(local, file, text, false)).unwrap_or_default()
        }
    }
}
