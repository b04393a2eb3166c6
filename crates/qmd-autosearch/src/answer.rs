//! A ranking with its hits, so that a step need not wait for the disk.

use std::sync::Arc;

use dsh_core::blocking;
use parking_lot::Mutex;

use crate::hit::{Hit, Ranking};

/// QMD's answer at one of the two stages; cheap to clone.
#[derive(Clone)]
pub struct Answer {
    pub ranking: Arc<Ranking>,
    hits: Arc<Mutex<Vec<Hit>>>,
}

impl Answer {
    pub async fn of(ranking: Ranking) -> Self {
        let answer = Self { ranking: Arc::new(ranking), hits: Arc::default() };
        answer.read_files().await;
        answer
    }

    /// Brings the hits up to date with the disk.
    pub async fn read_files(&self) {
        let ranking = self.ranking.clone();
        let hits = blocking(move || ranking.hits()).await;
        *self.hits.lock() = hits;
    }

    pub fn hits(&self) -> Vec<Hit> {
        self.hits.lock().clone()
    }
}
