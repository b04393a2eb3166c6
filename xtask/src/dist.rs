//! Builds a plugin's `lib/` and `bin/`, and packs its bundle.

use std::collections::BTreeMap;
use std::env::consts::{ARCH, EXE_SUFFIX, OS};
use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use anyhow::{Context, Result, ensure};
use flate2::Compression;
use serde_json::Value;

use crate::archive::{sha256, tarball};
use crate::tools;
use crate::workspace::{Run, cargo, copy_tree, files_below, plugins, root};

/// Where a bundle's engines come from.
#[derive(Clone, Copy)]
pub enum Engines<'a> {
    /// Built here, optimised.
    Release,
    /// Built here, quickly.
    Debug,
    /// Built elsewhere, and laid out as `<platform>/dsh-<plugin>`. This machine's platform has to be among them.
    Prebuilt(&'a Path),
}

/// This machine as Node names it, which is how the adapter finds its engine.
pub fn platform() -> String {
    let os = [("macos", "darwin"), ("windows", "win32")].iter().find(|(rust, _)| *rust == OS).map_or(OS, |os| os.1);
    let arch = [("x86_64", "x64"), ("aarch64", "arm64")].iter().find(|(rust, _)| *rust == ARCH).map_or(ARCH, |a| a.1);
    format!("{os}-{arch}")
}

/// Writes `dsh-<plugin>-<version>.tgz`, its checksum and `INSTALL.md` into `out`, and returns the bundle's path.
pub fn pack(plugin: &str, engines: Engines, out: &Path) -> Result<PathBuf> {
    let known = plugins()?;
    ensure!(known.iter().any(|name| name == plugin), "no plugin is called {plugin}; there are {}", known.join(", "));
    let _lock = tools::lock(&format!("dist-{plugin}"))?;
    let folder = root().join("crates").join(plugin);
    let engine = place_engines(plugin, engines, &folder.join("bin"))?;
    let manifest = Command::new(engine).arg("manifest").read()?;
    bundle_scripts(&folder, manifest.trim())?;

    let mut package = package_json(plugin)?;
    let version = serde_json::from_str::<Value>(&manifest)?["version"].take();
    ensure!(package["version"] == version, "{plugin}: package.json and Cargo.toml give different versions");
    // `prepare` serves installs from git; a bundle runs no script.
    package.as_object_mut().context("package.json holds an object")?.shift_remove("scripts");
    let compression = if matches!(engines, Engines::Debug) { Compression::fast() } else { Compression::default() };
    let bytes = tarball(&contents(&folder, &package)?, compression)?;

    let name = bundle_name(plugin)?;
    fs::create_dir_all(out)?;
    // Another test may be installing the last bundle just now.
    let unfinished = out.join(format!("{name}.part"));
    fs::write(&unfinished, &bytes)?;
    fs::rename(unfinished, out.join(&name))?;
    fs::write(out.join(format!("{name}.sha256")), format!("{}  {name}\n", sha256(&bytes)))?;
    fs::copy(root().join("docs/install.md"), out.join("INSTALL.md"))?;
    Ok(out.join(name))
}

/// The file name of a plugin's bundle.
pub fn bundle_name(plugin: &str) -> Result<String> {
    Ok(format!("dsh-{plugin}-{}.tgz", package_json(plugin)?["version"].as_str().context("a version is text")?))
}

fn package_json(plugin: &str) -> Result<Value> {
    Ok(serde_json::from_slice(&fs::read(root().join("crates").join(plugin).join("package.json"))?)?)
}

/// Fills `bin` afresh, and returns the engine that runs on this machine.
fn place_engines(plugin: &str, engines: Engines, bin: &Path) -> Result<PathBuf> {
    let native = bin.join(platform()).join(format!("dsh-{plugin}{EXE_SUFFIX}"));
    if bin.exists() {
        fs::remove_dir_all(bin)?;
    }
    fs::create_dir_all(bin.join(platform()))?;
    match engines {
        Engines::Prebuilt(folder) => copy_tree(folder, bin)?,
        Engines::Release => drop(fs::copy(compile(plugin, "release")?, &native)?),
        Engines::Debug => drop(fs::copy(compile(plugin, "dev")?, &native)?),
    }
    ensure!(native.exists(), "the engines include no {}/dsh-{plugin}, which packing has to run", platform());
    Ok(native)
}

/// One package at a time: features would unify across several, and a bundle would depend on its company.
fn compile(plugin: &str, profile: &str) -> Result<PathBuf> {
    let name = format!("dsh-{plugin}");
    let build =
        ["build", "--message-format=json-render-diagnostics", "--profile", profile, "-p", &name, "--bin", &name];
    let messages = cargo().args(build).stderr(Stdio::inherit()).read()?;
    let program = |line| Some(PathBuf::from(serde_json::from_str::<Value>(line).ok()?["executable"].as_str()?));
    messages.lines().rev().find_map(program).context("cargo reported no program")
}

fn bundle_scripts(folder: &Path, manifest: &str) -> Result<()> {
    let lib = folder.join("lib");
    let esbuild = |entry: &Path, out: &str, options: &[&str]| -> Result<()> {
        tools::npm_program("bundler", "esbuild/bin/esbuild")?
            .arg(entry)
            .args(["--bundle", "--target=es2022", "--charset=utf8", "--log-level=warning"])
            .args(options)
            .arg(format!("--outfile={}", lib.join(out).display()))
            .run()
    };
    let adapter = root().join("crates/dsh-core/adapter");
    let for_node = ["--platform=node", "--format=esm", "--packages=external", &format!("--define:MANIFEST={manifest}")];
    esbuild(&adapter.join("index.ts"), "index.js", &for_node)?;
    esbuild(&adapter.join("cli.ts"), "cli.js", &for_node)?;
    if folder.join("palette").exists() {
        crate::palette::bundle(folder)?;
    }
    Ok(())
}

/// The files that `package.json` lists, so that npm packs the same ones for an install from git.
fn contents(folder: &Path, package: &Value) -> Result<BTreeMap<String, Vec<u8>>> {
    let mut files = BTreeMap::from([("package.json".to_owned(), format!("{package:#}\n").into_bytes())]);
    for listed in package["files"].as_array().context("package.json lists no files")? {
        for file in files_below(&folder.join(listed.as_str().context("a file name is text")?))? {
            let name = file.strip_prefix(folder)?.to_string_lossy().replace('\\', "/");
            files.insert(name, fs::read(&file).with_context(|| format!("cannot read {}", file.display()))?);
        }
    }
    Ok(files)
}
