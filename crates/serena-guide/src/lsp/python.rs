//! Pyright, and the Python by which it judges a project.
//!
//! Pyright takes the version and the packages from an interpreter, and from the first on `PATH` unless it is told one.

use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Stdio;
use std::sync::LazyLock;

use regex::Regex;
use serde_json::{Value, json};

use super::Site;
use super::dialect::{self, Diagnostics, Dialect, Environment, Settings, Start};
use super::sight::Sight;
use crate::files;

pub(super) const PYRIGHT: Dialect = Dialect {
    name: "python",
    decide,
    environment,
    project_files: &[".python-version", "pyproject.toml", "pyrightconfig.json", ".venv/pyvenv.cfg", "venv/pyvenv.cfg"],
    language_ids: &[],
    diagnostics: Diagnostics::Pulled,
    sight: Sight {
        broken_imports: &["reportMissingImports"],
        followers: &["reportUndefinedVariable"],
        missing_submodule: &["import symbol", "attribute of module"],
        ..Sight::CLEAR
    },
    answers_lookups: true,
    // It renames only in the files of `include`, and in no hidden folder.
    covers_shown_files: false,
    joins_overrides: false,
};

const USUAL_VERSION: &str = "1.1.403";
const VENVS: [&str; 2] = [".venv", "venv"];
const MANIFESTS: [&str; 2] = ["pyproject.toml", "setup.py"];
/// Each is analysed apart, with its own copy of the standard library.
const MAX_ENVIRONMENTS: usize = 32;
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

/// A folder with a virtual environment of its own is a project of its own.
fn environment(site: &Site, folders: &BTreeSet<PathBuf>) -> Environment {
    let apart = folders.iter().filter(|folder| **folder == site.root || venv_of(folder).is_some());
    let projects: Vec<_> = apart.take(MAX_ENVIRONMENTS).collect();
    let is_package = |folder: &&PathBuf| MANIFESTS.iter().any(|name| folder.join(name).is_file());
    let packages: Vec<_> = folders.iter().filter(is_package).collect();
    let mut environment = Environment::default();
    for &project in &projects {
        // The projects are sorted, so the last one around a folder is the nearest.
        let is_its = |package: &&&PathBuf| projects.iter().rfind(|other| package.starts_with(other)) == Some(&project);
        let members = packages.iter().filter(is_its).filter(|package| **package != project);
        let code =
            members.map(|package| Some(package.join("src")).filter(|src| src.is_dir()).unwrap_or(package.into()));
        let settings = settings_of(project, code.collect(), site, &mut environment.inputs);
        environment.settings.insert(project.clone(), settings);
    }
    environment
}

/// `members` has the code of the packages inside it that share its environment.
fn settings_of(project: &Path, members: Vec<PathBuf>, site: &Site, inputs: &mut Vec<PathBuf>) -> Value {
    let venv = venv_of(project);
    let venv = venv.as_deref();
    let packages = venv.map(packages_of).unwrap_or_default();
    let wanted = members.iter().flat_map(|code| code.ancestors().take(2)).chain([project]);
    let wanted = wanted.map(|folder| wanted_minor(folder, venv)).max().unwrap_or_default();
    let mut interpreters =
        candidates(site, venv, wanted).into_iter().filter_map(|program| Interpreter::at(program, site));
    // With no interpreter Pyright goes by the newest Python that it knows.
    let none = || Interpreter { program: site.downloads.join("no-python"), minor: 0, search_path: Vec::new() };
    let interpreter = interpreters.find(|interpreter| interpreter.minor >= wanted).unwrap_or_else(none);

    let editable: Vec<_> = packages.iter().flat_map(|folder| editable_installs(folder)).collect();
    let extra_paths: Vec<_> =
        packages.iter().chain(&editable).chain(&members).map(|path| path.to_string_lossy()).collect();
    let settings = json!({
        "python": {"pythonPath": interpreter.program.to_string_lossy()},
        "python.analysis": {"autoSearchPaths": true, "extraPaths": extra_paths},
    });
    // An editable install puts the project's own folders on the search path, and those change all the time.
    inputs.extend(interpreter.search_path.into_iter().filter(|folder| files::is_installed(folder, &site.root)));
    inputs.extend(packages);
    settings
}

fn venv_of(folder: &Path) -> Option<PathBuf> {
    VENVS.into_iter().map(|name| folder.join(name)).find(|venv| !packages_of(venv).is_empty())
}

/// The folders that `.pth` files add to the search path. Their other lines are code, which is not run.
fn editable_installs(packages: &Path) -> Vec<PathBuf> {
    let entries = fs::read_dir(packages).into_iter().flatten().flatten().map(|entry| entry.path());
    let lists = entries.filter(|file| file.extension().is_some_and(|ending| ending == "pth"));
    let mut folders = Vec::new();
    for list in lists.filter_map(|file| files::read_source(&file)) {
        let lines = dsh_core::text::without_bom(&list).lines().map(str::trim).filter(|line| !line.is_empty());
        folders.extend(lines.map(|line| dsh_core::paths::resolve(packages, line)).filter(|folder| folder.is_dir()));
    }
    folders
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

#[cfg(test)]
mod tests {
    use dsh_core::paths::resolve;

    use super::*;
    use crate::files::tests::{program, project};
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
    fn each_part_of_a_monorepo_is_judged_by_its_own_packages() {
        let (_folder, root) = project(&[
            ("api/.venv/lib/python3.12/site-packages/shared.pth", "# A note\r\nimport os\r\n../../../../../shared\r\n"),
            ("shared/tax.py", ""),
            ("web/venv/Lib/site-packages/mail.py", ""),
            ("tool/pyproject.toml", ""),
            ("tool/src/tool.py", ""),
        ]);
        let folders = ["", "api", "shared", "tool", "tool/src", "web"].map(|name| resolve(&root, name));
        let found = environment(&site(&root, &root), &folders.into()).settings;
        let paths = |folder: &Path| found[folder]["python.analysis"]["extraPaths"].clone();
        assert_eq!(found.len(), 3);
        assert_eq!(paths(&root), json!([resolve(&root, "tool/src")]));
        assert_eq!(paths(&root.join("web")), json!([resolve(&root, "web/venv/Lib/site-packages")]));
        let packages = resolve(&root, "api/.venv/lib/python3.12/site-packages");
        assert_eq!(paths(&root.join("api")), json!([packages, root.join("shared")]));
    }

    #[test]
    fn only_a_trusted_projects_own_interpreter_is_run() {
        let (_folder, path) = project(&[]);
        let own = if cfg!(windows) { "shop/.venv/Scripts/python" } else { "shop/.venv/bin/python" };
        let [own, usual, as_the_venvs] =
            [own, "path/python3", "path/python3.12"].map(|name| program(&path.join(name), "exe"));
        let first = |is_trusted, venv: Option<&str>| {
            let site = Site { is_trusted, ..site(&path.join("shop"), &path.join("path")) };
            candidates(&site, venv.map(|venv| path.join(venv)).as_deref(), 12).remove(0)
        };
        assert_eq!(first(true, Some("shop/.venv")), own);
        assert_eq!(first(false, Some("shop/.venv")), as_the_venvs);
        assert_eq!(first(false, None), usual);
    }
}
