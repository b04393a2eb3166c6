//! What an agent has been through, kept for as long as it lives.

use std::collections::HashSet;
use std::hash::{DefaultHasher, Hash, Hasher};

use crate::query::Request;

const GENERATION: usize = 4096;

#[derive(Default)]
pub struct Memory {
    pub request: Request,
    /// The signatures of the searches that QMD has answered.
    pub answered: Recent,
    /// The identities of the files that a note has named to it, or that it has opened.
    pub known_files: Recent,
}

impl Memory {
    /// After a compaction the model has lost its notes and the files that it read. The person's request still stands.
    pub fn forget_what_was_told(&mut self) {
        self.answered = Recent::default();
        self.known_files = Recent::default();
    }
}

/// A set that holds at least its latest 4,096 members, and at most twice as many.
#[derive(Default)]
pub struct Recent {
    newer: HashSet<u64>,
    older: HashSet<u64>,
}

impl Recent {
    pub fn insert(&mut self, member: impl Hash) {
        if self.newer.len() == GENERATION {
            self.older = std::mem::take(&mut self.newer);
        }
        self.newer.insert(digest(member));
    }

    pub fn contains(&self, member: impl Hash) -> bool {
        let digest = digest(member);
        self.newer.contains(&digest) || self.older.contains(&digest)
    }

    pub fn is_empty(&self) -> bool {
        self.newer.is_empty()
    }
}

fn digest(member: impl Hash) -> u64 {
    let mut hasher = DefaultHasher::new();
    member.hash(&mut hasher);
    hasher.finish()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_oldest_members_are_forgotten() {
        let mut recent = Recent::default();
        (0..=2 * GENERATION).for_each(|member| recent.insert(member));
        assert!((GENERATION..=2 * GENERATION).all(|member| recent.contains(member)));
        assert!(!recent.contains(GENERATION - 1));
    }
}
