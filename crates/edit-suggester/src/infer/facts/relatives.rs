//! A file that the change moved to another folder, and whose own relative imports and links now lead nowhere.

use super::paths::runs;
use super::{Fact, Kind, MAX_CLUES};
use crate::files;
use crate::infer::edit::Edit;
use crate::infer::search::Search;
use crate::infer::syntax::symbols::{Language, is_import};
use crate::infer::syntax::tokens::{MAX_LINE_BYTES, is_comment, offset_in};

/// What an import may leave out of a path.
const ENDINGS: [&str; 14] = [
    "",
    ".ts",
    ".tsx",
    ".js",
    ".jsx",
    ".mjs",
    ".d.ts",
    ".vue",
    ".py",
    "/index.ts",
    "/index.tsx",
    "/index.js",
    "/index.jsx",
    "/__init__.py",
];

pub fn find(search: &Search) -> Vec<Fact> {
    let has_moved = |edit: &&Edit| files::split(edit.known_path()).0 != files::split(edit.path).0;
    search.edits.iter().filter(has_moved).take(4 * MAX_CLUES).filter_map(|edit| broken_in(edit, search)).collect()
}

fn broken_in(edit: &Edit, search: &Search) -> Option<Fact> {
    let was_there =
        |path: &str| search.edit(path).map_or_else(|| search.exists(path), |other| other.old_path == Some(path));
    let is_broken = |written: &String| {
        let led_somewhere = targets(edit.known_path(), written).any(|path| was_there(&path));
        led_somewhere && !targets(edit.path, written).any(|path| search.exists(&path))
    };
    let lines = edit.new.iter().enumerate().filter(|(_, line)| line.len() <= MAX_LINE_BYTES);
    let lines: Vec<_> =
        lines.filter(|(_, line)| relative_paths(edit, line).iter().any(is_broken)).map(|(number, _)| number).collect();
    let what = if edit.role.is_code() { "import" } else { "link" };
    let says = format!("has a relative {what} that leads nowhere since its move from {}", edit.known_path());
    (!lines.is_empty()).then(|| Fact::new(Kind::Relative, edit, edit.known_path(), edit.path, &lines, says))
}

/// The files that a path written in `holder` may mean. TypeScript imports `a.ts` as `a.js`.
fn targets(holder: &str, written: &str) -> impl Iterator<Item = String> {
    let path = files::resolve(files::split(holder).0, written.trim_end_matches(".js"));
    path.into_iter().flat_map(|path| ENDINGS.map(|ending| format!("{path}{ending}")))
}

/// Those of a line that start at its file's folder, with `/` for Python's dots.
fn relative_paths(edit: &Edit, line: &str) -> Vec<String> {
    if edit.role.is_prose() {
        let is_link = |run: &&str| line[..offset_in(line, run)].ends_with("](") && !run.starts_with('/');
        return runs(line).filter(is_link).map(String::from).collect();
    }
    if !is_import(line) || is_comment(line) {
        return Vec::new();
    }
    if edit.language != Language::Python {
        // A C compiler also looks for a bare name in other folders.
        let strings = line.split(['"', '\'']).skip(1).step_by(2);
        return strings.filter(|path| path.starts_with("./") || path.starts_with("../")).map(String::from).collect();
    }
    let Some((module, names)) = line.trim_start().strip_prefix("from .").and_then(|rest| rest.split_once(" import "))
    else {
        return Vec::new();
    };
    let bare = module.trim_start_matches('.');
    let up = "../".repeat(module.len() - bare.len());
    let modules = if bare.is_empty() { names } else { bare };
    let modules = modules.split(',').filter_map(|name| name.trim_matches([' ', '(', ')']).split_whitespace().next());
    modules.map(|name| format!("{up}{}", name.replace('.', "/"))).collect()
}
