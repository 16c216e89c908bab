//! What `flapwatch adopt` prints: HCL or TOML, with a comment on each grant.

use std::collections::{BTreeMap, BTreeSet};

use super::{lines, safe};
use crate::cloud::{cloud_of, short};
use crate::fix::adopting_blocks;
use crate::model::{Adoption, FindingGrant, Scope, visible_json};

/// For the unmanaged `grants` of one scope.
pub fn imports(scope: &Scope, grants: &[FindingGrant], adoptions: &[Adoption]) -> String {
    let shown: BTreeMap<_, _> = grants.iter().map(|shown| (&shown.grant, shown)).collect();
    let blocks = adoptions.iter().filter_map(|adoption| {
        let first = adoption.grants.iter().find_map(|grant| shown.get(grant))?;
        let roles = if adoption.grants.len() > 1 {
            lines::counted(adoption.grants.len(), "permission")
        } else {
            lines::role(first)
        };
        let title = format!("{} has {roles} on {}.", lines::member(first), short(scope));
        Some(match &adoption.resource {
            Ok(resource) => {
                let comments: String = [title.as_str()].into_iter().chain(resource.caution).map(comment).collect();
                format!("{comments}{}\n", adopting_blocks(first, resource, cloud_of(scope)))
            }
            Err(why) => format!("{}{}\n", comment(&title), comment(&format!("NOT ADOPTED: {why}."))),
        })
    });
    blocks.collect()
}

/// An `[[ignore]]` for each, which hides that grant and no other.
pub fn ignores(grants: &[FindingGrant]) -> String {
    let entries = grants.iter().map(|shown| {
        let FindingGrant { scope, grant, .. } = shown;
        let condition = grant.condition.as_ref().map(|own| if own.is_document { &own.title } else { &own.expression });
        let keys = [
            ("kind", "unmanaged"),
            ("scope", scope.as_str()),
            ("role", grant.role.as_str()),
            ("member", grant.member.as_str()),
            ("condition", condition.map_or("", String::as_str)),
        ];
        // A pattern cannot escape a `*`, and `?` is the narrowest that still matches it.
        let keys = keys.map(|(key, text)| {
            format!("match.{key} = {}\n", visible_json(&serde_json::Value::from(text.replace('*', "?")).to_string()))
        });
        let title = comment(&format!("{} has {} on {}.", lines::member(shown), lines::role(shown), short(scope)));
        format!("{title}[[ignore]]\n{}reason = \"Accepted as it stood\"\n\n", keys.concat())
    });
    entries.collect()
}

/// An `[[ignore]]` for each tool that keeps some of these grants.
pub fn presets(grants: &[FindingGrant]) -> String {
    let mut trusts = BTreeMap::<_, BTreeSet<_>>::new();
    for preset in grants.iter().filter_map(|shown| shown.preset.as_ref()) {
        trusts.entry(preset.tool).or_default().extend(&preset.trusts);
    }
    let entries = trusts.into_iter().map(|(tool, accounts)| {
        let list = serde_json::json!(accounts);
        let trusts = format!("trusts = {list}  # its roles let these accounts in: make sure that they are yours\n");
        let trusts = if accounts.is_empty() { "" } else { &trusts };
        format!("[[ignore]]\npreset = \"{tool}\"\n{trusts}reason = \"Kept by {}\"\n\n", tool.label())
    });
    entries.collect()
}

fn comment(text: &str) -> String {
    format!("# {}\n", safe(text))
}
