//! Says which paths of a working tree may have changed, so that a step need not look at every file.

use std::collections::BTreeMap;
use std::fs::File;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use anyhow::Result;
use dsh_core::paths;
use notify::event::ModifyKind;
use notify::{Config, Event, EventKind, EventKindMask, RecommendedWatcher, RecursiveMode, Watcher as _};
use parking_lot::{Condvar, Mutex};
use tempfile::TempDir;

/// On Linux each folder is watched by itself, which leaves out the ignored ones. Elsewhere one watch serves a tree.
const WATCHES_EACH_FOLDER: bool = cfg!(target_os = "linux");
const MAX_PATHS: usize = 20_000;
const MAX_DELAY: Duration = Duration::from_millis(500);

pub struct Watcher {
    watcher: RecommendedWatcher,
    inbox: Arc<Inbox>,
    /// A folder of our own. Events come in order, so once a file made here is reported, all earlier changes have been.
    markers: PathBuf,
    last_marker: u64,
    _folder: TempDir,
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
    last_marker: u64,
}

#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Report {
    #[default]
    Modified,
    /// Created, removed or renamed. For a folder, all below it may be different.
    Replaced,
}

impl Watcher {
    pub fn new(root: &Path) -> Result<Self> {
        let folder = TempDir::with_prefix("dsh-edit-suggester-")?;
        let markers = paths::real(folder.path());
        let inbox = Arc::new(Inbox::default());
        let receive = {
            let inbox = inbox.clone();
            let markers = markers.clone();
            move |event| inbox.receive(event, &markers)
        };
        let config = Config::default().with_event_kinds(EventKindMask::CORE).with_follow_symlinks(false);
        let mut watcher = RecommendedWatcher::new(receive, config)?;
        watcher.watch(&markers, RecursiveMode::NonRecursive)?;
        watcher
            .watch(root, if WATCHES_EACH_FOLDER { RecursiveMode::NonRecursive } else { RecursiveMode::Recursive })?;
        Ok(Self { watcher, inbox, markers, last_marker: 0, _folder: folder })
    }

    pub fn add_folder(&mut self, folder: &Path) -> Result<()> {
        if WATCHES_EACH_FOLDER {
            match self.watcher.watch(folder, RecursiveMode::NonRecursive) {
                // A folder that is gone, or that we may not read, has no files for us.
                Err(_) if folder.read_dir().is_err() => {}
                outcome => outcome?,
            }
        }
        Ok(())
    }

    /// What has been reported since the last call, up to this moment. `None` if anything may have changed.
    pub fn take(&mut self) -> Result<Option<BTreeMap<PathBuf, Report>>> {
        self.last_marker += 1;
        let marker = self.markers.join(self.last_marker.to_string());
        File::create(&marker)?;
        let mut reports = self.inbox.reports.lock();
        let is_behind = |reports: &mut Reports| reports.last_marker < self.last_marker && !reports.are_incomplete;
        let is_late = self.inbox.has_marker.wait_while_for(&mut reports, is_behind, MAX_DELAY).timed_out();
        let paths = std::mem::take(&mut reports.paths);
        let are_incomplete = std::mem::take(&mut reports.are_incomplete);
        drop(reports);
        std::fs::remove_file(marker)?;
        Ok((!is_late && !are_incomplete).then_some(paths))
    }
}

impl Inbox {
    fn receive(&self, event: notify::Result<Event>, markers: &Path) {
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
            if let Ok(name) = path.strip_prefix(markers) {
                let number = name.to_string_lossy().parse().unwrap_or(0);
                reports.last_marker = reports.last_marker.max(number);
                self.has_marker.notify_all();
            } else {
                let known = reports.paths.entry(path).or_default();
                *known = report.max(*known);
            }
        }
    }
}
