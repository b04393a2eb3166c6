//! The one rule for what counts in a log, whatever its generation and wherever its events come from.

use std::borrow::Cow;
use std::fmt;

use anyhow::{Result, anyhow, bail, ensure};
use dsh_core::message::words_of_person;
use dsh_core::text::clip;
use foldhash::HashSet;
use serde::Deserialize;
use serde::de::{Deserializer, Visitor};
use serde_json::Value;

use super::{Message, Role, Summary, Transcript};
use crate::text::utf16_prefix;

/// The events that can change a transcript.
pub const EVENT_TYPES: [&str; 5] =
    ["user/message", "assistant/message", "steering/message", "session/title", "session/end-seed"];
const NEWEST_VERSION: u64 = 4;
/// The most that is kept of one session, by [`size`].
const MAX_SESSION_TEXT: usize = 128 << 20;
const MAX_TITLE: usize = 1000;

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Header {
    version: u32,
    id: String,
    #[serde(default)]
    created_at: Value,
    cwd: Option<String>,
    origin: Option<String>,
    seed_length: Option<u64>,
    delegation_depth: Option<u32>,
}

#[derive(Deserialize)]
struct Kind {
    r#type: String,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Row<'a> {
    #[serde(borrow)]
    r#type: Bytes<'a>,
    seq: Option<u64>,
    time: Option<f64>,
    surface_op: Option<Value>,
    data: Data<'a>,
}

/// A row's `data`, or the `message` in it.
#[derive(Default, Deserialize)]
#[serde(default)]
struct Data<'a> {
    #[serde(borrow)]
    id: Option<Bytes<'a>>,
    content: Vec<Block<'a>>,
    source: Option<Origin<'a>>,
    message: Option<Box<Data<'a>>>,
    title: Bytes<'a>,
    inherited: bool,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Block<'a> {
    #[serde(borrow)]
    r#type: Bytes<'a>,
    text: Bytes<'a>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Origin<'a> {
    #[serde(borrow)]
    kind: Bytes<'a>,
    rpc_id: Option<serde::de::IgnoredAny>,
}

/// A JSON string, unchecked: the host writes lone surrogates, which a `String` would refuse along with their row.
#[derive(Default)]
struct Bytes<'a>(Cow<'a, [u8]>);

impl Bytes<'_> {
    fn text(&self) -> Cow<'_, str> {
        str::from_utf8(&self.0).map_or_else(|_| String::from_utf8_lossy(&self.0), Cow::Borrowed)
    }
}

impl<'de: 'a, 'a> Deserialize<'de> for Bytes<'a> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        struct Any;
        impl<'de> Visitor<'de> for Any {
            type Value = Cow<'de, [u8]>;

            fn expecting(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
                formatter.write_str("a string")
            }

            fn visit_borrowed_bytes<E>(self, bytes: &'de [u8]) -> Result<Self::Value, E> {
                Ok(bytes.into())
            }

            fn visit_bytes<E>(self, bytes: &[u8]) -> Result<Self::Value, E> {
                Ok(bytes.to_vec().into())
            }

            fn visit_str<E>(self, text: &str) -> Result<Self::Value, E> {
                Ok(text.as_bytes().to_vec().into())
            }
        }
        deserializer.deserialize_bytes(Any).map(Bytes)
    }
}

/// Builds a transcript from a session's events, in their order.
#[derive(Clone)]
pub struct Extractor {
    transcript: Transcript,
    /// The `seq` of each user message that names no client. In a subagent's session a model wrote it.
    unsigned: HashSet<u64>,
    text_bytes: usize,
}

impl Extractor {
    /// Starts on a session with this header.
    pub fn new(header: &Value) -> Result<Self> {
        ensure!(header["type"] == "session", "it does not start with a session header");
        // A later format's header may have any shape.
        if let Some(version) = header["version"].as_u64().filter(|&version| version > NEWEST_VERSION) {
            bail!("its format v{version} is newer than this plugin reads (v{NEWEST_VERSION})");
        }
        let unreadable = |error: serde_json::Error| anyhow!("its header is wrong: {}", clip(&error.to_string(), 200));
        let header = Header::deserialize(header).map_err(unreadable)?;
        let Header { version, id, cwd, .. } = header;
        ensure!(!id.is_empty(), "its header has an empty id");
        let is_subagent = header.origin.is_some_and(|origin| origin == "subagent");
        let summary = Summary {
            id,
            cwd: cwd.filter(|cwd| !cwd.is_empty()),
            created: header.created_at.as_f64().unwrap_or(0.0) as i64,
            version,
            depth: if is_subagent { header.delegation_depth.unwrap_or(1).max(1) } else { 0 },
            inherited: header.seed_length.unwrap_or(0),
            ..Summary::default()
        };
        Ok(Self::resume(Transcript { summary, ..Transcript::default() }))
    }

    pub fn resume(mut transcript: Transcript) -> Self {
        transcript.summary.problem = None;
        let text_bytes = transcript.messages.iter().map(size).sum();
        Self { transcript, unsigned: HashSet::default(), text_bytes }
    }

    pub fn summary(&mut self) -> &mut Summary {
        &mut self.transcript.summary
    }

    /// Takes a line of a log. Most are dismissed by their first few bytes.
    pub fn line(&mut self, line: &[u8]) -> serde_json::Result<()> {
        let is_wanted = match line.strip_prefix(br#"{"type":""#).filter(|_| line.ends_with(b"}")) {
            Some(rest) => EVENT_TYPES
                .iter()
                .any(|kind| rest.strip_prefix(kind.as_bytes()).is_some_and(|after| after.starts_with(b"\""))),
            None => EVENT_TYPES.contains(&serde_json::from_slice::<Kind>(line)?.r#type.as_str()),
        };
        if is_wanted {
            self.row(serde_json::from_slice(line)?);
        } else {
            self.skip_row();
        }
        Ok(())
    }

    /// Counts a row, since one without a `seq` is numbered by its place.
    pub fn skip_row(&mut self) {
        self.summary().next_seq = self.summary().next_seq.saturating_add(1);
    }

    /// Takes an event of one of [`EVENT_TYPES`] from the host's API.
    pub fn event(&mut self, event: &Value) {
        match Row::deserialize(event) {
            Ok(row) => self.row(row),
            Err(error) => _ = self.summary().problem.get_or_insert(format!("an event cannot be read: {error}")),
        }
    }

    /// Forgets the messages that pass the test, and the title if it does.
    pub fn forget(&mut self, is_known: impl Fn(&Message) -> bool) {
        self.transcript.messages.retain(|message| !is_known(message));
        self.transcript.title.take_if(|title| is_known(title));
        self.text_bytes = self.transcript.messages.iter().map(size).sum();
    }

    /// Only now is it known where a fork's own events start, and so who wrote each prompt.
    pub fn finish(self) -> Transcript {
        let Self { mut transcript, unsigned, .. } = self;
        let Transcript { summary, messages, .. } = &mut transcript;
        let mut seen = HashSet::default();
        messages.retain(|message| {
            let by_model =
                message.role == Role::User && summary.is_delegated(message.seq) && unsigned.contains(&message.seq);
            // A log that was written twice over holds the same rows twice.
            !by_model && seen.insert((message.identity(), message.seq))
        });
        transcript
    }

    fn row(&mut self, Row { r#type, seq, time, surface_op, data }: Row) {
        let summary = &mut self.transcript.summary;
        let (seq, time) = (seq.unwrap_or(summary.next_seq), time.map_or(summary.created, |time| time as i64));
        summary.next_seq = seq.saturating_add(1);
        let role = match &*r#type.0 {
            b"user/message" | b"steering/message" => Role::User,
            b"assistant/message" => Role::Assistant,
            b"session/title" if !data.title.text().trim().is_empty() => {
                let text = utf16_prefix(data.title.text().trim(), MAX_TITLE).to_owned();
                self.transcript.title = Some(Message { role: Role::Title, seq, time, id: String::new(), text });
                return;
            }
            b"session/end-seed" if data.inherited => return summary.inherited = summary.inherited.max(seq),
            _ => return,
        };
        let Data { id, content, source, .. } = data.message.as_deref().unwrap_or(&data);
        if surface_op.is_some_and(|operation| operation != "append") {
            return;
        }
        let blocks: Vec<_> =
            content.iter().filter(|block| *block.r#type.0 == *b"text").map(|block| block.text.text()).collect();
        // Early logs name no source.
        let kind = source.as_ref().map(|source| source.kind.text());
        let text = match role {
            Role::User => words_of_person(kind.as_deref().unwrap_or("user"), &blocks),
            _ => kind.is_none_or(|kind| kind == "model").then(|| joined(&blocks)),
        };
        let Some(text) = text.filter(|text| !text.is_empty()) else { return };
        let id = id.as_ref().map(|id| utf16_prefix(&id.text(), MAX_TITLE).to_owned()).unwrap_or_default();
        let message = Message { role, seq, time, id, text };
        self.text_bytes += size(&message);
        if self.text_bytes > MAX_SESSION_TEXT {
            summary.problem = Some(format!("its messages past the first {} MiB are left out", MAX_SESSION_TEXT >> 20));
            return;
        }
        if role == Role::User && summary.depth > 0 && source.as_ref().is_none_or(|source| source.rpc_id.is_none()) {
            self.unsigned.insert(seq);
        }
        self.transcript.messages.push(message);
    }
}

fn joined(blocks: &[Cow<str>]) -> String {
    blocks.iter().map(|text| text.trim()).filter(|text| !text.is_empty()).collect::<Vec<_>>().join("\n")
}

/// With its overhead, so that a great many tiny messages count too.
fn size(message: &Message) -> usize {
    size_of::<Message>() + message.id.len() + message.text.len()
}
