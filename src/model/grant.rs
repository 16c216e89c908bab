//! A grant, and the role, condition and member that make it.

use std::sync::Arc;

use serde::{Deserialize, Serialize};

text_type! {
    /// A role's canonical name.
    Role
}

impl Role {
    pub fn new(name: &str) -> Self {
        Self(name.into())
    }

    /// What stands in for the id of a role that a plan knows only by name, until the cloud is asked.
    pub fn standing_in_for(name: &str) -> Self {
        Self::new(&name.replace('/', " ").to_lowercase())
    }

    /// What stands before its first colon, or nothing. Where a principal has several kinds of role, its cloud's dialect
    /// writes each kind with a prefix of its own, as in `inline:NAME`.
    pub fn class(&self) -> &str {
        self.0.split_once(':').map_or("", |(class, _)| class)
    }
}

text_type! {
    /// Who holds a grant, such as `user:kim@example.com` or a principal's id. Each has one spelling.
    Member
}

impl Member {
    /// For text that is already canonical. It is kept exactly as it is.
    pub fn from_canonical(text: &str) -> Self {
        Self(text.into())
    }
}

/// A principal that a state holds. One that is deleted and made again keeps its name, and gets another `unique_id`.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Account {
    pub member: Member,
    pub unique_id: String,
}

/// Two conditions are the same only if all three texts are.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize, utoipa::ToSchema)]
#[serde(from = "ConditionSpelling")]
pub struct Condition {
    pub title: String,
    pub description: String,
    pub expression: String,
}

/// An unset text is absent, null or empty, depending on who wrote it.
#[derive(Deserialize)]
struct ConditionSpelling {
    title: Option<String>,
    description: Option<String>,
    expression: Option<String>,
}

impl From<ConditionSpelling> for Condition {
    fn from(spelling: ConditionSpelling) -> Self {
        Self {
            title: spelling.title.unwrap_or_default(),
            description: spelling.description.unwrap_or_default(),
            expression: spelling.expression.unwrap_or_default(),
        }
    }
}

impl Condition {
    /// What to call it in a sentence.
    pub fn name(&self) -> &str {
        if self.title.is_empty() { &self.expression } else { &self.title }
    }
}

/// A grant within one scope. Whatever holds grants knows the scope.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize, utoipa::ToSchema)]
pub struct Grant {
    pub role: Role,
    #[schema(value_type = Option<Condition>)]
    pub condition: Option<Arc<Condition>>,
    pub member: Member,
}

impl Grant {
    /// "roles/viewer (if nights)". `name` is what people call a role that is an id.
    pub fn role_label(&self, name: Option<&str>) -> String {
        let condition = self.condition.as_ref().map(|condition| format!(" (if {})", condition.name()));
        format!("{}{}", name.unwrap_or(self.role.as_str()), condition.unwrap_or_default())
    }
}
