//! Looking without searching: recent conversations, and the messages around one.

use std::cmp::Reverse;
use std::ops::Range;

use super::passage::Marked;
use super::{DEFAULT_RADIUS, Request, Snapshot, anchor};
use crate::answers::{Anchor, Latest, Preview, Recent, Session, Shown};
use crate::index::conversation::Conversation;
use crate::index::doc::{Brief, Doc, Layer};
use crate::log::Role;
use crate::query::terms::Term;
use crate::text::utf16_prefix;

pub const DEFAULT_NEIGHBOURS: usize = 3;
pub const MAX_NEIGHBOURS: usize = 50;
/// Of a message in a preview, in UTF-16 units.
const MAX_FOCUS: usize = 1_000_000;
const MAX_NEIGHBOUR: usize = 20_000;
const MAX_HIGHLIGHTS: usize = 500;
/// A shorter first question is a greeting, or `continue`.
const MIN_OPENING_BYTES: u32 = 16;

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
    pub fn timeline<'a>(&self, conversation: Conversation<'a>) -> Vec<Doc<'a>> {
        let mut actions = conversation.actions().filter(|_| self.with_actions).peekable();
        let mut timeline = Vec::new();
        for message in conversation.messages() {
            timeline.extend(std::iter::from_fn(|| actions.next_if(|action| action.seq() < message.seq())));
            timeline.push(message);
        }
        timeline.extend(actions);
        timeline
    }

    /// The index in the timeline of the doc in the middle.
    pub fn focus(&self, timeline: &[Doc]) -> usize {
        let distance = |doc: Doc| {
            let is_named = self.message_id.is_some() && doc.message_id() == self.message_id;
            (!is_named, self.seq.map(|seq| seq.abs_diff(doc.seq())), self.role.is_some_and(|role| role != doc.role()))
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
    doc: Doc<'a>,
    time: i64,
}

/// The question that tells what a conversation is about: its first of some length. In a fork it is one of its own.
fn opening(conversation: Conversation<'_>) -> Option<Doc<'_>> {
    let own = || conversation.questions().filter(|doc| !doc.has(Brief::INHERITED));
    let telling = own().take(3).find(|doc| doc.record().text_length >= MIN_OPENING_BYTES);
    telling.or_else(|| own().chain(conversation.questions()).next())
}

impl Snapshot {
    /// The sessions in scope, by their last message. The request's query is not used.
    pub fn recent(&self, request: &Request) -> Recent {
        let view = &*self.view;
        let Request { question, offset, limit, .. } = request;
        let scope = &question.scope;
        let mut layers = scope.layers();
        // A title stands for its conversation only where nothing else is asked for.
        if layers.len() > 1 {
            layers.retain(|layer| *layer != Layer::Title);
        }
        let last = |session: usize| {
            let conversation = view.conversation(session);
            let asked_from = scope.asked_from(view, session);
            let time = |doc: Doc| match doc.role() {
                Role::Title => conversation.last.newest,
                // A fork that has only inherited messages dates from when it was made.
                _ if doc.has(Brief::INHERITED) => doc.time.max(conversation.summary.created),
                _ => doc.time,
            };
            let last_in = |&layer| conversation.docs(layer).rfind(|&doc| scope.admits(doc, time(doc), asked_from));
            let doc = layers.iter().filter_map(last_in).max_by_key(|&doc| time(doc))?;
            Some(Last { session, doc, time: time(doc) })
        };
        let is_listed = |&session: &usize| {
            scope.has_session(view, session) && (scope.subagents || !view.sessions[session].is_subagent)
        };
        let mut all: Vec<_> = view.searched().filter(is_listed).filter_map(last).collect();
        let workspace = |last: &Last| view.sessions[last.session].workspace as usize;
        let mut totals = vec![0; view.directories.len()];
        all.iter().for_each(|last| totals[workspace(last)] += 1);
        let counts = request.counts.then(|| self.counts(totals.into_iter()));
        let allowed = scope.allowed_workspaces(view);
        all.retain(|last| allowed[workspace(last)]);
        all.sort_by_cached_key(|last| (Reverse(last.time), view.conversation(last.session).last.origin.key));
        let latest = |&Last { session, doc, time }: &Last| {
            let conversation = view.conversation(session);
            let start =
                |doc| Marked::new(&request.text_of(conversation, doc), &[], false).snippet(DEFAULT_RADIUS - 1).text;
            Latest {
                session: self.label(conversation),
                anchor: Anchor { time, ..anchor(doc) },
                messages: conversation.size(Layer::Messages),
                snippet: start(doc),
                about: opening(conversation).map(start),
            }
        };
        Recent {
            conversations: all.iter().skip(*offset).take(*limit).map(latest).collect(),
            total: all.len(),
            offset: *offset,
            truncated: offset.saturating_add(*limit) < all.len(),
            readings: question.worded_filters.clone(),
            ignored: Vec::new(),
            counts,
            snapshot: self.id.clone(),
            index: self.progress.clone(),
        }
    }

    /// With `whole`, no message is cut.
    pub fn preview(&self, window: &Window, wanted: &[Term], whole: bool) -> Preview {
        let index = self.progress.clone();
        let Some(conversation) = self.view.find(&window.session_id) else {
            return Preview { index, ..Preview::default() };
        };
        let timeline = window.timeline(conversation);
        let focus = window.focus(&timeline);
        let range = window.around(focus, timeline.len());
        let show = |index: usize| {
            let all = &*timeline[index].text();
            let limit = if index == focus { MAX_FOCUS } else { MAX_NEIGHBOUR };
            let text = if whole { all } else { utf16_prefix(all, limit) };
            let mut highlights = Marked::new(text, wanted, false).whole().highlights;
            highlights.truncate(MAX_HIGHLIGHTS);
            Shown {
                anchor: anchor(timeline[index]),
                text: text.to_owned(),
                cut: text.len() < all.len(),
                highlights,
                focus: index == focus,
            }
        };
        let session = Session {
            label: self.label(conversation),
            created_at: conversation.summary.created,
            messages: conversation.size(Layer::Messages),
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
