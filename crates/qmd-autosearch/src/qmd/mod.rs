//! Talks to QMD: `client` makes the calls, `server` decides when they are worth making.

mod client;
mod pace;
mod server;

use std::path::PathBuf;

use serde::Deserialize;

pub use client::Client;
pub use server::Server;

/// The answer of QMD's `status` tool.
#[derive(Debug, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Status {
    pub collections: Vec<Listed>,
    pub has_vector_index: bool,
    #[serde(default)]
    pub needs_embedding: u64,
}

impl Status {
    /// The collection of that name, or else the only one that differs from it in letter case.
    pub fn collection(&self, name: &str) -> Option<&Listed> {
        let mut alike = self.collections.iter().filter(|listed| listed.name.to_lowercase() == name.to_lowercase());
        alike.clone().find(|listed| listed.name == name).or(alike.next().filter(|_| alike.next().is_none()))
    }
}

#[derive(Debug, Deserialize)]
pub struct Listed {
    pub name: String,
    /// On QMD's machine.
    pub path: Option<PathBuf>,
    pub documents: u64,
}

/// One result of QMD's `query` tool.
#[derive(Debug, Deserialize)]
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
