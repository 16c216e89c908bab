//! Storing what a read of a state showed.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::time::Duration;

use super::names::record_state_names;
use super::renames::rename_state;
use crate::cloud::reader_of;
use crate::code::Seen;
use crate::model::{
    Account, Address, Apply, Claim, FlawedBlock, Kind, Member, MemberName, NotChecked, Role, Scope, SourceId,
    StateName, Time, digest,
};
use crate::net::Failure;
use crate::query;
use crate::store::claim_span::Span;
use crate::store::content::Content;
use crate::store::state::{StateHomes, StateRow};
use crate::store::upgrade::former_names::{NewScope, take_over_former_names};
use crate::store::{
    Db, Result, account, alias, apply, claim_span, content, queue, role_name, scope, sensitive, source, state,
};
use crate::terraform::StateSnapshot;

pub enum StateRead {
    Unchanged,
    /// An apply is under way, so the last read stands.
    Held,
    Read(Box<Parsed>),
    Failed(Failure),
}

/// A snapshot with its hashing done, so that the write lock is held for writing alone.
pub struct Parsed {
    lineage: String,
    serial: u64,
    stamp: Option<String>,
    claims: BTreeMap<Scope, Claims>,
    accounts: Vec<Account>,
    aliases: Vec<(String, String)>,
    sensitive: Vec<String>,
    homes: StateHomes,
    principals: Vec<(Member, MemberName)>,
    code: Option<Content>,
    /// The folder of its source, and the files that were read there.
    source: (Option<String>, Option<Seen>),
    /// Its source, or the way in which it is read, has changed. So its claims can change with no apply.
    is_read_anew: bool,
    is_code_alone: bool,
    role_names: BTreeMap<Role, String>,
    notes: Vec<NotChecked>,
    /// How long before the last read the apply may have been under way, with its state not yet written.
    lag: Duration,
}

/// Why a state's claims may have changed.
#[derive(Clone, Copy, PartialEq)]
enum Cause {
    Write,
    Code,
    Unknown,
}

/// What a state claims on one scope.
struct Claims {
    content: Content,
    addresses: Vec<Address>,
    interest: Interest,
}

/// What a state's claims on a scope are a reason for.
#[derive(Clone, Copy, PartialEq)]
enum Interest {
    /// They only explain grants, so the scope is read only if something else has it watched.
    Explains,
    /// They are of code alone. The scope is judged, and read only if something else has it watched.
    Foretells,
    /// The state only holds the object. Its applies change no grant there, so the sweeps are enough.
    Holds,
    Grants,
}

impl Interest {
    fn of(claims: &[Claim]) -> Self {
        match claims.iter().find(|claim| !claim.is_passive()) {
            None => Self::Explains,
            Some(claim) if claim.only_holds => Self::Holds,
            Some(_) => Self::Grants,
        }
    }
}

impl Parsed {
    /// Its flaws are stored beside its claims, under the name of its code.
    pub fn with_flaws(mut self, state: &StateName, flaws: &[FlawedBlock]) -> Self {
        if !flaws.is_empty() {
            self.claims.insert(
                Scope::code_of(state),
                Claims { content: Content::of(&flaws), addresses: Vec::new(), interest: Interest::Grants },
            );
        }
        self
    }

    pub fn with_source(self, folder: Option<String>, seen: Option<Seen>, is_read_anew: bool) -> Self {
        Self { source: (folder, seen), is_read_anew, ..self }
    }

    /// For a root module whose state cannot be told.
    pub fn of_code_alone(mut self) -> Self {
        self.claims.values_mut().for_each(|claims| claims.interest = Interest::Foretells);
        Self { is_code_alone: true, ..self }
    }

    pub fn with_homes(self, homes: StateHomes) -> Self {
        Self { homes, ..self }
    }

    pub fn new(mut snapshot: StateSnapshot, code: Option<Content>, stamp: Option<String>, lag: Duration) -> Self {
        snapshot.claim_holdings();
        let named =
            snapshot.claims.values().flatten().filter_map(|claim| Some((claim.role_name()?, claim.declares.first()?)));
        let role_names = named.map(|(name, grant)| (grant.role.clone(), name.to_owned())).collect();
        let claims = snapshot.claims.into_iter().map(|(scope, claims)| {
            let addresses = claims.iter().map(|claim| claim.address.clone()).collect();
            (scope, Claims { content: Content::of(&claims), addresses, interest: Interest::of(&claims) })
        });
        Self {
            // Whatever a state holds there, this fits an index.
            lineage: if snapshot.lineage.is_empty() { snapshot.lineage } else { digest(&snapshot.lineage) },
            serial: snapshot.serial,
            stamp,
            claims: claims.collect(),
            accounts: snapshot.accounts,
            aliases: snapshot.aliases,
            sensitive: Vec::from_iter(snapshot.sensitive),
            homes: StateHomes::default(),
            principals: Vec::from_iter(snapshot.principals),
            code,
            source: (None, None),
            is_read_anew: false,
            is_code_alone: false,
            role_names,
            notes: snapshot.not_checked,
            lag,
        }
    }
}

pub async fn record_state(db: &mut Db, name: &StateName, origin: &str, read: StateRead, at: Time) -> Result<()> {
    if let StateRead::Read(parsed) = &read
        && state::get(db, name).await?.is_none()
        && let Some(old) = state::moved(db, &parsed.lineage).await?
    {
        rename_state(db, &old, name).await?;
        mark_scopes_dirty(db, name).await?;
    }
    let id = SourceId::state(name);
    let health = source::health(db, &id).await?;
    if matches!(read, StateRead::Held) {
        return Ok(());
    }
    if health.last_error.is_some() != matches!(read, StateRead::Failed(_)) {
        mark_scopes_dirty(db, name).await?;
    }
    match read {
        StateRead::Failed(failure) => {
            if health.last_error.as_ref() != Some(&failure.message) {
                tracing::warn!(source = %id, error = failure.message, "cannot read");
            }
            return source::failed(db, &id, &failure, at).await;
        }
        StateRead::Unchanged | StateRead::Held => {}
        StateRead::Read(parsed) => {
            let row = StateRow {
                name: name.clone(),
                origin: origin.to_owned(),
                lineage: parsed.lineage,
                serial: parsed.serial,
                stamp: parsed.stamp,
                watched: true,
                absences: 0,
                locked: None,
                code: parsed.code.as_ref().map(|code| code.hash.clone()),
            };
            let earlier = state::get(db, name).await?;
            if earlier.as_ref().and_then(|earlier| earlier.code.as_ref()) != row.code.as_ref() {
                mark_scopes_dirty(db, name).await?;
                if let Some(code) = &parsed.code {
                    content::put(db, code).await?;
                }
            }
            for (role, name) in &parsed.role_names {
                role_name::set(db, role, name).await?;
            }
            record_state_names(db, &parsed.principals).await?;
            for (other_name, name) in &parsed.aliases {
                alias::add(db, other_name, name).await?;
            }
            sensitive::add(db, &parsed.sensitive).await?;
            query::keep_out_of_the_log(&parsed.sensitive);
            let had_code = earlier.as_ref().is_some_and(|earlier| earlier.code.is_some());
            let written = earlier.is_none_or(|earlier| {
                (earlier.watched, &earlier.lineage, earlier.serial) != (true, &row.lineage, row.serial)
            });
            let apply = Apply { serial: row.serial, after: health.read_before(at).map(|last| last - parsed.lag), at };
            // What `terraform show -json` prints has no serial to tell a write by.
            let cause = match (written, parsed.is_read_anew && !row.lineage.is_empty()) {
                _ if parsed.is_code_alone => Cause::Code,
                (true, _) => Cause::Write,
                (false, true) => Cause::Code,
                (false, false) => Cause::Unknown,
            };
            record_claims(db, name, parsed.claims, apply, cause).await?;
            record_accounts(db, name, &parsed.accounts).await?;
            state::save(db, &row, &parsed.notes, at).await?;
            state::set_homes(db, name, &parsed.homes).await?;
            if had_code || parsed.source.0.is_some() {
                state::set_source(db, name, parsed.source.0.as_deref(), parsed.source.1.as_ref()).await?;
            }
        }
    }
    source::succeeded(db, &id, at).await
}

pub async fn mark_scopes_dirty(db: &mut Db, name: &StateName) -> Result<()> {
    // Where it claims nothing any more, it can still be a side of a fight.
    for span in claim_span::current(db, name).await? {
        scope::mark_dirty_if_watched(db, &span.scope).await?;
    }
    Ok(())
}

/// Drops a state's claims, and keeps its history.
pub async fn retire(db: &mut Db, name: &StateName, at: Time) -> Result<()> {
    let Some(row) = state::get(db, name).await? else { return Ok(()) };
    // It overlaps no change: nobody applied anything.
    let apply = Apply { serial: row.serial, after: Some(at), at };
    record_claims(db, name, BTreeMap::new(), apply, Cause::Unknown).await?;
    record_accounts(db, name, &[]).await?;
    state::save(db, &StateRow { watched: false, stamp: None, ..row }, &[], at).await?;
    source::forget(db, &SourceId::state(name)).await
}

async fn record_accounts(db: &mut Db, name: &StateName, accounts: &[Account]) -> Result<()> {
    if account::replace(db, name, accounts).await? {
        scope::mark_dirty_with_open(db, &[Kind::DeletedPrincipal]).await?;
    }
    Ok(())
}

async fn record_claims(
    db: &mut Db,
    name: &StateName,
    mut claims: BTreeMap<Scope, Claims>,
    apply: Apply,
    cause: Cause,
) -> Result<()> {
    let mut current = claim_span::current(db, name).await?;
    let aliases = alias::for_scopes(db, claims.keys()).await?;
    let is_made_up = |span: &Span| reader_of(&span.spelled).is_none() && !claims.contains_key(&span.spelled);
    if current.iter().any(|span| span.content.is_some() && is_made_up(span)) {
        let known: HashSet<_> = current.iter().map(|span| &span.spelled).collect();
        let all_addresses = &claims.values().flat_map(|claims| &claims.addresses).collect();
        for (spelled, Claims { addresses, .. }) in claims.iter().filter(|(spelled, _)| !known.contains(spelled)) {
            let new = NewScope { state: name, spelled, scope: &aliases.canonical(spelled), addresses, all_addresses };
            take_over_former_names(db, new, &current).await?;
        }
        current = claim_span::current(db, name).await?;
    }
    let interests: HashMap<_, _> = claims.iter().map(|(scope, claims)| (scope.clone(), claims.interest)).collect();
    let mut spans = Vec::new();
    for span in current {
        let content = claims.remove(&span.spelled).map(|claims| claims.content);
        spans.push((span, content));
    }
    for (spelled, Claims { content, .. }) in claims {
        spans.push((Span { scope: aliases.canonical(&spelled), spelled, seq: 0, content: None }, Some(content)));
    }
    let (mut touched, mut changed) = (Vec::new(), Vec::new());
    for (span, content) in spans.into_iter().filter(|(span, content)| span.content.is_some() || content.is_some()) {
        let hash = content.as_ref().map(|content| content.hash.clone());
        let (interest, has_changed) = (interests.get(&span.spelled).copied(), hash != span.content);
        if has_changed || interest != Some(Interest::Holds) {
            // The newest read goes first, so a scope whose claims changed goes before the state's others.
            let queued_at = apply.at + Duration::from_micros(has_changed.into());
            touched.push(Touched { scope: span.scope.clone(), interest, queued_at });
        }
        if has_changed {
            changed.push((span, content));
        }
    }
    // Both phases of a fight leave the same claims in state, so any write has the scopes read.
    if cause == Cause::Code {
        // An edit of the code is not an apply, and goes with no change in the cloud.
        claim_span::follow(db, name, &changed, Apply { after: Some(apply.at), ..apply }).await?;
        touched.retain(|own| own.queued_at > apply.at);
        read_at_once(db, &touched).await?;
    } else if cause == Cause::Write || !changed.is_empty() {
        claim_span::follow(db, name, &changed, apply).await?;
        apply::add(db, name, &[apply.into()]).await?;
        read_at_once(db, &touched).await?;
    }
    Ok(())
}

/// A scope on which an apply may have changed something.
struct Touched {
    scope: Scope,
    /// None where the state claims nothing any more.
    interest: Option<Interest>,
    queued_at: Time,
}

async fn read_at_once(db: &mut Db, touched: &[Touched]) -> Result<()> {
    let (mut scopes, mut readers) = (BTreeMap::new(), BTreeMap::<Scope, Time>::new());
    for Touched { scope, interest, queued_at } in touched {
        if *interest == Some(Interest::Foretells) {
            scope::watch_without_reading(db, scope).await?;
        } else if *interest != Some(Interest::Explains) || scope::mark_dirty_if_watched(db, scope).await? {
            let reader = reader_of(scope);
            if let Some(reader) = &reader {
                let latest = readers.entry(reader.clone()).or_default();
                *latest = (*latest).max(*queued_at);
            }
            scopes.insert(scope, reader);
        }
    }
    scope::watch_all(db, &scopes).await?;
    // Until such a read is done, the last one is too old to compare with the states.
    let jobs = readers.iter().map(|(reader, at)| queue::Job::of_policy(reader, queue::Priority::Changed(*at), *at));
    queue::ask(db, &Vec::from_iter(jobs), queue::Freshness::FromNow).await
}
