//! The account in which a Terraform resource lies, for a cloud whose resources need not name it.

use std::collections::BTreeSet;

text_type! {
    /// The id of the account in which one configuration of a provider works.
    Home
}

impl Home {
    pub fn new(id: &str) -> Self {
        Self(id.into())
    }

    /// One that stands in for an unknown home tells its realm too, as the resource may not.
    pub fn in_realm(realm: &str, id: &str) -> Self {
        Self::new(&format!("{realm}:{id}"))
    }

    pub fn without_realm(&self) -> Self {
        Self::new(self.0.rsplit(':').next().unwrap_or_default())
    }
}

/// Where to read a scope whose name does not tell.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Site {
    pub home: Option<Home>,
    pub region: Option<String>,
}

impl Site {
    /// Each part is from the first claim that tells it.
    pub fn of<'a>(claims: impl IntoIterator<Item = &'a super::Claim>) -> Self {
        claims.into_iter().fold(Self::default(), |site, claim| Self {
            home: site.home.or_else(|| claim.home.clone()),
            region: site.region.or_else(|| claim.region.as_deref().map(str::to_owned)),
        })
    }
}

/// Why a resource's home is not known. That decides what may stand in for it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, strum::Display, strum::EnumString)]
#[strum(serialize_all = "kebab-case")]
pub enum Homeless {
    /// Nothing tells. It may be the home of flapwatch's own credentials.
    #[default]
    Unknown,
    /// Its provider acts as someone else, so only the config can tell.
    Elsewhere,
    /// Several configurations have no known home, so no one answer fits them all.
    OneOfSeveral,
}

/// As much as is known of where a resource lies.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Whereabouts {
    pub home: Option<Home>,
    /// The part of a cloud that stands apart from the rest, such as a government's.
    pub realm: Option<String>,
    pub region: Option<String>,
    /// It matters only without a home.
    pub homeless: Homeless,
}

/// What one resource, or one argument of a provider, shows of where the provider works.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Clue {
    pub weight: Weight,
    pub shows: Whereabouts,
}

/// The weightiest first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Weight {
    Certain,
    /// The resource's own name has it, but a few resources are named after another account's.
    Likely,
    /// The code says where the provider is to work.
    Configured,
}

impl Whereabouts {
    pub const UNKNOWN: Self = Self { home: None, realm: None, region: None, homeless: Homeless::Unknown };

    /// Each part is what the weightiest clues that show it agree on.
    pub fn of(clues: &BTreeSet<Clue>) -> Self {
        let weightiest = clues.iter().find(|clue| clue.shows.home.is_some()).map(|clue| clue.weight);
        // It matters only if they disagree.
        let disagree =
            weightiest.map(|own| if own == Weight::Certain { Homeless::OneOfSeveral } else { Homeless::Elsewhere });
        Self {
            home: agreed(clues, |shows| shows.home.as_ref()),
            realm: agreed(clues, |shows| shows.realm.as_ref()),
            region: agreed(clues, |shows| shows.region.as_ref()),
            homeless: clues.iter().map(|clue| clue.shows.homeless).chain(disagree).max().unwrap_or_default(),
        }
    }

    /// With the other's parts where it has none.
    pub fn or(self, other: &Self) -> Self {
        Self {
            home: self.home.or_else(|| other.home.clone()),
            realm: self.realm.or_else(|| other.realm.clone()),
            region: self.region.or_else(|| other.region.clone()),
            homeless: other.homeless,
        }
    }
}

fn agreed<T: Clone + PartialEq>(clues: &BTreeSet<Clue>, part: impl Fn(&Whereabouts) -> Option<&T>) -> Option<T> {
    let mut shown = clues.iter().filter_map(|clue| Some((clue.weight, part(&clue.shows)?)));
    let (weight, first) = shown.next()?;
    shown.all(|(other_weight, other)| other_weight > weight || other == first).then(|| first.clone())
}
