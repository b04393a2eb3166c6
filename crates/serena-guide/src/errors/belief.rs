//! Which of a language server's new errors are worth telling: those that are so, and that have a cause of their own.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use super::novelty::{self, Error};
use super::sources;
use crate::lsp::{Dialect, Doubt, Seen, code_of, is_error};
use crate::words;

/// A file's errors, without those on its new lines that may come from the server's blindness. One about a name that the
/// turn has changed has its cause there. With them comes the reason why the file is not fully checked, if so. Blocks.
pub(super) fn credible(
    dialect: &Dialect,
    seen: &Seen,
    earlier_text: &str,
    changed_names: &BTreeSet<String>,
) -> (Vec<Error>, Option<&'static str>) {
    let sight = &dialect.sight;
    if let Some(reason) = (sight.misreads)(seen) {
        return (Vec::new(), Some(reason));
    }
    let errors = seen.diagnostics.iter().filter(|found| is_error(found) && !(sight.is_false)(seen, found));
    let errors = Error::all(seen.file.to_owned(), seen.text, seen.text, errors.cloned().collect());
    if errors.is_empty() {
        return (errors, None);
    }
    let new_lines = novelty::new_lines(earlier_text, seen.text);
    let needs_proof = |error: &Error| {
        let line = error.diagnostic.range.start.line as usize;
        let is_removed = |name: &str| changed_names.contains(name) && words::find(earlier_text, name).next().is_some();
        new_lines.iter().any(|lines| lines.contains(&line)) && !is_removed(&error.subject)
    };
    let (unproven, mut errors): (Vec<_>, Vec<_>) = errors.into_iter().partition(needs_proof);
    if unproven.is_empty() {
        return (errors, None);
    }
    let doubts = (sight.doubts)(seen, &unproven.iter().map(|error| &error.diagnostic).collect::<Vec<_>>());
    let mut gap = None;
    for (error, doubt) in unproven.into_iter().zip(doubts) {
        match doubt {
            Doubt::None => errors.push(error),
            Doubt::Noise => {}
            Doubt::Open(reason) => gap = Some(reason),
        }
    }
    errors.sort_by_key(|error| error.diagnostic.range.start);
    (errors, gap)
}

/// If any is of syntax, only each file's first such error is left, as a compiler would stop there. What a server makes
/// of the rest of that file is a guess, and so is what it says of the file's users.
pub(super) fn syntax_first(dialect: &Dialect, mut errors: Vec<Error>) -> Vec<Error> {
    let is_syntax = |error: &Error| (dialect.sight.is_syntax)(&error.diagnostic);
    if errors.iter().any(is_syntax) {
        let mut files = BTreeSet::new();
        errors.retain(|error| is_syntax(error) && files.insert(error.file.clone()));
    }
    errors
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

    const UNBUILT: &str = "? some new lines may need a macro or a build script";

    /// Each line is a name and, after a space, the code of its error, and maybe a message. Gives what is told, and after a `?` why not all is.
    fn told(file: &str, before: &str, text: &str, is_trusted: bool, beside: &[(&str, &str)]) -> String {
        let (_folder, root) = project(beside);
        let diagnostic = |(line, code): (usize, &str)| {
            let (name, code) = code.split_once(' ').filter(|_| !code.starts_with("//"))?;
            let range =
                json!({"start": {"line": line, "character": 0}, "end": {"line": line, "character": name.len()}});
            let (code, message) = code.split_once(' ').unwrap_or((code, name));
            serde_json::from_value(json!({"message": message, "code": code, "severity": 1, "range": range})).ok()
        };
        let diagnostics: Vec<Diagnostic> = text.lines().enumerate().filter_map(diagnostic).collect();
        let (downloads, builds) = Default::default();
        let site = Site { root: root.clone(), is_trusted, variables: Vec::new(), downloads, builds, scratch: None };
        let sources: Vec<_> = beside.iter().map(|(file, _)| root.join(file)).collect();
        let seen = Seen { site: &site, file: &root.join(file), text, diagnostics: &diagnostics, sources: &sources };
        let dialect = Dialect::of_file(file.as_ref()).unwrap();
        let describe = |error: Error| error.subject + &"+".repeat(error.followers);
        let (errors, gap) = credible(dialect, &seen, before, &["total".into()].into());
        let told = without_followers(dialect, syntax_first(dialect, errors)).into_iter().map(describe);
        let short = |reason: &str| format!("? {}", reason.split(',').next().unwrap());
        told.chain(gap.map(short)).collect::<Vec<_>>().join(" ")
    }

    #[test]
    fn what_a_macro_or_a_build_script_may_give_is_no_error_where_they_are_not_run() {
        let (before, after) = ("old E0599\ntotal\n", "old E0599\nparse E0599\ntotal E0599\nMADE E0425\n");
        assert_eq!(told("a.rs", before, after, true, &[]), "old parse total MADE");
        assert_eq!(told("a.rs", before, after, false, &[]), format!("old total MADE {UNBUILT}"));
        assert_eq!(told("a.rs", before, after, false, &[("Cargo.lock", "name = \"log\"")]), "old parse total MADE");
        let mut built = vec![("Cargo.toml", ""), ("build.rs", "env::var(\"OUT_DIR\")")];
        assert_eq!(told("src/a.rs", before, after, false, &built), format!("old total {UNBUILT}"));
        built.push(("member/Cargo.toml", ""));
        assert_eq!(told("member/a.rs", before, after, false, &built), format!("old total MADE {UNBUILT}"));
    }

    #[test]
    fn a_missing_method_is_told_if_no_macro_touches_its_type() {
        let types = [("types.rs", "struct Cart;\n#[derive(Parser)]\nstruct Args;")];
        let text = "a E0599 no method `a` on type `&Cart`\nb E0599 no method `b` on type `Args`";
        assert_eq!(told("a.rs", "", text, false, &types), format!("a {UNBUILT}"));
    }

    #[test]
    fn a_type_that_a_macro_may_have_made_is_not_called_missing() {
        let types =
            "struct Cart;\n#[derive(Builder)]\nstruct Args;\nstruct ArgsFile;\n#[derive(Serialize)]\nstruct Order;";
        let told = |text, is_trusted| told("a.rs", "", text, is_trusted, &[("types.rs", types)]);
        let made = "ArgsBuilder E0433\ntypes::ArgsBuilderError E0433\nArchivedArgs E0425";
        assert_eq!(told(made, false), UNBUILT);
        assert_eq!(told(made, true), "ArgsBuilder types::ArgsBuilderError ArchivedArgs");
        let missing = "CartBuilder E0433\nOrderBuilder E0433\nArgs E0433\nArgsFile E0433";
        assert_eq!(told(missing, false), "CartBuilder OrderBuilder Args ArgsFile");
    }

    #[test]
    fn a_type_that_was_not_inferred_makes_no_error() {
        let text = "a E0599 no method `a` on type `!`\nb E0308 expected u8, found Vec<!>\nc E0308 expected !, found ()";
        assert_eq!(told("a.rs", text, text, true, &[]), "c");
    }

    #[test]
    fn a_syntax_error_stands_for_all_else() {
        let text =
            "a E0046\nb syntax-error Syntax Error: expected `;`\nc syntax-error Syntax Error: unmatched\nd E0425";
        assert_eq!(told("a.rs", "", text, true, &[]), "b");
    }

    #[test]
    fn typescript_is_judged_by_the_projects_own_version() {
        let text = "a 7053\nb 2872\nc 2322\nd 2550";
        let told = |beside: &[_]| told("web/a.ts", "", text, false, beside);
        assert_eq!(told(&[("tsconfig.json", "// \"suppressImplicitAnyIndexErrors\": true")]), "a b c d");
        assert_eq!(told(&[("tsconfig.base.json", "\u{feff}{\r\n\"suppressImplicitAnyIndexErrors\" : true}")]), "b c d");
        let other = "? its project has another version of TypeScript";
        let older = ("node_modules/typescript/lib/typescript.js", "diag(7053, diag(2322, diag(2550,");
        assert_eq!(told(&[older]), format!("a c d {other}"));
        let newer = ("web/node_modules/typescript/package.json", r#"{"version": "6.0.2"}"#);
        assert_eq!(told(&[newer]), format!("a b c {other}"));
    }

    #[test]
    fn a_file_that_is_half_understood_is_named_instead() {
        for (file, text, beside, expected) in [
            ("a.js", "\u{feff}/**\r\n*\t@flow\r\n*/\r\nx 8010", "", "? it is written in Flow"),
            ("a.js", "x 8010\n// @flow", "", "x"),
            ("a.rs", "x unlinked-file", "", "? no crate of this build includes it"),
            ("src/a.c", "x pp_file_not_found", "", "? a header is not found"),
            ("src/a.c", "x pp_file_not_found", "build/compile_commands.json", "x"),
            ("_tools/a.go", "main DuplicateDecl", "go.mod", "? the go tool leaves its folder out"),
            ("a/testdata/b/c.go", "x UndeclaredName", "", "? the go tool leaves its folder out"),
            ("_tools/a.go", "x UndeclaredName", "_tools/go.mod", "x"),
            ("a.ts", "process 2591\ny 2322", "", "y"),
            ("a.ts", "process 2591", "node_modules/a", "process"),
        ] {
            let beside: Vec<_> = [(beside, "")].into_iter().filter(|(name, _)| !name.is_empty()).collect();
            assert_eq!(told(file, "", text, false, &beside), expected, "{text}");
        }
    }

    #[test]
    fn a_broken_import_stands_for_its_followers() {
        let uses = "os reportUndefinedVariable\nos reportUndefinedVariable\nf reportCallIssue";
        assert_eq!(told("a.py", "", &format!("oss reportMissingImports\n{uses}"), false, &[]), "oss++ f");
        assert_eq!(told("a.py", "", uses, false, &[]), "os os f");
    }
}
