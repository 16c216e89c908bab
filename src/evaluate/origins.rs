//! Which input of the user's own call a resource's grants come through, going by the marks on its values.

use std::cell::RefCell;
use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};
use std::rc::Rc;

use super::marks::InputId;
use super::module::{Declared, Tree};
use super::value::{Kind, Value};
use super::variables::Input;
use super::wanted::Wanted;
use super::{Evaluator, UNIT_FILE};
use crate::model::{self, Address, Call, Claim, Grant, Location, Origin, Territory, last_part};

/// The name of an input that holds roles or members has one of these in it.
#[rustfmt::skip]
const CARRYING_WORDS: [&str; 13] = [
    "role", "member", "principal", "polic", "user", "group", "access", "object_id", "permission", "iam", "binding", "grant",
    "assignment",
];
/// An owner can have thousands of grants, and a few are enough to tell its input.
const GRANTS_TRIED: usize = 20;

/// It holds the inputs' values, which may be secrets. Only [`Call`]s and [`Origin`]s come out of it.
#[derive(Default)]
pub struct Origins {
    /// By the module's address without keys. A unit's is empty.
    calls: BTreeMap<Address, Call>,
    passed: BTreeMap<InputId, Passed>,
    /// The inputs that each instance is made from, and each block.
    used: HashMap<Address, BTreeSet<InputId>>,
    unfollowed: HashMap<Address, Vec<Passed>>,
    tree: Rc<Tree>,
    /// The texts in each collection, by where it lies in memory. Many calls may be passed the same one.
    texts: RefCell<HashMap<usize, Rc<HashSet<String>>>>,
}

struct Passed {
    module: Address,
    name: String,
    value: Value,
}

pub fn may_carry_grants(name: &str) -> bool {
    CARRYING_WORDS.iter().any(|word| name.contains(word))
}

impl Origins {
    pub(super) fn add_call(&mut self, address: &Address, declared: &Declared) {
        self.calls
            .entry(address.block())
            .or_insert_with(|| Call { location: declared.location(), inputs: BTreeMap::new() });
    }

    pub(super) fn add_block(&mut self, address: &Address, inputs: &[InputId]) {
        self.used.entry(address.block()).or_default().extend(inputs);
    }

    pub(super) fn add_unfollowed(&mut self, module: &Address, name: &str, line: usize, value: Value) {
        let module = module.block();
        self.calls
            .get_mut(&module)
            .into_iter()
            .for_each(|call| call.inputs.entry(name.into()).or_default().line = line);
        self.unfollowed.entry(module.clone()).or_default().push(Passed { module, name: name.into(), value });
    }

    pub(super) fn finish(&mut self, evaluator: &Evaluator, resources: &[Wanted]) {
        self.tree = evaluator.frames[0].tree.clone();
        if let Some(line) = evaluator.given.unit_line {
            let unit = Address::new("");
            self.calls.insert(
                unit.clone(),
                Call { location: Location { file: UNIT_FILE.into(), line }, inputs: BTreeMap::new() },
            );
            let is_unread = self.tree.module.files.is_empty();
            for (name, setting) in evaluator.given.variables.iter().filter(|_| is_unread) {
                if let (super::Setting::Input { line, value }, true) = (setting, may_carry_grants(name)) {
                    self.add_unfollowed(&unit, name, *line, value.clone());
                }
            }
        }
        for wanted in resources.iter().filter(|wanted| !wanted.inputs.is_empty()) {
            self.add_block(&wanted.address, &wanted.inputs);
            self.used.entry(wanted.address.clone()).or_default().extend(&wanted.inputs);
        }
        for (address, inputs) in &self.used {
            for id in inputs {
                let Input::Passed { frame, name, line, value } = &evaluator.inputs[*id] else { continue };
                let passed = self.passed.entry(*id).or_insert_with(|| {
                    let module = Address::new(evaluator.frames[*frame].prefix.trim_end_matches('.')).block();
                    Passed { module, name: name.to_string(), value: value.clone() }
                });
                let Some(call) =
                    self.calls.get_mut(&passed.module).filter(|_| address.modules().contains(&passed.module))
                else {
                    continue;
                };
                let input =
                    call.inputs.entry(name.to_string()).or_insert(model::Input { line: *line, ..Default::default() });
                input.feeds.insert(address.block());
            }
        }
    }

    /// Those that `is_own` says are in the user's own files.
    pub fn calls(&self, is_own: impl Fn(&Location) -> bool) -> BTreeMap<Address, Call> {
        self.calls
            .iter()
            .filter(|(_, call)| is_own(&call.location))
            .map(|(module, call)| (module.clone(), call.clone()))
            .collect()
    }

    /// In the outermost of these calls that names one of the claim's grants. None for a resource that is in no call.
    pub fn of(&self, claim: &Claim, calls: &BTreeMap<Address, Call>) -> Option<Origin> {
        let (block, grants) = (claim.address.block(), Vec::from_iter(claim.wants().take(GRANTS_TRIED)));
        let modules: Vec<_> = block.modules().into_iter().filter(|module| calls.contains_key(module)).collect();
        let used = self.used.get(&claim.address).or(self.used.get(&block));
        let feeding = |module: &Address| -> Vec<&Passed> {
            let followed =
                used.into_iter().flatten().filter_map(|id| self.passed.get(id)).filter(|own| own.module == *module);
            followed.chain(self.unfollowed.get(module).into_iter().flatten()).collect()
        };
        for module in &modules {
            let inputs = feeding(module);
            let likeness =
                |input: &Passed| grants.iter().map(|grant| self.likeness(input, grant, claim)).max().unwrap_or(0);
            let is_usable = |input: &&&Passed| !grants.iter().any(|grant| self.only_says_where(input, grant, claim));
            let usable = inputs.iter().rev().filter(is_usable);
            let best = usable.max_by_key(|input| (likeness(input), may_carry_grants(&input.name)));
            if let Some(best) = best.filter(|input| likeness(input) > 0) {
                let others = inputs.iter().filter(|other| other.name != best.name);
                let is_only_input = claim.territory.is_some()
                    && !others.into_iter().any(|other| self.may_give(other, &grants))
                    && !self.has_own_role(module, &block, &grants);
                return Some(Origin {
                    module: module.clone(),
                    input: Some(best.name.clone()),
                    written: self.written(best, claim, &grants),
                    is_only_input,
                    is_one_name: best.value.depth() == 0 && best.value.is_known(),
                });
            }
        }
        // Where no input names the grant, it can only be in one that is not known.
        let module = modules.into_iter().next()?;
        let inputs = feeding(&module);
        let candidates =
            inputs.iter().filter(|own| !own.value.is_known() && (inputs.len() == 1 || may_carry_grants(&own.name)));
        let mut names: BTreeSet<_> = candidates.map(|own| own.name.clone()).collect();
        let input = names.pop_first().filter(|_| names.is_empty() && !self.unfollowed.contains_key(&module));
        Some(Origin { module, input, written: BTreeSet::new(), is_only_input: false, is_one_name: false })
    }

    fn has(&self, input: &Passed, text: &str) -> bool {
        let place = match &input.value.kind {
            Kind::Items(_, items) => Rc::as_ptr(items).addr(),
            Kind::Entries(_, entries) => Rc::as_ptr(entries).addr(),
            _ => return texts_in(&input.value).contains(&text.to_lowercase()),
        };
        self.texts
            .borrow_mut()
            .entry(place)
            .or_insert_with(|| texts_in(&input.value).into())
            .contains(&text.to_lowercase())
    }

    /// How many of a grant's role, member and condition it names.
    fn likeness(&self, input: &Passed, grant: &Grant, claim: &Claim) -> usize {
        let names = |name: &str| self.has(input, name) || self.has(input, last_part(name));
        let role = names(grant.role.as_str()) || claim.role_name().is_some_and(|name| self.has(input, name));
        let title = grant.condition.as_ref().is_some_and(|condition| self.has(input, &condition.title));
        [role, names(grant.member.as_str()), title].into_iter().filter(|is_named| *is_named).count()
    }

    /// Whether it is one text that names what an owner owns, such as its group. No member can be added to that.
    fn only_says_where(&self, input: &Passed, grant: &Grant, claim: &Claim) -> bool {
        let owned = match &claim.territory {
            Some(Territory::Role(..)) => grant.role.as_str(),
            Some(Territory::Principal(..)) => grant.member.as_str(),
            _ => return false,
        };
        input.value.depth() == 0 && (self.has(input, owned) || self.has(input, last_part(owned)))
    }

    /// Only words that the claim has anyway.
    fn written(&self, input: &Passed, claim: &Claim, grants: &[&Grant]) -> BTreeSet<String> {
        let key = claim.address.key_text().unwrap_or_default();
        let names = grants.iter().flat_map(|grant| [grant.role.as_str(), grant.member.as_str()]);
        let words = names
            .flat_map(|name| [name, last_part(name)])
            .chain([key.as_str()])
            .chain(key.split_once("--").map(|(_, rest)| rest));
        words.filter(|word| !word.is_empty() && self.has(input, word)).map(str::to_lowercase).collect()
    }

    fn may_give(&self, input: &Passed, grants: &[&Grant]) -> bool {
        match may_carry_grants(&input.name) {
            true => !input.value.is_known() || grants.iter().any(|grant| self.has(input, grant.role.as_str())),
            false => grants.iter().any(|grant| self.has(input, grant.member.as_str())),
        }
    }

    /// Whether the called module, or one between it and the block, writes such a role out itself, as a default.
    fn has_own_role(&self, call: &Address, block: &Address, grants: &[&Grant]) -> bool {
        let quoted: BTreeSet<_> = grants.iter().map(|grant| format!("\"{}\"", grant.role)).collect();
        let (steps, outside) = (block.steps(), call.as_str().matches("module.").count());
        let mut names =
            steps.chunks(2).filter(|pair| pair[0].0 == "module").map(|pair| format!("module.{}", pair[1].0));
        let trees = std::iter::successors(Some(&self.tree), |tree| tree.calls.get(&names.next()?));
        let mut files = trees.skip(outside).flat_map(|tree| &tree.module.files);
        files.any(|(_, file)| quoted.iter().any(|role| file.text.contains(role)))
    }
}

/// Its keys too, all in lower case.
fn texts_in(value: &Value) -> HashSet<String> {
    let (mut texts, mut waiting) = (HashSet::new(), vec![value]);
    while let Some(value) = waiting.pop() {
        texts.extend(value.text().map(|text| text.to_lowercase()));
        texts.extend(value.entries().into_iter().flat_map(|entries| entries.all.keys()).map(|key| key.to_lowercase()));
        waiting.extend(value.children());
    }
    texts
}
