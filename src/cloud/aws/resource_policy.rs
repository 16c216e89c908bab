//! The scope of a resource's policy: the resource's ARN, however the policy's own resource names it.

use url::Url;

use super::names::{Arn, bucket_scope, partition_in, partition_of_region};
use super::types::Service;
use crate::model::{Home, Scope, Whereabouts};
use crate::terraform::Fields;

pub fn scope(service: Service, fields: &Fields, whereabouts: &Whereabouts) -> Result<Scope, &'static str> {
    const UNNAMED: &str = "does not say what it grants access to";
    let by_arn = ["arn", "secret_arn", "key_id", "bucket"].into_iter().find_map(|name| Arn::parse(fields.text(name)?));
    if let Some(arn) = by_arn {
        return Ok(arn.scope());
    }
    let region = || whereabouts.region.as_deref().ok_or("is in a region that nothing tells");
    Ok(match service {
        Service::S3 => bucket_scope(partition_in(whereabouts), fields.text("bucket").ok_or(UNNAMED)?),
        Service::Sqs => fields.text("queue_url").and_then(|url| queue(url, whereabouts)).ok_or(UNNAMED)?,
        Service::Kms => {
            Arn::scope_in(whereabouts, "kms", region()?, &format!("key/{}", fields.text("key_id").ok_or(UNNAMED)?))
        }
        Service::Ecr => {
            let home = fields.text("registry_id").map(Home::new).or(whereabouts.home.clone());
            let repository = format!("repository/{}", fields.text("repository").ok_or(UNNAMED)?);
            Arn::scope_in(&Whereabouts { home, ..whereabouts.clone() }, "ecr", region()?, &repository)
        }
        Service::Sns | Service::SecretsManager => return Err(UNNAMED),
    })
}

/// From `https://sqs.REGION.amazonaws.com/ACCOUNT/NAME`, or the older `REGION.queue.amazonaws.com`.
fn queue(url: &str, whereabouts: &Whereabouts) -> Option<Scope> {
    let url = Url::parse(url).ok()?;
    let (account, resource) = url.path().trim_matches('/').split_once('/')?;
    let region = match url.host_str()?.split('.').collect::<Vec<_>>()[..] {
        ["sqs", region, ..] | [region, "queue", ..] => region,
        _ => whereabouts.region.as_deref()?,
    };
    Some(Arn { partition: partition_of_region(region), service: "sqs", region, account, resource }.scope())
}
