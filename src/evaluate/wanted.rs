//! The claims of one resource instance, by way of the same provider that reads a state's and a plan's.

use std::collections::{BTreeMap, BTreeSet};

use serde::de::IgnoredAny;

use super::instances::why_unknown;
use super::marks::{InputId, Marks};
use super::providers::Place;
use super::resource::names_set;
use super::value::{Kind, Stop, Value};
use super::variables::Input;
use super::{Evaluator, json, open};
use crate::model::{
    Address, Attributes, Claim, Clue, Defaults, GrantingType, Location, Provider, Scope, Whereabouts, Writing, symbol,
};
use crate::terraform::check_size;

/// The values that are only assumed, each by its name: `var.project`, or `terraform.workspace`.
pub type Assumed = BTreeSet<String>;

/// One instance of a resource that grants something.
pub struct Wanted {
    pub address: Address,
    pub location: Location,
    /// Whatever is not known stands in them as a symbol, or as an unknown.
    pub claims: Vec<WantedClaim>,
    /// Why it has no claims, or why not all of its scope, its role and its one member is known.
    pub doubt: Option<String>,
    /// Why it may not exist at all.
    pub absence: Option<String>,
    /// Says so if a file that could not be read may override it.
    pub unread_override: Option<String>,
    /// What its existence rests on.
    pub exists_if: Assumed,
    /// What its arguments rest on, but for its lists.
    pub is_named_by: Assumed,
    /// For each list that may only mirror the cloud: how it is written, and what that rests on.
    pub lists: BTreeMap<String, (Writing, Assumed)>,
    /// The reason after `flapwatch:ignore`, above its block or a call that it is in.
    pub excuse: Option<String>,
    /// The texts in its arguments that are marked sensitive.
    pub sensitive: Vec<String>,
    /// Only with a plan at hand: the JSON of each argument that is known, or known in symbols.
    pub arguments: BTreeMap<String, String>,
    pub(super) inputs: Vec<InputId>,
}

pub struct WantedClaim {
    pub scope: Scope,
    pub claim: Claim,
    /// The code sets one of its lists.
    pub has_list: bool,
    /// Why not all of its lists is known.
    pub doubt: Option<String>,
    /// What its lists rest on.
    pub is_listed_by: Assumed,
}

/// A resource whose arguments are evaluated. Its claims wait until all resources have shown where their provider works.
pub struct Evaluated {
    pub wanted: Wanted,
    index: usize,
    provider: &'static dyn Provider,
    granting: &'static GrantingType,
    /// The JSON of each argument that is no list.
    arguments: BTreeMap<String, String>,
    lists: BTreeMap<&'static str, Value>,
    defaults: BTreeMap<&'static str, String>,
    pub place: std::rc::Rc<Place>,
    pub clue: Option<Clue>,
}

impl Evaluator<'_> {
    pub(super) fn assumed(&self, marks: &Marks) -> Assumed {
        let names = marks.inputs().iter().filter_map(|id| match &self.inputs[*id] {
            Input::Assumed(name) => Some(name.to_string()),
            Input::Passed { .. } => None,
        });
        names.collect()
    }

    /// None if it turns out to grant nothing. `existence` has the marks of what decides that it exists.
    pub(super) fn evaluated(&mut self, index: usize, existence: &Marks) -> Option<Evaluated> {
        let resource = self.resources[index].clone();
        let (block, env, r#type) = (&resource.declared.block, &resource.env, resource.r#type());
        let provider = self.clouds.provider_of(r#type)?;
        let granting = provider.granting_type(r#type)?;
        let (mut values, mut lists, mut writings) = (BTreeMap::new(), BTreeMap::new(), BTreeMap::new());
        for name in names_set(block) {
            if let Some((list, _)) = granting.lists.iter().find(|(list, _)| *list == name) {
                let value = self.argument(block, name, env, provider);
                writings.insert(name.to_owned(), self.writing(&value, block.argument(name).is_none()));
                lists.insert(*list, value);
            } else if !granting.is_incidental(name) {
                values.insert(name, self.argument(block, name, env, provider));
            }
        }
        for name in provider.attributes_needed(r#type) {
            let value = self.attribute(index, &(*name).into());
            values.insert(name, value.unwrap_or_else(|stop| env.unknown(block.line, stop)));
        }
        let place = self.place(index, provider);
        let inherited = provider.inherited_arguments().iter().filter(|(argument, from)| argument == from);
        let inherited = inherited.filter(|(argument, _)| values.get(argument).is_none_or(Value::is_null));
        let defaults: Vec<_> = inherited.map(|(_, name)| (*name, self.provider_value(index, name, provider))).collect();
        let each: Vec<_> =
            values.values().chain(defaults.iter().map(|(_, value)| value)).map(Value::all_marks).collect();
        let naming: Marks = each.iter().chain([&place.marks]).collect();
        let listing: Vec<_> = lists.values().map(Value::all_marks).collect();
        let unknown = values.iter().find(|(_, value)| open::first_unknown(value).is_some());
        let doubt = unknown.or(values.iter().find(|(_, value)| !value.is_known()));
        let mut wanted = Wanted {
            address: Address::new(&resource.address),
            location: resource.declared.location(),
            claims: Vec::new(),
            doubt: doubt.map(|(name, value)| self.doubt(index, name, value)),
            absence: None,
            unread_override: None,
            exists_if: self.assumed(existence),
            is_named_by: self.assumed(&naming),
            lists: writings,
            excuse: None,
            sensitive: values.values().chain(lists.values()).flat_map(|value| sensitive_texts(value, false)).collect(),
            arguments: BTreeMap::new(),
            inputs: listing.iter().chain([&naming, existence]).collect::<Marks>().inputs().to_vec(),
        };
        lists.retain(|_, value| !value.is_null());
        values.retain(|_, value| !value.is_null());
        if self.given.recorded.is_plan {
            let all = values
                .iter()
                .chain(&lists)
                .filter(|(_, value)| value.as_open().is_none() && open::first_unknown(value).is_none());
            wanted.arguments = all.map(|(name, value)| ((*name).to_owned(), self.json(value))).collect();
        }
        let arguments = values.iter().map(|(name, value)| ((*name).to_owned(), self.json(value))).collect();
        let defaults = defaults.iter().map(|(name, value)| (*name, self.text(value))).collect();
        let mut evaluated =
            Evaluated { wanted, index, provider, granting, arguments, lists, defaults, place, clue: None };
        let json = object(&evaluated.arguments);
        let attributes = Attributes {
            r#type,
            json: &json,
            provider: "",
            defaults: &Defaults::new(),
            identity: "",
            whereabouts: &Whereabouts::UNKNOWN,
        };
        evaluated.clue = provider.clue(&attributes, false);
        provider.grants_something(r#type, &json).then_some(evaluated)
    }

    fn doubt(&self, index: usize, name: &str, value: &Value) -> String {
        let resource = &self.resources[index];
        let line = resource.declared.block.argument(name).map_or(resource.declared.block.line, |own| own.line);
        why_unknown(value, Stop::Open, name, &resource.env, line).to_string()
    }

    fn writing(&self, value: &Value, is_blocks: bool) -> (Writing, Assumed) {
        let is_set = value.width() > 0 || value.text_with_symbols().is_ok_and(|text| text.contains("Statement"));
        let writing = match value.as_open() {
            _ if value.is_null() => Writing::LeftOut,
            Some(open) if open.may_be_null => Writing::Unknown,
            // What a plan's expression refers to may be only the condition of `a ? b : null`.
            _ if self.given.is_from_references && value.marks.is_loose && value.is_known() && !is_set => {
                Writing::Unknown
            }
            _ => Writing::Written,
        };
        // A pipeline may well pass a list in place of a null or of no blocks, and hardly ever a null in place of a list.
        let can_turn = value.marks.is_switched || writing == Writing::LeftOut || (is_blocks && value.width() == 0);
        (writing, if can_turn { self.assumed(&value.marks) } else { Assumed::new() })
    }

    fn text(&mut self, value: &Value) -> String {
        value.text_with_symbols().map(|text| text.to_string()).unwrap_or_else(|_| {
            self.unknown_count += 1;
            symbol::unknown(self.unknown_count)
        })
    }

    /// A provider's schema has a text wherever code can give an id as a number.
    fn json(&mut self, value: &Value) -> String {
        match &value.kind {
            Kind::Number(_) => json::quoted(&self.text(value)),
            Kind::Items(_, items) => format!(
                "[{}]",
                Vec::from_iter(items.all.iter().filter(|item| !item.is_null()).map(|item| self.json(item))).join(",")
            ),
            _ => json::encode_with(value, &mut |open| Ok(json::quoted(&self.text(open)))).unwrap_or("null".into()),
        }
    }

    /// `whereabouts` are those of its provider's configuration.
    pub(super) fn with_claims(&mut self, evaluated: Evaluated, whereabouts: &Whereabouts) -> Wanted {
        let is_open = |list: &Value| match &list.kind {
            Kind::Pattern(text) => serde_json::from_str::<IgnoredAny>(text).is_err(),
            _ => list.as_open().is_some(),
        };
        // A symbol deep in a list can stand where the provider needs another list.
        let claims = self
            .claims(&evaluated, whereabouts, &is_open)
            .or_else(|_| self.claims(&evaluated, whereabouts, &|list| !list.is_known()));
        let Evaluated { mut wanted, .. } = evaluated;
        match claims {
            Ok(claims) => wanted.claims = claims,
            Err(fault) => {
                let Location { file, line } = &wanted.location;
                wanted.doubt = wanted.doubt.or(Some(format!("{file}:{line}: it {fault}")));
            }
        }
        wanted
    }

    fn claims(
        &mut self,
        evaluated: &Evaluated,
        whereabouts: &Whereabouts,
        is_open: &dyn Fn(&Value) -> bool,
    ) -> Result<Vec<WantedClaim>, &'static str> {
        let Evaluated { index, provider, granting, lists, .. } = evaluated;
        let mut arguments = evaluated.arguments.clone();
        for (list, empty) in granting.lists {
            let Some(value) = lists.get(list) else { continue };
            let known_part =
                || Value::tuple(value.children().filter(|item| item.is_known() || item.depth() == 0).cloned());
            let json = match (is_open(value), *empty) {
                (false, _) => self.json(value),
                (true, "[]") => self.json(&known_part()),
                (true, empty) => empty.to_owned(),
            };
            arguments.insert((*list).to_owned(), json);
        }
        let (name, _) = self.provider_name(*index);
        let (family, alias) = name.split_at(name.find('.').unwrap_or(name.len()));
        let resource = self.resources[*index].clone();
        let attributes = Attributes {
            r#type: resource.r#type(),
            json: &object(&arguments),
            provider: &format!("provider[\"HOST/{family}\"]{alias}"),
            defaults: &evaluated.defaults.iter().map(|(name, value)| (*name, value.as_str())).collect(),
            identity: "",
            whereabouts,
        };
        let claims = provider.claims(&evaluated.wanted.address, &attributes)?;
        claims.iter().try_for_each(|(_, claim)| check_size(claim))?;
        let each = claims.into_iter().map(|(scope, mut claim)| {
            let is_its_own =
                |list: &str| !granting.is_object || claim.behaviour().lists().iter().any(|own| own == list);
            let own: Vec<_> = lists.iter().filter(|(list, _)| is_its_own(list)).collect();
            for (_, list) in own.iter().filter(|(_, list)| is_open(list)) {
                let whole = if list.depth() > 0 {
                    open::derived("list", std::slice::from_ref(list), false)
                } else {
                    Value::clone(list)
                };
                claim.add_stand_in(&self.text(&whole));
            }
            let marks: Vec<_> = own.iter().map(|(_, list)| list.all_marks()).collect();
            let doubt =
                own.iter().find(|(_, list)| !list.is_known()).map(|(name, list)| self.doubt(*index, name, list));
            WantedClaim {
                scope,
                claim,
                has_list: !own.is_empty(),
                doubt,
                is_listed_by: self.assumed(&marks.iter().collect()),
            }
        });
        Ok(each.collect())
    }
}

fn object(arguments: &BTreeMap<String, String>) -> String {
    let entries: Vec<_> = arguments.iter().map(|(name, json)| format!("{}:{json}", json::quoted(name))).collect();
    format!("{{{}}}", entries.join(","))
}

fn sensitive_texts(value: &Value, is_inside_one: bool) -> Vec<String> {
    let is_sensitive = is_inside_one || value.marks.is_sensitive;
    match &value.kind {
        _ if !is_sensitive && !value.all_marks().is_sensitive => Vec::new(),
        Kind::Text(text) | Kind::Pattern(text) => crate::terraform::with_its_grants(text.to_string()),
        _ => value.children().flat_map(|child| sensitive_texts(child, is_sensitive)).collect(),
    }
}
