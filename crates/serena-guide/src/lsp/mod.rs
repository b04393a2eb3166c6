//! Our own language servers.
//!
//! Serena's see only the disk, and write by themselves. Ours are shown texts in memory, so we know exactly which bytes
//! an answer is about. Each runs the same command as Serena's, starts at the first question and stops when idle.
//!
//! Nothing here knows Serena's process or the pool.

mod clangd;
mod client;
mod derives;
mod diagnostics;
mod dialect;
mod disk;
mod go;
mod outline;
mod overrides;
mod python;
mod rust;
mod server;
mod servers;
mod sight;
mod site;
mod text;
mod typescript;
mod typescript_version;
mod uses;

pub(crate) use client::Refusal;
pub(crate) use dialect::{Dialect, Recipe};
pub(crate) use disk::Disk;
pub(crate) use outline::Outlined;
pub(crate) use server::{Server, Spot, Texts};
pub(crate) use servers::{Servers, Slot};
pub(crate) use sight::{Doubt, Seen, code_of, is_error};
pub(crate) use site::{Site, variable_among};
pub(crate) use text::Text;
pub(crate) use typescript::{DOWNLOAD as TYPESCRIPT_DOWNLOAD, typescript_beside};
pub(crate) use uses::{Scene, Sought};
