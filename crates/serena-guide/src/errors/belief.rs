//! Which of a language server's new errors are worth telling: those that are so, and that have a cause of their own.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use super::novelty::{self, Error};
use super::sources;
use crate::lsp::{Dialect, Seen, code_of, is_error};
use crate::words;

/// A file's errors, without those on its new lines that may come from the server's blindness. One about a name that the
/// turn has changed has its cause there. The error says why the server does not understand the file. Blocks.
pub(super) fn credible(
    dialect: &Dialect,
    seen: &Seen,
    earlier_text: &str,
    changed_names: &BTreeSet<String>,
) -> Result<Vec<Error>, &'static str> {
    if let Some(reason) = (dialect.sight.misreads)(seen) {
        return Err(reason);
    }
    let errors = seen.diagnostics.iter().filter(|found| is_error(found)).cloned().collect();
    let mut errors = Error::all(seen.file.to_owned(), seen.text, seen.text, errors);
    if errors.is_empty() {
        return Ok(errors);
    }
    let new_lines = novelty::new_lines(earlier_text, seen.text);
    let imagined = (dialect.sight.may_imagine)(seen);
    errors.retain(|error| {
        let line = error.diagnostic.range.start.line as usize;
        let is_removed = |name: &str| changed_names.contains(name) && words::find(earlier_text, name).next().is_some();
        !new_lines.iter().any(|lines| lines.contains(&line))
            || is_removed(&error.subject)
            || !imagined.contains(&code_of(&error.diagnostic).as_str())
    });
    Ok(errors)
}

/// Counts what follows from a broken import with that import. It is told by itself if it outlasts it.
pub(super) fn without_followers(dialect: &Dialect, mut errors: Vec<Error>) -> Vec<Error> {
    let is_among = |error: &Error, codes: &[&str]| codes.contains(&code_of(&error.diagnostic).as_str());
    let causes = errors.iter().filter(|error| is_among(error, dialect.sight.broken_imports));
    let mut counts: BTreeMap<_, _> = causes.map(|cause| (cause.file.clone(), 0)).collect();
    errors.retain(|error| {
        let count = counts.get_mut(&error.file).filter(|_| is_among(error, dialect.sight.followers));
        count.map(|count| *count += 1).is_none()
    });
    for cause in errors.iter_mut().filter(|error| is_among(error, dialect.sight.broken_imports)) {
        cause.followers = counts.remove(&cause.file).unwrap_or_default();
    }
    errors
}

/// Leaves out that a package cannot be found, if the project's `others` import it too. Blocks.
pub(super) fn without_known_packages(
    mut errors: Vec<Error>,
    root: &Path,
    others: &[PathBuf],
    gone: &[String],
) -> Vec<Error> {
    let modules: BTreeSet<_> = errors.iter().filter_map(Error::missing_module).collect();
    let foreign = modules.into_iter().filter(|module| !names_any(module, gone));
    let known = foreign.filter(|module| sources::is_known_package(others, root, module));
    let known: BTreeSet<String> = known.map(Into::into).collect();
    errors.retain(|error| error.missing_module().is_none_or(|module| !known.contains(module)));
    errors
}

pub(super) fn names_any(text: &str, names: &[String]) -> bool {
    words::split(text).any(|word| names.iter().any(|name| name == word))
}

#[cfg(test)]
mod tests {
    use lsp_types::Diagnostic;
    use serde_json::json;

    use super::*;
    use crate::files::tests::project;
    use crate::lsp::Site;

    /// Each line is a name and, after a space, the code of its error. Gives what is told, or why nothing is.
    fn told(file: &str, before: &str, text: &str, is_trusted: bool, beside: &[(&str, &str)]) -> String {
        let (_folder, root) = project(beside);
        let diagnostic = |(line, code): (usize, &str)| {
            let (name, code) = code.split_once(' ').filter(|_| !code.starts_with("//"))?;
            let range =
                json!({"start": {"line": line, "character": 0}, "end": {"line": line, "character": name.len()}});
            serde_json::from_value(json!({"message": name, "code": code, "severity": 1, "range": range})).ok()
        };
        let diagnostics: Vec<Diagnostic> = text.lines().enumerate().filter_map(diagnostic).collect();
        let (downloads, builds) = Default::default();
        let site = Site { root: root.clone(), is_trusted, variables: Vec::new(), downloads, builds };
        let seen = Seen { site: &site, file: &root.join(file), text, diagnostics: &diagnostics };
        let dialect = Dialect::of_file(file.as_ref()).unwrap();
        let describe = |error: Error| error.subject + &"+".repeat(error.followers);
        match credible(dialect, &seen, before, &["total".into()].into()) {
            Ok(errors) => without_followers(dialect, errors).into_iter().map(describe).collect::<Vec<_>>().join(" "),
            Err(reason) => reason.into(),
        }
    }

    #[test]
    fn what_a_macro_or_a_build_script_may_give_is_no_error_where_they_are_not_run() {
        let (before, after) = ("old E0599\ntotal\n", "old E0599\nparse E0599\ntotal E0599\nMADE E0425\n");
        assert_eq!(told("a.rs", before, after, true, &[]), "old parse total MADE");
        assert_eq!(told("a.rs", before, after, false, &[]), "old total MADE");
        assert_eq!(told("a.rs", before, after, false, &[("Cargo.lock", "name = \"log\"")]), "old parse total MADE");
        assert_eq!(told("src/a.rs", before, after, false, &[("build.rs", "env::var(\"OUT_DIR\")")]), "old total");
    }

    #[test]
    fn a_file_that_is_half_understood_is_named_instead() {
        for (file, text, beside, expected) in [
            ("a.js", "\u{feff}/**\r\n*\t@flow\r\n*/\r\nx 8010", "", "it is written in Flow"),
            ("a.js", "x 8010\n// @flow", "", "x"),
            ("a.rs", "x unlinked-file", "", "no crate of this build includes it"),
            ("src/a.c", "x pp_file_not_found", "", "a header is not found"),
            ("src/a.c", "x pp_file_not_found", "build/compile_commands.json", "x"),
            ("a.ts", "process 2591\ny 2322", "", "y"),
            ("a.ts", "process 2591", "node_modules/a", "process"),
        ] {
            let beside: Vec<_> = [(beside, "")].into_iter().filter(|(name, _)| !name.is_empty()).collect();
            let told = told(file, "", text, false, &beside);
            assert_eq!(told.split(',').next().unwrap(), expected, "{text}");
        }
    }

    #[test]
    fn a_broken_import_stands_for_its_followers() {
        let uses = "os reportUndefinedVariable\nos reportUndefinedVariable\nf reportCallIssue";
        assert_eq!(told("a.py", "", &format!("oss reportMissingImports\n{uses}"), false, &[]), "oss++ f");
        assert_eq!(told("a.py", "", uses, false, &[]), "os os f");
    }
}
