//! How long to leave a failing QMD alone, and how fast its reranker has been.

use std::collections::VecDeque;
use std::time::Duration;

use tokio::time::Instant;

const RECENT_RERANKS: usize = 3;

/// A pause that doubles with each failure in a row.
pub struct Backoff {
    shortest: Duration,
    longest: Duration,
    last_failure: Option<(Instant, Duration)>,
}

impl Backoff {
    pub fn between(shortest: Duration, longest: Duration) -> Self {
        Self { shortest, longest, last_failure: None }
    }

    pub fn fail(&mut self) {
        let pause = self.last_failure.map_or(self.shortest, |(_, pause)| (pause * 2).min(self.longest));
        self.last_failure = Some((Instant::now(), pause));
    }

    pub fn succeed(&mut self) {
        self.last_failure = None;
    }

    pub fn is_failing(&self) -> bool {
        self.last_failure.is_some()
    }

    pub fn is_pausing(&self) -> bool {
        self.last_failure.is_some_and(|(failed, pause)| failed.elapsed() < pause)
    }
}

/// The durations of the last three reranks.
#[derive(Default)]
pub struct Timings(VecDeque<Duration>);

impl Timings {
    pub fn record(&mut self, took: Duration) {
        self.0.push_front(took);
        self.0.truncate(RECENT_RERANKS);
    }

    /// False until there has been one.
    pub fn all_within(&self, wait: Duration) -> bool {
        self.0.iter().max().is_some_and(|slowest| *slowest <= wait)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[tokio::test(start_paused = true)]
    async fn the_pause_doubles_up_to_its_limit_and_starts_over_after_a_success() {
        let mut backoff = Backoff::between(Duration::from_secs(1), Duration::from_secs(5));
        let mut pauses = Vec::new();
        for failure in 0..6 {
            if failure == 5 {
                backoff.succeed();
            }
            backoff.fail();
            let failed = Instant::now();
            while backoff.is_pausing() {
                tokio::time::advance(Duration::from_secs(1)).await;
            }
            pauses.push(failed.elapsed().as_secs());
        }
        assert_eq!(pauses, [1, 2, 4, 5, 5, 1]);
    }

    #[test]
    fn one_slow_rerank_counts_until_three_fast_ones_follow() {
        let (mut timings, wait) = (Timings::default(), Duration::from_secs(1));
        assert!(!timings.all_within(wait));
        let fast = [200, 5000, 200, 200, 200].map(|millis| {
            timings.record(Duration::from_millis(millis));
            timings.all_within(wait)
        });
        assert_eq!(fast, [true, false, false, false, true]);
    }
}
