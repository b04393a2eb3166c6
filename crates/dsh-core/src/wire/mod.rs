//! The messages between adapter and engine: JSON-RPC 2.0, one a line. `adapter/wire.ts` is generated from these types.
//!
//! Both ends ship in one bundle, so the wire is no public interface and has no version.

pub mod peer;
pub mod sessions;
pub mod surface;

use std::path::PathBuf;

use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::Words;
use crate::form::Setting;
use sessions::SessionEvent;
use surface::Surface;

/// The longest line, in either direction.
pub const MAX_MESSAGE_BYTES: usize = 16 << 20;

#[derive(Deserialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
#[serde(tag = "method", content = "params", rename_all = "camelCase", rename_all_fields = "camelCase")]
pub enum ToEngine {
    /// The first message, and again when settings change. Answered once the plugin has registered.
    Configure {
        config: Value,
        /// The host's profile, if it says.
        profile: Option<String>,
    },
    Ping,
    /// The slash command, with what was typed after its name. Answered with text.
    Command {
        input: String,
    },
    Cancel {
        id: u64,
    },
    /// Answered with a reason to fail the turn, or null.
    Prepare {
        agent: AgentInfo,
        registered: bool,
    },
    /// Answered with `Notes`, for the step's request.
    Step {
        agent: AgentInfo,
        first: bool,
        entering: Vec<Entering>,
        others: Others,
    },
    /// Answered with a reason to deny, or null. For an observed tool, this and `AfterTool` are notifications.
    BeforeTool {
        call: Call,
    },
    /// Answered with a message to add, or null.
    AfterTool {
        call: Call,
        outcome: ToolOutcome,
    },
    CallBegins {
        call: Call,
    },
    CallEnded {
        agent: AgentInfo,
        id: String,
    },
    /// Answered with `Notes`. A message among them gives the turn one more step.
    TurnStopping {
        agent: AgentInfo,
        others: Others,
    },
    /// Answered with the tool's text.
    CallTool {
        call: Call,
    },
    CallService {
        method: String,
        argument: Value,
    },
    /// Answered with a `RouteReply`. `origin` is null if the host has admitted the request itself.
    Route {
        request: RouteRequest,
        origin: Option<RequestOrigin>,
    },
    SessionEvent(SessionEvent),
    Compacted {
        agent: String,
    },
    TurnEnded {
        agent: String,
        /// Its number in the session.
        turn: u64,
    },
    AgentClosed {
        agent: String,
    },
}

#[derive(Serialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
#[serde(tag = "method", content = "params", rename_all = "camelCase", rename_all_fields = "camelCase")]
pub enum ToAdapter {
    Register {
        agent: Option<String>,
        surface: Box<Surface>,
    },
    /// Answered with null if the service is absent, or else with its answer as a list of one.
    CallService {
        service: String,
        required: Vec<String>,
        method: String,
        arguments: Vec<Value>,
    },
    SandboxPolicy {
        agent: String,
    },
    /// Answered with those of the tools that the agent has.
    AgentTools {
        agent: String,
        names: Vec<String>,
    },
    /// Answered with whether the system prompt of the agent's latest request holds the text.
    PromptHolds {
        agent: String,
        text: String,
    },
    /// Answered with a `Seen` for each path.
    SeenFiles {
        agent: String,
        paths: Vec<PathBuf>,
    },
    MarkSeen {
        agent: String,
        paths: Vec<PathBuf>,
    },
    Visited {
        agent: String,
        call: String,
        paths: Vec<PathBuf>,
    },
    SessionStore,
    StoredSessions,
    LiveSessions,
    ReadSession {
        id: String,
        from_seq: u64,
        types: Vec<String>,
    },
    ArchivedSessions,
}

/// What is built into a bundle's adapter, since it is needed before any engine runs.
#[derive(Serialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
#[serde(rename_all = "camelCase")]
pub struct Manifest {
    pub id: &'static str,
    pub version: &'static str,
    /// Answers with a `Status`.
    pub status_route: String,
    /// Takes `edits`, a list of `Edit` as JSON, and answers with `Saved`. It is served only behind the host's login.
    pub save_route: String,
    /// Takes the `language` in which the slash command is to answer.
    pub language_route: String,
    /// What the slash command takes after its name.
    pub command_hint: Words,
    pub settings: Vec<Setting>,
}

/// The last parts of the routes that every plugin has.
pub const STATUS: &str = "status";
pub const SAVE: &str = "settings";
pub const LANGUAGE: &str = "language";

pub fn route_of(id: &str, name: &str) -> String {
    format!("/api/{id}/{name}")
}

/// Sent with every call, so that a restarted engine knows each live agent as soon as it matters.
#[derive(Default, Deserialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
#[serde(rename_all = "camelCase")]
pub struct AgentInfo {
    pub id: String,
    pub cwd: Option<PathBuf>,
    pub starting_dir: Option<PathBuf>,
    pub parent: Option<String>,
    pub log_version: u32,
    pub subagent: bool,
    pub jobs: Vec<String>,
}

/// What the host's other plugins have done in a turn.
#[derive(Deserialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
#[serde(rename_all = "camelCase")]
pub struct Others {
    /// Of their open findings that the model has been told.
    pub places: Vec<String>,
    /// Whether any plugin, this one too, has kept the turn from ending.
    pub has_had_further_step: bool,
}

#[derive(Serialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
pub struct Notes {
    pub messages: Vec<Message>,
    /// For the other plugins' `Others`.
    pub places: Vec<String>,
}

#[derive(Deserialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
pub struct Call {
    /// Null when another plugin runs the tool, for no agent.
    pub agent: Option<AgentInfo>,
    pub id: String,
    pub name: String,
    #[serde(default)]
    pub arguments: Value,
    pub nested: bool,
}

/// A message that enters a step.
#[derive(Deserialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
pub struct Entering {
    pub kind: String,
    pub texts: Vec<String>,
}

/// How a call ended.
#[derive(Clone, Debug, Default, Deserialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
#[serde(default)]
pub struct ToolOutcome {
    /// Whether the tool failed or was denied.
    pub failed: bool,
    /// Whether a downstream hook has replaced the result with an error, although the tool ran.
    pub blocked: bool,
    /// The result, for a tool in [`Hooks::tool_values`](crate::Hooks::tool_values). A string over 1 MiB has
    /// lost its middle.
    pub value: Value,
    /// The result as the model reads it, with [`Hooks::failure_marks`](crate::Hooks::failure_marks). It is cut likewise.
    pub output: String,
}

#[derive(Serialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
pub struct Message {
    pub id: String,
    pub role: &'static str,
    pub content: Vec<TextBlock>,
    pub source: Source,
}

#[derive(Serialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
pub struct TextBlock {
    pub r#type: &'static str,
    pub text: String,
}

#[derive(Serialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
pub struct Source {
    pub kind: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    #[cfg_attr(test, ts(optional))]
    pub plugin: Option<String>,
    pub form: &'static str,
    pub summary: String,
}

/// A request to one of the plugin's routes, with any HTTP method.
#[derive(Clone, Debug, Deserialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
pub struct RouteRequest {
    /// The route, as registered.
    pub path: String,
    /// The query's decoded names and values, in order.
    pub query: Vec<(String, String)>,
}

impl RouteRequest {
    /// The first value of that name.
    pub fn parameter(&self, name: &str) -> Option<&str> {
        self.query.iter().find(|(key, _)| key == name).map(|(_, value)| value.as_str())
    }
}

/// What says where a request comes from, and which names the host answers to.
#[derive(Default, Deserialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
#[serde(rename_all = "camelCase")]
pub struct RequestOrigin {
    pub host: Option<String>,
    pub origin: Option<String>,
    pub fetch_site: Option<String>,
    pub trusted_hosts: Vec<String>,
}

/// The answer to a [`RouteRequest`]. It is never cached.
#[derive(Debug, Serialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
#[serde(rename_all = "camelCase")]
pub struct RouteReply {
    pub(crate) status: u16,
    pub(crate) content_type: &'static str,
    /// Already text, so the host's thread does not have to parse it.
    pub(crate) body: String,
}

impl RouteReply {
    /// A reply with a JSON body.
    pub fn json(status: u16, body: &impl Serialize) -> anyhow::Result<Self> {
        Ok(Self { status, content_type: "application/json; charset=utf-8", body: serde_json::to_string(body)? })
    }
}

/// How the host's record of what an agent has read or written compares with a file.
#[derive(Clone, Copy, Debug, Deserialize, PartialEq, Eq)]
#[cfg_attr(test, derive(ts_rs::TS))]
#[serde(rename_all = "lowercase")]
pub enum Seen {
    /// There is no record, so `edit` would ask for a `read` first.
    Never,
    /// The file is as the agent last saw it.
    Current,
    /// The file has changed since, so `edit` would refuse it.
    Stale,
}

/// What the host lets an agent write.
#[derive(Clone, Debug, Deserialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
#[serde(rename_all = "camelCase")]
pub struct SandboxPolicy {
    /// How far.
    pub mode: SandboxMode,
    /// The workspace that [`SandboxMode::WorkspaceWrite`] means.
    pub workspace_root: Option<PathBuf>,
}

/// How far an agent may write.
#[derive(Clone, Copy, Debug, Deserialize, PartialEq, Eq)]
#[cfg_attr(test, derive(ts_rs::TS))]
#[serde(rename_all = "kebab-case")]
pub enum SandboxMode {
    /// Anywhere.
    DangerFullAccess,
    /// Within its workspace.
    WorkspaceWrite,
    /// Nowhere. A mode that we do not know counts as this one.
    #[serde(other)]
    ReadOnly,
}
