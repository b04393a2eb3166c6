//! One MCP session with QMD: over HTTP with a server that the person runs, or over stdio with a child process.

use std::fmt;
use std::net::{Ipv4Addr, Ipv6Addr, SocketAddr};
use std::time::Duration;

use anyhow::{Context, Result, anyhow, bail};
use dsh_core::child::Child;
use dsh_core::text;
use parking_lot::Mutex;
use rmcp::service::{ClientInitializeError, RunningService};
use rmcp::transport::streamable_http_client::{StreamableHttpClientTransportConfig, StreamableHttpError};
use rmcp::transport::{DynamicTransportError, StreamableHttpClientTransport};
use rmcp::{RoleClient, ServiceExt};
use url::{Host, Url};

use super::{INSTALL_QMD, Program};

const START_QMD: &str = "start it with `qmd mcp --http --port <port>`, or remove `qmdUrl` to have the plugin run QMD";
/// Node closes an idle connection after 5 s, and a request sent just then would be lost.
const IDLE_CONNECTION: Duration = Duration::from_secs(4);
const MAX_REPLY_BYTES: usize = 4 << 20;

/// Where QMD is.
#[derive(Clone, Debug, PartialEq)]
pub enum Endpoint {
    Url(Url),
    /// The plugin runs it. It gets no port, on which any other program could read the notes.
    Program(Program),
}

pub struct Session {
    pub service: RunningService<RoleClient, ()>,
    child: Mutex<Option<Child>>,
}

impl Endpoint {
    /// What to do if QMD does not answer.
    pub fn fix(&self) -> &'static str {
        match self {
            Self::Url(_) => START_QMD,
            Self::Program(_) => INSTALL_QMD,
        }
    }

    /// Whether QMD sees this machine's files.
    pub fn is_local(&self) -> bool {
        match self {
            Self::Url(url) => is_loopback(url),
            Self::Program(_) => true,
        }
    }
}

/// Of a URL, only the server: any other part may hold a secret.
impl fmt::Display for Endpoint {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Url(url) => {
                formatter.write_str(dsh_core::address::server(url.as_str()).as_deref().unwrap_or("`qmdUrl`"))
            }
            Self::Program(_) => formatter.write_str("`qmd mcp`"),
        }
    }
}

impl Session {
    pub async fn over_http(url: &Url, http: reqwest::Client) -> Result<Self> {
        let mut config = StreamableHttpClientTransportConfig::with_uri(url.as_str());
        config.max_sse_event_size = MAX_REPLY_BYTES;
        config.max_json_response_size = MAX_REPLY_BYTES;
        match ().serve(StreamableHttpClientTransport::with_client(http, config)).await {
            Ok(service) => Ok(Self { service, child: Mutex::default() }),
            Err(ClientInitializeError::TransportError { error, .. }) => Err(explain_transport(&error)),
            Err(other) => bail!("{other}"),
        }
    }

    pub async fn with_child(program: &Program) -> Result<Self> {
        let command = program.command(&["mcp"]).await?;
        let (mut child, output, input) = Child::spawn(command, |_| true).await.context("it cannot be started")?;
        let service = tokio::select! {
            opened = ().serve((output, input)) => opened.ok(),
            _ = child.ended() => None,
        };
        match service {
            Some(service) => Ok(Self { service, child: Mutex::new(Some(child)) }),
            None => bail!("it ended as it started: {}", child.last_words().await),
        }
    }

    /// Ends a child at once, under any other call too: it may be frozen, and there must never be two.
    pub fn kill_child(&self) {
        self.child.lock().take();
    }
}

pub async fn http_client(url: &Url) -> Result<reqwest::Client> {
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
    if is_loopback(url) {
        builder = builder.no_proxy();
    }
    if url.scheme() == "http" {
        // Loading the system's certificates takes time, and fails where there are none.
        builder = builder.tls_certs_only([]);
    }
    dsh_core::blocking(move || builder.build()).await.context("cannot set up HTTP")
}

/// The innermost cause, such as "Connection refused": the outer ones name Rust types and the whole URL.
pub fn explain_transport(error: &DynamicTransportError) -> anyhow::Error {
    let outer: &dyn std::error::Error = match error.error.downcast_ref::<StreamableHttpError<reqwest::Error>>() {
        Some(StreamableHttpError::Client(error)) => error,
        // After the status comes the server's page, which may repeat the URL's path.
        Some(StreamableHttpError::UnexpectedServerResponse(answer)) => {
            return anyhow!(text::one_line(answer.split(':').next().unwrap_or_default(), 300));
        }
        _ => &*error.error,
    };
    let innermost = std::iter::successors(Some(outer), |error| error.source()).last().unwrap_or(outer);
    anyhow!(text::one_line(innermost.to_string().split(" for url").next().unwrap_or_default(), 300))
}

fn is_loopback(url: &Url) -> bool {
    match url.host() {
        Some(Host::Ipv4(address)) => address.is_loopback() || address.is_unspecified(),
        Some(Host::Ipv6(address)) => address.is_loopback(),
        host => host == Some(Host::Domain("localhost")),
    }
}
