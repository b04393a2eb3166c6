//! Builds a plugin's `lib/` and `bin/`, and packs its bundle.

use std::collections::BTreeMap;
use std::env::consts::{ARCH, EXE_SUFFIX, OS};
use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use anyhow::{Context, Result, ensure};
use flate2::Compression;
use serde_json::{Value, json};

use crate::archive::{sha256, tarball};
use crate::links::{self, Origin};
use crate::tools;
use crate::workspace::{Run, cargo, copy_tree, files_below, plugins, root};

/// How engines are compiled.
#[derive(Clone, Copy, PartialEq)]
pub enum Build {
    /// Quickly, for the demo and the tests.
    Debug,
    /// Optimised, for `cargo xtask dist`.
    Release,
    /// With link-time optimisation too, as a published bundle is. For the benchmarks.
    Lto,
}

impl Build {
    /// Cargo's name for it.
    pub fn profile(self) -> &'static str {
        match self {
            Self::Debug => "dev",
            Self::Release => "local",
            Self::Lto => "lto",
        }
    }
}

/// Where a bundle's engines come from.
#[derive(Clone, Copy)]
pub enum Engines<'a> {
    /// This one program, which was compiled here.
    Compiled(&'a Path, Build),
    /// A folder laid out as `<platform>/dsh-<plugin>`. This machine's platform has to be among them.
    Prebuilt(&'a Path),
}

/// This machine as Node names it, which is how the adapter finds its engine.
pub fn platform() -> String {
    let os = match OS {
        "macos" => "darwin",
        "windows" => "win32",
        other => other,
    };
    let arch = match ARCH {
        "x86_64" => "x64",
        "aarch64" => "arm64",
        other => other,
    };
    format!("{os}-{arch}")
}

/// Compiles these plugins and packs them into `out`. Returns the bundles' paths.
pub fn build(chosen: &[String], build: Build, out: &Path) -> Result<Vec<PathBuf>> {
    chosen.iter().try_for_each(|plugin| check_name(plugin))?;
    let engines = tools::together(|| tools::npm_packages("bundler"), || compile(chosen, build))?;
    chosen.iter().zip(&engines).map(|(plugin, engine)| pack(plugin, Engines::Compiled(engine, build), out)).collect()
}

/// Writes `dsh-<plugin>-<version>.tgz`, its checksum and `INSTALL.md` into `out`, and returns the bundle's path.
pub fn pack(plugin: &str, engines: Engines, out: &Path) -> Result<PathBuf> {
    pack_from(None, plugin, engines, out)
}

/// As [`pack`]. With an `origin`, the bundle names its repository and links to it.
pub fn pack_from(origin: Option<Origin>, plugin: &str, engines: Engines, out: &Path) -> Result<PathBuf> {
    check_name(plugin)?;
    let _lock = tools::lock(&format!("dist-{plugin}"))?;
    let source = root().join("crates").join(plugin);
    // A person may have linked the source folder into their own host, so only `dist` changes what is built there.
    let is_for_use = matches!(engines, Engines::Compiled(_, Build::Release));
    let scratch = tempfile::tempdir()?;
    let built = if is_for_use { &source } else { scratch.path() };

    let engine = place_engines(plugin, engines, &built.join("bin"))?;
    let manifest = Command::new(engine).arg("manifest").read()?;
    bundle_scripts(&source, &built.join("lib"), manifest.trim())?;

    let mut package = package_json(plugin)?;
    let version = serde_json::from_str::<Value>(&manifest)?["version"].take();
    ensure!(package["version"] == version, "{plugin}: package.json and Cargo.toml give different versions");
    // `prepare` serves installs from git; a bundle runs no script.
    package.as_object_mut().context("package.json holds an object")?.shift_remove("scripts");
    let folder = format!("crates/{plugin}");
    if let Some(Origin { repository, .. }) = origin {
        package["repository"] = json!({"type": "git", "url": format!("git+{repository}.git"), "directory": folder});
    }
    let mut files = contents(&source, built, &package)?;
    let shipped: Vec<_> = files.keys().cloned().collect();
    for (_, page) in files.iter_mut().filter(|(name, _)| name.ends_with(".md")) {
        *page = links::mended(str::from_utf8(page)?, &folder, &shipped, origin).into_bytes();
    }
    let is_debug = matches!(engines, Engines::Compiled(_, Build::Debug));
    let compression = if is_debug { Compression::none() } else { Compression::default() };
    let bundle = save_with_checksum(&tarball(&files, compression)?, out, &bundle_name(plugin)?)?;

    let guide = fs::read_to_string(root().join("docs/install.md"))?;
    fs::write(out.join("INSTALL.md"), links::mended(&guide, "docs", &[], origin))?;
    Ok(bundle)
}

/// Writes `name` and `name.sha256` into `out`, and returns the path of the first.
pub(crate) fn save_with_checksum(bytes: &[u8], out: &Path, name: &str) -> Result<PathBuf> {
    fs::create_dir_all(out)?;
    // Another test may be installing the last bundle just now.
    let unfinished = out.join(format!("{name}.part"));
    fs::write(&unfinished, bytes)?;
    fs::rename(unfinished, out.join(name))?;
    fs::write(out.join(format!("{name}.sha256")), format!("{}  {name}\n", sha256(bytes)))?;
    Ok(out.join(name))
}

pub(crate) fn check_name(plugin: &str) -> Result<()> {
    let known = plugins()?;
    ensure!(known.iter().any(|name| name == plugin), "no plugin is called {plugin}; there are {}", known.join(", "));
    Ok(())
}

/// The file name of a plugin's bundle.
pub fn bundle_name(plugin: &str) -> Result<String> {
    Ok(format!("dsh-{plugin}-{}.tgz", version(plugin)?))
}

/// A plugin's version in the checkout.
pub fn version(plugin: &str) -> Result<String> {
    Ok(package_json(plugin)?["version"].as_str().context("a version is text")?.to_owned())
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
        Engines::Compiled(program, _) => drop(fs::copy(program, &native)?),
    }
    ensure!(native.exists(), "the engines include no {}/dsh-{plugin}, which packing has to run", platform());
    Ok(native)
}

/// All in one call of cargo, so that what they share is compiled once. Returns their programs, in order.
fn compile(chosen: &[String], build: Build) -> Result<Vec<PathBuf>> {
    let mut command = cargo();
    command.args(["build", "--message-format=json-render-diagnostics", "--profile", build.profile()]);
    if build == Build::Debug {
        // An example brings in the features of the dev-dependencies, so `cargo test --workspace` reuses this build.
        command.args(["--workspace", "--example", "todo_watch"]);
    } else {
        command.args(chosen.iter().map(|plugin| format!("--package=dsh-{plugin}")));
    }
    command.args(chosen.iter().map(|plugin| format!("--bin=dsh-{plugin}")));
    let printed = command.stderr(Stdio::inherit()).read()?;
    let messages: Vec<Value> = printed.lines().map(serde_json::from_str).collect::<Result<_, _>>()?;
    let program = |plugin: &String| {
        let mut its_own = messages.iter().filter(|message| message["target"]["name"] == format!("dsh-{plugin}"));
        let path = its_own.find_map(|message| message["executable"].as_str());
        path.map(PathBuf::from).with_context(|| format!("cargo reported no program for {plugin}"))
    };
    chosen.iter().map(program).collect()
}

fn bundle_scripts(source: &Path, lib: &Path, manifest: &str) -> Result<()> {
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
    crate::client::bundle(source, lib, manifest)
}

/// The files that `package.json` lists, so that npm packs the same ones for an install from git.
fn contents(source: &Path, built: &Path, package: &Value) -> Result<BTreeMap<String, Vec<u8>>> {
    let mut files = BTreeMap::from([("package.json".to_owned(), format!("{package:#}\n").into_bytes())]);
    for listed in package["files"].as_array().context("package.json lists no files")? {
        let listed = listed.as_str().context("a file name is text")?;
        let folder = if matches!(listed, "bin" | "lib") { built } else { source };
        for file in files_below(&folder.join(listed))? {
            let name = file.strip_prefix(folder)?.to_string_lossy().replace('\\', "/");
            files.insert(name, fs::read(&file).with_context(|| format!("cannot read {}", file.display()))?);
        }
    }
    Ok(files)
}
