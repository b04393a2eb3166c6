//! npm tarballs that depend on nothing but the names and contents of their files.

use std::collections::BTreeMap;

use anyhow::Result;
use flate2::Compression;
use flate2::write::GzEncoder;
use sha2::{Digest, Sha256};

/// The date that npm gives every packed file.
const MODIFIED: u64 = 499_162_500;

/// Packs files, named by their path within the package. The engines and the command are executable.
pub fn tarball(files: &BTreeMap<String, Vec<u8>>, compression: Compression) -> Result<Vec<u8>> {
    let mut archive = tar::Builder::new(GzEncoder::new(Vec::new(), compression));
    for (name, contents) in files {
        let mut header = tar::Header::new_ustar();
        header.set_size(contents.len() as u64);
        header.set_mode(if name.starts_with("bin/") || name == "lib/cli.js" { 0o755 } else { 0o644 });
        header.set_mtime(MODIFIED);
        header.set_uid(0);
        header.set_gid(0);
        archive.append_data(&mut header, format!("package/{name}"), contents.as_slice())?;
    }
    Ok(archive.into_inner()?.finish()?)
}

/// The digest as `sha256sum` prints it.
pub fn sha256(bytes: &[u8]) -> String {
    Sha256::digest(bytes).iter().map(|byte| format!("{byte:02x}")).collect()
}
