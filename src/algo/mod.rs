//! Graph and set algorithms that know nothing of streams.

pub mod arborescence;
pub mod bits;
pub mod cover;
pub mod deadline;
pub mod graph;
pub mod kdtree;
pub mod max_flow;
pub mod random;
pub mod spanning;

/// Locks a mutex even if a thread panicked with it: that panic reaches the caller by another way.
pub fn lock<T>(mutex: &std::sync::Mutex<T>) -> std::sync::MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(std::sync::PoisonError::into_inner)
}
