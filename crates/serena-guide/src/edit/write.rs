//! Writes an edit that is ready in memory. A file is replaced only while it has the bytes that the edit was made from.
//!
//! All of it blocks.

use std::fmt::{self, Display};
use std::fs::{self, File, TryLockError};
use std::io::{self, ErrorKind, Write};
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use tempfile::TempPath;

/// How a new text is named while it waits beside its file.
const STAGED_PREFIX: &str = ".dsh-edit-";
/// Another engine holds the project's lock for milliseconds, unless it is frozen.
const LOCK_PATIENCE: Duration = Duration::from_secs(10);

/// One file of an edit.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Rewrite {
    /// Its real path.
    pub path: PathBuf,
    pub before: String,
    pub after: String,
}

#[derive(Debug)]
pub(super) enum Cause {
    /// Someone else has saved or removed the file.
    Changed,
    /// It was saved twice within our write. It has the first save, and the second is in this file.
    SavedTwice(PathBuf),
    Io(io::Error),
}

#[derive(Debug)]
pub(super) struct Failure {
    pub file: PathBuf,
    pub cause: Cause,
    /// The files that were written, and could not be taken back since someone else has changed them too.
    pub left: Vec<PathBuf>,
}

/// Writes every file or, as far as others let it, none.
pub(super) fn all(rewrites: &[Rewrite]) -> Result<(), Failure> {
    let untouched = |rewrite: &Rewrite, cause| Failure { file: rewrite.path.clone(), cause, left: Vec::new() };
    // Whatever is slow or likely to fail comes before the first file changes.
    let mut staged = Vec::new();
    for rewrite in rewrites {
        staged.push(stage(&rewrite.path, rewrite.after.as_bytes()).map_err(|cause| untouched(rewrite, cause))?);
    }
    for rewrite in rewrites {
        expect(&rewrite.path, rewrite.before.as_bytes()).map_err(|cause| untouched(rewrite, cause))?;
    }
    for (done, (rewrite, new)) in rewrites.iter().zip(staged).enumerate() {
        if let Err(cause) = swap(&rewrite.path, rewrite.before.as_bytes(), new, rewrite.after.as_bytes()) {
            return Err(Failure { file: rewrite.path.clone(), cause, left: take_back(&rewrites[..done]) });
        }
    }
    Ok(())
}

/// Gives the files that no longer had our bytes.
fn take_back(written: &[Rewrite]) -> Vec<PathBuf> {
    let mut left = Vec::new();
    for Rewrite { path, before, after } in written {
        match one(path, after.as_bytes(), before.as_bytes()) {
            Ok(()) => {}
            Err(Cause::SavedTwice(copy)) => left.extend([path.clone(), copy]),
            Err(_) => left.push(path.clone()),
        }
    }
    left
}

/// Replaces a file in one step, if it has the `expected` bytes. Its mode stays.
pub(super) fn one(path: &Path, expected: &[u8], bytes: &[u8]) -> Result<(), Cause> {
    swap(path, expected, stage(path, bytes)?, bytes)
}

/// Keeps other engines from writing in the project until it is dropped, so that two renames do not meet half-way.
/// Nothing is lost without it, where a folder cannot be locked.
pub(super) fn lock(root: &Path) -> Option<File> {
    // Windows locks only files, and each user has a temporary folder of their own there.
    let stand_in =
        || std::env::temp_dir().join(format!("dsh-edit-{}.lock", crate::short_hash(&root.to_string_lossy())));
    let folder = if cfg!(windows) { File::create(stand_in()) } else { File::open(root) }.ok()?;
    let began = Instant::now();
    while matches!(folder.try_lock(), Err(TryLockError::WouldBlock)) && began.elapsed() < LOCK_PATIENCE {
        std::thread::sleep(Duration::from_millis(5));
    }
    Some(folder)
}

/// Removes what a killed engine has left in a folder, if its bytes are exactly one of these texts.
pub(super) fn remove_staged(folder: &Path, texts: &[&[u8]]) {
    for entry in fs::read_dir(folder).into_iter().flatten().flatten() {
        let is_staged = entry.file_name().to_string_lossy().starts_with(STAGED_PREFIX);
        if is_staged && fs::read(entry.path()).is_ok_and(|bytes| texts.contains(&bytes.as_slice())) {
            _ = fs::remove_file(entry.path());
        }
    }
}

fn stage(path: &Path, bytes: &[u8]) -> Result<TempPath, Cause> {
    step();
    let permissions = fs::metadata(path)?.permissions();
    let mut file = tempfile::Builder::new().prefix(STAGED_PREFIX).tempfile_in(path.parent().unwrap_or(path))?;
    file.write_all(bytes)?;
    file.as_file().set_permissions(permissions)?;
    file.as_file().sync_data()?;
    Ok(file.into_temp_path())
}

fn expect(path: &Path, bytes: &[u8]) -> Result<(), Cause> {
    step();
    if fs::read(path)? == bytes { Ok(()) } else { Err(Cause::Changed) }
}

/// A save can come between a comparison and a rename. So the two files change places instead, and what has come out
/// is compared again.
fn swap(path: &Path, expected: &[u8], mut staged: TempPath, ours: &[u8]) -> Result<(), Cause> {
    expect(path, expected)?;
    match exchange(&staged, path) {
        Err(error) if matches!(error.kind(), ErrorKind::Unsupported | ErrorKind::InvalidInput) => {
            return staged.persist(path).map_err(|failed| failed.error.into());
        }
        exchanged => exchanged?,
    }
    if expect(&staged, expected).is_ok() {
        return Ok(());
    }
    if exchange(&staged, path).is_ok() && expect(&staged, ours).is_ok() {
        return Err(Cause::Changed);
    }
    staged.disable_cleanup(true);
    Err(Cause::SavedTwice(staged.to_path_buf()))
}

#[cfg(any(target_os = "linux", target_os = "macos"))]
fn exchange(one: &Path, other: &Path) -> io::Result<()> {
    use rustix::fs::{CWD, RenameFlags, renameat_with};
    use rustix::io::Errno;
    step();
    renameat_with(CWD, one, CWD, other, RenameFlags::EXCHANGE)
        .map_err(|error| if error == Errno::NOTSUP { ErrorKind::Unsupported.into() } else { error.into() })
}

#[cfg(not(any(target_os = "linux", target_os = "macos")))]
fn exchange(_: &Path, _: &Path) -> io::Result<()> {
    Err(ErrorKind::Unsupported.into())
}

/// Comes before each use of the disk. Tests have someone else act there.
pub(super) fn step() {
    #[cfg(test)]
    super::tests::meddle();
}

impl From<io::Error> for Cause {
    fn from(error: io::Error) -> Self {
        if error.kind() == ErrorKind::NotFound { Self::Changed } else { Self::Io(error) }
    }
}

impl Display for Cause {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Changed => write!(formatter, "has just been changed by someone else"),
            Self::SavedTwice(copy) => {
                let name = copy.file_name().unwrap_or_default().display();
                write!(formatter, "has just been saved twice by someone else, and one save is now in {name} beside it")
            }
            Self::Io(error) => write!(formatter, "cannot be written: {error}"),
        }
    }
}
