//! Makes a fix's edit in the text of a root module's own files. No I/O.
//!
//! Each error is a reason to refuse. What the edit does not touch stays as it is, byte for byte.

mod align;
mod change;
mod files;
mod find;
mod stale;
mod switches;
#[cfg(test)]
mod tests;

pub use files::SourceFile;
use files::{Files, Found};

use crate::evaluate::Evaluation;
use crate::model::{Address, Edit, Patch};
use crate::terraform::{Part, outline, words};

const BY_HAND: &str = "it changes the shape of the code, which only its authors can do";

/// Gives the files that change. `evaluation` is of the same code.
pub fn make(edit: &Edit, source: &[SourceFile], evaluation: &Evaluation) -> Result<Vec<SourceFile>, String> {
    let patch = edit.patch.as_ref().ok_or(BY_HAND)?;
    if let Some(obstacle) = &patch.obstacle {
        return Err(obstacle.clone());
    }
    let mut files = Files::parse(source)?;
    patch.expects.iter().try_for_each(|expected| stale::check(evaluation, expected))?;
    let deleted = deleted(edit, patch);
    refuse_if_referred_to(&files, &deleted)?;
    let blocks = switches::carried_over(&files, &deleted, new_blocks(edit, patch, &files)?)?;

    for change in &patch.changes {
        change::make(&mut files, change)?;
    }
    for argument in &edit.delete_arguments {
        while let Some(part) = find::written(&files, &argument.address, &argument.name)?.pop() {
            files.remove(&part)?;
        }
    }
    for address in deleted.iter().skip(1) {
        files.remove(&find::block(&files, address)?)?;
    }
    let beside = edit.delete_arguments.first().map(|argument| &argument.address);
    match (deleted.first(), beside.or(patch.changes.first().map(|change| &change.place.block))) {
        (Some(address), _) if blocks.is_empty() => files.remove(&find::block(&files, address)?)?,
        // In the old block's place, they keep the comments that stood above it.
        (Some(address), _) => files.replace(&find::block(&files, address)?, &blocks)?,
        _ if blocks.is_empty() => {}
        (None, Some(address)) => files.add_after(&find::block(&files, address)?, &blocks)?,
        (None, None) => files.add_at_the_end(&blocks)?,
    }
    Ok(files.changed(source))
}

/// Whether the code has all of the edit already, as after an earlier `--write`.
pub fn is_made(edit: &Edit, source: &[SourceFile]) -> bool {
    let Some((patch, files)) =
        edit.patch.as_ref().filter(|patch| patch.obstacle.is_none()).zip(Files::parse(source).ok())
    else {
        return false;
    };
    let is_gone = |address: &&Address| files.blocks(&find::header(address)).is_empty();
    let lacks = |address, name| find::written(&files, address, name).is_ok_and(|parts| parts.is_empty());
    // A new resource gets another name once the first one is taken, so names and the imports into them are left out.
    let has_resources = edit.hcl.contains("resource \"");
    let blocks = outline(&edit.hcl).unwrap_or_default();
    let is_telling =
        |block: &&Part| !(has_resources && block.name == "import" || is_changed_in_place(patch, &block.name));
    deleted(edit, patch).iter().all(is_gone)
        && edit.delete_arguments.iter().all(|argument| lacks(&argument.address, &argument.name))
        && patch.changes.iter().all(|change| change::is_made(&files, change))
        && blocks.iter().filter(is_telling).all(|block| files.has_block_with(&edit.hcl[block.value.clone()]))
}

/// Whether the patch changes the block where it stands, in place of the edit's deleting it and adding it again.
fn is_changed_in_place(patch: &Patch, header: &str) -> bool {
    patch.changes.iter().any(|change| find::header(&change.place.block) == header)
}

fn deleted<'a>(edit: &'a Edit, patch: &Patch) -> Vec<&'a Address> {
    edit.delete.iter().filter(|address| !is_changed_in_place(patch, &find::header(address))).collect()
}

fn new_blocks(edit: &Edit, patch: &Patch, files: &Files) -> Result<String, String> {
    let blocks = outline(&edit.hcl).or(Err("the blocks to add do not parse"))?;
    let mut texts = Vec::new();
    for block in blocks.iter().filter(|block| !is_changed_in_place(patch, &block.name)) {
        if let Some(name) = block.name.strip_prefix("resource.").filter(|_| !files.blocks(&block.name).is_empty()) {
            return Err(format!("the code has a {name} already"));
        }
        texts.push(&edit.hcl[block.span.clone()]);
    }
    Ok(texts.join("\n\n"))
}

fn refuse_if_referred_to(files: &Files, deleted: &[&Address]) -> Result<(), String> {
    let blocks = deleted.iter().map(|address| find::block(files, address)).collect::<Result<Vec<Found>, _>>()?;
    let history = [files.blocks("moved"), files.blocks("removed")].concat();
    for address in deleted {
        let names_it = |word: &str| {
            word.strip_prefix(address.as_str()).is_some_and(|rest| rest.is_empty() || rest.starts_with('.'))
        };
        let mut lines = files.lines_outside(blocks.iter().chain(&history));
        if let Some((at, _)) = lines.find(|(_, line)| words(line).any(names_it)) {
            return Err(format!("{}:{} refers to {}, which would be deleted", at.file, at.line, address));
        }
    }
    Ok(())
}
