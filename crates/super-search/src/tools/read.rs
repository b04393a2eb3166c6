//! `super_search_read`: an outline, or the messages around a hit, with a line for each thing that the agent did between them.

use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::Arc;

use anyhow::{Result, bail, ensure};
use dsh_core::text::{clip, one_line};
use serde::Deserialize;

use super::{QUOTED, Room, caveat, heading, iso, masked, outline};
use crate::index::conversation::Conversation;
use crate::index::doc::{Doc, Layer};
use crate::log::Role;
use crate::mask::Mask;
use crate::refresher::{MAX_WAIT, Refresher};
use crate::search::browse::{MAX_NEIGHBOURS, Window};
use crate::search::{Snapshot, anchor};
use crate::{notices, project};

/// Of the budget: for what was asked for, for each other message, and for each line about an action.
const FOCUS_SHARE: usize = 6_000;
const NEIGHBOUR_SHARE: usize = 1_200;
const ACTION_SHARE: usize = 300;
/// What messages leave to the actions between them, if these need it.
const ACTIONS_ROOM: usize = 3_000;
const DEFAULT_NEIGHBOURS: usize = 2;

#[derive(Deserialize)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
pub struct Arguments {
    session_id: String,
    /// A title's is -1.
    seq: Option<i64>,
    before: Option<usize>,
    after: Option<usize>,
    offset: Option<usize>,
}

/// The text for some of a timeline's docs, by their index in it.
type Blocks = BTreeMap<usize, String>;

pub async fn call(refresher: &Arc<Refresher>, arguments: Arguments) -> Result<String> {
    refresher.answer(MAX_WAIT, None, move |snapshot| answer(snapshot, &arguments)).await?
}

pub fn answer(snapshot: &Snapshot, arguments: &Arguments) -> Result<String> {
    masked(snapshot, |mask| read(snapshot, mask, arguments))
}

fn read(snapshot: &Snapshot, mask: &Mask, arguments: &Arguments) -> Result<String> {
    let id = &project::full_id(&snapshot.view, arguments.session_id.trim())?;
    let Some(conversation) = snapshot.view.find(id) else {
        bail!("there is no session {}. {}", mask.line(id, 100), caveat(mask, &snapshot.progress).unwrap_or_default());
    };
    // Of a command and its error that share a `seq`, the error is the one that a line cannot hold.
    let window = Window {
        seq: arguments.seq.and_then(|seq| seq.try_into().ok()),
        role: arguments.seq.map(|_| Role::Error),
        with_actions: true,
        ..Window::default()
    };
    let timeline = window.timeline(conversation);
    ensure!(!timeline.is_empty(), "that session has no messages");
    let heading = heading(snapshot, mask, &snapshot.label(conversation), conversation.summary.created, None);
    let messages = conversation.size(Layer::Messages);
    let problem = conversation.summary.problem.as_ref();
    let gaps = problem.map(|problem| format!("Some of its log was skipped: {}. ", mask.line(problem, 150)));
    if let Arguments { seq: None | Some(-1), before: None, after: None, offset: None, .. } = arguments {
        let parts = outline::of(mask, conversation).join("\n\n");
        let closing = format!("{}Pass a seq to read from there. {QUOTED}", gaps.unwrap_or_default());
        let last = iso(conversation.last.newest);
        return Ok(format!("Outline of {heading}: {messages} messages, the last at {last}.\n\n{parts}\n\n{closing}"));
    }
    let focus = window.focus(&timeline);
    let reader = Reader { mask, conversation, timeline: &timeline, focus };

    let mut room = Room::new();
    let mut blocks = Blocks::new();
    blocks
        .extend(room.take(reader.quote(focus, arguments.offset.unwrap_or(0), FOCUS_SHARE)).map(|block| (focus, block)));
    reader.add_messages(arguments, &mut blocks, &mut room);
    let span = reader.span(&blocks);
    reader.add_actions(span.clone(), &mut blocks, &mut room);

    let before = reader.messages(0..span.start).count();
    let which = match reader.messages(span.clone()).count() {
        0 => format!("After message {before}"),
        count => format!("Messages {} to {}", before + 1, before + count),
    };
    let mut output = format!("{which} of {messages} in {heading}:");
    let mut follows_line = false;
    for block in blocks.values() {
        let is_line = !block.contains('\n');
        output.push_str(if is_line && follows_line { "\n" } else { "\n\n" });
        output.push_str(block);
        follows_line = is_line;
    }

    let omitted: Vec<_> = span.clone().filter(|index| !blocks.contains_key(index)).collect();
    let next_omitted = omitted.iter().find(|&&index| index > focus).or(omitted.last());
    let omitted = next_omitted
        .map(|&index| format!("{} more action(s) did not fit, such as seq {}. ", omitted.len(), timeline[index].seq()));
    let earlier = reader
        .messages(0..span.start)
        .next_back()
        .map(|index| format!("The previous message is seq {}. ", timeline[index].seq()));
    let later = timeline.get(span.end).map(|doc| format!("The next message is seq {}. ", doc.seq()));
    let closing: String = [omitted, earlier, later, gaps].into_iter().flatten().collect();
    Ok(format!("{output}\n\n{closing}{QUOTED}"))
}

struct Reader<'a> {
    mask: &'a Mask,
    conversation: Conversation<'a>,
    timeline: &'a [Doc<'a>],
    focus: usize,
}

impl Reader<'_> {
    fn messages(&self, range: Range<usize>) -> impl DoubleEndedIterator<Item = usize> {
        range.filter(|&index| !self.timeline[index].role().is_action())
    }

    /// Adds the neighbours of the focus, the nearest first, for as long as they fit.
    fn add_messages(&self, arguments: &Arguments, blocks: &mut Blocks, room: &mut Room) {
        let later = || self.messages(self.focus + 1..self.timeline.len());
        let rest_of_turn = later().take_while(|&index| self.timeline[index].role() != Role::User).count();
        let after = arguments.after.unwrap_or(rest_of_turn.max(DEFAULT_NEIGHBOURS)).min(MAX_NEIGHBOURS);
        let before = arguments.before.unwrap_or(DEFAULT_NEIGHBOURS).min(MAX_NEIGHBOURS);
        let earlier = self.messages(0..self.focus).rev().take(before);
        let mut nearest_first: Vec<_> = later().take(after).enumerate().chain(earlier.enumerate()).collect();
        nearest_first.sort_by_key(|&(distance, _)| distance);

        let reserved = (self.conversation.size(Layer::Actions) * ACTION_SHARE).min(ACTIONS_ROOM).min(room.0 / 2);
        room.0 -= reserved;
        let quoted = |(_, index)| Some((index, room.take(self.quote(index, 0, NEIGHBOUR_SHARE))?));
        blocks.extend(nearest_first.into_iter().map_while(quoted));
        room.0 += reserved;
    }

    /// From the first block to the next message that is not shown.
    fn span(&self, blocks: &Blocks) -> Range<usize> {
        let first = blocks.keys().next().map_or(self.focus, |&first| first);
        let last = blocks.keys().next_back().map_or(self.focus, |&last| last);
        let start = match self.timeline[first].role().is_action() {
            true => self.messages(0..first).next_back().map_or(0, |message| message + 1),
            false => first,
        };
        start..self.messages(last + 1..self.timeline.len()).next().unwrap_or(self.timeline.len())
    }

    /// Files come first: their lines are short, and say where the fix is.
    fn add_actions(&self, span: Range<usize>, blocks: &mut Blocks, room: &mut Room) {
        let mut actions: Vec<_> = span.filter(|index| !blocks.contains_key(index)).collect();
        actions.sort_by_key(|&index| {
            (index.abs_diff(self.focus) > 1, self.timeline[index].role() != Role::File, index.abs_diff(self.focus))
        });
        blocks.extend(actions.into_iter().map_while(|index| Some((index, room.take(self.line(index))?))));
    }

    fn masked(&self, index: usize) -> String {
        self.mask.doc(self.conversation, self.timeline[index])
    }

    fn line(&self, index: usize) -> String {
        let doc = self.timeline[index];
        let text = one_line(&self.masked(index), usize::MAX);
        let surplus = text.chars().count().saturating_sub(ACTION_SHARE);
        let shown = match doc.role() {
            Role::Error if surplus > 0 => format!("…{}", text.chars().skip(surplus).collect::<String>()),
            _ => clip(&text, ACTION_SHARE).into_owned(),
        };
        format!("[{:?}] (seq {}) > {shown}", doc.role(), doc.seq())
    }

    /// A doc from its character `skip` on, in at most about `share` characters, with `> ` before each line.
    fn quote(&self, index: usize, skip: usize, share: usize) -> String {
        let doc = self.timeline[index];
        let author = notices::author(&anchor(doc));
        let mut block = format!("[{author}] at {} (seq {})\n> ", iso(doc.time), doc.seq());
        let mut used = 0;
        for (offset, c) in self.masked(index).chars().enumerate().skip(skip) {
            if used >= share {
                block.push_str(&format!("\n(cut; seq {} with offset {offset} has the rest)", doc.seq()));
                break;
            }
            match c {
                '\n' | '\u{85}' | '\u{2028}' | '\u{2029}' => {
                    block.push_str("\n> ");
                    used += 2;
                }
                _ if c.is_control() && c != '\t' => {}
                _ => block.push(c),
            }
            used += 1;
        }
        block
    }
}
