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

/// The bundles that this process has packed.
static PACKED: Mutex<Vec<PathBuf>> = Mutex::new(Vec::new());

/// Builds and packs every plugin, and returns the folder of the bundles.
pub fn pack_all(build: Build) -> Result<PathBuf> {
    pack(&plugins()?, build)
}

/// Builds and packs those of the plugins that this process has not, and returns the folder of the bundles.
fn pack(plugins: &[String], build: Build) -> Result<PathBuf> {
    let folder = target("bundles").join(build.profile());
    let mut packed = PACKED.lock();
    let mut missing = Vec::new();
    for plugin in plugins {
        if !packed.contains(&folder.join(dist::bundle_name(plugin)?)) {
            missing.push(plugin.clone());
        }
    }
    if !missing.is_empty() {
        packed.extend(dist::build(&missing, build, &folder)?);
    }
    Ok(folder)
}

/// A plugin's `.tgz`: from the folder in `XTASK_BUNDLES`, or else packed now, unoptimised.
pub fn bundle(plugin: &str) -> Result<PathBuf> {
    let folder = match env::var_os("XTASK_BUNDLES") {
        Some(folder) => PathBuf::from(folder),
        None => pack(&[plugin.to_owned()], Build::Debug)?,
    };
    Ok(folder.join(dist::bundle_name(plugin)?))
}

/// The files of a plugin's [`bundle`].
pub(super) fn unpacked(plugin: &str) -> Result<PathBuf> {
    let bundle = bundle(plugin)?;
    let set = bundle.parent().and_then(|folder| folder.file_name()).unwrap_or_default().display();
    let checksum = fs::read_to_string(bundle.with_added_extension("sha256"))?;
    let folder = tools::prepared(&format!("unpacked-{set}-{plugin}"), &checksum, |folder| {
        Ok(tar::Archive::new(GzDecoder::new(File::open(&bundle)?)).unpack(folder)?)
    })?;
    Ok(folder.join("package"))
}

/// The program in a plugin's [`bundle`], for running without a host.
pub fn engine(plugin: &str) -> Result<PathBuf> {
    Ok(unpacked(plugin)?.join("bin").join(dist::platform()).join(format!("dsh-{plugin}{EXE_SUFFIX}")))
}
