//! Hides secrets in old text, on its way to a model.
//!
//! `shapes` and `named` recognise a secret where it is given. `known` finds it again anywhere else in the history.

mod arguments;
mod known;
mod layout;
mod named;
mod patterns;
mod scan;
mod shapes;
#[cfg(test)]
mod tests;
mod values;

use std::ops::Range;
use std::sync::Arc;

use dsh_core::text::one_line;
use foldhash::{HashMap, HashSet};
use parking_lot::Mutex;
use rayon::prelude::*;

use crate::index::conversation::Conversation;
use crate::index::doc::Doc;
use crate::log::Role;
use crate::search::{Question, Request, Snapshot};
use known::Known;
use scan::Scan;

const MASK: &str = "[masked]";
/// A short word that is said in this many conversations is in the person's vocabulary, even if it is a password too.
const MANY_CONVERSATIONS: usize = 12;
const MAX_SHORT_WORD: usize = 9;
/// A shorter word or number is in use for other things too.
const MIN_RARE_WORD: usize = 6;

/// Hides the secrets of one history.
pub struct Mask {
    known: Known,
    scans: Vec<Arc<Scan>>,
    history: Snapshot,
    /// By the hash of a word, whether it is too common to hide.
    is_common: Mutex<HashMap<u64, bool>>,
}

impl Mask {
    pub fn of(history: &Snapshot) -> Self {
        let scans: Vec<_> = history.view.parts.par_iter().map(|part| Scan::of(&part.segment)).collect();
        let mut known = Known::default();
        scans.iter().flat_map(|scan| &scan.secrets).for_each(|secret| known.add(secret));
        Self { known, scans, history: history.clone(), is_common: Mutex::default() }
    }

    /// The text with each secret replaced by `[masked]`. Give it whole: a cut can part a secret from its name.
    pub fn hide(&self, text: &str) -> String {
        replaced(text, self.places(text))
    }

    /// A message, an action or a title, without its secrets.
    pub fn doc(&self, conversation: Conversation, doc: Doc) -> String {
        let text = doc.text();
        if doc.role() == Role::Title { self.title(&conversation.summary.id, &text) } else { self.hide(&text) }
    }

    /// The host makes a title of the start of the first question, and may cut a secret in two or part it from its name.
    pub fn title(&self, session_id: &str, title: &str) -> String {
        let question = self.history.view.find(session_id).and_then(|conversation| conversation.questions().next());
        let question = question.map(Doc::text).unwrap_or_default();
        let in_question = self.places(&question);
        let shared = visible(title).zip(visible(&question)).take_while(|((_, ours), (_, theirs))| ours == theirs);
        let secret = shared.filter(|(_, (at, _))| in_question.iter().any(|place| place.contains(at)));
        let letters = secret.map(|((at, letter), _)| at..at + letter.len_utf8());
        replaced(title, letters.chain(self.places(title)).collect())
    }

    /// The text without its secrets, as [one line](one_line) of at most `max` characters.
    pub fn line(&self, text: &str, max: usize) -> String {
        one_line(&self.hide(text), max)
    }

    fn places(&self, text: &str) -> Vec<Range<usize>> {
        let encoded = known::encoded(text).filter(|(_, plain)| !self.known_places(plain).is_empty());
        recognised(text).into_iter().chain(self.known_places(text)).chain(encoded.map(|(place, _)| place)).collect()
    }

    fn known_places(&self, text: &str) -> Vec<Range<usize>> {
        let mut places = self.known.places(text);
        places.retain(|place| !self.is_common(&text[place.clone()]));
        places
    }

    fn is_common(&self, value: &str) -> bool {
        let hash = xxhash_rust::xxh3::xxh3_64(value.as_bytes());
        if self.scans.iter().any(|scan| scan.declared.contains(&hash)) {
            return true;
        }
        let is_number = value.bytes().all(|byte| byte.is_ascii_digit());
        if value.len() < MIN_RARE_WORD && (is_number || value.chars().all(char::is_alphabetic)) {
            return true;
        }
        if values::is_mixed(value) {
            return false;
        }
        let judged = self.is_common.lock().get(&hash).copied();
        let is_common = judged.unwrap_or_else(|| values::is_common_word(value) || self.is_vocabulary(value));
        self.is_common.lock().insert(hash, is_common);
        is_common
    }

    /// A long word is rather a password that is much used, unless a project has it for its name.
    fn is_vocabulary(&self, words: &str) -> bool {
        let mut folders = self.history.view.directories.iter().flatten().flat_map(|path| path.split(['/', '\\']));
        if words.len() > MAX_SHORT_WORD && !folders.any(|folder| folder.eq_ignore_ascii_case(words)) {
            return false;
        }
        let request = Request { with_text: false, ..Question::new(&format!("\"{words}\"")).into() };
        let results = self.history.search(&request);
        let conversations: HashSet<_> = results.hits.iter().map(|hit| &hit.session.session_id).collect();
        !results.loose && conversations.len() >= MANY_CONVERSATIONS
    }
}

/// The characters that the host keeps in a title, with their places.
fn visible(text: &str) -> impl Iterator<Item = (usize, char)> {
    text.char_indices().filter(|(_, letter)| !letter.is_whitespace() && !letter.is_control())
}

/// For text that belongs to no history: hides only what it gives away itself.
pub fn hide_recognised(text: &str) -> String {
    replaced(text, recognised(text))
}

/// They may overlap, and are in no order.
fn recognised(text: &str) -> Vec<Range<usize>> {
    let mut secrets = shapes::random_keys(text);
    secrets.extend(shapes::random_words(text));
    let in_manifests = layout::manifest_values(text).into_iter().filter(|value| !values::is_ordinary(value));
    secrets.extend(in_manifests.map(|value| patterns::place_in(text, value)));
    for form in [Some(text), arguments::as_typed(text).as_deref()].into_iter().flatten() {
        secrets.extend(shapes::known(form).chain(named::values(form)));
    }
    secrets
}

fn replaced(text: &str, mut secrets: Vec<Range<usize>>) -> String {
    secrets.sort_by_key(|secret| secret.start);
    let mut shown = String::new();
    let mut end = 0;
    for secret in secrets {
        if secret.start > end || shown.is_empty() {
            shown.extend([&text[end..secret.start], MASK]);
        }
        end = end.max(secret.end);
    }
    shown + &text[end..]
}
