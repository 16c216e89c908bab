//! The values of a root module's variables, from its files and as Terraform takes them.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::Root;
use super::disk::Disk;
use crate::evaluate::{Files, Given, Reason, Setting};
use crate::terraform::CodeFile;

fn is_of_variables(name: &str) -> bool {
    name.trim_end_matches(".json").ends_with(".tfvars") && !name.starts_with('.')
}

/// In the order in which a later one wins.
fn loaded_by_itself(names: &[String]) -> Vec<&String> {
    let plain = names.iter().filter(|name| ["terraform.tfvars", "terraform.tfvars.json"].contains(&name.as_str()));
    plain.chain(names.iter().filter(|name| is_of_variables(name) && name.contains(".auto.tfvars"))).collect()
}

/// Adds to what a Terragrunt unit has given, and says which files could not be read.
pub fn load(disk: &Disk, root: &Root, of_the_unit: &[PathBuf], given: &mut Given) -> Vec<String> {
    let names = disk.names(Path::new("")).unwrap_or_default();
    let mut loaded: Vec<PathBuf> = loaded_by_itself(&names).into_iter().map(Into::into).collect();
    // In a folder that flapwatch has found by itself, a link could lead to any file of secrets on this machine.
    let own =
        |path: &Path| root.within.as_ref().map_or(Ok(()), |_| disk.check_inside(path)).map_err(|why| why.to_string());
    let read = |path: &Path| own(path).and_then(|()| disk.parsed(path));
    let mut gaps = Vec::from_iter(loaded.iter().filter_map(|path| add_file(disk, path, read(path), given).err()));
    gaps.extend(of_the_unit.iter().filter_map(|path| add_file(disk, path, disk.code(path), given).err()));
    // A pipeline may pass any other such file, and they often lie in a folder of their own.
    let folders = names.iter().filter(|name| !name.starts_with('.') && disk.root().join(name).is_dir());
    let below = folders.flat_map(|folder| {
        let names = disk.names(folder.as_ref()).unwrap_or_default();
        let is_a_module = names.iter().any(|name| name.ends_with(".tf") || name.ends_with(".hcl"));
        names
            .into_iter()
            .filter(move |name| is_of_variables(name) && !is_a_module)
            .map(move |name| Path::new(folder).join(name))
    });
    let others: Vec<_> = names.iter().filter(|name| is_of_variables(name)).map(PathBuf::from).chain(below).collect();
    let passed: Vec<_> = root.var_files.iter().map(|path| std::path::absolute(path).unwrap_or(path.clone())).collect();
    loaded.extend(
        passed
            .iter()
            .chain(of_the_unit)
            .filter_map(|path| Some(path.canonicalize().ok()?.strip_prefix(disk.root()).ok()?.to_owned())),
    );
    // Whoever names the files has said which of them the pipeline passes.
    for path in others.iter().filter(|path| !loaded.contains(path) && passed.is_empty()) {
        let names = match disk.parsed(path) {
            Ok(file) => file.body.arguments.iter().map(|argument| argument.name.to_string()).collect(),
            Err(why) => {
                gaps.push(format!("{}: {why}", path.display()));
                Vec::from_iter(given.variables.keys().cloned())
            }
        };
        given.contested.extend(names.into_iter().map(|name| (name, path.clone())));
    }
    gaps.extend(passed.iter().filter_map(|path| add_file(disk, path, disk.parsed(path), given).err()));
    for (name, text) in &root.vars {
        given.variables.insert(name.clone(), Setting::Typed(text.clone()));
        given.contested.remove(name);
    }
    gaps
}

fn add_file(disk: &Disk, path: &Path, file: Result<Arc<CodeFile>, String>, given: &mut Given) -> Result<(), String> {
    let name = path.strip_prefix(disk.root()).unwrap_or(path).display().to_string();
    let file = file.map_err(|why| {
        // It may set any variable, also one that an earlier file has set.
        given.variables.clear();
        given.doubt = Some(Reason { file: name.as_str().into(), line: 0, why: why.clone() });
        format!("{name}: {why}")
    })?;
    for argument in &file.body.arguments {
        let setting = Setting::Written { file: name.as_str().into(), value: argument.value.clone() };
        given.variables.insert(argument.name.to_string(), setting);
    }
    Ok(())
}
