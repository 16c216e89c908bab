//! Microsoft Graph: a group's members, and the names behind object ids.

use std::collections::{BTreeSet, HashMap};
use std::sync::Mutex;
use std::time::Duration;

use serde::{Deserialize, Serialize};
use tokio::time::Instant;

use super::client::Azure;
use super::names::{MANAGED_IDENTITY, member};
use super::{Auth, Config, Environment, group};
use crate::clock;
use crate::cloud::Reading;
use crate::cloud::reader::{BRIEF, within_a_groups_limit};
use crate::model::{Lookup, Member, MemberName, Scope};
use crate::net::{self, Failure};
use crate::sync::lock;

pub const FOR_NAMES: &str = "Microsoft Graph gives names with the application permission Directory.Read.All";
const IDS_IN_A_CALL: usize = 1000;
/// For all the names of one read, which waits for them.
const PATIENCE: Duration = Duration::from_secs(10);
const KEEP_NAME: Duration = Duration::from_hours(1);
/// For an id that Graph did not know, and for a failure.
const ASK_AGAIN: Duration = Duration::from_mins(5);

pub struct Graph {
    endpoint: String,
    auth: Auth,
    directory: Directory,
}

impl Graph {
    pub fn new(config: &Config, token: Option<&str>) -> Self {
        let endpoint = Environment::graph_beside(&config.endpoint).to_owned();
        Self { auth: Auth::for_graph(config, &endpoint).or_token(token), endpoint, directory: Directory::default() }
    }
}

/// Graph's answers, each until it is to be asked again.
#[derive(Default)]
struct Directory {
    names: Mutex<HashMap<Member, (Instant, Option<MemberName>)>>,
    failure: Mutex<Option<(Instant, Failure)>>,
}

#[derive(Serialize)]
struct ByIds<'a> {
    ids: &'a [&'a Member],
}

#[derive(Deserialize)]
struct Objects {
    value: Vec<DirectoryObject>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct DirectoryObject {
    id: String,
    #[serde(rename = "@odata.type", default)]
    r#type: String,
    display_name: Option<String>,
    user_principal_name: Option<String>,
    service_principal_type: Option<String>,
}

impl DirectoryObject {
    fn name(&self) -> MemberName {
        let r#type = match (self.r#type.rsplit('.').next().unwrap_or_default(), self.service_principal_type.as_deref())
        {
            (_, Some("ManagedIdentity")) => MANAGED_IDENTITY,
            ("servicePrincipal", _) => "service principal",
            ("", _) => "principal",
            (other, _) => other,
        };
        MemberName::new(self.user_principal_name.as_deref().or(self.display_name.as_deref()), r#type)
    }
}

impl Azure {
    /// Version 1.0 leaves service principals out, and says nothing of it.
    pub async fn read_group(&self, scope: &Scope, id: &str) -> Result<Reading, Failure> {
        let (at, mut url) = (clock::now(), net::url(&self.graph.endpoint, ["beta", "groups", id, "members"])?);
        url.set_query(Some("$select=id&$top=999"));
        let members: Vec<DirectoryObject> = self.list_from(&self.graph.auth, BRIEF, url).await.whole()?;
        within_a_groups_limit(members.len())?;
        Ok(Reading::new(
            at,
            Some(vec![(scope.clone(), members.iter().map(|object| group::grant(&object.id)).collect())]),
        ))
    }

    /// A name is a nicety, so a failure here fails no read.
    pub async fn look_up(&self, ids: &BTreeSet<Member>) -> Result<Vec<(Member, Lookup)>, Failure> {
        let (directory, now) = (&self.graph.directory, Instant::now());
        if let Some((_, failure)) = lock(&directory.failure).as_ref().filter(|(until, _)| now < *until) {
            return Err(failure.clone());
        }
        let is_stale = |id: &&Member| lock(&directory.names).get(id).is_none_or(|(until, _)| *until <= now);
        let asked = tokio::time::timeout(PATIENCE, self.ask_for(ids.iter().filter(is_stale).collect())).await;
        if let Err(failure) = asked.unwrap_or_else(|_| Err(Failure::passing("timed out"))) {
            return Err(lock(&directory.failure).insert((now + ASK_AGAIN, failure.advise(FOR_NAMES))).1.clone());
        }
        let names = lock(&directory.names);
        let name = |id: &Member| names.get(id).and_then(|(_, name)| name.clone());
        let absent = match ids.len() {
            _ if ids.iter().any(|id| name(id).is_some()) => Lookup::Absent,
            ..=2 => Lookup::AbsentAlone,
            _ => Lookup::AbsentWithAll,
        };
        Ok(ids.iter().map(|id| (id.clone(), name(id).map_or(absent.clone(), Lookup::Found))).collect())
    }

    async fn ask_for(&self, ids: Vec<&Member>) -> Result<(), Failure> {
        let url = net::url(&self.graph.endpoint, ["v1.0", "directoryObjects", "getByIds"])?;
        for ids in ids.chunks(IDS_IN_A_CALL) {
            let found: Objects =
                self.call(&self.graph.auth, &url, |client| client.post(url.clone()).json(&ByIds { ids })).await?;
            let (mut names, now) = (lock(&self.graph.directory.names), Instant::now());
            names.extend(ids.iter().map(|id| ((*id).clone(), (now + ASK_AGAIN, None))));
            names.extend(found.value.iter().map(|object| (member(&object.id), (now + KEEP_NAME, Some(object.name())))));
        }
        Ok(())
    }
}
