//! The QMD that all agents share: whether it is up, what it holds, and its one reranker.

use std::path::PathBuf;
use std::sync::{Arc, Weak};
use std::time::Duration;

use anyhow::{Result, anyhow};
use dsh_core::{Backoff, Ledger, Turn, blocking};
use parking_lot::Mutex;
use tokio::sync::Semaphore;
use tokio::time::{Instant, sleep, timeout};

use super::client::{Client, Refusal};
use super::pace::{Crowding, Timings};
use super::watcher::Watcher;
use super::{Endpoint, Found, QmdConfig, Status};
use crate::catalog::{Catalog, RelativeFolders};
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
    relative_folders: RelativeFolders,
    /// Only where the plugin runs QMD.
    watcher: Mutex<Option<Watcher>>,
    /// Taken while `status` is being asked.
    probe: Arc<Semaphore>,
    /// Reranks queue up inside QMD, where they cannot be withdrawn, so they queue here.
    reranker: Semaphore,
}

struct State {
    /// `None` while QMD is down, and before its first answer.
    catalog: Option<Arc<Catalog>>,
    /// Why it is down.
    fault: Option<String>,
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
            fault: None,
            probed: None,
            is_sluggish: false,
            queried: None,
            outage: Backoff::between(Duration::from_secs(1), Duration::from_secs(30)),
            rerank_outage: rerank_pauses(),
            crowding: Crowding::new(rerank_pauses()),
            reranks: Timings::default(),
        });
        let server = Arc::new(Self {
            client: Client::new(target.endpoint.clone(), ledger.clone()),
            target,
            ledger,
            state,
            relative_folders: RelativeFolders::default(),
            watcher: Mutex::default(),
            probe: Arc::new(Semaphore::new(1)),
            reranker: Semaphore::new(1),
        });
        if let Endpoint::Program(program) = &server.target.endpoint {
            let watcher = Watcher::start(program.clone(), server.target.collections.clone(), server.ledger.clone());
            *server.watcher.lock() = Some(watcher);
            tokio::spawn(stop_when_idle(Arc::downgrade(&server), server.target.idle_timeout));
        }
        server.start_probe();
        server
    }

    /// Ends the session, and all that the plugin runs.
    pub async fn close(&self) {
        self.watcher.lock().take();
        self.client.close().await;
    }

    pub fn is_down(&self) -> bool {
        self.state.lock().fault.is_some()
    }

    /// The last catalog, at once. While it shows something to mend, a newer one is asked for now and then.
    pub fn watched_catalog(self: &Arc<Self>) -> Option<Arc<Catalog>> {
        let last = self.state.lock().catalog.clone();
        let is_sound = last.as_ref().is_some_and(|last| last.problems.iter().all(|problem| !problem.is_grave));
        if is_sound { last } else { self.catalog() }
    }

    /// Takes note of where an agent works or searches: a collection with a relative path may lie there.
    pub fn look_near(self: &Arc<Self>, places: impl IntoIterator<Item = PathBuf>) {
        self.relative_folders.look_near(places);
        if self.has_places_to_try() {
            self.start_probe();
        }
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
    pub fn ask_again(self: &Arc<Self>) {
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

    /// The catalog, or why there is none. It asks again despite any back-off.
    pub async fn fresh_catalog(self: &Arc<Self>) -> Result<Arc<Catalog>> {
        self.ask_again();
        let catalog = self.settled_catalog().await;
        catalog.ok_or_else(|| anyhow!(self.state.lock().fault.clone().unwrap_or_default()))
    }

    /// Has QMD load its embedding model, unless it has just used it.
    pub async fn warm_up(&self, collections: Vec<String>) {
        if is_older(self.state.lock().queried, STAYS_WARM) {
            self.ledger.record("warming QMD up");
            _ = self.quick(&Query::warm_up(collections), Duration::MAX).await;
        }
    }

    /// The hits before reranking, which are wanted within `wait`. A failure is in the ledger.
    pub async fn quick(&self, query: &Query, wait: Duration) -> Result<Vec<Found>> {
        let started = Instant::now();
        self.state.lock().queried = Some(started);
        let is_beside_rerank = self.state.lock().reranks.is_in_flight();
        let answer = self.client.query(query, false).await;
        match &answer {
            Ok(_) if is_beside_rerank => {
                let begins_pause = self.state.lock().crowding.saw(started.elapsed(), wait);
                if begins_pause {
                    self.ledger.record("reranking pauses, since it has made quick hits miss their step");
                }
            }
            Ok(_) => {}
            Err(error) if error.is::<Refusal>() => self.ledger.fault(format_args!("QMD refused a query: {error}")),
            Err(error) => self.went_down(error, started),
        }
        if let Some(watcher) = &*self.watcher.lock() {
            watcher.qmd_was_used();
        }
        answer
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

    /// As [`reranks_within`](Self::reranks_within), but true before the first rerank.
    pub fn may_rerank_within(&self, wait: Duration) -> bool {
        let reranks = &self.state.lock().reranks;
        reranks.is_untried() || reranks.all_within(wait)
    }

    fn has_places_to_try(&self) -> bool {
        let lacks_folder = self.state.lock().catalog.as_ref().is_some_and(|catalog| catalog.lacks_relative_folder());
        lacks_folder && self.relative_folders.has_untried_places()
    }

    fn start_probe(self: &Arc<Self>) {
        let Ok(only_one) = self.probe.clone().try_acquire_owned() else { return };
        let server = self.clone();
        tokio::spawn(async move {
            server.ask_catalog().await;
            while server.has_places_to_try() {
                server.ask_catalog().await;
            }
            drop(only_one);
        });
    }

    async fn ask_catalog(&self) {
        let started = Instant::now();
        match self.status().await {
            Ok(status) => self.came_up(Catalog::of(status, &self.target, &self.client, &self.relative_folders).await),
            Err(error) => self.went_down(&error, started),
        }
    }

    /// A QMD that the plugin runs is not started for this, except to see whether it runs again.
    async fn status(&self) -> Result<Status> {
        let Endpoint::Program(program) = &self.target.endpoint else { return self.client.status().await };
        program.find().await?;
        if self.is_down() {
            self.client.status().await?;
        }
        Ok(blocking(QmdConfig::read).await?.status())
    }

    fn came_up(&self, catalog: Catalog) {
        let mut state = self.state.lock();
        let last = state.catalog.as_ref();
        if last.is_none_or(|last| last.roots != catalog.roots) {
            let qmd = match &self.target.endpoint {
                url @ Endpoint::Url(_) => format!("QMD answers at {url}"),
                Endpoint::Program(_) => "QMD is started when it is needed".to_owned(),
            };
            self.ledger.record(format_args!("{qmd}; these trigger: {:?}", catalog.roots));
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
        state.fault = None;
        state.catalog = Some(Arc::new(catalog));
        state.probed = Some(Instant::now());
    }

    fn went_down(&self, error: &anyhow::Error, asked: Instant) {
        let endpoint = &self.target.endpoint;
        let fault = format!("QMD does not answer at {endpoint}: {error:#}");
        let mut state = self.state.lock();
        if !state.outage.is_failing() && !self.client.is_closed() {
            self.ledger.fault(format_args!("{fault}. If that lasts, {}", endpoint.fix()));
        }
        state.outage.fail();
        state.is_sluggish = asked.elapsed() > PROMPT_FAILURE;
        state.fault = Some(fault);
        state.catalog = None;
        state.probed = Some(Instant::now());
        state.queried = None;
    }
}

async fn stop_when_idle(server: Weak<Server>, idle: Duration) {
    loop {
        sleep((idle / 4).min(Duration::from_secs(15))).await;
        let Some(server) = server.upgrade() else { return };
        let has_stopped = server.client.end_if_idle(idle).await;
        if has_stopped {
            server.state.lock().queried = None;
            server.ledger.record("stopped QMD, which was idle");
        }
    }
}

fn is_older(moment: Option<Instant>, age: Duration) -> bool {
    moment.is_none_or(|moment| moment.elapsed() >= age)
}
