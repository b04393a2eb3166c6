//! Keeps the evidence of one working tree current.

use std::collections::HashSet;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::{Duration, Instant};

use anyhow::Result;
use dsh_core::Ledger;
use parking_lot::{Mutex, RwLock};

use super::background::{Background, is_past};
use super::{Entry, Evidence, History, Index, MAX_COMMITS};
use crate::advisor::Texts;
use crate::config::Settings;
use crate::git::Git;
use crate::proposal::{Abstention, Proposal};
use crate::{MODULE, files};

/// Each step refreshes the agent's own repository. An edit does so only for evidence older than this.
const STALE: Duration = Duration::from_secs(30);
/// Of a hook's time, this much is kept for weighing the evidence that has come.
const WEIGHING_TIME: Duration = Duration::from_millis(15);

pub struct Repository {
    root: PathBuf,
    history: Arc<Background<History>>,
    index: Arc<Background<Index>>,
    ledger: Ledger,
    last_fault: Mutex<String>,
}

impl Repository {
    pub fn new(root: &Path, ledger: Ledger) -> Arc<Self> {
        let (history, index, last_fault) = <_>::default();
        Arc::new(Self { root: root.to_owned(), history, index, ledger, last_fault })
    }

    pub fn refresh(self: &Arc<Self>, settings: &Settings) {
        self.refresh_if_older(Duration::ZERO, settings);
    }

    pub fn propose(
        self: &Arc<Self>,
        edited: &str,
        texts: Option<&Texts>,
        settings: &Settings,
        deadline: Option<Instant>,
    ) -> Proposal {
        self.refresh_if_older(if deadline.is_some() { STALE } else { Duration::MAX }, settings);
        let patience = deadline.map(|deadline| deadline - WEIGHING_TIME);
        let (history, index) = (self.history.get(patience), self.index.get(patience));
        let unread = History::default();
        let mut evidence = Evidence {
            history: history.as_deref().unwrap_or(&unread),
            index: index.as_deref(),
            read: &mut |path| files::text(&self.root.join(path)),
            exists: &|path| self.root.join(path).is_file(),
            deadline,
        };
        let mut proposal = evidence.propose(edited, texts, settings);
        let is_incomplete = history.is_none() || index.is_none() || is_past(deadline);
        if is_incomplete && matches!(proposal.abstention, Some(Abstention::NoCompanions | Abstention::LowConfidence)) {
            proposal.abstention = Some(Abstention::NotReady);
        }
        proposal
    }

    fn refresh_if_older(self: &Arc<Self>, age: Duration, settings: &Settings) {
        let this = self.clone();
        self.history.refresh(age, move |history| {
            let fault = this.read_history(history).err().map(|error| format!("{error:#}")).unwrap_or_default();
            if std::mem::replace(&mut *this.last_fault.lock(), fault.clone()) != fault && !fault.is_empty() {
                this.ledger
                    .fault(format_args!("{MODULE}: the history of {} is left out: {fault}", this.root.display()));
            }
        });
        let (this, exclude) = (self.clone(), settings.exclude.clone());
        self.index.refresh(age, move |index| this.read_files(index, &exclude));
    }

    fn read_history(&self, history: &RwLock<History>) -> Result<()> {
        let git = Git(self.root.clone());
        let head = if self.root.join(".git").exists() { git.head()? } else { None };
        let known = history.read().head.clone();
        let Some(head) = head.filter(|head| *head != known) else { return Ok(()) };
        if !known.is_empty() && history.read().len() < 2 * MAX_COMMITS && git.is_ancestor(&known, &head) {
            let commits = git.log(&format!("{known}..{head}"), MAX_COMMITS)?;
            let mut history = history.write();
            commits.iter().for_each(|commit| history.apply(commit));
            history.head = head;
        } else {
            let fresh = History::read(&git)?;
            let count = fresh.len();
            let _old = std::mem::replace(&mut *history.write(), fresh);
            self.ledger.record(format_args!("{MODULE}: read {count} commits of {}", self.root.display()));
        }
        Ok(())
    }

    fn read_files(&self, index: &RwLock<Index>, exclude: &[String]) {
        let is_first_reading = index.read().paths().next().is_none();
        let mut present = HashSet::new();
        for file in
            files::walk(&self.root, exclude, None).filter(|entry| entry.file_type().is_some_and(|kind| kind.is_file()))
        {
            let Some(path) = files::relative(&self.root, file.path()) else { continue };
            let stamp = file.metadata().ok().and_then(|metadata| Some((metadata.len(), metadata.modified().ok()?)));
            if !index.read().is_current(&path, stamp) {
                let entry = Entry::new(&path, stamp, || files::text(file.path()));
                index.write().insert(path.clone(), entry);
            }
            present.insert(path);
        }
        let gone: Vec<_> = index.read().paths().filter(|path| !present.contains(*path)).map(String::from).collect();
        gone.iter().for_each(|path| index.write().remove(path));
        if is_first_reading && !present.is_empty() {
            self.ledger.record(format_args!("{MODULE}: read {} files of {}", present.len(), self.root.display()));
        }
    }
}
