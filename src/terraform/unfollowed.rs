//! Resources that give or take access in a way that is not followed.

use serde_json::Value;

use super::fields::Fields;
use super::tree::Block;
use crate::model::{NotChecked, Unfollowed};

/// The part of a resource's attributes that does so, as a text to compare. None if this resource does not.
pub fn part(when: Unfollowed, json: &str) -> Option<String> {
    match when {
        Unfollowed::Always => Some(json.to_owned()),
        Unfollowed::IfNamed(wanted) => {
            // Each Kubernetes provider has the name in a place of its own.
            let attributes: Value = serde_json::from_str(json).ok()?;
            let places = ["/metadata/0/name", "/manifest/metadata/name", "/manifest/value/metadata/name", "/name"];
            places
                .iter()
                .any(|place| attributes.pointer(place).is_some_and(|name| name == wanted))
                .then(|| json.to_owned())
        }
        Unfollowed::IfSet(arguments) => {
            let fields = Fields::new(json);
            let values =
                arguments.split(' ').filter_map(|name| fields.get::<Value>(name)).map(|value| value.to_string());
            let set: String =
                values.filter(|value| !["null", "[]", "{}", "\"\"", "\"private\""].contains(&value.as_str())).collect();
            Some(set).filter(|set| !set.is_empty())
        }
    }
}

/// Whether a block's resources may do so.
pub fn is_in(when: Unfollowed, block: &Block) -> bool {
    match when {
        Unfollowed::Always => true,
        Unfollowed::IfNamed(wanted) => block
            .blocks("metadata")
            .any(|metadata| metadata.argument("name").and_then(|name| name.as_text()) == Some(wanted)),
        Unfollowed::IfSet(arguments) => arguments
            .split(' ')
            .any(|name| block.argument(name).is_some() || block.blocks.iter().any(|inner| inner.sets() == name)),
    }
}

pub fn note(r#type: &str, when: Unfollowed) -> NotChecked {
    let subject = match when {
        Unfollowed::Always => "it".to_owned(),
        Unfollowed::IfNamed(name) => format!("`{name}`"),
        Unfollowed::IfSet(arguments) => format!("its `{}`", arguments.replace(' ', "` or `")),
    };
    NotChecked::new(r#type, 1, &format!("{subject} gives or takes access in a way that is not followed"))
}
