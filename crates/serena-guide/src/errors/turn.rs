//! Collects a turn's edits, has them checked before the next request, and posts the note.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use dsh_core::{Agent, Ledger, ToolCall, blocking, patch, paths};
use tokio::task::JoinHandle;
use tokio::time::{Instant, timeout_at};
use tokio_util::sync::DropGuard;

use super::check::{self, Findings, Progress, Texts};
use super::novelty::{self, Error};
use super::{note, sources};
use crate::files::{self, Stamps};
use crate::lsp::Dialect;
use crate::place::Place;
use crate::pool::Workspace;

/// The host's tools that change the files that they name.
pub(crate) const EDITING_TOOLS: [&str; 4] = ["edit", "write", "str_replace_editor", "apply_patch"];

/// The edits of a turn whose errors the model has not been told.
#[derive(Default)]
pub(crate) struct Edits {
    workspace: Option<Arc<Workspace>>,
    /// Each file's text before the first of them.
    originals: BTreeMap<PathBuf, String>,
    /// A check that an earlier step could not wait for.
    late: Option<Check>,
    /// What the model has had of a check that was not finished.
    told: Vec<Error>,
}

struct Check {
    /// It gives the project's files as they were when it began.
    task: JoinHandle<Stamps>,
    progress: Arc<Progress>,
    _outdated_on_drop: DropGuard,
}

impl Edits {
    /// Before one of the [`EDITING_TOOLS`] runs.
    pub async fn before_hosts_edit(call: &ToolCall, workspace: &Arc<Workspace>) {
        let named = call.text("file_path").or(call.text("path")).filter(|_| call.text("command") != Some("view"));
        let patched = patch::files(call.text("input").unwrap_or_default());
        let mut paths: Vec<_> = named.into_iter().chain(patched).map(|path| call.agent.resolve(path)).collect();
        paths.retain(|path| Dialect::of_file(path).is_some());
        let original = |path: PathBuf| {
            let file = paths::real(&path);
            let text = if file.exists() { files::read_source(&file)? } else { String::new() };
            Some((file, text))
        };
        for (file, text) in blocking(move || paths.into_iter().filter_map(original).collect::<Vec<_>>()).await {
            Self::add(call, workspace, file, text);
        }
    }

    /// Has a file checked against its `original` text before the next request.
    pub fn add(call: &ToolCall, workspace: &Arc<Workspace>, file: PathBuf, original: String) {
        if !file.starts_with(&workspace.root) || Dialect::of_file(&file).is_none() {
            return;
        }
        let edits = call.agent.turn().state::<Self>();
        let mut edits = edits.lock();
        if !edits.workspace.as_ref().is_some_and(|known| Arc::ptr_eq(known, workspace)) {
            *edits = Self { workspace: Some(workspace.clone()), ..Self::default() };
        }
        edits.originals.entry(file).or_insert(original);
        edits.late = None;
    }

    /// Posts the errors that are found within `wait`. A later step of the turn posts the rest.
    pub async fn tell(agent: &Agent, wait: Duration, ledger: &Ledger) {
        let deadline = Instant::now() + wait;
        let turn = agent.turn();
        let edits = turn.state::<Self>();
        let Some(workspace) = edits.lock().workspace.clone() else { return };
        let (mut findings, unfinished) = loop {
            let late = edits.lock().late.take();
            let is_late = late.is_some();
            let mut check =
                late.unwrap_or_else(|| Check::begin(workspace.clone(), edits.lock().originals.clone(), ledger.clone()));
            let outcome = timeout_at(deadline, &mut check.task).await;
            let findings = check.progress.found.lock().clone();
            // A command may have mended an error since a late check began.
            let Ok(checked_files) = outcome else {
                break (if is_late { Findings::default() } else { findings }, Some(check));
            };
            if !is_late || findings.errors.is_empty() || Some(stamps(&workspace).await) == checked_files.ok() {
                break (findings, None);
            }
        };
        findings.errors = edits.lock().untold(findings.errors, unfinished);
        if findings.errors.is_empty() {
            return;
        }
        let root = workspace.root.clone();
        let cwd = agent.cwd().unwrap_or_else(|| root.clone());
        let place = Place { root, cwd: blocking(move || paths::real(&cwd)).await };
        ledger.record(format_args!("told agent {} of {} new errors", agent.id(), findings.errors.len()));
        turn.inbox().post(note::write(&findings.errors, findings.unchecked, &place));
    }

    /// Those of the errors that the model has not had. Once the check is finished, the next edit starts afresh.
    fn untold(&mut self, errors: Vec<Error>, unfinished: Option<Check>) -> Vec<Error> {
        let untold = novelty::new_among(errors, self.told.clone());
        if unfinished.is_some() {
            self.late = unfinished;
            self.told.extend(untold.iter().cloned());
        } else {
            *self = Self::default();
        }
        untold
    }
}

impl Check {
    fn begin(workspace: Arc<Workspace>, originals: BTreeMap<PathBuf, String>, ledger: Ledger) -> Self {
        let progress = Arc::new(Progress::default());
        let guard = progress.outdated.clone().drop_guard();
        let shared = progress.clone();
        let task = tokio::spawn(async move {
            let Ok(servers) = workspace.servers().await else { return Default::default() };
            let checked_files = stamps(&workspace).await;
            let compare = |(file, before): (PathBuf, String)| {
                let after = files::read_source(&file).filter(|after| *after != before)?;
                Some(Texts { file, before, after })
            };
            let change: Vec<_> = blocking(move || originals.into_iter().filter_map(compare).collect()).await;
            for slot in servers.all() {
                if let Err(error) = check::run(slot, &workspace.root, &change, &shared).await {
                    let (language, root) = (slot.dialect().name, workspace.root.display());
                    ledger.fault(format_args!("cannot check {language} for new errors in {root}: {error:#}"));
                }
            }
            checked_files
        });
        Self { task, progress, _outdated_on_drop: guard }
    }
}

async fn stamps(workspace: &Workspace) -> Stamps {
    let root = workspace.root.clone();
    blocking(move || files::stamps(&sources::of_project(&root, |_| true))).await
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::errors::novelty::tests::errors;

    #[tokio::test]
    async fn what_was_told_early_is_not_told_again() {
        let progress = Arc::new(Progress::default());
        let guard = progress.outdated.clone().drop_guard();
        let unfinished = Check { task: tokio::spawn(std::future::pending()), progress, _outdated_on_drop: guard };
        let of = |file: &str, text: &str| errors(file, text, text);
        let mut edits = Edits::default();
        assert_eq!(edits.untold(of("cart.py", "Cart\na!"), Some(unfinished)).len(), 1);

        let moved_and_in_a_user = [of("cart.py", "Cart\n\na!"), of("bill.py", "Cart\na!")].concat();
        let untold = edits.untold(moved_and_in_a_user, None);
        assert_eq!(untold.into_iter().map(|error| error.file).collect::<Vec<_>>(), [PathBuf::from("bill.py")]);
        assert!(edits.late.is_none() && edits.told.is_empty());
    }
}
