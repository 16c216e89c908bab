//! Which account a resource lies in, where it need not name that itself. Two accounts are never taken for one.

use std::collections::{BTreeMap, BTreeSet};

use super::StateSnapshot;
use super::instance::CloudInstance;
use crate::model::{
    Claim, Clouds, Clue, Home, Homeless, NotChecked, Plan, Scope, StateName, Weight, Whereabouts, symbol,
};

const UNTOLD: &str = "nothing tells which account it is in; name the account in its [[state]]";
const SEVERAL: &str = "several configurations of its provider do not show their accounts; an apply with a newer provider, \
                       or a data source of the caller's identity for each, would";

/// The clues of a state or a plan, by the configuration of the provider.
#[derive(Default)]
pub struct Clues<'a> {
    each: BTreeMap<&'a str, BTreeSet<Clue>>,
    /// The configurations of the resources that need a home.
    in_need: BTreeSet<&'a str>,
    /// One resource's account then says nothing of another's.
    are_mixed: bool,
    /// The same goes for each of these configurations, which has several instances.
    repeated: BTreeSet<&'a str>,
}

/// Where each configuration of a provider works.
#[derive(Default)]
pub struct Homes<'a> {
    each: BTreeMap<&'a str, Whereabouts>,
    pub shown: BTreeSet<Home>,
}

impl<'a> Clues<'a> {
    /// For a file that does not tell one configuration from another.
    pub fn of_any_provider() -> Self {
        Self { are_mixed: true, ..Self::default() }
    }

    pub fn add(&mut self, configuration: &'a str, resource: CloudInstance, is_data_source: bool) {
        let Some(clue) = resource.clue(resource.instance.json(), is_data_source) else { return };
        if !is_data_source && resource.granting_type().is_some() {
            self.in_need.insert(configuration);
        }
        self.add_clue(configuration, clue);
    }

    pub fn add_repeated(&mut self, configuration: &'a str) {
        self.repeated.insert(configuration);
    }

    pub fn add_clue(&mut self, configuration: &'a str, clue: Clue) {
        self.each.entry(configuration).or_default().insert(clue);
    }

    pub fn settle(self) -> Homes<'a> {
        let mut each: BTreeMap<_, _> = self.each.iter().map(|(name, clues)| (*name, Whereabouts::of(clues))).collect();
        let is_homeless = |name: &&&str| each.get(**name).is_none_or(|own| own.home.is_none());
        if self.in_need.iter().filter(is_homeless).count() > 1 {
            each.values_mut().for_each(|whereabouts| whereabouts.homeless = Homeless::OneOfSeveral);
        }
        let certain = self.each.values().flatten().filter(|clue| clue.weight == Weight::Certain);
        let shown = certain.map(|clue| &clue.shows).chain(each.values()).filter_map(|own| own.home.clone()).collect();
        each.values_mut().filter(|_| self.are_mixed).for_each(|whereabouts| whereabouts.home = None);
        for configuration in self.repeated {
            let realm = each.remove(configuration).and_then(|own| own.realm);
            each.insert(configuration, Whereabouts { realm, homeless: Homeless::OneOfSeveral, ..Whereabouts::UNKNOWN });
        }
        Homes { each, shown }
    }
}

impl Homes<'_> {
    pub fn of(&self, configuration: &str) -> &Whereabouts {
        self.each.get(configuration).unwrap_or(&Whereabouts::UNKNOWN)
    }
}

/// What stands in for a home that a state or a plan does not show.
#[derive(Clone, Debug, Default)]
pub struct Fallback {
    /// From its `[[state]]`.
    pub configured: Option<Home>,
    /// That of flapwatch's own credentials, unless a watched state shows another.
    pub own: Option<Home>,
}

impl std::fmt::Display for Fallback {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let [configured, own] = [&self.configured, &self.own].map(|home| home.as_ref().map_or("", Home::as_str));
        write!(f, "{configured}/{own}")
    }
}

impl Fallback {
    /// Gives each claim its home, or lists it as not checked.
    pub fn house_state(&self, snapshot: &mut StateSnapshot, clouds: Clouds) {
        let needs_one =
            |scope: &Scope| clouds.of(scope).homeless(scope).is_some() || clouds.of(scope).is_read_from_home(scope);
        for (_, holding) in snapshot.holdings.iter_mut().filter(|(scope, _)| needs_one(scope)) {
            holding.home = holding.home.take().or(self.configured.as_ref().map(Home::without_realm));
        }
        let waiting: Vec<_> = snapshot.claims.extract_if(.., |scope, _| needs_one(scope)).collect();
        for (scope, claims) in waiting {
            for claim in claims {
                match self.house(scope.clone(), claim, clouds) {
                    Ok((scope, claim)) => snapshot.claims.entry(scope).or_default().push(claim),
                    Err(note) => snapshot.not_checked.push(note),
                }
            }
        }
    }

    /// The resources of one configuration share an account even if nothing names it, so a symbol stands for that.
    pub fn house_plan(&self, plan: &mut Plan, state: &StateName, clouds: Clouds) {
        plan.steps.retain_mut(|step| {
            let mut note = None;
            for (scope, claim) in step.before.iter_mut().chain(&mut step.after) {
                match (self.house(scope.clone(), claim.clone(), clouds), &step.configuration) {
                    (Ok(housed), _) => (*scope, *claim) = housed,
                    (Err(untold), Some(configuration)) => {
                        let account = symbol::written(&format!("provider.{configuration} in {state}"));
                        (*scope, note) = (clouds.of(scope).without_alias(scope, &account), Some(untold));
                    }
                    (Err(untold), None) => {
                        plan.not_checked.push(untold);
                        return false;
                    }
                }
            }
            plan.not_checked.extend(note);
            true
        });
    }

    fn house(&self, scope: Scope, claim: Claim, clouds: Clouds) -> Result<(Scope, Claim), NotChecked> {
        let cloud = clouds.of(&scope);
        let untold = |why| NotChecked::new(claim.address.block().as_str(), 1, why);
        let (home, is_home_assumed) = match (cloud.homeless(&scope), &self.configured, &self.own) {
            (None, configured, _) if cloud.is_read_from_home(&scope) => {
                return Ok((
                    scope,
                    Claim { home: claim.home.clone().or(configured.as_ref().map(Home::without_realm)), ..claim },
                ));
            }
            (None, ..) => return Ok((scope, claim)),
            (Some(Homeless::OneOfSeveral), ..) => return Err(untold(SEVERAL)),
            (_, Some(configured), _) => (configured, false),
            (Some(Homeless::Unknown), _, Some(own)) => (own, true),
            _ => return Err(untold(UNTOLD)),
        };
        Ok((cloud.without_alias(&scope, home.as_str()), Claim { is_home_assumed, ..claim }))
    }
}
