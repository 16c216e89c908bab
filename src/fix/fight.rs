//! The two ways to end a fight between resources. Both forget resources and destroy none.

use std::collections::{BTreeMap, BTreeSet};

use super::hcl;
use crate::detect::{Claimant, View};
use crate::model::{Address, ClaimKind, Edit, Finding, FixOption, Grant, Resource, StateName, digest};

const LITERALS: &str = "The values come from state, so they are literals, and a refresh may have copied in members \
                        that the code \
                        never had: compare them with it.";

pub fn options(view: &View, finding: &Finding) -> Vec<FixOption> {
    // A refresh may have dropped one from its state, so each is taken as it last stood.
    let sides = finding.resources.iter().map(|own| {
        let state = view.state(&own.resource.state)?;
        let claim = state
            .editions
            .iter()
            .rev()
            .flat_map(|edition| &edition.claims)
            .find(|claim| claim.address == own.resource.address)?;
        Some(Claimant { state, claim })
    });
    let Some(mut sides) = sides.collect::<Option<Vec<_>>>() else { return Vec::new() };
    sides.sort_by_key(|side| (side.claim.kind, !side.claim.address.is_in_module()));
    // Against an owner that exists to remove, people must decide.
    let Some(first) = sides.first().filter(|_| sides.iter().all(|side| !side.claim.exists_to_remove())) else {
        return Vec::new();
    };
    let mut options = vec![use_members(view, &sides), keep_owner(*first, &sides[1..])];
    if sides.iter().any(|side| side.claim.territory.is_some() && side.claim.address.is_in_module()) {
        options.reverse();
    }
    options
}

/// The edits of an option, in the order in which their states were first touched.
#[derive(Default)]
struct Edits {
    edits: Vec<Edit>,
    shared_sources: BTreeSet<StateName>,
}

impl Edits {
    fn of(&mut self, side: Claimant) -> &mut Edit {
        if side.state.shares_source {
            self.shared_sources.insert(side.state.name.clone());
        }
        let index = self.edits.iter().position(|edit| edit.state == side.state.name).unwrap_or_else(|| {
            self.edits.push(Edit::of(&side.state.name));
            self.edits.len() - 1
        });
        &mut self.edits[index]
    }

    fn add(&mut self, side: Claimant, block: &str) {
        let hcl = &mut self.of(side).hcl;
        *hcl += &format!("{}{block}", if hcl.is_empty() { "" } else { "\n" });
    }

    /// `removed` cannot name one instance, and a module's block is not the root's to delete.
    fn forget(&mut self, side: Claimant) {
        let address = &side.claim.address;
        if address.is_root_block() {
            self.of(side).delete.push(address.clone());
            return self.add(side, &hcl::removed(address));
        }
        let step = match address.key() {
            "" => format!("Change the module's input so that it no longer makes {address}."),
            key if key.starts_with("[\"") => {
                format!("Take {key} out of the input to `for_each` in {}.", address.unkeyed())
            }
            key => format!(
                "Take item {key} out of the list behind `count` in {}, with `moved` blocks for those after it.",
                address.unkeyed()
            ),
        };
        let edit = self.of(side);
        edit.commands.push(hcl::state_rm(address));
        edit.steps.push(step);
    }

    fn option(self, id: &str, summary: &str) -> FixOption {
        let states: Vec<_> = self.shared_sources.iter().map(StateName::as_str).collect();
        let warning = format!(
            "WARNING: the source of {} serves other states too. Pasted as it is, this gives one environment's grants \
             to all: make it depend on the workspace. ",
            states.join(" and ")
        );
        FixOption::new(
            id,
            &format!("{}{summary} {LITERALS}", if states.is_empty() { "" } else { &warning }),
            self.edits,
        )
    }
}

fn use_members(view: &View, sides: &[Claimant]) -> FixOption {
    let (owners, members): (Vec<Claimant>, Vec<_>) =
        sides.iter().partition(|side| side.claim.kind != ClaimKind::Member);
    let forgotten: BTreeSet<Resource> = owners.iter().map(Claimant::resource).collect();
    let (mut edits, mut declared, mut names) = (Edits::default(), BTreeSet::new(), BTreeSet::new());
    declared.extend(members.iter().flat_map(|member| &member.claim.declares));
    for owner in owners {
        edits.forget(owner);
        for grant in owner.claim.declares.iter().filter(|grant| !grant.member.is_deleted()) {
            if view.declarers(grant).iter().all(|other| forgotten.contains(&other.resource())) && declared.insert(grant)
            {
                let address = free_address(view, owner, grant, &mut names);
                edits.add(owner, &hcl::member(&address, owner.claim, grant));
            }
        }
    }
    edits.option(
        "use_members",
        "Forget each owner, and declare its grants as members. Nothing will remove stray grants any more.",
    )
}

/// A name that is free in the root module, and that no other finding's fix will choose.
fn free_address(view: &View, owner: Claimant, grant: &Grant, taken: &mut BTreeSet<Address>) -> Address {
    let (r#type, name) = owner.claim.address.type_and_name();
    let family = r#type.rsplit_once('_').map_or(r#type, |(family, _)| family);
    let mut words = vec![name];
    words.extend((owner.claim.kind == ClaimKind::Policy).then(|| grant.role.as_str().rsplit('/').next()).flatten());
    words.extend(grant.member.short().split('@').next().and_then(|local| local.rsplit('/').next()));
    let plain: String =
        words.join("_").chars().take(60).map(|c| if c.is_ascii_alphanumeric() || c == '-' { c } else { '_' }).collect();
    let hash = &digest(&format!("{} {} {grant:?}", view.facts.scope, owner.claim.address))[..6];
    let [plain, hashed] =
        [format!("{family}_member.{plain}"), format!("{family}_member.{plain}_{hash}")].map(|text| Address::new(&text));
    // Only the source shows every name in use.
    let is_free =
        owner.claim.address.is_root_block() && owner.state.code.as_ref().is_some_and(|code| code.lacks(&plain));
    if is_free && taken.insert(plain.clone()) { plain } else { hashed }
}

fn keep_owner(owner: Claimant, others: &[Claimant]) -> FixOption {
    let (address, mut edits) = (&owner.claim.address, Edits::default());
    let all: BTreeSet<&Grant> = others.iter().chain([&owner]).flat_map(|side| &side.claim.declares).collect();
    if owner.claim.kind == ClaimKind::Binding && address.is_root_block() {
        edits.of(owner).delete.push(address.clone());
        edits.add(owner, &hcl::binding(owner.claim, &all));
    } else {
        let block = owner.state.code.as_ref().and_then(|code| code.block(address));
        let input = block.and_then(|block| block.arguments.get("members").or(block.arguments.get("policy_data")));
        let place = match input {
            Some(input) if address.is_in_module() => format!("the module's input behind `{input}` in {address}"),
            None if address.is_in_module() => format!("the module's input that lists the members of {address}"),
            _ => address.to_string(),
        };
        let mut by_role: BTreeMap<_, Vec<&Grant>> = BTreeMap::new();
        // Even what its state has: a refresh may have copied that in.
        for grant in others.iter().flat_map(|other| &other.claim.declares) {
            by_role.entry((&grant.role, &grant.condition)).or_default().push(grant);
        }
        edits.of(owner).steps.extend(by_role.into_values().map(|same| {
            let members: Vec<_> = same.iter().map(|grant| grant.member.as_str()).collect();
            format!("Make sure that {place} has {} for {}.", members.join(", "), same[0].role_label(None))
        }));
    }
    others.iter().for_each(|other| edits.forget(*other));
    edits.option(
        "keep_owner",
        &format!(
            "Add the members to {address}, and forget the other resources. Their teams \
                                         must then ask its team for each change."
        ),
    )
}
