//! Which unmanaged grants are another tool's, and which of those a preset may hide.
//!
//! Anyone can copy a name. So a grant that was there at the first read must be on a role that lets in only those whom
//! the tool's own does, and for a later one the audit log must show that the tool made it.

use std::collections::HashMap;

use super::draft::Mark;
use super::evidence::documents::strangers_in;
use super::{Memory, View};
use crate::model::{Grant, Kind, Member, Preset, Stock, Tool};

struct Roles<'v, 'a> {
    view: &'v View<'a>,
    /// The document that each was made with, as it is now.
    trusts: HashMap<&'a Member, &'a Grant>,
}

/// What the log has shown is remembered, as it leaves the window in time.
pub fn mark(view: &View, marks: &mut [Mark], earlier: &Memory, memory: &mut Memory) {
    let trusts = view.live_grants().filter(|grant| view.cloud.documents().makes_its_holder(grant));
    let roles = Roles { view, trusts: trusts.map(|trust| (&trust.member, trust)).collect() };
    let known: HashMap<_, _> = earlier.made_by.iter().map(|own| ((&own.0.role, &own.0.member), own)).collect();
    for mark in marks.iter_mut().filter(|mark| mark.kind == Kind::Unmanaged) {
        let Some(grant) = &mark.grant else { continue };
        // This may be about an earlier version of a document.
        let known = known.get(&(&grant.role, &grant.member)).copied();
        let by_the_log = match view.last_add(grant) {
            Some(add) => add.actor.as_ref().and_then(|actor| view.cloud.tool_of(actor)),
            None => known.filter(|(own, _)| own == grant).map(|(_, tool)| *tool),
        };
        memory.made_by.extend(by_the_log.map(|tool| (grant.clone(), tool)).or(known.cloned()));
        let stock = roles.stock(&grant.member);
        mark.preset = roles.preset(mark, grant, stock.filter(|stock| stock.is_genuine), by_the_log);
        let seeming = by_the_log.or(known.map(|(_, tool)| *tool)).or(stock.map(|stock| stock.tool));
        mark.tool = mark.preset.as_ref().map(|preset| preset.tool).or(seeming);
    }
}

impl Roles<'_, '_> {
    fn stock(&self, member: &Member) -> Option<Stock> {
        let profile = self.view.live()?.policy.profiles.get(member)?;
        self.view.cloud.stock(member, profile, self.trusts.get(member)?.document()?)
    }

    fn preset(&self, mark: &Mark, grant: &Grant, stock: Option<Stock>, by_the_log: Option<Tool>) -> Option<Preset> {
        let (view, documents) = (self.view, self.view.cloud.documents());
        let stock = stock.filter(|stock| stock.may_be_admin || !view.traits(grant).is_admin);
        let tool = match (stock, by_the_log) {
            (Some(stock), Some(_)) => stock.tool,
            (None, Some(tool)) => tool,
            (Some(stock), None) if mark.cause.is_none() => stock.tool,
            _ => return None,
        };
        let is_a_trust = documents.makes_its_holder(grant);
        let trust = if is_a_trust { Some(grant) } else { self.trusts.get(&grant.member).copied() };
        if (is_a_trust && mark.versus.is_some()) || trust.is_some_and(|trust| view.traits(trust).is_public) {
            return None;
        }
        // Whom a declared role lets in has been reviewed.
        let undeclared = trust.filter(|trust| !view.is_declared(trust));
        let statements = undeclared.map(|trust| documents.statements(trust, None)).unwrap_or_default();
        Some(Preset { tool, trusts: Vec::from_iter(strangers_in(view, &statements)) })
    }
}
