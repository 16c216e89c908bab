//! What is written or fetched many rows at a time is all there, once.

use serde_json::json;

use super::bench::{Bench, Block, DAY, SECOND};
use crate::cloud::CLOUDS;
use crate::cloud::google::project_scope;
use crate::history::{LogEntry, Logged};
use crate::model::{StateName, Time};
use crate::pipeline::record::state::{Parsed, StateRead, record_state};
use crate::store::{claim_span, log_entry, queue, scope};
use crate::terraform::parse_state;
use crate::testing::resource;

#[test]
fn a_long_log_comes_back_whole_even_where_many_entries_share_an_instant() {
    let (bench, project) = (Bench::new(), project_scope("p"));
    bench.runtime.block_on(async {
        let mut db = bench.store.write().await.unwrap();
        let times = (0..900).chain([900; 1200]).chain(901..2000);
        for (id, micros) in times.enumerate() {
            let entry = LogEntry {
                fetched: None,
                id: id.to_string(),
                at: Time::from_micros(micros),
                actor: None,
                effect: Logged::Unknown,
            };
            log_entry::add(&mut db, &project, &entry).await.unwrap();
        }
        for (start, first_id) in [(0, 0), (899, 899), (900, 900), (901, 2100), (1799, 2998), (2000, 3199)] {
            let entries = log_entry::since(&mut db, &project, Time::from_micros(start)).await.unwrap();
            let mut ids: Vec<usize> = entries.iter().map(|entry| entry.id.parse().unwrap()).collect();
            ids.sort();
            assert_eq!(ids, Vec::from_iter(first_id..3199), "from {start}");
        }
    });
}

#[test]
fn an_apply_over_more_scopes_than_one_statement_takes_stores_and_queues_each() {
    let (bench, name) = (Bench::new(), StateName::new("app"));
    bench.runtime.block_on(async {
        let mut db = bench.store.write().await.unwrap();
        for (serial, role) in [(1, "roles/viewer"), (2, "roles/editor")] {
            let resources = Vec::from_iter((0..250).map(|n| {
                let attributes = json!({"project": format!("p{n}"), "role": role, "member": "user:kim@example.com"});
                resource("google_project_iam_member", &format!("m{n}"), attributes)
            }));
            let state = json!({"version": 4, "serial": serial, "resources": resources}).to_string();
            let parsed = Parsed::new(parse_state(state.as_bytes(), CLOUDS).unwrap(), None, None, SECOND);
            record_state(&mut db, &name, "app", StateRead::Read(parsed.into()), bench.now + SECOND * serial)
                .await
                .unwrap();
            assert_eq!(queue::count(&mut db, &[queue::JobKind::Policy]).await.unwrap(), 250);
            assert_eq!(scope::unread_readers(&mut db).await.unwrap().len(), 250);
            for n in [0, 100, 249] {
                let claims = claim_span::claims_on(&mut db, &project_scope(&format!("p{n}"))).await.unwrap();
                assert_eq!(Vec::from_iter(claims.iter().map(|claim| claim.declares[0].role.as_str())), [role]);
            }
        }
        let readers = scope::without_log(&mut db).await.unwrap();
        scope::set_log_since(&mut db, &Vec::from_iter(&readers[1..]), bench.now).await.unwrap();
        assert_eq!(scope::without_log(&mut db).await.unwrap(), readers[..1]);
    });
}

#[test]
fn a_scope_has_history_once_it_has_a_log_entry_or_a_second_read_and_after_pruning_too() {
    let project = project_scope("p");
    let has_history = |bench: &Bench| {
        let row = bench.runtime.block_on(async { scope::get(&mut *bench.store.read().await?, &project).await });
        row.unwrap().unwrap().has_history
    };
    let [mut logged, mut read] = [Bench::new(), Bench::new()];
    for bench in [&mut logged, &mut read] {
        bench.apply("app", &[Block::Member(0, 0)]);
        assert!(!has_history(bench));
    }
    let entry = LogEntry { fetched: None, id: "1".into(), at: logged.now, actor: None, effect: Logged::Unknown };
    let added = async { log_entry::add(&mut *logged.store.read().await?, &project, &entry).await };
    logged.runtime.block_on(added).unwrap();
    assert!(has_history(&logged));
    read.apply("app", &[Block::Member(0, 0), Block::Member(0, 1)]);
    assert!(has_history(&read));
    read.after(1000 * DAY);
    assert!(has_history(&read));
}
