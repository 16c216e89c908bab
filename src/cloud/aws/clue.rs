//! What shows the account, the partition and the region in which a configuration of the provider works.

use serde::Deserialize;

use super::names::{Arn, is_account_id, is_plain};
use super::types::AwsType;
use crate::model::{Attributes, Clue, Home, Homeless, Weight, Whereabouts};

pub const ARGUMENTS: [&str; 5] =
    ["assume_role.role_arn", "assume_role_with_web_identity.role_arn", "allowed_account_ids", "profile", "region"];

#[derive(Default, Deserialize)]
struct Named<'a> {
    arn: Option<&'a str>,
    policy_arn: Option<&'a str>,
    account_id: Option<&'a str>,
    region: Option<&'a str>,
}

pub fn in_resource(resource: &Attributes, is_data_source: bool) -> Option<Clue> {
    let r#type = resource.r#type;
    // A data source can be about any account's object, and so can these.
    let may_be_anothers = is_data_source || ["_accepter", "_subscription"].iter().any(|end| r#type.ends_with(end));
    if (may_be_anothers && r#type != "aws_caller_identity") || !r#type.starts_with("aws_") {
        return None;
    }
    let [own, identity] =
        [resource.json, resource.identity].map(|json| serde_json::from_str::<Named>(json).unwrap_or_default());
    let arn = own.arn.or(own.policy_arn).and_then(Arn::parse);
    let by_identity = identity.account_id.filter(|id| is_account_id(id));
    let region = own.region.or(identity.region).or(arn.map(|arn| arn.region));
    let shows = Whereabouts {
        home: by_identity.or(arn.map(|arn| arn.account).filter(|id| is_account_id(id))).map(Home::new),
        realm: arn.map(|arn| arn.partition).filter(|partition| is_plain(partition)).map(str::to_owned),
        region: region.filter(|region| !region.is_empty() && is_plain(region)).map(str::to_owned),
        homeless: Homeless::Unknown,
    };
    let is_certain = by_identity.is_some() || arn.is_some_and(|arn| ["iam", "sts"].contains(&arn.service));
    let clue = Clue { weight: if is_certain { Weight::Certain } else { Weight::Likely }, shows };
    (clue.shows != Whereabouts::UNKNOWN || AwsType::of(r#type).is_some()).then_some(clue)
}

pub fn in_argument(argument: &str, value: Option<&str>) -> Clue {
    let shows = if argument == "region" {
        // The value of a variable may be only a part of the region.
        let region = value.filter(|region| is_plain(region) && region.matches('-').count() >= 2);
        Whereabouts { region: region.map(str::to_owned), ..Whereabouts::UNKNOWN }
    } else {
        let arn = value.and_then(Arn::parse);
        Whereabouts {
            home: arn.map(|arn| arn.account).or(value).filter(|id| is_account_id(id)).map(Home::new),
            realm: arn.map(|arn| arn.partition.to_owned()),
            region: None,
            homeless: Homeless::Elsewhere,
        }
    };
    Clue { weight: Weight::Configured, shows }
}
