//! A grant, and the role, condition and member that make it.

use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::{Member, Slot, digest, symbol};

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

    /// What stands before its first colon or slash, or nothing. Where a principal has several kinds of role, its
    /// cloud writes each kind with a prefix of its own, as in `inline/NAME`.
    pub fn class(&self) -> &str {
        self.0.split_once([':', '/']).map_or("", |(class, _)| class)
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
    /// The expression is a policy document in canonical form, and says what is granted. A role and a member have at most
    /// one such grant at a time.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub is_document: bool,
    /// For an admission: its document is only the part of this one that lets its member in.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub part_of: Option<Box<Slot>>,
}

/// An unset text is absent, null or empty, depending on who wrote it.
#[derive(Deserialize)]
struct ConditionSpelling {
    title: Option<String>,
    description: Option<String>,
    expression: Option<String>,
    #[serde(default)]
    is_document: bool,
    part_of: Option<Box<Slot>>,
}

impl From<ConditionSpelling> for Condition {
    fn from(spelling: ConditionSpelling) -> Self {
        Self {
            title: spelling.title.unwrap_or_default(),
            description: spelling.description.unwrap_or_default(),
            expression: spelling.expression.unwrap_or_default(),
            is_document: spelling.is_document,
            part_of: spelling.part_of,
        }
    }
}

impl Condition {
    /// The title tells one document from another in a list.
    pub fn document(canonical: String) -> Self {
        let title = format!("document {}", &digest(&canonical)[..6]);
        Self { title, expression: canonical, is_document: true, ..Self::default() }
    }

    /// What to call it in a sentence.
    pub fn name(&self) -> &str {
        if self.title.is_empty() { &self.expression } else { &self.title }
    }
}

/// A grant within one scope. Whatever holds grants knows the scope.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize, utoipa::ToSchema)]
pub struct Grant {
    pub role: Role,
    #[schema(value_type = Option<Condition>)]
    pub condition: Option<Arc<Condition>>,
    pub member: Member,
}

impl Grant {
    /// Its role, its member and its condition's texts.
    pub fn texts(&self) -> impl Iterator<Item = &str> {
        let condition = self.condition.iter().flat_map(|own| [&own.title, &own.description, &own.expression]);
        [self.role.as_str(), self.member.as_str()].into_iter().chain(condition.map(String::as_str))
    }

    pub fn has_symbols(&self) -> bool {
        self.texts().any(symbol::is_in)
    }

    /// False only if the two differ whatever their symbols stand for.
    pub fn may_be(&self, other: &Self) -> bool {
        let (one, two) = (self.member.as_str().to_lowercase(), other.member.as_str().to_lowercase());
        let is_one_member = self.member == other.member
            || (symbol::is_in(&one) || symbol::is_in(&two)) && symbol::may_be_same(&one, &two);
        let is_stand_in = |grant: &Self| symbol::is_in(grant.role.as_str()) && grant.condition.is_none();
        let is_one_condition = match (&self.condition, &other.condition) {
            // Symbols change the order of a document's parts.
            (Some(one), Some(two)) if one.is_document => {
                one == two || symbol::is_in(&one.expression) || symbol::is_in(&two.expression)
            }
            (Some(_), Some(_)) => {
                self.texts().zip(other.texts()).skip(2).all(|(one, two)| symbol::may_be_same(one, two))
            }
            (None, None) => true,
            _ => is_stand_in(self) || is_stand_in(other),
        };
        // What stands for the rest of a list has its role's class before a colon, and a role may have a slash there.
        let [role, other_role] = [self, other].map(|grant| grant.role.as_str().replacen(':', "/", 1));
        is_one_member && is_one_condition && symbol::may_be_same(&role, &other_role)
    }

    pub fn document(&self) -> Option<&Condition> {
        self.condition.as_deref().filter(|condition| condition.is_document)
    }

    /// "roles/viewer (if nights)". `name` is what people call a role that is an id.
    pub fn role_label(&self, name: Option<&str>) -> String {
        let only = if self.document().is_some() { "" } else { "if " };
        let condition = self.condition.as_ref().filter(|condition| condition.part_of.is_none());
        let condition = condition.map(|condition| format!(" ({only}{})", condition.name()));
        format!("{}{}", name.unwrap_or(self.role.as_str()), condition.unwrap_or_default())
    }
}
