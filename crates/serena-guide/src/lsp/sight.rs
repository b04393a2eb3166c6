//! How far a language server's errors can be believed.

use std::path::Path;

use lsp_types::{Diagnostic, DiagnosticSeverity, NumberOrString};

use super::Site;

/// A file, and all that its server says about it.
pub(crate) struct Seen<'a> {
    pub site: &'a Site,
    pub file: &'a Path,
    pub text: &'a str,
    pub diagnostics: &'a [Diagnostic],
}

/// The part of a server's row that says where it is blind. Its functions block.
pub(crate) struct Sight {
    /// Why it does not understand the file, if so.
    pub misreads: fn(&Seen) -> Option<&'static str>,
    /// The codes of the errors that may come from something that is not installed or built, if they are on a new line.
    pub may_imagine: fn(&Seen) -> Vec<&'static str>,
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
        may_imagine: |_| Vec::new(),
        needs_clean_start: false,
        broken_imports: &[],
        followers: &[],
        missing_submodule: &[],
    };
}

impl Seen<'_> {
    pub(super) fn has_code(&self, codes: &[&str]) -> bool {
        self.diagnostics.iter().any(|found| codes.contains(&code_of(found).as_str()))
    }
}

pub(crate) fn is_error(found: &Diagnostic) -> bool {
    found.severity == Some(DiagnosticSeverity::ERROR)
}

/// Empty if it has none.
pub(crate) fn code_of(diagnostic: &Diagnostic) -> String {
    match &diagnostic.code {
        Some(NumberOrString::Number(code)) => code.to_string(),
        Some(NumberOrString::String(code)) => code.clone(),
        None => String::new(),
    }
}
