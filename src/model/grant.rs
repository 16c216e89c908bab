use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::{Member, Time};

text_type! {
    /// A role's canonical name.
    Role
}

impl Role {
    pub fn new(name: &str) -> Self {
        Self(name.into())
    }

    pub fn is_owner(&self) -> bool {
        matches!(self.as_str(), "roles/owner" | "8e3af657-a8ff-443c-a75c-2fe8c4bcb635")
    }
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
    /// When a grant in the form that Privileged Access Manager writes runs out.
    pub fn just_in_time_until(&self) -> Option<Time> {
        // An alternative would keep the grant alive past the time.
        if !self.title.starts_with("Created by: PAM") || self.expression.contains("||") {
            return None;
        }
        self.expression.split("&&").find_map(|term| {
            let term: String = term.split_whitespace().collect();
            let time = term.trim_start_matches('(').strip_prefix("request.time<timestamp(")?;
            time.trim_matches(['"', '\'', ')']).parse().ok()
        })
    }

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
    /// A role's id comes with or without a subscription, and no id has a stable letter case.
    pub fn azure(role_id: &str, principal: &str, condition: Option<&str>) -> Self {
        let expression = condition.unwrap_or_default().split_whitespace().collect::<Vec<_>>().join(" ");
        Self {
            role: Role::new(&role_id.trim_end_matches('/').rsplit('/').next().unwrap_or_default().to_lowercase()),
            condition: (!expression.is_empty()).then(|| Arc::new(Condition { expression, ..Condition::default() })),
            member: Member::new(&principal.to_lowercase()),
        }
    }

    /// "roles/viewer (if nights)". `name` is what people call a role that is an id.
    pub fn role_label(&self, name: Option<&str>) -> String {
        let condition = self.condition.as_ref().map(|condition| format!(" (if {})", condition.name()));
        format!("{}{}", name.unwrap_or(self.role.as_str()), condition.unwrap_or_default())
    }

    /// For a grant to a deleted principal, the grant that it was.
    pub fn before_deletion(&self) -> Option<Self> {
        let member = self.member.before_deletion()?;
        Some(Self { member, ..self.clone() })
    }
}
