//! The grants on one scope, and what differs between two reads of it.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::{Action, Condition, Grant, Member, Profile, Role, Time};

/// The members of one role under one condition, as a stored policy has them.
#[derive(Serialize, Deserialize)]
struct Binding {
    role: Role,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    condition: Option<Arc<Condition>>,
    members: Option<Vec<Member>>,
}

/// Every grant on one scope. Its JSON groups them by role and condition, in canonical order.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(from = "Bindings", into = "Bindings")]
pub struct Policy {
    pub grants: BTreeSet<Grant>,
    pub records: BTreeMap<Grant, GrantObject>,
    /// The members that are the cloud's own, where their names alone do not prove it.
    pub platform: BTreeMap<Member, Platform>,
    /// Where the cloud lists its principals together with their grants.
    pub profiles: BTreeMap<Member, Profile>,
    /// The cloud decides access there in another way, so no grant or lack of one matters.
    pub is_ignored: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Platform {
    /// A service runs as it, and breaks without its grants.
    Agent,
    /// Another service writes its grants, and changes them as it is told to.
    Provisioned,
}

/// For a grant that is an object of its own in the cloud.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct GrantObject {
    pub id: String,
    pub created: Option<String>,
    pub just_in_time: bool,
    /// For one so new that the cloud may not have marked it as just-in-time yet: when it will have.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub undecided_until: Option<Time>,
}

#[derive(Serialize, Deserialize)]
struct Bindings {
    bindings: Option<Vec<Binding>>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    records: Vec<(Grant, GrantObject)>,
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    platform: BTreeMap<Member, Platform>,
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    profiles: BTreeMap<Member, Profile>,
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    is_ignored: bool,
}

impl GrantObject {
    pub fn is_named(&self, name: &str) -> bool {
        self.id.rsplit('/').next().is_some_and(|last| last.eq_ignore_ascii_case(name))
    }

    fn is_same_object(&self, other: &Self) -> bool {
        self.id.eq_ignore_ascii_case(&other.id) && self.created == other.created
    }
}

/// What differs between two reads of a scope.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Delta {
    #[serde(with = "compact_grants")]
    pub added: Vec<Grant>,
    #[serde(with = "compact_grants")]
    pub removed: Vec<Grant>,
}

impl Binding {
    fn grants(&self) -> impl Iterator<Item = Grant> {
        let grant = |member: &Member| Grant {
            role: self.role.clone(),
            condition: self.condition.clone(),
            member: member.clone(),
        };
        self.members.iter().flatten().map(grant)
    }
}

impl Delta {
    /// Removals first.
    pub fn each(&self) -> impl Iterator<Item = (Action, &Grant)> {
        let removed = self.removed.iter().map(|grant| (Action::Removed, grant));
        removed.chain(self.added.iter().map(|grant| (Action::Added, grant)))
    }
}

impl Policy {
    /// Of two records of one grant, the lasting one stands for it.
    pub fn insert(&mut self, grant: Grant, record: GrantObject) {
        if self
            .records
            .get(&grant)
            .is_none_or(|known| (record.just_in_time, &record.id) < (known.just_in_time, &known.id))
        {
            self.records.insert(grant.clone(), record);
        }
        self.grants.insert(grant);
    }

    /// An object that was once just-in-time is so for good, even if the list that said so is behind or unreadable.
    pub fn keep_just_in_time_marks_of(&mut self, earlier: &Self) {
        for (grant, then) in earlier.records.iter().filter(|(_, then)| then.just_in_time) {
            if let Some(now) = self.records.get_mut(grant).filter(|now| now.is_same_object(then)) {
                now.clone_from(then);
            }
        }
    }

    /// A grant that is another object now was removed and added.
    pub fn since(&self, earlier: &Self) -> Delta {
        let renewed = self
            .records
            .iter()
            .filter(|(grant, now)| earlier.records.get(grant).is_some_and(|then| !now.is_same_object(then)));
        let renewed = renewed.map(|(grant, _)| grant);
        Delta {
            added: self.grants.difference(&earlier.grants).chain(renewed.clone()).cloned().collect(),
            removed: earlier.grants.difference(&self.grants).chain(renewed).cloned().collect(),
        }
    }
}

impl FromIterator<Grant> for Policy {
    fn from_iter<T: IntoIterator<Item = Grant>>(grants: T) -> Self {
        Self { grants: grants.into_iter().collect(), ..Self::default() }
    }
}

impl From<Bindings> for Policy {
    fn from(policy: Bindings) -> Self {
        let grants = policy.bindings.iter().flatten().flat_map(Binding::grants).collect();
        Self {
            grants,
            records: policy.records.into_iter().collect(),
            platform: policy.platform,
            profiles: policy.profiles,
            is_ignored: policy.is_ignored,
        }
    }
}

impl From<Policy> for Bindings {
    fn from(policy: Policy) -> Self {
        let grants = Vec::from_iter(policy.grants);
        let bindings = grants.chunk_by(|a, b| (&a.role, &a.condition) == (&b.role, &b.condition)).map(|same| Binding {
            role: same[0].role.clone(),
            condition: same[0].condition.clone(),
            members: Some(same.iter().map(|grant| grant.member.clone()).collect()),
        });
        Self {
            bindings: Some(bindings.collect()),
            records: Vec::from_iter(policy.records),
            platform: policy.platform,
            profiles: policy.profiles,
            is_ignored: policy.is_ignored,
        }
    }
}

/// For a list of grants. Where several have a condition, they are stored by role and condition, which then stands once.
pub(super) mod compact_grants {
    use serde::de::value::{MapAccessDeserializer, SeqAccessDeserializer};
    use serde::de::{MapAccess, SeqAccess, Visitor};
    use serde::{Deserialize, Deserializer, Serialize, Serializer};

    use super::{Grant, Policy};

    pub fn serialize<S: Serializer>(grants: &[Grant], to: S) -> Result<S::Ok, S::Error> {
        match grants.iter().filter(|grant| grant.condition.is_some()).count() {
            0 | 1 => grants.serialize(to),
            _ => grants.iter().cloned().collect::<Policy>().serialize(to),
        }
    }

    pub fn deserialize<'de, D: Deserializer<'de>>(from: D) -> Result<Vec<Grant>, D::Error> {
        from.deserialize_any(EitherForm)
    }

    struct EitherForm;

    impl<'de> Visitor<'de> for EitherForm {
        type Value = Vec<Grant>;

        fn expecting(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
            f.write_str("a list of grants, or a policy")
        }

        fn visit_seq<A: SeqAccess<'de>>(self, list: A) -> Result<Vec<Grant>, A::Error> {
            Vec::deserialize(SeqAccessDeserializer::new(list))
        }

        fn visit_map<A: MapAccess<'de>>(self, policy: A) -> Result<Vec<Grant>, A::Error> {
            Ok(Vec::from_iter(Policy::deserialize(MapAccessDeserializer::new(policy))?.grants))
        }
    }
}
