//! Looking without searching: recent conversations, and the messages around one.

use std::cmp::Reverse;
use std::ops::Range;

use super::passage::{Marked, Wanted};
use super::{DEFAULT_RADIUS, Request, Snapshot, anchor};
use crate::answers::{Anchor, Latest, Preview, Recent, Session, Shown};
use crate::index::segment::{Doc, Layers};
use crate::index::view::Conversation;
use crate::log::Role;
use crate::text::utf16_prefix;

pub const DEFAULT_NEIGHBOURS: usize = 3;
pub const MAX_NEIGHBOURS: usize = 50;
/// Of a message in a preview, in UTF-16 units.
const MAX_FOCUS: usize = 1_000_000;
const MAX_NEIGHBOUR: usize = 20_000;
const MAX_HIGHLIGHTS: usize = 500;

/// Which of a session's messages to show.
#[derive(Default)]
pub struct Window {
    pub session_id: String,
    /// The message in the middle: the one with this id, or the nearest to this `seq`, or the first.
    pub message_id: Option<String>,
    pub seq: Option<u64>,
    /// Chooses between actions that share a `seq`.
    pub role: Option<Role>,
    pub before: usize,
    pub after: usize,
    /// Whether actions stand among the messages, and count as such.
    pub with_actions: bool,
}

impl Window {
    /// The docs that the window moves over, in their order.
    pub fn timeline<'a>(&self, conversation: Conversation<'a>) -> Vec<&'a Doc> {
        let mut actions = conversation.actions().iter().filter(|_| self.with_actions).peekable();
        let mut timeline = Vec::new();
        for message in conversation.messages() {
            timeline.extend(std::iter::from_fn(|| actions.next_if(|action| action.seq < message.seq)));
            timeline.push(message);
        }
        timeline.extend(actions);
        timeline
    }

    /// The index in the timeline of the doc in the middle.
    pub fn focus(&self, conversation: Conversation, timeline: &[&Doc]) -> usize {
        let distance = |doc: &Doc| {
            let is_named = self.message_id.is_some() && conversation.segment.message_id(doc) == self.message_id;
            (!is_named, self.seq.map(|seq| seq.abs_diff(doc.seq)), self.role.is_some_and(|role| role != doc.role()))
        };
        (0..timeline.len()).min_by_key(|&index| distance(timeline[index])).unwrap_or(0)
    }

    fn around(&self, focus: usize, length: usize) -> Range<usize> {
        focus.saturating_sub(self.before)..focus.saturating_add(self.after).saturating_add(1).min(length)
    }
}

/// A session's last doc in scope.
struct Last<'a> {
    session: usize,
    doc: &'a Doc,
    time: i64,
}

impl Snapshot {
    /// The sessions in scope, by their last message. The request's query is not used.
    pub fn recent(&self, request: &Request) -> Recent {
        let view = &*self.view;
        let Request { scope, offset, limit, .. } = request;
        let last = |session: usize| {
            let conversation = view.conversation(session);
            let admits =
                scope.filter_for(conversation).filter(|_| scope.subagents || conversation.summary.depth == 0)?;
            // A fork that has only inherited messages dates from when it was made.
            let time =
                |doc: &Doc| if doc.has(Doc::INHERITED) { doc.time.max(conversation.summary.created) } else { doc.time };
            let actions = if scope.layers() == Layers::Said { &[] } else { conversation.actions() };
            let lasts = [conversation.messages(), actions].map(|docs| docs.iter().rfind(|doc| admits(doc, time(doc))));
            let doc = lasts.into_iter().flatten().max_by_key(|doc| doc.seq)?;
            Some(Last { session, doc, time: time(doc) })
        };
        let mut all: Vec<_> = (0..view.sessions.len()).filter_map(last).collect();
        let counts = request.counts.then(|| self.counts(all.iter().map(|last| last.session)));
        let allowed = scope.allowed_workspaces(view);
        all.retain(|last| allowed[view.sessions[last.session].workspace]);
        all.sort_unstable_by_key(|last| (Reverse(last.time), &view.conversation(last.session).log.key));
        let latest = |&Last { session, doc, time }: &Last| {
            let conversation = view.conversation(session);
            let text = conversation.segment.text(doc);
            Latest {
                session: self.label(conversation),
                anchor: Anchor { time, ..anchor(conversation, doc) },
                messages: conversation.messages().len(),
                snippet: Marked::new(&request.rewritten(conversation, doc, &text), Wanted::default(), false)
                    .snippet(DEFAULT_RADIUS - 1)
                    .text,
            }
        };
        Recent {
            conversations: all.iter().skip(*offset).take(*limit).map(latest).collect(),
            total: all.len(),
            offset: *offset,
            truncated: offset.saturating_add(*limit) < all.len(),
            ignored: Vec::new(),
            counts,
            snapshot: self.id.clone(),
            index: self.progress.clone(),
        }
    }

    /// With `whole`, no message is cut.
    pub fn preview(&self, window: &Window, wanted: Wanted, whole: bool) -> Preview {
        let index = self.progress.clone();
        let Some(conversation) = self.view.find(&window.session_id) else {
            return Preview { index, ..Preview::default() };
        };
        let timeline = window.timeline(conversation);
        let focus = window.focus(conversation, &timeline);
        let range = window.around(focus, timeline.len());
        let show = |index: usize| {
            let all = &*conversation.segment.text(timeline[index]);
            let limit = if index == focus { MAX_FOCUS } else { MAX_NEIGHBOUR };
            let text = if whole { all } else { utf16_prefix(all, limit) };
            let mut highlights = Marked::new(text, wanted, false).whole().highlights;
            highlights.truncate(MAX_HIGHLIGHTS);
            Shown {
                anchor: anchor(conversation, timeline[index]),
                text: text.to_owned(),
                cut: text.len() < all.len(),
                highlights,
                focus: index == focus,
            }
        };
        let session = Session {
            label: self.label(conversation),
            created_at: conversation.summary.created,
            messages: conversation.messages().len(),
        };
        Preview {
            session: Some(session),
            earlier: range.start,
            later: timeline.len() - range.end,
            messages: range.map(show).collect(),
            index,
        }
    }
}
