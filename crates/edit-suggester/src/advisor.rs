//! Asks the pack and the evidence about a set of edits. The hook and the command line both come through here.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Instant;

use dsh_core::{Home, Ledger, paths};
use indexmap::IndexMap;
use parking_lot::Mutex;

use crate::config::Settings;
use crate::files;
use crate::infer::{self, Repository};
use crate::pack::{self, Globs, Packs};
use crate::proposal::{Abstention, Proposal, covers};

const MAX_REPOSITORIES: usize = 8;
/// In the hook, further files of one call count as touched, and are not asked about.
pub const MAX_JUDGED_FILES: usize = 32;
/// The same where there is no deadline.
pub const MAX_JUDGED_FILES_AT_LEISURE: usize = 1000;

pub struct Edit {
    pub path: PathBuf,
    /// `None` if only the path is known.
    pub texts: Option<Texts>,
}

pub struct Texts {
    pub before: String,
    pub after: String,
}

#[derive(Default)]
pub struct Advice {
    /// Where all the paths start.
    pub root: PathBuf,
    pub edited: Vec<String>,
    pub proposals: Vec<Proposal>,
    pub faults: Vec<anyhow::Error>,
    /// The fields of packs that were ignored.
    pub mistakes: BTreeSet<String>,
}

pub struct Advisor {
    packs: Packs,
    globs: Globs,
    /// The one used last is at the end.
    repositories: Mutex<IndexMap<PathBuf, Arc<Repository>>>,
    ledger: Ledger,
}

impl Advice {
    /// The one proposal, without what has been edited in this call or `earlier`.
    pub fn conclude(mut self, earlier: &[&str]) -> Proposal {
        for proposal in &mut self.proposals {
            let own = proposal.edited.clone();
            // A folder or an example may well cover the edited file, and still stand for others.
            let others =
                || self.edited.iter().map(String::as_str).chain(earlier.iter().copied()).filter(|path| *path != own);
            proposal.drop_companions(Abstention::AlreadyTouched, |companion| {
                companion == own || covers(companion, others())
            });
        }
        Proposal::combine(self.proposals)
    }
}

impl Advisor {
    pub fn new(home: &Home, ledger: Ledger) -> Self {
        Self { packs: Packs::new(home), globs: Globs::default(), repositories: Mutex::default(), ledger }
    }

    /// Gets ready for edits in this folder.
    pub fn prepare(&self, cwd: &Path, settings: &Settings) {
        let cwd = paths::real(cwd);
        let pack = self.packs.nearest(&cwd).ok().flatten();
        if let (Some(root), true) = (evidence_root(&cwd, pack.as_ref().map(|pack| &*pack.root), &cwd), settings.infer) {
            self.repository(root).refresh(settings);
            // Compiling their patterns would use up the first edit's time.
            infer::compile_patterns();
            pack::builtin_family("");
        }
    }

    /// With no deadline, it waits for all the evidence.
    pub fn advise(&self, edits: &[Edit], cwd: &Path, settings: &Settings, deadline: Option<Instant>) -> Advice {
        let cwd = paths::real(cwd);
        let files: Vec<_> = edits.iter().map(|edit| paths::real(&edit.path)).collect();
        let mut faults = Vec::new();
        let mut mistakes = BTreeSet::new();
        let mut proposals: Vec<(PathBuf, Proposal)> = Vec::new();
        let judged = if deadline.is_some() { MAX_JUDGED_FILES } else { MAX_JUDGED_FILES_AT_LEISURE };
        for (edit, file) in edits.iter().zip(&files).take(judged) {
            let Some(folder) = file.parent() else { continue };
            let mut ask = |root: &Path, propose: &dyn Fn(&str) -> anyhow::Result<Proposal>| {
                let path = files::relative(root, file).unwrap_or_default();
                let proposal =
                    if settings.excludes(&path) { Ok(Proposal::silent(Abstention::Excluded)) } else { propose(&path) };
                proposal.map(|proposal| proposals.push((root.to_owned(), proposal)))
            };
            let pack = self.packs.nearest(folder).unwrap_or_else(|fault| {
                faults.push(fault);
                None
            });
            if let Some(pack) = &pack {
                mistakes.extend(pack.mistakes.iter().cloned());
                faults.extend(ask(&pack.root, &|path| pack.propose(path, &self.globs, settings)).err());
            }
            if let (Some(root), true) =
                (evidence_root(folder, pack.as_ref().map(|pack| &*pack.root), &cwd), settings.infer)
            {
                let infer = |path: &str| {
                    let proposal = self.repository(root).propose(path, edit.texts.as_ref(), settings, deadline);
                    Ok(Proposal { family: pack::builtin_family(path).unwrap_or_else(|| "Other".into()), ..proposal })
                };
                faults.extend(ask(root, &infer).err());
            }
        }
        faults.dedup_by_key(|fault| fault.to_string());
        Advice { faults, mistakes, ..from_one_root(proposals, &files, &cwd) }
    }

    fn repository(&self, root: &Path) -> Arc<Repository> {
        let mut repositories = self.repositories.lock();
        let repository = repositories.shift_remove(root).unwrap_or_else(|| Repository::new(root, self.ledger.clone()));
        if repositories.len() == MAX_REPOSITORIES {
            repositories.shift_remove_index(0);
        }
        repositories.insert(root.to_owned(), repository.clone());
        repository
    }
}

/// Without git, the pack's folder or the agent's own stands for the repository. A home folder is never searched.
fn evidence_root<'a>(folder: &'a Path, pack_root: Option<&'a Path>, cwd: &'a Path) -> Option<&'a Path> {
    let home = paths::real(&paths::expand_home("~"));
    let roots = [files::git_root(folder), pack_root, Some(cwd)];
    roots
        .into_iter()
        .flatten()
        .find(|root| folder.starts_with(root) && !home.starts_with(root) && root.parent().is_some())
}

/// A pack may sit below or above the top of the git repository: paths then start at the outer one. Of
/// separate repositories, the one that is being worked in counts.
fn from_one_root(proposals: Vec<(PathBuf, Proposal)>, files: &[PathBuf], cwd: &Path) -> Advice {
    let roots = proposals.iter().map(|(root, _)| root);
    let is_better =
        |root: &Path, best: &Path| best.starts_with(root) || (cwd.starts_with(root) && !cwd.starts_with(best));
    let Some(root) = roots.reduce(|best, root| if is_better(root, best) { root } else { best }).cloned() else {
        return Advice { proposals: vec![Proposal::silent(Abstention::ForeignWorkspace)], ..Advice::default() };
    };
    let rebase = |(own_root, mut proposal): (PathBuf, Proposal)| {
        let prefix = files::relative(&root, &own_root).unwrap_or_default();
        let companions = proposal.companions.iter_mut().map(|companion| &mut companion.path);
        companions.chain([&mut proposal.edited]).for_each(|path| *path = files::join(&prefix, path));
        proposal
    };
    let proposals = proposals.into_iter().filter(|(own_root, _)| own_root.starts_with(&root)).map(rebase).collect();
    let edited = files.iter().filter_map(|file| files::relative(&root, file)).collect();
    Advice { root, edited, proposals, ..Advice::default() }
}
