//! Who held what at a time, and which resource claimed it.

use serde::Serialize;

use crate::cloud::short_member;
use crate::model::{Action, Glob, Grant, Member, NotChecked, Resource, Scope, Time};
use crate::store::scope::{self, ScopeRow};
use crate::store::{Db, Result, change, claim_span, role_name, snapshot};

#[derive(Serialize, utoipa::ToSchema)]
pub struct Grants {
    pub at: Time,
    pub grants: Vec<HeldGrant>,
    pub not_checked: Vec<NotChecked>,
}

#[derive(Serialize, utoipa::ToSchema)]
pub struct HeldGrant {
    pub scope: Scope,
    #[serde(flatten)]
    pub grant: Grant,
    pub role_name: Option<String>,
    /// The resources that declared it then.
    pub resources: Vec<Resource>,
}

/// On one scope, or with None on every scope where the member has ever been. A member may lack its type.
pub async fn grants(db: &mut Db, scope: Option<Scope>, member: Option<&str>, at: Time) -> Result<Grants> {
    let scopes = match scope {
        Some(scope) => vec![scope],
        None => snapshot::scopes_mentioning(db, member.unwrap_or_default()).await?,
    };
    let member = member.map(|member| Glob::from(member.to_owned()));
    let mut answer = Grants { at, grants: Vec::new(), not_checked: Vec::new() };
    let names = role_name::all(db).await?;
    for scope in scopes {
        let Some((read_at, mut policy)) = snapshot::at(db, &scope, at).await? else {
            answer.not_checked.push(NotChecked::new(scope.as_str(), 1, "no read from that time or before is kept"));
            continue;
        };
        let is_last_read = snapshot::last_at(db, &scope).await? == Some(read_at);
        if let Some(row) = scope::get(db, &scope).await?.filter(|_| is_last_read) {
            let doubt = doubt(&row, at, read_at);
            answer.not_checked.extend(doubt.map(|why| NotChecked::new(scope.as_str(), 1, &why)));
            if row.live.is_some_and(|live| live.gone && live.read_at <= at) {
                continue;
            }
        }
        // The log tells of changes between reads.
        for change in change::since(db, &scope, read_at).await?.into_iter().filter(|change| change.at <= at) {
            match change.action {
                Action::Added => policy.grants.insert(change.grant),
                Action::Removed => policy.grants.remove(&change.grant),
            };
        }
        let states = claim_span::histories(db, &scope, at).await?;
        let is = |holder: &Member, asked: &Glob| {
            asked.matches(holder.as_str()) || asked.matches(short_member(&scope, holder))
        };
        for grant in
            policy.grants.into_iter().filter(|grant| member.as_ref().is_none_or(|member| is(&grant.member, member)))
        {
            let resources = states.iter().flat_map(|(state, _)| {
                let claims = state.claims_at(at).iter().filter(|claim| claim.declares(&grant));
                claims.map(|claim| Resource { state: state.name.clone(), address: claim.address.clone() })
            });
            answer.grants.push(HeldGrant {
                scope: scope.clone(),
                role_name: names.get(&grant.role).cloned(),
                resources: resources.collect(),
                grant,
            });
        }
    }
    Ok(answer)
}

/// Why a scope's last policy, first read at `since`, may not have held at `at`.
fn doubt(row: &ScopeRow, at: Time, since: Time) -> Option<String> {
    match &row.live {
        _ if !row.watched => Some(format!("it is no longer watched; its grants are those read at {since}")),
        Some(live) if live.gone => Some(format!("it was deleted some time after {since}, and its grants with it")),
        Some(live) if row.failing && live.read_at < at => {
            Some(format!("it cannot be read; its grants are those read at {}", live.read_at))
        }
        _ => None,
    }
}
