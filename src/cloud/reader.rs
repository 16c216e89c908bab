//! What the pipeline asks of a cloud.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;
use std::time::Duration;

use crate::history::LogEntry;
use crate::model::{Adoption, Cloud, Grant, Home, Lookup, Member, Names, Policy, Principal, Role, Scope, Site, Time};
use crate::net::pace::Ledger;
use crate::net::{Failure, Http, Pages};

/// How long a call may take. A log's search is slow.
pub(super) const BRIEF: Duration = Duration::from_secs(15);
pub(super) const SEARCH: Duration = Duration::from_secs(90);

/// A cloud's table of the config. It tells what to watch, even when no cloud is read.
pub trait Table {
    /// `token` takes the place of whatever credentials the environment holds.
    fn reader(&self, http: Http, token: Option<&str>) -> Box<dyn Reader>;

    /// The scopes to watch whether or not a state names them.
    fn listed_scopes(&self) -> Vec<Scope>;

    /// Where discovery starts.
    fn discovery_roots(&self) -> Vec<String> {
        Vec::new()
    }

    /// The scope behind a name that discovery found, unless the table excludes it.
    fn discovered_scope(&self, _name: &str) -> Option<Scope> {
        None
    }

    /// How many reads at once use up about two seconds of its quota, if that is a concern.
    fn reads_at_once(&self) -> Option<usize> {
        None
    }
}

/// Reads one cloud. A policy or a list of scopes is whole or a failure, and never a part.
#[async_trait::async_trait]
pub trait Reader: Send + Sync {
    fn cloud(&self) -> &'static dyn Cloud;

    fn table(&self) -> &dyn Table;

    /// Has its calls booked with the other replicas'. This comes before the first call.
    fn share_quota(&self, ledger: Arc<dyn Ledger>);

    /// `reader` is what [`Cloud::reader_of`] gave. A failure of the kind `Gone` is a cloud's "not found" that it also
    /// gives for a scope out of this identity's sight. That means deleted only for a scope that was read before.
    async fn read(&self, reader: &Scope) -> Result<Reading, Failure>;

    /// The audit log that holds a reader's changes, if there is one and it is wanted. It fails if the cloud must be
    /// asked which that is, and does not tell.
    async fn log_of(&self, reader: &Scope) -> Result<Option<LogId>, Failure>;

    /// For logs of one batch. Each entry stands alone, so those before a failure are kept.
    async fn log_entries(&self, logs: &[LogId], since: Time) -> Pages<(Scope, LogEntry)>;

    /// For one of [`Table::discovery_roots`].
    async fn discover(&self, _root: &str) -> Result<Vec<DiscoveredScope>, Failure> {
        Err(Failure::lasting("this cloud has no discovery"))
    }

    /// The canonical name for what [`Cloud::alias_in`] gave.
    async fn resolve_alias(&self, _alias: &str) -> Result<String, Failure> {
        Err(Failure::lasting("this cloud has no aliases"))
    }

    /// The other way round, for the project that a scope is in. None if the cloud does not tell.
    async fn alias_of_project(&self, _scope: &Scope) -> Option<String> {
        None
    }

    /// For a scope of which [`Cloud::is_placed_by_asking`] holds.
    async fn ancestry(&self, _scope: &Scope) -> Result<Ancestry, Failure> {
        Ok(Vec::new())
    }

    /// For a scope whose read is refused: its policy as `heir` sees it. None if that does not show it for sure.
    async fn read_from_below(&self, _scope: &Scope, _heir: &Scope) -> Option<Reading> {
        None
    }

    /// For a cloud with homes: that of flapwatch's own credentials, if it has any.
    async fn own_home(&self) -> Option<Home> {
        None
    }

    /// Comes before the read of a scope for which [`Cloud::is_read_from_home`] holds.
    fn learn_site(&self, _reader: &Scope, _site: &Site) {}

    /// As `read`, with a site that only a plan claims, and that is therefore not kept.
    async fn read_from(&self, reader: &Scope, _site: &Site) -> Result<Reading, Failure> {
        self.read(reader).await
    }

    /// Where roles are ids, the one that people call by this name.
    async fn role_named(&self, _scope: &Scope, _name: &str) -> Option<Role> {
        None
    }

    /// Where roles are ids: what people call these. Each comes with a scope on which it was granted.
    async fn name_roles(&self, _roles: BTreeMap<Role, Scope>) -> Vec<(Role, String)> {
        Vec::new()
    }

    /// Where members are ids: what the directory says of these. One that it cannot tell of is left out.
    async fn name_members(&self, _ids: &BTreeSet<Member>) -> Vec<(Member, Lookup)> {
        Vec::new()
    }

    /// The resources that take over these grants of one scope. An import must agree with the cloud in much that is no
    /// part of a grant and is not stored, such as letter case and descriptions, so this may read the scope again.
    async fn adoptions(&self, scope: &Scope, grants: &[&Grant]) -> Result<Vec<Adoption>, Failure>;

    /// The command that grants what a failure shows to be missing. `$FLAPWATCH` stands for flapwatch's identity.
    fn remedy(&self, access: Access, failure: &Failure) -> Option<String>;

    /// Tries the calls that flapwatch can do without. `readable` has the readers that `doctor` has just read.
    async fn diagnose(&self, readers: &[&Scope], readable: &[&Scope]) -> Vec<Diagnosis>;
}

/// The answer about one reader: a scope whose read may cover others.
pub struct Reading {
    /// When the attempt that succeeded began.
    pub at: Time,
    /// None when the scope no longer exists. A covered scope that is left out has no grants.
    pub policies: Option<Vec<(Scope, Policy)>>,
    pub role_names: Vec<(Role, String)>,
    /// Where roles are ids: those of them that the customer has written.
    pub custom_roles: Vec<Role>,
    /// What the scope inherits from, if the read tells.
    pub parents: Option<Vec<Scope>>,
    /// Where members are ids: what the directory says of each, or why it could not be asked.
    pub members: Option<Result<Vec<(Member, Lookup)>, Failure>>,
    /// Where just-in-time grants are listed apart from the policy: whether that list could be read.
    pub just_in_time: Option<Result<(), Failure>>,
}

impl Reading {
    pub fn new(at: Time, policies: Option<Vec<(Scope, Policy)>>) -> Self {
        Self {
            at,
            policies,
            role_names: Vec::new(),
            custom_roles: Vec::new(),
            parents: None,
            members: None,
            just_in_time: None,
        }
    }

    /// For a read that is not stored.
    pub fn add_names_to(&self, names: &mut Names) {
        names.roles.extend(self.role_names.iter().cloned());
        for role in &self.custom_roles {
            names.custom_roles.entry(role.clone()).or_default();
        }
        for (member, lookup) in self.members.iter().flatten().flatten() {
            if let Lookup::Found(name) = lookup {
                names
                    .members
                    .entry(member.clone())
                    .or_insert_with(|| Principal { name: name.clone(), is_deleted: false });
            }
        }
    }
}

/// A scope with what it lies in, and the same for as many of the scopes above it as the cloud has told.
pub type Ancestry = Vec<(Scope, Vec<Scope>)>;

/// From a scope and those above it, in that order. The last lies in nothing.
pub fn ancestry_of(chain: &[Scope]) -> Ancestry {
    chain
        .iter()
        .enumerate()
        .map(|(index, scope)| (scope.clone(), Vec::from_iter(chain.get(index + 1).cloned())))
        .collect()
}

#[derive(Clone, PartialEq, Eq, PartialOrd, Ord, serde::Serialize, serde::Deserialize)]
pub struct LogId {
    /// As [`crate::model::Terms`] has it.
    pub cloud: String,
    /// Logs of one cloud and one batch can be asked for in one call.
    pub batch: String,
    /// Its health is kept under this.
    pub name: String,
}

pub struct DiscoveredScope {
    /// What [`Table::discovered_scope`] takes.
    pub name: String,
    /// Another name by which states may know it.
    pub alias: Option<String>,
    /// Its scope, and the one that it lies in.
    pub placement: Option<(Scope, Scope)>,
}

/// Something that flapwatch tried to read.
#[derive(Clone, Copy)]
pub enum Access<'a> {
    Policy(&'a Scope),
    Log(&'a LogId),
    Discovery(&'a str),
    Ancestry(&'a Scope),
}

/// One try by `doctor`.
pub struct Diagnosis {
    pub what: String,
    /// What was found.
    pub result: Result<String, Failure>,
    pub remedy: Option<String>,
}

impl Diagnosis {
    pub fn new(what: String, result: Result<String, Failure>, remedy: impl FnOnce(&Failure) -> Option<String>) -> Self {
        Self { what, remedy: result.as_ref().err().and_then(remedy), result }
    }
}

/// For the direct members that have been listed so far.
pub(super) fn within_a_groups_limit(members: usize) -> Result<(), Failure> {
    const LARGEST: usize = 100_000;
    if members > LARGEST {
        Err(Failure::lasting(format!("it has more than the limit of {LARGEST} members")))
    } else {
        Ok(())
    }
}
