//! The queue of calls to a workspace's Serena.
//!
//! Serena runs one call at a time, and runs every call that it has received, even a cancelled one. So calls wait here,
//! where dropping one still keeps it from happening.

use std::pin::pin;
use std::sync::Arc;

use anyhow::{Result, anyhow, bail};
use rmcp::model::JsonObject;
use tokio::sync::{OwnedMutexGuard, oneshot};
use tokio::time::{Instant, timeout, timeout_at};

use super::workspace::{Phase, Workspace};
use crate::serena::{Answer, Link};
use crate::toolbox::{Effect, SerenaTool, Toolbox};

const MAY_HAVE_APPLIED: &str = "The change may have been applied, or may still be. Read the code before trying again.";
const USE_BUILT_IN: &str = "Use the built-in tools for now.";

impl Workspace {
    /// Serena's tools. It is started for them if this engine has never seen them.
    pub async fn toolbox(self: &Arc<Self>) -> Result<Arc<Toolbox>> {
        if self.state.borrow().toolbox.is_none() {
            self.running().await?;
        }
        self.state.borrow().toolbox.clone().ok_or_else(|| anyhow!("Serena is not running. {USE_BUILT_IN}"))
    }

    /// Runs a tool when its turn comes. A read is tried again if Serena dies under it; a write never is.
    pub async fn call(self: &Arc<Self>, tool: &SerenaTool, arguments: JsonObject) -> Result<String> {
        let reads = tool.effect == Effect::Reads;
        let advice = if reads { USE_BUILT_IN } else { MAY_HAVE_APPLIED };
        let limit = self.shared.context.config().tool_call_timeout_ms;
        for _ in 0..if reads { 2 } else { 1 } {
            let turn = self.queue.clone().lock_owned().await;
            let link = self.running().await?;
            let (reply, answer) = oneshot::channel();
            tokio::spawn(self.clone().send(turn, link, tool.name.clone(), arguments.clone(), reply));
            match answer.await {
                Ok(Answer::Done(text)) => return Ok(text),
                // Serena has a time limit of its own, after which it carries on too.
                Ok(Answer::Failed(error)) if !reads && error.contains("timed out") => bail!("{error}\n{advice}"),
                Ok(Answer::Failed(error)) => bail!(error),
                Ok(Answer::Lost) => {}
                Err(_) => bail!("Serena did not answer within {limit} ms. {advice}"),
            }
        }
        bail!("Serena ended during the call. {advice}")
    }

    /// Keeps the turn until Serena is free again, whether or not the caller still waits. Drops `reply` on a timeout.
    async fn send(
        self: Arc<Self>,
        _turn: OwnedMutexGuard<()>,
        link: Link,
        tool: String,
        arguments: JsonObject,
        reply: oneshot::Sender<Answer>,
    ) {
        let limit = self.shared.context.config().call_timeout();
        let mut call = pin!(link.call(&tool, arguments));
        if let Ok(answer) = timeout(limit, &mut call).await {
            _ = reply.send(answer);
        } else {
            drop(reply);
            let (root, ms) = (self.root.display(), limit.as_millis());
            let fault = format!("{tool} in {root} took over {ms} ms; raise `toolCallTimeoutMs` if that is usual");
            self.shared.context.ledger.fault(fault);
            // It may be building its index, which a restart would throw away.
            if timeout(limit, call).await.is_err() {
                link.give_up();
            }
        }
        self.touch();
    }

    /// Serena, started if need be. A start gets as long as a first prompt or a call would, whichever is longer.
    async fn running(self: &Arc<Self>) -> Result<Link> {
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
