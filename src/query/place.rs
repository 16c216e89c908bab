//! The scopes that a search is about.

use crate::cloud::{DIALECTS, dialect_of};
use crate::model::{Glob, Scope};
use crate::store::{Db, Result, alias};

/// As people wrote it. A scope must fit all that is set.
#[derive(Clone, Default)]
pub struct Place {
    pub project: Option<String>,
    pub scope: Option<String>,
    /// Any name of a scope or a project, or the end of one. All that lies below it fits too.
    pub under: Option<String>,
}

/// A place that is ready to be compared with many scopes.
pub struct Region {
    project: Option<Glob>,
    scope: Option<Named>,
    under: Option<Named>,
}

struct Named {
    globs: Vec<Glob>,
    /// What the text stands for, if it is in a form that a cloud knows.
    parsed: Option<Scope>,
}

impl Place {
    pub fn is_everywhere(&self) -> bool {
        self.described().is_none()
    }

    pub fn described(&self) -> Option<&str> {
        self.scope.as_deref().or(self.under.as_deref()).or(self.project.as_deref())
    }

    pub async fn resolve(&self, db: &mut Db) -> Result<Region> {
        let project = without_aliases(db, &self.project).await?;
        let (scope, under) = (without_aliases(db, &self.scope).await?, without_aliases(db, &self.under).await?);
        let around =
            |text: &str| vec![text.to_owned(), format!("*/{text}"), format!("{text}/*"), format!("*/{text}/*")];
        let named = |text: &str, patterns: Vec<String>| Named {
            globs: patterns.into_iter().map(Glob::from).collect(),
            parsed: DIALECTS.parse_scope(text),
        };
        Ok(Region {
            project: project.map(Glob::from),
            scope: scope.map(|text| named(&text, vec![text.clone()])),
            under: under.map(|text| named(&text, around(text.trim_matches('/')))),
        })
    }
}

/// With its id in place of a project's number.
async fn without_aliases(db: &mut Db, text: &Option<String>) -> Result<Option<String>> {
    let Some(text) = text else { return Ok(None) };
    let mut parts = Vec::new();
    for part in text.split('/') {
        parts.push(alias::get(db, part).await?.unwrap_or_else(|| part.to_owned()));
    }
    Ok(Some(parts.join("/")))
}

impl Region {
    /// The one scope that can fit, if it is known by that name.
    pub fn only_scope(&self) -> Option<&Scope> {
        self.scope.as_ref()?.parsed.as_ref()
    }

    pub fn contains(&self, scope: &Scope) -> bool {
        let dialect = dialect_of(scope);
        let is_in_project = |glob: &Glob| dialect.label(scope).project.is_some_and(|project| glob.matches(&project));
        let is_under = |named: &Named| {
            named.parsed.as_ref().is_some_and(|outer| dialect.contains(outer, scope))
                || named.is_name_of(scope)
                || is_in_project(&named.globs[0])
        };
        self.project.as_ref().is_none_or(is_in_project)
            && self.scope.as_ref().is_none_or(|named| named.is_name_of(scope))
            && self.under.as_ref().is_none_or(is_under)
    }
}

impl Named {
    fn is_name_of(&self, scope: &Scope) -> bool {
        let mut names = DIALECTS.names_of(scope).chain([dialect_of(scope).describe(scope)]);
        self.parsed.as_ref() == Some(scope) || names.any(|name| self.globs.iter().any(|glob| glob.matches(&name)))
    }
}
