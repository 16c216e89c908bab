//! Effective answers against a plain expansion of random groups and folders, which change from hour to hour.

use std::collections::{BTreeMap, BTreeSet};

use proptest::prelude::*;

use super::bench::{Bench, HOUR, SECOND};
use crate::cloud::google::project_scope;
use crate::cloud::{Reading, reader_of};
use crate::model::{Grant, Member, Role, Scope};
use crate::pipeline::judge::{Rules, judge_batch};
use crate::pipeline::record::policy::{PolicyRead, record_policy};
use crate::query::GrantSearch;
use crate::store::parent::{self, Learned};
use crate::store::{context, scope};

const GROUPS: u8 = 4;
/// The groups come first.
const MEMBERS: u8 = 7;

/// Scopes are numbers too: the groups, then two folders, and then the project.
#[derive(Clone, Debug)]
struct Hour {
    holders: BTreeSet<(u8, u8)>,
    folder: u8,
}

const PROJECT: u8 = GROUPS + 2;

fn scope_of(number: u8) -> Scope {
    match number {
        ..GROUPS => Scope::from_canonical(&format!("//cloudidentity.googleapis.com/groups/g{number}@example.com")),
        PROJECT => project_scope("p"),
        _ => Scope::from_canonical(&format!("//cloudresourcemanager.googleapis.com/folders/{number}")),
    }
}

fn name_of(member: u8) -> String {
    if member < GROUPS { format!("group:g{member}@example.com") } else { format!("user:u{member}@example.com") }
}

fn role_on(scope: u8) -> String {
    if scope < GROUPS { "member".into() } else { format!("roles/r{scope}") }
}

impl Hour {
    fn on(&self, scope: u8) -> impl Iterator<Item = u8> {
        self.holders.iter().filter(move |(own, _)| *own == scope).map(|(_, member)| *member)
    }

    /// Each role with each of its holders.
    fn expanded(&self) -> BTreeSet<(String, String)> {
        let holders = |scope| {
            let mut all = BTreeSet::from_iter(self.on(scope));
            for _ in 0..GROUPS {
                all.extend(Vec::from_iter(all.range(..GROUPS).flat_map(|group| self.on(*group))));
            }
            all.into_iter().map(move |member| (role_on(scope), name_of(member)))
        };
        holders(PROJECT).chain(holders(self.folder)).collect()
    }

    fn record(&self, bench: &Bench) {
        bench.runtime.block_on(async {
            let (mut db, now, all) =
                (bench.store.write().await.unwrap(), bench.now, Vec::from_iter((0..=PROJECT).map(scope_of)));
            context::start(&mut db, &Vec::from_iter(&all)).await.unwrap();
            scope::watch(&mut db, &scope_of(PROJECT), reader_of(&scope_of(PROJECT)).as_ref()).await.unwrap();
            scope::set_listed(&mut db, &scope_of(PROJECT), true).await.unwrap();
            parent::set(&mut db, &scope_of(PROJECT), &[scope_of(self.folder)], Learned::Asked, now).await.unwrap();
            for (number, scope) in (0..).zip(&all) {
                let grant = |member| Grant {
                    role: Role::new(&role_on(number)),
                    condition: None,
                    member: Member::from_canonical(&name_of(member)),
                };
                let reading = Reading::new(now, Some(vec![(scope.clone(), self.on(number).map(grant).collect())]));
                record_policy(&mut db, scope, PolicyRead::new(reading), now).await.unwrap();
            }
            let rules = Rules::at(&mut db, &bench.config).await.unwrap();
            judge_batch(&mut db, &rules, now).await.unwrap();
            db.commit().await.unwrap();
        });
    }
}

fn hour() -> impl Strategy<Value = Hour> {
    (prop::collection::btree_set((0..=PROJECT, 0..MEMBERS), 4..16), GROUPS..PROJECT)
        .prop_map(|(holders, folder)| Hour { holders, folder })
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 12, rng_seed: proptest::test_runner::RngSeed::Fixed(29), failure_persistence: None, ..Default::default() })]

    #[test]
    fn effective_answers_are_the_plain_expansion_at_each_read_and_over_all_of_them(hours in prop::collection::vec(hour(), 1..5)) {
        let (mut bench, mut truth) = (Bench::new(), BTreeMap::new());
        for hour in &hours {
            bench.now = bench.now + HOUR;
            hour.record(&bench);
            truth.insert(bench.now, hour.expanded());
        }
        bench.now = bench.now + SECOND;
        let sure = |more: &[(&str, &str)]| {
            let rows = bench.search::<GrantSearch>(&[&[("effective", "true")], more].concat()).grants;
            BTreeSet::from_iter(rows.iter().filter(|row| !row.uncertain).map(|row| (row.grant.role.to_string(), row.grant.member.to_string())))
        };
        for (at, expected) in &truth {
            prop_assert_eq!(&sure(&[("at", &String::from(*at))]), expected);
            let (one, mut of_one) = (name_of(MEMBERS - 1), expected.clone());
            of_one.retain(|(_, member)| *member == one);
            prop_assert_eq!(sure(&[("at", &String::from(*at)), ("member", &one)]), of_one);
        }
        prop_assert_eq!(sure(&[("since", "10h")]), truth.into_values().flatten().collect::<BTreeSet<_>>());
    }
}
