//! Looking without searching: recent conversations, and the messages around one.

use std::cmp::Reverse;
use std::ops::Range;

use serde::Serialize;

use super::passage::{Highlight, Marked};
use super::scope::{HIDDEN, Scope};
use super::{DEFAULT_RADIUS, Label, Library, Progress};
use crate::index::segment::Doc;
use crate::index::view::Conversation;
use crate::log::Role;
use crate::query::Query;
use crate::text::utf16_prefix;

pub const DEFAULT_NEIGHBOURS: usize = 3;
pub const MAX_NEIGHBOURS: usize = 50;
/// Of a message in a preview, in UTF-16 units.
const MAX_FOCUS: usize = 1_000_000;
const MAX_NEIGHBOUR: usize = 20_000;
const MAX_HIGHLIGHTS: usize = 500;

#[derive(Serialize)]
pub struct Recent {
    conversations: Vec<Latest>,
    total: usize,
    offset: usize,
    truncated: bool,
    index: Progress,
}

/// A session and its last message.
#[derive(Serialize)]
struct Latest {
    #[serde(flatten)]
    session: Label,
    time: i64,
    messages: usize,
    seq: u64,
    role: Role,
    snippet: String,
}

/// Which of a session's messages to show.
pub struct Window {
    pub session_id: String,
    /// The message in the middle: the one with this id, or the nearest to this `seq`, or the first.
    pub message_id: Option<String>,
    pub seq: Option<u64>,
    pub before: usize,
    pub after: usize,
}

#[derive(Default, Serialize)]
pub struct Preview {
    pub session: Option<Session>,
    pub messages: Vec<Shown>,
    pub earlier: usize,
    pub later: usize,
    pub index: Progress,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Session {
    #[serde(flatten)]
    pub label: Label,
    created_at: i64,
    messages: usize,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Shown {
    pub seq: u64,
    #[serde(skip_serializing_if = "Option::is_none")]
    message_id: Option<String>,
    pub role: Role,
    pub time: i64,
    pub text: String,
    pub cut: bool,
    highlights: Vec<Highlight>,
    pub focus: bool,
}

impl Window {
    /// The indices of the message in the middle, and of all that are shown.
    pub fn locate(&self, conversation: Conversation) -> (usize, Range<usize>) {
        let messages = conversation.messages();
        let distance = |doc: &Doc| {
            let is_named = self.message_id.is_some() && conversation.segment.message_id(doc) == self.message_id;
            (!is_named, self.seq.map(|seq| seq.abs_diff(doc.seq)))
        };
        let focus = (0..messages.len()).min_by_key(|&index| distance(&messages[index])).unwrap_or(0);
        (
            focus,
            focus.saturating_sub(self.before)..focus.saturating_add(self.after).saturating_add(1).min(messages.len()),
        )
    }
}

impl Library {
    pub fn recent(&self, scope: &Scope, offset: usize, limit: usize) -> Recent {
        let (view, visible) = (&*self.view, scope.apply(&self.view));
        let last_message = |(session, conversation): (usize, _)| {
            let Conversation { log, segment, .. } = conversation;
            let owners = &visible.owners[view.sessions[session].part];
            let last = &segment.docs()[log.docs.clone().rfind(|&doc| owners[doc] != HIDDEN)?];
            (last.role() != Role::Title && (scope.subagents || log.summary.depth == 0)).then_some((conversation, last))
        };
        let mut all: Vec<_> = view.conversations().enumerate().filter_map(last_message).collect();
        all.sort_unstable_by_key(|(conversation, last)| (Reverse(last.time), &conversation.log.key));
        let latest = |&(conversation, last): &(Conversation, &Doc)| Latest {
            session: self.label(conversation, false),
            time: last.time,
            messages: conversation.messages().len(),
            seq: last.seq,
            role: last.role(),
            snippet: Marked::new(&conversation.segment.text(last), &Query::default(), false)
                .snippet(DEFAULT_RADIUS - 1)
                .text,
        };
        let conversations = all.iter().skip(offset).take(limit).map(latest).collect();
        let truncated = offset.saturating_add(limit) < all.len();
        Recent { conversations, total: all.len(), offset, truncated, index: self.progress.clone() }
    }

    /// With `whole`, no message is cut.
    pub fn preview(&self, window: &Window, query: &Query, whole: bool) -> Preview {
        let index = self.progress.clone();
        let Some(conversation) = self.view.find(&window.session_id) else {
            return Preview { index, ..Preview::default() };
        };
        let (docs, (focus, range)) = (conversation.messages(), window.locate(conversation));
        let show = |index: usize| {
            let (doc, focus) = (&docs[index], index == focus);
            let all = &*conversation.segment.text(doc);
            let text = if whole { all } else { utf16_prefix(all, if focus { MAX_FOCUS } else { MAX_NEIGHBOUR }) };
            let mut highlights = Marked::new(text, query, false).whole().highlights;
            highlights.truncate(MAX_HIGHLIGHTS);
            let (message_id, cut) = (conversation.segment.message_id(doc), text.len() < all.len());
            Shown {
                seq: doc.seq,
                message_id,
                role: doc.role(),
                time: doc.time,
                text: text.to_owned(),
                cut,
                highlights,
                focus,
            }
        };
        let (label, created_at) = (self.label(conversation, false), conversation.summary.created);
        let session = Some(Session { label, created_at, messages: docs.len() });
        Preview {
            session,
            earlier: range.start,
            later: docs.len() - range.end,
            messages: range.map(show).collect(),
            index,
        }
    }
}
