//! The workspace's chores, and the harness that runs packed bundles in the real host.
//!
//! `cargo xtask` is the command line. The end-to-end tests in `tests/` and the benchmarks in `benches/` use
//! [`harness`], and install what they need through [`tools`].

mod archive;
pub mod checks;
pub mod dist;
pub mod harness;
pub mod history;
mod palette;
pub mod tools;
pub mod workspace;
