//! Sessions as JSONL logs: `<root>/<workspace>/<session>/session[.vN].jsonl[.zstd]`.

use std::cell::RefCell;
use std::fs::{self, DirEntry, File, Metadata};
use std::io::{self, ErrorKind, Read, Seek};
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::UNIX_EPOCH;

use anyhow::{Context, Result};
use parking_lot::Mutex;
use rayon::iter::Either::{Left, Right};
use rayon::prelude::*;
use xxhash_rust::xxh3::xxh3_64;

use super::frames::{self, Decoder, Input, Sink};
use super::rows::Extractor;
use super::watch::Watch;
use super::{Earlier, Entry, Reading, Skipped, Source, Summary};

/// A host that stores sessions here leaves the JSONL logs behind, stale.
pub const SQLITE_STORE: &str = ".segments/sessions.sqlite";
const MAX_REASONS: usize = 3;
/// Checking the start of a shorter log takes no time worth saving.
const MIN_TRUSTED: u64 = 256 << 10;

thread_local! {
    static DECODER: RefCell<Decoder> = RefCell::default();
}

/// A folder of logs.
pub struct Files {
    root: PathBuf,
    /// Whether the watch has seen all that happened since the last listing.
    knows_changes: AtomicBool,
    watch: Mutex<Watching>,
}

enum Watching {
    No,
    Yes(Watch),
    /// The system has refused, and is not asked again.
    Refused,
}

impl Files {
    pub fn at(root: &Path) -> Self {
        Self {
            root: dsh_core::paths::real(root),
            knows_changes: AtomicBool::new(false),
            watch: Mutex::new(Watching::No),
        }
    }

    /// Whether it surely has no log. This stops at the first.
    pub fn is_empty(&self) -> bool {
        let all = |folder: &Path, test: &dyn Fn(&Path) -> bool| {
            children(folder).is_ok_and(|children| children.iter().all(|child| test(&child.path())))
        };
        all(&self.root, &|workspace| all(workspace, &|session| matches!(self.newest(session), Ok(None))))
    }

    /// The folder's newest generation. The older ones are frozen copies.
    fn newest(&self, folder: &Path) -> io::Result<Option<Entry>> {
        let logs =
            children(folder)?.into_iter().filter_map(|file| Some((generation(file.file_name().to_str()?)?, file)));
        let Some((_, log)) = logs.max_by_key(|(generation, _)| *generation) else { return Ok(None) };
        // Asking through the open folder spares the system a walk along the path, but follows no link.
        // On Windows the folder's own record of a file that is being written lags.
        let metadata =
            if cfg!(windows) || log.file_type()?.is_symlink() { fs::metadata(log.path())? } else { log.metadata()? };
        if !metadata.is_file() {
            return Err(io::Error::other("its log is not a file"));
        }
        let recency = metadata.modified()?.duration_since(UNIX_EPOCH).unwrap_or_default().as_nanos() as u64;
        let path = self.below_root(folder).join(log.file_name()).to_string_lossy().into_owned();
        let stamp = stamp(&metadata, recency, &path);
        Ok(Some(Entry { key: self.key(folder), path, stamp, recency }))
    }

    fn below_root<'a>(&self, path: &'a Path) -> &'a Path {
        path.strip_prefix(&self.root).unwrap_or(path)
    }

    fn key(&self, folder: &Path) -> u64 {
        xxh3_64(self.below_root(folder).as_os_str().as_encoded_bytes())
    }

    /// The sessions' folders that changed since the last call, if the watch can tell.
    fn changed_folders(&self) -> Option<Vec<PathBuf>> {
        match &*self.watch.lock() {
            Watching::Yes(watch) if !watch.is_broken() => watch.take_changes(),
            _ => None,
        }
    }
}

impl Source for Files {
    fn name(&self, home: &Path) -> String {
        // A home that is moved or copied must go on with its index, or the text in that would never be deleted.
        let root = self.root.strip_prefix(dsh_core::paths::real(home)).unwrap_or(&self.root);
        format!("{:016x}", xxh3_64(root.as_os_str().as_encoded_bytes()))
    }

    fn root(&self) -> Option<&Path> {
        Some(&self.root)
    }

    fn list(&self) -> Result<(Vec<Entry>, Vec<Skipped>)> {
        self.forget_listing();
        self.changed_folders();
        let workspaces = children(&self.root).with_context(|| format!("cannot list {}", self.root.display()))?;
        let skip = |path: &Path, reason: String| Skipped { path: path.display().to_string(), session_id: None, reason };
        let unreadable = |path: &Path, error: io::Error| skip(path, format!("it cannot be read: {error}"));
        let in_session = |folder: PathBuf| self.newest(&folder).map_err(|error| unreadable(&folder, error)).transpose();
        let in_workspace = |workspace: PathBuf| match children(&workspace) {
            Ok(sessions) => sessions.par_iter().map(DirEntry::path).filter_map(in_session).collect(),
            Err(error) => vec![Err(unreadable(&workspace, error))],
        };
        let found = workspaces.par_iter().map(DirEntry::path).flat_map_iter(in_workspace);
        let (entries, mut skipped): (Vec<_>, Vec<_>) = found.partition_map(|found| found.map_or_else(Right, Left));
        skipped.sort_by(|one, other| one.path.cmp(&other.path));
        if self.root.join(SQLITE_STORE).exists() {
            let reason = "only the host can read sessions in SQLite, so search from there".to_owned();
            skipped.push(skip(&self.root.join(SQLITE_STORE), reason));
        }
        self.knows_changes.store(true, Ordering::Relaxed);
        Ok((entries, skipped))
    }

    fn take_changes(&self) -> Option<Vec<(u64, Option<Entry>)>> {
        let folders = self.changed_folders().filter(|_| self.knows_changes.load(Ordering::Relaxed))?;
        folders.iter().map(|folder| Some((self.key(folder), self.newest(folder).ok()?))).collect()
    }

    fn watch(&self, on_change: Box<dyn Fn() + Send>) -> bool {
        if matches!(*self.watch.lock(), Watching::Refused) {
            return false;
        }
        let watching = Watch::start(&self.root, on_change).map_or(Watching::Refused, Watching::Yes);
        let has_started = matches!(watching, Watching::Yes(_));
        self.forget_listing();
        *self.watch.lock() = watching;
        has_started
    }

    fn has_changed(&self) -> Option<bool> {
        match &*self.watch.lock() {
            Watching::Yes(watch) if !watch.is_broken() => {
                Some(watch.has_changes() || !self.knows_changes.load(Ordering::Relaxed))
            }
            _ => None,
        }
    }

    fn forget_listing(&self) {
        self.knows_changes.store(false, Ordering::Relaxed);
    }

    fn read(&self, entry: &Entry, earlier: Option<Earlier>) -> Result<Reading> {
        Ok(read(&File::open(self.root.join(&entry.path))?, entry.path.ends_with(".zstd"), earlier)?)
    }

    fn locate(&self, path: &str) -> String {
        self.root.join(path).display().to_string()
    }
}

/// What a folder holds. A stray file, or a folder that has just gone, holds nothing.
fn children(folder: &Path) -> io::Result<Vec<DirEntry>> {
    match fs::read_dir(folder) {
        Err(error) if matches!(error.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory) => Ok(Vec::new()),
        listing => listing?.collect(),
    }
}

/// The generation in a log's name, and whether it is compressed. Only the host's exact spelling counts.
fn generation(name: &str) -> Option<(u32, bool)> {
    let plain = name.strip_suffix(".zstd");
    let version = match plain.unwrap_or(name).strip_prefix("session")?.strip_suffix(".jsonl")? {
        "" => 0,
        version => version.strip_prefix(".v").filter(|digits| !digits.starts_with(['0', '+']))?.parse().ok()?,
    };
    Some((version, plain.is_some()))
}

fn stamp(metadata: &Metadata, modified: u64, path: &str) -> u64 {
    #[cfg(unix)]
    let identity = {
        use std::os::unix::fs::MetadataExt;
        [metadata.ino(), metadata.ctime() as u64, metadata.ctime_nsec() as u64]
    };
    #[cfg(not(unix))]
    let identity = [0; 3];
    xxh3_64(bytemuck::cast_slice(&[identity, [metadata.len(), modified, xxh3_64(path.as_bytes())]]))
}

/// Reads a log, or only what has been added to it since `earlier`.
pub fn read(mut file: impl Read + Seek, compressed: bool, earlier: Option<Earlier>) -> io::Result<Reading> {
    let mut input = Input::new(&mut file);
    let mut rows = Rows::default();
    let mut has_trusted = false;
    if let Some(Earlier { summary, may_trust }) = earlier
        && let Some(checkpoint) = summary.checkpoint
    {
        has_trusted = may_trust && checkpoint.offset >= MIN_TRUSTED && input.skip_to(checkpoint)?;
        if has_trusted || input.resume(checkpoint)? {
            rows.extractor = Some(Extractor::resume(summary.clone()));
        }
    }
    let start = input.offset();
    let resumed = rows.extractor.is_some();
    let checkpoint = match compressed {
        true => DECODER.with_borrow_mut(|decoder| decoder.read(&mut input, &mut rows))?,
        false => frames::read_plain(&mut input, &mut rows)?,
    };
    let decoded_bytes = input.offset().saturating_sub(start);
    let mut transcript = rows.extractor.map(Extractor::finish).unwrap_or_default();
    let Summary { id, problem, .. } = &mut transcript.summary;
    let is_settled = !rows.unsettled && problem.is_none() && !id.is_empty();
    rows.reasons.extend(problem.take());
    *problem = (!rows.reasons.is_empty()).then(|| rows.reasons.join("; "));
    transcript.summary.checkpoint = checkpoint.filter(|_| is_settled);
    // A log that was written anew does not go on at the checkpoint.
    if has_trusted && transcript.summary.problem.is_some() {
        file.rewind()?;
        return read(file, compressed, earlier.map(|earlier| Earlier { may_trust: false, ..earlier }));
    }
    // The end of a fork's copy has only now come to light, which changes who wrote the prompts before it.
    if resumed && earlier.is_some_and(|earlier| earlier.summary.inherited != transcript.summary.inherited) {
        file.rewind()?;
        return read(file, compressed, None);
    }
    Ok(Reading { transcript, resumed, has_trusted, decoded_bytes })
}

#[derive(Default)]
struct Rows {
    extractor: Option<Extractor>,
    reasons: Vec<String>,
    /// Whether going on from the checkpoint could give another result than starting over.
    unsettled: bool,
}

impl Sink for Rows {
    fn line(&mut self, line: &[u8], ended: bool) -> bool {
        let line = line.strip_prefix("\u{feff}".as_bytes()).unwrap_or(line).trim_ascii();
        if line.is_empty() {
            return true;
        }
        if !ended && serde_json::from_slice::<serde::de::IgnoredAny>(line).is_err() {
            self.damage("its last line is cut short, or is not JSON".to_owned());
            return true;
        }
        self.unsettled |= !ended;
        let Some(extractor) = &mut self.extractor else {
            match Extractor::new(&serde_json::from_slice(line).unwrap_or_default()) {
                Ok(extractor) => self.extractor = Some(extractor),
                Err(error) => self.damage(error.to_string()),
            }
            return self.extractor.is_some();
        };
        if let Err(error) = extractor.line(line) {
            let row = extractor.summary().next_seq;
            extractor.skip_row();
            self.unsettled = true;
            // serde's own message may quote the row, which may be tool output.
            let fault = if error.is_data() { "has an unknown shape" } else { "is not JSON" };
            self.damage(format!("the row near seq {row} {fault}"));
        }
        true
    }

    fn damage(&mut self, reason: String) {
        // The last is always kept, since it may say that the rest was given up.
        let gap = if self.reasons.len() > MAX_REASONS { "and more; " } else { "" };
        self.reasons.truncate(MAX_REASONS);
        self.reasons.push(format!("{gap}{reason}"));
    }
}
