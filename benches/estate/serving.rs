use std::process::Child;
use std::sync::atomic::Ordering;
use std::time::{Duration, Instant};

use sqlx::{Connection, Executor};

use crate::estate::{Estate, GRANTS, LIFTED, RUNTIME, block};
use crate::measure::{median, megabytes, run, until};

pub struct Daemon {
    child: Child,
    url: String,
    client: reqwest::Client,
}

impl Daemon {
    pub fn start(estate: &Estate) -> Self {
        let address = std::net::TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap().to_string();
        let child = estate.flapwatch(&["serve", "--listen", &address]).spawn().unwrap();
        let daemon = Self {
            child,
            url: format!("http://{address}"),
            client: reqwest::Client::builder().no_proxy().build().unwrap(),
        };
        until(|| daemon.get("/readyz").contains("ok"));
        daemon
    }

    pub fn get(&self, path: &str) -> String {
        RUNTIME
            .block_on(async { self.client.get(format!("{}{path}", self.url)).send().await?.text().await })
            .unwrap_or_default()
    }

    fn scan(&self) {
        RUNTIME.block_on(async { self.client.post(format!("{}/scan", self.url)).send().await }).unwrap();
    }

    fn is_sweeping(&self) -> bool {
        !self.get("/metrics").contains("flapwatch_reads_queued 0")
    }
}

impl Drop for Daemon {
    fn drop(&mut self) {
        let _ = (self.child.kill(), self.child.wait());
    }
}

pub fn idle() {
    let estate = Estate::new(100);
    estate.configure("", "");
    let daemon = Daemon::start(&estate);
    until(|| estate.cloud.reads.load(Ordering::Relaxed) >= 100);
    std::thread::sleep(Duration::from_secs(12));
    let [all, own] = ["VmRSS", "RssAnon"].map(|field| megabytes(daemon.child.id(), field).unwrap());
    println!("an idle daemon on 100 projects: {all} MB resident, of which {own} MB is not the program's file");
}

/// Ten grants appear in each of 1,000 projects. Then sweeps follow one another.
pub fn api() {
    let estate = Estate::new(1000);
    run(estate.flapwatch(&["scan"]));
    estate.cloud.strays.store(10, Ordering::Relaxed);
    run(estate.flapwatch(&["scan"]));
    estate.configure("[schedule]\npolicies = '* * * * * *'", LIFTED);
    let daemon = Daemon::start(&estate);
    assert!(daemon.get("/metrics").contains(r#"kind="unmanaged",severity="medium"} 10000"#));
    until(|| daemon.is_sweeping());
    estate.take_reads();
    let timed = |_| {
        let start = Instant::now();
        assert!(daemon.get("/drift").contains("appeared"));
        start.elapsed()
    };
    let mut times: Vec<_> = (0..1000).map(timed).collect();
    times.sort();
    println!(
        "GET /drift with 10,000 findings, during {} policy reads: p50 {:.1?}, p99 {:.1?}",
        estate.take_reads(),
        times[500],
        times[990]
    );
}

/// On the million grants, after each project has gained a grant and lost it again.
pub fn searches(estate: &Estate) {
    estate.cloud.strays.store(1, Ordering::Relaxed);
    run(estate.flapwatch(&["scan"]));
    estate.cloud.strays.store(0, Ordering::Relaxed);
    run(estate.flapwatch(&["scan"]));
    for asked in [
        "why app-100@project-4242.iam.gserviceaccount.com",
        "why 7@project-4242",
        "why app-7@",
        "grants --project project-4242",
        "grants --member app-7@project-4242.iam.gserviceaccount.com --since 90d",
        "changes --project project-4242",
    ] {
        println!("  {asked}: {}", median(5, || estate.flapwatch(&Vec::from_iter(asked.split(' ')))));
    }
    println!("  grants --format csv: {}", run(estate.flapwatch(&["grants", "--format", "csv"])));
    estate.configure("[schedule]\nstates = '@yearly'\npolicies = '@yearly'", LIFTED);
    let daemon = Daemon::start(estate);
    until(|| !daemon.is_sweeping());
    for path in [
        "/grants?role=service3.user&limit=100",
        "/grants?unmanaged=true&since=1h&limit=100",
        "/changes?action=removed&role=*20.user",
    ] {
        let mut times = [(); 5].map(|()| {
            let start = Instant::now();
            assert_eq!(daemon.get(path).matches("\"member\"").count(), 100);
            start.elapsed()
        });
        times.sort();
        println!("  GET {path}: {:.0?}", times[2]);
    }
}

/// Under the default quota and schedule, a state gains a grant that the cloud lacks.
pub fn urgency(estate: &Estate) {
    estate.configure("", "");
    let daemon = Daemon::start(estate);
    daemon.scan();
    until(|| daemon.is_sweeping());
    let seen = |index: usize, then: &dyn Fn()| {
        let blocks: Vec<_> =
            (0..10).map(|n| block(&format!("project-{}", index * 10 + n), GRANTS + usize::from(n == 9))).collect();
        estate.write_state(index, 2, &blocks);
        then();
        until(|| daemon.get(&format!("/drift?project=project-{}", index * 10 + 9)).contains("missing"))
    };
    let (scheduled, asked) = (seen(998, &|| ()), seen(999, &|| daemon.scan()));
    assert!(daemon.is_sweeping());
    println!(
        "from a state's write to `missing`, during a sweep: {scheduled:.1} s by schedule, {asked:.1} s after POST /scan"
    );
}

/// FLAPWATCH_TEST_POSTGRES is a server's URL, on which a database may be created.
pub fn replicas() {
    let Ok(server) = std::env::var("FLAPWATCH_TEST_POSTGRES") else {
        return println!("replicas: skipped; set FLAPWATCH_TEST_POSTGRES");
    };
    let (estate, name) = (Estate::new(1000), format!("bench_{}", std::process::id()));
    let admin = |sql: String| {
        RUNTIME
            .block_on(async { sqlx::PgConnection::connect(&server).await?.execute(sqlx::AssertSqlSafe(sql)).await })
            .unwrap()
    };
    admin(format!("CREATE DATABASE {name}"));
    let top = format!("database = '{server}/{name}'\nconcurrent_reads = 8\n[schedule]\npolicies = '@yearly'");
    estate.configure(&top, &format!("{LIFTED}\naudit = false"));
    run(estate.flapwatch(&["scan"]));
    estate.cloud.latency_ms.store(100, Ordering::Relaxed);
    for count in [1, 2, 4] {
        let daemons: Vec<_> = (0..count).map(|_| Daemon::start(&estate)).collect();
        estate.take_reads();
        daemons[0].scan();
        until(|| estate.cloud.reads.load(Ordering::Relaxed) > 0);
        let seconds = until(|| estate.cloud.reads.load(Ordering::Relaxed) >= 1000 && !daemons[0].is_sweeping());
        println!(
            "a sweep of 1,000 projects at 100 ms a call, {count} replicas of 8 reads at once: {seconds:.1} s, {} reads",
            estate.take_reads()
        );
    }
    admin(format!("DROP DATABASE {name} WITH (FORCE)"));
}

/// Three callers ask for every grant at once.
pub fn grants() {
    for projects in [200, 2000] {
        let estate = Estate::new(projects);
        estate.configure("[schedule]\nstates = '@yearly'\npolicies = '@yearly'", LIFTED);
        run(estate.flapwatch(&["scan"]));
        let (daemon, start, mut slowest_probe) = (Daemon::start(&estate), Instant::now(), Duration::ZERO);
        std::thread::scope(|threads| {
            let callers =
                [(); 3].map(|()| threads.spawn(|| daemon.get("/grants?member=*").matches("\"member\"").count()));
            until(|| {
                let asked = Instant::now();
                assert_eq!(daemon.get("/readyz"), "ok\n");
                slowest_probe = slowest_probe.max(asked.elapsed());
                callers.iter().all(|caller| caller.is_finished())
            });
            assert_eq!(callers.map(|caller| caller.join().unwrap()), [projects * GRANTS; 3]);
        });
        let peak = megabytes(daemon.child.id(), "VmHWM").unwrap();
        let (count, took) = (projects * GRANTS, start.elapsed());
        println!(
            "{count} grants to three callers: {took:.1?}, {peak} MB; the slowest /readyz took {slowest_probe:.0?}"
        );
    }
}

/// A backlog goes to a healthy webhook, beside eight that refuse every connection.
pub fn outbox() {
    for projects in [50, 500] {
        let estate = Estate::new(projects);
        for strays in [0, 10] {
            estate.cloud.strays.store(strays, Ordering::Relaxed);
            run(estate.flapwatch(&["scan"]));
        }
        let table = |name: &str, url: &str| format!("[[webhook]]\nname = '{name}'\nurl = '{url}/hook'\n");
        let dead: String = (0..8).map(|n| table(&n.to_string(), "http://127.0.0.1:1")).collect();
        estate.configure(&format!("[detect]\nconfirm_after = '0s'\n{dead}{}", table("ops", &estate.url)), LIFTED);
        estate.answer("/hook", String::new());
        let _daemon = Daemon::start(&estate);
        let seconds = until(|| estate.times_answered("/hook") >= projects * 10);
        println!("{} messages to one webhook beside eight dead ones: {seconds:.1} s", projects * 10);
    }
}
