//! Talks to QMD: `client` makes the calls, and `server` decides when they are worth making. Where the plugin runs QMD
//! itself, `program` starts it, and `watcher` keeps its index up to date.

mod client;
mod config;
pub mod index;
mod pace;
mod program;
mod server;
mod session;
mod watcher;

use std::path::PathBuf;

use serde::Deserialize;

pub use client::Client;
pub use config::QmdConfig;
pub use program::{INSTALL_QMD, Program};
pub use server::Server;
pub use session::{Endpoint, START_QMD};

/// The answer of QMD's `status` tool, or as much of it as QMD's settings tell.
#[derive(Debug, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Status {
    pub collections: Vec<Listed>,
    pub has_vector_index: Option<bool>,
    #[serde(default)]
    pub needs_embedding: u64,
}

impl Status {
    /// The collection of that name, or else the only one that differs from it in letter case.
    pub fn collection(&self, name: &str) -> Option<&Listed> {
        let is_alike = |listed: &&Listed| listed.name.to_lowercase() == name.to_lowercase();
        match self.collections.iter().filter(is_alike).collect::<Vec<_>>()[..] {
            [only] => Some(only),
            _ => self.collections.iter().find(|listed| listed.name == name),
        }
    }
}

#[derive(Debug, Default, Deserialize)]
pub struct Listed {
    pub name: String,
    /// On QMD's machine. It may be relative.
    pub path: Option<PathBuf>,
    /// Where a relative path has been found to lead.
    #[serde(skip)]
    pub found_at: Option<PathBuf>,
    /// The glob that its files match.
    pub pattern: Option<String>,
    pub documents: Option<u64>,
}

/// One result of QMD's `query` tool.
#[derive(Clone, Debug, Deserialize)]
pub struct Found {
    /// `#` and the start of the content's SHA-256.
    pub docid: String,
    /// `<collection>/<path>`. Older releases change the path's case and punctuation.
    pub file: String,
    #[serde(default)]
    pub title: String,
    /// From 0 to 1.
    pub score: f64,
    /// QMD 2.1 gives none.
    pub line: Option<u64>,
    #[serde(default)]
    pub snippet: String,
}
