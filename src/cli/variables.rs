//! The flags that give a root module's variables their values.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use crate::code::Root;

#[derive(clap::Args)]
#[group(skip)]
pub struct Args {
    /// A file of variables, as for Terraform; repeatable. One that is not in the current folder is looked for in each root module
    #[arg(long = "var-file", value_name = "FILE")]
    files: Vec<PathBuf>,
    /// A variable's value, as for Terraform; repeatable
    #[arg(long = "var", value_name = "NAME=VALUE")]
    values: Vec<String>,
}

impl Args {
    /// It is checked here, as clap would quote a value that it refuses.
    pub fn check_form(&self) -> anyhow::Result<()> {
        anyhow::ensure!(self.values.iter().all(|text| text.contains('=')), "--var takes NAME=VALUE");
        Ok(())
    }

    pub fn give(&self, mut root: Root) -> Root {
        let files = self.files.iter().map(|file| if file.exists() { file.clone() } else { root.folder.join(file) });
        root.var_files = [root.var_files, files.collect()].concat();
        let values = self.values.iter().filter_map(|text| text.split_once('='));
        root.vars.extend(values.map(|(name, value)| (name.to_owned(), value.to_owned())));
        root
    }

    /// A slip of the keyboard must not pass for a clean bill. `declared` has the variables of the root modules in `folders`.
    pub fn check_all_are_used(&self, folders: &[&Path], declared: &HashSet<String>) -> anyhow::Result<()> {
        let is_found = |file: &PathBuf| file.exists() || folders.iter().any(|folder| folder.join(file).exists());
        if let Some(file) = self.files.iter().find(|file| !is_found(file)) {
            anyhow::bail!("--var-file {}: there is no such file, here or in any root module", file.display());
        }
        let mut names = self.values.iter().filter_map(|text| Some(text.split_once('=')?.0));
        match names.find(|name| !declared.contains(*name)) {
            Some(name) => anyhow::bail!("--var {name}: no root module declares that variable"),
            None => Ok(()),
        }
    }
}
