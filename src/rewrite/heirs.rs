//! Gives the resources that take an owner's place the owner's own expressions, in place of one state's values.

use std::collections::{BTreeMap, BTreeSet};

use super::files::{Files, Found, SourceFile};
use super::instance::Instance;
use super::wrap::operand;
use super::{Code, Manner, find};
use crate::evaluate::Answer;
use crate::model::{Address, Clouds, Operation, Patch, digest, last_part};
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
    let parts = outline(blocks).or(Err("the blocks to add do not parse"))?;
    let has_imports = parts.iter().any(|part| part.name == "import");
    let mut new = parts.iter().map(|part| New::of(&blocks[part.span.clone()])).collect::<Result<Vec<_>, _>>()?;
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
        let heirs: BTreeSet<_> =
            patch.heirs.iter().filter(|(own, _)| own == address).map(|(_, heir)| find::header(heir)).collect();
        new.iter_mut().for_each(|own| own.is_heir = heirs.contains(&own.block().part.name));
        // An `import` block names its resource, which must then have no key.
        if has_imports {
            owner.exists = None;
        } else {
            owner.written.iter().try_for_each(|list| owner.gather(list, &mut new, code.is_shared))?;
        }
        new.iter_mut().filter(|own| own.is_heir).try_for_each(|heir| owner.pass_on(heir))?;
    }
    Ok(Vec::from_iter(new.into_iter().map(|own| own.file.into_text().trim_end().to_owned())).join("\n\n"))
}

/// One block that the edit adds. It is a file of its own, so that a change to it parses nothing else again.
struct New {
    file: Files,
    /// Of the owner at hand.
    is_heir: bool,
}

impl New {
    fn of(text: &str) -> Result<Self, String> {
        let file = Files::parse(&[SourceFile { name: "a new block".into(), text: format!("{text}\n") }])?;
        Ok(Self { file, is_heir: false })
    }

    fn block(&self) -> Found {
        self.file.first().expect("it was made of one block")
    }

    /// Its literal that is one of these items, and all else in it. None for a block that has been gathered already.
    fn item_among(&self, items: &BTreeSet<String>) -> Option<(Found, Vec<String>)> {
        let block = Some(self.block()).filter(|block| self.is_heir && block.named("for_each").is_none())?;
        let is_listed = |own: &Found| own.part.text().is_some_and(|text| items.contains(&text.to_lowercase()));
        let (_, literal) = literals_in(&block).into_iter().find(|(_, own)| is_listed(own))?;
        let rest = self.file.value(&block).replace(self.file.value(&literal), "");
        Some((literal, block.part.name.split('.').take(2).chain(words(&rest)).map(str::to_owned).collect()))
    }
}

impl Written {
    /// For a list that is worked out, and that would become a `for_each`.
    fn can_be_passed_on(&self, clouds: Clouds) -> Result<(), &'static str> {
        let ids = Vec::from_iter(clouds.0.iter().filter_map(|cloud| cloud.provider()).map(|own| own.id_attribute()));
        let is_made_by_an_apply = |word: &str| {
            word.ends_with("_id") || word.rsplit_once('.').is_some_and(|(_, attribute)| ids.contains(&attribute))
        };
        let is_of_a_resource =
            |word: &str| word.split('.').next().is_some_and(|start| start.contains('_') || start == "module");
        match &self.value {
            Answer::Texts(items) if items.is_empty() => {
                Err("is empty here, so no new resource would follow what it is set to")
            }
            Answer::SensitiveTexts => Err("is sensitive, and Terraform takes no such value for `for_each`"),
            Answer::Texts(_)
                if words(&self.text).any(is_of_a_resource) && words(&self.text).any(is_made_by_an_apply) =>
            {
                Err("has ids that only an apply gives, and Terraform takes no such value for `for_each`")
            }
            _ => Ok(()),
        }
    }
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
        let mut resources = code.evaluation.resources.iter();
        let lists = resources.find(|wanted| wanted.address == *address).map(|wanted| &wanted.lists);
        // An object that stays keeps its other lists.
        let claims = code
            .evaluation
            .resources
            .iter()
            .filter(|wanted| wanted.address == *address)
            .flat_map(|wanted| &wanted.claims);
        let stays = claims.into_iter().any(|own| own.claim.list().is_some());
        let is_replaced = |own: &Written| {
            lists.is_some_and(|lists| lists.contains_key(&own.path))
                && !(stays && own.value == Answer::Texts(Vec::new()))
        };
        for list in written.iter().filter(|own| is_replaced(own) && !own.is_a_written_list) {
            list.can_be_passed_on(code.clouds).map_err(|why| format!("`{}` of {address} {why}", list.path))?;
        }
        Ok(Self { name: address.type_and_name().1.to_owned(), written, exists })
    }

    /// Makes one block with `for_each` of the heirs that come from one list which is worked out.
    fn gather(&self, list: &Written, new: &mut Vec<New>, is_shared: bool) -> Result<(), String> {
        let Answer::Texts(items) = &list.value else { return Ok(()) };
        let listed = items.iter().map(|item| item.to_lowercase()).collect();
        let each = new.iter().enumerate().filter_map(|(index, own)| Some((index, own.item_among(&listed)?)));
        let mut alike = BTreeMap::from_iter(each);
        let Some((first, (literal, rest))) = alike.first_key_value().map(|(index, own)| (*index, own.clone())) else {
            return Ok(());
        };
        alike.retain(|_, (_, own)| *own == rest);
        // Another resource declares the rest. In another environment it may not, so there they stay.
        let taken: BTreeSet<_> = alike.values().filter_map(|(own, _)| own.part.text()).map(str::to_lowercase).collect();
        let skipped =
            Vec::from_iter(items.iter().filter(|item| !taken.contains(&item.to_lowercase())).map(|item| quoted(item)));
        if list.is_a_written_list && (skipped.is_empty() || !is_shared) {
            return Ok(());
        }
        let text =
            self.exists.as_ref().map_or(list.text.clone(), |exists| format!("{exists} ? {} : []", operand(&list.text)));
        let for_each = match skipped.is_empty() || is_shared {
            true => format!("toset({text})"),
            false => format!("setsubtract({text}, [{}])", skipped.join(", ")),
        };
        let heir = &mut new[first];
        heir.file.replace_value(&literal, "each.value")?;
        heir.file.prepend(&heir.block(), &format!("for_each = {for_each}"))?;
        // Its name had the first member's in it.
        let (block, r#type) = (heir.block(), &rest[1]);
        let name = format!("{}_{}", self.name, &digest(&block.part.name)[..6]);
        heir.file.replace(&block, &format!("resource \"{type}\" \"{name}\" {}", heir.file.value(&block)))?;
        let mut indexes = 0..;
        new.retain(|_| indexes.next().is_some_and(|index| index == first || !alike.contains_key(&index)));
        Ok(())
    }

    fn pass_on(&self, heir: &mut New) -> Result<(), String> {
        // Each change outdates what was found, so each is looked for anew. The last goes first, so that the numbers hold.
        for index in (0..literals_in(&heir.block()).len()).rev() {
            let Some((path, literal)) = literals_in(&heir.block()).into_iter().nth(index) else { continue };
            if let Some(written) = self.expression_for(&path, &literal.part) {
                heir.file.replace_value(&literal, &written.text)?;
            }
        }
        let block = heir.block();
        match self.exists.as_ref().filter(|_| block.named("for_each").is_none()) {
            Some(exists) => heir.file.prepend(&block, &format!("count = {exists} ? 1 : 0")),
            None => Ok(()),
        }
    }

    /// The same argument of the owner's, or else any of its values that gives this one.
    fn expression_for(&self, path: &str, literal: &Part) -> Option<&Written> {
        let is_same = |own: &&Written| match (&own.value, literal.text()) {
            (Answer::Text(value), Some(text)) => last_part(value).eq_ignore_ascii_case(last_part(text)),
            (Answer::Texts(_) | Answer::SensitiveTexts, _) => false,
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
