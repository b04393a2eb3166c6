//! Answers `find_symbol` in a large folder from the few files that have the name in them.
//!
//! Serena would read the symbols of every file, which takes minutes the first time in a project of a thousand.

use std::fs;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{Result, ensure};
use dsh_core::blocking;
use serde_json::{Value, json};

use crate::languages::Languages;
use crate::pool::Workspace;
use crate::serena::WHOLE_ANSWER_CHARS;
use crate::toolbox::FIND_SYMBOL;
use crate::{survey, words};

/// Each file is a call of its own, which costs as much as reading several. So at most one file in this many is asked about,
const SPARSENESS: usize = 5;
/// and at most this many.
const MAX_CALLS: usize = 200;
/// Serena's default for `max_answer_chars`.
const DEFAULT_ANSWER_CHARS: u64 = 150_000;
const MAX_LISTED: usize = 50;

/// `None` where Serena had better be asked about the whole folder.
pub(crate) async fn find_symbol(workspace: &Arc<Workspace>, arguments: &Value) -> Result<Option<String>> {
    let Some(name) = Name::in_call(arguments) else { return Ok(None) };
    // A Serena that is still starting, as in a new worktree, has yet to show which languages it serves.
    workspace.running().await?;
    let Some(coverage) = workspace.coverage() else { return Ok(None) };
    let root = workspace.root.clone();
    let folder = PathBuf::from(arguments["relative_path"].as_str().unwrap_or_default());
    let Some(files) = blocking(move || name.holders(&root, &folder, coverage.served)).await else { return Ok(None) };

    let mut symbols = Vec::new();
    let mut answers = 0;
    for file in &files {
        let mut question = arguments.clone();
        question["relative_path"] = json!(file.to_string_lossy());
        question["max_matches"] = json!(-1);
        question["max_answer_chars"] = json!(WHOLE_ANSWER_CHARS);
        // Serena refuses a file that its configuration ignores.
        let Some(answer) = workspace.ask_if_able(FIND_SYMBOL, question).await? else { continue };
        let Ok(found) = serde_json::from_str::<Vec<Value>>(&answer) else { return Ok(None) };
        symbols.extend(found);
        answers += 1;
    }
    // If it refuses them all, it is left to say what is wrong with the call.
    if answers == 0 && !files.is_empty() {
        return Ok(None);
    }
    within_limits(&symbols, arguments).map(Some)
}

/// What a file has to hold to define a symbol that is looked for.
struct Name {
    text: String,
    may_be_part: bool,
}

impl Name {
    fn in_call(arguments: &Value) -> Option<Self> {
        let text = words::own_name(arguments["name_path_pattern"].as_str()?);
        // Language servers make up other names, such as `<unknown>` or `describe() callback`.
        let is_word = !text.is_empty() && text.chars().all(words::is_letter);
        is_word.then(|| Self { text: text.to_owned(), may_be_part: arguments["substring_matching"] == true })
    }

    /// By their paths from the root, in order. `None` if the folder is small, or too many hold the name. Blocks.
    fn holders(&self, root: &Path, folder: &Path, served: Languages) -> Option<Vec<PathBuf>> {
        let folder = root.join(folder);
        if !folder.is_dir() {
            return None;
        }
        let is_served = |file: &PathBuf| !Languages::of_file(file).among(served).is_empty();
        let code = survey::code_files(root).map(|(file, _)| file);
        let files: Vec<_> = code.filter(|file| file.starts_with(&folder)).filter(is_served).collect();
        if files.len() < survey::MANY_FILES {
            return None;
        }
        let limit = (files.len() / SPARSENESS).min(MAX_CALLS);
        let holders = files.iter().filter(|file| self.is_in(file)).filter_map(|file| file.strip_prefix(root).ok());
        let mut holders: Vec<_> = holders.take(limit + 1).map(Path::to_owned).collect();
        holders.sort();
        (holders.len() <= limit).then_some(holders)
    }

    fn is_in(&self, file: &Path) -> bool {
        let bytes = fs::read(file).unwrap_or_default();
        let text = String::from_utf8_lossy(&bytes);
        if self.may_be_part { text.contains(&self.text) } else { words::find(&text, &self.text).next().is_some() }
    }
}

/// The answer, or only where the symbols are if it is more than the call allows.
fn within_limits(symbols: &[Value], arguments: &Value) -> Result<String> {
    let answer = serde_json::to_string(symbols)?;
    let limit = |name: &str| arguments[name].as_u64().filter(|&limit| limit > 0);
    let place = |symbol: &Value| json!({"name_path": symbol["name_path"], "relative_path": symbol["relative_path"]});
    let places = || Value::from_iter(symbols.iter().take(MAX_LISTED).map(place));
    let count = symbols.len() as u64;
    ensure!(
        limit("max_matches").is_none_or(|limit| count <= limit),
        "{count} symbols match, which is more than `max_matches`:\n{}",
        places()
    );
    if answer.chars().count() as u64 > limit("max_answer_chars").unwrap_or(DEFAULT_ANSWER_CHARS) {
        return Ok(format!("The {count} matches are too long to show. Ask for one of them:\n{}", places()));
    }
    Ok(answer)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_rare_name_in_a_large_folder_is_looked_up_file_by_file() {
        let scratch = tempfile::tempdir().unwrap();
        let root = scratch.path();
        let write = |file: &str, text: &[u8]| {
            fs::create_dir_all(root.join(file).parent().unwrap()).unwrap();
            fs::write(root.join(file), text).unwrap();
        };
        (0..survey::MANY_FILES).for_each(|number| write(&format!("many/{number}.py"), b"def common(): subtotal"));
        write("店 铺/cart.py", b"# \xff\r\ndef total(): subtotal_due");
        write("run.sh", b"total");
        let holders = |arguments: Value, folder: &str| {
            Name::in_call(&arguments)?.holders(root, folder.as_ref(), Languages::of_type("python"))
        };
        let named = |name: &str| json!({"name_path_pattern": name});
        let cart = Some(vec![PathBuf::from("店 铺/cart.py")]);

        assert_eq!(holders(named("/Cart/total[0]"), ""), cart);
        assert_eq!(holders(named("total"), "many"), Some(Vec::new()));
        assert_eq!(holders(json!({"name_path_pattern": "l_du", "substring_matching": true}), ""), cart);
        for (name, folder) in [("common", ""), ("total", "店 铺"), ("total", "many/1.py"), ("<unknown>", "")] {
            assert_eq!(holders(named(name), folder), None, "{name} in {folder}");
        }
    }

    #[test]
    fn the_calls_limits_hold_for_the_joined_answer() {
        let symbols = ["a.py", "b.py"].map(|file| json!({"name_path": "f", "relative_path": file, "body": "pass"}));
        let answer = |arguments| within_limits(&symbols, &arguments);
        assert_eq!(answer(json!({"max_matches": -1})).unwrap(), json!(symbols).to_string());
        assert!(answer(json!({"max_matches": 1})).unwrap_err().to_string().contains("b.py"));
        let shortened = answer(json!({"max_answer_chars": 20})).unwrap();
        assert!(shortened.contains("b.py") && !shortened.contains("pass"), "{shortened}");
    }
}
