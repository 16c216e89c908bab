//! Brings a plan's names into the form that the stored claims have.

use std::collections::{BTreeSet, HashMap};

use crate::cloud::{CLOUDS, Readers, cloud_of};
use crate::model::{Home, Homeless, NotChecked, Plan, Renewed, Role, Scope, StateName, Step};
use crate::pipeline::jobs::account::own_home;
use crate::store::{Result, Store, alias, role_name, state};
use crate::terraform::Fallback;

pub async fn resolve_aliases(plan: &mut Plan, store: &Store, readers: Option<&Readers>) -> Result<()> {
    let (mut aliases, mut asked) = (alias::all(&mut *store.read().await?).await?, BTreeSet::new());
    let claims = plan.steps.iter_mut().flat_map(|step| step.before.iter_mut().chain(&mut step.after));
    let parents = plan.renewals.iter_mut().filter_map(|renewal| match &mut renewal.object {
        Renewed::Scope(scope) => Some(scope),
        Renewed::Principal(_) | Renewed::Holder(..) | Renewed::DeletedHolder(..) | Renewed::Role(_) => None,
    });
    let scopes: Vec<_> = claims.map(|(scope, _)| scope).chain(parents).chain(&mut plan.creates).collect();
    for scope in scopes {
        if let Some(alias) = cloud_of(scope).alias_in(&aliases.canonical(scope))
            && let Some(Ok(reader)) = readers.map(|readers| readers.of(scope))
            && asked.insert(alias.to_owned())
            && let Ok(name) = reader.resolve_alias(alias).await
        {
            aliases.learn(alias, name);
        }
        *scope = aliases.canonical(scope);
    }
    Ok(())
}

/// Gives a home to the claims whose account the plan does not tell. `configured` is that of the plan's `[[state]]`.
pub async fn resolve_homes(
    plan: &mut Plan,
    state: &StateName,
    configured: Option<Home>,
    store: &Store,
    readers: Option<&Readers>,
) -> Result<()> {
    let is_homeless = |scope: &Scope| cloud_of(scope).homeless(scope) == Some(Homeless::Unknown);
    let mut fallback = Fallback { configured, own: None };
    if fallback.configured.is_none() && plan.steps.iter().flat_map(Step::scopes).any(is_homeless) {
        let mut shown = state::homes(&mut *store.read().await?).await?.shown;
        shown.extend(plan.homes.iter().cloned());
        fallback.own = own_home(store, readers, &shown).await?;
    }
    fallback.house_plan(plan, state, CLOUDS);
    Ok(())
}

/// Where a role is an id, a plan may know it only by name.
pub async fn resolve_role_names(plan: &mut Plan, store: &Store, readers: Option<&Readers>) -> Result<()> {
    let known = role_name::all(&mut *store.read().await?).await?;
    let mut roles: HashMap<_, _> = known.into_iter().map(|(role, name)| (name.to_lowercase(), Some(role))).collect();
    let claims: Vec<_> = plan.steps.iter_mut().flat_map(|step| step.before.iter_mut().chain(&mut step.after)).collect();
    for (scope, claim) in claims {
        let Some(name) = claim.role_name().map(str::to_lowercase) else { continue };
        let Some(grant) = claim.declares.first_mut().filter(|grant| grant.role == Role::standing_in_for(&name)) else {
            continue;
        };
        if !roles.contains_key(&name)
            && let Some(Ok(reader)) = readers.map(|readers| readers.of(scope))
        {
            roles.insert(name.clone(), reader.role_named(scope, &name).await);
        }
        match roles.get(&name).cloned().flatten() {
            Some(role) => grant.role = role,
            None => {
                let why = "its id is not known, so it is compared with nothing";
                plan.not_checked.push(NotChecked::new(&format!("role {name}"), 1, why));
            }
        }
    }
    Ok(())
}
