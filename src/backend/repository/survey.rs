//! The root modules of a repository, and where each keeps its states, as far as the files tell. It calls nobody.

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use super::declared::{Backend, DEFAULT, Selection};
use super::partial::BackendFiles;
use super::root::Reading;
use super::{Repository, atlantis};
use crate::code::{CodeCache, Roots, is_among_modules, on_a_deep_stack};
use crate::evaluate::{tidy, way};
use crate::model::NotChecked;

pub struct Survey {
    pub roots: Vec<SurveyedRoot>,
    pub not_checked: Vec<NotChecked>,
    /// False if a file that tells of many root modules cannot be read.
    pub is_whole: bool,
}

pub struct SurveyedRoot {
    /// From the repository's folder.
    pub path: String,
    /// One for each way in which `terraform init` is run there.
    pub backends: Vec<Whereabouts>,
    /// For the workspaces that have files of variables of their own.
    pub var_files: HashMap<String, Vec<PathBuf>>,
    /// The workspace that a plan made in its folder is for.
    pub(super) selected_workspace: Option<String>,
}

pub struct Whereabouts {
    /// It tells this one from the root module's others, and is None for the only one.
    pub label: Option<String>,
    pub backend: Result<Backend, Untold>,
    /// The files that tell so.
    pub evidence: Vec<String>,
    /// The only workspace that it is used with, and the files of variables that go with that.
    pub only: Option<(String, Vec<PathBuf>)>,
}

/// Why a state is not watched.
pub struct Untold {
    pub why: String,
    /// What to add to the config.
    pub remedy: String,
    /// The URL that was not called.
    pub place: Option<String>,
}

impl SurveyedRoot {
    /// Of the state that a plan made in its folder is for. None if it has several backends.
    pub fn label_of_a_plan(&self) -> Option<String> {
        let [only] = &self.backends[..] else { return None };
        let has_workspaces =
            only.backend.as_ref().is_ok_and(|own| !matches!(own, Backend::Hcp { selection: Selection::Named(_), .. }));
        let workspace = self.selected_workspace.as_ref().filter(|own| *own != DEFAULT && has_workspaces);
        Some(workspace.map_or(self.path.clone(), |workspace| format!("{}:{workspace}", self.path)))
    }
}

impl Whereabouts {
    pub fn label_in(&self, root: &SurveyedRoot) -> String {
        self.label.iter().fold(root.path.clone(), |path, label| format!("{path}:{label}"))
    }
}

impl Untold {
    pub fn new(why: impl Into<String>, remedy: impl Into<String>) -> Self {
        Self { why: why.into(), remedy: remedy.into(), place: None }
    }
}

impl std::fmt::Display for Untold {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "{}; {}", self.why, self.remedy)
    }
}

impl Repository {
    /// The error says why its folder cannot be gone through.
    pub fn survey(&self, cache: &CodeCache) -> Result<Survey, String> {
        on_a_deep_stack(|| {
            let mut roots = Roots::default();
            roots.add_below(&self.path, |folder| {
                let outline = cache.outline(&self.root(&self.path_of(folder)));
                let uses = outline.iter().flat_map(|outline| outline.uses.clone()).collect();
                (outline, uses)
            })?;
            let (roots, mut not_checked) = roots.finish();
            let (by_atlantis, backend_files) = (atlantis::projects(self), &BackendFiles::default());
            not_checked.extend(by_atlantis.as_ref().err().map(|why| NotChecked::new(atlantis::FILE, 1, why)));
            let is_whole = by_atlantis.is_ok();
            let mut projects = HashMap::<_, Vec<_>>::new();
            for project in by_atlantis.unwrap_or_default() {
                projects.entry(self.path_of(&self.path.join(&project.dir))).or_default().push(project);
            }
            let each = roots.into_iter().filter_map(|(folder, outline)| {
                let path = Some(self.path_of(&folder)).filter(|path| !self.excludes(path))?;
                let projects = projects.remove(&path).unwrap_or_default();
                let is_a_root = outline.as_ref().is_ok_and(|outline| outline.is_surely_a_root)
                    || !projects.is_empty()
                    || !is_among_modules(&folder, &self.path)
                    || folder.join("terraform.tfstate").exists();
                is_a_root.then(|| {
                    Reading { repository: self, folder: &folder, projects, backend_files }
                        .root(path, outline.as_deref())
                })
            });
            let mut roots = Vec::from_iter(each);
            roots.sort_by(|one, other| one.path.cmp(&other.path));
            Ok(Survey { roots, not_checked, is_whole })
        })
        .unwrap_or_else(|error| Err(error.to_string()))
    }

    pub(super) fn path_of(&self, file: &Path) -> String {
        let path = way(&tidy(&self.path), &tidy(file)).display().to_string();
        if path.is_empty() { ".".into() } else { path }
    }
}
