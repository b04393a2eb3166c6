//! Sessions through the host's API, where it does not store them as JSONL.

use anyhow::Result;
use dsh_core::{Host, SessionLog};
use tokio::runtime::Handle;
use xxhash_rust::xxh3::xxh3_64;

use super::rows::{Extractor, SAID_EVENTS, TOOL_EVENTS};
use super::{Earlier, Entry, Reading, Skipped, Source};

/// The host's own store. A log's path is its session's id. Its methods block, so they run outside the runtime.
pub struct HostStore {
    pub host: Host,
    pub runtime: Handle,
}

impl HostStore {
    fn events(&self, id: &str, from_seq: u64) -> Result<SessionLog> {
        let types = [SAID_EVENTS.as_slice(), &TOOL_EVENTS].concat();
        self.runtime.block_on(self.host.read_session(id, from_seq, &types))
    }
}

impl Source for HostStore {
    fn name(&self, _: &std::path::Path) -> String {
        "host".to_owned()
    }

    fn list(&self) -> Result<(Vec<Entry>, Vec<Skipped>)> {
        let sessions = self.runtime.block_on(self.host.stored_sessions())?.into_iter();
        let entries = sessions.map(|stored| Entry {
            key: xxh3_64(stored.id.as_bytes()),
            stamp: xxh3_64(stored.revision.as_bytes()),
            path: stored.id,
            recency: 0,
        });
        Ok((entries.collect(), Vec::new()))
    }

    fn read(&self, entry: &Entry, earlier: Option<Earlier>) -> Result<Reading> {
        let earlier = earlier.filter(|earlier| earlier.summary.problem.is_none());
        let log = self.events(&entry.path, earlier.as_ref().map_or(0, |earlier| earlier.summary.next_seq))?;
        let mut extractor = start(&log.header, log.inherited_events)?;
        let resumed = earlier.is_some();
        if let Some(earlier) = earlier {
            // An upgrade renumbers the events.
            let now = extractor.summary();
            if (now.version, now.created) != (earlier.summary.version, earlier.summary.created) {
                return self.read(entry, None);
            }
            extractor = Extractor::resume(earlier.summary.clone());
        }
        log.events.iter().for_each(|event| extractor.event(event));
        Ok(Reading { transcript: extractor.finish(), resumed, has_trusted: false, decoded_bytes: 0 })
    }

    fn locate(&self, id: &str) -> String {
        format!("session {id} in the host's store")
    }
}

/// Starts on a session as the host holds it in memory, where a header has no `type`.
pub fn start(header: &serde_json::Value, inherited_events: u64) -> Result<Extractor> {
    let mut header = header.clone();
    if let Some(fields) = header.as_object_mut() {
        fields.insert("type".to_owned(), "session".into());
    }
    let mut extractor = Extractor::new(&header)?;
    let summary = extractor.summary();
    summary.inherited = summary.inherited.max(inherited_events);
    Ok(extractor)
}
