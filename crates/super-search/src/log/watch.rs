//! Learns from the system which sessions' folders have changed, so that a large history need not be listed again.

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::{Duration, Instant};

use foldhash::HashMap;
use notify::{Config, Event, EventKindMask, RecommendedWatcher, RecursiveMode, Watcher};
use parking_lot::Mutex;

/// A new folder is watched only a moment after it is reported, so a folder counts as changed for this long.
const UNSETTLED: Duration = Duration::from_millis(500);

pub struct Watch {
    _watcher: RecommendedWatcher,
    changes: Arc<Mutex<Changes>>,
}

#[derive(Default)]
struct Changes {
    /// Sessions' folders, and when each last changed.
    folders: HashMap<PathBuf, Instant>,
    /// When something else last changed, such as a workspace's folder, or events were lost.
    anything: Option<Instant>,
    is_broken: bool,
}

impl Watch {
    /// Fails where the system allows too few watches.
    pub fn start(root: &Path, on_change: Box<dyn Fn() + Send>) -> notify::Result<Self> {
        let changes = Arc::<Mutex<Changes>>::default();
        let handler = {
            let root = root.to_owned();
            let changes = changes.clone();
            move |event| {
                changes.lock().note(&root, event);
                on_change();
            }
        };
        // Reading a log must not count as a change.
        let mut watcher = RecommendedWatcher::new(handler, Config::default().with_event_kinds(EventKindMask::CORE))?;
        watcher.watch(root, RecursiveMode::Recursive)?;
        Ok(Self { _watcher: watcher, changes })
    }

    /// Whether it may miss changes from now on.
    pub fn is_broken(&self) -> bool {
        self.changes.lock().is_broken
    }

    pub fn has_changes(&self) -> bool {
        let changes = self.changes.lock();
        changes.anything.is_some() || !changes.folders.is_empty()
    }

    /// The sessions' folders that changed since the last call; `None` if any may have.
    pub fn take_changes(&self) -> Option<Vec<PathBuf>> {
        let mut changes = self.changes.lock();
        let folders = changes.anything.is_none().then(|| changes.folders.keys().cloned().collect());
        changes.folders.retain(|_, changed| changed.elapsed() < UNSETTLED);
        changes.anything.take_if(|changed| changed.elapsed() >= UNSETTLED);
        folders
    }
}

impl Changes {
    fn note(&mut self, root: &Path, event: notify::Result<Event>) {
        let Ok(event) = event else {
            self.is_broken = true;
            return;
        };
        if event.need_rescan() {
            self.anything = Some(Instant::now());
        }
        for path in &event.paths {
            let mut below = path.strip_prefix(root).unwrap_or(Path::new("")).iter();
            match (below.next(), below.next()) {
                (Some(workspace), Some(session)) => {
                    _ = self.folders.insert(root.join(workspace).join(session), Instant::now())
                }
                (Some(_), None) => self.anything = Some(Instant::now()),
                // The root itself was moved or removed.
                (None, _) => self.is_broken = true,
            }
        }
    }
}
