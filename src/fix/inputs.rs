//! Finds the part of a module's input that makes one resource, and nothing else.

use crate::detect::{Claimant, View};
use crate::model::{Address, ClaimKind, Entry, Grant, Input, OwnWay, Place, Trail, last_part};

/// A much-used public module starts each key with this where a call has one project, and with the project where it has more.
const ONLY_SCOPE: &str = "default--";

/// An input of a call in the root module, in which `fix --write` may change something.
pub struct Located<'a> {
    pub trail: Trail<'a>,
    /// The instance of the call that the resource is in.
    pub call: Address,
    pub name: &'a str,
    pub input: &'a Input,
    pub own_way: Option<OwnWay>,
    side: Claimant<'a>,
}

/// The error says why the input can only be changed by hand.
pub fn locate<'a>(view: &View<'a>, side: Claimant<'a>) -> Result<Located<'a>, String> {
    let address = &side.claim.address;
    let trail = view.trail(&side.resource()).ok_or_else(|| match side.state.code {
        Some(_) => format!("no input of a module makes {address}"),
        None => format!("nothing tells which input makes {address}, as the config that found it gives it no `source`"),
    })?;
    let site = trail.site();
    let (name, input) = trail.input.ok_or_else(|| {
        format!("none of {site} is seen to make {address}. If the code has changed, as by an earlier --write, apply that first")
    })?;
    let call =
        address.modules().into_iter().find(|own| own.block() == *trail.module).unwrap_or_else(|| trail.module.clone());
    if !trail.is_in_root() {
        return Err(format!("{site} is in a module, which others may call too"));
    } else if address.unkeyed().as_str()[call.as_str().len()..].contains('[') {
        return Err(format!("{site} serves several instances of a module inside that one"));
    }
    // The module's own way needs its own inputs, and a module between may have others.
    let is_direct = address.modules().last() == Some(&call);
    let own_way = view.cloud.provider().and_then(|provider| provider.own_way(address, name)).filter(|_| is_direct);
    Ok(Located { trail, call, name, input, own_way, side })
}

impl Located<'_> {
    pub fn place(&self, entry: Option<Entry>) -> Place {
        Place { entry, ..Place::argument(&self.call, self.name) }
    }

    /// "the entry "roles/viewer" in `bindings` of module.iam (main.tf:12)"
    pub fn described(&self, place: &Place) -> String {
        let at = format!("{}:{}", self.trail.call.location.file, self.input.line);
        match &place.entry {
            // As in `iam_by_principals`, each member is a key, with a list of its roles.
            Some(Entry::Key(role)) if self.name.contains("_by_") => {
                format!("the role {role:?} among the members' lists in {} ({at})", self.place(None))
            }
            _ => format!("{place} ({at})"),
        }
    }

    /// The entry that makes the resource, and the item in it if the entry makes one resource for each of its members.
    ///
    /// The instance's key must name the entry. Any more in a key means that the entry makes other instances too.
    pub fn entry(&self) -> Result<(Option<Entry>, Option<String>), String> {
        let (address, site) = (&self.side.claim.address, self.trail.site());
        let family = |block: &Address| block.type_and_name().0.rsplit_once('_').map(|(family, _)| family.to_owned());
        // A module may turn an entry into a binding or into members, by a switch. Any other block gets the entry as well.
        let is_alternative =
            |other: &Address| family(other) == family(address) && other.type_and_name().0 != address.type_and_name().0;
        let is_rival =
            |other: &&Address| **other != address.block() && (address.key().is_empty() || !is_alternative(other));
        if let Some(other) = self.input.feeds.iter().find(is_rival).filter(|_| self.own_way.is_none()) {
            return Err(format!("{site} also reaches {other}"));
        } else if address.key().is_empty() {
            return Ok((None, None));
        }
        let unknown = || format!("an entry of {site} may make more than {address}, as for several projects or roles");
        let key = address.key_text().ok_or_else(unknown)?;
        let key = key.strip_prefix(ONLY_SCOPE).unwrap_or(&key);
        let grant = self.side.claim.declares.first().ok_or_else(unknown)?;
        let (role, title) = (grant.role.as_str(), grant.condition.as_ref().map(|condition| &condition.title));
        let (start, entry) = match title {
            Some(title) => (format!("{role}--{title}"), Entry::Titled { role: role.into(), title: title.clone() }),
            None => (role.to_owned(), Entry::Key(role.into())),
        };
        match key.strip_prefix(&start) {
            _ if self.trail.has(key) => Ok((Some(Entry::Key(key.into())), None)),
            Some("") if self.trail.has(role) => Ok((Some(entry), None)),
            Some(rest)
                if let Some(member) =
                    rest.strip_prefix("--").filter(|member| member.eq_ignore_ascii_case(grant.member.as_str())) =>
            {
                Ok((Some(entry), Some(member.to_owned())))
            }
            _ => Err(unknown()),
        }
    }

    /// Whether the owner has no members but those in this input.
    pub fn is_all_of_the_owner(&self) -> bool {
        self.trail.is_only_input() || matches!(self.own_way, Some(OwnWay::Switch { .. }))
    }

    /// Where and how to write a grant, going by how the owner's own grants are written.
    pub fn item_for(&self, grant: &Grant) -> Result<(Place, String), String> {
        let (entry, _) = self.entry()?;
        let unknown = || format!("{} does not show how to write {}", self.trail.site(), grant.member);
        let siblings = self.side.claim.declares.iter().filter(|own| *own != grant && grant.document().is_none());
        let mut pairs = siblings.filter_map(|own| match (own.role == grant.role, own.member == grant.member) {
            (true, _) => Some((own.member.as_str(), grant.member.as_str())),
            (_, true) => Some((own.role.as_str(), grant.role.as_str())),
            _ => None,
        });
        let start = |name: &str| name[..name.len() - last_part(name).len()].to_owned();
        let (written, new) = match pairs.clone().find(|(own, _)| self.trail.has(own)) {
            Some((_, new)) => (new, new),
            None if pairs.clone().any(|(own, _)| self.trail.has(last_part(own))) => {
                let alike = pairs.find(|(own, new)| self.trail.has(last_part(own)) && start(own) == start(new));
                alike.map(|(_, new)| (last_part(new), new)).ok_or_else(unknown)?
            }
            // Its members are all references, and a map of roles takes them in full.
            None if entry.is_some() && self.side.claim.kind == ClaimKind::Binding => {
                (grant.member.as_str(), grant.member.as_str())
            }
            None => return Err(unknown()),
        };
        let is_by_role = new == grant.member.as_str() && self.trail.has(grant.role.as_str());
        let entry = entry.or_else(|| is_by_role.then(|| Entry::Key(grant.role.to_string())));
        Ok((self.place(entry), written.to_owned()))
    }
}
