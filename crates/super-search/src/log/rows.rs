//! The one rule for what counts in a log, whatever its generation and wherever its events come from.

use std::borrow::Cow;

use anyhow::{Result, anyhow, bail, ensure};
use dsh_core::message::words_of_person;
use dsh_core::text::clip;
use foldhash::HashSet;
use memchr::memmem;
use serde::Deserialize;
use serde_json::Value;

use super::actions::{self, Command, Effect, OpenCall, Outcome};
use super::shapes::{Data, Header, Kind, Row};
use super::{Message, Role, Summary, Transcript};
use crate::text::markup::without_terminal_codes;
use crate::text::utf16_prefix;

/// The events that can change a session's messages or its title.
pub const SAID_EVENTS: [&str; 5] =
    ["user/message", "assistant/message", "steering/message", "session/title", "session/end-seed"];
/// The events that tell what the agent did. The last two are calls that a program made, with their results.
pub const TOOL_EVENTS: [&str; 4] = ["tool/call", "tool/result", "tool/ptc-dispatch", "tool/code-dispatch"];
/// The sources of what a subagent tells its parent. The last also carries what a parent tells its subagent.
const REPORTS: [&str; 3] = ["subagent-report", "subagent-settled", "agent-message"];
/// The host's own words in a report, after its first block.
const REPORT_LABELS: [&str; 2] = ["Its closing message:", "It left no closing message."];
/// More calls than a step has. Those that a crash left without a result must not pile up.
const MAX_OPEN_CALLS: usize = 256;
const NEWEST_VERSION: u64 = 4;
/// The most that is kept of one session, by [`size`].
const MAX_SESSION_TEXT: usize = 128 << 20;
const MAX_TITLE: usize = 1000;

/// Builds a transcript from a session's events, in their order.
#[derive(Clone)]
pub struct Extractor {
    transcript: Transcript,
    /// The `seq` of each incoming message that names no client. In a subagent's session it is a model's prompt.
    unsigned: HashSet<u64>,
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
            parent: header.parent_session,
            ..Summary::default()
        };
        Ok(Self::resume(summary))
    }

    /// Starts on the stretch that follows a reading with this summary.
    pub fn resume(summary: Summary) -> Self {
        let transcript = Transcript { summary: Summary { problem: None, ..summary }, ..Transcript::default() };
        Self { transcript, unsigned: HashSet::default() }
    }

    pub fn summary(&mut self) -> &mut Summary {
        &mut self.transcript.summary
    }

    /// Takes a line of a log. Most are dismissed by their first few bytes.
    pub fn line(&mut self, line: &[u8]) -> serde_json::Result<()> {
        let compact = line.strip_prefix(br#"{"type":""#).filter(|_| line.ends_with(b"}"));
        let kind = match compact.and_then(|rest| rest.split(|&byte| byte == b'"').next()) {
            Some(kind) => String::from_utf8_lossy(kind),
            None => serde_json::from_slice::<Kind>(line)?.r#type.into(),
        };
        // Results are most of a log, and few are of a call that matters or has failed.
        let is_idle_result = kind == "tool/result"
            && compact.is_some()
            && self.transcript.summary.open_calls.is_empty()
            && memmem::find(line, br#""isError":true"#).is_none();
        if SAID_EVENTS.contains(&&*kind) {
            self.row(serde_json::from_slice(line)?);
        } else if TOOL_EVENTS.contains(&&*kind) && !is_idle_result {
            // Any plugin's tool shapes these rows, so an odd one is no damage.
            match serde_json::from_slice(line) {
                Ok(row) => self.row(row),
                Err(_) => self.skip_row(),
            }
        } else {
            self.skip_row();
        }
        Ok(())
    }

    /// Counts a row, since one without a `seq` is numbered by its place.
    pub fn skip_row(&mut self) {
        self.summary().next_seq = self.summary().next_seq.saturating_add(1);
    }

    /// Takes an event from the host's API.
    pub fn event(&mut self, event: &Value) {
        match serde_json::from_str(&event.to_string()) {
            Ok(row) => self.row(row),
            Err(_) if TOOL_EVENTS.iter().any(|kind| event["type"] == *kind) => {}
            Err(error) => _ = self.summary().problem.get_or_insert(format!("an event cannot be read: {error}")),
        }
    }

    /// Forgets the messages that pass the test, and the title if it does.
    pub fn forget(&mut self, is_known: impl Fn(&Message) -> bool) {
        self.transcript.messages.retain(|message| !is_known(message));
        self.transcript.title.take_if(|title| is_known(title));
        self.transcript.summary.text_bytes = self.transcript.messages.iter().map(size).sum();
    }

    /// Only now is it known where a fork's own events start, and so who wrote each prompt.
    pub fn finish(self) -> Transcript {
        let Self { mut transcript, unsigned, .. } = self;
        let Transcript { summary, messages, actions, .. } = &mut transcript;
        messages.retain(|message| !(summary.is_delegated(message.seq) && unsigned.contains(&message.seq)));
        // A log that was written twice over holds the same rows twice, and a subagent may close with what it has sent.
        let mut seen = HashSet::default();
        for list in [messages, actions] {
            for message in std::mem::take(list) {
                let is_first = seen.insert((message.identity(), (!message.is_report).then_some(message.seq)));
                if is_first {
                    list.push(message);
                }
            }
        }
        transcript
    }

    fn row(&mut self, Row { r#type, seq, time, surface_op, data }: Row) {
        let summary = &mut self.transcript.summary;
        let seq = seq.unwrap_or(summary.next_seq);
        let time = time.map_or(summary.created, |time| time as i64);
        summary.next_seq = seq.saturating_add(1);
        if surface_op.is_some_and(|operation| operation != "append") {
            return;
        }
        let blank =
            Message { seq, time, turn: data.turn.unwrap_or(0), step: data.step.unwrap_or(0), ..Message::default() };
        let body = data.message.as_deref().unwrap_or(&data);
        match &*r#type.0 {
            b"user/message" | b"steering/message" => self.incoming(body, blank),
            b"assistant/message" if body.source.as_ref().is_none_or(|source| *source.kind.0 == *b"model") => {
                self.add(Message { role: Role::Assistant, id: id(body), text: joined(&body.texts()), ..blank });
            }
            b"session/title" => {
                let text = utf16_prefix(without_terminal_codes(&data.title.text()).trim(), MAX_TITLE).to_owned();
                if !text.is_empty() {
                    self.transcript.title = Some(Message { role: Role::Title, text, ..blank });
                }
            }
            b"session/end-seed" if data.inherited => summary.inherited = summary.inherited.max(seq),
            b"tool/call" => {
                let call =
                    self.call(&data, &blank).map(|effect| OpenCall { id: data.call_id.text().into_owned(), effect });
                let open_calls = &mut self.summary().open_calls;
                open_calls.extend(call);
                open_calls.drain(..open_calls.len().saturating_sub(MAX_OPEN_CALLS));
            }
            b"tool/result" => {
                let id = body.source.as_ref().map_or(&data.call_id, |source| &source.call_id).text();
                let call =
                    summary.open_calls.iter().rposition(|call| call.id == id).map(|at| summary.open_calls.remove(at));
                self.result(call.map(|call| call.effect), body, blank);
            }
            b"tool/ptc-dispatch" | b"tool/code-dispatch" => {
                let effect = self.call(&data, &blank);
                self.result(effect, &data, blank);
            }
            _ => {}
        }
    }

    /// A message in the user's role: a person's, a subagent's report, or a notice.
    fn incoming(&mut self, body: &Data, blank: Message) {
        // Early logs name no source.
        let kind = body.source.as_ref().map_or("user".into(), |source| source.kind.text());
        let mut blocks = body.texts();
        let is_report = REPORTS.contains(&&*kind);
        let (role, text) = if is_report {
            // The first block says who reports.
            blocks.drain(..usize::from(blocks.len() > 1 || kind == "subagent-settled").min(blocks.len()));
            blocks.retain(|block| !REPORT_LABELS.contains(&block.as_ref()));
            (Role::Assistant, joined(&blocks))
        } else {
            (Role::User, words_of_person(&kind, &blocks).unwrap_or_default())
        };
        let is_signed = body.source.as_ref().is_some_and(|source| source.rpc_id.is_some());
        if self.transcript.summary.depth > 0
            && !text.is_empty()
            && !is_signed
            && (!is_report || kind == "agent-message")
        {
            self.unsigned.insert(blank.seq);
        }
        self.add(Message { role, id: id(body), text, is_report, turn: 0, step: 0, ..blank });
    }

    fn call(&mut self, data: &Data, blank: &Message) -> Option<Effect> {
        let (effect, command) = actions::of_call(&data.name.text(), blank.seq, || data.arguments());
        if let Some(Command { line, folder }) = command {
            self.add(Message { role: Role::Command, text: line, folder, ..blank.clone() });
        }
        effect
    }

    fn result(&mut self, effect: Option<Effect>, body: &Data, blank: Message) {
        let is_error = body.is_error || body.content.iter().any(|block| block.is_error);
        if effect.is_none() && !is_error {
            return;
        }
        // Before the output is cut, which could halve a code.
        let output = joined(&body.texts());
        match actions::of_result(effect, is_error, &without_terminal_codes(&output)) {
            Some(Outcome::Report(text)) => {
                self.add(Message { role: Role::Assistant, id: id(body), text, is_report: true, ..blank })
            }
            Some(Outcome::Error(text, cause)) => self.add(Message { role: Role::Error, text, cause, ..blank }),
            Some(Outcome::Files(paths)) => {
                paths.into_iter().for_each(|text| self.add(Message { role: Role::File, text, ..blank.clone() }))
            }
            Some(Outcome::Passed(seq)) => self.transcript.passed.push(seq),
            None => {}
        }
    }

    fn add(&mut self, mut message: Message) {
        if let Cow::Owned(plain) = without_terminal_codes(&message.text) {
            message.text = plain.trim().to_owned();
        }
        if message.text.is_empty() {
            return;
        }
        let Transcript { summary, messages, actions, .. } = &mut self.transcript;
        summary.text_bytes += size(&message);
        if summary.text_bytes > MAX_SESSION_TEXT {
            summary.problem = Some(format!("its messages past the first {} MiB are left out", MAX_SESSION_TEXT >> 20));
        } else if message.role.is_action() {
            actions.push(message);
        } else {
            summary.family.get_or_insert_with(|| message.identity());
            messages.push(message);
        }
    }
}

fn id(body: &Data) -> String {
    body.id.as_ref().map(|id| utf16_prefix(&id.text(), MAX_TITLE).to_owned()).unwrap_or_default()
}

fn joined(blocks: &[Cow<str>]) -> String {
    blocks.iter().map(|text| text.trim()).filter(|text| !text.is_empty()).collect::<Vec<_>>().join("\n")
}

/// With its overhead, so that a great many tiny messages count too.
fn size(message: &Message) -> usize {
    size_of::<Message>() + message.id.len() + message.text.len()
}
