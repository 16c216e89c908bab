//! What one state has claimed on one scope over time.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, OnceLock};

use crate::model::{
    Address, Apply, Author, Change, Claim, Code, FlawedBlock, Grant, InForce, Layout, StateName, Territory, Time,
};

/// To index an edition costs about as much as to go through it this often, and most are asked about less.
const SCANS: usize = 16;
type Places = HashMap<Territory, Vec<usize>>;

/// What showed an apply.
#[derive(Clone, Copy, Debug, Default, PartialEq, strum::Display, strum::EnumString)]
#[strum(serialize_all = "snake_case")]
pub enum Witness {
    /// A read of the state.
    #[default]
    Read,
    /// An old version of it.
    Version,
    /// The same, where nothing tells that it is not a snapshot from the middle of an apply.
    PerhapsPartial,
    /// Only its lock or a listing, as it wrote nothing that can be read.
    Lock,
}

impl Witness {
    /// Releases stored only what reads showed, and no witness.
    pub fn stored(self) -> Option<Self> {
        Some(self).filter(|own| *own != Self::Read)
    }
}

/// An apply, with what a backend or a pipeline has told of it.
#[derive(Clone, Debug)]
pub struct Applied {
    pub apply: Apply,
    pub written_at: Option<Time>,
    pub witness: Witness,
    pub author: Author,
}

impl From<Apply> for Applied {
    fn from(apply: Apply) -> Self {
        Self { apply, written_at: None, witness: Witness::Read, author: Author::default() }
    }
}

/// Sorted by address, and with the next edition's own claim wherever that is the same.
pub fn shared_with(mut claims: Vec<Claim>, next: &[Arc<Claim>]) -> Vec<Arc<Claim>> {
    claims.sort_by(|a, b| a.address.cmp(&b.address));
    let share = |claim: Claim| {
        let same =
            next.get(next.partition_point(|other| other.address < claim.address)).filter(|other| ***other == claim);
        same.cloned().unwrap_or_else(|| Arc::new(claim))
    };
    claims.into_iter().map(share).collect()
}

/// A state's claims on one scope, from one apply until the next edition.
#[derive(Clone, Debug)]
pub struct Edition {
    pub apply: Apply,
    pub witness: Witness,
    /// In the order of their addresses. Editions share the claims that did not change between them.
    pub claims: Vec<Arc<Claim>>,
    /// How often it has been asked about a grant; and the places of its claims, by what they own and declare.
    index: Arc<(AtomicUsize, OnceLock<Places>)>,
}

impl Edition {
    pub fn new(apply: Apply, claims: Vec<impl Into<Arc<Claim>>>) -> Self {
        let mut claims: Vec<Arc<Claim>> = claims.into_iter().map(Into::into).collect();
        claims.sort_by(|one, other| one.address.cmp(&other.address));
        Self { apply, witness: Witness::Read, claims, index: Arc::default() }
    }

    pub fn shown_by(self, witness: Witness) -> Self {
        Self { witness, ..self }
    }

    /// The claims that declare or own the grant, and perhaps others.
    pub fn about(&self, grant: &Grant) -> impl Iterator<Item = &Claim> + use<'_> {
        let index = || {
            let mut index = HashMap::<_, Vec<_>>::new();
            for (place, claim) in self.claims.iter().enumerate() {
                let declared = claim.declares.iter().map(|own| Territory::Member(own.role.clone(), own.member.clone()));
                declared.chain(claim.territories().cloned()).for_each(|key| index.entry(key).or_default().push(place));
            }
            index
        };
        let index = (self.index.0.fetch_add(1, Ordering::Relaxed) >= SCANS).then(|| self.index.1.get_or_init(index));
        let places = index
            .map(|index| BTreeSet::from_iter(Territory::over(grant).iter().filter_map(|key| index.get(key)).flatten()));
        let all = if places.is_none() { &self.claims[..] } else { &[] };
        all.iter().chain(places.into_iter().flatten().map(|place| &self.claims[*place])).map(AsRef::as_ref)
    }

    /// Some resources have several.
    pub fn claims_of(&self, address: &Address) -> impl Iterator<Item = &Claim> + use<'_> {
        let start = self.claims.partition_point(|claim| claim.address < *address);
        let count = self.claims[start..].partition_point(|claim| claim.address == *address);
        self.claims[start..start + count].iter().map(AsRef::as_ref)
    }

    /// Its claims that the other edition lacks, or has in another form.
    pub fn claims_not_in<'a>(&'a self, other: &'a Self) -> impl Iterator<Item = &'a Claim> {
        // Both lists are in one order and share most claims, so walking them side by side spares most searches.
        let mut others = other.claims.iter().peekable();
        let mut is_shared = move |claim: &Arc<Claim>| {
            while others.next_if(|own| !Arc::ptr_eq(own, claim) && own.address < claim.address).is_some() {}
            others.next_if(|own| Arc::ptr_eq(own, claim)).is_some()
        };
        let unshared = self.claims.iter().filter(move |claim| !is_shared(claim)).map(AsRef::as_ref);
        unshared.filter(|claim: &&Claim| !other.claims_of(&claim.address).any(|own| own == *claim))
    }
}

/// What one state has said about one scope. A state that is no longer watched ends in an empty edition.
#[derive(Clone, Debug, Default)]
pub struct StateHistory {
    pub name: StateName,
    /// Oldest first.
    pub editions: Vec<Edition>,
    /// Only under the name that `Scope::code_of` gives: the flaws that its code has now.
    pub flaws: Vec<FlawedBlock>,
    /// Every write of the state, whether or not it changed these claims.
    pub applies: Vec<Applied>,
    pub first_read: Time,
    /// From when on its claims are known. Old versions move this back from the first read.
    pub known_since: Time,
    /// Those versions are being read for the first time.
    pub awaits_its_past: bool,
    pub read_at: Time,
    /// When its last write was seen.
    pub written_at: Time,
    /// Unreadable or locked, so what it says may be out of date.
    pub failing: bool,
    pub watched: bool,
    pub code: Option<Arc<Code>>,
    /// The same source serves other states.
    pub shares_source: bool,
    /// Its last edition is a plan's, which no refresh has blurred.
    pub is_planned: bool,
    /// That plan leaves resources out, as with `-target`.
    pub is_partly_planned: bool,
    /// The resources that the plan has yet to create, and the blocks of which that is true of every instance.
    pub uncreated: Arc<BTreeSet<Address>>,
    /// The plan's owners that may declare more than it knows.
    pub open_ended: Arc<BTreeSet<Address>>,
}

impl StateHistory {
    pub fn new(name: StateName, first_read: Time) -> Self {
        Self {
            name,
            first_read,
            known_since: first_read,
            read_at: first_read,
            written_at: first_read,
            watched: true,
            ..Self::default()
        }
    }

    /// Takes in what the state's code shows about its owners, or that there is no code to show anything.
    pub fn read_with(&mut self, code: Option<Arc<Code>>) {
        if let Some(code) = &code {
            let is_ignored = |claim: &Claim| match &claim.behaviour().in_force {
                InForce::UnlessIgnored(lists) => {
                    code.block(&claim.address).is_some_and(|block| block.ignores_any(lists))
                }
                InForce::Always | InForce::IfWritten(_) => false,
            };
            // Today's code tells nothing of an old version.
            let read = self.editions.iter_mut().filter(|edition| edition.witness == Witness::Read);
            edit_claims(read, is_ignored, |claim| (claim.lenient, claim.territory) = (true, None));
        }
        self.code = code;
    }

    /// In every edition.
    pub(super) fn edit_claims(&mut self, is_it: impl Fn(&Claim) -> bool, edit: impl Fn(&mut Claim)) {
        edit_claims(self.editions.iter_mut(), is_it, edit);
    }

    pub fn layout(&self) -> Layout {
        self.code.as_ref().map_or(Layout::Terraform, |code| code.layout)
    }

    /// Whether it is a root module whose state cannot be told.
    pub fn is_code_alone(&self) -> bool {
        self.code.as_ref().and_then(|code| code.told.as_ref()).is_some_and(|told| told.has_no_state)
    }

    /// Whether the resource is a whole block that an edit in the state's source can name.
    pub fn has_own_block(&self, address: &Address) -> bool {
        address.is_root_block() && self.layout() != Layout::Unit
    }

    /// Whether the resource is one instance of such a block.
    pub fn has_own_instance(&self, address: &Address) -> bool {
        !address.key().is_empty() && self.has_own_block(&address.unkeyed())
    }

    /// Whether it says anything here now.
    pub fn takes_part(&self) -> bool {
        self.claims().iter().any(|claim| !claim.is_passive() || self.is_code_alone()) || !self.flaws.is_empty()
    }

    /// Whether it declares or owns anything here now.
    pub fn manages_grants(&self) -> bool {
        self.claims().iter().any(|claim| !claim.is_passive() && !claim.only_holds)
    }

    /// Whether the code is known to want the grant of this resource exactly if its claim here does.
    pub fn is_told(&self, address: &Address, grant: &Grant) -> bool {
        let is_in_state = || self.claims_of(address).next().is_some();
        self.code.as_ref().is_some_and(|code| match is_in_state() {
            true => code.tells_listing(address, grant),
            false => code.tells_existence(address),
        })
    }

    /// Whether the source shows that a resource's block is gone.
    pub fn has_deleted(&self, address: &Address) -> bool {
        if self.is_planned && !self.is_partly_planned {
            return self.claims_of(address).next().is_none();
        }
        self.code.as_ref().is_some_and(|code| code.lacks(address))
    }

    pub fn claims(&self) -> &[Arc<Claim>] {
        self.editions.last().map_or(&[], |edition| &edition.claims)
    }

    pub fn claims_of(&self, address: &Address) -> impl Iterator<Item = &Claim> + use<'_> {
        self.editions.last().map(|edition| edition.claims_of(address)).into_iter().flatten()
    }

    pub fn has_old_versions(&self) -> bool {
        self.editions.iter().any(|edition| edition.witness != Witness::Read)
    }

    pub fn edition_at(&self, time: Time) -> Option<&Edition> {
        self.editions.iter().rfind(|edition| edition.apply.at <= time)
    }

    pub fn claims_at(&self, time: Time) -> &[Arc<Claim>] {
        self.edition_at(time).map_or(&[], |edition| &edition.claims)
    }

    /// The claims about its grant that stood when the change came.
    pub fn before<'a>(&'a self, change: &Change) -> impl Iterator<Item = &'a Claim> + use<'a> {
        self.edition_at(change.bounds().0).map(|edition| edition.about(&change.grant)).into_iter().flatten()
    }

    /// The editions that can have been written together with the change.
    pub fn during<'a>(&'a self, change: &Change) -> impl Iterator<Item = &'a Edition> {
        self.editions.iter().filter(|edition| edition.apply.overlaps(change))
    }

    /// Those claims, then those written with it.
    pub fn around<'a>(&'a self, change: &Change) -> impl Iterator<Item = &'a Claim> {
        self.before(change).chain(self.during(change).flat_map(|edition| edition.about(&change.grant)))
    }

    pub fn apply_during(&self, change: &Change) -> Option<&Apply> {
        self.applies.iter().map(|applied| &applied.apply).find(|apply| apply.overlaps(change))
    }
}

/// Editions that shared a claim still do.
fn edit_claims<'a>(
    editions: impl Iterator<Item = &'a mut Edition>,
    is_it: impl Fn(&Claim) -> bool,
    edit: impl Fn(&mut Claim),
) {
    let mut edited: BTreeMap<Arc<Claim>, Arc<Claim>> = BTreeMap::new();
    for edition in editions {
        edition.index = Arc::default();
        for claim in edition.claims.iter_mut().filter(|claim| is_it(claim)) {
            let copy = edited.entry(claim.clone()).or_insert_with(|| {
                let mut copy = Claim::clone(claim);
                edit(&mut copy);
                Arc::new(copy)
            });
            *claim = copy.clone();
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::{KIM, LEE, VIEWER, member};

    #[test]
    fn two_editions_differ_in_the_same_claims_whether_or_not_they_share_the_rest() {
        let claims = |all: [(&str, &str); 4]| Vec::from(all.map(|(name, who)| member(name, VIEWER, who)));
        let apply = Apply { serial: 1, after: None, at: Time::default() };
        let new = Edition::new(apply, claims([("b", KIM), ("c", LEE), ("d", KIM), ("e", KIM)]));
        let old = claims([("a", KIM), ("b", KIM), ("c", KIM), ("e", KIM)]);
        let names = |one: &Edition, other: &Edition| {
            String::from_iter(one.claims_not_in(other).filter_map(|claim| claim.address.as_str().chars().last()))
        };
        for old in [Edition::new(apply, shared_with(old.clone(), &new.claims)), Edition::new(apply, old)] {
            assert_eq!([names(&old, &new), names(&new, &old)], ["ac", "cd"]);
        }
    }
}
