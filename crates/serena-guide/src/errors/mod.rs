//! Tells the model the errors that its turn has caused, by whatever tool.
//!
//! An error is new if the language server reports it for the files as they are, and not for the files as they were at
//! the turn's start. Serena cannot ask that, since it sees only the disk. Our own language server is shown both texts.
//!
//! Each `turn` starts a `round` whenever the files have changed, which runs a `check` for each language.

mod belief;
mod check;
mod names;
mod note;
mod novelty;
mod round;
mod sources;
mod turn;

pub(crate) use turn::{FINAL_WAIT_MS, Reporter};

use similar::TextDiff;

/// Two texts that have little in common would take time in the square of their length.
fn diff<'a>(old: &'a str, new: &'a str) -> TextDiff<'a, 'a, 'a, str> {
    TextDiff::configure().timeout(std::time::Duration::from_millis(200)).diff_lines(old, new)
}
