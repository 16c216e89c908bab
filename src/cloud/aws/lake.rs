//! Lake Formation's administrators. A catalog has one set of settings in each region, and each write replaces it.

use super::names::Arn;
use crate::model::{Address, Behaviour, Claim, ClaimKind, Grant, Home, Member, Role, Scope, Territory, Whereabouts};
use crate::terraform::Fields;

/// Each argument, with the role that its members hold.
const LISTS: [(&str, &str); 2] = [("admins", "lake-admin"), ("read_only_admins", "lake-read-only-admin")];

pub fn is_its_role(role: &Role) -> bool {
    LISTS.iter().any(|(_, own)| *own == role.as_str())
}

pub fn claims(
    address: &Address,
    fields: &Fields,
    whereabouts: &Whereabouts,
) -> Result<(Scope, Vec<Claim>), &'static str> {
    let region = whereabouts.region.as_deref().ok_or("is in a region that nothing tells")?;
    let home = fields.text("catalog_id").map(Home::new).or(whereabouts.home.clone());
    let scope = Arn::scope_in(&Whereabouts { home, ..whereabouts.clone() }, "lakeformation", region, "catalog");
    let claims = LISTS.into_iter().map(|(list, role)| {
        let grant =
            |arn: &String| Grant { role: Role::new(role), condition: None, member: Member::from_canonical(arn) };
        let grants = fields.list(list)?.iter().map(grant).collect();
        let claim =
            Claim::new(address.clone(), ClaimKind::Binding, grants, Some(Territory::Role(Role::new(role), None)));
        Ok(claim.with_behaviour(Behaviour::of_owner(&[list])))
    });
    Ok((scope, claims.collect::<Result<_, &str>>()?))
}
