//! The MCP connection to one Serena process.

use std::sync::Arc;
use std::time::Duration;

use dsh_core::child::{Child, is_telling};
use dsh_core::text;
use rmcp::model::{CallToolRequestParams, CallToolResponse};
use rmcp::service::RunningService;
use rmcp::{Peer, RoleClient, ServiceError, ServiceExt};
use serde_json::Value;
use tokio_util::sync::{CancellationToken, DropGuard};

use super::stderr::Relayed;
use super::{Launch, Problem};
use crate::toolbox::Toolbox;

/// How Serena tells the model to end its turn when a language server has failed. Ours has other tools to go on with.
const ORDER_TO_STOP: &str = "IMPORTANT: Stop, do not attempt workarounds";
/// Serena needs under a second, and the engine has two when it is unloaded.
const STOP_LIMIT: Duration = Duration::from_millis(1500);
const COMPLAINT_LINES: usize = 6;
const COMPLAINT_LINE_CHARS: usize = 300;

pub(crate) struct Server {
    pub link: Link,
    pub toolbox: Arc<Toolbox>,
    pub launch: Arc<Launch>,
    service: RunningService<RoleClient, ()>,
    process: Child,
    language_server_errors: Relayed,
    _gone: DropGuard,
}

/// A handle for calls; cheap to clone.
#[derive(Clone)]
pub(crate) struct Link {
    peer: Peer<RoleClient>,
    broken: CancellationToken,
    gone: CancellationToken,
}

pub(crate) enum Answer {
    Done(String),
    /// Serena works, and says that the call did not.
    Failed(String),
    /// The process is gone, and may or may not have run the call.
    Lost,
}

impl Server {
    pub(super) async fn start(launch: Arc<Launch>) -> Result<Self, Problem> {
        let language_server_errors = Relayed::default();
        let relayed = language_server_errors.clone();
        let spawned = Child::spawn(launch.command(), move |line| relayed.sort(line).is_some());
        let (mut process, output, input) = spawned.await.map_err(|error| {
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
        let gone = CancellationToken::new();
        Ok(Self {
            link: Link { peer: service.peer().clone(), broken: CancellationToken::new(), gone: gone.clone() },
            toolbox: Arc::new(Toolbox::new(tools, &launch.project.tool_choice, &launch.servers)),
            launch,
            service,
            process,
            language_server_errors,
            _gone: gone.drop_guard(),
        })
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

    /// What it means that Serena could analyse no file.
    pub(super) fn explain(&self, complaint: &str) -> Problem {
        let errors = self.language_server_errors.lines();
        let errors = errors.iter().map(|line| format!("its language server said: {line}"));
        let complaint = complaint.lines().filter(|line| is_telling(line)).take(COMPLAINT_LINES);
        let lines: Vec<_> = errors.chain(complaint.map(|line| text::one_line(line, COMPLAINT_LINE_CHARS))).collect();
        let file = self.launch.project.file();
        Problem::new(
            format_args!("Serena cannot analyse this code:\n{}", lines.join("\n")),
            format_args!("install what its language server needs, or set `language_servers` in {}", file.display()),
        )
    }

    /// Closes Serena's input, on which it stops its language servers and ends. What is left after that is killed.
    pub async fn stop(mut self) {
        let in_good_order = async {
            _ = self.service.close().await;
            self.process.ended().await
        };
        _ = tokio::time::timeout(STOP_LIMIT, in_good_order).await;
        self.link.give_up();
        self.process.kill().await;
    }
}

impl Link {
    pub async fn call(&self, tool: &str, arguments: Value) -> Answer {
        let Value::Object(arguments) = arguments else { return Answer::Failed("The arguments are no object.".into()) };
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

    /// Has the process replaced, and waits until it can write no more files.
    pub async fn kill(&self) {
        self.give_up();
        self.gone.cancelled().await;
    }

    pub fn is_broken(&self) -> bool {
        self.broken.is_cancelled()
    }
}
