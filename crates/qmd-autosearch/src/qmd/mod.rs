//! The transport: `client` calls QMD's tools in a `session`, and `program` runs its commands.

mod client;
mod program;
mod session;

use std::path::PathBuf;

use serde::{Deserialize, Serialize};

pub use client::{Client, Refusal};
pub use program::{INSTALL_QMD, Program};
pub use session::Endpoint;

/// The answer of QMD's `status` tool.
#[derive(Debug, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Status {
    pub collections: Vec<Listed>,
    total_documents: u64,
    needs_embedding: u64,
    has_vector_index: bool,
}

/// How many notes have embeddings, and so can be found by meaning.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Progress {
    pub done: u64,
    pub total: u64,
}

impl Status {
    /// `None` if every note has embeddings.
    pub fn unfinished(&self) -> Option<Progress> {
        let total = self.total_documents;
        // QMD counts notes of the same content once.
        let done = if self.has_vector_index { total.saturating_sub(self.needs_embedding) } else { 0 };
        (done < total).then_some(Progress { done, total })
    }
}

/// A collection, as QMD's status or a settings file has it.
#[derive(Clone, Debug, Default, Deserialize, Hash, PartialEq, Serialize)]
#[serde(default)]
pub struct Listed {
    #[serde(skip_serializing)]
    pub name: String,
    /// On QMD's machine. It may be relative.
    pub path: Option<PathBuf>,
    /// The glob that its files match.
    pub pattern: Option<String>,
    /// Globs of files that are left out all the same.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub ignore: Option<Vec<String>>,
    #[serde(skip_serializing)]
    pub documents: u64,
}

/// The collection of that name, or else the only one that differs from it in letter case.
pub fn named<'a>(collections: &'a [Listed], name: &str) -> Option<&'a Listed> {
    let is_alike = |listed: &&Listed| listed.name.to_lowercase() == name.to_lowercase();
    match collections.iter().filter(is_alike).collect::<Vec<_>>()[..] {
        [only] => Some(only),
        _ => collections.iter().find(|listed| listed.name == name),
    }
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
