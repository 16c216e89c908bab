//! The user's own calls of modules, and the trail from a resource in a module back to an input of one.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;

use serde::{Deserialize, Serialize};

use super::{Address, Code, Grant, Layout, Location, digest};

/// The name of an argument or an input that holds roles or members has one of these in it.
const CARRYING_WORDS: [&str; 13] = [
    "role",
    "member",
    "principal",
    "polic",
    "user",
    "group",
    "access",
    "object_id",
    "permission",
    "iam",
    "binding",
    "grant",
    "assignment",
];
/// An owner can have thousands of grants, and a few are enough to tell its input.
const GRANTS_TRIED: usize = 20;

/// A `module` block, or the `inputs` of a Terragrunt unit.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Call {
    pub location: Location,
    /// Only those that may lead to a role or a member.
    pub inputs: BTreeMap<String, Input>,
    /// Whether the called module could be read.
    pub is_followed: bool,
    /// For each granting block, the strings that the module itself puts into it, such as default roles.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub own_literals: BTreeMap<Address, BTreeSet<Fingerprint>>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Input {
    pub line: usize,
    /// Of the strings and keys in it, and in the locals that it uses.
    pub literals: BTreeSet<Fingerprint>,
    /// A part of it comes from elsewhere, such as a variable or a file.
    pub is_open: bool,
    /// The blocks whose roles, members or instances it may decide.
    pub feeds: BTreeSet<Address>,
}

/// Two bytes of a digest. An input may be a secret, and this is too little to tell which.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Fingerprint(u16);

impl Fingerprint {
    pub fn of(text: &str) -> Self {
        Self(u16::from_str_radix(&digest(&text.to_lowercase())[..4], 16).unwrap_or_default())
    }
}

pub fn is_carrying_name(name: &str) -> bool {
    CARRYING_WORDS.iter().any(|word| name.contains(word))
}

/// Code often has only this part of a role or a member, and the module adds the rest.
pub fn last_part(name: &str) -> &str {
    name.rsplit(['/', ':']).next().unwrap_or(name)
}

impl Input {
    pub fn has(&self, text: &str) -> bool {
        self.literals.contains(&Fingerprint::of(text))
    }

    fn names(&self, name: &str) -> bool {
        self.has(name) || self.has(last_part(name))
    }

    /// How many of a grant's role, member and condition it names.
    fn likeness(&self, grant: &Grant, role_name: Option<&str>) -> usize {
        let role = self.names(grant.role.as_str()) || role_name.is_some_and(|name| self.has(name));
        let title = grant.condition.as_ref().is_some_and(|condition| self.has(&condition.title));
        [role, self.names(grant.member.as_str()), title].into_iter().filter(|is_named| *is_named).count()
    }
}

/// The way from a resource back to the user's own code.
#[derive(Clone)]
pub struct Trail<'a> {
    pub code: &'a Code,
    /// As in `module.iam`. It is empty for a unit's inputs.
    pub module: &'a Address,
    pub call: &'a Call,
    /// None where the trail is lost.
    pub input: Option<(&'a str, &'a Input)>,
    /// No other input of the call can add to what the resource grants.
    pub is_only_input: bool,
}

impl Code {
    /// To the outermost call that names one of the resource's grants. None for a resource that is in no call.
    pub fn trail(&self, address: &Address, grants: &[&Grant], role_name: Option<&str>) -> Option<Trail<'_>> {
        let block = address.block();
        let calls: Vec<_> = block.modules().iter().filter_map(|module| self.calls.get_key_value(module)).collect();
        let likeness = |input: &Input| {
            grants.iter().take(GRANTS_TRIED).map(|grant| input.likeness(grant, role_name)).max().unwrap_or(0)
        };
        for (module, call) in &calls {
            let feeding = call.feeding(&block);
            let best = feeding.iter().rev().max_by_key(|(name, input)| (likeness(input), is_carrying_name(name)));
            if let Some(best) = best.filter(|(_, input)| likeness(input) > 0) {
                let is_only_input = !call.has_another_origin(&block, best.0, grants);
                return Some(Trail { code: self, module, call, input: Some(*best), is_only_input });
            }
        }
        let (module, call) = calls.first()?;
        Some(Trail { code: self, module, call, input: call.only_candidate(&block), is_only_input: false })
    }
}

impl Call {
    fn feeding(&self, block: &Address) -> Vec<(&str, &Input)> {
        let inputs = self.inputs.iter().filter(|(_, input)| !self.is_followed || input.feeds.contains(block));
        inputs.map(|(name, input)| (name.as_str(), input)).collect()
    }

    /// Whether the module's own code, or an input other than this one, may give the block some of these grants.
    fn has_another_origin(&self, block: &Address, input: &str, grants: &[&Grant]) -> bool {
        let roles: BTreeSet<_> = grants.iter().map(|grant| Fingerprint::of(grant.role.as_str())).collect();
        let may_give = |name: &str, other: &Input| match is_carrying_name(name) {
            true => other.is_open || !other.literals.is_disjoint(&roles),
            false => grants.iter().any(|grant| other.has(grant.member.as_str())),
        };
        self.own_literals.get(block).is_some_and(|own| !own.is_disjoint(&roles))
            || self.feeding(block).into_iter().any(|(name, other)| name != input && may_give(name, other))
    }

    /// Where no input names the grant, it can only be in one whose value comes from elsewhere.
    fn only_candidate(&self, block: &Address) -> Option<(&str, &Input)> {
        let mut candidates = self.feeding(block);
        let is_alone = candidates.len() == 1;
        candidates.retain(|(name, input)| input.is_open && (is_alone || is_carrying_name(name)));
        candidates.pop().filter(|_| candidates.is_empty() && self.is_followed)
    }
}

impl Trail<'_> {
    pub fn site(&self) -> CallSite {
        CallSite {
            file: self.call.location.file.clone(),
            line: self.input.map_or(self.call.location.line, |(_, input)| input.line),
            input: self.input.map(|(name, _)| name.to_owned()),
            module: Some(self.module.clone()).filter(|module| !module.as_str().is_empty()),
            root: self.code.root.clone(),
        }
    }

    /// Whether the call is in the root module's own folder, and not in a module that others may call too.
    pub fn is_in_root(&self) -> bool {
        match self.code.layout {
            Layout::Unit => self.module.as_str().is_empty(),
            Layout::Terraform | Layout::Terragrunt => self.module.steps().len() == 2,
        }
    }
}

/// Where the user's own code calls the module that a resource is in.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, utoipa::ToSchema)]
pub struct CallSite {
    pub file: String,
    /// The input's line, or else the call's.
    pub line: usize,
    /// The input that carries the role or the member. It is null where the trail is lost.
    pub input: Option<String>,
    /// It is null for the `inputs` of a Terragrunt unit.
    pub module: Option<Address>,
    /// The folder to which the file is relative.
    pub root: String,
}

/// "`bindings` of module.iam (main.tf:12)"
impl fmt::Display for CallSite {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match (&self.input, &self.module) {
            (Some(input), Some(module)) => write!(f, "`{input}` of {module}"),
            (Some(input), None) => write!(f, "the input `{input}`"),
            (None, Some(module)) => write!(f, "the inputs of {module}"),
            (None, None) => write!(f, "the unit's inputs"),
        }?;
        write!(f, " ({}:{})", self.file, self.line)
    }
}
