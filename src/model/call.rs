//! The user's own calls of modules, and the trail from a resource in a module back to an input of one.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;

use serde::{Deserialize, Serialize};

use super::{Address, Code, Layout, Location};

/// A `module` block, or the `inputs` of a Terragrunt unit.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Call {
    pub location: Location,
    /// Only those that lead to a resource.
    pub inputs: BTreeMap<String, Input>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Input {
    pub line: usize,
    /// The blocks whose roles, members or instances it decides.
    pub feeds: BTreeSet<Address>,
}

/// The call that one resource's grants come through.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Origin {
    pub module: Address,
    /// None where no one input can be told.
    pub input: Option<String>,
    /// Which of the resource's key, roles and members the input has, and in which form. All are in lower case.
    pub written: BTreeSet<String>,
    /// Nothing else in the call can add to what the resource grants.
    pub is_only_input: bool,
    /// The input is one name, so it has no room for a second member.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub is_one_name: bool,
}

/// Code often has only this part of a role or a member, and the module adds the rest.
pub fn last_part(name: &str) -> &str {
    name.rsplit(['/', ':']).next().unwrap_or(name)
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
    origin: Option<&'a Origin>,
}

impl Code {
    /// None for a resource that is in no call.
    pub fn trail(&self, address: &Address) -> Option<Trail<'_>> {
        let origin = self.origins.get(address);
        let outermost = || address.block().modules().iter().find_map(|module| self.calls.get_key_value(module));
        let (module, call) = origin.and_then(|origin| self.calls.get_key_value(&origin.module)).or_else(outermost)?;
        let input = origin.and_then(|origin| call.inputs.get_key_value(origin.input.as_ref()?));
        Some(Trail { code: self, module, call, input: input.map(|(name, input)| (name.as_str(), input)), origin })
    }
}

impl Trail<'_> {
    /// Whether the input has this key, role or member of the resource, in this form.
    pub fn has(&self, text: &str) -> bool {
        self.origin.is_some_and(|origin| origin.written.contains(&text.to_lowercase()))
    }

    pub fn is_only_input(&self) -> bool {
        self.origin.is_some_and(|origin| origin.is_only_input)
    }

    pub fn is_one_name(&self) -> bool {
        self.origin.is_some_and(|origin| origin.is_one_name)
    }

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
