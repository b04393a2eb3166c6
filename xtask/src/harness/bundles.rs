//! The bundles under test.

use std::collections::BTreeMap;
use std::env;
use std::env::consts::EXE_SUFFIX;
use std::fs::File;
use std::path::PathBuf;
use std::sync::{Mutex, PoisonError};

use anyhow::{Context, Result};
use flate2::read::GzDecoder;

use crate::archive::sha256;
use crate::dist::{self, Engines};
use crate::tools;
use crate::workspace::target;

/// A plugin's `.tgz`: from the folder in `XTASK_BUNDLES`, or else packed now, unoptimised if `XTASK_DEBUG` is set.
pub fn bundle(plugin: &str) -> Result<PathBuf> {
    static PACKED: Mutex<BTreeMap<String, PathBuf>> = Mutex::new(BTreeMap::new());
    if let Some(folder) = env::var_os("XTASK_BUNDLES") {
        return Ok(PathBuf::from(folder).join(dist::bundle_name(plugin)?));
    }
    let mut packed = PACKED.lock().unwrap_or_else(PoisonError::into_inner);
    if !packed.contains_key(plugin) {
        let is_debug = env::var_os("XTASK_DEBUG").is_some();
        let (engines, folder) = if is_debug { (Engines::Debug, "debug") } else { (Engines::Release, "release") };
        packed.insert(plugin.to_owned(), dist::pack(plugin, engines, &target("bundles").join(folder))?);
    }
    packed.get(plugin).cloned().context("it was just packed")
}

/// The program in a plugin's [`bundle`], for running without a host.
pub fn engine(plugin: &str) -> Result<PathBuf> {
    let bundle = bundle(plugin)?;
    let name =
        format!("unpacked-{}", bundle.parent().and_then(|folder| folder.file_name()).unwrap_or_default().display());
    let folder = tools::once(&format!("{name}-{plugin}"), &sha256(&std::fs::read(&bundle)?), |folder| {
        Ok(tar::Archive::new(GzDecoder::new(File::open(&bundle)?)).unpack(folder)?)
    })?;
    Ok(folder.join("package/bin").join(dist::platform()).join(format!("dsh-{plugin}{EXE_SUFFIX}")))
}
