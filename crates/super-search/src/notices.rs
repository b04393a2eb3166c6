//! What the tool and the terminal both say about a result.

use dsh_core::text::one_line;

use crate::answers::{Anchor, Results};
use crate::log::Role;

pub fn author(anchor: &Anchor) -> String {
    if anchor.report { "Subagent's report".to_owned() } else { format!("{:?}", anchor.role) }
}

/// How much was in scope.
pub fn searched(results: &Results) -> String {
    match results.messages {
        0 if results.searched > 0 => format!("{} entries", results.searched),
        messages => format!("{messages} messages"),
    }
}

pub fn mended(results: &Results) -> Option<String> {
    let words: Vec<_> = results.mended.iter().map(|word| format!("\"{}\" for \"{}\"", word.used, word.typed)).collect();
    (!words.is_empty()).then(|| format!("Showing results with {}.", words.join(" and ")))
}

/// A pasted `rm -rf` does not look like an exclusion.
pub fn left_out(results: &Results) -> Option<String> {
    let words = one_line(&results.excluded.join(", "), 200);
    let count = results.left_out;
    (count > 0).then(|| format!("Left out: {count} with {words}. To look for a flag, put it in quotes."))
}

/// As the `role` argument takes them.
pub fn other_roles(results: &Results) -> String {
    results.other_roles.iter().map(|&role| Role::NAMES[role as usize]).collect::<Vec<_>>().join(",")
}
