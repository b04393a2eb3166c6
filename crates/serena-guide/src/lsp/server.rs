//! One running language server: what it is shown, and the questions that it answers.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{Context, Result, bail};
use dsh_core::blocking;
use lsp_types::notification::{
    DidChangeTextDocument, DidChangeWatchedFiles, DidCloseTextDocument, DidOpenTextDocument, Initialized,
};
use lsp_types::request::{
    DocumentSymbolRequest, ExecuteCommand, GotoDefinition, HoverRequest, Initialize, References, Rename, Request,
};
use lsp_types::{
    Diagnostic, DocumentChanges, DocumentDiagnosticParams, DocumentSymbolResponse, FileChangeType,
    GotoDefinitionResponse, HoverContents, Location, OneOf, Position, TextEdit, Url,
};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::client::{Client, Refusal};
use super::dialect::{Diagnostics, Dialect, Recipe};
use super::typescript::TsserverDiagnostic;
use super::{Outlined, Site, Text};
use crate::files::{self, Rule, Stamps, stamps};

/// What a server is to take some files to hold.
pub(crate) type Texts = BTreeMap<PathBuf, Arc<Text>>;

/// Where a name begins.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Spot {
    pub file: PathBuf,
    pub position: Position,
}

pub(crate) struct Server {
    pub(super) dialect: &'static Dialect,
    pub(super) site: Arc<Site>,
    pub(super) client: Client,
    /// What it has read once and for all, and how that was then.
    inputs: (Vec<PathBuf>, Stamps),
    /// The project's files on disk, as it last heard of them.
    sources: Stamps,
    shown: Texts,
    version: i32,
}

impl Server {
    pub(super) async fn start(recipe: &Recipe, site: Arc<Site>) -> Result<Self> {
        let dialect = recipe.dialect;
        let words = recipe.start.command.clone();
        let place = site.clone();
        let prepared = blocking(move || {
            let mut command = place.command(place.find(&words[0]).context("its program is gone")?);
            command.args(&words[1..]);
            let environment = (dialect.environment)(&place);
            let read_once = stamps(&environment.inputs);
            anyhow::Ok((command, environment, read_once, sources(dialect, &place.root)))
        });
        let (command, environment, read_once, sources) = prepared.await?;
        let mut client = Client::start(command, environment.settings).await?;
        let greeting = json!({
            "processId": std::process::id(),
            "locale": "en",
            "rootUri": uri(&site.root)?,
            "workspaceFolders": [{"uri": uri(&site.root)?, "name": "project"}],
            "initializationOptions": recipe.start.options,
            "capabilities": {
                "workspace": {"configuration": true, "didChangeWatchedFiles": {"dynamicRegistration": true}},
                "textDocument": {
                    "diagnostic": {"dynamicRegistration": true},
                    "documentSymbol": {"hierarchicalDocumentSymbolSupport": true},
                    "hover": {"contentFormat": ["markdown"]},
                },
            },
        });
        if let Err(error) = client.ask::<Initialize>(greeting).await {
            bail!("{error} {}", client.last_words().await);
        }
        client.tell::<Initialized>(json!({}))?;
        let inputs = (environment.inputs, read_once);
        Ok(Self { dialect, site, client, inputs, sources, shown: Texts::new(), version: 0 })
    }

    /// Whether only a new start would show it the project as it is, as after a package has been installed.
    pub(super) async fn is_outdated(&self) -> bool {
        let inputs = self.inputs.0.clone();
        blocking(move || stamps(&inputs)).await != self.inputs.1
    }

    /// Tells it what has changed on disk.
    pub async fn catch_up(&mut self) -> Result<()> {
        let (dialect, site) = (self.dialect, self.site.clone());
        let now = blocking(move || sources(dialect, &site.root)).await;
        let mut changes = Vec::new();
        for file in now.keys().chain(self.sources.keys()).collect::<BTreeSet<_>>() {
            let kind = match (self.sources.get(file), now.get(file)) {
                (None, _) => FileChangeType::CREATED,
                (_, None) => FileChangeType::DELETED,
                (old, new) if old != new => FileChangeType::CHANGED,
                _ => continue,
            };
            changes.push(json!({"uri": uri(file)?, "type": kind}));
        }
        if !changes.is_empty() {
            self.client.tell::<DidChangeWatchedFiles>(json!({"changes": changes}))?;
        }
        self.sources = now;
        Ok(())
    }

    /// From now on it goes by these texts, and by the disk for every other file.
    pub fn show(&mut self, texts: &Texts) -> Result<()> {
        for (file, _) in self.shown.extract_if(.., |file, _| !texts.contains_key(file)) {
            self.client.tell::<DidCloseTextDocument>(about(&file)?)?;
        }
        for (file, text) in texts {
            self.version += 1;
            let mut document = json!({"uri": uri(file)?, "version": self.version});
            match self.shown.insert(file.clone(), text.clone()) {
                Some(shown) if shown == *text => {}
                Some(_) => {
                    let change = json!({"textDocument": document, "contentChanges": [{"text": text.without_bom()}]});
                    self.client.tell::<DidChangeTextDocument>(change)?;
                }
                None => {
                    document["languageId"] = self.dialect.language_id(file).into();
                    document["text"] = text.without_bom().into();
                    self.client.tell::<DidOpenTextDocument>(json!({"textDocument": document}))?;
                }
            }
        }
        Ok(())
    }
}

/// Each is about a file that it has been [shown](Self::show).
impl Server {
    pub async fn outline(&mut self, file: &Path) -> Result<Vec<Outlined>> {
        Ok(match self.client.ask::<DocumentSymbolRequest>(about(file)?).await? {
            Some(DocumentSymbolResponse::Nested(symbols)) => Outlined::all(symbols, ""),
            _ => Vec::new(),
        })
    }

    /// In the order of their lines.
    pub async fn diagnostics(&mut self, file: &Path) -> Result<Vec<Diagnostic>> {
        let mut found = match self.dialect.diagnostics {
            Diagnostics::Pulled => self.client.ask::<PullDiagnostics>(about(file)?).await?.items.unwrap_or_default(),
            Diagnostics::FromTsserver => self.ask_tsserver(file).await?,
        };
        found.sort_by_key(|diagnostic| diagnostic.range.start.line);
        Ok(found)
    }

    async fn ask_tsserver(&mut self, file: &Path) -> Result<Vec<Diagnostic>> {
        let mut found = Vec::new();
        for command in ["syntacticDiagnosticsSync", "semanticDiagnosticsSync"] {
            let request =
                json!({"command": "typescript.tsserverRequest", "arguments": [command, {"file": uri(file)?}]});
            let answer = self.client.ask::<ExecuteCommand>(request).await?.unwrap_or_default();
            let Ok(items) = Vec::<TsserverDiagnostic>::deserialize(&answer["body"]) else {
                bail!(Refusal("the file is in no project".into()));
            };
            found.extend(items.into_iter().map(Diagnostic::from));
        }
        Ok(found)
    }

    pub async fn definitions(&mut self, spot: &Spot) -> Result<Vec<Spot>> {
        Ok(spots(match self.client.ask::<GotoDefinition>(at(spot)?).await? {
            Some(GotoDefinitionResponse::Scalar(location)) => vec![location],
            Some(GotoDefinitionResponse::Array(locations)) => locations,
            // Links come only to a client that asks for them.
            Some(GotoDefinitionResponse::Link(_)) | None => Vec::new(),
        }))
    }

    pub async fn hover(&mut self, spot: &Spot) -> Result<Option<String>> {
        Ok(match self.client.ask::<HoverRequest>(at(spot)?).await?.map(|hover| hover.contents) {
            Some(HoverContents::Markup(content)) => Some(content.value),
            _ => None,
        })
    }

    pub(super) async fn references(&mut self, spot: &Spot) -> Result<Vec<Spot>> {
        let mut question = at(spot)?;
        question["context"] = json!({"includeDeclaration": false});
        Ok(spots(self.client.ask::<References>(question).await?.unwrap_or_default()))
    }

    pub(super) async fn rename(&mut self, spot: &Spot, new_name: &str) -> Result<Vec<(PathBuf, TextEdit)>> {
        let mut question = at(spot)?;
        question["newName"] = new_name.into();
        let edit = self.client.ask::<Rename>(question).await?.unwrap_or_default();
        let mut files: Vec<_> = edit.changes.unwrap_or_default().into_iter().collect();
        match edit.document_changes {
            Some(DocumentChanges::Edits(documents)) => {
                let plain = |edit| match edit {
                    OneOf::Left(edit) | OneOf::Right(lsp_types::AnnotatedTextEdit { text_edit: edit, .. }) => edit,
                };
                for document in documents {
                    files.push((document.text_document.uri, document.edits.into_iter().map(plain).collect()));
                }
            }
            Some(DocumentChanges::Operations(_)) => bail!("The rename would move files."),
            None => {}
        }
        let mut edits = Vec::new();
        for (uri, in_file) in files {
            let file = uri.to_file_path().ok().with_context(|| format!("The rename would change {uri}."))?;
            edits.extend(in_file.into_iter().map(|edit| (file.clone(), edit)));
        }
        Ok(edits)
    }
}

/// The protocol's own type refuses gopls's answer, whose `kind` is empty.
enum PullDiagnostics {}

#[derive(Deserialize, Serialize)]
struct Pulled {
    items: Option<Vec<Diagnostic>>,
}

impl Request for PullDiagnostics {
    type Params = DocumentDiagnosticParams;
    type Result = Pulled;
    const METHOD: &'static str = "textDocument/diagnostic";
}

fn spots(locations: Vec<Location>) -> Vec<Spot> {
    let spot = |at: Location| Some(Spot { file: at.uri.to_file_path().ok()?, position: at.range.start });
    locations.into_iter().filter_map(spot).collect()
}

fn at(spot: &Spot) -> Result<Value> {
    Ok(json!({"textDocument": {"uri": uri(&spot.file)?}, "position": spot.position}))
}

fn about(file: &Path) -> Result<Value> {
    Ok(json!({"textDocument": {"uri": uri(file)?}}))
}

fn uri(path: &Path) -> Result<Url> {
    Url::from_file_path(path).ok().context("a path is not absolute")
}

/// Blocks.
fn sources(dialect: &Dialect, root: &Path) -> Stamps {
    let mut sources = files::list(root, Rule::Reachable).files;
    sources.retain(|file| dialect.serves(file));
    stamps(&sources)
}
