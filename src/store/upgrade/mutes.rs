//! Format 11 has two findings for one edit of a document. A mute on either holds for the one that takes their place.

use std::collections::HashMap;
use std::ops::Range;

use sqlx::query_scalar;

use crate::detect::Key;
use crate::model::{Cause, Kind};
use crate::store::{Db, Result, finding, mute};

pub const FORMATS: Range<i64> = 11..15;

pub async fn carry_over(db: &mut Db) -> Result<()> {
    let sql = "SELECT DISTINCT subject FROM finding JOIN mute ON mute.finding = finding.id";
    for subject in query_scalar::<_, String>(sql).fetch_all(&mut *db).await? {
        let all = Vec::from_iter(finding::standing_about(db, &subject).await?.into_iter().map(|record| record.finding));
        let live = all.iter().flat_map(|finding| &finding.grants).filter(|shown| shown.present == Some(true));
        let live: HashMap<_, _> = live.filter_map(|shown| Some((shown.grant.slot()?, shown))).collect();
        let halves = all.iter().filter(|finding| {
            matches!(
                (finding.kind, finding.cause),
                (Kind::Missing | Kind::Unexpected, None) | (_, Some(Cause::Appeared))
            )
        });
        for half in halves {
            let Some(mute) = mute::get(db, &half.id).await? else { continue };
            for shown in Vec::from_iter(half.grants.iter().filter_map(|shown| live.get(&shown.grant.slot()?))) {
                let id = Key::Appeared(shown.grant.clone()).id(&shown.scope, 0);
                if mute::get(db, &id).await?.is_none() {
                    mute::set(db, &id, &mute).await?;
                }
            }
        }
    }
    Ok(())
}
