//! A child process that cannot outlive its handle, nor the engine, however that ends.

use std::io;
use std::process::{ExitStatus, Stdio};
use std::sync::Arc;
use std::time::Duration;

use parking_lot::Mutex;
use process_wrap::tokio::{ChildWrapper, CommandWrap};
use tokio::process::{ChildStdin, ChildStdout, Command};
use tokio::time::timeout;
use tokio_util::task::AbortOnDropHandle;

use super::stderr::{Tail, drain};

/// Dropping it kills the process and what that has started.
pub(super) struct Process {
    child: Box<dyn ChildWrapper>,
    stderr: Arc<Mutex<Tail>>,
    draining: AbortOnDropHandle<()>,
    _tether: Tether,
}

impl Process {
    pub fn spawn(mut command: Command) -> io::Result<(Self, ChildStdout, ChildStdin)> {
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
        let mut command = CommandWrap::from(command);
        let tether = Tether::tie(&mut command)?;
        let mut child = command.spawn()?;
        let (Some(input), Some(output), Some(errors)) =
            (child.stdin().take(), child.stdout().take(), child.stderr().take())
        else {
            return Err(io::Error::other("the process has no pipes"));
        };
        let stderr = Arc::default();
        let draining = AbortOnDropHandle::new(tokio::spawn(drain(errors, Arc::clone(&stderr))));
        Ok((Self { child, stderr, draining, _tether: tether }, output, input))
    }

    pub async fn ended(&mut self) -> io::Result<ExitStatus> {
        // The outer layer would wait for all that it has started, too.
        self.child.inner_mut().wait().await
    }

    /// How it ended and its last lines of stderr, for a process that has stopped answering.
    pub async fn last_words(mut self) -> String {
        const PATIENCE: Duration = Duration::from_millis(500);
        let status = match timeout(PATIENCE, self.ended()).await {
            Ok(Ok(status)) => status.to_string(),
            _ => "it no longer answered".to_owned(),
        };
        _ = timeout(PATIENCE, &mut self.draining).await;
        self.stderr.lock().serena.iter().fold(status, |words, line| format!("{words}\n{line}"))
    }

    /// The last errors of its language servers.
    pub fn language_server_errors(&self) -> Vec<String> {
        self.stderr.lock().language_server.clone().into()
    }
}

/// A shell that leads the child's process group, and kills the group when we write a line or die. Linux's parent-death
/// signal would miss a Serena behind a launcher script, and macOS has none.
#[cfg(unix)]
struct Tether(io::PipeWriter);

#[cfg(unix)]
impl Tether {
    /// When we die Serena's input closes too. It gets a second to stop its language servers in good order.
    const SCRIPT: &str = "trap '' HUP; read line || sleep 1; kill -s KILL 0";

    fn tie(command: &mut CommandWrap) -> io::Result<Self> {
        let (reader, writer) = io::pipe()?;
        let mut shell = Command::new("/bin/sh");
        shell.args(["-c", Self::SCRIPT, "dsh-serena-guide-tether"]).process_group(0);
        let shell = shell.stdin(reader).stdout(Stdio::null()).stderr(Stdio::null()).spawn()?;
        let group = shell.id().and_then(|id| id.try_into().ok()).ok_or_else(|| io::Error::other("no process id"))?;
        command.command_mut().process_group(group).kill_on_drop(true);
        Ok(Self(writer))
    }
}

#[cfg(unix)]
impl Drop for Tether {
    fn drop(&mut self) {
        _ = io::Write::write_all(&mut self.0, b"\n");
    }
}

/// A job object, whose processes Windows kills when our handle on it closes.
#[cfg(windows)]
struct Tether;

#[cfg(windows)]
impl Tether {
    fn tie(command: &mut CommandWrap) -> io::Result<Self> {
        use process_wrap::tokio::{CreationFlags, JobObject, KillOnDrop};
        const CREATE_NO_WINDOW: u32 = 0x0800_0000;
        command.wrap(CreationFlags(CREATE_NO_WINDOW)).wrap(KillOnDrop).wrap(JobObject);
        Ok(Self)
    }
}

#[cfg(all(test, unix))]
mod tests {
    use tokio::io::AsyncReadExt;

    use super::*;

    fn shell(script: &str) -> (Process, ChildStdout, ChildStdin) {
        let mut command = Command::new("/bin/sh");
        command.args(["-c", script]);
        Process::spawn(command).unwrap()
    }

    #[tokio::test]
    async fn a_flood_on_stderr_is_drained_and_its_end_is_kept() {
        let (mut process, ..) = shell("(seq 100000; echo '  frame'; echo 'KeyError: prompt') >&2; exit 3");
        process.ended().await.unwrap();
        assert_eq!(process.last_words().await, "exit status: 3\n99997\n99998\n99999\n100000\nKeyError: prompt");
    }

    #[tokio::test]
    async fn what_a_launcher_started_ends_with_the_handle() {
        let (process, mut output, _input) = shell("trap '' TERM HUP; sleep 600 & echo started; wait");
        output.read_u8().await.unwrap();
        drop(process);
        // The pipe closes only when `sleep` is gone too.
        timeout(Duration::from_secs(60), output.read_to_end(&mut Vec::new())).await.unwrap().unwrap();
    }
}
