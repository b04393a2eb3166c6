//! The connection to one language server's process.

use std::fmt;
use std::ops::ControlFlow;
use std::time::Duration;

use anyhow::{Context, Result, bail};
use async_lsp::router::Router;
use async_lsp::{MainLoop, ServerSocket};
use dsh_core::child::Child;
use lsp_types::notification::Notification;
use lsp_types::request::{Request, WorkspaceConfiguration};
use serde::de::DeserializeOwned;
use serde_json::Value;
use tokio::time::{Instant, timeout_at};
use tokio_util::compat::{TokioAsyncReadCompatExt, TokioAsyncWriteCompatExt};
use tokio_util::task::AbortOnDropHandle;

/// Enough for a server to load a large project.
const ANSWER_LIMIT: Duration = Duration::from_secs(120);

/// A server's own answer that it cannot do what it was asked. It goes on working.
#[derive(Debug)]
pub(crate) struct Refusal(pub String);

impl fmt::Display for Refusal {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "The language server says: {}", self.0)
    }
}

pub(super) struct Client {
    socket: ServerSocket,
    conversation: AbortOnDropHandle<async_lsp::Result<()>>,
    /// When it was first asked something after its last answer. A caller that gives up leaves this set.
    silent_since: Option<Instant>,
    process: Child,
}

impl Client {
    /// `settings` has a value for each section that the server may ask for.
    pub async fn start(command: std::process::Command, settings: Value) -> Result<Self> {
        let (process, output, input) = Child::spawn(command.into(), |_| true).await?;
        let (conversation, socket) = MainLoop::new_client(|socket| {
            // The loop panics if it outlives every socket, so it keeps one.
            let mut router = Router::new(socket);
            router.request::<WorkspaceConfiguration, _>(move |_, asked| {
                let sections = asked.items.iter().map(|item| item.section.as_deref().unwrap_or_default());
                std::future::ready(Ok(sections.map(|section| settings[section].clone()).collect()))
            });
            router.unhandled_request(|_, _| std::future::ready(Ok(Value::Null)));
            router.unhandled_notification(|_, _| ControlFlow::Continue(()));
            router
        });
        let conversation = tokio::spawn(conversation.run_buffered(output.compat(), input.compat_write()));
        Ok(Self { socket, conversation: AbortOnDropHandle::new(conversation), silent_since: None, process })
    }

    /// The parameters are written as JSON, which is far shorter than the protocol's structs.
    pub fn tell<N: Notification>(&self, params: Value) -> Result<()> {
        self.socket.notify::<N>(parse(params)?).ok().context("The language server has ended.")
    }

    pub async fn ask<R: Request>(&mut self, params: Value) -> Result<R::Result> {
        let params = parse(params)?;
        let deadline = *self.silent_since.get_or_insert_with(Instant::now) + ANSWER_LIMIT;
        let answer = timeout_at(deadline, self.socket.request::<R>(params)).await;
        let answer = answer.ok().context("The language server does not answer.")?;
        self.silent_since = None;
        match answer {
            Ok(result) => Ok(result),
            Err(async_lsp::Error::Response(error)) => bail!(Refusal(error.message)),
            Err(async_lsp::Error::Deserialize(error)) => bail!("The language server's answer makes no sense: {error}"),
            Err(_) => bail!("The language server has ended."),
        }
    }

    pub fn is_lost(&self) -> bool {
        self.conversation.is_finished() || self.silent_since.is_some_and(|since| since.elapsed() >= ANSWER_LIMIT)
    }

    /// Kills what is left of it, and says what happened to it.
    pub async fn last_words(self) -> String {
        self.process.last_words().await
    }
}

fn parse<T: DeserializeOwned>(params: Value) -> Result<T> {
    Ok(T::deserialize(params)?)
}
