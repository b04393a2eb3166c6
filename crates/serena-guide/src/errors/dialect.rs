//! The language servers that can be asked for a text's errors and will say when there are none.

use std::ffi::OsString;
use std::fs;
use std::path::Path;

use anyhow::{Context, Result};
use serde_json::{Value, json};
use sysinfo::{ProcessRefreshKind, ProcessesToUpdate, System, UpdateKind};

use crate::languages::Languages;
use crate::serena::typescript_beside;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Dialect {
    Pyright,
    TypeScript,
    Gopls,
}

impl Dialect {
    pub const ALL: [Self; 3] = [Self::Pyright, Self::TypeScript, Self::Gopls];

    pub fn of_file(file: &Path) -> Option<Self> {
        Self::ALL.into_iter().find(|dialect| dialect.language() == Languages::of_file(file))
    }

    /// Serena's name for the server.
    pub fn name(self) -> &'static str {
        match self {
            Self::Pyright => "python",
            Self::TypeScript => "typescript",
            Self::Gopls => "go",
        }
    }

    pub fn language(self) -> Languages {
        Languages::of_type(self.name())
    }

    pub fn language_id(self, file: &Path) -> &'static str {
        match file.extension().and_then(|ending| ending.to_str()) {
            Some("tsx") => "typescriptreact",
            Some("jsx") => "javascriptreact",
            Some("js" | "mjs" | "cjs") => "javascript",
            _ => self.name(),
        }
    }

    /// The command line of the server that a Serena runs, whose processes have `mark` in their environment. Only Serena
    /// knows where it has found or installed that server. Blocks.
    pub fn running_command(self, mark: &str) -> Result<Vec<OsString>> {
        let mut system = System::new()?;
        let details = ProcessRefreshKind::nothing().without_tasks();
        let details = details.with_cmd(UpdateKind::Always).with_environ(UpdateKind::Always);
        system.refresh_processes_specifics(ProcessesToUpdate::All, true, details);
        let serenas = system.processes().values().filter(|process| process.environ().iter().any(|entry| entry == mark));
        // The youngest is the server itself, and not a launcher such as `uvx`.
        let server =
            serenas.filter(|process| self.is_command(process.cmd())).max_by_key(|process| process.start_time());
        Ok(server.context("Serena's language server was not found among its processes")?.cmd().to_vec())
    }

    fn is_command(self, words: &[OsString]) -> bool {
        let has = |text: &str| words.iter().any(|word| word.to_string_lossy().contains(text));
        let speaks_on_stdio = words.iter().any(|word| word == "--stdio");
        match self {
            Self::Pyright => speaks_on_stdio && has("pyright-langserver"),
            Self::TypeScript => speaks_on_stdio && has("typescript-language-server"),
            Self::Gopls => {
                matches!(words, [program] if Path::new(program).file_stem().is_some_and(|stem| stem == "gopls"))
            }
        }
    }

    /// Its `initializationOptions`. Blocks.
    pub fn options(self, command: &[OsString], is_trusted: bool) -> Result<Value> {
        Ok(match self {
            Self::Pyright => Value::Null,
            Self::Gopls => json!({"pullDiagnostics": true}),
            Self::TypeScript => {
                let mut options =
                    json!({"disableAutomaticTypingAcquisition": true, "tsserver": {"useSyntaxServer": "never"}});
                // Otherwise it would run the project's own `tsserver.js`.
                if !is_trusted {
                    let mut servers =
                        command.iter().filter(|word| word.to_string_lossy().contains("typescript-language-server"));
                    let package = servers.find_map(|word| typescript_beside(word.as_ref()));
                    options["tsserver"]["path"] =
                        json!(package.context("no `typescript` is beside its server")?.join("lib"));
                }
                options
            }
        })
    }
}

/// Shows Pyright the packages of the project's virtual environment, whose interpreter it must not run. Blocks.
pub(super) fn settings(root: &Path) -> Value {
    let mut folders = Vec::new();
    for environment in [".venv", "venv"].map(|name| root.join(name)) {
        let versions = fs::read_dir(environment.join("lib")).into_iter().flatten().flatten();
        folders.extend(versions.map(|version| version.path()).chain([environment.join("Lib")]));
    }
    let packages: Vec<_> =
        folders.iter().map(|folder| folder.join("site-packages")).filter(|path| path.is_dir()).collect();
    json!({"python.analysis": {"autoSearchPaths": true, "extraPaths": packages}})
}
