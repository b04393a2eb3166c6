//! One working tree's thread, and the rule that says whose each change is.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock, Weak, mpsc};
use std::time::{Duration, Instant, SystemTime};

use anyhow::Result;
use parking_lot::Mutex;
use tokio::sync::oneshot;

use super::working_tree::{Difference, MAX_FIRST_COPIES_BYTES, Reader, WorkingTree};
use super::{Journal, files};
use crate::Ledger;
use crate::change::Content;

/// After a turn, every file is looked at if that was last done this long ago.
const FULL_LOOK_INTERVAL: Duration = Duration::from_secs(60);

type Job<R> = Box<dyn FnOnce(&mut WorkingTree<R>) + Send>;

/// A working tree that is being followed. Its thread ends when this is dropped.
pub struct Tree<R> {
    shared: Arc<Shared>,
    pub(super) exclude: Vec<String>,
    jobs: mpsc::Sender<Job<R>>,
    opened: Instant,
    last_full_look: Mutex<Instant>,
}

struct Shared {
    root: PathBuf,
    journals: Mutex<Vec<Weak<Journal>>>,
    running: Mutex<Vec<Running>>,
    /// When the last look began.
    last_look: Mutex<Option<Instant>>,
    /// Set when the first reading of the files is over.
    is_read: OnceLock<()>,
}

/// A call or a background job, from its start until the first look after its end.
#[derive(Clone)]
pub(super) struct Running {
    pub id: String,
    /// Its agent, and those that that one works for.
    pub line: Vec<String>,
    /// The files that its arguments name.
    pub named: Vec<String>,
    /// Those files as they were, if the first reading was still under way.
    pub snapshots: Vec<Content>,
    /// `None` once a look has begun since, after which whatever is found has happened while it ran.
    pub began: Option<SystemTime>,
    pub has_ended: bool,
}

impl<R: Reader> Tree<R> {
    pub(super) fn open(root: &Path, exclude: &[String], ledger: Ledger) -> Result<Self> {
        let shared = Arc::new(Shared {
            root: root.to_owned(),
            journals: Mutex::default(),
            running: Mutex::default(),
            last_look: Mutex::default(),
            is_read: OnceLock::new(),
        });
        let (jobs, queue) = mpsc::channel::<Job<R>>();
        let (own, excluded) = (shared.clone(), exclude.to_vec());
        std::thread::Builder::new().spawn(move || {
            let root = own.root.display();
            let mut tree = WorkingTree::read(&own.root, &excluded, MAX_FIRST_COPIES_BYTES, ledger.clone());
            _ = own.is_read.set(());
            ledger.record(format_args!("read {} files of {root}", tree.len()));
            for job in queue {
                if catch_unwind(AssertUnwindSafe(|| job(&mut tree))).is_err() {
                    ledger.fault(format_args!("looking at a change in {root} panicked"));
                }
            }
        })?;
        let opened = Instant::now();
        Ok(Self { shared, exclude: exclude.to_vec(), jobs, opened, last_full_look: Mutex::new(opened) })
    }

    /// Its real path.
    pub fn root(&self) -> &Path {
        &self.shared.root
    }

    /// Runs `work` on the tree's thread, once all that the calls so far have changed is in the journals. It runs even if
    /// nobody waits for it.
    pub fn then<T: Send + 'static>(
        &self,
        work: impl FnOnce(&WorkingTree<R>) -> T + Send + 'static,
    ) -> oneshot::Receiver<T> {
        // A call that has ended has had its look queued already.
        if self.shared.running.lock().iter().any(|running| !running.has_ended) {
            self.look();
        }
        self.run(|tree| work(tree))
    }

    /// The same after a look that also finds what has been saved between calls.
    pub fn afresh<T: Send + 'static>(
        &self,
        work: impl FnOnce(&WorkingTree<R>) -> T + Send + 'static,
    ) -> oneshot::Receiver<T> {
        self.look();
        self.run(|tree| work(tree))
    }

    /// The end of a wait of this length. The first reading of a large tree takes seconds, and is waited for only once.
    pub fn deadline(&self, wait: Duration) -> Instant {
        (if self.is_read() { Instant::now() } else { self.opened }) + wait
    }

    pub(super) fn is_read(&self) -> bool {
        self.shared.is_read.get().is_some()
    }

    pub(super) fn begin_turn(&self, agent: &str) -> Arc<Journal> {
        let journal = Arc::new(Journal::new(agent));
        self.shared.journals.lock().push(Arc::downgrade(&journal));
        journal
    }

    pub(super) fn has_turn_of(&self, agents: &[String]) -> bool {
        self.shared.live_journals().iter().any(|journal| agents.contains(&journal.agent))
    }

    /// The answer comes when what was saved before it has been told apart.
    pub(super) fn begin(&self, running: Running) -> oneshot::Receiver<()> {
        self.shared.running.lock().push(running);
        self.look()
    }

    /// Ends those of the agent's calls and jobs whose ids are chosen.
    pub(super) fn end(&self, agent: &str, is_over: impl Fn(&str) -> bool) {
        let mut any = false;
        for running in self.shared.running.lock().iter_mut() {
            if running.line[0] == agent && !running.has_ended && is_over(&running.id) {
                running.has_ended = true;
                any = true;
            }
        }
        if any {
            self.look();
        }
    }

    /// Uses the time between turns to catch what a watcher cannot see, such as another machine's write to a shared drive.
    pub(super) fn catch_up(&self) {
        let mut last = self.last_full_look.lock();
        if last.elapsed() > FULL_LOOK_INTERVAL && self.shared.live_journals().is_empty() {
            *last = Instant::now();
            let shared = self.shared.clone();
            self.run(move |tree| shared.look(tree, |tree, _| tree.update_all()));
        }
    }

    fn look(&self) -> oneshot::Receiver<()> {
        let asked = Instant::now();
        let shared = self.shared.clone();
        self.run(move |tree| {
            // One look serves all who asked before it began.
            if shared.last_look.lock().is_none_or(|last| last <= asked) {
                shared.look(tree, WorkingTree::update);
            }
        })
    }

    fn run<T: Send + 'static>(
        &self,
        job: impl FnOnce(&mut WorkingTree<R>) -> T + Send + 'static,
    ) -> oneshot::Receiver<T> {
        let (done, finished) = oneshot::channel();
        _ = self.jobs.send(Box::new(move |tree| _ = done.send(job(tree))));
        finished
    }
}

impl Shared {
    fn live_journals(&self) -> Vec<Arc<Journal>> {
        let mut journals = self.journals.lock();
        journals.retain(|journal| journal.strong_count() > 0);
        journals.iter().filter_map(Weak::upgrade).collect()
    }

    fn look<R: Reader>(
        &self,
        tree: &mut WorkingTree<R>,
        update: fn(&mut WorkingTree<R>, &[String]) -> Vec<Difference>,
    ) {
        *self.last_look.lock() = Some(Instant::now());
        let at_start = self.running.lock().clone();
        let named: Vec<_> = at_start.iter().flat_map(|running| running.named.clone()).collect();
        let differences = update(tree, &named);

        let journals = self.live_journals();
        let all_running = self.running.lock().clone();
        for difference in &differences {
            let authors = authors(difference, &all_running);
            let Difference { path, before, after_git, after, .. } = difference;
            for journal in &journals {
                if authors.iter().any(|author| author.line.contains(&journal.agent)) {
                    journal.record_foreign(path, before, after_git);
                    journal.record_own(path, after_git, after);
                } else {
                    journal.record_foreign(path, before, after);
                }
            }
        }
        for ended in at_start.iter().filter(|running| running.has_ended) {
            self.record_snapshots(ended, tree, &journals);
        }

        self.running.lock().retain_mut(|running| {
            let earlier = at_start.iter().find(|earlier| earlier.id == running.id && earlier.line == running.line);
            running.began = running.began.filter(|_| earlier.is_none());
            earlier.is_none_or(|earlier| !earlier.has_ended)
        });
    }

    /// The first reading may have come to a call's files only after their edit.
    fn record_snapshots<R: Reader>(&self, call: &Running, tree: &WorkingTree<R>, journals: &[Arc<Journal>]) {
        for (path, before) in call.named.iter().zip(&call.snapshots).filter(|(path, _)| tree.stamp(path).is_some()) {
            let after = files::read(&self.root, path).map(|(_, bytes)| bytes);
            for journal in journals.iter().filter(|journal| call.line.contains(&journal.agent) && !journal.has(path)) {
                journal.record_own(path, before, &after);
            }
        }
    }
}

/// The calls and jobs that ran when a file changed. Of several, those that name it have the better claim.
fn authors<'a>(difference: &Difference, all: &'a [Running]) -> Vec<&'a Running> {
    let ran_then = |running: &&Running| running.began.is_none_or(|began| difference.time >= Some(began));
    let mut authors: Vec<_> = all.iter().filter(ran_then).collect();
    let names_it = |running: &&Running| running.named.contains(&difference.path);
    if authors.iter().any(names_it) {
        authors.retain(names_it);
    }
    authors
}
