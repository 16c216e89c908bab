use super::{Event, Harm, Interest, news};
use crate::model::{Finding, Status};
use crate::testing::*;

fn lacking_a_grant() -> Story {
    Story::new(&[]).with_state("app", &[member("kim", VIEWER, KIM)])
}

fn statuses(findings: &[Finding]) -> Vec<Status> {
    findings.iter().map(|finding| finding.status).collect()
}

#[test]
fn a_finding_keeps_its_id_and_its_start_until_it_resolves() {
    let mut story = lacking_a_grant();
    let (first, later) = (story.judge().remove(0), story.wait(HOUR).judge().remove(0));
    assert_eq!((&later.id, later.first_seen), (&first.id, first.first_seen));
    assert_eq!(statuses(&story.then_live(&[(VIEWER, KIM)]).judge()), [Status::Resolved]);
}

#[test]
fn nothing_resolves_on_a_read_that_is_out_of_date() {
    let mut story = lacking_a_grant();
    story.judge();
    story.then_live(&[(VIEWER, KIM)]).facts.live.as_mut().unwrap().current = false;
    assert_eq!(statuses(&story.judge()), [Status::Open]);
}

#[test]
fn a_fight_takes_over_the_finding_about_its_grant() {
    let mut story = lacking_a_grant().with_state("base", &[]);
    story.judge();
    story.wait(HOUR).applied("base", &[binding("nobody", VIEWER, &[])]);
    assert_eq!(statuses(&story.judge()), [Status::Open, Status::Merged]);
}

#[test]
fn an_ignore_excuses_one_grant_and_not_its_neighbour() {
    let mut story = Story::new(&[]).with_state("app", &[member("kim", VIEWER, KIM), member("lee", VIEWER, LEE)]);
    story.ignores = crate::testing::ignoring("match.member = 'kim@*'");
    assert_eq!(story.judge()[0].grants.iter().map(|shown| shown.grant.member.as_str()).collect::<Vec<_>>(), [LEE]);
}

#[test]
fn a_finding_is_news_when_a_second_read_confirms_it_and_again_when_it_ends() {
    let (mut story, mut told): (_, Option<Harm>) = (lacking_a_grant(), None);
    let mut event_after = |story: &mut Story| {
        story.judge();
        let (event, heard) = news(&story.tracked[0], told.as_ref(), Interest::News);
        told = heard;
        event
    };
    assert_eq!(event_after(&mut story), None);
    assert_eq!(event_after(story.wait(HOUR / 2)), None);
    assert_eq!(event_after(story.wait(HOUR / 2)), Some(Event::Opened));
    assert_eq!(event_after(story.wait(HOUR)), None);
    assert_eq!(event_after(story.then_live(&[(VIEWER, KIM)])), Some(Event::Resolved));
}
