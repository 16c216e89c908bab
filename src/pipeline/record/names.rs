//! Storing the names of members that are ids. A state's name comes before the directory's.

use std::time::Duration;

use crate::model::{Lookup, Member, MemberName, Principal, Time};
use crate::store::member_name::{self, Known};
use crate::store::{Db, Result, scope};

/// A principal that was made a moment ago is absent from the directory too. One that it never knew gets this long.
const TIME_TO_APPEAR: Duration = Duration::from_hours(1);

pub async fn record_state_names(db: &mut Db, names: &[(Member, MemberName)]) -> Result<()> {
    let named = |known: Known, name: &MemberName| Known {
        principal: Principal { name: name.clone(), ..known.principal },
        is_from_state: true,
        ..known
    };
    update(db, names, named).await
}

pub async fn record_lookups(db: &mut Db, lookups: &[(Member, Lookup)], at: Time) -> Result<()> {
    update(db, lookups, |known, lookup| after(known, lookup, at)).await
}

fn after(known: Known, lookup: &Lookup, at: Time) -> Known {
    match lookup {
        Lookup::Found(name) => {
            let name = if known.is_from_state { known.principal.name } else { name.clone() };
            Known { principal: Principal { name, is_deleted: false }, was_found: true, absent_since: None, ..known }
        }
        Lookup::AbsentAlone | Lookup::AbsentWithAll if !known.was_found => known,
        Lookup::Absent | Lookup::AbsentAlone | Lookup::AbsentWithAll => {
            let since = known.absent_since.unwrap_or(at);
            let is_deleted = (known.was_found && *lookup != Lookup::AbsentWithAll) || since + TIME_TO_APPEAR <= at;
            Known { principal: Principal { is_deleted, ..known.principal }, absent_since: Some(since), ..known }
        }
    }
}

async fn update<T>(db: &mut Db, news: &[(Member, T)], change: impl Fn(Known, &T) -> Known) -> Result<()> {
    let (mut is_renamed, mut is_deleted_or_back) = (false, false);
    for (member, new) in news {
        let before = member_name::get(db, member).await?;
        let after = change(before.clone(), new);
        is_renamed |= after.principal.name != before.principal.name;
        is_deleted_or_back |= after.principal.is_deleted != before.principal.is_deleted;
        if after != before {
            member_name::set(db, member, &after).await?;
        }
    }
    match (is_deleted_or_back, is_renamed) {
        (true, _) => scope::mark_all_dirty(db).await,
        (false, true) => scope::mark_dirty_with_findings(db).await,
        (false, false) => Ok(()),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn one_that_the_directory_never_knew_is_deleted_only_after_a_wait_and_beside_others_that_it_knows() {
        let start = Time::default();
        for (lookup, minutes, is_deleted) in
            [(Lookup::Absent, 59, false), (Lookup::Absent, 60, true), (Lookup::AbsentWithAll, 600, false)]
        {
            let first = after(Known::default(), &lookup, start);
            assert_eq!(after(first, &lookup, start + Duration::from_mins(minutes)).principal.is_deleted, is_deleted);
        }
    }
}
