//! Gives the resources that take an owner's place the owner's own expressions, in place of one state's values.

use std::collections::BTreeSet;

use super::files::{Files, Found, SourceFile};
use super::instance::Instance;
use super::{Code, Manner, find};
use crate::evaluate::Answer;
use crate::model::{Address, Operation, Patch, digest, last_part};
use crate::terraform::{Part, Shape, outline, quoted, words};

const NOT_VALUES: [&str; 7] = ["for_each", "count", "provider", "depends_on", "lifecycle", "description", "tags"];

/// An expression of the owner's block.
struct Written {
    /// The argument's name, after that of its inner block. An item of a list has none.
    path: String,
    text: String,
    value: Answer,
    is_a_written_list: bool,
}

/// An owner, and what its heirs must take over from it.
struct Owner {
    name: String,
    written: Vec<Written>,
    /// True in the environments that have it.
    exists: Option<String>,
}

/// `blocks` are all that the edit adds.
pub fn with_expressions(
    files: &Files,
    patch: &Patch,
    blocks: &str,
    manner: Manner,
    code: &Code,
) -> Result<String, String> {
    let mut new = Files::parse(&[SourceFile { name: "the new blocks".into(), text: blocks.to_owned() }])?;
    let has_imports = !new.blocks("import").is_empty();
    if has_imports && code.is_shared {
        return Err("its source serves other states too, and an `import` block would give them this one's ids".into());
    }
    for address in BTreeSet::from_iter(patch.heirs.iter().map(|(owner, _)| owner)) {
        let instance = Instance::of(files, address, code)?;
        if has_imports && instance.as_ref().is_some_and(Instance::is_the_whole_block) {
            return Err(format!("{address} is switched by `count`, and an `import` block cannot be"));
        }
        let is_removed =
            patch.changes.iter().any(|own| own.place.block == *address && own.operation == Operation::RemoveInstance);
        let mut owner = Owner::of(files, address, instance, is_removed, manner, code)?;
        let mut heirs =
            Vec::from_iter(patch.heirs.iter().filter(|(own, _)| own == address).map(|(_, heir)| heir.clone()));
        // An `import` block names its resource, which must then have no key.
        if has_imports {
            owner.exists = None;
        } else {
            owner.gather(&mut new, &mut heirs, code.is_shared)?;
        }
        heirs.iter().try_for_each(|heir| owner.pass_on(&mut new, heir))?;
    }
    Ok(new.into_text().trim_end().to_owned())
}

impl Owner {
    fn of(
        files: &Files,
        address: &Address,
        instance: Option<Instance>,
        is_removed: bool,
        manner: Manner,
        code: &Code,
    ) -> Result<Self, String> {
        let stays = |own: &&Instance| own.is_the_whole_block() || manner == Manner::Wrapped || !is_removed;
        let exists = instance.as_ref().filter(stays).and_then(Instance::exists);
        if let Some(own) = instance.as_ref().filter(|_| exists.is_none() && address.key_text().is_some()) {
            own.written_entry(files)
                .ok_or_else(|| format!("the entry for {address} is not written out in the code"))?;
        }
        let block = find::block(files, address)?;
        let mut written = Vec::new();
        for (path, found) in values_in(&block)
            .into_iter()
            .filter(|(path, _)| !NOT_VALUES.contains(&path.split('.').next().unwrap_or(path)))
        {
            let text = match &instance {
                None => Some(files.value(&found).to_owned()),
                Some(own) if exists.is_some() => Some(own.filled(files.value(&found))),
                Some(own) => own.filled_without_its_entry(files, files.value(&found)),
            };
            let Some((text, part)) =
                text.and_then(|text| Some((text.clone(), outline(&format!("v = {text}\n")).ok()?.pop()?)))
            else {
                continue;
            };
            let is_a_written_list = part.shape == Shape::List;
            let items = part
                .parts
                .iter()
                .filter(|_| is_a_written_list)
                .map(|item| &text[item.value.start - 4..item.value.end - 4]);
            let each = [(path, text.as_str(), is_a_written_list)]
                .into_iter()
                .chain(items.map(|item| (String::new(), item, false)));
            // What refers to nothing is the same in every environment.
            let each = each.filter(|(_, text, _)| refers_to_something(text));
            written.extend(each.map(|(path, text, is_a_written_list)| Written {
                path,
                text: text.to_owned(),
                value: (code.value_of)(text),
                is_a_written_list,
            }));
        }
        Ok(Self { name: address.type_and_name().1.to_owned(), written, exists })
    }

    /// Makes one block with `for_each` of the heirs that come from one list which is worked out.
    fn gather(&self, new: &mut Files, heirs: &mut Vec<Address>, is_shared: bool) -> Result<(), String> {
        for list in &self.written {
            let Answer::Texts(items) = &list.value else { continue };
            let item_of = |heir: &Address| {
                let block = find::block(new, heir).ok().filter(|block| block.named("for_each").is_none())?;
                let is_listed = |own: &Found| {
                    own.part.text().is_some_and(|text| items.iter().any(|item| item.eq_ignore_ascii_case(text)))
                };
                let (_, literal) = literals_in(&block).into_iter().find(|(_, own)| is_listed(own))?;
                Some((new.value(&block).replace(new.value(&literal), ""), literal))
            };
            let Some((first, (rest, _))) = heirs.iter().find_map(|heir| Some((heir.clone(), item_of(heir)?))) else {
                continue;
            };
            let is_alike = |heir: &Address| heir.type_and_name().0 == first.type_and_name().0;
            let alike =
                heirs.iter().filter(|heir| is_alike(heir)).filter_map(|heir| Some((heir.clone(), item_of(heir)?)));
            let alike = Vec::from_iter(
                alike.filter(|(_, (own, _))| words(own).eq(words(&rest))).map(|(heir, (_, literal))| (heir, literal)),
            );
            // Another resource declares these. In another environment it may not, so there they stay.
            let is_skipped = |item: &&String| {
                !alike.iter().any(|(_, own)| own.part.text().is_some_and(|text| item.eq_ignore_ascii_case(text)))
            };
            let skipped = Vec::from_iter(items.iter().filter(is_skipped).map(|item| quoted(item)));
            if list.is_a_written_list && (skipped.is_empty() || !is_shared) {
                continue;
            }
            let text = self
                .exists
                .as_ref()
                .map_or(list.text.clone(), |exists| format!("{exists} ? {} : []", super::wrap::operand(&list.text)));
            let for_each = match skipped.is_empty() || is_shared {
                true => format!("toset({text})"),
                false => format!("setsubtract({text}, [{}])", skipped.join(", ")),
            };
            new.replace_value(&alike[0].1, "each.value")?;
            new.prepend(&find::block(new, &first)?, &format!("for_each = {for_each}"))?;
            for (heir, _) in &alike[1..] {
                new.remove(&find::block(new, heir)?)?;
            }
            // Its name had the first member's in it.
            let (block, (r#type, name)) = (find::block(new, &first)?, first.type_and_name());
            let name = format!("{}_{}", self.name, &digest(name)[..6]);
            new.replace(&block, &format!("resource \"{type}\" \"{name}\" {}", new.value(&block)))?;
            heirs.retain(|own| alike.iter().all(|(heir, _)| heir != own));
            heirs.push(Address::new(&format!("{type}.{name}")));
        }
        Ok(())
    }

    fn pass_on(&self, new: &mut Files, heir: &Address) -> Result<(), String> {
        // Each change outdates what was found, so each is looked for anew. The last goes first, so that the numbers hold.
        for index in (0..literals_in(&find::block(new, heir)?).len()).rev() {
            let Some((path, literal)) = literals_in(&find::block(new, heir)?).into_iter().nth(index) else { continue };
            if let Some(written) = self.expression_for(&path, &literal.part) {
                new.replace_value(&literal, &written.text)?;
            }
        }
        let block = find::block(new, heir)?;
        match self.exists.as_ref().filter(|_| block.named("for_each").is_none()) {
            Some(exists) => new.prepend(&block, &format!("count = {exists} ? 1 : 0")),
            None => Ok(()),
        }
    }

    /// The same argument of the owner's, or else any of its values that gives this one.
    fn expression_for(&self, path: &str, literal: &Part) -> Option<&Written> {
        let is_same = |own: &&Written| match (&own.value, literal.text()) {
            (Answer::Text(value), Some(text)) => last_part(value).eq_ignore_ascii_case(last_part(text)),
            (Answer::Texts(_), _) => false,
            // An heir's name is its own.
            _ => path != "name",
        };
        let gives_it = |own: &&Written| matches!((&own.value, literal.text()), (Answer::Text(value), Some(text)) if value.eq_ignore_ascii_case(text));
        let same = self.written.iter().filter(|own| own.path == path && !path.is_empty()).find(is_same);
        same.or_else(|| self.written.iter().filter(gives_it).min_by_key(|own| !own.path.is_empty()))
    }
}

fn refers_to_something(expression: &str) -> bool {
    let is_a_reference = |word: &str| {
        word.split_once('.').is_some_and(|(start, _)| {
            ["var", "local", "data", "module", "terraform", "path"].contains(&start) || start.contains('_')
        })
    };
    let is_plain =
        outline(&format!("v = {expression}\n")).is_ok_and(|parts| parts.iter().all(|part| part.text().is_some()));
    !is_plain && words(expression).any(is_a_reference)
}

/// A block's arguments and those of its inner blocks, each with its path.
fn values_in(block: &Found) -> Vec<(String, Found)> {
    let each = block.parts().flat_map(|part| match part.part.shape {
        Shape::Block if part.part.name.starts_with("dynamic.") => Vec::new(),
        Shape::Block => Vec::from_iter(
            values_in(&part).into_iter().map(|(name, inner)| (format!("{}.{name}", part.part.name), inner)),
        ),
        _ => vec![(part.part.name.clone(), part)],
    });
    each.collect()
}

/// The values of a new block that came from a state. An item of a list has no path.
fn literals_in(block: &Found) -> Vec<(String, Found)> {
    let values = values_in(block).into_iter().filter(|(path, _)| !NOT_VALUES.contains(&path.as_str()));
    let each = values.flat_map(|(path, value)| match value.part.shape {
        Shape::List => value.parts().map(|item| (String::new(), item)).collect(),
        Shape::Text(_) | Shape::Function(_) => vec![(path, value)],
        _ => Vec::new(),
    });
    each.collect()
}
