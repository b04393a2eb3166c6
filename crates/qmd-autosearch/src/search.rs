//! The searches that a tool call makes, and the files that they matched.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::{Path, PathBuf};

use dsh_core::shell::Access;
use dsh_core::{ToolCall, paths};
use serde_json::Value;

use crate::query::Pattern;

pub const TOOLS: [&str; 4] = ["grep", "glob", "bash", "pwsh"];
const WILDCARDS: [char; 4] = ['*', '?', '[', '{'];
/// No system opens a longer path.
const MAX_PATH_BYTES: usize = 4096;
const MAX_SEARCHES_A_COMMAND: usize = 8;
const MAX_PATHS_A_SEARCH: usize = 32;
/// How much of a parent folder's result is looked through for a file of a collection.
const MAX_MATCHES: usize = 10_000;

/// One search of files by the model.
#[derive(Clone, Debug)]
pub struct Search {
    pub call_id: String,
    tool: String,
    pub patterns: Vec<Pattern>,
    pub places: Vec<Place>,
    /// What relative paths in its result start from.
    directory: PathBuf,
}

/// A search as the call has it.
struct Written {
    patterns: Vec<Pattern>,
    paths: Vec<PathBuf>,
    /// The directory that it runs in.
    directory: PathBuf,
}

/// A file or folder that is searched.
#[derive(Clone, Debug)]
pub struct Place {
    /// Absolute, with links left as they are. Matches are reported below this name.
    pub spelled: PathBuf,
    pub real: PathBuf,
    /// As much of `spelled` as exists.
    existing: PathBuf,
}

impl Search {
    /// None for a call whose arguments are broken. Looks at the disk.
    pub fn all_in(call: &ToolCall) -> Vec<Self> {
        let of_tool = |pattern, folder| {
            let path = Path::new(call.text("path").unwrap_or_default()).join::<&str>(folder);
            vec![Written { patterns: vec![pattern], paths: vec![path], directory: PathBuf::new() }]
        };
        let searches = match (call.name.as_str(), call.text("pattern")) {
            ("grep", Some(regex)) => {
                let (folder, _) = split_glob(call.text("include").unwrap_or_default());
                of_tool(Pattern::Regex(regex.into()), folder)
            }
            ("glob", Some(glob)) => {
                let (folder, rest) = split_glob(glob);
                of_tool(Pattern::Glob(rest.into()), folder)
            }
            _ => in_shell(call),
        };
        let is_shell = matches!(call.name.as_str(), "bash" | "pwsh");
        let workdir = call.agent.resolve(call.text("workdir").filter(|_| is_shell).unwrap_or_default());
        let search = |Written { patterns, paths, directory }| {
            let places = paths.iter().take(MAX_PATHS_A_SEARCH).filter_map(|path| Place::at(&workdir, path)).collect();
            let directory = paths::resolve(&workdir, directory);
            Self { call_id: call.id.clone(), tool: call.name.clone(), patterns, places, directory }
        };
        searches.into_iter().map(search).filter(|search| !search.places.is_empty()).collect()
    }

    /// Equal for the same tool, places and patterns, however the places are spelled.
    pub fn signature(&self) -> u64 {
        let mut hasher = DefaultHasher::new();
        (&self.tool, &self.patterns).hash(&mut hasher);
        self.places.iter().for_each(|place| place.real.hash(&mut hasher));
        hasher.finish()
    }

    /// How the ledger names it. People grep for passwords, so it has no pattern, and no word that is not on the disk.
    pub fn label(&self) -> String {
        format!("{} in {}", self.tool, self.places[0].existing.display())
    }

    /// Whether the call's result names a file in `folder`, which is spelled like one of the places.
    pub fn matched_in(&self, folder: &Path, result: &Value) -> bool {
        let listed = ["matches", "paths"].into_iter().filter_map(|list| result[list].as_array()).flatten();
        let listed = listed.filter_map(|entry| entry.as_str().or(entry["path"].as_str()));
        let printed = result["stdout"]["text"].as_str().or(result.as_str()).unwrap_or_default().lines();
        let files = listed.chain(printed.filter_map(printed_file)).take(MAX_MATCHES);
        files.map(|file| paths::resolve(&self.directory, file)).any(|file| file.starts_with(folder) && file != folder)
    }
}

impl Place {
    pub fn at(base: &Path, path: &Path) -> Option<Self> {
        if base.as_os_str().len().max(path.as_os_str().len()) > MAX_PATH_BYTES {
            return None;
        }
        let spelled = paths::resolve(base, path);
        let existing = spelled.ancestors().find(|path| path.exists()).unwrap_or(base).to_owned();
        Some(Self { real: paths::real(&spelled), existing, spelled })
    }
}

/// The file that a line of grep's output starts with. The colon after a drive letter does not end it.
fn printed_file(line: &str) -> Option<&str> {
    let end = line.match_indices(':').map(|(at, _)| at).find(|&at| at != 1).unwrap_or(line.len());
    (end <= MAX_PATH_BYTES).then(|| &line[..end])
}

/// The folders that a glob names outright, and the rest of it.
fn split_glob(glob: &str) -> (&str, &str) {
    let plain = &glob[..glob.find(WILDCARDS).unwrap_or(glob.len())];
    glob.split_at(plain.rfind(std::path::is_separator).map_or(0, |slash| slash + 1))
}

fn in_shell(call: &ToolCall) -> Vec<Written> {
    let unexpanded = |path: PathBuf| match path.to_str() {
        Some(glob) if glob.contains(['*', '?']) => split_glob(glob).0.into(),
        _ => path,
    };
    let searches = call.shell_accesses().into_iter().filter_map(|access| {
        let Access::Search(search) = access else { return None };
        let patterns = search.patterns.into_iter().map(if search.fixed { Pattern::Literal } else { Pattern::Regex });
        let paths = search.paths.into_iter().map(unexpanded).collect();
        Some(Written { patterns: patterns.collect(), paths, directory: search.directory })
    });
    searches.take(MAX_SEARCHES_A_COMMAND).collect()
}

#[cfg(test)]
pub mod tests {
    use dsh_core::Agent;
    use proptest::prelude::*;
    use serde_json::json;

    use super::*;

    pub fn call(cwd: &Path, name: &str, arguments: Value) -> ToolCall {
        ToolCall { agent: Agent::detached(cwd), id: "call".into(), name: name.into(), arguments, nested: false }
    }

    fn searches(name: &str, arguments: Value) -> Vec<Search> {
        Search::all_in(&call(Path::new("/srv"), name, arguments))
    }

    #[test]
    fn spellings_of_one_search_share_a_signature() {
        let signature = |name, arguments| searches(name, arguments)[0].signature();
        let plain = signature("grep", json!({"pattern": "a", "path": "notes"}));
        assert_eq!(signature("grep", json!({"pattern": "a", "path": "/srv/x/../notes/"})), plain);
        assert_ne!(signature("grep", json!({"pattern": "b", "path": "notes"})), plain);
        assert_ne!(signature("grep", json!({"pattern": "a", "path": "notes/x"})), plain);
        assert_ne!(signature("bash", json!({"command": "rg a notes"})), plain);
    }

    #[test]
    fn the_label_has_neither_the_pattern_nor_a_word_taken_for_a_path() {
        let folder = tempfile::tempdir().unwrap();
        let grep = call(folder.path(), "bash", json!({"command": "grep -r hunter2 hunter3"}));
        assert_eq!(Search::all_in(&grep)[0].label(), format!("bash in {}", folder.path().display()));
    }

    #[test]
    fn other_calls_make_no_search() {
        let grep = call(Path::new("/srv"), "grep", json!({"pattern": "a"}));
        assert_eq!(Search::all_in(&grep).len(), 1);
        for arguments in
            [json!("{\"pattern\": "), json!({"pattern": null}), json!({"pattern": "a", "path": "a/".repeat(3000)})]
        {
            assert!(searches("grep", arguments).is_empty());
        }
        for command in ["ls notes", "cat notes/a.md", "ps | grep qmd", "echo rg pool notes"] {
            assert!(searches("bash", json!({"command": command})).is_empty(), "{command}");
        }
    }

    proptest! {
        #![proptest_config(crate::seeded())]

        #[test]
        fn any_command_gives_bounded_searches_of_plain_paths(
            command in r#"(rg |grep -r |cd |notes|内需|\.\./|[ ;|&'"*/~()\n\\]|\PC){0,40}"#
        ) {
            let searches = searches("bash", json!({"command": command}));
            prop_assert!(searches.len() <= MAX_SEARCHES_A_COMMAND);
            for search in searches {
                prop_assert!(search.label().strip_prefix("bash in ").is_some_and(|place| Path::new(place).has_root()));
                let is_plain = |path: &Path| path.has_root() && !path.iter().any(|part| part == "..");
                prop_assert!(search.places.iter().all(|place| is_plain(&place.spelled)));
            }
        }
    }
}
