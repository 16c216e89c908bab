//! Which resources declared the grants of one scope, and when.

use std::collections::{BTreeSet, HashMap};

use crate::cloud::cloud_of;
use crate::detect::Holders;
use crate::history::{Span, StateHistory};
use crate::model::{Change, Grant, Names, Policy, Resource, Scope, Time};
use crate::store::setting::{self, Setting};
use crate::store::{Db, Result, state_history};

pub struct Declarations<'a> {
    holders: Holders<'a>,
    first_read: Option<Time>,
    by_grant: HashMap<Grant, Vec<Declaration>>,
}

struct Declaration {
    /// None where a claim explains the grant and does not declare it.
    resource: Option<Resource>,
    /// The apply came between these two reads of its state.
    after: Time,
    seen_at: Time,
    until: Time,
}

impl<'a> Declarations<'a> {
    pub async fn since(
        db: &mut Db,
        scope: &'a Scope,
        policy: &'a Policy,
        names: &'a Names,
        first_read: Option<Time>,
        start: Time,
    ) -> Result<Self> {
        let holders = Holders::new(scope, cloud_of(scope), names, Some(policy));
        let mut all = Self { holders, first_read, by_grant: HashMap::new() };
        let outset = setting::time(db, Setting::FirstPassEnded)
            .await?
            .map_or(Time::MAX, |end| end.max(first_read.unwrap_or(end)));
        for (state, _) in state_history::on_scope(db, scope, start).await? {
            all.add(&state, state.first_read <= outset);
        }
        Ok(all)
    }

    /// What a state showed at the outset is taken to have stood before too. One that came later may be new, as one for
    /// adopted grants is, and must not hide that they were unmanaged.
    fn add(&mut self, state: &StateHistory, is_from_the_outset: bool) {
        let (documents, mut admissions) = (self.holders.cloud.documents(), HashMap::new());
        let ends = state.editions.iter().skip(1).map(|next| next.apply.at).chain([Time::MAX]);
        for (edition, until) in state.editions.iter().zip(ends) {
            let (after, seen_at) = match edition.apply.after.filter(|_| edition.apply.at > state.known_since) {
                Some(after) => (after, edition.apply.at),
                None if is_from_the_outset => Default::default(),
                None => (edition.apply.at, edition.apply.at),
            };
            for claim in &edition.claims {
                let resource = Resource { state: state.name.clone(), address: claim.address.clone() };
                let explained =
                    claim.mirror.iter().flat_map(|mirror| &mirror.grants).chain(claim.leaving()).chain(claim.awaited());
                self.holders.of_resources.extend(claim.agents.iter().cloned());
                let declared = claim.declares.iter().map(|grant| (grant, Some(resource.clone())));
                let all = declared.chain(explained.map(|grant| (grant, None))).flat_map(|(grant, resource)| {
                    let own = grant
                        .document()
                        .map(|_| admissions.entry(grant).or_insert_with(|| documents.admissions(grant)).clone());
                    own.into_iter().flatten().chain([grant.clone()]).map(move |grant| (grant, resource.clone()))
                });
                for (grant, resource) in all {
                    let known = self.by_grant.entry(grant).or_default();
                    match known.iter_mut().rfind(|earlier| earlier.resource == resource && earlier.until == seen_at) {
                        Some(unbroken) => unbroken.until = until,
                        None => known.push(Declaration { resource, after, seen_at, until }),
                    }
                }
            }
        }
    }

    fn of(&self, grant: &Grant, from: Time) -> impl Iterator<Item = &Declaration> {
        self.by_grant.get(grant).into_iter().flatten().filter(move |declaration| declaration.until > from)
    }

    /// Those that declared the grant at some time from `from` to `to`.
    pub fn resources(&self, grant: &Grant, from: Time, to: Time) -> Vec<Resource> {
        let seen = self.of(grant, from).filter(|declaration| declaration.seen_at <= to);
        Vec::from_iter(BTreeSet::from_iter(seen.filter_map(|declaration| declaration.resource.clone())))
    }

    /// Whether nothing declared the grant at `from`, or a resource let go of it while it was held. To adopt a grant does
    /// not change what it was before.
    pub fn was_ever_unmanaged(&self, span: &Span, from: Time, to: Time) -> bool {
        let at_the_start = match span.added.filter(|added| added.at == from) {
            Some(added) => self.is_unmanaged_change(added, Some(added)),
            None => self.is_unmanaged(span.grant, span.added, from, from),
        };
        let surely_held_until = span.removed.map_or(to, |removed| removed.bounds().0.min(to));
        let mut ends =
            self.of(span.grant, from).map(|declaration| declaration.until).filter(|end| *end <= surely_held_until);
        // A declaration that came only after the read which showed the end does not cover it.
        at_the_start
            || ends.any(|end| self.is_unmanaged(span.grant, span.added, end, Time::from_micros(end.micros() - 1)))
    }

    /// An apply writes its state last, so what Terraform adds may be declared only some time later. `add` is the
    /// change itself, or the one that it undid.
    pub fn is_unmanaged_change(&self, change: &Change, add: Option<&Change>) -> bool {
        let is_of_an_apply = change.writer.is_some() || change.by_terraform() == Some(true);
        !(is_of_an_apply && self.of(&change.grant, change.bounds().0).next().is_some())
            && self.is_unmanaged(&change.grant, add, change.bounds().0, change.at)
    }

    /// As with the finding of that name, what is nobody's to declare is left out.
    fn is_unmanaged(&self, grant: &Grant, add: Option<&Change>, from: Time, to: Time) -> bool {
        self.of(grant, from).all(|declaration| declaration.after > to)
            && !self.holders.is_left_out(grant, add, self.first_read.unwrap_or(from))
    }
}
