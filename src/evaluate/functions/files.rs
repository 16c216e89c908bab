//! Functions that read the repository's files.

use std::path::{Path, PathBuf};

use base64::Engine;
use globset::GlobBuilder;

use super::exactly;
use crate::evaluate::convert::set;
use crate::evaluate::expression::Env;
use crate::evaluate::types::Type;
use crate::evaluate::value::{Outcome, SIZE_OF_ONE, Stop, Value, beyond, refused};
use crate::evaluate::{Evaluator, Unread, tidy};
use crate::terraform::parse_template;

pub const NAMES: [&str; 7] =
    ["abspath", "file", "filebase64", "fileexists", "fileset", "templatefile", "templatestring"];
/// What parsing a template costs beside evaluating it, in steps for each byte.
const STEPS_TO_PARSE: usize = 2;

impl From<Unread> for Stop {
    fn from(unread: Unread) -> Self {
        match unread {
            // A pipeline may write the file before it runs Terraform.
            Unread::Absent => Self::Beyond("a file that it reads does not exist".into()),
            Unread::Other(why) => Self::Beyond(why),
        }
    }
}

impl Evaluator<'_> {
    pub(super) fn file_function(&mut self, name: &str, arguments: &[Value], env: &Env) -> Outcome {
        let Some(first) = arguments.first() else { return super::wrong_count() };
        if first.marks.is_sensitive {
            // The names of files are stored, and a fault in a template quotes it.
            return beyond("a path or a template is sensitive");
        } else if name == "templatestring" {
            return self.render(&first.text()?, &exactly::<2>(arguments)?[1], env);
        }
        let path = self.place_of(&first.text()?, env);
        match (name, arguments) {
            ("abspath", [_]) => Ok(tidy(&self.files.root().join(path)).to_string_lossy().as_ref().into()),
            ("file", [_]) => Ok(self.text_of(&path)?.into()),
            ("filebase64", [_]) => Ok(base64::engine::general_purpose::STANDARD.encode(self.bytes_of(&path)?).into()),
            ("fileexists", [_]) => match self.files.bytes(&path) {
                Err(Unread::Absent) => Ok(false.into()),
                read => Ok(read.map(|_| true)?.into()),
            },
            ("fileset", [_, pattern]) => self.fileset(&path, &pattern.text()?),
            ("templatefile", [_, variables]) => {
                let env = Env::new(env.frame, &tidy(&path).to_string_lossy().into());
                self.text_of(&path).and_then(|template| self.render(&template, variables, &env))
            }
            _ => super::wrong_count(),
        }
    }

    /// From the root module's folder, or the unit's. Terraform runs in the folder of the module that it is given.
    pub(in crate::evaluate) fn place_of(&self, path: &str, env: &Env) -> PathBuf {
        match &self.frames[env.frame].config {
            Some(config) => config.folder.join(path),
            None => self.frames[0].tree.module.folder.join(path),
        }
    }

    fn bytes_of(&mut self, path: &Path) -> Outcome<Vec<u8>> {
        let bytes = self.files.bytes(path)?;
        self.budget.spend(100 + bytes.len() / SIZE_OF_ONE)?;
        Ok(bytes)
    }

    fn text_of(&mut self, path: &Path) -> Outcome<String> {
        String::from_utf8(self.bytes_of(path)?).or_else(|_| refused("a file that it reads is not UTF-8"))
    }

    fn fileset(&mut self, folder: &Path, pattern: &str) -> Outcome {
        let pattern = tidy(pattern.as_ref()).to_string_lossy().into_owned();
        let glob = GlobBuilder::new(&pattern).literal_separator(true).empty_alternates(true).build();
        let Some(glob) = glob.ok().filter(|_| !pattern.starts_with(['/']) && !pattern.starts_with("..")) else {
            return beyond("the pattern of a `fileset` is not understood");
        };
        let depth = if pattern.contains("**") { usize::MAX } else { pattern.split('/').count() };
        let names = self.files.names_below(folder, depth)?;
        self.budget.spend(1000 + names.len())?;
        let glob = glob.compile_matcher();
        set(Type::Text, names.into_iter().filter(|name| glob.is_match(name)).map(Into::into).collect())
    }

    fn render(&mut self, template: &str, variables: &Value, env: &Env) -> Outcome {
        self.budget.spend(template.len() * STEPS_TO_PARSE)?;
        let mut inner = Env::new(env.frame, &env.file);
        for (name, value) in &variables.entries()?.all {
            inner = inner.with(name.clone(), value.clone());
        }
        self.evaluate(&parse_template(template, 1), &inner)
    }
}
