//! rust-analyzer, with its own analysis alone: `cargo check` could only see the disk.

use lsp_types::Diagnostic;
use serde_json::{Value, json};

use super::Site;
use super::dialect::{self, Diagnostics, Dialect, Environment, Settings, Start};
use super::sight::{Seen, Sight, code_of};

pub(super) const RUST_ANALYZER: Dialect = Dialect {
    name: "rust",
    decide,
    environment: |_, _| Environment::default(),
    project_files: &["Cargo.toml", "Cargo.lock", "build.rs", "rust-toolchain.toml"],
    language_ids: &[],
    diagnostics: Diagnostics::PulledOnceLoaded,
    sight: Sight {
        misreads: |seen| seen.has_code(&["unlinked-file"]).then_some("it is a module of no crate"),
        may_imagine,
        needs_clean_start: false,
        broken_imports: &["E0432", "E0583"],
        followers: &["E0425", "E0412", "E0433"],
    },
    answers_lookups: false,
    covers_shown_files: false,
    joins_overrides: true,
};

/// What a macro that is not run may cause: it would have given a type its methods and traits.
const WITHOUT_MACROS: [&str; 7] = ["E0599", "E0277", "E0282", "E0308", "E0605", "macro-error", "unresolved-macro-call"];
/// A build script may write any name.
const WITHOUT_BUILD_SCRIPTS: [&str; 6] = ["E0425", "E0412", "E0432", "E0433", "E0583", "E0609"];

fn decide(settings: &mut Settings, site: &mut Site) -> Option<Start> {
    let mut options = dialect::own_options(settings, &["initializationOptions"]);
    if !site.is_trusted {
        dialect::overrule(&mut options, without_running_the_project());
        settings.insert("initializationOptions".into(), options.clone());
    }
    let ours = json!({
        "cargo": {"extraArgs": ["--locked"], "targetDir": site.builds.to_string_lossy()},
        "checkOnSave": false,
        "cachePriming": {"enable": false},
        // Names that do not resolve are among these.
        "diagnostics": {"experimental": {"enable": true}},
    });
    dialect::overrule(&mut options, ours);
    Some(Start { command: dialect::own_program(settings).unwrap_or_else(|| vec!["rust-analyzer".into()]), options })
}

/// No build script or macro is run, and no `target/` or `Cargo.lock` is written.
fn without_running_the_project() -> Value {
    json!({
        "cargo": {"buildScripts": {"enable": false}, "extraArgs": ["--locked"]},
        "procMacro": {"enable": false},
        "checkOnSave": false,
    })
}

fn may_imagine(seen: &Seen, error: &Diagnostic) -> bool {
    let code = code_of(error);
    let lacks_script =
        || WITHOUT_BUILD_SCRIPTS.contains(&code.as_str()) && seen.site.has_above(seen.file, &["build.rs"]);
    !seen.site.is_trusted && (WITHOUT_MACROS.contains(&code.as_str()) || lacks_script())
}
