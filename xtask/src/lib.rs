//! The workspace's chores, and the harness that runs packed bundles in the real host.
//!
//! `cargo xtask` is the command line. The end-to-end tests in `tests/` and the benchmarks in `benches/` use
//! [`harness`], and install what they need through [`tools`].

mod archive;
pub mod checks;
mod client;
pub mod demo;
pub mod dist;
pub mod harness;
pub mod history;
pub mod install;
pub mod links;
pub mod release;
pub mod tools;
#[cfg(target_os = "linux")]
pub mod wine;
pub mod workspace;
