//! The configuration of a resource's provider, as Terraform passes it down through module calls.

use std::collections::BTreeSet;
use std::rc::Rc;

use super::expression::Env;
use super::marks::Marks;
use super::module::Declared;
use super::value::Value;
use super::{Evaluator, FrameId, open};
use crate::model::{Clue, Homeless, Provider, Whereabouts, symbol};
use crate::terraform::tree::{Expression, Form, Step};

/// One configuration, or one instance of it under OpenTofu's `for_each`.
pub struct Configuration {
    /// `NAME` or `NAME.ALIAS`, as the root module or its own module calls it.
    name: String,
    /// None where the code leaves all to the environment.
    block: Option<(Declared, Env)>,
}

/// Where a configuration works.
pub struct Place {
    pub clues: BTreeSet<Clue>,
    /// What stands for its account while no clue shows that.
    pub account: String,
    pub marks: Marks,
}

impl Evaluator<'_> {
    /// What a resource writes after `provider =`, or else what its type implies.
    pub(super) fn provider_name(&mut self, index: usize) -> (String, Option<Value>) {
        let resource = self.resources[index].clone();
        let written =
            resource.declared.block.argument("provider").and_then(|own| self.provider_reference(own, &resource.env));
        written.unwrap_or_else(|| (resource.r#type().split('_').next().unwrap_or_default().to_owned(), None))
    }

    fn provider_reference(&mut self, written: &Expression, env: &Env) -> Option<(String, Option<Value>)> {
        match &written.form {
            Form::Traversal(start, steps) if let [Step::Attribute(alias), Step::Index(key)] = &steps[..] => {
                Some((format!("{}.{alias}", start.as_address()?), Some(self.value(key, env))))
            }
            _ => Some((written.as_address()?, None)),
        }
    }

    fn configuration(&mut self, index: usize) -> Configuration {
        let (mut name, mut key) = self.provider_name(index);
        let mut frame: FrameId = self.resources[index].env.frame;
        loop {
            let declared = self.frames[frame].tree.module.providers.get(&name).cloned();
            // A block with nothing but an alias only waits for its caller's.
            let sets_something = |own: &Declared| {
                !own.block.blocks.is_empty() || own.block.arguments.iter().any(|argument| &*argument.name != "alias")
            };
            let caller = self.frames[frame].caller.clone();
            let Some((call, env)) = caller.filter(|_| !declared.as_ref().is_some_and(sets_something)) else {
                let block = declared.map(|declared| (declared.clone(), self.provider_env(frame, &declared, key)));
                return Configuration { name, block };
            };
            if let Some(Form::Object(passed)) = call.block.argument("providers").map(|own| &own.form)
                && let Some((_, outer)) = passed.iter().find(|(inner, _)| inner.as_address().as_ref() == Some(&name))
                && let Some(reference) = self.provider_reference(outer, &env)
            {
                (name, key) = reference;
            }
            frame = env.frame;
        }
    }

    fn provider_env(&mut self, frame: FrameId, declared: &Declared, key: Option<Value>) -> Env {
        let env = Env::new(frame, &declared.file);
        let Some((for_each, key)) = declared.block.argument("for_each").zip(key) else { return env };
        let all = self.value(for_each, &env);
        let value = if all.is_set() { Ok(key.clone()) } else { self.index(&all, &key) };
        let value = value.unwrap_or_else(|stop| env.unknown(for_each.line, stop));
        env.with("each", Value::object([("key", key), ("value", value)]))
    }

    /// By its path through inner blocks. None if the code does not set it.
    fn setting_of(&mut self, configuration: &Configuration, path: &str, provider: &dyn Provider) -> Option<Value> {
        let (declared, env) = configuration.block.as_ref()?;
        let mut names = path.split('.');
        let mut value = self.argument(&declared.block, names.next()?, env, provider);
        for name in names {
            // Of several such blocks, the last has the last word.
            value = match value.items() {
                Ok(blocks) => blocks.last()?.entry(&name.into()).ok()??.marked(&value.marks),
                Err(_) => value,
            };
        }
        Some(value).filter(|value| !value.is_null())
    }

    /// An argument of a resource's provider. `home` and `realm` are the account that it works in, and its partition.
    pub(super) fn provider_value(&mut self, index: usize, argument: &str, provider: &dyn Provider) -> Value {
        if let "home" | "realm" = argument {
            let place = self.place(index, provider);
            let whereabouts = Whereabouts::of(&place.clues);
            return match argument {
                "home" => Value::from(whereabouts.home.map_or(place.account.clone(), |home| home.to_string()))
                    .marked(&place.marks),
                _ => provider.realm(&whereabouts, &symbol::written("provider.realm")).into(),
            };
        }
        let configuration = self.configuration(index);
        self.setting_of(&configuration, argument, provider).unwrap_or_else(|| {
            // Whatever the configuration, an argument that it leaves out comes from the same environment.
            let family = configuration.name.split(['.', '-']).next().unwrap_or_default();
            Value::text_symbol(&self.own_symbol(&format!("provider.{family}.{argument}")))
        })
    }

    pub(super) fn place(&mut self, index: usize, provider: &dyn Provider) -> Rc<Place> {
        let configuration = self.configuration(index);
        let (mut clues, mut marks, mut identity) = (BTreeSet::new(), Marks::NONE, Vec::new());
        for argument in provider.home_arguments() {
            let Some(value) = self.setting_of(&configuration, argument, provider) else { continue };
            let only = match value.items() {
                Ok([only]) => only,
                _ => &value,
            };
            let Some(clue) = provider.clue_in_argument(argument, only.text().ok().as_deref()) else { continue };
            if clue.shows.homeless == Homeless::Elsewhere {
                marks.add(&value.all_marks());
                identity.push(value.clone());
            }
            clues.insert(clue);
        }
        // Configurations that log in alike work in one account, whatever their regions.
        let name = match identity.is_empty() {
            true => "provider.account".to_owned(),
            false => {
                let unknown = open::first_unknown(&Value::tuple(identity.clone()))
                    .is_some()
                    .then_some(configuration.name.as_str().into());
                identity.extend(unknown);
                format!("provider.account.{:08x}", super::convert::identity(&Value::tuple(identity)) as u32)
            }
        };
        Rc::new(Place { clues, account: symbol::written(&self.own_symbol(&name)), marks })
    }
}
