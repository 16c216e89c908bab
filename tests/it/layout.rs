//! The shape of the code, as `docs/architecture.md` tells it.

use std::path::{Path, PathBuf};

const CLOUDS: [&str; 10] =
    ["google", "googleapis", "gcp", "gserviceaccount", "azure", "azurerm", "azapi", "azuread", "aws", "arn"];
/// The last of the modules that do no I/O.
const LAST_PURE: &str = "proof";

fn source() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("src")
}

/// Each file's path in `src`, and its text without its tests.
fn files() -> Vec<(String, String)> {
    let entries = walkdir::WalkDir::new(source()).into_iter().flatten();
    let paths = entries.map(|entry| entry.path().strip_prefix(source()).unwrap().to_str().unwrap().to_owned());
    let is_test = |path: &str| path.split(['/', '.']).any(|part| matches!(part, "tests" | "testing" | "fuzz"));
    let paths = paths.filter(|path| path.ends_with(".rs") && !is_test(path));
    let files: Vec<_> = paths
        .map(|path| {
            let text = std::fs::read_to_string(source().join(&path)).unwrap();
            (path, text.split("#[cfg(test)]\nmod tests {").next().unwrap().to_owned())
        })
        .collect();
    assert!(files.len() > 100);
    files
}

fn words(text: &str) -> impl Iterator<Item = &str> {
    text.split(|c: char| !c.is_alphanumeric() && c != '_')
}

/// The modules that a text names after `crate::`, alone or in braces.
fn imports(text: &str) -> Vec<&str> {
    let paths = text.split("crate::").skip(1);
    let named = paths.flat_map(|path| match path.strip_prefix('{') {
        Some(list) => words(list.split(';').next().unwrap()).collect(),
        None => vec![words(path).next().unwrap()],
    });
    named.collect()
}

#[test]
fn a_module_imports_only_from_those_before_it() {
    let lib = std::fs::read_to_string(source().join("lib.rs")).unwrap();
    let order: Vec<_> = lib.lines().filter_map(|line| line.strip_prefix("mod ")?.strip_suffix(';')).collect();
    let place = |module: &str| order.iter().position(|listed| *listed == module);
    let mut faults = Vec::new();
    for (path, text) in files() {
        let Some(importer) = place(words(&path).next().unwrap()) else { continue };
        let later = imports(&text).into_iter().filter(|module| place(module) > Some(importer));
        faults.extend(later.map(|module| format!("{path} imports {module}")));
        if Some(importer) <= place(LAST_PURE) {
            let outside = ["tokio", "sqlx", "reqwest", "std::fs", "std::env", "::now()"]
                .into_iter()
                .filter(|name| text.contains(name));
            faults.extend(outside.map(|name| format!("{path} is pure, and uses {name}")));
        }
        // That would be a way around `crate::`.
        if text.contains(&"super::".repeat(path.trim_end_matches("/mod.rs").split('/').count())) {
            faults.push(format!("{path} leaves its module through `super`"));
        }
    }
    assert_eq!(faults, [""; 0]);
}

#[test]
fn no_cloud_is_named_outside_the_clouds_the_backends_and_the_demo() {
    let mut faults = Vec::new();
    for (path, text) in files() {
        if ["cloud/", "backend/", "cli/demo/"].iter().any(|folder| path.starts_with(folder)) {
            continue;
        }
        // A rule's explanation gives examples from real providers.
        let code = match text.split_once("pub const EXPLANATION") {
            Some((before, rest)) => format!("{before}{}", rest.split_once("\"#,\n};").unwrap().1),
            None => text,
        };
        // So may a comment.
        let code: String = code.split_inclusive('\n').filter(|line| !line.trim_start().starts_with("//")).collect();
        let spaced: String =
            code.chars().flat_map(|c| c.is_uppercase().then_some(' ').into_iter().chain([c])).collect();
        let all = format!("{code} {spaced}").to_lowercase();
        let named = all.split(|c: char| !c.is_alphanumeric()).filter(|word| CLOUDS.contains(word));
        faults.extend(named.map(|cloud| format!("{path} names {cloud}")));
    }
    assert_eq!(faults, [""; 0]);
}
