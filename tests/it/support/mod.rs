pub mod aws;
mod browser;
mod cloud;
mod daemon;
pub mod estate;
mod page;
mod plan;
mod postgres;
mod server;
mod tls;
pub mod versioned;
mod world;

use std::sync::LazyLock;
use std::sync::atomic::{AtomicU32, Ordering};
use std::time::{Duration, Instant};

pub use browser::Browser;
pub use cloud::Cloud;
pub use daemon::{Daemon, fetch};
pub use page::Page;
pub use plan::{edit_plan, write_plan, write_plan_of};
pub use postgres::Postgres;
pub use server::{Reply, Request, Server};
pub use tls::behind_tls;
pub use world::{PROJECT, Run, World, binding, member, resource};

pub static RUNTIME: LazyLock<tokio::runtime::Runtime> = LazyLock::new(|| tokio::runtime::Runtime::new().unwrap());

/// Waits for something to come true. The limit only turns a hang into a failure.
#[track_caller]
pub fn eventually<T>(what: &str, mut look: impl FnMut() -> Option<T>) -> T {
    let start = Instant::now();
    while start.elapsed() < Duration::from_secs(90) {
        if let Some(found) = look() {
            return found;
        }
        std::thread::sleep(Duration::from_millis(50));
    }
    panic!("never happened: {what}");
}

/// One text field of each item in a JSON list.
pub fn each(list: &serde_json::Value, field: &str) -> Vec<String> {
    let items = list.as_array().unwrap_or_else(|| panic!("not a list: {list}"));
    let text = |item: &serde_json::Value| {
        let text = item[field].as_str().map(str::to_owned).or(item[field].as_bool().map(|flag| flag.to_string()));
        text.unwrap_or_else(|| panic!("`{field}` is no text in {item}"))
    };
    items.iter().map(text).collect()
}

/// For a snapshot: without the times, which differ from run to run.
pub fn timeless(text: &str) -> String {
    let words = text.split_inclusive([' ', '\n', ',']).map(|word| {
        let is_a_time = word.starts_with("20") && word.contains('-')
            || word.starts_with(|c: char| c.is_ascii_digit()) && word.contains(':');
        if is_a_time { word.replace(|c: char| c.is_ascii_digit(), "0") } else { word.to_owned() }
    });
    words.collect()
}

/// Whether a program that a test needs is installed. Where it is not, the test is skipped aloud.
pub fn installed(program: &str) -> bool {
    let found =
        std::env::split_paths(&std::env::var_os("PATH").unwrap_or_default()).any(|dir| dir.join(program).exists());
    if !found {
        skip(&format!("`{program}` is not installed"));
    }
    found
}

/// Where all tests must run, it fails the test.
pub fn skip(why: &str) {
    assert!(std::env::var_os("FLAPWATCH_TEST_ALL").is_none(), "{why}");
    let test = std::thread::current().name().unwrap_or_default().to_owned();
    // Straight to stderr, which the test runner does not capture.
    std::io::Write::write_all(&mut std::io::stderr(), format!("SKIPPED {test}: {why}\n").as_bytes()).unwrap();
}

/// Below the range that the system hands out, so that no other socket takes it before its server starts.
pub fn free_port() -> u16 {
    static TRIED: AtomicU32 = AtomicU32::new(0);
    let next = || 10_000 + ((std::process::id() % 100 * 100 + TRIED.fetch_add(1, Ordering::Relaxed)) % 10_000) as u16;
    std::iter::repeat_with(next).find(|port| std::net::TcpListener::bind(("127.0.0.1", *port)).is_ok()).unwrap()
}

/// Another program, which ends with the test.
pub struct Process(std::process::Child);

impl Process {
    pub fn start(command: &mut std::process::Command) -> Self {
        Self(command.stdout(std::process::Stdio::null()).stderr(std::process::Stdio::null()).spawn().unwrap())
    }

    pub fn succeeds(mut self) {
        assert!(eventually("the process ends", || self.0.try_wait().unwrap()).success());
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        let _ = self.0.kill();
        let _ = self.0.wait();
    }
}

/// An answer's notes, without the one that every answer about members' own grants has.
pub fn doubts(answer: &serde_json::Value, field: &str) -> Vec<String> {
    let notes = each(&answer["not_checked"], "what").into_iter().zip(each(&answer["not_checked"], field));
    notes.filter(|(what, _)| !what.starts_with("access through groups")).map(|(_, text)| text).collect()
}
