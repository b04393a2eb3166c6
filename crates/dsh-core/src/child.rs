//! A child process that cannot outlive its handle, nor the engine, however that ends.

use std::collections::VecDeque;
use std::io;
use std::process::{ExitStatus, Stdio};
use std::sync::Arc;
use std::time::Duration;

use parking_lot::Mutex;
use process_wrap::tokio::{ChildWrapper, CommandWrap};
use tokio::io::{AsyncBufReadExt, AsyncRead, AsyncReadExt, BufReader};
use tokio::process::{ChildStdin, ChildStdout, Command};
use tokio::time::timeout;
use tokio_util::task::AbortOnDropHandle;

use crate::{blocking, text};

const KEPT_LINES: usize = 5;
const LINE_CHARS: usize = 300;
/// The rest of a longer line is thrown away.
const LINE_BYTES: u64 = 4096;

/// The variable whose value tells one child, and all that it starts, from every other process.
const MARK_VARIABLE: &str = "STARTED_BY_PLUGIN";

/// A running program. Dropping the handle kills it and all that it has started.
pub struct Child {
    process: Box<dyn ChildWrapper>,
    stderr: Arc<Mutex<LastLines>>,
    draining: AbortOnDropHandle<()>,
    tether: Tether,
}

impl Child {
    /// Starts the program, and returns it with its output and its input.
    ///
    /// Its stderr is always read, since a program hangs once that pipe is full. `keeps` sees each line of it, and says
    /// whether the line may be one of its [last words](Self::last_words).
    pub async fn spawn(
        mut command: Command,
        keeps: impl FnMut(&str) -> bool + Send + 'static,
    ) -> io::Result<(Self, ChildStdout, ChildStdin)> {
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
        let id = uuid::Uuid::new_v4().to_string();
        command.env(MARK_VARIABLE, &id);
        let mark = format!("{MARK_VARIABLE}={id}");
        // Starting a program reads the disk.
        let (mut process, tether) = blocking(move || Tether::spawn(command.into(), &mark)).await?;
        let no_pipe = || io::Error::other("the process has no pipes");
        let input = process.stdin().take().ok_or_else(no_pipe)?;
        let output = process.stdout().take().ok_or_else(no_pipe)?;
        let errors = process.stderr().take().ok_or_else(no_pipe)?;
        let stderr = Arc::default();
        let draining = AbortOnDropHandle::new(tokio::spawn(drain(errors, keeps, Arc::clone(&stderr))));
        Ok((Self { process, stderr, draining, tether }, output, input))
    }

    /// Kills it and what it has started, and returns once they can write no more files.
    pub async fn kill(&mut self) {
        _ = self.process.start_kill();
        self.tether.release().await;
        // On Windows this waits for the whole job.
        _ = self.process.wait().await;
    }

    /// Waits until the program itself has ended. What it has started ends with the handle.
    pub async fn ended(&mut self) -> io::Result<ExitStatus> {
        self.process.inner_mut().wait().await
    }

    /// How it ended, and then its last lines of stderr, for a program that has stopped answering.
    pub async fn last_words(mut self) -> String {
        const PATIENCE: Duration = Duration::from_millis(500);
        let status = match timeout(PATIENCE, self.ended()).await {
            Ok(Ok(status)) => status.to_string(),
            _ => "it no longer answered".to_owned(),
        };
        _ = timeout(PATIENCE, &mut self.draining).await;
        self.kill().await;
        let lines = self.stderr.lock().to_vec();
        [vec![status], lines].concat().join("\n")
    }
}

/// The last five lines of a log that can explain a failure.
#[derive(Default)]
pub struct LastLines(VecDeque<String>);

impl LastLines {
    /// Leaves out a line that is not [telling](is_telling).
    pub fn push(&mut self, line: &str) {
        if !is_telling(line) {
            return;
        }
        if self.0.len() == KEPT_LINES {
            self.0.pop_front();
        }
        self.0.push_back(text::one_line(line, LINE_CHARS));
    }

    /// The lines, oldest first.
    pub fn to_vec(&self) -> Vec<String> {
        self.0.iter().cloned().collect()
    }
}

/// Whether a line of a log is neither a frame of a traceback, which is indented, nor a dump of a request.
pub fn is_telling(line: &str) -> bool {
    line.starts_with(|c: char| !c.is_whitespace() && c != '{')
}

async fn drain(pipe: impl AsyncRead + Unpin, mut keeps: impl FnMut(&str) -> bool, kept: Arc<Mutex<LastLines>>) {
    let mut pipe = BufReader::new(pipe);
    let mut piece = Vec::new();
    let mut starts_line = true;
    while let Ok(1..) = (&mut pipe).take(LINE_BYTES).read_until(b'\n', &mut piece).await {
        let line = String::from_utf8_lossy(&piece);
        if starts_line && keeps(&line) {
            kept.lock().push(&line);
        }
        starts_line = piece.ends_with(b"\n");
        piece.clear();
    }
}

/// A shell that kills the child and its descendants when we write a line or die. Linux's parent-death signal would miss
/// a program behind a launcher script and a frozen one, and macOS has none.
#[cfg(unix)]
struct Tether {
    shell: tokio::process::Child,
    input: io::PipeWriter,
}

#[cfg(unix)]
impl Tether {
    /// When we die the child's input closes too. It gets a second to end in good order.
    ///
    /// A descendant that has left the process group, as a language server does, is found by the mark, `$1`. One that has
    /// kept the folder that the child was given, `$2`, is spared: it may be a browser that the child has opened.
    const SCRIPT: &str = r#"
        trap '' HUP INT TERM
        read group && [ -n "$group" ] || exit
        read line || sleep 1
        kill -s KILL -- "-$group"
        if [ -e /proc/self/environ ]; then
            for file in $(grep -lF -- "$1" /proc/[0-9]*/environ); do
                folder=${file%/environ}
                grep -qF -- "$2" "$file" || kill -s KILL "${folder#/proc/}"
            done
        else
            ps -axEww -o pid= -o command= | while read -r pid rest; do
                case $rest in *"$2"*) ;; *"$1"*) kill -s KILL "$pid" ;; esac
            done
        fi"#;

    fn spawn(mut command: CommandWrap, mark: &str) -> io::Result<(Box<dyn ChildWrapper>, Self)> {
        let folder = command.command().as_std().get_current_dir().map(std::path::Path::to_owned);
        // No process has the mark for its folder.
        let spared = format!("PWD={}", folder.as_deref().unwrap_or(mark.as_ref()).display());
        let (reader, mut input) = io::pipe()?;
        let mut shell = Command::new("/bin/sh");
        shell.args(["-c", Self::SCRIPT, "dsh-tether", mark, &spared]).process_group(0);
        let shell = shell.stdin(reader).stdout(Stdio::null()).stderr(Stdio::null()).spawn()?;

        command.command_mut().envs(folder.map(|folder| ("PWD", folder))).process_group(0).kill_on_drop(true);
        let child = command.spawn()?;
        let group = child.id().ok_or_else(|| io::Error::other("no process id"))?;
        io::Write::write_all(&mut input, format!("{group}\n").as_bytes())?;
        Ok((child, Self { shell, input }))
    }

    async fn release(&mut self) {
        _ = io::Write::write_all(&mut self.input, b"\n");
        _ = self.shell.wait().await;
    }
}

#[cfg(unix)]
impl Drop for Tether {
    fn drop(&mut self) {
        _ = io::Write::write_all(&mut self.input, b"\n");
    }
}

/// A job object, whose processes Windows kills when our handle on it closes.
#[cfg(windows)]
struct Tether;

#[cfg(windows)]
impl Tether {
    fn spawn(mut command: CommandWrap, _mark: &str) -> io::Result<(Box<dyn ChildWrapper>, Self)> {
        use process_wrap::tokio::{CreationFlags, JobObject, KillOnDrop};
        const CREATE_NO_WINDOW: u32 = 0x0800_0000;
        command.wrap(CreationFlags(CREATE_NO_WINDOW)).wrap(KillOnDrop).wrap(JobObject);
        Ok((command.spawn()?, Self))
    }

    async fn release(&mut self) {}
}

#[cfg(test)]
mod tests {
    use super::*;

    async fn node(script: &str) -> (Child, ChildStdout, ChildStdin) {
        let mut command = Command::new("node");
        command.args(["-e", script]);
        Child::spawn(command, |line| !line.contains("noise")).await.unwrap()
    }

    /// A program that has started another, which works in `folder`, shares its output and heeds no polite signal.
    async fn with_descendant(folder: &std::path::Path, is_detached: bool) -> (Child, ChildStdout, ChildStdin) {
        let sleep = "for (const it of ['SIGTERM', 'SIGHUP']) process.on(it, () => {}); setTimeout(() => {}, 600000);";
        let arguments = serde_json::json!(["-e", format!("{sleep} console.log()")]);
        let options = serde_json::json!({"cwd": folder, "detached": is_detached, "stdio": "inherit"});
        let script = format!("{sleep} require('child_process').spawn(process.execPath, {arguments}, {options})");
        let (child, mut output, input) = node(&script).await;
        output.read_u8().await.unwrap();
        (child, output, input)
    }

    #[tokio::test]
    async fn a_flood_on_stderr_is_drained_and_its_end_is_kept() {
        let script = r"const numbers = Array.from({length: 100000}, (_, index) => index + 1);
            console.error([...numbers, '  frame', 'KeyError: a', 'noise'].join('\n'));
            process.exitCode = 3";
        let (mut child, ..) = node(script).await;
        let status = child.ended().await.unwrap();
        assert_eq!(status.code(), Some(3));
        assert_eq!(child.last_words().await, format!("{status}\n99997\n99998\n99999\n100000\nKeyError: a"));
    }

    #[tokio::test]
    async fn a_long_line_is_cut_and_a_dump_is_left_out() {
        let log = format!("{{{}\r\n{}", "x".repeat(100_000), "汉".repeat(100_000));
        let kept = Arc::default();
        drain(log.as_bytes(), |_| true, Arc::clone(&kept)).await;
        assert_eq!(kept.lock().to_vec(), [format!("{}…", "汉".repeat(LINE_CHARS - 1))]);
    }

    #[tokio::test]
    async fn what_it_started_ends_with_the_handle_in_any_process_group() {
        let folder = tempfile::tempdir().unwrap();
        for is_detached in [false, true] {
            let (child, mut output, _input) = with_descendant(folder.path(), is_detached).await;
            drop(child);
            // The pipe closes only when the sleeper is gone too.
            timeout(Duration::from_secs(60), output.read_to_end(&mut Vec::new())).await.unwrap().unwrap();
        }
    }

    #[tokio::test]
    async fn after_a_kill_nothing_that_it_started_holds_a_folder() {
        let folder = tempfile::tempdir().unwrap();
        let (mut child, mut output, _input) = with_descendant(folder.path(), true).await;
        child.kill().await;
        // Windows refuses this while a process works there.
        folder.close().unwrap();
        timeout(Duration::from_secs(60), output.read_to_end(&mut Vec::new())).await.unwrap().unwrap();
    }
}
