//! A call of a tool that writes, and the rules of the host's `edit` that it has to meet.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, anyhow, bail};
use dsh_core::{Agent, SandboxPolicy, Seen, blocking, paths};
use serde_json::Value;

use super::account;
use super::journal::Author;
use crate::files::{self, MAX_TEXT_BYTES};
use crate::place::Place;
use crate::policy;
use crate::seen::{Showing, ShownBodies};
use crate::serena::Symbol;

/// What a tool that writes does.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Kind {
    Rename,
    Replace,
    Delete,
    InsertBefore,
    InsertAfter,
    /// Replaces a file, or lines by their numbers.
    Overwrite,
    ReplaceInFiles,
    Other,
}

/// A call that the sandbox policy allows.
#[derive(Clone)]
pub(crate) struct Request {
    pub agent: Agent,
    pub tool: String,
    /// With Serena's path.
    pub arguments: Value,
    pub place: Place,
    pub policy: Option<SandboxPolicy>,
}

/// A file, as it was read.
#[derive(Clone)]
pub(super) struct Source {
    /// Its real path.
    pub path: PathBuf,
    pub text: String,
}

impl Request {
    pub(super) fn kind(&self) -> Kind {
        match self.tool.as_str() {
            "rename_symbol" => Kind::Rename,
            "replace_symbol_body" => Kind::Replace,
            "safe_delete_symbol" => Kind::Delete,
            "insert_before_symbol" => Kind::InsertBefore,
            "insert_after_symbol" => Kind::InsertAfter,
            "create_text_file" | "replace_lines" | "delete_lines" => Kind::Overwrite,
            "replace_in_files" => Kind::ReplaceInFiles,
            _ => Kind::Other,
        }
    }

    pub(super) fn text(&self, argument: &str) -> Result<&str> {
        self.arguments[argument].as_str().with_context(|| format!("Give `{argument}`, as a string."))
    }

    pub(super) fn path(&self) -> &Path {
        Path::new(self.text("relative_path").unwrap_or_default())
    }

    /// Serena's tools differ in what they call it.
    pub(super) fn name_path(&self) -> Result<&str> {
        self.text("name_path_pattern").or_else(|_| self.text("name_path"))
    }

    pub(super) fn author(&self) -> Author {
        Author { agent: self.agent.id().into(), tool: self.tool.clone(), root: self.place.root.clone() }
    }

    /// The file that the call names, if it is one.
    pub(super) async fn read_target(&self) -> Result<Option<Source>> {
        let request = self.clone();
        blocking(move || {
            let path = paths::real(&request.place.root.join(request.path()));
            path.is_file().then(|| request.read(path)).transpose()
        })
        .await
    }

    /// The same, for a tool that needs one.
    pub(super) async fn read_needed_target(&self) -> Result<Source> {
        let name = account::name(self.path(), &self.place);
        self.read_target().await?.with_context(|| format!("`relative_path` names no file: {name}"))
    }

    /// Blocks.
    fn read(&self, path: PathBuf) -> Result<Source> {
        let bytes = files::read(&path, MAX_TEXT_BYTES).with_context(|| {
            let name = account::name(&path, &self.place);
            format!("{name} cannot be read, or is over {} MiB. Nothing was changed.", MAX_TEXT_BYTES >> 20)
        })?;
        let text = String::from_utf8(bytes).map_err(|_| self.not_utf8(&path))?;
        Ok(Source { path, text })
    }

    pub(super) fn not_utf8(&self, file: &Path) -> anyhow::Error {
        anyhow!("{} is not UTF-8 text. Nothing was changed. Use `edit` for it.", account::name(file, &self.place))
    }

    /// Refuses files outside the sandbox, which an edit can reach through a link. Blocks.
    pub(super) fn check_sandbox<'a>(&self, files: impl IntoIterator<Item = &'a Path>) -> Result<()> {
        self.policy.as_ref().map_or(Ok(()), |policy| policy::check_files(policy, &self.place.root, files))
    }

    /// Refuses to change what the agent has not seen as it is. The file has to be read before this, so that a save
    /// is noticed either here or when the file is written.
    pub(super) async fn check_seen(&self, file: &Path, symbol: Option<&Symbol>) -> Result<()> {
        let kind = self.kind();
        // A profile without a file service keeps no records.
        let seen = self.agent.seen(vec![file.to_owned()]).await.ok().and_then(|mut seen| seen.pop());
        let shown = self.agent.state::<ShownBodies>();
        let showing = symbol.map_or(Showing::Never, |symbol| shown.lock().showing(file, symbol));
        let is_stale = match showing {
            Showing::AsItIs => false,
            Showing::Outdated if matches!(kind, Kind::Replace | Kind::Delete) => true,
            _ => seen == Some(Seen::Stale),
        };
        if is_stale {
            return Err(self.changed_since_seen());
        }
        if seen == Some(Seen::Never) && matches!(kind, Kind::Replace | Kind::Overwrite) {
            let name = account::name(self.path(), &self.place);
            bail!("Read what you would replace in {name} first, with `include_body` or `read`. Nothing was changed.");
        }
        Ok(())
    }

    pub(super) fn changed_since_seen(&self) -> anyhow::Error {
        let name = account::name(self.path(), &self.place);
        anyhow!(
            "{name} has changed since you saw it. Nothing was changed. Read it again, with `include_body` or `read`."
        )
    }

    /// Those of the files that the agent has seen as they are.
    pub(super) async fn known_among(&self, files: Vec<PathBuf>) -> Vec<PathBuf> {
        let seen = self.agent.seen(files.clone()).await.unwrap_or_default();
        files.into_iter().zip(seen).filter(|(_, seen)| *seen == Seen::Current).map(|(file, _)| file).collect()
    }
}
