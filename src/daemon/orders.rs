//! What makes a daemon stop, or read its config again.

use std::path::{Path, PathBuf};
use std::time::Duration;

use tokio::signal::unix::{Signal, SignalKind, signal};

const POLL: Duration = Duration::from_secs(1);

#[derive(PartialEq)]
pub enum Order {
    Stop,
    Reload,
}

pub struct Orders {
    signals: [Signal; 3],
    config: Option<PathBuf>,
    /// The config's bytes at the last order. Kubernetes swaps a link above the file, so its times would not tell.
    taken: Option<Vec<u8>>,
}

impl Orders {
    pub fn new(config: Option<&Path>) -> std::io::Result<Self> {
        let signals =
            [signal(SignalKind::terminate())?, signal(SignalKind::interrupt())?, signal(SignalKind::hangup())?];
        Ok(Self { signals, config: config.map(Path::to_owned), taken: bytes_of(config) })
    }

    pub async fn next(&mut self) -> Order {
        let ([terminate, interrupt, hangup], mut last) = (&mut self.signals, self.taken.clone());
        loop {
            let is_asked = tokio::select! {
                _ = terminate.recv() => return Order::Stop,
                _ = interrupt.recv() => return Order::Stop,
                _ = hangup.recv() => true,
                () = tokio::time::sleep(POLL) => false,
            };
            // A file that is still being written differs from one look to the next.
            let now = bytes_of(self.config.as_deref());
            if is_asked || (now != self.taken && now == last) {
                self.taken = now;
                return Order::Reload;
            }
            last = now;
        }
    }
}

/// A pipe gives its bytes only once, so it is left to the loader.
fn bytes_of(file: Option<&Path>) -> Option<Vec<u8>> {
    std::fs::read(file.filter(|file| file.is_file())?).ok()
}
