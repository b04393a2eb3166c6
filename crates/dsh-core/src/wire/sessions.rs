//! The host's sessions. Headers and events are passed on as the log has them, for the plugin to read.

use std::path::PathBuf;

use serde::Deserialize;
use serde_json::Value;

/// How the host stores its sessions.
#[derive(Clone, Debug, Deserialize, PartialEq, Eq)]
#[cfg_attr(test, derive(ts_rs::TS))]
#[serde(tag = "kind", rename_all = "camelCase")]
pub enum SessionStore {
    /// As JSONL logs.
    Jsonl {
        /// Their folder; `None` if the host does not say, which leaves `sessions` in its home.
        root: Option<PathBuf>,
    },
    /// Some other way, or not at all: only its API can read them.
    Other,
}

/// A session in the host's store.
#[derive(Clone, Debug, Deserialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
pub struct StoredSession {
    /// Its id.
    pub id: String,
    /// Changes when the session does.
    pub revision: String,
}

/// An event that the host has just appended.
#[derive(Clone, Debug, Deserialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
#[serde(rename_all = "camelCase")]
pub struct SessionEvent {
    /// The session's header.
    pub header: Value,
    /// How many of its first events a fork has copied.
    pub inherited_events: u64,
    /// `{type, seq, time, data, ...}`.
    pub event: Value,
}

/// Events of one session.
#[derive(Clone, Debug, Deserialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
#[serde(rename_all = "camelCase")]
pub struct SessionLog {
    /// The session's header.
    pub header: Value,
    /// How many of its first events a fork has copied.
    pub inherited_events: u64,
    /// Each as `{type, seq, time, data, ...}`.
    pub events: Vec<Value>,
    /// Long sessions come in pages, to spare the host's thread.
    pub(crate) continues_at: Option<u64>,
}
