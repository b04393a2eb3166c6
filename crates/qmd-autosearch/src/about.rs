//! A few words on what the notes are about, for the tool's description.
//!
//! They are stored once they are worked out. Words that followed the notes would change the description within a
//! conversation, and lose the provider's prompt cache.

use std::cmp::Reverse;
use std::collections::HashMap;
use std::fs;
use std::path::{Path, PathBuf};

use dsh_core::text;

use crate::hit;
use crate::index::{self, files};
use crate::qmd::Listed;
use crate::query::is_telling;

const MAX_CHARS: usize = 400;
const MAX_WORD_CHARS: usize = 20;
/// So many of a collection's notes are read, evenly spread.
const SAMPLE: usize = 200;

pub fn file(home: &Path, collections: &[String]) -> PathBuf {
    index::folder_for(home, "about-v1", collections)
}

/// Works the words out, and stores them unless there are none. Uses the disk.
pub fn store(file: &Path, collections: &[Listed]) -> String {
    let room = MAX_CHARS / collections.len().max(1);
    let topics = collections.iter().map(|collection| topics(collection, room)).filter(|words| !words.is_empty());
    let about = topics.collect::<Vec<_>>().join("; ");
    if let Some(folder) = file.parent().filter(|_| !about.is_empty()) {
        // They hold for this host all the same.
        _ = fs::create_dir_all(folder).and_then(|()| fs::write(file, &about));
    }
    about
}

/// The words that most notes have in their path or title, as many as there is room for.
fn topics(collection: &Listed, mut room: usize) -> String {
    let notes = files::notes(collection);
    let mut notes_by_word: HashMap<String, Vec<usize>> = HashMap::new();
    for (number, note) in notes.iter().enumerate().step_by(notes.len().div_ceil(SAMPLE).max(1)) {
        let name = collection.path.as_ref().and_then(|folder| note.strip_prefix(folder).ok()).unwrap_or(note);
        let names = format!("{} {}", name.with_extension("").display(), hit::title_of(note).unwrap_or_default());
        for word in text::clip(&names, MAX_CHARS).to_lowercase().split(|c: char| !c.is_alphanumeric()) {
            if is_telling(word) && word.chars().all(char::is_alphabetic) && word.chars().count() <= MAX_WORD_CHARS {
                let numbers = notes_by_word.entry(word.to_owned()).or_default();
                numbers.push(number);
                numbers.dedup();
            }
        }
    }
    let mut words = Vec::from_iter(notes_by_word);
    words.sort_by_cached_key(|(word, numbers)| (Reverse(numbers.len()), numbers[0], word.clone()));
    let mut kept = Vec::new();
    for (word, _) in words {
        let Some(left) = room.checked_sub(word.chars().count() + ", ".len()) else { break };
        room = left;
        kept.push(word);
    }
    kept.join(", ")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_commonest_words_of_paths_and_titles_come_first() {
        let top = tempfile::tempdir().unwrap();
        fs::create_dir(top.path().join("Tax")).unwrap();
        for (name, text) in [("20240101.md", "# 护照"), ("Tax/the-forms.md", "# Forms"), ("Tax/v2.md", "# <Refunds>")]
        {
            fs::write(top.path().join(name), text).unwrap();
        }
        let collection = Listed { path: Some(top.path().into()), ..Listed::default() };
        assert_eq!([100, 15].map(|room| topics(&collection, room)), ["tax, 护照, forms, refunds", "tax, 护照"]);
    }
}
