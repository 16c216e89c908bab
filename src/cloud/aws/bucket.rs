//! A bucket's live policy.

use super::Aws;
use super::call::{Answer, global_region};
use super::document::from_aws;
use super::names::{Arn, POLICY, account_scope, partition_of_region, with_document};
use crate::clock;
use crate::cloud::Reading;
use crate::model::{Home, Member, Policy, Role, Scope};
use crate::net::Failure;

impl Aws {
    pub async fn read_bucket(&self, scope: &Scope, bucket: Arn<'_>, home: Option<&Home>) -> Result<Reading, Failure> {
        let (at, member) = (clock::now(), Member::from_canonical(bucket.name()));
        let policy = match self.bucket_policy(scope, bucket, home).await {
            Err(failure) if failure.has_code("NoSuchBucket") => return Ok(Reading::new(at, None)),
            json => {
                json?.iter().map(|json| with_document(Role::new(POLICY), &member, from_aws(json))).collect::<Policy>()
            }
        };
        Ok(Reading::new(at, Some(vec![(scope.clone(), policy)])))
    }

    /// Only the account that owns a bucket may read its policy, and only in the bucket's region. With no
    /// `home`, it is the one that the states have told.
    pub async fn bucket_policy(
        &self,
        scope: &Scope,
        bucket: Arn<'_>,
        home: Option<&Home>,
    ) -> Result<Option<String>, Failure> {
        let home = home.cloned().or_else(|| self.bucket_homes.get(scope));
        let home = home.map(|home| account_scope(bucket.partition, home.as_str()));
        let identity = match home {
            Some(account) => self.identity_in(&account).await?,
            None => None,
        };
        let own = Some(self.session().await.region.as_str()).filter(|own| partition_of_region(own) == bucket.partition);
        for _ in 0..2 {
            let known = self.bucket_regions.get(scope);
            let region = known.as_deref().or(own).unwrap_or(global_region(bucket.partition));
            match self.call(identity.as_deref(), "s3", region).await.get(bucket.resource, "policy").await {
                Ok(Answer::Moved(region)) => self.bucket_regions.insert(scope.clone(), region),
                Ok(Answer::Body(json)) if json.trim_ascii_start().starts_with(b"{") => {
                    return Ok(Some(String::from_utf8_lossy(&json).into_owned()));
                }
                Ok(Answer::Body(_)) => return Err(Failure::lasting("the answer is not a policy")),
                Err(failure) if failure.has_code("NoSuchBucketPolicy") => return Ok(None),
                Err(failure) => return Err(failure),
            }
        }
        Err(Failure::lasting("S3 keeps pointing to another region"))
    }
}
