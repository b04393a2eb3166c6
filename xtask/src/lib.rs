//! The workspace's chores, and the harness that runs packed bundles in the real host.
//!
//! `cargo xtask` is the command line. The end-to-end tests in `tests/` and the benchmarks in `benches/` use
//! [`harness`], and install what they need through [`tools`]. Windows has only `dist` and `install`.

mod archive;
#[cfg(unix)]
pub mod checks;
mod client;
#[cfg(unix)]
pub mod demo;
pub mod dist;
#[cfg(unix)]
pub mod harness;
#[cfg(unix)]
pub mod history;
pub mod install;
pub mod links;
pub mod release;
pub mod tools;
pub mod workspace;
