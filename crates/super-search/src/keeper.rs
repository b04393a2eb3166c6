//! Keeps the index up to date inside a host, and hands out what there is to search.

use std::sync::Arc;
use std::time::{Duration, Instant};

use anyhow::{Result, bail};
use dsh_core::{Context, SessionStore, blocking};
use foldhash::HashSet;
use parking_lot::Mutex;
use tokio::runtime::Handle;
use tokio::sync::{Notify, watch};
use tokio::task::spawn_blocking;
use tokio::time::timeout;

use crate::index::view::View;
use crate::index::{Index, State, Work, latest};
use crate::live::Live;
use crate::log::Source;
use crate::log::files::{Files, SQLITE_STORE};
use crate::log::host::HostStore;
use crate::log::rows::EVENT_TYPES;
use crate::search::{Library, Progress};
use crate::settings::Settings;

/// The longest that a caller waits for the index.
pub const MAX_WAIT: Duration = Duration::from_secs(2);
/// With more logs than this, looking at each costs more than a search, so one look serves for a [`GRACE`].
const MANY_LOGS: usize = 500;
const GRACE: Duration = Duration::from_secs(1);
/// How often logs are looked at when nobody searches, so that a deleted session's text does not linger.
const IDLE_REFRESH: Duration = Duration::from_secs(600);
/// The most skipped logs that an answer lists.
const MAX_SKIPPED: usize = 20;

/// Of the index and of the live sessions.
type Revisions = (u64, u64);

pub struct Keeper {
    pub context: Context<Settings>,
    pub live: Mutex<Live>,
    /// The host's store when it was last asked, and the index of that store.
    index: Mutex<Option<(SessionStore, Arc<Index>)>>,
    archived: Mutex<Arc<HashSet<String>>>,
    view: Mutex<Option<(Revisions, Arc<View>)>>,
    wanted: Notify,
    last: watch::Sender<Option<Refresh>>,
    /// What the ledger has been told, so that it is told once.
    reported: Mutex<HashSet<String>>,
}

#[derive(Clone)]
struct Refresh {
    started: Instant,
    ended: Instant,
    serves_for: Duration,
    failure: Option<String>,
}

impl Keeper {
    pub fn new(context: Context<Settings>) -> Self {
        let (live, index, archived, view, wanted, last, reported) = Default::default();
        Self { context, live, index, archived, view, wanted, last, reported }
    }

    /// Refreshes now, and then whenever a caller asks. `refreshed` sees the outcome of each.
    pub async fn run(self: Arc<Self>, refreshed: impl Fn(&View) + Send + Sync + 'static) {
        let refreshed = Arc::new(refreshed);
        loop {
            let started = Instant::now();
            let outcome = self.refresh().await;
            let mut serves_for = Duration::ZERO;
            if let Ok((library, work)) = &outcome {
                let view = library.view.clone();
                let refreshed = refreshed.clone();
                blocking(move || refreshed(&view)).await;
                // A long spell of reading has not seen what changed meanwhile.
                if library.progress.total > MANY_LOGS && (work.decoded_logs == 0 || started.elapsed() < GRACE) {
                    serves_for = GRACE;
                }
            }
            let failure = outcome.err().map(|error| format!("{error:#}"));
            self.report(failure.iter().map(|failure| format!("the index cannot be brought up to date: {failure}")));
            self.last.send_replace(Some(Refresh { started, ended: Instant::now(), serves_for, failure }));
            _ = timeout(IDLE_REFRESH, self.wanted.notified()).await;
        }
    }

    /// What there is to search, once the index is up to date or `wait` is over. It is complete if the logs have been
    /// looked at since the call; or, with no `wait`, if none is known to be unread.
    pub async fn library(self: &Arc<Self>, wait: Duration) -> Result<Library> {
        let asked = Instant::now();
        let is_fresh = move |last: &Option<Refresh>| {
            last.as_ref().is_some_and(|last| {
                last.started >= asked || (!last.serves_for.is_zero() && last.ended + last.serves_for > asked)
            })
        };
        let mut refreshes = self.last.subscribe();
        if !is_fresh(&refreshes.borrow()) {
            self.wanted.notify_one();
            if !wait.is_zero() {
                _ = timeout(wait, refreshes.wait_for(is_fresh)).await;
            }
        }
        let last = refreshes.borrow().clone();
        if let Some(failure) = last.as_ref().and_then(|last| last.failure.as_ref()) {
            bail!("{failure}");
        }
        let mut library = self.snapshot().await?;
        library.progress.complete &= if wait.is_zero() { last.is_some() } else { is_fresh(&last) };
        Ok(library)
    }

    async fn snapshot(self: &Arc<Self>) -> Result<Library> {
        let keeper = self.clone();
        spawn_blocking(move || {
            let mut cached = keeper.view.lock();
            let index = keeper.index.lock().as_ref().map(|(_, index)| index.clone());
            // Read in this order, a message that moves from one to the other is in at least one.
            let live = keeper.live.lock();
            let state = index.as_ref().map(|index| index.state()).unwrap_or_default();
            let revisions = (state.revision, live.revision);
            let view = match cached.as_ref().filter(|(shown, _)| *shown == revisions) {
                Some((_, view)) => view.clone(),
                None => {
                    let unflushed = live.transcripts();
                    drop(live);
                    let view = View::new(&state, unflushed, |key| {
                        index.as_ref().map(|index| index.source.locate(key)).unwrap_or_default()
                    })?;
                    cached.insert((revisions, view.into())).1.clone()
                }
            };
            Ok(Library {
                progress: progress(&state, &view, MAX_SKIPPED),
                archived: keeper.archived.lock().clone(),
                view,
            })
        })
        .await?
    }

    async fn refresh(self: &Arc<Self>) -> Result<(Library, Work)> {
        let Context { host, ledger, .. } = &self.context;
        let index = self.index_of(host.session_store().await?).await?;
        let revision = self.live.lock().revision;
        let (open, archived) = tokio::join!(host.live_sessions(), host.archived_sessions());
        *self.archived.lock() = Arc::new(archived.ok().flatten().into_iter().flatten().collect());

        let working = index.clone();
        let work = spawn_blocking(move || working.refresh()).await??;
        if work.decoded_logs + work.removed_logs > 0 {
            ledger
                .record(format_args!("indexed {} changed logs, and dropped {}", work.decoded_logs, work.removed_logs));
        }
        let state = index.state();
        if let Ok(open) = open {
            self.reconcile(&state, &open).await;
            self.live.lock().forget_closed(&open, revision);
        }
        let library = self.snapshot().await?;
        self.report(
            state
                .unsaved
                .iter()
                .map(|cause| format!("the index is held in memory, and rebuilt at each start: {cause}")),
        );
        self.report(
            library.progress.skipped.iter().map(|log| format!("skipped some or all of {}: {}", log.path, log.reason)),
        );
        Ok((library, work))
    }

    /// Leaves `live` with just what the open sessions have beyond their stored logs.
    async fn reconcile(self: &Arc<Self>, state: &State, open: &[String]) {
        let ids: HashSet<_> = self.live.lock().ids().map(str::to_owned).chain(open.iter().cloned()).collect();
        if ids.is_empty() {
            return;
        }
        let mut stored = latest(&state.segments);
        stored.retain(|key, (_, log)| ids.contains(&log.summary.id) && !state.gone.contains(*key));
        for id in open.iter().filter(|id| !self.live.lock().is_caught_up(id)) {
            let from_seq =
                stored.values().find(|(_, log)| log.summary.id == *id).map_or(0, |(_, log)| log.summary.next_seq);
            // It may have closed since, and then its log has it all.
            if let Ok(log) = self.context.host.read_session(id, from_seq, &EVENT_TYPES).await {
                self.live.lock().catch_up(&log);
            }
        }
        let keeper = self.clone();
        let state = state.clone();
        // Reading a mapped segment can wait for the disk, so it is not done under the lock that session events need.
        blocking(move || {
            for (key, (segment, log)) in latest(&state.segments) {
                if ids.contains(&log.summary.id) && !state.gone.contains(key) {
                    let identities = segment.docs()[log.docs.clone()].iter().map(|doc| doc.identity).collect();
                    keeper.live.lock().forget_stored(&log.summary.id, &identities);
                }
            }
        })
        .await;
    }

    /// A profile can move or replace its store while the host runs, so each refresh asks for it.
    async fn index_of(self: &Arc<Self>, store: SessionStore) -> Result<Arc<Index>> {
        if let Some((_, index)) = self.index.lock().as_ref().filter(|(known, _)| *known == store) {
            return Ok(index.clone());
        }
        let keeper = self.clone();
        blocking(move || {
            let index = Arc::new(keeper.open(&store)?);
            let mut view = keeper.view.lock();
            *keeper.index.lock() = Some((store, index.clone()));
            *view = None;
            Ok(index)
        })
        .await
    }

    fn open(&self, store: &SessionStore) -> Result<Index> {
        let Context { home, host, .. } = &self.context;
        let root = match store {
            SessionStore::Jsonl { root } => Some(root.clone().unwrap_or_else(|| home.path().join("sessions"))),
            SessionStore::Other => None,
        };
        let source: Box<dyn Source> = match root.filter(|root| !root.join(SQLITE_STORE).exists()) {
            Some(root) => Box::new(Files::at(&root)),
            None => Box::new(HostStore { host: host.clone(), runtime: Handle::current() }),
        };
        Index::new(home.path(), source)
    }

    fn report(&self, faults: impl Iterator<Item = String>) {
        for fault in faults {
            let is_new = self.reported.lock().insert(fault.clone());
            if is_new {
                self.context.ledger.fault(fault);
            }
        }
    }
}

/// How far the index is, listing at most `listed` of the skipped logs.
pub fn progress(state: &State, view: &View, listed: usize) -> Progress {
    Progress {
        complete: state.behind == 0,
        indexed: state.total - state.behind,
        total: state.total,
        skipped_count: state.unreadable.len() + view.damaged.len(),
        skipped: state.unreadable.iter().chain(&view.damaged).take(listed).cloned().collect(),
    }
}
