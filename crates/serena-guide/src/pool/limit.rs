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

pub(super) struct ServerLimit {
    free: Arc<Semaphore>,
    taken: Mutex<Vec<Weak<Permit>>>,
}

/// The right to run a Serena, until it is dropped.
pub(super) struct Permit {
    /// Another workspace waits for it.
    pub wanted: CancellationToken,
    idle_since: IdleSince,
    _share: OwnedSemaphorePermit,
}

impl ServerLimit {
    pub fn new(count: usize) -> Self {
        Self { free: Arc::new(Semaphore::new(count)), taken: Mutex::default() }
    }

    pub fn any_free(&self) -> bool {
        self.free.available_permits() > 0
    }

    /// If none is free, asks the holder that has been idle for longest to leave.
    pub async fn take(&self, idle_since: IdleSince) -> Arc<Permit> {
        let mut acquire = pin!(self.free.clone().acquire_owned());
        let share = loop {
            match timeout(ASK_AGAIN, &mut acquire).await {
                Ok(share) => break share.expect("the semaphore is never closed"),
                Err(_) => self.make_room(),
            }
        };
        let permit = Arc::new(Permit { wanted: CancellationToken::new(), idle_since, _share: share });
        let mut taken = self.taken.lock();
        taken.retain(|permit| permit.strong_count() > 0);
        taken.push(Arc::downgrade(&permit));
        permit
    }

    fn make_room(&self) {
        let taken: Vec<_> = self.taken.lock().iter().filter_map(Weak::upgrade).collect();
        let idle = taken.iter().filter_map(|permit| Some(((permit.idle_since)()?, permit)));
        if taken.iter().all(|permit| !permit.wanted.is_cancelled())
            && let Some((_, permit)) = idle.min_by_key(|(since, _)| *since)
        {
            permit.wanted.cancel();
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[tokio::test(start_paused = true)]
    async fn only_the_holder_idle_for_longest_is_asked_to_leave() {
        let limit = ServerLimit::new(3);
        let now = Instant::now();
        let mut holders = Vec::new();
        for since in [None, Some(now + Duration::from_secs(1)), Some(now)] {
            holders.push(limit.take(Box::new(move || since)).await);
        }
        let mut waiting = pin!(limit.take(Box::new(|| None)));
        assert!(timeout(Duration::from_secs(60), &mut waiting).await.is_err());
        assert_eq!(holders.iter().map(|permit| permit.wanted.is_cancelled()).collect::<Vec<_>>(), [false, false, true]);
        holders.pop();
        let _permit = waiting.await;
        assert!(!limit.any_free());
    }
}
