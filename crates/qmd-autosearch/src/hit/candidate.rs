//! One of QMD's results: where its file is, and what that says now. All of this reads the disk.

use std::path::{Path, PathBuf};

use dsh_core::{paths, text};
use serde::Serialize;

use super::excerpt::{Body, Snippet};
use crate::catalog::Catalog;
use crate::content::{self, Content};
use crate::locate;
use crate::qmd::Found;
use crate::query::Terms;

const MAX_PATH_CHARS: usize = 1024;
const MAX_TITLE_CHARS: usize = 100;

/// Each text is one bounded line.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Hit {
    /// An absolute path that exists, or else QMD's own name for the file.
    pub path: String,
    /// Whether the file is on QMD's machine alone.
    pub remote: bool,
    pub line: Option<u64>,
    pub docid: String,
    /// From 0 to 100.
    pub score: u8,
    /// By what it is the best file, if by anything.
    pub best: Vec<&'static str>,
    pub title: String,
    pub excerpt: String,
    /// The same for every name of the file.
    #[serde(skip)]
    pub identity: PathBuf,
}

/// A result whose file has been looked for.
#[derive(Clone)]
pub struct Candidate {
    pub found: Found,
    path: String,
    pub identity: PathBuf,
    is_remote: bool,
    pub best: Vec<&'static str>,
}

impl Candidate {
    pub fn new(found: Found, catalog: &Catalog, qmd_is_local: bool) -> Option<Self> {
        let (collection, name) = found.file.split_once('/')?;
        let folder = catalog.collection(collection)?.folder.as_ref();
        let file = folder.and_then(|folder| locate::file(folder, name, &found.docid));
        let (path, identity) = match (folder, &file) {
            // A link that leads out of the collection may lead to anything.
            (Some(folder), Some(file)) => {
                (file.to_str()?.to_owned(), Some(paths::real(file)).filter(|real| real.starts_with(folder))?)
            }
            (Some(_), None) if qmd_is_local => return None,
            (None, _) if catalog.is_own_index => return None,
            _ => (format!("qmd://{}", found.file), PathBuf::from(&found.file)),
        };
        // QMD keeps the old text of a note that was emptied.
        if file.is_some() && content::is_blank(&identity) {
            return None;
        }
        // A path that had to be changed to fit on a line would lead nowhere.
        let fits = text::one_line(&path, MAX_PATH_CHARS) == path;
        fits.then_some(Self { found, path, identity, is_remote: file.is_none(), best: Vec::new() })
    }

    pub fn collection(&self) -> Option<&str> {
        self.found.file.split('/').next()
    }

    /// Its name, and as much of its content as can be had.
    pub fn text(&self) -> String {
        let content = if self.is_remote { Some(self.found.snippet.clone()) } else { read(&self.identity) };
        format!("{} {} {}", self.found.file, self.found.title, content.unwrap_or_default())
    }

    /// `None` if the file has gone, been emptied, or become a link.
    pub fn hit(&self, terms: &Terms) -> Option<Hit> {
        let snippet = Snippet::parse(&self.found.snippet, self.found.line);
        let (title, excerpt) = if self.is_remote {
            (text::without_bom(&self.found.title).trim().to_owned(), snippet.excerpt(terms))
        } else {
            let content = read(&self.identity).filter(|_| paths::real(&self.identity) == self.identity)?;
            let body = Body::of(&content);
            let excerpt = body.excerpt(terms, &snippet);
            (body.title.unwrap_or(Path::new(&self.path).file_stem()?.display().to_string()), excerpt)
        };
        Some(Hit {
            path: self.path.clone(),
            remote: self.is_remote,
            line: excerpt.line,
            docid: text::one_line(&self.found.docid, 16),
            score: (self.found.score * 100.0).round().clamp(0.0, 100.0) as u8,
            best: self.best.clone(),
            title: text::one_line(&title, MAX_TITLE_CHARS),
            excerpt: excerpt.text,
            identity: self.identity.clone(),
        })
    }
}

pub fn title_of(file: &Path) -> Option<String> {
    Body::of(&read(file)?).title
}

fn read(file: &Path) -> Option<String> {
    Content::read(file).ok().filter(|content| !content.is_blank()).map(|content| content.text)
}
