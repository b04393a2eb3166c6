//! Decides when a hook runs: one at a time for each agent, in the order of the host's events, and within a deadline.

use std::collections::HashMap;
use std::future::Future;
use std::sync::Arc;
use std::time::Duration;

use anyhow::Result;
use futures_util::FutureExt;
use futures_util::future::maybe_done;
use tokio::sync::Mutex;

use crate::Ledger;
use crate::waterfall::{HOOK_DEADLINE, fail_open};

/// A hook that is about to be queued.
pub struct Hook<'a> {
    /// Its name in the ledger.
    pub name: &'static str,
    /// The id of the agent that it is for.
    pub agent: &'a str,
    /// What its plugin has stated that it may wait, on top of [`HOOK_DEADLINE`].
    pub wait_ms: Option<u64>,
}

pub struct HookQueue {
    ledger: Ledger,
    /// For each agent, the lock that its running hook holds. Tokio hands a lock on in the order of arrival.
    agents: HashMap<String, Arc<Mutex<()>>>,
}

impl HookQueue {
    pub fn new(ledger: Ledger) -> Self {
        Self { ledger, agents: HashMap::new() }
    }

    /// Takes a place behind the agent's earlier hooks, now. The future gives the hook's answer, or the default if it
    /// fails or is late. Dropping the future cancels the hook.
    pub fn push<T, F>(&mut self, hook: Hook, work: F) -> impl Future<Output = T> + use<T, F>
    where
        T: Default + Send + 'static,
        F: Future<Output = Result<T>> + Send + 'static,
    {
        let lock = self.agents.entry(hook.agent.to_owned()).or_default().clone();
        // A place is taken at the first poll. Left to the tasks, that would happen in any order.
        let mut place = Box::pin(maybe_done(tokio::task::unconstrained(lock.lock_owned())));
        place.as_mut().now_or_never();
        let in_order = async move {
            place.as_mut().await;
            let _running = place.as_mut().take_output();
            work.await
        };
        let name = hook.name;
        let ledger = self.ledger.clone();
        let deadline = HOOK_DEADLINE + Duration::from_millis(hook.wait_ms.unwrap_or(0));
        async move { fail_open(&ledger, name, deadline, in_order).await }
    }

    pub fn forget(&mut self, agent: &str) {
        self.agents.remove(agent);
    }
}

#[cfg(test)]
mod tests {
    use tokio::time::{Instant, sleep};

    use super::*;

    /// A queue, and when each of its hooks started and ended.
    struct Trial {
        queue: HookQueue,
        began: Instant,
        events: Arc<parking_lot::Mutex<Vec<String>>>,
    }

    impl Trial {
        fn new() -> Self {
            Self { queue: HookQueue::new(Ledger::default()), began: Instant::now(), events: Arc::default() }
        }

        /// Queues a hook that takes so long, and then answers `true`.
        fn push(
            &mut self,
            name: &'static str,
            agent: &str,
            takes_ms: u64,
            wait_ms: Option<u64>,
        ) -> impl Future<Output = bool> + use<> {
            let events = self.events.clone();
            let began = self.began;
            let note = move |what: &str| events.lock().push(format!("{name} {what} {}", began.elapsed().as_millis()));
            self.queue.push(Hook { name, agent, wait_ms }, async move {
                note("starts");
                sleep(Duration::from_millis(takes_ms)).await;
                note("ends");
                Ok(true)
            })
        }

        fn events(&self) -> String {
            self.events.lock().join(", ")
        }
    }

    #[tokio::test(start_paused = true)]
    async fn one_agents_hooks_run_in_the_order_of_their_events_not_of_their_tasks() {
        let mut trial = Trial::new();
        let [a, b, c] = ["a", "b", "c"].map(|name| trial.push(name, "one", 100, None));
        assert_eq!(tokio::join!(c, b, a), (true, true, true));
        assert_eq!(trial.events(), "a starts 0, a ends 100, b starts 100, b ends 200, c starts 200, c ends 300");
    }

    #[tokio::test(start_paused = true)]
    async fn different_agents_overlap() {
        let mut trial = Trial::new();
        tokio::join!(trial.push("a", "one", 900, None), trial.push("b", "two", 100, None));
        assert_eq!(trial.events(), "a starts 0, b starts 0, b ends 100, a ends 900");
    }

    #[tokio::test(start_paused = true)]
    async fn cancelling_a_running_hook_ends_it_and_lets_the_next_start() {
        let mut trial = Trial::new();
        let [a, b] = ["a", "b"].map(|name| tokio::spawn(trial.push(name, "one", 500, None)));
        sleep(Duration::from_millis(100)).await;
        a.abort();
        assert!(b.await.unwrap());
        assert_eq!(trial.events(), "a starts 0, b starts 100, b ends 600");
    }

    #[tokio::test(start_paused = true)]
    async fn cancelling_a_waiting_hook_does_not_let_the_next_overtake() {
        let mut trial = Trial::new();
        let [_a, b, c] = ["a", "b", "c"].map(|name| tokio::spawn(trial.push(name, "one", 300, None)));
        sleep(Duration::from_millis(100)).await;
        b.abort();
        assert!(c.await.unwrap());
        assert_eq!(trial.events(), "a starts 0, a ends 300, c starts 300, c ends 600");
    }

    #[tokio::test(start_paused = true)]
    async fn a_deadline_counts_from_the_event_and_includes_the_stated_wait() {
        let mut trial = Trial::new();
        let slow = trial.push("slow", "one", 1400, Some(500));
        let behind = trial.push("behind", "one", 10, None);
        let endless = trial.push("endless", "one", 60_000, Some(1000));
        let last = trial.push("last", "one", 10, Some(5000));
        assert_eq!(tokio::join!(slow, behind, endless, last), (true, false, false, true));
        let expected = "slow starts 0, slow ends 1400, endless starts 1400, last starts 2000, last ends 2010";
        assert_eq!(trial.events(), expected);
    }

    #[tokio::test(start_paused = true)]
    async fn a_panic_frees_the_queue() {
        let mut trial = Trial::new();
        let hook = Hook { name: "broken", agent: "one", wait_ms: None };
        let broken = trial.queue.push::<bool, _>(hook, async { panic!("a bug") });
        assert_eq!(tokio::join!(broken, trial.push("next", "one", 10, None)), (false, true));
    }
}
