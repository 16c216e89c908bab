use std::sync::{Arc, Mutex};

use super::bench::Block::{Binding, Member, Policy};
use super::bench::{Bench, DAY, HOUR, fight, grant, kinds};
use crate::pipeline::{Mode, OF_STATES, Pipeline, Ticker};
use crate::store::state;

/// A clean-up job and an apply undo each other.
fn cycle(bench: &mut Bench) -> String {
    bench.cloud.clear();
    bench.scan();
    kinds(&bench.apply("app", &[Member(0, 0)]))
}

#[test]
fn cycles_count_only_within_the_window() {
    let mut bench = Bench::new();
    bench.apply("app", &[Member(0, 0)]);
    assert_eq!(cycle(&mut bench), "");
    bench.after(31 * DAY);
    assert_eq!(cycle(&mut bench), "");
    bench.after(29 * DAY);
    assert_eq!(cycle(&mut bench), "oscillation/outside_removes");
}

#[test]
fn an_outside_fight_ends_after_quiet_and_one_more_change_reopens_it() {
    let mut bench = Bench::new();
    bench.apply("app", &[Member(0, 0)]);
    cycle(&mut bench);
    cycle(&mut bench);
    let open = bench.after(7 * DAY - HOUR);
    assert_eq!(kinds(&open), "oscillation/outside_removes");
    assert_eq!(kinds(&bench.after(2 * HOUR)), "");
    bench.cloud.clear();
    assert_eq!(bench.scan()[0].id, open[0].id);
}

#[test]
fn time_spent_blind_ends_nothing() {
    let mut bench = Bench::new();
    bench.apply("app", &[Member(0, 0)]);
    cycle(&mut bench);
    cycle(&mut bench);
    bench.cloud_fails = true;
    assert_eq!(kinds(&bench.after(20 * DAY)), "oscillation/outside_removes");
    bench.cloud_fails = false;
    assert_eq!(kinds(&bench.scan()), "");
}

#[test]
fn a_fight_that_a_refresh_hides_stays_for_resolve_after() {
    let mut bench = Bench::new();
    fight(&mut bench);
    bench.write("app", Vec::new());
    assert_eq!(kinds(&bench.scan()), "oscillation/binding_vs_member");
    assert_eq!(kinds(&bench.after(7 * DAY - HOUR)), "oscillation/binding_vs_member");
    assert_eq!(kinds(&bench.after(2 * HOUR)), "");
}

#[test]
fn an_oscillation_whose_changes_leave_the_window_is_a_conflict_again() {
    let mut bench = Bench::new();
    fight(&mut bench);
    let (before, after) = (bench.scan(), bench.after(31 * DAY));
    assert_eq!(kinds(&after), "conflict/binding_vs_member");
    assert_eq!((&after[0].id, after[0].grants[0].removes), (&before[0].id, 0));
}

#[test]
fn the_changes_of_a_settled_fight_count_toward_no_new_one() {
    let mut bench = Bench::new();
    fight(&mut bench);
    bench.apply("base", &[Member(0, 0)]);
    assert_eq!(kinds(&bench.apply("app", &[Member(0, 1)])), "");
    assert_eq!(kinds(&bench.apply("base", &[Binding(0, vec![0])])), "conflict/binding_vs_member");
}

#[test]
fn only_a_grant_over_a_day_old_is_swept() {
    for (age, expected) in [(23 * HOUR, ""), (25 * HOUR, "revoked/swept")] {
        let mut bench = Bench::new();
        bench.apply("base", &[Binding(0, vec![0])]);
        bench.cloud.insert(grant(0, 1));
        assert_eq!(kinds(&bench.scan()), "unexpected");
        bench.after(age);
        assert_eq!(kinds(&bench.apply("base", &[Binding(0, vec![0])])), expected);
        assert_eq!(kinds(&bench.after(7 * DAY + HOUR)), "");
    }
}

#[test]
fn a_grant_that_appeared_stays_a_finding_of_its_own() {
    let mut bench = Bench::new();
    bench.apply("app", &[Member(0, 0)]);
    bench.cloud.insert(grant(1, 1));
    bench.scan();
    bench.after(100 * DAY);
    assert_eq!(kinds(&bench.apply("app", &[Member(0, 0)])), "unmanaged/appeared");
}

#[test]
fn a_wider_territory_joins_fights_under_the_oldest_id() {
    let mut bench = Bench::new();
    bench.apply("app", &[Member(0, 1), Member(1, 1)]);
    let oldest = bench.apply("base", &[Binding(1, vec![0])]).remove(0).id;
    assert_eq!(bench.apply("base", &[Binding(1, vec![0]), Binding(0, vec![0])]).len(), 2);
    let joined = bench.apply("all", &[Policy(vec![(0, 0), (1, 0)])]);
    let fights: Vec<_> = joined.iter().filter(|finding| finding.fight).collect();
    assert_eq!((fights.len(), &fights[0].id, fights[0].grants.len()), (1, &oldest, 2));
}

#[test]
fn an_ignore_runs_out() {
    let mut bench = Bench::new();
    bench.config.ignores = crate::testing::ignoring("match = { member = 'm1@*' }\nuntil = 2026-01-02").into();
    bench.apply("base", &[Binding(0, vec![0])]);
    bench.cloud.extend([grant(0, 1), grant(0, 2)]);
    assert_eq!(bench.after(DAY + 23 * HOUR)[0].grants.len(), 1);
    assert_eq!(bench.after(2 * HOUR)[0].grants.len(), 2);
}

#[test]
fn a_state_written_just_after_the_read_that_saw_its_removal_makes_it_deliberate() {
    let mut bench = Bench::new();
    bench.lag = bench.config.detect.confirm_after;
    for _ in 0..3 {
        bench.apply("preview", &[Member(0, 0), Member(1, 1)]);
        bench.after(HOUR);
        bench.cloud.remove(&grant(1, 1));
        bench.scan();
        assert_eq!(kinds(&bench.apply("preview", &[Member(0, 0)])), "");
        bench.after(HOUR);
    }
}

#[test]
fn a_fight_outlasts_a_refresh_that_drops_the_scopes_only_claim() {
    let mut bench = Bench::new();
    bench.apply("app", &[Member(0, 0)]);
    cycle(&mut bench);
    cycle(&mut bench);
    bench.cloud.clear();
    bench.scan();
    bench.write("app", Vec::new());
    assert_eq!(kinds(&bench.scan()), "oscillation/outside_removes");
    assert_eq!(kinds(&bench.after(8 * DAY)), "");
}

#[test]
fn destroying_a_scopes_only_binding_still_shows_whom_it_swept() {
    let mut bench = Bench::new();
    bench.cloud.extend([grant(0, 0), grant(0, 1)]);
    bench.write("base", vec![("b0".into(), Binding(0, vec![0]))]);
    bench.scan();
    bench.cloud.clear();
    assert_eq!(kinds(&bench.apply("base", &[])), "revoked/swept");
}

#[test]
fn a_widened_fight_that_is_ignored_by_id_stays_ignored() {
    let mut bench = Bench::new();
    bench.apply("app", &[Member(0, 1)]);
    let id = bench.apply("base", &[Binding(0, vec![])]).remove(0).id;
    bench.apply("all", &[Policy(vec![])]);
    bench.config.ignores = crate::testing::ignoring(&format!("match = {{ id = '{id}' }}")).into();
    bench.scan();
    assert_eq!(kinds(&bench.apply("all", &[Policy(vec![])])), "");
}

#[test]
fn a_scope_refused_for_a_day_is_no_longer_an_error() {
    let mut bench = Bench::new();
    bench.apply("app", &[Member(0, 0)]);
    bench.cloud_fails = true;
    bench.scan();
    bench.after(23 * HOUR);
    assert_eq!(bench.errors, 1);
    bench.after(2 * HOUR);
    assert_eq!(bench.errors, 0);
}

#[test]
fn pruning_keeps_the_newest_snapshot() {
    let mut bench = Bench::new();
    bench.apply("app", &[Member(0, 0)]);
    let start = bench.now;
    bench.apply("app", &[Member(0, 0), Member(1, 1)]);
    bench.after(399 * DAY);
    assert_eq!(bench.history(start), (1, Some(1)));
    bench.after(2 * DAY);
    assert_eq!((bench.history(start), bench.history(bench.now)), ((0, None), (0, Some(2))));
    bench.cloud.remove(&grant(1, 1));
    assert_eq!(kinds(&bench.scan()), "missing");
}

#[test]
fn pruning_keeps_the_past_of_an_open_fight() {
    let mut bench = Bench::new();
    fight(&mut bench);
    let before = bench.history(bench.now);
    assert_eq!(kinds(&bench.after(500 * DAY)), "conflict/binding_vs_member");
    assert_eq!(bench.history(bench.now), before);
}

#[test]
fn a_read_from_before_a_grant_was_declared_does_not_say_that_it_is_lost() {
    let mut bench = Bench::new();
    bench.apply("base", &[Binding(0, vec![0])]);
    bench.cloud_fails = true;
    assert!(bench.apply("app", &[Member(0, 1)])[0].summary.contains("will lose"));
    bench.cloud_fails = false;
    assert!(bench.apply("base", &[Binding(0, vec![0])])[0].summary.contains("has lost"));
}

#[tokio::test]
async fn a_state_that_has_gone_is_retired_at_the_second_pass_of_its_schedule() {
    let (folder, now) = (tempfile::tempdir().unwrap(), Arc::new(Mutex::new(crate::clock::now())));
    let write = |name: &str, text: &str| std::fs::write(folder.path().join(name), text).unwrap();
    write("flapwatch.toml", "[schedule]\nstates = '@hourly'\n[[state]]\nurl = '*.tfstate'");
    ["a.tfstate", "b.tfstate"].iter().for_each(|name| write(name, r#"{"version": 4, "resources": []}"#));
    let config = crate::config::Config::load(&folder.path().join("flapwatch.toml")).unwrap();
    let mut pipeline = Pipeline::new(config, None, &Default::default(), Mode::Daemon, Vec::new()).await.unwrap();
    let (shared, mut ticker) = (now.clone(), Ticker::default());
    Arc::get_mut(&mut pipeline).unwrap().clock = Arc::new(move || *shared.lock().unwrap());
    for (hours, watched) in [(0, 2), (0, 2), (1, 2), (1, 1)] {
        *now.lock().unwrap() = pipeline.now() + hours * HOUR;
        while ticker.tick(&pipeline, pipeline.now()).await.unwrap() {
            pipeline.finish("states", &OF_STATES).await.unwrap();
        }
        assert_eq!(state::watched(&mut pipeline.store.read().await.unwrap()).await.unwrap().len(), watched);
        let _ = std::fs::remove_file(folder.path().join("b.tfstate"));
    }
}
