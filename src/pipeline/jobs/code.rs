//! A state's source, held against that state. What cannot be read of it is a warning, and the last good read of that stands.

use crate::backend::Found;
use crate::cloud::CLOUDS;
use crate::code::{CodeCache, Root, RootModule, Seen};
use crate::evaluate::Given;
use crate::intent::{Earlier, Intent};
use crate::model::{Apply, Claim, Code, NotChecked, Scope, StateName, digest};
use crate::store::{Db, Result, claim_span, content};
use crate::terraform::{Fallback, StateSnapshot, recorded_in};

/// A state with a source, and all that its last read left.
pub struct Comparison<'a> {
    pub name: &'a StateName,
    pub root: &'a Root,
    pub fallback: &'a Fallback,
    pub earlier_code: Option<Code>,
    pub earlier_claims: Vec<(Scope, Claim)>,
    /// This write of the state.
    pub apply: Apply,
    /// Its state cannot be told, and the snapshot is empty.
    pub is_code_alone: bool,
}

/// What is kept of a source.
#[derive(Default)]
pub struct CodeRead {
    pub code: Option<Code>,
    /// None if it could not be read at all, so that each pass tries again.
    pub seen: Option<Seen>,
    pub digest: String,
}

/// Differs whenever the source would be evaluated otherwise. `files` is the digest of what it was read from.
pub fn stamp(found: &Found, files: &str) -> String {
    found.source.as_ref().map_or(String::new(), |root| digest(&format!("{root:?} {files}")))
}

pub async fn earlier_claims(db: &mut Db, name: &StateName) -> Result<Vec<(Scope, Claim)>> {
    let mut all = Vec::new();
    for span in claim_span::current(db, name).await? {
        let Some(hash) = span.content.as_ref().filter(|_| !span.scope.is_code()) else { continue };
        let claims: Vec<Claim> = content::get(db, hash).await?;
        all.extend(claims.into_iter().map(|claim| (span.spelled.clone(), claim)));
    }
    Ok(all)
}

/// Unreadable is never empty: what a resource that cannot be understood last claimed stands.
pub fn keep_claims_of_odd_resources(snapshot: &mut StateSnapshot, earlier: &[(Scope, Claim)]) {
    let odd = std::collections::HashSet::<_>::from_iter(&snapshot.odd);
    for (scope, claim) in earlier.iter().filter(|(_, claim)| odd.contains(&claim.address)) {
        let claims = snapshot.claims.entry(scope.clone()).or_default();
        claims.push(claim.clone());
        claims.sort();
    }
}

impl Comparison<'_> {
    /// Leaves the snapshot with the claims that the code wants. It needs a deep stack.
    pub fn make(self, cache: &CodeCache, state: &[u8], snapshot: &mut StateSnapshot) -> CodeRead {
        let label = if self.is_code_alone { self.name.to_string() } else { String::new() };
        let given = Given { recorded: recorded_in(state, CLOUDS), label, ..Given::default() };
        let (mut read, is_read) = match cache.read(self.root, given) {
            Ok(mut read) => {
                self.earlier_code.iter().for_each(|earlier| read.parsed.fill_gaps_from(earlier));
                (read, true)
            }
            Err(why) => (self.last_good_read(why), false),
        };
        let what = format!("source of {}", self.name);
        snapshot.not_checked.extend(read.parsed.gaps.iter().map(|why| NotChecked::new(&what, 1, why)));
        let has_code = is_read || self.earlier_code.is_some();
        let earlier = Earlier { claims: self.earlier_claims, told: self.earlier_code.and_then(|code| code.told) };
        let intent = match self.is_code_alone {
            true => Intent::with_no_state(&read.evaluation, CLOUDS),
            false => Intent::new(&read.evaluation, snapshot, &earlier, CLOUDS),
        };
        let code = &mut read.parsed.code;
        code.lists.extend(intent.lists(snapshot, code));
        snapshot.decide_lists(has_code.then_some(code));
        self.fallback.house_state(snapshot, CLOUDS);
        let mut claims = snapshot.claims.values().flatten().peekable();
        if is_read && claims.peek().is_some() && claims.all(|claim| code.lacks(&claim.address)) {
            let why =
                "it has none of the state's IAM resources; is it the right root module, and are its edits applied?";
            snapshot.not_checked.push(NotChecked::new(&what, 1, why));
        }
        let mut told = intent.hold(self.name, snapshot, code, &earlier, self.apply);
        told.digest =
            if is_read { read.digest.clone() } else { earlier.told.map(|own| own.digest).unwrap_or_default() };
        code.told = Some(told);
        keep_claims_of_odd_resources(snapshot, &earlier.claims);
        if is_read {
            read.trace(snapshot.claims.values().flatten());
        }
        CodeRead { code: has_code.then_some(read.parsed.code), seen: is_read.then_some(read.seen), digest: read.digest }
    }

    /// Its blocks are known as they were, and nothing is known of what they want now.
    fn last_good_read(&self, why: String) -> RootModule {
        let mut read = RootModule::default();
        let ending = if self.earlier_code.is_some() { "its last good read stands" } else { "none of it is used" };
        read.parsed.code = self.earlier_code.clone().unwrap_or_default();
        read.parsed.code.unread.clear();
        read.parsed.leave(String::new(), format!("{why}; {ending}"));
        read
    }
}
