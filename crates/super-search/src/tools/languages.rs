//! The languages that some conversations are in, so that the model can ask again in one of them.

use std::cmp::Reverse;

use foldhash::HashMap;

use crate::index::conversation::Conversation;
use crate::index::view::View;
use crate::text::{is_cjk, utf16_prefix};

/// The latest so many conversations are looked at, and of each the start of its first messages.
const CONVERSATIONS: usize = 100;
const MESSAGES: usize = 4;
const MESSAGE_START: usize = 300;
/// Chinese among code has fewer characters than the code.
const MIN_CJK: usize = 8;
const MAX_NAMED: usize = 3;

/// The commonest first. `allowed` has an item for each workspace.
pub fn of(view: &View, allowed: &[bool]) -> Vec<&'static str> {
    let in_scope = view.searched().filter(|&session| allowed[view.sessions[session].workspace as usize]);
    let mut conversations: Vec<_> = in_scope.map(|session| view.conversation(session)).collect();
    conversations.sort_unstable_by_key(|conversation| Reverse(conversation.last.newest));
    let mut counts = HashMap::<&str, usize>::default();
    for conversation in conversations.into_iter().take(CONVERSATIONS) {
        if let Some(language) = conversation.last.language.get_or_init(|| detect(conversation)) {
            *counts.entry(language).or_default() += 1;
        }
    }
    let mut languages: Vec<_> = counts.keys().copied().collect();
    languages.sort_by_key(|language| (Reverse(counts[language]), *language));
    languages.truncate(MAX_NAMED);
    languages
}

fn detect(conversation: Conversation) -> Option<&'static str> {
    let starts = conversation.messages().take(MESSAGES).map(|doc| utf16_prefix(&doc.text(), MESSAGE_START).to_owned());
    let text = starts.collect::<Vec<_>>().join(" ");
    let cjk: String = text.chars().filter(|&c| is_cjk(c)).collect();
    // Code makes any guess unsure, but seldom makes another language look like English.
    let is_likely = |found: &whatlang::Info| found.is_reliable() || found.lang() == whatlang::Lang::Eng;
    let found = whatlang::detect(if cjk.chars().count() >= MIN_CJK { &cjk } else { &text }).filter(is_likely)?;
    Some(if found.lang() == whatlang::Lang::Cmn { "Chinese" } else { found.lang().eng_name() })
}
