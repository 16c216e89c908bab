//! A grant or a change, as a line of text and as a row of a table.

use super::csv::joined;
use super::lines;
use crate::cloud::{cloud_of, short, short_member};
use crate::history::Turn;
use crate::model::{Action, Grant, MemberName, Occasion, Scope, Via};
use crate::query::{Basis, Heirs, HeldGrant, Loss, ShownChange};

const MOST_STATEMENTS: usize = 3;

pub trait Row {
    const NOUN: &str;
    /// They start with `scope`, and have a `note`.
    const COLUMNS: &[&str];

    fn cells(&self) -> Vec<String>;

    /// For the column that only an effective answer has.
    fn via_cell(&self) -> String {
        String::new()
    }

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

/// For the start of some access, and for its end.
fn verbs(turn: Turn) -> [&'static str; 2] {
    match turn {
        Turn::Grant => ["added", "removed"],
        Turn::Membership => ["put in the group", "taken out of the group"],
        Turn::Move => ["moved in", "moved out"],
        Turn::RoleEdit => ["its permissions were edited"; 2],
        Turn::RoleExistence => ["the role was made or restored", "the role was deleted, disabled or emptied"],
    }
}

/// "through ops@example.com from folders/1, on projects/shop"
fn place(scope: &Scope, via: &[Via]) -> String {
    if via.is_empty() {
        format!("on {}", short(scope))
    } else {
        format!("{}, on {}", lines::via(scope, via), short(scope))
    }
}

impl HeldGrant {
    /// Where it is held, and how.
    pub fn place(&self) -> String {
        let Some(Heirs { count, first }) = &self.inherited_by else { return place(&self.scope, &self.via) };
        let more = if *count > first.len() { format!(" and {} more", count - first.len()) } else { String::new() };
        let way = match self.via.first() {
            Some(Via::Scope { .. }) => self.via.clone(),
            _ => [vec![Via::Scope { scope: self.scope.clone() }], self.via.clone()].concat(),
        };
        format!("{}, on {}{more}", lines::via(&self.scope, &way), Vec::from_iter(first.iter().map(short)).join(", "))
    }

    /// Since when, until when, and who made it so.
    pub fn times(&self) -> String {
        let start = match &self.added {
            Some(added) => format!("{} {}", verbs(self.began_by)[0], lines::occasion(added)),
            None => format!("since {} or earlier", self.from),
        };
        let end = match (&self.removed, self.to) {
            (Some(removed), _) => format!("; {} {}", verbs(self.ended_by)[1], lines::occasion(removed)),
            (None, Some(to)) => format!("; gone by {to}"),
            (None, None) => String::new(),
        };
        let expired = self.expired_at.map(|at| format!("; its condition expired at {at}"));
        format!("{start}{}{end}", expired.unwrap_or_default())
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
        let is_vague = self.added.is_none()
            || self.expired_at.is_some()
            || [&self.added, &self.removed].into_iter().flatten().any(|end| end.between.is_some());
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
        let verb = match self.to.or(self.last_read).or(self.expired_at) {
            _ if self.uncertain => "may have held",
            Some(_) => "held",
            None => "holds",
        };
        let (member, role) =
            (self.who.label(self.grant.member.as_str()), self.grant.role_label(self.role_name.as_deref()));
        let facts = [vec![self.times(), self.declared_by()], self.notes()].concat();
        let says = lines::at_most(MOST_STATEMENTS, self.statements.clone()).join("; ");
        let says = if says.is_empty() { says } else { format!(" ({says})") };
        format!("{member} {verb} {role} {}{says}: {}", self.place(), facts.join("; "))
    }

    fn via_cell(&self) -> String {
        let step = |step: &Via| match step {
            Via::Scope { scope } => scope.to_string(),
            Via::Group { member, who } => {
                who.member_name.as_ref().map_or(member.to_string(), |name| format!("{name} ({member})"))
            }
        };
        Vec::from_iter(self.via.iter().map(step)).join(" > ")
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

impl Loss {
    /// "kim@example.com lost roles/viewer through ops@example.com, on projects/shop, at…"
    pub fn line(&self) -> String {
        let Self { removal, via, ended_by, .. } = self;
        if via.is_empty() && *ended_by == Turn::Grant {
            return removal.line();
        }
        let member = short_member(&removal.scope, &removal.grant.member, &removal.who);
        let (role, place) = (removal.grant.role_label(removal.role_name.as_deref()), place(&removal.scope, via));
        let what = match &removal.statements[..] {
            [] if *ended_by == Turn::RoleEdit => format!("a part of {role}"),
            [] => role,
            statements => format!("“{}” of {role}", lines::at_most(MOST_STATEMENTS, statements.to_vec()).join("; ")),
        };
        let verb = if removal.uncertain { "may have lost" } else { "lost" };
        let how = if *ended_by == Turn::Grant { ",".into() } else { format!(": {}", verbs(*ended_by)[1]) };
        format!("{member} {verb} {what} {place}{how} {}", lines::occasion(&removal.occasion()))
    }

    /// What has come of it.
    pub fn since(&self) -> String {
        let back =
            self.back.as_ref().map_or("not granted again".to_owned(), |back| format!("back {}", lines::occasion(back)));
        [vec![back], lines::hit(&self.removal.scope, &self.hit)].concat().join("; ")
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
        "by",
        "commit",
        "url",
    ];

    fn cells(&self) -> Vec<String> {
        let Occasion { at, between, actor, state, serial, author } = &self.occasion();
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
            joined(&author.by),
            joined(&author.commit),
            joined(&author.url),
        ];
        [grant_cells(&self.scope, &self.grant, &self.role_name, &self.who), own.into()].concat()
    }

    fn line(&self) -> String {
        let statements =
            if self.statements.is_empty() { String::new() } else { format!(": {}", joined(&self.statements)) };
        format!("{} {}{statements}", self.sentence(), lines::occasion(&self.occasion()))
    }
}
