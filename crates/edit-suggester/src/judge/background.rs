//! A value that a thread of its own keeps current, and that a hook never waits long for.

use std::sync::Arc;
use std::time::{Duration, Instant};

use parking_lot::{Condvar, Mutex, RwLock, RwLockReadGuard};

/// An update that is this quick is waited for, and may be repeated at once.
const QUICK: Duration = Duration::from_millis(20);
/// After a slower one the thread rests this many times as long, up to a minute.
const REST: u32 = 10;
const MAX_REST: Duration = Duration::from_secs(60);

#[derive(Default)]
pub struct Background<T> {
    value: RwLock<T>,
    status: Mutex<Status>,
    finished: Condvar,
}

#[derive(Default)]
struct Status {
    running: bool,
    /// When the last update ended, and how long it took.
    last: Option<(Instant, Duration)>,
    /// The first update reads everything, so its time says nothing about the next.
    updates: usize,
}

/// Ends an update, also if it panics.
struct Update<T>(Arc<Background<T>>, Instant);

impl<T> Drop for Update<T> {
    fn drop(&mut self) {
        let mut status = self.0.status.lock();
        *status =
            Status { running: false, last: Some((Instant::now(), self.1.elapsed())), updates: status.updates + 1 };
        self.0.finished.notify_all();
    }
}

impl<T: Send + Sync + 'static> Background<T> {
    /// Starts an update, unless one is under way or the rest after the last is not over.
    pub fn refresh(self: &Arc<Self>, update: impl FnOnce(&RwLock<T>) + Send + 'static) {
        let mut status = self.status.lock();
        let rest = |took: Duration| {
            if took <= QUICK || status.updates == 1 { Duration::ZERO } else { (took * REST).min(MAX_REST) }
        };
        if status.running || status.last.is_some_and(|(ended, took)| ended.elapsed() < rest(took)) {
            return;
        }
        status.running = true;
        drop(status);
        let running = Update(self.clone(), Instant::now());
        _ = std::thread::Builder::new().spawn(move || update(&running.0.value));
    }

    /// `None` if the first update has not ended by the deadline.
    pub fn get(&self, deadline: Instant) -> Option<RwLockReadGuard<'_, T>> {
        let mut status = self.status.lock();
        let is_worth_waiting =
            |status: &mut Status| status.running && status.last.is_none_or(|(_, took)| took <= QUICK);
        self.finished.wait_while_until(&mut status, is_worth_waiting, deadline);
        status.last?;
        drop(status);
        self.value.try_read_until(deadline)
    }
}
