use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use serde_json::{Value, json};

use crate::alert::{Route, fill_outbox};
use crate::cloud::CLOUDS;
use crate::cloud::Reading;
use crate::cloud::google::project_scope;
use crate::config::Config;
use crate::history::LogEntry;
use crate::model::{Claim, Finding, Grant, Member, Policy, Role, Scope, StateName, Time};
use crate::net::Failure;
use crate::pipeline::judge::{Rules, adopt_rules, judge_batch, judge_now};
use crate::pipeline::record::policy::{PolicyRead, record_policy};
use crate::pipeline::record::state::{Parsed, StateRead, record_state};
use crate::query::{self, ChangeSearch, GrantSearch, Question, Search};
use crate::store::queue::{self, Freshness, Priority};
use crate::store::{Database, Store, log_entry, outbox, scope};
use crate::terraform::{StateSnapshot, parse_state};

pub const SECOND: Duration = Duration::from_secs(1);
pub const MINUTE: Duration = Duration::from_mins(1);
pub const HOUR: Duration = Duration::from_hours(1);
pub const DAY: Duration = Duration::from_hours(24);

/// Roles and members are small numbers.
#[derive(Clone, Debug)]
pub enum Block {
    Member(u8, u8),
    Binding(u8, Vec<u8>),
    Policy(Vec<(u8, u8)>),
    /// A member, and all of its roles.
    Exclusive(u8, Vec<u8>),
}

pub type Named = Vec<(String, Block)>;

pub fn grant(role: u8, member: u8) -> Grant {
    Grant { role: Role::new(&role_name(role)), condition: None, member: Member::from_canonical(&member_name(member)) }
}

fn role_name(role: u8) -> String {
    format!("roles/r{role}")
}

fn member_name(member: u8) -> String {
    format!("user:m{member}@example.com")
}

impl Block {
    /// What the provider does to the cloud.
    pub fn apply(&self, cloud: &mut BTreeSet<Grant>) {
        match self {
            Self::Member(role, member) => drop(cloud.insert(grant(*role, *member))),
            Self::Binding(role, members) => {
                cloud.retain(|grant| grant.role.as_str() != role_name(*role));
                cloud.extend(members.iter().map(|member| grant(*role, *member)));
            }
            Self::Policy(grants) => *cloud = grants.iter().map(|(role, member)| grant(*role, *member)).collect(),
            Self::Exclusive(member, roles) => {
                cloud.retain(|grant| grant.member.as_str() != member_name(*member));
                cloud.extend(roles.iter().map(|role| grant(*role, *member)));
            }
        }
    }

    /// For the kind that no provider has yet.
    fn claim(&self, name: &str) -> Option<Claim> {
        let Self::Exclusive(member, roles) = self else { return None };
        let roles: Vec<_> = roles.iter().map(|role| role_name(*role)).collect();
        Some(crate::testing::exclusive(
            name,
            &member_name(*member),
            &roles.iter().map(String::as_str).collect::<Vec<_>>(),
        ))
    }

    fn resource(&self, name: &str) -> Option<Value> {
        let (kind, mut attributes) = match self {
            Self::Member(role, member) => ("member", json!({"role": role_name(*role), "member": member_name(*member)})),
            Self::Binding(role, members) => {
                let members: Vec<_> = members.iter().map(|member| member_name(*member)).collect();
                ("binding", json!({"role": role_name(*role), "members": members}))
            }
            Self::Policy(grants) => {
                let bindings = grants.iter().map(|(r, m)| json!({"role": role_name(*r), "members": [member_name(*m)]}));
                ("policy", json!({"policy_data": json!({"bindings": bindings.collect::<Vec<_>>()}).to_string()}))
            }
            Self::Exclusive(..) => return None,
        };
        attributes["project"] = "p".into();
        let r#type = format!("google_project_iam_{kind}");
        Some(crate::testing::resource(&r#type, name, attributes))
    }
}

pub fn state_of(lineage: &str, serial: u64, resources: &[Value]) -> StateSnapshot {
    let text = json!({"version": 4, "serial": serial, "lineage": lineage, "resources": resources}).to_string();
    parse_state(text.as_bytes(), CLOUDS).unwrap()
}

/// With FLAPWATCH_TEST_POSTGRES set to a server's URL, a schema there in place of SQLite.
async fn database(folder: &std::path::Path) -> Database {
    use sqlx::{Connection, Executor};
    let Ok(server) = std::env::var("FLAPWATCH_TEST_POSTGRES") else { return Database::Sqlite(folder.join("db")) };
    let name = format!("t{}", crate::model::digest(&folder.to_string_lossy()));
    sqlx::PgConnection::connect(&server)
        .await
        .unwrap()
        .execute(sqlx::AssertSqlSafe(format!("CREATE SCHEMA {name}")))
        .await
        .unwrap();
    format!("{server}?options=-csearch_path%3D{name}").parse().unwrap()
}

/// One project, some states, and a database.
pub struct Bench {
    pub config: Config,
    pub now: Time,
    pub cloud: BTreeSet<Grant>,
    pub cloud_fails: bool,
    pub lag: Duration,
    /// How long after the states the cloud is read.
    pub cloud_after: Duration,
    pub errors: usize,
    pub failing_states: BTreeSet<String>,
    states: Vec<(String, u64, Named)>,
    pub store: Store,
    pub runtime: tokio::runtime::Runtime,
    _folder: tempfile::TempDir,
}

impl Bench {
    pub fn new() -> Self {
        let folder = tempfile::tempdir().unwrap();
        let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap();
        Self {
            store: runtime.block_on(async { Store::open(&database(folder.path()).await).await }).unwrap(),
            config: Config::default(),
            now: "2026-01-01T00:00:00Z".parse().unwrap(),
            cloud: BTreeSet::new(),
            cloud_fails: false,
            lag: Duration::ZERO,
            cloud_after: SECOND,
            errors: 0,
            failing_states: BTreeSet::new(),
            states: Vec::new(),
            runtime,
            _folder: folder,
        }
    }

    /// Writes a state and leaves the cloud alone, as a refresh does.
    pub fn write(&mut self, state: &str, blocks: Named) {
        match self.states.iter_mut().find(|known| known.0 == state) {
            Some(known) => *known = (state.into(), known.1 + 1, blocks),
            None => self.states.push((state.into(), 1, blocks)),
        }
    }

    pub fn apply(&mut self, state: &str, blocks: &[Block]) -> Vec<Finding> {
        blocks.iter().for_each(|block| block.apply(&mut self.cloud));
        self.write(state, blocks.iter().enumerate().map(|(i, block)| (format!("b{i}"), block.clone())).collect());
        self.scan()
    }

    pub fn after(&mut self, wait: Duration) -> Vec<Finding> {
        self.now = self.now + wait;
        self.scan()
    }

    pub fn scan(&mut self) -> Vec<Finding> {
        let states = self.states.iter().map(|(name, serial, blocks)| {
            let resources: Vec<_> = blocks.iter().filter_map(|(name, block)| block.resource(name)).collect();
            let mut snapshot = state_of(name, *serial, &resources);
            for claim in blocks.iter().filter_map(|(name, block)| block.claim(name)) {
                snapshot.claims.entry(project_scope("p")).or_default().push(claim);
            }
            (name.clone(), (!self.failing_states.contains(name)).then_some(snapshot))
        });
        let (states, cloud) = (states.collect(), (!self.cloud_fails).then(|| self.cloud.clone()));
        self.scan_of(&project_scope("p"), states, cloud, None)
    }

    /// Records one read of each source, and judges. None is a read that failed, or a log that is off.
    pub fn scan_of(
        &mut self,
        scope: &Scope,
        states: Vec<(String, Option<StateSnapshot>)>,
        cloud: Option<BTreeSet<Grant>>,
        log: Option<Vec<LogEntry>>,
    ) -> Vec<Finding> {
        let (states_at, cloud_at) = (self.now + SECOND, self.now + SECOND + self.cloud_after);
        self.now = self.now + 3 * SECOND;
        self.runtime.block_on(async {
            let mut db = self.store.write().await.unwrap();
            for (name, snapshot) in states {
                let read = match snapshot {
                    None => StateRead::Failed(Failure::lasting("unreadable")),
                    Some(snapshot) => StateRead::Read(Parsed::new(snapshot, None, None, self.lag).into()),
                };
                record_state(&mut db, &StateName::new(&name), &name, read, states_at).await.unwrap();
            }
            let read = match cloud {
                None => PolicyRead::Failed(Failure::of_answer(reqwest::StatusCode::FORBIDDEN, None)),
                Some(held) => {
                    PolicyRead::new(Reading::new(self.now, Some(vec![(scope.clone(), Policy::from_iter(held))])))
                }
            };
            record_policy(&mut db, scope, read, cloud_at).await.unwrap();
            queue::cancel_policy(&mut db, scope).await.unwrap();
            if let Some(entries) = log {
                if !scope::without_log(&mut db).await.unwrap().is_empty() {
                    scope::set_log_since(&mut db, &[scope], self.now - self.config.detect.window).await.unwrap();
                }
                for entry in entries {
                    log_entry::add(&mut db, scope, &LogEntry { fetched: Some(self.now), ..entry }).await.unwrap();
                    scope::mark_dirty(&mut db, scope).await.unwrap();
                }
            }
            for (due, _) in scope::due(&mut db, self.now).await.unwrap() {
                scope::mark_due(&mut db, &due).await.unwrap();
            }
            let rules = Rules::at(&mut db, &self.config).await.unwrap();
            adopt_rules(&mut db, &rules, self.now).await.unwrap();
            judge_batch(&mut db, &rules, self.now).await.unwrap();
            crate::pipeline::retention::prune_if_due(&mut db, &self.config, self.now).await.unwrap();
            let report = query::open_findings(&mut db, false, self.now).await.unwrap();
            self.errors = report.errors.len();
            db.commit().await.unwrap();
            report.findings
        })
    }

    /// Takes up the project's due time, and queues its read or not.
    pub fn mark_due(&self, is_queued: bool) {
        self.runtime.block_on(async {
            let (mut db, project) = (self.store.write().await.unwrap(), project_scope("p"));
            scope::mark_due(&mut db, &project).await.unwrap();
            if is_queued {
                crate::pipeline::jobs::policy::ask(&mut db, &[project], Priority::Due, Freshness::FromNow, self.now)
                    .await
                    .unwrap();
            }
            db.commit().await.unwrap();
        });
    }

    /// Judges with no fresh read, and gives how soon the project is due again.
    pub fn judge_after(&mut self, wait: Duration) -> Duration {
        self.now = self.now + wait;
        self.runtime.block_on(async {
            let mut db = self.store.write().await.unwrap();
            judge_now(&mut db, &self.config, &project_scope("p"), self.now).await.unwrap();
            let due_at: Time = sqlx::query_scalar("SELECT due_at FROM scope").fetch_one(&mut *db).await.unwrap();
            db.commit().await.unwrap();
            due_at.since(self.now)
        })
    }

    pub fn fill_outbox(&self) {
        self.runtime.block_on(async {
            let mut db = self.store.write().await.unwrap();
            let route = Route { destination: "ops".into(), filter: Default::default(), every_lock_out: false };
            fill_outbox(&mut db, &self.config.alerts(), &[route], self.now).await.unwrap();
            db.commit().await.unwrap();
        });
    }

    /// The types of the messages that a destination gets now.
    pub fn messages(&self) -> Vec<String> {
        self.fill_outbox();
        self.runtime.block_on(async {
            let (mut db, mut types) = (self.store.write().await.unwrap(), Vec::new());
            for message in outbox::due(&mut db, "ops", self.now, 100).await.unwrap() {
                types.push(serde_json::from_str::<Value>(&message.body).unwrap()["type"].as_str().unwrap().to_owned());
                outbox::delivered(&mut db, &message.id).await.unwrap();
            }
            db.commit().await.unwrap();
            types
        })
    }

    /// The first page of a search with these filters.
    pub fn search<S: Search>(&self, filters: &[(&str, &str)]) -> S::Page {
        self.runtime.block_on(async {
            let mut db = self.store.read().await.unwrap();
            let mut search = S::start(&mut db, self.filter(filters), None).await.unwrap();
            search.next_page(&mut db, 1000).await.unwrap()
        })
    }

    pub fn why(&self, member: &Member) -> query::Why {
        let question = self.filter(&[("member", member.as_str())]);
        self.runtime.block_on(async { query::why(&mut self.store.read().await.unwrap(), question).await.unwrap() })
    }

    fn filter(&self, pairs: &[(&str, &str)]) -> Question {
        Question::parse(
            &Vec::from_iter(pairs.iter().map(|(key, value)| (key.to_string(), value.to_string()))),
            self.now,
        )
        .unwrap()
    }

    /// How many changes are kept, and how many grants were surely held at a time if that is still known.
    pub fn history(&self, at: Time) -> (usize, Option<usize>) {
        let held = self.search::<GrantSearch>(&[("scope", project_scope("p").as_str()), ("at", &String::from(at))]);
        let is_known =
            held.not_checked.iter().all(|note| note.what.contains("no audit log") || note.what == query::NOT_FOLLOWED);
        let sure = held.grants.iter().filter(|row| !row.uncertain).count();
        (self.search::<ChangeSearch>(&[]).changes.len(), is_known.then_some(sure))
    }
}

pub fn fight(bench: &mut Bench) {
    for _ in 0..3 {
        bench.apply("app", &[Block::Member(0, 1)]);
        bench.apply("base", &[Block::Binding(0, vec![0])]);
    }
}

/// "kind/cause" of each finding, with how many have it.
pub fn kinds(findings: &[Finding]) -> String {
    let mut counts = BTreeMap::new();
    for finding in findings {
        let cause = finding.cause.map(|cause| format!("/{cause}")).unwrap_or_default();
        *counts.entry(format!("{}{cause}", finding.kind)).or_insert(0) += 1;
    }
    let shown = counts.into_iter().map(|(kind, n)| if n > 1 { format!("{n} {kind}") } else { kind });
    shown.collect::<Vec<_>>().join(", ")
}
