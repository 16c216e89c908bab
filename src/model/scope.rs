use super::StateName;

text_type! {
    /// What a policy is attached to, as `//SERVICE/PATH` or as an Azure resource id in lower case.
    Scope
}

impl Scope {
    pub fn google(service: &str, path: &str) -> Self {
        Self(format!("//{service}.googleapis.com/{path}").into())
    }

    pub fn google_project(project: &str) -> Self {
        Self::google("cloudresourcemanager", &format!("projects/{project}"))
    }

    pub fn azure(id: &str) -> Self {
        let parts: Vec<_> = id.split('/').filter(|part| !part.is_empty()).collect();
        Self(format!("/{}", parts.join("/").to_lowercase()).into())
    }

    pub fn azure_subscription(id: &str) -> Self {
        Self::azure(&format!("/subscriptions/{}", id.rsplit('/').next().unwrap_or_default()))
    }

    pub fn is_azure(&self) -> bool {
        !self.0.starts_with("//")
    }

    pub fn subscription(&self) -> Option<&str> {
        self.0.strip_prefix("/subscriptions/")?.split('/').next()
    }

    /// Where the findings about how a state's code is written are kept.
    pub fn code_of(state: &StateName) -> Self {
        Self(format!("//terraform/states/{state}").into())
    }

    /// For a family with no known service: its resource type stands in for the host.
    pub fn of_family(family: &str, path: &str) -> Self {
        Self(format!("//{family}/{path}").into())
    }

    /// Takes back text that came from [`Scope::as_str`].
    pub fn from_canonical(text: &str) -> Self {
        Self(text.into())
    }

    pub fn host_and_path(&self) -> Option<(&str, &str)> {
        self.0.strip_prefix("//")?.split_once('/')
    }

    /// The project's id, or its number while the id is not known.
    pub fn project(&self) -> Option<&str> {
        let (_, path) = self.host_and_path()?;
        path.strip_prefix("projects/")?.split('/').next()
    }

    /// What the matcher and the alerts call `project`.
    pub fn project_or_subscription(&self) -> Option<&str> {
        self.project().or(self.subscription())
    }

    pub fn project_number(&self) -> Option<&str> {
        self.project().filter(|project| !project.is_empty() && project.bytes().all(|b| b.is_ascii_digit()))
    }

    pub fn with_project(&self, id: &str) -> Self {
        let Some(old) = self.project() else {
            return self.clone();
        };
        let (old, new) = (format!("/projects/{old}"), format!("/projects/{id}"));
        Self(self.0.replacen(&old, &new, 1).into())
    }

    /// Whether deleting this scope's object deletes the other's too.
    pub fn contains(&self, other: &Self) -> bool {
        let below = other.0.strip_prefix(self.0.trim_end_matches('/'));
        below.is_some_and(|rest| rest.is_empty() || rest.starts_with('/'))
            || other.project().is_some_and(|project| *self == Self::google_project(project))
    }

    /// A name short enough for a sentence.
    pub fn short(&self) -> String {
        match self.host_and_path() {
            Some(("storage.googleapis.com", bucket)) => format!("gs://{bucket}"),
            Some((_, path)) => path.to_owned(),
            None => {
                self.0.rmatch_indices('/').nth(1).map_or(self.as_str(), |(slash, _)| &self.0[slash + 1..]).to_owned()
            }
        }
    }
}

/// From people, who may leave out the host of a project, folder or organization.
impl std::str::FromStr for Scope {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        match text.split('/').collect::<Vec<_>>()[..] {
            ["projects" | "folders" | "organizations", _] => Ok(Self::google("cloudresourcemanager", text)),
            ["gs:", "", _, ..] => Ok(Self::google("storage", text.trim_start_matches("gs://"))),
            ["", "", _, _, ..] => Ok(Self(text.into())),
            ["", "subscriptions" | "providers", _, ..] => Ok(Self::azure(text)),
            _ => Err("expected a scope such as projects/myproject, or //HOST/PATH as a finding has it"),
        }
    }
}
