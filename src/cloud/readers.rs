//! Every cloud's reader, and which one answers for a scope or a log.

use std::collections::BTreeSet;

use super::{LogId, Reader, Reading, Tables};
use crate::model::{Claim, Scope, Site};
use crate::net::{Failure, Http};

pub struct Readers(Vec<Box<dyn Reader>>);

impl Readers {
    /// `token` takes the place of whatever credentials the environment holds.
    pub fn new(tables: &Tables, http: &Http, token: Option<&str>) -> Self {
        let http = http.patient();
        Self(tables.all().into_iter().map(|table| table.reader(http.clone(), token)).collect())
    }

    pub fn all(&self) -> impl Iterator<Item = &dyn Reader> {
        self.0.iter().map(AsRef::as_ref)
    }

    pub fn of(&self, scope: &Scope) -> Result<&dyn Reader, Failure> {
        self.find(|reader| reader.cloud().has_scope(scope))
    }

    pub fn of_log(&self, log: &LogId) -> Result<&dyn Reader, Failure> {
        self.find(|reader| reader.cloud().terms().cloud == log.cloud)
    }

    /// Tells a scope's reader in which account and region its claims put it.
    pub fn learn_site<'a>(&self, scope: &Scope, claims: impl IntoIterator<Item = &'a Claim>) {
        if let Ok(reader) = self.of(scope) {
            reader.learn_site(scope, &Site::of(claims));
        }
    }

    pub async fn read(&self, reader: &Scope) -> Result<Reading, Failure> {
        self.of(reader)?.read(reader).await
    }

    /// With the site that a plan gives it, if any. That is not kept, as a check must change nothing.
    pub async fn read_from(&self, reader: &Scope, site: &Site) -> Result<Reading, Failure> {
        self.of(reader)?.read_from(reader, site).await
    }

    /// A read names those who hold something. This adds those whom the claims name and who have lost it all.
    pub async fn name_declared(&self, scope: &Scope, reading: &mut Reading, claims: Vec<&Claim>) {
        let (Ok(reader), Some(Ok(named))) = (self.of(scope), &mut reading.members) else { return };
        let grants = claims.into_iter().flat_map(|claim| &claim.declares);
        let mut ids: BTreeSet<_> = grants.filter_map(|grant| reader.cloud().principal_id(&grant.member)).collect();
        for (id, _) in named.iter() {
            ids.remove(id);
        }
        if !ids.is_empty() {
            named.extend(reader.name_members(&ids).await);
        }
    }

    pub async fn log_of(&self, reader: &Scope) -> Result<Option<LogId>, Failure> {
        self.of(reader)?.log_of(reader).await
    }

    fn find(&self, is_it: impl Fn(&dyn Reader) -> bool) -> Result<&dyn Reader, Failure> {
        self.all().find(|reader| is_it(*reader)).ok_or_else(|| Failure::lasting("no cloud has it"))
    }
}
