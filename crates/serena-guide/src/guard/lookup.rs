//! Tells which calls of built-in tools look up code that Serena could have answered for.

use std::path::{Path, PathBuf};

use dsh_core::shell::Access;
use dsh_core::{ToolCall, paths};

use super::search::{Program, Search};
use crate::languages::Languages;
use crate::place::MAX_PATH_BYTES;
use crate::serena::Coverage;

pub(crate) const WATCHED_TOOLS: [&str; 6] = ["glob", "grep", "read", "bash", "pwsh", "str_replace_editor"];

/// Options that change neither which lines a search finds nor what it shows of them.
const PLAIN_OPTIONS: [&str; 4] = ["--include", "--glob", "--line-number", "--no-heading"];
const PLAIN_LETTERS: &str = "nrRHIEgtwe";

#[derive(Debug, PartialEq)]
pub(super) enum Lookup {
    /// The call does nothing but search for one name.
    Symbol(Search),
    Other,
}

/// A shell command counts once, however many searches it holds. Blocks.
pub(super) fn in_call(call: &ToolCall, root: &Path, coverage: &Coverage) -> Option<Lookup> {
    let base = call.agent.resolve(call.text("workdir").unwrap_or_default());
    let reaches = |path: &Path, filter| is_served(&paths::resolve(&base, path), filter, root, coverage) == Some(true);
    let is_ripgrep =
        call.name == "grep" || call.text("command").is_some_and(|line| line.trim_start().starts_with("rg "));
    let program = if is_ripgrep { Program::Ripgrep } else { Program::Other };
    let searching = |pattern: &str, places: &[PathBuf], includes| {
        let places = places.iter().map(|place| paths::real(&paths::resolve(&base, place))).collect();
        Search::new(pattern, places, includes, program).map_or(Lookup::Other, Lookup::Symbol)
    };
    let reads = |path: &Path| !Languages::of_file(path).is_empty() && reaches(path, Languages::ALL);
    let path = Path::new(call.text("path").unwrap_or_default());
    match call.name.as_str() {
        "read" => reads(call.text("file_path")?.as_ref()).then_some(Lookup::Other),
        "str_replace_editor" => (call.text("command") == Some("view") && reads(path)).then_some(Lookup::Other),
        "glob" => {
            let pattern = call.text("pattern")?;
            // A bare name matches at any depth.
            let place = path.join(if pattern.contains('/') { pattern } else { "" });
            reaches(&place, Languages::of_glob(pattern)).then_some(Lookup::Other)
        }
        "grep" => {
            let pattern = call.text("pattern")?;
            let include = call.text("include").filter(|glob| !glob.is_empty());
            let filter = include.map_or(Languages::ALL, Languages::of_glob);
            reaches(path, filter)
                .then(|| searching(pattern, &[path.into()], include.into_iter().map(Into::into).collect()))
        }
        _ => call.shell_accesses().into_iter().find_map(|access| match access {
            Access::Read(files) => files.iter().any(|file| reaches(file, Languages::ALL)).then_some(Lookup::Other),
            Access::Search(search) => {
                let globs = search.includes.iter().map(|glob| Languages::of_glob(glob));
                let filters = globs.chain(search.types.iter().map(|name| Languages::of_type(name)));
                let filter = filters.reduce(Languages::with).unwrap_or(Languages::ALL);
                // PowerShell's own search has other rules for patterns and letter case.
                let is_known = call.name == "bash" || is_ripgrep;
                let is_plain = is_known && call.text("command").is_some_and(is_plain_search);
                search.paths.iter().any(|path| reaches(path, filter)).then(|| match &search.patterns[..] {
                    [pattern]
                        if is_plain && search.paths.iter().all(|path| path.as_os_str().len() <= MAX_PATH_BYTES) =>
                    {
                        searching(pattern, &search.paths, search.includes.clone())
                    }
                    _ => Lookup::Other,
                })
            }
        }),
    }
}

/// Whether the command line is one search, which prints the lines that it finds. Denying any other would lose more.
fn is_plain_search(command: &str) -> bool {
    let is_plain_option = |word: &str| match word.strip_prefix('-') {
        Some(_) if word.starts_with("--") => PLAIN_OPTIONS.contains(&word.split('=').next().unwrap_or(word)),
        Some(letters) => letters.chars().all(|letter| PLAIN_LETTERS.contains(letter)),
        None => true,
    };
    !command.trim().contains([';', '&', '|', '<', '>', '$', '`', '\n'])
        && command.split_whitespace().all(is_plain_option)
}

/// Whether a file, folder or glob holds served code in one of the languages of `filter`.
fn is_served(path: &Path, filter: Languages, root: &Path, coverage: &Coverage) -> Option<bool> {
    if path.as_os_str().len() > MAX_PATH_BYTES {
        return None;
    }
    let real = paths::real(path);
    let path = real.strip_prefix(root).ok()?;
    let is_plain = |part: &&std::ffi::OsStr| !part.to_string_lossy().contains(['*', '?', '{']);
    let plain: PathBuf = path.iter().take_while(is_plain).collect();
    let below = coverage.survey.below(&plain);
    let languages = if plain != path {
        below.among(Languages::of_glob(&path.file_name()?.to_string_lossy()))
    } else if below.is_empty() {
        coverage.survey.below(path.parent()?).among(Languages::of_file(path))
    } else {
        below
    };
    Some(!languages.among(filter).among(coverage.served).is_empty())
}
