mod cloud;
mod daemon;
mod server;
mod world;

use std::sync::LazyLock;
use std::time::{Duration, Instant};

pub use cloud::Cloud;
pub use daemon::Daemon;
pub use server::{Reply, Request, Server};
pub use world::{PROJECT, World, binding, member, resource};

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
    items.iter().map(|item| item[field].as_str().unwrap_or_default().to_owned()).collect()
}
