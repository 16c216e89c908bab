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
    for Rewritten { path, before, after } in files {
        let path = path.strip_prefix(top).unwrap_or(path).display();
        // The tab ends a name that has a space in it.
        let [old, new] = ["a", "b"].map(|side| format!("{side}/{path}\t"));
        patch += &TextDiff::from_lines(before, after).unified_diff().header(&old, &new).to_string();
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
