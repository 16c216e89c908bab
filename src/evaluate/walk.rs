//! Goes through a root module and all that it calls, and gathers what they want.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use super::convert::identity;
use super::instances::{Instance, Instances};
use super::marks::Marks;
use super::module::Declared;
use super::origins::Origins;
use super::value::{Target, Value};
use super::wanted::{Assumed, Evaluated, Wanted};
use super::{Evaluator, FrameId, limits, open};
use crate::model::{Address, Clue, Home, NotChecked, Whereabouts};
use crate::terraform::{Objects, unfollowed};

#[derive(Default)]
pub struct Evaluation {
    pub resources: Vec<Wanted>,
    /// Each granting block and each call, by its address without its own key.
    pub repeats: BTreeMap<Address, Repeat>,
    /// Where each `moved` leads.
    pub moves: HashMap<String, String>,
    /// The blocks that a `removed` takes out of the state without destroying them.
    pub forgotten: BTreeSet<Address>,
    /// As a state's snapshot has them.
    pub shared: Vec<Vec<Address>>,
    /// The resources that grant access in a way that is not followed.
    pub unseen: Vec<NotChecked>,
    pub origins: Origins,
}

impl Evaluation {
    /// The assumed values that decide which grants there are.
    pub fn assumptions(&self) -> BTreeSet<&String> {
        let of_resources = self.resources.iter().flat_map(|wanted| {
            let lists =
                wanted.claims.iter().map(|own| &own.is_listed_by).chain(wanted.lists.values().map(|own| &own.1));
            lists.chain([&wanted.is_named_by])
        });
        of_resources.chain(self.repeats.values().map(|repeat| &repeat.rests_on)).flatten().collect()
    }
}

/// What `count`, `for_each` or `enabled` makes of a block.
pub struct Repeat {
    /// Each with its brackets. A block that has none of the three has one that is empty.
    pub keys: BTreeSet<String>,
    /// Why they are not known.
    pub doubt: Option<String>,
    pub rests_on: Assumed,
}

/// What the calls around a block pass on to it.
#[derive(Clone, Default)]
struct Around {
    marks: Marks,
    absence: Option<String>,
    excuse: Option<String>,
}

#[derive(Default)]
struct Gathered {
    evaluation: Evaluation,
    evaluated: Vec<Evaluated>,
    /// By their block: the objects in modules that have several instances.
    objects: BTreeMap<Address, Vec<usize>>,
}

impl Evaluator<'_> {
    pub(super) fn evaluation(mut self) -> Evaluation {
        let mut gathered = Gathered::default();
        self.walk(0, &Around::default(), &mut gathered);
        let Gathered { mut evaluation, evaluated, objects } = gathered;
        if self.instance_count > limits::MOST_INSTANCES {
            let calls = evaluation.repeats.iter_mut().filter(|(address, _)| address.type_and_name().0 == "module");
            calls.for_each(|(_, repeat)| repeat.doubt = Some(limits::TOO_MANY.into()));
            evaluation.unseen.push(NotChecked::new("the rest of a root module", 1, limits::TOO_MANY));
        }
        let mut clues = HashMap::<_, BTreeSet<Clue>>::new();
        for own in &evaluated {
            clues
                .entry(own.place.account.clone())
                .or_default()
                .extend(own.place.clues.iter().chain(&own.clue).cloned());
        }
        for own in evaluated {
            let (shared, configured) = (Whereabouts::of(&clues[&own.place.account]), Whereabouts::of(&own.place.clues));
            // Configurations that share an account can each have a region.
            let home = shared.home.or(Some(Home::new(&own.place.account)));
            let whereabouts = Whereabouts { home, region: configured.region, ..shared };
            evaluation.resources.push(self.with_claims(own, &whereabouts));
        }
        evaluation.shared = self.shared(objects);
        evaluation.origins.finish(&self, &evaluation.resources);
        evaluation
    }

    fn walk(&mut self, frame: FrameId, around: &Around, gathered: &mut Gathered) {
        let (module, prefix) = (self.frames[frame].tree.module.clone(), self.frames[frame].prefix.clone());
        let moves = module.moves.iter().map(|(from, to)| (format!("{prefix}{from}"), format!("{prefix}{to}")));
        gathered.evaluation.moves.extend(moves);
        gathered
            .evaluation
            .forgotten
            .extend(module.forgotten.iter().map(|from| Address::new(&format!("{prefix}{from}")).block()));
        let unread = module.unread_override.as_ref().map(|file| format!("{file} cannot be read, and may override it"));
        for (name, declared) in &module.blocks {
            let (keyword, r#type) = (declared.block.keyword.as_str(), declared.block.label(0));
            let provider = self.clouds.provider_of(r#type).filter(|_| keyword == "resource");
            let grants = provider.is_some_and(|provider| provider.granting_type(r#type).is_some());
            let unseen = provider
                .and_then(|provider| provider.unfollowed(r#type))
                .filter(|when| unfollowed::is_in(*when, &declared.block));
            // An input that makes other resources too cannot be edited for one grant's sake.
            let may_be_fed = provider.is_some() && (frame > 0 || self.given.unit_line.is_some());
            self.budget.start_a_block();
            let is_wanted = keyword == "module" || grants || unseen.is_some() || may_be_fed;
            let Some(instances) = is_wanted.then(|| self.instances_of(frame, name)).flatten() else { continue };
            let address = Address::new(&format!("{prefix}{name}"));
            let doubt = instances.doubt.as_ref().map(ToString::to_string).or(unread.clone());
            let inner = Around {
                marks: [&around.marks, &instances.marks].into_iter().collect(),
                absence: around.absence.clone().or(doubt.clone()),
                excuse: declared.excuse.as_deref().map(str::to_owned).or(around.excuse.clone()),
            };
            if keyword == "module" || grants {
                let keys = instances.all.iter().map(|own| own.address[address.as_str().len()..].to_owned());
                let repeat = Repeat { keys: keys.collect(), doubt, rests_on: self.assumed(&instances.marks) };
                gathered.evaluation.repeats.insert(address.clone(), repeat);
            }
            if keyword == "module" {
                self.walk_call(&address, declared, &instances, &inner, gathered);
                continue;
            }
            gathered.evaluation.origins.add_block(&address, inner.marks.inputs());
            let unseen = unseen.filter(|_| !instances.all.is_empty()).map(|when| unfollowed::note(r#type, when));
            gathered.evaluation.unseen.extend(unseen.map(|note| NotChecked { count: instances.all.len(), ..note }));
            for Instance { target, .. } in &instances.all {
                let Some(Target::Resource(index)) = *target else { continue };
                if prefix.contains('[') && inner.absence.is_none() {
                    gathered.objects.entry(address.block()).or_default().push(index);
                }
                let Some(mut evaluated) = grants.then(|| self.evaluated(index, &inner.marks)).flatten() else {
                    continue;
                };
                (evaluated.wanted.absence, evaluated.wanted.excuse) = (inner.absence.clone(), inner.excuse.clone());
                evaluated.wanted.unread_override.clone_from(&unread);
                gathered.evaluated.push(evaluated);
            }
        }
    }

    fn walk_call(
        &mut self,
        address: &Address,
        declared: &Declared,
        instances: &Instances,
        around: &Around,
        gathered: &mut Gathered,
    ) {
        gathered.evaluation.origins.add_call(address, declared);
        for instance in &instances.all {
            if self.instance_count > limits::MOST_INSTANCES {
                return;
            } else if let Some(Target::Module(frame)) = instance.target {
                self.walk(frame, around, gathered);
                continue;
            }
            // Of a module that could not be read, only the names of the inputs tell which may hold grants.
            for argument in declared.block.arguments.iter().filter(|own| super::origins::may_carry_grants(&own.name)) {
                let value = self.value(&argument.value, &instance.env);
                gathered.evaluation.origins.add_unfollowed(address, &argument.name, argument.value.line, value);
            }
        }
    }

    /// Two instances hold one object if they have a name, and agree in every argument.
    fn shared(&mut self, blocks: BTreeMap<Address, Vec<usize>>) -> Vec<Vec<Address>> {
        let mut objects = Objects::default();
        for indexes in blocks.into_values().filter(|_| self.given.recorded.is_empty()) {
            self.budget.start_a_block();
            let names: Vec<_> = indexes.iter().map(|index| self.identity(*index, Some("name"))).collect();
            let mut counts = HashMap::<_, usize>::new();
            names.iter().for_each(|name| *counts.entry(name).or_default() += 1);
            for (index, name) in indexes.into_iter().zip(&names) {
                let (address, clouds) = (Address::new(&self.resources[index].address), self.clouds);
                if clouds.granting_type(address.type_and_name().0).is_none_or(|granting| granting.is_object) {
                    objects.add(address, clouds, || {
                        name.as_ref().filter(|_| counts[name] > 1).and_then(|_| self.identity(index, None))
                    });
                }
            }
        }
        objects.shared()
    }

    /// Of one argument, or of all of them and the provider. None if any is unknown.
    fn identity(&mut self, index: usize, argument: Option<&str>) -> Option<String> {
        let resource = self.resources[index].clone();
        let provider =
            self.clouds.provider_of(resource.r#type()).filter(|own| own.must_not_be_shared(resource.r#type()))?;
        let value = match argument {
            Some(name) => self.argument(&resource.declared.block, name, &resource.env, provider),
            None => {
                let arguments = self.arguments(&resource.declared.block, &resource.env, provider);
                Value::tuple([
                    arguments,
                    self.provider_value(index, "home", provider),
                    self.provider_value(index, "region", provider),
                ])
            }
        };
        (!value.is_null() && open::first_unknown(&value).is_none()).then(|| identity(&value).to_string())
    }
}
