//! When QMD's reranker is asked, and whether it is worth waiting for.

use std::time::Duration;

use anyhow::{Context, Result};
use parking_lot::Mutex;
use tokio::time::{Instant, timeout};

/// Long enough for QMD to download the model. Past it QMD goes on, and only the answer is given up.
const DEADLINE: Duration = Duration::from_secs(600);
/// After a slow or failed rerank, the quick hits get QMD's machine to themselves for this many times as long.
const RESTS_A_RERANK: u32 = 4;
/// Searches come in bursts.
const SHORTEST_REST: Duration = Duration::from_secs(30);

#[derive(Default)]
pub struct Reranker(Mutex<State>);

#[derive(Default)]
struct State {
    /// No rerank starts before this: one is under way, or has been slow.
    free_at: Option<Instant>,
    /// How long the last one took. One that failed counts as endless.
    took: Option<Duration>,
}

impl Reranker {
    /// Whether the last rerank took no longer. `None` before the first.
    pub fn was_within(&self, wait: Duration) -> Option<bool> {
        self.0.lock().took.map(|took| took <= wait)
    }

    /// `None` while it is busy or resting: reranks would queue up inside QMD, where they cannot be withdrawn.
    pub async fn run<T>(&self, wait: Duration, rerank: impl Future<Output = Result<T>>) -> Option<Result<T>> {
        let started = Instant::now();
        match &mut self.0.lock().free_at {
            Some(free_at) if started < *free_at => return None,
            free_at => *free_at = Some(started + DEADLINE),
        }
        let answer = timeout(DEADLINE, rerank).await.context("it took ten minutes").flatten();
        let took = if answer.is_ok() { started.elapsed() } else { Duration::MAX };
        let rest = if took > wait { SHORTEST_REST.max(started.elapsed() * RESTS_A_RERANK) } else { Duration::ZERO };
        *self.0.lock() = State { free_at: Some(Instant::now() + rest), took: Some(took) };
        Some(answer)
    }
}

#[cfg(test)]
mod tests {
    use tokio::time::{advance, sleep};

    use super::*;

    #[tokio::test(start_paused = true)]
    async fn one_runs_at_a_time_and_a_slow_one_is_followed_by_a_rest() {
        let second = Duration::from_secs(1);
        let reranker = Reranker::default();
        let taking = async |seconds: u32| {
            let rerank = async {
                sleep(seconds * second).await;
                Ok(())
            };
            reranker.run(second, rerank).await.map(|answer| answer.is_ok())
        };
        assert_eq!(tokio::join!(taking(1), taking(1)), (Some(true), None));
        assert_eq!((reranker.was_within(second), taking(10).await), (Some(true), Some(true)));
        advance(39 * second).await;
        assert_eq!((reranker.was_within(second), taking(0).await), (Some(false), None));
        advance(second).await;
        assert_eq!(taking(601).await, Some(false));
    }
}
