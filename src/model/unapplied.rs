//! Where a resource's code and its state differ.
//!
//! A state says what was last seen, and a refresh changes it to match the cloud. Only the code says what the next apply
//! will do. So a claim declares what the code wants of all that its state has had, and this has the rest.

use serde::{Deserialize, Serialize};

use super::{Apply, Claim, Grant};

#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(default)]
pub struct Unapplied {
    pub presence: Presence,
    /// The claim as its state has it, where that differs.
    pub in_state: Option<Claim>,
    /// The code declares these, and the state has never had them. They take part in conflicts, and in nothing else.
    pub awaited: Vec<Grant>,
    /// The code was seen to drop these, and the state still has them.
    pub leaving: Vec<Grant>,
    /// Each grant that the state gained or lost against the code, with the write that first showed it.
    pub strayed: Vec<(Grant, Apply)>,
    /// The code's side rests on a value that a pipeline may replace.
    pub is_assumed: bool,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Presence {
    #[default]
    InBoth,
    /// The code has it, and the state never had.
    Awaited,
    /// The code has it, and the state has lost it.
    Dropped,
    /// The same, together with all else that the state granted, as by `terraform destroy`.
    DroppedWithAll,
    /// The state has it, and the code no longer does.
    Leaving,
}

impl Claim {
    pub fn presence(&self) -> Presence {
        self.unapplied.as_ref().map_or(Presence::InBoth, |own| own.presence)
    }

    pub fn is_awaited(&self) -> bool {
        self.presence() == Presence::Awaited
    }

    pub fn awaited(&self) -> &[Grant] {
        self.unapplied.as_ref().map_or(&[], |own| &own.awaited)
    }

    pub fn awaits(&self, grant: &Grant) -> bool {
        self.awaited().binary_search(grant).is_ok()
    }

    pub fn leaving(&self) -> &[Grant] {
        self.unapplied.as_ref().map_or(&[], |own| &own.leaving)
    }

    /// What it declares now, and what it will once it is applied.
    pub fn wants(&self) -> impl Iterator<Item = &Grant> {
        self.declares.iter().chain(self.awaited())
    }

    /// Without what the code has changed in it. None if the state does not have it.
    pub fn as_in_state(&self) -> Option<Self> {
        match self.presence() {
            Presence::Awaited | Presence::Dropped | Presence::DroppedWithAll => None,
            Presence::InBoth | Presence::Leaving => {
                let own = self.unapplied.as_ref().and_then(|own| own.in_state.as_ref()).unwrap_or(self);
                Some(Self { unapplied: None, ..own.clone() })
            }
        }
    }

    /// For a claim of code that has not been applied at all.
    pub fn into_awaited(self) -> Self {
        let mut awaited: Vec<_> = self.wants().cloned().collect();
        awaited.sort();
        let unapplied = Unapplied { presence: Presence::Awaited, awaited, ..Unapplied::default() };
        Self { declares: Vec::new(), unapplied: Some(Box::new(unapplied)), ..self }
    }
}
