//! One resource instance, whichever file it came from.

use serde_json::value::RawValue;

use super::address::{Key, address};
use super::unfollowed;
use crate::model::{
    Address, Attributes, Claim, Clouds, Clue, Defaults, GrantingType, Identifier, NotChecked, Provider, Scope, Site,
    Whereabouts,
};

/// Several times what the clouds take. A report repeats these texts for each member, so the sum has a limit too.
const LONGEST_GRANT: usize = 64 << 10;
const LARGEST_CLAIM: usize = 24 << 20;

pub static NO_DEFAULTS: Defaults = Defaults::new();

#[derive(Clone, Copy)]
pub struct Instance<'a> {
    /// Empty at the root.
    pub module: &'a str,
    pub r#type: &'a str,
    pub name: &'a str,
    pub key: Option<&'a Key>,
    pub deposed: bool,
    /// As a state spells it, with the alias after the bracket.
    pub provider: &'a str,
    pub attributes: Option<&'a RawValue>,
    pub identity: Option<&'a RawValue>,
    /// Which of its attributes are sensitive.
    pub marks: Option<&'a RawValue>,
}

/// An instance of a type that some cloud knows.
#[derive(Clone, Copy)]
pub struct CloudInstance<'a> {
    pub instance: Instance<'a>,
    pub provider: &'static dyn Provider,
    /// Where the configuration of its provider works.
    pub whereabouts: &'a Whereabouts,
}

impl<'a> Instance<'a> {
    pub fn address(&self) -> Address {
        address(self.module, self.r#type, self.name, self.key)
    }

    pub fn json(&self) -> &'a str {
        self.attributes.map_or("", RawValue::get)
    }

    pub fn in_cloud(self, clouds: Clouds) -> Option<CloudInstance<'a>> {
        Some(CloudInstance {
            instance: self,
            provider: clouds.provider_of(self.r#type)?,
            whereabouts: &Whereabouts::UNKNOWN,
        })
    }
}

impl<'a> CloudInstance<'a> {
    /// None if it grants nothing.
    pub fn granting_type(&self) -> Option<&'static GrantingType> {
        let r#type = self.instance.r#type;
        self.provider.granting_type(r#type).filter(|_| self.provider.grants_something(r#type, self.instance.json()))
    }

    /// A plan has two sets of attributes for one instance, so the caller gives them.
    pub fn with(&self, json: &'a str, defaults: &'a Defaults) -> Attributes<'a> {
        let Instance { r#type, provider, identity, .. } = self.instance;
        let identity = identity.map_or("", RawValue::get);
        Attributes { r#type, json, provider, defaults, identity, whereabouts: self.whereabouts }
    }

    pub fn at(self, whereabouts: &'a Whereabouts) -> Self {
        Self { whereabouts, ..self }
    }

    pub fn clue(&self, json: &str, is_data_source: bool) -> Option<Clue> {
        self.provider.clue(&self.with(json, &NO_DEFAULTS), is_data_source)
    }

    /// Whether it makes something other than grants.
    pub fn is_object(&self) -> bool {
        self.granting_type().is_none_or(|r#type| r#type.is_object)
    }

    /// For an instance that grants something.
    pub fn claims(&self, json: &str, defaults: &Defaults) -> Result<Vec<(Scope, Claim)>, &'static str> {
        if json.is_empty() {
            return Err("has no attributes; one apply with a current Terraform rewrites it");
        }
        let address = self.instance.address();
        if !address.is_well_formed() || Identifier::parse(self.instance.name).is_none() {
            return Err("has a name that Terraform would not take");
        }
        let whereabouts = self.clue(json, false).map(|own| own.shows).unwrap_or_default().or(self.whereabouts);
        let mut claims = self.provider.claims(&address, &self.at(&whereabouts).with(json, defaults))?;
        claims.iter().try_for_each(|(_, claim)| check_size(claim))?;
        for (_, claim) in claims.iter_mut().filter(|_| self.instance.deposed) {
            (claim.deposed, claim.territory) = (true, None);
        }
        Ok(claims)
    }

    /// For an object that is watched for its own sake.
    pub fn holding(&self) -> Option<(Scope, Claim)> {
        let json = Some(self.instance.json()).filter(|_| !self.instance.deposed)?;
        let scope = self.provider.watched_object(&self.with(json, &NO_DEFAULTS))?;
        let whereabouts = self.clue(json, false).map(|own| own.shows).unwrap_or_default().or(self.whereabouts);
        let home = self.provider.home_of_object(&self.with(json, &NO_DEFAULTS)).or(whereabouts.home);
        Some((scope, Claim::holding(self.instance.address(), Site { home, region: whereabouts.region })))
    }

    /// What is not seen of it.
    pub fn blind_spots(&self) -> impl Iterator<Item = NotChecked> + use<> {
        let (r#type, json) = (self.instance.r#type, self.instance.json());
        let unfollowed = self.provider.unfollowed(r#type).filter(|when| unfollowed::part(*when, json).is_some());
        let why = "its policies are not read; only what the states show is found";
        let unread = self.provider.unread_family(r#type).map(|family| NotChecked::new(family, 1, why));
        unfollowed.map(|when| unfollowed::note(r#type, when)).into_iter().chain(unread)
    }
}

pub fn check_size(claim: &Claim) -> Result<(), &'static str> {
    let sizes = claim.declares.iter().map(|grant| {
        let condition =
            grant.condition.iter().map(|own| own.title.len() + own.description.len() + own.expression.len());
        grant.role.as_str().len() + grant.member.as_str().len() + condition.sum::<usize>()
    });
    if sizes.clone().any(|size| size > LONGEST_GRANT) {
        return Err("has a grant whose role, member and condition are over the limit of 64 kB");
    }
    if sizes.sum::<usize>() > LARGEST_CLAIM {
        return Err("has grants that together are over the limit of 24 MB");
    }
    Ok(())
}
