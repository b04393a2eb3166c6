//! The notes as all agents share them: one QMD, its catalog, its reranker, and the upkeep of its index.

use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result, anyhow};
use dsh_core::{Ledger, blocking};
use parking_lot::Mutex;
use serde_json::Value;
use tokio::sync::OnceCell;
use tokio::task::JoinSet;
use tokio::time::Instant;

use crate::catalog::{Catalog, Tracker};
use crate::hit::{Ranking, Results};
use crate::index::watch::Watch;
use crate::index::{Lag, Updater};
use crate::qmd::{Client, Found, Refusal, Status};
use crate::query::{self, Query};
use crate::rerank::Reranker;
use crate::settings::Target;

/// QMD unloads its models after five idle minutes.
const STAYS_WARM: Duration = Duration::from_secs(60);

pub struct Library {
    pub target: Target,
    pub client: Arc<Client>,
    pub tracker: Arc<Tracker>,
    /// Only where the plugin runs QMD.
    pub updater: Option<Updater>,
    pub watch: Watch,
    pub reranker: Reranker,
    /// What the notes are about, once the tool's description has needed it.
    pub about: OnceCell<String>,
    ledger: Ledger,
    queried: Mutex<Option<Instant>>,
    upkeep: Mutex<JoinSet<()>>,
}

impl Library {
    /// Starts to ask for the catalog.
    pub fn open(target: Target, ledger: Ledger) -> Arc<Self> {
        let client = Arc::new(Client::new(target.endpoint.clone(), ledger.clone()));
        Arc::new(Self {
            tracker: Tracker::start(target.clone(), client.clone(), ledger.clone()),
            updater: target.index.clone().map(|index| Updater::new(index, client.clone())),
            watch: Watch::default(),
            reranker: Reranker::default(),
            about: OnceCell::new(),
            queried: Mutex::default(),
            upkeep: Mutex::default(),
            target,
            client,
            ledger,
        })
    }

    /// Where the plugin runs QMD, keeps the index fresh and stops an idle QMD, until [`close`](Self::close).
    pub fn start_upkeep(self: &Arc<Self>) {
        let library = self.clone();
        self.upkeep.lock().spawn(async move {
            let Self { updater: Some(updater), watch, tracker, client, target, ledger, .. } = &*library else { return };
            tokio::join!(
                watch.run(updater, tracker.local.subscribe(), ledger),
                client.keep_ending_when_idle(target.idle_timeout)
            );
        });
    }

    /// Ends the session, and all that the plugin runs.
    pub async fn close(&self) {
        self.upkeep.lock().abort_all();
        self.client.close().await;
    }

    /// The catalog, or why there is none. It asks again despite any back-off.
    pub async fn catalog(&self) -> Result<Arc<Catalog>> {
        self.tracker.ask_again();
        self.tracker.settled().await
    }

    pub async fn status(&self) -> Result<Status> {
        self.create_index().await?;
        self.client.status().await.with_context(|| format!("QMD does not answer at {}", self.client.endpoint))
    }

    pub fn lag(&self, catalog: &Catalog) -> Lag {
        self.updater.as_ref().map_or(Lag { has_changes: false, embedding: catalog.embedding }, Updater::lag)
    }

    /// Has QMD load its embedding model, unless it has just used it.
    pub async fn warm_up(&self, collections: &[String]) {
        let stays_warm = STAYS_WARM.min(self.target.idle_timeout);
        if self.queried.lock().is_none_or(|queried| queried.elapsed() >= stays_warm) {
            self.ledger.record("warming QMD up");
            _ = self.quick(Some(query::warm_up(collections)), str::to_owned).await;
        }
    }

    /// What QMD finds before reranking. A failure is in the ledger.
    pub async fn search(&self, query: Query, catalog: Arc<Catalog>) -> Result<Ranking> {
        self.watch.look();
        let hide = |reason: &str| query.hide_in(reason);
        let (by_meaning, by_pattern, by_words) = tokio::try_join!(
            self.quick(Some(query.by_meaning()), hide),
            self.quick(query.by_pattern(), hide),
            self.quick(query.by_words(), hide),
        )?;
        let results = Results { by_meaning, by_pattern, by_words };
        let lag = self.lag(&catalog);
        let qmd_is_local = self.client.endpoint.is_local();
        Ok(blocking(move || Ranking::new(query, results, &catalog, qmd_is_local, lag)).await)
    }

    /// `None` if there is nothing to rerank, or the reranker is busy or resting. A failure is in the ledger.
    pub async fn rerank(&self, quick: &Ranking, wait: Duration) -> Option<Result<Ranking>> {
        let may_rerank = quick.has_meaning || self.target.index.is_none();
        let arguments = quick.query.reranking(&quick.shortlist()).filter(|_| may_rerank)?;
        let answer = self.reranker.run(wait, self.client.query(arguments)).await?;
        Some(match answer {
            Ok(results) => Ok(quick.reranked(&results)),
            Err(error) => {
                let reason = quick.query.hide_in(&format!("{error:#}"));
                let fault = anyhow!("reranking failed, so the hits from before it are used: {reason}");
                if !self.client.is_closed() {
                    self.ledger.fault(&fault);
                }
                Err(fault)
            }
        })
    }

    /// QMD's reason for a refusal may quote the query, so it passes through `hide`.
    async fn quick(&self, arguments: Option<Value>, hide: impl Fn(&str) -> String) -> Result<Vec<Found>> {
        let Some(arguments) = arguments else { return Ok(Vec::new()) };
        let started = Instant::now();
        *self.queried.lock() = Some(started);
        let answer = async {
            self.create_index().await?;
            self.client.query(arguments).await
        };
        answer.await.map_err(|error| match error.downcast::<Refusal>() {
            Ok(Refusal(reason)) => {
                let refusal = Refusal(hide(&reason));
                self.ledger.fault(format_args!("QMD refused a query: {refusal}"));
                refusal.into()
            }
            Err(error) => {
                self.tracker.went_down(&error, started);
                *self.queried.lock() = None;
                error
            }
        })
    }

    async fn create_index(&self) -> Result<()> {
        let Some(index) = &self.target.index else { return Ok(()) };
        index.create().await
    }
}
