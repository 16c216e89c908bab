//! Where each role is one small permission, people see one line for a holder.

use std::collections::HashMap;

use crate::cloud::cloud_of;
use crate::model::{FindingGrant, Grant, Scope};
use crate::query::{HeldGrant, ShownChange};

/// Something that is shown as a line about one grant.
pub trait Line: Clone {
    fn grant(&self) -> (&Scope, &Grant);
    fn role_name(&mut self) -> &mut Option<String>;
    /// The same for two lines that say the same of their grants.
    fn rest(&self) -> String;
}

/// Each holder's first line takes the roles of the others.
pub fn by_holder<T: Line>(lines: &[T]) -> Vec<T> {
    let (mut joined, mut first_of) = (Vec::<T>::new(), HashMap::new());
    for line in lines {
        let (scope, grant) = line.grant();
        let first = match cloud_of(scope).is_by_holder(scope) {
            true => *first_of.entry((scope, &grant.member, line.rest())).or_insert(joined.len()),
            false => joined.len(),
        };
        match joined.get_mut(first) {
            Some(first) => {
                let own = first.grant().1.role.to_string();
                *first.role_name().get_or_insert(own) += &format!(", {}", grant.role);
            }
            None => joined.push(line.clone()),
        }
    }
    joined
}

macro_rules! line {
    ($type:ty, |$line:ident| $rest:expr) => {
        impl Line for $type {
            fn grant(&self) -> (&Scope, &Grant) {
                (&self.scope, &self.grant)
            }

            fn role_name(&mut self) -> &mut Option<String> {
                &mut self.role_name
            }

            fn rest(&self) -> String {
                let $line = self;
                $rest
            }
        }
    };
}

line!(FindingGrant, |line| super::lines::standing(line));
line!(HeldGrant, |line| format!("{:?}", (&line.resources, line.from, line.to, line.uncertain, &line.via)));
line!(ShownChange, |line| format!("{:?}", (line.action, line.occasion())));
