//! Format 11 has two findings for one edit of a document. A mute on either holds for the one that stands for both.

use std::collections::BTreeSet;

use sqlx::query_scalar;

use crate::detect::Key;
use crate::model::{Cause, Finding, Kind, Member, Role};
use crate::store::{Db, Result, finding, mute};

pub const ONE_FINDING_SINCE: i64 = 15;

fn slots(finding: &Finding) -> Option<BTreeSet<(&Role, &Member)>> {
    let is_of_an_edit = matches!(
        (finding.kind, finding.cause),
        (Kind::Missing | Kind::Unexpected, None) | (Kind::Unmanaged, Some(Cause::Appeared))
    );
    is_of_an_edit.then(|| finding.grants.iter().map(|shown| shown.grant.slot()).collect())?
}

pub async fn carry_over(db: &mut Db) -> Result<()> {
    let sql = "SELECT DISTINCT subject FROM finding JOIN mute ON mute.finding = finding.id";
    for subject in query_scalar::<_, String>(sql).fetch_all(&mut *db).await? {
        let all = Vec::from_iter(finding::standing_about(db, &subject).await?.into_iter().map(|record| record.finding));
        for muted in &all {
            let Some((own, mute)) = slots(muted).zip(mute::get(db, &muted.id).await?) else { continue };
            let halves = all.iter().filter(|other| slots(other).is_some_and(|theirs| theirs.is_subset(&own)));
            let live = all.iter().flat_map(|other| &other.grants).filter(|shown| shown.present == Some(true));
            // The finding that is left may also be of a kind that neither was.
            let new =
                live.filter(|shown| shown.grant.slot().is_some_and(|slot| own.contains(&slot))).flat_map(|shown| {
                    let keys = [Key::role(Kind::DeletedPrincipal, &shown.grant), Key::Appeared(shown.grant.clone())];
                    keys.map(|key| key.id(&shown.scope, 0))
                });
            for id in Vec::from_iter(halves.map(|half| half.id.clone()).chain(new)) {
                if mute::get(db, &id).await?.is_none() {
                    mute::set(db, &id, &mute).await?;
                }
            }
        }
    }
    Ok(())
}
