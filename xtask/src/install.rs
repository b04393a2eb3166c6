//! The two ways from bundles to working plugins: `install` in a checkout, and the installer of a release.
//!
//! Both hand a list of bundles to an engine's `install-bundles` command, which does the work.

use std::collections::BTreeMap;
use std::env::consts::EXE_SUFFIX;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result, ensure};
use flate2::Compression;
use serde_json::{Value, json};

use crate::archive::{sha256, tarball};
use crate::dist::{self, Build};
use crate::tools;
use crate::workspace::{Run, root};

/// The installer's file. It has no version, so that one address leads to the latest.
pub const INSTALLER: &str = "dsh-plugins.tgz";

/// The one plugin whose `setup` needs something from the person.
const TAKES_NOTES: &str = "qmd-autosearch";
const LIST: &str = "bundles.json";

/// Builds the plugins, adds them to the profile, and sets each one up.
pub fn run(plugins: &[String], profile: &str, notes: &[PathBuf]) -> Result<()> {
    // Before the minutes of compiling.
    which::which("dsh").context("`dsh` is not on PATH; install DeepSeek Harness first")?;
    which::which("pnpm").context("`pnpm` is not on PATH, and `dsh plugin` needs it: npm install --global pnpm")?;

    let out = root().join("dist");
    let bundles: Vec<_> = plugins.iter().cloned().zip(dist::build(plugins, Build::Release, &out)?).collect();
    fs::write(out.join(LIST), list(&bundles)?)?;

    let any = plugins.first().context("there is no plugin")?;
    let bin = root().join("crates").join(any).join("bin").join(dist::platform());
    let mut engine = Command::new(bin.join(format!("dsh-{any}{EXE_SUFFIX}")));
    engine.args(["install-bundles", "--profile", profile, "--platform", &dist::platform()]);
    engine.arg("--list").arg(out.join(LIST));
    for folder in notes {
        engine.arg("--notes").arg(folder);
    }
    ensure!(engine.status()?.success(), "not every plugin was installed");
    Ok(())
}

/// Writes a package for `pnpm dlx` into `out`. It holds these plugins' bundles, and the first one's engine installs them.
pub fn pack_installer(bundles: &[(String, PathBuf)], version: &str, out: &Path) -> Result<PathBuf> {
    let script = tools::npm_program("bundler", "esbuild/bin/esbuild")?
        .arg(root().join("crates/dsh-core/adapter/installer.ts"))
        .args(["--target=node18", "--log-level=warning"])
        .read()?;
    let package = json!({
        "name": "dsh-plugins",
        "version": version,
        "description": "Adds the bundles in this package to a profile of DeepSeek Harness, and sets them up.",
        "private": true,
        "license": "MIT",
        "type": "module",
        "bin": "./installer.js",
    });
    let mut files = BTreeMap::from([
        ("package.json".to_owned(), format!("{package:#}\n").into_bytes()),
        ("installer.js".to_owned(), script.into_bytes()),
        ("LICENSE".to_owned(), fs::read(root().join("LICENSE"))?),
        (LIST.to_owned(), list(bundles)?.into_bytes()),
    ]);
    for (_, bundle) in bundles {
        files.insert(file_name(bundle)?.to_owned(), fs::read(bundle)?);
    }
    // The bundles are compressed already.
    dist::save_with_checksum(&tarball(&files, Compression::none())?, out, INSTALLER)
}

/// Fails unless each bundle matches the `.sha256` beside it.
fn list(bundles: &[(String, PathBuf)]) -> Result<String> {
    let entry = |(plugin, bundle): &(String, PathBuf)| {
        let (file, digest) = (file_name(bundle)?, sha256(&fs::read(bundle)?));
        let published = fs::read_to_string(bundle.with_added_extension("sha256"))?;
        ensure!(published.starts_with(&digest), "{file} does not match its checksum");
        Ok(json!({"plugin": plugin, "file": file, "sha256": digest, "takesNotes": plugin == TAKES_NOTES}))
    };
    Ok(format!("{:#}\n", bundles.iter().map(entry).collect::<Result<Value>>()?))
}

fn file_name(bundle: &Path) -> Result<&str> {
    bundle.file_name().and_then(|name| name.to_str()).context("a bundle has a name")
}
