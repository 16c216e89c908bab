//! The clouds. Each is one folder behind a pure [`Cloud`] and an async [`Reader`], and this file is the only other
//! place that lists them. Nothing here writes to a cloud.

pub mod aws;
pub mod azure;
pub mod google;
mod permissions;
mod reader;
mod readers;
mod unfollowed;

use serde::Deserialize;

pub use reader::{Access, Ancestry, Diagnosis, DiscoveredScope, LogId, Reader, Reading, Table};
pub use readers::Readers;

use crate::model::{Cloud, Clouds, Health, Member, MemberName, OptionalRead, Scope, SourceId, SourceType, symbol};

pub static CLOUDS: Clouds = Clouds(&[&google::GoogleCloud, &azure::AzureCloud, &aws::AwsCloud]);

/// Follows the commands that `doctor` prints.
pub const ABOUT_THE_IDENTITY: &str = "$FLAPWATCH is the identity that flapwatch runs as; for Google, with its type: serviceAccount:NAME@…; for AWS, its role's name";

/// Each cloud's table of the config.
#[derive(Clone, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Tables {
    pub gcp: google::Config,
    pub azure: azure::Config,
    pub aws: aws::Config,
}

impl Tables {
    pub const NAMES: &[&str] = &["gcp", "azure", "aws"];

    pub fn all(&self) -> Vec<&dyn Table> {
        vec![&self.gcp, &self.azure, &self.aws]
    }
}

pub fn cloud_of(scope: &Scope) -> &'static dyn Cloud {
    CLOUDS.of(scope)
}

/// The scope to read in order to learn this one's policy; None where there is no live reader.
pub fn reader_of(scope: &Scope) -> Option<Scope> {
    cloud_of(scope).reader_of(scope).filter(|_| !symbol::is_in(scope.as_str()))
}

/// Of each kind of thing that a reader has had to ask for.
const MOST_CACHED: usize = 100_000;

/// A scope's name in a sentence.
pub fn short(scope: &Scope) -> String {
    cloud_of(scope).describe(scope)
}

/// A member's name in a sentence.
pub fn short_member(scope: &Scope, member: &Member, who: &MemberName) -> String {
    who.label(cloud_of(scope).short_member(member))
}

/// For a failing source that is only a gap, as it is an optional read that has never succeeded, and
/// that the config does not ask for.
pub fn untried_read(id: &SourceId, health: &Health) -> Option<OptionalRead> {
    let reader = (id.r#type == SourceType::Scope && health.last_success.is_none() && !health.is_listed)
        .then(|| Scope::from_canonical(&id.name))?;
    cloud_of(&reader).optional_read(&reader).or_else(|| health.is_only_held.then(OptionalRead::of_held_objects))
}
