//! What is said of a past that was seen only in part.

use super::bench::Block::{Binding, Member};
use super::bench::{Bench, DAY, HOUR, MINUTE, SECOND, grant, kinds};
use crate::model::{Grant, Role, Time};
use crate::query::{self, ChangeSearch, GrantSearch, Grants};

fn owner() -> Grant {
    Grant { role: Role::new("roles/owner"), ..grant(0, 9) }
}

fn owners_at(bench: &Bench, time: Time) -> Grants {
    bench.search::<GrantSearch>(&[("role", "owner"), ("at", &String::from(time))])
}

#[test]
fn each_visit_of_an_owner_is_told_however_short() {
    let mut bench = Bench::new();
    bench.apply("app", &[Member(0, 0)]);
    for expected in ["finding.opened", "finding.worsened"] {
        bench.cloud.insert(owner());
        assert!(kinds(&bench.after(HOUR)).contains("unmanaged/appeared"));
        assert_eq!(bench.messages(), [""; 0]);
        bench.cloud.remove(&owner());
        assert_eq!(kinds(&bench.after(30 * SECOND)), "unmanaged/brief");
        bench.after(3 * MINUTE);
        assert_eq!(bench.messages(), [expected]);
    }
}

#[test]
fn a_grant_that_may_have_been_held_while_reads_were_refused_is_an_uncertain_row() {
    let mut bench = Bench::new();
    bench.apply("app", &[Member(0, 0)]);
    let (start, marks) = (bench.now, |answer: Grants| Vec::from_iter(answer.grants.iter().map(|row| row.uncertain)));
    bench.cloud.insert(owner());
    bench.cloud_fails = true;
    bench.after(10 * DAY);
    assert!(!owners_at(&bench, start + 5 * DAY).not_checked.is_empty());
    bench.cloud_fails = false;
    bench.after(10 * DAY);
    assert_eq!(marks(owners_at(&bench, start + 5 * DAY)), [true]);
    assert_eq!(marks(owners_at(&bench, bench.now)), [false]);
    let [since, until] = [2, 14].map(|days| String::from(start + days * DAY));
    let changes = bench.search::<ChangeSearch>(&[("since", &since), ("until", &until)]).changes;
    assert_eq!(Vec::from_iter(changes.iter().map(|change| change.uncertain)), [true]);
}

#[test]
fn a_time_past_retention_is_not_answered_from_what_came_later() {
    let mut bench = Bench::new();
    bench.apply("app", &[Member(0, 0)]);
    let start = bench.now;
    bench.cloud.insert(owner());
    bench.after(DAY);
    (0..3).for_each(|_| drop(bench.after(200 * DAY)));
    let answer = owners_at(&bench, start);
    assert!(answer.grants.iter().all(|row| row.uncertain));
    assert!(answer.not_checked.iter().any(|note| note.why.contains("`retention`")), "{:?}", answer.not_checked);
}

#[test]
fn what_was_lost_while_a_scope_was_not_watched_is_listed() {
    let mut bench = Bench::new();
    bench.cloud.insert(grant(1, 1));
    bench.apply("app", &[Member(0, 0)]);
    bench.write("app", Vec::new());
    bench.after(DAY);
    bench.after(40 * DAY);
    bench.cloud.remove(&grant(1, 1));
    bench.apply("app", &[Member(0, 0)]);
    let changes = bench.search::<ChangeSearch>(&[]).changes;
    assert_eq!(Vec::from_iter(changes.iter().map(|change| &change.grant)), [&grant(1, 1)]);
    assert_eq!(bench.why(&grant(1, 1).member).lost.len(), 1);
}

#[test]
fn of_two_applies_that_would_do_the_same_neither_is_blamed() {
    let mut bench = Bench::new();
    bench.cloud.insert(grant(0, 1));
    bench.apply("a", &[Member(1, 1)]);
    bench.apply("b", &[Member(2, 1)]);
    bench.after(HOUR);
    bench.write("a", vec![("b0".into(), Binding(0, vec![0]))]);
    bench.apply("b", &[Binding(0, vec![0])]);
    let removal = bench.search::<ChangeSearch>(&[("action", "removed")]).changes.remove(0);
    assert_eq!((removal.grant, removal.state), (grant(0, 1), None));
}

#[test]
fn a_findings_detail_has_the_changes_from_before_the_window() {
    let mut bench = Bench::new();
    let mut findings = Vec::new();
    for days in [0, 18, 30] {
        bench.after(days * DAY);
        bench.apply("app", &[Member(0, 1)]);
        findings = bench.apply("base", &[Binding(0, vec![0])]);
    }
    bench.after(10 * DAY);
    let detail =
        bench.runtime.block_on(async { query::detail(&mut bench.store.read().await.unwrap(), &findings[0].id).await });
    let actions = Vec::from_iter(detail.unwrap().unwrap().changes.iter().map(|change| change.action.to_string()));
    assert_eq!(actions.iter().filter(|action| *action == "removed").count(), 3);
}

#[test]
fn the_destroy_of_a_duplicate_is_no_cycle() {
    let mut bench = Bench::new();
    for state in ["a", "b", "c"] {
        bench.apply(state, &[Member(0, 0)]);
    }
    for state in ["a", "b"] {
        bench.after(HOUR);
        bench.cloud.remove(&grant(0, 0));
        bench.write(state, Vec::new());
        assert!(kinds(&bench.after(HOUR)).contains("missing"));
        bench.after(HOUR);
        bench.apply("c", &[Member(0, 0)]);
    }
    assert!(!kinds(&bench.scan()).contains("oscillation"));
}
