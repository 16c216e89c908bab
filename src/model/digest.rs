//! The one hash function.

use sha2::{Digest, Sha256};

/// 32 hex digits that name some content. Ids are cut from this, so it must never change.
pub fn digest(content: &str) -> String {
    hex::encode(&Sha256::digest(content)[..16])
}
