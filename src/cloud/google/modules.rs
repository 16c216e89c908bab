//! The public modules that hold most of Google Cloud's IAM. They are known by their resources' names, so forks count.

use crate::model::{Address, OwnWay};

pub fn own_way(owner: &Address, input: &str) -> Option<OwnWay> {
    let (r#type, name) = owner.type_and_name();
    match (name, input) {
        _ if !r#type.ends_with("_iam_binding") || owner.key().is_empty() => None,
        // terraform-google-iam
        (_, "bindings" | "conditional_bindings") if name.ends_with("_iam_authoritative") => {
            Some(OwnWay::Switch { input: "mode", value: "additive" })
        }
        // Cloud Foundation Fabric
        ("authoritative", "iam" | "iam_by_principals") | ("bindings", "iam_bindings") => {
            Some(OwnWay::Entries { input: "iam_bindings_additive" })
        }
        _ => None,
    }
}
