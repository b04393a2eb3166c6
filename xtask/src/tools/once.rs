//! Folders under `target/` that are filled once, and again when what they are made from changes.

use std::env;
use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::time::Instant;

use anyhow::{Context, Result, ensure};

use crate::workspace::target;

/// Fills `target/tools/<name>/` unless it was last filled from the same `inputs`. Safe across processes.
///
/// If `XTASK_TOOLS` names a folder of tools that are installed already, the tool is taken from there.
pub fn once(name: &str, inputs: &str, install: impl FnOnce(&Path) -> Result<()>) -> Result<PathBuf> {
    let Some(installed) = env::var_os("XTASK_TOOLS") else { return once_in("tools", name, inputs, install) };
    let folder = Path::new(&installed).join(name);
    ensure!(folder.exists(), "XTASK_TOOLS has no {name}");
    Ok(folder)
}

/// As [`once`], under `target/prepared/`: for what is made from this checkout's own bundles.
pub fn prepared(name: &str, inputs: &str, make: impl FnOnce(&Path) -> Result<()>) -> Result<PathBuf> {
    once_in("prepared", name, inputs, make)
}

/// As [`once`], under another folder of `target/`.
pub(crate) fn once_in(
    parent: &str,
    name: &str,
    inputs: &str,
    install: impl FnOnce(&Path) -> Result<()>,
) -> Result<PathBuf> {
    let folder = target(parent).join(name);
    let _lock = lock(name)?;
    let stamp = folder.join(".installed");
    if fs::read_to_string(&stamp).is_ok_and(|installed| installed == inputs) {
        return Ok(folder);
    }
    let started = Instant::now();
    eprintln!("{:>12} {name}", "Preparing");
    if folder.exists() {
        fs::remove_dir_all(&folder)?;
    }
    install(&folder).with_context(|| format!("cannot install {name}"))?;
    fs::write(stamp, inputs)?;
    eprintln!("{:>12} {name} in {:.0?}", "Prepared", started.elapsed());
    Ok(folder)
}

/// Waits for the lock of that name, and holds it until the file is dropped.
pub(crate) fn lock(name: &str) -> Result<File> {
    fs::create_dir_all(target("locks"))?;
    let file = File::create(target("locks").join(name))?;
    file.lock()?;
    Ok(file)
}
