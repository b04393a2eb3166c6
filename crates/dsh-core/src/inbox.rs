//! Notes held for a step that happens anyway.

use std::collections::HashSet;
use std::hash::{DefaultHasher, Hash, Hasher};

use parking_lot::Mutex;

use crate::Note;

const MAX_NOTES_A_STEP: usize = 8;
const MAX_NOTES_A_TURN: usize = 256;

/// Holds notes until the turn's next model request, so that none ever causes a request of its own. The plugin's
/// surface has to ask for [`Hooks::step`](crate::Hooks::step).
#[derive(Default)]
pub struct Inbox(Mutex<Held>);

#[derive(Default)]
struct Held {
    waiting: Vec<Note>,
    /// The hash of each text that the model has, or is about to get.
    known: HashSet<u64>,
    posted: usize,
}

impl Inbox {
    /// Whether the note was taken. It is not if the model has the same text from this turn, 8 notes wait, or the turn
    /// has had 256.
    pub fn post(&self, note: Note) -> bool {
        let mut held = self.0.lock();
        let has_room = held.waiting.len() < MAX_NOTES_A_STEP && held.posted < MAX_NOTES_A_TURN;
        if !has_room || held.known.contains(&hash(&note)) {
            return false;
        }
        held.known.insert(hash(&note));
        held.posted += 1;
        held.waiting.push(note);
        true
    }

    /// Hands over what waits, oldest first.
    pub fn take(&self) -> Vec<Note> {
        std::mem::take(&mut self.0.lock().waiting)
    }

    /// After a compaction the model no longer has what was handed over, so that may be posted again.
    pub(crate) fn forget_delivered(&self) {
        let mut held = self.0.lock();
        held.known = held.waiting.iter().map(hash).collect();
    }
}

fn hash(note: &Note) -> u64 {
    let mut hasher = DefaultHasher::new();
    note.text().hash(&mut hasher);
    hasher.finish()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_text_is_delivered_once_a_turn_unless_the_model_has_lost_it() {
        let inbox = Inbox::default();
        assert!(inbox.post(Note::new("a", "same")));
        assert_eq!(inbox.take().len(), 1);
        assert!(!inbox.post(Note::new("b", "same")));
        assert!(inbox.take().is_empty());
        inbox.forget_delivered();
        assert!(inbox.post(Note::new("c", "same")));
    }

    #[test]
    fn steps_and_turns_are_bounded() {
        let inbox = Inbox::default();
        let step = |step: usize| {
            (0..20).for_each(|n| _ = inbox.post(Note::new("", format!("{step} {n}"))));
            inbox.take().len()
        };
        assert_eq!(step(0), 8);
        assert_eq!((1..100).map(step).sum::<usize>(), 256 - 8);
    }
}
