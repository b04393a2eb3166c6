//! Asks QMD one query: for the quick hits, and then for the reranked ones.

use std::sync::Arc;
use std::time::Duration;

use anyhow::Result;
use dsh_core::{Turn, blocking};
use parking_lot::Mutex;

use crate::catalog::Catalog;
use crate::hit::{Hit, Ranking};
use crate::qmd::Server;
use crate::query::Query;

/// QMD's answer at one of the two stages; cheap to clone.
#[derive(Clone)]
pub struct Answer {
    ranking: Arc<Ranking>,
    hits: Arc<Mutex<Vec<Hit>>>,
}

impl Answer {
    pub async fn of(ranking: Ranking) -> Self {
        let answer = Self { ranking: Arc::new(ranking), hits: Arc::default() };
        answer.read_files().await;
        answer
    }

    /// The answer before reranking, which is wanted within `wait`.
    pub async fn quick(server: &Arc<Server>, catalog: Arc<Catalog>, query: Query, wait: Duration) -> Result<Self> {
        let quick = server.quick(&query, wait).await?;
        let qmd_is_local = server.client.endpoint.is_local();
        Ok(Self::of(Ranking { query, catalog, qmd_is_local, quick, reranked: None }).await)
    }

    /// The answer after reranking, unless there is nothing to rerank or the reranker is not to be had.
    pub async fn reranked(&self, server: &Server, turn: &Turn) -> Option<Self> {
        if self.ranking.quick.is_empty() {
            return None;
        }
        let reranked = server.reranked(&self.ranking.query, turn).await?;
        Some(Self::of(Ranking { reranked: Some(reranked), ..Ranking::clone(&self.ranking) }).await)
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

    pub fn is_reranked(&self) -> bool {
        self.ranking.reranked.is_some()
    }

    /// Whether QMD has found any file, to the point or not.
    pub fn has_candidates(&self) -> bool {
        !self.ranking.quick.is_empty()
    }
}
