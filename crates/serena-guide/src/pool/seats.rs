//! The cap on how many Serenas run at once.

use std::pin::pin;
use std::sync::{Arc, Weak};
use std::time::Duration;

use parking_lot::Mutex;
use tokio::sync::{OwnedSemaphorePermit, Semaphore};
use tokio::time::{Instant, timeout};
use tokio_util::sync::CancellationToken;

const ASK_AGAIN: Duration = Duration::from_millis(100);

/// When a holder was last used; `None` while it is busy.
type IdleSince = Box<dyn Fn() -> Option<Instant> + Send + Sync>;

pub(super) struct Seats {
    free: Arc<Semaphore>,
    taken: Mutex<Vec<Weak<Seat>>>,
}

/// The right to run a Serena, until it is dropped.
pub(super) struct Seat {
    /// Another workspace waits for it.
    pub wanted: CancellationToken,
    idle_since: IdleSince,
    _permit: OwnedSemaphorePermit,
}

impl Seats {
    pub fn new(count: usize) -> Self {
        Self { free: Arc::new(Semaphore::new(count)), taken: Mutex::default() }
    }

    pub fn any_free(&self) -> bool {
        self.free.available_permits() > 0
    }

    /// If none is free, asks the holder that has been idle for longest to leave.
    pub async fn take(&self, idle_since: IdleSince) -> Arc<Seat> {
        let mut acquire = pin!(self.free.clone().acquire_owned());
        let permit = loop {
            match timeout(ASK_AGAIN, &mut acquire).await {
                Ok(permit) => break permit.expect("the semaphore is never closed"),
                Err(_) => self.make_room(),
            }
        };
        let seat = Arc::new(Seat { wanted: CancellationToken::new(), idle_since, _permit: permit });
        let mut taken = self.taken.lock();
        taken.retain(|seat| seat.strong_count() > 0);
        taken.push(Arc::downgrade(&seat));
        seat
    }

    fn make_room(&self) {
        let taken: Vec<_> = self.taken.lock().iter().filter_map(Weak::upgrade).collect();
        let idle = taken.iter().filter_map(|seat| Some(((seat.idle_since)()?, seat)));
        if taken.iter().all(|seat| !seat.wanted.is_cancelled())
            && let Some((_, seat)) = idle.min_by_key(|(since, _)| *since)
        {
            seat.wanted.cancel();
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[tokio::test(start_paused = true)]
    async fn only_the_holder_idle_for_longest_is_asked_to_leave() {
        let seats = Seats::new(3);
        let now = Instant::now();
        let mut holders = Vec::new();
        for since in [None, Some(now + Duration::from_secs(1)), Some(now)] {
            holders.push(seats.take(Box::new(move || since)).await);
        }
        let mut waiting = pin!(seats.take(Box::new(|| None)));
        assert!(timeout(Duration::from_secs(60), &mut waiting).await.is_err());
        assert_eq!(holders.iter().map(|seat| seat.wanted.is_cancelled()).collect::<Vec<_>>(), [false, false, true]);
        holders.pop();
        let _seat = waiting.await;
        assert!(!seats.any_free());
    }
}
