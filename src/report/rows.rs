//! A grant or a change, as a line of text and as a row of a table.

use super::csv::joined;
use super::lines;
use crate::cloud::{cloud_of, short, short_member};
use crate::model::{Action, Grant, MemberName, Occasion, Scope};
use crate::query::{Basis, HeldGrant, ShownChange};

const MOST_STATEMENTS: usize = 3;

pub trait Row {
    const NOUN: &str;
    /// They start with `scope` and end with `note`.
    const COLUMNS: &[&str];

    fn cells(&self) -> Vec<String>;

    fn line(&self) -> String;
}

fn grant_cells(scope: &Scope, grant: &Grant, role_name: &Option<String>, who: &MemberName) -> Vec<String> {
    let condition = grant.condition.as_deref().cloned().unwrap_or_default();
    let [role_name, member_name] = [role_name, &who.member_name].map(joined);
    vec![
        scope.to_string(),
        grant.role.to_string(),
        role_name,
        grant.member.to_string(),
        member_name,
        condition.title,
        condition.expression,
    ]
}

fn actor_cell(occasion: Option<&Occasion>) -> String {
    joined(occasion.and_then(|occasion| occasion.actor.as_ref()).map(lines::actor))
}

impl HeldGrant {
    /// Since when, until when, and who made it so.
    pub fn times(&self) -> String {
        let start = match &self.added {
            Some(added) => format!("added {}", lines::occasion(added)),
            None => format!("since {} or earlier", self.from),
        };
        let end = match (&self.removed, self.to) {
            (Some(removed), _) => format!("; removed {}", lines::occasion(removed)),
            (None, Some(to)) => format!("; gone by {to}"),
            (None, None) => String::new(),
        };
        format!("{start}{end}")
    }

    pub fn declared_by(&self) -> String {
        match (joined(&self.resources), self.unmanaged) {
            (resources, true) if !resources.is_empty() => {
                format!("unmanaged for a time, and otherwise declared by {resources}")
            }
            (resources, _) if !resources.is_empty() => format!("declared by {resources}"),
            (_, true) => "unmanaged".into(),
            (_, false) => "declared by no resource, and expected".into(),
        }
    }

    /// Why it is less sure than what a fresh read shows.
    pub fn notes(&self) -> Vec<String> {
        let from_log = (self.basis == Basis::Log).then(|| "from the audit log, before the first read".to_owned());
        let uncertain = self.uncertain.then(|| "uncertain at the time that was asked about".to_owned());
        uncertain.into_iter().chain(from_log).chain(self.last_read.map(|at| format!("last read at {at}"))).collect()
    }
}

impl Row for HeldGrant {
    const NOUN: &str = "grant";
    const COLUMNS: &[&str] = &[
        "scope",
        "role",
        "role_name",
        "member",
        "member_name",
        "condition_title",
        "condition",
        "from",
        "to",
        "added_by",
        "removed_by",
        "resources",
        "unmanaged",
        "basis",
        "note",
    ];

    fn cells(&self) -> Vec<String> {
        let is_vague =
            self.added.is_none() || [&self.added, &self.removed].into_iter().flatten().any(|end| end.between.is_some());
        let own = [
            self.from.to_string(),
            joined(self.to),
            actor_cell(self.added.as_ref()),
            actor_cell(self.removed.as_ref()),
            joined(&self.resources),
            self.unmanaged.to_string(),
            self.basis.to_string(),
            joined(is_vague.then(|| self.times()).into_iter().chain(self.notes())),
        ];
        [grant_cells(&self.scope, &self.grant, &self.role_name, &self.who), own.into()].concat()
    }

    fn line(&self) -> String {
        let verb = match self.to.or(self.last_read) {
            _ if self.uncertain => "may have held",
            Some(_) => "held",
            None => "holds",
        };
        let (member, role) =
            (self.who.label(self.grant.member.as_str()), self.grant.role_label(self.role_name.as_deref()));
        let facts = [vec![self.times(), self.declared_by()], self.notes()].concat();
        let says = lines::at_most(MOST_STATEMENTS, self.statements.clone()).join("; ");
        let says = if says.is_empty() { says } else { format!(" ({says})") };
        format!("{member} {verb} {role} on {}{says}: {}", short(&self.scope), facts.join("; "))
    }
}

impl ShownChange {
    /// "kim@example.com lost roles/viewer on projects/shop"
    pub fn sentence(&self) -> String {
        let verb = if self.action == Action::Added { "gained" } else { "lost" };
        if self.grant.document().is_some() && self.grant.part_of().is_none() {
            let verb = if self.statements.is_empty() { "was changed" } else { verb };
            return format!("{} {verb}", cloud_of(&self.scope).documents().name(&self.scope, &self.grant));
        }
        let member = short_member(&self.scope, &self.grant.member, &self.who);
        format!("{member} {verb} {} on {}", self.grant.role_label(self.role_name.as_deref()), short(&self.scope))
    }
}

impl Row for ShownChange {
    const NOUN: &str = "change";
    const COLUMNS: &[&str] = &[
        "scope",
        "role",
        "role_name",
        "member",
        "member_name",
        "condition_title",
        "condition",
        "action",
        "at",
        "after",
        "actor",
        "via",
        "client",
        "state",
        "serial",
        "note",
    ];

    fn cells(&self) -> Vec<String> {
        let Occasion { at, between, actor, state, serial } = &self.occasion();
        let own = [
            self.action.to_string(),
            at.to_string(),
            joined(between.map(|(after, _)| after)),
            joined(actor.iter().map(|actor| &actor.principal)),
            joined(actor.iter().flat_map(|actor| &actor.via)),
            joined(actor.iter().flat_map(|actor| actor.client)),
            joined(state),
            joined(serial),
            joined(&self.statements),
        ];
        [grant_cells(&self.scope, &self.grant, &self.role_name, &self.who), own.into()].concat()
    }

    fn line(&self) -> String {
        let statements =
            if self.statements.is_empty() { String::new() } else { format!(": {}", joined(&self.statements)) };
        format!("{} {}{statements}", self.sentence(), lines::occasion(&self.occasion()))
    }
}
