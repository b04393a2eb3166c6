//! The MCP connection to one Serena process.

use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::Ordering;
use std::time::Duration;

use rmcp::model::{CallToolRequestParams, CallToolResponse, JsonObject};
use rmcp::service::RunningService;
use rmcp::{Peer, RoleClient, ServiceError, ServiceExt};
use tokio_util::sync::CancellationToken;

use super::process::Process;
use super::{Install, Problem};
use crate::toolbox::{FIND_SYMBOL, REPL, Toolbox};

/// Without it version 2 starts as a REPL. Version 1 refuses it.
const INTERFACE_FLAG: &str = "--agent-interface";
/// How Serena tells the model to end its turn when a language server has failed. Ours has other tools to go on with.
const ORDER_TO_STOP: &str = "IMPORTANT: Stop, do not attempt workarounds";
/// Serena needs under a second, and the engine has two when it is unloaded.
const STOP_LIMIT: Duration = Duration::from_millis(1500);

pub(crate) struct Server {
    pub link: Link,
    pub toolbox: Arc<Toolbox>,
    service: RunningService<RoleClient, ()>,
    process: Process,
}

/// A handle for calls; cheap to clone.
#[derive(Clone)]
pub(crate) struct Link {
    peer: Peer<RoleClient>,
    broken: CancellationToken,
}

pub(crate) enum Answer {
    Done(String),
    /// Serena works, and says that the call did not.
    Failed(String),
    /// The process is gone, and may or may not have run the call.
    Lost,
}

impl Server {
    pub(super) async fn start(install: &Install, root: &Path) -> Result<Self, Problem> {
        let mut is_version_1 = install.is_version_1.load(Ordering::Relaxed);
        let mut started = Self::connect(install, root, is_version_1).await;
        if !is_version_1 && started.as_ref().is_err_and(|problem| problem.cause.contains(INTERFACE_FLAG)) {
            is_version_1 = true;
            started = Self::connect(install, root, is_version_1).await;
        }
        // Forgotten after a failure, since the user may have upgraded.
        install.is_version_1.store(is_version_1 && started.is_ok(), Ordering::Relaxed);
        started
    }

    /// Waits until the process has ended, or has been [given up](Link::give_up).
    pub async fn lost(&mut self) {
        self.link.broken.run_until_cancelled(self.process.ended()).await;
        self.link.give_up();
    }

    /// Kills what is left of a lost process, and says what happened to it.
    pub async fn last_words(self) -> String {
        self.process.last_words().await
    }

    pub(super) fn language_server_errors(&self) -> Vec<String> {
        self.process.language_server_errors()
    }

    /// Closes Serena's input, on which it stops its language servers and ends. What is left after that is killed.
    pub async fn stop(mut self) {
        let in_good_order = async {
            _ = self.service.close().await;
            self.process.ended().await
        };
        _ = tokio::time::timeout(STOP_LIMIT, in_good_order).await;
    }

    async fn connect(install: &Install, root: &Path, is_version_1: bool) -> Result<Self, Problem> {
        let (mut command, _context_file) = install.command(root)?;
        if !is_version_1 {
            command.args([INTERFACE_FLAG, "tools"]);
        }
        let (mut process, output, input) = Process::spawn(command).map_err(|error| {
            Problem::new(format_args!("cannot run Serena: {error}"), "run `uv tool install --reinstall serena-agent`")
        })?;
        let handshake = async {
            let service = ().serve((output, input)).await.ok()?;
            Some((service.list_all_tools().await.ok()?, service))
        };
        let connected = tokio::select! { connected = handshake => connected, _ = process.ended() => None };
        let Some((tools, service)) = connected else {
            let fix =
                "mend what its last lines name; `context` and `env` are settings, and Serena must be 1.7 or later";
            return Err(Problem::new(format_args!("Serena ended as it started: {}", process.last_words().await), fix));
        };
        let is_repl = tools.iter().any(|tool| tool.name == REPL) && tools.iter().all(|tool| tool.name != FIND_SYMBOL);
        let link = Link { peer: service.peer().clone(), broken: CancellationToken::new() };
        let server = Self { link, toolbox: Arc::new(Toolbox::new(tools)), service, process };
        if is_repl {
            server.stop().await;
            let local = install.project_file(root).with_file_name("project.local.yml");
            let fix = format!("put `agent_interface: tools` in {}", local.display());
            return Err(Problem::new("the project makes Serena a Python REPL, which is not offered to agents", fix));
        }
        Ok(server)
    }
}

impl Link {
    pub async fn call(&self, tool: &str, arguments: JsonObject) -> Answer {
        let call = self.peer.call_tool_once(CallToolRequestParams::new(tool.to_owned()).with_arguments(arguments));
        match self.broken.run_until_cancelled(call).await {
            Some(Ok(CallToolResponse::Complete(result))) => {
                let texts: Vec<_> = result.content.iter().filter_map(|block| Some(&*block.as_text()?.text)).collect();
                let text = texts.join("\n");
                match result.is_error {
                    Some(true) => {
                        Answer::Failed(text.split(ORDER_TO_STOP).next().unwrap_or_default().trim_end().into())
                    }
                    _ => Answer::Done(text),
                }
            }
            Some(Ok(_)) => Answer::Failed("Serena asked for input that the harness cannot give.".into()),
            None | Some(Err(ServiceError::TransportClosed | ServiceError::TransportSend(_))) => {
                self.give_up();
                Answer::Lost
            }
            Some(Err(error)) => Answer::Failed(error.to_string()),
        }
    }

    /// Has the process replaced.
    pub fn give_up(&self) {
        self.broken.cancel();
    }

    pub fn is_broken(&self) -> bool {
        self.broken.is_cancelled()
    }
}
