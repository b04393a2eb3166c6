//! Keeps the index up to date in the background.

use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use anyhow::Result;
use dsh_core::{Backoff, Ledger, Words, blocking, words};
use notify::{Config, Event, EventKindMask, RecommendedWatcher, RecursiveMode, Watcher as _};
use tokio::sync::{Notify, watch};
use tokio::time::{Instant, sleep, timeout_at};

use super::{Updater, files};
use crate::qmd::Listed;
use crate::wording;

/// An editor saves in several steps.
const SETTLING: Duration = Duration::from_millis(200);
/// After a piece of work, notes that are being typed wait this many times as long as it took.
const RESTS_A_PIECE: u32 = 2;
const LONGEST_REST: Duration = Duration::from_secs(30);
/// How long after a failure the next try may come, for a person who is watching the status.
const RETRY_WHILE_WATCHED: Duration = Duration::from_secs(20);

#[derive(Default)]
pub struct Watch {
    may_have_changed: Arc<Notify>,
    may_lack_embeddings: Notify,
    is_watched: Notify,
    update_fails: AtomicBool,
    embedding_fails: AtomicBool,
}

impl Watch {
    /// Has the notes compared with the index. Some drives report no changes.
    pub fn look(&self) {
        self.may_have_changed.notify_one();
    }

    /// Cuts the rest after a failure short.
    pub fn retry(&self) {
        self.is_watched.notify_waiters();
    }

    pub fn is_failing(&self) -> bool {
        self.update_fails.load(Ordering::Relaxed) || self.embedding_fails.load(Ordering::Relaxed)
    }

    /// Goes on until it is dropped. A long embedding does not keep a new note from being found by keyword.
    pub async fn run(&self, updater: &Updater, collections: watch::Receiver<Vec<Listed>>, ledger: &Ledger) {
        tokio::join!(self.keep_updating(updater, collections, ledger), self.keep_embedding(updater, ledger));
    }

    async fn keep_updating(&self, updater: &Updater, mut news: watch::Receiver<Vec<Listed>>, ledger: &Ledger) {
        let mut pace = Pace::new(
            words!("new and changed notes are not searchable yet", "新增和修改的笔记暂时还搜不到"),
            &self.update_fails,
            &self.is_watched,
            ledger,
        );
        let mut collections = Vec::new();
        let mut _watcher = None;
        // The collections may be known already.
        news.mark_changed();
        loop {
            tokio::select! {
                () = self.may_have_changed.notified() => sleep(SETTLING).await,
                Ok(()) = news.changed() => {
                    collections = news.borrow_and_update().clone();
                    _watcher = self.watcher(&collections, ledger).await;
                }
            }
            if updater.find_changes(&collections).await.is_none() {
                self.update_fails.store(false, Ordering::Relaxed);
            } else if pace.run(updater.update(&collections)).await.is_some() {
                ledger.record("indexed the changed notes");
                ledger.tell(words!("Indexed the notes that had changed.", "已为有改动的笔记建立索引。"));
            } else {
                self.look();
            }
            if updater.is_embedded().await {
                self.embedding_fails.store(false, Ordering::Relaxed);
            } else {
                self.may_lack_embeddings.notify_one();
            }
        }
    }

    async fn keep_embedding(&self, updater: &Updater, ledger: &Ledger) {
        let mut pace = Pace::new(
            words!("some notes cannot be found by meaning yet", "部分笔记暂时还不能按语义检索"),
            &self.embedding_fails,
            &self.is_watched,
            ledger,
        );
        loop {
            self.may_lack_embeddings.notified().await;
            match pace.run(updater.embed()).await {
                Some(true) => {
                    ledger.record("every note has embeddings");
                    ledger.tell(words!("Every note can now be found by meaning.", "全部笔记都已可按语义检索。"));
                }
                Some(false) => {}
                None => self.may_lack_embeddings.notify_one(),
            }
        }
    }

    async fn watcher(&self, collections: &[Listed], ledger: &Ledger) -> Option<RecommendedWatcher> {
        let folders: Vec<PathBuf> = collections.iter().filter_map(|collection| collection.path.clone()).collect();
        let changed = self.may_have_changed.clone();
        let roots = folders.clone();
        let on_event = move |event: notify::Result<Event>| {
            let matters = |path: &PathBuf| {
                roots.iter().filter_map(|root| path.strip_prefix(root).ok()).any(|name| !files::is_skipped(name))
            };
            if event.map_or(true, |event| event.need_rescan() || event.paths.iter().any(matters)) {
                changed.notify_one();
            }
        };
        let started = blocking(move || {
            // Reading a note must not count as a change.
            let config = Config::default().with_event_kinds(EventKindMask::CORE).with_follow_symlinks(false);
            let mut watcher = RecommendedWatcher::new(on_event, config)?;
            folders.iter().try_for_each(|folder| watcher.watch(folder, RecursiveMode::Recursive)).map(|()| watcher)
        });
        let tell = |error: &notify::Error| ledger.fault(format_args!("changes are noticed only at a search: {error}"));
        started.await.inspect_err(tell).ok()
    }
}

/// The rests between the pieces of one kind of work.
struct Pace<'a> {
    /// What a failure means for the person.
    consequence: Words,
    fails: &'a AtomicBool,
    is_watched: &'a Notify,
    ledger: &'a Ledger,
    failures: Backoff,
    rested: Instant,
}

impl<'a> Pace<'a> {
    fn new(consequence: Words, fails: &'a AtomicBool, is_watched: &'a Notify, ledger: &'a Ledger) -> Self {
        let failures = Backoff::between(Duration::from_secs(5), Duration::from_secs(900));
        Self { consequence, fails, is_watched, ledger, failures, rested: Instant::now() }
    }

    /// The first of a row of failures is in the ledger.
    async fn run<T>(&mut self, work: impl Future<Output = Result<T>>) -> Option<T> {
        let is_asked_for = async {
            sleep(RETRY_WHILE_WATCHED).await;
            self.is_watched.notified().await;
        };
        _ = timeout_at(self.rested, is_asked_for).await;
        let started = Instant::now();
        let outcome = work.await;
        let was_failing = self.fails.swap(outcome.is_err(), Ordering::Relaxed);
        let rest = match &outcome {
            Ok(_) => {
                self.failures.succeed();
                LONGEST_REST.min(started.elapsed() * RESTS_A_PIECE)
            }
            Err(error) => {
                if !was_failing {
                    let says = wording::sentence(self.consequence.clone());
                    self.ledger.explained_fault(format_args!("{}: {error:#}", self.consequence), says);
                }
                self.failures.fail()
            }
        };
        self.rested = Instant::now() + rest;
        outcome.ok()
    }
}
