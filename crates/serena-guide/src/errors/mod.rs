//! Tells the model the errors that its edits have caused.
//!
//! An error is new if the language server reports it for the files as they are, and not for the files as they were.
//! Serena cannot ask that: it sees only the disk, and takes seconds for each file without errors. So a second instance
//! of Serena's language server, a `checker`, is shown both texts in memory. It starts with a project's first edit.

mod checker;
mod checkers;
mod dialect;
mod lsp;
mod names;
mod note;
mod novelty;
mod sources;
mod turn;

pub(crate) use checkers::Checkers;
pub(crate) use turn::{EDITING_TOOLS, Edits};
