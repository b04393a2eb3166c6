//! A language server of our own, which is shown texts in memory and asked for their errors.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{Context, Result};
use dsh_core::blocking;
use dsh_core::child::Child;
use serde::Deserialize;
use serde_json::{Value, json};
use url::Url;

use super::dialect::{self, Dialect};
use super::lsp::Client;
use super::names::Outlined;
use super::sources::{self, Stamps};
use crate::serena::{Diagnostic, Launch};

pub(super) struct Checker {
    dialect: Dialect,
    root: PathBuf,
    client: Client,
    /// The files on disk, as the server last heard of them.
    stamps: Stamps,
    /// The texts that it has been shown instead of those on disk.
    shown: BTreeMap<PathBuf, String>,
    version: u32,
    _process: Child,
}

impl Checker {
    /// Runs the same program as the Serena whose processes have that `mark`.
    pub async fn start(dialect: Dialect, launch: Arc<Launch>, mark: String) -> Result<Self> {
        let root = launch.root().to_owned();
        let prepared = blocking(move || {
            let words = dialect.running_command(&mark)?;
            let options = dialect.options(&words, launch.is_trusted())?;
            let stamps = sources::stamps(launch.root(), dialect.language());
            anyhow::Ok((launch.language_server_command(&words), options, dialect::settings(launch.root()), stamps))
        });
        let (command, options, settings, stamps) = prepared.await?;
        let (process, output, input) = Child::spawn(command, |_| false).await?;
        let mut client = Client::new(output, input, settings);
        let greeting = json!({
            "processId": std::process::id(),
            "locale": "en",
            "rootUri": uri(&root)?,
            "workspaceFolders": [{"uri": uri(&root)?, "name": "project"}],
            "initializationOptions": options,
            "capabilities": {
                "workspace": {"configuration": true, "didChangeWatchedFiles": {"dynamicRegistration": true}},
                "textDocument": {
                    "diagnostic": {"dynamicRegistration": true},
                    "documentSymbol": {"hierarchicalDocumentSymbolSupport": true},
                },
            },
        });
        client.ask("initialize", greeting).await?;
        client.tell("initialized", json!({})).await?;
        Ok(Self { dialect, root, client, stamps, shown: BTreeMap::new(), version: 0, _process: process })
    }

    /// Makes it go by the disk again, and tells it what has changed there. Gives the project's files.
    pub async fn catch_up(&mut self) -> Result<Vec<PathBuf>> {
        const CREATED: u8 = 1;
        const CHANGED: u8 = 2;
        const DELETED: u8 = 3;
        let root = self.root.clone();
        let language = self.dialect.language();
        let stamps = blocking(move || sources::stamps(&root, language)).await;
        let shown = std::mem::take(&mut self.shown);
        for file in shown.keys() {
            self.client.tell("textDocument/didClose", json!({"textDocument": {"uri": uri(file)?}})).await?;
        }
        let mut changes = Vec::new();
        for file in stamps.keys().chain(self.stamps.keys()).collect::<BTreeSet<_>>() {
            let kind = match (self.stamps.get(file), stamps.get(file)) {
                (None, _) => CREATED,
                (_, None) => DELETED,
                (old, new) if old != new => CHANGED,
                _ => continue,
            };
            changes.push(json!({"uri": uri(file)?, "type": kind}));
        }
        if !changes.is_empty() {
            self.client.tell("workspace/didChangeWatchedFiles", json!({"changes": changes})).await?;
        }
        self.stamps = stamps;
        Ok(self.stamps.keys().cloned().collect())
    }

    /// Until the next [`catch_up`](Self::catch_up), the server takes the file to hold this text.
    pub async fn show(&mut self, file: &Path, text: &str) -> Result<()> {
        self.version += 1;
        let mut document = json!({"uri": uri(file)?, "version": self.version});
        match self.shown.insert(file.to_owned(), text.to_owned()) {
            Some(shown) if shown == text => Ok(()),
            Some(_) => {
                let change = json!({"textDocument": document, "contentChanges": [{"text": text}]});
                self.client.tell("textDocument/didChange", change).await
            }
            None => {
                document["languageId"] = self.dialect.language_id(file).into();
                document["text"] = text.into();
                self.client.tell("textDocument/didOpen", json!({"textDocument": document})).await
            }
        }
    }

    /// Of a file that it has been [shown](Self::show).
    pub async fn outline(&mut self, file: &Path) -> Result<Vec<Outlined>> {
        let outline =
            self.client.ask("textDocument/documentSymbol", json!({"textDocument": {"uri": uri(file)?}})).await?;
        Ok(serde_json::from_value(outline).unwrap_or_default())
    }

    /// Of a file that it has been [shown](Self::show), in the order of their lines.
    pub async fn errors(&mut self, file: &Path) -> Result<Vec<Diagnostic>> {
        const ERROR: u8 = 1;
        let mut errors = Vec::new();
        if self.dialect == Dialect::TypeScript {
            for command in ["syntacticDiagnosticsSync", "semanticDiagnosticsSync"] {
                let request =
                    json!({"command": "typescript.tsserverRequest", "arguments": [command, {"file": uri(file)?}]});
                let answer = self.client.ask("workspace/executeCommand", request).await?;
                let items = answer["body"].as_array().context("it has no project for a file")?;
                errors.extend(items.iter().filter(|item| item["category"] == "error").map(from_tsserver));
            }
        } else {
            let answer =
                self.client.ask("textDocument/diagnostic", json!({"textDocument": {"uri": uri(file)?}})).await?;
            errors.extend(
                answer["items"].as_array().into_iter().flatten().filter(|item| item["severity"] == ERROR).cloned(),
            );
        }
        let mut errors = errors.iter().map(Diagnostic::deserialize).collect::<Result<Vec<_>, _>>()?;
        errors.sort_by_key(|error| error.range.start.line);
        Ok(errors)
    }
}

/// TypeScript's own form counts from 1.
fn from_tsserver(item: &Value) -> Value {
    let from_zero = |number: &Value| number.as_u64().unwrap_or(1).saturating_sub(1);
    let position = |at: &Value| json!({"line": from_zero(&at["line"]), "character": from_zero(&at["offset"])});
    let range = json!({"start": position(&item["start"]), "end": position(&item["end"])});
    json!({"message": item["text"], "code": item["code"], "source": "typescript", "range": range})
}

fn uri(path: &Path) -> Result<String> {
    Ok(Url::from_file_path(path).ok().context("a path is not absolute")?.into())
}
