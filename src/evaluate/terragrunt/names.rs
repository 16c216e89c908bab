//! The references and functions that Terragrunt adds to the language.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::UNIT_FILE;
use crate::evaluate::expression::Env;
use crate::evaluate::references::{Named, attribute_symbol};
use crate::evaluate::value::{Outcome, Value, beyond};
use crate::evaluate::{Evaluator, FrameId, open, tidy};
use crate::terraform::tree::Step;

/// Whether the function's value comes from outside of the repository, as that of `get_env` does.
fn is_from_outside(function: &str) -> bool {
    function.starts_with("get_") || ["run_cmd", "sops_decrypt_file"].contains(&function)
}

impl Evaluator<'_> {
    pub(in crate::evaluate) fn terragrunt_reference(&mut self, start: &str, steps: &[Step], env: &Env) -> Outcome {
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
        self.once(Named::Block(frame, String::new()), |this| {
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
    pub(in crate::evaluate) fn terragrunt_function(
        &mut self,
        name: &str,
        arguments: &[Value],
        env: &Env,
    ) -> Option<Outcome> {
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
            "get_env" if let Some(value) = first().ok().and_then(|own| self.given.environment.get(&*own)) => {
                return Some(Ok(value.as_str().into()));
            }
            _ if is_from_outside(name) => {
                self.unset_environment.extend(first().ok().filter(|_| name == "get_env").map(|own| own.to_string()));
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
    Some(crate::evaluate::way(from, to)).filter(|way| !way.as_os_str().is_empty()).unwrap_or(".".into())
}
