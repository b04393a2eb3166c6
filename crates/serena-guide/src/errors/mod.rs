//! Tells the model the errors that its edits have caused.
//!
//! An error is new if the language server reports it for the files as they are, and not for the files as they were.
//! Serena cannot ask that, since it sees only the disk. Our own language server is shown both texts in memory.

mod check;
mod names;
mod note;
mod novelty;
mod sources;
mod turn;

pub(crate) use turn::{EDITING_TOOLS, Edits};
