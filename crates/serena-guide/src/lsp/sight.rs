//! How far a language server's errors can be believed.

use std::path::{Path, PathBuf};

use lsp_types::{Diagnostic, DiagnosticSeverity, NumberOrString};

use super::{Refusal, Site};

/// A file, and all that its server says about it.
pub(crate) struct Seen<'a> {
    pub site: &'a Site,
    pub file: &'a Path,
    pub text: &'a str,
    pub diagnostics: &'a [Diagnostic],
    /// The project's own files in its language.
    pub sources: &'a [PathBuf],
}

/// Whether an error on a new line may come from something that is not installed or built.
#[derive(Clone, Copy)]
pub(crate) enum Doubt {
    None,
    /// It may, and hides nothing that is worth telling.
    Noise,
    /// It may as well be true, so the model is told why the file is not fully checked.
    Open(&'static str),
}

/// The part of a server's row that says where it is blind. Its functions block.
pub(crate) struct Sight {
    /// Why it does not understand the file, if so.
    pub misreads: fn(&Seen) -> Option<&'static str>,
    /// Words by which it refuses a file that is not in its build.
    pub left_out: &'static [&'static str],
    /// Whether the project's own compiler would not give this error.
    pub is_false: fn(&Seen, &Diagnostic) -> bool,
    /// One for each of these errors, which are on new lines.
    pub doubts: fn(&Seen, &[&Diagnostic]) -> Vec<Doubt>,
    /// Whether an error means that the file does not parse.
    pub is_syntax: fn(&Diagnostic) -> bool,
    /// Whether errors in a file's earlier text show that it does not know how the file is compiled.
    pub needs_clean_start: bool,
    /// The codes of an import that fails,
    pub broken_imports: &'static [&'static str],
    /// and of the errors that follow from one.
    pub followers: &'static [&'static str],
    /// Words by which other errors say that a package lacks one of its modules.
    pub missing_submodule: &'static [&'static str],
}

impl Sight {
    pub(super) const CLEAR: Self = Self {
        misreads: |_| None,
        left_out: &[],
        is_false: |_, _| false,
        doubts: |_, errors| vec![Doubt::None; errors.len()],
        is_syntax: |_| false,
        needs_clean_start: false,
        broken_imports: &[],
        followers: &[],
        missing_submodule: &[],
    };

    pub fn leaves_out(&self, refusal: &Refusal) -> bool {
        self.left_out.iter().any(|words| refusal.0.contains(words))
    }
}

impl Seen<'_> {
    pub(super) fn has_code(&self, codes: &[&str]) -> bool {
        self.diagnostics.iter().any(|found| is_among(found, codes))
    }
}

pub(crate) fn is_error(found: &Diagnostic) -> bool {
    found.severity == Some(DiagnosticSeverity::ERROR)
}

pub(super) fn is_among(found: &Diagnostic, codes: &[&str]) -> bool {
    codes.contains(&code_of(found).as_str())
}

/// Empty if it has none.
pub(crate) fn code_of(diagnostic: &Diagnostic) -> String {
    match &diagnostic.code {
        Some(NumberOrString::Number(code)) => code.to_string(),
        Some(NumberOrString::String(code)) => code.clone(),
        None => String::new(),
    }
}
