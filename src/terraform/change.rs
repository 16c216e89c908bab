//! One entry of a plan's `resource_changes`.

use serde::Deserialize;
use serde::de::IgnoredAny;
use serde_json::value::RawValue;

use super::address::Key;
use super::configuration::{Arguments, Written};
use super::fields::Fields;
use super::instance::{CloudInstance, Instance, NO_DEFAULTS};
use super::planned::Planned;
use super::symbols::Symbols;
use super::{sensitive, unfollowed};
use crate::model::{Act, Address, Claim, Clouds, Object, Scope, Step, Unfollowed, Writing};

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
    #[serde(borrow)]
    before_identity: Option<&'a RawValue>,
}

impl ResourceChange<'_> {
    pub fn is_managed(&self) -> bool {
        self.mode != "data"
    }

    pub fn is_kept(&self) -> bool {
        self.change.after.is_some() && !matches!(self.act(), Act::Destroy | Act::Forget) && self.deposed.is_none()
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
            identity: self.change.before_identity,
            marks: None,
        }
    }

    /// Its address, and the one that it moves from.
    pub fn addresses(&self) -> impl Iterator<Item = Address> {
        [self.instance().address()].into_iter().chain(self.previous_address.clone())
    }

    pub fn planned<'s>(&'s self, written: Written<'s>, inherited: &'static [(&str, &str)]) -> Option<Planned<'s>> {
        Planned::new(self.change.after, self.change.after_unknown, written, inherited)
    }

    pub fn destroyed_object(&self, clouds: Clouds) -> Option<Object> {
        let before = self.change.before.filter(|_| self.does("delete"))?;
        let resource = self.instance().in_cloud(clouds)?;
        Some(resource.provider.object(&resource.with(before.get(), &NO_DEFAULTS)))
    }

    pub fn sensitive_values(&self) -> Vec<String> {
        let Change { before, after, before_sensitive, after_sensitive, .. } = self.change;
        [sensitive::values(before, before_sensitive), sensitive::values(after, after_sensitive)].concat()
    }

    /// Whether it changes the part of the resource that gives or takes such access.
    pub fn changes_access(&self, when: Unfollowed) -> bool {
        let [before, after] = [self.change.before, self.change.after].map(|side| unfollowed::part(when, side?.get()));
        let is_set_later = |arguments: &str| {
            let unknown = Fields::new(self.change.after_unknown.map_or("", RawValue::get));
            self.act() == Act::Update && arguments.split(' ').any(|name| unknown.get(name) == Some(true))
        };
        match (self.act(), when) {
            (Act::Keep | Act::Forget, _) => false,
            (_, Unfollowed::IfSet(arguments)) => before != after || is_set_later(arguments),
            _ => before.or(after).is_some(),
        }
    }

    fn does(&self, action: &str) -> bool {
        self.change.actions.iter().any(|planned| planned == action)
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

    /// What the planned values show of a list that may only mirror the cloud. The provider computes one that is left out.
    pub fn writing(&self, list: &str) -> Writing {
        let [before, after, unknown] = [self.change.before, self.change.after, self.change.after_unknown].map(|side| {
            let value = Fields::new(side?.get()).get::<&RawValue>(list)?;
            Some(value.get().split_whitespace().collect::<String>()).filter(|value| value != "null")
        });
        match self.act() {
            _ if unknown.as_deref() == Some("true") => Writing::Unknown,
            Act::Create if after.is_some() => Writing::Written,
            Act::Update if after.is_some() && before != after => Writing::Written,
            _ => Writing::Unknown,
        }
    }

    /// A step for each claim. None if the resource grants nothing. `in_code` has what the code makes of its arguments.
    pub fn steps(
        &self,
        resource: CloudInstance,
        planned: Option<&Planned>,
        in_code: &Symbols,
        clouds: Clouds,
    ) -> Option<Vec<Step>> {
        let r#type = resource.granting_type()?;
        let before = self.change.before.and_then(|before| resource.claims(before.get(), &NO_DEFAULTS).ok());
        let before = before.unwrap_or_default();
        let project = before.first().and_then(|(scope, _)| clouds.of(scope).label(scope).project);
        let claims = |planned: &Planned| self.claims_after(resource, planned, project.as_deref());
        let by_symbols =
            || claims(&planned?.filled(|name| in_code.value(name, r#type))?).filter(|after| in_code.can_tell(after));
        let as_before = || {
            let earlier: Arguments = serde_json::from_str(self.change.before?.get()).ok()?;
            claims(&planned?.filled(|name| earlier.get(name).copied())?)
                .filter(|after| self.may_regrant(&before, after))
        };
        let after = by_symbols().or_else(|| claims(planned?)).or_else(as_before).unwrap_or_default();
        let steps = (0..before.len().max(after.len()).max(1)).map(|index| {
            let lists = after.get(index).map_or(&[][..], |(_, claim)| claim.behaviour().lists());
            let open_ended = planned.is_some_and(|planned| planned.is_open_ended(r#type, lists));
            Step { open_ended, ..self.step(resource, before.get(index).cloned(), after.get(index).cloned()) }
        });
        Some(steps.collect())
    }

    /// A replacement that creates first, and whose new grant may be the old one, may end by revoking that.
    fn may_regrant(&self, before: &[(Scope, Claim)], after: &[(Scope, Claim)]) -> bool {
        let is_same = |((old_scope, old), (scope, new)): (&(Scope, Claim), &(Scope, Claim))| {
            (old_scope, &old.declares) == (scope, &new.declares) && new.assignment.is_none()
        };
        self.act() == Act::ReplaceCreatingFirst && before.iter().zip(after).all(is_same)
    }

    fn claims_after(
        &self,
        resource: CloudInstance,
        planned: &Planned,
        old_project: Option<&str>,
    ) -> Option<Vec<(Scope, Claim)>> {
        let earlier: Option<Arguments> = self.change.before.and_then(|before| serde_json::from_str(before.get()).ok());
        let mut defaults = planned.defaults();
        // The provider may get its project from the environment, and then only the old object shows it.
        if let Some(project) = old_project {
            defaults.entry("project").or_insert(project);
        }
        let known = planned.known(resource.granting_type()?, &earlier.unwrap_or_default())?;
        let mut claims = resource.claims(&known, &defaults).ok()?;
        for spelling in claims.iter_mut().flat_map(|(_, claim)| &mut claim.spelling) {
            spelling.provider = planned.provider(&self.r#type);
        }
        Some(claims)
    }

    fn step(&self, resource: CloudInstance, before: Option<(Scope, Claim)>, mut after: Option<(Scope, Claim)>) -> Step {
        let mut respelled = None;
        if let (Some((old_scope, old)), Some((scope, new))) = (&before, &mut after) {
            // A replacement knows its role only by name, and the old object has the id.
            if old.role_name().zip(new.role_name()).is_some_and(|(old, new)| old.eq_ignore_ascii_case(new)) {
                new.declares.iter_mut().zip(&old.declares).for_each(|(new, old)| new.role = old.role.clone());
            }
            if old_scope == scope && old.declares == new.declares {
                respelled = self.respelled(resource, scope, new);
            }
        }
        Step {
            address: self.instance().address(),
            act: if respelled.is_some() { Act::Respell } else { self.act() },
            before,
            after,
            open_ended: false,
            is_imported: self.is_imported(),
            respelled: respelled.unwrap_or_default(),
            writing: Writing::Unknown,
            configuration: None,
        }
    }

    /// The arguments that force a replacement, if nobody asked for it and they only spell the same grant another way.
    fn respelled(&self, resource: CloudInstance, scope: &Scope, claim: &Claim) -> Option<Vec<String>> {
        let is_asked_for = matches!(
            self.action_reason.as_deref(),
            Some("replace_by_request" | "replace_because_tainted" | "replace_by_triggers")
        );
        // Where a grant is no object of its own, creating it first ends with it revoked, which is the worse news.
        let is_replaced =
            self.act() == Act::Replace || (self.act() == Act::ReplaceCreatingFirst && claim.assignment.is_some());
        if !is_replaced || is_asked_for || self.change.replace_paths.is_empty() {
            return None;
        }
        let (r#type, after) = (resource.granting_type()?, Fields::new(self.change.after?.get()));
        // The provider takes an inherited argument from a full name, whatever the code gives for it.
        let contradicts_the_name = |argument: &str| {
            let is_in_name = |value: &str| scope.as_str().split('/').any(|part| value.rsplit('/').next() == Some(part));
            resource.provider.inherited_arguments().iter().any(|(name, _)| *name == argument)
                && after.text(argument).is_some_and(|value| !is_in_name(value))
        };
        let lasts = |argument: &str| r#type.spelled_by_the_cloud.contains(&argument) || contradicts_the_name(argument);
        let arguments = self.change.replace_paths.iter().map(|path| match &path[..] {
            [Key::Name(name)] if lasts(name) => Some(name.clone()),
            _ => None,
        });
        arguments.collect()
    }
}
