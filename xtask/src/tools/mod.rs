//! Installs the programs that the chores need under `target/tools/`, each once and only when it is asked for.

mod hosts;
pub(crate) mod once;

use std::env::consts::EXE_SUFFIX;
use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::OnceLock;
use std::{env, fs, iter, thread};

use anyhow::{Context, Result, bail};

use crate::archive::sha256;
use crate::workspace::{Run, copy_tree, files_below, root};
pub use hosts::Release;
pub(crate) use once::lock;
pub use once::{once, prepared};

/// The release of Serena that the demo and most tests use.
pub const SERENA: &str = "2.1.0";
/// The oldest release of Serena that is supported.
pub const OLDEST_SERENA: &str = "1.7.0";

/// What Serena has `uvx` run.
const PYRIGHT: &str = "pyright==1.1.403";

/// Installs the host, Serena and QMD.
pub fn for_demo() -> Result<()> {
    let from_pypi = || Release::chosen()?.program().and_then(|_| serena(SERENA)).and_then(|_| qmd_models());
    let from_npm = || {
        for packages in ["bundler", "pnpm", "pyright", "qmd", "typescript-server"] {
            npm_packages(packages)?;
        }
        Ok(())
    };
    together(from_pypi, from_npm)
}

/// Installs what the tests on Linux need beyond [`for_demo`].
pub fn for_tests() -> Result<()> {
    chromium()?;
    for release in Release::OLDER {
        release.program()?;
    }
    for packages in ["checks", "later-host", "qmd-oldest", "sqlite-store"] {
        npm_packages(packages)?;
    }
    powershell()?;
    go()?;
    uv()?;
    serena(OLDEST_SERENA).map(drop)
}

/// Runs two jobs at once, such as a download and a compilation, and gives the result of the second.
pub fn together<A: Send, B>(first: impl FnOnce() -> Result<A> + Send, second: impl FnOnce() -> Result<B>) -> Result<B> {
    thread::scope(|scope| {
        let first = scope.spawn(first);
        let second = second();
        first.join().expect("an install does not panic").and(second)
    })
}

/// A Node that can run the host.
pub fn node() -> Result<PathBuf> {
    static FOUND: OnceLock<PathBuf> = OnceLock::new();
    if let Some(node) = FOUND.get() {
        return Ok(node.clone());
    }
    let supported = |(major, minor)| major >= 24 || (major == 22 && minor >= 19);
    let node = interpreter("node", supported, "nodejs=24", "Node 22.19 or later (not 23), from https://nodejs.org")?;
    Ok(FOUND.get_or_init(|| node).clone())
}

/// PowerShell, for the host's `pwsh` tool.
pub fn powershell() -> Result<PathBuf> {
    interpreter("pwsh", |(major, _)| major >= 7, "powershell", "PowerShell 7")
}

/// The folder of `go` and `gopls`.
pub fn go() -> Result<PathBuf> {
    Ok(from_conda("go", &["go-nocgo=1.25", "gopls=0.20.0"], "Go's tests need it")?.join("bin"))
}

/// A rust-analyzer that runs, since rustup has a stub of that name. With it come the folder of `cargo`, and the source
/// of the standard library.
pub fn rust_analyzer() -> Result<[PathBuf; 3]> {
    let runs = |program: &PathBuf| Command::new(program).arg("--version").read().is_ok();
    let program = which::which_all("rust-analyzer")?.find(runs).context("rust-analyzer is missing; see .ci/install")?;
    let sysroot = PathBuf::from(Command::new("rustc").args(["--print", "sysroot"]).read()?.trim());
    let own = Some(sysroot.join("bin/rust-analyzer")).filter(|own| own.exists());
    let sources = [sysroot.as_path(), "/usr".as_ref()].map(|prefix| prefix.join("lib/rustlib/src/rust/library"));
    let source = sources.into_iter().find(|folder| folder.exists()).context("rust-src is missing; see .ci/install")?;
    // rust-analyzer needs the crates that the standard library uses, and the tests give it no network.
    let mut fetch = Command::new("cargo");
    fetch.args(["fetch", "--quiet", "--locked", "--manifest-path"]).arg(source.join("Cargo.toml"));
    fetch.env("RUSTC_BOOTSTRAP", "1").run()?;
    Ok([own.unwrap_or(program), sysroot.join("bin"), source])
}

/// The folder of `uv` and `uvx`.
pub(crate) fn uv_programs() -> Result<PathBuf> {
    python_packages("uv", &["uv==0.9.5"])
}

/// The variables with which Serena starts Pyright as it does by default, through `uvx`, and downloads nothing.
pub fn uv() -> Result<Vec<(&'static str, PathBuf)>> {
    let uvx = uv_programs()?.join("uvx");
    let python = interpreter("python3.13", |_| true, "python=3.13", "Python 3.13")?;
    let python = python.parent().context("a program has a folder")?.to_owned();
    let cache = once("uv-cache", PYRIGHT, |folder| {
        let mut fetch = Command::new(&uvx);
        fetch.args(["--quiet", "-p", "3.13", "--from", PYRIGHT, "python", "--version"]);
        fetch.env("UV_CACHE_DIR", folder).env("PATH", &python).read().map(drop)
    })?;
    Ok(vec![("UVX", uvx), ("UV_CACHE_DIR", cache), ("UV_OFFLINE", "1".into()), ("PATH", python)])
}

/// `PATH` with our Node and pnpm first.
pub fn search_path() -> Result<OsString> {
    with_node(&[npm_packages("pnpm")?.join(".bin")])
}

/// The `node_modules` that holds the packages pinned in `xtask/tools/<name>/`.
pub fn npm_packages(name: &str) -> Result<PathBuf> {
    let folder = from_manifest(name, |folder| {
        // pnpm's script puts its native program in place. The others work without theirs.
        npm_ci(folder)?.arg(format!("--ignore-scripts={}", name != "pnpm")).read().map(drop)
    })?;
    Ok(folder.join("node_modules"))
}

/// The command that installs what a folder's lockfile pins.
pub(crate) fn npm_ci(folder: &Path) -> Result<Command> {
    let path = with_node(&[])?;
    let npm = which::which_in("npm", Some(&path), folder).context("npm is missing; it comes with Node")?;
    let mut command = Command::new(npm);
    command.args(["ci", "--no-audit"]).env("PATH", path).current_dir(folder);
    Ok(command)
}

/// A command that the packages in `xtask/tools/<name>/` provide.
pub fn npm_command(name: &str, command: &str) -> Result<PathBuf> {
    Ok(command_in(&npm_packages(name)?, command))
}

/// The file that starts a package's command, which on Windows is a batch file.
pub fn command_in(node_modules: &Path, command: &str) -> PathBuf {
    let ending = if cfg!(windows) { ".cmd" } else { "" };
    node_modules.join(".bin").join(format!("{command}{ending}"))
}

/// Node running a script of the packages in `xtask/tools/<name>/`, such as `("bundler", "esbuild/bin/esbuild")`.
pub fn npm_program(name: &str, script: &str) -> Result<Command> {
    let mut command = Command::new(node()?);
    command.arg(npm_packages(name)?.join(script)).current_dir(root());
    Ok(command)
}

/// As [`npm_packages`], for those that are pinned with pnpm.
pub fn pnpm_packages(name: &str) -> Result<PathBuf> {
    let folder = from_manifest(name, |folder| {
        let mut pnpm = Command::new(npm_command("pnpm", "pnpm")?);
        pnpm.args(["install", "--frozen-lockfile", "--ignore-scripts"]);
        pnpm.env("PATH", search_path()?).current_dir(folder).read().map(drop)
    })?;
    Ok(folder.join("node_modules"))
}

/// The `serena` program of that release.
pub fn serena(version: &str) -> Result<PathBuf> {
    let programs = python_packages(&format!("serena-{version}"), &[&format!("serena-agent=={version}")])?;
    Ok(programs.join(format!("serena{EXE_SUFFIX}")))
}

/// The folder of programs of a virtual environment that holds these packages.
pub fn python_packages(name: &str, requirements: &[&str]) -> Result<PathBuf> {
    let (python, programs) = if cfg!(windows) { ("python", "Scripts") } else { ("python3", "bin") };
    let folder = once(name, &requirements.join(" "), |folder| {
        let python = interpreter(python, |version| version >= (3, 11), "python=3.11", "Python 3.11 or later")?;
        Command::new(python).args(["-m", "venv"]).arg(folder).run()?;
        // pip compiles the packages. Where Python may write no bytecode, every start of Serena would do that again.
        let install = ["install", "--quiet", "--disable-pip-version-check"];
        Command::new(folder.join(programs).join("pip")).args(install).args(requirements).run()
    })?;
    Ok(folder.join(programs))
}

/// The folder of `embed.gguf` and `rerank.gguf`: small models on which the real QMD embeds and reranks.
pub fn qmd_models() -> Result<PathBuf> {
    from_manifest("models", |folder| {
        let bin = python_packages("model-converter", &["gguf", "huggingface_hub", "numpy", "safetensors"])?;
        let mut convert = Command::new(bin.join("python"));
        convert.arg(folder.join("standin_models.py")).arg(folder).env("HF_HOME", folder.join("downloads")).run()?;
        Ok(fs::remove_dir_all(folder.join("downloads"))?)
    })
}

/// The browser for the palette's tests: `CHROMIUM`, or Chromium on `PATH`.
pub fn chromium() -> Result<PathBuf> {
    let names = env::var_os("CHROMIUM").into_iter().chain(["chromium", "chromium-browser"].map(OsString::from));
    names.filter_map(|name| which::which(name).ok()).next().context(
        "Chromium is missing: install it with a CJK font (`apt-get install chromium fonts-noto-cjk`), or set CHROMIUM",
    )
}

fn from_manifest(name: &str, install: impl FnOnce(&Path) -> Result<()>) -> Result<PathBuf> {
    let (manifest, checksum) = manifest(name)?;
    once(name, &checksum, |folder| {
        copy_tree(&manifest, folder)?;
        install(folder)
    })
}

/// The folder `xtask/tools/<name>/`, and a checksum of its files.
pub(crate) fn manifest(name: &str) -> Result<(PathBuf, String)> {
    let folder = root().join("xtask/tools").join(name);
    let contents = files_below(&folder)?.iter().map(fs::read).collect::<Result<Vec<_>, _>>()?;
    Ok((folder, sha256(&contents.concat())))
}

/// The program on `PATH` if its version will do, or else conda-forge's.
fn interpreter(name: &str, supported: fn((u32, u32)) -> bool, package: &str, wanted: &str) -> Result<PathBuf> {
    if let Some(program) = which::which(name).ok().filter(|program| version(program).is_some_and(supported)) {
        return Ok(program);
    }
    let why = format!("`{name}` on PATH is missing or too old. Install {wanted}, or micromamba to fetch it");
    let programs = if cfg!(windows) { "" } else { "bin" };
    Ok(from_conda(name, &[package], &why)?.join(programs).join(format!("{name}{EXE_SUFFIX}")))
}

/// The prefix that holds these packages of conda-forge. `why` says what needs them, should micromamba be missing.
fn from_conda(name: &str, packages: &[&str], why: &str) -> Result<PathBuf> {
    once(name, &packages.join(" "), |folder| conda_create(folder, why)?.args(packages).run())
}

/// The command that makes a prefix of conda-forge's packages, but for their names.
pub(crate) fn conda_create(folder: &Path, why: &str) -> Result<Command> {
    let Ok(micromamba) = which::which("micromamba") else { bail!("micromamba is missing: {why}") };
    let mut command = Command::new(micromamba);
    command.args(["create", "--yes", "--quiet", "--override-channels", "--channel", "conda-forge", "--prefix"]);
    command.arg(folder);
    Ok(command)
}

fn version(program: &Path) -> Option<(u32, u32)> {
    let printed = Command::new(program).arg("--version").read().ok()?;
    let mut numbers = printed.split(|c: char| !c.is_ascii_digit()).filter_map(|digits| digits.parse().ok());
    Some((numbers.next()?, numbers.next()?))
}

fn with_node(first: &[PathBuf]) -> Result<OsString> {
    let node = node()?.parent().context("a program has a folder")?.to_owned();
    let inherited = env::var_os("PATH").unwrap_or_default();
    Ok(env::join_paths(first.iter().cloned().chain(iter::once(node)).chain(env::split_paths(&inherited)))?)
}
