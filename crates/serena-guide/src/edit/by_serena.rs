//! The edits that Serena has to write itself: a rename in a language for which we have no server, and its optional
//! tools for plain text.
//!
//! Nothing is ever put back, since a changed file may hold someone else's save. A file only gets its line ends back.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{Result, anyhow, ensure};
use dsh_core::{Home, blocking, paths};

use super::journal::{Entry, Journal};
use super::line_ends;
use super::renamed::Rename;
use super::request::{Kind, Request, Source};
use super::write::{self, Rewrite};
use super::{Planned, account, rename};
use crate::files::{self, MAX_TEXT_BYTES, Rule};
use crate::languages::Languages;
use crate::lookup;
use crate::pool::{Reservation, Workspace};
use crate::words::{self, unify};

/// All that is kept in memory, and for a rename on disk, until the edit is done.
const MAX_BYTES: usize = 256 << 20;

pub(super) struct Delegated {
    request: Request,
    rename: Option<Rename>,
    /// The files that it may reach.
    sources: Vec<Source>,
    serena: Reservation,
}

impl Delegated {
    pub async fn prepare(request: &Request, workspace: &Arc<Workspace>) -> Result<Self> {
        let mut rename = None;
        if request.kind() == Kind::Rename {
            let new = rename::new_name(request)?.to_owned();
            let symbol = lookup::symbol_meant(workspace, request.name_path()?, request.path()).await?;
            // Serena waits for the language server to know the whole project before this, but not before a rename.
            _ = lookup::uses(workspace, &symbol).await;
            rename = Some(Rename { old: words::own_name(&symbol.name_path).into(), new });
        }
        let serena = workspace.reserve().await?;
        let target = request.read_target().await?;
        if let Some(target) = target.as_ref().filter(|_| rename.is_none()) {
            request.check_seen(&target.path, None).await?;
        }
        let request = request.clone();
        blocking(move || {
            let sources = match (&rename, target) {
                (Some(rename), _) => reach_of_rename(&request, &rename.old)?,
                (None, None) if request.kind() == Kind::ReplaceInFiles => reach_of_replacement(&request)?,
                (None, target) => target.into_iter().collect(),
            };
            request.check_sandbox(sources.iter().map(|source| source.path.as_path()))?;
            Ok(Self { request, rename, sources, serena })
        })
        .await
    }

    pub fn files(&self) -> Vec<PathBuf> {
        self.sources.iter().map(|source| source.path.clone()).collect()
    }

    /// Gives what was done, as if it had been planned.
    pub async fn run(self, home: Home) -> Result<Planned> {
        let this = Arc::new(self);
        let shared = this.clone();
        let journal = blocking(move || shared.open_journal(&home)).await?;
        let answer = this.serena.call(&this.request.tool, this.request.arguments.clone()).await;
        blocking(move || {
            let done = this.conclude(answer);
            if let Some(journal) = journal {
                journal.close();
            }
            done
        })
        .await
    }

    /// Blocks.
    fn open_journal(&self, home: &Home) -> Result<Option<Journal>> {
        let entries =
            self.sources.iter().map(|source| Entry { path: source.path.clone(), before: &*source.text, after: None });
        let open = |_| Journal::open(home, &self.request.author(), &entries.collect::<Vec<_>>());
        let journal = self.rename.as_ref().map(open).transpose();
        journal.map_err(|error| anyhow!("Cannot keep a copy of the files: {error}. Nothing was changed."))
    }

    /// Blocks.
    fn conclude(&self, answer: Result<String>) -> Result<Planned> {
        let place = &self.request.place;
        let Outcome { rewrites, unexplained } = mend(&self.sources, self.rename.as_ref(), answer.is_ok());
        let mut remarks = String::new();
        if !unexplained.is_empty() {
            let files = account::list(&unexplained, place);
            remarks = format!("\nThese changed meanwhile, through Serena or someone else. Read them: {files}.");
        }
        let answer = answer.map_err(|error| {
            let files: Vec<_> = rewrites.iter().map(|rewrite| rewrite.path.clone()).collect();
            match (files.is_empty(), remarks.is_empty()) {
                (true, true) => anyhow!("{error:#}\nNothing was changed."),
                (true, false) => anyhow!("{error:#}{remarks}"),
                (false, _) => {
                    anyhow!("{error:#}\nThese have the change already: {}.{remarks}", account::list(&files, place))
                }
            }
        })?;
        let answer = match &self.rename {
            Some(Rename { old, new }) => {
                let files: Vec<_> = rewrites.iter().map(|rewrite| rewrite.path.clone()).chain(unexplained).collect();
                account::renamed(old, new, None, &files, place) + &remarks
            }
            None => answer + &remarks,
        };
        let removed_name = self.rename.as_ref().map(|rename| rename.old.clone());
        Ok(Planned { rewrites, answer, removed_name, name_path: None })
    }
}

#[derive(Default)]
pub(super) struct Outcome {
    /// The files that Serena has written, with their line ends given back.
    pub rewrites: Vec<Rewrite>,
    /// The changed files that are left as they are.
    pub unexplained: Vec<PathBuf>,
}

/// A rename's work is known by an exact comparison. A text tool's is not, so it counts only if the tool `has_succeeded`.
/// Blocks.
pub(super) fn mend(sources: &[Source], rename: Option<&Rename>, has_succeeded: bool) -> Outcome {
    let mut outcome = Outcome::default();
    for Source { path: old_path, text: before } in sources {
        let moved = rename.filter(|_| !old_path.exists()).and_then(|rename| moved_path(old_path, rename));
        let path = moved.unwrap_or_else(|| old_path.clone());
        write::step();
        let now = fs::read_to_string(&path).ok();
        if now.as_ref() == Some(before) && path == *old_path {
            continue;
        }
        let mended = now.and_then(|now| {
            let meant = match rename {
                Some(rename) => rename.intended(&unify(before), &unify(&now))?,
                None => has_succeeded.then(|| now.clone())?,
            };
            let after = line_ends::restore(before, &meant);
            (after == now || write::one(&path, now.as_bytes(), after.as_bytes()).is_ok()).then_some(after)
        });
        match mended {
            Some(after) => outcome.rewrites.push(Rewrite { path, before: before.clone(), after }),
            None => outcome.unexplained.push(path),
        }
    }
    outcome
}

/// A Java class takes its file along, and a Rust module its folder.
fn moved_path(path: &Path, rename: &Rename) -> Option<PathBuf> {
    let named = path.ancestors().find(|part| part.file_stem().is_some_and(|stem| *stem == *rename.old))?;
    let mut moved = named.with_file_name(&rename.new).with_extension(named.extension().unwrap_or_default());
    moved.extend(path.strip_prefix(named).ok()?);
    Some(moved)
}

/// Every source file that has the name, or is called by it. Blocks.
fn reach_of_rename(request: &Request, name: &str) -> Result<Vec<Source>> {
    let root = &request.place.root;
    let is_called_so = |file: &Path| {
        let mut parts = file.strip_prefix(root).unwrap_or(file).iter();
        parts.any(|part| Path::new(part).file_stem().is_some_and(|stem| stem == name))
    };
    // In UTF-16 each letter has a zero byte beside it.
    let has_name = |bytes: &[u8]| {
        let text = String::from_utf8_lossy(bytes).replace('\0', "");
        words::find(&text, name).next().is_some()
    };
    let is_code = |file: &Path| !Languages::of_file(file).is_empty();
    collect(request, files::list(root, Rule::Reachable), is_code, |file, bytes| has_name(bytes) || is_called_so(file))
}

/// The text files at or below the call's path that may have what it looks for. Blocks.
fn reach_of_replacement(request: &Request) -> Result<Vec<Source>> {
    let needle = request.text("needle")?;
    let is_literal = request.text("mode").is_ok_and(|mode| mode == "literal");
    let pattern = if is_literal { fancy_regex::escape(needle) } else { needle.into() };
    let pattern = lookup::python_regex(&pattern).ok();
    let may_match = |_: &Path, bytes: &[u8]| {
        let text = || unify(&String::from_utf8_lossy(bytes));
        !bytes.contains(&0) && pattern.as_ref().is_none_or(|pattern| pattern.is_match(&text()).unwrap_or(true))
    };
    let rule = Rule::Serenas { heeds_gitignore: true, follows_links: false };
    collect(request, files::list(&request.place.root.join(request.path()), rule), |_| true, may_match)
}

/// Refuses a file that is not UTF-8, which Serena would recode.
fn collect(
    request: &Request,
    listing: files::Listing,
    is_worth_reading: impl Fn(&Path) -> bool,
    may_change: impl Fn(&Path, &[u8]) -> bool,
) -> Result<Vec<Source>> {
    ensure!(listing.files.len() < files::MAX_ENTRIES, "The project has too many files for such an edit.");
    let mut texts = BTreeMap::new();
    let mut total = 0;
    for file in listing.files.iter().filter(|file| is_worth_reading(file)) {
        let Some(bytes) = files::read(file, MAX_TEXT_BYTES).filter(|bytes| may_change(file, bytes)) else { continue };
        total += bytes.len();
        ensure!(total <= MAX_BYTES, "The edit may reach over {} MiB of files. Nothing was changed.", MAX_BYTES >> 20);
        texts.insert(paths::real(file), String::from_utf8(bytes).map_err(|_| request.not_utf8(file))?);
    }
    Ok(texts.into_iter().map(|(path, text)| Source { path, text }).collect())
}
