//! Keeps work that waits for a disk off the threads that answer the host.

/// Runs file, git or other blocking work on a thread of its own.
///
/// The engine has two async threads. While a slow disk holds both, the host gets no answer to its pings, takes the
/// engine for frozen, and restarts it. The work goes on to its end if the caller stops waiting.
///
/// # Panics
/// If the work does.
pub async fn blocking<T: Send + 'static>(work: impl FnOnce() -> T + Send + 'static) -> T {
    match tokio::task::spawn_blocking(work).await {
        Ok(value) => value,
        Err(error) if error.is_panic() => std::panic::resume_unwind(error.into_panic()),
        // The runtime is shutting down, and drops the caller too.
        Err(_) => std::future::pending().await,
    }
}
