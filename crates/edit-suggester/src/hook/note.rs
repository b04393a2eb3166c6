//! What the model reads.

use std::path::Path;

use dsh_core::{Note, text};

use super::learning::Decision;
use crate::config::Settings;
use crate::infer::facts::{Fact, Row};

const LABEL: &str = "[edit-suggester]";
const MAX_FIELD_CHARS: usize = 1000;
const ADVICE: &str = "note: this file rarely stands alone; check whether these need the same change.";
pub const HEADING: &str = "This turn's changes left these behind:";
pub const FINAL_HEADING: &str = "Before you finish, mend these, or say why they should stay:";
const GUESS_HEADING: &str = "These are unchanged, and may need a change too:";

fn line(field: &str) -> String {
    text::one_line(field, MAX_FIELD_CHARS)
}

/// A pack's note, and how many of its files are named in what is left after it is cut to size.
pub fn of_pack(decision: &Decision, max_chars: usize) -> (Note, usize) {
    let Decision { family, confidence, companions, .. } = decision;
    let family = line(family);
    let mut text = format!("{LABEL} family={family} confidence={confidence:.2}\ncompanions ({}):\n", companions.len());
    let mut shown = 0;
    for companion in companions {
        text += &format!("- {}", line(&companion.path));
        shown += usize::from(text.chars().count() < max_chars);
        text += &format!(" - {}\n", line(&companion.reason));
    }
    text += ADVICE;
    if text.chars().count() > max_chars {
        text = text.chars().take(max_chars - 1).chain("...".chars()).collect();
    }
    (Note::new(format!("{family} {confidence:.2}"), text), shown)
}

/// An inferred note in the making. It takes whole rows, for as long as they fit.
pub struct Draft {
    heading: &'static str,
    text: String,
    reminder: Option<String>,
    facts: usize,
    guesses: usize,
    max_rows: usize,
    max_chars: usize,
}

impl Draft {
    pub fn new(heading: &'static str, settings: &Settings) -> Self {
        let Settings { max_companions: max_rows, max_note_chars: max_chars, .. } = *settings;
        Self { heading, text: String::new(), reminder: None, facts: 0, guesses: 0, max_rows, max_chars }
    }

    /// Returns the facts that found room.
    pub fn add_facts(&mut self, root: &Path, cwd: Option<&Path>, rows: Vec<Row>) -> Vec<Fact> {
        let mut shown = Vec::new();
        for row in rows {
            let heading = shown.is_empty().then(|| heading_in(self.heading, root, cwd));
            if !self.add_row(heading, &row.text) {
                break;
            }
            self.facts += 1;
            shown.extend(row.facts);
        }
        shown
    }

    /// Returns how many found room, if any did.
    pub fn add_guesses(&mut self, root: &Path, cwd: Option<&Path>, decision: &Decision) -> Option<usize> {
        for companion in &decision.companions {
            let heading = (self.guesses == 0).then(|| heading_in(GUESS_HEADING, root, cwd));
            if !self.add_row(heading, &format!("{}: {}", companion.path, companion.reason)) {
                break;
            }
            self.guesses += 1;
        }
        Some(self.guesses).filter(|count| *count > 0)
    }

    /// Names what was told earlier, and is still open. It is short, and always has room.
    pub fn add_reminder(&mut self, reminder: &str) {
        self.reminder = Some(reminder.to_owned());
    }

    pub fn into_note(self) -> Option<Note> {
        let summary = match (self.facts, self.guesses) {
            (0, 0) => return self.reminder.map(|reminder| Note::new("still open", format!("{LABEL} {reminder}"))),
            (facts, 0) => format!("{facts} left behind"),
            (0, guesses) => format!("{guesses} to check"),
            (facts, guesses) => format!("{facts} left behind, {guesses} to check"),
        };
        let reminder = self.reminder.map(|reminder| format!("\n{reminder}")).unwrap_or_default();
        Some(Note::new(summary, format!("{}{reminder}", text::clip(&self.text, self.max_chars))))
    }

    /// The first row is always taken, and is cut if it has to be.
    fn add_row(&mut self, heading: Option<String>, row: &str) -> bool {
        let start = if self.text.is_empty() { format!("{LABEL} ") } else { "\n".into() };
        let heading = heading.map(|heading| format!("{start}{heading}")).unwrap_or_default();
        let longer = format!("{}{heading}\n- {}", self.text, line(row));
        let has_room = self.facts + self.guesses < self.max_rows && longer.chars().count() <= self.max_chars;
        let is_taken = has_room || self.text.is_empty();
        if is_taken {
            self.text = longer;
        }
        is_taken
    }
}

/// Paths start at the repository's root, which has to be said if the agent works elsewhere.
fn heading_in(heading: &str, root: &Path, cwd: Option<&Path>) -> String {
    if cwd == Some(root) {
        heading.to_owned()
    } else {
        format!("{} (paths from {}):", heading.trim_end_matches(':'), line(&root.to_string_lossy()))
    }
}
