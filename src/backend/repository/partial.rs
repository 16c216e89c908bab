//! The files that complete a backend's block: what `terraform init` left, and those written for `-backend-config`.

use std::cell::RefCell;
use std::collections::{BTreeMap, HashMap};
use std::path::{Path, PathBuf};

use serde::Deserialize;
use serde_json::Value;

use super::Repository;
use crate::code::{names_in, read_file};
use crate::evaluate::Answer;
use crate::net::variable;
use crate::terraform::tree::Block;
use crate::terraform::{Syntax, parse_code};

pub type Values = Vec<(String, Answer)>;

pub const LEFT_BY_INIT: &str = ".terraform/terraform.tfstate";

/// What Terraform takes from the environment where the block has nothing.
const FROM_VARIABLES: [(&str, &str, &str); 4] = [
    ("http", "address", "TF_HTTP_ADDRESS"),
    ("cloud", "organization", "TF_CLOUD_ORGANIZATION"),
    ("cloud", "workspaces.project", "TF_CLOUD_PROJECT"),
    ("cloud", "workspaces.name", "TF_WORKSPACE"),
];

pub fn from_variables(kind: &str, has_tags: bool) -> Values {
    // With tags, TF_WORKSPACE only selects one of the workspaces.
    let own = FROM_VARIABLES.iter().filter(|(own, _, name)| *own == kind && !(has_tags && *name == "TF_WORKSPACE"));
    own.filter_map(|(_, setting, name)| Some(((*setting).to_owned(), Answer::Text(variable(&[name])?)))).collect()
}

fn text_of(path: &Path, repository: &Repository) -> Result<String, String> {
    if !repository.holds(path) {
        return Err("it lies outside the repository".into());
    }
    Ok(encoding_rs::UTF_8.decode(&read_file(path).map_err(|why| why.to_string())?).0.into_owned())
}

/// The settings of the last `terraform init` in this folder, if that was for this kind of backend.
pub fn left_by_init(working: &Path, kind: &str, repository: &Repository) -> Option<Values> {
    #[derive(Deserialize)]
    struct File {
        backend: Initialized,
    }
    #[derive(Deserialize)]
    struct Initialized {
        r#type: String,
        config: BTreeMap<String, Value>,
    }
    let file: File = serde_json::from_str(&text_of(&working.join(LEFT_BY_INIT), repository).ok()?).ok()?;
    let inner = file.backend.config.iter().flat_map(|(name, value)| {
        let block = value.get(0).unwrap_or(value).as_object().into_iter().flatten();
        block.map(move |(inner, value)| (format!("{name}.{inner}"), value))
    });
    let all = file.backend.config.iter().map(|(name, value)| (name.clone(), value)).chain(inner);
    let texts = all.filter_map(|(name, value)| Some((name, Answer::Text(value.as_str()?.to_owned()))));
    (file.backend.r#type == kind).then(|| texts.collect())
}

/// The workspace that Terraform would use in this folder.
pub fn selected_workspace(working: &Path, repository: &Repository) -> Option<String> {
    let written = || Some(text_of(&working.join(".terraform/environment"), repository).ok()?.trim().to_owned());
    variable(&["TF_WORKSPACE"]).or_else(written).filter(|name| !name.is_empty())
}

/// A file of bare attributes, as `-backend-config` takes. The error says why it cannot be read.
pub fn values_in(path: &Path, repository: &Repository) -> Result<Values, String> {
    let file = parse_code(text_of(path, repository)?.as_bytes(), Syntax::of(&path.to_string_lossy()))?;
    let mut values = Values::new();
    add_values("", &file.body, &mut values);
    Ok(values)
}

fn add_values(start: &str, body: &Block, values: &mut Values) {
    use crate::terraform::tree::{Expression, Form};
    let answer = |value: &Expression| value.as_text().map_or(Answer::Unknown, |text| Answer::Text(text.to_owned()));
    for argument in &body.arguments {
        let name = format!("{start}{}", argument.name);
        match &argument.value.form {
            Form::Object(entries) => values.extend(
                entries.iter().filter_map(|(key, value)| Some((format!("{name}.{}", key.as_text()?), answer(value)))),
            ),
            _ => values.push((name, answer(&argument.value))),
        }
    }
    body.blocks
        .iter()
        .filter(|_| start.is_empty())
        .for_each(|inner| add_values(&format!("{}.", inner.keyword), inner, values));
}

/// The files whose names say that they are for `-backend-config`, for one survey. Many root modules look in the same folder above them.
#[derive(Default)]
pub struct BackendFiles(RefCell<HashMap<PathBuf, Vec<PathBuf>>>);

impl BackendFiles {
    pub fn of(&self, folder: &Path) -> Vec<PathBuf> {
        self.0
            .borrow_mut()
            .entry(folder.to_owned())
            .or_insert_with(|| {
                files_in(folder)
                    .into_iter()
                    .filter(|file| is_for_a_backend(file.strip_prefix(folder).unwrap_or(file)))
                    .collect()
            })
            .clone()
    }
}

/// The files in a folder, and in those of its folders that have no code.
pub fn files_in(folder: &Path) -> Vec<PathBuf> {
    let names = |folder: &Path| names_in(folder).unwrap_or_default().into_iter().filter(|name| !name.starts_with('.'));
    let has_code = |inner: &Path| names(inner).any(|name| name.ends_with(".tf") || name == crate::evaluate::UNIT_FILE);
    let paths = names(folder).map(PathBuf::from).flat_map(|name| match folder.join(&name) {
        inner if !inner.is_dir() => vec![name],
        inner if has_code(&inner) => Vec::new(),
        inner => names(&inner).map(|file| name.join(file)).collect(),
    });
    paths.map(|path| folder.join(path)).collect()
}

fn is_for_a_backend(path: &Path) -> bool {
    let path = path.to_string_lossy().to_lowercase();
    let endings = [".tfbackend", ".hcl", ".tfvars", ".conf", ".config", ".cfg"];
    path.contains("backend") && endings.iter().any(|ending| path.ends_with(ending))
}

/// What tells this file from the others: `prod` for `env/prod.s3.tfbackend`, `backend-prod.hcl` and `prod/backend.hcl`.
pub fn label_of(file: &Path) -> String {
    let is_telling = |word: &&str| !["backend", "config", "s3", "gcs", "azurerm", "http", "remote", ""].contains(word);
    let stem = file.file_stem().unwrap_or_default().to_string_lossy();
    let words = Vec::from_iter(stem.split(['.', '-', '_']).filter(is_telling));
    let folder = || file.parent().and_then(Path::file_name).unwrap_or_default().to_string_lossy().into_owned();
    if words.is_empty() { folder() } else { words.join("-") }
}
