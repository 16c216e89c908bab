//! A policy as Google and Terraform write it.

use std::sync::Arc;

use serde::Deserialize;

use super::member;
use crate::model::{Condition, Grant, Role};

/// The members of one role under one condition.
#[derive(Deserialize)]
pub struct Binding {
    pub role: String,
    pub condition: Option<Arc<Condition>>,
    pub members: Option<Vec<String>>,
}

impl Binding {
    pub fn grants(&self) -> impl Iterator<Item = Grant> {
        let role = Role::new(&self.role);
        let condition = self.condition.clone().filter(|condition| **condition != Condition::default());
        self.members.iter().flatten().map(move |spelling| Grant {
            role: role.clone(),
            condition: condition.clone(),
            member: member(spelling),
        })
    }
}
