//! Hides secrets in old text, on its way to a model.
//!
//! `shapes` and `named` recognise a secret where it is given. `known` finds it again anywhere else in the history.

mod known;
mod named;
mod patterns;
mod shapes;
#[cfg(test)]
mod tests;
mod values;

use std::ops::Range;
use std::sync::{Arc, OnceLock, Weak};

use dsh_core::text::one_line;
use foldhash::{HashMap, HashSet};
use parking_lot::Mutex;
use rayon::prelude::*;

use crate::index::segment::Segment;
use crate::index::view::Part;
use crate::search::{Request, Snapshot};
use known::{Fingerprint, Known};

const MASK: &str = "[masked]";
/// A short word that is said in this many conversations is in the person's vocabulary, even if it is a password too.
const MANY_CONVERSATIONS: usize = 12;
const MAX_SHORT_WORD: usize = 9;
/// A shorter word or number is in use for other things too.
const MIN_RARE_WORD: usize = 6;

/// Hides the secrets of one history.
pub struct Mask {
    known: Known,
    history: Snapshot,
    /// By the hash of a word, whether it is too common to hide.
    is_common: Mutex<HashMap<u64, bool>>,
}

impl Mask {
    pub fn of(history: &Snapshot) -> Self {
        let read = |part: &Part| scan_of(&part.segment).get_or_init(|| secrets_in(&part.segment)).clone();
        let by_segment: Vec<_> = history.view.parts.par_iter().map(read).collect();
        let mut known = Known::default();
        by_segment.iter().flat_map(|secrets| secrets.iter()).for_each(|secret| known.add(secret));
        Self { known, history: history.clone(), is_common: Mutex::default() }
    }

    /// The text with each secret replaced by `[masked]`. Give it whole: a cut can part a secret from its name.
    pub fn hide(&self, text: &str) -> String {
        let mut secrets = self.known.places(text);
        secrets.retain(|place| !self.is_common(&text[place.clone()]));
        secrets.extend(recognised(text));
        replaced(text, secrets)
    }

    /// The text without its secrets, as [one line](one_line) of at most `max` characters.
    pub fn line(&self, text: &str, max: usize) -> String {
        one_line(&self.hide(text), max)
    }

    fn is_common(&self, value: &str) -> bool {
        let is_number = value.bytes().all(|byte| byte.is_ascii_digit());
        if value.len() < MIN_RARE_WORD && (is_number || value.chars().all(char::is_alphabetic)) {
            return true;
        }
        if values::is_mixed(value) {
            return false;
        }
        let hash = xxhash_rust::xxh3::xxh3_64(value.as_bytes());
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
        let request = Request { mend: false, with_text: false, ..Request::new(&format!("\"{words}\"")) };
        let results = self.history.search(&request);
        let conversations: HashSet<_> = results.hits.iter().map(|hit| &hit.session.session_id).collect();
        !results.loose && conversations.len() >= MANY_CONVERSATIONS
    }
}

/// The secrets of a segment, once it has been read for them.
type Scan = Arc<OnceLock<Arc<[Fingerprint]>>>;

/// A segment never changes, so one scan serves for as long as it is open.
fn scan_of(segment: &Arc<Segment>) -> Scan {
    static SCANS: Mutex<Vec<(Weak<Segment>, Scan)>> = Mutex::new(Vec::new());
    let mut scans = SCANS.lock();
    scans.retain(|(open, _)| open.strong_count() > 0);
    if let Some((_, scan)) = scans.iter().find(|(open, _)| open.as_ptr() == Arc::as_ptr(segment)) {
        return scan.clone();
    }
    scans.push_mut((Arc::downgrade(segment), Scan::default())).1.clone()
}

fn secrets_in(segment: &Segment) -> Arc<[Fingerprint]> {
    let mut secrets = HashSet::default();
    for text in segment.docs().iter().map(|doc| segment.text(doc)) {
        secrets.extend(recognised(&text).flat_map(|place| known::fingerprints(&text[place])));
    }
    secrets.into_iter().collect()
}

/// For text that belongs to no history: hides only what it gives away itself.
pub fn hide_recognised(text: &str) -> String {
    replaced(text, recognised(text).collect())
}

/// They may overlap, and are in no order.
fn recognised(text: &str) -> impl Iterator<Item = Range<usize>> {
    shapes::known(text).chain(shapes::random_keys(text)).chain(shapes::random_words(text)).chain(named::values(text))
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
