use std::sync::{Mutex, MutexGuard, PoisonError};

/// For locks under which nothing can panic.
pub fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
