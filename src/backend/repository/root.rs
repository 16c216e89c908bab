//! Where one root module keeps its states: its block, completed in each way in which `terraform init` is run there.

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use super::Repository;
use super::atlantis::{self, Project};
use super::declared::{Backend, DEFAULT, Refusal};
use super::partial::{self, BackendFiles, LEFT_BY_INIT};
use super::settings::Settings;
use super::survey::{SurveyedRoot, Untold, Whereabouts};
use crate::code::Outline;
use crate::evaluate::{Answer, BackendBlock, tidy, way};
use crate::model::digest;

pub const OWN_TABLE: &str = "add a [[state]] with its `url`, and this folder as its `source`";

/// One root module.
pub struct Reading<'a> {
    pub repository: &'a Repository,
    pub folder: &'a Path,
    pub projects: Vec<Project>,
    pub backend_files: &'a BackendFiles,
}

/// One way in which `terraform init` may be run.
#[derive(Clone)]
struct Init {
    label: Option<String>,
    settings: Settings,
    evidence: Vec<String>,
    only: Option<(String, Vec<PathBuf>)>,
    /// Why some of its settings are not known.
    fault: Option<String>,
}

impl Reading<'_> {
    pub fn root(&self, path: String, outline: Result<&Outline, &String>) -> SurveyedRoot {
        let untold = |untold, evidence| vec![Whereabouts { label: None, backend: Err(untold), evidence, only: None }];
        // A state beside the code shows that the backend is not in what cannot be read.
        let is_on_disk = self.folder.join("terraform.tfstate").exists();
        let outline = outline
            .map_err(Clone::clone)
            .and_then(|own| own.fault.clone().filter(|_| own.backend.is_none() && !is_on_disk).map_or(Ok(own), Err));
        let backends = match outline {
            Err(why) => untold(
                Untold::new(
                    format!("its backend may be in what cannot be read ({why})"),
                    format!("mend that, or {OWN_TABLE}"),
                ),
                Vec::new(),
            ),
            Ok(outline) => {
                let block = outline.backend.as_ref();
                let evidence = Vec::from_iter(
                    block.map(|own| format!("{}:{}", self.shown(own.location.file.as_ref()), own.location.line)),
                );
                match settings_of(block) {
                    Ok(settings) => {
                        self.backends(outline, Init { label: None, settings, evidence, only: None, fault: None })
                    }
                    Err(why) => untold(why, evidence),
                }
            }
        };
        let plain = self.projects.iter().filter(|project| project.backend_config.is_empty());
        SurveyedRoot {
            path,
            backends,
            var_files: self
                .named_after_workspaces()
                .chain(plain.map(|project| (project.workspace.clone(), self.var_files(project))))
                .collect(),
            selected_workspace: partial::selected_workspace(self.folder, self.repository),
        }
    }

    fn shown(&self, file: &Path) -> String {
        self.repository.path_of(&self.folder.join(file))
    }

    fn backends(&self, outline: &Outline, block: Init) -> Vec<Whereabouts> {
        let working = self.folder.join(outline.working.clone().unwrap_or_default());
        let mut all: Vec<Whereabouts> = Vec::new();
        for init in self.inits(&working, block) {
            let Init { label, settings, evidence, only, fault } = self.completed(init);
            let backend = match (fault, settings.lacking()) {
                (Some(why), _) => Err(Untold::new(why, OWN_TABLE)),
                (None, lacking) if !lacking.is_empty() => Err(lacks(&settings, &lacking, outline.backend.as_ref())),
                _ => Backend::of(&settings, &working, self.repository).map_err(|why| refused(settings.kind, why)),
            };
            let is_it = |other: &Whereabouts| {
                other
                    .backend
                    .as_ref()
                    .is_ok_and(|other| backend.as_ref().is_ok_and(|own| own.to_string() == other.to_string()))
                    && (only.is_none() || other.only.as_ref().map(|own| &own.0) == only.as_ref().map(|own| &own.0))
            };
            if !all.iter().any(is_it) {
                let is_taken = all.iter().any(|other| other.label == label);
                let label = if is_taken {
                    label.map(|own| format!("{own}-{}", &digest(&format!("{evidence:?} {only:?}"))[..4]))
                } else {
                    label
                };
                all.push(Whereabouts { label, backend, evidence, only });
            }
        }
        if let [only] = &mut all[..] {
            only.label = None;
        }
        all
    }

    /// The surest first.
    fn inits(&self, working: &Path, block: Init) -> Vec<Init> {
        let passing = self.projects.iter().filter(|project| !project.backend_config.is_empty());
        let mut inits = Vec::from_iter(passing.map(|project| self.by_atlantis(project, block.clone())));
        // A file that adds nothing to the block is about something else.
        let by_files_in = |folder: &Path| {
            let inits = self.backend_files.of(folder).into_iter().map(|file| self.by_file(&file, block.clone()));
            let adds = |init: &Init| init.settings != block.settings || init.fault.is_some();
            inits.filter(adds).collect::<Vec<_>>()
        };
        let is_partial = !block.settings.lacking().is_empty();
        if inits.is_empty() && block.settings.kind != "local" {
            let own = by_files_in(self.folder).into_iter();
            let is_surely_for_it = |init: &Init| init.evidence.last().is_some_and(|file| file.ends_with(".tfbackend"));
            inits.extend(own.filter(|init| is_partial || init.fault.is_none() || is_surely_for_it(init)));
        }
        let left = partial::left_by_init(working, block.settings.kind, self.repository);
        if let Some(settings) =
            left.map(|values| block.settings.clone().filled(values)).filter(|own| *own != block.settings)
        {
            let evidence =
                [block.evidence.clone(), vec![self.repository.path_of(&working.join(LEFT_BY_INIT))]].concat();
            // It tells more than a file beside it that is not whole.
            inits.retain(|init| init.only.is_some() || init.settings.lacking().is_empty());
            inits.push(Init { label: Some("last-init".into()), settings, evidence, ..block.clone() });
        }
        if inits.is_empty() && is_partial {
            let above =
                self.folder.ancestors().skip(1).take(way(&tidy(&self.repository.path), self.folder).iter().count());
            let above = above.map(|folder| if folder.as_os_str().is_empty() { Path::new(".") } else { folder });
            inits = above.map(by_files_in).find(|inits| !inits.is_empty()).unwrap_or_default();
        }
        if inits.is_empty() { vec![block] } else { inits }
    }

    fn by_file(&self, file: &Path, mut init: Init) -> Init {
        let shown = self.repository.path_of(file);
        match partial::values_in(file, self.repository) {
            Ok(values) => init.settings = init.settings.overridden(values),
            Err(why) => init.fault = Some(format!("{shown} cannot be read: {why}")),
        }
        init.evidence.push(shown);
        Init { label: Some(partial::label_of(file)), ..init }
    }

    fn by_atlantis(&self, project: &Project, mut init: Init) -> Init {
        init.evidence.push(atlantis::FILE.into());
        for passed in &project.backend_config {
            match passed.as_deref().map(|text| (text, text.split_once('='))) {
                None => init.fault = Some(format!("{} passes `init` a variable of the server's", atlantis::FILE)),
                Some((_, Some((name, value)))) => {
                    init.settings = init.settings.overridden([(name.to_owned(), Answer::Text(value.to_owned()))]);
                }
                Some((file, None)) => init = self.by_file(&self.folder.join(file), init),
            }
        }
        let workspace = Some(project.workspace.clone()).filter(|own| own != DEFAULT);
        let label = project.name.clone().or(workspace).or(init.label).unwrap_or(DEFAULT.into());
        Init { label: Some(label), only: Some((project.workspace.clone(), self.var_files(project))), ..init }
    }

    /// Pipelines pass `prod.tfvars` or `env/prod.tfvars` in the workspace `prod`. Of two with one name, neither counts.
    fn named_after_workspaces(&self) -> impl Iterator<Item = (String, Vec<PathBuf>)> {
        let mut by_name = HashMap::<_, Vec<_>>::new();
        for file in partial::files_in(self.folder) {
            let name = file.file_name().and_then(|name| name.to_str()?.strip_suffix(".tfvars"));
            if let Some(name) = name.filter(|_| self.repository.holds(&file)) {
                by_name.entry(name.to_owned()).or_default().push(file.clone());
            }
        }
        by_name.into_iter().filter(|(_, files)| files.len() == 1)
    }

    /// Atlantis passes the file that is named after the workspace by itself.
    fn var_files(&self, project: &Project) -> Vec<PathBuf> {
        let by_workspace =
            Some(self.folder.join(format!("env/{}.tfvars", project.workspace))).filter(|own| own.exists());
        let files = project.var_files.iter().map(|file| self.folder.join(file)).chain(by_workspace);
        files.filter(|file| self.repository.holds(file)).collect()
    }

    /// With what the config and the environment give for the settings that it lacks.
    fn completed(&self, mut init: Init) -> Init {
        let configured =
            self.repository.backend_config.iter().map(|(name, value)| (name.clone(), Answer::Text(value.clone())));
        let from_variables =
            partial::from_variables(init.settings.kind, !init.settings.texts("workspaces.tags").is_empty());
        for (evidence, values) in [("`backend_config`", configured.collect()), ("the environment", from_variables)] {
            let filled = init.settings.clone().filled(values);
            init.evidence.extend((filled != init.settings).then(|| evidence.to_owned()));
            init.settings = filled;
        }
        init
    }
}

/// With no block, the state is on disk.
fn settings_of(block: Option<&BackendBlock>) -> Result<Settings, Untold> {
    let settings = Settings::none(block.map_or("local", |block| &block.kind)).ok_or_else(|| match block {
        Some(block) if !block.kind.is_empty() => Untold::new(
            format!("flapwatch cannot read a `{}` backend", block.kind),
            "pipe its state in, with `terraform state pull | flapwatch scan --state -`",
        ),
        _ => Untold::new("its backend is worked out from what the files do not tell", OWN_TABLE),
    })?;
    Ok(settings.overridden(block.into_iter().flat_map(|block| block.settings.clone())))
}

fn lacks(settings: &Settings, lacking: &[&str], block: Option<&BackendBlock>) -> Untold {
    let names = Vec::from_iter(lacking.iter().map(|name| format!("`{name}`"))).join(" and ");
    let why = format!("the files do not tell the {names} of its `{}` backend", settings.kind);
    let table = |key: &str, names: Vec<String>| {
        let entries = Vec::from_iter(names.iter().map(|name| format!("{name} = \"…\""))).join(", ");
        format!("add `{key} = {{ {entries} }}` to its [[repository]], or {OWN_TABLE}")
    };
    match block.map(|block| Vec::from_iter(block.unset_environment.iter().cloned())).filter(|names| !names.is_empty()) {
        Some(variables) => Untold::new(why, table("env", variables)),
        // These are not the same for two root modules.
        None if lacking
            .iter()
            .any(|name| ["key", "prefix", "address", "path"].contains(name) || name.contains('.')) =>
        {
            Untold::new(why, format!("run `terraform init` there, or {OWN_TABLE}"))
        }
        None => Untold::new(why, table("backend_config", lacking.iter().map(|name| (*name).to_owned()).collect())),
    }
}

fn refused(kind: &str, refusal: Refusal) -> Untold {
    match refusal {
        Refusal::Other(why) => Untold::new(why, OWN_TABLE),
        Refusal::NotAllowed { origin, place } => Untold {
            why: format!("its state is at {place}, and only the code names that server, so it is not called"),
            remedy: format!("if it is yours, add `allow_endpoints.{kind} = [\"{origin}\"]` to its [[repository]]"),
            place: Some(place),
        },
    }
}
