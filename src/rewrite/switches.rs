//! What decides whether and when a block is applied. The resources that take its place must keep that.

use super::files::{Files, Found};
use super::find;
use crate::model::Address;
use crate::terraform::{Part, outline};

const NO_HEIR: &str = "and the edit has no new block to carry that over to";

/// Of the deleted blocks: `depends_on` and OpenTofu's `enabled`, as they are written.
#[derive(Default, PartialEq)]
struct Switches {
    depends_on: Option<String>,
    enabled: Option<String>,
}

fn of(files: &Files, block: &Found) -> Switches {
    let lifecycle =
        block.parts().filter(|part| part.part.name == "lifecycle").find_map(|lifecycle| lifecycle.named("enabled"));
    // A file's own line ends are put back when it is written.
    let written = |found: Found| files.value(&found).replace("\r\n", "\n");
    Switches { depends_on: block.named("depends_on").map(written), enabled: lifecycle.map(written) }
}

/// The new blocks, with the switches of those that they replace.
pub fn carried_over(files: &Files, deleted: &[&Address], blocks: String) -> Result<String, String> {
    let each = deleted.iter().map(|address| Ok((*address, of(files, &find::block(files, address)?))));
    let each = each.collect::<Result<Vec<_>, String>>()?;
    let Some((address, switches)) =
        each.iter().find(|(_, own)| own.enabled.is_some()).or(each.iter().find(|(_, own)| own.depends_on.is_some()))
    else {
        return Ok(blocks);
    };
    let new: Vec<Part> =
        outline(&blocks).unwrap_or_default().into_iter().filter(|part| part.name.starts_with("resource.")).collect();
    if switches.enabled.is_some() && (new.is_empty() || blocks.contains("import {")) {
        return Err(format!("{address} is switched by `enabled`, {NO_HEIR}"));
    } else if each.iter().any(|(_, other)| other.enabled != switches.enabled) {
        return Err(format!(
            "{address} is switched by `enabled`, and another block that the edit deletes is switched otherwise"
        ));
    }
    let depends_on = switches.depends_on.iter().map(|value| format!("\n  depends_on = {value}\n"));
    let lines: String = depends_on
        .chain(switches.enabled.iter().map(|value| format!("\n  lifecycle {{\n    enabled = {value}\n  }}\n")))
        .collect();
    let mut blocks = blocks;
    // The last first, so that the places of the others stay. Each goes before its block's closing brace.
    new.iter().rev().for_each(|block| blocks.insert_str(block.span.end - 1, &lines));
    Ok(blocks)
}
