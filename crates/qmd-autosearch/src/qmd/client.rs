//! Calls QMD's tools, in one session that is opened when it is needed and again after it has failed.

use std::fmt;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result, anyhow};
use dsh_core::{Ledger, text};
use rmcp::ServiceError;
use rmcp::model::{CallToolRequestParams, CallToolResult};
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};
use tokio::sync::{Mutex, OnceCell};
use tokio::time::{Instant, sleep, timeout};
use tokio_util::sync::CancellationToken;

use super::session::{self, Endpoint, Session};
use super::{Found, Status};

const STATUS_DEADLINE: Duration = Duration::from_secs(5);
/// Long enough for QMD to start, and to load its embedding model.
const QUICK_DEADLINE: Duration = Duration::from_secs(30);

pub struct Client {
    pub endpoint: Endpoint,
    ledger: Ledger,
    http: OnceCell<reqwest::Client>,
    /// Each call under way holds a clone.
    session: Mutex<Option<Arc<Session>>>,
    /// While QMD starts llama.cpp for one call, it prints its answers to others on stderr. So calls to a child queue up.
    queue: Mutex<()>,
    last_used: parking_lot::Mutex<Instant>,
    closed: CancellationToken,
}

/// QMD is up, and has answered a call with an error.
#[derive(Debug)]
pub struct Refusal(pub String);

impl fmt::Display for Refusal {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(&text::one_line(&self.0, 300))
    }
}

impl std::error::Error for Refusal {}

impl Client {
    pub fn new(endpoint: Endpoint, ledger: Ledger) -> Self {
        Self {
            endpoint,
            ledger,
            http: OnceCell::new(),
            session: Mutex::default(),
            queue: Mutex::default(),
            last_used: Instant::now().into(),
            closed: CancellationToken::new(),
        }
    }

    pub async fn status(&self) -> Result<Status> {
        let deadline = match self.endpoint {
            Endpoint::Url(_) => STATUS_DEADLINE,
            Endpoint::Program(_) => QUICK_DEADLINE,
        };
        self.call("status", json!({}), Some(deadline)).await
    }

    /// A rerank may take any time: it holds up no other call, and never ends the session. So on a child it has to
    /// follow a search by meaning, which starts llama.cpp, or be the only call.
    pub async fn query(&self, arguments: Value) -> Result<Vec<Found>> {
        #[derive(Deserialize)]
        struct Answer {
            results: Vec<Found>,
        }
        let deadline = if arguments["rerank"] == true { None } else { Some(QUICK_DEADLINE) };
        Ok(self.call::<Answer>("query", arguments, deadline).await?.results)
    }

    /// The release that the open session's server says it is.
    pub async fn version(&self) -> Option<String> {
        let info = self.session.lock().await.as_ref()?.service.peer_info()?;
        Some(text::one_line(&info.server_info.as_ref()?.version, 40))
    }

    /// Ends the session, and a child with it, whenever no call has used it for that long. Goes on until it is dropped.
    pub async fn keep_ending_when_idle(&self, idle: Duration) {
        loop {
            sleep((idle / 4).min(Duration::from_secs(15))).await;
            let is_idle =
                |open: &mut Arc<Session>| Arc::strong_count(open) == 1 && self.last_used.lock().elapsed() >= idle;
            if self.session.lock().await.take_if(is_idle).is_some() {
                self.ledger.record("stopped QMD, which was idle");
            }
        }
    }

    pub fn is_closed(&self) -> bool {
        self.closed.is_cancelled()
    }

    /// Ends the session, which an older QMD would otherwise keep for ever. Calls under way fail, and so do later ones.
    pub async fn close(&self) {
        self.closed.cancel();
        let Some(session) = self.session.lock().await.take() else { return };
        session.kill_child();
        session.service.cancellation_token().cancel();
        if let Some(session) = Arc::into_inner(session) {
            _ = session.service.waiting().await;
        }
    }

    async fn call<T: DeserializeOwned>(
        &self,
        tool: &'static str,
        arguments: Value,
        deadline: Option<Duration>,
    ) -> Result<T> {
        let must_queue = deadline.is_some() && matches!(self.endpoint, Endpoint::Program(_));
        let deadline = deadline.unwrap_or(Duration::MAX);
        let request = CallToolRequestParams::new(tool).with_arguments(serde_json::from_value(arguments)?);
        let mut used = None;
        let exchange = async {
            let _turn = if must_queue { Some(self.queue.lock().await) } else { None };
            let session = used.insert(self.session().await?);
            session.service.call_tool(request).await.map_err(explain_call)
        };
        let answer = match self.closed.run_until_cancelled(timeout(deadline, exchange)).await {
            Some(Ok(answer)) => answer,
            Some(Err(_)) => Err(anyhow!("no answer in {} s", deadline.as_secs())),
            None => return Err(anyhow!("the plugin is ending")),
        };
        *self.last_used.lock() = Instant::now();
        if let (Err(error), Some(used)) = (&answer, used)
            && !error.is::<Refusal>()
        {
            used.kill_child();
            // Dropping the session also drops what it still holds for the failed call.
            self.session.lock().await.take_if(|current| Arc::ptr_eq(current, &used));
        }
        structured(answer?)
    }

    async fn session(&self) -> Result<Arc<Session>> {
        let mut session = self.session.lock().await;
        match session.take() {
            Some(ended) if ended.service.is_transport_closed() => self.ledger.record("QMD has ended by itself"),
            Some(open) => return Ok(session.insert(open).clone()),
            None => {}
        }
        let opened = match &self.endpoint {
            Endpoint::Url(url) => {
                let http = self.http.get_or_try_init(|| session::http_client(url)).await?;
                Session::over_http(url, http.clone()).await?
            }
            Endpoint::Program(program) => {
                let started = Instant::now();
                let opened = Session::with_child(program).await?;
                self.ledger.record(format_args!("started QMD in {} ms", started.elapsed().as_millis()));
                opened
            }
        };
        Ok(session.insert(Arc::new(opened)).clone())
    }
}

fn structured<T: DeserializeOwned>(answer: CallToolResult) -> Result<T> {
    if answer.is_error == Some(true) {
        let reason = answer.content.iter().find_map(|block| block.as_text()).map(|block| block.text.clone());
        return Err(Refusal(reason.unwrap_or_default()).into());
    }
    serde_json::from_value(answer.structured_content.unwrap_or_default()).context("the answer is not QMD's")
}

fn explain_call(error: ServiceError) -> anyhow::Error {
    match error {
        ServiceError::McpError(error) => Refusal(error.message.into()).into(),
        ServiceError::TransportSend(error) => session::explain_transport(&error),
        ServiceError::TransportClosed => anyhow!("it ended during a call"),
        other => anyhow!("{other}"),
    }
}
