//! When a finding is looked at again, and what is then told.

use std::time::Duration;

use super::bench::Block::{Binding, Member};
use super::bench::{Bench, DAY, HOUR, MINUTE, SECOND, fight, grant, kinds};

fn with_a_missing_grant() -> Bench {
    let mut bench = Bench::new();
    bench.write("app", vec![("b0".into(), Member(0, 0))]);
    assert_eq!(kinds(&bench.scan()), "missing");
    bench
}

#[test]
fn a_verdict_does_not_put_off_the_confirming_read() {
    for wait in [2 * MINUTE + SECOND, HOUR] {
        assert_eq!(with_a_missing_grant().judge_after(wait), Duration::ZERO);
    }
}

#[test]
fn a_verdict_does_not_put_off_the_read_that_ends_a_fight() {
    let mut bench = Bench::new();
    fight(&mut bench);
    bench.write("app", Vec::new());
    bench.scan();
    assert_eq!(bench.judge_after(8 * DAY), Duration::ZERO);
}

#[test]
fn a_read_that_does_not_come_is_asked_for_less_and_less_often() {
    let mut bench = with_a_missing_grant();
    for (wait, expected) in [(2 * MINUTE + SECOND, SECOND), (MINUTE, MINUTE + SECOND), (HOUR, 5 * MINUTE)] {
        bench.mark_due(false);
        assert_eq!(bench.judge_after(wait), expected);
    }
}

#[test]
fn only_a_finding_that_needs_the_cloud_waits_for_a_queued_read() {
    for (owners, expected) in [(vec![], 5 * MINUTE), (vec![("b1".into(), Binding(0, vec![]))], SECOND)] {
        let mut bench = Bench::new();
        bench.write("app", [vec![("b0".into(), Member(0, 0))], owners].concat());
        bench.scan();
        bench.mark_due(true);
        assert_eq!(bench.judge_after(2 * MINUTE + SECOND), expected);
    }
}

#[test]
fn an_oscillation_that_the_first_message_showed_is_not_news_again() {
    let mut bench = Bench::new();
    bench.apply("app", &[Member(0, 1)]);
    bench.apply("base", &[Binding(0, vec![0])]);
    bench.after(HOUR);
    fight(&mut bench);
    assert_eq!(bench.messages(), ["finding.opened"]);
    bench.after(HOUR);
    assert_eq!(bench.messages(), [""; 0]);
}

#[test]
fn only_a_member_that_no_message_showed_is_news() {
    let mut bench = Bench::new();
    bench.apply("base", &[Binding(0, vec![0])]);
    let mut messages_after = |member, wait| {
        bench.cloud.insert(grant(0, member));
        bench.scan();
        bench.after(wait);
        bench.messages().concat()
    };
    assert_eq!(messages_after(1, MINUTE), "");
    assert_eq!(messages_after(2, MINUTE), "finding.opened");
    assert_eq!(messages_after(2, HOUR), "");
    assert_eq!(messages_after(3, HOUR), "finding.worsened");
}

#[test]
fn a_member_that_a_message_showed_only_in_passing_is_news_when_it_lasts() {
    let mut bench = Bench::new();
    bench.apply("base", &[Binding(0, vec![0])]);
    let mut messages_with = |members: &[u8]| {
        bench.cloud = members.iter().map(|member| grant(0, *member)).collect();
        bench.after(HOUR);
        bench.messages().concat()
    };
    let messages = [&[0, 1][..], &[0, 1, 2], &[0, 1], &[0, 1, 2], &[0, 1, 2], &[0, 1], &[0, 1, 2], &[0, 1, 2]];
    assert_eq!(messages.map(&mut messages_with), ["", "finding.opened", "", "", "finding.worsened", "", "", ""]);
}

#[test]
fn a_second_lock_out_is_news_only_if_the_first_did_not_last() {
    for (first_lasts, expected) in [(SECOND, "finding.worsened"), (HOUR, "")] {
        let mut bench = Bench::new();
        bench.cloud = [grant(0, 0), grant(0, 1)].into();
        bench.write("app", vec![("b0".into(), Member(0, 1)), ("b1".into(), Binding(0, vec![0]))]);
        bench.scan();
        let mut messages_with = |members: &[u8], wait| {
            bench.cloud = members.iter().map(|member| grant(0, *member)).collect();
            bench.after(wait);
            bench.messages().concat()
        };
        assert_eq!(messages_with(&[0], HOUR), "finding.opened");
        assert_eq!(messages_with(&[0], first_lasts), "");
        assert_eq!(messages_with(&[0, 1], SECOND), "");
        assert_eq!(messages_with(&[0], SECOND), "");
        assert_eq!(messages_with(&[0], HOUR), expected);
    }
}

#[test]
fn a_clock_that_is_set_back_holds_up_no_alert() {
    for is_in_the_outbox in [false, true] {
        let mut bench = with_a_missing_grant();
        if is_in_the_outbox {
            bench.after(HOUR);
            bench.fill_outbox();
        }
        bench.now = bench.now - 40 * DAY;
        bench.scan();
        bench.after(3 * MINUTE);
        assert_eq!(bench.messages(), ["finding.opened"]);
    }
}
