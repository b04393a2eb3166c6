//! The queue of calls to a workspace's Serena.
//!
//! Serena runs one call at a time, and runs every call that it has received, even a cancelled one. So calls wait here,
//! where dropping one still keeps it from happening.

use std::fmt;
use std::pin::pin;
use std::sync::Arc;

use anyhow::{Result, anyhow, bail};
use serde_json::{Value, json};
use tokio::sync::{OwnedMutexGuard, oneshot};
use tokio::time::{Instant, timeout, timeout_at};

use super::workspace::{Phase, Workspace};
use crate::errors::Checkers;
use crate::serena::{Answer, Link};
use crate::survey::MANY_FILES;
use crate::toolbox::{FIND_SYMBOL, Toolbox};

const USE_BUILT_IN: &str = "Use the built-in tools for now.";

/// Serena's own answer that a call failed.
#[derive(Debug)]
struct Refusal(String);

impl fmt::Display for Refusal {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(&self.0)
    }
}

/// The sole use of a running Serena, for an edit and its checks. Other calls wait until it is dropped.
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
                Ok(Answer::Failed(error)) => bail!(Refusal(error)),
                Ok(Answer::Lost) => {}
                Err(_) => {
                    let limit = self.shared.context.config().tool_call_timeout_ms;
                    bail!("Serena did not answer within {limit} ms. {USE_BUILT_IN}")
                }
            }
        }
        bail!("Serena ended during the call. {USE_BUILT_IN}")
    }

    /// As [`ask`](Self::ask), with `None` if Serena works but cannot answer, as when it lacks the tool.
    pub async fn ask_if_able(self: &Arc<Self>, tool: &str, arguments: Value) -> Result<Option<String>> {
        match self.ask(tool, arguments).await {
            Err(error) if error.is::<Refusal>() => Ok(None),
            answer => answer.map(Some),
        }
    }

    pub async fn reserve(self: &Arc<Self>) -> Result<Reservation> {
        let turn = self.queue.clone().lock_owned().await;
        Ok(Reservation { link: self.running().await?, workspace: self.clone(), _turn: turn })
    }

    /// Those of its Serena, which is started if need be.
    pub async fn checkers(self: &Arc<Self>) -> Option<Arc<Checkers>> {
        self.running().await.ok()?;
        self.state.borrow().checkers.clone()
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
    pub fn spawn(&self, work: impl Future<Output = ()> + Send + 'static) {
        self.shared.runs.spawn(work);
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
                    format!("it has failed, and is not restarted for {seconds} s (`dsh-serena-guide doctor` says why)")
                }
                Phase::Skipped { reason, .. } => format!("it does not run in this folder, since {reason}"),
                Phase::Stopped => "its settings have just changed".to_owned(),
            };
            bail!("The call was not sent to Serena: {why}. {USE_BUILT_IN}");
        }
    }
}
