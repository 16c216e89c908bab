//! Small stories for the tests of the pure modules. Nothing here has a database or a clock.

use std::collections::BTreeSet;
use std::time::Duration;

use serde_json::{Value, json};

use crate::cloud::CLOUDS;
use crate::cloud::google::{member as google_member, project_scope};
use crate::detect::{self, Facts, Live, Memory, Settings, View, find_flaws};
use crate::history::{Edition, StateHistory};
use crate::lifecycle::{self, Tracked};
use crate::model::{
    Action, Address, Apply, Change, Claim, ClaimKind, Finding, Grant, Ignores, Role, Scope, StateName, Status,
    Territory, Time,
};
use crate::terraform::parse_state;

pub const HOUR: Duration = Duration::from_hours(1);
pub const KIM: &str = "user:kim@example.com";
pub const LEE: &str = "user:lee@example.com";
pub const VIEWER: &str = "roles/viewer";
pub const EDITOR: &str = "roles/editor";

pub fn grant(role: &str, member: &str) -> Grant {
    Grant { role: Role::new(role), condition: None, member: google_member(member) }
}

/// A resource with one instance, as a state has it.
pub fn resource(r#type: &str, name: &str, attributes: Value) -> Value {
    json!({"mode": "managed", "type": r#type, "name": name, "instances": [{"attributes": attributes}]})
}

fn claim_of(kind: &str, name: &str, attributes: Value) -> Claim {
    let state = json!({"version": 4, "resources": [resource(&format!("google_project_iam_{kind}"), name, attributes)]});
    parse_state(state.to_string().as_bytes(), CLOUDS).unwrap().claims.pop_first().unwrap().1.remove(0)
}

pub fn member(name: &str, role: &str, member: &str) -> Claim {
    claim_of("member", name, json!({"project": "shop", "role": role, "member": member}))
}

pub fn binding(name: &str, role: &str, members: &[&str]) -> Claim {
    claim_of("binding", name, json!({"project": "shop", "role": role, "members": members}))
}

/// An owner of all of one principal's roles. Google has no such type, so it borrows a binding's address.
pub fn exclusive(name: &str, member: &str, roles: &[&str]) -> Claim {
    let (address, territory) =
        (format!("google_project_iam_binding.{name}"), Territory::principal_of(&grant(VIEWER, member)));
    let declares = roles.iter().map(|role| grant(role, member)).collect();
    Claim::new(Address::new(&address), ClaimKind::Exclusive, declares, Some(territory))
}

/// One project, an hour at a time.
pub struct Story {
    pub facts: Facts,
    pub settings: Settings,
    pub ignores: Ignores,
    pub now: Time,
    pub memory: Memory,
    /// The findings as the last verdict left them.
    pub tracked: Vec<Tracked>,
}

impl Story {
    /// The first read shows these grants.
    pub fn new(live: &[(&str, &str)]) -> Self {
        let now = "2026-01-01T00:00:00Z".parse().unwrap();
        let policy = live.iter().map(|(role, member)| grant(role, member)).collect();
        let live = Some(Live { policy, baseline: now, read_at: now, current: true, gone: false });
        let facts = Facts { scope: project_scope("shop"), clouds: CLOUDS, live, has_reader: true, ..Facts::default() };
        let settings = Settings { window: 720 * HOUR, min_cycles: 2, resolve_after: 168 * HOUR, confirm_after: HOUR };
        Self { facts, settings, ignores: Ignores::default(), now, memory: Memory::default(), tracked: Vec::new() }
    }

    /// About the code of a state that holds these resources.
    pub fn of_code(resources: &[Value]) -> Self {
        let (mut story, name) = (Self::new(&[]), StateName::new("app"));
        let state = parse_state(json!({"version": 4, "resources": resources}).to_string().as_bytes(), CLOUDS).unwrap();
        let flaws = find_flaws(&state, None, Vec::new(), CLOUDS);
        story.facts.states.push(StateHistory { flaws, ..StateHistory::new(name.clone(), story.now) });
        (story.facts.scope, story.facts.live) = (Scope::code_of(&name), None);
        story
    }

    /// A state that was there at the first read.
    pub fn with_state(mut self, name: &str, claims: &[Claim]) -> Self {
        let edition = Edition::new(Apply { serial: 1, after: None, at: self.now }, claims.to_vec());
        self.facts
            .states
            .push(StateHistory { editions: vec![edition], ..StateHistory::new(StateName::new(name), self.now) });
        self
    }

    /// An hour passes, and then the policy has these grants.
    pub fn then_live(&mut self, live: &[(&str, &str)]) -> &mut Self {
        let (before, grants) =
            (self.now, live.iter().map(|(role, member)| grant(role, member)).collect::<BTreeSet<_>>());
        self.wait(HOUR);
        let policy = &mut self.facts.live.as_mut().unwrap().policy;
        let removed = policy.grants.difference(&grants).map(|grant| (grant, Action::Removed));
        for (grant, action) in removed.chain(grants.difference(&policy.grants).map(|grant| (grant, Action::Added))) {
            let between = Some((before, self.now));
            self.facts.changes.push(Change {
                grant: grant.clone(),
                action,
                at: self.now,
                between,
                actor: None,
                writer: None,
            });
        }
        policy.grants = grants;
        self
    }

    /// In the hour that has just passed, this state was written with these claims.
    pub fn applied(&mut self, name: &str, claims: &[Claim]) -> &mut Self {
        let state = self.facts.states.iter_mut().find(|state| state.name.as_str() == name).unwrap();
        let apply = Apply { serial: state.editions.len() as u64 + 1, after: Some(self.now - HOUR), at: self.now };
        state.editions.push(Edition::new(apply, claims.to_vec()));
        state.applies.push(apply.into());
        state.written_at = self.now;
        self
    }

    /// Time passes, and everything is read again.
    pub fn wait(&mut self, time: Duration) -> &mut Self {
        self.now = self.now + time;
        self.facts.live.iter_mut().for_each(|live| live.read_at = self.now);
        self.facts.states.iter_mut().for_each(|state| state.read_at = self.now);
        self
    }

    /// Every finding that is open, or has just ended.
    pub fn judge(&mut self) -> Vec<Finding> {
        let view = View::new(&self.facts, self.settings, self.now);
        let verdict = detect::judge(&view, &self.memory);
        self.tracked.retain(|earlier| matches!(earlier.finding.status, Status::Open | Status::Ignored));
        self.tracked = lifecycle::advance(&view, verdict.drafts, &self.tracked, &self.ignores);
        self.memory = verdict.memory;
        self.tracked.iter().map(|tracked| tracked.finding.clone()).collect()
    }
}

/// What a snapshot shows of findings.
pub fn described(findings: &[Finding]) -> String {
    let lines = findings.iter().map(|finding| {
        let cause = finding.cause.map(|cause| format!("/{cause}")).unwrap_or_default();
        let resources: String =
            finding.resources.iter().map(|involved| format!("  {}: {}\n", involved.side, involved.resource)).collect();
        let Finding { id, severity, kind, summary, fix, .. } = finding;
        format!("{id} {severity} {kind}{cause}\n  {summary}\n{resources}  fix: {}\n", fix.summary)
    });
    lines.collect()
}

pub fn ignoring(table: &str) -> Ignores {
    Ignores::new(vec![toml::from_str(table).unwrap()], CLOUDS)
}
