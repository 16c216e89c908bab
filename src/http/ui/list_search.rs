//! The findings that the list's form asks for.

use std::collections::BTreeMap;

use strum::VariantNames;

use super::form::Fields;
use crate::clock;
use crate::cloud::CLOUDS;
use crate::http::{Params, Problem};
use crate::model::{Candidate, Filter, Finding, Severity, Status};
use crate::query::{self, Report, Selection, Shelf};
use crate::store::{Db, finding};

/// It stands for every status of a finding that has ended.
pub const ENDED: &str = "ended";

pub struct Search {
    pub fields: Fields,
    shelf: Shelf,
    muted: Option<bool>,
    /// None if there is none.
    filter: Option<Filter>,
    limit: usize,
}

impl Search {
    /// `project` takes any name that the site prints for a scope.
    pub async fn of(db: &mut Db, fields: Fields) -> Result<Self, Problem> {
        let mut rest = fields.clone();
        let own = ["status", "muted", "limit"].into_iter().filter_map(|key| Some((key.to_owned(), rest.take(key)?)));
        let mut own = Params::of(own);
        let shelf = match fields.get("status") {
            Some(ENDED) => Shelf::Ended(None),
            _ => match own.take("status")?.unwrap_or(Status::Open) {
                Status::Open => Shelf::Urgent,
                status if status.has_ended() => Shelf::Ended(Some(status)),
                status => Shelf::BySeverity(status),
            },
        };
        rest.take("project").into_iter().for_each(|name| rest = rest.with("under", &name));
        let filter = Filter::parse(rest.pairs(), CLOUDS).map_err(Problem::bad_request)?;
        let filter = query::resolved(db, filter, query::Period::at(clock::now())).await?;
        let filter = (!rest.pairs().is_empty()).then_some(filter);
        Ok(Self { shelf, muted: own.take("muted")?, limit: own.limit()?, filter, fields })
    }

    fn takes(&self, finding: &Finding) -> bool {
        self.muted.is_none_or(|muted| muted == finding.mute.is_some())
            && self.filter.as_ref().is_none_or(|filter| filter.matches(&Candidate::of(finding, CLOUDS)))
    }

    pub async fn page(&self, db: &mut Db, after: Option<&str>) -> Result<Report, Problem> {
        let cursor =
            after.map(str::parse).transpose().map_err(|why| Problem::bad_request(format!("`after`: {why}")))?;
        let selection = Selection { shelf: self.shelf, takes: &|finding| self.takes(finding) };
        Ok(query::drift(db, &selection, cursor, self.limit, clock::now()).await?)
    }

    pub async fn count(&self, db: &mut Db) -> Result<BTreeMap<Severity, usize>, Problem> {
        self.count_on(db, self.shelf).await
    }

    /// Zero unless it is a search of the open findings.
    pub async fn count_ended(&self, db: &mut Db) -> Result<usize, Problem> {
        match self.filter.is_some() && self.shelf == Shelf::Urgent {
            true => Ok(self.count_on(db, Shelf::Ended(None)).await?.values().sum()),
            false => Ok(0),
        }
    }

    async fn count_on(&self, db: &mut Db, shelf: Shelf) -> Result<BTreeMap<Severity, usize>, Problem> {
        if self.filter.is_some() || self.muted.is_some() {
            return Ok(Selection { shelf, takes: &|finding| self.takes(finding) }.count(db).await?);
        }
        let mut counts = BTreeMap::new();
        for status in Status::VARIANTS.iter().flat_map(|word| word.parse()).filter(|status| shelf.has(*status)) {
            for (severity, count) in finding::count(db, status).await? {
                *counts.entry(severity).or_default() += count;
            }
        }
        Ok(counts)
    }
}
