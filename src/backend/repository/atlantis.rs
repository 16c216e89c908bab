//! What `atlantis.yaml` passes to `terraform init` and `plan` in each root module.

use std::path::{Path, PathBuf};

use yaml_rust2::parser::{Event, Parser};
use yaml_rust2::{Yaml, YamlLoader};

use super::Repository;
use super::declared::DEFAULT;
use crate::code::read_file;
use crate::evaluate::{Unread, tidy};

pub const FILE: &str = "atlantis.yaml";
/// Of all its values, with each alias counted as what it stands for.
const MOST_VALUES: usize = 1_000_000;
/// A long text counts as one more value for each of these.
const BYTES_OF_A_VALUE: usize = 32;

pub struct Project {
    pub name: Option<String>,
    /// From the repository's folder.
    pub dir: PathBuf,
    pub workspace: String,
    /// Each is `NAME=VALUE` or a file. None stands for one that rests on the server's variables.
    pub backend_config: Vec<Option<String>>,
    pub var_files: Vec<String>,
}

/// The error says why the file cannot be read.
pub fn projects(repository: &Repository) -> Result<Vec<Project>, String> {
    let path = repository.path.join(FILE);
    let bytes = match read_file(&path) {
        Err(Unread::Absent) => return Ok(Vec::new()),
        _ if !repository.holds(&path) => return Err("it lies outside the repository".into()),
        read => read.map_err(|why| why.to_string())?,
    };
    let text = encoding_rs::UTF_8.decode(&bytes).0;
    refuse_if_too_large(&text)?;
    let documents = YamlLoader::load_from_str(&text).map_err(does_not_parse)?;
    let file = documents.first().unwrap_or(&Yaml::Null);
    Ok(items(field(file, "projects")).iter().filter_map(|own| project(own, field(file, "workflows"))).collect())
}

fn does_not_parse(error: yaml_rust2::ScanError) -> String {
    format!("line {} does not parse", error.marker().line())
}

/// Aliases of aliases let a small file fill the memory.
fn refuse_if_too_large(text: &str) -> Result<(), String> {
    let (mut parser, mut count) = (Parser::new_from_str(text), 0);
    let (mut open, mut sizes) = (Vec::new(), std::collections::HashMap::new());
    while count <= MOST_VALUES && open.len() <= 100 {
        match parser.next_token().map_err(does_not_parse)?.0 {
            Event::StreamEnd => return Ok(()),
            Event::Alias(anchor) => count += sizes.get(&anchor).copied().unwrap_or(1),
            Event::Scalar(text, _, anchor, _) => {
                let size = text.len() / BYTES_OF_A_VALUE;
                count += size;
                sizes.insert(anchor, size);
            }
            Event::SequenceStart(anchor, _) | Event::MappingStart(anchor, _) => open.push((anchor, count)),
            Event::SequenceEnd | Event::MappingEnd => {
                sizes.extend(open.pop().map(|(anchor, start)| (anchor, count - start)))
            }
            _ => {}
        }
        count += 1;
    }
    Err("it has over the limit of a million values, or of 100 levels".into())
}

/// Atlantis's own examples share settings between projects with `<<`.
fn field<'a>(map: &'a Yaml, name: &'a str) -> &'a Yaml {
    match (&map[name], &map["<<"]) {
        (Yaml::BadValue, merged @ Yaml::Hash(_)) => field(merged, name),
        (own, _) => own,
    }
}

fn items(list: &Yaml) -> &[Yaml] {
    list.as_vec().map_or(&[], Vec::as_slice)
}

fn project(own: &Yaml, workflows: &Yaml) -> Option<Project> {
    let text = |name| field(own, name).as_str();
    let (name, dir, workspace) = (text("name"), text("dir")?, text("workspace").unwrap_or(DEFAULT));
    if workspace.contains('/') || workspace == ".." {
        return None;
    }
    let steps = items(field(field(field(workflows, text("workflow").unwrap_or(DEFAULT)), "plan"), "steps"));
    let dir = tidy(Path::new(dir));
    let known = [
        ("WORKSPACE", Some(workspace)),
        ("PROJECT_NAME", name),
        ("REPO_REL_DIR", dir.to_str().filter(|dir| !dir.is_empty()).or(Some("."))),
    ];
    let filled = |word: String| {
        let known = known.iter().filter_map(|(name, value)| Some((name, (*value)?)));
        known.fold(word, |word, (name, value)| {
            word.replace(&format!("${{{name}}}"), value).replace(&format!("${name}"), value)
        })
    };
    let words = Vec::from_iter(steps.iter().flat_map(words_of).map(filled));
    let backend_config = values_of("backend-config", &words).map(|value| Some(value).filter(|own| !own.contains('$')));
    Some(Project {
        name: name.map(str::to_owned),
        dir,
        workspace: workspace.to_owned(),
        backend_config: backend_config.collect(),
        var_files: values_of("var-file", &words).filter(|file| !file.contains('$')).collect(),
    })
}

/// The arguments that a step gives to Terraform.
fn words_of(step: &Yaml) -> Vec<String> {
    let extra = ["init", "plan"].into_iter().flat_map(|command| items(field(field(step, command), "extra_args")));
    let run = field(step, "run");
    let texts = extra.chain([run, field(run, "command")]).filter_map(Yaml::as_str);
    texts.flat_map(|text| shlex::split(text).unwrap_or_default()).collect()
}

/// A flag has one dash or two, and its value after an `=` or as the next word.
fn values_of<'a>(flag: &'a str, words: &'a [String]) -> impl Iterator<Item = String> + 'a {
    words.iter().enumerate().filter_map(move |(index, word)| {
        match word.strip_prefix('-')?.trim_start_matches('-').strip_prefix(flag)? {
            "" => words.get(index + 1).cloned(),
            rest => rest.strip_prefix('=').map(str::to_owned),
        }
    })
}
