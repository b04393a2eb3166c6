//! One working tree's thread, which keeps its evidence current and judges each turn's change.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock, Weak, mpsc};
use std::time::{Duration, Instant};

use anyhow::Result;
use dsh_core::Ledger;
use indexmap::IndexMap;
use parking_lot::{Mutex, RwLock};
use tokio::sync::oneshot;

use super::background::Background;
use super::journal::{CheckedFact, Journal, News};
use super::working_tree::{Difference, MAX_FIRST_COPIES_BYTES, WorkingTree};
use crate::config::Settings;
use crate::git::Git;
use crate::infer::{self, Evidence, Findings, History, MAX_COMMITS, Texts};
use crate::proposal::{Abstention, Proposal};
use crate::{MODULE, files, pack};

const MAX_REPOSITORIES: usize = 8;
/// After a turn, every file is looked at if that was last done this long ago.
const FULL_UPDATE_INTERVAL: Duration = Duration::from_secs(60);
/// Of a step's wait, this much is kept for weighing the evidence that has come.
const WEIGHING_TIME: Duration = Duration::from_millis(15);

type Job = Box<dyn FnOnce(&Shared, &mut WorkingTree) + Send>;

/// The repositories in use. The one used last is at the end.
#[derive(Default)]
pub struct Repositories(Mutex<IndexMap<PathBuf, Arc<Repository>>>);

/// Its thread ends when this is dropped.
pub struct Repository {
    shared: Arc<Shared>,
    exclude: Vec<String>,
    jobs: mpsc::Sender<Job>,
    opened: Instant,
    last_full_update: Mutex<Instant>,
}

struct Shared {
    root: PathBuf,
    history: Arc<Background<History>>,
    journals: Mutex<Vec<Weak<Journal>>>,
    /// Set when the first reading of the files is over.
    is_read: OnceLock<()>,
    last_fault: Mutex<String>,
    ledger: Ledger,
}

impl Repositories {
    pub fn open(&self, root: &Path, settings: &Settings, ledger: &Ledger) -> Result<Arc<Repository>> {
        let mut all = self.0.lock();
        let repository = match all.shift_remove(root).filter(|known| known.exclude == settings.exclude) {
            Some(known) => known,
            None => Repository::open(root, &settings.exclude, ledger.clone())?.into(),
        };
        if all.len() == MAX_REPOSITORIES {
            all.shift_remove_index(0);
        }
        all.insert(root.to_owned(), repository.clone());
        Ok(repository)
    }

    pub fn close_all(&self) {
        self.0.lock().clear();
    }

    /// Uses the time after a turn to catch what a watcher may have missed.
    pub fn catch_up(&self) {
        for repository in self.0.lock().values() {
            let mut last = repository.last_full_update.lock();
            if last.elapsed() > FULL_UPDATE_INTERVAL && repository.shared.live_journals().is_empty() {
                *last = Instant::now();
                repository.run(|shared, tree| shared.record(&tree.update_all()));
            }
        }
    }
}

impl Repository {
    fn open(root: &Path, exclude: &[String], ledger: Ledger) -> Result<Self> {
        let shared = Arc::new(Shared {
            root: root.to_owned(),
            history: Arc::default(),
            journals: Mutex::default(),
            is_read: OnceLock::new(),
            last_fault: Mutex::default(),
            ledger,
        });
        let (jobs, queue) = mpsc::channel();
        let work = {
            let shared = shared.clone();
            let exclude = exclude.to_vec();
            move || shared.work(&exclude, &queue)
        };
        std::thread::Builder::new().spawn(work)?;
        let opened = Instant::now();
        Ok(Self { shared, exclude: exclude.to_vec(), jobs, opened, last_full_update: Mutex::new(opened) })
    }

    pub fn root(&self) -> &Path {
        &self.shared.root
    }

    /// Starts the journal of a turn. What is on disk now is not the turn's.
    pub fn begin(&self, agent: &str) -> Arc<Journal> {
        let journal = Arc::new(Journal::new(agent));
        self.shared.journals.lock().push(Arc::downgrade(&journal));
        self.shared.refresh_history();
        journal
    }

    /// Notes that an agent's call is about to edit a file. `line` is that agent, and those that it works for.
    pub fn claim(&self, path: &str, line: &[String]) {
        for journal in self.shared.live_journals() {
            journal.claim(path, line.contains(&journal.agent));
        }
    }

    /// Brings the journal and its judgement up to date, or waits for that as long as it may. What is late stays in the
    /// journal for the next step.
    pub fn judge(
        &self,
        journal: &Arc<Journal>,
        settings: Arc<Settings>,
        wait: Duration,
    ) -> impl Future<Output = ()> + use<> {
        let is_queued = std::mem::replace(&mut journal.entries().is_queued, true);
        // The first reading of a large repository takes seconds, and is waited for only once.
        let deadline = if self.shared.is_read.get().is_some() { Instant::now() } else { self.opened } + wait;
        let (done, finished) = oneshot::channel();
        let journal = Arc::downgrade(journal);
        let job = move |shared: &Shared, tree: &mut WorkingTree| {
            if let Some(journal) = journal.upgrade() {
                shared.update(&journal, tree);
                shared.judge(&journal, tree, &settings, deadline);
            }
            _ = done.send(());
        };
        // A job that still waits from an earlier step will see this step's changes too.
        if !is_queued {
            self.run(job);
        }
        async move { _ = tokio::time::timeout_at(deadline.into(), finished).await }
    }

    fn run(&self, job: impl FnOnce(&Shared, &mut WorkingTree) + Send + 'static) {
        _ = self.jobs.send(Box::new(job));
    }
}

impl Shared {
    fn work(&self, exclude: &[String], queue: &mpsc::Receiver<Job>) {
        let mut tree = WorkingTree::read(&self.root, exclude, MAX_FIRST_COPIES_BYTES, self.ledger.clone());
        _ = self.is_read.set(());
        // On a thread of its own, so that the first step does not wait for it.
        _ = std::thread::Builder::new().spawn(|| {
            infer::compile_patterns();
            pack::family_of("");
        });
        self.ledger.record(format_args!("{MODULE}: read {} files of {}", tree.len(), self.root.display()));
        for job in queue {
            if catch_unwind(AssertUnwindSafe(|| job(self, &mut tree))).is_err() {
                self.ledger.fault(format_args!("{MODULE}: judging a change in {} panicked", self.root.display()));
            }
        }
    }

    fn live_journals(&self) -> Vec<Arc<Journal>> {
        let mut journals = self.journals.lock();
        journals.retain(|journal| journal.strong_count() > 0);
        journals.iter().filter_map(Weak::upgrade).collect()
    }

    fn record(&self, differences: &[Difference]) {
        self.live_journals().iter().for_each(|journal| journal.record(differences));
    }

    fn update(&self, journal: &Journal, tree: &mut WorkingTree) {
        let named = {
            let mut entries = journal.entries();
            entries.is_queued = false;
            std::mem::take(&mut entries.named)
        };
        self.record(&tree.update(&named));
        let snapshots = {
            let mut entries = journal.entries();
            entries.has_baseline = true;
            std::mem::take(&mut entries.snapshots)
        };
        // The first reading may have come to these files only after their edit.
        for (path, before) in snapshots.into_iter().filter(|(path, _)| tree.stamp(path).is_some()) {
            let after = files::read(&self.root, &path).map(|(_, bytes)| bytes);
            let mut entries = journal.entries();
            if entries.change.get(&path).is_none() && before != after {
                entries.record(&path, before, after);
            }
        }
    }

    fn judge(&self, journal: &Journal, tree: &WorkingTree, settings: &Settings, deadline: Instant) {
        let (change, edited, judged) = {
            let mut entries = journal.entries();
            if entries.recent.is_empty() && entries.change.is_empty() {
                return;
            }
            (entries.change.clone(), std::mem::take(&mut entries.recent), entries.judged.clone())
        };
        // Only a step that changed something waits for the history.
        let patience = if edited.is_empty() { Instant::now() } else { deadline - WEIGHING_TIME };
        let history = self.history.get(patience);
        let state = (tree.version, history.as_ref().map(|history| history.head.clone()));
        if edited.is_empty() && judged.as_ref() == Some(&state) {
            return;
        }
        let unread = History::default();
        let evidence = Evidence {
            history: history.as_deref().unwrap_or(&unread),
            index: &tree.index,
            paths: &tree.index.paths,
            read: &|path| files::text(&self.root, path),
        };
        let Findings { facts, mut guess } =
            evidence.judge(&Texts::of(&change, |path| !settings.excludes(path)), settings);
        if journal.entries().is_too_large {
            guess = Proposal::silent(Abstention::TooLarge);
        } else if change.is_empty() {
            guess = Proposal::silent(Abstention::NoCompanions);
        } else if history.is_none()
            && matches!(guess.abstention, Some(Abstention::NoCompanions | Abstention::LowConfidence))
        {
            guess.abstention = Some(Abstention::NotReady);
        }
        guess.family = pack::family_of(&guess.edited);
        let checked = facts.into_iter().map(|fact| CheckedFact {
            stamps: [&fact.path, &fact.cause].map(|path| (path.clone(), tree.stamp(path))),
            fact,
        });

        let history_has_come = judged.is_some_and(|(_, head)| head.is_none()) && history.is_some();
        let mut entries = journal.entries();
        entries.facts = checked.collect();
        entries.judged = Some(state);
        if !edited.is_empty() || history_has_come {
            let unheard = entries.news.take().into_iter().flat_map(|news| news.edited);
            entries.news = Some(News { edited: unheard.chain(edited).collect(), guess });
        }
    }

    fn refresh_history(self: &Arc<Self>) {
        let this = self.clone();
        self.history.refresh(move |history| {
            let fault = this.read_history(history).err().map(|error| format!("{error:#}")).unwrap_or_default();
            let earlier = std::mem::replace(&mut *this.last_fault.lock(), fault.clone());
            if !fault.is_empty() && fault != earlier {
                this.ledger
                    .fault(format_args!("{MODULE}: the history of {} is left out: {fault}", this.root.display()));
            }
        });
    }

    fn read_history(&self, history: &RwLock<History>) -> Result<()> {
        let git = Git(self.root.clone());
        let head = if self.root.join(".git").exists() { git.head()? } else { None };
        let known = history.read().head.clone();
        let Some(head) = head.filter(|head| *head != known) else { return Ok(()) };
        if !known.is_empty() && history.read().len() < 2 * MAX_COMMITS && git.is_ancestor(&known, &head) {
            let commits = git.log(&format!("{known}..{head}"), MAX_COMMITS)?;
            let mut history = history.write();
            commits.iter().for_each(|commit| history.apply(commit));
            history.head = head;
        } else {
            let fresh = History::read(&git)?;
            let count = fresh.len();
            // Dropped after the lock is, since that takes a while.
            let _old = std::mem::replace(&mut *history.write(), fresh);
            self.ledger.record(format_args!("{MODULE}: read {count} commits of {}", self.root.display()));
        }
        Ok(())
    }
}
