//! One instance of a block that has `for_each` or `count`, and how it is taken out while the others stay.

use super::files::{Files, Found};
use super::wrap::operand;
use super::{Code, Manner, find, refuse_if_referred_to};
use crate::evaluate::Answer;
use crate::fix::moved;
use crate::model::{Address, Place, digest};
use crate::terraform::{Shape, quoted, words};

pub struct Instance {
    address: Address,
    /// As HCL: `"ops"` or `2`.
    key: String,
    /// What `for_each` or `count` is set to.
    repeat: String,
    kind: Kind,
}

#[derive(PartialEq)]
enum Kind {
    Set,
    Map,
    Count,
    /// A `count` that only says whether the resource exists.
    Switch,
}

impl Instance {
    /// None for a block that has neither.
    pub fn of(files: &Files, address: &Address, code: &Code) -> Result<Option<Self>, String> {
        let Some(key) = address.key().strip_prefix('[').and_then(|rest| rest.strip_suffix(']')) else {
            return Ok(None);
        };
        let block = find::block(files, address)?;
        let name = if key.starts_with('"') { "for_each" } else { "count" };
        let repeat = block.named(name).ok_or_else(|| format!("{} has no `{name}`", address.unkeyed()))?;
        let repeat = operand(files.value(&repeat));
        let kind = match (name, (code.value_of)(&repeat)) {
            ("for_each", Answer::Texts(_)) => Kind::Set,
            ("for_each", _) => Kind::Map,
            (_, Answer::Text(one)) if one == "1" && !words(files.value(&block)).any(|word| word == "count.index") => {
                Kind::Switch
            }
            _ => Kind::Count,
        };
        Ok(Some(Self { address: address.clone(), key: key.to_owned(), repeat, kind }))
    }

    pub fn is_the_whole_block(&self) -> bool {
        self.kind == Kind::Switch
    }

    /// True in this instance alone.
    pub fn test(&self) -> String {
        format!("{} == {}", if self.key.starts_with('"') { "each.key" } else { "count.index" }, self.key)
    }

    /// True in each environment that has this instance, as long as `for_each` or `count` is given what it is now.
    pub fn exists(&self) -> Option<String> {
        let Self { repeat, key, .. } = self;
        match self.kind {
            Kind::Set => Some(format!("contains({repeat}, {key})")),
            Kind::Map => Some(format!("contains(keys({repeat}), {key})")),
            Kind::Switch => Some(
                repeat
                    .strip_prefix('(')
                    .and_then(|own| own.strip_suffix(" ? 1 : 0)"))
                    .map_or(format!("{repeat} > 0"), str::to_owned),
            ),
            Kind::Count => None,
        }
    }

    /// An expression of the block, as it can stand outside of it.
    pub fn filled(&self, expression: &str) -> String {
        let value = if self.kind == Kind::Map { format!("{}[{}]", self.repeat, self.key) } else { self.key.clone() };
        expression.replace("each.value", &value).replace("each.key", &self.key).replace("count.index", &self.key)
    }

    /// The same, once the instance's entry is gone. None for an expression that would then find nothing.
    pub fn filled_without_its_entry(&self, files: &Files, expression: &str) -> Option<String> {
        let entry = self.written_entry(files).filter(|_| self.kind == Kind::Map);
        let mut expression = expression.to_owned();
        if let Some(entry) = &entry {
            let mut attributes = Vec::from_iter(entry.parts().filter(|_| entry.part.shape == Shape::Object));
            attributes.sort_by_key(|attribute| std::cmp::Reverse(attribute.part.name.len()));
            for attribute in attributes {
                expression = expression
                    .replace(&format!("each.value.{}", attribute.part.name), &operand(files.value(&attribute)));
            }
            expression = expression.replace("each.value", &operand(files.value(entry)));
        }
        let looks_it_up = ["[each.key]", "[each.value]", "count.index"].iter().any(|index| expression.contains(index));
        (!looks_it_up).then(|| self.filled(&expression))
    }

    /// Its entry in `for_each`, if that is written out in the code itself. One in a file of variables is one environment's.
    pub fn written_entry(&self, files: &Files) -> Option<Found> {
        let entry = find::entry_of_the_instance(files, &find::block(files, &self.address).ok()?, find::MOST_HOPS)?;
        (!files.is_of_variables(&entry)).then_some(entry)
    }

    /// Gives the `moved` blocks that the other instances need.
    pub fn remove(&self, files: &mut Files, manner: Manner, code: &Code) -> Result<Vec<String>, String> {
        let block = find::block(files, &self.address)?;
        // Another block may have an instance for each of these, and would lose one.
        let (old, aside) =
            (self.address.unkeyed(), [files.blocks("moved"), files.blocks("removed"), vec![block.clone()]].concat());
        let uses_it =
            |(_, line): &(_, &str)| !line.contains("depends_on") && words(line).any(|word| find::names(word, &old));
        if let Some((at, _)) = files.lines_outside(aside.iter()).find(uses_it) {
            return Err(format!("{}:{} refers to {old}, which would lose an instance", at.file, at.line));
        }
        match (block.named("for_each"), manner) {
            (None, _) => self.remove_from_count(files, &block, manner, code),
            (Some(_), Manner::InPlace) => {
                let entry = find::entry_of_the_instance(files, &block, find::MOST_HOPS);
                files.remove(&entry.ok_or_else(|| format!("the entry for {} is not written out", self.address))?)?;
                Ok(Vec::new())
            }
            (Some(for_each), Manner::Wrapped) => {
                let Self { repeat, key, .. } = self;
                files.replace_value(
                    &for_each,
                    &format!("{{ for key, value in {repeat} : key => value if key != {key} }}"),
                )?;
                Ok(Vec::new())
            }
        }
    }

    /// Terraform moves nothing away from an address that the code still has. So if items follow, the block gets a new name.
    fn remove_from_count(
        &self,
        files: &mut Files,
        block: &Found,
        manner: Manner,
        code: &Code,
    ) -> Result<Vec<String>, String> {
        let (old, index) = (self.address.unkeyed(), self.key.parse::<usize>().map_err(|why| why.to_string())?);
        let count = code.evaluation.repeats.get(&old).map_or(0, |repeat| repeat.keys.len());
        let length = block.named("count").filter(|count| count.part.shape == Shape::Function("length".into()));
        let untold = || format!("the list behind {} is not written out for it alone", Place::argument(&old, "count"));
        let list = length.and_then(|length| length.parts().next()).ok_or_else(untold)?;
        match manner {
            Manner::InPlace => {
                let pieces = find::pieces(files, &list);
                let items = Vec::from_iter(pieces.iter().flat_map(Found::parts));
                let is_plain = pieces.iter().all(|piece| piece.part.shape == Shape::List) && items.len() == count;
                // Were the write cut short between two files, the renamed block would be applied with the old list.
                let item =
                    items.get(index).filter(|item| is_plain && (index + 1 == count || item.is_in_the_file_of(block)));
                files.remove(item.ok_or_else(untold)?)?;
            }
            Manner::Wrapped => {
                let list = files.value(&list).to_owned();
                let Answer::Text(item) = (code.value_of)(&format!("{}[{index}]", operand(&list))) else {
                    return Err(untold());
                };
                let rest = format!("[for item in {} : item if item != {}]", operand(&list), quoted(&item));
                let parts = files.value(block).split(&list);
                // A longer name that starts in the same way is another value.
                let is_another = |part: &str| part.starts_with(|c: char| c.is_alphanumeric() || "_-.".contains(c));
                let body = parts
                    .map(str::to_owned)
                    .reduce(|all, part| format!("{all}{}{part}", if is_another(&part) { &list } else { &rest }));
                files.replace_value(block, &body.unwrap_or_default())?;
            }
        }
        if index + 1 == count {
            return Ok(Vec::new());
        }
        refuse_if_referred_to(files, &[&old])?;
        let (r#type, name) = old.type_and_name();
        let name = format!("{name}_{}", &digest(self.address.as_str())[..4]);
        let block = find::block(files, &old)?;
        files.replace(&block, &format!("resource \"{type}\" \"{name}\" {}", files.value(&block)))?;
        let others = (0..count).filter(|own| *own != index).enumerate();
        let each = others
            .map(|(to, from)| [format!("{old}[{from}]"), format!("{type}.{name}[{to}]")].map(|own| Address::new(&own)));
        Ok(each.map(|[from, to]| moved(&from, &to).trim_end().to_owned()).collect())
    }
}
