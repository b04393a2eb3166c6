//! What this host's sessions have said that their logs may not hold yet. It stays in this process.

use std::sync::Arc;

use anyhow::Result;
use dsh_core::{SessionEvent, SessionLog};
use foldhash::{HashMap, HashSet};
use xxhash_rust::xxh3::xxh3_64_with_seed;

use crate::index::builder::Builder;
use crate::index::conversation::Conversation;
use crate::index::doc::Layer;
use crate::index::folder::number_above;
use crate::index::segment::{Origin, Segment};
use crate::index::view::View;
use crate::log::host::start;
use crate::log::rows::Extractor;
use crate::log::{Message, Transcript};

/// Not a message, but it tells which question an agent is answering.
pub const TURN_START: &str = "turn/start";
/// From here on the agent no longer has the earlier part of its turn in front of it.
pub const COMPACTION: &str = "compaction/summary";

#[derive(Default)]
pub struct Live {
    sessions: HashMap<String, Session>,
    /// Goes up whenever [`transcripts`](Self::transcripts) may give something new.
    pub revision: u64,
}

struct Session {
    extractor: Extractor,
    /// Whether it has the events from before we started to listen.
    caught_up: bool,
    turn_start: Option<u64>,
    /// The revision of its last event.
    changed: u64,
}

impl Live {
    pub fn append(&mut self, SessionEvent { header, inherited_events, event }: &SessionEvent) {
        let Some(session) = self.session(header, *inherited_events) else { return };
        if event["type"] == TURN_START || event["type"] == COMPACTION {
            session.turn_start = event["seq"].as_u64();
        } else {
            session.extractor.event(event);
        }
    }

    /// Takes events that were appended before we listened, or while the engine was down.
    pub fn catch_up(&mut self, log: &SessionLog) {
        if let Some(session) = self.session(&log.header, log.inherited_events) {
            log.events.iter().for_each(|event| session.extractor.event(event));
            session.caught_up = true;
        }
    }

    pub fn is_caught_up(&self, id: &str) -> bool {
        self.sessions.get(id).is_some_and(|session| session.caught_up)
    }

    pub fn turn_start(&self, id: &str) -> Option<u64> {
        self.sessions.get(id)?.turn_start
    }

    pub fn transcripts(&self) -> Vec<Transcript> {
        let mut transcripts: Vec<_> =
            self.sessions.values().map(|session| session.extractor.clone().finish()).collect();
        transcripts.retain(|transcript| transcript.title.is_some() || !transcript.messages.is_empty());
        transcripts.iter_mut().for_each(|transcript| transcript.messages.sort_by_key(|message| message.seq));
        transcripts
    }

    /// Forgets the messages of a session that the index now holds, given by their identities.
    pub fn forget_stored(&mut self, id: &str, stored: &HashSet<u64>) {
        if let Some(session) = self.sessions.get_mut(id) {
            session.extractor.forget(|message| stored.contains(&message.identity()));
        }
    }

    /// Forgets the sessions that had closed at that revision. The host stores a session before it lets go of it.
    pub fn forget_closed(&mut self, open: &[String], revision: u64) {
        let before = self.sessions.len();
        self.sessions.retain(|id, session| session.changed > revision || open.contains(id));
        self.revision += u64::from(self.sessions.len() < before);
    }

    fn session(&mut self, header: &serde_json::Value, inherited_events: u64) -> Option<&mut Session> {
        let id = header["id"].as_str()?;
        if !self.sessions.contains_key(id) {
            let extractor = start(header, inherited_events).ok()?;
            self.sessions.insert(id.to_owned(), Session { extractor, caught_up: false, turn_start: None, changed: 0 });
        }
        self.revision += 1;
        let session = self.sessions.get_mut(id)?;
        session.changed = self.revision;
        Some(session)
    }
}

/// The identities of those of a live session's messages that are stored.
pub fn stored(conversation: Conversation, live: &Transcript) -> HashSet<u64> {
    let identities = live.title.iter().chain(&live.messages).map(Message::identity).collect();
    conversation
        .holding(&[Layer::Title, Layer::Messages], &identities)
        .into_iter()
        .map(|(identity, _)| identity)
        .collect()
}

/// The view with one more segment, for this process alone, that has what the sessions have beyond their logs.
pub fn overlay(view: &Arc<View>, unflushed: Vec<Transcript>) -> Result<Arc<View>> {
    let mut builder = Builder::default();
    for mut live in unflushed {
        let Some(known) = view.find(&live.summary.id) else {
            // Seeded, so that it is not the key of a log.
            let key = xxh3_64_with_seed(live.summary.id.as_bytes(), 1);
            builder.add(Origin { key, ..Origin::default() }, live);
            continue;
        };
        let stored = stored(known, &live);
        let titled_at = known.docs(Layer::Title).next().map(|title| title.record().written);
        live.messages.retain(|message| !stored.contains(&message.identity()));
        live.title.take_if(|title| stored.contains(&title.identity()) || Some(title.time) < titled_at);
        if live.title.is_some() || !live.messages.is_empty() {
            let origin = Origin { follows: Some(known.summary.end()), ..known.last.origin.clone() };
            builder.add(origin, Transcript { summary: known.summary.clone(), ..live });
        }
    }
    if builder.is_empty() {
        return Ok(view.clone());
    }
    Ok(view.with(Segment::in_memory(&builder.finish(), number_above(0))?.into()).into())
}
