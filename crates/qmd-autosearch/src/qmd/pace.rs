//! How fast QMD's reranker has been, and whether it gets in the way of the quick hits.

use std::collections::VecDeque;
use std::time::Duration;

use dsh_core::Backoff;
use tokio::time::Instant;

const RECENT_RERANKS: usize = 3;
/// Quick hits within this time are not held against a rerank, however short the wait is.
const TOLERABLE: Duration = Duration::from_secs(1);

/// The durations of the last three reranks, and of the one in flight.
#[derive(Default)]
pub struct Timings {
    ended: VecDeque<Duration>,
    in_flight: Option<Instant>,
}

impl Timings {
    pub fn begin(&mut self) {
        self.in_flight = Some(Instant::now());
    }

    /// One that failed counts as endless.
    pub fn end(&mut self, succeeded: bool) {
        let began = self.in_flight.take().filter(|_| succeeded);
        self.ended.push_front(began.map_or(Duration::MAX, |began| began.elapsed()));
        self.ended.truncate(RECENT_RERANKS);
    }

    pub fn is_in_flight(&self) -> bool {
        self.in_flight.is_some()
    }

    pub fn is_untried(&self) -> bool {
        self.ended.is_empty() && !self.is_in_flight()
    }

    /// False until one has ended.
    pub fn all_within(&self, wait: Duration) -> bool {
        let so_far = self.in_flight.map_or(Duration::ZERO, |began| began.elapsed());
        self.ended.iter().max().is_some_and(|slowest| so_far.max(*slowest) <= wait)
    }
}

/// Pauses reranking where it takes so much of QMD's machine that the quick hits miss their step.
pub struct Crowding(Backoff);

impl Crowding {
    pub fn new(backoff: Backoff) -> Self {
        Self(backoff)
    }

    /// Takes note of a quick query that ran beside a rerank. Returns whether that has begun a pause.
    pub fn saw(&mut self, took: Duration, wait: Duration) -> bool {
        if self.is_pausing() {
            return false;
        }
        let was_crowded = took > wait.max(TOLERABLE);
        if was_crowded {
            self.0.fail();
        } else {
            self.0.succeed();
        }
        was_crowded
    }

    pub fn is_pausing(&self) -> bool {
        self.0.is_pausing()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[tokio::test(start_paused = true)]
    async fn only_quick_hits_that_miss_their_step_pause_reranking() {
        let second = Duration::from_secs(1);
        let mut crowding = Crowding::new(Backoff::between(30 * second, 900 * second));
        assert!(!crowding.saw(second, Duration::ZERO) && !crowding.saw(2 * second, 5 * second));
        assert!(crowding.saw(2 * second, second));
        // The same rerank may slow down several queries, and be over before others end.
        assert!(!crowding.saw(2 * second, second) && !crowding.saw(Duration::ZERO, second) && crowding.is_pausing());
        tokio::time::advance(30 * second).await;
        assert!(!crowding.is_pausing());
    }

    #[tokio::test(start_paused = true)]
    async fn a_slow_rerank_counts_at_once_and_until_three_fast_ones_follow() {
        let mut timings = Timings::default();
        let wait = Duration::from_secs(1);
        assert!(!timings.all_within(wait));
        for (millis, is_fast) in [(200, true), (5000, false), (200, false), (200, false), (200, true)] {
            timings.begin();
            tokio::time::advance(Duration::from_millis(millis)).await;
            assert!(!timings.all_within(wait) || millis == 200);
            timings.end(true);
            assert_eq!(timings.all_within(wait), is_fast);
        }
        timings.begin();
        timings.end(false);
        assert!(!timings.all_within(wait));
    }
}
