//! What the model reads.

use dsh_core::{Note, text};

use super::learning::Decision;

const MAX_FIELD_CHARS: usize = 1000;
const ADVICE: &str = "note: this file rarely stands alone; check whether these need the same change.";

pub fn note(decision: &Decision, max_chars: usize) -> Note {
    let line = |field: &str| text::one_line(field, MAX_FIELD_CHARS);
    let Decision { family, confidence, companions, .. } = decision;
    let family = line(family);
    let rows: String =
        companions.iter().map(|row| format!("- {} - {}\n", line(&row.path), line(&row.reason))).collect();
    let head =
        format!("[edit-suggester] family={family} confidence={confidence:.2}\ncompanions ({}):", companions.len());
    let mut text = format!("{head}\n{rows}{ADVICE}");
    if text.chars().count() > max_chars {
        text = text.chars().take(max_chars - 1).chain("...".chars()).collect();
    }
    Note::new(format!("{family} {confidence:.2}"), text)
}
