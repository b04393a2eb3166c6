//! Expands globs to real files, without walking the tree at every edit.

use std::borrow::Cow;
use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, LazyLock};
use std::time::{Duration, Instant, SystemTime};

use dsh_core::paths;
use globset::{GlobBuilder, GlobMatcher};
use parking_lot::Mutex;
use regex::{Captures, Regex};

use crate::files;

pub const GLOB_MARKS: [char; 4] = ['*', '?', '[', '{'];
const MAX_MATCHES: usize = 200;
const MAX_CACHED_LISTINGS: usize = 64;
const MAX_CACHED_PATTERNS: usize = 256;
/// Up to this many folders are checked for changes in the call itself. More are walked again in the background.
const MAX_CHECKED_FOLDERS: usize = 100;
const MIN_WALK_INTERVAL: Duration = Duration::from_secs(2);

#[derive(Clone, Default)]
pub struct Globs(Arc<Mutex<HashMap<Walk, Arc<Listing>>>>);

/// Globs that differ only in a capture share one.
#[derive(Clone, PartialEq, Eq, Hash)]
struct Walk {
    start: PathBuf,
    depth: Option<usize>,
    exclude: Vec<String>,
}

struct Listing {
    /// Paths from the start, in order, each with whether it is a folder.
    entries: Vec<(String, bool)>,
    matches: Mutex<HashMap<String, Vec<String>>>,
    folders: Vec<(PathBuf, Option<SystemTime>)>,
    walked: Instant,
    renewing: AtomicBool,
}

pub fn matcher(pattern: &str) -> Result<GlobMatcher, globset::Error> {
    let glob = GlobBuilder::new(pattern.trim_end_matches('/')).literal_separator(true).empty_alternates(true).build();
    Ok(glob?.compile_matcher())
}

/// Web frameworks name files and folders `[id]`, `[...slug]` or `[[lang]]`. Such brackets are no character class.
pub fn with_literal_routes(glob: &str) -> Cow<'_, str> {
    static ROUTE: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r"(^|/)(\[\[?(?:\.\.\.)?[A-Za-z_]{2}[0-9A-Za-z_=-]*\]\]?)($|[/.])").expect("it is fixed")
    });
    let escape = |found: &Captures| format!("{}{}{}", &found[1], globset::escape(&found[2]), &found[3]);
    if !ROUTE.is_match(glob) {
        return glob.into();
    }
    glob.split('/').map(|part| ROUTE.replace(part, escape)).collect::<Vec<_>>().join("/").into()
}

impl Globs {
    /// The files that match under `base`, as paths from `root`, in order. Ignore files are respected.
    pub fn expand(&self, root: &Path, base: &Path, glob: &str, exclude: &[String]) -> Vec<String> {
        let fixed_end = glob.find(GLOB_MARKS).and_then(|mark| glob[..mark].rfind('/')).map_or(0, |slash| slash + 1);
        let (fixed, pattern) = glob.split_at(fixed_end);
        let start = paths::resolve(base, fixed);
        if !start.starts_with(root) {
            return Vec::new();
        }
        let depth = (!pattern.contains("**")).then(|| pattern.trim_end_matches('/').split('/').count());
        let listing = self.listing(Walk { start: start.clone(), depth, exclude: exclude.into() });
        let found = listing.matching(pattern).into_iter().map(|path| start.join(path));
        found.filter(|path| path.exists()).filter_map(|path| files::relative(root, &path)).collect()
    }

    fn listing(&self, walk: Walk) -> Arc<Listing> {
        let known = self.0.lock().get(&walk).cloned();
        match known {
            Some(known) if known.folders.len() > MAX_CHECKED_FOLDERS => {
                if known.walked.elapsed() > MIN_WALK_INTERVAL && !known.renewing.swap(true, Ordering::Relaxed) {
                    let globs = self.clone();
                    std::thread::spawn(move || globs.renew(walk));
                }
                known
            }
            Some(known) if known.folders.iter().all(|(folder, time)| files::modified(folder) == *time) => known,
            _ => self.renew(walk),
        }
    }

    fn renew(&self, walk: Walk) -> Arc<Listing> {
        let listing = Arc::new(Listing::of(&walk));
        let mut known = self.0.lock();
        if known.len() == MAX_CACHED_LISTINGS {
            known.clear();
        }
        known.insert(walk, listing.clone());
        listing
    }
}

impl Listing {
    fn of(Walk { start, depth, exclude }: &Walk) -> Self {
        let mut folders = vec![(start.clone(), files::modified(start))];
        let mut entries = Vec::new();
        for entry in files::walk(start, exclude, *depth) {
            let is_folder = entry.file_type().is_some_and(|kind| kind.is_dir());
            if is_folder && Some(entry.depth()) != *depth && folders.len() <= MAX_CHECKED_FOLDERS {
                folders.push((entry.path().to_owned(), files::modified(entry.path())));
            }
            entries.extend(files::relative(start, entry.path()).map(|path| (path, is_folder)));
        }
        entries.sort_unstable();
        Self { entries, matches: Mutex::default(), folders, walked: Instant::now(), renewing: false.into() }
    }

    fn matching(&self, pattern: &str) -> Vec<String> {
        let mut known = self.matches.lock();
        if known.len() == MAX_CACHED_PATTERNS {
            known.clear();
        }
        let search = || {
            let Ok(matcher) = matcher(pattern) else { return Vec::new() };
            let of_its_kind = self.entries.iter().filter(|(_, is_folder)| *is_folder == pattern.ends_with('/'));
            of_its_kind.map(|(path, _)| path).filter(|path| matcher.is_match(path)).take(MAX_MATCHES).cloned().collect()
        };
        known.entry(pattern.to_owned()).or_insert_with(search).clone()
    }
}
