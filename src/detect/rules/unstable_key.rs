//! The `unstable_key` rule.

use std::collections::{BTreeMap, BTreeSet};

use super::Explanation;
use crate::detect::draft::Words;
use crate::detect::{Draft, View, advice, phrase};
use crate::model::{Address, Cause, Clouds, Code, Flaw, Grant, Granting, Kind};

pub const EXPLANATION: Explanation = Explanation {
    what: "A single-grant resource under `for_each` or `count` has keys that do not identify its grants.",
    why: "A second role collides with the first, an edit plans nothing, or a shorter list destroys and re-creates \
          other people's grants.",
    example: "Assignments are keyed by role, with `ignore_changes` on the principal. The group is changed, and the \
              old one keeps its access.",
    action: "Key each grant by principal and role, and add `moved` blocks: `flapwatch fix ID` has them.",
    bad: r#"
resource "azurerm_role_assignment" "team" {
  for_each             = { for g in var.grants : g.role => g }
  scope                = var.scope
  principal_id         = each.value.principal
  role_definition_name = each.value.role
}
"#,
    good: r#"
resource "azurerm_role_assignment" "team" {
  for_each             = { for g in var.grants : "${g.principal}/${g.role}" => g }
  scope                = var.scope
  principal_id         = each.value.principal
  role_definition_name = each.value.role
}
"#,
};

/// Takes the single-grant instances that have a key of their own.
pub fn find(instances: &[Granting], code: Option<&Code>, clouds: Clouds) -> Vec<(Address, Flaw)> {
    let mut blocks: BTreeMap<_, Vec<_>> = BTreeMap::new();
    for instance in instances.iter().filter(|instance| instance.address.as_str().ends_with(']')) {
        blocks.entry(instance.address.block()).or_default().push(instance);
    }
    let flaws = blocks.into_iter().filter_map(|(block, mut instances)| {
        instances.sort();
        let (r#type, _) = block.type_and_name();
        let identity = clouds.provider_of(r#type)?.granting_type(r#type)?.identity;
        let cause = if code
            .and_then(|code| code.blocks.get(&block))
            .is_some_and(|written| written.ignores_edits_to(identity))
        {
            Cause::IgnoredChange
        } else if instances
            .chunk_by(|a, b| a.address.unkeyed() == b.address.unkeyed())
            .any(|siblings| has_partial_keys(siblings, clouds))
        {
            Cause::PartialKey
        } else {
            return None;
        };
        Some((
            block,
            Flaw {
                kind: Kind::UnstableKey,
                cause: Some(cause),
                grants: instances.into_iter().cloned().collect(),
                shared: Vec::new(),
                holds_more: false,
                fixed_with: None,
            },
        ))
    });
    flaws.collect()
}

/// Within one module instance. One role for many principals, keyed by principal, is fine.
fn has_partial_keys(instances: &[&Granting], clouds: Clouds) -> bool {
    let grants: Vec<&Grant> = instances.iter().filter_map(|instance| Some(&instance.grant.as_ref()?.1)).collect();
    let keyed_by = |names: &dyn Fn(&Granting, &Grant) -> Vec<String>| {
        grants.len() == instances.len()
            && instances.iter().zip(&grants).all(|(instance, grant)| {
                let key = instance.address.key().trim_start_matches("[\"").trim_end_matches("\"]");
                names(instance, grant).iter().any(|name| name.eq_ignore_ascii_case(key))
            })
    };
    let by_principal = || {
        keyed_by(&|instance, grant| {
            let short = instance.grant.iter().map(|(scope, _)| clouds.of(scope).short_member(&grant.member));
            short
                .chain([grant.member.as_str()])
                .chain(grant.member.as_str().split_once('/').map(|(_, name)| name))
                .map(Into::into)
                .collect()
        })
    };
    let by_role = || {
        keyed_by(&|instance, grant| {
            let names = [grant.role.as_str(), crate::model::last_part(grant.role.as_str())];
            names.into_iter().chain(instance.role_name.as_deref()).map(Into::into).collect()
        })
    };
    (BTreeSet::from_iter(grants.iter().map(|grant| &grant.role)).len() > 1 && by_principal())
        || (BTreeSet::from_iter(grants.iter().map(|grant| &grant.member)).len() > 1 && by_role())
}

pub fn words(view: &View, draft: &Draft) -> Words {
    let block = phrase::block(draft);
    let (summary, first) = match draft.cause() {
        Some(Cause::IgnoredChange) => (
            format!(
                "{block} ignores changes to whom or what it grants, so an edit plans nothing and the old holder \
                 keeps access"
            ),
            "Delete that `ignore_changes`. The next plan then shows the edits that it has hidden: read it with care. ",
        ),
        Some(Cause::CountIndex) => (
            format!(
                "this plan moves grants between the indexes of {block}, and a destroy can undo the create of the \
                 same grant"
            ),
            "Undo the change to the list, and replace `count` first. ",
        ),
        _ => (
            format!(
                "{block} is keyed by only a part of each grant, so a second role or holder would collide with the first"
            ),
            "",
        ),
    };
    let fix = format!(
        "{first}Use `for_each` over a flat map whose key has both principal and role, and {} for each \
         instance so that nothing is destroyed.",
        advice::how_to_move(view, draft)
    );
    Words::new(summary, fix)
}
