//! Expands globs to real files, without walking the tree at every edit.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant, SystemTime};

use dsh_core::paths;
use globset::GlobBuilder;
use parking_lot::Mutex;

use crate::files;

pub const GLOB_MARKS: [char; 4] = ['*', '?', '[', '{'];
const MAX_MATCHES: usize = 200;
const MAX_CACHED: usize = 256;
/// Up to this many folders are checked for changes in the call itself. More are walked again in the background.
const MAX_CHECKED_FOLDERS: usize = 100;
const MIN_WALK_INTERVAL: Duration = Duration::from_secs(2);

#[derive(Clone, Default)]
pub struct Globs(Arc<Mutex<HashMap<Query, Arc<Expansion>>>>);

#[derive(Clone, PartialEq, Eq, Hash)]
struct Query {
    root: PathBuf,
    base: PathBuf,
    glob: String,
    exclude: Vec<String>,
}

struct Expansion {
    matches: Vec<String>,
    folders: Vec<(PathBuf, Option<SystemTime>)>,
    walked: Instant,
    renewing: AtomicBool,
}

impl Globs {
    /// The files that match under `base`, as paths from `root`, in order. Ignore files are respected.
    pub fn expand(&self, root: &Path, base: &Path, glob: &str, exclude: &[String]) -> Vec<String> {
        let query = Query { root: root.into(), base: base.into(), glob: glob.into(), exclude: exclude.into() };
        let known = self.0.lock().get(&query).cloned();
        match known {
            Some(known) if known.folders.len() > MAX_CHECKED_FOLDERS => {
                if known.walked.elapsed() > MIN_WALK_INTERVAL && !known.renewing.swap(true, Ordering::Relaxed) {
                    let globs = self.clone();
                    std::thread::spawn(move || globs.renew(query));
                }
                known.matches.iter().filter(|path| root.join(path).exists()).cloned().collect()
            }
            Some(known) if known.folders.iter().all(|(folder, time)| files::modified(folder) == *time) => {
                known.matches.clone()
            }
            _ => self.renew(query),
        }
    }

    fn renew(&self, query: Query) -> Vec<String> {
        let expansion = query.walk();
        let matches = expansion.matches.clone();
        let mut known = self.0.lock();
        if known.len() == MAX_CACHED {
            known.clear();
        }
        known.insert(query, expansion.into());
        matches
    }
}

impl Query {
    fn walk(&self) -> Expansion {
        let fixed_end =
            self.glob.find(GLOB_MARKS).and_then(|mark| self.glob[..mark].rfind('/')).map_or(0, |slash| slash + 1);
        let (fixed, pattern) = self.glob.split_at(fixed_end);
        let start = paths::resolve(&self.base, fixed);
        let mut folders = vec![(start.clone(), files::modified(&start))];
        let mut matches = Vec::new();
        let glob =
            GlobBuilder::new(pattern.trim_end_matches('/')).literal_separator(true).empty_alternates(true).build();
        if let (Ok(glob), true) = (glob, start.starts_with(&self.root)) {
            let matcher = glob.compile_matcher();
            let depth = (!pattern.contains("**")).then(|| pattern.trim_end_matches('/').split('/').count());
            for entry in files::walk(&start, &self.exclude, depth) {
                let is_folder = entry.file_type().is_some_and(|kind| kind.is_dir());
                if is_folder && Some(entry.depth()) != depth {
                    folders.push((entry.path().to_owned(), files::modified(entry.path())));
                }
                if is_folder == pattern.ends_with('/')
                    && entry.path().strip_prefix(&start).is_ok_and(|path| matcher.is_match(path))
                {
                    matches.extend(files::relative(&self.root, entry.path()));
                }
            }
        }
        matches.sort();
        matches.truncate(MAX_MATCHES);
        folders.truncate(MAX_CHECKED_FOLDERS + 1);
        Expansion { matches, folders, walked: Instant::now(), renewing: false.into() }
    }
}
