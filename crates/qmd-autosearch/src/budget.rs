//! How much the plugin may say in one turn.

use dsh_core::Note;

const MAX_NOTES: usize = 6;
const MAX_CHARS: usize = 8000;
/// Less than this holds hardly one file.
const MIN_USEFUL_CHARS: usize = 700;

/// What a turn's notes have cost so far.
#[derive(Default)]
pub struct Budget {
    notes: usize,
    chars: usize,
}

impl Budget {
    /// How many characters the next note may have.
    pub fn room(&self) -> usize {
        if self.notes < MAX_NOTES { MAX_CHARS.saturating_sub(self.chars) } else { 0 }
    }

    pub fn is_spent(&self) -> bool {
        self.room() < MIN_USEFUL_CHARS
    }

    pub fn spend(&mut self, note: &Note) {
        self.notes += 1;
        self.chars += note.text().chars().count();
    }
}
