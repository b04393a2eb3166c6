//! One running language server: what it is shown, and the questions that it answers.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{Context, Result, bail};
use dsh_core::blocking;
use dsh_core::disk::Tree;
use lsp_types::notification::{
    DidChangeTextDocument, DidChangeWatchedFiles, DidCloseTextDocument, DidOpenTextDocument, Initialized,
};
use lsp_types::request::{DocumentSymbolRequest, GotoDefinition, HoverRequest, Initialize, References, Rename};
use lsp_types::{
    DocumentChanges, DocumentSymbolResponse, FileChangeType, GotoDefinitionResponse, HoverContents, Location, OneOf,
    Position, TextEdit, Url,
};
use serde_json::{Value, json};

use super::client::Client;
use super::dialect::{Diagnostics, Dialect, Recipe};
use super::disk::Disk;
use super::{Outlined, Site, Text};
use crate::tree::Code;

const MAX_REOPENED: usize = 200;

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
    disk: Arc<Disk>,
    /// The files that it has heard to be deleted.
    deleted: BTreeSet<PathBuf>,
    /// What the numbers in its highlighting stand for.
    pub(super) token_legend: Value,
    pub(super) shown: Texts,
    pub(super) version: i32,
}

impl Server {
    pub(super) async fn start(recipe: &Recipe, site: Arc<Site>, tree: Arc<Tree<Code>>) -> Result<Self> {
        let dialect = recipe.dialect;
        let words = recipe.start.command.clone();
        let place = site.clone();
        let disk = Disk::look(dialect, tree).await?;
        let prepared = blocking(move || {
            let mut command = place.command(place.find(&words[0]).context("its program is gone")?);
            command.args(&words[1..]);
            let mut environment = (dialect.environment)(&place, &disk.folders);
            anyhow::Ok((command, disk.with_inputs(std::mem::take(&mut environment.inputs)), environment))
        });
        let (command, disk, environment) = prepared.await?;
        let inner = environment.settings.keys().filter(|folder| **folder != site.root);
        let describe = |folder: &PathBuf| Ok(json!({"uri": uri(folder)?, "name": folder.to_string_lossy()}));
        let folders: Value = [&site.root].into_iter().chain(inner).map(describe).collect::<Result<_>>()?;
        let mut client = Client::start(command, environment.settings).await?;
        let greeting = json!({
            "processId": std::process::id(),
            "locale": "en",
            "rootUri": uri(&site.root)?,
            "workspaceFolders": folders,
            "initializationOptions": recipe.start.options,
            "capabilities": {
                "experimental": {"serverStatusNotification": true},
                "workspace": {"configuration": true, "didChangeWatchedFiles": {"dynamicRegistration": true}},
                "textDocument": {
                    "diagnostic": {"dynamicRegistration": true},
                    "documentSymbol": {"hierarchicalDocumentSymbolSupport": true},
                    "hover": {"contentFormat": ["markdown"]},
                },
            },
        });
        let token_legend = match client.ask::<Initialize>(greeting).await {
            Ok(answer) => json!(answer.capabilities.semantic_tokens_provider)["legend"].take(),
            Err(error) => bail!("{error} {}", client.last_words().await),
        };
        client.tell::<Initialized>(json!({}))?;
        Ok(Self {
            dialect,
            site,
            client,
            disk: disk.into(),
            deleted: BTreeSet::new(),
            token_legend,
            shown: Texts::new(),
            version: 0,
        })
    }

    /// The project, as it last heard of it.
    pub fn disk(&self) -> Arc<Disk> {
        self.disk.clone()
    }

    /// Tells it what has changed on disk. `false` if only a new start can.
    pub(super) async fn catch_up(&mut self) -> Result<bool> {
        let now = self.disk.again().await?;
        if self.disk.needs_loading(&now) {
            // That keeps what it knows of other crates, and so is far quicker than a start. But it runs no build script again.
            let can_reload = self.dialect.diagnostics == Diagnostics::FromRustAnalyzer && !self.site.is_trusted;
            if !can_reload {
                return Ok(false);
            }
            self.client.reload().await?;
        }
        let changes = self.disk.changes(&now);
        if self.dialect.diagnostics == Diagnostics::FromTsserver {
            // tsserver goes by its own watcher, which is late. But it reads a file again when that is closed.
            // An import that has failed goes on failing when its file is put back.
            if changes.len() > MAX_REOPENED || changes.iter().any(|(file, _)| self.deleted.contains(file)) {
                return Ok(false);
            }
            let deleted = changes.iter().filter(|(_, kind)| *kind == FileChangeType::DELETED);
            self.deleted.extend(deleted.map(|(file, _)| file.clone()));
            let nothing = Arc::new(Text::new(String::new()));
            self.show(&changes.iter().map(|(file, _)| (file.clone(), nothing.clone())).collect())?;
            self.show(&Texts::new())?;
        } else if !changes.is_empty() {
            // Some take a file that is open for unchanged.
            self.show(&Texts::new())?;
            let events = changes.iter().map(|(file, kind)| Ok(json!({"uri": uri(file)?, "type": kind})));
            self.client.tell::<DidChangeWatchedFiles>(json!({"changes": events.collect::<Result<Value>>()?}))?;
        }
        self.disk = now.into();
        Ok(true)
    }

    /// From now on it goes by these texts, and by the disk for every other file.
    pub fn show(&mut self, texts: &Texts) -> Result<()> {
        for (file, _) in self.shown.extract_if(.., |file, _| !texts.contains_key(file)) {
            self.client.tell::<DidCloseTextDocument>(about(&file)?)?;
        }
        texts.iter().try_for_each(|(file, text)| self.show_one(file, text))
    }

    /// No two texts get the same version, whatever their files.
    pub(super) fn show_one(&mut self, file: &Path, text: &Arc<Text>) -> Result<()> {
        let earlier = self.shown.insert(file.to_owned(), text.clone());
        if earlier.as_ref() == Some(text) {
            return Ok(());
        }
        self.version += 1;
        let mut document = json!({"uri": uri(file)?, "version": self.version});
        if earlier.is_some() {
            let change = json!({"textDocument": document, "contentChanges": [{"text": text.without_bom()}]});
            return self.client.tell::<DidChangeTextDocument>(change);
        }
        document["languageId"] = self.dialect.language_id(file).into();
        document["text"] = text.without_bom().into();
        self.client.tell::<DidOpenTextDocument>(json!({"textDocument": document}))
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

fn spots(locations: Vec<Location>) -> Vec<Spot> {
    let spot = |at: Location| Some(Spot { file: at.uri.to_file_path().ok()?, position: at.range.start });
    locations.into_iter().filter_map(spot).collect()
}

fn at(spot: &Spot) -> Result<Value> {
    Ok(json!({"textDocument": {"uri": uri(&spot.file)?}, "position": spot.position}))
}

pub(super) fn about(file: &Path) -> Result<Value> {
    Ok(json!({"textDocument": {"uri": uri(file)?}}))
}

pub(super) fn uri(path: &Path) -> Result<Url> {
    Url::from_file_path(path).ok().context("a path is not absolute")
}
