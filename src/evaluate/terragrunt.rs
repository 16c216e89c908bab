//! A Terragrunt unit: its `locals`, `include`, `inputs` and `generate`, and the module that it calls. Nothing is run.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::rc::Rc;
use std::sync::Arc;

use super::expression::Env;
use super::module::{Module, Tree};
use super::references::attribute_symbol;
use super::value::{Entries, Kind, Outcome, Reason, Stop, Value, beyond};
use super::variables::Setting;
use super::{Evaluator, Files, Frame, FrameId, Given, instances, open, tidy};
use crate::model::Dialects;
use crate::terraform::CodeFile;
use crate::terraform::tree::{Expression, Form, Step};

pub const UNIT_FILE: &str = "terragrunt.hcl";
const MOST_CONFIGS: usize = 200;
/// Their values come from outside of the repository.
const FROM_OUTSIDE: [&str; 7] = [
    "get_env",
    "run_cmd",
    "sops_decrypt_file",
    "get_aws_account_id",
    "get_aws_account_alias",
    "get_aws_caller_identity_arn",
    "get_aws_caller_identity_user_id",
];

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
    /// The name and the text of each file that `generate` writes.
    pub generated: Vec<(String, String)>,
    /// The files that it includes.
    pub includes: Vec<PathBuf>,
}

/// The error says why the unit's own file cannot be read.
pub fn unit(files: &dyn Files, label: &str, dialects: Dialects) -> Result<Unit, String> {
    let given = Given { label: label.to_owned(), ..Given::default() };
    let mut evaluator = Evaluator::new(files, &given, dialects);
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
            for block in body.blocks("generate") {
                let [path, contents] =
                    ["path", "contents"].map(|name| self.value(block.argument(name)?, &env).text_with_symbols().ok());
                generated.insert(block.label(0).to_owned(), path.zip(contents));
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
        unit.generated =
            generated.into_values().flatten().map(|(path, text)| (path.to_string(), text.to_string())).collect();
        unit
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

    pub(super) fn terragrunt_reference(&mut self, start: &str, steps: &[Step], env: &Env) -> Outcome {
        let (config, _) = self.opened(env.frame)?;
        let (value, rest) = match (start, steps) {
            ("dependency", [Step::Attribute(name), rest @ ..]) => {
                let block = config.file.body.blocks("dependency").find(|block| block.label(0) == &**name);
                let path = block.and_then(|block| self.value(block.argument("config_path")?, env).text().ok());
                // Two units that depend on one unit get the same outputs, whatever they call it.
                let name = match path.map(|path| self.absolute(&config.folder.join(&*path))) {
                    Some(unit) => {
                        format!("dependency.{}", unit.strip_prefix(self.files.repository()).unwrap_or(&unit).display())
                    }
                    None => self.own_symbol(&format!("dependency.{name}")),
                };
                (Value::symbol(name, false), rest)
            }
            ("include", _) => {
                let mut includes = self.includes(env.frame);
                let label =
                    steps.first().and_then(|step| if let Step::Attribute(name) = step { Some(&**name) } else { None });
                let at = includes.iter().position(|(own, ..)| own.is_empty() || Some(own.as_str()) == label);
                let Some((label, _, frame)) = at.map(|at| includes.remove(at)) else {
                    return beyond("there is no such `include`");
                };
                (self.exposed(frame?)?, &steps[usize::from(!label.is_empty())..])
            }
            _ => (Value::symbol(self.own_symbol(&format!("var.{start}")), false), steps),
        };
        let value = self.traverse(value, rest, env)?;
        // The mock of an output takes the place of a null.
        Ok(match value.as_open().map(|open| &open.what) {
            Some(Ok(name)) if start == "dependency" && rest.len() == 2 => Value::symbol(name.clone(), false),
            _ => value,
        })
    }

    /// A file as `read_terragrunt_config` and an exposed `include` give it.
    fn exposed(&mut self, frame: FrameId) -> Outcome {
        self.once(super::references::Named::Block(frame, String::new()), |this| {
            let (config, env) = this.opened(frame)?;
            let names: Vec<_> = this.frames[frame].tree.module.locals.keys().cloned().collect();
            let locals = names.into_iter().map(|name| Ok((name.clone(), this.local(frame, &name)?)));
            let locals = Value::object(locals.collect::<Outcome<Vec<_>>>()?);
            let inputs = config.file.body.argument("inputs").map_or(Value::NULL, |inputs| this.value(inputs, &env));
            let rest = ["dependency", "terraform", "remote_state", "generate"]
                .map(|name| (name, attribute_symbol(&this.own_symbol(&format!("var.{}", config.name)), name)));
            Ok(Value::object([("locals", locals), ("inputs", inputs)].into_iter().chain(rest)))
        })
    }

    /// None if Terragrunt has no such function, or flapwatch does not know it.
    pub(super) fn terragrunt_function(&mut self, name: &str, arguments: &[Value], env: &Env) -> Option<Outcome> {
        let (config, _) = self.opened(env.frame).ok()?;
        let (folder, repository) = (self.absolute(&config.folder), self.files.repository().to_owned());
        let first = || arguments.first().map_or(Ok(UNIT_FILE.into()), Value::text);
        let mut parent = || {
            let label = arguments.first().and_then(|label| label.text().ok());
            let included = config.included_from.is_none().then(|| self.includes(env.frame)).into_iter().flatten();
            let mut included = included.filter(|(own, ..)| label.as_ref().is_none_or(|label| **label == *own));
            let frame = included.next().and_then(|(.., frame)| frame.ok()).unwrap_or(env.frame);
            self.frames[frame].config.as_ref().and_then(|own| own.included_from.clone()).unwrap_or(folder.clone())
        };
        let path = match name {
            "get_terragrunt_dir" => folder.clone(),
            "get_original_terragrunt_dir" => self.files.root().to_owned(),
            "get_parent_terragrunt_dir" => parent(),
            "get_repo_root" => repository,
            "get_path_from_repo_root" => way(&repository, &folder),
            "get_path_to_repo_root" => way(&folder, &repository),
            "path_relative_to_include" => way(&parent(), &folder),
            "path_relative_from_include" => way(&folder, &parent()),
            "find_in_parent_folders" => {
                let found = |name: Arc<str>| {
                    folder.ancestors().skip(1).map(|above| above.join(&*name)).find(|path| self.files.exists(path))
                };
                return Some(first().map(found).and_then(|found| match (found, arguments.get(1)) {
                    (Some(path), _) => Ok(path.to_string_lossy().as_ref().into()),
                    (None, fallback) => {
                        fallback.cloned().map_or(beyond("no folder above the unit has the file that it looks for"), Ok)
                    }
                }));
            }
            "read_terragrunt_config" => {
                return Some(first().and_then(|path| match (config.folder.join(&*path), arguments.get(1)) {
                    (path, Some(default)) if !self.files.exists(&path) => Ok(default.clone()),
                    (path, _) => {
                        let frame = self.config(&path, tidy(path.parent().unwrap_or(&path)), false)?;
                        self.exposed(frame)
                    }
                }));
            }
            _ if FROM_OUTSIDE.contains(&name) => {
                let operands = [&[Value::text_symbol(&self.own_symbol("var.environment"))], arguments].concat();
                return Some(Ok(open::as_text(open::derived(name, &operands, false))));
            }
            _ => return None,
        };
        Some(Ok(path.to_string_lossy().as_ref().into()))
    }
}

/// From one folder to another. It is `.` if they are the same.
fn way(from: &Path, to: &Path) -> PathBuf {
    Some(super::way(from, to)).filter(|way| !way.as_os_str().is_empty()).unwrap_or(".".into())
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
