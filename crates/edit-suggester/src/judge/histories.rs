//! The history of each repository in use, which a thread of its own keeps current.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::Result;
use dsh_core::Ledger;
use indexmap::IndexMap;
use parking_lot::{Mutex, RwLock};

use super::background::Background;
use crate::git::{self, Git};
use crate::infer::{History, MAX_COMMITS};

const MAX_REPOSITORIES: usize = 8;

/// The one used last is at the end.
#[derive(Default)]
pub struct Histories(Mutex<IndexMap<PathBuf, Arc<Kept>>>);

#[derive(Default)]
pub struct Kept {
    pub history: Arc<Background<History>>,
    last_fault: Mutex<String>,
}

impl Histories {
    /// Starts to bring it up to date.
    pub fn refreshed(&self, root: &Path, ledger: &Ledger) -> Arc<Kept> {
        let mut all = self.0.lock();
        let kept = all.shift_remove(root).unwrap_or_default();
        if all.len() == MAX_REPOSITORIES {
            all.shift_remove_index(0);
        }
        all.insert(root.to_owned(), kept.clone());
        let (own, root, ledger) = (kept.clone(), root.to_owned(), ledger.clone());
        kept.history.refresh(move |history| {
            let fault = read(&root, history, &ledger).err().map(|error| format!("{error:#}")).unwrap_or_default();
            let earlier = std::mem::replace(&mut *own.last_fault.lock(), fault.clone());
            if !fault.is_empty() && fault != earlier {
                ledger.fault(format_args!("the history of {} is left out: {fault}", root.display()));
            }
        });
        kept
    }

    pub fn clear(&self) {
        self.0.lock().clear();
    }
}

fn read(root: &Path, history: &RwLock<History>, ledger: &Ledger) -> Result<()> {
    let git = Git(root.to_owned());
    let head = if root.join(".git").exists() { git.head()? } else { None };
    let known = history.read().head.clone();
    let Some(head) = head.filter(|head| *head != known) else { return Ok(()) };
    if !known.is_empty() && history.read().len() < 2 * MAX_COMMITS && git::is_ancestor(&git, &known, &head) {
        let commits = git::log(&git, &format!("{known}..{head}"), MAX_COMMITS)?;
        let mut history = history.write();
        commits.iter().for_each(|commit| history.apply(commit));
        history.head = head;
    } else {
        let fresh = History::read(&git)?;
        let count = fresh.len();
        // Dropped after the lock is, since that takes a while.
        let _old = std::mem::replace(&mut *history.write(), fresh);
        ledger.record(format_args!("read {count} commits of {}", root.display()));
    }
    Ok(())
}
