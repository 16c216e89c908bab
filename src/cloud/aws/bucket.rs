//! A bucket's live policy.

use super::Aws;
use super::call::Answer;
use super::document::from_aws;
use super::hosts::global_region;
use super::names::{Arn, POLICY, account_scope, partition_of_region, with_document};
use crate::clock;
use crate::cloud::Reading;
use crate::model::{Member, Policy, Role, Scope, Site};
use crate::net::Failure;

impl Aws {
    pub async fn read_bucket(&self, scope: &Scope, bucket: Arn<'_>, site: Option<&Site>) -> Result<Reading, Failure> {
        let (at, member) = (clock::now(), Member::from_canonical(bucket.name()));
        let policy = match self.bucket_policy(scope, bucket, site).await {
            Err(failure) if failure.has_code("NoSuchBucket") => return Ok(Reading::new(at, None)),
            json => {
                json?.iter().map(|json| with_document(Role::new(POLICY), &member, from_aws(json))).collect::<Policy>()
            }
        };
        Ok(Reading::new(at, Some(vec![(scope.clone(), policy)])))
    }

    /// Only the account that owns a bucket may read its policy, and only in the bucket's region. With no
    /// `site`, they are those that the states have told.
    pub async fn bucket_policy(
        &self,
        scope: &Scope,
        bucket: Arn<'_>,
        site: Option<&Site>,
    ) -> Result<Option<String>, Failure> {
        let (planned, known) = (site.cloned().unwrap_or_default(), self.bucket_sites.get(scope).unwrap_or_default());
        let told = planned.region.or(known.region).filter(|region| partition_of_region(region) == bucket.partition);
        let service = if bucket.is_directory_bucket() { "s3express" } else { "s3" };
        let home = planned.home.or(known.home).map(|home| account_scope(bucket.partition, home.as_str()));
        let identity = match home {
            Some(account) => self.identity_in(&account).await?,
            None => None,
        };
        let own = Some(self.session().await.region.as_str()).filter(|own| partition_of_region(own) == bucket.partition);
        for _ in 0..2 {
            let known = self.bucket_regions.get(scope);
            let region = known.as_deref().or(told.as_deref()).or(own).unwrap_or(global_region(bucket.partition));
            match self.call(identity.as_deref(), service, region).await.get(bucket.resource, "policy").await {
                Ok(Answer::Moved(region)) => self.bucket_regions.insert(scope.clone(), region),
                Ok(Answer::Body(json)) if json.trim_ascii_start().starts_with(b"{") => {
                    return Ok(Some(String::from_utf8_lossy(&json).into_owned()));
                }
                Ok(Answer::Body(_)) => return Err(Failure::lasting("the answer is not a policy")),
                Err(failure) if failure.has_code("NoSuchBucketPolicy") => return Ok(None),
                // No other region points to a directory bucket, so it may well be in one of them.
                Err(failure) if failure.has_code("NoSuchBucket") && bucket.is_directory_bucket() && told.is_none() => {
                    return Err(Failure::lasting(format!("it is not in {region}, and no state tells its region")));
                }
                Err(failure) => return Err(failure),
            }
        }
        Err(Failure::lasting("S3 keeps pointing to another region"))
    }
}
