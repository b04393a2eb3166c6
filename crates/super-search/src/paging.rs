//! Keeps the snapshots that callers are paging through, so that a message which arrives meanwhile moves no row.

use std::collections::VecDeque;
use std::time::{Duration, Instant};

use crate::search::Snapshot;

/// Each holds on to a view of the index.
const MAX_KEPT: usize = 4;
const KEPT_FOR: Duration = Duration::from_secs(600);

/// The most recently used first.
#[derive(Default)]
pub struct Paged(VecDeque<(Snapshot, Instant)>);

impl Paged {
    pub fn keep(&mut self, snapshot: &Snapshot) {
        self.0.retain(|(other, _)| other.id != snapshot.id);
        self.0.push_front((snapshot.clone(), Instant::now()));
        self.0.truncate(MAX_KEPT);
    }

    pub fn get(&self, id: &str) -> Option<Snapshot> {
        self.0.iter().map(|(snapshot, _)| snapshot).find(|snapshot| snapshot.id.as_deref() == Some(id)).cloned()
    }

    pub fn drop_expired(&mut self) {
        self.0.retain(|(_, used)| used.elapsed() < KEPT_FOR);
    }
}
