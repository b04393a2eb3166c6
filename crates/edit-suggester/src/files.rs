//! A repository's files on disk.

use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use anyhow::{Context, Result};
pub use dsh_core::disk::files::{Stamp, git_root, is_excluded, is_within, join, modified, read, relative, walk};
use dsh_core::paths;
use regex::Regex;

use crate::{infer, secrets};

pub fn current_folder() -> Result<PathBuf> {
    Ok(paths::real(&std::env::current_dir().context("cannot tell the current folder")?))
}

/// Where evidence about a folder's files is looked for: its git repository, else the folder of the nearest
/// repository pack, else the agent's own. A home folder is never searched.
pub fn evidence_root<'a>(folder: &'a Path, cwd: &'a Path) -> Option<&'a Path> {
    let home = paths::real(&paths::expand_home("~"));
    let is_usable = |root: &&Path| folder.starts_with(root) && !home.starts_with(root) && root.parent().is_some();
    let has_pack =
        |root: &&Path| ["yml", "yaml", "json"].iter().any(|end| root.join(format!(".dsh/pack.{end}")).is_file());
    let of_pack = || folder.ancestors().filter(is_usable).find(has_pack);
    git_root(folder).filter(is_usable).or_else(of_pack).or(Some(cwd).filter(is_usable))
}

/// `None` for a file that is missing, binary, too large or unreadable.
pub fn text(root: &Path, path: &str) -> Option<String> {
    decode(path, &read(root, path)?.1)
}

/// The one way from a file's bytes to its text, which is UTF-8 or has a BOM. A file of secrets loses its values here.
pub fn decode(path: &str, bytes: &[u8]) -> Option<String> {
    let (text, ..) = encoding_rs::UTF_8.decode(bytes);
    (!text.contains('\0')).then(|| without_escapes(path, secrets::without_values(path, text.into_owned())))
}

/// A man page writes `--max-wait` as `\fB\-\-max\-wait\fR`, and Markdown may write `max\_wait`.
fn without_escapes(path: &str, text: String) -> String {
    static ESCAPE: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r"\\(?:([-_])|f[BIRP]|f\[[A-Z]*\]|f\([A-Z]{2}|[&%])").expect("it is fixed"));
    if text.contains('\\') && infer::is_doc(path) { ESCAPE.replace_all(&text, "$1").into_owned() } else { text }
}

/// The folder and the name of a path with `/`.
pub fn split(path: &str) -> (&str, &str) {
    path.rsplit_once('/').unwrap_or(("", path))
}

/// Where a written path leads from a folder of the repository. `None` if it leads out of the repository.
pub fn resolve(folder: &str, written: &str) -> Option<String> {
    let mut parts = Vec::new();
    for part in folder.split('/').chain(written.split('/')) {
        match part {
            "" | "." => {}
            ".." => _ = parts.pop()?,
            name => parts.push(name),
        }
    }
    Some(parts.join("/"))
}
