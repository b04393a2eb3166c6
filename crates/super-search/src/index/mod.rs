//! The index: a cache of the logs, kept up to date by whoever searches.
//!
//! Each log lies whole in one segment, with the stamp that its file had. A log that changes is written into a new
//! segment, which shadows the old copy. So no state spans two files, and any of them may vanish at any time.

pub mod builder;
pub mod folder;
mod postings;
pub mod segment;
pub mod stores;
pub mod view;
pub mod vocabulary;

use std::cmp::Reverse;
use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, AtomicUsize, Ordering};
use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use foldhash::{HashMap, HashSet};
use parking_lot::Mutex;
use rayon::prelude::*;
use rayon::{ThreadPool, ThreadPoolBuilder};
use serde::Serialize;

use crate::log::{Entry, Skipped, Source};
use builder::Builder;
use folder::Folder;
use segment::{Log, Segment};

/// Small enough to write again at once when a session is deleted, and to build in little memory.
const SEGMENT_WEIGHT: usize = 8 << 20;
/// More segments than this that are under a quarter full are merged.
const MAX_SMALL_SEGMENTS: usize = 8;
/// Each holds a segment in the making.
const MAX_THREADS: usize = 4;
/// How long a log that could not be read is left alone, unless it changes.
const RETRY_AFTER: Duration = Duration::from_secs(60);

/// What one refresh did.
#[derive(Clone, Copy, Debug, Default, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Work {
    pub decoded_logs: usize,
    pub decoded_bytes: u64,
    pub removed_logs: usize,
}

/// The index at one moment.
#[derive(Clone, Default)]
pub struct State {
    /// In the order of their numbers.
    pub segments: Vec<Arc<Segment>>,
    /// The keys of logs that have been deleted, and are still in a segment.
    pub gone: Arc<HashSet<String>>,
    /// Goes up whenever `segments` or `gone` change.
    pub revision: u64,
    pub total: usize,
    /// How many of `total` have yet to be read.
    pub behind: usize,
    /// What could not be opened or listed.
    pub unreadable: Vec<Skipped>,
    /// Why the index is held in memory, if it is.
    pub unsaved: Option<String>,
}

pub struct Index {
    pub source: Box<dyn Source>,
    pub folder: Folder,
    pub segment_weight: usize,
    home: PathBuf,
    state: Mutex<State>,
    /// Segments that we are done with, but could not remove yet.
    retired: Mutex<HashSet<u64>>,
    /// By key, the logs that could not be read.
    failures: Mutex<HashMap<String, Failure>>,
    /// The revision that needed no tidying.
    tidy_at: AtomicU64,
    /// Apart from the threads that search, which must not queue behind indexing.
    threads: ThreadPool,
}

struct Failure {
    stamp: u64,
    at: Instant,
    reason: String,
}

/// The copy of each log that counts.
pub fn latest(segments: &[Arc<Segment>]) -> HashMap<&str, (&Segment, &Log)> {
    let mut latest = HashMap::default();
    latest.reserve(segments.iter().map(|segment| segment.logs.len()).sum());
    for segment in segments {
        latest.extend(segment.logs.iter().map(|log| (log.key.as_str(), (&**segment, log))));
    }
    latest
}

/// glibc would keep what building the segments took for as long as the host runs.
fn return_free_memory() {
    #[cfg(all(target_os = "linux", target_env = "gnu"))]
    // SAFETY: it takes no pointer, and releases only memory that is not allocated.
    #[allow(unsafe_code)]
    unsafe {
        libc::malloc_trim(0);
    }
}

impl Index {
    pub fn new(home: &Path, source: Box<dyn Source>) -> Result<Self> {
        Folder::remove_earlier_formats(home);
        let cores = std::thread::available_parallelism().map_or(1, usize::from);
        let threads = ThreadPoolBuilder::new().num_threads(cores.min(MAX_THREADS)).build()?;
        Ok(Self {
            folder: Folder::new(home, &source.name(home)),
            source,
            segment_weight: SEGMENT_WEIGHT,
            home: home.to_owned(),
            state: Mutex::default(),
            retired: Mutex::default(),
            failures: Mutex::default(),
            tidy_at: AtomicU64::default(),
            threads,
        })
    }

    pub fn state(&self) -> State {
        self.state.lock().clone()
    }

    /// Brings the index up to date. Meanwhile [`state`](Self::state) shows how far it is.
    pub fn refresh(&self) -> Result<Work> {
        let is_as_left =
            self.tidy_at.load(Ordering::Relaxed) == self.state.lock().revision && self.failures.lock().is_empty();
        if is_as_left && self.source.has_changed() == Some(false) && self.has_every_segment() {
            return Ok(Work::default());
        }
        self.threads.install(|| {
            self.other_folders().for_each(|other| stores::remove_if_abandoned(&other, &self.home));
            self.load();
            let (entries, mut unreadable) = self.source.list()?;
            if entries.is_empty() && stores::is_away(&self.folder, &self.home) {
                self.wait_for_disk();
                return Ok(Work::default());
            }
            let segments = self.state().segments;
            let mut unlisted = latest(&segments);
            let with_copy = entries.iter().map(|entry| (entry, unlisted.remove(entry.key.as_str())));
            let mut stale: Vec<_> =
                with_copy.filter(|(entry, copy)| copy.is_none_or(|(_, log)| log.stamp != entry.stamp)).collect();
            self.failures.lock().retain(|_, failure| failure.at.elapsed() < RETRY_AFTER);
            unreadable.extend(stale.iter().filter_map(|(entry, _)| self.failure(entry)));
            stale.retain(|(entry, _)| self.failure(entry).is_none());
            stale.sort_by_key(|(entry, _)| Reverse(entry.recency));
            let gone: HashSet<_> = unlisted.into_keys().map(str::to_owned).collect();
            let mut work = Work { decoded_logs: stale.len(), decoded_bytes: 0, removed_logs: gone.len() };
            {
                let mut state = self.state.lock();
                state.revision += u64::from(*state.gone != gone);
                state.total = entries.len();
                state.behind = stale.len();
                state.unreadable = unreadable;
                state.gone = gone.into();
            }
            let next = AtomicUsize::new(0);
            let queue = || std::iter::from_fn(|| stale.get(next.fetch_add(1, Ordering::Relaxed)));
            work.decoded_bytes = rayon::broadcast(|_| self.read_logs(queue())).into_iter().sum::<Result<u64>>()?;
            self.tidy()?;
            stores::mark_used(&self.folder, &self.home, self.source.root());
            if work.decoded_bytes > SEGMENT_WEIGHT as u64 {
                return_free_memory();
            }
            Ok(work)
        })
    }

    /// Opens every segment anew, which finds those that were damaged while in use, and reads their logs again.
    pub fn check_and_refresh(&self) -> Result<Work> {
        let mut state = self.state.lock();
        state.segments.clear();
        state.revision += 1;
        drop(state);
        self.refresh()
    }

    /// Gives up every segment, also those of stores that may no longer be in use.
    ///
    /// Windows may keep a file that a running host has mapped. Here that one is ignored, and what is built next
    /// shadows it. Another store's is reported, after the rest have gone.
    pub fn clear(&self) -> Result<()> {
        self.folder.numbers().into_iter().for_each(|number| self.retire(number));
        let mut outcome = Ok(());
        for other in self.other_folders() {
            for number in other.numbers() {
                outcome = outcome.and(other.remove(number));
            }
        }
        outcome.context("the index of another store cannot be deleted; stop the host that uses it")
    }

    fn other_folders(&self) -> impl Iterator<Item = Folder> {
        self.folder.of_every_store().filter(|other| other.path() != self.folder.path())
    }

    /// Keeps the segments for when the logs are back, and meanwhile shows nothing from them: they may have been deleted.
    fn wait_for_disk(&self) {
        stores::remove_if_abandoned(&self.folder, &self.home);
        let mut state = self.state.lock();
        let gone: HashSet<_> = latest(&state.segments).into_keys().map(str::to_owned).collect();
        state.revision += u64::from(*state.gone != gone);
        state.gone = gone.into();
        state.total = 0;
        state.behind = 0;
        let reason = "the folder of logs, or the disk that it was on, is missing".to_owned();
        state.unreadable = vec![Skipped { path: self.source.locate(""), session_id: None, reason }];
    }

    /// Whether the folder holds just the segments that are open, untouched.
    fn has_every_segment(&self) -> bool {
        let mut numbers = self.folder.numbers();
        numbers.sort_unstable();
        let segments = self.state().segments;
        let open = segments.iter().filter(|segment| segment.is_on_disk()).map(|segment| segment.number);
        open.eq(numbers.iter().copied()) && numbers.iter().all(|&number| self.folder.is_sealed(number))
    }

    /// Takes up what other processes have written, and lets go of what they have removed.
    fn load(&self) {
        self.folder.sweep();
        let mut retired = self.retired.lock();
        for number in std::mem::take(&mut *retired) {
            if self.folder.remove(number).is_err() {
                retired.insert(number);
            }
        }
        let mut numbers: HashSet<_> =
            self.folder.numbers().into_iter().filter(|number| !retired.contains(number)).collect();
        drop(retired);
        let mut segments = self.state().segments;
        let before = segments.len();
        segments.retain(|segment| {
            !segment.is_on_disk() || (self.folder.is_sealed(segment.number) && numbers.remove(&segment.number))
        });
        if numbers.is_empty() && segments.len() == before {
            return;
        }
        // The logs of one that does not open count as unread. It may just have been merged away.
        let is_damage = |error: &io::Error| matches!(error.kind(), ErrorKind::InvalidData | ErrorKind::UnexpectedEof);
        let open = |number| {
            let segment = self.folder.open(number);
            if segment.as_ref().is_err_and(is_damage) {
                self.retire(number);
            }
            segment.ok().map(Arc::new)
        };
        segments.par_extend(Vec::from_iter(numbers).into_par_iter().filter_map(open));
        segments.sort_by_key(|segment| segment.number);
        let mut state = self.state.lock();
        state.segments = segments;
        state.revision += 1;
    }

    /// Why the log could not be read a moment ago, if it is still the same.
    fn failure(&self, entry: &Entry) -> Option<Skipped> {
        let reason =
            self.failures.lock().get(&entry.key).filter(|failure| failure.stamp == entry.stamp)?.reason.clone();
        Some(Skipped { path: self.source.locate(&entry.key), session_id: None, reason })
    }

    fn read_logs<'a>(
        &self,
        queue: impl Iterator<Item = &'a (&'a Entry, Option<(&'a Segment, &'a Log)>)>,
    ) -> Result<u64> {
        let mut builder = Builder::default();
        let mut decoded_bytes = 0;
        let publish = |builder: Builder| {
            let logs = builder.len();
            self.publish(builder).map(|()| self.state.lock().behind -= logs)
        };
        for &(entry, copy) in queue {
            match self.source.read(entry, copy.and_then(|(segment, log)| segment.transcript(log).ok())) {
                Ok(reading) => {
                    let lineage = copy.filter(|_| reading.resumed).map_or(entry.stamp, |(_, log)| log.lineage);
                    builder.add(&entry.key, entry.stamp, lineage, reading.transcript);
                    decoded_bytes += reading.decoded_bytes;
                }
                Err(error) => {
                    let reason = format!("it cannot be read: {error:#}");
                    let failure = Failure { stamp: entry.stamp, at: Instant::now(), reason };
                    self.failures.lock().insert(entry.key.clone(), failure);
                    let mut state = self.state.lock();
                    state.unreadable.extend(self.failure(entry));
                    state.behind -= 1;
                }
            }
            if builder.weight >= self.segment_weight {
                publish(std::mem::take(&mut builder))?;
            }
        }
        publish(builder).map(|()| decoded_bytes)
    }

    fn publish(&self, builder: Builder) -> Result<()> {
        if builder.is_empty() {
            return Ok(());
        }
        let sections = builder.finish();
        let highest = |state: &State| state.segments.last().map_or(0, |segment| segment.number);
        let floor = highest(&self.state.lock());
        let saved = self.folder.add(&sections, floor);
        let mut state = self.state.lock();
        state.unsaved =
            saved.as_ref().err().map(|error| format!("cannot write to {}: {error:#}", self.folder.path().display()));
        let segment = saved.or_else(|_| Segment::in_memory(&sections, folder::number_above(highest(&state))))?;
        let place = state.segments.partition_point(|other| other.number < segment.number);
        state.segments.insert(place, segment.into());
        state.revision += 1;
        Ok(())
    }

    /// Writes again the segments that hold removed text, are mostly shadowed, or are too many and too small.
    fn tidy(&self) -> Result<()> {
        let State { segments, gone, revision, .. } = self.state();
        if self.tidy_at.load(Ordering::Relaxed) == revision {
            return Ok(());
        }
        let latest = latest(&segments);
        let counts = |log: &&Log| !gone.contains(&log.key) && std::ptr::eq(latest[log.key.as_str()].1, *log);
        let is_removed = |log: &Log| gone.contains(&log.key) || latest[log.key.as_str()].1.lineage != log.lineage;
        let mut rewritten = Vec::new();
        let mut small = Vec::new();
        for segment in &segments {
            let (current, shadowed): (Vec<_>, Vec<_>) = segment.logs.iter().partition(counts);
            let weight = |logs: &[&Log]| logs.iter().map(|log| segment.weight(log)).sum::<usize>();
            let kept = weight(&current);
            if shadowed.iter().any(|log| is_removed(log)) || weight(&shadowed) > kept {
                rewritten.push((segment, current, kept));
            } else if kept < self.segment_weight / 4 {
                small.push((segment, current, kept));
            }
        }
        if small.len() > MAX_SMALL_SEGMENTS {
            rewritten.append(&mut small);
        }
        let mut groups = Vec::<Vec<_>>::new();
        let mut room = 0;
        for (segment, current, kept) in rewritten {
            match groups.last_mut() {
                Some(group) if kept <= room => group.push((segment, current)),
                _ => {
                    groups.push(vec![(segment, current)]);
                    room = self.segment_weight;
                }
            }
            room = room.saturating_sub(kept);
        }
        groups.par_iter().try_for_each(|group| self.rewrite(group))?;
        self.tidy_at.store(revision, Ordering::Relaxed);
        Ok(())
    }

    fn rewrite(&self, group: &[(&Arc<Segment>, Vec<&Log>)]) -> Result<()> {
        let mut builder = Builder::default();
        for (segment, logs) in group {
            for log in logs {
                builder.add(&log.key, log.stamp, log.lineage, segment.transcript(log)?);
            }
        }
        self.publish(builder)?;
        for &(old, _) in group {
            if old.is_on_disk() {
                self.retire(old.number);
            }
            let mut state = self.state.lock();
            state.segments.retain(|segment| !Arc::ptr_eq(segment, old));
            state.revision += 1;
        }
        Ok(())
    }

    /// Windows refuses to remove a file that is mapped, so each later refresh tries again.
    fn retire(&self, number: u64) {
        if self.folder.remove(number).is_err() {
            self.retired.lock().insert(number);
        }
    }
}
