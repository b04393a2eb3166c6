//! Pyright, and the Python by which it judges a project.
//!
//! Pyright takes the version and the packages from an interpreter, and from the first on `PATH` unless it is told one.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Stdio;
use std::sync::LazyLock;

use regex::Regex;
use serde_json::json;

use super::Site;
use super::dialect::{self, Diagnostics, Dialect, Environment, Settings, Start};
use crate::files;

pub(super) const PYRIGHT: Dialect = Dialect {
    name: "python",
    decide,
    environment,
    language_ids: &[],
    diagnostics: Diagnostics::Pulled,
    // It renames only in the files of `include`, and in no hidden folder.
    covers_shown_files: false,
    joins_overrides: false,
};

const USUAL_VERSION: &str = "1.1.403";
const VENVS: [&str; 2] = [".venv", "venv"];
const PROJECT_FILES: [&str; 3] = [".python-version", "pyproject.toml", "pyrightconfig.json"];
const DESCRIBE: &str =
    "import json, site, sys; print(json.dumps([sys.version_info[1], sys.path + [site.getusersitepackages()]]))";

fn decide(settings: &mut Settings, site: &mut Site) -> Option<Start> {
    let program = dialect::own_program(settings).or_else(|| through_uv(settings, site))?;
    settings.insert("ls_base_cmd".into(), program.clone().into());
    let options = dialect::own_options(settings, &["initializationOptions"]);
    Some(Start { command: dialect::with_arguments(program, settings), options })
}

/// What Serena runs by default, so that uv has it in its cache already.
fn through_uv(settings: &Settings, site: &Site) -> Option<Vec<String>> {
    let (program, subcommand) = match site.find(site.variable("UVX").unwrap_or("uvx".as_ref())) {
        Some(uvx) => (uvx, &[][..]),
        None => (site.find("uv")?, &["tool", "run"][..]),
    };
    let version = settings.get("pyright_version").and_then(|version| version.as_str()).unwrap_or(USUAL_VERSION);
    let package = format!("pyright=={version}");
    let words = [&[program.to_str()?], subcommand, &["-p", "3.13", "--from", &package, "pyright-langserver"]];
    Some(words.concat().into_iter().map(str::to_owned).collect())
}

fn environment(site: &Site) -> Environment {
    let venvs = VENVS.map(|name| site.root.join(name));
    let venv = venvs.iter().find(|venv| !packages_of(venv).is_empty()).map(PathBuf::as_path);
    let packages = venv.map(packages_of).unwrap_or_default();
    let wanted = wanted_minor(&site.root, venv);
    let mut interpreters =
        candidates(site, venv, wanted).into_iter().filter_map(|program| Interpreter::at(program, site));
    // With no interpreter Pyright goes by the newest Python that it knows.
    let none = || Interpreter { program: site.downloads.join("no-python"), minor: 0, search_path: Vec::new() };
    let interpreter = interpreters.find(|interpreter| interpreter.minor >= wanted).unwrap_or_else(none);

    let extra_paths: Vec<_> = packages.iter().map(|folder| folder.to_string_lossy()).collect();
    let settings = json!({
        "python": {"pythonPath": interpreter.program.to_string_lossy()},
        "python.analysis": {"autoSearchPaths": true, "extraPaths": extra_paths},
    });
    let mut inputs = interpreter.search_path;
    // An editable install puts the project's own folders on the search path, and those change all the time.
    inputs.retain(|folder| files::is_installed(folder, &site.root));
    inputs.extend(packages);
    inputs.extend(venvs.map(|venv| venv.join("pyvenv.cfg")));
    inputs.extend(PROJECT_FILES.map(|name| site.root.join(name)));
    Environment { settings, inputs }
}

struct Interpreter {
    program: PathBuf,
    /// The `13` of 3.13.
    minor: u32,
    search_path: Vec<PathBuf>,
}

impl Interpreter {
    fn at(program: PathBuf, site: &Site) -> Option<Self> {
        // `-I` keeps it from importing anything of the folder that it runs in.
        let output = site.command(&program).args(["-I", "-c", DESCRIBE]).stdin(Stdio::null()).output().ok()?;
        let (minor, search_path) = serde_json::from_slice(&output.stdout).ok()?;
        Some(Self { program, minor, search_path })
    }
}

/// The likeliest first. An untrusted project's own interpreter is not run, nor one that it names by its path.
fn candidates(site: &Site, venv: Option<&Path>, wanted: u32) -> Vec<PathBuf> {
    let own = venv.filter(|_| site.is_trusted).into_iter();
    let own = own.flat_map(|venv| [venv.join("bin").join("python"), venv.join("Scripts").join("python")]);
    let as_the_venvs = venv.map(|_| format!("python3.{wanted}"));
    let on_path = as_the_venvs.into_iter().chain(["python3".into(), "python".into(), format!("python3.{wanted}")]);
    own.chain(on_path.map(PathBuf::from)).filter_map(|program| site.find(program)).collect()
}

fn packages_of(venv: &Path) -> Vec<PathBuf> {
    let versions = fs::read_dir(venv.join("lib")).into_iter().flatten().flatten().map(|version| version.path());
    let folders = versions.chain([venv.join("Lib")]).map(|folder| folder.join("site-packages"));
    folders.filter(|folder| folder.is_dir()).collect()
}

static MADE_WITH: LazyLock<Regex> = LazyLock::new(|| Regex::new(r"(?m)^version(?:_info)?\s*=\s*3\.(\d+)").unwrap());
static PINNED: LazyLock<Regex> = LazyLock::new(|| Regex::new(r"(?m)^[^#\n]*?\b3\.(\d+)").unwrap());
static REQUIRED: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r#"(?m)^\s*(?:requires-)?python\s*=\s*["'](?:[^"'\n]*(?:>=?|==|~=?|\^))?\s*3\.(\d+)"#).unwrap()
});

/// The newest Python 3 that the project names, and so the oldest that may judge it.
fn wanted_minor(root: &Path, venv: Option<&Path>) -> u32 {
    let named = [
        venv.and_then(|venv| captured(&venv.join("pyvenv.cfg"), &MADE_WITH)),
        captured(&root.join(".python-version"), &PINNED),
        captured(&root.join("pyproject.toml"), &REQUIRED),
    ];
    named.into_iter().flatten().filter_map(|minor| minor.parse().ok()).max().unwrap_or(0)
}

fn captured(file: &Path, pattern: &Regex) -> Option<String> {
    let text = files::read_source(file)?;
    Some(pattern.captures(dsh_core::text::without_bom(&text))?[1].to_owned())
}

#[cfg(all(test, unix))]
mod tests {
    use std::os::unix::fs::symlink;

    use super::*;
    use crate::files::tests::project;
    use crate::lsp::dialect::tests::site;

    #[test]
    fn the_version_is_read_wherever_a_project_names_it() {
        for (file, text, minor) in [
            ("pyproject.toml", "[project]\r\nrequires-python = \">=3.13\"\r\n", 13),
            ("pyproject.toml", "[project]\nrequires-python='<3.14, >= 3.10'", 10),
            ("pyproject.toml", "[project]\nrequires-python = \"<3.14\"", 0),
            ("pyproject.toml", "[tool.poetry.dependencies]\npython = \"^3.12\"", 12),
            (".python-version", "\u{feff}# not 3.9\r\n\r\ncpython@3.12.4\r\n", 12),
            (".venv/pyvenv.cfg", "home = /usr/bin\nversion_info = 3.13.1\n", 13),
            ("README.md", "3.13", 0),
        ] {
            let (_folder, root) = project(&[(file, text)]);
            assert_eq!(wanted_minor(&root, Some(&root.join(".venv"))), minor, "{text}");
        }
    }

    #[test]
    fn only_a_trusted_projects_own_interpreter_is_run() {
        let (_folder, path) = project(&[("shop/.venv/bin/keep", ""), ("path/keep", "")]);
        for program in ["shop/.venv/bin/python", "path/python3", "path/python3.12"] {
            symlink("/bin/sh", path.join(program)).unwrap();
        }
        let first = |is_trusted, venv: Option<&str>| {
            let site = Site { is_trusted, ..site(&path.join("shop"), &path.join("path")) };
            candidates(&site, venv.map(|venv| path.join(venv)).as_deref(), 12).remove(0)
        };
        assert_eq!(first(true, Some("shop/.venv")), path.join("shop/.venv/bin/python"));
        assert_eq!(first(false, Some("shop/.venv")), path.join("path/python3.12"));
        assert_eq!(first(false, None), path.join("path/python3"));
    }
}
