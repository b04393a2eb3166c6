//! Follows a working tree on disk, to tell what each turn has changed in it, by whatever tool.
//!
//! A [`Repository`] has one thread, which owns the `working_tree` and judges changes. The `watcher` tells it where to
//! look, and it writes what it finds into the [`Journal`] of each turn under way. Nothing is written to the repository.

mod background;
mod journal;
mod repository;
#[cfg(test)]
mod tests;
mod watcher;
mod working_tree;

pub use journal::{Journal, Judgement};
pub use repository::{Repositories, Repository};
