//! Keeps the index up to date inside a host, and hands out what there is to search.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use anyhow::{Result, bail};
use dsh_core::{Context, Health, SessionStore, blocking};
use foldhash::HashSet;
use parking_lot::Mutex;
use tokio::runtime::Handle;
use tokio::sync::{Notify, watch};
use tokio::task::{JoinError, spawn_blocking};
use tokio::time::{sleep, timeout};

use crate::health;
use crate::index::{Index, Pace, State, Work, folder};
use crate::live::{self, Live};
use crate::log::Source;
use crate::log::files::{Files, SQLITE_STORE};
use crate::log::host::HostStore;
use crate::log::rows::SAID_EVENTS;
use crate::paging::Paged;
use crate::search::Snapshot;
use crate::settings::Settings;

/// The longest that a caller waits for the index.
pub const MAX_WAIT: Duration = Duration::from_secs(2);
/// Damage is found by reading the whole index, and until then no answer can be given.
const REPAIR_WAIT: Duration = Duration::from_secs(30);
/// With more logs than this, looking at each costs more than a search. They are watched instead, and one refresh
/// serves for a [`GRACE`] unless a log is known to have changed.
const MANY_LOGS: usize = 500;
const GRACE: Duration = Duration::from_secs(1);
/// How often every log is looked at in any case: a deleted session's text must not linger, and a watch can miss changes.
const FULL_LOOK: Duration = Duration::from_secs(600);
/// Watched logs are read once they have been quiet for this long, so that the next search finds nothing left to do.
const QUIET: Duration = Duration::from_secs(3);
/// The most skipped logs that an answer lists.
const MAX_SKIPPED: usize = 20;

pub struct Refresher {
    pub context: Context<Settings>,
    pub live: Mutex<Live>,
    pub paged: Mutex<Paged>,
    /// The host's store when it was last asked, and the index of that store.
    index: Mutex<Option<(SessionStore, Arc<Index>)>>,
    archived: Mutex<Arc<HashSet<String>>>,
    current: Mutex<Option<(Revisions, Snapshot)>>,
    /// What `live` was last compared with.
    reconciled: Mutex<Option<Revisions>>,
    wanted: Notify,
    log_changed: Arc<Notify>,
    /// Whether work on the index has panicked, which a segment that was damaged while in use can cause.
    suspects_damage: AtomicBool,
    last: watch::Sender<Option<Refresh>>,
    /// What the ledger has been told, so that it is told once.
    reported: Mutex<HashSet<String>>,
}

#[derive(Clone, Copy, PartialEq)]
struct Revisions {
    index: u64,
    live: u64,
}

#[derive(Clone)]
struct Refresh {
    started: Instant,
    /// Until when a caller needs no other, if no log is known to have changed.
    serves_until: Option<Instant>,
    failure: Option<String>,
}

/// A damaged block of the index unwinds the thread that reads it.
fn is_damage(error: &anyhow::Error) -> bool {
    error.downcast_ref().is_some_and(JoinError::is_panic)
}

impl Refresher {
    pub fn new(context: Context<Settings>) -> Self {
        Self {
            context,
            live: Mutex::default(),
            paged: Mutex::default(),
            index: Mutex::default(),
            archived: Mutex::default(),
            current: Mutex::default(),
            reconciled: Mutex::default(),
            wanted: Notify::new(),
            log_changed: Arc::default(),
            suspects_damage: AtomicBool::new(false),
            last: watch::Sender::default(),
            reported: Mutex::default(),
        }
    }

    /// Refreshes now, and then whenever a caller asks or logs change. `refreshed` sees the outcome of each.
    pub async fn run(self: Arc<Self>, refreshed: impl Fn(&Snapshot) + Send + Sync + 'static) {
        let refreshed = Arc::new(refreshed);
        let mut full_look = Instant::now() + FULL_LOOK;
        let mut pace = Pace::Thorough;
        loop {
            let started = Instant::now();
            let outcome = match self.refresh(pace).await {
                Err(error) if is_damage(&error) => {
                    self.suspects_damage.store(true, Ordering::Relaxed);
                    self.refresh(pace).await
                }
                outcome => outcome,
            };
            let has_chores = outcome.as_ref().is_ok_and(|(_, work)| work.has_left_chores);
            let mut has_many_logs = false;
            let mut serves_until = None;
            if let Ok((snapshot, work)) = &outcome {
                has_many_logs = snapshot.progress.total > MANY_LOGS;
                let snapshot = snapshot.clone();
                let refreshed = refreshed.clone();
                blocking(move || refreshed(&snapshot)).await;
                // A long spell of reading has not seen what changed meanwhile.
                if has_many_logs && (work.decoded_logs == 0 || started.elapsed() < GRACE) {
                    serves_until = Some(Instant::now() + GRACE);
                }
            }
            let failure = outcome.err().map(|error| format!("{error:#}"));
            self.report(failure.iter().map(|failure| format!("the index cannot be brought up to date: {failure}")));
            self.last.send_replace(Some(Refresh { started, serves_until, failure }));
            if has_many_logs && self.start_watching().await {
                continue;
            }
            pace = Pace::Thorough;
            tokio::select! {
                () = self.wanted.notified() => pace = Pace::Hurried,
                () = self.logs_changed_and_rest() => {}
                () = sleep(QUIET), if has_chores => {}
                () = sleep(full_look.saturating_duration_since(Instant::now())) => {
                    self.index().inspect(|index| index.source.forget_listing());
                    full_look = Instant::now() + FULL_LOOK;
                }
            }
        }
    }

    /// Puts a question to the snapshot with that id if it is still kept, and otherwise to a fresh one.
    pub async fn answer<T: Send + 'static>(
        self: &Arc<Self>,
        wait: Duration,
        snapshot_id: Option<&str>,
        question: impl Fn(&Snapshot) -> T + Send + Sync + 'static,
    ) -> Result<T> {
        let question = Arc::new(question);
        let ask = |snapshot: Snapshot| {
            let question = question.clone();
            spawn_blocking(move || question(&snapshot))
        };
        let kept = snapshot_id.and_then(|id| self.paged.lock().get(id));
        let first_try = async {
            let snapshot = match kept {
                Some(kept) => kept,
                None => self.fresh_snapshot(wait).await?,
            };
            Ok(ask(snapshot).await?)
        };
        match first_try.await {
            Err(error) if is_damage(&error) => {}
            outcome => return outcome,
        }
        self.suspects_damage.store(true, Ordering::Relaxed);
        self.last.send_replace(None);
        Ok(ask(self.fresh_snapshot(REPAIR_WAIT).await?).await?)
    }

    /// What there is to search, once the index is up to date or `wait` is over. It is complete if the logs have been
    /// looked at since the call; or, with no `wait`, if none is known to be unread.
    async fn fresh_snapshot(self: &Arc<Self>, wait: Duration) -> Result<Snapshot> {
        let asked = Instant::now();
        let has_changed = self.index().is_some_and(|index| index.source.has_changed() == Some(true));
        let is_fresh = move |last: &Option<Refresh>| {
            let still_serves = |last: &Refresh| !has_changed && last.serves_until.is_some_and(|until| until > asked);
            last.as_ref().is_some_and(|last| last.started >= asked || still_serves(last))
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
        let mut snapshot = self.snapshot().await?;
        snapshot.progress.complete &= if wait.is_zero() { last.is_some() } else { is_fresh(&last) };
        Ok(snapshot)
    }

    /// Takes up a change of the `exclude` setting, before any later call is answered.
    pub fn configure(&self) {
        if self.index().is_some_and(|index| index.exclude(&self.context.config().exclude)) {
            *self.paged.lock() = Paged::default();
            self.last.send_replace(None);
            self.wanted.notify_one();
        }
    }

    pub fn health(&self) -> Health {
        let state = self.index().map(|index| index.state()).unwrap_or_default();
        health::of(&state, self.last.borrow().as_ref().and_then(|last| last.failure.as_deref()))
    }

    fn index(&self) -> Option<Arc<Index>> {
        self.index.lock().as_ref().map(|(_, index)| index.clone())
    }

    async fn snapshot(self: &Arc<Self>) -> Result<Snapshot> {
        let this = self.clone();
        spawn_blocking(move || {
            let mut current = this.current.lock();
            let index = this.index();
            let archived = this.archived.lock().clone();
            // Read in this order, a message that moves from one to the other is in at least one.
            let live = this.live.lock();
            let state = index.as_ref().map(|index| index.state()).unwrap_or_default();
            let revisions = Revisions { index: state.revision, live: live.revision };
            if let Some((shown, snapshot)) = &*current
                && *shown == revisions
                && Arc::ptr_eq(&snapshot.archived, &archived)
            {
                return Ok(snapshot.clone().with_progress(&state, MAX_SKIPPED));
            }
            let unflushed = live.transcripts();
            drop(live);
            let locate = |path: &str| index.as_ref().map(|index| index.source.locate(path)).unwrap_or_default();
            let earlier = current.as_ref().map(|(_, snapshot)| snapshot.clone()).unwrap_or_default();
            let view = live::overlay(&state.view, unflushed)?;
            let mut snapshot = earlier.next(view, archived, locate).with_progress(&state, MAX_SKIPPED);
            // From the clock, so that a restarted engine does not give it out again.
            snapshot.id = Some(folder::number_above(0).to_string());
            *current = Some((revisions, snapshot.clone()));
            Ok(snapshot)
        })
        .await?
    }

    async fn refresh(self: &Arc<Self>, pace: Pace) -> Result<(Snapshot, Work)> {
        let Context { host, ledger, .. } = &self.context;
        let live_revision = self.live.lock().revision;
        let (store, open, archived) =
            tokio::join!(host.session_store(), host.live_sessions(), host.archived_sessions());
        let index = self.index_of(store?).await?;
        index.exclude(&self.context.config().exclude);
        let archived: HashSet<_> = archived.ok().flatten().into_iter().flatten().collect();
        if **self.archived.lock() != archived {
            *self.archived.lock() = archived.into();
        }

        let suspects_damage = self.suspects_damage.swap(false, Ordering::Relaxed);
        let work = spawn_blocking({
            let index = index.clone();
            move || if suspects_damage { index.check_and_refresh() } else { index.refresh(pace) }
        })
        .await??;
        if work.decoded_logs + work.removed_logs > 0 {
            ledger
                .record(format_args!("indexed {} changed logs, and dropped {}", work.decoded_logs, work.removed_logs));
            ledger.tell(dsh_core::words!("Brought the index up to date.", "已更新索引。"));
        }
        // A kept snapshot would go on showing a deleted session.
        if work.removed_logs > 0 || suspects_damage {
            *self.paged.lock() = Paged::default();
        }
        self.paged.lock().drop_expired();
        let state = index.state();
        if let Ok(open) = open {
            self.reconcile(&state, &open).await?;
            self.live.lock().forget_closed(&open, live_revision);
        }
        let snapshot = self.snapshot().await?;
        self.report(
            state
                .unsaved
                .iter()
                .map(|cause| format!("the index is held in memory, and rebuilt at each start: {cause}")),
        );
        self.report(
            snapshot.progress.skipped.iter().map(|log| format!("skipped some or all of {}: {}", log.path, log.reason)),
        );
        Ok((snapshot, work))
    }

    /// Leaves `live` with just what the open sessions have beyond their stored logs.
    async fn reconcile(self: &Arc<Self>, state: &State, open: &[String]) -> Result<()> {
        let behind: Vec<_> = open.iter().filter(|id| !self.live.lock().is_caught_up(id)).collect();
        let revisions = Revisions { index: state.revision, live: self.live.lock().revision };
        let earlier = self.reconciled.lock().replace(revisions);
        if behind.is_empty() && earlier == Some(revisions) {
            return Ok(());
        }
        for id in behind {
            let from_seq = state.view.find(id).map_or(0, |stored| stored.summary.next_seq);
            // It may have closed since, and then its log has it all.
            if let Ok(log) = self.context.host.read_session(id, from_seq, &SAID_EVENTS).await {
                self.live.lock().catch_up(&log);
            }
        }
        let (this, view) = (self.clone(), state.view.clone());
        // Reading a mapped segment can wait for the disk, so it is not done under the lock that session events need.
        let forget_stored = move || {
            let unflushed = this.live.lock().transcripts();
            for transcript in unflushed {
                let id = &transcript.summary.id;
                if let Some(stored) = view.find(id).map(|known| live::stored(known, &transcript)) {
                    this.live.lock().forget_stored(id, &stored);
                }
            }
        };
        Ok(spawn_blocking(forget_stored).await?)
    }

    /// Returns whether a watch has started just now.
    async fn start_watching(&self) -> bool {
        let Some(index) = self.index().filter(|index| index.source.has_changed().is_none()) else { return false };
        let log_changed = self.log_changed.clone();
        blocking(move || index.source.watch(Box::new(move || log_changed.notify_one()))).await
    }

    async fn logs_changed_and_rest(&self) {
        self.log_changed.notified().await;
        while timeout(QUIET, self.log_changed.notified()).await.is_ok() {}
    }

    /// A profile can move or replace its store while the host runs, so each refresh asks for it.
    async fn index_of(self: &Arc<Self>, store: SessionStore) -> Result<Arc<Index>> {
        if let Some((_, index)) = self.index.lock().as_ref().filter(|(known, _)| *known == store) {
            return Ok(index.clone());
        }
        let this = self.clone();
        blocking(move || {
            let index = Arc::new(this.open(&store)?);
            let mut current = this.current.lock();
            *this.index.lock() = Some((store, index.clone()));
            *this.reconciled.lock() = None;
            *current = None;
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
        let index = Index::new(home.path(), source)?;
        index.exclude(&self.context.config().exclude);
        Ok(index)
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
