//! Collects a turn's edits, has them checked before the next request, and posts the note.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use dsh_core::change::Change;
use dsh_core::{Agent, Ledger, ToolCall, blocking, paths};
use tokio::task::JoinHandle;
use tokio::time::{Instant, timeout_at};
use tokio_util::sync::{CancellationToken, DropGuard};

use super::checkers::{Findings, Texts};
use super::dialect::Dialect;
use super::note;
use super::sources::{self, Stamps};
use crate::languages::Languages;
use crate::place::Place;
use crate::pool::Workspace;

/// The host's tools that change the one file that they name.
pub(crate) const EDITING_TOOLS: [&str; 3] = ["edit", "write", "str_replace_editor"];

/// The edits of a turn whose errors the model has not been told.
#[derive(Default)]
pub(crate) struct Edits {
    workspace: Option<Arc<Workspace>>,
    /// Each file's text before the first of them.
    originals: BTreeMap<PathBuf, String>,
    /// A check that an earlier step could not wait for.
    late: Option<Check>,
}

struct Check {
    task: JoinHandle<(Findings, Stamps)>,
    _outdated_on_drop: DropGuard,
}

impl Edits {
    /// Before one of the [`EDITING_TOOLS`] runs.
    pub async fn before_hosts_edit(call: &ToolCall, workspace: &Arc<Workspace>) {
        let Some(path) = call.text("file_path").or(call.text("path")) else { return };
        let path = call.agent.resolve(path);
        if Dialect::of_file(&path).is_none() || call.text("command") == Some("view") {
            return;
        }
        let original = blocking(move || {
            let file = paths::real(&path);
            let text = if file.exists() { sources::read(&file)? } else { String::new() };
            Some((file, text))
        });
        if let Some((file, text)) = original.await {
            call.agent.turn().state::<Self>().lock().add(workspace, file, text);
        }
    }

    pub fn after_serenas_edit(call: &ToolCall, workspace: &Arc<Workspace>, change: &Change) {
        let edits = call.agent.turn().state::<Self>();
        for (file, contents) in change.files().filter(|(file, _)| Dialect::of_file(file).is_some()) {
            if let Ok(text) = str::from_utf8(contents.before.as_deref().unwrap_or_default()) {
                edits.lock().add(workspace, file.to_owned(), text.to_owned());
            }
        }
    }

    /// Posts the note if the check ends within `wait`. Otherwise a later step of the turn does.
    pub async fn tell(agent: &Agent, wait: Duration, ledger: &Ledger) {
        let deadline = Instant::now() + wait;
        let turn = agent.turn();
        let edits = turn.state::<Self>();
        let Some(workspace) = edits.lock().workspace.clone() else { return };
        let findings = loop {
            let late = edits.lock().late.take();
            let is_late = late.is_some();
            let mut check = late.unwrap_or_else(|| Check::begin(workspace.clone(), edits.lock().originals.clone()));
            let Ok(checked) = timeout_at(deadline, &mut check.task).await else {
                edits.lock().late = Some(check);
                return;
            };
            let (findings, checked_files) = checked.unwrap_or_default();
            // A command may have mended an error since the check began.
            if !is_late || findings.errors.is_empty() || stamps(&workspace).await == checked_files {
                break findings;
            }
        };
        *edits.lock() = Self::default();
        if findings.errors.is_empty() {
            return;
        }
        let root = workspace.root.clone();
        let cwd = agent.cwd().unwrap_or_else(|| root.clone());
        let place = Place { root, cwd: blocking(move || paths::real(&cwd)).await };
        ledger.record(format_args!("told agent {} of {} new errors", agent.id(), findings.errors.len()));
        turn.inbox().post(note::write(&findings.errors, findings.unchecked, &place));
    }

    fn add(&mut self, workspace: &Arc<Workspace>, file: PathBuf, original: String) {
        if !file.starts_with(&workspace.root) {
            return;
        }
        if !self.workspace.as_ref().is_some_and(|known| Arc::ptr_eq(known, workspace)) {
            *self = Self { workspace: Some(workspace.clone()), ..Self::default() };
        }
        self.originals.entry(file).or_insert(original);
        self.late = None;
    }
}

impl Check {
    fn begin(workspace: Arc<Workspace>, originals: BTreeMap<PathBuf, String>) -> Self {
        let outdated = CancellationToken::new();
        let guard = outdated.clone().drop_guard();
        let task = tokio::spawn(async move {
            let Some(checkers) = workspace.checkers().await else { return Default::default() };
            let checked_files = stamps(&workspace).await;
            let compare = |(file, before): (PathBuf, String)| {
                let after = sources::read(&file).filter(|after| *after != before)?;
                Some(Texts { file, before, after })
            };
            let change: Vec<_> = blocking(move || originals.into_iter().filter_map(compare).collect()).await;
            (checkers.new_errors(&change, &outdated).await, checked_files)
        });
        Self { task, _outdated_on_drop: guard }
    }
}

async fn stamps(workspace: &Workspace) -> Stamps {
    let root = workspace.root.clone();
    blocking(move || sources::stamps(&root, Languages::ALL)).await
}
