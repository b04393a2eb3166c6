//! Which of the folders that sessions ran in a caller means. This reads the file system, and runs nothing.

use std::fs;
use std::path::{Path, PathBuf};

use dsh_core::paths;

use crate::index::view::View;

/// A workspace as it was given, and every spelling that sessions have of the same folder. `all` and `none` stay.
pub fn spellings(view: &View, given: &str, base: &Path) -> Vec<String> {
    if let Some(word) = ["all", "none"].into_iter().find(|word| given.eq_ignore_ascii_case(word)) {
        return vec![word.to_owned()];
    }
    let folder = paths::real(&paths::resolve(base, paths::expand_home(given)));
    directories(view, given, |other| other == folder)
}

/// The workspaces of the project that `start` lies in: the subfolders and worktrees of its repository or, if it has
/// none, its own subfolders that have none either.
pub fn workspaces(view: &View, start: &Path) -> Vec<String> {
    let folder = paths::real(start);
    let own = repository(&folder);
    // Everything lies below these, so they are nobody's project.
    let has_subfolders = !is_home_or_root(&folder);
    directories(view, &start.to_string_lossy(), |other| match &own {
        Some(own) => repository(other).as_ref() == Some(own),
        None => other == folder || (has_subfolders && other.starts_with(&folder) && repository(other).is_none()),
    })
}

/// `first`, and each workspace whose real path passes the test.
fn directories(view: &View, first: &str, is_wanted: impl Fn(&Path) -> bool) -> Vec<String> {
    let local = view.directories.iter().flatten().filter(|cwd| Path::new(cwd).is_absolute());
    let wanted = local.filter(|cwd| is_wanted(&paths::real(Path::new(cwd)))).cloned();
    std::iter::once(first.to_owned()).chain(wanted).collect()
}

/// The git folder that all worktrees of the folder's repository share.
fn repository(folder: &Path) -> Option<PathBuf> {
    // A home folder that is a repository holds its owner's settings, not every project.
    let top = folder.ancestors().take_while(|top| !is_home_or_root(top)).find(|top| top.join(".git").exists())?;
    let git = match fs::read_to_string(top.join(".git")) {
        Ok(pointer) => top.join(pointer.strip_prefix("gitdir:")?.trim()),
        Err(_) => top.join(".git"),
    };
    let common = fs::read_to_string(git.join("commondir")).unwrap_or_default();
    Some(paths::real(&git.join(common.trim())))
}

fn is_home_or_root(folder: &Path) -> bool {
    folder.parent().is_none() || std::env::home_dir().is_some_and(|home| home == folder)
}
