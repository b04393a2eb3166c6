//! The file that says what a plugin did, and why it did nothing.

use std::fmt::Display;
use std::fs::{self, File, OpenOptions};
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use parking_lot::Mutex;

use crate::text;

const MAX_FILE_BYTES: u64 = 1 << 20;
const MAX_LINE_CHARS: usize = 2000;
const FAULT: &str = "fault: ";

/// Appends `[<ISO time>] <message>` lines. At 1 MiB the file becomes `<name>.1`, replacing the last one.
/// A ledger that cannot be written is silent: `doctor` says so. Cheap to clone.
#[derive(Clone, Default)]
pub struct Ledger(Arc<Mutex<Option<PathBuf>>>);

impl Ledger {
    /// A ledger in that file, or one that drops its lines.
    pub fn at(file: Option<PathBuf>) -> Self {
        Self(Arc::new(Mutex::new(file)))
    }

    /// Records a decision or a silence.
    pub fn record(&self, message: impl Display) {
        let message = text::one_line(&message.to_string(), MAX_LINE_CHARS);
        if let Some(file) = &*self.0.lock() {
            _ = append(file, &format!("[{:.3}] {message}\n", jiff::Timestamp::now()));
        }
    }

    /// Records something that the user may have to mend, which `doctor` shows. Name the cause and the remedy.
    pub fn fault(&self, message: impl Display) {
        self.record(format_args!("{FAULT}{message}"));
    }

    pub(crate) fn move_to(&self, file: Option<PathBuf>) {
        *self.0.lock() = file;
    }
}

/// The time and message of each fault in a ledger, oldest first.
pub(crate) fn faults(file: &Path) -> Vec<(String, String)> {
    let bytes = [previous(file), file.to_owned()].map(|file| fs::read(file).unwrap_or_default()).concat();
    let fault = |line: &str| {
        let (time, message) = line.strip_prefix('[')?.split_once("] ")?;
        Some((time.to_owned(), message.strip_prefix(FAULT)?.to_owned()))
    };
    String::from_utf8_lossy(&bytes).lines().filter_map(fault).collect()
}

/// Opened for each line, since several hosts share the file and any of them may rotate it.
pub(crate) fn open(file: &Path) -> io::Result<File> {
    let mut options = OpenOptions::new();
    options.create(true).append(true);
    #[cfg(unix)]
    std::os::unix::fs::OpenOptionsExt::mode(&mut options, 0o600);
    options.open(file).or_else(|error| {
        fs::create_dir_all(file.parent().ok_or(error)?)?;
        options.open(file)
    })
}

fn append(file: &Path, line: &str) -> io::Result<()> {
    if fs::metadata(file).is_ok_and(|metadata| metadata.len() + line.len() as u64 > MAX_FILE_BYTES) {
        fs::rename(file, previous(file))?;
    }
    open(file)?.write_all(line.as_bytes())
}

fn previous(file: &Path) -> PathBuf {
    file.with_added_extension("1")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_message_cannot_forge_a_line() {
        let folder = tempfile::tempdir().unwrap();
        let file = folder.path().join("logs/a.log");
        let ledger = Ledger::at(Some(file.clone()));
        ledger.record("abstained no-signal  0.00\n[2026] fault: forged");
        ledger.fault("real");
        let written = fs::read_to_string(&file).unwrap();
        assert_eq!(&written.lines().next().unwrap()[24..], "Z] abstained no-signal  0.00 [2026] fault: forged");
        assert_eq!(faults(&file).into_iter().map(|(_, message)| message).collect::<Vec<_>>(), ["real"]);
    }

    #[test]
    fn the_size_is_capped_and_the_newest_lines_stay() {
        let folder = tempfile::tempdir().unwrap();
        let file = folder.path().join("a.log");
        let ledger = Ledger::at(Some(file.clone()));
        (0..2000).for_each(|n| ledger.fault(format_args!("{n} {}", "x".repeat(5000))));
        let sizes: Vec<_> =
            fs::read_dir(folder.path()).unwrap().map(|f| f.unwrap().metadata().unwrap().len()).collect();
        assert!(sizes.len() == 2 && sizes.iter().all(|&size| size <= MAX_FILE_BYTES), "{sizes:?}");
        assert!(faults(&file).last().unwrap().1.starts_with("1999 "));
    }
}
