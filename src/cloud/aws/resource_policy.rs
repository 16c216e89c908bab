//! The scope of a resource's policy: the resource's ARN, however the policy's own resource names it.

use super::names::{Arn, bucket_scope, is_plain, partition_in, partition_of_region};
use super::types::Service;
use crate::model::{Home, Scope, Whereabouts, symbol};
use crate::terraform::Fields;

pub fn scope(service: Service, fields: &Fields, whereabouts: &Whereabouts) -> Result<Scope, &'static str> {
    const UNNAMED: &str = "does not say what it grants access to";
    let by_arn = ["arn", "secret_arn", "key_id", "bucket"].into_iter().find_map(|name| Arn::parse(fields.text(name)?));
    // A directory bucket has an ARN of another service, and its policy names it as any bucket's does.
    if let Some(arn) = by_arn.filter(|arn| arn.service != "s3express") {
        let partition = if symbol::is_in(arn.partition) { partition_in(whereabouts) } else { arn.partition };
        return Ok(Arn { partition, ..arn }.scope());
    }
    let region = || whereabouts.region.as_deref().ok_or("is in a region that nothing tells");
    // A symbol can stand for a whole ARN or URL.
    let by_symbol = |service, names: &[&str]| {
        let resource = names.iter().find_map(|name| fields.text(name)).filter(|text| symbol::is_in(text))?;
        Some(Arn { partition: partition_in(whereabouts), service, region: "", account: resource, resource }.scope())
    };
    Ok(match service {
        Service::S3 => bucket_scope(partition_in(whereabouts), fields.text("bucket").ok_or(UNNAMED)?),
        Service::Sqs => {
            let by_url = fields.text("queue_url").and_then(|url| queue(url, whereabouts));
            by_url.or_else(|| by_symbol("sqs", &["queue_url"])).ok_or(UNNAMED)?
        }
        Service::Kms => {
            Arn::scope_in(whereabouts, "kms", region()?, &format!("key/{}", fields.text("key_id").ok_or(UNNAMED)?))
        }
        Service::Ecr => {
            let home = fields.text("registry_id").map(Home::new).or(whereabouts.home.clone());
            let repository = format!("repository/{}", fields.text("repository").ok_or(UNNAMED)?);
            Arn::scope_in(&Whereabouts { home, ..whereabouts.clone() }, "ecr", region()?, &repository)
        }
        Service::Sns => by_symbol("sns", &["arn"]).ok_or(UNNAMED)?,
        Service::SecretsManager => by_symbol("secretsmanager", &["secret_arn", "arn"]).ok_or(UNNAMED)?,
    })
}

/// From `https://sqs.REGION.amazonaws.com/ACCOUNT/NAME`, or the older `REGION.queue.amazonaws.com`.
fn queue(url: &str, whereabouts: &Whereabouts) -> Option<Scope> {
    let (host, path) = url.split_once("://")?.1.split_once('/')?;
    let (account, resource) = path.trim_matches('/').split_once('/')?;
    let region = host.strip_prefix("sqs.").map(|rest| rest.split(".amazonaws").next().unwrap_or(rest));
    let region = region.filter(|region| is_plain(region) || symbol::is_in(region));
    let region = region.or(host.split_once(".queue.").map(|(region, _)| region)).or(whereabouts.region.as_deref())?;
    Some(Arn { partition: partition_of_region(region), service: "sqs", region, account, resource }.scope())
}
