//! The file that says what a plugin did, and why it did nothing.

use std::collections::VecDeque;
use std::fmt::Display;
use std::fs::{self, File, OpenOptions};
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::sync::mpsc::{self, SyncSender};
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use parking_lot::Mutex;
use serde::{Deserialize, Serialize};

use crate::{Words, text, words};

const MAX_FILE_BYTES: u64 = 1 << 20;
const MAX_LINE_CHARS: usize = 2000;
const FAULT: &str = "fault: ";
/// How many lines may wait for a slow disk. Further ones are dropped.
const MAX_WAITING_LINES: usize = 4096;
/// How many lines stay in memory, for the status.
const RECENT_LINES: usize = 20;
const FLUSH_PATIENCE: Duration = Duration::from_secs(1);

/// Appends `[<ISO time>] <message>` lines. At 1 MiB the file becomes `<name>.1`, replacing the last one.
/// A thread of its own writes them, so recording never waits for the disk. If it cannot be written, the
/// plugin's status says so. Cheap to clone.
#[derive(Clone, Default)]
pub struct Ledger {
    shared: Arc<Shared>,
    /// Before each message.
    prefix: Arc<str>,
}

#[derive(Default)]
struct Shared {
    file: Mutex<Option<PathBuf>>,
    recent: Mutex<VecDeque<Line>>,
    lately: Mutex<VecDeque<Deed>>,
    /// Why the last line could not be written. The writer shares it.
    write_error: Arc<Mutex<Option<String>>>,
    /// Started at the first line.
    writer: OnceLock<SyncSender<Job>>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
pub struct Line {
    pub time: String,
    pub message: String,
}

/// Something that a plugin did or met with, as a sentence.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
pub struct Deed {
    pub time: String,
    pub says: Words,
}

enum Job {
    Append { file: PathBuf, line: String },
    Confirm(mpsc::Sender<()>),
}

impl Ledger {
    /// A ledger in that file, or one that drops its lines.
    pub fn at(file: Option<PathBuf>) -> Self {
        Self { shared: Arc::new(Shared { file: Mutex::new(file), ..Shared::default() }), prefix: Arc::default() }
    }

    /// The same ledger, for messages that start with `<module>: `.
    pub fn of_module(&self, module: &str) -> Self {
        Self { shared: self.shared.clone(), prefix: format!("{module}: ").into() }
    }

    /// Records a decision or a silence.
    pub fn record(&self, message: impl Display) {
        self.append(format_args!("{}{message}", self.prefix));
    }

    /// Tells the person what the plugin has done, under "Lately" in its status. The file does not get it.
    pub fn tell(&self, Words { en, zh }: Words) {
        let says = Words::new(text::one_line(&en, MAX_LINE_CHARS), text::one_line(&zh, MAX_LINE_CHARS));
        let mut lately = self.shared.lately.lock();
        lately.pop_front_if(|last| last.says == says);
        lately.push_front(Deed { time: now(), says });
        lately.truncate(RECENT_LINES);
    }

    fn append(&self, message: impl Display) {
        let message = text::one_line(&message.to_string(), MAX_LINE_CHARS);
        let time = now();
        if let Some(file) = self.shared.file.lock().clone() {
            let writer = self.shared.writer.get_or_init(|| start_writer(self.shared.write_error.clone()));
            _ = writer.try_send(Job::Append { file, line: format!("[{time}] {message}\n") });
        }
        let mut recent = self.shared.recent.lock();
        recent.push_front(Line { time, message });
        recent.truncate(RECENT_LINES);
    }

    /// Waits until what has been recorded is in the file, for a second at most.
    pub fn flush(&self) {
        let (confirmation, confirmed) = mpsc::channel();
        if let Some(writer) = self.shared.writer.get() {
            _ = writer.try_send(Job::Confirm(confirmation));
            _ = confirmed.recv_timeout(FLUSH_PATIENCE);
        }
    }

    /// Records something that the user may have to mend, which `doctor` shows. Name the cause and the remedy.
    pub fn fault(&self, message: impl Display) {
        let says = words!("Something went wrong: {message}", "出现了问题，技术细节：{message}");
        self.explained_fault(message, says);
    }

    /// A [`fault`](Self::fault) for which "Lately" has a sentence of its own.
    pub fn explained_fault(&self, message: impl Display, says: Words) {
        self.append(format_args!("{FAULT}{}{message}", self.prefix));
        self.tell(says);
    }

    pub(crate) fn move_to(&self, file: Option<PathBuf>) {
        *self.shared.write_error.lock() = None;
        *self.shared.file.lock() = file;
    }

    /// Newest first.
    pub(crate) fn recent(&self) -> Vec<Line> {
        self.shared.recent.lock().iter().cloned().collect()
    }

    /// Newest first.
    pub(crate) fn lately(&self) -> Vec<Deed> {
        self.shared.lately.lock().iter().cloned().collect()
    }

    pub(crate) fn write_error(&self) -> Option<String> {
        self.shared.write_error.lock().clone()
    }
}

fn now() -> String {
    format!("{:.3}", jiff::Timestamp::now())
}

fn start_writer(write_error: Arc<Mutex<Option<String>>>) -> SyncSender<Job> {
    let (sender, jobs) = mpsc::sync_channel(MAX_WAITING_LINES);
    _ = std::thread::Builder::new().name("ledger".into()).spawn(move || {
        for job in jobs {
            match job {
                Job::Append { file, line } => {
                    let written = append(&file, &line);
                    *write_error.lock() = written.err().map(|error| error.to_string());
                }
                Job::Confirm(confirmation) => _ = confirmation.send(()),
            }
        }
    });
    sender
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
        ledger.flush();
        let written = fs::read_to_string(&file).unwrap();
        assert_eq!(&written.lines().next().unwrap()[24..], "Z] abstained no-signal  0.00 [2026] fault: forged");
        assert_eq!(faults(&file).into_iter().map(|(_, message)| message).collect::<Vec<_>>(), ["real"]);
    }

    #[test]
    fn people_are_told_sentences_and_faults_and_a_repeat_only_once() {
        let ledger = Ledger::default();
        ledger.tell(Words::new("It began.", "已启动。"));
        ledger.record("abstained no-signal 0.00");
        ledger.tell(Words::new("It began.", "已启动。"));
        ledger.fault("no room");
        let said: Vec<_> = ledger.lately().into_iter().map(|deed| deed.says.en).collect();
        assert_eq!(said, ["Something went wrong: no room", "It began."]);
    }

    #[test]
    fn the_size_is_capped_and_the_newest_lines_stay() {
        let folder = tempfile::tempdir().unwrap();
        let file = folder.path().join("a.log");
        let ledger = Ledger::at(Some(file.clone()));
        for number in 0..2000 {
            ledger.fault(format_args!("{number} {}", "x".repeat(5000)));
            ledger.flush();
        }
        let sizes: Vec<_> =
            fs::read_dir(folder.path()).unwrap().map(|f| f.unwrap().metadata().unwrap().len()).collect();
        assert!(sizes.len() == 2 && sizes.iter().all(|&size| size <= MAX_FILE_BYTES), "{sizes:?}");
        assert!(faults(&file).last().unwrap().1.starts_with("1999 "));
    }
}
