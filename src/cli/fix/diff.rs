//! The edits as a patch that `git apply` takes.

use std::io::{IsTerminal, Write};

use similar::TextDiff;

use crate::code::Rewritten;
use crate::query::for_the_log;
use crate::report::safe;

/// Git refuses a path that leads out of the folder that it runs in, so the paths start at a folder that has them all.
pub fn print(files: &[Rewritten], shows_sensitive: bool) -> anyhow::Result<()> {
    let here = std::env::current_dir()?.canonicalize()?;
    let top = here.ancestors().find(|folder| files.iter().all(|file| file.path.starts_with(folder))).unwrap_or(&here);
    if top != here {
        eprintln!("Apply this patch in {}.", safe(&top.display().to_string()));
    }
    let mut patch = String::new();
    for file @ Rewritten { path, before, after } in files {
        let path = path.strip_prefix(top).unwrap_or(path).display();
        // The tab ends a name that has a space in it.
        let [old, new] = ["a", "b"].map(|side| format!("{side}/{path}\t"));
        let is_of_variables = !file.path.extension().is_some_and(|own| own == "tf" || own == "tofu" || own == "hcl");
        let diff = TextDiff::from_lines(before, after);
        let own =
            diff.unified_diff().context_radius(if is_of_variables { 1 } else { 3 }).header(&old, &new).to_string();
        anyhow::ensure!(
            shows_sensitive || !is_of_variables || !own.lines().any(sets_one_text),
            "the patch would show another variable of {path}, which may be a secret; pass --show-sensitive, or use --write"
        );
        patch += &own;
    }
    anyhow::ensure!(
        shows_sensitive || for_the_log(&patch) == patch,
        "the patch has a sensitive value in a line of your own code; pass --show-sensitive, or use --write"
    );
    let mut out = std::io::stdout().lock();
    if out.is_terminal() {
        patch = patch.lines().map(|line| safe(&line.replace('\t', " ")) + "\n").collect();
    }
    Ok(out.write_all(patch.as_bytes())?)
}

/// For a line of a patch. A fix changes only lists and maps there, so this is some other variable.
fn sets_one_text(line: &str) -> bool {
    let line = line.get(1..).filter(|rest| !rest.starts_with(char::is_whitespace)).unwrap_or_default();
    line.split_once('=').is_some_and(|(_, value)| value.trim_start().starts_with('"'))
}
