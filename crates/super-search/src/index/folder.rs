//! The index's folder, which several processes share. Its listing is the list of segments.

use std::fs::{self, DirBuilder, File, TryLockError};
use std::io::{self, ErrorKind, Write};
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant, SystemTime, UNIX_EPOCH};

use super::segment::{self, SECTIONS, Segment};

/// Changes with the layout of a segment, and with any rule for what goes into one.
pub const FORMAT: &str = "v3";
const EARLIER_FORMATS: [&str; 2] = ["v1", "v2"];
const FINISHED: &str = "seg";
const UNFINISHED: &str = "tmp";
/// What the mask has learnt from the segment of the same number.
pub const SECRETS: &str = "secrets";
/// The lock is held for a few system calls, so whoever holds it this long is frozen.
const LOCK_PATIENCE: Duration = Duration::from_secs(1);

pub struct Folder(PathBuf);

impl Folder {
    /// The folder for one store of sessions.
    pub fn new(home: &Path, store: &str) -> Self {
        Self(home.join("cache").join("super-search").join(FORMAT).join(store))
    }

    /// Deletes the indexes in earlier formats. They hold text that deleting a session would never reach again.
    pub fn remove_earlier_formats(home: &Path) {
        for format in EARLIER_FORMATS {
            _ = fs::remove_dir_all(home.join("cache").join("super-search").join(format));
        }
    }

    pub fn path(&self) -> &Path {
        &self.0
    }

    /// This folder and its siblings, as far as they exist.
    pub fn of_every_store(&self) -> impl Iterator<Item = Self> {
        self.0.parent().into_iter().flat_map(fs::read_dir).flatten().flatten().map(|entry| Self(entry.path()))
    }

    /// The numbers of the segments. A folder that cannot be listed is an empty cache.
    pub fn numbers(&self) -> Vec<u64> {
        self.files(FINISHED).filter_map(|file| file.file_stem()?.to_str()?.parse().ok()).collect()
    }

    /// Whether the segment has the time that its writer gave it. Whatever writes to a file changes that.
    pub fn is_sealed(&self, number: u64) -> bool {
        fs::metadata(self.file(number)).and_then(|file| file.modified()).is_ok_and(|time| time == seal(number))
    }

    /// One that something has written to is checked at once.
    pub fn open(&self, number: u64) -> io::Result<Segment> {
        let segment = Segment::open(File::open(self.file(number))?, self.file(number), number)?;
        if !self.is_sealed(number) {
            segment.check()?;
            _ = File::options().write(true).open(self.file(number)).and_then(|file| file.set_modified(seal(number)));
        }
        Ok(segment)
    }

    /// Adds a segment whose number is above `floor` and above all in the folder.
    pub fn add(&self, sections: &[Vec<u8>; SECTIONS], floor: u64) -> io::Result<Segment> {
        let lock = self.lock()?;
        let mut draft = tempfile::Builder::new().prefix("").suffix(&format!(".{UNFINISHED}")).tempfile_in(&self.0)?;
        // Tells `sweep` that its writer is alive.
        draft.as_file().lock()?;
        drop(lock);

        // Not synced: what a power cut tears fails its sums, and is read from the logs again.
        segment::write(sections, &mut draft)?;

        let _lock = self.lock()?;
        let number = number_above(self.numbers().into_iter().fold(floor, u64::max));
        _ = draft.as_file().set_modified(seal(number));
        // The draft's lock, which on Windows keeps readers out, ends with its handle.
        drop(draft.persist(self.file(number))?);
        Segment::open(File::open(self.file(number))?, self.file(number), number)
    }

    /// Whether a segment of some size could be added now.
    pub fn has_room(&self) -> bool {
        let probe = || tempfile::tempfile_in(&self.0)?.write_all(&vec![0; 1 << 20]);
        self.lock().is_ok() && probe().is_ok()
    }

    /// Succeeds only if the segment is gone. Some of Windows' disks agree to a removal, and keep the file while it is open.
    pub fn remove(&self, number: u64) -> io::Result<()> {
        _ = fs::remove_file(self.file(number).with_extension(SECRETS));
        let removed = fs::remove_file(self.file(number));
        match self.file(number).try_exists() {
            Ok(false) => Ok(()),
            _ => removed.and(Err(ErrorKind::ResourceBusy.into())),
        }
    }

    /// Removes what killed writers have left, and what has outlived its segment.
    pub fn sweep(&self) {
        for orphan in self.files(SECRETS).filter(|file| !file.with_extension(FINISHED).exists()) {
            _ = fs::remove_file(orphan);
        }
        for draft in self.files(UNFINISHED) {
            if let Ok(_lock) = self.lock()
                && File::open(&draft).is_ok_and(|file| file.try_lock().is_ok())
            {
                _ = fs::remove_file(draft);
            }
        }
    }

    /// Creates the folder if need be, and takes the writers' lock until the file is dropped.
    pub fn lock(&self) -> io::Result<File> {
        let mut private = DirBuilder::new();
        let mut options = File::options();
        #[cfg(unix)]
        {
            use std::os::unix::fs::{DirBuilderExt, OpenOptionsExt};
            private.mode(0o700);
            options.mode(0o600);
        }
        private.recursive(true).create(&self.0)?;
        let file = options.create(true).write(true).truncate(false).open(self.0.join("lock"))?;
        let started = Instant::now();
        loop {
            match file.try_lock() {
                Ok(()) => return Ok(file),
                Err(TryLockError::WouldBlock) if started.elapsed() < LOCK_PATIENCE => {
                    std::thread::sleep(Duration::from_millis(1))
                }
                Err(error) => return Err(error.into()),
            }
        }
    }

    fn file(&self, number: u64) -> PathBuf {
        self.0.join(format!("{number}.{FINISHED}"))
    }

    fn files(&self, extension: &str) -> impl Iterator<Item = PathBuf> {
        let paths = fs::read_dir(&self.0).into_iter().flatten().flatten().map(|entry| entry.path());
        paths.filter(move |path| path.extension().is_some_and(|found| found == extension))
    }
}

/// A little before the segment was made, in the even seconds that every file system can store.
fn seal(number: u64) -> SystemTime {
    UNIX_EPOCH + Duration::from_secs((number / 2_000_000).saturating_sub(1) * 2)
}

/// Taken from the clock, so that a number is not used again after the folder was deleted under a running host.
pub fn number_above(floor: u64) -> u64 {
    let now = SystemTime::now().duration_since(UNIX_EPOCH).unwrap_or_default().as_micros() as u64;
    now.max(floor.saturating_add(1))
}
