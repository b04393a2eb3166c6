//! Which session, or which of the folders that sessions ran in, a caller means. This reads the file system, and runs nothing.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Result, bail};
use dsh_core::paths;
use dsh_core::text::{brief_list, one_line};

use crate::index::view::{View, bare_id, workspace_key};
use crate::search::Snapshot;
use crate::search::scope::Scope;

/// The most choices that an error lists.
const MAX_CHOICES: usize = 8;

/// The id that a caller has given whole, or by a start that no other has. An unknown one stays as it is.
pub fn full_id(view: &View, given: &str) -> Result<String> {
    let start = bare_id(given).trim_end_matches('…').to_ascii_lowercase();
    let ids = view.conversations().map(|conversation| conversation.summary.id.as_str());
    let starts_so = |id: &&str| bare_id(id).get(..start.len()).is_some_and(|own| own.eq_ignore_ascii_case(&start));
    if start.is_empty() || view.find(given).is_some() {
        return Ok(given.to_owned());
    }
    let mut ids: Vec<_> = ids.filter(starts_so).map(str::to_owned).collect();
    ids.sort();
    ids.dedup();
    if ids.len() > 1 {
        bail!("{} sessions have an id that starts with {given:?}: {}", ids.len(), brief_list(ids, MAX_CHOICES));
    }
    Ok(ids.pop().unwrap_or_else(|| given.to_owned()))
}

/// The workspaces whose path ends with the name, such as `shop` or `work/shop`.
pub fn named(snapshot: &Snapshot, name: &str) -> Vec<String> {
    let ending = format!("/{}", name.replace('\\', "/").trim_end_matches('/')).to_lowercase();
    let in_use = snapshot.workspaces(&Scope::default()).into_iter().filter_map(|workspace| workspace.cwd);
    in_use.filter(|cwd| is_name(name) && workspace_key(cwd).to_lowercase().ends_with(&ending)).collect()
}

fn is_name(given: &str) -> bool {
    !given.starts_with(['/', '\\', '.', '~']) && !given.contains(':')
}

/// Every spelling that sessions have of the workspace that was given by its path or its name. `all` and `none` stay.
pub fn spellings(snapshot: &Snapshot, given: &str, base: &Path) -> Result<Vec<String>> {
    if let Some(word) = ["all", "none"].into_iter().find(|word| given.eq_ignore_ascii_case(word)) {
        return Ok(vec![word.to_owned()]);
    }
    let folder = paths::real(&paths::resolve(base, paths::expand_home(given)));
    let by_path = directories(&snapshot.view, given, |other| other == folder);
    let is_in_use = !snapshot.workspaces(&Scope { workspaces: by_path.clone(), ..Scope::default() }).is_empty();
    if is_in_use || !is_name(given) {
        return Ok(by_path);
    }
    let choices = |folders: Vec<String>| brief_list(folders, MAX_CHOICES);
    let all = || snapshot.workspaces(&Scope::default()).into_iter().filter_map(|workspace| workspace.cwd).collect();
    match named(snapshot, given).as_slice() {
        [only] => Ok(workspaces(&snapshot.view, Path::new(only))),
        [] if folder.is_dir() => Ok(by_path),
        [] => bail!("no workspace is called {:?}. There are: {}", one_line(given, 100), choices(all())),
        several => bail!("several workspaces are called {:?}: {}", one_line(given, 100), choices(several.to_vec())),
    }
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
