//! Tells which calls of built-in tools look up code that Serena could have answered for.

use std::path::{Path, PathBuf};

use dsh_core::shell::Access;
use dsh_core::{ToolCall, paths};

use crate::languages::Languages;
use crate::serena::Coverage;

pub(crate) const WATCHED_TOOLS: [&str; 6] = ["glob", "grep", "read", "bash", "pwsh", "str_replace_editor"];

pub(crate) struct Lookup {
    /// What it searches for.
    pub pattern: Option<String>,
    /// The one file that it looks at, relative to the workspace.
    pub file: Option<PathBuf>,
}

/// A shell command counts once, however many searches it holds. Looks at the disk.
pub(crate) fn in_call(call: &ToolCall, root: &Path, coverage: &Coverage) -> Option<Lookup> {
    let base = call.agent.resolve(call.text("workdir").unwrap_or_default());
    let place = |path: &Path, filter| served(&paths::resolve(&base, path), filter, root, coverage);
    let read = |path: &Path| place(path, Languages::ALL).filter(|lookup| lookup.file.is_some());
    let searching = |lookup, pattern: &str| Lookup { pattern: Some(pattern.to_owned()), ..lookup };
    let path = Path::new(call.text("path").unwrap_or_default());
    match call.name.as_str() {
        "read" => read(call.text("file_path")?.as_ref()),
        "str_replace_editor" if call.text("command") == Some("view") => read(path),
        "glob" => {
            let pattern = call.text("pattern")?;
            // A bare name matches at any depth.
            place(&path.join(if pattern.contains('/') { pattern } else { "" }), Languages::of_glob(pattern))
        }
        "grep" => {
            let filter =
                call.text("include").filter(|glob| !glob.is_empty()).map_or(Languages::ALL, Languages::of_glob);
            Some(searching(place(path, filter)?, call.text("pattern")?))
        }
        "bash" | "pwsh" => call.shell_accesses().into_iter().find_map(|access| match access {
            Access::Read(files) => files.iter().find_map(|file| place(file, Languages::ALL)),
            Access::Search(search) => {
                let globs = search.includes.iter().map(|glob| Languages::of_glob(glob));
                let filters = globs.chain(search.types.iter().map(|name| Languages::of_type(name)));
                let filter = filters.reduce(Languages::with).unwrap_or(Languages::ALL);
                Some(searching(search.paths.iter().find_map(|path| place(path, filter))?, search.patterns.first()?))
            }
        }),
        _ => None,
    }
}

/// Whether a file, folder or glob holds served code in one of the languages of `filter`.
fn served(path: &Path, filter: Languages, root: &Path, coverage: &Coverage) -> Option<Lookup> {
    // No system opens a longer path, and resolving one takes time in the square of its length.
    const MAX_PATH_BYTES: usize = 4096;
    if path.as_os_str().len() > MAX_PATH_BYTES {
        return None;
    }
    let real = paths::real(path);
    let path = real.strip_prefix(root).ok()?;
    let is_plain = |part: &&std::ffi::OsStr| !part.to_string_lossy().contains(['*', '?', '{']);
    let plain: PathBuf = path.iter().take_while(is_plain).collect();
    let below = coverage.survey.below(&plain);
    let (languages, file) = if plain != path {
        (below.among(Languages::of_glob(&path.file_name()?.to_string_lossy())), None)
    } else if below.is_empty() {
        (coverage.survey.below(path.parent()?).among(Languages::of_file(path)), Some(plain))
    } else {
        (below, None)
    };
    (!languages.among(filter).among(coverage.served).is_empty()).then_some(Lookup { pattern: None, file })
}
