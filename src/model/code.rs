//! What a state's source shows, and the state does not.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};

use super::{Address, Call, Cause, Claim, Grant, Kind, Location, Origin, Scope, Writing};

/// The resource blocks of a root module and of the modules that it calls.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Code {
    /// The root module's folder, to which each file's name is relative.
    pub root: String,
    pub blocks: BTreeMap<Address, Block>,
    /// The start of every address that may be declared in something that could not be read.
    pub unread: Vec<String>,
    /// Those in the user's own files, by the module's address.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub calls: BTreeMap<Address, Call>,
    #[serde(default)]
    pub layout: Layout,
    /// For each resource in a call.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub origins: BTreeMap<Address, Origin>,
    /// How each instance has the lists of which its block alone does not tell whether they are written.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub lists: BTreeMap<Address, BTreeMap<String, Writing>>,
    /// None unless it has been held against its state.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub told: Option<Told>,
}

/// How much of a state the code vouches for.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Told {
    /// Of its files, so that an edit shows.
    pub digest: String,
    /// The assumed variables that have agreed with the state.
    pub agreed: BTreeSet<String>,
    /// The blocks and calls whose instances are not known, each without its own key.
    pub unsure_instances: BTreeSet<Address>,
    /// The resources whose lists are not known in full, each with the grants that it is known to list.
    pub unsure_lists: BTreeMap<Address, Vec<Grant>>,
    /// Its state cannot be told, so nothing shows what has been applied.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub has_no_state: bool,
}

/// What a state's source holds.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Layout {
    #[default]
    Terraform,
    /// A root module with a `terragrunt.hcl` beside its own files.
    Terragrunt,
    /// A `terragrunt.hcl` whose module lies elsewhere. It has inputs, and no place for a block.
    Unit,
}

impl Layout {
    /// The command that works on the state.
    pub fn program(self) -> &'static str {
        if self == Self::Terraform { "terraform" } else { "terragrunt" }
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Block {
    pub location: Location,
    pub end_line: usize,
    /// Its first lines. Whatever may be secret is left out.
    pub text: String,
    /// The few arguments that a fix speaks of, as written.
    pub arguments: BTreeMap<String, String>,
    /// The names of all the arguments and inner blocks that it sets. An earlier release did not keep them.
    #[serde(default)]
    pub sets: BTreeSet<String>,
    /// Its lists that are not written out, and so may be null.
    #[serde(default, skip_serializing_if = "BTreeSet::is_empty")]
    pub unsure: BTreeSet<String>,
    /// The attributes in `ignore_changes`.
    pub ignores: Vec<String>,
    /// Other blocks that refer to it.
    pub referrers: Vec<Location>,
}

impl Code {
    pub fn block(&self, address: &Address) -> Option<&Block> {
        self.blocks.get(&address.block())
    }

    pub fn writing(&self, address: &Address, argument: &str) -> Writing {
        match self.block(address) {
            Some(block) if block.ignores_any(&[argument]) => Writing::Ignored,
            Some(block) if !block.sets.contains(argument) => Writing::LeftOut,
            Some(block) if !block.unsure.contains(argument) => Writing::Written,
            _ => self.lists.get(address).and_then(|lists| lists.get(argument)).copied().unwrap_or_default(),
        }
    }

    /// Without any of its text.
    pub fn outline(&self) -> Self {
        let mut outline = self.clone();
        outline.blocks.values_mut().for_each(|block| (block.text, block.arguments) = Default::default());
        outline.told = None;
        outline
    }

    /// Whether the block is surely gone.
    pub fn lacks(&self, address: &Address) -> bool {
        self.block(address).is_none() && !self.may_be_unread(address)
    }

    pub fn may_be_unread(&self, address: &Address) -> bool {
        let block = address.block();
        self.unread.iter().any(|start| block.as_str().starts_with(start))
    }

    /// Whether it is known if the code has this instance.
    pub fn tells_existence(&self, address: &Address) -> bool {
        self.lacks(address) || self.told.as_ref().is_some_and(|told| told.tells_existence(address, self))
    }

    /// Whether it is known if this instance of the state lists the grant in the code too.
    pub fn tells_listing(&self, address: &Address, grant: &Grant) -> bool {
        self.told.as_ref().is_some_and(|told| told.tells_listing(address, grant))
    }
}

impl Told {
    pub fn tells_existence(&self, address: &Address, code: &Code) -> bool {
        !code.may_be_unread(address) && address.repeats().iter().all(|repeat| !self.unsure_instances.contains(repeat))
    }

    pub fn tells_listing(&self, address: &Address, grant: &Grant) -> bool {
        self.unsure_lists.get(address).is_none_or(|known| known.contains(grant))
    }
}

impl Block {
    pub fn ignores_any(&self, attributes: &[impl AsRef<str>]) -> bool {
        self.ignores.iter().any(|ignored| ignored == "all" || attributes.iter().any(|name| name.as_ref() == ignored))
    }

    /// Whether an edit to one of these arguments would be ignored. One that the code leaves to the provider is not edited.
    pub fn ignores_edits_to(&self, arguments: &[&str]) -> bool {
        let set = arguments.iter().copied().filter(|name| self.sets.is_empty() || self.sets.contains(*name));
        self.ignores_any(&set.collect::<Vec<_>>())
    }
}

/// A block with a flaw. The first release stored one as a claim with more fields, and those are passed over.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct FlawedBlock {
    pub address: Address,
    pub flaw: Flaw,
}

/// A fault in how one block is written. It spans scopes, so it is found when the whole state is in hand.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Flaw {
    pub kind: Kind,
    pub cause: Option<Cause>,
    /// The block's instances, or those of the grants in a module that fans out.
    pub grants: Vec<Granting>,
    /// For each object that instances of the module share, the addresses of its copies.
    pub shared: Vec<Vec<Address>>,
    /// Instances of the module hold objects of their own too, so it must keep its `for_each`.
    pub holds_more: bool,
    /// The block whose finding has the fix for this one too. Then `shared` has only this block's copies.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub fixed_with: Option<Address>,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Granting {
    pub address: Address,
    /// None where a plan does not know it yet.
    pub grant: Option<(Scope, Grant)>,
    pub role_name: Option<String>,
}

impl Granting {
    pub fn of(scope: &Scope, claim: &Claim) -> Self {
        let grant = claim.declares.first().map(|grant| (scope.clone(), grant.clone()));
        Self { address: claim.address.clone(), grant, role_name: claim.role_name().map(str::to_owned) }
    }

    pub fn unknown(address: Address) -> Self {
        Self { address, grant: None, role_name: None }
    }
}
