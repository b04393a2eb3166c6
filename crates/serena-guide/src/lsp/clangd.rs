//! clangd, for C and C++.

use lsp_types::Diagnostic;
use serde_json::json;

use super::Site;
use super::dialect::{self, Diagnostics, Dialect, Environment, Settings, Start};
use super::sight::{Seen, Sight, code_of};

pub(super) const CLANGD: Dialect = Dialect {
    name: "cpp",
    decide,
    environment: |_, _| Environment::default(),
    project_files: &FLAG_FILES,
    language_ids: &[("c", "c")],
    diagnostics: Diagnostics::Pushed,
    sight: Sight {
        misreads,
        needs_clean_start: true,
        broken_imports: &[MISSING_HEADER],
        followers: &[
            "undeclared_var_use",
            "undeclared_var_use_suggest",
            "unknown_typename",
            "-Wimplicit-function-declaration",
        ],
        ..Sight::CLEAR
    },
    answers_lookups: false,
    covers_shown_files: false,
    joins_overrides: true,
};

const FLAG_FILES: [&str; 3] = ["compile_commands.json", "build/compile_commands.json", "compile_flags.txt"];
const MISSING_HEADER: &str = "pp_file_not_found";

fn decide(settings: &mut Settings, site: &mut Site) -> Option<Start> {
    let mut command = dialect::own_program(settings).unwrap_or_else(|| vec!["clangd".into()]);
    // Its index would be written into the project. Without dirty headers it reads each header from the disk.
    command.extend(
        ["--background-index=false", "--use-dirty-headers", "--clang-tidy=false", "--log=error"].map(Into::into),
    );
    if !site.is_trusted {
        command.push("--enable-config=false".into());
    }
    // Calling a function that is not declared is no longer C, though older compilers only warn.
    Some(Start {
        command,
        options: json!({"fallbackFlags": ["-Werror=implicit-function-declaration", "-ferror-limit=0"]}),
    })
}

/// That it has stopped counting is no error of the file's.
pub(super) fn is_about_the_code(found: &Diagnostic) -> bool {
    code_of(found) != "fatal_too_many_errors"
}

fn misreads(seen: &Seen) -> Option<&'static str> {
    let lacks_flags = seen.has_code(&[MISSING_HEADER]) && seen.site.nearest(seen.file, &FLAG_FILES).is_none();
    lacks_flags.then_some("a header is not found, and no compile_commands.json says where to look")
}
