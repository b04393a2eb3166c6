//! One MCP session with QMD, opened when it is needed and again after it has failed.

use std::fmt;
use std::net::{Ipv4Addr, Ipv6Addr, SocketAddr};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use anyhow::{Context, Result, anyhow, ensure};
use dsh_core::text;
use rmcp::model::{CallToolRequestParams, CallToolResult};
use rmcp::service::{ClientInitializeError, RunningService};
use rmcp::transport::streamable_http_client::{StreamableHttpClientTransportConfig, StreamableHttpError};
use rmcp::transport::{DynamicTransportError, StreamableHttpClientTransport};
use rmcp::{RoleClient, ServiceError, ServiceExt};
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};
use tokio::sync::{Mutex, OnceCell};
use url::{Host, Url};

use super::{Found, Status};
use crate::query::Query;

const STATUS_DEADLINE: Duration = Duration::from_secs(5);
/// Long enough for QMD to load its embedding model.
const QUICK_DEADLINE: Duration = Duration::from_secs(30);
const RERANK_DEADLINE: Duration = Duration::from_secs(120);
/// Node closes an idle connection after 5 s, and a request sent just then would be lost.
const IDLE_CONNECTION: Duration = Duration::from_secs(4);
const MAX_REPLY_BYTES: usize = 4 << 20;

type Session = RunningService<RoleClient, ()>;

pub struct Client {
    url: Url,
    http: OnceCell<reqwest::Client>,
    session: Mutex<Option<Arc<Session>>>,
    closed: AtomicBool,
}

/// QMD is up, and has answered a call with an error.
#[derive(Debug)]
pub struct Refusal(String);

impl fmt::Display for Refusal {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(&text::one_line(&self.0, 300))
    }
}

impl std::error::Error for Refusal {}

impl Client {
    pub fn new(url: Url) -> Self {
        Self { url, http: OnceCell::new(), session: Mutex::default(), closed: AtomicBool::new(false) }
    }

    /// The URL without the parts that may hold a secret.
    pub fn address(&self) -> String {
        let path = if self.url.path() == "/mcp" { "/mcp" } else { "/…" };
        format!("{}{path}", self.url.origin().ascii_serialization())
    }

    pub fn is_loopback(&self) -> bool {
        match self.url.host() {
            Some(Host::Ipv4(address)) => address.is_loopback() || address.is_unspecified(),
            Some(Host::Ipv6(address)) => address.is_loopback(),
            host => host == Some(Host::Domain("localhost")),
        }
    }

    pub async fn status(&self) -> Result<Status> {
        self.call("status", json!({}), STATUS_DEADLINE).await
    }

    pub async fn query(&self, query: &Query, rerank: bool) -> Result<Vec<Found>> {
        #[derive(Deserialize)]
        struct Answer {
            results: Vec<Found>,
        }
        let deadline = if rerank { RERANK_DEADLINE } else { QUICK_DEADLINE };
        match self.call::<Answer>("query", query.arguments(rerank), deadline).await {
            Ok(answer) => Ok(answer.results),
            Err(error) => match error.downcast::<Refusal>() {
                // The reason goes to the ledger, and may quote the query.
                Ok(Refusal(reason)) => Err(Refusal(query.hide_in(&reason)).into()),
                Err(other) => Err(other),
            },
        }
    }

    /// The release that the open session's server says it is.
    pub async fn version(&self) -> Option<String> {
        let info = self.session.lock().await.as_ref()?.peer_info()?;
        Some(text::one_line(&info.server_info.as_ref()?.version, 40))
    }

    pub fn is_closed(&self) -> bool {
        self.closed.load(Ordering::Relaxed)
    }

    /// Ends the session, which an older QMD would otherwise keep for ever. Calls under way fail, and so do later ones.
    pub async fn close(&self) {
        self.closed.store(true, Ordering::Relaxed);
        let Some(session) = self.session.lock().await.take() else { return };
        session.cancellation_token().cancel();
        if let Some(session) = Arc::into_inner(session) {
            _ = session.waiting().await;
        }
    }

    async fn call<T: DeserializeOwned>(&self, tool: &'static str, arguments: Value, deadline: Duration) -> Result<T> {
        let request = CallToolRequestParams::new(tool).with_arguments(serde_json::from_value(arguments)?);
        let mut used = None;
        let exchange = async { used.insert(self.session().await?).call_tool(request).await.map_err(explain_call) };
        let late = |_| Err(anyhow!("no answer in {} s", deadline.as_secs()));
        let answer = tokio::time::timeout(deadline, exchange).await.unwrap_or_else(late);
        if let (Err(error), Some(used)) = (&answer, used)
            && !error.is::<Refusal>()
        {
            // Dropping the session also drops what it still holds for the failed call.
            self.session.lock().await.take_if(|current| Arc::ptr_eq(current, &used));
        }
        structured(answer?)
    }

    async fn session(&self) -> Result<Arc<Session>> {
        let mut session = self.session.lock().await;
        ensure!(!self.is_closed(), "the plugin is ending");
        if let Some(session) = &*session {
            return Ok(session.clone());
        }
        let http = self.http.get_or_try_init(|| self.http_client()).await?.clone();
        let mut config = StreamableHttpClientTransportConfig::with_uri(self.url.as_str());
        (config.max_sse_event_size, config.max_json_response_size) = (MAX_REPLY_BYTES, MAX_REPLY_BYTES);
        let opened = ().serve(StreamableHttpClientTransport::with_client(http, config)).await;
        Ok(session.insert(Arc::new(opened.map_err(explain_opening)?)).clone())
    }

    async fn http_client(&self) -> Result<reqwest::Client> {
        #[allow(deprecated, reason = "ring lacks post-quantum key exchange, but builds for every platform")]
        let provider = rustls::crypto::ring::default_provider();
        _ = provider.install_default();
        // QMD listens on one of the two, whichever its own machine resolves first.
        let loopbacks: [SocketAddr; 2] = [(Ipv4Addr::LOCALHOST, 0).into(), (Ipv6Addr::LOCALHOST, 0).into()];
        let mut builder = reqwest::Client::builder()
            .resolve_to_addrs("localhost", &loopbacks)
            .pool_idle_timeout(IDLE_CONNECTION)
            // The person's words go to the configured address and no other.
            .redirect(reqwest::redirect::Policy::none());
        if self.is_loopback() {
            builder = builder.no_proxy();
        }
        if self.url.scheme() == "http" {
            // Loading the system's certificates takes time, and fails where there are none.
            builder = builder.tls_certs_only([]);
        }
        dsh_core::blocking(move || builder.build()).await.context("cannot set up HTTP")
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
        ServiceError::TransportSend(error) => explain_transport(&error),
        other => anyhow!("{other}"),
    }
}

fn explain_opening(error: ClientInitializeError) -> anyhow::Error {
    match error {
        ClientInitializeError::TransportError { error, .. } => explain_transport(&error),
        other => anyhow!("{other}"),
    }
}

/// The innermost cause, such as "Connection refused": the outer ones name Rust types and the whole URL.
fn explain_transport(error: &DynamicTransportError) -> anyhow::Error {
    let outer: &dyn std::error::Error = match error.error.downcast_ref::<StreamableHttpError<reqwest::Error>>() {
        Some(StreamableHttpError::Client(error)) => error,
        _ => &*error.error,
    };
    let innermost = std::iter::successors(Some(outer), |error| error.source()).last().unwrap_or(outer);
    anyhow!(text::one_line(&innermost.to_string(), 300))
}
