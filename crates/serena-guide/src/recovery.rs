//! Looks at the edits that an earlier engine left half done, and tells their agents.

use std::sync::Arc;
use std::time::Duration;

use dsh_core::{Agent, Home, Ledger, Note, blocking};
use parking_lot::Mutex;
use tokio_util::sync::CancellationToken;

use crate::edit::{Interrupted, Journal};

/// A dead engine's Serena is killed a second after it.
const SERENA_IS_GONE: Duration = Duration::from_secs(2);

#[derive(Default)]
pub(crate) struct Recovery {
    finished: CancellationToken,
    untold: Mutex<Vec<Interrupted>>,
}

impl Recovery {
    /// How long a step may wait for it.
    pub const WAIT_MS: u64 = 3000;

    pub fn begin(home: Home, ledger: Ledger) -> Arc<Self> {
        let recovery = Arc::<Self>::default();
        tokio::spawn(recovery.clone().run(home, ledger));
        recovery
    }

    pub async fn finished(&self) {
        self.finished.cancelled().await;
    }

    pub async fn tell(&self, agent: &Agent) {
        _ = tokio::time::timeout(Duration::from_millis(Self::WAIT_MS), self.finished()).await;
        for edit in self.untold.lock().extract_if(.., |edit| edit.agent == agent.id()) {
            agent.turn().inbox().post(Note::reminder("A Serena edit was cut short", edit.account));
        }
    }

    async fn run(self: Arc<Self>, home: Home, ledger: Ledger) {
        let _finished = self.finished.clone().drop_guard();
        for journal in blocking(move || Journal::abandoned(&home)).await {
            tokio::time::sleep(SERENA_IS_GONE).await;
            let recovered = blocking(|| {
                let recovered = journal.recover();
                journal.close();
                recovered
            });
            match recovered.await {
                Ok(edit) => {
                    ledger.fault(format_args!("for agent {}: {}", edit.agent, edit.account));
                    self.untold.lock().push(edit);
                }
                Err(error) => ledger.fault(format_args!("cannot read the record of an unfinished edit: {error:#}")),
            }
        }
    }
}
