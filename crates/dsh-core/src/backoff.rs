//! How long to leave alone something that keeps failing.

use std::time::Duration;

use tokio::time::Instant;

/// A pause that doubles with each failure in a row.
#[derive(Clone, Debug)]
pub struct Backoff {
    shortest: Duration,
    longest: Duration,
    /// The pause after the last failure; zero after a success.
    pause: Duration,
    failed_at: Instant,
}

impl Backoff {
    /// The first failure brings the `shortest` pause.
    pub fn between(shortest: Duration, longest: Duration) -> Self {
        Self { shortest, longest, pause: Duration::ZERO, failed_at: Instant::now() }
    }

    /// Begins a pause, and returns its length.
    pub fn fail(&mut self) -> Duration {
        self.pause = (self.pause * 2).clamp(self.shortest, self.longest);
        self.failed_at = Instant::now();
        self.pause
    }

    /// Ends the pause, and forgets the failures.
    pub fn succeed(&mut self) {
        self.pause = Duration::ZERO;
    }

    /// Whether the last try failed.
    pub fn is_failing(&self) -> bool {
        !self.pause.is_zero()
    }

    /// Whether it is too early to try again.
    pub fn is_pausing(&self) -> bool {
        self.failed_at.elapsed() < self.pause
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[tokio::test(start_paused = true)]
    async fn the_pause_doubles_up_to_its_limit_and_starts_over_after_a_success() {
        let second = Duration::from_secs(1);
        let mut backoff = Backoff::between(second, 5 * second);
        assert_eq!([(); 5].map(|()| backoff.fail().as_secs()), [1, 2, 4, 5, 5]);
        tokio::time::advance(4 * second).await;
        assert!(backoff.is_pausing());
        tokio::time::advance(second).await;
        assert!(!backoff.is_pausing() && backoff.is_failing());
        backoff.succeed();
        assert!(!backoff.is_failing());
        assert_eq!(backoff.fail(), second);
    }
}
