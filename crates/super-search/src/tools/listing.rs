//! How `super_search` words its hits and its list of conversations.

use std::path::Path;

use dsh_core::text::one_line;
use foldhash::HashSet;

use super::{Room, fix, heading};
use crate::answers::{Anchor, Hit, Latest, Match, Results};
use crate::log::Role;
use crate::mask::Mask;
use crate::notices;
use crate::search::Snapshot;

/// The best so many hits bring the answer to their question, or the fix of their error.
const WITH_SEQUEL: usize = 3;
/// In characters.
const ANSWER_START: usize = 300;
const ASKED: usize = 200;
const MAX_LINE: usize = 1000;

pub struct Listing<'a> {
    pub snapshot: &'a Snapshot,
    pub mask: &'a Mask,
    /// The caller's folder, which need not be named.
    pub here: Option<&'a Path>,
}

impl Listing<'_> {
    /// A block for each conversation, and how many of the hits fit.
    pub fn hits(&self, results: &Results) -> (Vec<String>, usize) {
        let mut room = Room::new();
        let mut blocks = Vec::<(&str, String)>::new();
        let mut sequels = HashSet::default();
        for (shown, hit) in results.hits.iter().enumerate() {
            let id = hit.session.session_id.as_str();
            let mut lines = self.lines(hit, results);
            let sequel = self.sequel(hit, &results.hits);
            // Errors that were met in a row have one fix.
            if !sequel.is_empty() && sequels.len() < WITH_SEQUEL && sequels.insert((id, sequel.clone())) {
                lines.extend(sequel);
            }
            let block = blocks.iter().position(|(other, _)| *other == id);
            if block.is_none() {
                lines.insert(0, heading(self.snapshot, self.mask, &hit.session, hit.anchor.time, self.here));
            }
            let Some(lines) = room.take(lines.join("\n")) else { return (texts(blocks), shown) };
            match block {
                Some(block) => blocks[block].1 += &format!("\n{lines}"),
                None => blocks.push((id, lines)),
            }
        }
        (texts(blocks), results.hits.len())
    }

    pub fn conversations(&self, latest: &[Latest]) -> Vec<String> {
        let block = |Latest { session, anchor, messages, snippet, about }: &Latest| {
            let heading = heading(self.snapshot, self.mask, session, anchor.time, self.here);
            let opening = about.as_ref().map(|about| format!("\nAsked > {}", one_line(about, MAX_LINE)));
            // With a role that is asked for, or with no question, the last entry is what there is to show.
            let is_telling = anchor.role.is_action() || about.is_none();
            let last = is_telling.then(|| format!("\n{} > {}", label(anchor, false), one_line(snippet, MAX_LINE)));
            format!("{heading}, {messages} messages{}{}", opening.unwrap_or_default(), last.unwrap_or_default())
        };
        let mut room = Room::new();
        latest.iter().map_while(|latest| room.take(block(latest))).collect()
    }

    fn lines(&self, hit: &Hit, results: &Results) -> Vec<String> {
        let label = label(&hit.anchor, hit.kind == Match::Near && !results.loose);
        let asked = hit.asked.as_ref().map(|asked| format!("Asked > {}", one_line(asked, ASKED)));
        std::iter::once(format!("{label} > {}", one_line(&hit.snippet, MAX_LINE))).chain(asked).collect()
    }

    fn sequel(&self, hit: &Hit, page: &[Hit]) -> Vec<String> {
        match &hit.fix {
            Some(fix) => fix::lines(fix),
            None => Vec::from_iter(self.answer_to(hit, page)),
        }
    }

    fn answer_to(&self, question: &Hit, page: &[Hit]) -> Option<String> {
        let id = &question.session.session_id;
        let conversation = (question.anchor.role == Role::User).then(|| self.snapshot.view.find(id))??;
        // A person may type several messages before the answer comes.
        let onward = conversation.messages().skip_while(|doc| doc.seq() as i64 != question.anchor.seq);
        let last_typed = onward.take_while(|doc| doc.role() == Role::User).last()?;
        let answer = conversation.closing_answer(last_typed.seq())?;
        let is_a_hit = page.iter().any(|hit| hit.session.session_id == *id && hit.anchor.seq == answer.seq() as i64);
        (!is_a_hit).then(|| format!("[Answer {}] > {}", answer.seq(), self.mask.line(&answer.text(), ANSWER_START)))
    }
}

fn texts(blocks: Vec<(&str, String)>) -> Vec<String> {
    blocks.into_iter().map(|(_, text)| text).collect()
}

fn label(anchor: &Anchor, is_near: bool) -> String {
    let seq = if anchor.role == Role::Title { String::new() } else { format!(" {}", anchor.seq) };
    format!("[{}{seq}{}]", notices::author(anchor), if is_near { ", near" } else { "" })
}
