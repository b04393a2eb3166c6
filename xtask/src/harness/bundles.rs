//! The bundles under test.

use std::env::consts::EXE_SUFFIX;
use std::fs::File;
use std::path::PathBuf;
use std::{env, fs};

use anyhow::Result;
use flate2::read::GzDecoder;
use parking_lot::Mutex;

use crate::dist::{self, Build};
use crate::tools;
use crate::workspace::{plugins, target};

/// Builds and packs every plugin, once in this process, and returns the folder of the bundles.
pub fn pack_all(build: Build) -> Result<PathBuf> {
    static PACKED: Mutex<Vec<Build>> = Mutex::new(Vec::new());
    let folder = target("bundles").join(build.profile());
    let mut packed = PACKED.lock();
    if !packed.contains(&build) {
        dist::build(&plugins()?, build, &folder)?;
        packed.push(build);
    }
    Ok(folder)
}

/// A plugin's `.tgz`: from the folder in `XTASK_BUNDLES`, or else packed now, unoptimised.
pub fn bundle(plugin: &str) -> Result<PathBuf> {
    let folder = match env::var_os("XTASK_BUNDLES") {
        Some(folder) => PathBuf::from(folder),
        None => pack_all(Build::Debug)?,
    };
    Ok(folder.join(dist::bundle_name(plugin)?))
}

/// Changes whenever the plugin's [`bundle`] does.
pub(super) fn checksum(plugin: &str) -> Result<String> {
    Ok(fs::read_to_string(bundle(plugin)?.with_added_extension("sha256"))?)
}

/// The program in a plugin's [`bundle`], for running without a host.
pub fn engine(plugin: &str) -> Result<PathBuf> {
    let bundle = bundle(plugin)?;
    let name =
        format!("unpacked-{}", bundle.parent().and_then(|folder| folder.file_name()).unwrap_or_default().display());
    let folder = tools::prepared(&format!("{name}-{plugin}"), &checksum(plugin)?, |folder| {
        Ok(tar::Archive::new(GzDecoder::new(File::open(&bundle)?)).unpack(folder)?)
    })?;
    Ok(folder.join("package/bin").join(dist::platform()).join(format!("dsh-{plugin}{EXE_SUFFIX}")))
}
