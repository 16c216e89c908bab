//! A draft as people see it: with its ignores applied, and in words.

use std::collections::{BTreeMap, BTreeSet};

use super::draft::Mark;
use super::evidence::documents::{live_rival, own_statements};
use super::{Draft, Key, View, phrase, rules};
use crate::model::{
    Action, Actor, Candidate, Excerpt, Finding, FindingGrant, FindingId, FindingResource, Fix, Grant, Holder, Ignores,
    Kind, NamedGrant, Scope, Side, Statement, Status,
};

impl Draft {
    /// What the ignores leave; or, as the error, the whole draft when they leave nothing.
    ///
    /// They go grant by grant: excusing one member must not hide another in the same finding.
    pub fn ignoring(self, view: &View, id: &FindingId, ignores: &Ignores) -> Result<Self, Self> {
        if ignores.all.is_empty() {
            return Ok(self);
        }
        let (scope, kind, cause) = (&view.facts.scope, self.kind(), self.cause());
        let (kept, ignored): (Vec<_>, _) = self.marks.into_iter().partition(|mark| {
            let grants = mark.grant.iter().map(|grant| (scope, grant));
            let grants = grants.chain(mark.elsewhere.iter().map(|(scope, grant)| (scope, grant)));
            // Whom a document lets in does not count here: a stranger's role may have the name of one that is ignored.
            let named = grants.map(|(scope, grant)| NamedGrant {
                profile: view.live().and_then(|live| live.policy.profiles.get(&grant.member)),
                ..view.facts.names.of(scope, grant, view.cloud)
            });
            let candidate = Candidate {
                clouds: view.facts.clouds,
                id,
                kind,
                cause: if kind.is_fight() { cause } else { mark.cause },
                severity: mark.severity,
                scope,
                grants: named.collect(),
                resources: mark.resources.iter().map(|(resource, _)| resource).collect(),
                actors: &actors(view, &mark.grant),
                preset: mark.preset.as_ref(),
            };
            !ignores.matches(&candidate, view.now)
        });
        if kept.is_empty() {
            Err(Self { key: self.key, marks: ignored })
        } else {
            Ok(Self { key: self.key, marks: kept })
        }
    }

    fn home_caveat(&self, view: &View) -> Option<String> {
        let claimants =
            self.grants().into_iter().flat_map(|grant| [view.declarers(grant), &view.owners(grant)].concat());
        let assumed = claimants.filter(|claimant| claimant.claim.is_home_assumed).map(|claimant| claimant.resource());
        let assumed = Some(phrase::list(assumed, "resources")).filter(|list| !list.is_empty())?;
        Some(format!(
            "Nothing tells the account of {assumed}, so it is taken to be that of flapwatch's own credentials."
        ))
    }

    /// Of the grants that are gone, or of all of them while none is.
    fn harm(&self, view: &View) -> Option<String> {
        let (gone, others): (Vec<_>, _) =
            self.grants().into_iter().partition(|grant| view.present(grant) == Some(false));
        view.cloud.harm_of_losing(if gone.is_empty() { &others } else { &gone })
    }

    fn grants_and_replaced(&self) -> BTreeSet<&Grant> {
        let replaced = self.marks.iter().filter(|mark| mark.kind == Kind::Missing).flat_map(|mark| &mark.versus);
        self.grants().into_iter().chain(replaced).collect()
    }

    /// Beside an edited document stands the version that it replaced, if anything of that is lost.
    fn shown_grants(&self, view: &View) -> Vec<FindingGrant> {
        let scope = &view.facts.scope;
        let marks: BTreeMap<_, _> = self.marks.iter().filter_map(|mark| Some((mark.grant.as_ref()?, mark))).collect();
        let mut shown = Vec::new();
        for (grant, Mark { versus, tool, preset, .. }) in &marks {
            shown.push(FindingGrant {
                versus: versus.as_ref().and_then(Grant::document).map(|document| document.expression.clone()),
                tool: *tool,
                preset: preset.clone(),
                ..self.shown(view, scope, grant, versus.as_ref())
            });
            let replaced = versus.iter().filter(|old| view.present(grant) == Some(true) && !marks.contains_key(old));
            let replaced = replaced.map(|old| self.shown(view, scope, old, Some(grant)));
            shown.extend(replaced.filter(|old| !old.statements.is_empty()));
        }
        let elsewhere = self.marks.iter().flat_map(|mark| &mark.elsewhere);
        shown.extend(elsewhere.map(|(scope, grant)| self.shown(view, scope, grant, None)));
        shown
    }

    fn shown(&self, view: &View, scope: &Scope, grant: &Grant, versus: Option<&Grant>) -> FindingGrant {
        let (documents, present) = (view.cloud.documents(), view.present(grant));
        // What was there at the first read can be thousands of documents.
        let (statements, lets_in) = match grant.document() {
            None => Default::default(),
            Some(document) if self.key == Key::Scope(Kind::Unmanaged) => {
                (Vec::new(), documents.parts(document).into_iter().map(|(member, _)| member).collect())
            }
            Some(_) => {
                let own = own_statements(view, grant, versus);
                (Statement::texts(&own), BTreeSet::from_iter(own.into_iter().flat_map(|own| own.members)))
            }
        };
        let is_gone = present == Some(false) && grant.document().is_some();
        FindingGrant {
            scope: scope.clone(),
            // The live one is spelled as the cloud spells it.
            grant: view.live().and_then(|live| live.policy.grants.get(grant)).unwrap_or(grant).clone(),
            role_name: view.role_name(grant).map(str::to_owned),
            who: view.who(grant).clone(),
            present,
            last_read: None,
            adds: view.count(grant, Action::Added),
            removes: view.count(grant, Action::Removed),
            statements,
            versus: None,
            lets_in: Vec::from_iter(lets_in),
            no_access_lost: is_gone && !documents.allows_more(grant, live_rival(view, grant)),
            tool: None,
            preset: None,
            role_is_void: present == Some(true) && view.facts.names.is_void(&grant.role),
            hit: Default::default(),
        }
    }

    pub fn finding(&self, view: &View, id: FindingId) -> Finding {
        let (scope, words) = (&view.facts.scope, rules::words(view, self));
        let grants = self.shown_grants(view);
        let lost = BTreeSet::from_iter(grants.iter().filter(|shown| shown.is_lost()).map(|shown| &shown.grant));
        let sides = self.marks.iter().filter(|mark| mark.grant.as_ref().is_some_and(|grant| lost.contains(grant)));
        let sides = sides.flat_map(|mark| &mark.resources).filter(|(_, side)| *side != Side::Removes);
        let locked_out = BTreeSet::from_iter(sides.map(|(resource, _)| resource));
        let resources = self.resources().into_iter().map(|(resource, side)| {
            let code = view.state(&resource.state).and_then(|state| state.code.as_ref());
            let location = code.and_then(|code| code.block(&resource.address)).map(|block| block.location.clone());
            let source = code.and_then(|code| Excerpt::of(code, &resource.address));
            let call = view.trail(resource).map(|trail| trail.site());
            let locked_out = locked_out.contains(resource);
            FindingResource { resource: resource.clone(), side, locked_out, location, source, call }
        });
        let resources = resources.collect();
        let is_loss = self.kind().is_fight() || [Kind::Missing, Kind::Unexpected, Kind::Revoked].contains(&self.kind());
        let harm = is_loss.then(|| self.harm(view)).flatten();
        Finding {
            id,
            kind: self.kind(),
            cause: self.cause(),
            fight: self.kind().is_fight(),
            severity: self.severity(),
            status: Status::Open,
            summary: words.because.iter().fold(words.summary, |harm, because| format!("{harm}: {because}")),
            because: words.because,
            scope: grants.first().map_or(scope, |first| &first.scope).clone(),
            holders: holders(view, &grants),
            grants,
            resources,
            actors: actors(view, self.grants()),
            last_removal: view.last_occasion(&self.grants_and_replaced(), Action::Removed),
            last_add: view.last_occasion(&self.grants(), Action::Added),
            ending: None,
            by_hand: None,
            fix: Fix { summary: words.fix, options: Vec::new() },
            caveat: self
                .home_caveat(view)
                .into_iter()
                .chain(harm)
                .chain(words.caveat)
                .reduce(|one, other| format!("{one} {other}")),
            first_seen: view.now,
            last_seen: view.now,
            mute: None,
            url: None,
            new_members: Vec::new(),
            first_severity: None,
            effect: None,
        }
    }
}

fn holders(view: &View, grants: &[FindingGrant]) -> Vec<Holder> {
    let Some(profiles) = view.live().map(|live| &live.policy.profiles) else { return Vec::new() };
    let own = BTreeMap::from_iter(grants.iter().filter_map(|shown| profiles.get_key_value(&shown.grant.member)));
    own.into_iter().map(|(member, profile)| Holder { member: member.clone(), profile: profile.clone() }).collect()
}

fn actors<'a>(view: &View, grants: impl IntoIterator<Item = &'a Grant>) -> Vec<Actor> {
    let changes = grants.into_iter().flat_map(|grant| view.in_window(grant));
    let actors: BTreeSet<_> = changes.filter_map(|change| change.actor.as_ref()).collect();
    actors.into_iter().map(|actor| view.facts.names.named_actor(actor, view.cloud)).collect()
}
