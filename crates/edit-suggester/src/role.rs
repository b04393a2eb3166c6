//! What kind of file a path names.

use std::borrow::Cow;

use crate::files;

const CODE: [&str; 35] = [
    "rs", "py", "pyi", "js", "jsx", "mjs", "cjs", "ts", "tsx", "mts", "cts", "vue", "svelte", "go", "java", "kt",
    "scala", "swift", "rb", "c", "h", "cc", "cpp", "cxx", "hh", "hpp", "hxx", "cs", "php", "sh", "lua", "zig", "dart",
    "ex", "sql",
];
const PROSE: [&str; 5] = ["md", "mdx", "rst", "adoc", "txt"];
const DOC_FOLDERS: [&str; 3] = ["doc", "docs", "man"];
const MARKUP: [&str; 4] = ["yml", "yaml", "html", "xml"];
/// Completions for zsh have no extension.
const SHELLS: [&str; 9] = ["", "sh", "bash", "zsh", "fish", "ps1", "nu", "elv", "csh"];
const SAMPLE_MARKS: [&str; 3] = ["example", "sample", "dist"];
const TEST_FOLDERS: [&str; 5] = ["test", "tests", "__tests__", "spec", "specs"];
const FOREIGN_FOLDERS: [&str; 7] = ["fixtures", "__fixtures__", "testdata", "vendor", "third_party", "bundled", "deps"];
const SAMPLE_FOLDERS: [&str; 6] = ["example", "examples", "samples", "bench", "benches", "benchmarks"];
const CHANGELOGS: [&str; 8] =
    ["changelog", "changelogs", "changelog.d", "changes", "history", "news", "release-notes", "releases"];

/// The programs that a `#!` line may name, each with the extension of its files.
const INTERPRETERS: [(&str, &str); 11] = [
    ("python", "py"),
    ("node", "js"),
    ("nodejs", "js"),
    ("deno", "ts"),
    ("bun", "ts"),
    ("ruby", "rb"),
    ("php", "php"),
    ("lua", "lua"),
    ("sh", "sh"),
    ("bash", "sh"),
    ("zsh", "sh"),
];

/// Each manifest with its lock files.
pub const MANIFESTS: [(&str, &[&str]); 6] = [
    ("Cargo.toml", &["Cargo.lock"]),
    ("package.json", &["package-lock.json", "pnpm-lock.yaml", "yarn.lock", "bun.lock"]),
    ("go.mod", &["go.sum"]),
    ("pyproject.toml", &["uv.lock", "poetry.lock", "pdm.lock"]),
    ("Gemfile", &["Gemfile.lock"]),
    ("composer.json", &["composer.lock"]),
];

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Role {
    Source,
    Test,
    Prose,
    Changelog,
    Manifest,
    Lock,
    /// Configuration, workflows and data.
    Other,
}

impl Role {
    pub fn of(path: &str) -> Self {
        let (folder, name) = files::split(path);
        let (stem, extension) = stem_and_extension(name);
        let is_among = |known: &[&str]| known.iter().any(|known| extension.eq_ignore_ascii_case(known));
        let is_prose = is_among(&PROSE) || name.eq_ignore_ascii_case("README");
        if is_among(&CODE) {
            let is_test = without_test_mark(stem) != stem || folder.split('/').any(is_test_folder);
            if is_test { Self::Test } else { Self::Source }
        } else if (is_prose || extension.is_empty()) && records_changes(folder, stem) {
            Self::Changelog
        } else if MANIFESTS.iter().any(|(manifest, _)| *manifest == name) {
            Self::Manifest
        } else if extension == "lock" || MANIFESTS.iter().any(|(_, locks)| locks.contains(&name)) {
            Self::Lock
        } else if is_prose && !path.contains("requirements") && stem != "CMakeLists" {
            Self::Prose
        } else {
            Self::Other
        }
    }

    pub fn is_code(self) -> bool {
        matches!(self, Self::Source | Self::Test)
    }

    pub fn is_prose(self) -> bool {
        matches!(self, Self::Prose | Self::Changelog)
    }
}

/// The extension that a script's `#!` line stands for.
pub fn script_extension(text: &str) -> Option<&'static str> {
    let command = text.lines().next()?.strip_prefix("#!")?;
    command.split(['/', ' ', '\t']).find_map(|word| {
        let program = word.trim_end_matches(|c: char| c.is_ascii_digit() || c == '.');
        INTERPRETERS.iter().find(|(known, _)| *known == program).map(|(_, extension)| *extension)
    })
}

pub fn has_extension(path: &str) -> bool {
    !stem_and_extension(files::split(path).1).1.is_empty()
}

/// The path by which a file's role and language are told: `bin/kiln.py` for a script `bin/kiln` that Python runs.
pub fn typed_path<'p>(path: &'p str, text: &str) -> Cow<'p, str> {
    match script_extension(text).filter(|_| !has_extension(path)) {
        Some(extension) => format!("{path}.{extension}").into(),
        None => path.into(),
    }
}

/// Whether a file shows people how to use the code: a page, a man page, a shell's completions or a sample of settings.
pub fn is_doc(path: &str) -> bool {
    let (folder, name) = files::split(path);
    let extension = stem_and_extension(name).1;
    let is_in = |known: &[&str]| folder.split('/').any(|folder| known.contains(&folder));
    let role = Role::of(path);
    let is_completion = SHELLS.contains(&extension) && path.to_ascii_lowercase().contains("complet");
    let is_sample = name.split(['.', '-', '_']).any(|part| SAMPLE_MARKS.contains(&part));
    let is_in_manual = is_in(&DOC_FOLDERS) && MARKUP.contains(&extension);
    let is_written_for_people = match role {
        Role::Prose => true,
        Role::Source => is_completion,
        Role::Other => is_completion || is_sample || is_in_manual || is_man_page(name),
        _ => false,
    };
    is_written_for_people && !is_foreign(path)
}

/// A doc, or the settings that a program ships and reads. Those are in `kilnrc`, while `.kilnrc` is the repository's own.
pub fn shows_options(path: &str) -> bool {
    let name = files::split(path).1;
    is_doc(path) || (name.ends_with("rc") && !name.contains('.') && !is_foreign(path))
}

/// Such as `kiln.1` or `kilnrc.5.in`, but not `libkiln.so.1.2`.
fn is_man_page(name: &str) -> bool {
    let (stem, section) = stem_and_extension(name.trim_end_matches(".in"));
    let is_section = matches!(section.as_bytes(), [b'1'..=b'9']) && !stem.ends_with(|c: char| c.is_ascii_digit());
    is_section || ["man", "ronn", "scd", "pod", "texi"].contains(&section)
}

/// Whether a file is test data, other people's code or an earlier release's manual, which need not agree with the rest of the repository.
pub fn is_foreign(path: &str) -> bool {
    let mut folders = files::split(path).0.split('/');
    let is_data = !Role::of(path).is_code() && folders.clone().any(is_test_folder);
    // The manual of an earlier release, as in `docs/v1.6` or `version-2.0`.
    let is_release = |folder: &str| {
        folder
            .trim_start_matches("version-")
            .trim_start_matches('v')
            .split_once('.')
            .is_some_and(|(major, _)| major.parse::<u32>().is_ok())
    };
    let is_manual = folders.clone().any(|folder| DOC_FOLDERS.contains(&folder) || folder == "versioned_docs");
    is_data || folders.any(|folder| FOREIGN_FOLDERS.contains(&folder) || (is_manual && is_release(folder)))
}

/// Whether nothing outside a file's own folder is likely to depend on it.
pub fn is_leaf(path: &str) -> bool {
    Role::of(path) == Role::Test || path.split('/').any(|folder| SAMPLE_FOLDERS.contains(&folder))
}

/// .NET names a folder of tests `Kiln.Tests`.
fn is_test_folder(name: &str) -> bool {
    TEST_FOLDERS.contains(&name) || name.ends_with("Tests")
}

fn records_changes(folder: &str, stem: &str) -> bool {
    let is_known = |name: &str| CHANGELOGS.iter().any(|known| name.eq_ignore_ascii_case(known));
    is_known(stem) || stem.split(['-', '_', '.']).next() == Some("CHANGELOG") || folder.split('/').any(is_known)
}

pub fn stem_and_extension(name: &str) -> (&str, &str) {
    name.rsplit_once('.').filter(|(stem, _)| !stem.is_empty()).unwrap_or((name, ""))
}

pub fn without_test_mark(stem: &str) -> &str {
    let suffixes = ["_test", "_tests", "-tests", "_spec", ".test", ".spec", "Test", "Tests"];
    let bare = stem
        .strip_prefix("test_")
        .or_else(|| stem.strip_prefix("test-"))
        .or_else(|| suffixes.iter().find_map(|suffix| stem.strip_suffix(suffix)));
    bare.filter(|bare| !bare.is_empty()).unwrap_or(stem)
}
