//! The same for the program's own log and its last error, which are written where no database is at hand.

use std::collections::BTreeSet;
use std::sync::Mutex;

use super::Mask;
use crate::sync::lock;

/// All the values that this process has met, and their mask once it has been needed.
static KNOWN: Mutex<(BTreeSet<String>, Option<Mask>)> = Mutex::new((BTreeSet::new(), None));

pub fn keep_out_of_the_log(values: &[String]) {
    let (known, mask) = &mut *lock(&KNOWN);
    if !values.iter().all(|value| known.contains(value)) {
        known.extend(values.iter().cloned());
        *mask = None;
    }
}

pub fn for_the_log(text: &str) -> String {
    let (known, mask) = &mut *lock(&KNOWN);
    mask.get_or_insert_with(|| Mask::new(known.iter().cloned())).text(text)
}
