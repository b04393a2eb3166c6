//! Each server's way to be asked for a text's errors.

use std::path::Path;

use anyhow::{Context, Result, bail};
use lsp_types::notification::DidCloseTextDocument;
use lsp_types::request::{ExecuteCommand, Request, SemanticTokensFullRequest};
use lsp_types::{Diagnostic, DocumentDiagnosticParams, SemanticTokensResult};
use serde::{Deserialize, Serialize};
use serde_json::json;

use super::dialect::Diagnostics;
use super::server::{about, uri};
use super::typescript::{NO_PROJECT, SYNTAX_REQUEST, TsserverDiagnostic};
use super::{Refusal, Server, clangd, rust};

impl Server {
    /// Of a file that it has been [shown](Self::show), in the order of their lines.
    pub async fn diagnostics(&mut self, file: &Path) -> Result<Vec<Diagnostic>> {
        let mut found = match self.dialect.diagnostics {
            Diagnostics::Pulled => self.pull(file).await?,
            Diagnostics::FromRustAnalyzer => self.ask_rust_analyzer(file).await?,
            Diagnostics::Pushed => self.have_published(file).await?,
            Diagnostics::FromTsserver => self.ask_tsserver(file).await?,
        };
        found.sort_by_key(|diagnostic| diagnostic.range.start.line);
        Ok(found)
    }

    async fn pull(&mut self, file: &Path) -> Result<Vec<Diagnostic>> {
        Ok(self.client.ask::<PullDiagnostics>(about(file)?).await?.items.unwrap_or_default())
    }

    async fn ask_rust_analyzer(&mut self, file: &Path) -> Result<Vec<Diagnostic>> {
        self.client.until_loaded().await?;
        let found = self.pull(file).await?;
        let Some(SemanticTokensResult::Tokens(tokens)) =
            self.client.ask::<SemanticTokensFullRequest>(about(file)?).await?
        else {
            return Ok(found);
        };
        let text = self.shown.get(file).context("the file has not been shown")?;
        Ok(rust::with_unresolved(found, text, &tokens.data, &self.token_legend))
    }

    /// It looks at what a file includes only when that file is opened.
    async fn have_published(&mut self, file: &Path) -> Result<Vec<Diagnostic>> {
        let text = self.shown.remove(file).context("the file has not been shown")?;
        self.client.tell::<DidCloseTextDocument>(about(file)?)?;
        self.show_one(file, &text)?;
        Ok(self.client.published(self.version).await?.into_iter().filter(clangd::is_about_the_code).collect())
    }

    async fn ask_tsserver(&mut self, file: &Path) -> Result<Vec<Diagnostic>> {
        let mut found = Vec::new();
        for command in [SYNTAX_REQUEST, "semanticDiagnosticsSync"] {
            let request =
                json!({"command": "typescript.tsserverRequest", "arguments": [command, {"file": uri(file)?}]});
            let answer = self.client.ask::<ExecuteCommand>(request).await?.unwrap_or_default();
            let Ok(items) = Vec::<TsserverDiagnostic>::deserialize(&answer["body"]) else {
                bail!(Refusal(NO_PROJECT.into()));
            };
            found.extend(items.into_iter().map(|item| Diagnostic { data: Some(command.into()), ..item.into() }));
        }
        Ok(found)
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
