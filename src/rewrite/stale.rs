//! An edit is made from a state's values, so it is safe only in code that still says the same.

use crate::evaluate::{Evaluation, Wanted, WantedClaim};
use crate::model::{Expected, Grant, Territory, last_part, symbol};

/// The error says what differs, or why that cannot be told.
pub fn check(evaluation: &Evaluation, expected: &Expected) -> Result<(), String> {
    let differs = |why: String| {
        format!("the code no longer matches the state: {why}. Apply it, or undo that change, and try again")
    };
    let untold = |why: &String| {
        format!("it cannot be told whether the code still matches the state: {why}. `var_files` or --var-file may tell")
    };
    let place = &expected.place;
    let doubt = place.block.repeats().into_iter().find_map(|repeat| evaluation.repeats.get(&repeat)?.doubt.as_ref());
    doubt.map_or(Ok(()), |why| Err(untold(why)))?;
    let wanted = evaluation.resources.iter().find(|wanted| wanted.address == place.block);
    let wanted = wanted
        .ok_or_else(|| differs(format!("the state has {}, and the code that could be read does not", place.block)))?;
    let is_meant = |own: &&WantedClaim| own.claim.list() == place.argument.as_deref();
    let Some(own) = wanted.claims.iter().find(is_meant) else {
        return Err(wanted.doubt.as_ref().map_or_else(|| differs(format!("{place} grants nothing")), untold));
    };
    if let Some(why) =
        own.doubt.as_ref().or(wanted.doubt.as_ref()).filter(|_| own.claim.declares.iter().any(Grant::has_symbols))
    {
        return Err(untold(why));
    }
    difference(wanted, own, expected).map_or(Ok(()), |why| Err(differs(why)))
}

fn difference(wanted: &Wanted, own: &WantedClaim, expected: &Expected) -> Option<String> {
    let (place, claim) = (&expected.place, &own.claim);
    let shown = |text: &str| if wanted.sensitive.is_empty() { format!("{text:?}") } else { "a sensitive value".into() };
    let is_named = |text: &str| expected.names.iter().any(|name| name.eq_ignore_ascii_case(text));
    let role = |grant: &Grant| claim.role_name().unwrap_or(grant.role.as_str()).to_owned();
    let texts = claim.declares.iter().flat_map(|grant| {
        [role(grant), grant.member.to_string()].into_iter().chain(grant.condition.as_ref().map(|own| own.title.clone()))
    });
    if let Some(text) = texts.chain(claim.spares.iter().map(ToString::to_string)).find(|text| !is_named(text)) {
        return Some(format!("{place} has {}, and the state does not", shown(&text)));
    }
    let is_it = |grant: &Grant, [role, member]: &[String; 2]| {
        grant.member.as_str().eq_ignore_ascii_case(member)
            && (grant.role.as_str() == role || claim.role_name().is_some())
    };
    if let Some([role, member]) =
        expected.needs.iter().find(|pair| !claim.declares.iter().any(|grant| is_it(grant, pair)))
    {
        return Some(format!("the state has {role} for {member}, and {place} does not"));
    }
    let condition = match &claim.territory {
        Some(Territory::Role(_, condition)) => condition.as_deref(),
        Some(_) => None,
        None => claim.declares.first().and_then(|grant| grant.condition.as_deref()),
    };
    let target = expected
        .scope
        .as_ref()
        .and_then(|[argument, value]| Some((argument, claim.spelling.as_ref()?.target.get(argument)?, value)));
    match target {
        Some((argument, own, value))
            if !symbol::may_be_same(&last_part(own).to_lowercase(), &last_part(value).to_lowercase()) =>
        {
            Some(format!("`{argument}` of {} is {}, and the state has {value:?}", place.block, shown(own)))
        }
        _ if condition != expected.condition.as_ref() => {
            Some(format!("{} has another condition than the state has", place.block))
        }
        _ => {
            (claim.declares.len() > expected.most_items).then(|| format!("{place} has more grants than the state has"))
        }
    }
}
