//! How the tasks of one process share data and wake each other.

use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use tokio::sync::watch;

/// For locks under which nothing can panic.
pub fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Cuts a worker's wait short. The database holds the work, so a wake-up that nobody hears loses nothing.
#[derive(Clone, Default)]
pub struct WakeUp(watch::Sender<()>);

pub struct Listener(watch::Receiver<()>);

impl WakeUp {
    pub fn wake(&self) {
        self.0.send_replace(());
    }

    pub fn listen(&self) -> Listener {
        Listener(self.0.subscribe())
    }
}

impl Listener {
    pub async fn wait(&mut self, longest: Duration) {
        let _ = tokio::time::timeout(longest, self.0.changed()).await;
    }
}
