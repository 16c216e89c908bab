//! Whom a plan's losses really hit: how large a group is, and who keeps a role in another way.

use std::sync::Arc;

use futures_util::future::join_all;

use super::Readings;
use crate::cloud::{Readers, cloud_of};
use crate::model::{Cause, Grant, Scope, Via};
use crate::pipeline::{Mode, Pipeline};
use crate::query::{DEEPEST, Report, Surroundings};
use crate::store::{Db, Result, member_name};

/// A check that keeps no history reads at most this many groups and folders itself.
const MOST_READS: usize = 200;

impl Pipeline {
    pub(super) async fn tell_who_is_hit(&self, db: &mut Db, report: &mut Report, readings: &Readings) -> Result<()> {
        let loses = report.access.iter().flat_map(|access| &access.loses);
        let lost: Vec<(Scope, Grant)> = loses.map(|own| (own.scope.clone(), own.grant.clone())).collect();
        if lost.is_empty() && report.findings.is_empty() {
            return Ok(());
        }
        let mut names = member_name::names(db).await?;
        readings.values().flatten().for_each(|reading| reading.add_names_to(&mut names));
        let of_deleted_roles = report.findings.iter().filter(|finding| finding.cause == Some(Cause::RoleDeleted));
        let grants = of_deleted_roles.flat_map(|finding| &finding.grants);
        names.custom_roles.extend(grants.map(|shown| (shown.grant.role.clone(), true)));
        let mut surroundings = Surroundings::at(self.now(), Arc::new(names)).without(lost);
        readings.values().flatten().for_each(|reading| surroundings.learn(reading));
        // A daemon has read them all by its schedule.
        let readers = self.readers.as_deref().filter(|_| self.mode == Mode::Once && self.config.effective);
        let mut reads_left = MOST_READS;
        for _ in 0..2 * DEEPEST {
            for finding in &mut report.findings {
                surroundings.tell_who_is_hit(db, finding).await?;
            }
            for loss in report.access.iter_mut().flat_map(|access| &mut access.loses) {
                loss.hit = surroundings.hit(db, &loss.scope, &loss.grant, &[]).await?;
            }
            let Some(readers) = readers else { break };
            if !read_the_unknown(readers, &mut surroundings, &mut reads_left).await {
                break;
            }
        }
        forget_doubtful_ways(report);
        Ok(())
    }
}

/// A resource that is not followed may be the very membership through which a role would still be held.
fn forget_doubtful_ways(report: &mut Report) {
    let Some(access) = report.access.as_mut().filter(|access| !access.not_followed.is_empty()) else { return };
    let in_findings = report.findings.iter_mut().flat_map(|finding| &mut finding.grants).map(|shown| &mut shown.hit);
    for hit in access.loses.iter_mut().map(|loss| &mut loss.hit).chain(in_findings) {
        hit.still_holds.retain(|way| way.iter().all(|step| matches!(step, Via::Scope { .. })));
    }
}

/// Says whether there was anything to read. What cannot be read stays unknown.
async fn read_the_unknown(readers: &Readers, surroundings: &mut Surroundings, reads_left: &mut usize) -> bool {
    let (mut unread, mut unplaced) = surroundings.take_unknown();
    unplaced.retain(|scope| cloud_of(scope).is_placed_by_asking(scope, true));
    for scopes in [&mut unread, &mut unplaced] {
        scopes.truncate(*reads_left);
        *reads_left -= scopes.len();
    }
    for reading in join_all(unread.iter().map(|scope| readers.read(scope))).await.iter().flatten() {
        surroundings.learn(reading);
    }
    let asks = unplaced.iter().map(async |scope| readers.of(scope)?.ancestry(scope).await);
    for (scope, parents) in join_all(asks).await.into_iter().flatten().flatten() {
        surroundings.place(scope, parents);
    }
    !unread.is_empty() || !unplaced.is_empty()
}
