//! Installs the programs that the chores need under `target/tools/`, each once and only when it is asked for.

use std::ffi::OsString;
use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, iter};

use anyhow::{Context, Result, bail};

use crate::archive::sha256;
use crate::workspace::{Run, copy_tree, files_below, root, target};

/// The release of Serena that the demo and most tests use.
pub const SERENA: &str = "2.1.0";

/// Installs the host, Serena and QMD.
pub fn for_demo() -> Result<()> {
    for packages in ["pyright", "qmd"] {
        npm_packages(packages)?;
    }
    host().and_then(|_| serena(SERENA)).and_then(|_| qmd_models()).map(drop)
}

/// A Node that can run the host.
pub fn node() -> Result<PathBuf> {
    let supported = |(major, minor)| major >= 24 || (major == 22 && minor >= 19);
    interpreter("node", supported, "nodejs=24", "Node 22.19 or later (not 23), from https://nodejs.org")
}

/// `PATH` with our Node and pnpm first.
pub fn search_path() -> Result<OsString> {
    with_node(&[npm_packages("pnpm")?.join(".bin")])
}

/// The `node_modules` that holds the packages pinned in `xtask/tools/<name>/`.
pub fn npm_packages(name: &str) -> Result<PathBuf> {
    let folder = from_manifest(name, |folder| {
        let path = with_node(&[])?;
        let npm = which::which_in("npm", Some(&path), folder).context("npm is missing; it comes with Node")?;
        // pnpm's script puts its native program in place. The others work without theirs.
        let scripts = format!("--ignore-scripts={}", name != "pnpm");
        Command::new(npm).args(["ci", &scripts]).env("PATH", path).current_dir(folder).run()
    })?;
    Ok(folder.join("node_modules"))
}

/// Node running a script of the packages in `xtask/tools/<name>/`, such as `("bundler", "esbuild/bin/esbuild")`.
pub fn npm_program(name: &str, script: &str) -> Result<Command> {
    let mut command = Command::new(node()?);
    command.arg(npm_packages(name)?.join(script)).current_dir(root());
    Ok(command)
}

/// The `dsh` program of the pinned host.
pub fn host() -> Result<PathBuf> {
    let folder = from_manifest("host", |folder| {
        let pnpm = npm_packages("pnpm")?.join(".bin/pnpm");
        Command::new(pnpm).args(["install", "--frozen-lockfile"]).env("PATH", search_path()?).current_dir(folder).run()
    })?;
    Ok(folder.join("node_modules/.bin/dsh"))
}

/// The `serena` program of that release.
pub fn serena(version: &str) -> Result<PathBuf> {
    Ok(python_packages(&format!("serena-{version}"), &[&format!("serena-agent=={version}")])?.join("serena"))
}

/// The `bin` folder of a virtual environment that holds these packages.
pub fn python_packages(name: &str, requirements: &[&str]) -> Result<PathBuf> {
    let folder = once(name, &requirements.join(" "), |folder| {
        let python = interpreter("python3", |version| version >= (3, 11), "python=3.11", "Python 3.11 or later")?;
        Command::new(python).args(["-m", "venv"]).arg(folder).run()?;
        let install = ["install", "--quiet", "--disable-pip-version-check"];
        Command::new(folder.join("bin/pip")).args(install).args(requirements).run()
    })?;
    Ok(folder.join("bin"))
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

/// Fills `target/tools/<name>/` unless it was last filled from the same `inputs`. Safe across processes.
pub fn once(name: &str, inputs: &str, install: impl FnOnce(&Path) -> Result<()>) -> Result<PathBuf> {
    let folder = target("tools").join(name);
    let _lock = lock(name)?;
    let stamp = folder.join(".installed");
    if fs::read_to_string(&stamp).is_ok_and(|installed| installed == inputs) {
        return Ok(folder);
    }
    eprintln!("Installing {name} in {} (once)", folder.display());
    if folder.exists() {
        fs::remove_dir_all(&folder)?;
    }
    install(&folder).with_context(|| format!("cannot install {name}"))?;
    fs::write(stamp, inputs)?;
    Ok(folder)
}

/// Waits for the lock of that name, and holds it until the file is dropped.
pub(crate) fn lock(name: &str) -> Result<File> {
    fs::create_dir_all(target("locks"))?;
    let file = File::create(target("locks").join(name))?;
    file.lock()?;
    Ok(file)
}

fn from_manifest(name: &str, install: impl FnOnce(&Path) -> Result<()>) -> Result<PathBuf> {
    let manifest = root().join("xtask/tools").join(name);
    let contents = files_below(&manifest)?.iter().map(fs::read).collect::<Result<Vec<_>, _>>()?;
    once(name, &sha256(&contents.concat()), |folder| {
        copy_tree(&manifest, folder)?;
        install(folder)
    })
}

/// The program on `PATH` if its version will do, or else conda-forge's.
fn interpreter(name: &str, supported: fn((u32, u32)) -> bool, package: &str, wanted: &str) -> Result<PathBuf> {
    if let Some(program) = which::which(name).ok().filter(|program| version(program).is_some_and(supported)) {
        return Ok(program);
    }
    let folder = once(name, package, |folder| {
        let Ok(micromamba) = which::which("micromamba") else {
            bail!("`{name}` on PATH is missing or too old. Install {wanted}; or install micromamba, which can fetch it")
        };
        let create = ["create", "--yes", "--quiet", "--override-channels", "--channel", "conda-forge", "--prefix"];
        Command::new(micromamba).args(create).arg(folder).arg(package).run()
    })?;
    Ok(folder.join("bin").join(name))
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
