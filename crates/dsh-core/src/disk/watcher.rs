//! Says which paths of a working tree may have changed, so that a look need not go through every file.
//!
//! That takes proof that no event is still on its way. Only inotify gives one without a write to the tree, since all its
//! watches share one queue. So there is no watcher on other systems.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use anyhow::Result;
use notify::event::ModifyKind;
use notify::{Config, Event, EventKind, EventKindMask, RecommendedWatcher, RecursiveMode, Watcher as _};
use parking_lot::{Condvar, Mutex};

const MARKER_PREFIX: &str = "dsh-marker-";
const MAX_PATHS: usize = 20_000;
const MAX_DELAY: Duration = Duration::from_millis(500);

/// Each folder is watched by itself, which leaves out the ignored ones.
pub struct Watcher {
    watcher: RecommendedWatcher,
    inbox: Arc<Inbox>,
}

#[derive(Default)]
struct Inbox {
    reports: Mutex<Reports>,
    has_marker: Condvar,
}

#[derive(Default)]
struct Reports {
    paths: BTreeMap<PathBuf, Report>,
    are_incomplete: bool,
    /// The file whose event is waited for.
    marker: Option<PathBuf>,
}

#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Report {
    #[default]
    Modified,
    /// Created, removed or renamed. For a folder, all below it may be different.
    Replaced,
}

impl Watcher {
    /// `None` on a system where no watcher can be relied on.
    pub fn new(root: &Path) -> Result<Option<Self>> {
        if !cfg!(target_os = "linux") {
            return Ok(None);
        }
        let inbox = Arc::new(Inbox::default());
        let receiver = inbox.clone();
        let config = Config::default().with_event_kinds(EventKindMask::CORE).with_follow_symlinks(false);
        let mut watcher = RecommendedWatcher::new(move |event| receiver.receive(event), config)?;
        watcher.watch(root, RecursiveMode::NonRecursive)?;
        Ok(Some(Self { watcher, inbox }))
    }

    pub fn add_folder(&mut self, folder: &Path) -> Result<()> {
        match self.watcher.watch(folder, RecursiveMode::NonRecursive) {
            // A folder that is gone, or that we may not read, has no files for us.
            Err(_) if folder.read_dir().is_err() => Ok(()),
            outcome => Ok(outcome?),
        }
    }

    /// What has been reported since the last call, up to this moment. `None` if anything may have changed.
    pub fn take(&mut self) -> Result<Option<BTreeMap<PathBuf, Report>>> {
        // Events come in order, so once a write to this file is reported, all earlier changes have been.
        let mut marker = tempfile::Builder::new().prefix(MARKER_PREFIX).tempfile()?;
        self.inbox.reports.lock().marker = Some(marker.path().to_owned());
        self.watcher.watch(marker.path(), RecursiveMode::NonRecursive)?;
        std::io::Write::write_all(&mut marker, b".")?;

        let mut reports = self.inbox.reports.lock();
        let is_behind = |reports: &mut Reports| reports.marker.is_some() && !reports.are_incomplete;
        let is_late = self.inbox.has_marker.wait_while_for(&mut reports, is_behind, MAX_DELAY).timed_out();
        let Reports { paths, are_incomplete, .. } = std::mem::take(&mut *reports);
        drop(reports);
        _ = self.watcher.unwatch(marker.path());
        Ok((!is_late && !are_incomplete).then_some(paths))
    }
}

impl Inbox {
    fn receive(&self, event: notify::Result<Event>) {
        let mut reports = self.reports.lock();
        let Some(event) = event.ok().filter(|event| !event.need_rescan() && reports.paths.len() < MAX_PATHS) else {
            reports.are_incomplete = true;
            self.has_marker.notify_all();
            return;
        };
        let report = match event.kind {
            EventKind::Modify(ModifyKind::Name(_)) => Report::Replaced,
            EventKind::Modify(_) => Report::Modified,
            _ => Report::Replaced,
        };
        for path in event.paths {
            if reports.marker.as_ref() == Some(&path) {
                reports.marker = None;
                self.has_marker.notify_all();
            } else {
                let known = reports.paths.entry(path).or_default();
                *known = report.max(*known);
            }
        }
    }
}
