//! Expands globs to real files, without walking the tree at every edit.

use std::borrow::Cow;
use std::path::{Path, PathBuf};
use std::sync::{Arc, LazyLock, Once};
use std::time::{Duration, Instant, SystemTime};

use dsh_core::paths;
use globset::{GlobBuilder, GlobMatcher};
use quick_cache::sync::Cache;
use regex::{Captures, Regex};

use crate::files;

pub const GLOB_MARKS: [char; 4] = ['*', '?', '[', '{'];
const MAX_MATCHES: usize = 200;
const MAX_CACHED_LISTINGS: usize = 64;
const MAX_CACHED_PATTERNS: usize = 256;
/// Up to this many folders are checked for changes in the call itself. More are walked again in the background.
const MAX_CHECKED_FOLDERS: usize = 100;
const MIN_WALK_INTERVAL: Duration = Duration::from_secs(2);

#[derive(Clone)]
pub struct Globs {
    listings: Arc<Cache<Walk, Arc<Listing>>>,
}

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
    /// By pattern.
    matches: Cache<String, Vec<String>>,
    /// Each with the time of its last change.
    folders: Vec<(PathBuf, Option<SystemTime>)>,
    walked: Instant,
    renewal: Once,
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

impl Default for Globs {
    fn default() -> Self {
        Self { listings: Arc::new(Cache::new(MAX_CACHED_LISTINGS)) }
    }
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
        let Some(known) = self.listings.get(&walk) else { return self.renew(walk) };
        if known.folders.len() > MAX_CHECKED_FOLDERS {
            self.renew_in_background(walk, &known);
            return known;
        }
        let is_current = known.folders.iter().all(|(folder, time)| files::modified(folder) == *time);
        if is_current { known } else { self.renew(walk) }
    }

    fn renew(&self, walk: Walk) -> Arc<Listing> {
        let listing = Arc::new(Listing::of(&walk));
        self.listings.insert(walk, listing.clone());
        listing
    }

    fn renew_in_background(&self, walk: Walk, old: &Listing) {
        if old.walked.elapsed() > MIN_WALK_INTERVAL {
            let globs = self.clone();
            old.renewal.call_once(|| _ = std::thread::spawn(move || globs.renew(walk)));
        }
    }
}

impl Listing {
    fn of(Walk { start, depth, exclude }: &Walk) -> Self {
        let mut folders = vec![(start.clone(), files::modified(start))];
        let mut entries = Vec::new();
        for entry in files::walk(files::git_root(start).unwrap_or(start), start, exclude, *depth) {
            let is_folder = entry.file_type().is_some_and(|kind| kind.is_dir());
            if is_folder && Some(entry.depth()) != *depth && folders.len() <= MAX_CHECKED_FOLDERS {
                folders.push((entry.path().to_owned(), files::modified(entry.path())));
            }
            entries.extend(files::relative(start, entry.path()).map(|path| (path, is_folder)));
        }
        entries.sort_unstable();
        let matches = Cache::new(MAX_CACHED_PATTERNS);
        Self { entries, matches, folders, walked: Instant::now(), renewal: Once::new() }
    }

    fn matching(&self, pattern: &str) -> Vec<String> {
        let search = || {
            let matcher = matcher(pattern)?;
            let of_its_kind = self.entries.iter().filter(|(_, is_folder)| *is_folder == pattern.ends_with('/'));
            let found = of_its_kind.map(|(path, _)| path).filter(|path| matcher.is_match(path));
            Ok::<_, globset::Error>(found.take(MAX_MATCHES).cloned().collect())
        };
        // `doctor` reports a broken pattern.
        self.matches.get_or_insert_with(pattern, search).unwrap_or_default()
    }
}
