//! rust-analyzer, with its own analysis alone: `cargo check` could only see the disk.

use std::cell::LazyCell;
use std::collections::BTreeSet;
use std::sync::LazyLock;

use lsp_types::{Diagnostic, DiagnosticSeverity, NumberOrString, Position, Range, SemanticToken};
use regex::Regex;
use serde_json::{Value, json};

use super::derives::Derives;
use super::dialect::{self, Diagnostics, Dialect, Environment, Settings, Start};
use super::sight::{Doubt, Seen, Sight, code_of, is_among, is_error};
use super::{Site, Text};
use crate::files;

pub(super) const RUST_ANALYZER: Dialect = Dialect {
    name: "rust",
    decide,
    environment: |_, _| Environment::default(),
    project_files: &["Cargo.toml", "Cargo.lock", "build.rs", "rust-toolchain.toml"],
    language_ids: &[],
    diagnostics: Diagnostics::FromRustAnalyzer,
    sight: Sight {
        misreads: |seen| seen.has_code(&["unlinked-file"]).then_some("no crate of this build includes it"),
        is_false,
        doubts,
        is_syntax: |found| found.message.starts_with("Syntax Error:"),
        broken_imports: &["E0432", "E0583"],
        followers: &["E0425", "E0412", "E0433"],
        ..Sight::CLEAR
    },
    answers_lookups: false,
    covers_shown_files: false,
    joins_overrides: true,
};

/// It fails at some macros that the compiler expands.
const MACRO_ERRORS: [&str; 2] = ["macro-error", "unresolved-macro-call"];
const MISSING_MEMBER: &str = "E0599";
/// What else a macro that is not run may cause: it would have given a type its traits.
const WITHOUT_MACROS: [&str; 4] = ["E0277", "E0282", "E0308", "E0605"];
/// A name that does not resolve, which a macro may have made.
const MISSING_NAME: [&str; 5] = ["E0412", "E0422", "E0425", "E0432", "E0433"];
/// A build script may write any name.
const WITHOUT_BUILD_SCRIPTS: [&str; 7] = [MISSING_MEMBER, "E0425", "E0412", "E0432", "E0433", "E0583", "E0609"];

fn decide(settings: &mut Settings, site: &mut Site) -> Option<Start> {
    let mut options = dialect::own_options(settings, &["initializationOptions"]);
    if !site.is_trusted {
        dialect::overrule(&mut options, without_running_the_project());
    }
    // Neither Serena's nor ours may hold the lock on the project's `target/`, or write its `Cargo.lock`.
    // Serena's own options would undo `targetDir`.
    let cargo = json!({"extraArgs": ["--locked"], "extraEnv": {"CARGO_TARGET_DIR": site.builds.to_string_lossy()}});
    dialect::overrule(&mut options, json!({"cargo": cargo}));
    settings.insert("initializationOptions".into(), options.clone());
    let ours = json!({
        "checkOnSave": false,
        "cachePriming": {"enable": false},
        // Names that do not resolve are among these.
        "diagnostics": {"experimental": {"enable": true}},
    });
    dialect::overrule(&mut options, ours);
    Some(Start { command: dialect::own_program(settings).unwrap_or_else(|| vec!["rust-analyzer".into()]), options })
}

/// No build script or macro is run.
fn without_running_the_project() -> Value {
    json!({
        "cargo": {"buildScripts": {"enable": false}},
        "procMacro": {"enable": false},
        "checkOnSave": false,
    })
}

/// Where it fails to infer a type, it may settle on `!`.
fn is_false(_: &Seen, found: &Diagnostic) -> bool {
    static NEVER: LazyLock<Regex> = LazyLock::new(|| Regex::new(r"(?:on type|found) (?:.*[`<(\[& ])?!").unwrap());
    code_of(found).starts_with('E') && NEVER.is_match(&found.message)
}

fn doubts(seen: &Seen, errors: &[&Diagnostic]) -> Vec<Doubt> {
    let lacks_macros = !seen.site.is_trusted && uses_macros(seen);
    let lacks_build = !seen.site.is_trusted && generates_code(seen);
    let derives = LazyCell::new(|| Derives::among(seen.sources));
    let text = Text::new(seen.text.to_owned());
    let doubt = |found: &&Diagnostic| {
        let may_be_derived = || code_of(found) == MISSING_MEMBER && derives.may_give(found, &text);
        let may_be_made = || is_among(found, &MISSING_NAME) && derives.may_make(text.slice(found.range));
        let may_need_macro = lacks_macros && (is_among(found, &WITHOUT_MACROS) || may_be_derived() || may_be_made());
        let may_need_build = lacks_build && is_among(found, &WITHOUT_BUILD_SCRIPTS);
        if is_among(found, &MACRO_ERRORS) {
            Doubt::Noise
        } else if may_need_macro || may_need_build {
            Doubt::Open("some new lines may need a macro or a build script, which an untrusted project does not run")
        } else {
            Doubt::None
        }
    };
    errors.iter().map(doubt).collect()
}

/// Every procedural macro of note is built on this one crate.
fn uses_macros(seen: &Seen) -> bool {
    let lock = seen.site.nearest(seen.file, &["Cargo.lock"]).and_then(|file| files::read_source(&file));
    lock.is_none_or(|lock| lock.contains("\"proc-macro2\""))
}

/// A build script writes code into `OUT_DIR`, by itself or through a crate.
fn generates_code(seen: &Seen) -> bool {
    let Some(manifest) = seen.site.nearest(seen.file, &["Cargo.toml"]) else { return false };
    let has = |name, words| files::read_source(&manifest.with_file_name(name)).is_some_and(|text| text.contains(words));
    has("build.rs", "OUT_DIR") || has("Cargo.toml", "build-dependencies")
}

/// Its diagnostics say nothing of most types, paths and patterns that do not resolve. Its highlighting marks them all.
pub(super) fn with_unresolved(
    mut found: Vec<Diagnostic>,
    text: &Text,
    tokens: &[SemanticToken],
    legend: &Value,
) -> Vec<Diagnostic> {
    let lines_of = |found: &[Diagnostic], is_it: &dyn Fn(&Diagnostic) -> bool| -> Vec<_> {
        found.iter().filter(|found| is_it(found)).map(|found| found.range.start.line..=found.range.end.line).collect()
    };
    // What it says beside a macro that it cannot expand follows from that.
    let is_macros = |found: &Diagnostic| is_among(found, &MACRO_ERRORS);
    let unexpanded = lines_of(&found, &is_macros);
    found.retain(|found| is_macros(found) || !unexpanded.iter().any(|lines| lines.contains(&found.range.start.line)));
    let inactive = lines_of(&found, &|found| code_of(found) == "inactive-code");
    let mut settled: BTreeSet<_> = [unexpanded, inactive].concat().into_iter().flatten().collect();
    settled.extend(found.iter().filter(|found| is_error(found)).map(|found| found.range.start.line));

    let place_in = |list: &str, name: &str| legend[list].as_array()?.iter().position(|known| known == name);
    let unresolved = place_in("tokenTypes", "unresolvedReference");
    let not_code: u32 =
        ["attribute", "injected"].iter().filter_map(|name| place_in("tokenModifiers", name)).map(|bit| 1 << bit).sum();
    let mut at = Position::default();
    for token in tokens {
        let column = if token.delta_line == 0 { at.character } else { 0 };
        at = Position::new(at.line + token.delta_line, column + token.delta_start);
        if Some(token.token_type as usize) != unresolved || token.token_modifiers_bitset & not_code != 0 {
            continue;
        }
        let range = Range::new(at, Position::new(at.line, at.character + token.length));
        let (before, after) = (&text.whole()[..text.offset(range.start)], &text.whole()[text.offset(range.end)..]);
        // A member or a field of a value whose type it does not know may well exist.
        let is_member = before.trim_end().ends_with('.') || (after.starts_with(':') && !after.starts_with("::"));
        if !is_member && settled.insert(at.line) {
            let code = if before.ends_with("::") { MISSING_MEMBER } else { "E0433" };
            let message = format!("cannot find `{}`", text.slice(range));
            let code = Some(NumberOrString::String(code.into()));
            found.push(Diagnostic::new(range, Some(DiagnosticSeverity::ERROR), code, None, message, None, None));
        }
    }
    found
}
