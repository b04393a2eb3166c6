//! Which lock file a manifest belongs to.

use globset::GlobBuilder;
use serde_json::Value;

use super::search::Search;
use super::syntax::keys::setting;
use crate::files;

/// The one beside it, or one further up if that is of a workspace which has this package as a member.
pub fn lock_of<'a>(manifest: &str, search: &Search<'a>) -> Option<&'a str> {
    let lock = search.paths.lock_of(manifest)?;
    let (folder, name) = files::split(manifest);
    let root = files::split(lock).0;
    let is_member = || match name {
        "package.json" => is_in_workspace(folder[root.len()..].trim_start_matches('/'), root, search),
        "Cargo.toml" | "pyproject.toml" => has_entry(lock, manifest, search),
        _ => false,
    };
    (folder == root || is_member()).then_some(lock)
}

fn is_in_workspace(folder: &str, root: &str, search: &Search) -> bool {
    let text = |name| search.text(&files::join(root, name));
    let manifest: Value = serde_json::from_str(&text("package.json")).unwrap_or_default();
    let of_pnpm: Value = serde_yaml::from_str(&text("pnpm-workspace.yaml")).unwrap_or_default();
    let lists = [&of_pnpm["packages"], &manifest["workspaces"], &manifest["workspaces"]["packages"]];
    let globs: Vec<_> = lists.into_iter().filter_map(Value::as_array).flatten().filter_map(Value::as_str).collect();
    let matches = |glob: &str| {
        let glob =
            GlobBuilder::new(glob.trim_start_matches("./").trim_end_matches('/')).literal_separator(true).build();
        glob.is_ok_and(|glob| glob.compile_matcher().is_match(folder))
    };
    let is_left_out =
        |glob: &&str| glob.strip_prefix('!').is_some_and(|glob| matches(glob) || matches(glob.trim_end_matches("/**")));
    globs.iter().any(|glob| matches(glob)) && !globs.iter().any(is_left_out)
}

/// These lock files have an entry for each member, so their workspace's rules need not be read.
fn has_entry(lock: &str, manifest: &str, search: &Search) -> bool {
    let name = |line: &str| {
        let (_, name) = setting(line).filter(|(key, _)| *key == "name")?;
        Some(name.split(['"', '\'']).nth(1)?.to_ascii_lowercase().replace('_', "-"))
    };
    let Some(own) = search.text(manifest).lines().find_map(name) else { return false };
    search.text(lock).lines().filter(|line| line.starts_with("name")).any(|line| name(line).as_ref() == Some(&own))
}
