//! Makes a fix's edit in the text of a root module's own files. No I/O.
//!
//! Each error is a reason to refuse. What the edit does not touch stays as it is, byte for byte. Whether the result does
//! what the edit is for is left to `proof`.

mod align;
mod change;
mod files;
mod find;
mod follow;
mod heirs;
mod instance;
mod stale;
mod switches;
#[cfg(test)]
mod tests;
mod wrap;

use std::collections::BTreeMap;

pub use files::SourceFile;
use files::{Files, Found};
use instance::Instance;

use crate::evaluate::{Answer, Evaluation};
use crate::fix::forgotten;
use crate::model::{Address, Clouds, Edit, Operation, Patch};
use crate::terraform::{Part, outline, words};

const BY_HAND: &str = "it changes the shape of the code, which only its authors can do";

/// One state's source.
pub struct Code<'a> {
    pub files: &'a [SourceFile],
    pub clouds: Clouds,
    pub evaluation: &'a Evaluation,
    /// For each variable that one of those files sets, that file.
    pub set_in: &'a BTreeMap<String, String>,
    /// What an expression gives in the root module.
    pub value_of: &'a dyn Fn(&str) -> Answer,
    /// It serves other states too.
    pub is_shared: bool,
    /// Instances that only those other states have, and that the edit makes vanish.
    pub also_forgotten: &'a [Address],
}

/// How a list or a map is changed.
#[derive(Clone, Copy, PartialEq)]
pub enum Manner {
    /// Where it is written out, which may be a local or a file of variables.
    InPlace,
    /// By an expression around the argument that takes it.
    Wrapped,
}

/// Gives the files that change.
pub fn make(edit: &Edit, code: &Code, manner: Manner) -> Result<Vec<SourceFile>, String> {
    let patch = edit.patch.as_ref().ok_or(BY_HAND)?;
    if let Some(obstacle) = &patch.obstacle {
        return Err(obstacle.clone());
    }
    let mut files = Files::parse(code.files)?.with_variables(code.set_in);
    patch.expects.iter().try_for_each(|expected| stale::check(code.evaluation, expected))?;
    let (whole, instances): (Vec<_>, Vec<_>) =
        removed_instances(patch, &files, code)?.into_iter().partition(|(_, own)| own.is_the_whole_block());
    let whole = Vec::from_iter(whole.into_iter().map(|(address, _)| address.unkeyed()));
    let deleted = [deleted(edit, patch), whole.iter().collect()].concat();
    refuse_if_referred_to(&files, &deleted)?;
    let blocks = heirs::with_expressions(&files, patch, &new_blocks(edit, patch, &files)?, manner, code)?;
    let replaced = Vec::from_iter(deleted.iter().copied().chain(instances.iter().map(|(address, _)| *address)));
    let mut blocks = vec![switches::carried_over(&files, &replaced, blocks)?];
    blocks.extend(code.also_forgotten.iter().map(|address| forgotten(address).trim_end().to_owned()));

    for change in patch.changes.iter().filter(|change| change.operation != Operation::RemoveInstance) {
        match manner {
            Manner::InPlace => change::make(&mut files, change)?,
            Manner::Wrapped => wrap::make(&mut files, change, code)?,
        }
    }
    for argument in &edit.delete_arguments {
        while let Some(part) = find::written(&files, &argument.address, &argument.name)?.pop() {
            files.remove(&part)?;
        }
    }
    for (address, _) in &instances {
        // An earlier one may have changed the block.
        let instance = Instance::of(&files, address, code)?;
        blocks.extend(instance.map(|own| own.remove(&mut files, manner, code)).transpose()?.unwrap_or_default());
    }
    for address in deleted.iter().skip(1) {
        files.remove(&find::block(&files, address)?)?;
    }
    let blocks = blocks.join("\n\n").trim_start().to_owned();
    let beside = edit.delete_arguments.first().map(|argument| &argument.address);
    let beside = beside.or(patch.changes.first().map(|change| &change.place.block));
    match (deleted.first(), beside.and_then(|address| find::block(&files, address).ok())) {
        (Some(address), _) if blocks.is_empty() => files.remove(&find::block(&files, address)?)?,
        // In the old block's place, they keep the comments that stood above it.
        (Some(address), _) => files.replace(&find::block(&files, address)?, &blocks)?,
        _ if blocks.is_empty() => {}
        (None, Some(block)) => files.add_after(&block, &blocks)?,
        (None, None) => files.add_at_the_end(&blocks)?,
    }
    Ok(files.changed(code.files))
}

fn removed_instances<'a>(patch: &'a Patch, files: &Files, code: &Code) -> Result<Vec<(&'a Address, Instance)>, String> {
    let removed = patch.changes.iter().filter(|change| change.operation == Operation::RemoveInstance);
    let each =
        removed.map(|change| Ok(Instance::of(files, &change.place.block, code)?.map(|own| (&change.place.block, own))));
    each.filter_map(Result::transpose).collect()
}

/// Whether the code has all of the edit already, as after an earlier `--write`.
pub fn is_made(edit: &Edit, source: &[SourceFile], set_in: &BTreeMap<String, String>) -> bool {
    let Some((patch, files)) =
        edit.patch.as_ref().filter(|patch| patch.obstacle.is_none()).zip(Files::parse(source).ok())
    else {
        return false;
    };
    let files = files.with_variables(set_in);
    let is_gone = |address: &&Address| files.blocks(&find::header(address)).is_empty();
    let lacks = |address, name| find::written(&files, address, name).is_ok_and(|parts| parts.is_empty());
    // A new resource has the user's expressions, and may have another name, so it and the import into it tell nothing.
    let has_resources = edit.hcl.contains("resource \"");
    let is_telling = |block: &&Part| !(block.name.starts_with("resource.") || has_resources && block.name == "import");
    let blocks = outline(&edit.hcl).unwrap_or_default();
    let mut telling = blocks.iter().filter(is_telling).peekable();
    // Terraform refuses the blocks that forget a resource until the change that drops it is made, in whichever manner.
    let forgets = telling.clone().any(|block| block.name != "import");
    deleted(edit, patch).iter().all(is_gone)
        && edit.delete_arguments.iter().all(|argument| lacks(&argument.address, &argument.name))
        && (forgets || patch.changes.iter().all(|change| change::is_made(&files, change)))
        && telling.all(|block| files.has_block_with(&edit.hcl[block.value.clone()]))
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
        let names_it = |word: &str| find::names(word, address);
        let mut lines = files.lines_outside(blocks.iter().chain(&history));
        if let Some((at, _)) = lines.find(|(_, line)| words(line).any(names_it)) {
            return Err(format!("{}:{} refers to {}, which would be deleted", at.file, at.line, address));
        }
    }
    Ok(())
}
