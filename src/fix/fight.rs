//! The two ways to end a fight between resources. Both forget resources and destroy none.

use std::collections::{BTreeMap, BTreeSet};

use super::hcl;
use crate::detect::{Claimant, View};
use crate::model::{
    Address, ClaimKind, Condition, Edit, Finding, FixOption, Grant, Provider, Resource, StateName, digest,
};

const LITERALS: &str = "The values come from state, so they are literals, and a refresh may have copied in members \
                        that the code never had: compare them with it.";

pub fn options(view: &View, finding: &Finding) -> Vec<FixOption> {
    // A refresh may have dropped one from its state, so each is taken as it last stood.
    let sides = finding.resources.iter().map(|involved| {
        let state = view.state(&involved.resource.state)?;
        let claim = state
            .editions
            .iter()
            .rev()
            .flat_map(|edition| &edition.claims)
            .find(|claim| claim.address == involved.resource.address)?;
        Some(Claimant { state, claim })
    });
    let Some(mut sides) = sides.collect::<Option<Vec<_>>>() else { return Vec::new() };
    sides.sort_by_key(|side| (side.claim.kind.precedence(), !side.claim.address.is_in_module()));
    // Against an owner that exists to remove, people must decide.
    let Some(first) = sides.first().filter(|_| sides.iter().all(|side| !side.claim.exists_to_remove())) else {
        return Vec::new();
    };
    let Some(provider) = view.dialect.provider() else { return Vec::new() };
    let options = [use_members(view, provider, &sides), keep_owner(view, provider, *first, &sides[1..])];
    let mut options: Vec<_> = options.into_iter().flatten().collect();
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

/// Whether nothing would declare the grant once these resources are forgotten. A deleted principal needs nothing.
fn needs_a_new_resource(view: &View, grant: &Grant, forgotten: &BTreeSet<Resource>) -> bool {
    view.traits(grant).deleted.is_none()
        && view.declarers(grant).iter().all(|declarer| forgotten.contains(&declarer.resource()))
}

/// None where the cloud has no resource for one of the grants alone.
fn use_members(view: &View, provider: &dyn Provider, sides: &[Claimant]) -> Option<FixOption> {
    let (owners, members): (Vec<Claimant>, Vec<_>) =
        sides.iter().partition(|side| side.claim.kind != ClaimKind::Member);
    let forgotten: BTreeSet<Resource> = owners.iter().map(Claimant::resource).collect();
    let (mut edits, mut declared, mut names) = (Edits::default(), BTreeSet::new(), BTreeSet::new());
    declared.extend(members.iter().flat_map(|member| &member.claim.declares));
    for owner in owners {
        edits.forget(owner);
        for grant in &owner.claim.declares {
            if needs_a_new_resource(view, grant, &forgotten) && declared.insert(grant) {
                edits.add(owner, &single_grant(view, provider, owner, grant, &mut names)?);
            }
        }
    }
    let summary = "Forget each owner, and declare its grants as members. Nothing will remove stray grants any more.";
    Some(edits.option("use_members", summary))
}

/// A block that declares one of an owner's grants by itself. `names` has the addresses that the option has used so far.
fn single_grant(
    view: &View,
    provider: &dyn Provider,
    owner: Claimant,
    grant: &Grant,
    names: &mut BTreeSet<Address>,
) -> Option<String> {
    let r#type = provider.member_type(owner.claim.address.type_and_name().0)?;
    provider.write(&free_address(view, owner, &r#type, grant, names), owner.claim, &BTreeSet::from([grant]))
}

/// The text from which generated names are hashed. Users have applied those names, so it must never change.
fn name_seed(grant: &Grant) -> String {
    let condition = grant.condition.as_ref().map_or("None".to_owned(), |condition| {
        let Condition { title, description, expression } = condition.as_ref();
        format!("Some(Condition {{ title: {title:?}, description: {description:?}, expression: {expression:?} }})")
    });
    let (role, member) = (grant.role.as_str(), grant.member.as_str());
    format!("Grant {{ role: Role({role:?}), condition: {condition}, member: Member({member:?}) }}")
}

/// A name that is free in the root module, and that no other finding's fix will choose.
fn free_address(view: &View, owner: Claimant, r#type: &str, grant: &Grant, taken: &mut BTreeSet<Address>) -> Address {
    let (_, name) = owner.claim.address.type_and_name();
    let mut words = vec![name];
    words.extend((owner.claim.kind == ClaimKind::Policy).then(|| grant.role.as_str().rsplit('/').next()).flatten());
    words.extend(view.dialect.short_member(&grant.member).split('@').next().and_then(|local| local.rsplit('/').next()));
    let plain: String =
        words.join("_").chars().take(60).map(|c| if c.is_ascii_alphanumeric() || c == '-' { c } else { '_' }).collect();
    let hash = &digest(&format!("{} {} {}", view.facts.scope, owner.claim.address, name_seed(grant)))[..6];
    let [plain, hashed] = [format!("{type}.{plain}"), format!("{type}.{plain}_{hash}")].map(|text| Address::new(&text));
    // Only the source shows every name in use.
    let is_free =
        owner.claim.address.is_root_block() && owner.state.code.as_ref().is_some_and(|code| code.lacks(&plain));
    if is_free && taken.insert(plain.clone()) { plain } else { hashed }
}

/// The owner takes the grants in its territory. What a crossing owner declares outside of it becomes single grants.
fn keep_owner(view: &View, provider: &dyn Provider, owner: Claimant, others: &[Claimant]) -> Option<FixOption> {
    let (address, mut edits) = (&owner.claim.address, Edits::default());
    let theirs = others.iter().flat_map(|other| other.claim.declares.iter().map(move |grant| (*other, grant)));
    // An owner that a fight has left, or whose code now ignores its members, has no territory to go by.
    let (inside, outside): (Vec<_>, Vec<_>) =
        theirs.partition(|(_, grant)| owner.claim.territory.is_none() || owner.claim.covers(grant));
    let all = inside.iter().map(|(_, grant)| *grant).chain(&owner.claim.declares).collect();
    let is_rewritable = owner.claim.kind != ClaimKind::Member && address.is_root_block();
    if let Some(block) = is_rewritable.then(|| provider.write(address, owner.claim, &all)).flatten() {
        edits.of(owner).delete.push(address.clone());
        edits.add(owner, &block);
    } else {
        edits.of(owner).steps.extend(steps_to_add(owner, inside.into_iter().map(|(_, grant)| grant)));
    }
    others.iter().for_each(|other| edits.forget(*other));
    let forgotten = others.iter().map(Claimant::resource).collect();
    let (mut declared, mut names) = (BTreeSet::new(), BTreeSet::new());
    for (other, grant) in outside {
        if needs_a_new_resource(view, grant, &forgotten) && declared.insert(grant) {
            edits.add(other, &single_grant(view, provider, other, grant, &mut names)?);
        }
    }
    let summary = format!(
        "Add the members to {address}, and forget the other resources. Their teams must then ask its team for each change."
    );
    Some(edits.option("keep_owner", &summary))
}

/// For an owner whose block cannot be rewritten. It names even what the owner's state has, as a refresh may have copied
/// that in.
fn steps_to_add<'a>(owner: Claimant, grants: impl Iterator<Item = &'a Grant>) -> Vec<String> {
    let address = &owner.claim.address;
    let block = owner.state.code.as_ref().and_then(|code| code.block(address));
    let input =
        block.and_then(|block| owner.claim.behaviour().lists().iter().find_map(|list| block.arguments.get(list)));
    let place = match input {
        Some(input) if address.is_in_module() => format!("the module's input behind `{input}` in {address}"),
        None if address.is_in_module() => format!("the module's input that lists the members of {address}"),
        _ => address.to_string(),
    };
    let mut by_role: BTreeMap<_, Vec<&Grant>> = BTreeMap::new();
    for grant in grants {
        by_role.entry((&grant.role, &grant.condition)).or_default().push(grant);
    }
    let step = |same: Vec<&Grant>| {
        let members: Vec<_> = same.iter().map(|grant| grant.member.as_str()).collect();
        format!("Make sure that {place} has {} for {}.", members.join(", "), same[0].role_label(None))
    };
    by_role.into_values().map(step).collect()
}
