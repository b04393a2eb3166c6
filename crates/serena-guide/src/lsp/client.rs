//! The connection to one language server's process.

use std::collections::BTreeMap;
use std::fmt;
use std::ops::ControlFlow;
use std::path::PathBuf;
use std::time::Duration;

use anyhow::{Context, Result, bail, ensure};
use async_lsp::router::Router;
use async_lsp::{ErrorCode, MainLoop, ServerSocket};
use dsh_core::child::Child;
use lsp_types::notification::{Notification, PublishDiagnostics};
use lsp_types::request::{Request, WorkspaceConfiguration};
use lsp_types::{ConfigurationItem, Diagnostic};
use serde::de::DeserializeOwned;
use serde_json::{Value, json};
use tokio::sync::watch;
use tokio::time::{Instant, sleep, timeout_at};
use tokio_util::compat::{TokioAsyncReadCompatExt, TokioAsyncWriteCompatExt};
use tokio_util::task::AbortOnDropHandle;

/// Enough for a server to load a large project.
const ANSWER_LIMIT: Duration = Duration::from_secs(120);
/// Before a question is asked again that a server has dropped, since it was taking in a change.
const RETRY_PAUSE: Duration = Duration::from_millis(20);

/// A server's own answer that it cannot do what it was asked. It goes on working.
#[derive(Debug)]
pub(crate) struct Refusal(pub String);

impl Refusal {
    /// rust-analyzer can panic over what it has kept of an earlier text. It then does so until it is started anew.
    pub fn needs_new_start(&self) -> bool {
        self.0.contains("panicked") && self.0.contains("old_memo")
    }
}

impl fmt::Display for Refusal {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "The language server says: {}", self.0)
    }
}

/// What a server has said without being asked.
#[derive(Default)]
struct Heard {
    /// The diagnostics of the newest text for which it has published any, with that text's version.
    published: (i32, Vec<Diagnostic>),
    /// rust-analyzer's state.
    status: Value,
}

enum ServerStatus {}

impl Notification for ServerStatus {
    type Params = Value;
    const METHOD: &'static str = "experimental/serverStatus";
}

enum ReloadWorkspace {}

impl Request for ReloadWorkspace {
    type Params = ();
    type Result = ();
    const METHOD: &'static str = "rust-analyzer/reloadWorkspace";
}

enum AnalyzerStatus {}

impl Request for AnalyzerStatus {
    type Params = Value;
    type Result = Value;
    const METHOD: &'static str = "rust-analyzer/analyzerStatus";
}

pub(super) struct Client {
    socket: ServerSocket,
    heard: watch::Receiver<Heard>,
    conversation: AbortOnDropHandle<async_lsp::Result<()>>,
    /// When it was first asked something after its last answer. A caller that gives up leaves this set.
    silent_since: Option<Instant>,
    needs_new_start: bool,
    process: Child,
}

impl Client {
    /// `settings` has, for each folder, a value for each section that the server may ask for.
    pub async fn start(command: std::process::Command, settings: BTreeMap<PathBuf, Value>) -> Result<Self> {
        let (hearing, heard) = watch::channel(Heard::default());
        let (process, output, input) = Child::spawn(command.into(), |_| true).await?;
        let (conversation, socket) = MainLoop::new_client(|socket| {
            // The loop panics if it outlives every socket, so it keeps one.
            let mut router = Router::new((socket, hearing));
            router.request::<WorkspaceConfiguration, _>(move |_, asked| {
                std::future::ready(Ok(asked.items.iter().map(|item| setting(&settings, item)).collect()))
            });
            router.notification::<PublishDiagnostics>(|(_, hearing), said| {
                if let Some(version) = said.version.filter(|version| *version >= hearing.borrow().published.0) {
                    hearing.send_modify(|heard| heard.published = (version, said.diagnostics));
                }
                ControlFlow::Continue(())
            });
            router.notification::<ServerStatus>(|(_, hearing), status| {
                hearing.send_modify(|heard| heard.status = status);
                ControlFlow::Continue(())
            });
            router.unhandled_request(|_, _| std::future::ready(Ok(Value::Null)));
            router.unhandled_notification(|_, _| ControlFlow::Continue(()));
            router
        });
        let conversation = tokio::spawn(conversation.run_buffered(output.compat(), input.compat_write()));
        let conversation = AbortOnDropHandle::new(conversation);
        Ok(Self { socket, heard, conversation, silent_since: None, needs_new_start: false, process })
    }

    /// The parameters are written as JSON, which is far shorter than the protocol's structs.
    pub fn tell<N: Notification>(&self, params: Value) -> Result<()> {
        self.socket.notify::<N>(parse(params)?).ok().context("The language server has ended.")
    }

    pub async fn ask<R: Request>(&mut self, params: Value) -> Result<R::Result> {
        let socket = self.socket.clone();
        let answer = async {
            loop {
                match socket.request::<R>(parse(params.clone())?).await {
                    Err(async_lsp::Error::Response(error))
                        if [ErrorCode::CONTENT_MODIFIED, ErrorCode::SERVER_CANCELLED].contains(&error.code) => {}
                    answer => return anyhow::Ok(answer),
                }
                sleep(RETRY_PAUSE).await;
            }
        };
        match self.in_time(answer).await?? {
            Ok(result) => Ok(result),
            Err(async_lsp::Error::Response(error)) => {
                let refusal = Refusal(error.message);
                self.needs_new_start |= refusal.needs_new_start();
                bail!(refusal)
            }
            Err(async_lsp::Error::Deserialize(error)) => bail!("The language server's answer makes no sense: {error}"),
            Err(_) => bail!("The language server has ended."),
        }
    }

    /// The diagnostics of the text that it was given last, which had this version.
    pub async fn published(&mut self, version: i32) -> Result<Vec<Diagnostic>> {
        self.hear(|heard| heard.published.0 == version).await?;
        Ok(self.heard.borrow().published.1.clone())
    }

    /// Has rust-analyzer begin to read the project's manifests again.
    pub async fn reload(&mut self) -> Result<()> {
        self.ask::<ReloadWorkspace>(Value::Null).await?;
        // It says that it is loading only after that answer, and so before the next.
        self.ask::<AnalyzerStatus>(json!({})).await.map(drop)
    }

    /// Waits until rust-analyzer has loaded the project. Without all of it, much that is right would look wrong.
    pub async fn until_loaded(&mut self) -> Result<()> {
        self.hear(|heard| heard.status["quiescent"] == true).await?;
        let status = &self.heard.borrow().status;
        let trouble = status["message"].as_str().unwrap_or_default();
        ensure!(status["health"] == "ok", "It cannot load the project: {trouble}");
        Ok(())
    }

    async fn hear(&mut self, is_it: impl FnMut(&Heard) -> bool) -> Result<()> {
        let mut heard = self.heard.clone();
        let has_heard = self.in_time(async { heard.wait_for(is_it).await.is_ok() }).await?;
        has_heard.then_some(()).context("The language server has ended.")
    }

    async fn in_time<T>(&mut self, answer: impl Future<Output = T>) -> Result<T> {
        let deadline = *self.silent_since.get_or_insert_with(Instant::now) + ANSWER_LIMIT;
        let answer = timeout_at(deadline, answer).await.ok().context("The language server does not answer.")?;
        self.silent_since = None;
        Ok(answer)
    }

    pub fn is_lost(&self) -> bool {
        let is_hung = self.silent_since.is_some_and(|since| since.elapsed() >= ANSWER_LIMIT);
        self.conversation.is_finished() || is_hung || self.needs_new_start
    }

    /// Kills what is left of it, and says what happened to it.
    pub async fn last_words(self) -> String {
        self.process.last_words().await
    }
}

/// That of the nearest folder around the place that is asked about, or else the root's.
fn setting(settings: &BTreeMap<PathBuf, Value>, asked: &ConfigurationItem) -> Value {
    let place = asked.scope_uri.as_ref().and_then(|uri| uri.to_file_path().ok()).unwrap_or_default();
    let nearest = settings.iter().rfind(|(folder, _)| place.starts_with(folder)).or(settings.first_key_value());
    nearest.map_or(Value::Null, |(_, sections)| sections[asked.section.as_deref().unwrap_or_default()].clone())
}

fn parse<T: DeserializeOwned>(params: Value) -> Result<T> {
    Ok(T::deserialize(params)?)
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Asks a stand-in, since rust-analyzer does not panic on demand.
    async fn is_lost_after(message: &str) -> bool {
        let answer = json!({"jsonrpc": "2.0", "id": 0, "error": {"code": -32603, "message": message}}).to_string();
        let mut command = std::process::Command::new("node");
        let script = r"const answer = process.argv[1];
            process.stdin.once('data', () => process.stdout.write(`Content-Length: ${answer.length}\r\n\r\n${answer}`))";
        command.args(["-e", script, &answer]);
        let mut client = Client::start(command, BTreeMap::new()).await.unwrap();
        assert!(client.ask::<AnalyzerStatus>(json!({})).await.unwrap_err().is::<Refusal>());
        client.is_lost()
    }

    #[tokio::test]
    async fn a_server_whose_cache_is_spoilt_is_given_up() {
        let panic = "request handler panicked: assertion failed: old_memo.revisions.changed_at <= revisions.changed_at";
        assert!(is_lost_after(panic).await);
        assert!(!is_lost_after("no package metadata for file").await);
    }

    #[test]
    fn a_folder_gets_its_own_settings_however_the_server_spells_it() {
        let (root, uris) = if cfg!(windows) {
            (r"C:\my 店", ["file:///C:/my%20店/api", "file:///c%3A/my%20%E5%BA%97/api/src", "file:///c:/my%20店"])
        } else {
            ("/my 店", ["file:///my%20店/api", "file:///my%20%E5%BA%97/api/src", "file:///my%20店"])
        };
        let root = PathBuf::from(root);
        let settings = [(root.join("api"), json!({"python": "api"})), (root, json!({"python": "root"}))].into();
        let ask = |uri| setting(&settings, &parse(json!({"scopeUri": uri, "section": "python"})).unwrap());
        assert_eq!(uris.map(ask), ["api", "api", "root"]);
    }
}
