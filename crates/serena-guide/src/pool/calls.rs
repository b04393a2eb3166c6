//! The queue of calls to a workspace's Serena.
//!
//! Serena runs one call at a time, and runs every call that it has received, even a cancelled one. So calls wait here,
//! where dropping one still keeps it from happening.

use std::pin::pin;
use std::sync::Arc;

use anyhow::{Result, anyhow, bail};
use serde_json::{Value, json};
use tokio::sync::{OwnedMutexGuard, oneshot};
use tokio::task::JoinHandle;
use tokio::time::{Instant, timeout, timeout_at};

use super::workspace::{Phase, Workspace};
use crate::lsp::Servers;
use crate::serena::{Answer, Launch, Link};
use crate::survey::MANY_FILES;
use crate::toolbox::{FIND_SYMBOL, Toolbox};

const USE_BUILT_IN: &str = "Use the built-in tools for now.";

/// The sole use of a running Serena, for an edit that it writes itself. Other calls wait until it is dropped.
pub(crate) struct Reservation {
    workspace: Arc<Workspace>,
    link: Link,
    _turn: OwnedMutexGuard<()>,
}

impl Reservation {
    /// Sends a call once. When this returns Serena has finished with it, or is dead.
    pub async fn call(&self, tool: &str, arguments: Value) -> Result<String> {
        let limit = self.workspace.shared.context.config().call_timeout();
        let failure = match timeout(limit, self.link.call(tool, arguments)).await {
            Ok(Answer::Done(text)) => return Ok(text),
            // Serena has a time limit of its own, after which it carries on too.
            Ok(Answer::Failed(error)) if error.contains("timed out after") => error,
            Ok(Answer::Failed(error)) => bail!(error),
            Ok(Answer::Lost) => "Serena ended during the call.".into(),
            Err(_) => {
                self.workspace.report_overdue(tool);
                format!("Serena did not answer within {} ms, and was stopped.", limit.as_millis())
            }
        };
        self.link.kill().await;
        bail!(failure)
    }
}

impl Drop for Reservation {
    fn drop(&mut self) {
        self.workspace.touch();
    }
}

impl Workspace {
    /// Serena's tools. It is started for them if this engine has never seen them.
    pub async fn toolbox(self: &Arc<Self>) -> Result<Arc<Toolbox>> {
        if self.state.borrow().toolbox.is_none() {
            self.running().await?;
        }
        self.state.borrow().toolbox.clone().ok_or_else(|| anyhow!("Serena is not running. {USE_BUILT_IN}"))
    }

    /// Runs a tool that only reads, when its turn comes. It is tried again if Serena dies under it.
    pub async fn ask(self: &Arc<Self>, tool: &str, arguments: Value) -> Result<String> {
        for _ in 0..2 {
            let reservation = self.reserve().await?;
            let (reply, answer) = oneshot::channel();
            tokio::spawn(self.clone().send(reservation, tool.to_owned(), arguments.clone(), reply));
            match answer.await {
                Ok(Answer::Done(text)) => return Ok(text),
                Ok(Answer::Failed(error)) => bail!(error),
                Ok(Answer::Lost) => {}
                Err(_) => {
                    let limit = self.shared.context.config().tool_call_timeout_ms;
                    bail!("Serena did not answer within {limit} ms. {USE_BUILT_IN}")
                }
            }
        }
        bail!("Serena ended during the call. {USE_BUILT_IN}")
    }

    pub async fn reserve(self: &Arc<Self>) -> Result<Reservation> {
        let turn = self.queue.clone().lock_owned().await;
        Ok(Reservation { link: self.running().await?, workspace: self.clone(), _turn: turn })
    }

    /// Our own language servers. Serena is started if need be, since it installs them.
    pub async fn servers(self: &Arc<Self>) -> Result<Arc<Servers>> {
        Ok(self.beside().await?.1)
    }

    pub async fn launch(self: &Arc<Self>) -> Result<Arc<Launch>> {
        Ok(self.beside().await?.0)
    }

    async fn beside(self: &Arc<Self>) -> Result<(Arc<Launch>, Arc<Servers>)> {
        self.running().await?;
        self.touch();
        self.state.borrow().beside.clone().ok_or_else(|| anyhow!("Serena has just ended. {USE_BUILT_IN}"))
    }

    /// Gives a question to our own language server as long as one to Serena.
    pub async fn in_time<T>(&self, question: impl Future<Output = Result<T>>) -> Result<T> {
        let limit = self.shared.context.config().call_timeout();
        let overdue = |_| anyhow!("The language server did not answer within {} ms. {USE_BUILT_IN}", limit.as_millis());
        timeout(limit, question).await.map_err(overdue)?
    }

    /// Starts Serena and has it index the project, so that the first lookup need not wait for either.
    pub fn warm_up(self: &Arc<Self>) {
        self.wake();
        let workspace = self.clone();
        tokio::spawn(async move {
            workspace.running().await.ok()?;
            let files: usize = workspace.coverage()?.survey.shares().iter().map(|(_, files)| files).sum();
            // A search of the whole project reads every file's symbols, whether or not it finds any.
            let search = json!({"name_path_pattern": "/dsh_warm_up"});
            // In a larger one that would keep Serena from the model's own calls, which name the files to read.
            if files < MANY_FILES { workspace.ask(FIND_SYMBOL, search).await.ok() } else { None }
        });
    }

    /// Runs work that has to reach its end although its caller has gone. The engine waits for it when it shuts down.
    pub fn spawn<T: Send + 'static>(&self, work: impl Future<Output = T> + Send + 'static) -> JoinHandle<T> {
        self.shared.runs.spawn(work)
    }

    /// Keeps the turn until Serena is free again, whether or not the caller still waits. Drops `reply` on a timeout.
    async fn send(
        self: Arc<Self>,
        reservation: Reservation,
        tool: String,
        arguments: Value,
        reply: oneshot::Sender<Answer>,
    ) {
        let limit = self.shared.context.config().call_timeout();
        let mut call = pin!(reservation.link.call(&tool, arguments));
        if let Ok(answer) = timeout(limit, &mut call).await {
            _ = reply.send(answer);
            return;
        }
        drop(reply);
        self.report_overdue(&tool);
        // It may be building its index, which a restart would throw away.
        if timeout(limit, call).await.is_err() {
            reservation.link.give_up();
        }
    }

    fn report_overdue(&self, tool: &str) {
        let context = &self.shared.context;
        context.ledger.fault(format_args!(
            "{tool} in {} took over {} ms; raise `toolCallTimeoutMs` if that is usual",
            self.root.display(),
            context.config().tool_call_timeout_ms
        ));
    }

    /// Serena, started if need be. A start gets as long as a first prompt or a call would, whichever is longer.
    pub async fn running(self: &Arc<Self>) -> Result<Link> {
        let settings = self.shared.context.config();
        let limit = settings.startup_timeout().max(settings.call_timeout());
        let mut changes = self.state.subscribe();
        _ = changes.wait_for(|state| !matches!(&state.phase, Phase::Running(link) if link.is_broken())).await;
        self.wake();
        loop {
            let phase = changes.borrow_and_update().phase.clone();
            let why = match phase {
                Phase::Running(link) => return Ok(link),
                Phase::Starting { since, .. } => match timeout_at(since + limit, changes.changed()).await {
                    Ok(_) => continue,
                    Err(_) => "it is still starting".to_owned(),
                },
                Phase::Down { until, .. } => {
                    let seconds = until.saturating_duration_since(Instant::now()).as_secs() + 1;
                    let doctor = dsh_core::cli::command("doctor");
                    format!("it has failed, and is not restarted for {seconds} s (`{doctor}` says why)")
                }
                Phase::Skipped { reason, .. } => format!("it does not run in this folder, since {reason}"),
                Phase::Stopped => "its settings have just changed".to_owned(),
            };
            bail!("The call was not sent to Serena: {why}. {USE_BUILT_IN}");
        }
    }
}
