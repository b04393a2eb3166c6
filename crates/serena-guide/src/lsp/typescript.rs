//! typescript-language-server, for JavaScript too.

use std::path::{Path, PathBuf};

use dsh_core::paths;
use lsp_types::{Diagnostic, DiagnosticSeverity, NumberOrString, Position, Range};
use serde::Deserialize;
use serde_json::json;

use super::Site;
use super::dialect::{self, Diagnostics, Dialect, Environment, Settings, Start};
use super::sight::{Doubt, Seen, Sight, is_among};
use super::typescript_version::{self, ProjectsCompiler};
use crate::words;

/// Serena's folder for it, among its downloads.
pub(crate) const DOWNLOAD: &str = "TypeScriptLanguageServer";
/// The settings that choose the compiler and the server, each with the version that Serena keeps in plain `ts-lsp`.
pub(super) const VERSIONS: [(&str, &str); 2] =
    [("typescript_version", "5.9.3"), ("typescript_language_server_version", "5.1.3")];
pub(super) const NO_PROJECT: &str = "the file is in no project";
/// The one of tsserver's requests for errors that only parses.
pub(super) const SYNTAX_REQUEST: &str = "syntacticDiagnosticsSync";

pub(super) const TYPESCRIPT: Dialect = Dialect {
    name: "typescript",
    decide,
    environment: |_, _| Environment::default(),
    project_files: &[
        "package.json",
        "tsconfig.json",
        "jsconfig.json",
        "node_modules",
        "node_modules/@types",
        "node_modules/.package-lock.json",
        "node_modules/.modules.yaml",
    ],
    language_ids: &[
        ("tsx", "typescriptreact"),
        ("jsx", "javascriptreact"),
        ("js", "javascript"),
        ("mjs", "javascript"),
        ("cjs", "javascript"),
    ],
    diagnostics: Diagnostics::FromTsserver,
    sight: Sight {
        left_out: &[NO_PROJECT],
        misreads,
        is_false: typescript_version::is_turned_off,
        doubts,
        is_syntax: |found| found.data.as_ref().is_some_and(|request| request == SYNTAX_REQUEST),
        broken_imports: &BROKEN_IMPORTS,
        followers: &["2304", "2552", "7006", "7031", "18046"],
        ..Sight::CLEAR
    },
    answers_lookups: true,
    covers_shown_files: true,
    joins_overrides: true,
};

const BROKEN_IMPORTS: [&str; 6] = ["2305", "2307", "2614", "2724", "2792", "7016"];
/// A value has no type, as is so for all that comes from an import that fails.
const UNTYPED: [&str; 4] = ["7006", "7026", "7031", "18046"];
/// A global of Node, a test runner or JSX has no declaration.
const UNDECLARED_GLOBALS: [&str; 7] = ["2503", "2580", "2582", "2591", "2593", "2875", "7026"];

fn decide(settings: &mut Settings, site: &mut Site) -> Option<Start> {
    let own_program = dialect::own_program(settings);
    // Naming the versions tells us where Serena installs them. Beside a program of the person's it installs nothing.
    let versions = VERSIONS.map(|(key, usual)| {
        let chosen = settings.get(key).and_then(|version| version.as_str()).filter(|_| own_program.is_none());
        let version = chosen.unwrap_or(usual).to_owned();
        settings.insert(key.into(), version.clone().into());
        version
    });
    let is_usual = versions == VERSIONS.map(|(_, usual)| usual);
    let folder = if is_usual { "ts-lsp".to_owned() } else { format!("ts-lsp-{}", versions.join("-")) };
    let packages = site.downloads.join("static").join(DOWNLOAD).join(folder).join("node_modules");
    let downloaded = packages.join(".bin").join("typescript-language-server");
    let compiler = match &own_program {
        Some(words) if !packages.join("typescript").is_dir() => {
            words.iter().find_map(|word| typescript_beside(word.as_ref()))
        }
        _ => Some(packages.join("typescript")),
    };
    let program = own_program.unwrap_or_else(|| vec![downloaded.to_string_lossy().into()]);

    let mut options = dialect::own_options(settings, &["initializationOptions"]);
    options["disableAutomaticTypingAcquisition"] = true.into();
    if !options["tsserver"].is_object() {
        options["tsserver"] = json!({});
    }
    // That second server answers from one file alone while the project loads.
    options["tsserver"]["useSyntaxServer"] = "never".into();
    // Otherwise it would run the project's own `tsserver.js`, as it also does if this path leads nowhere.
    if !site.is_trusted {
        options["tsserver"]["path"] = compiler?.join("lib").to_string_lossy().into();
    }
    Some(Start { command: dialect::with_arguments(program, settings), options })
}

/// The `typescript` package that is installed with a program, given by its name or absolute path. Blocks.
pub(crate) fn typescript_beside(program: &Path) -> Option<PathBuf> {
    let program = which::which(program).unwrap_or_else(|_| program.into());
    let program = program.is_absolute().then(|| paths::real(&program))?;
    program
        .ancestors()
        .map(|folder| folder.join("node_modules").join("typescript"))
        .find(|package| package.join("lib").is_dir())
}

/// Flow's pragma is in a comment before any code.
fn misreads(seen: &Seen) -> Option<&'static str> {
    let is_preamble = |line: &&str| line.is_empty() || line.starts_with(['/', '*', '#', '\'', '"']);
    let mut preamble = dsh_core::text::without_bom(seen.text).lines().map(str::trim).take_while(is_preamble);
    let is_javascript = TYPESCRIPT.language_id(seen.file).starts_with("javascript");
    let is_flow = is_javascript && preamble.any(|line| words::find(line, "@flow").next().is_some());
    is_flow.then_some("it is written in Flow")
}

fn doubts(seen: &Seen, errors: &[&Diagnostic]) -> Vec<Doubt> {
    let has_broken_import = seen.has_code(&BROKEN_IMPORTS);
    let lacks_packages = seen.site.nearest(seen.file, &["node_modules"]).is_none();
    let compiler = ProjectsCompiler::of(seen);
    let doubt = |found: &&Diagnostic| {
        let follows_import = has_broken_import && is_among(found, &UNTYPED);
        let needs_package = lacks_packages && is_among(found, &UNDECLARED_GLOBALS);
        if follows_import || needs_package {
            Doubt::Noise
        } else if compiler.may_accept(found) {
            Doubt::Open("its project has another version of TypeScript, which may accept some new lines")
        } else {
            Doubt::None
        }
    };
    errors.iter().map(doubt).collect()
}

/// A diagnostic in TypeScript's own form.
#[derive(Deserialize)]
pub(super) struct TsserverDiagnostic {
    text: String,
    code: Option<i32>,
    category: String,
    start: TsserverPosition,
    end: TsserverPosition,
}

/// Counted from 1.
#[derive(Deserialize)]
struct TsserverPosition {
    line: u32,
    offset: u32,
}

impl From<TsserverDiagnostic> for Diagnostic {
    fn from(found: TsserverDiagnostic) -> Self {
        let from_zero = |at: TsserverPosition| Position::new(at.line.saturating_sub(1), at.offset.saturating_sub(1));
        let severity = match found.category.as_str() {
            "error" => DiagnosticSeverity::ERROR,
            "warning" => DiagnosticSeverity::WARNING,
            _ => DiagnosticSeverity::HINT,
        };
        Self {
            range: Range::new(from_zero(found.start), from_zero(found.end)),
            severity: Some(severity),
            code: found.code.map(NumberOrString::Number),
            source: Some("typescript".into()),
            message: found.text,
            ..Self::default()
        }
    }
}
