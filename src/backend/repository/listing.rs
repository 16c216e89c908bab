//! The states of a repository: each root module's, with each of its workspaces.

use std::collections::HashMap;
use std::path::PathBuf;
use std::sync::Arc;

use futures_util::{StreamExt, stream};
use serde::{Deserialize, Serialize};

use super::Repository;
use super::declared::{Backend, DEFAULT, Selection};
use super::root::OWN_TABLE;
use super::survey::{SurveyedRoot, Whereabouts};
use super::workspaces::Workspaces;
use crate::backend::{Backends, Found, Place, blocking};
use crate::code::{CodeCache, Root};
use crate::model::NotChecked;
use crate::net::Failure;

const ROOTS_AT_ONCE: usize = 16;

#[derive(Debug, Default, Serialize, Deserialize)]
pub struct RepositoryListing {
    pub roots: Vec<ListedRoot>,
    pub not_checked: Vec<NotChecked>,
}

#[derive(Debug, Serialize, Deserialize)]
pub struct ListedRoot {
    /// From the repository's folder.
    pub path: String,
    states: Vec<ListedState>,
    pub gaps: Vec<Gap>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
struct ListedState {
    /// What follows the root module's path in its name, as in `:prod`.
    ending: String,
    backend: Backend,
    workspace: String,
    var_files: Vec<PathBuf>,
}

/// A state of the root module's that is not watched.
#[derive(Debug, Serialize, Deserialize)]
pub struct Gap {
    pub why: String,
    /// Its URL, where that is known.
    pub place: Option<String>,
}

impl Backends {
    /// What cannot be told this time stays as it is in `earlier`.
    pub async fn list_repository(
        &self,
        repository: &Repository,
        cache: &Arc<CodeCache>,
        earlier: Option<&RepositoryListing>,
    ) -> Result<RepositoryListing, Failure> {
        let (own, cache) = (repository.clone(), cache.clone());
        let survey = blocking(move || own.survey(&cache).map_err(Failure::lasting)).await?;
        if survey.roots.is_empty() {
            return Err(Failure::lasting("there is no root module or Terragrunt unit in it"));
        }
        let earlier = earlier.iter().flat_map(|listing| &listing.roots);
        let mut earlier: HashMap<_, _> = earlier.map(|root| (root.path.clone(), root.states.clone())).collect();
        let workspaces = &Workspaces::new(self);
        let each = Vec::from_iter(survey.roots.into_iter().map(|root| {
            let earlier = earlier.remove(&root.path).unwrap_or_default();
            list_root(workspaces, root, earlier, survey.is_whole)
        }));
        let mut roots: Vec<_> = stream::iter(each).buffered(ROOTS_AT_ONCE).collect().await;
        // A folder that cannot be read may still be there.
        let is_unread = |path: &String| {
            std::fs::read_dir(repository.path.join(path))
                .is_err_and(|error| error.kind() == std::io::ErrorKind::PermissionDenied)
        };
        let unread = std::collections::BTreeMap::from_iter(earlier).into_iter().filter(|(path, _)| is_unread(path));
        roots.extend(unread.map(|(path, states)| ListedRoot { path, states, gaps: Vec::new() }));
        // A state that was last time a file of the repository's may be a link now.
        let is_inside = |own: &ListedState| !matches!(own.backend.place(&own.workspace), Place::File(path) if !repository.holds(&path));
        roots.iter_mut().for_each(|root| root.states.retain(is_inside));
        Ok(RepositoryListing { roots, not_checked: survey.not_checked })
    }
}

async fn list_root(
    workspaces: &Workspaces<'_>,
    root: SurveyedRoot,
    earlier: Vec<ListedState>,
    is_whole: bool,
) -> ListedRoot {
    let (mut states, mut gaps) = (Vec::new(), Vec::new());
    for Whereabouts { label, backend, only, .. } in &root.backends {
        let backend = match backend {
            Ok(backend) => backend,
            Err(untold) => {
                gaps.push(Gap { why: untold.to_string(), place: untold.place.clone() });
                continue;
            }
        };
        let known =
            Vec::from_iter(earlier.iter().filter(|own| own.backend == *backend).map(|own| own.workspace.clone()));
        let first = only.as_ref().map_or(DEFAULT, |(workspace, _)| workspace);
        let exists = known.iter().any(|own| own == first) || workspaces.may_exist(backend, first).await;
        let mut names = Vec::from_iter(exists.then(|| first.to_owned()));
        match if only.is_some() { Ok(Vec::new()) } else { workspaces.others(backend).await } {
            Ok(others) if others.is_empty() && !exists => gaps.push(no_state(backend)),
            Ok(others) => names.extend(others),
            Err(failure) => {
                names.extend(known.into_iter().filter(|own| own != first));
                gaps.push(Gap { why: format!("its other workspaces cannot be listed: {failure}"), place: None });
            }
        }
        states.extend(names.into_iter().map(|workspace| {
            let other = Some(&workspace).filter(|own| *own != DEFAULT && (only.is_none() || label.is_none()));
            ListedState {
                ending: label.iter().chain(other).map(|part| format!(":{part}")).collect(),
                backend: backend.clone(),
                var_files: only
                    .as_ref()
                    .map(|(_, files)| files)
                    .or(root.var_files.get(&workspace))
                    .cloned()
                    .unwrap_or_default(),
                workspace,
            }
        }));
    }
    // A slip in a file must not pass for the end of the states that it named.
    if !is_whole || root.backends.iter().any(|own| own.backend.is_err()) {
        let is_new =
            |old: &ListedState| states.iter().all(|new| new.ending != old.ending && new.backend != old.backend);
        let kept = Vec::from_iter(earlier.into_iter().filter(is_new));
        states.extend(kept);
    }
    ListedRoot { path: root.path, states, gaps }
}

fn no_state(backend: &Backend) -> Gap {
    let why =
        format!("there is no state at {backend}; if it has been applied and keeps its state elsewhere, {OWN_TABLE}");
    Gap { why, place: None }
}

impl ListedRoot {
    /// Each with the names by which `exclude` knows it.
    pub fn found<'a>(&'a self, repository: &'a Repository) -> impl Iterator<Item = (Found, [String; 2])> + 'a {
        self.states.iter().map(move |ListedState { ending, backend, workspace, var_files }| {
            // HCP Terraform's own runs see another name there than local ones do.
            let is_told =
                !matches!(backend, Backend::Hcp { selection: Selection::Named(_) | Selection::Prefixed(_), .. });
            let source = Root {
                var_files: var_files.clone(),
                workspace: is_told.then(|| workspace.clone()),
                ..repository.root(&self.path)
            };
            let label = format!("{}{ending}", self.path);
            (found(repository, &label, backend.place(workspace), source), [label, workspace.clone()])
        })
    }

    /// For a root module with no state that can be read.
    pub fn code_alone(&self, repository: &Repository) -> Found {
        found(repository, &self.path, Place::Unknown, Root { uses_stand_ins: true, ..repository.root(&self.path) })
    }
}

fn found(repository: &Repository, label: &str, place: Place, source: Root) -> Found {
    let (name, origin) = (repository.state_name(label), repository.name().to_owned());
    Found { name, origin, place, source: Some(source), home: repository.home(), history: repository.history }
}
