//! Asks the packs about edited files. The hook and the command line both come through here.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicBool, Ordering};

use dsh_core::{Home, Words};
use parking_lot::Mutex;

use crate::config::Settings;
use crate::files;
use crate::pack::{Globs, Pack, Packs};
use crate::proposal::{Abstention, Proposal, covers};

pub struct Advisor {
    packs: Packs,
    globs: Globs,
    /// The folder whose pack was last found faulty, and the fault.
    faulty: Mutex<Option<(PathBuf, Words)>>,
    is_checking: AtomicBool,
}

/// Proposals, each with the folder that its paths start from.
#[derive(Default)]
pub struct Answers {
    pub proposals: Vec<(PathBuf, Proposal)>,
    pub faults: Vec<anyhow::Error>,
    /// The fields of packs that were ignored.
    pub mistakes: BTreeSet<Words>,
}

/// Proposals whose paths all start at one root.
#[derive(Default)]
pub struct Advice {
    pub root: PathBuf,
    pub edited: Vec<String>,
    pub proposals: Vec<Proposal>,
}

impl Advisor {
    pub fn new(home: &Home) -> Self {
        Self {
            packs: Packs::new(home),
            globs: Globs::default(),
            faulty: Mutex::default(),
            is_checking: AtomicBool::default(),
        }
    }

    /// Compiles the pack of this folder, so that the first edit there need not wait for that.
    pub fn prepare(&self, folder: &Path) {
        _ = self.pack_of(folder);
    }

    /// What is wrong with a pack that has been asked, as far as is known without reading it again.
    pub fn fault(&self) -> Option<Words> {
        self.faulty.lock().as_ref().map(|(_, fault)| fault.clone())
    }

    /// Reads that pack again, unless an earlier reading still waits for the disk.
    pub fn check_again(&self) {
        let Some((folder, _)) = self.faulty.lock().clone() else { return };
        let was_checking = self.is_checking.swap(true, Ordering::Relaxed);
        if !was_checking {
            self.prepare(&folder);
            self.is_checking.store(false, Ordering::Relaxed);
        }
    }

    fn pack_of(&self, folder: &Path) -> anyhow::Result<Option<Pack>> {
        let pack = self.packs.nearest(folder);
        let fault = match &pack {
            Ok(pack) => pack.as_ref().and_then(|pack| pack.mistakes.first().cloned()),
            Err(error) => Some(Words::of_error(error)),
        };
        let mut faulty = self.faulty.lock();
        if fault.is_some() || faulty.as_ref().is_some_and(|(known, _)| known == folder) {
            *faulty = fault.map(|fault| (folder.to_owned(), fault));
        }
        pack
    }

    /// The files' paths are absolute, with links followed.
    pub fn ask(&self, files: &[PathBuf], settings: &Settings) -> Answers {
        let mut answers = Answers::default();
        for file in files {
            if let Err(fault) = self.ask_about(file, settings, &mut answers) {
                answers.faults.push(fault);
            }
        }
        answers.faults.dedup_by_key(|fault| fault.to_string());
        answers
    }

    fn ask_about(&self, file: &Path, settings: &Settings, answers: &mut Answers) -> anyhow::Result<()> {
        let Some(pack) = self.pack_of(file.parent().unwrap_or(file))? else { return Ok(()) };
        answers.mistakes.extend(pack.mistakes.iter().cloned());
        let path = files::relative(&pack.root, file).unwrap_or_default();
        let proposal = if settings.excludes(&path) {
            Proposal::silent(Abstention::Excluded)
        } else {
            pack.propose(&path, &self.globs, settings)?
        };
        answers.proposals.push((pack.root, proposal));
        Ok(())
    }
}

impl Advice {
    /// A pack may sit below or above the top of the git repository: paths then start at the outer one. Of
    /// separate repositories, the one that is being worked in counts.
    pub fn new(proposals: Vec<(PathBuf, Proposal)>, files: &[PathBuf], cwd: &Path) -> Self {
        let roots = proposals.iter().map(|(root, _)| root);
        let is_better =
            |root: &Path, best: &Path| best.starts_with(root) || (cwd.starts_with(root) && !cwd.starts_with(best));
        let Some(root) = roots.reduce(|best, root| if is_better(root, best) { root } else { best }).cloned() else {
            return Self { proposals: vec![Proposal::silent(Abstention::ForeignWorkspace)], ..Self::default() };
        };
        let rebase = |(own_root, mut proposal): (PathBuf, Proposal)| {
            let prefix = files::relative(&root, &own_root).unwrap_or_default();
            let companions = proposal.companions.iter_mut().map(|companion| &mut companion.path);
            for path in companions.chain([&mut proposal.edited]) {
                *path = files::join(&prefix, path);
            }
            proposal
        };
        let proposals = proposals.into_iter().filter(|(own_root, _)| own_root.starts_with(&root)).map(rebase).collect();
        let edited = files.iter().filter_map(|file| files::relative(&root, file)).collect();
        Self { root, edited, proposals }
    }

    /// The one proposal. A pack's has no file that was edited in this call or `earlier`; inference has seen to that itself.
    pub fn conclude(mut self, earlier: &[&str]) -> Proposal {
        for proposal in self.proposals.iter_mut().filter(|proposal| !proposal.inferred) {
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
