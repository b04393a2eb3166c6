//! What each turn has changed on disk, by whatever tool.
//!
//! - A change is the turn's if it was made while one of its calls, subagents or background jobs ran. What is saved
//!   between calls is someone else's.
//! - What git brings is a file's new starting point. A commit changes no bytes, and so changes nothing.
//! - Nothing is written to the repository.
//!
//! A plugin keeps one [`Follower`], and passes it the calls and steps that it sees. Each `tree` has a thread, which
//! looks at the `working_tree` whenever a call begins or ends, and writes what it finds into each turn's [`Journal`].

mod brought;
pub mod files;
mod follower;
pub mod git;
mod ignored;
mod journal;
mod rebase;
#[cfg(test)]
mod tests;
mod tree;
mod watcher;
mod working_tree;

pub use follower::{Followed, Follower};
pub use ignored::Ignored;
pub use journal::{Journal, MAX_CHANGED_FILES};
pub use tree::Tree;
pub use working_tree::{Reader, WorkingTree};
