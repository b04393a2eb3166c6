//! Write DeepSeek Harness plugins in Rust.
//!
//! A plugin is a program, the *engine*, that the host adapter in `adapter/` starts and speaks to over stdio. It
//! implements [`Plugin`], says what it wants from the host with a [`Surface`], and hands its `main` to [`cli::main`].
//! This crate does the rest: it validates [`Config`], runs each hook under a deadline, turns every error or panic into
//! a [`Ledger`] line and a pass-through, and builds each [`Note`] in the shape that the session's log accepts.
//!
//! `examples/todo_watch.rs` is a whole plugin.

pub mod address;
mod agent;
mod backoff;
mod blocking;
pub mod change;
#[cfg(feature = "child")]
pub mod child;
pub mod cli;
mod config;
mod context;
#[cfg(feature = "disk")]
pub mod disk;
mod engine;
mod findings;
mod form;
mod home;
mod inbox;
mod ledger;
pub mod message;
mod note;
mod own_command;
pub mod patch;
pub mod paths;
mod plugin;
mod profile;
mod report;
pub mod serena;
pub mod shell;
mod status;
pub mod text;
#[cfg(test)]
mod typescript;
mod waterfall;
mod wire;
mod words;

pub use agent::{Agent, Turn};
pub use backoff::Backoff;
pub use blocking::blocking;
pub use config::{Config, wrong_settings};
pub use context::{Context, Host};
pub use findings::{Finding, Review};
pub use home::Home;
pub use inbox::Inbox;
pub use ledger::Ledger;
pub use note::Note;
pub use plugin::Plugin;
pub use status::{Health, State};
pub use waterfall::{Readiness, Step, ToolCall, Verdict};
pub use wire::sessions::{SessionEvent, SessionLog, SessionStore, StoredSession};
pub use wire::surface::{Hooks, Section, Service, Surface, Tool};
pub use wire::{RouteReply, RouteRequest, SandboxMode, SandboxPolicy, Seen, ToolOutcome};
pub use words::Words;
