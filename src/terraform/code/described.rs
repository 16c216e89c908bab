//! The little of a resource's block that findings show, and that is stored.

use std::collections::{BTreeMap, BTreeSet};

use super::tree::{self, Form};
use super::{CodeFile, words};
use crate::model::{Block, Clouds, GrantingType, Location};

const LINES_KEPT: usize = 15;
const LINES_OF_DOCUMENTS: usize = 80;
/// With one of these functions, or a key that is computed, nothing beside a value shows that it is a secret.
const HIDING_A_KEY: [&str; 8] =
    ["sensitive(", "templatefile(", "templatestring(", "format(", "replace(", ")=", "}\"=", "}\":"];

/// `name` is what to call the file.
pub fn described(block: &tree::Block, file: &CodeFile, name: &str, clouds: Clouds) -> Block {
    let (r#type, written) = (block.label(0), file.written(&block.span));
    let granting = clouds.provider_of(r#type).and_then(|provider| provider.granting_type(r#type));
    let (mut text, mut arguments) = (format!("resource \"{type}\" \"{}\" {{", block.label(1)), BTreeMap::new());
    // Only the text of a type whose every resource grants something surely holds no secret.
    if let Some(granting) = granting.filter(|granting| !granting.is_generic) {
        text = written.lines().take(LINES_KEPT).collect::<Vec<_>>().join("\n");
        let kept = block.arguments.iter().filter(|argument| granting.quoted_in_advice.contains(&&*argument.name));
        arguments.extend(kept.map(|argument| (argument.name.to_string(), file.written(&argument.span).to_owned())));
    }
    if let Some(lines) = granting.and_then(|granting| with_documents(block, file, granting)) {
        text = Vec::from_iter([text].into_iter().chain(lines).take(LINES_OF_DOCUMENTS)).join("\n");
    }
    let set = block.arguments.iter().filter(|argument| !matches!(argument.value.form, Form::Null));
    let is_written_out =
        |form: &Form| matches!(form, Form::Tuple(_) | Form::Object(_) | Form::Text(_) | Form::Template(_));
    let computed = set.clone().filter(|argument| !is_written_out(&argument.value.form)).map(|argument| &*argument.name);
    let is_list = |name: &&str| granting.is_some_and(|granting| granting.lists.iter().any(|(list, _)| list == name));
    let unsure = computed.chain(block.blocks("dynamic").map(tree::Block::sets)).filter(is_list);
    let sets = set.map(|argument| &*argument.name).chain(block.blocks.iter().map(|inner| inner.sets()));
    Block {
        location: Location { file: name.to_owned(), line: block.line },
        end_line: block.line + written.trim_end().matches('\n').count(),
        text,
        arguments,
        sets: sets.map(str::to_owned).collect(),
        unsure: unsure.filter(|name| block.blocks(name).next().is_none()).map(str::to_owned).collect(),
        ignores: ignores(block),
        referrers: Vec::new(),
    }
}

/// The lines below a block's header, each in its place, with only what names its object and gives its documents. None
/// for a type that has no documents.
fn with_documents(block: &tree::Block, file: &CodeFile, granting: &GrantingType) -> Option<Vec<String>> {
    let keys = granting.secret_keys.filter(|_| !block.is_json)?;
    let written = Vec::from_iter(file.written(&block.span).lines());
    let line_at = |offset: usize| file.written(&(block.span.start..offset)).matches('\n').count();
    let is_kept =
        |name: &str| granting.identity.contains(&name) || granting.lists.iter().any(|(list, _)| *list == name);
    let mut lines = vec![String::new(); written.len()];
    *lines.last_mut()? = "}".into();
    let arguments = block.arguments.iter().map(|argument| (&*argument.name, &argument.span));
    let parts = arguments.chain(block.blocks.iter().map(|inner| (inner.sets(), &inner.span)));
    for (name, span) in parts.take(LINES_OF_DOCUMENTS) {
        let first = line_at(span.start);
        let own = written.get(first..=first + file.written(span).trim_end().matches('\n').count())?;
        if is_kept(name) && !may_hold_a_secret(&own.concat(), keys) {
            lines[first..].iter_mut().zip(own).for_each(|(line, text)| *line = (*text).to_owned());
        } else {
            lines[first] = format!("  # {name} is left out");
        }
    }
    Some(lines.split_off(1))
}

fn may_hold_a_secret(text: &str, keys: &[&str]) -> bool {
    let packed = text.to_lowercase().replace([' ', '\t', '_', '-'], "");
    keys.iter().filter_map(|key| key.rsplit(':').next()).chain(HIDING_A_KEY).any(|sign| packed.contains(sign))
}

/// The attributes in `ignore_changes`. An item such as `members[0]` ignores only a part of one, and is left out.
fn ignores(block: &tree::Block) -> Vec<String> {
    let items = match block.lifecycle("ignore_changes") {
        Some(tree::Expression { form: Form::Tuple(items), .. }) => items.as_slice(),
        other => other.map_or(&[][..], std::slice::from_ref),
    };
    let names = items.iter().filter_map(tree::Expression::as_address);
    let names = names.map(|name| if name == "*" { "all".to_owned() } else { name });
    names.filter(|name| name.chars().all(|c| c.is_alphanumeric() || c == '_')).collect()
}

/// The resources that a block refers to, and that a fix might delete. Each is `TYPE.NAME`.
pub fn mentions(block: &tree::Block, file: &CodeFile, clouds: Clouds) -> BTreeSet<String> {
    let can_be_deleted = |r#type: &str| clouds.granting_type(r#type).is_some_and(|own| !own.is_object);
    let references = words(file.written(&block.span)).filter_map(|word| word.split_once('.'));
    let references = references.filter(|(r#type, _)| can_be_deleted(r#type));
    references.map(|(r#type, rest)| format!("{type}.{}", rest.split('.').next().unwrap_or_default())).collect()
}
