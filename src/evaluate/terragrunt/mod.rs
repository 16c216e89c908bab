//! A Terragrunt unit: its `locals`, `include`, `inputs` and `generate`, and the module that it calls. Nothing is run.

mod backend;
mod names;

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::rc::Rc;
use std::sync::Arc;

pub use backend::unit_backend;

use super::expression::Env;
use super::module::{Module, Tree};
use super::value::{Entries, Kind, Outcome, Reason, Stop, Value, beyond};
use super::variables::Setting;
use super::{Evaluator, Files, Frame, FrameId, Given, instances, open, tidy};
use crate::model::Clouds;
use crate::terraform::CodeFile;
use crate::terraform::tree::{Block, Expression, Form};

pub const UNIT_FILE: &str = "terragrunt.hcl";
const MOST_CONFIGS: usize = 200;

/// One file of Terragrunt's. Paths are from the unit's folder.
pub struct Config {
    file: Arc<CodeFile>,
    name: Rc<str>,
    /// Where its functions look: the unit's folder, or its own if `read_terragrunt_config` reads it.
    pub folder: PathBuf,
    /// Its own folder, if a unit includes it.
    included_from: Option<PathBuf>,
}

#[derive(Default)]
pub struct Unit {
    /// None if it names no module, and empty if that cannot be told.
    pub source: Option<String>,
    /// Of its `inputs`.
    pub line: usize,
    pub inputs: BTreeMap<String, Setting>,
    /// Why it may have inputs that are not among those.
    pub doubt: Option<Reason>,
    /// The name of each file that `generate` writes, and its text if that is known.
    pub generated: Vec<(String, Option<String>)>,
    /// Those that its `extra_arguments` pass to Terraform.
    pub var_files: Vec<PathBuf>,
    /// The files that it includes.
    pub includes: Vec<PathBuf>,
}

/// The error says why the unit's own file cannot be read.
pub fn unit(files: &dyn Files, given: &Given, clouds: Clouds) -> Result<Unit, String> {
    let given = Given { label: given.label.clone(), environment: given.environment.clone(), ..Given::default() };
    let mut evaluator = Evaluator::new(files, &given, clouds);
    let own = evaluator.config(Path::new(UNIT_FILE), PathBuf::new(), false).map_err(|stop| match stop {
        Stop::Refused(why) | Stop::Beyond(why) => why,
        Stop::Open => String::new(),
    })?;
    Ok(evaluator.unit(own))
}

impl Evaluator<'_> {
    fn config(&mut self, path: &Path, folder: PathBuf, is_included: bool) -> Outcome<FrameId> {
        let path = tidy(path);
        let name: Rc<str> = path.strip_prefix(self.files.root()).unwrap_or(&path).to_string_lossy().into();
        let is_it = |frame: &Frame| frame.config.as_ref().is_some_and(|own| own.name == name && own.folder == folder);
        if let Some(known) = self.frames.iter().position(is_it) {
            return Ok(known);
        } else if self.frames.len() >= MOST_CONFIGS {
            return beyond("the unit reads over the limit of 200 files of Terragrunt's");
        }
        let shown: Rc<str> = path.file_name().unwrap_or_default().to_string_lossy().into();
        let file = self.files.code(&path).map_err(|why| Stop::Beyond(format!("{shown}: {why}")))?;
        let mut module = Module::default();
        module.add_file(&shown, &file);
        let included_from = is_included.then(|| self.absolute(path.parent().unwrap_or(&path)));
        let config = Some(Rc::new(Config { file, name, folder, included_from }));
        let tree = Rc::new(Tree { module: module.into(), ..Tree::default() });
        self.frames.push(Frame { tree, prefix: String::new(), caller: None, config });
        Ok(self.frames.len() - 1)
    }

    fn opened(&self, frame: FrameId) -> Outcome<(Rc<Config>, Env)> {
        let config = self.frames[frame].config.clone().ok_or(Stop::Open)?;
        let env = Env::new(frame, &config.name.rsplit('/').next().unwrap_or_default().into());
        Ok((config, env))
    }

    fn absolute(&self, path: &Path) -> PathBuf {
        tidy(&self.files.root().join(path))
    }

    /// Each `include` with its label and its `merge_strategy`. An included file includes nothing.
    fn includes(&mut self, frame: FrameId) -> Vec<(String, String, Outcome<FrameId>)> {
        let Some((config, env)) = self.opened(frame).ok().filter(|(config, _)| config.included_from.is_none()) else {
            return Vec::new();
        };
        let each = config.file.body.blocks("include").map(|include| {
            let mut text = |name| include.argument(name).map(|written| self.value(written, &env).text());
            let strategy = text("merge_strategy").and_then(Result::ok).unwrap_or_default().to_string();
            let path =
                text("path").and_then(Result::ok).ok_or(Stop::Beyond("the path of an `include` is not known".into()));
            let included = path.and_then(|path| self.config(&config.folder.join(&*path), config.folder.clone(), true));
            (include.label(0).to_owned(), strategy, included)
        });
        each.collect()
    }

    fn unit(&mut self, own: FrameId) -> Unit {
        let (mut unit, mut inputs) = (Unit::default(), Entries::new());
        let (mut frames, mut is_deep) = (Vec::new(), false);
        for (_, strategy, included) in self.includes(own).into_iter().filter(|(_, strategy, _)| strategy != "no_merge")
        {
            is_deep |= strategy == "deep";
            match included {
                Ok(frame) => frames.push(frame),
                Err(stop) => {
                    unit.doubt = Some(instances::why_unknown(
                        &Value::NULL,
                        stop,
                        "include",
                        &Env::new(own, &UNIT_FILE.into()),
                        0,
                    ))
                }
            }
        }
        let mut generated = BTreeMap::new();
        for (config, env) in frames.into_iter().chain([own]).flat_map(|frame| self.opened(frame)).collect::<Vec<_>>() {
            let body = &config.file.body;
            unit.includes.extend(config.included_from.is_some().then(|| self.absolute(config.name.as_ref().as_ref())));
            if let Some(source) = body.blocks("terraform").find_map(|block| block.argument("source")) {
                unit.source = Some(self.value(source, &env).text().unwrap_or_default().to_string());
            }
            for extra in body.blocks("terraform").flat_map(|block| block.blocks("extra_arguments")) {
                self.add_var_files(extra, &env, &mut unit);
            }
            for block in body.blocks("generate") {
                let [path, contents] =
                    ["path", "contents"].map(|name| self.value(block.argument(name)?, &env).text_with_symbols().ok());
                generated.insert(
                    block.label(0).to_owned(),
                    path.map(|path| (path.to_string(), contents.map(|text| text.to_string()))),
                );
            }
            let Some(written) = body.argument("inputs") else { continue };
            for part in self.merged_parts(written, &env) {
                match part.entries() {
                    Ok(entries) => merge(&mut inputs, &entries.all, is_deep && config.included_from.is_none()),
                    Err(stop) => {
                        // It may replace any input that came before it.
                        let reason = instances::why_unknown(&part, stop, "inputs", &env, written.line);
                        inputs.values_mut().for_each(|value| *value = Value::unknown(reason.clone()));
                        unit.doubt = Some(reason);
                    }
                }
            }
        }
        let Ok((config, _)) = self.opened(own) else { return unit };
        let written = config.file.body.argument("inputs");
        unit.line = written
            .map(|inputs| inputs.line)
            .or(config.file.body.blocks("terraform").next().map(|own| own.line))
            .unwrap_or(1);
        let line_of =
            |name: &str| written.and_then(|inputs| line_of_key(inputs, name, &self.frames[own].tree.module, true));
        let settings = inputs.into_iter().map(|(name, value)| {
            (name.to_string(), Setting::Input { line: line_of(&name).unwrap_or(unit.line), value })
        });
        unit.inputs = settings.collect();
        unit.generated = generated.into_values().flatten().collect();
        unit
    }

    fn add_var_files(&mut self, extra: &Block, env: &Env, unit: &mut Unit) {
        for name in ["arguments", "required_var_files", "optional_var_files"] {
            let Some(written) = extra.argument(name) else { continue };
            let list = self.value(written, env);
            let texts =
                list.items().and_then(|items| items.iter().map(Value::text_with_symbols).collect::<Outcome<Vec<_>>>());
            let paths = texts.and_then(|texts| {
                let paths = texts.iter().filter(|text| name != "arguments" || text.starts_with("-var"));
                let paths = paths.map(|text| match text.strip_prefix("-var-file=").unwrap_or(text) {
                    path if path.starts_with('-') => beyond("`extra_arguments` passes a variable"),
                    path => Value::from(path).text().map(|path| self.absolute(path.as_ref().as_ref())),
                });
                paths.collect::<Outcome<Vec<_>>>()
            });
            match paths {
                Ok(paths) => unit
                    .var_files
                    .extend(paths.into_iter().filter(|path| name != "optional_var_files" || self.files.exists(path))),
                Err(stop) => unit.doubt = Some(instances::why_unknown(&list, stop, name, env, written.line)),
            }
        }
    }

    /// The arguments of a `merge`, so that one which is not known does not hide those after it.
    fn merged_parts(&mut self, written: &Expression, env: &Env) -> Vec<Value> {
        match &written.form {
            Form::Call { name, arguments, spreads: false } if &**name == "merge" => {
                arguments.iter().map(|part| self.value(part, env)).filter(|part| !part.is_null()).collect()
            }
            _ => vec![self.value(written, env)],
        }
    }
}

/// A deep merge joins lists, and merges maps.
fn merge(inputs: &mut Entries, more: &Entries, is_deep: bool) {
    for (name, value) in more {
        let merged = match (inputs.get(name).filter(|_| is_deep), &value.kind) {
            (Some(Value { kind: Kind::Entries(_, earlier), .. }), Kind::Entries(_, later)) => {
                let mut entries = earlier.all.clone();
                merge(&mut entries, &later.all, true);
                Value::mapping(None, entries)
            }
            (Some(earlier @ Value { kind: Kind::Items(..), .. }), Kind::Items(..)) => {
                Value::tuple(earlier.children().chain(value.children()).cloned())
            }
            (Some(earlier), Kind::Items(..) | Kind::Entries(..)) if earlier.as_open().is_some() => {
                open::derived("merge", &[earlier.clone(), value.clone()], false)
            }
            _ => value.clone(),
        };
        inputs.insert(name.clone(), merged);
    }
}

/// In an object, in the objects that are merged, or in a local that holds one.
fn line_of_key(written: &Expression, key: &str, module: &Module, follows_locals: bool) -> Option<usize> {
    match &written.form {
        Form::Object(entries) => entries.iter().rfind(|(own, _)| own.as_text() == Some(key)).map(|(own, _)| own.line),
        Form::Call { arguments, .. } => {
            arguments.iter().rev().find_map(|part| line_of_key(part, key, module, follows_locals))
        }
        _ => {
            let (declared, index) =
                module.locals.get(written.as_address()?.strip_prefix("local.").filter(|_| follows_locals)?)?;
            line_of_key(&declared.block.arguments[*index].value, key, module, false)
        }
    }
}
