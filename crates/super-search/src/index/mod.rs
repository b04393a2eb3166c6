//! The index: a cache of the logs, kept up to date by whoever searches.
//!
//! Each reading of a log adds a stretch to some segment: the whole log, or what it has gained. A stretch says which one
//! it follows, and counts only while that is there. So any file may vanish at any time.

pub mod blocks;
pub mod builder;
pub mod conversation;
pub mod doc;
pub mod exclusions;
pub mod folder;
mod inverter;
mod memory;
mod postings;
mod refresh;
pub mod segment;
pub mod stores;
mod tidy;
pub mod view;
pub mod vocabulary;

use std::io::{self, ErrorKind};
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{Context, Result};
use foldhash::HashSet;
use parking_lot::Mutex;
use rayon::prelude::*;
use rayon::{ThreadPool, ThreadPoolBuilder};
use serde::Serialize;

use crate::log::{Skipped, Source};
use builder::Builder;
use exclusions::Exclusions;
use folder::Folder;
use refresh::Books;
use segment::Segment;
use view::View;

/// Small enough to write again at once when a session is deleted, and to build in little memory.
const SEGMENT_WEIGHT: usize = 8 << 20;
/// Each holds a segment in the making.
const MAX_THREADS: usize = 4;

/// What one refresh did.
#[derive(Clone, Copy, Debug, Default, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Work {
    pub decoded_logs: usize,
    pub decoded_bytes: u64,
    pub removed_logs: usize,
    /// Whether it has left work for a [`Pace::Thorough`] refresh.
    #[serde(skip)]
    pub has_left_chores: bool,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Pace {
    /// Someone waits. Merging segments, and checking the start of a long log that has grown, are left for later.
    Hurried,
    Thorough,
}

/// The index at one moment.
#[derive(Clone, Default)]
pub struct State {
    pub view: Arc<View>,
    /// Goes up whenever `view` changes.
    pub revision: u64,
    pub total: usize,
    /// How many of `total` have yet to be read.
    pub behind: usize,
    /// What could not be opened or listed.
    pub unreadable: Vec<Skipped>,
    /// Why the index is held in memory, if it is.
    pub unsaved: Option<String>,
}

impl State {
    fn change_view(&mut self, change: impl FnOnce(&View) -> View) {
        self.view = change(&self.view).into();
        self.revision += 1;
    }
}

pub struct Index {
    pub source: Box<dyn Source>,
    pub folder: Folder,
    pub segment_weight: usize,
    home: PathBuf,
    state: Mutex<State>,
    /// Locked for the length of a refresh.
    books: Mutex<Books>,
    /// Segments that we are done with, but could not remove yet.
    retired: Mutex<HashSet<u64>>,
    /// Apart from the threads that search, which must not queue behind indexing.
    threads: ThreadPool,
}

impl Index {
    pub fn new(home: &Path, source: Box<dyn Source>) -> Result<Self> {
        Folder::remove_earlier_formats(home);
        memory::keep_large_blocks_apart();
        let cores = std::thread::available_parallelism().map_or(1, usize::from);
        let threads = ThreadPoolBuilder::new().num_threads(cores.min(MAX_THREADS)).build()?;
        Ok(Self {
            folder: Folder::new(home, &source.name(home)),
            source,
            segment_weight: SEGMENT_WEIGHT,
            home: home.to_owned(),
            state: Mutex::default(),
            books: Mutex::default(),
            retired: Mutex::default(),
            threads,
        })
    }

    pub fn state(&self) -> State {
        self.state.lock().clone()
    }

    /// Hides these folders and sessions at once. The next refresh removes their text. Returns whether the list is new.
    pub fn exclude(&self, written: &[String]) -> bool {
        let mut state = self.state.lock();
        let is_new = state.view.exclusions.written != written;
        if is_new {
            state.change_view(|view| {
                let mut view = view.clone();
                view.exclude(Exclusions::new(written).into());
                view
            });
        }
        is_new
    }

    /// Brings the index up to date. Meanwhile [`state`](Self::state) shows how far it is.
    pub fn refresh(&self, pace: Pace) -> Result<Work> {
        let work = catch_unwind(AssertUnwindSafe(|| self.update(pace))).unwrap_or_else(|_| self.check_and_refresh());
        // The update had them mapped, and a command has no later refresh.
        self.remove_retired();
        work
    }

    /// Reads every byte of the index first, and the logs of each damaged segment again.
    pub fn check_and_refresh(&self) -> Result<Work> {
        let segments = self.load().unwrap_or_else(|| self.state().view.segments());
        let damaged = segments.par_iter().filter(|segment| segment.check().is_err());
        damaged.for_each(|segment| self.retire(segment.number));
        self.update(Pace::Thorough)
    }

    /// Gives up every segment, also those of stores that may no longer be in use.
    ///
    /// Windows may keep a file that a running host has mapped. Here that one is ignored. Another store's is reported,
    /// after the rest have gone.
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

    /// The segments that there are now, if other processes have written or removed any.
    fn load(&self) -> Option<Vec<Arc<Segment>>> {
        self.remove_retired();
        let retired = self.retired.lock();
        let mut numbers: HashSet<_> =
            self.folder.numbers().into_iter().filter(|number| !retired.contains(number)).collect();
        drop(retired);
        let mut segments = self.state().view.segments();
        let before = segments.len();
        segments.retain(|segment| {
            segment.path.is_none() || (self.folder.is_sealed(segment.number) && numbers.remove(&segment.number))
        });
        if numbers.is_empty() && segments.len() == before {
            return None;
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
        self.threads.install(|| segments.par_extend(Vec::from_iter(numbers).into_par_iter().filter_map(open)));
        Some(segments)
    }

    /// Writes a segment to the folder or, failing that, to memory.
    fn save(&self, builder: Builder) -> Result<Arc<Segment>> {
        let sections = builder.finish();
        let floor = self.state().view.parts.iter().map(|part| part.segment.number).max().unwrap_or(0);
        let saved = self.folder.add(&sections, floor);
        self.state.lock().unsaved =
            saved.as_ref().err().map(|error| format!("cannot write to {}: {error:#}", self.folder.path().display()));
        Ok(saved.or_else(|_| Segment::in_memory(&sections, folder::number_above(floor)))?.into())
    }

    /// On Windows a file that is mapped may stay, so each later refresh tries again.
    fn retire(&self, number: u64) {
        if self.folder.remove(number).is_err() {
            self.retired.lock().insert(number);
        }
    }

    fn remove_retired(&self) {
        self.retired.lock().retain(|&number| self.folder.remove(number).is_err());
    }
}
