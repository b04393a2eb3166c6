//! What one needs to resume a conversation: each thing that was asked, the files that were changed, and how it ended.

use std::path::Path;

use dsh_core::text::{brief_list, one_line};
use foldhash::HashSet;

use super::{BUDGET, FRAME};
use crate::index::conversation::Conversation;
use crate::index::doc::{Brief, Doc};
use crate::log::Role;
use crate::mask::Mask;
use crate::search::aftermath;

/// Of the budget, in characters. The questions have the rest.
const ENDING: usize = 2_000;
const ERROR: usize = 300;
const FILES: usize = 2_000;
const PATH: usize = 200;
/// What one question may have. Where even the least does not fit, some from the middle are left out.
const MOST_OF_A_QUESTION: usize = 1_000;
const LEAST_OF_A_QUESTION: usize = 60;
/// What stands before a question on its line.
const LABEL: usize = 14;

pub fn of(mask: &Mask, conversation: Conversation) -> Vec<String> {
    let mut parts = Vec::from_iter(files(mask, conversation));
    parts.push(ending(mask, conversation));
    let used: usize = parts.iter().map(|part| part.chars().count()).sum();
    let asked = questions(mask, conversation, (BUDGET - FRAME).saturating_sub(used));
    asked.into_iter().chain(parts).collect()
}

fn questions(mask: &Mask, conversation: Conversation, room: usize) -> Option<String> {
    let mut all: Vec<_> = conversation.questions().collect();
    let fitting = room / (LEAST_OF_A_QUESTION + LABEL);
    // The first say what it is about, and the last where it stands.
    let gap_start = fitting / 4;
    let gap: Vec<_> =
        if all.len() > fitting { all.drain(gap_start..gap_start + all.len() - fitting).collect() } else { Vec::new() };
    let texts: Vec<_> = all.iter().map(|&doc| mask.line(&doc.text(), MOST_OF_A_QUESTION)).collect();
    let fits = |share: &usize| texts.iter().map(|text| LABEL + text.chars().count().min(*share)).sum::<usize>() <= room;
    let share = (LEAST_OF_A_QUESTION..=MOST_OF_A_QUESTION).rev().step_by(20).find(fits).unwrap_or(LEAST_OF_A_QUESTION);
    let mut lines: Vec<_> =
        all.iter().zip(texts).map(|(doc, text)| format!("seq {} > {}", doc.seq(), one_line(&text, share))).collect();
    if let Some((first, last)) = gap.first().zip(gap.last()) {
        lines.insert(gap_start, format!("({} more, from seq {} to {})", gap.len(), first.seq(), last.seq()));
    }
    (!lines.is_empty()).then(|| format!("Asked:\n{}", lines.join("\n")))
}

/// The latest first, since those are what is left out otherwise.
fn files(mask: &Mask, conversation: Conversation) -> Option<String> {
    let mut seen = HashSet::default();
    let changed = conversation.actions().rev().filter(|doc| doc.role() == Role::File && seen.insert(doc.wording));
    let workspace = Path::new(conversation.summary.cwd.as_deref().unwrap_or_default());
    let below =
        |path: &str| Path::new(path).strip_prefix(workspace).map_or(path.into(), Path::to_string_lossy).into_owned();
    let mut paths: Vec<_> = changed.map(|doc| mask.line(&below(&doc.text()), PATH)).collect();
    let mut listed = HashSet::default();
    paths.retain(|path| listed.insert(path.clone()));
    let mut used = 0;
    let fits = |path: &&String| {
        used += path.chars().count() + 2;
        used <= FILES
    };
    let fitting = paths.iter().take_while(fits).count();
    (!paths.is_empty()).then(|| format!("Changed by editing tools, the latest first > {}", brief_list(paths, fitting)))
}

fn ending(mask: &Mask, conversation: Conversation) -> String {
    let last_question = conversation.questions().next_back().map_or(0, Doc::seq);
    let in_last_turn = |doc: &Doc| doc.seq() > last_question;
    let answer =
        conversation.messages().rev().take_while(|doc| doc.role() != Role::User).find(|doc| !doc.has(Brief::REPORT));
    let mut lines = vec![match answer {
        Some(doc) => format!("Last answer, seq {} > {}", doc.seq(), mask.line(&doc.text(), ENDING)),
        None => "The last question has no answer.".to_owned(),
    }];
    let last_action = conversation.actions().next_back().filter(in_last_turn);
    if let Some(doc) = last_action.filter(|action| answer.is_none_or(|answer| answer.seq() < action.seq())) {
        lines.push(format!(
            "It stopped after [{:?}] seq {} > {}",
            doc.role(),
            doc.seq(),
            mask.line(&doc.text(), ERROR)
        ));
    }
    let last_error = conversation.actions().rev().take_while(in_last_turn).find(|doc| doc.cause().is_some());
    if let Some(after) =
        last_error.and_then(|error| aftermath::of_error(conversation, error)).filter(|after| !after.is_fixed)
    {
        let command = mask.line(&after.command.text(), ERROR);
        lines.push(format!(
            "This failed in the last turn, and did not succeed again, seq {} > {command}",
            after.command.seq()
        ));
    }
    lines.join("\n")
}
