use std::collections::BTreeSet;

use proptest::collection::vec;
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use super::bench::{Bench, Block, grant};
use crate::model::{Finding, Kind, Time};

fn block() -> impl Strategy<Value = Block> {
    prop_oneof![
        6 => (0..3u8, 0..3u8).prop_map(|(role, member)| Block::Member(role, member)),
        3 => (0..3u8, vec(0..3u8, 0..3)).prop_map(|(role, members)| Block::Binding(role, members)),
        1 => vec((0..3u8, 0..3u8), 0..6).prop_map(Block::Policy),
    ]
}

/// Owners by principal cross the owners by role.
fn crossing_block() -> impl Strategy<Value = Block> {
    prop_oneof![2 => block(), 1 => (0..3u8, vec(0..3u8, 0..3)).prop_map(|(member, roles)| Block::Exclusive(member, roles))]
}

fn states() -> impl Strategy<Value = Vec<Vec<Block>>> {
    vec(vec(block(), 1..3), 1..4)
}

fn strays() -> impl Strategy<Value = Vec<(u8, u8)>> {
    vec((0..4u8, 0..4u8), 0..5)
}

fn timeless(mut findings: Vec<Finding>) -> Vec<Finding> {
    for finding in &mut findings {
        finding.last_seen = Time::default();
        finding.grants.iter_mut().for_each(|shown| shown.last_read = None);
    }
    findings
}

/// A world with some history, and its findings.
fn played(states: &[Vec<Block>], strays: &[(u8, u8)]) -> (Bench, Vec<Finding>) {
    let mut bench = Bench::new();
    for (index, blocks) in states.iter().enumerate().cycle().take(2 * states.len()) {
        bench.apply(&format!("s{index}"), blocks);
    }
    bench.cloud.extend(strays.iter().map(|(role, member)| grant(*role, *member)));
    let findings = timeless(bench.scan());
    (bench, findings)
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 40, rng_seed: RngSeed::Fixed(1), failure_persistence: None,
        ..Default::default() })]

    #[test]
    fn order_changes_nothing(states in states(), strays in strays()) {
        let findings = |backwards: bool| {
            let mut bench = Bench::new();
            bench.cloud.extend(strays.iter().map(|(role, member)| grant(*role, *member)));
            let mut named: Vec<(String, Vec<(String, Block)>)> = states.iter().enumerate().map(|(i, blocks)| {
                (format!("s{i}"), blocks.iter().enumerate().map(|(j, block)| (format!("b{j}"), block.clone())).collect())
            }).collect();
            if backwards {
                named.reverse();
                for (_, blocks) in &mut named {
                    blocks.reverse();
                    for (_, block) in blocks {
                        match block {
                            Block::Binding(_, members) | Block::Exclusive(_, members) => members.reverse(),
                            Block::Policy(grants) => grants.reverse(),
                            Block::Member(..) => {}
                        }
                    }
                }
            }
            named.into_iter().for_each(|(name, blocks)| bench.write(&name, blocks));
            bench.scan()
        };
        prop_assert_eq!(findings(false), findings(true));
    }

    #[test]
    fn a_second_scan_changes_nothing(states in states(), strays in strays()) {
        let (mut bench, first) = played(&states, &strays);
        prop_assert_eq!(&first, &timeless(bench.scan()));
        // A new setting has every scope judged again.
        bench.config.detect.confirm_after *= 2;
        prop_assert_eq!(&first, &timeless(bench.scan()));
    }

    #[test]
    fn a_failed_read_changes_nothing(states in states(), strays in strays(), cloud_fails: bool, failing in vec(0..3u8,
        0..3)) {
        let (mut bench, before) = played(&states, &strays);
        bench.cloud_fails = cloud_fails;
        bench.failing_states = failing.iter().map(|index| format!("s{index}")).collect();
        prop_assert_eq!(&before, &timeless(bench.scan()));
        (bench.cloud_fails, bench.failing_states) = (false, BTreeSet::new());
        prop_assert_eq!(&before, &timeless(bench.scan()));
    }

    #[test]
    fn claims_settle_exactly_when_there_is_no_conflict(blocks in vec(crossing_block(), 1..5)) {
        let mut bench = Bench::new();
        let (mut rounds, mut settled) = (Vec::new(), false);
        for _ in 0..4 {
            let (start, mut findings) = (bench.cloud.clone(), Vec::new());
            settled = true;
            for (index, block) in blocks.iter().enumerate() {
                findings = bench.apply(&format!("s{index}"), std::slice::from_ref(block));
                settled &= bench.cloud == start;
            }
            rounds.push(findings);
        }
        prop_assert_eq!(rounds[0].iter().any(|finding| finding.fight), !settled);
        let last: Vec<_> = rounds[3].iter().map(|finding| finding.kind).filter(|kind| *kind != Kind::Duplicate).collect();
        prop_assert_eq!(last.is_empty(), settled);
        prop_assert!(last.iter().all(|kind| *kind == Kind::Oscillation), "{:?}", last);
    }
}
