//! Keeps the catalog fresh, and knows whether QMD is down.

use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Result, anyhow};
use dsh_core::{Backoff, Ledger};
use parking_lot::Mutex;
use tokio::sync::{Semaphore, watch};
use tokio::time::Instant;

use super::{Catalog, RelativeFolders};
use crate::qmd::{Client, Endpoint, Listed};
use crate::settings::Target;
use crate::wording;

/// How old the catalog may be before a search asks for it again.
const AGE_IN_TURN: Duration = Duration::from_secs(5);
/// The same at the start of a turn, if it is complete.
const AGE_AT_TURN: Duration = Duration::from_secs(1);
/// A QMD that fails this quickly is neither frozen nor out of reach.
const PROMPT_FAILURE: Duration = Duration::from_millis(500);

pub struct Tracker {
    target: Target,
    client: Arc<Client>,
    ledger: Ledger,
    state: Mutex<State>,
    relative_folders: RelativeFolders,
    /// Taken while the catalog is being asked for.
    probe: Arc<Semaphore>,
    /// Tells of each change in [`Catalog::local`].
    pub local: watch::Sender<Vec<Listed>>,
}

struct State {
    /// `None` while QMD is down, and before its first answer.
    catalog: Option<Arc<Catalog>>,
    /// Why it is down.
    fault: Option<String>,
    probed: Instant,
    /// Whether it is down, and it took so long to find that out that no step should wait for the next try.
    is_sluggish: bool,
    outage: Backoff,
}

impl State {
    fn is_complete(&self) -> bool {
        self.catalog.as_ref().is_some_and(|catalog| catalog.is_complete())
    }
}

impl Tracker {
    /// Starts to ask for the catalog.
    pub fn start(target: Target, client: Arc<Client>, ledger: Ledger) -> Arc<Self> {
        let outage = Backoff::between(Duration::from_secs(1), Duration::from_secs(30));
        let state = State { catalog: None, fault: None, probed: Instant::now(), is_sluggish: false, outage };
        let tracker = Arc::new(Self {
            target,
            client,
            ledger,
            state: Mutex::new(state),
            relative_folders: RelativeFolders::default(),
            probe: Arc::new(Semaphore::new(1)),
            local: watch::Sender::default(),
        });
        tracker.start_probe();
        tracker
    }

    pub fn is_down(&self) -> bool {
        self.state.lock().fault.is_some()
    }

    /// The last catalog, at once. While it shows something to mend, a newer one is asked for now and then.
    pub fn watched(self: &Arc<Self>) -> Option<Arc<Catalog>> {
        let last = self.state.lock().catalog.clone();
        let is_sound = |last: &Arc<Catalog>| last.embedding.is_none() && last.grave_problem().is_none();
        last.filter(is_sound).or_else(|| self.current())
    }

    /// Takes note of where an agent works or searches: a collection with a relative path may lie there.
    pub fn look_near(self: &Arc<Self>, places: impl IntoIterator<Item = PathBuf>) {
        self.relative_folders.look_near(places);
        if self.has_places_to_try() {
            self.start_probe();
        }
    }

    /// The last catalog, at once. Starts to ask for a newer one if that is due.
    pub fn current(self: &Arc<Self>) -> Option<Arc<Catalog>> {
        let state = self.state.lock();
        let is_due = match state.catalog {
            Some(_) => state.probed.elapsed() >= AGE_IN_TURN,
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
        if !state.is_complete() || state.probed.elapsed() >= AGE_AT_TURN {
            self.start_probe();
        }
    }

    /// Whether QMD, or a collection that was missing, may be about to turn up, and is worth a short wait.
    pub fn may_have_news(&self) -> bool {
        let state = self.state.lock();
        self.probe.available_permits() == 0 && !state.is_complete() && !state.is_sluggish
    }

    /// The catalog once the asking that is under way has ended, or why there is none.
    pub async fn settled(&self) -> Result<Arc<Catalog>> {
        drop(self.probe.acquire().await);
        let state = self.state.lock();
        state.catalog.clone().ok_or_else(|| anyhow!(state.fault.clone().unwrap_or_default()))
    }

    pub fn went_down(&self, error: &anyhow::Error, asked: Instant) {
        let endpoint = &self.client.endpoint;
        let fault = format!("QMD does not answer at {endpoint}: {error:#}");
        let mut state = self.state.lock();
        if !state.outage.is_failing() && !self.client.is_closed() {
            let says = wording::qmd_is_down(endpoint);
            self.ledger.explained_fault(format_args!("{fault}. If that lasts, {}", endpoint.fix()), says);
        }
        state.outage.fail();
        state.is_sluggish = asked.elapsed() > PROMPT_FAILURE;
        state.fault = Some(fault);
        state.catalog = None;
    }

    fn has_places_to_try(&self) -> bool {
        let lacks_folder = self.state.lock().catalog.as_ref().is_some_and(|catalog| catalog.lacks_relative_folder());
        lacks_folder && self.relative_folders.has_untried_places()
    }

    fn start_probe(self: &Arc<Self>) {
        let Ok(only_one) = self.probe.clone().try_acquire_owned() else { return };
        let tracker = self.clone();
        tokio::spawn(async move {
            tracker.ask().await;
            while tracker.has_places_to_try() {
                tracker.ask().await;
            }
            drop(only_one);
        });
    }

    async fn ask(&self) {
        let started = Instant::now();
        match Catalog::ask(&self.target, &self.client, &self.relative_folders, self.is_down()).await {
            Ok(catalog) => self.came_up(catalog),
            Err(error) => self.went_down(&error, started),
        }
    }

    fn came_up(&self, catalog: Catalog) {
        let mut state = self.state.lock();
        let last = state.catalog.as_ref();
        if last.is_none_or(|last| last.roots != catalog.roots) {
            let qmd = match &self.client.endpoint {
                url @ Endpoint::Url(_) => format!("QMD answers at {url}"),
                Endpoint::Program(_) => "QMD is started when it is needed".to_owned(),
            };
            self.ledger.record(format_args!("{qmd}; these trigger: {:?}", catalog.roots));
        }
        let known = last.map_or(&[][..], |last| &last.problems);
        for problem in catalog.problems.iter().filter(|problem| !known.contains(problem)) {
            let says = wording::sentence(problem.what.clone());
            self.ledger.explained_fault(format_args!("{}: {}", problem.what, problem.fix), says);
        }
        if *self.local.borrow() != catalog.local {
            self.local.send_replace(catalog.local.clone());
        }
        state.outage.succeed();
        state.is_sluggish = false;
        state.fault = None;
        state.catalog = Some(Arc::new(catalog));
        state.probed = Instant::now();
    }
}
