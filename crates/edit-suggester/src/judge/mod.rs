//! Judges what each turn has changed, on the thread of each working tree that it works in.

mod background;
mod case;
mod histories;

use std::path::Path;
use std::sync::{Arc, Once};

use anyhow::Result;
use dsh_core::disk::Follower;
use dsh_core::{Agent, Ledger};

use crate::config::Settings;
use crate::infer::{self, Index};
use crate::pack;
pub use case::{Case, CheckedFact, News};
use histories::Histories;

pub struct Judge {
    pub follower: Follower<Index>,
    histories: Histories,
    ledger: Ledger,
}

/// Those of one turn. A repository within another folder knows its files best, so it comes first.
#[derive(Default)]
struct Cases(Vec<Arc<Case>>);

impl Judge {
    pub fn new(ledger: Ledger) -> Self {
        let ledger = ledger.of_module(crate::MODULE);
        Self { follower: Follower::new(ledger.clone()), histories: Histories::default(), ledger }
    }

    pub fn close_all(&self) {
        self.follower.close_all();
        self.histories.clear();
    }

    /// From now on, what the agent's turn changes in this repository is judged.
    pub fn follow(&self, agent: &Agent, root: &Path, settings: &Settings) -> Result<()> {
        let cases = agent.turn().state::<Cases>();
        let cases = &mut cases.lock().0;
        if cases.iter().any(|case| case.root() == root) {
            return Ok(());
        }
        if let Some(followed) = self.follower.follow(agent, root, &settings.exclude)? {
            cases.push(Case::new(followed, self.histories.refreshed(root, &self.ledger)).into());
            cases.sort_by_key(|case| std::cmp::Reverse(case.root().components().count()));
        }
        // On a thread of its own, so that the first step does not wait for it.
        static WARM_UP: Once = Once::new();
        WARM_UP.call_once(|| {
            _ = std::thread::Builder::new().spawn(|| {
                infer::compile_patterns();
                pack::family_of("");
            });
        });
        Ok(())
    }

    pub fn cases(&self, agent: &Agent) -> Vec<Arc<Case>> {
        agent.turn().state::<Cases>().lock().0.clone()
    }
}
