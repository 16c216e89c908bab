//! One entry of a plan's `resource_changes`.

use serde::Deserialize;
use serde::de::IgnoredAny;
use serde_json::value::RawValue;

use super::address::Key;
use super::configuration::Written;
use super::instance::Instance;
use super::object::Object;
use super::planned::{Arguments, Planned};
use super::sensitive;
use crate::cloud::gcp::Target;
use crate::model::{Act, Address, Claim, Scope, Step};

/// The cloud answers with its own spelling of these, which then never equals the code's.
const SPELLED_BY_THE_CLOUD: [&str; 5] =
    ["scope", "parent_id", "role_definition_id", "role_definition_name", "principal_id"];
/// The provider takes these from a full name, whatever the code gives for them.
const TAKEN_FROM_THE_NAME: [&str; 4] = ["project", "region", "location", "zone"];

#[derive(Deserialize)]
pub struct ResourceChange<'a> {
    previous_address: Option<Address>,
    #[serde(default)]
    module_address: String,
    mode: String,
    r#type: String,
    name: String,
    index: Option<Key>,
    deposed: Option<IgnoredAny>,
    action_reason: Option<String>,
    #[serde(borrow)]
    change: Change<'a>,
}

#[derive(Deserialize)]
struct Change<'a> {
    actions: Vec<String>,
    #[serde(borrow)]
    before: Option<&'a RawValue>,
    #[serde(borrow)]
    after: Option<&'a RawValue>,
    #[serde(borrow)]
    after_unknown: Option<&'a RawValue>,
    #[serde(borrow)]
    before_sensitive: Option<&'a RawValue>,
    #[serde(borrow)]
    after_sensitive: Option<&'a RawValue>,
    #[serde(default)]
    replace_paths: Vec<Vec<Key>>,
    importing: Option<IgnoredAny>,
}

impl ResourceChange<'_> {
    pub fn is_managed(&self) -> bool {
        self.mode != "data"
    }

    pub fn is_imported(&self) -> bool {
        self.change.importing.is_some()
    }

    /// With the attributes that it will have, or else those that it had.
    pub fn instance(&self) -> Instance<'_> {
        Instance {
            module: &self.module_address,
            r#type: &self.r#type,
            name: &self.name,
            key: self.index.as_ref(),
            deposed: self.deposed.is_some(),
            provider: "",
            attributes: self.change.after.or(self.change.before),
        }
    }

    /// Its address, and the one that it moves from.
    pub fn addresses(&self) -> impl Iterator<Item = Address> {
        [self.instance().address()].into_iter().chain(self.previous_address.clone())
    }

    pub fn planned<'s>(&'s self, written: Written<'s>) -> Option<Planned<'s>> {
        Planned::new(self.change.after, self.change.after_unknown, written)
    }

    pub fn destroyed_object(&self) -> Option<Object<'_>> {
        Object::new(&self.r#type, self.change.before.filter(|_| self.does("delete"))?)
    }

    pub fn sensitive_values(&self) -> Vec<String> {
        let Change { before, after, before_sensitive, after_sensitive, .. } = self.change;
        [sensitive::values(before, before_sensitive), sensitive::values(after, after_sensitive)].concat()
    }

    fn does(&self, action: &str) -> bool {
        self.change.actions.iter().any(|own| own == action)
    }

    pub fn act(&self) -> Act {
        match (self.does("create"), self.does("delete")) {
            (true, true) if self.change.actions[0] == "create" => Act::ReplaceCreatingFirst,
            (true, true) => Act::Replace,
            (true, false) => Act::Create,
            (false, true) => Act::Destroy,
            _ if self.does("forget") => Act::Forget,
            _ if self.does("update") => Act::Update,
            _ => Act::Keep,
        }
    }

    /// For a resource that grants something.
    pub fn step(&self, planned: Option<Planned>) -> Step {
        let instance = self.instance();
        let before = self.change.before.and_then(|before| instance.claim(before.get(), &Target::new()).ok());
        let after = planned.as_ref().and_then(|planned| self.claim_after(planned, before.as_ref()));
        let is_same_grant = before
            .as_ref()
            .zip(after.as_ref())
            .is_some_and(|(old, new)| old.0 == new.0 && old.1.declares == new.1.declares);
        let respelled =
            before.as_ref().filter(|_| is_same_grant).and_then(|(scope, claim)| self.respelled(scope, claim));
        Step {
            address: instance.address(),
            act: if respelled.is_some() { Act::Respell } else { self.act() },
            before,
            after,
            open_ended: planned.as_ref().is_some_and(Planned::is_open_ended),
            is_imported: self.is_imported(),
            respelled: respelled.unwrap_or_default(),
        }
    }

    fn claim_after(&self, planned: &Planned, before: Option<&(Scope, Claim)>) -> Option<(Scope, Claim)> {
        let earlier: Option<Arguments> = self.change.before.and_then(|before| serde_json::from_str(before.get()).ok());
        let mut defaults = planned.defaults();
        // The provider may get its project from the environment, and then only the old object shows it.
        if let Some(project) = before.and_then(|(scope, _)| scope.project()) {
            defaults.entry("project").or_insert(project);
        }
        let (scope, mut claim) =
            self.instance().claim(&planned.known(&earlier.unwrap_or_default())?, &defaults).ok()?;
        claim.spelling.iter_mut().for_each(|spelling| spelling.provider = planned.provider());
        // A replacement knows its role only by name, and the old object has the id.
        if let Some((_, old)) =
            before.filter(|(_, old)| old.role_name().is_some() && old.role_name() == claim.role_name())
        {
            claim.declares.iter_mut().zip(&old.declares).for_each(|(new, old)| new.role = old.role.clone());
        }
        Some((scope, claim))
    }

    /// The arguments that force a replacement, if nobody asked for it and they only spell the same grant another way.
    fn respelled(&self, scope: &Scope, claim: &Claim) -> Option<Vec<String>> {
        let is_asked_for = matches!(
            self.action_reason.as_deref(),
            Some("replace_by_request" | "replace_because_tainted" | "replace_by_triggers")
        );
        // Where a grant is no object of its own, creating it first ends with it revoked, which is the worse news.
        let is_replaced =
            self.act() == Act::Replace || (self.act() == Act::ReplaceCreatingFirst && claim.assignment.is_some());
        let after: Arguments = serde_json::from_str(self.change.after?.get()).ok()?;
        let contradicts_the_name = |argument: &str| {
            let value = after.get(argument).and_then(|value| serde_json::from_str::<&str>(value.get()).ok());
            value.is_some_and(|value| !scope.as_str().split('/').any(|part| value.rsplit('/').next() == Some(part)))
        };
        let lasts = |argument: &str| match claim.assignment {
            Some(_) => SPELLED_BY_THE_CLOUD.contains(&argument),
            None => TAKEN_FROM_THE_NAME.contains(&argument) && contradicts_the_name(argument),
        };
        let arguments = self.change.replace_paths.iter().map(|path| match &path[..] {
            [Key::Name(name)] if lasts(name) => Some(name.clone()),
            _ => None,
        });
        let arguments: Vec<_> = arguments.collect::<Option<_>>()?;
        (is_replaced && !is_asked_for && !arguments.is_empty()).then_some(arguments)
    }
}
