//! Keeps the snapshots that callers are paging through, so that a message which arrives meanwhile moves no row; and
//! their latest rankings, so that a later page is only a slice.

use std::collections::VecDeque;
use std::sync::Arc;
use std::time::{Duration, Instant};

use crate::search::ranking::Ranking;
use crate::search::{Question, Snapshot};

/// Each holds on to a view of the index.
const MAX_SNAPSHOTS: usize = 4;
/// Each may have a hit for every message. One that has been dropped is worked out again, and comes out the same.
const MAX_RANKINGS: usize = 2;
const KEPT_FOR: Duration = Duration::from_secs(600);

/// The most recently used first.
#[derive(Default)]
pub struct Paged {
    snapshots: VecDeque<(Snapshot, Instant)>,
    /// Each with its snapshot's id.
    rankings: VecDeque<(Option<String>, Question, Arc<Ranking>)>,
}

impl Paged {
    pub fn keep(&mut self, snapshot: &Snapshot) {
        self.snapshots.retain(|(other, _)| other.id != snapshot.id);
        self.snapshots.push_front((snapshot.clone(), Instant::now()));
        self.snapshots.truncate(MAX_SNAPSHOTS);
    }

    pub fn keep_ranking(&mut self, snapshot: &Snapshot, question: &Question, ranking: Ranking) {
        self.rankings.push_front((snapshot.id.clone(), question.clone(), ranking.into()));
        self.rankings.truncate(MAX_RANKINGS);
    }

    pub fn get(&self, id: &str) -> Option<Snapshot> {
        self.snapshots.iter().map(|(snapshot, _)| snapshot).find(|snapshot| snapshot.id.as_deref() == Some(id)).cloned()
    }

    pub fn ranking(&self, snapshot: &Snapshot, question: &Question) -> Option<Arc<Ranking>> {
        let kept = self.rankings.iter().find(|(id, asked, _)| *id == snapshot.id && asked == question);
        kept.map(|(.., ranking)| ranking.clone())
    }

    pub fn drop_expired(&mut self) {
        self.snapshots.retain(|(_, used)| used.elapsed() < KEPT_FOR);
        self.rankings.retain(|(id, ..)| self.snapshots.iter().any(|(snapshot, _)| snapshot.id == *id));
    }
}
