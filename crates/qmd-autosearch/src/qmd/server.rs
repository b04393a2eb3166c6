//! The QMD that all agents share: whether it is up, what it holds, and its one reranker.

use std::sync::Arc;
use std::time::Duration;

use anyhow::Result;
use dsh_core::{Backoff, Ledger, Turn};
use parking_lot::Mutex;
use tokio::sync::Semaphore;
use tokio::task::spawn_blocking;
use tokio::time::{Instant, timeout};

use super::Found;
use super::client::{Client, Refusal};
use super::pace::{Crowding, Timings};
use crate::catalog::Catalog;
use crate::query::Query;
use crate::settings::Target;

/// How old the catalog may be before a search asks for it again.
const CATALOG_AGE_IN_TURN: Duration = Duration::from_secs(5);
/// The same at the start of a turn, if it is complete.
const CATALOG_AGE_AT_TURN: Duration = Duration::from_secs(1);
/// A QMD that fails this quickly is neither frozen nor out of reach.
const PROMPT_FAILURE: Duration = Duration::from_millis(500);
/// QMD unloads its models after five idle minutes.
const STAYS_WARM: Duration = Duration::from_secs(60);
const MAX_WAIT_FOR_RERANKER: Duration = Duration::from_secs(30);

pub struct Server {
    pub target: Target,
    pub client: Client,
    ledger: Ledger,
    state: Mutex<State>,
    /// Taken while `status` is being asked.
    probe: Arc<Semaphore>,
    /// Reranks queue up inside QMD, where they cannot be withdrawn, so they queue here.
    reranker: Semaphore,
}

struct State {
    /// `None` while QMD is down, and before its first answer.
    catalog: Option<Arc<Catalog>>,
    probed: Option<Instant>,
    /// Whether it is down, and it took so long to find that out that no step should wait for the next try.
    is_sluggish: bool,
    queried: Option<Instant>,
    outage: Backoff,
    rerank_outage: Backoff,
    crowding: Crowding,
    reranks: Timings,
}

impl State {
    fn pauses_reranking(&self) -> bool {
        self.rerank_outage.is_pausing() || self.crowding.is_pausing()
    }

    fn is_complete(&self) -> bool {
        self.catalog.as_ref().is_some_and(|catalog| catalog.is_complete())
    }
}

impl Server {
    /// Starts to ask for the catalog.
    pub fn connect(target: Target, ledger: Ledger) -> Arc<Self> {
        let rerank_pauses = || Backoff::between(Duration::from_secs(30), Duration::from_secs(900));
        let state = Mutex::new(State {
            catalog: None,
            probed: None,
            is_sluggish: false,
            queried: None,
            outage: Backoff::between(Duration::from_secs(1), Duration::from_secs(30)),
            rerank_outage: rerank_pauses(),
            crowding: Crowding::new(rerank_pauses()),
            reranks: Timings::default(),
        });
        let (client, probe) = (Client::new(target.url.clone()), Arc::new(Semaphore::new(1)));
        let server = Arc::new(Self { target, client, ledger, state, probe, reranker: Semaphore::new(1) });
        server.start_probe();
        server
    }

    /// The last catalog, at once. Starts to ask for a newer one if that is due.
    pub fn catalog(self: &Arc<Self>) -> Option<Arc<Catalog>> {
        let state = self.state.lock();
        let is_due = match state.catalog {
            Some(_) => is_older(state.probed, CATALOG_AGE_IN_TURN),
            None => !state.outage.is_pausing(),
        };
        if is_due {
            self.start_probe();
        }
        state.catalog.clone()
    }

    /// Starts to ask for a newer catalog, despite any back-off: the person may just have started QMD or added to it.
    pub fn turn_began(self: &Arc<Self>) {
        let state = self.state.lock();
        if !state.is_complete() || is_older(state.probed, CATALOG_AGE_AT_TURN) {
            self.start_probe();
        }
    }

    /// Whether QMD, or a collection that was missing, may be about to turn up, and is worth a short wait.
    pub fn may_have_news(&self) -> bool {
        let state = self.state.lock();
        self.probe.available_permits() == 0 && !state.is_complete() && !state.is_sluggish
    }

    /// The catalog, once the `status` that is being asked has been answered.
    pub async fn settled_catalog(&self) -> Option<Arc<Catalog>> {
        drop(self.probe.acquire().await);
        self.state.lock().catalog.clone()
    }

    /// Has QMD load its embedding model, unless it has just used it.
    pub async fn warm_up(&self, collections: Vec<String>) {
        if is_older(self.state.lock().queried, STAYS_WARM) {
            self.ledger.record("warming QMD up");
            self.quick(&Query::warm_up(collections), Duration::MAX).await;
        }
    }

    /// The hits before reranking, which are wanted within `wait`. A failure is in the ledger.
    pub async fn quick(&self, query: &Query, wait: Duration) -> Option<Vec<Found>> {
        let started = Instant::now();
        self.state.lock().queried = Some(started);
        let is_beside_rerank = self.state.lock().reranks.is_in_flight();
        let answer = self.client.query(query, false).await;
        match &answer {
            Ok(_) if is_beside_rerank && self.state.lock().crowding.saw(started.elapsed(), wait) => {
                self.ledger.record("reranking pauses, since it has made quick hits miss their step");
            }
            Ok(_) => {}
            Err(error) if error.is::<Refusal>() => self.ledger.fault(format_args!("QMD refused a query: {error}")),
            Err(error) => self.went_down(error, started),
        }
        answer.ok()
    }

    /// The reranked hits, unless the reranker is failing or busy, or the turn ends before it is free.
    pub async fn reranked(&self, query: &Query, turn: &Turn) -> Option<Vec<Found>> {
        let _only_one = timeout(MAX_WAIT_FOR_RERANKER, self.reranker.acquire()).await.ok()?;
        if turn.has_ended() || self.state.lock().pauses_reranking() {
            return None;
        }
        self.state.lock().reranks.begin();
        let answer = self.client.query(query, true).await;
        let mut state = self.state.lock();
        state.reranks.end(answer.is_ok());
        match &answer {
            Ok(_) => state.rerank_outage.succeed(),
            Err(_) if self.client.is_closed() => {}
            Err(error) => {
                state.rerank_outage.fail();
                self.ledger.fault(format_args!("reranking failed, so the hits from before it are used: {error:#}"));
            }
        }
        answer.ok()
    }

    pub fn reranks_within(&self, wait: Duration) -> bool {
        self.state.lock().reranks.all_within(wait)
    }

    fn start_probe(self: &Arc<Self>) {
        let Ok(only_one) = self.probe.clone().try_acquire_owned() else { return };
        let server = self.clone();
        tokio::spawn(async move {
            let started = Instant::now();
            match server.ask_catalog().await {
                Ok(catalog) => server.came_up(catalog),
                Err(error) => server.went_down(&error, started),
            }
            drop(only_one);
        });
    }

    async fn ask_catalog(&self) -> Result<Catalog> {
        let (status, target) = (self.client.status().await?, self.target.clone());
        Ok(spawn_blocking(move || Catalog::new(&target, &status)).await?)
    }

    fn came_up(&self, catalog: Catalog) {
        let mut state = self.state.lock();
        let last = state.catalog.as_ref();
        if last.is_none_or(|last| last.roots != catalog.roots) {
            let address = self.client.address();
            self.ledger.record(format_args!("QMD answers at {address}; these trigger: {:?}", catalog.roots));
        }
        for problem in
            catalog.problems.iter().filter(|problem| last.is_none_or(|last| !last.problems.contains(problem)))
        {
            self.ledger.fault(format_args!("{}: {}", problem.what, problem.fix));
        }
        if state.outage.is_failing() {
            // It may be a new process, with a reranker that works.
            state.rerank_outage.succeed();
        }
        state.outage.succeed();
        state.is_sluggish = false;
        (state.catalog, state.probed) = (Some(Arc::new(catalog)), Some(Instant::now()));
    }

    fn went_down(&self, error: &anyhow::Error, asked: Instant) {
        let mut state = self.state.lock();
        if !state.outage.is_failing() && !self.client.is_closed() {
            let address = self.client.address();
            self.ledger
                .fault(format_args!("QMD does not answer at {address}: {error:#}. Start it, or correct `qmdUrl`"));
        }
        state.outage.fail();
        state.is_sluggish = asked.elapsed() > PROMPT_FAILURE;
        (state.catalog, state.probed, state.queried) = (None, Some(Instant::now()), None);
    }
}

fn is_older(moment: Option<Instant>, age: Duration) -> bool {
    moment.is_none_or(|moment| moment.elapsed() >= age)
}
